/* Comparing a summary with an earlier one. */
#include "row.h"
#include "summary.h"

G_GNUC_PRINTF(2, 3)
static void add_regression(json_object *regressions, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_object_array_add(regressions, json_object_new_string(text));
}

static char *make_key(json_object *densification)
{
    return g_strconcat(get_text(densification, "value"), "\n", get_text(densification, "consumer"),
                       NULL);
}

/* Names need not be unique, so each known densification excuses one. */
static void find_new_densifications(json_object *row, json_object *old, json_object *regressions)
{
    g_autoptr(json_object) known = json_object_new_object();
    for (size_t i = 0; i < get_length(old, "densified"); i++) {
        g_autofree char *key = make_key(get_item(old, "densified", i));
        set_number(known, key, get_number(known, key) + 1);
    }
    for (size_t i = 0; i < get_length(row, "densified"); i++) {
        json_object *item = get_item(row, "densified", i);
        g_autofree char *key = make_key(item);
        if (get_number(known, key) > 0)
            set_number(known, key, get_number(known, key) - 1);
        else
            add_regression(regressions, "'%s' now becomes dense for '%s'", get_text(item, "value"),
                           get_text(item, "consumer"));
    }
}

/* `old` is NULL for a model that is new. */
static json_object *find_regressions(json_object *row, json_object *old, double max_slowdown)
{
    json_object *regressions = json_object_new_array();
    find_new_densifications(row, old, regressions);
    if (row_has_status(row, "differs"))
        add_regression(regressions, "it fails its check");
    const double now = get_number(get(row, "timing"), "after_ms");
    const double then = get_number(get(old, "timing"), "after_ms");
    if (then > 0 && now > then * (1 + max_slowdown))
        add_regression(regressions, "it takes %.3g ms, and took %.3g ms", now, then);
    return regressions;
}

static GHashTable *index_by_name(const Summary *summary)
{
    GHashTable *lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < summary->rows->len; i++) {
        g_autoptr(json_object) row = summary_parse_row(summary, i);
        g_hash_table_replace(lines, g_strdup(get_text(row, "name")), summary->rows->pdata[i]);
    }
    return lines;
}

void summary_compare(Summary *summary, const Summary *baseline, double max_slowdown)
{
    g_autoptr(GHashTable) lines = index_by_name(baseline);
    size_t unknown = 0, timed_once = 0;
    for (size_t i = 0; i < summary->rows->len; i++) {
        g_autoptr(json_object) row = summary_parse_row(summary, i);
        const char *line = g_hash_table_lookup(lines, get_text(row, "name"));
        g_autoptr(json_object) old = line ? json_tokener_parse(line) : NULL;
        unknown += !old;
        timed_once +=
            old && row_has_status(row, "done") && !get(row, "timing") != !get(old, "timing");
        set(row, "regressions", find_regressions(row, old, max_slowdown));
        g_free(summary->rows->pdata[i]);
        summary->rows->pdata[i] = g_strdup(to_json_line(row));
    }
    if (unknown)
        warn("note: the baseline lacks %zu of these models", unknown);
    if (timed_once)
        warn("note: no speed is compared for %zu of these models; give both batches --bench",
             timed_once);
}
