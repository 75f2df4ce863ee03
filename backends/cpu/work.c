#include "backends/cpu/work.h"

/* In OwRangeTask's units: the least work that is worth handing to a thread, and the most that is
 * done without asking whether to go on. */
enum { SMALLEST_PIECE = 1 << 15, LARGEST_PIECE = 1 << 27, PIECES_PER_THREAD = 16 };

typedef struct Split {
    const OwCall *call;
    size_t count, piece;
    OwRangeTask task;
    void *context;
} Split;

static void run_piece(void *context, size_t item, size_t thread)
{
    const Split *split = context;
    const size_t begin = item * split->piece;
    if (!split->call->cancelled(split->call))
        split->task(split->context, begin, MIN(begin + split->piece, split->count), thread);
}

bool ow_cpu_split(OwCall *call, size_t count, size_t cost, OwRangeTask task, void *context)
{
    cost = MAX(cost, 1);
    size_t piece = ow_parts(LARGEST_PIECE, cost);
    if (call->threads > 1)
        piece = CLAMP(count / (call->threads * PIECES_PER_THREAD), ow_parts(SMALLEST_PIECE, cost),
                      piece);
    if (count <= piece) {
        if (count)
            task(context, 0, count, 0);
        return true;
    }
    const size_t n_pieces = ow_parts(count, piece);
    Split split = {call, count, ow_parts(count, n_pieces), task, context};
    call->parallel_for(call, ow_parts(count, split.piece), run_piece, &split);
    return !call->cancelled(call);
}

bool ow_cpu_is_plain(const OwType *type, OwDtype dtype)
{
    return type && type->dtype == dtype && type->format == OW_DENSE &&
           type->layout == OW_LAYOUT_ROWS;
}

bool ow_cpu_is_row_major(const OwNodeInfo *node)
{
    for (size_t i = 0; i < node->n_inputs; i++)
        if (node->inputs[i].type && node->inputs[i].type->layout)
            return false;
    return true;
}

bool ow_cpu_takes_floats(const OwNodeInfo *node)
{
    for (size_t i = 0; i < node->n_inputs; i++)
        if (node->inputs[i].type && !ow_cpu_is_plain(node->inputs[i].type, OW_F32))
            return false;
    for (size_t i = 0; node->outputs && i < node->n_outputs; i++)
        if (!ow_cpu_is_plain(&node->outputs[i], OW_F32))
            return false;
    return true;
}

size_t ow_cpu_count_axes(const OwType *type, int first, int end)
{
    size_t count = 1;
    for (int axis = first; axis < end; axis++)
        count *= (size_t)type->dims[axis];
    return count;
}

int ow_cpu_get_axis(const OwCall *call, const OwType *type)
{
    const int64_t axis = ow_attrs_get_int(&call->node->attrs, "axis");
    return (int)(axis < 0 ? axis + type->rank : axis);
}

bool ow_cpu_refuse_index(const OwCall *call, int64_t index, int64_t size)
{
    return ow_cpu_fail(call->fault, OW_ERROR_RUN,
                       "index %" G_GINT64_FORMAT
                       " is out of range for an axis of size %" G_GINT64_FORMAT,
                       index, size);
}

bool ow_epilogue_check(const OwNodeInfo *node, size_t index, OwDim width, OwFault *fault)
{
    const OwType *bias = ow_cpu_input_type(node, index);
    if (bias &&
        (!ow_cpu_is_plain(bias, OW_F32) || bias->rank != 1 || !ow_dims_agree(bias->dims[0], width)))
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "the bias must be f32, one for each column");
    const int64_t activation = ow_attrs_get_int(&node->attrs, "activation");
    if (activation < 0 || activation >= OW_N_ACTIVATIONS)
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "there is no activation %" G_GINT64_FORMAT,
                           activation);
    return true;
}

OwEpilogue ow_epilogue_get(const OwCall *call, size_t index)
{
    return (OwEpilogue){ow_cpu_input_data(call, index),
                        (OwActivation)ow_attrs_get_int(&call->node->attrs, "activation")};
}
