/* A tile of weights that were pruned in blocks of four outputs, times a panel. Each load of the
 * panel serves four rows. */
#include "backends/cpu/kernels/sums.h"

enum { PREFETCH_BYTES = 1024, TOKEN_PREFETCH_BYTES = 2048, PASS_VECTORS = OW_VEC_REGISTERS / 8 };

OW_INLINE void multiply_group(const OwTileCall *call, const OwGroup *group, size_t steps,
                              size_t vectors, size_t first)
{
    Sums sums;
    clear_sums(&sums, 4, vectors);
    const OwBlockStep *step = (const OwBlockStep *)(group + 1);
    for (const OwBlockStep *end = step + steps; step != end; step++) {
        __builtin_prefetch((const char *)step + PREFETCH_BYTES);
        add_outer_product(&sums, 4, vectors, step->weights, 1, call->x + first + step->offset);
    }
    const size_t row = group->rows[0], index[4] = {row, row + 1, row + 2, row + 3};
    finish_rows(call, &sums, 4, vectors, index, first);
}

OW_INLINE void multiply_token(const OwTileCall *call, const OwGroup *group, size_t steps, float *to)
{
    const OwBlockStep *step = (const OwBlockStep *)(group + 1);
    Quad sums[4] = {0};
    for (; steps >= 4; steps -= 4, step += 4) {
        __builtin_prefetch((const char *)step + TOKEN_PREFETCH_BYTES);
        OW_EACH (i, 4)
            sums[i] += *(const Quad *)step[i].weights * call->x[step[i].offset];
    }
    for (; steps; steps--, step++)
        sums[0] += *(const Quad *)step->weights * call->x[step->offset];
    *(Quad *)(to + group->rows[0]) = (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* No `vectors` stands for one token, whose sums are left in `token_sums`. */
OW_INLINE void multiply(const OwTileCall *shared, size_t vectors, float *token_sums)
{
    const OwTileCall call = *shared;
    for (const OwRun *run = call.tile; run->groups;) {
        const size_t steps = run->steps;
        const OwGroup *group = (const OwGroup *)(run + 1);
        for (size_t left = run->groups; left; left--) {
            if (vectors == 0)
                multiply_token(&call, group, steps, token_sums);
            else
                multiply_group(&call, group, steps, MIN(vectors, PASS_VECTORS), 0);
            if (vectors > PASS_VECTORS)
                multiply_group(&call, group, steps, vectors - PASS_VECTORS,
                               (size_t)PASS_VECTORS * OW_VEC_LANES);
            group = (const OwGroup *)((const OwBlockStep *)(group + 1) + steps);
        }
        run = (const OwRun *)group;
    }
}

static void panel(const OwTileCall *call)
{
    OW_EACH (v, MAX_VECTORS)
        if (vectors_for(call->tokens) == v + 1)
            multiply(call, v + 1, NULL);
}

static void token(const OwTileCall *call)
{
    float sums[OW_TILE_ROWS] = {0};
    multiply(call, 0, sums);
    finish_token_rows(call, sums);
}

const OwTileKernels OW_ISA(ow_block_tile_kernels) = {panel, token};
