/* The shapes of operators that sample images. */
#include "ir/geometry.h"
#include "ir/shapes.h"

#include <math.h>

bool ow_resize_axes(const OwAttrs *attrs, int rank, OwInts *axes, OwError **error)
{
    const OwAttr *given = ow_attrs_find(attrs, "axes");
    if (given && given->count > (size_t)rank)
        return ow_fail(error, OW_ERROR_MODEL, "'axes' lists more axes than the input has");
    const bool listed = given && given->count > 0;
    axes->count = listed ? (int)given->count : rank;
    for (int i = 0; i < axes->count; i++)
        axes->at[i] = listed ? given->ints[i] : i;
    uint32_t mask;
    return ow_normalize_distinct_axes(axes, rank, &mask, error);
}

static OwDim size_from_float(float size)
{
    return size < 0x1p62f ? (OwDim)size : OW_DIM_UNKNOWN;
}

/* Sizes are computed in single precision, as the scales are written for that: 10 * 0.7f is 7. */
static OwDim scale_size(OwSymbols *symbols, OwDim size, float factor)
{
    if (factor == floorf(factor))
        return ow_dim_mul(symbols, size, size_from_float(factor));
    return ow_dim_is_number(size) ? size_from_float((float)size * factor) : OW_DIM_UNKNOWN;
}

static void fit_sizes(const OwAttrs *attrs, const OwInts *axes, const OwInts *sizes, OwType *type,
                      float *factors)
{
    const bool stretch = ow_attrs_say(attrs, "keep_aspect_ratio_policy", "stretch");
    const bool inside = ow_attrs_say(attrs, "keep_aspect_ratio_policy", "not_larger");
    bool known = ow_ints_are_numbers(sizes);
    float common = inside ? INFINITY : 0;
    for (int i = 0; i < axes->count; i++) {
        const int64_t axis = axes->at[i];
        known = known && ow_dim_is_number(type->dims[axis]);
        factors[axis] = type->dims[axis] > 0 ? (float)sizes->at[i] / (float)type->dims[axis] : 1;
        common = inside ? fminf(common, factors[axis]) : fmaxf(common, factors[axis]);
    }
    for (int i = 0; i < axes->count; i++) {
        OwDim *size = &type->dims[axes->at[i]];
        if (stretch) {
            *size = sizes->at[i];
        } else {
            *size = known ? size_from_float(roundf(common * (float)*size)) : OW_DIM_UNKNOWN;
            factors[axes->at[i]] = common;
        }
    }
}

bool ow_resize_type(OwSymbols *symbols, const OwAttrs *attrs, const OwInts *axes,
                    const OwView *scales, const OwInts *sizes, OwType *type,
                    float factors[OW_MAX_RANK], OwError **error)
{
    for (int i = 0; i < type->rank; i++)
        factors[i] = 1;
    if (!scales) {
        OwType checked;
        if (!ow_type_from_sizes(&checked, type->dtype, sizes, error))
            return false;
        fit_sizes(attrs, axes, sizes, type, factors);
        return true;
    }
    for (int i = 0; i < axes->count; i++) {
        const int64_t axis = axes->at[i];
        factors[axis] = (float)ow_load_float(scales->type.dtype, scales->data, i);
        if (!(factors[axis] > 0 && factors[axis] < 0x1p62f))
            return ow_fail(error, OW_ERROR_MODEL, "scale %d is not a positive, finite number", i);
        type->dims[axis] = scale_size(symbols, type->dims[axis], factors[axis]);
    }
    return true;
}

static bool check_resize_modes(const OwInfer *infer, OwError **error)
{
    return ow_infer_choice(infer, "mode", "nearest, linear, cubic", error) &&
           ow_infer_choice(infer, "nearest_mode",
                           "round_prefer_floor, round_prefer_ceil, floor, ceil", error) &&
           ow_infer_choice(infer, "keep_aspect_ratio_policy", "stretch, not_larger, not_smaller",
                           error) &&
           ow_infer_choice(infer, "coordinate_transformation_mode",
                           "half_pixel, half_pixel_symmetric, pytorch_half_pixel, align_corners, "
                           "asymmetric, tf_half_pixel_for_nn, tf_crop_and_resize",
                           error);
}

/* Older opsets pass an empty tensor for an input that they leave out. */
static const OwFact *unless_empty(const OwInfer *infer, size_t index)
{
    const OwFact *fact = ow_infer_input(infer, index);
    return fact && ow_type_count(&fact->type) != 0 ? fact : NULL;
}

bool ow_infer_resize(const OwInfer *infer, OwError **error)
{
    const OwType *x = &infer->in[0]->type;
    const OwFact *roi = unless_empty(infer, 1), *scales = unless_empty(infer, 2);
    OwType *y = &infer->out->type;
    OwInts axes, sizes;
    if (!check_resize_modes(infer, error) || !ow_infer_list(infer, 3, &sizes, error))
        return false;
    *y = ow_type_dense(x->dtype, x->rank, NULL);
    if (x->rank == OW_RANK_UNKNOWN || sizes.count < 0 ||
        (scales && ow_type_count(&scales->type) < 0))
        return true;
    if (!ow_resize_axes(infer->attrs, x->rank, &axes, error))
        return false;
    if (scales ? sizes.count != 0 || !ow_may_have_dims(scales, 1, (OwDim[]){axes.count})
               : sizes.count != axes.count)
        return ow_infer_refuse(infer, "either a scale or a size for each axis", error);
    if (ow_attrs_say(infer->attrs, "coordinate_transformation_mode", "tf_crop_and_resize") &&
        !(roi && ow_may_have_dims(roi, 1, (OwDim[]){(OwDim)2 * axes.count})))
        return ow_infer_refuse(infer, "a start and an end of the region for each axis", error);

    *y = *x;
    if (scales && !scales->constant) {
        for (int i = 0; i < axes.count; i++)
            y->dims[axes.at[i]] = OW_DIM_UNKNOWN;
        return true;
    }
    float factors[OW_MAX_RANK];
    if (!ow_resize_type(infer->symbols, infer->attrs, &axes,
                        scales ? &scales->constant->view : NULL, &sizes, y, factors, error))
        return false;
    return ow_type_count(x) != 0 || ow_type_count(y) <= 0 ||
           ow_infer_refuse(infer, "an input that is not empty", error);
}

bool ow_infer_grid_sample(const OwInfer *infer, OwError **error)
{
    if (!ow_infer_choice(infer, "mode", "linear, nearest, cubic", error) ||
        !ow_infer_choice(infer, "padding_mode", "zeros, border, reflection", error))
        return false;
    OwType x = infer->in[0]->type, grid = infer->in[1]->type;
    OwType *y = &infer->out->type;
    const int rank = MAX(x.rank, grid.rank);
    y->dtype = x.dtype;
    if (rank == OW_RANK_UNKNOWN)
        return true;
    if (rank < 3 || !ow_type_impose_rank(&x, rank) || !ow_type_impose_rank(&grid, rank) ||
        !ow_dims_agree(x.dims[0], grid.dims[0]) || !ow_dims_agree(grid.dims[rank - 1], rank - 2) ||
        !ow_may_be_float(infer->in[1]))
        return ow_infer_refuse(infer, "[n, c, ...] and a float grid [n, ..., axes]", error);
    *y = ow_type_dense(x.dtype, 2, x.dims);
    if (!ow_type_push_dims(y, grid.dims + 1, rank - 2, error))
        return false;
    return ow_type_count(&x) != 0 || ow_type_count(y) <= 0 ||
           ow_infer_refuse(infer, "an input that is not empty", error);
}

bool ow_infer_roi_align(const OwInfer *infer, OwError **error)
{
    if (!ow_infer_choice(infer, "mode", "avg, max", error) ||
        !ow_infer_choice(infer, "coordinate_transformation_mode", "half_pixel, output_half_pixel",
                         error))
        return false;
    const int64_t height = ow_attrs_get_int(infer->attrs, "output_height");
    const int64_t width = ow_attrs_get_int(infer->attrs, "output_width");
    if (height < 1 || width < 1 || ow_attrs_get_int(infer->attrs, "sampling_ratio") < 0)
        return ow_fail(error, OW_ERROR_MODEL, "the output size or 'sampling_ratio' is too small");
    OwType x = infer->in[0]->type, boxes = infer->in[1]->type;
    if (!ow_type_impose_rank(&x, 4) || !ow_type_impose_rank(&boxes, 2) || x.dims[2] == 0 ||
        x.dims[3] == 0 || !ow_dims_agree(boxes.dims[1], 4) || !ow_may_be_float(infer->in[0]) ||
        !ow_may_have_dims(infer->in[2], 1, boxes.dims))
        return ow_infer_refuse(infer, "images [n, c, h, w], regions [r, 4] and indices [r]", error);
    infer->out->type = ow_type_dense(ow_infer_dtype(infer, 'T'), 4,
                                     (OwDim[]){boxes.dims[0], x.dims[1], height, width});
    return true;
}
