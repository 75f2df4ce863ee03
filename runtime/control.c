/* If and Loop, with ONNX's meaning. */
#include "runtime/program.h"

#include <string.h>

/* A loop's own inputs and its body's arguments start with a count and a condition. */
enum { FIRST_CARRIED = 2 };

/* One scanned result of a loop: the values of the iterations so far, one after another. */
typedef struct Scan {
    OwType item;
    GBytes *buffer;
    size_t used;
} Scan;

typedef struct Loop {
    OwRunner *runner;
    const OwNode *node;
    const OwGraph *body;
    size_t n_carried, n_scans;
    int64_t iteration;
    OwTensor **state; /* As the body's results: the condition, the carried, the scanned. */
    Scan *scans;
} Loop;

static bool read_scalar(const OwTensor *tensor, OwDtype dtype, const char *role, int64_t *number,
                        OwError **error)
{
    const OwView *view = &tensor->view;
    if (view->type.dtype != dtype || ow_type_is_sparse(&view->type) || view->count != 1) {
        g_autofree char *type = ow_type_to_string(NULL, &view->type);
        return ow_fail(error, OW_ERROR_RUN, "the %s must be one %s, but is %s", role,
                       ow_dtype_name(dtype), type);
    }
    *number = ow_load_int(dtype, view->data, 0);
    return true;
}

bool ow_runner_run_if(OwRunner *runner, const OwNode *node, OwError **error)
{
    int64_t condition;
    if (!read_scalar(runner->values[node->in[0]->id], OW_BOOL, "condition", &condition, error))
        return false;
    g_autofree OwTensor **results = g_new(OwTensor *, node->n_out);
    if (!ow_runner_run_graph(runner, node->graphs[condition ? 0 : 1], results, error))
        return false;
    for (size_t i = 0; i < node->n_out; i++)
        runner->values[node->out[i]->id] = results[i];
    return true;
}

static void loop_clear(Loop *loop)
{
    for (size_t i = 0; i < 1 + loop->n_carried + loop->n_scans; i++)
        g_clear_pointer(&loop->state[i], ow_tensor_unref);
    for (size_t i = 0; i < loop->n_scans; i++)
        g_bytes_unref(loop->scans[i].buffer);
    g_free((void *)loop->state);
    g_free(loop->scans);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Loop, loop_clear)

/* Gives the body its count or its condition, as one element of the rank that it declares. */
static bool bind_scalar(Loop *loop, size_t index, OwDtype dtype, int64_t number, OwError **error)
{
    const OwValue *argument = loop->body->arguments->pdata[index];
    if (argument->n_uses == 0)
        return true;
    OwType type = ow_type_dense(dtype, MAX(argument->fact.type.rank, 0), NULL);
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = 1;
    OwTensor *tensor = ow_tensor_new(&type, 1, loop->runner->host.allocator, error);
    if (!tensor)
        return false;
    ow_store_int(dtype, tensor->view.data, 0, number);
    loop->runner->values[argument->id] = tensor;
    return true;
}

/* The body was rewritten for the argument's type, so it cannot be given any other. */
static bool bind_carried(Loop *loop, size_t index, OwError **error)
{
    const OwValue *argument = loop->body->arguments->pdata[FIRST_CARRIED + index];
    const OwType *wanted = &argument->fact.type, *given = &loop->state[1 + index]->view.type;
    if (!ow_types_agree(wanted, given) || wanted->format != given->format) {
        g_autofree char *have = ow_type_to_string(NULL, given);
        g_autofree char *want = ow_type_to_string(argument->graph->model->symbols, wanted);
        return ow_fail(error, OW_ERROR_RUN, "carried value %zu is %s, but the body takes %s", index,
                       have, want);
    }
    loop->runner->values[argument->id] = g_steal_pointer(&loop->state[1 + index]);
    return true;
}

static bool grow_scan(const OwHost *host, Scan *scan, size_t needed, OwError **error)
{
    if (scan->buffer && needed <= g_bytes_get_size(scan->buffer))
        return true;
    if (!ow_host_check_size(host, needed, 1, error))
        return false;
    GBytes *larger =
        ow_buffer_new(host->allocator, MIN(2 * (uint64_t)needed, host->max_bytes), 1, error);
    if (!larger)
        return false;
    if (scan->used)
        memcpy((void *)g_bytes_get_data(larger, NULL), g_bytes_get_data(scan->buffer, NULL),
               scan->used);
    g_bytes_unref(scan->buffer);
    scan->buffer = larger;
    return true;
}

static bool extend_scan(Loop *loop, size_t index, OwError **error)
{
    g_autoptr(OwTensor) item = g_steal_pointer(&loop->state[1 + loop->n_carried + index]);
    const OwType *type = &item->view.type;
    Scan *scan = &loop->scans[index];
    if (loop->iteration == 0)
        scan->item = *type;
    if (ow_type_is_sparse(type) || type->layout || !ow_types_equal(type, &scan->item)) {
        g_autofree char *now = ow_type_to_string(NULL, type);
        g_autofree char *first = ow_type_to_string(NULL, &scan->item);
        return ow_fail(error, OW_ERROR_RUN,
                       "scanned result %zu must keep one dense type, but is %s after %s", index,
                       now, first);
    }
    const size_t bytes = ow_view_bytes(&item->view);
    if (bytes == 0)
        return true;
    if (!grow_scan(&loop->runner->host, scan, scan->used + bytes, error)) {
        g_prefix_error(error, "scanned result %zu: ", index);
        return false;
    }
    memcpy((char *)g_bytes_get_data(scan->buffer, NULL) + scan->used, item->view.data, bytes);
    scan->used += bytes;
    return true;
}

static bool iterate(Loop *loop, int64_t *condition, OwError **error)
{
    if (!ow_host_check_cancel(&loop->runner->host, error) ||
        !bind_scalar(loop, 0, OW_I64, loop->iteration, error) ||
        !bind_scalar(loop, 1, OW_BOOL, *condition, error))
        return false;
    for (size_t i = 0; i < loop->n_carried; i++)
        if (!bind_carried(loop, i, error))
            return false;
    if (!ow_runner_run_graph(loop->runner, loop->body, loop->state, error))
        return false;
    for (size_t i = 0; i < loop->n_scans; i++)
        if (!extend_scan(loop, i, error))
            return false;
    g_autoptr(OwTensor) next = g_steal_pointer(&loop->state[0]);
    return read_scalar(next, OW_BOOL, "condition", condition, error);
}

/* With no iteration to tell the sizes, those that are not known are 0. */
static OwType guess_item(const OwType *declared)
{
    OwType item = ow_type_dense(declared->dtype ? declared->dtype : OW_F32, MAX(declared->rank, 0),
                                declared->dims);
    for (int axis = 0; axis < item.rank; axis++)
        if (!ow_dim_is_number(item.dims[axis]))
            item.dims[axis] = 0;
    return item;
}

static OwTensor *stack_scan(const Loop *loop, size_t index, OwError **error)
{
    const Scan *scan = &loop->scans[index];
    const OwValue *result = loop->body->results->in[1 + loop->n_carried + index];
    const OwType item = loop->iteration ? scan->item : guess_item(&result->fact.type);
    if (item.rank == OW_MAX_RANK) {
        g_set_error(error, OW_ERROR, OW_ERROR_LIMIT,
                    "scanned result %zu would have more than %d dimensions", index, OW_MAX_RANK);
        return NULL;
    }
    OwType type = ow_type_dense(item.dtype, item.rank + 1, NULL);
    type.dims[0] = loop->iteration;
    memcpy(type.dims + 1, item.dims, (size_t)item.rank * sizeof *item.dims);
    if (!scan->buffer)
        return ow_tensor_new(&type, 0, loop->runner->host.allocator, error);
    g_autoptr(GBytes) bytes = g_bytes_new_from_bytes(scan->buffer, 0, scan->used);
    return ow_tensor_new_from_bytes(&type, bytes, error);
}

static bool finish_loop(Loop *loop, OwError **error)
{
    for (size_t i = 0; i < loop->node->n_out; i++) {
        OwTensor *result = i < loop->n_carried ? g_steal_pointer(&loop->state[1 + i])
                                               : stack_scan(loop, i - loop->n_carried, error);
        if (!result)
            return false;
        loop->runner->values[loop->node->out[i]->id] = result;
    }
    return true;
}

bool ow_runner_run_loop(OwRunner *runner, const OwNode *node, OwError **error)
{
    const OwValue *count = ow_node_input(node, 0), *guard = ow_node_input(node, 1);
    int64_t trips = INT64_MAX, condition = true;
    if ((count && !read_scalar(runner->values[count->id], OW_I64, "trip count", &trips, error)) ||
        (guard && !read_scalar(runner->values[guard->id], OW_BOOL, "condition", &condition, error)))
        return false;

    const OwGraph *body = node->graphs[0];
    const size_t n_carried = body->arguments->len - FIRST_CARRIED;
    const size_t n_scans = body->results->n_in - 1 - n_carried;
    g_auto(Loop) loop = {
        .runner = runner,
        .node = node,
        .body = body,
        .n_carried = n_carried,
        .n_scans = n_scans,
        .state = g_new0(OwTensor *, body->results->n_in),
        .scans = g_new0(Scan, n_scans),
    };
    for (size_t i = 0; i < n_carried; i++)
        loop.state[1 + i] = ow_tensor_ref(runner->values[node->in[FIRST_CARRIED + i]->id]);

    /* A loop that was given no condition ignores the body's. */
    for (; loop.iteration < trips && (condition || !guard); loop.iteration++) {
        if (!iterate(&loop, &condition, error)) {
            g_prefix_error(error, "iteration %" G_GINT64_FORMAT ": ", loop.iteration);
            return false;
        }
    }
    return finish_loop(&loop, error);
}
