/* Crossing into the library and back: the GIL, signals, notes and errors. */
#include "native.h"

#include <unistd.h>

/* Microseconds. Taking the GIL from a busy thread costs 5 ms, so a poll must be rare. */
enum { POLL_INTERVAL = 100000 };
/* The frame that a warning blames: not the package's function, but its caller. */
enum { USERS_FRAME = 2 };

void call_begin(Call *call)
{
    *call = (Call){
        .thread = pthread_self(),
        .next_poll = g_get_monotonic_time() + POLL_INTERVAL,
        .state = PyEval_SaveThread(),
    };
}

/* Python runs signal handlers on the main thread only. */
static void poll_signals(Call *call)
{
    if (gettid() != getpid()) {
        call->next_poll = INT64_MAX;
        return;
    }
    PyEval_RestoreThread(call->state);
    call->interrupted = PyErr_CheckSignals() < 0;
    call->state = PyEval_SaveThread();
    call->next_poll = g_get_monotonic_time() + POLL_INTERVAL;
}

bool call_is_cancelled(void *data)
{
    Call *call = data;
    if (!call->interrupted && pthread_equal(call->thread, pthread_self()) &&
        g_get_monotonic_time() >= call->next_poll)
        poll_signals(call);
    return call->interrupted;
}

bool call_observe(const OwEvent *event, void *data)
{
    Call *call = data;
    if (event->kind == OW_EVENT_NOTE) {
        if (!call->notes)
            call->notes = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(call->notes, g_utf8_make_valid(event->text, -1));
    }
    return !call_is_cancelled(call);
}

static const char *name_code(OwErrorCode code)
{
    switch (code) {
    case OW_ERROR_IO:
        return "io";
    case OW_ERROR_FORMAT:
        return "format";
    case OW_ERROR_MODEL:
        return "model";
    case OW_ERROR_RULE:
        return "rule";
    case OW_ERROR_ARGUMENT:
        return "argument";
    case OW_ERROR_UNSUPPORTED:
        return "unsupported";
    case OW_ERROR_LIMIT:
        return "limit";
    case OW_ERROR_RUN:
        return "run";
    case OW_ERROR_CANCELLED:
        break;
    }
    return "cancelled";
}

static void raise_error(const OwError *error)
{
    g_autofree char *message = g_utf8_make_valid(ow_error_get_message(error), -1);
    g_autoptr(PyObject) package = PyImport_ImportModule("openwork");
    if (!package)
        return;
    g_autoptr(PyObject) exception =
        PyObject_CallMethod(package, "Error", "ss", message, name_code(ow_error_get_code(error)));
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
}

bool call_end(Call *call)
{
    PyEval_RestoreThread(call->state);
    g_autoptr(GPtrArray) notes = g_steal_pointer(&call->notes);
    g_autoptr(GError) error = g_steal_pointer(&call->error);
    if (call->interrupted)
        return false;
    if (error) {
        raise_error(error);
        return false;
    }
    for (size_t i = 0; notes && i < notes->len; i++) {
        if (PyErr_WarnEx(PyExc_UserWarning, notes->pdata[i], USERS_FRAME) < 0)
            return false;
    }
    return true;
}
