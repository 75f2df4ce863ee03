#include "backends/cpu/footprint.h"

#include "backends/cpu/work.h"

/* The planes that a thread deals at once, to slide over them while they are in the L1 cache. */
enum { DEALT_FLOATS = 4096 };

static int64_t floor_div(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

static int64_t ceil_div(int64_t a, int64_t b)
{
    return a / b + (a % b > 0);
}

/* The element on which a tap lies at the first position. */
static int64_t origin_of(const OwWindowAxis *axis, int64_t tap)
{
    return tap * axis->dilation - axis->pad_begin;
}

void ow_window_find_span(const OwWindowAxis *axis, int64_t tap, int64_t low, int64_t high,
                         int64_t *first, int64_t *end)
{
    const int64_t origin = origin_of(axis, tap);
    *first = CLAMP(ceil_div(low - origin, axis->stride), 0, axis->positions);
    *end = CLAMP(ceil_div(high - origin, axis->stride), *first, axis->positions);
}

static int64_t shift_of(const OwDeal *deal, int64_t tap)
{
    return deal->shifts ? floor_div(origin_of(&deal->axis, tap), deal->axis.stride) : 0;
}

/* Element i of a plane is this element, plus i strides, of the input. */
static int64_t start_of(const OwDeal *deal, int64_t plane)
{
    return origin_of(&deal->axis, plane) - shift_of(deal, plane) * deal->axis.stride;
}

/* Taps that are a whole number of strides apart share a plane. */
static OwDeal share_planes(const OwWindowAxis *axis)
{
    int64_t period = 1;
    while (period < axis->kernel && period * axis->dilation % axis->stride != 0)
        period++;
    return (OwDeal){*axis, period, ceil_div(axis->size, axis->stride), true};
}

/* The rows of a plane must be as long as the result's, which may cut off what a tap needs. */
static OwDeal deal_across(const OwWindowAxis *axis)
{
    OwDeal deal = share_planes(axis);
    deal.length = axis->positions;
    for (int64_t tap = 0; tap < axis->kernel; tap++)
        if (shift_of(&deal, tap) > 0 &&
            start_of(&deal, tap) + deal.length * axis->stride < axis->size)
            return (OwDeal){*axis, axis->kernel, axis->positions, false};
    return deal;
}

/* Saturates, so that too large a size is refused when it is allocated. */
static size_t times(size_t a, size_t b)
{
    size_t product;
    return g_size_checked_mul(&product, a, b) ? product : SIZE_MAX;
}

static size_t plane_size(const OwFootprint *f)
{
    return times((size_t)f->down.length, (size_t)f->across.length);
}

/* Sets the bits of the pixels from `first` up to `end`, in masks that are `step` apart. */
static void mark(uint16_t *masks, size_t step, size_t first, size_t end)
{
    if (first >= end)
        return;
    uint16_t *mask = masks + first / OW_MASK_PIXELS * step;
    unsigned bits = UINT16_MAX << first % OW_MASK_PIXELS;
    for (const uint16_t *last = masks + (end - 1) / OW_MASK_PIXELS * step; mask < last;
         mask += step, bits = UINT16_MAX)
        *mask |= (uint16_t)bits;
    *mask |= (uint16_t)(bits & ((2U << (end - 1) % OW_MASK_PIXELS) - 1));
}

/* A tap is within the image where both its row and its column are. */
static void fill_masks(const OwFootprint *f, uint16_t *masks, uint16_t *sides, size_t groups)
{
    const OwWindowAxis *down = &f->down.axis, *across = &f->across.axis;
    const size_t high = (size_t)down->kernel, wide = (size_t)across->kernel;
    const size_t pitch = (size_t)across->positions;
    memset(sides, 0, groups * (high + wide) * sizeof *sides);
    int64_t first, end;
    for (size_t i = 0; i < high; i++) {
        ow_window_find_span(down, (int64_t)i, 0, down->size, &first, &end);
        mark(sides + i, high + wide, (size_t)first * pitch, (size_t)end * pitch);
    }
    for (size_t j = 0; j < wide; j++) {
        ow_window_find_span(across, (int64_t)j, 0, across->size, &first, &end);
        const bool whole = (size_t)(end - first) == pitch;
        for (size_t row = 0; row < (whole ? 1 : f->pixels); row += pitch)
            mark(sides + high + j, high + wide, row + (size_t)first,
                 whole ? f->pixels : row + (size_t)end);
    }
    for (size_t i = 0; i < high; i++)
        for (size_t j = 0; j < wide; j++, masks++)
            for (size_t g = 0; g < groups; g++)
                masks[g * high * wide] =
                    sides[g * (high + wide) + i] & sides[g * (high + wide) + high + j];
}

/* A tap that is further off than the image is long never lies within it. */
static ptrdiff_t bounded_shift(const OwDeal *deal, int64_t tap)
{
    const int64_t shift = shift_of(deal, tap);
    return CLAMP(shift, -deal->axis.positions, deal->length);
}

static bool make_tables(OwFootprint *f, OwCall *call)
{
    const size_t high = (size_t)f->down.axis.kernel, wide = (size_t)f->across.axis.kernel;
    const size_t groups = ow_parts(f->pixels, OW_MASK_PIXELS), taps = times(high, wide);
    ptrdiff_t *offsets = call->alloc_scratch(call, taps, sizeof *offsets);
    uint16_t *masks =
        offsets ? call->alloc_scratch(call, times(groups, taps + high + wide), sizeof *masks)
                : NULL;
    if (!masks)
        return false;
    fill_masks(f, masks, masks + groups * taps, groups);
    for (size_t tap = 0; tap < taps; tap++) {
        const int64_t i = (int64_t)(tap / wide), j = (int64_t)(tap % wide);
        const int64_t plane = i % f->down.planes * f->across.planes + j % f->across.planes;
        offsets[tap] = (ptrdiff_t)((size_t)plane * plane_size(f)) +
                       bounded_shift(&f->down, i) * f->across.length + bounded_shift(&f->across, j);
    }
    f->taps.count = taps;
    f->taps.offsets = offsets;
    f->taps.masks = masks;
    return true;
}

static bool is_centred(const OwWindowAxis *axis)
{
    return axis->stride == 1 && axis->dilation == 1 && axis->positions == axis->size &&
           axis->kernel == 2 * axis->pad_begin + 1;
}

bool ow_footprint_init(OwFootprint *f, OwIsa isa, OwCall *call, const OwType *w)
{
    static const OwWindowAxis one_row = {1, 1, 1, 1, 1, 0, 0};
    OwWindow window;
    const bool fits =
        ow_window_init(&window, NULL, &call->node->attrs, &call->inputs[0]->type, w, NULL);
    g_assert(fits && window.rank <= 2);
    const OwWindowAxis *down = window.rank == 2 ? &window.axes[0] : &one_row;
    const OwWindowAxis *across = &window.axes[window.rank - 1];

    f->isa = isa;
    f->kernels = OW_ISA_SELECT(ow_image_kernels, isa);
    f->down = share_planes(down);
    f->across = down->positions == 1 ? share_planes(across) : deal_across(across);
    f->input_pixels = (size_t)(down->size * across->size);
    f->pixels = (size_t)(down->positions * across->positions);
    f->dealt = down->stride > 1 || across->stride > 1 || !f->across.shifts ||
               f->across.length != across->size;
    f->taps.channel_stride = times(plane_size(f), times(f->down.planes, f->across.planes));
    const bool square = down->kernel == across->kernel && is_centred(down) && is_centred(across);
    f->taps.centred_side = square ? (size_t)down->kernel : 0;
    return make_tables(f, call);
}

/* The elements of a plane that are within the input. */
static void find_filled(const OwDeal *deal, int64_t plane, int64_t *first, int64_t *end)
{
    const int64_t start = start_of(deal, plane), stride = deal->axis.stride;
    *first = MAX(ceil_div(-start, stride), 0);
    *end = MIN(ceil_div(deal->axis.size - start, stride), deal->length);
}

void ow_footprint_deal(const OwFootprint *f, const float *x, size_t channels, float *planes)
{
    const OwWindowAxis *down = &f->down.axis, *across = &f->across.axis;
    for (int64_t plane = 0; plane < f->down.planes * f->across.planes; plane++) {
        const int64_t i = plane / f->across.planes, j = plane % f->across.planes;
        int64_t top, bottom, left, right;
        find_filled(&f->down, i, &top, &bottom);
        find_filled(&f->across, j, &left, &right);
        if (top >= bottom || left >= right)
            continue;
        const float *from = x + (start_of(&f->down, i) + top * down->stride) * across->size +
                            start_of(&f->across, j) + left * across->stride;
        float *to = planes + (size_t)plane * plane_size(f) + top * f->across.length + left;
        for (size_t c = 0; c < channels; c++)
            f->kernels->deal(from + c * f->input_pixels,
                             (size_t)down->stride * (size_t)across->size, (size_t)across->stride,
                             to + c * f->taps.channel_stride, (size_t)f->across.length,
                             (size_t)(bottom - top), (size_t)(right - left));
    }
}

typedef struct Slide {
    const OwFootprint *footprint;
    const OwChannelWindows *windows;
    OwActivation activation;
    size_t at_once;
    float *planes; /* For each thread, those of `at_once` channels. */
} Slide;

/* The range is of input channels, through the whole batch. */
static void slide_range(void *context, size_t begin, size_t end, size_t thread)
{
    const Slide *job = context;
    const OwFootprint *f = job->footprint;
    const OwChannelWindows *all = job->windows;
    OwChannelWindows part = *all;
    for (size_t at = begin; at < end; at += part.channels) {
        const size_t channel = at % all->channels, result = at * all->multiplier * f->pixels;
        part.channels = MIN(MIN(end - at, all->channels - channel), job->at_once);
        part.x = all->x + at * f->input_pixels;
        if (f->dealt) {
            float *planes = job->planes + thread * job->at_once * f->taps.channel_stride;
            ow_footprint_deal(f, part.x, part.channels, planes);
            part.x = planes;
        }
        if (all->slide == OW_SLIDE_WEIGHTED)
            part.factors = all->factors + channel * all->multiplier * f->taps.count;
        part.finish.y = all->finish.y + result;
        part.finish.addend = all->finish.addend ? all->finish.addend + result : NULL;
        part.finish.bias = all->finish.bias ? all->finish.bias + channel * all->multiplier : NULL;
        f->kernels->slide(&part);
        if (job->activation)
            ow_activate_rows(f->isa, job->activation, part.finish.y, part.finish.y,
                             part.channels * all->multiplier, f->pixels, f->pixels);
    }
}

bool ow_footprint_slide(const OwFootprint *f, OwCall *call, const OwChannelWindows *windows,
                        OwActivation activation)
{
    const size_t stride = MAX(f->taps.channel_stride, 1);
    Slide job = {f, windows, activation, MAX(DEALT_FLOATS / stride, 1), NULL};
    if (f->dealt) {
        job.planes = call->alloc_scratch(call, times(stride, job.at_once * call->threads),
                                         sizeof *job.planes);
        if (!job.planes)
            return false;
    }
    const size_t channels = ow_cpu_count_axes(&call->inputs[0]->type, 0, 2);
    return ow_cpu_split(call, channels, windows->multiplier * (f->pixels + 16) * f->taps.count,
                        slide_range, &job);
}
