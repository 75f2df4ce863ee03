/* Activation functions over an array. */
#include "backends/cpu/activation.h"

#include "backends/cpu/simd/functions.h"

OW_INLINE OwVec activate(OwActivation f, OwVec x)
{
    switch (f) {
    case OW_ACTIVATION_RELU:
        return ow_vec_max(ow_vec_zero(), x);
    case OW_ACTIVATION_GELU:
        return ow_vec_gelu(x);
    case OW_ACTIVATION_GELU_TANH:
        return ow_vec_gelu_tanh(x);
    case OW_ACTIVATION_SIGMOID:
        return ow_vec_sigmoid(x);
    case OW_ACTIVATION_TANH:
        return ow_vec_tanh(x);
    case OW_ACTIVATION_SILU:
        return x * ow_vec_sigmoid(x);
    case OW_ACTIVATION_QUICK_GELU:
        return x * ow_vec_sigmoid(x * 1.702F);
    case OW_ACTIVATION_HARD_SWISH:
        return x * ow_vec_clamp(x * (1.0F / 6) + 0.5F, ow_vec_zero(), ow_vec_splat(1));
    default:
        return x;
    }
}

OW_INLINE void map(OwActivation f, const float *from, float *to, size_t count)
{
    size_t i = 0;
    for (; i + OW_VEC_LANES <= count; i += OW_VEC_LANES)
        ow_vec_store(to + i, activate(f, ow_vec_load(from + i)));
    if (i < count) {
        const OwMask live = ow_mask_first(count - i);
        ow_vec_store_masked(to + i, activate(f, ow_vec_load_masked(from + i, live)), live);
    }
}

static void apply(OwActivation f, const float *from, float *to, size_t count)
{
    OW_EACH (each, OW_N_ACTIVATIONS)
        if (f == each)
            map((OwActivation)each, from, to, count);
}

const OwActivationKernels OW_ISA(ow_activation_kernels) = {apply};
