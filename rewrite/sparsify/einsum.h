/* The rule that spells Einsum out in the operators which the rule files make sparse. */
#ifndef OW_REWRITE_SPARSIFY_EINSUM_H
#define OW_REWRITE_SPARSIFY_EINSUM_H

#include "rewrite/native.h"

G_BEGIN_DECLS

void ow_sparsify_add_einsum_rule(OwRuleSet *rules);

G_END_DECLS

#endif
