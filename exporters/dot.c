/* Draws a graph in Graphviz's language. Colours show formats; constants are left out unless they
 * are sparse or large. */
#include "exporters/export.h"

#include <string.h>

enum { MAX_LABEL = 48, MIN_DRAWN_CONSTANT = 1024 };

static const char *const format_colours[] = {
    [OW_DENSE] = "#eeeeee", [OW_CSR] = "#b9dcf7", [OW_CSC] = "#bfe8d4",
    [OW_COO] = "#fbe7a8",   [OW_BSR] = "#ddd0f5",
};

/* For a quoted label, in which Graphviz reads backslashes and HTML's entities. Of a long text it
 * keeps the end, where paths differ. */
static void append_text(GString *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    const long excess = g_utf8_strlen(valid, -1) - MAX_LABEL;
    const char *at = valid;
    if (excess > 0) {
        g_string_append(out, "...");
        at = g_utf8_offset_to_pointer(valid, excess);
    }
    for (; *at; at = g_utf8_next_char(at)) {
        const gunichar c = g_utf8_get_char(at);
        if (c == '"' || c == '\\')
            g_string_append_c(out, '\\');
        if (c == '&')
            g_string_append(out, "&amp;");
        else
            g_string_append_unichar(out, g_unichar_isprint(c) ? c : '?');
    }
}

static void append_type(GString *out, const OwValue *value)
{
    g_autofree char *type = ow_type_to_string(value->graph->model->symbols, &value->fact.type);
    g_string_append(out, "\\n");
    append_text(out, type);
}

static bool is_drawn(const OwNode *node)
{
    if (node->op->id != OW_OP_CONSTANT)
        return true;
    const OwView *view = &ow_attrs_get_tensor(&node->attrs, "value")->view;
    return ow_type_is_sparse(&view->type) || view->count >= MIN_DRAWN_CONSTANT;
}

static void draw_edge(GString *edges, const OwValue *value, char kind, size_t id)
{
    if (!value || (value->producer && !is_drawn(value->producer)))
        return;
    g_string_append_printf(edges, "  %c%zu -> %c%zu%s;\n", value->producer ? 'n' : 'v',
                           value->producer ? value->producer->id : value->id, kind, id,
                           ow_type_is_sparse(&value->fact.type) ? " [color=\"#1f6fb2\", penwidth=2]"
                                                                : "");
}

static void draw_end(GString *out, char kind, size_t id, const char *name, const OwValue *value)
{
    g_string_append_printf(out, "  %c%zu [shape=ellipse, fillcolor=\"%s\", label=\"", kind, id,
                           format_colours[value->fact.type.format]);
    append_text(out, name ? name : "");
    append_type(out, value);
    g_string_append(out, "\"];\n");
}

/* A product has a dense result, yet belongs to the sparse part of the graph. */
static OwFormat format_of(const OwNode *node)
{
    OwFormat format = node->n_out ? node->out[0]->fact.type.format : OW_DENSE;
    for (size_t i = 0; i < node->n_in && format == OW_DENSE; i++)
        format = node->in[i] ? node->in[i]->fact.type.format : OW_DENSE;
    return format;
}

static void draw_node(GString *out, const OwNode *node)
{
    const bool is_constant = node->op->id == OW_OP_CONSTANT;
    const char *name = is_constant && node->out[0]->name ? node->out[0]->name : node->name;
    g_string_append_printf(out, "  n%zu [id=\"n%zu\", ", node->id, node->id);
    if (node->op->id == OW_OP_SPARSE_TO_DENSE)
        g_string_append(out, "class=\"densified\", color=\"#c62828\", fillcolor=\"#ffd0cc\", ");
    else
        g_string_append_printf(out, "fillcolor=\"%s\", ", format_colours[format_of(node)]);
    g_string_append(out, is_constant ? "shape=note, style=filled, label=\"" : "label=\"");
    append_text(out, node->op->name);
    if (name) {
        g_string_append(out, "\\n");
        append_text(out, name);
    }
    for (size_t i = 0; i < MIN(node->n_out, 4); i++)
        append_type(out, node->out[i]);
    g_string_append(out, "\"];\n");
}

/* Edges go last, since a node belongs to the cluster that mentions it first. */
static void draw_graph(GString *out, GString *edges, const OwGraph *graph)
{
    for (size_t i = 0; i < graph->arguments->len; i++) {
        const OwValue *argument = graph->arguments->pdata[i];
        draw_end(out, 'v', argument->id, argument->name, argument);
    }
    for (const OwNode *node = graph->first; node; node = node->next) {
        if (is_drawn(node))
            draw_node(out, node);
        for (size_t i = 0; i < node->n_in; i++)
            draw_edge(edges, node->in[i], 'n', node->id);
        for (size_t g = 0; g < node->n_graphs; g++) {
            const OwNode *results = node->graphs[g]->results;
            g_string_append_printf(out, "  subgraph cluster_%zu_%zu {\n  label=\"%s\";\n", node->id,
                                   g,
                                   node->op->id != OW_OP_IF ? "body"
                                   : g                      ? "else"
                                                            : "then");
            draw_graph(out, edges, node->graphs[g]);
            g_string_append(out, "  }\n");
            for (size_t i = 0; i < results->n_in; i++)
                draw_edge(edges, results->in[i], 'n', node->id);
        }
    }
}

char *ow_model_to_dot(const OwModel *model)
{
    GString *out = g_string_new(
        "digraph model {\n"
        "  graph [fontname=\"sans-serif\", fontsize=10, color=\"#999999\", ranksep=0.3];\n"
        "  node [fontname=\"sans-serif\", fontsize=10, color=\"#777777\", shape=box, "
        "style=\"filled,rounded\"];\n"
        "  edge [color=\"#777777\", arrowsize=0.7];\n");
    g_autoptr(GString) edges = g_string_new(NULL);
    draw_graph(out, edges, model->graph);
    for (size_t i = 0; i < model->output_names->len; i++) {
        const OwValue *value = model->graph->results->in[i];
        draw_end(out, 'o', i, model->output_names->pdata[i], value);
        draw_edge(edges, value, 'o', i);
    }
    g_string_append(out, edges->str);
    g_string_append(out, "}\n");
    return g_string_free(out, false);
}

bool ow_write_dot(const OwModel *model, OwOutput *output, const OwExportOptions *options,
                  OwError **error)
{
    (void)options;
    (void)error;
    g_autofree char *text = ow_model_to_dot(model);
    ow_output_write(output, text, strlen(text));
    return true;
}
