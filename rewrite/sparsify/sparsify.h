/* Propagating sparsity. Declare the sparse arguments, rewrite in OW_PHASE_SPARSIFY, and finish. */
#ifndef OW_REWRITE_SPARSIFY_SPARSIFY_H
#define OW_REWRITE_SPARSIFY_SPARSIFY_H

#include "rewrite/rewrite.h"

G_BEGIN_DECLS

/* Adds the files of rules/sparsify and the sparsify rules that are written in C. */
bool ow_sparsify_add_rules(OwRuleSet *rules, OwError **error);

/* Gives an argument of the model's graph that format, and has its readers read a ToDense of it. The
 * model ends in order. */
bool ow_sparsify_declare_argument(OwValue *argument, OwFormat format, OwError **error);

/* Stores the weights that consist of blocks as BSR and, unless `dense_outputs` is set, makes each
 * output that is a ToDense of fill 0 sparse. The model ends in order. `gate` may be NULL. */
bool ow_sparsify_finish(OwModel *model, bool dense_outputs, const OwGate *gate, OwError **error);

G_END_DECLS

#endif
