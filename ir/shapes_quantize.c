/* The shapes of operators that convert to and from quantised numbers. */
#include "ir/operands.h"
#include "ir/shapes.h"

/* The scale is one number, one for each index of the axis, or one for each block along it. */
static bool check_scale(const OwInfer *infer, OwError **error)
{
    const OwType *x = &infer->in[0]->type;
    const OwFact *scale = infer->in[1], *zero = ow_infer_input(infer, 2);
    const bool single = ow_may_be_scalar(scale) && ow_may_be_scalar(zero);
    if (!ow_may_be_float(scale) ||
        (!single && !ow_may_have_dims(zero, scale->type.rank, scale->type.dims)))
        return ow_infer_refuse(infer, "a float scale, and a zero point of its shape", error);
    if (single || x->rank == OW_RANK_UNKNOWN)
        return true;

    int axis;
    if (!ow_infer_axis(infer, x->rank, &axis, error))
        return false;
    const int64_t block = ow_attrs_get_int(infer->attrs, "block_size");
    const OwDim size = x->dims[axis];
    if (block == 0)
        return ow_may_have_dims(scale, 1, &size) ||
               ow_infer_refuse(infer, "one scale, or one for each index of the axis", error);
    OwType blocks = *x;
    blocks.dims[axis] =
        block > 0 && ow_dim_is_number(size) ? size / block + (size % block != 0) : OW_DIM_UNKNOWN;
    return (block > 0 && ow_may_have_dims(scale, blocks.rank, blocks.dims)) ||
           ow_infer_refuse(infer, "a scale for each block of 'block_size'", error);
}

/* Replaces `*dtype` with the attribute of that name, unless it is 0. */
static bool read_override(const OwInfer *infer, const char *name, OwDtype *dtype, OwError **error)
{
    return ow_attrs_get_int(infer->attrs, name) == 0 ||
           ow_infer_dtype_attr(infer, name, dtype, error);
}

static bool is_code(OwDtype dtype)
{
    return dtype != OW_BOOL && !ow_dtype_is_float(dtype) && ow_dtype_size(dtype) <= 4;
}

bool ow_infer_quantize(const OwInfer *infer, OwError **error)
{
    const OwFact *zero = ow_infer_input(infer, 2);
    OwType *y = &infer->out->type;
    *y = infer->in[0]->type;
    y->dtype = zero ? zero->type.dtype : OW_U8;
    OwDtype precision = OW_F32;
    if (!read_override(infer, "output_dtype", &y->dtype, error) ||
        !read_override(infer, "precision", &precision, error))
        return false;
    if (!is_code(y->dtype) || !ow_dtype_is_float(precision) ||
        (zero && zero->type.dtype != OW_DTYPE_UNKNOWN && zero->type.dtype != y->dtype))
        return ow_infer_refuse(infer, "to make integers of the zero point's type", error);
    return check_scale(infer, error);
}

bool ow_infer_dequantize(const OwInfer *infer, OwError **error)
{
    OwType *y = &infer->out->type;
    *y = infer->in[0]->type;
    y->dtype = infer->in[1]->type.dtype;
    if (!read_override(infer, "output_dtype", &y->dtype, error))
        return false;
    if (!is_code(infer->in[0]->type.dtype) || !ow_may_be_float(infer->out))
        return ow_infer_refuse(infer, "to make floats of integers", error);
    return check_scale(infer, error);
}

bool ow_infer_dynamic_quantize(const OwInfer *infer, OwError **error)
{
    if (!ow_infer_float(infer, error))
        return false;
    infer->out[0].type.dtype = OW_U8;
    infer->out[1].type = ow_type_dense(OW_F32, 0, NULL);
    infer->out[2].type = ow_type_dense(OW_U8, 0, NULL);
    return true;
}
