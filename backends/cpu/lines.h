/* Kernels along one axis of a row-major f32 tensor. */
#ifndef OW_BACKENDS_CPU_LINES_H
#define OW_BACKENDS_CPU_LINES_H

#include "backends/cpu/isa.h"

G_BEGIN_DECLS

typedef enum OwFold {
    OW_FOLD_SUM,
    OW_FOLD_MEAN,
    OW_FOLD_SQUARES,
    OW_FOLD_L1,
    OW_FOLD_L2,
    OW_FOLD_MAX,
    OW_FOLD_MIN,
} OwFold;

/* `count` lines of `length` elements each. If `stride` is 1 each line is contiguous, and the next
 * follows it. Otherwise its elements are `stride` apart, and the next line starts one further on.
 */
typedef struct OwLines {
    const float *x;
    float *y; /* Laid out as `x`; for `fold`, one element for each line. */
    size_t count, length, stride;
} OwLines;

typedef struct OwLineKernels {
    void (*fold)(const OwLines *lines, OwFold fold);
    void (*softmax)(const OwLines *lines, bool logarithm);
    /* Softmax of one contiguous line that has `absent` more elements of the value `fill`. Returns
     * what each of those gets, and stores by how much the others exceed that. */
    float (*softmax_entries)(const OwLines *line, size_t absent, float fill);
    /* For contiguous lines. `bias` may be NULL. */
    void (*normalize)(const OwLines *lines, const float *scale, const float *bias, float epsilon);
} OwLineKernels;

OW_ISA_DECLARE(OwLineKernels, ow_line_kernels);

G_END_DECLS

#endif
