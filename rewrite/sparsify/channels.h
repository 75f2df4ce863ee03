/* Removing the channels between two layers that are constant, or that nothing reads. */
#ifndef OW_REWRITE_SPARSIFY_CHANNELS_H
#define OW_REWRITE_SPARSIFY_CHANNELS_H

#include "rewrite/rule.h"

void ow_sparsify_add_channel_rules(OwRuleSet *rules);

#endif
