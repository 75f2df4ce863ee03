#include "backends/cpu/slices.h"

#include "backends/cpu/gemm.h"

/* In floats: a slice whose busiest rows stay in the L2 cache, and the most that stays in the L3. */
enum { SMALL = 3 << 18, LARGEST = 3 << 20 };

bool ow_type_is_slices(const OwType *type)
{
    return type && type->layout == OW_LAYOUT_SLICES && type->dtype == OW_F32 && type->rank == 2;
}

size_t ow_slice_width(OwIsa isa, const OwType *type, size_t columns)
{
    if (!ow_type_is_slices(type))
        return columns;
    const size_t rows = (size_t)type->dims[0];
    size_t width = MAX(OW_ISA_SELECT(ow_gemm_kernels, isa)->strip, OW_LINE_FLOATS);
    if (rows * columns <= 2 * (size_t)SMALL || rows > LARGEST / width)
        return columns;
    while (2 * width * rows <= SMALL)
        width *= 2;
    return MIN(width, columns);
}
