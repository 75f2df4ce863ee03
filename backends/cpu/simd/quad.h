/* What the two instruction sets of four lanes share. Neither has masked loads or streaming. */
#ifndef OW_BACKENDS_CPU_SIMD_QUAD_H
#define OW_BACKENDS_CPU_SIMD_QUAD_H

#define OW_VEC_LANES 4

typedef float OwVec __attribute__((vector_size(16)));
typedef int32_t OwVecInt __attribute__((vector_size(16)));
typedef OwVecInt OwMask;

/* The first `count` lanes, or all if there are fewer. */
OW_INLINE OwMask ow_mask_first(size_t count)
{
    return (OwVecInt){0, 1, 2, 3} < (int32_t)(count < 4 ? count : 4);
}

/* Comparisons with NaN are false. */
OW_INLINE OwMask ow_mask_from_bits(unsigned bits)
{
    return ((OwVecInt){1, 2, 4, 8} & (int32_t)bits) != 0;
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
    return (OwVec)((mask & (OwVecInt)chosen) | (~mask & (OwVecInt)otherwise));
}

/* The other lanes are 0, and their memory is not touched. */
OW_INLINE OwVec ow_vec_load_masked(const float *from, OwMask mask)
{
    return (OwVec){mask[0] ? from[0] : 0, mask[1] ? from[1] : 0, mask[2] ? from[2] : 0,
                   mask[3] ? from[3] : 0};
}

/* `mask` must come from ow_mask_first. */
OW_INLINE void ow_vec_store_masked(float *to, OwVec v, OwMask mask)
{
    OW_EACH (i, 4)
        if (mask[i])
            to[i] = v[i];
}

OW_INLINE OwVec ow_vec_splat(float number)
{
    return (OwVec){number, number, number, number};
}

/* Both give `b` if either is NaN. */
OW_INLINE OwVec ow_vec_min(OwVec a, OwVec b)
{
    return ow_vec_select(a < b, a, b);
}

OW_INLINE OwVec ow_vec_max(OwVec a, OwVec b)
{
    return ow_vec_select(a > b, a, b);
}

/* Four floats in one load, for ow_vec_splat_lane to spread one at a time. */
OW_INLINE OwVec ow_vec_load_quad(const float *from)
{
    OwVec quad;
    memcpy(&quad, from, sizeof quad);
    return quad;
}

OW_INLINE OwVec ow_vec_splat_lane(OwVec quad, size_t lane)
{
    return ow_vec_splat(quad[lane]);
}

/* window[picks[i]] in lane i. The window is two vectors long, and all of it may be read. */
OW_INLINE OwVec ow_vec_pick(const float *window, const uint8_t *picks)
{
    return (OwVec){window[picks[0]], window[picks[1]], window[picks[2]], window[picks[3]]};
}

OW_INLINE void ow_vec_transpose(OwVec rows[OW_VEC_LANES])
{
    const OwVec a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    OW_EACH (i, 4)
        rows[i] = (OwVec){a[i], b[i], c[i], d[i]};
}

/* A store that may pass the caches by. `to` is aligned for a vector, and the thread calls
 * ow_vec_stream_fence before anything reads it. */
OW_INLINE void ow_vec_stream(float *to, OwVec v)
{
    memcpy(to, &v, sizeof v);
}

OW_INLINE void ow_vec_stream_fence(void)
{
}

#endif
