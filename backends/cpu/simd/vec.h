/* The vector layer, for the files of kernels/. OwVec has OW_VEC_LANES floats and takes C's
 * arithmetic operators, with a scalar on either side too. The header of each instruction set
 * defines, with the meaning that quad.h spells out:
 *
 *   OW_ISA(name), OW_VEC_LANES, OW_VEC_REGISTERS, OwVec, OwVecInt, OwMask
 *   ow_mask_first, ow_mask_from_bits, ow_vec_less, ow_vec_equal, ow_vec_select,
 *   ow_vec_load_masked, ow_vec_store_masked, ow_vec_splat, ow_vec_fma, ow_vec_min, ow_vec_max,
 *   ow_vec_sqrt, ow_vec_load_quad, ow_vec_splat_lane, ow_vec_pick, ow_vec_transpose,
 *   ow_vec_stream, ow_vec_stream_fence */
#ifndef OW_BACKENDS_CPU_SIMD_VEC_H
#define OW_BACKENDS_CPU_SIMD_VEC_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define OW_INLINE static inline __attribute__((always_inline))

/* A loop that is unrolled in full, so that the arrays which it indexes can live in registers.
 * Those need a fixed size: a variable-length array stays in memory even after inlining. */
#if defined(OW_SANITIZED)
#define OW_UNROLL
#elif defined(__clang__)
#define OW_UNROLL _Pragma("unroll")
#else
#define OW_UNROLL _Pragma("GCC unroll 32")
#endif
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define OW_EACH(i, count) OW_UNROLL for (size_t i = 0; i < (size_t)(count); i++)

/* Keeps an integer or pointer in a register as computed, where the optimiser would redo it. */
#define OW_PIN(value) __asm__("" : "+r"(value))

#if defined(OW_FOR_AVX512)
#include "backends/cpu/simd/avx512.h"
#elif defined(OW_FOR_AVX2)
#include "backends/cpu/simd/avx2.h"
#elif defined(OW_FOR_NEON)
#include "backends/cpu/simd/neon.h"
#else
#include "backends/cpu/simd/portable.h"
#endif

/* Keeps a loaded vector in a register, where the optimiser would load it again for each use. */
#ifdef __x86_64__
#define OW_PIN_VECTOR(vector) __asm__("" : "+v"(vector))
#else
#define OW_PIN_VECTOR(vector) (void)(vector)
#endif

typedef float OwVecUnaligned __attribute__((vector_size(sizeof(OwVec)), aligned(4), may_alias));
typedef uint32_t OwVecBits __attribute__((vector_size(sizeof(OwVec))));

OW_INLINE OwVec ow_vec_zero(void)
{
    return ow_vec_splat(0);
}

OW_INLINE OwVec ow_vec_load(const float *from)
{
    return *(const OwVecUnaligned *)from;
}

OW_INLINE void ow_vec_store(float *to, OwVec v)
{
    *(OwVecUnaligned *)to = v;
}

OW_INLINE OwVec ow_vec_abs(OwVec v)
{
    return (OwVec)((OwVecBits)v & 0x7fffffffU);
}

/* `magnitude` must not be negative. */
OW_INLINE OwVec ow_vec_with_sign(OwVec magnitude, OwVec sign)
{
    return (OwVec)((OwVecBits)magnitude | ((OwVecBits)sign & 0x80000000U));
}

/* A NaN in `v` stays. */
OW_INLINE OwVec ow_vec_clamp(OwVec v, OwVec low, OwVec high)
{
    return ow_vec_min(high, ow_vec_max(low, v));
}

/* The sum of the lanes, in a fixed order. */
OW_INLINE float ow_vec_sum(OwVec v)
{
    typedef float Quad __attribute__((vector_size(16)));
    Quad quads[OW_VEC_LANES / 4];
    memcpy(quads, &v, sizeof v);
    Quad sum = quads[0];
    for (size_t i = 1; i < OW_VEC_LANES / 4; i++)
        sum += quads[i];
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

/* The largest lane. One that is NaN may or may not be passed over. */
OW_INLINE float ow_vec_largest(OwVec v)
{
    float largest = v[0];
    OW_EACH (i, OW_VEC_LANES)
        largest = largest > v[i] ? largest : v[i];
    return largest;
}

#endif
