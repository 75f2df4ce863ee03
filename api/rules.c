/* The shipped rule set. */
#include "rewrite/sparsify/sparsify.h"

#include <openwork/rules.h>

OwRuleSet *ow_rule_set_new_shipped(OwError **error)
{
    g_autoptr(OwRuleSet) rules = ow_rule_set_new();
    if (!ow_rule_set_add_shipped(rules, "simplify/", error) || !ow_sparsify_add_rules(rules, error))
        return NULL;
    return g_steal_pointer(&rules);
}
