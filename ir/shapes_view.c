/* The shapes of views, of Shape and Size, and of the tensors that are made from sizes alone. */
#include "ir/geometry.h"
#include "ir/shapes.h"

#include <math.h>

void ow_shape_range(const OwAttrs *attrs, int rank, int *start, int *end)
{
    const int64_t last = ow_attrs_find(attrs, "end") ? ow_attrs_get_int(attrs, "end") : rank;
    int64_t first;
    const int64_t count = ow_slice_range(rank, ow_attrs_get_int(attrs, "start"), last, 1, &first);
    *start = (int)first;
    *end = (int)(first + count);
}

bool ow_infer_shape(const OwInfer *infer, OwError **error G_GNUC_UNUSED)
{
    const OwType *x = &infer->in[0]->type;
    infer->out->type = ow_type_dense(OW_I64, 1, NULL);
    if (x->rank == OW_RANK_UNKNOWN)
        return true;
    int start, end;
    ow_shape_range(infer->attrs, x->rank, &start, &end);
    OwInts sizes = {0};
    for (int axis = start; axis < end; axis++)
        sizes.at[sizes.count++] = x->dims[axis];
    infer->out->type.dims[0] = sizes.count;
    ow_fact_set_ints(infer->out, &sizes);
    return true;
}

static OwDim count_of(OwSymbols *symbols, const OwType *type)
{
    return type->rank == OW_RANK_UNKNOWN ? OW_DIM_UNKNOWN
                                         : ow_dim_product(symbols, type->dims, type->rank);
}

bool ow_infer_size(const OwInfer *infer, OwError **error G_GNUC_UNUSED)
{
    infer->out->type = ow_type_dense(OW_I64, 0, NULL);
    ow_fact_set_ints(infer->out, &(OwInts){1, {count_of(infer->symbols, &infer->in[0]->type)}});
    return true;
}

bool ow_infer_constant_of_shape(const OwInfer *infer, OwError **error)
{
    const OwTensor *value = ow_attrs_get_tensor(infer->attrs, "value");
    if (value && (ow_type_is_sparse(&value->view.type) || value->view.count != 1))
        return ow_fail(error, OW_ERROR_MODEL, "'value' must have one element");
    OwInts sizes;
    if (!ow_infer_list(infer, 0, &sizes, error) ||
        !ow_type_from_sizes(&infer->out->type, value ? value->view.type.dtype : OW_F32, &sizes,
                            error))
        return false;
    const int64_t count = ow_type_count(&infer->out->type);
    if (value && count <= OW_MAX_INTS) {
        OwInts elements = {.count = (int)count};
        for (int i = 0; i < elements.count; i++)
            elements.at[i] =
                ow_dim_from_number(ow_load_int(value->view.type.dtype, value->view.data, 0));
        ow_fact_set_ints(infer->out, &elements);
    }
    return true;
}

bool ow_infer_eye_like(const OwInfer *infer, OwError **error)
{
    OwType *y = &infer->out->type;
    *y = infer->in[0]->type;
    if (!ow_type_impose_rank(y, 2))
        return ow_infer_refuse(infer, "a matrix", error);
    return !ow_attrs_find(infer->attrs, "dtype") ||
           ow_infer_dtype_attr(infer, "dtype", &y->dtype, error);
}

static OwDim count_float_range(const OwInfer *infer)
{
    double x[3];
    for (size_t i = 0; i < G_N_ELEMENTS(x); i++) {
        const OwTensor *constant = infer->in[i]->constant;
        if (!constant)
            return OW_DIM_UNKNOWN;
        x[i] = ow_load_float(constant->view.type.dtype, constant->view.data, 0);
    }
    const OwDtype precision = infer->in[0]->type.dtype == OW_F64 ? OW_F64 : OW_F32;
    const double count = ceil(ow_dtype_round(precision, x[1] - x[0]) / x[2]);
    return !(count < 0x1p62) ? OW_DIM_UNKNOWN : count > 0 ? (OwDim)count : 0;
}

static OwDim only_int(const OwFact *fact)
{
    return fact->n_ints == 1 ? fact->ints[0] : OW_DIM_UNKNOWN;
}

static OwDim count_integer_range(OwSymbols *symbols, OwDim start, OwDim limit, OwDim step)
{
    if (!ow_dim_is_number(step))
        return OW_DIM_UNKNOWN;
    const OwDim length =
        step > 0 ? ow_dim_sub(symbols, limit, start) : ow_dim_sub(symbols, start, limit);
    if (ow_dim_is_number(length))
        return length <= 0 ? 0 : 1 + ABS((length - 1) / step);
    if (!ow_dim_at_least(symbols, length, 0))
        return OW_DIM_UNKNOWN;
    return ow_dim_div(symbols, length, step > 0 ? step : ow_dim_sub(symbols, 0, step));
}

bool ow_infer_range(const OwInfer *infer, OwError **error)
{
    const OwFact *const *in = infer->in;
    const OwDtype dtype = ow_infer_dtype(infer, 'T');
    if (!ow_may_be_scalar(in[0]) || !ow_may_be_scalar(in[1]) || !ow_may_be_scalar(in[2]) ||
        (dtype != OW_DTYPE_UNKNOWN && !ow_dtype_is_signed(dtype)))
        return ow_infer_refuse(infer, "three signed scalars", error);
    const OwTensor *step = in[2]->constant;
    if (step && ow_load_float(dtype, step->view.data, 0) == 0)
        return ow_fail(error, OW_ERROR_MODEL, "the step is 0");
    OwDim count = OW_DIM_UNKNOWN;
    if (ow_dtype_is_float(dtype))
        count = count_float_range(infer);
    else if (only_int(in[2]) != 0)
        count =
            count_integer_range(infer->symbols, only_int(in[0]), only_int(in[1]), only_int(in[2]));
    infer->out->type = ow_type_dense(dtype, 1, &count);
    return true;
}

/* Completes a view whose shape is set. */
static bool keep_elements(const OwInfer *infer)
{
    infer->out->type.dtype = infer->in[0]->type.dtype;
    if (infer->symbols && !ow_may_be_float(infer->in[0])) {
        const OwInts ints = ow_fact_get_ints(infer->in[0]);
        ow_fact_set_ints(infer->out, &ints);
    }
    return true;
}

bool ow_infer_identity(const OwInfer *infer, OwError **error G_GNUC_UNUSED)
{
    infer->out->type = infer->in[0]->type;
    return keep_elements(infer);
}

static bool refuse_reshape(const OwInfer *infer, const OwInts *sizes, OwError **error)
{
    g_autoptr(GString) text = g_string_new("cannot reshape ");
    ow_type_append(text, infer->symbols, &infer->in[0]->type);
    g_string_append(text, " to [");
    for (int i = 0; i < sizes->count; i++) {
        g_string_append(text, i > 0 ? "," : "");
        ow_dim_append(text, infer->symbols, sizes->at[i]);
    }
    return ow_fail(error, OW_ERROR_MODEL, "%s]", text->str);
}

/* Whether `x` provably has no elements whenever the symbol `size` is 0. */
static bool is_empty_without(OwSymbols *symbols, const OwType *x, OwDim size)
{
    /* A broadcast is 0 if any of its operands is. */
    OwDim factors = x->rank == OW_RANK_UNKNOWN ? OW_DIM_UNKNOWN : 1;
    for (int i = 0; i < x->rank; i++) {
        size_t count = 0;
        const OwDim *operands =
            ow_dim_is_symbol(x->dims[i]) ? ow_dim_get_operands(symbols, x->dims[i], &count) : NULL;
        const OwDim factor = operands ? ow_dim_product(symbols, operands, (int)count) : x->dims[i];
        if (x->dims[i] == size)
            return true;
        factors = ow_dim_mul(symbols, factors, factor);
    }
    return ow_dim_div(symbols, count_of(symbols, x), size) != OW_DIM_UNKNOWN ||
           ow_dim_div(symbols, factors, size) != OW_DIM_UNKNOWN;
}

/* A symbolic size that turns out to be 0 copies the input's. It is taken to mean itself all the
 * same where only an empty input can tell the difference, and the runtime checks that case. */
static bool means_itself(const OwInfer *infer, OwDim size, int axis)
{
    const OwType *x = &infer->in[0]->type;
    if (ow_dim_at_least(infer->symbols, size, !ow_attrs_get_int(infer->attrs, "allowzero")))
        return true;
    const bool nothing_to_copy = x->rank != OW_RANK_UNKNOWN && axis >= x->rank;
    return ow_dim_at_least(infer->symbols, size, 0) &&
           (nothing_to_copy || is_empty_without(infer->symbols, x, size));
}

/* Replaces the zeros that copy a size of `x`, and finds the -1. */
static bool resolve_sizes(const OwInfer *infer, OwInts *sizes, int *free_axis)
{
    const OwType *x = &infer->in[0]->type;
    for (int i = 0; i < sizes->count; i++) {
        OwDim *size = &sizes->at[i];
        if (*size == 0 && !ow_attrs_get_int(infer->attrs, "allowzero")) {
            if (x->rank != OW_RANK_UNKNOWN && i >= x->rank)
                return false;
            *size = x->rank == OW_RANK_UNKNOWN ? OW_DIM_UNKNOWN : x->dims[i];
        } else if (*size == -1 && *free_axis < 0) {
            *free_axis = i;
            *size = 1;
        } else if (!means_itself(infer, *size, i)) {
            if (ow_dim_is_number(*size))
                return false;
            *size = OW_DIM_UNKNOWN;
        }
    }
    return true;
}

bool ow_infer_reshape(const OwInfer *infer, OwError **error)
{
    OwType *y = &infer->out->type;
    OwInts wanted;
    if (!ow_infer_list(infer, 1, &wanted, error))
        return false;
    OwInts sizes = wanted;
    int free_axis = -1;
    if (!resolve_sizes(infer, &sizes, &free_axis))
        return refuse_reshape(infer, &wanted, error);
    if (!ow_type_from_sizes(y, infer->in[0]->type.dtype, &sizes, error))
        return false;

    const OwDim total = count_of(infer->symbols, &infer->in[0]->type);
    const OwDim given = count_of(infer->symbols, y);
    const bool overflows = ow_ints_are_numbers(&sizes) && given == OW_DIM_UNKNOWN;
    if (overflows || (free_axis >= 0 && given == 0))
        return refuse_reshape(infer, &wanted, error);
    if (free_axis >= 0)
        y->dims[free_axis] = ow_dim_div(infer->symbols, total, given);
    if (!ow_dims_agree(total, count_of(infer->symbols, y)))
        return refuse_reshape(infer, &wanted, error);
    return keep_elements(infer);
}

bool ow_infer_flatten(const OwInfer *infer, OwError **error)
{
    const OwType *x = &infer->in[0]->type;
    OwType *y = &infer->out->type;
    *y = ow_type_dense(x->dtype, 2, NULL);
    if (x->rank == OW_RANK_UNKNOWN)
        return true;
    int axis = x->rank;
    if (ow_attrs_get_int(infer->attrs, "axis") != axis &&
        !ow_infer_axis(infer, x->rank, &axis, error))
        return false;
    y->dims[0] = ow_dim_product(infer->symbols, x->dims, axis);
    y->dims[1] = ow_dim_product(infer->symbols, x->dims + axis, x->rank - axis);
    return keep_elements(infer);
}

bool ow_infer_squeeze(const OwInfer *infer, OwError **error)
{
    const OwType *x = &infer->in[0]->type;
    OwInts axes;
    uint32_t mask;
    if (!ow_infer_list(infer, 1, &axes, error))
        return false;
    if (x->rank == OW_RANK_UNKNOWN || !ow_ints_are_numbers(&axes))
        return keep_elements(infer);
    if (!ow_normalize_axes(&axes, x->rank, &mask, error))
        return false;
    OwType y = ow_type_dense(x->dtype, 0, NULL);
    for (int i = 0; i < x->rank; i++) {
        const OwDim size = x->dims[i];
        if (axes.count == 0 && !ow_dim_is_number(size))
            return keep_elements(infer);
        if (axes.count == 0 ? size != 1 : !(mask >> i & 1))
            y.dims[y.rank++] = size;
        else if (!ow_dims_agree(size, 1))
            return ow_infer_refuse(infer, "a size of 1 on each axis that it removes", error);
    }
    infer->out->type = y;
    return keep_elements(infer);
}

bool ow_infer_unsqueeze(const OwInfer *infer, OwError **error)
{
    const OwType *x = &infer->in[0]->type;
    OwType *y = &infer->out->type;
    OwInts axes;
    if (!ow_infer_list(infer, 1, &axes, error))
        return false;
    if (x->rank == OW_RANK_UNKNOWN || axes.count < 0)
        return keep_elements(infer);
    *y = *x;
    if (!ow_type_push_dims(y, axes.at, axes.count, error))
        return false;
    *y = ow_type_dense(x->dtype, y->rank, NULL);
    if (ow_ints_are_numbers(&axes)) {
        uint32_t mask;
        if (!ow_normalize_distinct_axes(&axes, y->rank, &mask, error))
            return false;
        for (int i = 0, from = 0; i < y->rank; i++)
            y->dims[i] = mask >> i & 1 ? 1 : x->dims[from++];
    }
    return keep_elements(infer);
}
