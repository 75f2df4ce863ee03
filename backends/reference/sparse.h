/* The reference kernels of the sparse operators, and what they share. Their cost follows the
 * number of entries and the size of their dense operands and results. */
#ifndef OW_BACKENDS_REFERENCE_SPARSE_H
#define OW_BACKENDS_REFERENCE_SPARSE_H

#include "backends/reference/kernels.h"
#include "ir/sparse.h"
#include "ir/sparse_entries.h"

G_BEGIN_DECLS

/* An element, widened: `real` for floats, else `whole`, whose sums and products wrap. */
typedef union OwWide {
    double real;
    uint64_t whole;
} OwWide;

static inline OwWide ow_wide_load(bool real, const OwView *view, int64_t i)
{
    OwWide wide;
    if (view->type.dtype == OW_F32)
        wide.real = (double)((const float *)view->data)[i];
    else if (real)
        wide.real = ow_load_float(view->type.dtype, view->data, i);
    else
        wide.whole = (uint64_t)ow_load_int(view->type.dtype, view->data, i);
    return wide;
}

static inline void ow_wide_store(bool real, OwView *view, int64_t i, OwWide wide)
{
    if (view->type.dtype == OW_F32)
        ((float *)view->data)[i] = (float)wide.real;
    else if (real)
        ow_store_float(view->type.dtype, view->data, i, wide.real);
    else
        ow_store_int(view->type.dtype, view->data, i, (int64_t)wide.whole);
}

static inline void ow_wide_add_product(bool real, OwWide *sum, OwWide a, OwWide b)
{
    if (real)
        sum->real += a.real * b.real;
    else
        sum->whole += a.whole * b.whole;
}

/* Whether `a` is above `b`, or below it if not `highest`. False if either is NaN. */
static inline bool ow_wide_beats(bool real, OwDtype dtype, OwWide a, OwWide b, bool highest)
{
    const OwWide high = highest ? a : b, low = highest ? b : a;
    if (real)
        return high.real > low.real;
    return dtype == OW_U64 ? high.whole > low.whole : (int64_t)high.whole > (int64_t)low.whole;
}

static inline bool ow_wide_is_nan(bool real, OwWide a)
{
    return real && isnan(a.real);
}

/* The maximum, or minimum, that keeps a NaN. */
static inline OwWide ow_wide_extreme(bool real, OwDtype dtype, OwWide a, OwWide b, bool highest)
{
    return ow_wide_is_nan(real, b) || ow_wide_beats(real, dtype, b, a, highest) ? b : a;
}

/* What ow_wide_extreme of no elements is. */
OwWide ow_wide_extreme_of_none(OwDtype dtype, bool highest);

/* Passes `error`, which it frees, on as the call's fault, and is false. */
bool ow_kernel_take_error(OwCall *call, OwError *error);
/* Cleared scratch memory. */
void *ow_kernel_zeros(OwCall *call, int64_t count, size_t size);
/* Allocates the first output, a dense one, with these sizes, unless the host has. */
bool ow_kernel_shape_output(OwCall *call, const OwDim *dims);
/* The elements of an integer input as i64, which may be the input's own. */
const int64_t *ow_kernel_read_indices(OwCall *call, const OwView *view);

/* `s` as CSR or CSC, of which a vector is the one row or column. NULL if it has set the fault. */
OwTensor *ow_kernel_read_lines(OwCall *call, const OwView *s, OwFormat format);

/* Sets the first output, whose sizes must be complete, from entries in any order. */
bool ow_kernel_build_output(OwCall *call, int64_t count, const int64_t *const *axes,
                            const void *values, OwDuplicates duplicates);
/* Sets the first output to a copy of the arrays of `view`. */
bool ow_kernel_copy_output(OwCall *call, const OwView *view);

/* Sets the steps in a dense tensor for a step along each of the first `rank` axes of a shape that
 * it broadcasts to. `skipped` is the number of its last axes that are left out. */
void ow_broadcast_strides(const OwType *type, int skipped, int rank, int64_t *strides);

/* Whether both are CSR, or both CSC, of one shape, so that their lines can be walked together. */
bool ow_types_share_lines(const OwType *a, const OwType *b);

static inline int64_t ow_offset_at(const int64_t *at, const int64_t *strides, int rank)
{
    int64_t offset = 0;
    for (int axis = 0; axis < rank; axis++)
        offset += at[axis] * strides[axis];
    return offset;
}

G_END_DECLS

#endif
