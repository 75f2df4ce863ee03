/* A tile of unstructured sparse weights times a panel. */
#include "backends/cpu/kernels/sums.h"

enum { PREFETCH_BYTES = 4096 };

OW_INLINE void multiply_panel(const OwTileCall *shared, size_t rows, size_t vectors)
{
    const OwTileCall call = *shared;
    for (const OwRun *run = call.tile; run->groups;) {
        const size_t steps = run->steps;
        const OwGroup *group = (const OwGroup *)(run + 1);
        for (size_t left = run->groups; left; left--) {
            Sums sums;
            clear_sums(&sums, rows, vectors);
            size_t index[4], offsets[4];
            const OwStep *step = (const OwStep *)(group + 1);
            for (const OwStep *end = step + steps; step != end; step++) {
                __builtin_prefetch((const char *)step + PREFETCH_BYTES / vectors);
                load_fields(step->offsets, offsets);
                const OwVec weights = ow_vec_load_quad(step->weights);
                OW_EACH (e, 4) {
                    const float *x = call.x + offsets[e];
                    OW_PIN(x);
                    const OwVec weight = ow_vec_splat_lane(weights, e);
                    OW_EACH (v, vectors)
                        sums.at[e % rows][v] = ow_vec_fma(weight, ow_vec_load(x + v * OW_VEC_LANES),
                                                          sums.at[e % rows][v]);
                }
            }
            load_fields(group->rows, index);
            finish_rows(&call, &sums, rows, vectors, index, 0);
            group = (const OwGroup *)step;
        }
        run = (const OwRun *)group;
    }
}

static void panel(const OwTileCall *call)
{
    const size_t rows = ow_tile_group_rows(OW_VEC_REGISTERS, call->width / OW_VEC_LANES);
    const size_t fewest_rows = ow_tile_group_rows(OW_VEC_REGISTERS, MAX_VECTORS);
    OW_EACH (v, MAX_VECTORS) {
        if (vectors_for(call->tokens) != v + 1)
            continue;
        if (rows == fewest_rows || v >= 2)
            multiply_panel(call, fewest_rows, v + 1);
        else
            multiply_panel(call, 4, v + 1);
    }
}

OW_INLINE Quad step_products(const OwStep *step, const float *x)
{
    size_t at[4];
    load_fields(step->offsets, at);
    return *(const Quad *)step->weights * (Quad){x[at[0]], x[at[1]], x[at[2]], x[at[3]]};
}

static void token(const OwTileCall *shared)
{
    const OwTileCall call = *shared;
    float sums[OW_TILE_ROWS] = {0};
    for (const OwRun *run = call.tile; run->groups;) {
        const size_t steps = run->steps;
        const OwGroup *group = (const OwGroup *)(run + 1);
        for (size_t left = run->groups; left; left--) {
            const OwStep *step = (const OwStep *)(group + 1), *end = step + steps;
            Quad even = {0}, odd = {0};
            for (; end - step >= 2; step += 2) {
                __builtin_prefetch((const char *)step + PREFETCH_BYTES);
                even += step_products(step, call.x);
                odd += step_products(step + 1, call.x);
            }
            if (step != end)
                even += step_products(step, call.x);
            OW_EACH (r, 4)
                sums[group->rows[r]] = (even + odd)[r];
            group = (const OwGroup *)end;
        }
        run = (const OwRun *)group;
    }
    finish_token_rows(&call, sums);
}

const OwTileKernels OW_ISA(ow_sparse_tile_kernels) = {panel, token};
