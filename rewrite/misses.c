/* Finding out why rules do not rewrite a node. */
#include "rewrite/apply.h"

#include <string.h>

static void miss_clear(void *data)
{
    g_free(((OwMiss *)data)->reason);
}

static int nearest_first(const void *a, const void *b)
{
    const OwMiss *x = a, *y = b;
    return x->matches != y->matches ? y->matches - x->matches : y->progress - x->progress;
}

static const char *why_not_applied(const OwRule *rule, const OwRewriteOptions *options)
{
    if (rule->disabled)
        return "it matches, but is disabled";
    if (rule->assumes_finite && options->strict)
        return "it matches, but assumes finite values, which --strict forbids";
    return "it matches here, though not while its phase ran";
}

static OwMiss try_rule(OwRewrite *rewrite, const OwRule *rule, OwNode *node)
{
    OwMiss miss = {.rule = rule, .node = node};
    g_autoptr(GError) error = NULL;
    /* A rule in C may edit nested graphs in place, which could not be taken back. */
    const bool can_try = !rule->native || node->n_graphs == 0;
    const OwOutcome outcome =
        can_try ? ow_rewrite_try(rewrite, rule, node, &miss, &error) : OW_DECLINED;
    if (outcome == OW_DECLINED && can_try && rewrite->barred) {
        g_free(miss.reason);
        miss.matches = true;
        miss.barred = rewrite->barred;
        miss.reason =
            g_strdup_printf("it matches, but the backend refuses its %s", miss.barred->name);
        return miss;
    }
    miss.matches = outcome == OW_DONE;
    if (outcome == OW_DECLINED && miss.reason)
        return miss;
    g_free(miss.reason);
    miss.reason = g_strdup(miss.matches ? why_not_applied(rule, rewrite->eval.options)
                           : error      ? error->message
                                        : "this rule is written in C, and declined the node");
    return miss;
}

static bool is_asked_for(const OwRule *rule, const OwRewriteOptions *options, const char *name)
{
    if (name)
        return strcmp(rule->name, name) == 0;
    OwRule enabled = *rule;
    enabled.disabled = enabled.assumes_finite = false;
    return ow_rule_is_active(&enabled, options);
}

GArray *ow_rewrite_find_misses(OwModel *model, OwRuleSet *rules, const OwRewriteOptions *options,
                               const char *rule_name, const OwNode *node)
{
    GArray *misses = g_array_new(FALSE, FALSE, sizeof(OwMiss));
    g_array_set_clear_func(misses, miss_clear);
    g_auto(OwRewrite) rewrite = {0};
    if (!ow_rewrite_begin(&rewrite, model, rules, options, NULL))
        return misses;
    g_autoptr(GPtrArray) nodes = node ? g_ptr_array_new() : ow_model_list_nodes(model);
    if (node)
        g_ptr_array_add(nodes, (OwNode *)node);
    const GPtrArray *all = ow_rule_set_get_rules(rules);
    for (guint r = 0; r < all->len; r++) {
        const OwRule *rule = all->pdata[r];
        for (guint i = 0; i < nodes->len && is_asked_for(rule, options, rule_name); i++) {
            OwNode *root = nodes->pdata[i];
            if (strcmp(rule->root_op, root->op->name) != 0)
                continue;
            const OwMiss miss = try_rule(&rewrite, rule, root);
            g_array_append_val(misses, miss);
        }
    }
    g_array_sort(misses, nearest_first);
    return misses;
}
