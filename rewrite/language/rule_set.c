/* Sets of rules, with the functions and operators that their files define. */
#include "rewrite/language/resolve.h"
#include "rules/shipped.h"

#include <string.h>

typedef struct Kept {
    void *data;
    GDestroyNotify destroy;
} Kept;

struct OwRuleSet {
    OwDefinitions all;
    GArray *kept;
    GHashTable *disabled; /* Names, which hold for rules that are added later too. */
};

OwRuleSet *ow_rule_set_new(void)
{
    OwRuleSet *rules = g_atomic_rc_box_new0(OwRuleSet);
    ow_definitions_init(&rules->all);
    rules->kept = g_array_new(false, false, sizeof(Kept));
    rules->disabled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return rules;
}

OwRuleSet *ow_rule_set_ref(OwRuleSet *rules)
{
    return g_atomic_rc_box_acquire(rules);
}

static void clear_rule_set(void *data)
{
    OwRuleSet *rules = data;
    ow_definitions_clear(&rules->all);
    for (guint i = rules->kept->len; i-- > 0;) {
        const Kept *kept = &g_array_index(rules->kept, Kept, i);
        kept->destroy(kept->data);
    }
    g_array_unref(rules->kept);
    g_hash_table_unref(rules->disabled);
}

void ow_rule_set_unref(OwRuleSet *rules)
{
    if (rules)
        g_atomic_rc_box_release_full(rules, clear_rule_set);
}

void ow_rule_set_keep(OwRuleSet *rules, void *data, GDestroyNotify destroy)
{
    const Kept kept = {data, destroy};
    if (destroy)
        g_array_append_val(rules->kept, kept);
}

static void share_function(void *name, void *function, void *table)
{
    g_hash_table_insert(table, name, function);
}

static void share_ops(OwDefinitions *all, const OwDefinitions *added)
{
    for (guint i = 0; i < added->ops->len; i++)
        ow_definitions_add_op(all, added->ops->pdata[i]);
}

OwRuleSet *ow_rule_set_new_subset(OwRuleSet *rules, bool (*keep)(const OwRule *rule))
{
    OwRuleSet *subset = ow_rule_set_new();
    ow_rule_set_keep(subset, ow_rule_set_ref(rules), (GDestroyNotify)ow_rule_set_unref);
    share_ops(&subset->all, &rules->all);
    g_hash_table_foreach(rules->all.shipped_functions, share_function,
                         subset->all.shipped_functions);
    for (guint i = 0; i < rules->all.rules->len; i++)
        if (keep(rules->all.rules->pdata[i]))
            g_ptr_array_add(subset->all.rules, rules->all.rules->pdata[i]);
    return subset;
}

bool ow_rule_set_read(OwRuleSet *rules, const char *file, const char *text, size_t length,
                      bool shipped, OwError **error)
{
    g_auto(OwUnit) unit = {0};
    if (!ow_unit_init(&unit, &rules->all, file, length ? text : "", length, error))
        return false;
    unit.prototype.shipped = shipped;
    unit.prototype.source = shipped ? NULL : ow_arena_strdup(&unit.own.arena, unit.source.text);
    if (!ow_unit_read(&unit, error))
        return false;
    for (guint i = 0; i < unit.own.rules->len; i++) {
        OwRule *rule = unit.own.rules->pdata[i];
        rule->disabled = g_hash_table_contains(rules->disabled, rule->name);
        g_ptr_array_add(rules->all.rules, rule);
    }
    share_ops(&rules->all, &unit.own);
    g_hash_table_foreach(unit.own.functions, share_function, ow_unit_get_earlier_functions(&unit));
    ow_arena_take(&rules->all.arena, &unit.own.arena);
    return true;
}

static bool add_file(OwRuleSet *rules, const char *path, OwError **error)
{
    g_autoptr(GBytes) bytes = ow_read_file(path, error);
    return bytes && ow_rule_set_read(rules, path, g_bytes_get_data(bytes, NULL),
                                     g_bytes_get_size(bytes), false, error);
}

static bool is_rule_file_name(const char *name)
{
    const char *extension = strrchr(name, '.');
    return name[0] != '.' && extension &&
           (!g_ascii_strcasecmp(extension, ".xml") || !g_ascii_strcasecmp(extension, ".json"));
}

static bool add_folder(OwRuleSet *rules, const char *path, OwError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GDir) folder = g_dir_open(path, 0, &cause);
    if (!folder)
        return ow_fail(error, OW_ERROR_IO, "%s", cause->message);
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(folder));)
        if (is_rule_file_name(name))
            g_ptr_array_add(files, g_build_filename(path, name, NULL));
    if (!files->len)
        return ow_fail(error, OW_ERROR_ARGUMENT, "%s: the folder has no .xml or .json file", path);
    g_ptr_array_sort(files, ow_compare_strings);
    for (guint i = 0; i < files->len; i++)
        if (!add_file(rules, files->pdata[i], error))
            return false;
    return true;
}

bool ow_rule_set_add_path(OwRuleSet *rules, const char *path, OwError **error)
{
    return g_file_test(path, G_FILE_TEST_IS_DIR) ? add_folder(rules, path, error)
                                                 : add_file(rules, path, error);
}

bool ow_rule_set_add_shipped(OwRuleSet *rules, const char *prefix, OwError **error)
{
    for (const OwRuleText *file = ow_shipped_rules; file->name; file++)
        if (g_str_has_prefix(file->name, prefix) &&
            !ow_rule_set_read(rules, file->name, file->text, strlen(file->text), true, error))
            return false;
    return true;
}

OwRule *ow_rule_set_add_native(OwRuleSet *rules, OwPhase phase, const char *name, const char *op,
                               int priority, OwNativeFunc native, void *data, const char *doc)
{
    OwArena *arena = &rules->all.arena;
    OwRule *rule = ow_arena_new(arena, OwRule, 1);
    *rule = (OwRule){
        .name = ow_arena_strdup(arena, name),
        .doc = ow_arena_strdup(arena, doc),
        .file = ow_arena_strdup(arena, "built in"),
        .phase = phase,
        .priority = priority,
        .shipped = true,
        .disabled = g_hash_table_contains(rules->disabled, name),
        .root_op = ow_arena_strdup(arena, op),
        .native = native,
        .native_data = data,
    };
    g_ptr_array_add(rules->all.rules, rule);
    return rule;
}

void ow_rule_set_add_example(OwRuleSet *rules, OwRule *rule, const char *graph)
{
    OwArena *arena = &rules->all.arena;
    g_assert(rule->native);
    rule->examples = ow_arena_grow(arena, rule->examples, rule->n_examples, sizeof(OwExample));
    rule->examples[rule->n_examples++] = (OwExample){.graph = ow_arena_strdup(arena, graph)};
}

void ow_rule_set_add_op(OwRuleSet *rules, const OwOp *op)
{
    ow_definitions_add_op(&rules->all, op);
}

/* Whether there is a rule of that name. Appends the names of the others to `others`. */
static bool disable_all(const OwRuleSet *rules, const char *name, GPtrArray *others)
{
    bool found = false;
    for (guint i = 0; i < rules->all.rules->len; i++) {
        OwRule *rule = rules->all.rules->pdata[i];
        if (strcmp(rule->name, name) == 0)
            found = rule->disabled = true;
        else
            g_ptr_array_add(others, rule->name);
    }
    return found;
}

bool ow_rule_set_disable(OwRuleSet *rules, const char *name, OwError **error)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    /* A format's import rules join the set only when a model of it is loaded. */
    g_autoptr(OwRuleSet) imports = ow_rule_set_new();
    if (disable_all(rules, name, others) ||
        (ow_rule_set_add_shipped(imports, "import/", NULL) && disable_all(imports, name, others))) {
        g_hash_table_add(rules->disabled, g_strdup(name));
        return true;
    }
    const char *nearest = ow_nearest_name(name, (const char *const *)others->pdata, others->len);
    if (nearest)
        return ow_fail(error, OW_ERROR_ARGUMENT, "there is no rule '%s'; did you mean '%s'?", name,
                       nearest);
    return ow_fail(error, OW_ERROR_ARGUMENT,
                   "there is no rule '%s'; `openwork rules list` names them all", name);
}

size_t ow_rule_set_count_variants(const OwRuleSet *rules, size_t first)
{
    OwRule *const *all = (OwRule **)rules->all.rules->pdata;
    size_t end = first + 1;
    /* They share the very string. */
    while (end < rules->all.rules->len && all[end]->name == all[first]->name)
        end++;
    return end - first;
}

const GPtrArray *ow_rule_set_get_rules(const OwRuleSet *rules)
{
    return rules->all.rules;
}

const GPtrArray *ow_rule_set_get_ops(const OwRuleSet *rules)
{
    return rules->all.ops;
}

const OwOp *ow_rule_set_find_op(const OwRuleSet *rules, const char *name)
{
    const OwOp *op = ow_op_find(name);
    return op ? op : g_hash_table_lookup(rules->all.ops_by_name, name);
}

OwFunction *ow_function_new_from_text(const OwRuleSet *rules, const char *const *parameters,
                                      size_t n_parameters, const char *text, OwError **error)
{
    g_auto(OwUnit) unit = {0};
    if (!ow_unit_init(&unit, &rules->all, "emit", text, strlen(text), error))
        return NULL;
    unit.prototype.shipped = true;
    OwArena *scratch = &unit.source.scratch;
    const OwPlace start = {1, 1};
    OwExpr *heading = ow_expr_new(scratch, OW_EXPR_CALL, start, NULL);
    for (size_t i = 0; i < n_parameters; i++)
        ow_expr_add_arg(scratch, heading, ow_expr_new(scratch, OW_EXPR_NAME, start, parameters[i]));
    const OwItem item = {.value.text = unit.source.text};
    OwDefinedFunction defined = {
        .function.n_parameters = n_parameters,
        .heading = heading,
        .body = ow_unit_parse(&unit, &item, OW_SYNTAX_BODY, error),
    };
    if (!defined.body || !ow_resolve_function(&unit, &defined, error))
        return NULL;
    defined.function.name = ow_arena_strdup(&unit.own.arena, "emit");
    ow_arena_take(&defined.arena, &unit.own.arena);
    return g_memdup2(&defined, sizeof defined);
}

void ow_function_free(OwFunction *function)
{
    if (function)
        ow_arena_clear(&((OwDefinedFunction *)function)->arena);
    g_free(function);
}
