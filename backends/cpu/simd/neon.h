/* The vector layer on AArch64. */
#ifndef OW_BACKENDS_CPU_SIMD_NEON_H
#define OW_BACKENDS_CPU_SIMD_NEON_H

#include "backends/cpu/simd/quad.h"
#include <arm_neon.h>

#define OW_ISA(name) name##_neon
#define OW_VEC_REGISTERS 32

OW_INLINE OwVec ow_vec_fma(OwVec a, OwVec b, OwVec c)
{
    return vfmaq_f32(c, a, b);
}

OW_INLINE OwVec ow_vec_sqrt(OwVec v)
{
    return vsqrtq_f32(v);
}

#endif
