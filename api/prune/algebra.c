/* Blocked products and inverses. */
#include "api/prune/algebra.h"

#include "backends/cpu/gemm.h"
#include "ir/tensor.h"
#include "runtime/threads.h"

#include <math.h>
#include <string.h>

/* A task has a block of the result, and goes through it strip by strip, DEPTH rows of b at a time.
 */
enum { TASK_ROWS = 192, TASK_COLUMNS = 192, DEPTH = 256 };
enum { PIVOTS = 96 };

struct OwAlgebra {
    const OwGemmKernels *gemm;
    OwThreads *threads;
    GBytes *strips; /* One for each thread. */
};

OwAlgebra *ow_algebra_new(size_t threads, OwError **error)
{
    OwIsa isa;
    if (!ow_isa_choose(&isa, error))
        return NULL;
    const OwGemmKernels *gemm = OW_ISA_SELECT(ow_gemm_kernels, isa);
    GBytes *strips = ow_buffer_new(NULL, threads * DEPTH * gemm->strip, sizeof(float), error);
    if (!strips)
        return NULL;
    OwAlgebra *algebra = g_new(OwAlgebra, 1);
    *algebra = (OwAlgebra){gemm, threads > 1 ? ow_threads_new(threads) : NULL, strips};
    return algebra;
}

void ow_algebra_free(OwAlgebra *algebra)
{
    if (!algebra)
        return;
    ow_threads_free(algebra->threads);
    g_bytes_unref(algebra->strips);
    g_free(algebra);
}

typedef struct Product {
    const OwGemmKernels *gemm;
    float *strips;
    OwMatrix c, a, b;
    unsigned how;
} Product;

static void multiply_block(void *context, size_t item, size_t thread)
{
    const Product *p = context;
    const OwGemmKernels *gemm = p->gemm;
    const size_t across = ow_parts(p->c.columns, TASK_COLUMNS);
    const size_t top = item / across * TASK_ROWS, left = item % across * TASK_COLUMNS;
    const size_t right = MIN(left + TASK_COLUMNS, p->c.columns);
    if ((p->how & OW_MULTIPLY_UPPER) && right <= top)
        return;
    float *strip = p->strips + thread * DEPTH * gemm->strip;
    for (size_t k = 0; k < p->a.columns; k += DEPTH) {
        const size_t depth = MIN(DEPTH, p->a.columns - k);
        for (size_t at = left; at < right; at += gemm->strip) {
            const size_t width = MIN(gemm->strip, right - at), stride = p->b.stride;
            if (p->how & OW_MULTIPLY_TRANSPOSED)
                gemm->pack_transposed(p->b.data + at * stride + k, stride, strip, depth, width);
            else
                gemm->pack(p->b.data + k * stride + at, stride, strip, depth, width);
            gemm->multiply(&(OwGemmBlock){
                .m = MIN(TASK_ROWS, p->c.rows - top),
                .n = width,
                .k = depth,
                .a = p->a.data + top * p->a.stride + k,
                .a_stride = p->a.stride,
                .a_step = 1,
                .b = strip,
                .b_stride = ow_parts(width, gemm->lanes) * gemm->lanes,
                .c = p->c.data + top * p->c.stride + at,
                .c_stride = p->c.stride,
                .accumulate = k > 0 || (p->how & OW_MULTIPLY_ADD),
                .floor = -INFINITY,
            });
        }
    }
}

void ow_algebra_multiply(OwAlgebra *algebra, OwMatrix c, OwMatrix a, OwMatrix b, unsigned how)
{
    Product product = {
        algebra->gemm, (float *)g_bytes_get_data(algebra->strips, NULL), c, a, b, how};
    const size_t items = ow_parts(c.rows, TASK_ROWS) * ow_parts(c.columns, TASK_COLUMNS);
    if (algebra->threads && items > 1)
        ow_threads_run(algebra->threads, items, multiply_block, &product);
    else
        for (size_t item = 0; item < items; item++)
            multiply_block(&product, item, 0);
}

/* Gauss-Jordan elimination, in which the inverse takes the place of what is eliminated. */
static void invert_small(OwMatrix matrix)
{
    for (size_t p = 0; p < matrix.rows; p++) {
        float *pivot_row = matrix.data + p * matrix.stride;
        const float inverse = 1 / pivot_row[p];
        pivot_row[p] = 1;
        for (size_t c = 0; c < matrix.columns; c++)
            pivot_row[c] *= inverse;
        for (size_t r = 0; r < matrix.rows; r++) {
            if (r == p)
                continue;
            float *row = matrix.data + r * matrix.stride;
            const float factor = row[p];
            row[p] = 0;
            for (size_t c = 0; c < matrix.columns; c++)
                row[c] -= factor * pivot_row[c];
        }
    }
}

/* The same elimination with a block of pivots at a time. */
bool ow_algebra_invert(OwAlgebra *algebra, OwMatrix matrix, OwError **error)
{
    const size_t size = matrix.rows, most = MIN(PIVOTS, size);
    g_autofree float *room = ow_try_alloc(2 * size * most, sizeof *room, error);
    for (size_t first = 0; room && first < size; first += PIVOTS) {
        const size_t count = MIN(PIVOTS, size - first);
        const OwMatrix factors = ow_matrix(room, size, count);
        const OwMatrix scaled = ow_matrix(room + size * most, count, size);
        const OwMatrix pivots = ow_matrix_rows(factors, first, count);
        const OwMatrix pivot_rows = ow_matrix_rows(matrix, first, count);
        for (size_t r = 0; r < size; r++) {
            float *row = matrix.data + r * matrix.stride + first;
            const bool is_pivot = r >= first && r < first + count;
            for (size_t c = 0; c < count; c++) {
                factors.data[r * count + c] = is_pivot ? row[c] : -row[c];
                row[c] = r == first + c ? 1 : 0;
            }
        }
        invert_small(pivots);
        ow_algebra_multiply(algebra, scaled, pivots, pivot_rows, OW_MULTIPLY_SET);
        ow_algebra_multiply(algebra, matrix, factors, scaled, OW_MULTIPLY_ADD);
        for (size_t r = 0; r < count; r++)
            memcpy(pivot_rows.data + r * matrix.stride, scaled.data + r * size,
                   size * sizeof(float));
    }
    return room != NULL;
}
