/* The result of a batch, as tables. */
#include "display.h"

#include "figures.h"

static void show_plan(json_object *result)
{
    g_autoptr(Table) table = table_new("name|model|would");
    size_t stale = 0;
    for (size_t i = 0; i < get_length(result, "plan"); i++) {
        json_object *row = get_item(result, "plan", i);
        table_add(table, "%s", get_text(row, "name"));
        table_add(table, "%s", get_text(row, "model"));
        table_add(table, "%s%s", get(row, "reason") ? "run: " : "be skipped",
                  get_text(row, "reason"));
        stale += get(row, "reason") != NULL;
    }
    table_print(table);
    say("\n%zu of %zu would run. Nothing was written.\n", stale, get_length(result, "plan"));
}

/* Without the columns that are empty. */
static void show_models(json_object *result)
{
    const size_t count = get_length(result, "models");
    bool used[N_COLUMNS] = {false};
    g_autoptr(GString) headings = g_string_new("name|status");
    for (size_t k = 0; k < N_COLUMNS; k++) {
        for (size_t i = 0; i < count && !used[k]; i++)
            used[k] = *figure_columns[k].format(get_item(result, "models", i)).text;
        if (used[k])
            g_string_append_printf(headings, "|>%s", figure_columns[k].heading);
    }
    g_autoptr(Table) table = table_new(headings->str);
    for (size_t i = 0; i < count; i++) {
        json_object *row = get_item(result, "models", i);
        table_add(table, "%s", get_text(row, "name"));
        table_add(table, "%s", get_text(row, "status"));
        for (size_t k = 0; k < N_COLUMNS; k++) {
            if (used[k])
                table_add(table, "%s", figure_columns[k].format(row).text);
        }
    }
    table_print(table);
    say("%s", count ? "\n" : "");
}

static void show_summary(json_object *result)
{
    show_models(result);
    for (size_t i = 0; i < get_length(result, "models"); i++) {
        json_object *row = get_item(result, "models", i);
        for (size_t k = 0; k < get_length(row, "regressions"); k++)
            say("%s: %s.\n", get_text(row, "name"),
                json_object_get_string(get_item(row, "regressions", k)));
    }
    g_autofree char *totals = describe_counts(get(result, "counts"));
    say("%s.", totals);
    if (get_number(result, "skipped") > 0)
        say(" Skipped %.0f that had not changed.", get_number(result, "skipped"));
    const char *summary = get_text(result, "summary");
    say("\nWrote %s%s in %s.\n", summary,
        g_str_equal(summary, "summary.json") ? ", summary.csv and index.html" : "",
        get_text(result, "output_dir"));
}

void show_batch(json_object *result)
{
    (get(result, "plan") ? show_plan : show_summary)(result);
}
