/* Matching the leaves of a pattern, which need no search: names, constraints, literals, lists. */
#ifndef OW_REWRITE_BIND_H
#define OW_REWRITE_BIND_H

#include "rewrite/term.h"

typedef struct OwBinder {
    OwEval *eval;
    /* Accept whatever is not provably wrong, and any format, as a shape function must. */
    bool lenient;
    int *trail; /* The slots that have been bound, in order; room for the whole frame. */
    size_t n_bound;
} OwBinder;

/* Gives `eval` a new frame. */
OwBinder ow_binder_begin(OwEval *eval, size_t n_slots);
/* Unbinds all but the first `n_bound`. */
void ow_binder_undo(OwBinder *binder, size_t n_bound);

/* A failure may leave some names bound. `reader` is the node whose input `term` is, or NULL. */
bool ow_bind(OwBinder *binder, const OwExpr *pattern, OwTerm term, const OwNode *reader);

#endif
