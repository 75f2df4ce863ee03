/* The vector layer on AVX2 with FMA. */
#ifndef OW_BACKENDS_CPU_SIMD_AVX2_H
#define OW_BACKENDS_CPU_SIMD_AVX2_H

#include <immintrin.h>

#define OW_ISA(name) name##_avx2
#define OW_VEC_LANES 8
#define OW_VEC_REGISTERS 16

typedef float OwVec __attribute__((vector_size(32)));
typedef int32_t OwVecInt __attribute__((vector_size(32)));
typedef OwVecInt OwMask;

OW_INLINE OwMask ow_mask_first(size_t count)
{
    return (OwVecInt){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)(count < 8 ? count : 8);
}

/* Only the top bit of a lane counts. */
OW_INLINE OwMask ow_mask_from_bits(unsigned bits)
{
    return (OwMask)_mm256_sllv_epi32(_mm256_set1_epi8((char)bits),
                                     _mm256_setr_epi32(7, 6, 5, 4, 3, 2, 1, 0));
}

OW_INLINE OwMask ow_vec_less(OwVec a, OwVec b)
{
    return a < b;
}

OW_INLINE OwMask ow_vec_equal(OwVec a, OwVec b)
{
    return a == b;
}

OW_INLINE OwVec ow_vec_select(OwMask mask, OwVec chosen, OwVec otherwise)
{
    return _mm256_blendv_ps(otherwise, chosen, (__m256)mask);
}

OW_INLINE OwVec ow_vec_load_masked(const float *from, OwMask mask)
{
    return _mm256_maskload_ps(from, (__m256i)mask);
}

/* On AMD's processors a masked store is many times slower than three plain ones. */
OW_INLINE void ow_vec_store_masked(float *to, OwVec v, OwMask mask)
{
    const int count = __builtin_ctz(~_mm256_movemask_ps((__m256)mask));
    if (count == 8) {
        _mm256_storeu_ps(to, v);
        return;
    }
    __m128 rest = _mm256_castps256_ps128(v);
    if (count & 4) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(v, 1);
    }
    if (count & 2) {
        _mm_storeu_si64(to + (count & 4), _mm_castps_si128(rest));
        rest = _mm_movehl_ps(rest, rest);
    }
    if (count & 1)
        _mm_store_ss(to + (count & 6), rest);
}

OW_INLINE OwVec ow_vec_splat(float number)
{
    return _mm256_set1_ps(number);
}

OW_INLINE OwVec ow_vec_fma(OwVec a, OwVec b, OwVec c)
{
    return _mm256_fmadd_ps(a, b, c);
}

OW_INLINE OwVec ow_vec_min(OwVec a, OwVec b)
{
    return _mm256_min_ps(a, b);
}

OW_INLINE OwVec ow_vec_max(OwVec a, OwVec b)
{
    return _mm256_max_ps(a, b);
}

OW_INLINE OwVec ow_vec_sqrt(OwVec v)
{
    return _mm256_sqrt_ps(v);
}

OW_INLINE OwVec ow_vec_load_quad(const float *from)
{
    return _mm256_broadcast_ps((const __m128 *)(const void *)from);
}

OW_INLINE OwVec ow_vec_splat_lane(OwVec quad, size_t lane)
{
    switch (lane) {
    case 0:
        return _mm256_permute_ps(quad, 0x00);
    case 1:
        return _mm256_permute_ps(quad, 0x55);
    case 2:
        return _mm256_permute_ps(quad, 0xaa);
    default:
        return _mm256_permute_ps(quad, 0xff);
    }
}

OW_INLINE OwVec ow_vec_pick(const float *window, const uint8_t *picks)
{
    const __m256i index = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)picks));
    return _mm256_blendv_ps(_mm256_permutevar8x32_ps(_mm256_loadu_ps(window), index),
                            _mm256_permutevar8x32_ps(_mm256_loadu_ps(window + 8), index),
                            (__m256)_mm256_slli_epi32(index, 28));
}

OW_INLINE void ow_vec_transpose(OwVec rows[OW_VEC_LANES])
{
    OwVec pairs[8], quads[8];
    OW_EACH (i, 4) {
        pairs[2 * i] = _mm256_unpacklo_ps(rows[2 * i], rows[2 * i + 1]);
        pairs[2 * i + 1] = _mm256_unpackhi_ps(rows[2 * i], rows[2 * i + 1]);
    }
    OW_EACH (i, 4) {
        const size_t first = i / 2 * 4 + i % 2;
        quads[2 * i] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0x44);
        quads[2 * i + 1] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0xee);
    }
    OW_EACH (i, 4) {
        rows[i] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
    }
}

OW_INLINE void ow_vec_stream(float *to, OwVec v)
{
    _mm256_stream_ps(to, v);
}

OW_INLINE void ow_vec_stream_fence(void)
{
    _mm_sfence();
}

#endif
