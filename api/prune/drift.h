/* Measuring how far a pruned model's outputs are from the original's. */
#ifndef OW_API_PRUNE_DRIFT_H
#define OW_API_PRUNE_DRIFT_H

#include "api/prune/samples.h"

G_BEGIN_DECLS

/* Returns the "drift" of docs/pruning.md, and sets `*value` to its "value". */
json_object *ow_measure_drift(const OwModel *original, const OwModel *pruned,
                              const OwPruneSamples *samples, const OwPruneOptions *options,
                              double *value, OwError **error);

G_END_DECLS

#endif
