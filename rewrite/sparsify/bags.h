/* Embedding bags that an exporter wrote as a Loop. */
#ifndef OW_REWRITE_SPARSIFY_BAGS_H
#define OW_REWRITE_SPARSIFY_BAGS_H

#include "rewrite/native.h"

G_BEGIN_DECLS

void ow_sparsify_add_bag_rules(OwRuleSet *rules);

G_END_DECLS

#endif
