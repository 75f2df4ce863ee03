/* openwork backends list and check */
#include "cli.h"

#include <string.h>

/* list */

static Status run_list(const Options *options, json_object *result, GError **error)
{
    (void)options;
    (void)error;
    take_members(result, ow_backend_describe_all());
    return STATUS_DONE;
}

static void show_list(json_object *result)
{
    g_autoptr(Table) table = table_new("backend|kind");
    for (size_t i = 0; i < get_length(result, "backends"); i++) {
        json_object *row = get_item(result, "backends", i);
        table_add(table, "%s", get_text(row, "name"));
        table_add(table, get_flag(row, "built_in") ? "built in" : "plugin");
    }
    table_print(table);
}

const Command backends_list_command = {
    .name = "backends list",
    .operands = "",
    .summary = "List the built-in backends and the installed plugins",
    .run = run_list,
    .show = show_list,
};

/* check */

static Status run_check(const Options *options, json_object *result, GError **error)
{
    const OwBackendCheckOptions check = {
        .version = OW_OPTIONS_VERSION,
        .backend = options->operands[0],
        .only = options->only,
        .observer = observe,
        .observer_data = (void *)options,
    };
    char *findings = ow_backend_check(&check, error);
    if (!findings)
        return STATUS_FAILED;
    take_members(result, findings);
    if (get_length(result, "failures"))
        return STATUS_DIFFERS;
    return get_length(result, "unchecked_operators") && !options->allow_unchecked ? STATUS_FAILED
                                                                                  : STATUS_DONE;
}

static void show_names(const char *heading, json_object *object, const char *key)
{
    enum { MOST = 8 };
    const size_t count = get_length(object, key);
    for (size_t i = 0; i < MIN(count, MOST); i++)
        say("%s%s", i ? ", " : heading, json_object_get_string(get_item(object, key, i)));
    if (count > MOST)
        say(" and %zu more, which --json lists", count - MOST);
    if (count)
        say("\n");
}

static void show_failure(json_object *row)
{
    enum { LONGEST_GRAPH = 2000 };
    const char *name = get_text(row, "name"), *graph = get_text(row, "graph");
    say("%s is wrong: %s\n", name, get_text(row, "reason"));
    show_names("  kernels   ", row, "operators");
    show_names("  rules     ", row, "rules");
    show_indented("case", strlen(graph) > LONGEST_GRAPH ? "(long; --json gives it)" : graph);
    say("  repeat    --only %s\n", name);
}

static void show_check(json_object *result)
{
    const size_t failures = get_length(result, "failures");
    const size_t operators = get_length(result, "operators"), rules = get_length(result, "rules");
    const double cases = get_number(result, "cases");
    for (size_t i = 0; i < failures; i++)
        show_failure(get_item(result, "failures", i));
    show_names("Rules that no case reached: ", result, "unchecked_rules");
    show_names("Operators that no case reached: ", result, "unchecked_operators");
    if (get_length(result, "unchecked_operators"))
        say("Give an <example> to a rule that emits each, or use --allow-unchecked.\n");
    say("%s: %s case%s of %zu operator%s and %zu rule%s; %zu failed.\n",
        get_text(result, "backend"), format_count(cases).text, plural(cases), operators,
        plural((double)operators), rules, plural((double)rules), failures);
}

const Command backends_check_command = {
    .name = "backends check",
    .operands = "NAME_OR_PATH",
    .summary = "Test a backend against the reference on random inputs",
    .min_operands = 1,
    .max_operands = 1,
    .takes = FOR_BACKENDS_CHECK,
    .run = run_check,
    .show = show_check,
};
