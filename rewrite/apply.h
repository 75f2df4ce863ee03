/* Trying one rule at one node: building its replacement, and then committing or taking it back. */
#ifndef OW_REWRITE_APPLY_H
#define OW_REWRITE_APPLY_H

#include "rewrite/match.h"

struct OwRewrite {
    OwModel *model;
    const OwRuleSet *rules;
    OwEval eval;
    size_t (*position)(const OwNode *node, void *data); /* As in OwMatchRequest. */
    void *position_data;

    /* The attempt in hand. What it has made has these ids or higher. */
    const OwRule *rule;
    OwNode *node;
    size_t first_node, first_value, first_journal;
    GPtrArray *before, *after; /* The values to replace, and what with. */
    GPtrArray *names;          /* A native rule's bindings. */
    GArray *terms;
    bool dry;
    const OwOp *barred; /* As in OwMiss. */
};

/* Declares the set's operators to the model, and starts its journal. Clear it on failure too. */
bool ow_rewrite_begin(OwRewrite *rewrite, OwModel *model, OwRuleSet *rules,
                      const OwRewriteOptions *options, OwError **error);
void ow_rewrite_clear(OwRewrite *rewrite);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OwRewrite, ow_rewrite_clear)

/* Whether a run with these options applies `rule`. */
bool ow_rule_is_active(const OwRule *rule, const OwRewriteOptions *options);

/* With `miss`, nothing is committed, and it gets the reason if the rule declines. */
OwOutcome ow_rewrite_try(OwRewrite *rewrite, const OwRule *rule, OwNode *node, OwMiss *miss,
                         OwError **error);

/* Plans the replacement of the roots' results by `results`, a list or unknown. */
OwOutcome ow_rewrite_plan(OwRewrite *rewrite, OwTerm results);

#endif
