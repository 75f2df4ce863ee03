/* The report as one HTML page. All text from the model goes through put's escaping. */
#include "api/amount.h"
#include "api/html/html.h"
#include "api/report.h"

#include <string.h>

/* Appends markup in which each %s is escaped. */
G_GNUC_PRINTF(2, 3) static void put(GString *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(page, markup);
}

static json_object *member(json_object *object, const char *key)
{
    return json_object_object_get(object, key);
}

static double number(json_object *object, const char *key)
{
    return json_object_get_double(member(object, key));
}

static const char *amount(json_object *object, const char *key)
{
    return ow_json_get_text(member(object, key), "text");
}

static size_t length(json_object *object, const char *key)
{
    return json_object_array_length(member(object, key));
}

static json_object *item(json_object *object, const char *key, size_t index)
{
    return json_object_array_get_idx(member(object, key), index);
}

/* `columns` has the headings, separated by '|'. One that starts with '>' is of numbers. */
static void open_table(GString *page, const char *columns)
{
    g_auto(GStrv) headings = g_strsplit(columns, "|", -1);
    put(page, "<div class=scroll><table><thead><tr>");
    for (char **heading = headings; *heading; heading++)
        put(page, "<th class='%s'><button>%s</button>", **heading == '>' ? "number" : "",
            *heading + (**heading == '>'));
    put(page, "<tbody>\n");
}

static void close_table(GString *page)
{
    put(page, "</table></div>\n");
}

static void put_change_card(GString *page, const char *title, const char *before, const char *after)
{
    put(page, "<div class='card %s'><small>%s</small><b>%s</b><small>from %s</small></div>\n",
        MAX(strlen(before), strlen(after)) > 16 ? "wide" : "", title, after, before);
}

static void put_totals(GString *page, json_object *report)
{
    json_object *before = member(report, "before"), *after = member(report, "after");
    g_autofree char *bytes_before = ow_format_bytes(number(before, "weight_bytes"));
    g_autofree char *bytes_after = ow_format_bytes(number(after, "weight_bytes"));
    const size_t densified = length(report, "densified");
    put(page,
        "<div class=cards><div class=card><small>Sparse operators</small><b>%s</b>"
        "<small>of %s nodes</small></div>\n",
        ow_json_get_text(report, "sparse_ops"), ow_json_get_text(after, "nodes"));
    put(page,
        "<div class='card %s'><small>Densifications</small><b>%zu</b><small>%s</small></div>\n",
        densified ? "bad" : "", densified,
        densified ? "each is explained below" : "no sparse value is made dense");
    put_change_card(page, "Weights", bytes_before, bytes_after);
    put_change_card(page, "FLOPs", amount(before, "flops"), amount(after, "flops"));
    put(page, "</div>\n");
}

static void put_check(GString *page, json_object *check)
{
    if (!check)
        return;
    char error[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(error, sizeof error, "%.2g", number(check, "largest_error"));
    if (!member(check, "difference")) {
        put(page,
            "<div class=note><b>Check passed.</b> On %s inputs, the largest difference from "
            "the original is %s.</div>\n",
            length(check, "generated") ? "generated" : "the given", error);
        return;
    }
    put(page, "<div class='note bad'><b>Check failed:</b> %s.",
        ow_json_get_text(check, "difference"));
    if (member(check, "rule"))
        put(page, " The first difference is at <code>%s</code>, rewritten by <code>%s</code>.",
            ow_json_get_text(check, "node"), ow_json_get_text(check, "rule"));
    put(page, "</div>\n");
}

static void put_unknown_operators(GString *page, json_object *report)
{
    const size_t count = length(report, "unknown_operators");
    if (!count)
        return;
    put(page, "<div class='note bad'><b>Unknown operators</b>, which need import rules to run:");
    for (size_t i = 0; i < count; i++) {
        json_object *row = item(report, "unknown_operators", i);
        put(page, "%s <code>%s</code> (%s)", i ? "," : "", ow_json_get_text(row, "name"),
            ow_json_get_text(row, "count"));
    }
    put(page, "</div>\n");
}

static void put_cause(GString *page, json_object *row)
{
    put(page, "<p class=why><span class=soft>Why:</span> %s.<p><span class=soft>Remedy:</span> %s.",
        ow_json_get_text(row, "reason"), ow_json_get_text(row, "remedy"));
}

static void put_densified(GString *page, json_object *report, const OwModel *model, bool drawn)
{
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    size_t index = 0;
    for (size_t i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        if (node->op->id != OW_OP_SPARSE_TO_DENSE)
            continue;
        if (index == 0)
            put(page, "<h2 id=densified>Where sparsity ends</h2>\n");
        json_object *row = item(report, "densified", index++);
        put(page,
            "<div class='note bad' data-node=n%zu><p><b><code>%s</code></b>, <code>%s</code>, "
            "becomes dense (%s) for <code>%s</code>.",
            node->id, ow_json_get_text(row, "value"), ow_json_get_text(row, "type"),
            amount(row, "bytes"), ow_json_get_text(row, "consumer"));
        if (drawn)
            put(page, " <a href=#n%zu>Show in the graph</a>", node->id);
        put_cause(page, row);
        for (size_t k = 0; k < length(row, "other_consumers"); k++) {
            json_object *other = item(row, "other_consumers", k);
            put(page, "<p>And for <code>%s</code>.", ow_json_get_text(other, "consumer"));
            put_cause(page, other);
        }
        put(page, "</div>\n");
    }
}

static void put_arguments(GString *page, json_object *report)
{
    if (!length(report, "arguments"))
        return;
    put(page, "<h2 id=arguments>Sparse arguments</h2><p class=soft>nnz is the number of stored "
              "entries.\n");
    open_table(page, "Argument|Type|>Bytes|>FLOPs of its products");
    for (size_t i = 0; i < length(report, "arguments"); i++) {
        json_object *row = item(report, "arguments", i);
        put(page,
            "<tr><td class=name>%s<td class=name>%s<td class=number>%s<small>from %s</small>"
            "<td class=number>%s<small>from %s</small>\n",
            ow_json_get_text(row, "name"), ow_json_get_text(row, "type"),
            amount(row, "bytes_after"), amount(row, "bytes_before"), amount(row, "flops_after"),
            amount(row, "flops_before"));
    }
    close_table(page);
}

static void put_change(GString *page, json_object *row, const char *before, const char *after,
                       char *(*format)(double))
{
    g_autofree char *was = format(number(row, before)), *is = format(number(row, after));
    put(page, "<td class=number data-key='%s'>%s", ow_json_get_text(row, after), is);
    if (!g_str_equal(was, is))
        put(page, "<small>from %s</small>", was);
}

static void put_layer(GString *page, json_object *row, OwTensor *weight, size_t index)
{
    put(page, "<tr><td class='number soft' data-key=%zu>%zu<td class=name>%s", index, index + 1,
        ow_json_get_text(row, "name"));
    if (number(row, "merged") > 0)
        put(page, "<small>merged with %s more</small>", ow_json_get_text(row, "merged"));
    put(page, "<td class=pattern data-key='%s'>", ow_json_get_text(row, "zeros"));
    for (int corner = 0; corner < 2; corner++) {
        g_autofree char *picture = ow_draw_pattern(weight, corner);
        const char *title = corner ? "The top left corner" : "The whole matrix";
        if (picture)
            put(page, "<img alt='%s' title='%s' src='%s'>", title, title, picture);
    }
    char zeros[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(zeros, sizeof zeros, "%.1f", 100 * number(row, "zeros"));
    put(page, "<td>%s<td class=number data-key='%s'>%s%%<td><span class='format %s'>%s</span>",
        ow_json_get_text(row, "shape"), ow_json_get_text(row, "zeros"), zeros,
        ow_format_name(weight->view.type.format), ow_json_get_text(row, "format"));
    put_change(page, row, "bytes_before", "bytes_after", ow_format_bytes);
    put_change(page, row, "flops_before", "flops_after", ow_format_count);
    const char *per = ow_json_get_text(row, "flops_per");
    if (*per)
        put(page, "<small>times %s</small>", per);
    put(page, "\n");
}

static void put_layers(GString *page, json_object *report, const GArray *layers)
{
    if (!layers->len)
        return;
    put(page,
        "<h2 id=layers>Layers</h2><p class=soft>The pictures show where the weight is not "
        "0: all of it, and its top left corner, a square for each element. Click a heading to "
        "sort.\n");
    open_table(page, ">#|Weight|Pattern|Shape|>Zeros|Format|>Bytes|>FLOPs");
    for (size_t i = 0; i < layers->len; i++)
        put_layer(page, item(report, "weights", i),
                  g_array_index(layers, OwLayer, i).weight->fact.constant, i);
    close_table(page);
}

/* A cell for a figure that may be null. */
static void put_figure(GString *page, json_object *row, const char *key, bool as_share)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE] = "-";
    if (member(row, key))
        g_ascii_formatd(text, sizeof text, as_share ? "%.1f" : "%.4g",
                        number(row, key) * (as_share ? 100 : 1));
    put(page, "<td class=number data-key='%s'>%s%s", ow_json_get_text(row, key), text,
        as_share && member(row, key) ? "%" : "");
}

static void put_drift(GString *page, json_object *drift)
{
    const char *source = ow_json_get_text(drift, "source");
    put(page, "<p class=soft>Pruning changed the answers by this much on %s %s samples.%s\n",
        ow_json_get_text(drift, "samples"), source,
        g_str_equal(source, "generated") ? " They are only random, and say little about real ones."
                                         : "");
    open_table(page, "Output|>Drift|>Cosine|>Top-1 agreement|>Largest error");
    for (size_t i = 0; i < length(drift, "outputs"); i++) {
        json_object *row = item(drift, "outputs", i);
        put(page, "<tr><td class=name>%s", ow_json_get_text(row, "name"));
        put_figure(page, row, "value", false);
        put_figure(page, row, "cosine", false);
        put_figure(page, row, "top1_agreement", true);
        put_figure(page, row, "largest_error", false);
        put(page, "\n");
    }
    close_table(page);
}

static void put_pruning(GString *page, json_object *pruning)
{
    if (!pruning)
        return;
    put(page, "<h2 id=pruning>Pruning</h2>\n");
    put_drift(page, member(pruning, "drift"));
    put(page, "<p class=soft>The pattern is %s. Biases and norms stay as they are.\n",
        ow_json_get_text(pruning, "pattern"));
    open_table(page, "Weight|Shape|>Zeros|Pruned");
    for (size_t i = 0; i < length(pruning, "weights"); i++) {
        json_object *row = item(pruning, "weights", i);
        put(page, "<tr><td class=name>%s<td>%s", ow_json_get_text(row, "name"),
            ow_json_get_text(row, "shape"));
        put_figure(page, row, "zeros", true);
        put(page, "<td>%s%s<small>%s</small>\n", member(row, "method") ? "by " : "no",
            ow_json_get_text(row, "method"), ow_json_get_text(row, "reason"));
    }
    close_table(page);
}

static void put_graph(GString *page, const char *svg, const OwError *fault)
{
    put(page, "<h2 id=graph>The graph after rewriting</h2>\n");
    if (!svg) {
        g_autofree char *why = g_utf8_make_valid(fault->message, -1);
        put(page,
            "<p class=soft>It is not drawn: %s. <code>-o FILE.dot</code> writes it for "
            "Graphviz.\n",
            why);
        return;
    }
    put(page, "<p>");
    for (OwFormat format = OW_DENSE; format <= OW_BSR; format++)
        put(page, "<span class='format %s'>%s</span> ", ow_format_name(format),
            ow_format_name(format));
    put(page, "<span class='format densified'>made dense</span> &nbsp; <label class=soft><input "
              "type=checkbox id=zoom> full size</label><div id=picture>\n");
    g_string_append(page, svg);
    put(page, "</div>\n");
}

static void put_rules(GString *page, json_object *report)
{
    put(page, "<h2 id=rules>Rules that fired</h2>\n");
    if (!length(report, "rules")) {
        put(page, "<p class=soft>None.\n");
        return;
    }
    open_table(page, "Rule|>Times|What it does");
    for (size_t i = 0; i < length(report, "rules"); i++) {
        json_object *row = item(report, "rules", i);
        const char *count = ow_json_get_text(row, "count");
        put(page, "<tr><td class=name>%s<td class=number data-key=%s>%s<td>%s\n",
            ow_json_get_text(row, "name"), count, count, ow_json_get_text(row, "doc"));
    }
    close_table(page);
}

/* The policy lets the page load nothing, and run no script but its own. */
static void put_head(GString *page, json_object *report)
{
    guint8 digest[32];
    gsize size = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)ow_html_script, -1);
    g_checksum_get_digest(checksum, digest, &size);
    g_autofree char *hash = g_base64_encode(digest, size);
    g_autofree char *title =
        g_path_get_basename(member(report, "model") ? ow_json_get_text(report, "model") : "model");
    put(page,
        "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>\n"
        "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
        "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; img-src data:; "
        "style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n"
        "<title>%s: openwork</title>\n",
        hash, title);
    g_string_append_printf(page, "<style>\n%s</style>\n", ow_html_style);
    put(page, "<h1>%s</h1><p class=soft>Sparsified by openwork %s\n<nav>", title, ow_get_version());
    if (member(report, "pruning"))
        put(page, "<a href=#pruning>Pruning</a>");
    static const char *const sections[][3] = {
        {"densified", "densified", "Densifications"},
        {"arguments", "arguments", "Arguments"},
        {"weights", "layers", "Layers"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        if (length(report, sections[i][0]))
            put(page, "<a href=#%s>%s</a>", sections[i][1], sections[i][2]);
    }
    put(page, "<a href=#graph>Graph</a><a href=#rules>Rules</a></nav>\n");
}

char *ow_report_to_html(OwReport *report)
{
    g_autoptr(json_object) json = ow_report_to_json(report);
    g_autoptr(GArray) layers = ow_report_list_layers(report);
    g_autoptr(GError) fault = NULL;
    g_autofree char *svg = ow_draw_graph(report->after, &fault);
    GString *page = g_string_new(NULL);
    put_head(page, json);
    put_totals(page, json);
    put_check(page, member(json, "check"));
    put_unknown_operators(page, json);
    put_pruning(page, member(json, "pruning"));
    put_densified(page, json, report->after, svg != NULL);
    put_arguments(page, json);
    put_layers(page, json, layers);
    put_graph(page, svg, fault);
    put_rules(page, json);
    g_string_append_printf(page, "<script>%s</script>\n</html>\n", ow_html_script);
    return g_string_free(page, FALSE);
}
