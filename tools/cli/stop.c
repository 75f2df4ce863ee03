/* Ending the command from a signal handler. A flag that the work polls would not do: a read from a
 * pipe, a plugin or Graphviz never polls, and SIGBUS cannot be returned from. So all that the
 * handler reaches is async-signal-safe: it takes no lock and allocates nothing. */
#include "stop.h"

#include "cli.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static const struct {
    int number;
    const char *message;
} requests[] = {{SIGINT, "interrupted\n"}, {SIGTERM, "terminated\n"}, {SIGHUP, "hung up\n"}};

/* The main thread changes these only while it holds stops, and handles the stops itself. */
static pthread_t main_thread;
static GSList *scratch_folders;
static char timeout_message[64];
static unsigned holds;
/* The first address that could not be read, on any thread. */
static atomic_uintptr_t lost_address;

static sigset_t stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGALRM);
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++)
        sigaddset(&signals, requests[i].number);
    return signals;
}

/* Removing what is unfinished */

static void visit_folder(const char *path, void (*visit)(int folder, const char *name))
{
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    _Alignas(struct dirent64) char entries[4096];
    for (ssize_t size; (size = getdents64(folder, entries, sizeof entries)) > 0;) {
        for (ssize_t at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen)
            visit(folder, entries + at + offsetof(struct dirent64, d_name));
    }
    close(folder);
}

static void remove_entry(int folder, const char *name)
{
    unlinkat(folder, name, 0);
}

/* On a file system without nameless files, such as NFS, what the library is saving has a name, as
 * ow_model_save says. It is ours if we opened it for writing: inherited files lack FD_CLOEXEC. */
static void remove_if_unfinished(int descriptors, const char *number)
{
    int descriptor = 0;
    for (const char *digit = number; g_ascii_isdigit(*digit); digit++)
        descriptor = 10 * descriptor + (*digit - '0');
    char path[PATH_MAX] = "";
    const char *name =
        readlinkat(descriptors, number, path, sizeof path - 1) > 0 ? strrchr(path, '/') : NULL;
    if (name && strstr(name, "/.openwork-") && fcntl(descriptor, F_GETFD) == FD_CLOEXEC &&
        (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY)
        unlink(path);
}

static void remove_unfinished(void)
{
    visit_folder("/proc/self/fd", remove_if_unfinished);
    for (const GSList *folder = scratch_folders; folder; folder = folder->next) {
        visit_folder(folder->data, remove_entry);
        rmdir(folder->data);
    }
}

/* Saying why */

/* Standard error may be a full pipe that nobody reads. */
static void put(const char *text)
{
    enum { PATIENCE_MS = 200 };
    if (poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, PATIENCE_MS) != 1)
        return;
    const ssize_t ignored G_GNUC_UNUSED = write(STDERR_FILENO, text, strlen(text));
}

static uintptr_t read_hexadecimal(const char **text)
{
    uintptr_t number = 0;
    for (; g_ascii_isxdigit(**text); ++*text)
        number = 16 * number + (uintptr_t)g_ascii_xdigit_value(**text);
    return number;
}

static bool read_line(int file, char *line, size_t size)
{
    size_t length = 0;
    for (char c; read(file, &c, 1) == 1;) {
        if (c == '\n') {
            line[length] = '\0';
            return true;
        }
        if (length + 1 < size)
            line[length++] = g_ascii_isprint(c) ? c : '?';
    }
    return false;
}

/* A line of the map is "START-END ... /PATH". */
static void put_mapped_path(uintptr_t address)
{
    const int map = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    char line[PATH_MAX] = "";
    const char *path = NULL;
    while (!path && read_line(map, line, sizeof line)) {
        const char *at = line;
        const uintptr_t start = read_hexadecimal(&at);
        at += *at == '-';
        if (start <= address && address < read_hexadecimal(&at))
            path = strchr(at, '/');
    }
    put(path ? path : "a file");
    close(map);
}

static void begin_error(void)
{
    remove_unfinished();
    put(isatty(STDERR_FILENO) ? "\nopenwork: " : "openwork: ");
}

/* A shell leaves its loop only if the command died of the signal. */
static _Noreturn void die_of(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    _exit(STATUS_FAILED);
}

static _Noreturn void stop(int number)
{
    begin_error();
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        if (requests[i].number == number) {
            put(requests[i].message);
            die_of(number);
        }
    }
    if (number == SIGBUS) {
        put_mapped_path(lost_address);
        put(": it was cut short, or became unreadable, while it was in use\n");
    } else {
        put(timeout_message);
    }
    _exit(STATUS_FAILED);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (number == SIGBUS)
        atomic_compare_exchange_strong(&lost_address, &(uintptr_t){0}, (uintptr_t)info->si_addr);
    if (pthread_equal(pthread_self(), main_thread))
        stop(lost_address ? SIGBUS : number);
    /* SIGALRM stands in for SIGBUS, since it can be held. */
    pthread_kill(main_thread, number == SIGBUS ? SIGALRM : number);
    if (number != SIGBUS)
        return;
    for (;;)
        pause();
}

/* Tensors are allocated so that a failure is an error. For all else, GLib would abort. */
static void on_fatal_log(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    if (!strstr(message, "failed to allocate")) {
        g_log_default_handler(domain, level, message, data);
        return;
    }
    stop_hold();
    begin_error();
    put("out of memory\n");
    _exit(STATUS_FAILED);
}

void stop_install(void)
{
    main_thread = pthread_self();
    /* These are to end as errors of the write. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    const struct sigaction action = {
        .sa_sigaction = on_signal,
        .sa_mask = stop_signals(),
        .sa_flags = SA_SIGINFO | SA_RESTART,
    };
    sigaction(SIGALRM, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        /* What nohup or a shell's & has told us to ignore stays so. */
        struct sigaction old;
        if (sigaction(requests[i].number, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(requests[i].number, &action, NULL);
    }
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_fatal_log, NULL);
}

void stop_after(double seconds)
{
    stop_hold();
    g_snprintf(timeout_message, sizeof timeout_message, "timed out after %g s; raise --timeout\n",
               seconds);
    const int64_t microseconds = (int64_t)ceil(CLAMP(seconds, 0, INT_MAX) * G_USEC_PER_SEC);
    const struct timeval delay = {microseconds / G_USEC_PER_SEC, microseconds % G_USEC_PER_SEC};
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = delay}, NULL);
    stop_release();
}

void stop_hold(void)
{
    const sigset_t signals = stop_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    holds++;
}

void stop_release(void)
{
    const sigset_t signals = stop_signals();
    if (--holds == 0)
        pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

void stop_add_scratch(const char *folder)
{
    stop_hold();
    scratch_folders = g_slist_prepend(scratch_folders, (char *)folder);
    stop_release();
}

void stop_forget_scratch(const char *folder)
{
    stop_hold();
    scratch_folders = g_slist_remove(scratch_folders, folder);
    stop_release();
}
