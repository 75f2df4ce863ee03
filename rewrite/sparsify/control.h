/* The rules that carry sparsity through If and Loop, and what the rules in C share. */
#ifndef OW_REWRITE_SPARSIFY_CONTROL_H
#define OW_REWRITE_SPARSIFY_CONTROL_H

#include "rewrite/native.h"

G_BEGIN_DECLS

void ow_sparsify_add_if_rules(OwRuleSet *rules);
void ow_sparsify_add_loop_rules(OwRuleSet *rules);

/* Whether a node has the inputs that it requires, and nested graphs that suit it. One in a nested
 * graph need not: that is an error only if it runs. */
bool ow_node_is_complete(const OwNode *node);

/* The sparse value that `value` is the ToDense of; else NULL. */
OwValue *ow_value_behind_to_dense(OwValue *value);
/* The format that can hold any pattern of a value like `type`. */
OwFormat ow_format_for_any_pattern(const OwType *type);
/* `value`, dense or sparse, in that sparse format; made in `graph` if it has another. */
OwValue *ow_graph_add_in_format(OwGraph *graph, OwValue *value, OwFormat format, OwError **error);
/* Has the readers of a value that has just become sparse read a ToDense of it. */
void ow_value_densify_readers(OwValue *value);

G_END_DECLS

#endif
