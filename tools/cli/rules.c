/* openwork rules list, lint, check and apply */
#include "cli.h"

#include <openwork/rules.h>
#include <string.h>

/* Like load_rules, with the first `count` operands as further rule files. */
static OwRuleSet *load_with_operands(const Options *options, size_t count, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (char **path = options->rules; path && *path; path++)
        g_strv_builder_add(builder, *path);
    for (size_t i = 0; i < count; i++)
        g_strv_builder_add(builder, options->operands[i]);
    g_auto(GStrv) paths = g_strv_builder_end(builder);
    Options extended = *options;
    extended.rules = paths;
    return load_rules(&extended, error);
}

/* list */

static Status run_list(const Options *options, json_object *result, GError **error)
{
    g_autoptr(OwRuleSet) rules = load_rules(options, error);
    if (!rules)
        return STATUS_FAILED;
    take_members(result, ow_rule_set_describe(rules));
    return STATUS_DONE;
}

static void show_list(json_object *result)
{
    g_autoptr(Table) table = table_new("rule|phase|>priority|file|does");
    for (size_t i = 0; i < get_length(result, "rules"); i++) {
        json_object *rule = get_item(result, "rules", i);
        table_add(table, "%s", get_text(rule, "name"));
        table_add(table, "%s", get_text(rule, "phase"));
        table_add(table, "%.0f", get_number(rule, "priority"));
        table_add(table, "%s", get(rule, "file") ? get_text(rule, "file") : "(in C)");
        table_add(table, "%s%s%s", get_flag(rule, "disabled") ? "(disabled) " : "",
                  get_text(rule, "doc"), get(rule, "assume") ? " (assumes finite)" : "");
    }
    table_print(table);
}

const Command rules_list_command = {
    .name = "rules list",
    .operands = "",
    .summary = "List the rewrite rules",
    .takes = TAKES_RULES,
    .run = run_list,
    .show = show_list,
};

/* lint */

static Status run_lint(const Options *options, json_object *result, GError **error)
{
    g_autoptr(OwRuleSet) rules = load_rules(options, error);
    if (!rules)
        return STATUS_FAILED;
    json_object *errors = set(result, "errors", json_object_new_array());
    for (char **path = options->operands; *path; path++) {
        g_autoptr(GError) fault = NULL;
        if (ow_rule_set_add_path(rules, *path, &fault))
            continue;
        g_autofree char *message = g_utf8_make_valid(fault->message, -1);
        json_object_array_add(errors, json_object_new_string(message));
    }
    take_members(result, ow_rule_set_lint(rules));
    return get_length(result, "errors") || get_length(result, "warnings") ? STATUS_FAILED
                                                                          : STATUS_DONE;
}

static size_t show_messages(json_object *result, const char *key)
{
    for (size_t i = 0; i < get_length(result, key); i++)
        warn("%s", json_object_get_string(get_item(result, key, i)));
    return get_length(result, key);
}

static void show_lint(json_object *result)
{
    const size_t errors = show_messages(result, "errors");
    if (!show_messages(result, "warnings") && !errors)
        say("No faults.\n");
}

const Command rules_lint_command = {
    .name = "rules lint",
    .operands = "FILE...",
    .summary = "Find mistakes in rule files, and rules that can never fire",
    .min_operands = 1,
    .max_operands = G_MAXUINT,
    .takes = TAKES_RULES,
    .run = run_lint,
    .show = show_lint,
};

/* check */

static Status run_check(const Options *options, json_object *result, GError **error)
{
    const size_t count = g_strv_length(options->operands);
    g_autoptr(OwRuleSet) rules = load_with_operands(options, count, error);
    const OwRuleCheckOptions checking = {
        .version = OW_OPTIONS_VERSION,
        .shipped = !count && !options->rules,
        .observer = observe,
        .observer_data = (void *)options,
    };
    char *verdicts = rules ? ow_rule_set_check(rules, &checking, error) : NULL;
    if (!verdicts)
        return STATUS_FAILED;
    take_members(result, verdicts);
    if (get_number(result, "failed") > 0)
        return STATUS_DIFFERS;
    return get_number(result, "unchecked") > 0 && !options->allow_unchecked ? STATUS_FAILED
                                                                            : STATUS_DONE;
}

static void show_values(const char *heading, json_object *example, const char *key)
{
    for (size_t i = 0; i < get_length(example, key); i++) {
        json_object *tensor = get_item(example, key, i);
        say("  %-10s%s = %s\n", i ? "" : heading, get_text(tensor, "name"),
            get_text(tensor, "value"));
    }
}

static void show_fault(json_object *row)
{
    if (get(row, "file"))
        say("%s:%.0f: ", get_text(row, "file"), get_number(row, "line"));
    json_object *example = get(row, "counterexample");
    say("rule '%s' is %s%s%s: %s\n", get_text(row, "name"), example ? "wrong" : "unchecked",
        get(row, "variant") ? " for " : "", get_text(row, "variant"), get_text(row, "reason"));
    if (!example)
        return;
    show_indented("before", get_text(example, "before"));
    show_indented("after", get_text(example, "after"));
    show_values("given", example, "inputs");
    show_values("expected", example, "expected");
    show_values("got", example, "actual");
}

static void show_check(json_object *result)
{
    double cases = 0;
    for (size_t i = 0; i < get_length(result, "rules"); i++) {
        json_object *row = get_item(result, "rules", i);
        cases += get_number(row, "cases");
        if (get(row, "reason"))
            show_fault(row);
    }
    const double passed = get_number(result, "passed");
    say("%.0f rule%s passed, %.0f failed, %.0f unchecked; %s case%s agreed.\n", passed,
        plural(passed), get_number(result, "failed"), get_number(result, "unchecked"),
        format_count(cases).text, plural(cases));
}

const Command rules_check_command = {
    .name = "rules check",
    .operands = "[FILE...]",
    .summary = "Test rules on random inputs; with no file, the shipped ones",
    .max_operands = G_MAXUINT,
    .takes = FOR_RULES_CHECK | TAKES_RULES,
    .run = run_check,
    .show = show_check,
};

/* apply */

typedef struct Tally {
    const Options *options;
    GHashTable *rows; /* For each of the user's rules, by name, its row of the result. */
} Tally;

static bool count_rewrite(const OwEvent *event, void *data)
{
    const Tally *tally = data;
    json_object *row = event->rule ? g_hash_table_lookup(tally->rows, event->rule) : NULL;
    if (row)
        set_number(row, "count", get_number(row, "count") + 1);
    return observe(event, (void *)tally->options);
}

static OwModel *load_and_apply(const Options *options, OwRuleSet *rules, OwObserver observer,
                               void *data, GError **error)
{
    OwModelOptions loading = model_options(options, rules);
    OwSparsifyOptions sparsifying = sparsify_options(options);
    loading.observer = sparsifying.observer = observer;
    loading.observer_data = sparsifying.observer_data = data;
    sparsifying.no_densify &= observer != NULL;
    g_autoptr(OwModel) model = ow_model_new_from_file(options->operands[1], &loading, error);
    return model ? ow_model_apply_rules(model, &sparsifying, error) : NULL;
}

static void add_rows(json_object *result, const OwRuleSet *rules, GHashTable *rows)
{
    g_autoptr(json_object) all = take_json(ow_rule_set_describe(rules));
    json_object *fired = set(result, "rules", json_object_new_array());
    for (size_t i = 0; i < get_length(all, "rules"); i++) {
        json_object *rule = get_item(all, "rules", i);
        if (get_flag(rule, "shipped") || g_hash_table_contains(rows, get_text(rule, "name")))
            continue;
        json_object *row = json_object_new_object();
        json_object_array_add(fired, row);
        set_text(row, "name", get_text(rule, "name"));
        set_number(row, "count", 0);
        g_hash_table_insert(rows, (char *)get_text(row, "name"), row);
    }
}

/* The set without FILE. A rule of that file cannot be disabled in it. */
static OwRuleSet *load_baseline(const Options *options, GError **error)
{
    Options plain = *options;
    plain.disabled_rules = NULL;
    OwRuleSet *rules = load_rules(&plain, error);
    for (char **name = options->disabled_rules; rules && name && *name; name++)
        ow_rule_set_disable(rules, *name, NULL);
    return rules;
}

static bool apply(const Options *options, json_object *result, GError **error)
{
    if (options->output && !ow_model_can_save(options->output, error))
        return false;
    g_autoptr(OwRuleSet) rules = load_with_operands(options, 1, error);
    g_autoptr(OwRuleSet) baseline = rules ? load_baseline(options, error) : NULL;
    if (!baseline)
        return false;
    g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal);
    add_rows(result, rules, rows);
    Tally tally = {options, rows};
    g_autoptr(OwModel) after = load_and_apply(options, rules, count_rewrite, &tally, error);
    g_autoptr(OwModel) before = after ? load_and_apply(options, baseline, NULL, NULL, error) : NULL;
    if (!before)
        return false;
    char *diff = ow_model_diff(before, after);
    set_text(result, "diff", diff);
    ow_string_free(diff);
    return !options->output || save_model(options, after, options->output, result, error);
}

static Status run_apply(const Options *options, json_object *result, GError **error)
{
    return apply(options, result, error) ? STATUS_DONE : STATUS_FAILED;
}

static void show_apply(json_object *result)
{
    say("%s", get_text(result, "diff"));
    for (size_t i = 0; i < get_length(result, "rules"); i++) {
        json_object *row = get_item(result, "rules", i);
        const char *name = get_text(row, "name");
        const double count = get_number(row, "count");
        if (count > 0)
            say("%s fired %.0f time%s.\n", name, count, plural(count));
        else
            say("%s did not fire; 'openwork explain --rule %s' says why.\n", name, name);
    }
    show_written(result);
}

const Command rules_apply_command = {
    .name = "rules apply",
    .operands = "FILE MODEL",
    .summary = "Show what a file's rules change in a model",
    .min_operands = 2,
    .max_operands = 2,
    .takes = TAKES_OUTPUT | TAKES_SAVING | TAKES_RULES | TAKES_MODEL | TAKES_SPARSIFYING,
    .run = run_apply,
    .show = show_apply,
};
