/* The matcher: finds the ways in which a rule fits a node, with its conditions proved. */
#ifndef OW_REWRITE_MATCH_H
#define OW_REWRITE_MATCH_H

#include "rewrite/term.h"

typedef struct OwMatchRequest {
    const OwRule *rule;
    OwEval *eval;
    /* Called for each way, with the frame bound and eval->roots set, until it does not decline. */
    OwOutcome (*accept)(void *data);
    /* Optional: a number for each node that is never below those of the nodes that it depends on.
     * It bounds the search for a cycle between several roots. */
    size_t (*position)(const OwNode *node, void *data);
    void *data;
    OwMiss *miss; /* Optional: gets the progress and the reason of the way that went furthest. */
} OwMatchRequest;

/* The fault of OW_FAILED is in eval->error. */
OwOutcome ow_match(const OwMatchRequest *request, OwNode *node);

/* The CALL of a pattern that is one, or names one; else NULL. */
static inline const OwExpr *ow_pattern_get_call(const OwExpr *pattern)
{
    if (pattern->kind == OW_EXPR_BIND)
        return ow_pattern_get_call(pattern->args[0]);
    return pattern->kind == OW_EXPR_CALL ? pattern : NULL;
}

/* Appends the producers of the node's inputs, and the Return nodes of its graphs. */
void ow_node_push_dependencies(const OwNode *node, GPtrArray *stack);

#endif
