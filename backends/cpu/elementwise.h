/* Elementwise operators as loops over contiguous arrays. */
#ifndef OW_BACKENDS_CPU_ELEMENTWISE_H
#define OW_BACKENDS_CPU_ELEMENTWISE_H

#include "backends/cpu/isa.h"

G_BEGIN_DECLS

typedef struct OwMapOperands {
    const void *in[3]; /* Each has `count` elements, or is NULL if the node has no such input. */
    float alpha, beta; /* The attributes of those names. */
    void *out;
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

G_END_DECLS

#endif
