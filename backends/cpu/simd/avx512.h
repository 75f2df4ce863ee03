/* The vector layer on AVX-512. */
#ifndef OW_BACKENDS_CPU_SIMD_AVX512_H
#define OW_BACKENDS_CPU_SIMD_AVX512_H

#include <immintrin.h>

#define OW_ISA(name) name##_avx512
#define OW_VEC_LANES 16
#define OW_VEC_REGISTERS 32

typedef float OwVec __attribute__((vector_size(64)));
typedef int32_t OwVecInt __attribute__((vector_size(64)));
typedef __mmask16 OwMask;

OW_INLINE OwMask ow_mask_first(size_t count)
{
    return (OwMask)(count < 16 ? (1U << count) - 1 : 0xffff);
}

OW_INLINE OwMask ow_mask_from_bits(unsigned bits)
{
    return (OwMask)bits;
}

OW_INLINE OwMask ow_vec_less(OwVec a, OwVec b)
{
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
}

OW_INLINE OwMask ow_vec_equal(OwVec a, OwVec b)
{
    return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ);
}

OW_INLINE OwVec ow_vec_select(OwMask mask, OwVec chosen, OwVec otherwise)
{
    return _mm512_mask_blend_ps(mask, otherwise, chosen);
}

OW_INLINE OwVec ow_vec_load_masked(const float *from, OwMask mask)
{
    return _mm512_maskz_loadu_ps(mask, from);
}

OW_INLINE void ow_vec_store_masked(float *to, OwVec v, OwMask mask)
{
    _mm512_mask_storeu_ps(to, mask, v);
}

OW_INLINE OwVec ow_vec_splat(float number)
{
    return _mm512_set1_ps(number);
}

OW_INLINE OwVec ow_vec_fma(OwVec a, OwVec b, OwVec c)
{
    return _mm512_fmadd_ps(a, b, c);
}

OW_INLINE OwVec ow_vec_min(OwVec a, OwVec b)
{
    return _mm512_min_ps(a, b);
}

OW_INLINE OwVec ow_vec_max(OwVec a, OwVec b)
{
    return _mm512_max_ps(a, b);
}

OW_INLINE OwVec ow_vec_sqrt(OwVec v)
{
    return _mm512_sqrt_ps(v);
}

OW_INLINE OwVec ow_vec_load_quad(const float *from)
{
    return _mm512_broadcast_f32x4(_mm_loadu_ps(from));
}

OW_INLINE OwVec ow_vec_splat_lane(OwVec quad, size_t lane)
{
    switch (lane) {
    case 0:
        return _mm512_permute_ps(quad, 0x00);
    case 1:
        return _mm512_permute_ps(quad, 0x55);
    case 2:
        return _mm512_permute_ps(quad, 0xaa);
    default:
        return _mm512_permute_ps(quad, 0xff);
    }
}

OW_INLINE OwVec ow_vec_pick(const float *window, const uint8_t *picks)
{
    const __m512i index = _mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)picks));
    return _mm512_permutex2var_ps(_mm512_loadu_ps(window), index, _mm512_loadu_ps(window + 16));
}

/* Four rounds of interleaving the first half of the rows with the second. */
OW_INLINE void ow_vec_transpose(OwVec rows[OW_VEC_LANES])
{
    const OwVecInt low = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23}, high = low + 8;
    OW_EACH (round, 4) {
        OwVec mixed[16];
        OW_EACH (i, 16)
            mixed[i] =
                _mm512_permutex2var_ps(rows[i / 2], (__m512i)(i % 2 ? high : low), rows[i / 2 + 8]);
        OW_EACH (i, 16)
            rows[i] = mixed[i];
    }
}

OW_INLINE void ow_vec_stream(float *to, OwVec v)
{
    _mm512_stream_ps(to, v);
}

OW_INLINE void ow_vec_stream_fence(void)
{
    _mm_sfence();
}

#endif
