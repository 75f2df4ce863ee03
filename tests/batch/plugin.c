/* A backend that misbehaves, in a way that the model's operator chooses. */
#include <openwork/backend.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static void note(const char *path, long number)
{
    FILE *file = fopen(path, "a");
    if (file) {
        fprintf(file, "%ld\n", number);
        fclose(file);
    }
}

static void crash(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
}

/* Until the test makes the file "go", and a minute at most. */
static void hang(void)
{
    note("hanging", getpid());
    for (int i = 0; i < 6000 && access("go", F_OK) != 0; i++)
        usleep(10000);
}

static void take_memory(void)
{
    enum { SIZE = 400 << 20 };
    volatile char *memory = malloc(SIZE);
    for (size_t i = 0; memory && i < SIZE; i += 4096)
        memory[i] = 1;
    hang();
}

static void quit(void)
{
    puts("last words");
    fflush(stdout);
    _exit(0);
}

static bool supports(const OwNodeInfo *node)
{
    static const struct {
        const char *op;
        void (*act)(void);
    } acts[] = {{"Sin", crash}, {"Cos", hang}, {"Tan", take_memory}, {"Sinh", quit}};
    for (size_t i = 0; i < sizeof acts / sizeof *acts; i++) {
        if (strcmp(node->op, acts[i].op) == 0)
            acts[i].act();
    }
    return strcmp(node->op, "Neg") == 0;
}

/* Slowly, and with a trace of who ran it when, and on how many threads. */
static bool negate(const void *state, OwCall *call)
{
    (void)state;
    note("processes", getpid());
    note("threads", (long)call->threads);
    usleep(2000);
    for (int64_t i = 0; i < call->outputs[0].count; i++)
        ((float *)call->outputs[0].data)[i] = -((const float *)call->inputs[0]->data)[i];
    return true;
}

const OwBackend *ow_backend_get(uint32_t host_abi)
{
    (void)host_abi;
    static const OwBackend backend = {
        .abi = OW_BACKEND_ABI, .name = "unruly", .supports = supports, .run = negate};
    return &backend;
}
