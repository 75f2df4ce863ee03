/* The summary as a page, which links to each model's report. It runs no script. */
#include "figures.h"
#include "row.h"
#include "summary.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
    "style-src 'unsafe-inline'\">\n"
    "<title>openwork batch</title>\n<style>\n"
    "body { font: 15px/1.5 system-ui, sans-serif; color: #1c2530; background: #f7f9fb;"
    " max-width: 1280px; margin: 0 auto; padding: 24px }\n"
    "h1 { font-size: 26px; margin: 0 } a { color: #1f6fb2 }\n"
    "small { display: block; color: #5d6b7a } td:first-child, .why { overflow-wrap: anywhere }\n"
    "table { border-collapse: collapse; width: 100%; background: #fff }\n"
    "tbody { border-bottom: 1px solid #dde3e9 }\n"
    "th, td { padding: 5px 12px; text-align: left; vertical-align: top }\n"
    "th { position: sticky; top: 0; background: #eef2f6 }\n"
    ".figure { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }\n"
    ".bad { border-left: 4px solid #c62828 } .why { color: #c62828; white-space: pre-wrap }\n"
    "</style>\n<h1>openwork batch</h1>\n";

G_GNUC_PRINTF(2, 3)
static void write_escaped(FILE *file, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    fputs(markup, file);
}

/* Escaped so, a name is a file beside the page, and never a URL. */
static void write_name(json_object *row, FILE *file)
{
    g_autofree char *link = g_uri_escape_string(get_text(row, "report"), NULL, FALSE);
    if (*link)
        write_escaped(file, "<td><a href=\"%s\">%s</a>", link, get_text(row, "name"));
    else
        write_escaped(file, "<td>%s", get_text(row, "name"));
    write_escaped(file, "<small>%s</small></td>", get_text(row, "model"));
}

static void write_problem(const char *text, FILE *file)
{
    if (*text)
        write_escaped(file, "<tr><td class=\"why\" colspan=\"%d\">%s</td></tr>\n", 2 + N_COLUMNS,
                      text);
}

static void write_row(json_object *row, FILE *file)
{
    const bool bad = !row_has_status(row, "done") || get_length(row, "regressions");
    fputs(bad ? "<tbody class=\"bad\"><tr>" : "<tbody><tr>", file);
    write_name(row, file);
    write_escaped(file, "<td>%s</td>", get_text(row, "status"));
    for (size_t k = 0; k < N_COLUMNS; k++)
        write_escaped(file, "<td class=\"figure\">%s</td>", figure_columns[k].format(row).text);
    fputs("</tr>\n", file);
    write_problem(row_get_problem(row), file);
    for (size_t i = 0; i < get_length(row, "regressions"); i++)
        write_problem(json_object_get_string(get_item(row, "regressions", i)), file);
    fputs("</tbody>\n", file);
}

void summary_write_index(const Summary *summary, FILE *file)
{
    g_autoptr(json_object) counts = summary_count(summary);
    g_autofree char *totals = describe_counts(counts);
    fprintf(
        file,
        "%s<p>%s. Also as <a href=\"summary.json\">JSON</a> and "
        "<a href=\"summary.csv\">CSV</a>.</p>\n<table>\n<thead><tr><th>model</th><th>status</th>",
        head, totals);
    for (size_t k = 0; k < N_COLUMNS; k++)
        fprintf(file, "<th class=\"figure\">%s</th>", figure_columns[k].heading);
    fputs("</tr></thead>\n", file);
    for (size_t i = 0; i < summary->rows->len; i++) {
        g_autoptr(json_object) row = summary_parse_row(summary, i);
        write_row(row, file);
    }
    fputs("</table>\n</html>\n", file);
}
