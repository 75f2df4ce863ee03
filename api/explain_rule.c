/* Where a rule fired, and why it did not elsewhere. */
#include "api/labels.h"
#include "api/report.h"
#include "frontends/names.h"

enum { MAX_MISSES = 10 };

static const OwRule *find_rule(const OwRuleSet *set, const char *name, OwError **error)
{
    const GPtrArray *rules = ow_rule_set_get_rules(set);
    g_autofree const char **names = g_new(const char *, rules->len + 1);
    for (size_t i = 0; i < rules->len; i++)
        names[i] = ((const OwRule *)rules->pdata[i])->name;
    size_t index;
    return ow_find_name(names, rules->len, name, "rule", &index, error) ? rules->pdata[index]
                                                                        : NULL;
}

static json_object *add_place(json_object *rows, const char *node, const char *op)
{
    json_object *row = ow_json_add_object(rows, NULL);
    ow_json_add_text(row, "node", node);
    ow_json_add_text(row, "op", op);
    return row;
}

/* The nearest that the rule came to one of the original's nodes. */
typedef struct Near {
    const OwNode *source;
    const char *op;
    int progress; /* INT_MAX if it matched. */
    char *reason;
} Near;

static void near_free(void *near)
{
    g_free(((Near *)near)->reason);
    g_free(near);
}

static bool has_rule(const GPtrArray *rules, const char *name)
{
    for (size_t i = 0; rules && i < rules->len; i++) {
        if (g_str_equal(((const OwRule *)rules->pdata[i])->name, name))
            return true;
    }
    return false;
}

static char *state_reason(const OwReport *report, const OwMiss *miss, const GPtrArray *fired)
{
    const bool allowed =
        !miss->rule->disabled && !(miss->rule->assumes_finite && report->settings.strict);
    if (!miss->matches || !allowed || !fired)
        return g_strdup(miss->reason);
    return g_strdup_printf(
        "it matches, but rule '%s' took the node first; a higher priority goes earlier",
        ((const OwRule *)fired->pdata[0])->name);
}

/* Tries the rule on one stage of the model. `nearest` has a Near for each source. */
static void try_stage(GHashTable *nearest, const OwReport *report, OwModel *stage,
                      const OwRule *rule)
{
    const OwRewriteOptions options = ow_settings_to_rewrite_options(&report->settings, rule->phase);
    g_autoptr(GArray) misses =
        ow_rewrite_find_misses(stage, stage->origin->rules, &options, rule->name, NULL);
    for (size_t i = 0; i < misses->len; i++) {
        const OwMiss *miss = &g_array_index(misses, OwMiss, i);
        const OwNode *source = ow_history_get_source(report->history, miss->node);
        const GPtrArray *fired = source ? ow_history_get_rules(report->history, source) : NULL;
        const Near *known = g_hash_table_lookup(nearest, source);
        const int progress = miss->matches ? INT_MAX : miss->progress;
        if (!source || has_rule(fired, rule->name) || (known && known->progress >= progress))
            continue;
        const Near near = {source, miss->node->op->name, progress,
                           state_reason(report, miss, fired)};
        g_hash_table_insert(nearest, (void *)source, g_memdup2(&near, sizeof near));
    }
}

static int nearest_first(const void *left, const void *right)
{
    const Near *a = left, *b = right;
    if (a->progress != b->progress)
        return a->progress < b->progress ? 1 : -1;
    return a->source->id < b->source->id ? -1 : 1;
}

/* Other rules may have rewritten a node since, so the rule is also tried where its phase began. */
static bool add_misses(json_object *object, OwReport *report, const OwRule *rule, OwError **error)
{
    OwPipeline simplify = {.settings = report->settings, .budget = SIZE_MAX};
    simplify.settings.simplify_only = true;
    g_autoptr(OwModel) start = ow_model_clone(report->before);
    if (rule->phase == OW_PHASE_SPARSIFY && !ow_pipeline_run(&simplify, start, error))
        return false;
    g_autoptr(GHashTable) nearest = g_hash_table_new_full(NULL, NULL, NULL, near_free);
    try_stage(nearest, report, start, rule);
    try_stage(nearest, report, report->after, rule);

    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(nearest), nearest_first);
    json_object *rows = ow_json_add_array(object, "misses");
    for (const GList *link = sorted; link && json_object_array_length(rows) < MAX_MISSES;
         link = link->next) {
        const Near *near = link->data;
        ow_json_add_text(add_place(rows, ow_node_get_label(near->source), near->op), "reason",
                         near->reason);
    }
    ow_json_add_int(object, "tried", g_hash_table_size(nearest));
    return true;
}

char *ow_report_explain_rule(OwReport *report, const char *name, OwError **error)
{
    const OwRule *rule = find_rule(report->after->origin->rules, name, error);
    if (!rule)
        return NULL;
    g_autoptr(json_object) object = json_object_new_object();
    ow_json_add_text(object, "rule", rule->name);
    ow_json_add_text(object, "doc", rule->doc);
    json_object *fired = ow_json_add_array(object, "fired");
    const GArray *imports = report->before->origin->imports;
    for (size_t i = 0; i < imports->len; i++) {
        const OwImport *import = &g_array_index(imports, OwImport, i);
        if (g_str_equal(import->rule, rule->name))
            add_place(fired, import->node, import->op);
    }
    const GArray *entries = ow_history_get_entries(report->history);
    for (size_t i = 0; i < entries->len; i++) {
        const OwHistoryEntry *entry = &g_array_index(entries, OwHistoryEntry, i);
        if (g_str_equal(entry->rule->name, rule->name))
            add_place(fired, entry->source ? ow_node_get_label(entry->source) : NULL, entry->op);
    }
    return add_misses(object, report, rule, error) ? ow_json_to_string(object) : NULL;
}
