/* The shipped rule set, and listing, linting and applying a set. */
#include "api/common.h"
#include "rewrite/sparsify/sparsify.h"

#include <openwork/rules.h>
#include <string.h>

OwRuleSet *ow_rule_set_new_shipped(OwError **error)
{
    g_autoptr(OwRuleSet) rules = ow_rule_set_new();
    if (!ow_rule_set_add_shipped(rules, "simplify/", error) || !ow_sparsify_add_rules(rules, error))
        return NULL;
    return g_steal_pointer(&rules);
}

bool ow_rule_set_add_text(OwRuleSet *rules, const char *name, const char *text, OwError **error)
{
    return ow_rule_set_read(rules, name, text, strlen(text), false, error);
}

static void describe_rule(json_object *row, OwRule *const *variants, size_t count)
{
    const OwRule *rule = variants[0];
    ow_json_add_text(row, "name", rule->name);
    ow_json_add_text(row, "phase", ow_phase_name(rule->phase));
    ow_json_add_int(row, "priority", rule->priority);
    ow_json_add_text(row, "assume", rule->assumes_finite ? "finite" : NULL);
    ow_json_add_bool(row, "shipped", rule->shipped);
    ow_json_add_bool(row, "disabled", rule->disabled);
    ow_json_add_text(row, "file", rule->native ? NULL : rule->file);
    ow_json_add_int(row, "line", rule->line);
    ow_json_add_text(row, "doc", rule->doc);
    json_object *operators = ow_json_add_array(row, "operators");
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < count; i++)
        if (g_hash_table_add(seen, variants[i]->root_op))
            ow_json_add_text(operators, NULL, variants[i]->root_op);
}

/* A shipped rule in C is added once for each of its operators, as a `for` is held. */
static size_t count_namesakes(const OwRuleSet *rules, size_t first)
{
    const GPtrArray *all = ow_rule_set_get_rules(rules);
    OwRule *const *from = (OwRule **)all->pdata + first;
    size_t count = ow_rule_set_count_variants(rules, first);
    while (first + count < all->len && from[count]->native && from[count]->shipped &&
           from[0]->shipped && g_str_equal(from[count]->name, from[0]->name))
        count++;
    return count;
}

char *ow_rule_set_describe(const OwRuleSet *rules)
{
    const GPtrArray *all = ow_rule_set_get_rules(rules);
    g_autoptr(json_object) result = json_object_new_object();
    json_object *rows = ow_json_add_array(result, "rules");
    for (size_t first = 0, count; first < all->len; first += count) {
        count = count_namesakes(rules, first);
        describe_rule(ow_json_add_object(rows, NULL), (OwRule **)all->pdata + first, count);
    }
    return ow_json_to_string(result);
}

char *ow_rule_set_lint(const OwRuleSet *rules)
{
    g_autoptr(GPtrArray) messages = ow_rule_set_find_dead_rules(rules);
    g_autoptr(json_object) result = json_object_new_object();
    json_object *warnings = ow_json_add_array(result, "warnings");
    for (guint i = 0; i < messages->len; i++)
        ow_json_add_text(warnings, NULL, messages->pdata[i]);
    return ow_json_to_string(result);
}

static bool is_applied(const OwRule *rule)
{
    return !rule->shipped || rule->phase != OW_PHASE_SPARSIFY;
}

OwModel *ow_model_apply_rules(const OwModel *model, const OwSparsifyOptions *options,
                              OwError **error)
{
    g_autoptr(OwRuleSet) rules = ow_rule_set_new_subset(model->origin->rules, is_applied);
    g_autoptr(OwModel) copy = ow_model_clone(model);
    OwOrigin origin = *model->origin;
    origin.rules = rules;
    copy->origin = &origin;
    OwModel *result = ow_model_sparsify(copy, options, NULL, error);
    if (result)
        result->origin = model->origin;
    return result;
}
