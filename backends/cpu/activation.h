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

G_END_DECLS

#endif
