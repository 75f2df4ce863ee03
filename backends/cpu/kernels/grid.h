/* Rounding a vector to a quantisation's grid. */
#ifndef OW_BACKENDS_CPU_KERNELS_GRID_H
#define OW_BACKENDS_CPU_KERNELS_GRID_H

#include "backends/cpu/quantize.h"
#include "backends/cpu/simd/functions.h"

/* The steps from zero, with ties to even; the lowest for NaN. A product with the reciprocal would
 * be quicker, and would round some values to the other side. */
OW_INLINE OwVec steps_of(const OwGrid *grid, OwVec x)
{
    const OwVec above = ow_vec_max(x / grid->step, ow_vec_splat(grid->low));
    return (ow_vec_min(above, ow_vec_splat(grid->high)) + OW_ROUNDER) - OW_ROUNDER;
}

OW_INLINE OwVec round_to(const OwGrid *grid, OwVec x)
{
    return steps_of(grid, x) * grid->factor;
}

/* From 0 to 255. */
OW_INLINE OwVecInt codes_of(const OwGrid *grid, OwVec x)
{
    return __builtin_convertvector(steps_of(grid, x) - grid->low, OwVecInt);
}

#endif
