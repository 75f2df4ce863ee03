/* The rewrites that led from one model to another, in terms of the former's nodes and values. */
#ifndef OW_API_HISTORY_H
#define OW_API_HISTORY_H

#include "rewrite/rewrite.h"

G_BEGIN_DECLS

typedef struct OwHistory OwHistory;

typedef struct OwHistoryEntry {
    const OwRule *rule;
    const char *op;       /* Of the node that was replaced. */
    const OwNode *source; /* The original's node that this stemmed from; NULL if unknown. */
    size_t before, after; /* The ids of the first value that was replaced and of its successor. */
} OwHistoryEntry;

/* For the rewriting of a clone of `original`, which must outlive it. */
OwHistory *ow_history_new(const OwModel *original);
void ow_history_free(OwHistory *history);
void ow_history_record(OwHistory *history, const OwRewriteEvent *event);

/* Of OwHistoryEntry: one for each rewrite, in order. */
const GArray *ow_history_get_entries(const OwHistory *history);
/* The original's node that a node of the clone stems from, or NULL. */
const OwNode *ow_history_get_source(const OwHistory *history, const OwNode *node);
/* The rules that rewrote an original node or what stemmed from it: OwRule, in order, or NULL. */
const GPtrArray *ow_history_get_rules(const OwHistory *history, const OwNode *source);
/* The original's node whose replacement also computes this one, as when products merge; or NULL. */
const OwNode *ow_history_get_host(const OwHistory *history, const OwNode *source);
/* The id of the value that last took the place of an original one, and in `*type` the type that it
 * had then: the sparse one if it was a ToDense. */
size_t ow_history_follow(const OwHistory *history, const OwValue *value, const OwType **type);

G_END_DECLS

#endif
