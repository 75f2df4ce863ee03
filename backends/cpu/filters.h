/* The constant weight of a convolution, as matrices [filters, channels * taps] of floats. */
#ifndef OW_BACKENDS_CPU_FILTERS_H
#define OW_BACKENDS_CPU_FILTERS_H

#include "backends/cpu/weights.h"

G_BEGIN_DECLS

typedef struct OwFilters OwFilters;

/* `w` is dense f32 or a sparse matrix of any numbers, is not empty, and must outlive the result.
 * It is split into `groups` for products, or with 0 groups made one dense matrix. */
OwFilters *ow_filters_new(const OwView *w, size_t groups, OwIsa isa, OwFault *fault);
void ow_filters_free(OwFilters *filters);

OwWeights *ow_filters_get_group(const OwFilters *filters, size_t group);
const float *ow_filters_get_dense(const OwFilters *filters);

G_END_DECLS

#endif
