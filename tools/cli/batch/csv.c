/* The summary as a table for spreadsheets, in which no text is a formula. */
#include "row.h"
#include "summary.h"

#include <string.h>

static const struct {
    const char *heading;
    const char *keys[3]; /* The way to the value, if it is not the row's member of that name. */
} columns[] = {
    {"name", {0}},
    {"model", {0}},
    {"status", {0}},
    {"output", {0}},
    {"report", {0}},
    {"output_bytes", {0}},
    {"weight_bytes_before", {0}},
    {"weight_bytes_after", {0}},
    {"zeros", {0}},
    {"sparse_ops", {0}},
    {"densified", {0}},
    {"check_passed", {"check", "passed"}},
    {"check_largest_error", {"check", "largest_error"}},
    {"pruned", {"pruning", "sparsity"}},
    {"drift", {"pruning", "drift", "value"}},
    {"drift_cosine", {"pruning", "drift", "cosine"}},
    {"drift_top1_agreement", {"pruning", "drift", "top1_agreement"}},
    {"drift_largest_error", {"pruning", "drift", "largest_error"}},
    {"drift_source", {"pruning", "drift", "source"}},
    {"before_ms", {"timing", "before_ms"}},
    {"after_ms", {"timing", "after_ms"}},
    {"speedup", {"timing", "speedup"}},
    {"regressions", {0}},
};

/* Where the list separator is ';', a spreadsheet starts a cell at each, in spite of the quotes. */
static void write_text(const char *text, FILE *file)
{
    fputc('"', file);
    bool starts_cell = true;
    for (const char *c = text; *c; c++) {
        const char shown = g_ascii_iscntrl(*c) ? ' ' : *c;
        if (starts_cell && strchr("=+-@", shown))
            fputc('\'', file);
        if (shown == '"')
            fputc('"', file);
        fputc(shown, file);
        starts_cell = shown == ';' || (starts_cell && strchr(" \"", shown));
    }
    fputc('"', file);
}

/* Of a list, its length. */
static void write_value(json_object *value, FILE *file)
{
    if (json_object_is_type(value, json_type_array))
        fprintf(file, "%zu", json_object_array_length(value));
    else if (json_object_is_type(value, json_type_string) ||
             json_object_is_type(value, json_type_object))
        write_text(json_object_get_string(value), file);
    else if (value)
        fputs(to_json_line(value), file);
}

static json_object *find_value(json_object *row, size_t column)
{
    const char *const *keys = columns[column].keys;
    json_object *value = keys[0] ? row : get(row, columns[column].heading);
    for (size_t i = 0; i < G_N_ELEMENTS(columns[column].keys) && keys[i]; i++)
        value = get(value, keys[i]);
    return value;
}

void summary_write_csv(const Summary *summary, FILE *file)
{
    for (size_t k = 0; k < G_N_ELEMENTS(columns); k++)
        fprintf(file, "%s,", columns[k].heading);
    fputs("problem\r\n", file);
    for (size_t i = 0; i < summary->rows->len; i++) {
        g_autoptr(json_object) row = summary_parse_row(summary, i);
        for (size_t k = 0; k < G_N_ELEMENTS(columns); k++) {
            write_value(find_value(row, k), file);
            fputc(',', file);
        }
        write_text(row_get_problem(row), file);
        fputs("\r\n", file);
    }
}
