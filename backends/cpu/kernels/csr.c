/* A run-time sparse matrix times a dense one. Memory latency is the limit, so each row of the
 * result stays in registers while the rows of x that later entries name are prefetched. */
#include "backends/cpu/csr.h"

#include "backends/cpu/simd/vec.h"

#include <math.h>

enum { NARROW = 8, WIDE = 16 };
/* The lines that are on their way at one time, and the products that times_vector buffers. Without
 * AVX-512 the L1 cache is smaller, and would drop more lines before they are read. */
enum { LINES_AHEAD = OW_VEC_LANES == 16 ? 256 : 128, MOST_AHEAD = 96, BATCH = 2048 };

OW_INLINE void prefetch_row(size_t vectors, const float *row, size_t width, bool aligned)
{
    OW_EACH (line, (vectors * sizeof(OwVec) + OW_LINE_BYTES - 1) / OW_LINE_BYTES)
        __builtin_prefetch((const char *)row + line * OW_LINE_BYTES);
    if (!aligned)
        __builtin_prefetch(row + width - 1);
}

/* The last of several vectors overlaps the one before, so that it needs no mask. */
OW_INLINE size_t part_start(size_t v, size_t vectors, size_t width)
{
    return v + 1 < vectors ? v * OW_VEC_LANES : width - OW_VEC_LANES;
}

OW_INLINE OwVec load_part(size_t v, size_t vectors, const float *row, size_t width)
{
    return vectors == 1 ? ow_vec_load_masked(row, ow_mask_first(width))
                        : ow_vec_load(row + part_start(v, vectors, width));
}

/* The columns [first, first + width) of the result, which take `vectors` vectors. */
OW_INLINE void strip(size_t vectors, const OwRowProduct *p, size_t first, size_t width)
{
    const uint32_t *columns = p->rows.columns;
    const size_t n = p->n, ahead = MIN(MOST_AHEAD, (size_t)LINES_AHEAD * OW_LINE_BYTES /
                                                       (vectors * sizeof(OwVec)));
    const size_t total = p->rows.starts[p->rows.count];
    const size_t prefetched = p->prefetch && total > ahead ? total - ahead : 0;
    const float *x = p->x + first;
    const bool aligned = ((uintptr_t)x | n * sizeof *x) % OW_LINE_BYTES == 0;
    float *y = p->y + first;

    for (size_t r = p->begin, e = p->rows.starts[r]; r < p->end; r++, y += p->y_stride) {
        OwVec sums[WIDE];
        OW_EACH (v, vectors)
            sums[v] = ow_vec_zero();
        for (const size_t end = p->rows.starts[r + 1]; e < end; e++) {
            if (e < prefetched)
                prefetch_row(vectors, x + columns[e + ahead] * n, width, aligned);
            const float *row = x + columns[e] * n;
            const OwVec value = ow_vec_splat(p->rows.values[e]);
            OW_EACH (v, vectors)
                sums[v] = ow_vec_fma(value, load_part(v, vectors, row, width), sums[v]);
        }
        OW_EACH (v, vectors) {
            if (p->bias)
                sums[v] += load_part(v, vectors, p->bias + first, width);
            const OwVec sum = ow_vec_max(ow_vec_splat(p->floor), sums[v]);
            if (p->stream)
                ow_vec_stream(y + v * OW_VEC_LANES, sum);
            else if (vectors > 1)
                ow_vec_store(y + part_start(v, vectors, width), sum);
            else
                ow_vec_store_masked(y, sum, ow_mask_first(width));
        }
    }
}

static void times_matrix(const OwRowProduct *product)
{
    const OwRowProduct p = *product; /* Which no store can alias. */
    for (size_t first = 0, width; first < p.n; first += width) {
        const size_t needed = (p.n - first + OW_VEC_LANES - 1) / OW_VEC_LANES;
        const size_t vectors = needed >= WIDE ? WIDE : MIN(needed, NARROW);
        width = MIN(vectors * OW_VEC_LANES, p.n - first);
        if (vectors > NARROW)
            strip(WIDE, &p, first, width);
        OW_EACH (v, NARROW)
            if (vectors == v + 1)
                strip(v + 1, &p, first, width);
    }
    if (p.stream)
        ow_vec_stream_fence();
}

static void multiply_entries(const OwRowProduct *p, size_t begin, size_t end, float *products)
{
    const uint32_t *columns = p->rows.columns;
    const float *values = p->rows.values, *x = p->x;
    for (size_t e = begin; e < end; e++) {
        size_t column = columns[e];
        OW_PIN(column); /* Gather instructions are slower than this. */
        products[e - begin] = values[e] * x[column];
    }
}

/* Up to two vectors' worth take no branch that depends on the count. */
OW_INLINE OwVec add_products(const float *products, size_t count, OwVec sum)
{
    for (; count > 2 * (size_t)OW_VEC_LANES; count -= OW_VEC_LANES, products += OW_VEC_LANES)
        sum += ow_vec_load(products);
    const size_t rest = count - MIN(count, OW_VEC_LANES);
    return sum + (ow_vec_load_masked(products, ow_mask_first(count)) +
                  ow_vec_load_masked(products + OW_VEC_LANES, ow_mask_first(rest)));
}

OW_INLINE void finish_element(const OwRowProduct *p, size_t row, OwVec sum)
{
    const float y = ow_vec_sum(sum) + (p->bias ? *p->bias : 0);
    p->y[row - p->begin] = y < p->floor ? p->floor : y;
}

/* Multiplies the entries of many rows in one loop and sums each row afterwards, so that short rows
 * cost no mispredicted branch. */
static void times_vector(const OwRowProduct *p)
{
    const uint32_t *starts = p->rows.starts;
    float products[BATCH + 2 * OW_VEC_LANES];
    for (size_t r = p->begin; r < p->end;) {
        const size_t first = starts[r];
        size_t end = r;
        while (end < p->end && starts[end + 1] - first <= BATCH)
            end++;
        if (end == r) {
            OwVec sum = ow_vec_zero();
            for (size_t e = first, count; e < starts[r + 1]; e += count) {
                count = MIN(BATCH, starts[r + 1] - e);
                multiply_entries(p, e, e + count, products);
                sum += add_products(products, count, ow_vec_zero());
            }
            finish_element(p, r++, sum);
            continue;
        }
        multiply_entries(p, first, starts[end], products);
        for (; r < end; r++)
            finish_element(p, r,
                           add_products(products + (starts[r] - first), starts[r + 1] - starts[r],
                                        ow_vec_zero()));
    }
}

static void pool(const OwRowProduct *product, float sign)
{
    enum { VECTORS = 4 };
    const OwRowProduct p = *product;
    for (size_t r = p.begin; r < p.end; r++) {
        for (size_t first = 0; first < p.n; first += (size_t)VECTORS * OW_VEC_LANES) {
            OwMask live[VECTORS];
            OwVec most[VECTORS];
            OW_EACH (v, VECTORS) {
                live[v] = ow_mask_first(p.n - MIN(p.n, first + v * OW_VEC_LANES));
                most[v] = ow_vec_splat(-INFINITY);
            }
            for (size_t e = p.rows.starts[r]; e < p.rows.starts[r + 1]; e++)
                OW_EACH (v, VECTORS) {
                    const float *x = p.x + p.rows.columns[e] * p.n + first + v * OW_VEC_LANES;
                    const OwVec next = sign * ow_vec_load_masked(x, live[v]);
                    most[v] =
                        ow_vec_select(ow_vec_equal(next, next), ow_vec_max(next, most[v]), next);
                }
            OW_EACH (v, VECTORS)
                ow_vec_store_masked(p.y + (r - p.begin) * p.n + first + v * OW_VEC_LANES,
                                    sign * most[v], live[v]);
        }
    }
}

OW_INLINE bool narrow_from(OwDtype dtype, const void *from, uint64_t shift, uint64_t size,
                           uint32_t *restrict to, size_t count)
{
    uint64_t outside = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t given =
            dtype == OW_I64 ? ((const int64_t *)from)[i] : ((const int32_t *)from)[i];
        const uint64_t index = (uint64_t)given + (given < 0 ? shift : 0);
        outside |= index | (size - 1 - index);
        to[i] = (uint32_t)index;
    }
    return outside >> 63 == 0;
}

static bool narrow(OwDtype dtype, const void *from, uint64_t shift, uint64_t size, uint32_t *to,
                   size_t count)
{
    return dtype == OW_I64 ? narrow_from(OW_I64, from, shift, size, to, count)
                           : narrow_from(OW_I32, from, shift, size, to, count);
}

const OwCsrKernels OW_ISA(ow_csr_kernels) = {narrow, times_matrix, times_vector, pool};
