/* Elementary functions of vectors, within a few units in the last place unless one says otherwise.
 * NaN and the infinities give what libm gives. The polynomials are minimax fits. */
#ifndef OW_BACKENDS_CPU_SIMD_FUNCTIONS_H
#define OW_BACKENDS_CPU_SIMD_FUNCTIONS_H

#include "backends/cpu/simd/vec.h"

#define OW_LOG2_E 1.44269504F
/* Adding this rounds a small float to an integer, which is then in the low bits of the sum. */
#define OW_ROUNDER 0x1.8p23F

OW_INLINE OwVec ow_vec_horner(OwVec x, const float *coefficients, size_t count)
{
    OwVec sum = ow_vec_splat(coefficients[0]);
    OW_EACH (i, count - 1)
        sum = ow_vec_fma(sum, x, ow_vec_splat(coefficients[i + 1]));
    return sum;
}

/* The coefficients run from the highest power down. */
#define ow_vec_polynomial(x, ...)                                                                  \
    ow_vec_horner((x), (const float[]){__VA_ARGS__},                                               \
                  sizeof((const float[]){__VA_ARGS__}) / sizeof(float))

/* 2 to the power of an integer from -126 to 127 to which OW_ROUNDER + 127 has been added. */
OW_INLINE OwVec ow_vec_power_of_two(OwVec biased)
{
    return (OwVec)((OwVecBits)biased << 23);
}

/* 2^x for x <= 127. What would be subnormal is 0, since some processors are slow on those. */
OW_INLINE OwVec ow_vec_exp2_flushed(OwVec x)
{
    const OwVec biased = x + (OW_ROUNDER + 127), r = x - (biased - (OW_ROUNDER + 127));
    const OwVec p = ow_vec_polynomial(r, 0.00132647261F, 0.00967151299F, 0.0555073358F,
                                      0.240222424F, 0.693147004F, 1);
    return ow_vec_select(ow_vec_less(x, ow_vec_splat(-125)), ow_vec_zero(),
                         p * ow_vec_power_of_two(biased));
}

OW_INLINE OwVec ow_vec_exp(OwVec x)
{
    x = ow_vec_clamp(x, ow_vec_splat(-105), ow_vec_splat(89));
    const OwVec n = (x * OW_LOG2_E + OW_ROUNDER) - OW_ROUNDER;
    const OwVec r = (x - n * 0.693359375F) + n * 2.12194440e-4F; /* ln 2, in two parts */
    const OwVec p = ow_vec_polynomial(r, 0.00138145592F, 0.0083687352F, 0.041668389F, 0.166665211F,
                                      0.49999994F, 1, 1);
    /* 2^n may be out of range where the result is not, so it goes in as two factors. */
    const OwVec half = (n * 0.5F + OW_ROUNDER) - OW_ROUNDER;
    return p * ow_vec_power_of_two(half + (OW_ROUNDER + 127)) *
           ow_vec_power_of_two(n - half + (OW_ROUNDER + 127));
}

OW_INLINE OwVec ow_vec_sigmoid(OwVec x)
{
    const OwVec one = ow_vec_splat(1), e = ow_vec_exp(-ow_vec_abs(x));
    return ow_vec_select(ow_vec_less(x, ow_vec_zero()), e, one) / (one + e);
}

OW_INLINE OwVec ow_vec_tanh(OwVec x)
{
    const OwVec a = ow_vec_abs(x), square = a * a;
    const OwVec near = a + a * square *
                               ow_vec_polynomial(square, -0.00572081981F, 0.0206538066F,
                                                 -0.0537444316F, 0.133315012F, -0.333332837F);
    const OwVec e = ow_vec_exp2_flushed(a * (-2 * OW_LOG2_E));
    const OwVec far = (1.0F - e) / (1.0F + e);
    return ow_vec_with_sign(ow_vec_select(ow_vec_less(a, ow_vec_splat(0.624F)), near, far), x);
}

OW_INLINE OwVec ow_vec_erf(OwVec x)
{
    const OwVec a = ow_vec_min(ow_vec_splat(4), ow_vec_abs(x));
    const OwVec near =
        a + a * ow_vec_polynomial(a * a, 7.85386073e-05F, -0.000801019371F, 0.00518832775F,
                                  -0.026853811F, 0.112835854F, -0.37612626F, 0.128379166F);
    const OwVec log2_erfc =
        ow_vec_polynomial(a, 0.000267726893F, -0.00424095849F, 0.03145843F, -0.14865151F,
                          -0.920764983F, -1.62597513F, -0.000510307204F);
    const OwVec far = 1.0F - ow_vec_exp2_flushed(log2_erfc);
    return ow_vec_with_sign(ow_vec_select(ow_vec_less(a, ow_vec_splat(1)), near, far), x);
}

/* x * (1 + erf(x / sqrt 2)) / 2. As in that formula, the error is a few units in the last place of
 * x, not of the result. The fit falls for ever, so large arguments need no clamp. */
OW_INLINE OwVec ow_vec_gelu(OwVec x)
{
    const OwVec tail = ow_vec_exp2_flushed(ow_vec_polynomial(
        ow_vec_abs(x), -2.27586656e-06F, 3.29679497e-05F, -0.000157278439F, -0.000202479845F,
        0.00714278314F, -0.0525464378F, -0.459193051F, -1.15110695F, -1));
    return x * ow_vec_select(ow_vec_less(x, ow_vec_zero()), tail, 1.0F - tail);
}

/* The approximation of ow_vec_gelu by tanh, with the same kind of error. */
OW_INLINE OwVec ow_vec_gelu_tanh(OwVec x)
{
    const float scale = -2 * 0.797884561F * OW_LOG2_E;
    const OwVec e = ow_vec_exp2_flushed(ow_vec_abs(x) * (x * x * (0.044715F * scale) + scale));
    return x * ow_vec_select(ow_vec_less(x, ow_vec_zero()), e, ow_vec_splat(1)) / (1.0F + e);
}

#endif
