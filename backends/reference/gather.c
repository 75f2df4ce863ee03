/* Operators that move elements by indices. */
#include "backends/reference/dense.h"

bool ow_reference_gather(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *x = call->inputs[0], *indices = call->inputs[1];
    const OwAround around = ow_around(&x->type, ow_kernel_int(call, "axis"));
    for (int64_t o = 0, to = 0; o < around.outer; o++) {
        for (int64_t i = 0; i < indices->count; i++, to += around.inner) {
            int64_t index = ow_int_at(indices, i);
            if (!ow_kernel_wrap_index(call, &index, around.size))
                return false;
            ow_lane_copy(ow_lane(call->outputs, to, 1),
                         ow_lane(x, (o * around.size + index) * around.inner, 1), around.inner);
        }
    }
    return true;
}

/* A gather or a scatter: elements go between `data`, which is indexed, and `list`, in order. */
typedef struct Transfer {
    OwCall *call;
    const OwView *data, *list;
    bool scatters;
    OwOpId reduction; /* Identity if an update replaces the element. */
} Transfer;

static Transfer begin_transfer(OwCall *call, bool scatters)
{
    const OwView *x = call->inputs[0], *y = call->outputs;
    if (!scatters)
        return (Transfer){call, x, y, false, OW_OP_IDENTITY};
    ow_lane_copy(ow_lane(y, 0, 1), ow_lane(x, 0, 1), y->count);
    const OwOpId reduction = ow_kernel_says(call, "reduction", "add")   ? OW_OP_ADD
                             : ow_kernel_says(call, "reduction", "mul") ? OW_OP_MUL
                             : ow_kernel_says(call, "reduction", "max") ? OW_OP_MAX
                             : ow_kernel_says(call, "reduction", "min") ? OW_OP_MIN
                                                                        : OW_OP_IDENTITY;
    return (Transfer){call, y, call->inputs[2], true, reduction};
}

static bool transfer_run(const Transfer *transfer, int64_t offset, int64_t position, int64_t count)
{
    const OwLane data = ow_lane(transfer->data, offset, 1);
    const OwLane list = ow_lane(transfer->list, position, 1);
    if (transfer->reduction != OW_OP_IDENTITY)
        return ow_combine(transfer->call, transfer->reduction, data, data, list, count);
    ow_lane_copy(transfer->scatters ? data : list, transfer->scatters ? list : data, count);
    return true;
}

bool ow_reference_index_elements(OwCall *call, OwOpId id)
{
    const Transfer transfer = begin_transfer(call, id == OW_OP_SCATTER_ELEMENTS);
    const OwType *x = &transfer.data->type;
    const OwView *indices = call->inputs[1];
    const int64_t axis = ow_wrap(ow_kernel_int(call, "axis"), x->rank);
    int64_t strides[OW_MAX_RANK];
    ow_get_strides(x, strides);
    OwWalk walk = {0};
    for (int i = 0; i < x->rank; i++)
        ow_walk_add_axis(&walk, indices->type.dims[i], i == axis ? 0 : strides[i], 0, 0);

    while (ow_walk_next(&walk)) {
        int64_t chunk[OW_CHUNK];
        ow_lane_read_ints(ow_lane(indices, walk.position, 1), walk.length, chunk);
        /* An index that was expanded along the rows moves a whole row at once. */
        for (int64_t i = 0, end = 1; i < walk.length; i = end++) {
            while (walk.step[0] == 1 && end < walk.length && chunk[end] == chunk[i])
                end++;
            if (!ow_kernel_wrap_index(call, &chunk[i], x->dims[axis]) ||
                !transfer_run(&transfer,
                              walk.offset[0] + i * walk.step[0] + chunk[i] * strides[axis],
                              walk.position + i, end - i))
                return false;
        }
    }
    return true;
}

bool ow_reference_index_slices(OwCall *call, OwOpId id)
{
    const Transfer transfer = begin_transfer(call, id == OW_OP_SCATTER_ND);
    const OwType *x = &transfer.data->type;
    const OwView *indices = call->inputs[1];
    const int last = indices->type.rank - 1, depth = (int)indices->type.dims[last];
    const int batch_rank = (int)ow_kernel_int(call, "batch_dims");
    const int64_t tuples = ow_count_axes(&indices->type, 0, last);
    const int64_t per_batch = ow_count_axes(&indices->type, batch_rank, last);
    const int64_t run = ow_count_axes(x, batch_rank + depth, x->rank);
    for (int64_t t = 0; t < tuples; t++) {
        int64_t slice = t / per_batch;
        for (int i = 0; i < depth; i++) {
            int64_t index = ow_int_at(indices, t * depth + i);
            if (!ow_kernel_wrap_index(call, &index, x->dims[batch_rank + i]))
                return false;
            slice = slice * x->dims[batch_rank + i] + index;
        }
        if (!transfer_run(&transfer, slice * run, t * run, run))
            return false;
    }
    return true;
}

/* An index out of range is no error here: it turns nothing on. */
bool ow_reference_one_hot(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *indices = call->inputs[0], *values = call->inputs[2], *y = call->outputs;
    const OwAround around = ow_around(&y->type, ow_kernel_int(call, "axis"));
    ow_lane_fill(ow_lane(y, 0, 1), values, y->count);
    for (int64_t i = 0; i < indices->count; i++) {
        const int64_t index = ow_int_at(indices, i);
        if (index < (indices->type.dtype == OW_U64 ? 0 : -around.size) || index >= around.size)
            continue;
        ow_lane_copy(ow_lane_skip(ow_lane_along(y, around, i), ow_wrap(index, around.size)),
                     ow_lane(values, 1, 1), 1);
    }
    return true;
}
