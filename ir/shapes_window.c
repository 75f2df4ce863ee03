/* The shapes of operators that slide a window: convolutions and pools. */
#include "ir/geometry.h"
#include "ir/shapes.h"

enum { MAX_SPATIAL = OW_MAX_RANK - 2 };

/* Reads `count` numbers, each `least` where the attribute is absent. The upper bound keeps the
 * products that kernels form from overflowing. */
static bool read_list(const OwAttrs *attrs, const char *name, int count, int64_t least,
                      int64_t *numbers, OwError **error)
{
    size_t given = 0;
    const int64_t *list = ow_attrs_get_ints(attrs, name, &given);
    if (list && given > 0 && given != (size_t)count)
        return ow_fail(error, OW_ERROR_MODEL, "'%s' needs %d numbers, but has %zu", name, count,
                       given);
    for (int i = 0; i < count; i++) {
        numbers[i] = list && given > 0 ? list[i] : least;
        if (numbers[i] < least || numbers[i] > INT32_MAX)
            return ow_fail(error, OW_ERROR_MODEL,
                           "'%s' holds %" G_GINT64_FORMAT ", which is out of range", name,
                           numbers[i]);
    }
    return true;
}

static bool is_same_padded(const OwAttrs *attrs)
{
    return ow_attrs_say(attrs, "auto_pad", "SAME_UPPER") ||
           ow_attrs_say(attrs, "auto_pad", "SAME_LOWER");
}

/* Fills in all but `size` and `positions`, with the explicit padding. */
static bool read_window(OwWindow *window, const OwAttrs *attrs, int rank, const OwType *w,
                        OwError **error)
{
    int64_t kernel[MAX_SPATIAL], strides[MAX_SPATIAL], dilations[MAX_SPATIAL];
    int64_t pads[2 * MAX_SPATIAL];
    if (!read_list(attrs, "kernel_shape", rank, 1, kernel, error) ||
        !read_list(attrs, "strides", rank, 1, strides, error) ||
        !read_list(attrs, "dilations", rank, 1, dilations, error) ||
        !read_list(attrs, "pads", 2 * rank, 0, pads, error))
        return false;
    const char *auto_pad = ow_attrs_get_string(attrs, "auto_pad");
    const bool as_given = *auto_pad == '\0' || g_str_equal(auto_pad, "NOTSET");
    if (!as_given && !g_str_equal(auto_pad, "VALID") && !is_same_padded(attrs))
        return ow_fail(error, OW_ERROR_MODEL,
                       "'auto_pad' is \"%s\", not NOTSET, VALID, SAME_UPPER or SAME_LOWER",
                       auto_pad);

    const OwAttr *declared = ow_attrs_find(attrs, "kernel_shape");
    window->rank = rank;
    for (int i = 0; i < rank; i++) {
        const OwDim taps = declared && declared->count > 0 ? kernel[i] : OW_DIM_UNKNOWN;
        if (w && !ow_dims_agree(taps, w->dims[2 + i]))
            return ow_fail(error, OW_ERROR_MODEL, "'kernel_shape' differs from the weight's shape");
        OwWindowAxis *axis = &window->axes[i];
        *axis = (OwWindowAxis){.kernel = w ? ow_dim_merge(taps, w->dims[2 + i]) : kernel[i],
                               .stride = strides[i],
                               .dilation = dilations[i],
                               .pad_begin = as_given ? pads[i] : 0,
                               .pad_end = as_given ? pads[rank + i] : 0};
        if (axis->kernel == 0 || axis->kernel > INT32_MAX)
            return ow_fail(error, OW_ERROR_MODEL, "the window is empty, or too large");
    }
    return true;
}

/* From the first tap to the last, inclusive. */
static OwDim span_of(OwSymbols *symbols, const OwWindowAxis *axis)
{
    const OwDim gaps = ow_dim_sub(symbols, axis->kernel, 1);
    return ow_dim_add(symbols, ow_dim_mul(symbols, gaps, axis->dilation), 1);
}

/* What the windows at all positions cover together. */
static OwDim extent_of(OwSymbols *symbols, const OwWindowAxis *axis)
{
    const OwDim steps = ow_dim_sub(symbols, axis->positions, 1);
    return ow_dim_add(symbols, ow_dim_mul(symbols, steps, axis->stride), span_of(symbols, axis));
}

static void share_padding(OwWindowAxis *axis, OwDim total, bool more_at_end)
{
    total = MAX(total, 0);
    axis->pad_begin = more_at_end ? total / 2 : total - total / 2;
    axis->pad_end = total - axis->pad_begin;
}

static void place_same(OwWindowAxis *axis, OwSymbols *symbols, bool more_at_end)
{
    axis->positions = ow_dim_div(symbols, axis->size, axis->stride);
    if (ow_dim_is_number(axis->size) && axis->size % axis->stride != 0)
        axis->positions++;
    share_padding(axis, ow_dim_sub(symbols, extent_of(symbols, axis), axis->size), more_at_end);
}

static bool place_padded(OwWindowAxis *axis, OwSymbols *symbols, bool round_up, OwError **error)
{
    const OwDim padded = ow_dim_add(symbols, axis->size, axis->pad_begin + axis->pad_end);
    const OwDim room = ow_dim_sub(symbols, padded, span_of(symbols, axis));
    if (!ow_dim_is_number(room)) {
        const OwDim steps = round_up ? OW_DIM_UNKNOWN : ow_dim_div(symbols, room, axis->stride);
        axis->positions = ow_dim_add(symbols, steps, 1);
        return true;
    }
    if (room <= (round_up ? -axis->stride : -1))
        return ow_fail(error, OW_ERROR_MODEL,
                       "a window of %" G_GINT64_FORMAT
                       " does not fit a padded size of %" G_GINT64_FORMAT,
                       padded - room, padded);
    int64_t steps = room / axis->stride + (round_up && room % axis->stride > 0);
    /* Rounding up never makes a window that starts in the padding behind the input. */
    if (round_up && steps > (padded - axis->pad_end - 1) / axis->stride)
        steps--;
    axis->positions = steps + 1;
    return true;
}

bool ow_window_init(OwWindow *window, OwSymbols *symbols, const OwAttrs *attrs, const OwType *x,
                    const OwType *w, OwError **error)
{
    if (!read_window(window, attrs, x->rank - 2, w, error))
        return false;
    for (int i = 0; i < window->rank; i++) {
        OwWindowAxis *axis = &window->axes[i];
        axis->size = x->dims[2 + i];
        if (is_same_padded(attrs))
            place_same(axis, symbols, ow_attrs_say(attrs, "auto_pad", "SAME_UPPER"));
        else if (!place_padded(axis, symbols, ow_attrs_get_int(attrs, "ceil_mode"), error))
            return false;
    }
    return true;
}

bool ow_window_init_transposed(OwWindow *window, OwSymbols *symbols, const OwAttrs *attrs,
                               const OwType *x, const OwType *w, OwError **error)
{
    /* Some exporters put the batch and the channels in `output_shape` too. */
    const int rank = x->rank - 2;
    const OwAttr *shape = ow_attrs_find(attrs, "output_shape");
    const int skipped = shape && shape->count == (size_t)x->rank ? 2 : 0;
    int64_t extra[MAX_SPATIAL], sizes[OW_MAX_RANK];
    if (!read_window(window, attrs, rank, w, error) ||
        !read_list(attrs, "output_padding", rank, 0, extra, error) ||
        !read_list(attrs, "output_shape", skipped + rank, 0, sizes, error))
        return false;
    const bool sized = shape && shape->count > 0;
    for (int i = 0; i < rank; i++) {
        OwWindowAxis *axis = &window->axes[i];
        axis->positions = x->dims[2 + i];
        const OwDim extent = ow_dim_add(symbols, extent_of(symbols, axis), extra[i]);
        if (sized || is_same_padded(attrs)) {
            axis->size =
                sized ? sizes[skipped + i] : ow_dim_mul(symbols, axis->positions, axis->stride);
            share_padding(axis, ow_dim_sub(symbols, extent, axis->size),
                          ow_attrs_say(attrs, "auto_pad", "SAME_UPPER"));
        } else {
            axis->size = ow_dim_sub(symbols, extent, axis->pad_begin + axis->pad_end);
        }
        if (ow_dim_is_number(axis->size) && axis->size < 0)
            return ow_fail(error, OW_ERROR_MODEL, "'pads' remove more than the result holds");
    }
    return true;
}

/* Gives the input and the weight one rank, which stays unknown if neither has any. */
static bool rank_operands(const OwInfer *infer, OwType *x, OwType *w, OwError **error)
{
    *x = infer->in[0]->type;
    *w = infer->in[1]->type;
    const int rank = MAX(x->rank, w->rank);
    return rank == OW_RANK_UNKNOWN ||
           (rank >= 3 && ow_type_impose_rank(x, rank) && ow_type_impose_rank(w, rank)) ||
           ow_infer_refuse(infer, "an input and a weight of one rank, at least 3", error);
}

static bool splits_into(OwDim size, int64_t groups)
{
    return groups >= 1 && (!ow_dim_is_number(size) || size % groups == 0);
}

static bool infer_convolution(const OwInfer *infer, OwDtype dtype, OwError **error)
{
    OwType x, w;
    OwType *y = &infer->out->type;
    y->dtype = dtype;
    if (!rank_operands(infer, &x, &w, error))
        return false;
    if (x.rank == OW_RANK_UNKNOWN)
        return true;
    const int64_t groups = ow_attrs_get_int(infer->attrs, "group");
    if (!splits_into(w.dims[0], groups) || !splits_into(x.dims[1], groups) ||
        !ow_dims_agree(ow_dim_div(infer->symbols, x.dims[1], groups), w.dims[1]))
        return ow_infer_refuse(infer, "[n, group * c, ...] and [group * m, c, ...]", error);
    OwWindow window;
    if (!ow_window_init(&window, infer->symbols, infer->attrs, &x, &w, error))
        return false;
    *y = ow_type_dense(dtype, x.rank, x.dims);
    y->dims[1] = w.dims[0];
    for (int i = 0; i < window.rank; i++)
        y->dims[2 + i] = window.axes[i].positions;
    return true;
}

static bool check_floats_and_bias(const OwInfer *infer, OwError **error)
{
    const OwType *y = &infer->out->type;
    const OwDim channels = y->rank == OW_RANK_UNKNOWN ? OW_DIM_UNKNOWN : y->dims[1];
    return (ow_may_be_float(infer->in[0]) &&
            ow_may_have_dims(ow_infer_input(infer, 2), 1, &channels)) ||
           ow_infer_refuse(infer, "floats, and a bias for each channel of the result", error);
}

bool ow_infer_conv(const OwInfer *infer, OwError **error)
{
    return infer_convolution(infer, ow_infer_dtype(infer, 'T'), error) &&
           check_floats_and_bias(infer, error);
}

bool ow_infer_conv_integer(const OwInfer *infer, OwError **error)
{
    if (!infer_convolution(infer, OW_I32, error))
        return false;
    const OwType *y = &infer->out->type;
    const OwDim channels = y->rank == OW_RANK_UNKNOWN ? OW_DIM_UNKNOWN : y->dims[1];
    const OwFact *w_zero = ow_infer_input(infer, 3);
    return (ow_may_be_byte(infer->in[0]) && ow_may_be_byte(infer->in[1]) &&
            ow_may_be_scalar(ow_infer_input(infer, 2)) &&
            (ow_may_be_scalar(w_zero) || ow_may_have_dims(w_zero, 1, &channels))) ||
           ow_infer_refuse(infer, "8-bit integers, with one zero point or one for each filter",
                           error);
}

bool ow_infer_conv_transpose(const OwInfer *infer, OwError **error)
{
    OwType x, w;
    OwType *y = &infer->out->type;
    y->dtype = ow_infer_dtype(infer, 'T');
    if (!rank_operands(infer, &x, &w, error))
        return false;
    if (x.rank == OW_RANK_UNKNOWN)
        return true;
    const int64_t groups = ow_attrs_get_int(infer->attrs, "group");
    if (!splits_into(w.dims[0], groups) || !ow_dims_agree(x.dims[1], w.dims[0]))
        return ow_infer_refuse(infer, "[n, group * c, ...] and [group * c, m, ...]", error);
    OwWindow window;
    if (!ow_window_init_transposed(&window, infer->symbols, infer->attrs, &x, &w, error))
        return false;
    *y = ow_type_dense(y->dtype, x.rank, x.dims);
    y->dims[1] = ow_dim_mul(infer->symbols, w.dims[1], groups);
    for (int i = 0; i < window.rank; i++)
        y->dims[2 + i] = window.axes[i].size;
    return check_floats_and_bias(infer, error);
}

/* [any, any, ...] with the sizes in that input. */
static bool read_spatial(const OwInfer *infer, size_t index, OwType *type, OwError **error)
{
    OwInts sizes;
    OwType spatial;
    if (!ow_infer_list(infer, index, &sizes, error) ||
        !ow_type_from_sizes(&spatial, infer->in[0]->type.dtype, &sizes, error))
        return false;
    *type = ow_type_dense(spatial.dtype, sizes.count < 0 ? OW_RANK_UNKNOWN : 2, NULL);
    return sizes.count < 0 || ow_type_push_dims(type, spatial.dims, spatial.rank, error);
}

bool ow_infer_col2im(const OwInfer *infer, OwError **error)
{
    static const char expected[] =
        "floats [n, c * block, positions] that fit the image and the block";
    OwType x = infer->in[0]->type, block;
    OwType *y = &infer->out->type;
    if (!read_spatial(infer, 1, y, error) || !read_spatial(infer, 2, &block, error))
        return false;
    if (y->rank == OW_RANK_UNKNOWN)
        return true;
    if (y->rank < 3 || !ow_type_impose_rank(&block, y->rank) || !ow_type_impose_rank(&x, 3) ||
        !ow_may_be_float(infer->in[0]))
        return ow_infer_refuse(infer, expected, error);
    OwWindow window;
    if (!ow_window_init(&window, infer->symbols, infer->attrs, y, &block, error))
        return false;
    OwDim positions = 1;
    for (int i = 0; i < window.rank; i++)
        positions = ow_dim_mul(infer->symbols, positions, window.axes[i].positions);
    const OwDim taps = ow_dim_product(infer->symbols, block.dims + 2, window.rank);
    y->dims[0] = x.dims[0];
    y->dims[1] = ow_dim_div(infer->symbols, x.dims[1], taps);
    const bool overflows = !infer->symbols && positions == OW_DIM_UNKNOWN;
    return (!overflows && ow_dims_agree(x.dims[2], positions) &&
            ow_dims_agree(x.dims[1], ow_dim_mul(infer->symbols, y->dims[1], taps))) ||
           ow_infer_refuse(infer, expected, error);
}

/* The pool's input, with the rank that `kernel_shape` implies. */
static bool rank_pooled(const OwInfer *infer, OwType *x, OwError **error)
{
    const size_t spatial = ow_attrs_find(infer->attrs, "kernel_shape")->count;
    *x = infer->in[0]->type;
    return (spatial >= 1 && spatial <= MAX_SPATIAL && ow_type_impose_rank(x, (int)spatial + 2)) ||
           ow_infer_refuse(infer, "[n, c, ...] with an axis for each of 'kernel_shape'", error);
}

bool ow_infer_pool(const OwInfer *infer, OwError **error)
{
    if (infer->op->id != OW_OP_MAX_POOL && !ow_may_be_float(infer->in[0]))
        return ow_infer_refuse(infer, "floats", error);
    if (infer->op->id == OW_OP_LP_POOL && ow_attrs_get_int(infer->attrs, "p") < 1)
        return ow_fail(error, OW_ERROR_MODEL, "'p' must be at least 1");
    OwType x;
    OwWindow window;
    if (!rank_pooled(infer, &x, error) ||
        !ow_window_init(&window, infer->symbols, infer->attrs, &x, NULL, error))
        return false;
    for (int i = 0; i < window.rank; i++)
        x.dims[2 + i] = window.axes[i].positions;
    for (size_t i = 0; i < infer->n_out; i++)
        infer->out[i].type = ow_type_dense(i == 0 ? x.dtype : OW_I64, x.rank, x.dims);
    return true;
}

bool ow_infer_max_unpool(const OwInfer *infer, OwError **error)
{
    OwType x;
    OwWindow window;
    OwInts shape;
    if (!rank_pooled(infer, &x, error) || !ow_infer_list(infer, 2, &shape, error) ||
        !ow_window_init_transposed(&window, infer->symbols, infer->attrs, &x, NULL, error))
        return false;
    if (!ow_may_have_dims(infer->in[1], x.rank, x.dims) ||
        (shape.count > 0 && shape.count != x.rank))
        return ow_infer_refuse(infer, "an index for each value, and a shape of their rank", error);
    if (shape.count != 0)
        return ow_type_from_sizes(&infer->out->type, x.dtype, &shape, error);
    for (int i = 0; i < window.rank; i++)
        x.dims[2 + i] = window.axes[i].size;
    infer->out->type = ow_type_dense(x.dtype, x.rank, x.dims);
    return true;
}
