/* Everything that reaches the terminal. Text from a file is never trusted to be printable. */
#include "cli.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Controls act on a terminal, and format characters reorder or hide the text around them. */
static bool is_harmless(gunichar c)
{
    const GUnicodeType type = g_unichar_type(c);
    return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT &&
           type != G_UNICODE_LINE_SEPARATOR && type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

/* With escapes as in JSON, so that JSON stays valid. The ASCII characters of `allowed` are kept. */
static char *escape(const char *text, const char *allowed)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *out = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        const gunichar c = g_utf8_get_char(at);
        if (is_harmless(c) || strchr(allowed, *at))
            g_string_append_unichar(out, c);
        else if (c <= 0xffff)
            g_string_append_printf(out, "\\u%04x", c);
        else
            g_string_append_printf(out, "\\u%04x\\u%04x", 0xd7c0 + (c >> 10), 0xdc00 + (c & 0x3ff));
    }
    return g_string_free(out, FALSE);
}

G_GNUC_PRINTF(2, 0)
static char *format_escaped(const char *allowed, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    return escape(text, allowed);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = format_escaped("\n", format, arguments);
    va_end(arguments);
    fputs(text, stdout);
}

void warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = format_escaped("\n\t", format, arguments);
    va_end(arguments);
    show_progress(NULL);
    fprintf(stderr, "%s\n", text);
}

void show_progress(const char *text)
{
    static bool shown;
    if (!text && !shown)
        return;
    if (!isatty(STDERR_FILENO) || g_strcmp0(g_getenv("TERM"), "dumb") == 0)
        return;
    g_autofree char *line = escape(text ? text : "", "");
    fprintf(stderr, "\r%s\033[K", line);
    shown = text != NULL;
}

void print_json(json_object *object)
{
    const int flags =
        JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    say("%s\n", json_object_to_json_string_ext(object, flags));
}

/* A wider cell pushes the rest of its own row aside, and leaves the others as they are. */
enum { MAX_COLUMNS = 12, MAX_WIDTH = 64 };

struct Table {
    size_t n_columns;
    bool right[MAX_COLUMNS];
    GPtrArray *cells; /* The headings first. */
};

Table *table_new(const char *columns)
{
    Table *table = g_new0(Table, 1);
    table->cells = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) headings = g_strsplit(columns, "|", MAX_COLUMNS);
    for (; headings[table->n_columns]; table->n_columns++) {
        const char *heading = headings[table->n_columns];
        table->right[table->n_columns] = *heading == '>';
        table_add(table, "%s", heading + (*heading == '>'));
    }
    return table;
}

void table_free(Table *table)
{
    g_ptr_array_unref(table->cells);
    g_free(table);
}

void table_add(Table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(table->cells, format_escaped("", format, arguments));
    va_end(arguments);
}

static int width_of(const char *text)
{
    int width = 0;
    for (; *text && width < MAX_WIDTH; text = g_utf8_next_char(text)) {
        const gunichar c = g_utf8_get_char(text);
        width += g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
    }
    return width;
}

void table_print(const Table *table)
{
    const size_t n = table->n_columns;
    char **cells = (char **)table->cells->pdata;
    if (table->cells->len == n)
        return;
    int widths[MAX_COLUMNS] = {0};
    for (size_t i = 0; i < table->cells->len; i++)
        widths[i % n] = MAX(widths[i % n], width_of(cells[i]));

    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < table->cells->len; i++) {
        const int padding = widths[i % n] - width_of(cells[i]);
        const int before = table->right[i % n] ? padding : 0;
        g_string_append_printf(line, "%*s%s%*s  ", before, "", cells[i], padding - before, "");
        if (i % n == n - 1) {
            puts(g_strchomp(line->str));
            g_string_truncate(line, 0);
        }
    }
}

/* Divides by 1000 until at most three digits come before the point, and returns the prefix. */
static const char *scale(double *number)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t power = 0;
    for (; *number >= 999.5 && power + 1 < G_N_ELEMENTS(prefixes); power++)
        *number /= 1000;
    return prefixes[power];
}

Figure format_figure(const char *format, ...)
{
    Figure figure;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(figure.text, sizeof figure.text, format, arguments);
    va_end(arguments);
    return figure;
}

Figure format_bytes(double bytes)
{
    const char *prefix = scale(&bytes);
    return format_figure("%.*f %sB", *prefix && bytes < 99.95, bytes, prefix);
}

Figure format_count(double count)
{
    const char *prefix = scale(&count);
    return format_figure("%.3g%s", count, prefix);
}

Figure format_share(double share)
{
    return share >= 0.9995 && share < 1 ? (Figure){">99.9%"} : format_figure("%.1f%%", 100 * share);
}

const char *plural(double count)
{
    return count == 1 ? "" : "s";
}
