/* Preloaded, it counts the steps by which a batch and its workers change files. At step KILL_AT it
 * kills the batch, and from step FULL_AT on the disk is full. It then makes the file "struck". */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static atomic_long *steps; /* Shared with the workers. */
static long kill_at, full_at;
static pid_t batch;

static long read_setting(const char *name)
{
    const char *text = secure_getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

__attribute__((constructor)) static void start(void)
{
    steps = mmap(NULL, sizeof *steps, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    kill_at = read_setting("KILL_AT");
    full_at = read_setting("FULL_AT");
    batch = getpid();
}

static bool step_fails(void)
{
    const long step = steps ? ++*steps : -1;
    if (step != kill_at && (!full_at || step < full_at))
        return false;
    close(creat("struck", 0666));
    if (step == kill_at) {
        kill(batch, SIGKILL);
        /* A worker has to die of that, or else it keeps the test's pipes and the folder's lock. */
        nanosleep(&(struct timespec){.tv_sec = 60}, NULL);
        close(creat("survived", 0666));
        _exit(1);
    }
    errno = ENOSPC;
    return true;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */

/* A write that fails leaves half of its data. */
ssize_t write(int file, const void *data, size_t size)
{
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || size < 2)
        return REAL(write)(file, data, size);
    const ssize_t half = REAL(write)(file, data, size / 2);
    if (half < 0 || step_fails())
        return -1;
    return half + REAL(write)(file, (const char *)data + half, size - (size_t)half);
}

/* The writes of a stream cannot be intercepted. */
FILE *fopen(const char *path, const char *mode)
{
    const bool full =
        *mode == 'w' && strncmp(path, "/proc/", strlen("/proc/")) != 0 && step_fails();
    return REAL(fopen)(full ? "/dev/full" : path, mode);
}

int fsync(int file)
{
    (void)file;
    return step_fails() ? -1 : 0;
}

int mkdir(const char *path, mode_t mode)
{
    return step_fails() ? -1 : REAL(mkdir)(path, mode);
}

int rename(const char *from, const char *to)
{
    return step_fails() ? -1 : REAL(rename)(from, to);
}

int rmdir(const char *path)
{
    /* That needs no room. */
    if (kill_at)
        step_fails();
    return REAL(rmdir)(path);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
