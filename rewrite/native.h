/* What a rule written in C works with, for the rewrites that an expression cannot say.
 *
 * It inspects its node, builds with ow_rewrite_emit or the functions of ir/graph.h, and names the
 * replacements; the driver does the rest. What it built before declining is removed. It may also
 * edit its node's nested graphs in place, and return OW_DONE without replacing anything. */
#ifndef OW_REWRITE_NATIVE_H
#define OW_REWRITE_NATIVE_H

#include "rewrite/rewrite.h"

G_BEGIN_DECLS

OwNode *ow_rewrite_get_node(const OwRewrite *rewrite);
const OwRewriteOptions *ow_rewrite_get_options(const OwRewrite *rewrite);

/* These give names to what ow_rewrite_emit's text may mention. `value` may be NULL, for absent;
 * integers may be symbols of sizes that the node's inputs have. */
void ow_rewrite_bind_value(OwRewrite *rewrite, const char *name, OwValue *value);
void ow_rewrite_bind_values(OwRewrite *rewrite, const char *name, OwValue *const *values,
                            size_t count);
void ow_rewrite_bind_int(OwRewrite *rewrite, const char *name, OwDim number);
void ow_rewrite_bind_ints(OwRewrite *rewrite, const char *name, const OwDim *numbers, size_t count);
void ow_rewrite_bind_float(OwRewrite *rewrite, const char *name, double number);
void ow_rewrite_bind_string(OwRewrite *rewrite, const char *name, const char *text);

/* Builds an emit with one result, such as "Transpose(x, perm=p) * 2", in `graph`, or beside the
 * node if that is NULL. */
OwValue *ow_rewrite_emit(OwRewrite *rewrite, OwGraph *graph, const char *text, OwError **error);

/* Has `with` take the place of `value`, a result of any node, if the rule returns OW_DONE. */
void ow_rewrite_replace(OwRewrite *rewrite, OwValue *value, OwValue *with);

/* Whether the gate bars a node that the rule has made. The driver asks this before it replaces
 * anything; a rule that edits in place has to, and to decline, before it does so. */
bool ow_rewrite_is_barred(OwRewrite *rewrite);

/* Whether `value` was there before, and depends on the node: it cannot be part of what replaces
 * that. */
bool ow_rewrite_leads_to(const OwRewrite *rewrite, const OwValue *value);

/* The usual end of a rule: emits `text`, with a result for each of the node's, in their place. */
OwOutcome ow_rewrite_finish(OwRewrite *rewrite, const char *text, OwError **error);

G_END_DECLS

#endif
