/* The functions that a product can apply to its result while that is still in the cache. */
#ifndef OW_BACKENDS_CPU_ACTIVATION_H
#define OW_BACKENDS_CPU_ACTIVATION_H

#include "backends/cpu/isa.h"

G_BEGIN_DECLS

typedef enum OwActivation {
    OW_ACTIVATION_NONE,
    OW_ACTIVATION_RELU,
    OW_ACTIVATION_GELU,
    OW_ACTIVATION_GELU_TANH,
    OW_ACTIVATION_SIGMOID,
    OW_ACTIVATION_TANH,
    OW_ACTIVATION_SILU,
    OW_ACTIVATION_QUICK_GELU, /* x * sigmoid(1.702 * x) */
    OW_ACTIVATION_HARD_SWISH,
    OW_N_ACTIVATIONS
} OwActivation;

typedef struct OwActivationKernels {
    /* to[i] = f(from[i]) for i < count. The two may be the same array. */
    void (*apply)(OwActivation f, const float *from, float *to, size_t count);
} OwActivationKernels;

OW_ISA_DECLARE(OwActivationKernels, ow_activation_kernels);

/* The same for `rows` runs of `count` floats, which start `stride` apart. */
static inline void ow_activate_rows(OwIsa isa, OwActivation f, const float *from, float *to,
                                    size_t rows, size_t count, size_t stride)
{
    const OwActivationKernels *kernels = OW_ISA_SELECT(ow_activation_kernels, isa);
    if (count == stride)
        kernels->apply(f, from, to, rows * count);
    else
        for (size_t r = 0; r < rows; r++)
            kernels->apply(f, from + r * stride, to + r * stride, count);
}

G_END_DECLS

#endif
