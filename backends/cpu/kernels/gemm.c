/* A register tile that reads its left operand in place, so tall activations are never copied. */
#include "backends/cpu/gemm.h"

#include "backends/cpu/simd/vec.h"

/* A tile of one vector needs more rows to keep the multipliers busy. */
enum { ROWS = 6, TALL_ROWS = 8, VECTORS = OW_VEC_REGISTERS / 8, DOTS = 4 };

OW_INLINE void tile_step(size_t rows, size_t vectors, OwVec sums[TALL_ROWS][VECTORS],
                         const float *const a[TALL_ROWS], size_t at, const float *b)
{
    OwVec right[VECTORS];
    OW_EACH (v, vectors)
        right[v] = ow_vec_load(b + v * OW_VEC_LANES);
    OW_EACH (r, rows) {
        const OwVec left = ow_vec_splat(a[r][at]);
        OW_EACH (v, vectors)
            sums[r][v] = ow_vec_fma(left, right[v], sums[r][v]);
    }
}

OW_INLINE void store_row(size_t vectors, const OwGemmBlock *block, const OwVec sums[VECTORS],
                         float *c, OwMask last)
{
    const float *base = block->accumulate ? c : block->bias;
    const OwVec floor = ow_vec_splat(block->floor);
    OW_EACH (v, vectors) {
        const size_t at = v * OW_VEC_LANES;
        const bool whole = v + 1 < vectors || block->n % OW_VEC_LANES == 0;
        OwVec sum = sums[v];
        if (block->accumulate || block->bias)
            sum += whole ? ow_vec_load(base + at) : ow_vec_load_masked(base + at, last);
        sum = ow_vec_max(floor, sum);
        if (whole)
            ow_vec_store(c + at, sum);
        else
            ow_vec_store_masked(c + at, sum, last);
    }
}

/* Where fewer than `rows` are left, the last is computed again and not stored. */
OW_INLINE void tile(size_t rows, size_t vectors, const OwGemmBlock *block, size_t first)
{
    const size_t left = block->m - first, step = block->a_step, stride = block->b_stride;
    const float *a[TALL_ROWS];
    OwVec sums[TALL_ROWS][VECTORS];
    OW_EACH (r, rows) {
        a[r] = block->a + (first + MIN(r, left - 1)) * block->a_stride;
        OW_EACH (v, vectors)
            sums[r][v] = ow_vec_zero();
    }
    OW_EACH (r, rows)
        __builtin_prefetch(block->c + (first + MIN(r, left - 1)) * block->c_stride, 1);
    const float *b = block->b;
    const size_t pace = block->sharers ? ow_parts(rows * sizeof(float), block->sharers) : 0;
    const char *ahead =
        pace ? (const char *)(block->ahead + first * block->k / block->sharers) : (const char *)b;
#pragma GCC unroll 2
    for (size_t k = block->k, at = 0; k; k--, at += step, b += stride, ahead += pace) {
        __builtin_prefetch(ahead, 0, 2);
        tile_step(rows, vectors, sums, a, at, b);
    }
    const OwMask last = ow_mask_first(block->n - (vectors - 1) * OW_VEC_LANES);
    OW_EACH (r, rows)
        if (r < left)
            store_row(vectors, block, sums[r], block->c + (first + r) * block->c_stride, last);
}

OW_INLINE void tiles(size_t vectors, const OwGemmBlock *block)
{
    size_t row = 0;
    for (; vectors == 1 && row + ROWS < block->m; row += TALL_ROWS)
        tile(TALL_ROWS, 1, block, row);
    for (; row + ROWS / 2 < block->m; row += ROWS)
        tile(ROWS, vectors, block, row);
    if (row + 1 < block->m)
        tile(ROWS / 2, vectors, block, row);
    else if (row < block->m)
        tile(1, vectors, block, row);
}

static void multiply(const OwGemmBlock *block)
{
    const OwGemmBlock own = *block; /* Which no store can alias. */
    OW_EACH (v, VECTORS)
        if ((own.n - 1) / OW_VEC_LANES == v)
            tiles(v + 1, &own);
}

static void pack(const float *from, size_t stride, float *to, size_t rows, size_t n)
{
    const size_t whole = n / OW_VEC_LANES * OW_VEC_LANES;
    const OwMask last = ow_mask_first(n - whole);
    for (size_t r = 0; r < rows; r++, from += stride) {
        for (size_t i = 0; i < whole; i += OW_VEC_LANES, to += OW_VEC_LANES)
            ow_vec_store(to, ow_vec_load(from + i));
        if (whole < n) {
            ow_vec_store(to, ow_vec_load_masked(from + whole, last));
            to += OW_VEC_LANES;
        }
    }
}

static void pack_transposed(const float *from, size_t stride, float *to, size_t rows, size_t n)
{
    const size_t width = ow_parts(n, OW_VEC_LANES) * OW_VEC_LANES;
    for (size_t c = 0; c < n; c += OW_VEC_LANES) {
        for (size_t r = 0; r < rows; r += OW_VEC_LANES) {
            const OwMask live = ow_mask_first(rows - r);
            OwVec block[OW_VEC_LANES];
            OW_EACH (i, OW_VEC_LANES)
                block[i] = c + i < n ? ow_vec_load_masked(from + (c + i) * stride + r, live)
                                     : ow_vec_zero();
            ow_vec_transpose(block);
            OW_EACH (i, OW_VEC_LANES)
                if (r + i < rows)
                    ow_vec_store(to + (r + i) * width + c, block[i]);
        }
    }
}

static void dots(const float *x, const float *rows, size_t k, const uint32_t *picks, float *y,
                 size_t count)
{
    const size_t whole = k / OW_VEC_LANES * OW_VEC_LANES;
    const OwMask last = ow_mask_first(k - whole);
    for (size_t first = 0; first < count; first += DOTS) {
        const float *row[DOTS];
        OwVec sums[DOTS];
        OW_EACH (d, DOTS) {
            const size_t i = MIN(first + d, count - 1);
            row[d] = rows + (picks ? picks[i] : i) * k;
            sums[d] = ow_vec_zero();
        }
        for (size_t at = 0; at < whole; at += OW_VEC_LANES)
            OW_EACH (d, DOTS)
                sums[d] = ow_vec_fma(ow_vec_load(x + at), ow_vec_load(row[d] + at), sums[d]);
        if (whole < k)
            OW_EACH (d, DOTS)
                sums[d] = ow_vec_fma(ow_vec_load_masked(x + whole, last),
                                     ow_vec_load_masked(row[d] + whole, last), sums[d]);
        OW_EACH (d, DOTS)
            if (first + d < count)
                y[first + d] = ow_vec_sum(sums[d]);
    }
}

const OwGemmKernels OW_ISA(ow_gemm_kernels) = {
    OW_VEC_LANES, (size_t)VECTORS *OW_VEC_LANES, multiply, pack, pack_transposed, dots,
};
