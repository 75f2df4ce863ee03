/* Pools, and MaxUnpool. */
#include "backends/reference/dense.h"

#include <math.h>

/* The elements of a plane that one window covers. */
typedef struct Cover {
    int64_t *offsets; /* Ascending. */
    int64_t count;
    double padded_count; /* With those in the explicit padding. */
} Cover;

/* How many of the taps from `start` on lie below `limit`. */
static int64_t taps_below(const OwWindowAxis *axis, int64_t start, int64_t limit)
{
    return limit <= start ? 0 : MIN(axis->kernel, 1 + (limit - start - 1) / axis->dilation);
}

static void find_cover(const OwWindow *window, int64_t position, Cover *cover)
{
    cover->offsets[0] = 0;
    cover->count = 1;
    cover->padded_count = 1;
    int64_t stride = 1;
    for (int i = window->rank - 1; i >= 0; i--) {
        const OwWindowAxis *axis = &window->axes[i];
        const int64_t start = position % axis->positions * axis->stride - axis->pad_begin;
        const int64_t first = taps_below(axis, start, 0);
        const int64_t taps = taps_below(axis, start, axis->size) - first;
        for (int64_t t = taps - 1; t >= 0; t--)
            for (int64_t j = 0; j < cover->count; j++)
                cover->offsets[t * cover->count + j] =
                    cover->offsets[j] + (start + (first + t) * axis->dilation) * stride;
        cover->count *= taps;
        cover->padded_count *= (double)taps_below(axis, start, axis->size + axis->pad_end);
        position /= axis->positions;
        stride *= axis->size;
    }
}

static int64_t to_column_major(const OwWindow *window, int64_t offset)
{
    int64_t result = 0;
    for (int i = window->rank - 1; i >= 0; i--) {
        result = result * window->axes[i].size + offset % window->axes[i].size;
        offset /= window->axes[i].size;
    }
    return result;
}

/* The offset of the first largest element, or -1 if the window lies in the padding. */
static int64_t find_largest(OwLane plane, const Cover *cover)
{
    int64_t best = -1;
    uint64_t best_key = 0;
    for (int64_t i = 0; i < cover->count; i++) {
        uint64_t key;
        ow_lane_read_keys(ow_lane_skip(plane, cover->offsets[i]), 1, &key);
        if (best < 0 || key > best_key) {
            best = cover->offsets[i];
            best_key = key;
        }
    }
    return best;
}

static double sum_powers(OwLane plane, const Cover *cover, double power)
{
    double sum = 0;
    for (int64_t i = 0; i < cover->count; i++) {
        const double x = ow_load_float(plane.dtype, plane.data, cover->offsets[i]);
        sum += power == 0 ? x : pow(fabs(x), power);
    }
    return sum;
}

static void pool_largest(const OwCall *call, const OwWindow *window, const Cover *cover,
                         int64_t from, int64_t to)
{
    const OwView *x = call->inputs[0], *y = call->outputs;
    const int64_t best = find_largest(ow_lane(x, from, 1), cover);
    if (best < 0)
        ow_store_float(y->type.dtype, y->data, to, -HUGE_VAL);
    else
        ow_lane_copy(ow_lane(y, to, 1), ow_lane(x, from + best, 1), 1);
    if (call->node->n_outputs > 1) {
        const bool transposed = ow_kernel_int(call, "storage_order");
        ((int64_t *)y[1].data)[to] =
            best < 0 ? -1 : from + (transposed ? to_column_major(window, best) : best);
    }
}

bool ow_reference_pool(OwCall *call, OwOpId id)
{
    const OwView *x = call->inputs[0], *y = call->outputs;
    OwWindow window;
    ow_window_init(&window, NULL, &call->node->attrs, &x->type, NULL, NULL);
    const int64_t plane = ow_around(&x->type, 1).inner, positions = ow_around(&y->type, 1).inner;
    const double power = (double)ow_kernel_int(call, "p");
    const bool counts_padding = ow_kernel_int(call, "count_include_pad");
    int64_t most = 1;
    for (int i = 0; i < window.rank; i++)
        most *= CLAMP(window.axes[i].size, 1, window.axes[i].kernel);
    Cover cover = {.offsets = call->alloc_scratch(call, most, sizeof *cover.offsets)};
    if (!cover.offsets)
        return false;

    for (int64_t p = 0; p < positions; p++) {
        if (!ow_kernel_may_go_on(call))
            return false;
        find_cover(&window, p, &cover);
        const double divisor = counts_padding ? cover.padded_count : (double)MAX(cover.count, 1);
        for (int64_t from = 0, to = p; to < y->count; from += plane, to += positions) {
            if (id == OW_OP_MAX_POOL) {
                pool_largest(call, &window, &cover, from, to);
            } else {
                const double sum = sum_powers(ow_lane(x, from, 1), &cover, power);
                ow_store_float(y->type.dtype, y->data, to,
                               id == OW_OP_LP_POOL ? pow(sum, 1 / power) : sum / divisor);
            }
        }
    }
    return true;
}

bool ow_reference_max_unpool(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *x = call->inputs[0], *y = call->outputs;
    ow_lane_fill(ow_lane(y, 0, 1), NULL, y->count);
    for (int64_t i = 0; i < x->count; i++) {
        int64_t index = ow_int_at(call->inputs[1], i);
        if (!ow_kernel_wrap_index(call, &index, y->count))
            return false;
        ow_lane_copy(ow_lane(y, index, 1), ow_lane(x, i, 1), 1);
    }
    return true;
}
