/* Elementwise operators as loops over contiguous arrays. */
#ifndef OW_BACKENDS_CPU_ELEMENTWISE_H
#define OW_BACKENDS_CPU_ELEMENTWISE_H

#include "backends/cpu/isa.h"

G_BEGIN_DECLS

typedef struct OwMapOperands {
    const void *in[3]; /* Each has `count` elements, or is NULL if the node has no such input. */
    float alpha, beta; /* The attributes of those names. */
    void *out;         /* May be in[0], if all are floats and the operator is not Log or Pow. */
    size_t count;
} OwMapOperands;

/* An operator for one element type of its first input, and one of its result. */
typedef struct OwMap {
    const char *op;
    OwDtype from, to;
    void (*apply)(const OwMapOperands *operands);
} OwMap;

typedef struct OwElementwiseKernels {
    const OwMap *maps; /* A NULL `op` ends them. */
} OwElementwiseKernels;

OW_ISA_DECLARE(OwElementwiseKernels, ow_elementwise_kernels);

/* NULL if there is none. */
const OwMap *ow_map_find(OwIsa isa, const char *op, OwDtype from, OwDtype to);

G_END_DECLS

#endif
