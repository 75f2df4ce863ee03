/* The part of `openwork sparsify` that prunes. */
#ifndef OW_TOOLS_CLI_PRUNE_H
#define OW_TOOLS_CLI_PRUNE_H

#include "cli.h"

bool asks_for_pruning(const Options *options);
/* Refuses options of pruning that do not fit together. */
bool check_pruning_options(const Options *options, GError **error);

/* Replaces `*model` and sets the result's "pruning". `*model` becomes NULL if no sparsity is within
 * --max-drift. */
bool prune_model(const Options *options, OwModel **model, json_object *result, GError **error);

/* These take the result's "pruning". */
void show_pruned_weights(json_object *pruning);
void show_drift(json_object *pruning);

#endif
