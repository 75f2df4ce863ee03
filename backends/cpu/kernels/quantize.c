/* Quantisation of arrays and of panels. */
#include "backends/cpu/kernels/grid.h"

enum { LANES = OW_VEC_LANES, CHAINS = 4 };

static void round_floats(const OwGrid *shared, const float *from, float *to, size_t count)
{
    const OwGrid grid = *shared;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        ow_vec_store(to + i, round_to(&grid, ow_vec_load(from + i)));
    const OwMask live = ow_mask_first(count - i);
    if (i < count)
        ow_vec_store_masked(to + i, round_to(&grid, ow_vec_load_masked(from + i, live)), live);
}

static void round_panel(const OwGrid *grid, const OwPanel *panel, float *to)
{
    const size_t live = MIN(panel->width, ow_parts(panel->tokens, LANES) * LANES);
    if (live == panel->width)
        round_floats(grid, panel->data, to, panel->features * live);
    else
        for (size_t at = 0; at < panel->features * panel->width; at += panel->width)
            round_floats(grid, panel->data + at, to + at, live);
}

/* The range always holds 0, which is what a masked load leaves in the other lanes. */
OW_INLINE void widen_rows(float range[2], const float *from, size_t rows, size_t count,
                          size_t stride)
{
    OwVec low[CHAINS] = {0}, high[CHAINS] = {0};
    for (size_t r = 0; r < rows; r++, from += stride) {
        size_t i = 0;
        for (; i + (size_t)CHAINS * LANES <= count; i += (size_t)CHAINS * LANES)
            OW_EACH (c, CHAINS) {
                low[c] = ow_vec_min(ow_vec_load(from + i + c * LANES), low[c]);
                high[c] = ow_vec_max(ow_vec_load(from + i + c * LANES), high[c]);
            }
        for (; i < count; i += LANES) {
            const OwVec x = ow_vec_load_masked(from + i, ow_mask_first(count - i));
            low[0] = ow_vec_min(x, low[0]);
            high[0] = ow_vec_max(x, high[0]);
        }
    }
    OW_EACH (c, CHAINS) {
        range[0] = MIN(range[0], -ow_vec_largest(-low[c]));
        range[1] = MAX(range[1], ow_vec_largest(high[c]));
    }
}

static void widen(float range[2], const float *from, size_t count)
{
    widen_rows(range, from, 1, count, 0);
}

static void widen_panel(float range[2], const OwPanel *panel)
{
    if (panel->tokens == panel->width)
        widen(range, panel->data, panel->features * panel->width);
    else
        widen_rows(range, panel->data, panel->features, panel->tokens, panel->width);
}

static void encode(const OwGrid *shared, const float *from, uint8_t *to, size_t count)
{
    typedef uint8_t Bytes __attribute__((vector_size(LANES)));
    const OwGrid grid = *shared;
    for (size_t i = 0; i < count; i += LANES) {
        const OwVecInt codes =
            codes_of(&grid, ow_vec_load_masked(from + i, ow_mask_first(count - i)));
        const Bytes bytes = __builtin_convertvector(codes, Bytes);
        if (count - i >= LANES)
            memcpy(to + i, &bytes, LANES);
        else
            memcpy(to + i, &bytes, count - i);
    }
}

const OwQuantizeKernels OW_ISA(ow_quantize_kernels) = {round_floats, round_panel, widen,
                                                       widen_panel, encode};
