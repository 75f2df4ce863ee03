/* Sums that stay in registers: how the products fill them and where they go afterwards. */
#ifndef OW_BACKENDS_CPU_KERNELS_SUMS_H
#define OW_BACKENDS_CPU_KERNELS_SUMS_H

#include "backends/cpu/simd/vec.h"
#include "backends/cpu/tile.h"

enum { MAX_ROWS = 16, MAX_VECTORS = 4 };

/* The `rows` and `vectors` of these functions are constants wherever they are inlined. */
typedef struct Sums {
    OwVec at[MAX_ROWS][MAX_VECTORS];
} Sums;

typedef float Quad __attribute__((vector_size(16), aligned(4), may_alias));

OW_INLINE size_t vectors_for(size_t tokens)
{
    return ow_parts(tokens, OW_VEC_LANES);
}

/* Four of them in one load, and in as few instructions as can be. */
OW_INLINE void load_fields(const uint16_t from[4], size_t fields[4])
{
    uint64_t word;
    memcpy(&word, from, sizeof word);
    OW_EACH (i, 4) {
        OW_PIN(word);
        fields[i] = i < 3 ? (uint16_t)word : word;
        OW_PIN(fields[i]);
        word >>= 16;
    }
}

/* `call`, but to be read only now: what the optimiser kept ready during a loop would push sums out
 * of the registers. */
OW_INLINE const OwTileCall *afresh(const OwTileCall *call)
{
    __asm__ volatile("" : "+r"(call));
    return call;
}

OW_INLINE void clear_sums(Sums *sums, size_t rows, size_t vectors)
{
    OW_EACH (r, rows)
        OW_EACH (v, vectors)
            sums->at[r][v] = ow_vec_zero();
}

/* sums[r] += a[r * a_stride] * x */
OW_INLINE void add_outer_product(Sums *sums, size_t rows, size_t vectors, const float *a,
                                 size_t a_stride, const float *x)
{
    OwVec operand[MAX_VECTORS];
    OW_EACH (v, vectors) {
        operand[v] = ow_vec_load(x + v * OW_VEC_LANES);
        OW_PIN_VECTOR(operand[v]);
    }
    OW_EACH (r, rows) {
        const OwVec factor = ow_vec_splat(a[r * a_stride]);
        OW_EACH (v, vectors)
            sums->at[r][v] = ow_vec_fma(factor, operand[v], sums->at[r][v]);
    }
}

/* A row's address, computed once. Left to itself, the optimiser computes one for each vector and
 * keeps those on the stack. */
OW_INLINE float *row_at(const float *first, size_t index, size_t stride)
{
    float *row = (float *)first + index * stride;
    OW_PIN(row);
    return row;
}

OW_INLINE void add_rows(Sums *sums, size_t rows, size_t vectors, const float *from,
                        const size_t *index, size_t stride)
{
    OW_EACH (r, rows) {
        const float *row = row_at(from, index[r], stride);
        OW_EACH (v, vectors)
            sums->at[r][v] += ow_vec_load(row + v * OW_VEC_LANES);
    }
}

OW_INLINE void prefetch_rows(size_t rows, size_t vectors, const float *from, const size_t *index,
                             size_t stride)
{
    OW_EACH (r, rows)
        OW_EACH (line, ow_parts(vectors * OW_VEC_LANES, OW_LINE_FLOATS))
            __builtin_prefetch(from + index[r] * stride + line * OW_LINE_FLOATS, 0, 2);
}

/* Completes the tile's rows `index`, from token `first` on. All are read before any is written,
 * since one may repeat. Adding the earlier tiles' sums last hides their way from the L2 cache. */
OW_INLINE void finish_rows(const OwTileCall *shared, Sums *sums, size_t rows, size_t vectors,
                           const size_t *index, size_t first)
{
    const OwTileCall copy = *shared, *call = &copy;
    if (call->resumes)
        add_rows(sums, rows, vectors, call->y + first, index, call->y_stride);
    if (call->factors)
        OW_EACH (r, rows) {
            const float offset = call->offsets ? call->offsets[index[r]] : 0;
            OW_EACH (v, vectors)
                sums->at[r][v] = (sums->at[r][v] + offset) * call->factors[index[r]];
        }
    if (call->bias)
        OW_EACH (r, rows)
            OW_EACH (v, vectors)
                sums->at[r][v] += call->bias[index[r]];
    if (call->addend)
        add_rows(sums, rows, vectors, call->addend + first, index, call->y_stride);
    if (call->clamps)
        OW_EACH (r, rows)
            OW_EACH (v, vectors)
                sums->at[r][v] =
                    ow_vec_clamp(sums->at[r][v], ow_vec_splat(call->low), ow_vec_splat(call->high));
    OW_EACH (r, rows) {
        float *row = row_at(call->y + first, index[r], call->y_stride);
        OW_EACH (v, vectors)
            ow_vec_store(row + v * OW_VEC_LANES, sums->at[r][v]);
    }
    if (!call->prefetches)
        return;
    prefetch_rows(rows, vectors, call->y + first + call->width, index, call->y_stride);
    if (call->addend)
        prefetch_rows(rows, vectors, call->addend + first + call->width, index, call->y_stride);
}

/* For one token: completes as many of the rows from `row` on as the tile has, with one in each
 * lane. */
OW_INLINE void finish_token(const OwTileCall *call, size_t row, OwVec sums)
{
    const OwMask live = ow_mask_first(call->rows - row);
    if (call->resumes)
        sums += ow_vec_load_masked(call->y + row, live);
    if (call->offsets)
        sums += ow_vec_load_masked(call->offsets + row, live);
    if (call->factors)
        sums *= ow_vec_load_masked(call->factors + row, live);
    if (call->bias)
        sums += ow_vec_load_masked(call->bias + row, live);
    if (call->addend)
        sums += ow_vec_load_masked(call->addend + row, live);
    if (call->clamps)
        sums = ow_vec_clamp(sums, ow_vec_splat(call->low), ow_vec_splat(call->high));
    ow_vec_store_masked(call->y + row, sums, live);
}

/* Completes all rows, from an array of OW_TILE_ROWS sums. */
OW_INLINE void finish_token_rows(const OwTileCall *call, const float *sums)
{
    for (size_t row = 0; row < call->rows; row += OW_VEC_LANES)
        finish_token(call, row, ow_vec_load(sums + row));
}

#endif
