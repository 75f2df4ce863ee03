/* The transposition of up to a vector's worth of rows and columns. */
#ifndef OW_BACKENDS_CPU_KERNELS_TRANSPOSE_H
#define OW_BACKENDS_CPU_KERNELS_TRANSPOSE_H

#include "backends/cpu/simd/vec.h"

/* to[c][r] = from[r][c] for c < columns and r < length, and 0 from r = rows on. Each of the three
 * counts stops at OW_VEC_LANES. */
OW_INLINE void transpose_square(const float *from, size_t from_stride, size_t rows, size_t columns,
                                float *to, size_t to_stride, size_t length)
{
    OwVec square[OW_VEC_LANES];
    if (rows >= OW_VEC_LANES && columns >= OW_VEC_LANES && length >= OW_VEC_LANES) {
        OW_EACH (r, OW_VEC_LANES)
            square[r] = ow_vec_load(from + r * from_stride);
        ow_vec_transpose(square);
        OW_EACH (c, OW_VEC_LANES)
            ow_vec_store(to + c * to_stride, square[c]);
        return;
    }
    OW_EACH (r, OW_VEC_LANES)
        square[r] = r < rows ? ow_vec_load_masked(from + r * from_stride, ow_mask_first(columns))
                             : ow_vec_zero();
    ow_vec_transpose(square);
    OW_EACH (c, OW_VEC_LANES)
        if (c < columns)
            ow_vec_store_masked(to + c * to_stride, square[c], ow_mask_first(length));
}

#endif
