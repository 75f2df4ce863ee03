/* The shapes of operators that work along axes: reductions, scans and normalisations. */
#include "ir/geometry.h"
#include "ir/shapes.h"

bool ow_reduced_axes(const OwAttrs *attrs, OwInts axes, int rank, uint32_t *mask, OwError **error)
{
    if (axes.count > 0)
        return ow_normalize_axes(&axes, rank, mask, error);
    *mask = ow_attrs_get_int(attrs, "noop_with_empty_axes") ? 0 : (1u << rank) - 1;
    return true;
}

static OwType reduced_type(OwDtype dtype, const OwType *x, uint32_t mask, bool keep_dims)
{
    OwType y = ow_type_dense(dtype, 0, NULL);
    for (int i = 0; i < x->rank; i++)
        if (!(mask >> i & 1) || keep_dims)
            y.dims[y.rank++] = mask >> i & 1 ? 1 : x->dims[i];
    return y;
}

/* The product or sum of all of some sizes. */
static void follow_reduce(const OwInfer *infer)
{
    const OwOpId id = infer->op->id;
    const OwFact *x = infer->in[0];
    if (!infer->symbols || x->n_ints < 0 || (id != OW_OP_REDUCE_PROD && id != OW_OP_REDUCE_SUM))
        return;
    OwDim result = id == OW_OP_REDUCE_PROD;
    for (int i = 0; i < x->n_ints; i++)
        result =
            (id == OW_OP_REDUCE_PROD ? ow_dim_mul : ow_dim_add)(infer->symbols, result, x->ints[i]);
    ow_fact_set_ints(infer->out, &(OwInts){1, {result}});
}

static bool check_reducible(const OwInfer *infer, OwError **error)
{
    switch (infer->op->id) {
    case OW_OP_REDUCE_MAX:
    case OW_OP_REDUCE_MIN:
        return true;
    default:
        return infer->in[0]->type.dtype != OW_BOOL || ow_infer_refuse(infer, "numbers", error);
    }
}

bool ow_infer_reduce(const OwInfer *infer, OwError **error)
{
    const OwType *x = &infer->in[0]->type;
    OwType *y = &infer->out->type;
    const bool keep_dims = ow_attrs_get_int(infer->attrs, "keepdims");
    OwInts axes;
    if (!check_reducible(infer, error) || !ow_infer_list(infer, 1, &axes, error))
        return false;
    if (x->rank == OW_RANK_UNKNOWN || !ow_ints_are_numbers(&axes)) {
        const bool to_scalar =
            axes.count == 0 && !ow_attrs_get_int(infer->attrs, "noop_with_empty_axes");
        *y = ow_type_dense(x->dtype, keep_dims ? x->rank : to_scalar ? 0 : OW_RANK_UNKNOWN, NULL);
        return true;
    }
    uint32_t mask;
    if (!ow_reduced_axes(infer->attrs, axes, x->rank, &mask, error))
        return false;
    *y = reduced_type(x->dtype, x, mask, keep_dims);
    follow_reduce(infer);
    return true;
}

bool ow_infer_arg_extremum(const OwInfer *infer, OwError **error)
{
    const OwType *x = &infer->in[0]->type;
    infer->out->type.dtype = OW_I64;
    if (x->rank == OW_RANK_UNKNOWN)
        return true;
    int axis;
    if (!ow_infer_axis(infer, x->rank, &axis, error))
        return false;
    infer->out->type =
        reduced_type(OW_I64, x, 1u << axis, ow_attrs_get_int(infer->attrs, "keepdims"));
    return x->dims[axis] != 0 || ow_type_count(&infer->out->type) <= 0 ||
           ow_infer_refuse(infer, "an axis that is not empty", error);
}

bool ow_infer_cum_sum(const OwInfer *infer, OwError **error)
{
    const OwType *x = &infer->in[0]->type;
    OwInts axis;
    if (!check_reducible(infer, error) || !ow_infer_list(infer, 1, &axis, error))
        return false;
    if (!ow_may_be_scalar(infer->in[1]))
        return ow_infer_refuse(infer, "one axis", error);
    infer->out->type = *x;
    return x->rank == OW_RANK_UNKNOWN || !ow_ints_are_numbers(&axis) ||
           ow_normalize_axis(axis.at, x->rank, error);
}

bool ow_infer_softmax(const OwInfer *infer, OwError **error)
{
    const int rank = infer->in[0]->type.rank;
    int axis;
    return ow_infer_float(infer, error) &&
           (rank == OW_RANK_UNKNOWN || ow_infer_axis(infer, rank, &axis, error));
}

bool ow_infer_layer_normalization(const OwInfer *infer, OwError **error)
{
    const OwType *x = &infer->in[0]->type;
    const OwFact *bias = ow_infer_input(infer, 2);
    if (!ow_may_be_float(infer->in[0]) || !ow_may_broadcast_to(&infer->in[1]->type, x) ||
        (bias && !ow_may_broadcast_to(&bias->type, x)))
        return ow_infer_refuse(infer, "floats, with a scale and a bias that broadcast to them",
                               error);
    OwDtype stash;
    int axis = 0;
    if (!ow_infer_dtype_attr(infer, "stash_type", &stash, error) ||
        (x->rank != OW_RANK_UNKNOWN && !ow_infer_axis(infer, x->rank, &axis, error)))
        return false;
    infer->out->type = *x;
    for (size_t i = 1; i < infer->n_out; i++) {
        infer->out[i].type.dtype = stash;
        if (x->rank != OW_RANK_UNKNOWN)
            infer->out[i].type = reduced_type(stash, x, UINT32_MAX << axis, true);
    }
    return true;
}

bool ow_infer_batch_normalization(const OwInfer *infer, OwError **error)
{
    const OwType *x = &infer->in[0]->type;
    if (ow_attrs_get_int(infer->attrs, "training_mode"))
        return ow_fail(error, OW_ERROR_UNSUPPORTED,
                       "BatchNormalization in training mode is not supported");
    const OwDim channels = x->rank >= 2 ? x->dims[1] : x->rank == 1 ? 1 : OW_DIM_UNKNOWN;
    bool fits = x->rank != 0 && ow_may_be_float(infer->in[0]);
    for (size_t i = 1; fits && i < infer->n_in; i++)
        fits = ow_may_be_float(infer->in[i]) && ow_may_have_dims(infer->in[i], 1, &channels);
    infer->out->type = *x;
    return fits || ow_infer_refuse(infer, "floats: [n, c, ...] and four of [c]", error);
}

bool ow_infer_lrn(const OwInfer *infer, OwError **error)
{
    const int rank = infer->in[0]->type.rank;
    if (rank == 0 || rank == 1)
        return ow_infer_refuse(infer, "[n, c, ...]", error);
    if (ow_attrs_get_int(infer->attrs, "size") < 1)
        return ow_fail(error, OW_ERROR_MODEL, "'size' must be at least 1");
    return ow_infer_float(infer, error);
}
