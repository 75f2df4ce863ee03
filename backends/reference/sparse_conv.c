/* Convolution with a sparse weight: each entry adds a shifted channel of the image. */
#include "backends/reference/sparse.h"
#include "ir/geometry.h"

typedef struct Convolution {
    const OwView *x;
    OwWindow window;
    bool real;
    OwWide weight;             /* Of the present entry. */
    int64_t taps[OW_MAX_RANK]; /* Its place in the kernel. */
    OwWide *sums;              /* For each position of one channel of the result. */
} Convolution;

/* `element` and `position` count the image's and the result's axes before `axis`. */
static void add_tap(const Convolution *conv, int axis, int64_t element, int64_t position)
{
    const OwWindowAxis *along = &conv->window.axes[axis];
    for (int64_t p = 0; p < along->positions; p++) {
        const int64_t at =
            p * along->stride - along->pad_begin + conv->taps[axis] * along->dilation;
        if (at < 0 || at >= along->size)
            continue;
        const int64_t from = element * along->size + at, to = position * along->positions + p;
        if (axis + 1 < conv->window.rank)
            add_tap(conv, axis + 1, from, to);
        else
            ow_wide_add_product(conv->real, &conv->sums[to], conv->weight,
                                ow_wide_load(conv->real, conv->x, from));
    }
}

/* `first` counts the image's channels, through the batch, before the filter's group. */
static void add_filter(Convolution *conv, const OwView *w, int64_t filter, int64_t first)
{
    const int64_t end = ow_index_get(w->indptr, filter + 1);
    for (int64_t e = ow_index_get(w->indptr, filter); e < end; e++) {
        int64_t channel = ow_index_get(w->indices, e);
        for (int axis = conv->window.rank - 1; axis >= 0; axis--) {
            conv->taps[axis] = channel % conv->window.axes[axis].kernel;
            channel /= conv->window.axes[axis].kernel;
        }
        conv->weight = ow_wide_load(conv->real, w, e);
        add_tap(conv, 0, first + channel, 0);
    }
}

bool ow_reference_sparse_conv(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwAttrs *attrs = &call->node->attrs;
    const OwView *x = call->inputs[0], *bias = ow_kernel_input(call, 2);
    OwView *out = &call->outputs[0];
    if (out->count == 0)
        return true;
    const int64_t filters = out->type.dims[1], groups = ow_attrs_get_int(attrs, "group");
    const int64_t depth = x->type.dims[1] / groups, planes = out->type.dims[0] * filters;
    const int64_t positions = out->count / planes;

    size_t n_axes = 0;
    const int64_t *kernel = ow_attrs_get_ints(attrs, "kernel_shape", &n_axes);
    OwType weight = ow_type_dense(x->type.dtype, 2, (const OwDim[]){filters, depth});
    Convolution conv = {.x = x, .real = ow_dtype_is_float(out->type.dtype)};
    OwError *error = NULL;
    if (!ow_type_push_dims(&weight, kernel, (int)n_axes, &error) ||
        !ow_window_init(&conv.window, NULL, attrs, &x->type, &weight, &error))
        return ow_kernel_take_error(call, error);
    g_autoptr(OwTensor) w = ow_kernel_read_lines(call, call->inputs[1], OW_CSR);
    conv.sums = w ? call->alloc_scratch(call, (size_t)positions, sizeof *conv.sums) : NULL;
    if (!conv.sums)
        return false;

    for (int64_t plane = 0; plane < planes; plane++) {
        if (call->cancelled(call))
            return false;
        const int64_t filter = plane % filters;
        const OwWide start = bias ? ow_wide_load(conv.real, bias, filter) : (OwWide){0};
        for (int64_t p = 0; p < positions; p++)
            conv.sums[p] = start;
        add_filter(&conv, &w->view, filter, plane / (filters / groups) * depth);
        for (int64_t p = 0; p < positions; p++)
            ow_wide_store(conv.real, out, plane * positions + p, conv.sums[p]);
    }
    return true;
}
