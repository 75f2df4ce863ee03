/* Kernels that move elements without looking at them. Strides are in elements. */
#ifndef OW_BACKENDS_CPU_COPY_H
#define OW_BACKENDS_CPU_COPY_H

#include "backends/cpu/isa.h"

G_BEGIN_DECLS

typedef struct OwCopyKernels {
    /* to[i] = from[i * step] for i < count, with elements of `size` bytes: 1, 2, 4 or 8. */
    void (*strided)(size_t size, const void *from, ptrdiff_t step, void *to, size_t count);
    /* to[r][c] = from[r * row_step + c * step], where `step` is 0 or 1. Up to OW_BUFFER_ALIGNMENT
     * bytes past the end of `to` may be written. */
    void (*spread)(size_t size, const void *from, ptrdiff_t row_step, ptrdiff_t step, void *to,
                   size_t rows, size_t columns);
    /* to[c][r] = from[r][c], for any elements of four bytes. */
    void (*transpose)(const float *from, ptrdiff_t from_stride, float *to, size_t to_stride,
                      size_t rows, size_t columns);
} OwCopyKernels;

OW_ISA_DECLARE(OwCopyKernels, ow_copy_kernels);

G_END_DECLS

#endif
