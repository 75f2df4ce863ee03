/* The runs that the library makes itself, to check, calibrate or measure. */
#include "api/common.h"
#include "runtime/program.h"

#include <pthread.h>
#include <stdatomic.h>

/* Lets the observer cancel a run, whose threads all poll, though it hears only from its own. */
typedef struct Watch {
    const OwListener *listener;
    pthread_t caller;
    int64_t next_tick;
    atomic_bool cancelled;
} Watch;

static bool is_cancelled(void *data)
{
    enum { TICK_MICROSECONDS = 10000 };
    Watch *watch = data;
    if (watch->cancelled || !pthread_equal(pthread_self(), watch->caller))
        return watch->cancelled;
    const int64_t now = g_get_monotonic_time();
    if (now >= watch->next_tick) {
        watch->next_tick = now + TICK_MICROSECONDS;
        watch->cancelled = !ow_listener_tick(watch->listener);
    }
    return watch->cancelled;
}

GPtrArray *ow_runner_run_sample(OwRunner *runner, OwTensor *const *sample,
                                const OwListener *listener, OwError **error)
{
    g_autoptr(GPtrArray) outputs =
        ow_tensor_array_new(ow_model_count_outputs(runner->program->model));
    Watch watch = {.listener = listener, .caller = pthread_self()};
    if (listener)
        ow_runner_watch(runner, is_cancelled, &watch);
    const bool ran = ow_runner_execute(runner, sample, ow_tensor_array_items(outputs), error);
    if (listener)
        ow_runner_watch(runner, NULL, NULL);
    return ran ? g_steal_pointer(&outputs) : NULL;
}
