/* A tile of sparse weights times one token, with a permutation in place of a gather. */
#include "backends/cpu/kernels/sums.h"

enum { LANES = OW_VEC_LANES, CHAINS = 2, PREFETCH_BYTES = 2048 };

typedef struct Step {
    uint32_t window;
    uint8_t picks[LANES];
    float weights[LANES];
} Step;

OW_INLINE OwVec add_step(const Step *step, const float *x, OwVec sum)
{
    return ow_vec_fma(ow_vec_load(step->weights), ow_vec_pick(x + step->window, step->picks), sum);
}

static void token(const OwTileCall *shared)
{
    const OwTileCall call = *shared;
    const uint32_t *count = call.tile;
    for (size_t row = 0; row < call.rows; row += LANES) {
        const Step *step = (const Step *)(count + 1), *end = step + *count;
        OwVec sums[CHAINS] = {0};
        for (; end - step >= CHAINS; step += CHAINS) {
            OW_EACH (line, ow_parts(CHAINS * sizeof *step, 64))
                __builtin_prefetch((const char *)step + PREFETCH_BYTES + 64 * line);
            OW_EACH (c, CHAINS)
                sums[c] = add_step(step + c, call.x, sums[c]);
        }
        if (step != end)
            sums[0] = add_step(step, call.x, sums[0]);
        finish_token(&call, row, sums[0] + sums[1]);
        count = (const uint32_t *)end;
    }
}

const OwTileKernels OW_ISA(ow_window_tile_kernels) = {NULL, token};
