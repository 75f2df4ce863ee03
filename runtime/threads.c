/* A loop ends when its items are done, and not when every worker has turned up. Pools that wait for
 * all of them, as OpenMP and pthreadpool do, lose a time slice on each node as soon as another
 * process wants one of the cores. */
#include "runtime/threads.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <unistd.h>

/* Microseconds for which a waiting thread keeps its core, and for which a worker stays awake. */
enum { SPIN = 50, LINGER = 1000 };

/* A thread, and the items that it starts on. Consecutive nodes then tend to give it the same part
 * of a tensor, which is still in its cache. */
typedef struct Member {
    alignas(OW_BUFFER_ALIGNMENT) atomic_size_t next;
    size_t end;
    struct Crew *crew;
    pthread_t thread;
} Member;

/* The threads of one process. Member 0 is the caller. */
typedef struct Crew {
    pid_t process;
    size_t count;
    OwTask task;
    void *context;
    atomic_size_t round;
    atomic_bool open, dismissed; /* A worker may touch the loop only if it is `open` once inside. */
    atomic_size_t inside, asleep;
    pthread_mutex_t lock;
    pthread_cond_t alarm;
    Member members[];
} Crew;

struct OwThreads {
    size_t count;
    /* The process in which a caller is using them, or 0. A forked child finds its parent's number
     * here if it is anything, so it cannot inherit a lock that nobody would release. */
    _Atomic(pid_t) user;
    Crew *crew;
};

/* Does the thread's own share, and then helps with the others. */
static void work(Crew *crew, size_t thread)
{
    for (size_t i = 0; i < crew->count; i++) {
        Member *owner = &crew->members[(thread + i) % crew->count];
        while (atomic_load_explicit(&owner->next, memory_order_relaxed) < owner->end) {
            const size_t item = atomic_fetch_add_explicit(&owner->next, 1, memory_order_relaxed);
            if (item < owner->end)
                crew->task(crew->context, item, thread);
        }
    }
}

/* One turn of a busy wait that began at `start`. Returns how long it has lasted. */
static int64_t idle(int64_t start)
{
    const int64_t waited = g_get_monotonic_time() - start;
    if (waited > SPIN)
        sched_yield();
    return waited;
}

static void await_round(Crew *crew, size_t last)
{
    for (const int64_t start = g_get_monotonic_time(); idle(start) < LINGER;)
        if (crew->round != last)
            return;
    pthread_mutex_lock(&crew->lock);
    crew->asleep++;
    while (crew->round == last)
        pthread_cond_wait(&crew->alarm, &crew->lock);
    crew->asleep--;
    pthread_mutex_unlock(&crew->lock);
}

static void announce_round(Crew *crew)
{
    crew->round++;
    if (crew->asleep) {
        pthread_mutex_lock(&crew->lock);
        pthread_cond_broadcast(&crew->alarm);
        pthread_mutex_unlock(&crew->lock);
    }
}

static void *serve(void *data)
{
    Member *self = data;
    Crew *crew = self->crew;
    for (size_t round = 0;;) {
        await_round(crew, round);
        round = crew->round;
        if (crew->dismissed)
            return NULL;
        crew->inside++;
        if (crew->open)
            work(crew, (size_t)(self - crew->members));
        crew->inside--;
    }
}

/* Makes do with the threads that it can get. They leave all signals to the program's own. */
static Crew *crew_new(size_t count, pid_t process)
{
    Crew *crew = g_aligned_alloc0(1, sizeof(Crew) + count * sizeof(Member), alignof(Crew));
    crew->process = process;
    pthread_mutex_init(&crew->lock, NULL);
    pthread_cond_init(&crew->alarm, NULL);
    sigset_t all, before;
    sigfillset(&all);
    /* A thread that blocks its own fault ends the process, past any handler that the host has. */
    sigdelset(&all, SIGBUS);
    sigdelset(&all, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (crew->count = 1; crew->count < count; crew->count++) {
        Member *member = &crew->members[crew->count];
        member->crew = crew;
        if (pthread_create(&member->thread, NULL, serve, member) != 0)
            break;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return crew;
}

/* A forked child has the memory of its parent's crew, but none of the threads. */
static void crew_free(Crew *crew)
{
    if (crew && crew->process == getpid()) {
        crew->dismissed = true;
        announce_round(crew);
        for (size_t i = 1; i < crew->count; i++)
            pthread_join(crew->members[i].thread, NULL);
        pthread_cond_destroy(&crew->alarm);
        pthread_mutex_destroy(&crew->lock);
    }
    g_aligned_free(crew);
}

static void crew_run(Crew *crew, size_t items, OwTask task, void *context)
{
    const size_t each = items / crew->count, extra = items % crew->count;
    for (size_t i = 0, first = 0; i < crew->count; i++) {
        atomic_store_explicit(&crew->members[i].next, first, memory_order_relaxed);
        crew->members[i].end = first += each + (i < extra);
    }
    crew->task = task;
    crew->context = context;
    crew->open = true;
    announce_round(crew);
    work(crew, 0);
    crew->open = false;
    for (const int64_t start = g_get_monotonic_time(); crew->inside;)
        idle(start);
}

OwThreads *ow_threads_new(size_t count)
{
    OwThreads *threads = g_new0(OwThreads, 1);
    threads->count = count;
    return threads;
}

void ow_threads_free(OwThreads *threads)
{
    if (threads)
        crew_free(threads->crew);
    g_free(threads);
}

void ow_threads_run(void *data, size_t items, OwTask task, void *context)
{
    OwThreads *threads = data;
    const pid_t process = getpid();
    if (atomic_exchange(&threads->user, process) == process) {
        for (size_t i = 0; i < items; i++)
            task(context, i, 0);
        return;
    }
    if (!threads->crew || threads->crew->process != process) {
        crew_free(threads->crew);
        threads->crew = crew_new(threads->count, process);
    }
    crew_run(threads->crew, items, task, context);
    threads->user = 0;
}
