/* OW_LAYOUT_SLICES: an f32 matrix that is cut into slices of columns, which follow each other and
 * are each row-major. A sparse product reads the rows of its dense operand at random. Given one
 * slice at a time, it finds them in the cache. */
#ifndef OW_BACKENDS_CPU_SLICES_H
#define OW_BACKENDS_CPU_SLICES_H

#include "backends/cpu/registry.h"

G_BEGIN_DECLS

bool ow_type_is_slices(const OwType *type); /* False for NULL. */

/* The columns in each slice but the last, which may have fewer. It is all of them if the layout is
 * row-major or no cut pays, and else a multiple of a cache line and of OwGemmKernels.strip. */
size_t ow_slice_width(OwIsa isa, const OwType *type, size_t columns);

G_END_DECLS

#endif
