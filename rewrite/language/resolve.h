/* Turns parsed trees into those that rules keep: copies in which each name has its slot and each
 * call its target, and which have been checked against both. */
#ifndef OW_REWRITE_LANGUAGE_RESOLVE_H
#define OW_REWRITE_LANGUAGE_RESOLVE_H

#include "rewrite/language/unit.h"

G_BEGIN_DECLS

typedef struct OwScopeEntry {
    const char *name;
    int slot;
    struct OwScopeEntry *outer;
} OwScopeEntry;

/* The frame of one rule, function or declaration. It starts zeroed but for `unit` and `error`. */
typedef struct OwResolver {
    OwUnit *unit;
    OwError **error;
    const OwExpr *variables, *choice; /* LISTs: a `for`'s names, and what they stand for now. */
    OwScopeEntry *scope;
    size_t n_slots, size;
    int depth, max_depth;
} OwResolver;

/* These return NULL or false once they have set the error. A pattern binds the names that are new
 * in it; an expression only reads. */
OwExpr *ow_resolve_pattern(OwResolver *resolver, const OwExpr *parsed);
OwExpr *ow_resolve_expression(OwResolver *resolver, const OwExpr *parsed);
bool ow_resolve_result_type(OwResolver *resolver, const OwConstraint *parsed, OwConstraint *type);
bool ow_resolve_body(OwResolver *resolver, const OwExpr *parsed, OwBody *body);
/* Does nothing to one that is resolved already. */
bool ow_resolve_function(OwUnit *unit, OwDefinedFunction *function, OwError **error);

/* What the name of a call stands for, given the `for`. */
const char *ow_resolve_callee(const OwResolver *resolver, const char *name);
/* Whether the pattern `call` has inputs, and names the required attributes, that suit `op`. */
bool ow_pattern_fits(const OwExpr *call, const OwOp *op);

G_END_DECLS

#endif
