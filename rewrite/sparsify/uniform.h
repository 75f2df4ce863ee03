/* Tensors that hold one number everywhere, as zeros_like and full_like make them. */
#ifndef OW_REWRITE_SPARSIFY_UNIFORM_H
#define OW_REWRITE_SPARSIFY_UNIFORM_H

#include "rewrite/native.h"

G_BEGIN_DECLS

void ow_sparsify_add_uniform_rules(OwRuleSet *rules);

/* Whether `value` is dense, and every element is known to be `number`. */
bool ow_value_is_all(const OwValue *value, double number);
/* Whether `value` is a dense matrix, or batch of them, that is known to be all zeros. */
bool ow_value_is_zero_matrix(const OwValue *value);

G_END_DECLS

#endif
