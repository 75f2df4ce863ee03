/* The driver: applies one phase of rules to a model until none matches. */
#ifndef OW_REWRITE_REWRITE_H
#define OW_REWRITE_REWRITE_H

#include "rewrite/gate.h"
#include "rewrite/rule.h"

G_BEGIN_DECLS

typedef struct OwRewriteEvent {
    const OwRule *rule;
    size_t n_roots, n_values;
    OwNode *const *roots;
    OwValue *const *before, *const *after; /* Each value, or NULL, and what takes its place. */
} OwRewriteEvent;

typedef struct OwRewriteOptions {
    OwPhase phase;
    bool strict;         /* Leave out the rules that assume finite values. */
    double min_sparsity; /* The share of zeros from which a weight is pruned; 0 if none is. */
    const OwRule *only;  /* If set, apply this rule alone, whatever its phase. */
    size_t max_rewrites; /* If not 0, stop after so many, with a valid graph. */
    bool keep_constants; /* Leave the nodes that are there unfolded and unmerged. */
    /* Optional. Called just before each replacement; false cancels the run. */
    bool (*observe)(const OwRewriteEvent *event, void *data);
    /* Optional. Called now and then while there is no replacement to observe; false cancels. */
    bool (*tick)(void *data);
    /* Optional. No rule matches a node of which this is true. */
    bool (*is_frozen)(const OwNode *node, void *data);
    void *data;
    const OwGate *gate; /* Optional. No rewrite makes a node that it bars. */
} OwRewriteOptions;

/* Declares the set's operators to the model, which keeps the set alive. */
bool ow_model_declare_ops(OwModel *model, OwRuleSet *rules, OwError **error);

/* Rewrites `model`, folds its constants, merges identical nodes and removes dead ones. The sparsify
 * phase includes the simplify rules. The model ends in order, and keeps `rules` alive. `count`, if
 * not NULL, gets the number of rewrites. After a failure the model may only be freed. */
bool ow_rewrite(OwModel *model, OwRuleSet *rules, const OwRewriteOptions *options, size_t *count,
                OwError **error);

/* Why a rule does not rewrite a node. */
typedef struct OwMiss {
    const OwRule *rule;
    const OwNode *node; /* The root at which it was tried. */
    int progress;       /* How many parts of the pattern and the conditions held. */
    bool matches;       /* Nothing failed: it was disabled, left out or outranked. */
    const OwOp *barred; /* If the gate alone stopped it: the operator that it would have made. */
    char *reason;       /* The part that failed, and what stands there instead. */
} OwMiss;

/* Tries rules without changing the model: only `rule_name` if that is not NULL, else all of the
 * phase; only at `node` if that is not NULL. Returns an array of OwMiss, the nearest first. */
GArray *ow_rewrite_find_misses(OwModel *model, OwRuleSet *rules, const OwRewriteOptions *options,
                               const char *rule_name, const OwNode *node);

G_END_DECLS

#endif
