/* The kernels of the dense row-major product. Strides are in elements. */
#ifndef OW_BACKENDS_CPU_GEMM_H
#define OW_BACKENDS_CPU_GEMM_H

#include "backends/cpu/isa.h"

G_BEGIN_DECLS

/* c[m, n] = max(floor, c or bias, plus a[m, k] b[k, n]), for a strip of n <= `strip` columns. */
typedef struct OwGemmBlock {
    size_t m, n, k;
    const float *a;
    size_t a_stride, a_step; /* From row to row, and from column to column. */
    const float *b;          /* Each row can be read up to a multiple of `lanes`. */
    size_t b_stride;
    float *c;
    size_t c_stride;
    bool accumulate;
    const float *bias; /* Or NULL. Not read when accumulating. */
    float floor;
    /* The blocks that read the same `a` share the prefetching of the next. This one's part starts
     * at `ahead`. Nothing is prefetched if `sharers` is 0. */
    const float *ahead;
    size_t sharers;
} OwGemmBlock;

typedef struct OwGemmKernels {
    size_t lanes, strip;
    void (*multiply)(const OwGemmBlock *block);
    /* Copies rows of n floats to rows of n rounded up to `lanes`, which zeros complete. */
    void (*pack)(const float *from, size_t stride, float *to, size_t rows, size_t n);
    /* The same for a matrix that is stored as n rows, each of `rows` floats. */
    void (*pack_transposed)(const float *from, size_t stride, float *to, size_t rows, size_t n);
    /* y[i] = the dot product of x[0..k) with row `picks[i]`, or row i if that is NULL, of `rows`,
     * which is row-major with k columns. */
    void (*dots)(const float *x, const float *rows, size_t k, const uint32_t *picks, float *y,
                 size_t count);
} OwGemmKernels;

OW_ISA_DECLARE(OwGemmKernels, ow_gemm_kernels);

G_END_DECLS

#endif
