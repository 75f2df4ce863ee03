/* Operators that make tensors from sizes, or move elements by their position. */
#include "backends/reference/dense.h"

bool ow_reference_shape(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwType *x = &call->inputs[0]->type;
    int start, end;
    ow_shape_range(&call->node->attrs, x->rank, &start, &end);
    ow_lane_write_ints(ow_lane(call->outputs, 0, 1), end - start, x->dims + start);
    return true;
}

bool ow_reference_size(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const int64_t count = ow_type_count(&call->inputs[0]->type);
    *(int64_t *)call->outputs->data = count;
    return count >= 0 || ow_kernel_fail(call, OW_ERROR_LIMIT, "the size does not fit 64 bits");
}

bool ow_reference_constant_of_shape(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwTensor *value = ow_attrs_get_tensor(&call->node->attrs, "value");
    ow_lane_fill(ow_lane(call->outputs, 0, 1), value ? &value->view : NULL, call->outputs->count);
    return true;
}

bool ow_reference_eye_like(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *y = call->outputs;
    const int64_t rows = y->type.dims[0], columns = y->type.dims[1];
    const int64_t k = ow_kernel_int(call, "k"), shift = CLAMP(k, -rows, columns);
    ow_lane_fill(ow_lane(y, 0, 1), NULL, y->count);
    for (int64_t row = MAX(-shift, 0); row < MIN(rows, columns - shift); row++)
        ow_store_int(y->type.dtype, y->data, row * columns + row + shift, 1);
    return true;
}

bool ow_reference_range(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *start = call->inputs[0], *step = call->inputs[2], *y = call->outputs;
    const OwDtype dtype = y->type.dtype;
    for (int64_t i = 0; i < y->count; i++) {
        if (ow_dtype_is_float(dtype))
            ow_store_float(dtype, y->data, i,
                           ow_float_at(start, 0) + (double)i * ow_float_at(step, 0));
        else
            ow_store_int(dtype, y->data, i, ow_int_at(start, 0) + i * ow_int_at(step, 0));
    }
    return true;
}

bool ow_reference_transpose(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwType *x = &call->inputs[0]->type;
    const OwAttr *perm = ow_attrs_find(&call->node->attrs, "perm");
    int64_t strides[OW_MAX_RANK];
    ow_get_strides(x, strides);
    OwWalk walk = {0};
    for (int i = 0; i < x->rank; i++) {
        const int64_t axis = perm ? perm->ints[i] : x->rank - 1 - i;
        ow_walk_add_axis(&walk, x->dims[axis], strides[axis], 0, 0);
    }
    ow_walk_copy(&walk, call->outputs, call->inputs[0]);
    return true;
}

bool ow_reference_expand(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    OwWalk walk;
    ow_walk_init_broadcast(&walk, &call->outputs->type, &call->inputs[0]->type, NULL, NULL);
    ow_walk_copy(&walk, call->outputs, call->inputs[0]);
    return true;
}

bool ow_reference_tile(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwType *x = &call->inputs[0]->type;
    OwWalk walk = {0};
    for (int i = 0; i < x->rank; i++) {
        ow_walk_add_axis(&walk, ow_int_at(call->inputs[1], i), 0, 0, 0);
        ow_walk_add_axis(&walk, x->dims[i], ow_count_axes(x, i + 1, x->rank), 0, 0);
    }
    ow_walk_copy(&walk, call->outputs, call->inputs[0]);
    return true;
}

bool ow_reference_slice(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwType *x = &call->inputs[0]->type, *y = &call->outputs->type;
    const OwInts starts = ow_kernel_list(call, 1), ends = ow_kernel_list(call, 2);
    const OwInts axes = ow_kernel_list(call, 3), steps = ow_kernel_list(call, 4);
    int64_t strides[OW_MAX_RANK];
    ow_get_strides(x, strides);
    OwWalk walk = {0};
    for (int i = 0; i < starts.count; i++) {
        const int64_t axis = axes.count > 0 ? ow_wrap(axes.at[i], x->rank) : i;
        const int64_t step = steps.count > 0 ? steps.at[i] : 1;
        int64_t first;
        const int64_t count = ow_slice_range(x->dims[axis], starts.at[i], ends.at[i], step, &first);
        walk.offset[0] += first * strides[axis];
        strides[axis] *= count > 1 ? step : 1;
    }
    for (int i = 0; i < y->rank; i++)
        ow_walk_add_axis(&walk, y->dims[i], strides[i], 0, 0);
    ow_walk_copy(&walk, call->outputs, call->inputs[0]);
    return true;
}

/* Copies between `part` and the stretch of `whole` that starts at `*start`, and moves past it. */
static void copy_part(const OwView *whole, const OwView *part, int64_t axis, bool into_whole,
                      int64_t *start)
{
    const OwAround all = ow_around(&whole->type, axis);
    const int64_t size = ow_around(&part->type, axis).size, run = size * all.inner;
    for (int64_t o = 0; run > 0 && o < all.outer; o++) {
        const OwLane there = ow_lane(whole, (o * all.size + *start) * all.inner, 1);
        const OwLane here = ow_lane(part, o * run, 1);
        ow_lane_copy(into_whole ? there : here, into_whole ? here : there, run);
    }
    *start += size;
}

bool ow_reference_concat(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    int64_t start = 0;
    for (size_t k = 0; k < call->node->n_inputs; k++)
        copy_part(call->outputs, call->inputs[k], ow_kernel_int(call, "axis"), true, &start);
    return true;
}

/* The shape function does not see a long list of sizes, so it is checked here. */
bool ow_reference_split(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *x = call->inputs[0];
    const int64_t axis = ow_wrap(ow_kernel_int(call, "axis"), x->type.rank);
    int64_t start = 0;
    for (size_t k = 0; k < call->node->n_outputs; k++) {
        OwView *part = &call->outputs[k];
        if (!ow_type_is_static(&part->type)) {
            const int64_t size = ow_int_at(call->inputs[1], (int64_t)k);
            const int64_t rest = x->type.dims[axis] - start;
            if (size < 0 || size > rest || (k + 1 == call->node->n_outputs && size != rest))
                return ow_kernel_fail(call, OW_ERROR_RUN, "the parts do not add up to the axis");
            part->type.dims[axis] = size;
            if (!call->alloc_output(call, k, 0))
                return false;
        }
        copy_part(x, part, axis, false, &start);
    }
    return true;
}

typedef enum PadMode { PAD_CONSTANT, PAD_EDGE, PAD_WRAP, PAD_REFLECT } PadMode;

typedef struct Padding {
    const OwView *x, *y;
    PadMode mode;
    /* On each axis, `kept` elements of the input from `first` on land at `before`. */
    int64_t first[OW_MAX_RANK], kept[OW_MAX_RANK], before[OW_MAX_RANK];
} Padding;

/* The kept element that stands at `index`, counted from the first; -1 for the constant. */
static int64_t padded_source(PadMode mode, int64_t index, int64_t kept)
{
    if (index >= 0 && index < kept)
        return index;
    if (mode == PAD_CONSTANT)
        return -1;
    if (mode == PAD_EDGE)
        return CLAMP(index, 0, kept - 1);
    return mode == PAD_WRAP ? ow_wrap(index, kept) : ow_reflect(index, kept);
}

/* `to` and `from` are row-major indices over the axes before `axis`. */
static void pad_from_axis(const Padding *pad, int axis, int64_t to, int64_t from)
{
    const int64_t size = pad->y->type.dims[axis], kept = pad->kept[axis];
    to *= size;
    from = from * pad->x->type.dims[axis] + pad->first[axis];
    for (int64_t i = 0, run = 1; i < size; i += run, run = 1) {
        const int64_t source = padded_source(pad->mode, i - pad->before[axis], kept);
        if (source < 0)
            continue;
        if (axis + 1 < pad->y->type.rank) {
            pad_from_axis(pad, axis + 1, to + i, from + source);
        } else {
            run = i == pad->before[axis] ? kept : 1;
            ow_lane_copy(ow_lane(pad->y, to + i, 1), ow_lane(pad->x, from + source, 1), run);
        }
    }
}

bool ow_reference_pad(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    Padding pad = {.x = call->inputs[0], .y = call->outputs};
    pad.mode = ow_kernel_says(call, "mode", "constant") ? PAD_CONSTANT
               : ow_kernel_says(call, "mode", "edge")   ? PAD_EDGE
               : ow_kernel_says(call, "mode", "wrap")   ? PAD_WRAP
                                                        : PAD_REFLECT;
    const OwType *x = &pad.x->type;
    const OwInts pads = ow_kernel_list(call, 1), axes = ow_kernel_list(call, 3);
    for (int axis = 0; axis < x->rank; axis++)
        pad.kept[axis] = x->dims[axis];
    for (int i = 0; i < pads.count / 2; i++) {
        const int64_t axis = axes.count > 0 ? ow_wrap(axes.at[i], x->rank) : i;
        pad.before[axis] = MAX(pads.at[i], 0);
        pad.first[axis] = MAX(-pads.at[i], 0);
        pad.kept[axis] += MIN(pads.at[pads.count / 2 + i], 0) - pad.first[axis];
    }
    ow_lane_fill(ow_lane(pad.y, 0, 1), x->rank == 0 ? pad.x : ow_kernel_input(call, 2),
                 pad.y->count);
    if (x->rank > 0)
        pad_from_axis(&pad, 0, 0, 0);
    return true;
}

bool ow_reference_trilu(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *y = call->outputs, *diagonal = ow_kernel_input(call, 1);
    const int64_t rows = y->type.dims[y->type.rank - 2], columns = y->type.dims[y->type.rank - 1];
    const int64_t k = diagonal ? ow_int_at(diagonal, 0) : 0, shift = CLAMP(k, -rows, columns);
    const bool upper = ow_kernel_int(call, "upper");
    ow_lane_copy(ow_lane(y, 0, 1), ow_lane(call->inputs[0], 0, 1), y->count);
    for (int64_t row = 0; row < y->count / columns; row++) {
        const int64_t edge = CLAMP(row % rows + shift + !upper, 0, columns);
        ow_lane_fill(ow_lane(y, row * columns + (upper ? 0 : edge), 1), NULL,
                     upper ? edge : columns - edge);
    }
    return true;
}

bool ow_reference_reverse_sequence(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *x = call->inputs[0];
    const int64_t batch = ow_kernel_int(call, "batch_axis"), time = 1 - batch;
    int64_t strides[OW_MAX_RANK];
    ow_get_strides(&x->type, strides);
    for (int64_t b = 0; b < x->type.dims[batch]; b++) {
        const int64_t length = ow_int_at(call->inputs[1], b), base = b * strides[batch];
        if (!ow_kernel_check_length(call, length, x->type.dims[time]))
            return false;
        for (int64_t t = 0; t < x->type.dims[time]; t++)
            ow_lane_copy(ow_lane(call->outputs, base + t * strides[time], 1),
                         ow_lane(x, base + (t < length ? length - 1 - t : t) * strides[time], 1),
                         strides[1]);
    }
    return true;
}
