/* Convolutions, as products with the unfolded input, a block of positions at a time. */
#include "backends/reference/multiply.h"

enum { BLOCK = 256, PADDING = -1 };

typedef struct Unfolding {
    OwWindow window;
    int64_t taps, positions, plane; /* Over all spatial axes. */
    int64_t first, count;           /* The block of positions. */
    int64_t *offsets;               /* [taps, count]: where each lies in a plane, or PADDING. */
    OwView columns;                 /* [channels * taps, count] */
    OwTiles *tiles;
} Unfolding;

/* The window is set. `w` is [any, channels, ...]. */
static bool begin_unfolding(Unfolding *u, OwCall *call, const OwType *w, OwDtype dtype)
{
    u->taps = ow_count_axes(w, 2, w->rank);
    u->positions = u->plane = 1;
    for (int i = 0; i < u->window.rank; i++) {
        u->positions *= u->window.axes[i].positions;
        u->plane *= u->window.axes[i].size;
    }
    u->first = u->count = 0;
    const int64_t block = MIN(u->positions, BLOCK);
    const OwType columns = ow_type_dense(dtype, 3, (OwDim[]){w->dims[1], u->taps, block});
    u->offsets = call->alloc_scratch(call, u->taps, BLOCK * sizeof *u->offsets);
    u->tiles = ow_tiles_new(call);
    return u->offsets && u->tiles && ow_kernel_new_view(call, &columns, &u->columns);
}

static int64_t locate_tap(const OwWindow *window, int64_t position, int64_t tap)
{
    int64_t offset = 0, stride = 1;
    for (int i = window->rank - 1; i >= 0; i--) {
        const OwWindowAxis *axis = &window->axes[i];
        const int64_t index = position % axis->positions * axis->stride - axis->pad_begin +
                              tap % axis->kernel * axis->dilation;
        if (index < 0 || index >= axis->size)
            return PADDING;
        offset += index * stride;
        stride *= axis->size;
        position /= axis->positions;
        tap /= axis->kernel;
    }
    return offset;
}

static bool next_block(Unfolding *u)
{
    u->first += u->count;
    u->count = MIN(u->positions - u->first, BLOCK);
    for (int64_t tap = 0; tap < u->taps; tap++)
        for (int64_t p = 0; p < u->count; p++)
            u->offsets[tap * u->count + p] = locate_tap(&u->window, u->first + p, tap);
    return u->count > 0;
}

/* Fills the columns from the planes of `x` that start at `first_plane`. */
static void unfold(const Unfolding *u, const OwView *x, int64_t first_plane, int64_t channels)
{
    const int64_t total = u->taps * u->count, step = u->window.axes[u->window.rank - 1].stride;
    for (int64_t i = 0, end = 1; i < total; i = end++) {
        const int64_t offset = u->offsets[i];
        const bool padded = offset == PADDING;
        while (end < total && u->offsets[end] == (padded ? PADDING : offset + (end - i) * step))
            end++;
        for (int64_t c = 0; c < channels; c++) {
            const OwLane to = ow_lane(&u->columns, c * total + i, 1);
            if (padded)
                ow_lane_fill(to, NULL, end - i);
            else
                ow_lane_copy(to, ow_lane(x, (first_plane + c) * u->plane + offset, step), end - i);
        }
    }
}

static bool convolve(OwCall *call, const OwView *x, const OwView *w, const OwView *bias)
{
    const OwView *y = call->outputs;
    Unfolding u;
    ow_window_init(&u.window, NULL, &call->node->attrs, &x->type, &w->type, NULL);
    if (!begin_unfolding(&u, call, &w->type, x->type.dtype))
        return false;
    const int64_t groups = ow_kernel_int(call, "group"), channels = w->type.dims[1];
    const int64_t m = w->type.dims[0] / groups, k = channels * u.taps;
    while (next_block(&u)) {
        for (int64_t image = 0; image < x->type.dims[0] * groups; image++) {
            const int64_t filter = image % groups * m;
            unfold(&u, x, image * channels, channels);
            const OwProduct product = {
                .m = m,
                .k = k,
                .n = u.count,
                .a = ow_matrix(w, filter * k, k, 1),
                .b = ow_matrix(&u.columns, 0, u.count, 1),
                .y = ow_matrix(y, image * m * u.positions + u.first, u.positions, 1),
                .addend = ow_matrix(bias, filter, 1, 0),
                .alpha = 1,
                .beta = 1};
            if (!ow_multiply(call, u.tiles, &product))
                return false;
        }
    }
    return true;
}

bool ow_reference_conv(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    return convolve(call, call->inputs[0], call->inputs[1], ow_kernel_input(call, 2));
}

bool ow_reference_conv_integer(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    OwView x, w;
    return ow_subtract_zero_point(call, call->inputs[0], 2, 0, &x) &&
           ow_subtract_zero_point(call, call->inputs[1], 3, 0, &w) && convolve(call, &x, &w, NULL);
}

/* Adds the columns, which are doubles, into `channels` planes. */
static void fold(const Unfolding *u, double *planes, int64_t channels)
{
    const int64_t total = u->taps * u->count;
    const double *columns = u->columns.data;
    for (int64_t c = 0; c < channels; c++)
        for (int64_t i = 0; i < total; i++)
            if (u->offsets[i] != PADDING)
                planes[c * u->plane + u->offsets[i]] += columns[c * total + i];
}

bool ow_reference_conv_transpose(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *x = call->inputs[0], *w = call->inputs[1], *bias = ow_kernel_input(call, 2);
    const OwView *y = call->outputs;
    Unfolding u;
    ow_window_init_transposed(&u.window, NULL, &call->node->attrs, &x->type, &w->type, NULL);
    double *sums = call->alloc_scratch(call, y->count, sizeof *sums);
    if (!sums || !begin_unfolding(&u, call, &w->type, OW_F64))
        return false;
    for (int64_t i = 0; i < y->count; i++)
        sums[i] = bias ? ow_float_at(bias, i / u.plane % bias->count) : 0;

    const int64_t groups = ow_kernel_int(call, "group"), channels = w->type.dims[1];
    const int64_t m = channels * u.taps, k = w->type.dims[0] / groups;
    while (k > 0 && next_block(&u)) {
        for (int64_t image = 0; image < x->type.dims[0] * groups; image++) {
            const OwProduct product = {
                .m = m,
                .k = k,
                .n = u.count,
                .a = ow_matrix(w, image % groups * k * m, 1, m),
                .b = ow_matrix(x, image * k * u.positions + u.first, u.positions, 1),
                .y = ow_matrix(&u.columns, 0, u.count, 1),
                .alpha = 1};
            if (!ow_multiply(call, u.tiles, &product))
                return false;
            fold(&u, sums + image * channels * u.plane, channels);
        }
    }
    ow_lane_write_floats(ow_lane(y, 0, 1), y->count, sums);
    return true;
}

bool ow_reference_col2im(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *x = call->inputs[0], *y = call->outputs;
    OwType block = y->type;
    block.dims[1] = 1;
    ow_lane_read_ints(ow_lane(call->inputs[2], 0, 1), block.rank - 2, block.dims + 2);
    Unfolding u;
    ow_window_init(&u.window, NULL, &call->node->attrs, &y->type, &block, NULL);
    double *sums = call->alloc_scratch(call, y->count, sizeof *sums);
    if (!sums || !begin_unfolding(&u, call, &block, OW_F64))
        return false;
    ow_lane_fill((OwLane){OW_F64, sums, 1}, NULL, y->count);
    while (next_block(&u)) {
        for (int64_t plane = 0; plane < y->count / u.plane; plane++) {
            for (int64_t tap = 0; tap < u.taps; tap++)
                ow_lane_read_floats(ow_lane(x, (plane * u.taps + tap) * u.positions + u.first, 1),
                                    u.count, (double *)u.columns.data + tap * u.count);
            fold(&u, sums + plane * u.plane, 1);
        }
    }
    ow_lane_write_floats(ow_lane(y, 0, 1), y->count, sums);
    return true;
}
