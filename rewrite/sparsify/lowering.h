/* Rules that spell an operator out in those which the rule files make sparse. */
#ifndef OW_REWRITE_SPARSIFY_LOWERING_H
#define OW_REWRITE_SPARSIFY_LOWERING_H

#include "rewrite/native.h"

G_BEGIN_DECLS

void ow_sparsify_add_lowering_rules(OwRuleSet *rules);

G_END_DECLS

#endif
