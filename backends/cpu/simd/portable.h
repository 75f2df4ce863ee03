/* The vector layer for any processor: four lanes, which the compiler lowers to what it has. */
#ifndef OW_BACKENDS_CPU_SIMD_PORTABLE_H
#define OW_BACKENDS_CPU_SIMD_PORTABLE_H

#include "backends/cpu/simd/quad.h"

#define OW_ISA(name) name##_scalar
#define OW_VEC_REGISTERS 16

/* a * b + c, rounded once where the processor can. */
OW_INLINE OwVec ow_vec_fma(OwVec a, OwVec b, OwVec c)
{
    return a * b + c;
}

OW_INLINE OwVec ow_vec_sqrt(OwVec v)
{
    OW_EACH (i, 4)
        v[i] = __builtin_sqrtf(v[i]);
    return v;
}

#endif
