/* A tile of dense weights times a panel. */
#include "backends/cpu/kernels/sums.h"

enum {
    GROUP = OW_DENSE_GROUP,
    SUMS = OW_VEC_REGISTERS * 3 / 4,
    PASS_VECTORS = OW_VEC_REGISTERS / 8,
    TOKEN_PREFETCH = 512
};

/* The rows from `row` on, of which the tile may lack some, and the tokens from `first` on. Each
 * pass fetches its share of the next group. */
OW_INLINE void multiply_pass(const OwTileCall *call, size_t row, size_t rows, size_t vectors,
                             size_t first)
{
    const float *group = (const float *)call->tile + row / GROUP * call->group_stride;
    const float *ahead = group + call->group_stride + row % GROUP * call->columns;
    const float *w = group + row % GROUP, *x = call->x + first;
    Sums sums;
    clear_sums(&sums, rows, vectors);
#pragma GCC unroll 2
    for (size_t k = call->columns; k; k--, w += GROUP, x += call->width, ahead += rows) {
        __builtin_prefetch(ahead);
        add_outer_product(&sums, rows, vectors, w, 1, x);
    }
    call = afresh(call);
    size_t index[MAX_ROWS];
    OW_EACH (r, rows)
        index[r] = MIN(row + r, call->rows - 1);
    finish_rows(call, &sums, rows, vectors, index, first);
}

/* A group takes as few passes as there are registers for: 16, 8 + 8 or 6 + 5 + 5 rows. */
OW_INLINE void multiply_group(const OwTileCall *call, size_t row, size_t vectors, size_t first)
{
    const size_t passes = ow_parts(GROUP * vectors, SUMS), rows = GROUP / passes;
    size_t r = 0;
    if (GROUP % passes) {
        multiply_pass(call, row, rows + 1, vectors, first);
        r = rows + 1;
    }
    for (; r < MIN(GROUP, call->rows - row); r += rows)
        multiply_pass(call, row + r, rows, vectors, first);
}

static void panel(const OwTileCall *call)
{
    const size_t vectors = vectors_for(call->tokens);
    for (size_t row = 0; row < call->rows; row += GROUP)
        for (size_t done = 0; done < vectors; done += PASS_VECTORS)
            OW_EACH (v, PASS_VECTORS)
                if (MIN(vectors - done, PASS_VECTORS) == v + 1)
                    multiply_group(call, row, v + 1, done * OW_VEC_LANES);
}

static void token(const OwTileCall *shared)
{
    enum { VECTORS = GROUP / OW_VEC_LANES, CHAINS = OW_VEC_LANES / 2 };
    const OwTileCall call = *shared;
    for (size_t row = 0; row < call.rows; row += GROUP) {
        const float *w = (const float *)call.tile + row / GROUP * call.group_stride;
        Sums sums;
        clear_sums(&sums, CHAINS, VECTORS);
        size_t k = 0;
        for (; k + CHAINS <= call.columns; k += CHAINS)
            OW_EACH (c, CHAINS) {
                __builtin_prefetch(w + (k + c) * GROUP + TOKEN_PREFETCH);
                OW_EACH (v, VECTORS)
                    sums.at[c][v] +=
                        call.x[k + c] * ow_vec_load(w + (k + c) * GROUP + v * OW_VEC_LANES);
            }
        for (; k < call.columns; k++)
            add_outer_product(&sums, 1, VECTORS, call.x + k, 0, w + k * GROUP);
        OW_EACH (v, VECTORS) {
            OW_EACH (c, CHAINS - 1)
                sums.at[0][v] += sums.at[c + 1][v];
            if (row + v * OW_VEC_LANES < call.rows)
                finish_token(&call, row + v * OW_VEC_LANES, sums.at[0][v]);
        }
    }
}

const OwTileKernels OW_ISA(ow_dense_tile_kernels) = {panel, token};
