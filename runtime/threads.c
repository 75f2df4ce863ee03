#include "runtime/threads.h"

#include <pthreadpool.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <unistd.h>

/* The items that one thread starts on. Consecutive nodes then tend to give a thread the same part
 * of a tensor, which is still in its cache. */
typedef struct Share {
    alignas(OW_BUFFER_ALIGNMENT) atomic_size_t next;
    size_t end;
} Share;

struct OwThreads {
    size_t count;
    /* The process in which a caller is using them, or 0. A forked child finds its parent's number
     * here if it is anything, so it cannot inherit a lock that nobody would release. */
    _Atomic(pid_t) user;
    pid_t creator;
    pthreadpool_t pool;
    Share *shares;
    OwTask task;
    void *context;
    /* pthreadpool orders these accesses already, but where ThreadSanitizer cannot see it. */
    atomic_size_t handover;
};

OwThreads *ow_threads_new(size_t count)
{
    OwThreads *threads = g_new0(OwThreads, 1);
    threads->count = count;
    threads->shares = g_aligned_alloc0(count, sizeof(Share), alignof(Share));
    return threads;
}

void ow_threads_free(OwThreads *threads)
{
    if (!threads)
        return;
    /* A forked child has none of the workers, and would wait for them for ever. */
    if (threads->pool && threads->creator == getpid())
        pthreadpool_destroy(threads->pool);
    g_aligned_free(threads->shares);
    g_free(threads);
}

/* Does the thread's own share, and then helps with the others. */
static void work(void *data, size_t thread)
{
    OwThreads *threads = data;
    (void)atomic_load(&threads->handover);
    for (size_t i = 0; i < threads->count; i++) {
        Share *share = &threads->shares[(thread + i) % threads->count];
        while (atomic_load_explicit(&share->next, memory_order_relaxed) < share->end) {
            const size_t item = atomic_fetch_add_explicit(&share->next, 1, memory_order_relaxed);
            if (item < share->end)
                threads->task(threads->context, item, thread);
        }
    }
    atomic_fetch_add(&threads->handover, 1);
}

static bool claim(OwThreads *threads)
{
    const pid_t self = getpid();
    if (atomic_exchange(&threads->user, self) == self)
        return false;
    if (threads->creator != self) {
        threads->pool = pthreadpool_create(threads->count);
        threads->creator = self;
    }
    return true;
}

void ow_threads_run(void *data, size_t items, OwTask task, void *context)
{
    OwThreads *threads = data;
    if (!claim(threads)) {
        for (size_t i = 0; i < items; i++)
            task(context, i, 0);
        return;
    }
    const size_t each = items / threads->count, extra = items % threads->count;
    for (size_t i = 0, first = 0; i < threads->count; i++) {
        atomic_store_explicit(&threads->shares[i].next, first, memory_order_relaxed);
        threads->shares[i].end = first += each + (i < extra);
    }
    threads->task = task;
    threads->context = context;
    atomic_store(&threads->handover, 0);
    /* Given no pool, which is what failing to make one leaves, this runs on the caller. */
    pthreadpool_parallelize_1d(threads->pool, work, threads, threads->count, 0);
    (void)atomic_load(&threads->handover);
    atomic_store(&threads->user, 0);
}
