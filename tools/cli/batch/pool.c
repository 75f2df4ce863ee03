/* Forking the workers, watching their time and memory, and collecting their rows. */
#include "pool.h"

#include "row.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_TIMEOUT = 3600, TICK_MS = 20, MAX_LINE = 4096, BAR_WIDTH = 24 };

/* The pipes from a worker. The log has its standard output and error. */
enum { ROW, LOG, N_PIPES };

typedef struct Slot {
    Job *job; /* NULL while it is free. */
    char *work;
    pid_t process;
    gint64 start;
    struct pollfd *pipes; /* Negative once they have ended. */
    GString *received[N_PIPES];
    json_object *verdict; /* The row of a worker that we killed. */
} Slot;

typedef struct Pool {
    const PoolOptions *options;
    const Folder *folder;
    size_t total, finished, failed;
} Pool;

/* In the worker */

/* When memory runs out, the kernel is to end a worker and not the batch. */
static void yield_memory(void)
{
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
}

static _Noreturn void be_worker(const Pool *pool, const Slot *slot, pid_t parent,
                                const int ends[N_PIPES])
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(STATUS_FAILED);
    dup2(ends[LOG], STDOUT_FILENO);
    dup2(ends[LOG], STDERR_FILENO);
    yield_memory();
    /* So that a kill leaves no temporary file elsewhere. */
    g_setenv("TMPDIR", slot->work, TRUE);
    json_object *row =
        pool->options->work(&(Worker){slot->job, pool->folder, slot->work, pool->options->threads});
    FILE *pipe = fdopen(ends[ROW], "w");
    const bool sent = pipe && fputs(to_json_line(row), pipe) >= 0 && fflush(pipe) == 0;
    fflush(stdout);
    _exit(sent ? STATUS_DONE : STATUS_FAILED);
}

/* Starting and ending */

static void close_pipe(struct pollfd *pipe)
{
    if (pipe->fd >= 0)
        close(pipe->fd);
    pipe->fd = -1;
}

static void finish(Pool *pool, Slot *slot, json_object *row)
{
    if (!row_has_status(row, "done"))
        warn("%s: %s", slot->job->name, row_get_problem(row));
    pool->finished++;
    pool->failed += !row_has_status(row, "done");
    g_free(slot->job->row);
    slot->job->row = g_strdup(to_json_line(row));
    json_object_put(row);
    remove_tree(slot->work);
    for (int i = 0; i < N_PIPES; i++) {
        close_pipe(&slot->pipes[i]);
        g_string_truncate(slot->received[i], 0);
    }
    slot->job = NULL;
}

static void start(Pool *pool, Slot *slot, Job *job)
{
    int row[2] = {-1, -1}, log[2] = {-1, -1};
    const bool ready =
        mkdir(slot->work, 0777) == 0 && pipe2(row, O_CLOEXEC) == 0 && pipe2(log, O_CLOEXEC) == 0;
    const pid_t parent = getpid();
    slot->job = job;
    slot->start = g_get_monotonic_time();
    slot->process = ready ? fork() : -1;
    if (slot->process == 0)
        be_worker(pool, slot, parent, (int[]){[ROW] = row[1], [LOG] = log[1]});
    const int cause = errno;
    slot->pipes[ROW].fd = row[0];
    slot->pipes[LOG].fd = log[0];
    close_pipe(&(struct pollfd){.fd = row[1]});
    close_pipe(&(struct pollfd){.fd = log[1]});
    if (slot->process < 0) {
        g_autofree char *message = g_strconcat("cannot start it: ", g_strerror(cause), NULL);
        finish(pool, slot, row_new_failed(job, "error", message));
    }
}

static json_object *describe_crash(const Job *job, int status)
{
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        return row_new_failed(job, "crash", "its worker was killed, perhaps for lack of memory");
    g_autofree char *message =
        WIFSIGNALED(status)
            ? g_strdup_printf("its worker crashed: %s", g_strsignal(WTERMSIG(status)))
            : g_strdup_printf("its worker ended with status %d and no result", WEXITSTATUS(status));
    return row_new_failed(job, "crash", message);
}

/* Listening */

static void relay_lines(Slot *slot, bool all)
{
    GString *log = slot->received[LOG];
    while (log->len) {
        const char *end = memchr(log->str, '\n', log->len);
        if (!end && !all && log->len < MAX_LINE)
            return;
        const size_t length = end ? (size_t)(end - log->str) : log->len;
        warn("%s: %.*s", slot->job->name, (int)length, log->str);
        g_string_erase(log, 0, (gssize)length + (end != NULL));
    }
}

/* Returns whether there was something to read. It takes all that a pipe can hold. */
static bool receive(Slot *slot, int which)
{
    struct pollfd *pipe = &slot->pipes[which];
    if (poll(pipe, 1, 0) <= 0)
        return false;
    char block[1 << 16];
    const ssize_t size = read(pipe->fd, block, sizeof block);
    if (size > 0)
        g_string_append_len(slot->received[which], block, size);
    else
        close_pipe(pipe);
    return size > 0;
}

/* A row that arrived whole counts, even if a limit passed just then: the files are in place. */
static void collect(Pool *pool, Slot *slot, int status)
{
    while (receive(slot, ROW))
        continue;
    receive(slot, LOG);
    relay_lines(slot, true);
    g_autoptr(json_object) verdict = g_steal_pointer(&slot->verdict);
    json_object *row = json_tokener_parse(slot->received[ROW]->str);
    if (!row)
        row = verdict ? json_object_get(verdict) : describe_crash(slot->job, status);
    finish(pool, slot, row);
}

/* Limits */

/* Without the pages of mapped files, which the kernel can drop. A limit on the address space would
 * count those, and what threads and sanitizers reserve and never touch. */
static double measure_memory(pid_t process)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", (int)process), *status = NULL;
    if (!g_file_get_contents(path, &status, NULL, NULL))
        return 0;
    double kib = 0;
    for (const char *const *key = (const char *const[]){"RssAnon:", "RssShmem:", "VmSwap:", NULL};
         *key; key++) {
        const char *line = strstr(status, *key);
        kib += line ? g_ascii_strtod(line + strlen(*key), NULL) : 0;
    }
    return 1024 * kib;
}

static json_object *find_passed_limit(const Slot *slot)
{
    const Options *options = &slot->job->recipe->options;
    const double seconds = options->timeout < 0 ? DEFAULT_TIMEOUT : options->timeout;
    const double bytes = (double)options->max_memory;
    g_autofree char *message = NULL;
    if (seconds > 0 && (double)(g_get_monotonic_time() - slot->start) > seconds * G_USEC_PER_SEC) {
        message = g_strdup_printf("timed out after %g s; raise --timeout", seconds);
        return row_new_failed(slot->job, "timeout", message);
    }
    if (bytes > 0 && measure_memory(slot->process) > bytes) {
        message = g_strdup_printf("it needs over %s of memory; raise --max-memory",
                                  format_bytes(bytes).text);
        return row_new_failed(slot->job, "memory", message);
    }
    return NULL;
}

static void attend(Pool *pool, Slot *slot)
{
    for (int i = 0; i < N_PIPES; i++) {
        if (slot->pipes[i].revents)
            receive(slot, i);
    }
    relay_lines(slot, false);
    /* The row's pipe ends as the worker does, unless a process that it started still holds it. The
     * kill changes nothing for a worker that is ending, and keeps the wait short for any other. */
    const bool ending = slot->pipes[ROW].fd < 0;
    if (!slot->verdict && (ending || (slot->verdict = find_passed_limit(slot))))
        kill(slot->process, SIGKILL);
    int status = 0;
    if (waitpid(slot->process, &status, ending ? 0 : WNOHANG) == slot->process)
        collect(pool, slot, status);
}

static void show_bar(const Pool *pool)
{
    char bar[BAR_WIDTH + 1] = "";
    for (size_t i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < BAR_WIDTH * pool->finished / pool->total ? '#' : '-';
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s [%s] %zu/%zu", pool->options->activity, bar, pool->finished,
                    pool->total);
    if (pool->failed)
        g_string_append_printf(line, ", %zu failed", pool->failed);
    show_progress(line->str);
}

/* The pipes leave half of the descriptors to each worker, which inherits them. */
static size_t count_slots(size_t processes, size_t jobs)
{
    const long descriptors = sysconf(_SC_OPEN_MAX);
    const size_t most = descriptors > 0 ? (size_t)MAX(descriptors / (2L * N_PIPES), 1) : processes;
    return MIN(MIN(processes, jobs), most);
}

void pool_run(const PoolOptions *options, const GPtrArray *jobs, const Folder *folder)
{
    Pool pool = {options, folder, .total = jobs->len};
    const size_t count = count_slots(options->processes, jobs->len);
    g_autofree Slot *slots = g_new0(Slot, count);
    g_autofree struct pollfd *pipes = g_new(struct pollfd, count * N_PIPES);
    for (size_t i = 0; i < count; i++) {
        slots[i] = (Slot){.work = g_strdup_printf("%s/%zu", folder->work, i),
                          .pipes = &pipes[i * N_PIPES],
                          .received = {g_string_new(NULL), g_string_new(NULL)}};
        slots[i].pipes[ROW] = slots[i].pipes[LOG] = (struct pollfd){.fd = -1, .events = POLLIN};
    }
    /* If whoever started us ignores it, there would be no status to wait for. */
    signal(SIGCHLD, SIG_DFL);
    for (size_t next = 0; pool.finished < pool.total;) {
        for (size_t i = 0; i < count; i++) {
            while (!slots[i].job && next < jobs->len)
                start(&pool, &slots[i], jobs->pdata[next++]);
        }
        show_bar(&pool);
        poll(pipes, count * N_PIPES, TICK_MS);
        for (size_t i = 0; i < count; i++) {
            if (slots[i].job)
                attend(&pool, &slots[i]);
        }
    }
    show_progress(NULL);
    for (size_t i = 0; i < count; i++) {
        g_free(slots[i].work);
        g_string_free(slots[i].received[ROW], TRUE);
        g_string_free(slots[i].received[LOG], TRUE);
    }
}
