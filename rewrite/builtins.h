/* The functions of the rule language that are computed while rewriting. */
#ifndef OW_REWRITE_BUILTINS_H
#define OW_REWRITE_BUILTINS_H

#include "rewrite/rule.h"

G_BEGIN_DECLS

struct OwEval;
struct OwTerm;

typedef struct OwBuiltin {
    const char *name;
    size_t min_args, max_args;
    bool (*call)(struct OwEval *eval, const struct OwTerm *args, size_t n_args,
                 struct OwTerm *result);
    const char *usage; /* "rank(x)" */
    const char *doc;
} OwBuiltin;

/* Ends at a NULL name. */
extern const OwBuiltin ow_builtins[];

const OwBuiltin *ow_builtin_find(const char *name);

/* The shape function of every OwDeclaration. */
bool ow_infer_declared(const OwInfer *infer, OwError **error);

G_END_DECLS

#endif
