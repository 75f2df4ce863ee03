/* The parts of results that several commands show. */
#include "cli.h"

#include <string.h>

void show_tensors(json_object *result, const char *heading, json_object *files)
{
    const size_t count = get_length(result, "tensors");
    const bool filed = count && get(files, get_text(get_item(result, "tensors", 0), "name"));
    g_autofree char *columns =
        g_strconcat(heading, "|type|>zeros|>bytes|>min|>max|", filed ? "file" : "", NULL);
    g_autoptr(Table) table = table_new(columns);
    for (size_t i = 0; i < count; i++) {
        json_object *row = get_item(result, "tensors", i);
        const char *name = get_text(row, "name");
        const bool read = !get(row, "error");
        table_add(table, "%s", *name ? name : "-");
        table_add(table, "%s", get_text(row, "type"));
        table_add(table, "%s", read ? format_share(get_number(row, "zeros")).text : "");
        table_add(table, "%s", read ? format_bytes(get_number(row, "bytes")).text : "");
        for (const char *const *key = (const char *const[]){"min", "max", NULL}; *key; key++) {
            if (get(row, *key))
                table_add(table, "%.6g", get_number(row, *key));
            else
                table_add(table, "-");
        }
        if (get_number(row, "not_finite") > 0)
            table_add(table, "%s%s(%.0f NaN or infinite)", get_text(files, name), filed ? "  " : "",
                      get_number(row, "not_finite"));
        else
            table_add(table, "%s", read ? get_text(files, name) : get_text(row, "error"));
    }
    table_print(table);
}

void show_cause(json_object *row)
{
    say("  why     %s\n", get_text(row, "reason"));
    if (get(row, "remedy"))
        say("  remedy  %s\n", get_text(row, "remedy"));
}

void show_generated(json_object *result)
{
    const size_t count = get_length(result, "generated");
    for (size_t i = 0; i < count; i++) {
        json_object *row = get_item(result, "generated", i);
        say("%s%s %s", i ? ", " : "Random inputs were generated: ", get_text(row, "name"),
            get_text(row, "type"));
    }
    say("%s", count ? ".\n" : "");
}

void show_counts(json_object *result, const char *key)
{
    enum { WIDTH = 100 };
    size_t column = 0;
    for (size_t i = 0; i < get_length(result, key); i++) {
        json_object *row = get_item(result, key, i);
        g_autofree char *item =
            g_strdup_printf("%s x%.0f", get_text(row, "name"), get_number(row, "count"));
        const bool wraps = i == 0 || column + strlen(item) + 3 > WIDTH;
        say("%s%s", i == 0 ? "  " : wraps ? ",\n  " : ", ", item);
        column = (wraps ? 0 : column) + strlen(item) + 2;
    }
    say("\n");
}

void show_unknown_operators(json_object *result)
{
    if (!get_length(result, "unknown_operators"))
        return;
    say("\nThese operators are unknown. They are kept and exported, but cannot run:\n");
    show_counts(result, "unknown_operators");
    say("An import rule, given with --rules, can define each of them; see docs/rules.md.\n");
}

void show_written(json_object *result)
{
    if (get(result, "output"))
        say("Wrote %s (%s).\n", get_text(result, "output"),
            format_bytes(get_number(result, "output_bytes")).text);
}

void show_indented(const char *heading, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (size_t i = 0; lines[i] && *lines[i]; i++)
        say("  %-10s%s\n", i ? "" : heading, lines[i]);
}
