/* Pruning one layer by least squares. */
#ifndef OW_API_PRUNE_FIT_H
#define OW_API_PRUNE_FIT_H

#include "api/common.h"
#include "api/prune/moments.h"
#include "api/prune/pattern.h"

G_BEGIN_DECLS

typedef struct OwFit {
    const OwWeight *weight;
    const OwPattern *pattern;
    int64_t quota; /* The units that have to go. */
    const OwListener *listener;
} OwFit;

/* Fails if the listener cancels. */
bool ow_fit_tick(const OwFit *fit, OwError **error);

/* The pruned weight, in which what was 0 still is. Overwrites `moments`, which have a token. Sums
 * that overflowed leave numbers in it that are not finite. */
OwTensor *ow_fit_weight(const OwFit *fit, OwMoments *moments, OwAlgebra *algebra, OwError **error);

G_END_DECLS

#endif
