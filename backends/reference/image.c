/* Operators that sample images: Resize, GridSample and RoiAlign. Coordinates are computed in
 * single precision, as the frameworks do, since their rounding decides which pixel is nearest. */
#include "backends/reference/dense.h"

#include <math.h>

typedef enum Filter { FILTER_NEAREST, FILTER_LINEAR, FILTER_CUBIC } Filter;

static Filter read_filter(const OwCall *call)
{
    return ow_kernel_says(call, "mode", "nearest")  ? FILTER_NEAREST
           : ow_kernel_says(call, "mode", "linear") ? FILTER_LINEAR
                                                    : FILTER_CUBIC;
}

/* The weight of a pixel at that distance. It is 0 from `filter` pixels on. */
static double weigh(Filter filter, double distance, double a)
{
    const double d = fabs(distance);
    if (d >= (double)filter)
        return 0;
    if (filter == FILTER_LINEAR)
        return 1 - d;
    return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (((d - 5) * d + 8) * d - 4);
}

/* Rounds down, into a range that is far outside any image but safe to compute with. */
static int64_t floor_index(double x)
{
    return (int64_t)fmin(fmax(floor(x), -0x1p60), 0x1p60);
}

/* One axis of a Resize. */
typedef struct Stretch {
    OwCall *call;
    int64_t from, to;
    float scale, start, end;
    bool crops;
} Stretch;

static float source_coordinate(const Stretch *s, int64_t index)
{
    const char *mode = ow_attrs_get_string(&s->call->node->attrs, "coordinate_transformation_mode");
    const float i = (float)index, from = (float)s->from, to = (float)s->to;
    if (s->crops)
        return s->to > 1 ? s->start * (from - 1) + i * (s->end - s->start) * (from - 1) / (to - 1)
                         : 0.5f * (s->start + s->end) * (from - 1);
    if (g_str_equal(mode, "asymmetric"))
        return i / s->scale;
    if (g_str_equal(mode, "align_corners"))
        return s->to > 1 ? i * (from - 1) / (to - 1) : 0;
    if (g_str_equal(mode, "tf_half_pixel_for_nn"))
        return (i + 0.5f) / s->scale;
    if (g_str_equal(mode, "pytorch_half_pixel") && s->to == 1)
        return 0;
    if (g_str_equal(mode, "half_pixel_symmetric")) {
        const float offset = from / 2 * (1 - to / (s->scale * from));
        return (float)((double)offset + ((double)i + 0.5) / (double)s->scale - 0.5);
    }
    return (i + 0.5f) / s->scale - 0.5f;
}

static int64_t nearest_index(const Stretch *s, double x)
{
    const char *mode = ow_attrs_get_string(&s->call->node->attrs, "nearest_mode");
    const int64_t index = g_str_equal(mode, "floor")               ? floor_index(x)
                          : g_str_equal(mode, "ceil")              ? -floor_index(-x)
                          : g_str_equal(mode, "round_prefer_ceil") ? floor_index(x + 0.5)
                                                                   : -floor_index(0.5 - x);
    return CLAMP(index, 0, s->from - 1);
}

/* The pixels of an axis that one result mixes. */
typedef struct Mix {
    int64_t first, count;
    double *weights;
} Mix;

/* A pixel beyond the edge is the one on it, or is left out. */
static void find_mix(const Stretch *s, Filter filter, double x, Mix *mix)
{
    const bool widens = ow_kernel_int(s->call, "antialias") && s->scale < 1;
    const bool excludes = ow_kernel_int(s->call, "exclude_outside");
    const double a = ow_kernel_float(s->call, "cubic_coeff_a");
    const double narrowing = widens ? (double)s->scale : 1, reach = (double)filter / narrowing;
    const int64_t low = floor_index(x - reach) + 1, high = floor_index(x + reach);
    mix->first = CLAMP(low, 0, s->from - 1);
    mix->count = CLAMP(high, 0, s->from - 1) - mix->first + 1;
    for (int64_t i = 0; i < mix->count; i++)
        mix->weights[i] = 0;
    double total = 0;
    for (int64_t i = low; i <= high; i++) {
        const int64_t inside = CLAMP(i, 0, s->from - 1);
        const double weight =
            excludes && i != inside ? 0 : weigh(filter, ((double)i - x) * narrowing, a);
        mix->weights[inside - mix->first] += weight;
        total += weight;
    }
    for (int64_t i = 0; total != 0 && i < mix->count; i++)
        mix->weights[i] /= total;
}

/* Mixes runs of doubles that lie `count` apart. */
static void apply_mix(const Mix *mix, const double *from, int64_t count, double *to)
{
    for (int64_t j = 0; j < count; j++)
        to[j] = 0;
    for (int64_t i = 0; i < mix->count; i++)
        for (int64_t j = 0; mix->weights[i] != 0 && j < count; j++)
            to[j] += mix->weights[i] * from[(mix->first + i) * count + j];
}

/* Replaces `image`, which holds doubles unless the filter is the nearest pixel. */
static bool stretch_axis(const Stretch *s, Filter filter, int axis, OwView *image)
{
    const OwView x = *image;
    const OwAround around = ow_around(&x.type, axis);
    OwType type = x.type;
    type.dims[axis] = s->to;
    Mix mix = {.weights = s->call->alloc_scratch(s->call, s->from, sizeof *mix.weights)};
    if (!mix.weights || !ow_kernel_new_view(s->call, &type, image))
        return false;
    uint64_t beyond = 0;
    ow_store_float(type.dtype, &beyond, 0, ow_kernel_float(s->call, "extrapolation_value"));

    for (int64_t i = 0; i < s->to; i++) {
        const double at = (double)source_coordinate(s, i);
        const bool outside = s->crops && !(at >= 0 && at <= (double)(s->from - 1));
        const int64_t nearest = nearest_index(s, at);
        if (!outside && filter != FILTER_NEAREST)
            find_mix(s, filter, at, &mix);
        for (int64_t o = 0; o < around.outer; o++) {
            const OwLane to = ow_lane(image, (o * s->to + i) * around.inner, 1);
            const OwLane from = ow_lane(&x, o * s->from * around.inner, 1);
            if (outside)
                ow_lane_copy(to, (OwLane){type.dtype, &beyond, 0}, around.inner);
            else if (filter == FILTER_NEAREST)
                ow_lane_copy(to, ow_lane_skip(from, nearest * around.inner), around.inner);
            else
                apply_mix(&mix, from.data, around.inner, to.data);
        }
    }
    return true;
}

static bool stretch_axes(OwCall *call, Filter filter, OwView *image)
{
    const OwAttrs *attrs = &call->node->attrs;
    const OwView *roi = ow_kernel_input(call, 1), *scales = ow_kernel_input(call, 2);
    const OwInts sizes = ow_kernel_list(call, 3);
    OwType type = image->type;
    OwInts axes;
    float factors[OW_MAX_RANK];
    ow_resize_axes(attrs, type.rank, &axes, NULL);
    ow_resize_type(NULL, attrs, &axes, sizes.count == 0 ? scales : NULL, &sizes, &type, factors,
                   NULL);
    const bool crops = ow_kernel_says(call, "coordinate_transformation_mode", "tf_crop_and_resize");
    for (int i = 0; i < axes.count; i++) {
        const int axis = (int)axes.at[i];
        const Stretch s = {.call = call,
                           .from = image->type.dims[axis],
                           .to = type.dims[axis],
                           .scale = factors[axis],
                           .start = crops ? (float)ow_float_at(roi, i) : 0,
                           .end = crops ? (float)ow_float_at(roi, axes.count + i) : 1,
                           .crops = crops};
        if ((s.scale != 1 || s.start != 0 || s.end != 1) && !stretch_axis(&s, filter, axis, image))
            return false;
    }
    return true;
}

bool ow_reference_resize(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *x = call->inputs[0], *y = call->outputs;
    const Filter filter = read_filter(call);
    OwView image = *x;
    if (filter != FILTER_NEAREST) {
        const OwType wide = ow_type_dense(OW_F64, x->type.rank, x->type.dims);
        if (!ow_kernel_new_view(call, &wide, &image))
            return false;
        ow_lane_read_floats(ow_lane(x, 0, 1), x->count, image.data);
    }
    if (!stretch_axes(call, filter, &image))
        return false;
    if (filter == FILTER_NEAREST) {
        ow_lane_copy(ow_lane(y, 0, 1), ow_lane(&image, 0, 1), y->count);
        return true;
    }
    double *numbers = image.data;
    for (int64_t i = 0; !ow_dtype_is_float(y->type.dtype) && i < y->count; i++)
        numbers[i] = nearbyint(numbers[i]);
    ow_lane_write_floats(ow_lane(y, 0, 1), y->count, numbers);
    return true;
}

/* The pixels of one axis that a sample mixes. */
typedef struct Taps {
    int count;
    int64_t indices[4];
    double weights[4];
} Taps;

typedef struct Sampler {
    Filter filter;
    bool aligned, clamps, reflects;
} Sampler;

static void add_tap(Taps *taps, const Sampler *sampler, int64_t index, int64_t size, double weight)
{
    if (sampler->clamps) {
        index = CLAMP(index, 0, size - 1);
    } else if (sampler->reflects && sampler->aligned) {
        index = ow_reflect(index, size);
    } else if (sampler->reflects) {
        const int64_t phase = ow_wrap(index, 2 * size);
        index = MIN(phase, 2 * size - 1 - phase);
    }
    if (index >= 0 && index < size) {
        taps->indices[taps->count] = index;
        taps->weights[taps->count++] = weight;
    }
}

static Taps find_taps(const Sampler *sampler, double x, int64_t size)
{
    Taps taps = {0};
    if (sampler->filter == FILTER_NEAREST)
        add_tap(&taps, sampler, floor_index(nearbyint(x)), size, 1);
    const double fraction = isinf(x) ? 0 : x - floor(x);
    for (int i = 1 - (int)sampler->filter; i <= (int)sampler->filter; i++)
        add_tap(&taps, sampler, floor_index(x) + i, size,
                weigh(sampler->filter, i - fraction, -0.75));
    return taps;
}

/* `row` is a row-major index over the axes before `axis`, where `taps` starts. */
static double sample(const OwView *x, int axis, int64_t row, const Taps *taps)
{
    if (axis == x->type.rank)
        return ow_float_at(x, row);
    double sum = 0;
    for (int i = 0; i < taps->count; i++)
        sum += taps->weights[i] *
               sample(x, axis + 1, row * x->type.dims[axis] + taps->indices[i], taps + 1);
    return sum;
}

bool ow_reference_grid_sample(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *x = call->inputs[0], *grid = call->inputs[1], *y = call->outputs;
    const Sampler sampler = {read_filter(call), ow_kernel_int(call, "align_corners"),
                             ow_kernel_says(call, "padding_mode", "border"),
                             ow_kernel_says(call, "padding_mode", "reflection")};
    const OwAround out = ow_around(&y->type, 1);
    const int rank = x->type.rank - 2;
    for (int64_t point = 0; point < out.outer * out.inner; point++) {
        if (!ow_kernel_may_go_on(call))
            return false;
        Taps taps[OW_MAX_RANK] = {0};
        for (int i = 0; i < rank; i++) {
            const double unit = ow_float_at(grid, point * rank + rank - 1 - i) + 1;
            const double size = (double)x->type.dims[2 + i];
            const double at = sampler.aligned ? unit / 2 * (size - 1) : (unit * size - 1) / 2;
            taps[i] = find_taps(&sampler, x->type.dtype == OW_F64 ? at : ow_dtype_round(OW_F32, at),
                                x->type.dims[2 + i]);
        }
        const OwLane to = ow_lane_along(y, out, point);
        for (int64_t c = 0; c < out.size; c++)
            ow_store_float(to.dtype, to.data, c * to.step,
                           sample(x, 2, point / out.inner * out.size + c, taps));
    }
    return true;
}

/* One axis of a region, which is cut into bins of `samples` samples each. */
typedef struct Bins {
    double start, width;
    int64_t samples, size;
} Bins;

static Bins cut_region(const OwCall *call, int64_t region, int axis)
{
    const bool centred = ow_kernel_says(call, "coordinate_transformation_mode", "half_pixel");
    const float scale = (float)ow_kernel_float(call, "spatial_scale"), shift = centred ? 0.5f : 0;
    const int64_t corner = 4 * region + 3 - axis, ratio = ow_kernel_int(call, "sampling_ratio");
    const float start = (float)ow_float_at(call->inputs[1], corner) * scale - shift;
    const float length = (float)ow_float_at(call->inputs[1], corner + 2) * scale - shift - start;
    const float width =
        (centred ? length : fmaxf(length, 1)) / (float)call->outputs->type.dims[axis];
    return (Bins){(double)start, (double)width, ratio > 0 ? ratio : -floor_index((double)-width),
                  call->inputs[0]->type.dims[axis]};
}

static Taps find_bin_taps(const Bins *bins, int64_t bin, int64_t i)
{
    const double at =
        bins->start + bins->width * ((double)bin + ((double)i + 0.5) / (double)bins->samples);
    if (!(at >= -1 && at <= (double)bins->size))
        return (Taps){0};
    return find_taps(&(Sampler){.filter = FILTER_LINEAR, .clamps = true},
                     CLAMP(at, 0, (double)(bins->size - 1)), bins->size);
}

/* As ONNX defines it, the maximum is over the weighted corners of the samples. */
static double largest_corner(const OwView *x, int64_t plane, const Taps taps[2])
{
    double best = taps[0].count * taps[1].count > 0 ? -HUGE_VAL : 0;
    for (int i = 0; i < taps[0].count; i++) {
        const int64_t row = (plane * x->type.dims[2] + taps[0].indices[i]) * x->type.dims[3];
        for (int j = 0; j < taps[1].count; j++)
            best = fmax(best, taps[0].weights[i] * taps[1].weights[j] *
                                  ow_float_at(x, row + taps[1].indices[j]));
    }
    return best;
}

static double pool_bin(const OwView *x, int64_t plane, const Bins bins[2], int64_t row,
                       int64_t column, bool largest)
{
    if (bins[0].samples <= 0 || bins[1].samples <= 0)
        return 0;
    double total = largest ? -HUGE_VAL : 0;
    for (int64_t i = 0; i < bins[0].samples; i++) {
        for (int64_t j = 0; j < bins[1].samples; j++) {
            const Taps taps[] = {find_bin_taps(&bins[0], row, i),
                                 find_bin_taps(&bins[1], column, j)};
            total = largest ? fmax(total, largest_corner(x, plane, taps))
                            : total + sample(x, 2, plane, taps);
        }
    }
    return largest ? total : total / (double)(bins[0].samples * bins[1].samples);
}

bool ow_reference_roi_align(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    enum { MOST_SAMPLES = 1 << 12 };
    const OwView *x = call->inputs[0], *y = call->outputs;
    const int64_t channels = y->type.dims[1], columns = y->type.dims[3];
    const int64_t n_bins = y->type.dims[2] * columns;
    const bool largest = ow_kernel_says(call, "mode", "max");
    for (int64_t region = 0, to = 0; region < y->type.dims[0]; region++) {
        const Bins bins[] = {cut_region(call, region, 2), cut_region(call, region, 3)};
        int64_t image = ow_int_at(call->inputs[2], region);
        if (!ow_kernel_wrap_index(call, &image, x->type.dims[0]) || !ow_kernel_may_go_on(call))
            return false;
        if (MAX(bins[0].samples, bins[1].samples) > MOST_SAMPLES)
            return ow_kernel_fail(call, OW_ERROR_LIMIT,
                                  "region %" G_GINT64_FORMAT " needs over %d samples across a bin",
                                  region, MOST_SAMPLES);
        for (int64_t c = 0; c < channels; c++)
            for (int64_t bin = 0; bin < n_bins; bin++)
                ow_store_float(
                    y->type.dtype, y->data, to++,
                    pool_bin(x, image * channels + c, bins, bin / columns, bin % columns, largest));
    }
    return true;
}
