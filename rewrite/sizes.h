/* Computing symbolic sizes at run time, from values that cost nothing to keep alive. */
#ifndef OW_REWRITE_SIZES_H
#define OW_REWRITE_SIZES_H

#include "ir/graph.h"

/* Builds in `graph` an i64 vector of `dims`. A symbol is read from an input of the model if one has
 * it, and else as far upstream of `near` as it goes. NULL if one is found nowhere. */
OwValue *ow_build_sizes(OwGraph *graph, const OwDim *dims, size_t count, OwValue *const *near,
                        size_t n_near);

/* Whether ow_build_sizes gets `dims` without reading `value`, which has them. */
bool ow_sizes_have_other_source(OwValue *value, const OwDim *dims, size_t count);

#endif
