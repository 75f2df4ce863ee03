#include "backends/cpu/image.h"

#include "backends/cpu/simd/vec.h"

#include <math.h>

enum { VECTORS = 4, ALL_LANES = (1 << OW_VEC_LANES) - 1, LARGEST_SIDE = 7 };

/* Only AVX-512 masks a load for nothing. */
OW_INLINE OwVec load_lanes(const float *from, unsigned bits)
{
    if (OW_VEC_LANES < 8 && (bits & ALL_LANES) == ALL_LANES)
        return ow_vec_load(from);
    return ow_vec_load_masked(from, ow_mask_from_bits(bits));
}

OW_INLINE unsigned get_bits(const OwTaps *taps, size_t pixel, size_t tap)
{
    const uint16_t *bits = &taps->masks[pixel / OW_MASK_PIXELS * taps->count + tap];
    if (OW_VEC_LANES == 8) /* A byte can go from memory straight into a vector. */
        return ((const uint8_t *)bits)[pixel / 8 % 2];
    return OW_VEC_LANES == OW_MASK_PIXELS ? *bits : *bits >> pixel % OW_MASK_PIXELS;
}

/* The lanes first, first + step and so on of `a` followed by `b`. Both numbers are constants. */
OW_INLINE OwVec pick_lanes(OwVec a, OwVec b, size_t first, size_t step)
{
#ifdef __clang__
    OwVec picked;
    OW_EACH (i, OW_VEC_LANES) {
        const size_t lane = first + i * step;
        picked[i] = lane < OW_VEC_LANES ? a[lane] : b[lane - OW_VEC_LANES];
    }
    return picked;
#else
    OwVecInt lanes;
    OW_EACH (i, OW_VEC_LANES)
        lanes[i] = (int32_t)(first + i * step);
    return __builtin_shuffle(a, b, lanes);
#endif
}

OW_INLINE OwVec even_lanes(OwVec a, OwVec b)
{
#ifdef OW_FOR_AVX2 /* GCC would take two shuffles across the halves, which are slow. */
    return (OwVec)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps(a, b, 0x88), 0xd8);
#else
    return pick_lanes(a, b, 0, 2);
#endif
}

/* For the steps 1 and 2. The last vector of a row is masked, whether it is full or not. */
OW_INLINE void deal_vectors(const float *from, size_t row_step, size_t step, float *to,
                            size_t pitch, size_t rows, size_t columns)
{
    const size_t whole = (columns - 1) / OW_VEC_LANES * OW_VEC_LANES;
    const size_t span = (columns - whole - 1) * step + 1;
    const OwMask low = ow_mask_first(span), high = ow_mask_first(span - MIN(span, OW_VEC_LANES));
    const OwMask stored = ow_mask_first(columns - whole);
    for (size_t r = 0; r < rows; r++, from += row_step, to += pitch) {
        for (size_t c = 0; c < whole; c += OW_VEC_LANES) {
            const float *at = from + c * step;
            const OwVec v = ow_vec_load(at);
            ow_vec_store(to + c, step == 1 ? v : even_lanes(v, ow_vec_load(at + OW_VEC_LANES)));
        }
        const float *at = from + whole * step;
        const OwVec v = ow_vec_load_masked(at, low);
        ow_vec_store_masked(
            to + whole, step == 1 ? v : even_lanes(v, ow_vec_load_masked(at + OW_VEC_LANES, high)),
            stored);
    }
}

static void deal(const float *from, size_t row_step, size_t step, float *to, size_t pitch,
                 size_t rows, size_t columns)
{
    if (step == 1)
        deal_vectors(from, row_step, 1, to, pitch, rows, columns);
    else if (step == 2)
        deal_vectors(from, row_step, 2, to, pitch, rows, columns);
    else
        for (size_t r = 0; r < rows; r++)
            for (size_t c = 0; c < columns; c++)
                to[r * pitch + c] = from[r * row_step + c * step];
}

/* Tap by tap, so that the masks stay in registers. */
OW_INLINE void gather_vectors(const OwPatches *p, size_t vectors)
{
    const OwTaps taps = *p->taps;
    const size_t step = taps.count * p->width, rows = p->rows;
    size_t channel = p->first_row / taps.count, tap = p->first_row % taps.count;
    for (size_t first = 0; first < MIN(rows, taps.count); first++) {
        unsigned bits[VECTORS];
        OW_EACH (v, vectors)
            bits[v] = get_bits(&taps, p->first_pixel + v * OW_VEC_LANES, tap);
        const float *from = p->x + ((ptrdiff_t)(channel * taps.channel_stride + p->first_pixel) +
                                    taps.offsets[tap]);
        float *to = p->panel + first * p->width;
        for (size_t row = first; row < rows; row += taps.count) {
            OW_EACH (v, vectors)
                ow_vec_store(to + v * OW_VEC_LANES, load_lanes(from + v * OW_VEC_LANES, bits[v]));
            /* No hardware follows a run of each channel, so the next panel's is asked for here. */
            if (tap + 1 == taps.count)
                OW_EACH (line, ow_parts(vectors * OW_VEC_LANES, OW_LINE_FLOATS))
                    __builtin_prefetch(from + vectors * OW_VEC_LANES + line * OW_LINE_FLOATS, 0, 2);
            from += taps.channel_stride;
            to += step;
        }
        if (++tap == taps.count) {
            tap = 0;
            channel++;
        }
    }
}

static void gather_pixel(const OwPatches *p)
{
    const OwTaps *taps = p->taps;
    const float *x = p->x + p->first_row / taps->count * taps->channel_stride;
    for (size_t row = 0, tap = p->first_row % taps->count; row < p->rows; row++) {
        p->panel[row] = taps->masks[tap] & 1 ? x[taps->offsets[tap]] : 0;
        if (++tap == taps->count) {
            tap = 0;
            x += taps->channel_stride;
        }
    }
}

static void gather(const OwPatches *patches)
{
    const OwPatches p = *patches; /* Which no store can alias. */
    if (p.width == 1) {
        gather_pixel(&p);
        return;
    }
    OW_EACH (v, VECTORS)
        if (ow_parts(p.pixels, OW_VEC_LANES) == v + 1)
            gather_vectors(&p, v + 1);
}

/* `count` is the pixels that are left in the channel from `at` on. */
OW_INLINE void finish_vector(const OwFinish *f, size_t channel, size_t at, size_t count, OwVec sum)
{
    const bool whole = count >= OW_VEC_LANES;
    at += channel * f->stride;
    if (f->bias)
        sum += f->bias[channel];
    if (f->factors)
        sum *= f->factors[channel];
    if (f->addend)
        sum += whole ? ow_vec_load(f->addend + at)
                     : ow_vec_load_masked(f->addend + at, ow_mask_first(count));
    sum = ow_vec_clamp(sum, ow_vec_splat(f->low), ow_vec_splat(f->high));
    if (whole)
        ow_vec_store(f->y + at, sum);
    else
        ow_vec_store_masked(f->y + at, sum, ow_mask_first(count));
}

static void finish(const OwFinish *shared, const float *panel, size_t width, size_t rows,
                   size_t pixels)
{
    const OwFinish f = *shared;
    for (size_t row = 0; row < rows; row++, panel += width)
        OW_EACH (v, VECTORS) {
            const size_t at = v * OW_VEC_LANES;
            if (at < pixels)
                finish_vector(&f, row, at, pixels - at, ow_vec_load(panel + at));
        }
}

OW_INLINE OwVec add_tap(OwSlide slide, OwVec sum, const float *x, unsigned bits, float weight)
{
    const OwVec v = load_lanes(x, bits);
    if (slide == OW_SLIDE_WEIGHTED)
        return ow_vec_fma(ow_vec_splat(weight), v, sum);
    if (slide == OW_SLIDE_AVERAGE)
        return sum + v;
    const OwVec larger = ow_vec_select(ow_vec_equal(sum, sum), ow_vec_max(sum, v), sum);
    return ow_vec_select(ow_mask_from_bits(bits), larger, sum);
}

OW_INLINE void slide_tile(OwSlide slide, size_t vectors, const OwChannelWindows *w,
                          const OwTaps *taps, const float *x, size_t channel, size_t first)
{
    OwVec sums[VECTORS];
    OW_EACH (v, vectors)
        sums[v] = ow_vec_splat(slide == OW_SLIDE_MAX ? -INFINITY : 0);
    for (size_t tap = 0; tap < taps->count; tap++) {
        const float *from = x + ((ptrdiff_t)first + taps->offsets[tap]);
        const float weight =
            slide == OW_SLIDE_WEIGHTED ? w->factors[channel * taps->count + tap] : 0;
        OW_EACH (v, vectors)
            sums[v] = add_tap(slide, sums[v], from + v * OW_VEC_LANES,
                              get_bits(taps, first + v * OW_VEC_LANES, tap), weight);
    }
    OW_EACH (v, vectors) {
        const size_t at = first + v * OW_VEC_LANES, count = w->finish.stride - at;
        if (slide == OW_SLIDE_AVERAGE)
            sums[v] /= ow_vec_load_masked(w->factors + at, ow_mask_first(count));
        finish_vector(&w->finish, channel, at, count, sums[v]);
    }
}

OW_INLINE void slide_channels(OwSlide slide, const OwChannelWindows *w)
{
    const OwTaps taps = *w->taps;
    const size_t vectors = ow_parts(w->finish.stride, OW_VEC_LANES);
    const size_t whole = vectors / VECTORS * VECTORS * OW_VEC_LANES;
    for (size_t input = 0, channel = 0; input < w->channels; input++) {
        const float *x = w->x + input * taps.channel_stride;
        for (size_t copy = 0; copy < w->multiplier; copy++, channel++) {
            for (size_t first = 0; first < whole; first += (size_t)VECTORS * OW_VEC_LANES)
                slide_tile(slide, VECTORS, w, &taps, x, channel, first);
            OW_EACH (v, VECTORS - 1)
                if (vectors % VECTORS == v + 1)
                    slide_tile(slide, v + 1, w, &taps, x, channel, whole);
        }
    }
}

/* A centred window on one channel. For three vectors in a row, it holds each of the window's
 * columns' sums as if that column were the middle one. */
typedef struct Centred {
    const OwTaps *taps;
    const float *x;
    float weights[LARGEST_SIDE * LARGEST_SIDE];
    OwVec before[LARGEST_SIDE], here[LARGEST_SIDE], after[LARGEST_SIDE];
} Centred;

OW_INLINE void shift_sums(size_t side, Centred *c)
{
    OW_EACH (j, side) {
        c->before[j] = c->here[j];
        c->here[j] = c->after[j];
    }
}

/* Moves on to the vector before the one at `at`. If `inside`, no row of that is in the padding. */
OW_INLINE void advance(size_t side, Centred *c, size_t at, bool inside)
{
    shift_sums(side, c);
    OW_EACH (i, side) {
        const size_t middle = i * side + side / 2;
        const float *from = c->x + ((ptrdiff_t)at + c->taps->offsets[middle]);
        const OwVec row =
            inside ? ow_vec_load(from) : load_lanes(from, get_bits(c->taps, at, middle));
        OW_EACH (j, side) {
            const OwVec weight = ow_vec_splat(c->weights[i * side + j]);
            c->after[j] = i ? ow_vec_fma(weight, row, c->after[j]) : weight * row;
        }
    }
}

OW_INLINE OwVec add_columns(size_t side, const Centred *c, size_t at)
{
    const size_t half = side / 2;
    OwVec sum = c->here[half];
    OW_EACH (j, side) {
        if (j == half)
            continue;
        const OwVec moved = j < half
                                ? pick_lanes(c->before[j], c->here[j], OW_VEC_LANES + j - half, 1)
                                : pick_lanes(c->here[j], c->after[j], j - half, 1);
        const OwMask inside = ow_mask_from_bits(get_bits(c->taps, at, half * side + j));
        sum = ow_vec_select(inside, sum + moved, sum);
    }
    return sum;
}

/* Loads that straddle cache lines are what limits slide_tile. This loads each row once, and moves
 * the sums of the outer columns into place afterwards. */
OW_INLINE void slide_centred(size_t side, const OwTaps *taps, const float *x, const float *factors,
                             const OwFinish *f, size_t channel)
{
    Centred c;
    c.taps = taps;
    c.x = x;
    OW_EACH (i, side) {
        c.here[i] = c.after[i] = ow_vec_zero();
        OW_EACH (j, side)
            c.weights[i * side + j] = factors[i * side + j];
    }
    const size_t reach = (size_t)taps->offsets[side * side - 1 - side / 2];
    advance(side, &c, 0, false);
    const size_t lanes = OW_VEC_LANES;
    size_t at = 0;
    for (; at + lanes < f->stride; at += lanes) {
        for (; at + lanes >= reach && at + reach + 3 * lanes <= f->stride; at += lanes) {
            advance(side, &c, at + lanes, true);
            finish_vector(f, channel, at, lanes, add_columns(side, &c, at));
        }
        advance(side, &c, at + lanes, false);
        finish_vector(f, channel, at, lanes, add_columns(side, &c, at));
    }
    shift_sums(side, &c);
    finish_vector(f, channel, at, f->stride - at, add_columns(side, &c, at));
}

OW_INLINE void slide_centred_channels(size_t side, const OwChannelWindows *w)
{
    OwTaps taps = *w->taps;
    ptrdiff_t offsets[LARGEST_SIDE * LARGEST_SIDE];
    OW_EACH (i, side)
        offsets[i * side + side / 2] = taps.offsets[i * side + side / 2];
    taps.offsets = offsets;
    taps.count = side * side;
    for (size_t input = 0, channel = 0; input < w->channels; input++)
        for (size_t copy = 0; copy < w->multiplier; copy++, channel++)
            slide_centred(side, &taps, w->x + input * taps.channel_stride,
                          w->factors + channel * taps.count, &w->finish, channel);
}

static void slide(const OwChannelWindows *windows)
{
    const OwChannelWindows w = *windows;
    const size_t side = w.slide == OW_SLIDE_WEIGHTED ? w.taps->centred_side : 0;
    if (side == 3)
        slide_centred_channels(3, &w);
    else if (side == 5)
        slide_centred_channels(5, &w);
    else if (side == LARGEST_SIDE)
        slide_centred_channels(LARGEST_SIDE, &w);
    else if (w.slide == OW_SLIDE_WEIGHTED)
        slide_channels(OW_SLIDE_WEIGHTED, &w);
    else if (w.slide == OW_SLIDE_MAX)
        slide_channels(OW_SLIDE_MAX, &w);
    else
        slide_channels(OW_SLIDE_AVERAGE, &w);
}

static void stretch(const float *from, const OwBlend *blends, float *restrict to, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const float *at = from + blends[i].first, share = blends[i].share;
        to[i] = share == 0 ? at[0] : (1 - share) * at[0] + share * at[1];
    }
}

static void stretch_vectors(const float *from, const OwBlendVector *blends, float *to, size_t count)
{
    for (const OwBlendVector *b = blends; b < blends + count; b++, to += OW_VEC_LANES) {
        const OwVec shares = ow_vec_load(b->shares), own = ow_vec_pick(from + b->first, b->picks);
        const OwVec mixed =
            (1 - shares) * own + shares * ow_vec_pick(from + b->first, b->next_picks);
        ow_vec_store(to, ow_vec_select(ow_vec_equal(shares, ow_vec_zero()), own, mixed));
    }
}

static void blend(const float *first, const float *second, float share, float *to, size_t count)
{
    for (size_t i = 0; i < count; i += OW_VEC_LANES) {
        const OwMask live = ow_mask_first(count - i);
        OwVec v = ow_vec_load_masked(first + i, live);
        if (share != 0)
            v = (1 - share) * v + share * ow_vec_load_masked(second + i, live);
        ow_vec_store_masked(to + i, v, live);
    }
}

const OwImageKernels OW_ISA(ow_image_kernels) = {deal,    gather,          finish, slide,
                                                 stretch, stretch_vectors, blend};
