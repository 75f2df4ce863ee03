#include "backends/cpu/copy.h"

#include "backends/cpu/simd/vec.h"

OW_INLINE void copy_each(size_t size, const char *restrict from, ptrdiff_t step, char *restrict to,
                         size_t count)
{
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * size, from + (ptrdiff_t)(i * size) * step, size);
}

/* With the step as a constant, the compiler turns the common ones into vector code. */
OW_INLINE void copy_sized(size_t size, const char *from, ptrdiff_t step, char *to, size_t count)
{
    if (step == 0)
        copy_each(size, from, 0, to, count);
    else if (step == 2 && size == 4)
        copy_each(size, from, 2, to, count);
    else
        copy_each(size, from, step, to, count);
}

static void strided(size_t size, const void *from, ptrdiff_t step, void *to, size_t count)
{
    if (step == 1) {
        memcpy(to, from, count * size);
        return;
    }
    OW_EACH (shift, 4)
        if (size == (size_t)1 << shift)
            copy_sized((size_t)1 << shift, from, step, to, count);
}

static void spread(size_t size, const void *from, ptrdiff_t row_step, ptrdiff_t step, void *to,
                   size_t rows, size_t columns)
{
    if (size != sizeof(float)) {
        for (size_t r = 0; r < rows; r++)
            strided(size, (const char *)from + (ptrdiff_t)(r * size) * row_step, step,
                    (char *)to + r * columns * size, columns);
        return;
    }
    for (size_t r = 0; r < rows; r++) {
        const float *row = (const float *)from + (ptrdiff_t)r * row_step;
        for (size_t c = 0; c < columns; c += OW_VEC_LANES)
            ow_vec_store((float *)to + r * columns + c,
                         step ? ow_vec_load_masked(row + c, ow_mask_first(columns - c))
                              : ow_vec_splat(*row));
    }
}

OW_INLINE void transpose_tile(const float *from, ptrdiff_t from_stride, float *to, size_t to_stride,
                              size_t rows, size_t columns, bool whole)
{
    const OwMask loaded = ow_mask_first(columns), stored = ow_mask_first(rows);
    OwVec tile[OW_VEC_LANES];
    OW_EACH (r, OW_VEC_LANES) {
        if (whole)
            tile[r] = ow_vec_load(from + (ptrdiff_t)r * from_stride);
        else if (r < rows)
            tile[r] = ow_vec_load_masked(from + (ptrdiff_t)r * from_stride, loaded);
        else
            tile[r] = ow_vec_zero();
    }
    ow_vec_transpose(tile);
    OW_EACH (c, OW_VEC_LANES) {
        if (whole)
            ow_vec_store(to + c * to_stride, tile[c]);
        else if (c < columns)
            ow_vec_store_masked(to + c * to_stride, tile[c], stored);
    }
}

/* What doubling the width of an image comes to. */
static void interleave(const float *even, const float *odd, float *restrict to, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        to[2 * i] = even[i];
        to[2 * i + 1] = odd[i];
    }
}

/* What taking the colours of an image apart comes to. `columns` is a constant. */
OW_INLINE void deinterleave(const float *from, float *restrict to, size_t to_stride, size_t rows,
                            size_t columns)
{
    enum { RUN = 1024 };
    for (size_t first = 0; first < rows; first += RUN)
        OW_EACH (c, columns)
            for (size_t r = first; r < MIN(rows, first + RUN); r++)
                to[c * to_stride + r] = from[r * columns + c];
}

static void transpose(const float *from, ptrdiff_t from_stride, float *to, size_t to_stride,
                      size_t rows, size_t columns)
{
    if (rows == 2 && to_stride == 2) {
        interleave(from, from + from_stride, to, columns);
        return;
    }
    if (columns == 3 && from_stride == 3) {
        deinterleave(from, to, to_stride, rows, 3);
        return;
    }
    for (size_t c = 0; c < columns; c += OW_VEC_LANES) {
        for (size_t r = 0; r < rows; r += OW_VEC_LANES) {
            const float *source = from + (ptrdiff_t)r * from_stride + c;
            float *target = to + c * to_stride + r;
            if (r + OW_VEC_LANES <= rows && c + OW_VEC_LANES <= columns)
                transpose_tile(source, from_stride, target, to_stride, 0, 0, true);
            else
                transpose_tile(source, from_stride, target, to_stride, rows - r, columns - c,
                               false);
        }
    }
}

const OwCopyKernels OW_ISA(ow_copy_kernels) = {strided, spread, transpose};
