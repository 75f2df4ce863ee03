/* openwork explain */
#include "cli.h"

static Status run(const Options *options, json_object *result, GError **error)
{
    const char *pattern = options->operands[1];
    if (options->rule && pattern) {
        g_set_error(error, CLI_ERROR, STATUS_USAGE, "give a VALUE or --rule, not both");
        return STATUS_USAGE;
    }
    g_autoptr(OwReport) report = NULL;
    g_autoptr(OwModel) model = load_and_sparsify(options, &report, error);
    if (!model)
        return STATUS_FAILED;
    char *explanation = options->rule ? ow_report_explain_rule(report, options->rule, error)
                                      : ow_report_explain_values(report, pattern, error);
    if (!explanation)
        return STATUS_FAILED;
    take_members(result, explanation);
    return STATUS_DONE;
}

static void show_chain(json_object *row)
{
    g_autoptr(Table) table = table_new("  chain |value|operator|type|rules");
    for (size_t i = 0; i < get_length(row, "chain"); i++) {
        json_object *step = get_item(row, "chain", i);
        g_autoptr(GString) rules = g_string_new(NULL);
        for (size_t k = 0; k < get_length(step, "rules"); k++)
            g_string_append_printf(rules, "%s%s", k ? ", " : "",
                                   json_object_get_string(get_item(step, "rules", k)));
        table_add(table, "%s", "");
        table_add(table, "%s", get_text(step, "value"));
        table_add(table, "%s", get_text(step, "op"));
        table_add(table, "%s", get_text(step, "type"));
        table_add(table, "%s", rules->str);
    }
    table_print(table);
}

static void show_values(json_object *result)
{
    for (size_t i = 0; i < get_length(result, "values"); i++) {
        json_object *row = get_item(result, "values", i);
        say("%s'%s' is %s\n", i ? "\n" : "", get_text(row, "name"), get_text(row, "type"));
        show_cause(row);
        show_chain(row);
    }
}

static void show_places(json_object *result, const char *key, const char *columns)
{
    g_autoptr(Table) table = table_new(columns);
    for (size_t i = 0; i < get_length(result, key); i++) {
        json_object *row = get_item(result, key, i);
        table_add(table, "  %s", get_text(row, "node"));
        table_add(table, "%s", get_text(row, "op"));
        table_add(table, "%s", get_text(row, "reason"));
    }
    table_print(table);
}

static void show_rule(json_object *result)
{
    const size_t fired = get_length(result, "fired"), misses = get_length(result, "misses");
    say("Rule '%s' fired %zu time%s.\n", get_text(result, "rule"), fired, plural((double)fired));
    show_places(result, "fired", "  node|operator|");
    if (misses)
        say("\nThe nearest misses (%zu of %.0f):\n", misses, get_number(result, "tried"));
    else if (!fired)
        say("No node has the operator at the root of its pattern. --trace shows whether an earlier "
            "phase\nreplaced such nodes.\n");
    show_places(result, "misses", "  node|operator|what failed");
}

static void show(json_object *result)
{
    if (get(result, "rule"))
        show_rule(result);
    else
        show_values(result);
}

const Command explain_command = {
    .name = "explain",
    .operands = "MODEL [VALUE]",
    .summary = "Say why a value is, or is not, sparse; VALUE may hold * and ?",
    .min_operands = 1,
    .max_operands = 2,
    .takes = FOR_EXPLAIN | TAKES_RULES | TAKES_MODEL | TAKES_SPARSIFYING,
    .run = run,
    .show = show,
};
