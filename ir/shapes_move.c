/* The shapes of operators that move elements by their position. */
#include "ir/geometry.h"
#include "ir/shapes.h"

/* The elements of a vector that holds integers, while rewriting; else the count is -1. */
static OwInts followed_ints(const OwInfer *infer, size_t index)
{
    const OwFact *fact = infer->in[index];
    return infer->symbols && fact->type.rank == 1 && !ow_may_be_float(fact) ? ow_fact_get_ints(fact)
                                                                            : (OwInts){.count = -1};
}

bool ow_infer_transpose(const OwInfer *infer, OwError **error)
{
    OwType x = infer->in[0]->type;
    const OwAttr *perm = ow_attrs_find(infer->attrs, "perm");
    if (perm && (perm->count > OW_MAX_RANK || !ow_type_impose_rank(&x, (int)perm->count)))
        return ow_infer_refuse(infer, "an axis for each of 'perm'", error);
    OwInts axes = {.count = MAX(x.rank, 0)};
    for (int i = 0; i < axes.count; i++) {
        axes.at[i] = perm ? perm->ints[i] : x.rank - 1 - i;
        if (axes.at[i] < 0)
            return ow_fail(error, OW_ERROR_MODEL, "'perm' holds a negative axis");
    }
    uint32_t mask;
    if (!ow_normalize_distinct_axes(&axes, x.rank, &mask, error))
        return false;
    infer->out->type = x;
    for (int i = 0; i < axes.count; i++)
        infer->out->type.dims[i] = x.dims[axes.at[i]];
    return true;
}

bool ow_infer_expand(const OwInfer *infer, OwError **error)
{
    const OwFact *x = infer->in[0];
    OwType *y = &infer->out->type;
    OwInts sizes;
    if (!ow_infer_list(infer, 1, &sizes, error) ||
        !ow_type_from_sizes(y, x->type.dtype, &sizes, error))
        return false;
    if (!ow_broadcast_type(infer->symbols, y, &x->type)) {
        g_autoptr(GString) expected = g_string_new("an input that broadcasts with ");
        ow_type_from_sizes(y, x->type.dtype, &sizes, NULL);
        ow_type_append(expected, infer->symbols, y);
        return ow_infer_refuse(infer, expected->str, error);
    }
    const int64_t count = ow_type_count(y);
    if (infer->symbols && x->n_ints >= 0 && count <= OW_MAX_INTS) {
        OwInts ints = ow_fact_get_ints(x);
        while (x->n_ints == 1 && ints.count < count)
            ints.at[ints.count++] = ints.at[0];
        ow_fact_set_ints(infer->out, &ints);
    }
    return true;
}

bool ow_infer_tile(const OwInfer *infer, OwError **error)
{
    OwType x = infer->in[0]->type;
    OwType *y = &infer->out->type;
    OwInts repeats;
    if (!ow_infer_list(infer, 1, &repeats, error) ||
        !ow_type_from_sizes(y, x.dtype, &repeats, error))
        return false;
    const int rank = MAX(x.rank, y->rank);
    if (!ow_type_impose_rank(&x, rank) || !ow_type_impose_rank(y, rank))
        return ow_infer_refuse(infer, "a number of repeats for each axis", error);
    for (int i = 0; i < rank; i++)
        y->dims[i] = ow_dim_mul(infer->symbols, y->dims[i], x.dims[i]);
    return true;
}

int64_t ow_slice_range(int64_t size, int64_t start, int64_t end, int64_t step, int64_t *first)
{
    start += start < 0 ? size : 0;
    end += end < 0 ? size : 0;
    *first = 0;
    if (size == 0)
        return 0;
    const int64_t last = step > 0 ? size : size - 1;
    start = CLAMP(start, 0, last);
    end = CLAMP(end, step > 0 ? 0 : -1, last);
    const int64_t length = step > 0 ? end - start : start - end;
    if (length <= 0)
        return 0;
    *first = start;
    return 1 + ABS((length - 1) / step);
}

/* No size reaches this, so exporters use such bounds for "to the end". */
static const int64_t beyond_any_size = INT64_C(1) << 61;

/* Where a forward slice's bound falls on an axis of that size. */
static OwDim clamp_bound(OwSymbols *symbols, OwDim size, OwDim bound)
{
    if (ow_dim_is_number(bound) && (bound == 0 || bound <= -beyond_any_size))
        return 0;
    if (bound >= beyond_any_size)
        return size;
    if (ow_dim_at_least(symbols, -1, bound))
        bound = ow_dim_add(symbols, bound, size);
    if (!ow_dim_at_least(symbols, bound, 0))
        return OW_DIM_UNKNOWN;
    if (ow_dim_at_least(symbols, bound, size))
        return size;
    if (ow_dim_at_least(symbols, size, bound))
        return bound;
    if (ow_dim_is_number(size))
        return ow_dim_cap(symbols, bound, size);
    return ow_dim_is_number(bound) ? ow_dim_cap(symbols, size, bound) : OW_DIM_UNKNOWN;
}

static OwDim count_sliced(OwSymbols *symbols, OwDim size, OwDim start, OwDim end, OwDim step)
{
    int64_t first;
    if (!ow_dim_is_number(step))
        return OW_DIM_UNKNOWN;
    if (ow_dim_is_number(size) && ow_dim_is_number(start) && ow_dim_is_number(end))
        return ow_slice_range(size, start, end, step, &first);
    if (step < 0) {
        const bool reverses = step == -1 && (start == -1 || start >= beyond_any_size) &&
                              ow_dim_is_number(end) && end <= -beyond_any_size;
        return reverses ? size : OW_DIM_UNKNOWN;
    }
    const OwDim length =
        ow_dim_sub(symbols, clamp_bound(symbols, size, end), clamp_bound(symbols, size, start));
    if (ow_dim_is_number(length))
        return length <= 0 ? 0 : 1 + (length - 1) / step;
    return ow_dim_at_least(symbols, length, 0) ? ow_dim_div(symbols, length, step) : OW_DIM_UNKNOWN;
}

static void follow_slice(const OwInfer *infer, OwDim start, OwDim end, OwDim step)
{
    const OwInts all = followed_ints(infer, 0);
    if (all.count < 0 || !ow_dim_is_number(start) || !ow_dim_is_number(end) ||
        !ow_dim_is_number(step))
        return;
    int64_t first;
    OwInts part = {.count = (int)ow_slice_range(all.count, start, end, step, &first)};
    for (int i = 0; i < part.count; i++)
        part.at[i] = all.at[first + i * step];
    ow_fact_set_ints(infer->out, &part);
}

/* Gives a list that length, with unknown elements, if it has none. False if it has another. */
static bool impose_count(OwInts *list, int count)
{
    if (list->count < 0)
        for (list->count = 0; list->count < count; list->count++)
            list->at[list->count] = OW_DIM_UNKNOWN;
    return list->count == count;
}

bool ow_infer_slice(const OwInfer *infer, OwError **error)
{
    const OwType *x = &infer->in[0]->type;
    OwType *y = &infer->out->type;
    OwInts starts, ends, axes, steps;
    if (!ow_infer_list(infer, 1, &starts, error) || !ow_infer_list(infer, 2, &ends, error) ||
        !ow_infer_list(infer, 3, &axes, error) || !ow_infer_list(infer, 4, &steps, error))
        return false;
    *y = ow_type_dense(x->dtype, x->rank, NULL);
    const int count = MAX(axes.count > 0 ? axes.count : -1, MAX(starts.count, ends.count));
    if (count < 0 || x->rank == OW_RANK_UNKNOWN)
        return true;
    if (!ow_infer_input(infer, 3))
        for (; axes.count < count; axes.count++)
            axes.at[axes.count] = axes.count;
    if (!ow_infer_input(infer, 4))
        while (steps.count < count)
            steps.at[steps.count++] = 1;
    if (!impose_count(&starts, count) || !impose_count(&ends, count) ||
        !impose_count(&axes, count) || !impose_count(&steps, count))
        return ow_infer_refuse(infer, "as many starts as ends, axes and steps", error);
    if (!ow_ints_are_numbers(&axes))
        return true;

    uint32_t mask;
    if (!ow_normalize_distinct_axes(&axes, x->rank, &mask, error))
        return false;
    *y = *x;
    for (int i = 0; i < count; i++) {
        if (steps.at[i] == 0)
            return ow_fail(error, OW_ERROR_MODEL, "a step is 0");
        OwDim *size = &y->dims[axes.at[i]];
        *size = count_sliced(infer->symbols, *size, starts.at[i], ends.at[i], steps.at[i]);
    }
    if (count == 1)
        follow_slice(infer, starts.at[0], ends.at[0], steps.at[0]);
    return true;
}

static void follow_concat(const OwInfer *infer)
{
    OwInts all = {0};
    for (size_t k = 0; k < infer->n_in; k++) {
        const OwInts part = followed_ints(infer, k);
        if (part.count < 0 || part.count > OW_MAX_INTS - all.count)
            return;
        for (int i = 0; i < part.count; i++)
            all.at[all.count++] = part.at[i];
    }
    ow_fact_set_ints(infer->out, &all);
}

bool ow_infer_concat(const OwInfer *infer, OwError **error)
{
    static const char expected[] = "shapes that differ only along the axis";
    int rank = OW_RANK_UNKNOWN, axis;
    for (size_t k = 0; k < infer->n_in; k++)
        rank = MAX(rank, infer->in[k]->type.rank);
    OwType *y = &infer->out->type;
    *y = ow_type_dense(ow_infer_dtype(infer, 'T'), rank, NULL);
    if (rank == OW_RANK_UNKNOWN)
        return true;
    if (!ow_infer_axis(infer, rank, &axis, error))
        return false;
    y->dims[axis] = 0;
    for (size_t k = 0; k < infer->n_in; k++) {
        OwType x = infer->in[k]->type;
        if (!ow_type_impose_rank(&x, rank))
            return ow_infer_refuse(infer, expected, error);
        for (int i = 0; i < rank; i++) {
            if (i != axis && !ow_dims_agree(y->dims[i], x.dims[i]))
                return ow_infer_refuse(infer, expected, error);
            y->dims[i] = i == axis ? ow_dim_add(infer->symbols, y->dims[i], x.dims[i])
                                   : ow_dim_merge(y->dims[i], x.dims[i]);
        }
    }
    follow_concat(infer);
    return true;
}

/* The size of one result. Equal parts are rounded up, and the last takes what remains. */
static OwDim size_of_part(const OwInfer *infer, OwDim total, size_t index)
{
    const OwFact *sizes = ow_infer_input(infer, 1);
    if (sizes && sizes->constant) {
        const OwView *view = &sizes->constant->view;
        const int64_t size = ow_load_int(view->type.dtype, view->data, (int64_t)index);
        return MAX(size, -1);
    }
    if (sizes)
        return sizes->n_ints >= 0 ? sizes->ints[index] : OW_DIM_UNKNOWN;
    const int64_t parts = (int64_t)infer->n_out;
    if (!ow_dim_is_number(total))
        return ow_dim_div(infer->symbols, total, parts);
    const int64_t part = total / parts + (total % parts != 0);
    return index + 1 < infer->n_out ? part : total - part * (parts - 1);
}

static void follow_split(const OwInfer *infer)
{
    const OwInts all = followed_ints(infer, 0);
    for (size_t k = 0, used = 0; all.count >= 0 && k < infer->n_out; k++) {
        const OwDim size = infer->out[k].type.dims[0];
        if (size < 0 || size > all.count - (int64_t)used)
            return;
        OwInts part = {0};
        while (part.count < size)
            part.at[part.count++] = all.at[used++];
        ow_fact_set_ints(&infer->out[k], &part);
    }
}

bool ow_infer_split(const OwInfer *infer, OwError **error)
{
    const OwType *x = &infer->in[0]->type;
    const OwFact *sizes = ow_infer_input(infer, 1);
    const OwDim parts = (OwDim)infer->n_out;
    if (!ow_may_have_dims(sizes, 1, &parts))
        return ow_infer_refuse(infer, "a size for each result", error);
    if (ow_attrs_find(infer->attrs, "num_outputs") &&
        ow_attrs_get_int(infer->attrs, "num_outputs") != parts)
        return ow_fail(error, OW_ERROR_MODEL, "'num_outputs' differs from the number of results");
    for (size_t k = 0; k < infer->n_out; k++)
        infer->out[k].type = *x;
    if (x->rank == OW_RANK_UNKNOWN)
        return true;

    int axis;
    if (!ow_infer_axis(infer, x->rank, &axis, error))
        return false;
    OwDim rest = x->dims[axis];
    for (size_t k = 0; k < infer->n_out; k++) {
        const OwDim size = size_of_part(infer, x->dims[axis], k);
        rest = ow_dim_sub(infer->symbols, rest, size);
        if ((ow_dim_is_number(size) && size < 0) || (ow_dim_is_number(rest) && rest < 0))
            return ow_infer_refuse(infer, "parts that lie within the axis", error);
        infer->out[k].type.dims[axis] = size;
    }
    if (!ow_dims_agree(rest, 0))
        return ow_infer_refuse(infer, "parts that add up to the axis", error);
    follow_split(infer);
    return true;
}

/* Negative pads remove elements first; only the constant mode can pad what is then empty. */
static bool pad_axis(const OwInfer *infer, OwDim *size, OwDim before, OwDim after, OwError **error)
{
    OwSymbols *symbols = infer->symbols;
    const OwDim padded = ow_dim_add(symbols, ow_dim_add(symbols, *size, before), after);
    if (ow_dim_is_number(*size) && ow_dim_is_number(before) && ow_dim_is_number(after)) {
        if (before < -*size || after < -*size - MIN(before, 0))
            return ow_infer_refuse(infer, "pads that remove no more than there is", error);
        const int64_t kept = *size + MIN(before, 0) + MIN(after, 0);
        if (kept == 0 && padded != 0 && !ow_attrs_say(infer->attrs, "mode", "constant"))
            return ow_infer_refuse(infer, "elements to pad with", error);
    }
    *size = padded;
    return true;
}

bool ow_infer_pad(const OwInfer *infer, OwError **error)
{
    const OwType *x = &infer->in[0]->type;
    OwType *y = &infer->out->type;
    OwInts pads, axes;
    if (!ow_infer_choice(infer, "mode", "constant, reflect, edge, wrap", error) ||
        !ow_infer_list(infer, 1, &pads, error) || !ow_infer_list(infer, 3, &axes, error))
        return false;
    if (!ow_may_be_scalar(ow_infer_input(infer, 2)))
        return ow_infer_refuse(infer, "a scalar to pad with", error);
    *y = ow_type_dense(x->dtype, x->rank, NULL);
    if (x->rank == OW_RANK_UNKNOWN || !ow_ints_are_numbers(&axes))
        return true;
    if (!ow_infer_input(infer, 3))
        for (; axes.count < x->rank; axes.count++)
            axes.at[axes.count] = axes.count;
    uint32_t mask;
    if (!ow_normalize_distinct_axes(&axes, x->rank, &mask, error))
        return false;
    if (!impose_count(&pads, 2 * axes.count))
        return ow_infer_refuse(infer, "two pads for each axis", error);
    *y = *x;
    for (int i = 0; i < axes.count; i++)
        if (!pad_axis(infer, &y->dims[axes.at[i]], pads.at[i], pads.at[axes.count + i], error))
            return false;
    return true;
}

bool ow_infer_trilu(const OwInfer *infer, OwError **error)
{
    const OwType *x = &infer->in[0]->type;
    const OwFact *diagonal = ow_infer_input(infer, 1);
    if (x->rank == 0 || x->rank == 1 || !ow_may_be_scalar(diagonal))
        return ow_infer_refuse(infer, "matrices and one integer", error);
    infer->out->type = *x;
    return true;
}

bool ow_infer_reverse_sequence(const OwInfer *infer, OwError **error)
{
    const OwType *x = &infer->in[0]->type;
    const int64_t batch_axis = ow_attrs_get_int(infer->attrs, "batch_axis");
    if ((batch_axis != 0 && batch_axis != 1) ||
        ow_attrs_get_int(infer->attrs, "time_axis") != 1 - batch_axis)
        return ow_fail(error, OW_ERROR_MODEL, "'batch_axis' and 'time_axis' must be 0 and 1");
    if (x->rank == 0 || x->rank == 1 ||
        (x->rank >= 2 && !ow_may_have_dims(infer->in[1], 1, &x->dims[batch_axis])))
        return ow_infer_refuse(infer, "a batch of sequences, and a length for each", error);
    infer->out->type = *x;
    return true;
}
