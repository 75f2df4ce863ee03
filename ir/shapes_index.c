/* The shapes of operators that move elements by indices, or select them by their values. */
#include "ir/operands.h"
#include "ir/shapes.h"

static bool ranks_are_known(const OwInfer *infer)
{
    return infer->in[0]->type.rank != OW_RANK_UNKNOWN && infer->in[1]->type.rank != OW_RANK_UNKNOWN;
}

/* Sets the result's element type, and checks that of the indices. */
static bool begin_indexing(const OwInfer *infer, OwError **error)
{
    infer->out->type.dtype = ow_infer_dtype(infer, 'T');
    return infer->in[1]->type.dtype != OW_U64 ||
           ow_infer_refuse(infer, "indices of another type than u64", error);
}

static void follow_gather(const OwInfer *infer)
{
    if (!infer->symbols || infer->in[0]->type.rank != 1 || ow_may_be_float(infer->in[0]))
        return;
    const OwInts all = ow_fact_get_ints(infer->in[0]);
    OwInts picked = ow_fact_get_ints(infer->in[1]);
    for (int i = 0; i < picked.count; i++) {
        const OwDim index = picked.at[i];
        picked.at[i] = index >= -all.count && index < all.count
                           ? all.at[index < 0 ? index + all.count : index]
                           : OW_DIM_UNKNOWN;
    }
    ow_fact_set_ints(infer->out, &picked);
}

bool ow_infer_gather(const OwInfer *infer, OwError **error)
{
    const OwType *x = &infer->in[0]->type, *indices = &infer->in[1]->type;
    OwType *y = &infer->out->type;
    if (!begin_indexing(infer, error))
        return false;
    if (!ranks_are_known(infer))
        return true;
    int axis;
    if (!ow_infer_axis(infer, x->rank, &axis, error))
        return false;
    *y = ow_type_dense(x->dtype, axis, x->dims);
    if (!ow_type_push_dims(y, indices->dims, indices->rank, error) ||
        !ow_type_push_dims(y, x->dims + axis + 1, x->rank - axis - 1, error))
        return false;
    follow_gather(infer);
    return true;
}

/* For the operators that index each element along one axis. */
static bool check_element_indices(const OwInfer *infer, OwError **error)
{
    const OwType *x = &infer->in[0]->type, *indices = &infer->in[1]->type;
    if (!begin_indexing(infer, error))
        return false;
    if (!ranks_are_known(infer))
        return true;
    int axis;
    if (!ow_infer_axis(infer, x->rank, &axis, error))
        return false;
    bool fits = indices->rank == x->rank;
    for (int i = 0; fits && i < x->rank; i++)
        fits = i == axis || !ow_dim_is_number(x->dims[i]) || indices->dims[i] <= x->dims[i];
    return fits ||
           ow_infer_refuse(infer, "indices of the data's rank, no larger off the axis", error);
}

bool ow_infer_gather_elements(const OwInfer *infer, OwError **error)
{
    const OwType *indices = &infer->in[1]->type;
    infer->out->type = ow_type_dense(OW_DTYPE_UNKNOWN, indices->rank, indices->dims);
    return check_element_indices(infer, error);
}

static bool begin_scatter(const OwInfer *infer, OwError **error)
{
    infer->out->type = infer->in[0]->type;
    return ow_infer_choice(infer, "reduction", "none, add, mul, max, min", error);
}

bool ow_infer_scatter_elements(const OwInfer *infer, OwError **error)
{
    const OwType *indices = &infer->in[1]->type;
    return begin_scatter(infer, error) && check_element_indices(infer, error) &&
           (ow_may_have_dims(infer->in[2], indices->rank, indices->dims) ||
            ow_infer_refuse(infer, "an update for each index", error));
}

/* The shape of the slices that tuples of indices pick; it stays as it is if that is unknown. */
static bool infer_slices(const OwInfer *infer, int64_t batch_rank, OwType *slices, OwError **error)
{
    const OwType *x = &infer->in[0]->type, *indices = &infer->in[1]->type;
    if (!ranks_are_known(infer))
        return true;
    bool fits = batch_rank >= 0 && batch_rank < x->rank && batch_rank < indices->rank;
    for (int i = 0; fits && i < batch_rank; i++)
        fits = ow_dims_agree(x->dims[i], indices->dims[i]);
    if (!fits || indices->dims[indices->rank - 1] > x->rank - batch_rank)
        return ow_infer_refuse(infer, "tuples of indices that fit the data", error);
    const OwDim depth = indices->dims[indices->rank - 1];
    if (!ow_dim_is_number(depth))
        return true;
    const int indexed = (int)(batch_rank + depth);
    *slices = ow_type_dense(slices->dtype, indices->rank - 1, indices->dims);
    return ow_type_push_dims(slices, x->dims + indexed, x->rank - indexed, error);
}

bool ow_infer_gather_nd(const OwInfer *infer, OwError **error)
{
    return begin_indexing(infer, error) &&
           infer_slices(infer, ow_attrs_get_int(infer->attrs, "batch_dims"), &infer->out->type,
                        error);
}

bool ow_infer_scatter_nd(const OwInfer *infer, OwError **error)
{
    OwType slices = ow_type_dense(OW_DTYPE_UNKNOWN, OW_RANK_UNKNOWN, NULL);
    return begin_scatter(infer, error) && begin_indexing(infer, error) &&
           infer_slices(infer, 0, &slices, error) &&
           (ow_may_have_dims(infer->in[2], slices.rank, slices.dims) ||
            ow_infer_refuse(infer, "a slice of updates for each tuple of indices", error));
}

/* Reads an input that holds one size. */
static bool read_size(const OwInfer *infer, size_t index, OwDim *size, OwError **error)
{
    const OwFact *fact = infer->in[index];
    const OwInts ints =
        fact->constant ? ow_view_get_ints(&fact->constant->view) : ow_fact_get_ints(fact);
    *size = ints.count == 1 ? ints.at[0] : OW_DIM_UNKNOWN;
    if (ow_may_be_scalar(fact) && (!ow_dim_is_number(*size) || *size >= 0))
        return true;
    return ow_infer_refuse(infer, "one size that is not negative", error);
}

bool ow_infer_one_hot(const OwInfer *infer, OwError **error)
{
    const OwType *indices = &infer->in[0]->type;
    OwType *y = &infer->out->type;
    OwDim depth;
    if (!read_size(infer, 1, &depth, error))
        return false;
    if (!ow_may_have_dims(infer->in[2], 1, (OwDim[]){2}))
        return ow_infer_refuse(infer, "two values, off and on", error);
    y->dtype = infer->in[2]->type.dtype;
    if (indices->rank == OW_RANK_UNKNOWN)
        return true;
    int axis;
    if (!ow_infer_axis(infer, indices->rank + 1, &axis, error))
        return false;
    *y = ow_type_dense(y->dtype, axis, indices->dims);
    return ow_type_push_dims(y, &depth, 1, error) &&
           ow_type_push_dims(y, indices->dims + axis, indices->rank - axis, error);
}

bool ow_infer_non_zero(const OwInfer *infer, OwError **error G_GNUC_UNUSED)
{
    const int rank = infer->in[0]->type.rank;
    infer->out->type = ow_type_dense(OW_I64, 2, NULL);
    if (rank != OW_RANK_UNKNOWN)
        infer->out->type.dims[0] = MAX(rank, 1);
    return true;
}

/* Some slices of the first input along its optional axis, or else some of its elements. */
static bool infer_subset(const OwInfer *infer, OwDim *choices, OwError **error)
{
    const OwType *x = &infer->in[0]->type;
    OwType *y = &infer->out->type;
    const bool flat = !ow_attrs_find(infer->attrs, "axis");
    *y = flat ? ow_type_dense(x->dtype, 1, NULL) : *x;
    *choices = OW_DIM_UNKNOWN;
    if (x->rank == OW_RANK_UNKNOWN)
        return true;
    int axis;
    if (!ow_infer_axis(infer, y->rank, &axis, error))
        return false;
    *choices = flat ? ow_dim_product(infer->symbols, x->dims, x->rank) : x->dims[axis];
    y->dims[axis] = OW_DIM_UNKNOWN;
    return true;
}

bool ow_infer_compress(const OwInfer *infer, OwError **error)
{
    OwDim choices;
    if (!ow_may_have_dims(infer->in[1], 1, NULL))
        return ow_infer_refuse(infer, "a vector as its condition", error);
    return infer_subset(infer, &choices, error);
}

bool ow_infer_unique(const OwInfer *infer, OwError **error)
{
    enum { INVERSE = 2 };
    OwDim choices;
    if (!infer_subset(infer, &choices, error))
        return false;
    for (size_t i = 1; i < infer->n_out; i++)
        infer->out[i].type = ow_type_dense(OW_I64, 1, i == INVERSE ? &choices : NULL);
    return true;
}

bool ow_infer_top_k(const OwInfer *infer, OwError **error)
{
    OwType y = infer->in[0]->type;
    OwDim k;
    if (!read_size(infer, 1, &k, error))
        return false;
    if (y.rank != OW_RANK_UNKNOWN) {
        int axis;
        if (!ow_infer_axis(infer, y.rank, &axis, error))
            return false;
        if (ow_dim_is_number(y.dims[axis]) && k > y.dims[axis])
            return ow_infer_refuse(infer, "a k that is no larger than the axis", error);
        y.dims[axis] = k;
    }
    for (size_t i = 0; i < infer->n_out; i++)
        infer->out[i].type = ow_type_dense(i == 0 ? y.dtype : OW_I64, y.rank, y.dims);
    return true;
}

bool ow_infer_non_max_suppression(const OwInfer *infer, OwError **error)
{
    OwType scores = infer->in[1]->type;
    if (!ow_may_be_float(infer->in[0]) || !ow_type_impose_rank(&scores, 3) ||
        !ow_may_have_dims(infer->in[0], 3, (OwDim[]){scores.dims[0], scores.dims[2], 4}))
        return ow_infer_refuse(infer, "boxes [n, boxes, 4] and scores [n, classes, boxes]", error);
    for (size_t i = 2; i < infer->n_in; i++)
        if (!ow_may_be_scalar(infer->in[i]))
            return ow_infer_refuse(infer, "scalars as its limit and thresholds", error);
    infer->out->type = ow_type_dense(OW_I64, 2, (OwDim[]){OW_DIM_UNKNOWN, 3});
    return true;
}
