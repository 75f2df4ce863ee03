/* Sparse matrices that are known only at run time, in the one form that their kernels read. */
#ifndef OW_BACKENDS_CPU_CSR_H
#define OW_BACKENDS_CPU_CSR_H

#include "backends/cpu/work.h"

G_BEGIN_DECLS

/* Row r has the entries from starts[r] up to starts[r + 1]. Their columns are in range, but may
 * come in any order, and more than once. Batches follow each other as further rows. */
typedef struct OwRows {
    size_t count;
    const uint32_t *starts, *columns;
    const float *values;
} OwRows;

/* Refuses a matrix whose indices do not fit. */
bool ow_rows_check_size(const OwCall *call, int64_t count, int64_t columns);
/* `array` itself, or a copy in the call's scratch memory. */
const uint32_t *ow_rows_narrow(OwCall *call, OwIndexArray array, size_t length);

/* Whether `type` is f32 in CSR or in OW_LAYOUT_ENTRIES. */
bool ow_rows_accept(const OwType *type);
/* The rows of a CSR or a value in OW_LAYOUT_ENTRIES. Indices of another width are copied to the
 * call's scratch memory. */
bool ow_rows_get(OwCall *call, const OwView *view, OwRows *rows);

/* ow_cpu_split over the rows, with equal shares of entries however unequal the rows are. `cost` is
 * that of one entry. */
bool ow_rows_split(OwCall *call, const OwRows *rows, size_t cost, OwRangeTask task, void *context);

/* y[r, 0..n) = max(floor, bias + row r times x[k, n]), for the rows from `begin` up to `end`. */
typedef struct OwRowProduct {
    OwRows rows;
    size_t begin, end, n;
    const float *x;
    float *y;          /* Of the row `begin`. */
    size_t y_stride;   /* Only times_matrix takes another than `n`. */
    const float *bias; /* Or NULL. */
    float floor;
    bool prefetch; /* `x` is too large for the near caches. */
    bool stream;   /* `y` is too large for any, and it and its rows are aligned. */
} OwRowProduct;

typedef struct OwCsrKernels {
    /* Copies i32 or i64 indices, adding `shift` to the negative ones. False unless all are then
     * below `size`. */
    bool (*narrow)(OwDtype dtype, const void *from, uint64_t shift, uint64_t size, uint32_t *to,
                   size_t count);
    void (*times_matrix)(const OwRowProduct *product);
    void (*times_vector)(const OwRowProduct *product); /* n is 1. */
    /* y[r] = the largest of the rows of x that row r names, or with a `sign` of -1 the least. */
    void (*pool)(const OwRowProduct *product, float sign);
} OwCsrKernels;

OW_ISA_DECLARE(OwCsrKernels, ow_csr_kernels);

G_END_DECLS

#endif
