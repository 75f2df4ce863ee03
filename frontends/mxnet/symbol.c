/* A symbol: nodes in order, each of which reads results of earlier ones by number. */
#include "frontends/mxnet/reader.h"
#include "ir/claims.h"

#include "frontends/tensors/lines.h"

#include <string.h>

enum { MAX_RESULTS = 4096, MAX_JSON_DEPTH = 4 * OW_MAX_NESTING };

/* Their further inputs are labels, which only training reads. */
static const char *const loss_layers[] = {"LinearRegressionOutput",
                                          "LogisticRegressionOutput",
                                          "MAERegressionOutput",
                                          "SVMOutput",
                                          "Softmax",
                                          "SoftmaxOutput",
                                          NULL};

typedef struct Symbol {
    MxReader *reader;
    OwGraph *graph;
    json_object *nodes;
    size_t count;
    GPtrArray **results; /* By node. NULL for a variable of the model that nothing has read yet. */
    size_t *n_read;      /* By node: one more than the last result that is read. */
} Symbol;

static void symbol_clear(Symbol *symbol)
{
    for (size_t i = 0; i < symbol->count; i++)
        g_clear_pointer(&symbol->results[i], g_ptr_array_unref);
    g_free(symbol->results);
    g_free(symbol->n_read);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Symbol, symbol_clear)

static void node_clear(MxNode *node)
{
    g_ptr_array_unref(node->inputs);
    g_clear_pointer(&node->outputs, g_ptr_array_unref);
    ow_attrs_clear(&node->attrs);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MxNode, node_clear)

static size_t length_of(json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

/* An entry is [node, result] or [node, result, version]. */
static bool read_entry(json_object *entries, size_t i, size_t n_nodes, size_t *node, size_t *result)
{
    json_object *entry = json_object_array_get_idx(entries, i);
    for (size_t part = 0; part < 2; part++)
        if (length_of(entry) < 2 ||
            !json_object_is_type(json_object_array_get_idx(entry, part), json_type_int))
            return false;
    *node = (size_t)json_object_get_int64(json_object_array_get_idx(entry, 0));
    *result = (size_t)json_object_get_int64(json_object_array_get_idx(entry, 1));
    return *node < n_nodes && *result < MAX_RESULTS;
}

static void note_reads(const Symbol *symbol, json_object *entries)
{
    for (size_t i = 0, node = 0, result = 0; i < length_of(entries); i++)
        if (read_entry(entries, i, symbol->count, &node, &result))
            symbol->n_read[node] = MAX(symbol->n_read[node], result + 1);
}

static const char *name_of(json_object *node)
{
    return ow_mx_get_string(node, "name") ? ow_mx_get_string(node, "name") : "";
}

/* Appends the values of the first `count` entries, which may name the first `n_nodes` nodes. */
static bool read_values(const Symbol *symbol, json_object *entries, size_t count, size_t n_nodes,
                        GPtrArray *values, OwError **error)
{
    for (size_t i = 0, node = 0, result = 0; i < count; i++) {
        if (!read_entry(entries, i, n_nodes, &node, &result) ||
            result >= (symbol->results[node] ? symbol->results[node]->len : 1))
            return ow_fail(error, OW_ERROR_FORMAT,
                           "its entry %zu names no result of an earlier node", i);
        json_object *source = json_object_array_get_idx(symbol->nodes, node);
        OwValue *value = symbol->results[node]
                             ? symbol->results[node]->pdata[result]
                             : ow_mx_get_variable(symbol->reader, name_of(source), source, error);
        if (!value)
            return false;
        g_ptr_array_add(values, value);
    }
    return true;
}

/* Version 0.8 does not list the statistics of a BatchNorm among its inputs. */
static bool add_statistics(MxReader *reader, const MxNode *node, OwError **error)
{
    static const char *const suffixes[] = {"_moving_mean", "_moving_var"};
    if (!g_str_has_prefix(node->op, "BatchNorm") || node->inputs->len != 3)
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *name = g_strconcat(node->name, suffixes[i], NULL);
        OwValue *value = ow_mx_get_variable(reader, name, NULL, error);
        if (!value)
            return false;
        g_ptr_array_add(node->inputs, value);
    }
    return true;
}

static bool build_operator(MxNode *node, OwGraph *graph, size_t n_read, OwError **error)
{
    const int64_t declared = ow_attrs_get_int(&node->attrs, "num_outputs");
    const size_t count = MAX(n_read, (size_t)CLAMP(declared, 1, MAX_RESULTS));
    g_autofree char *name = g_strconcat("mx.", node->op, NULL);
    OwNode *made = ow_graph_add_node(graph, ow_model_get_op(graph->model, name),
                                     (OwValue **)node->inputs->pdata, node->inputs->len,
                                     &node->attrs, count, error);
    if (!made)
        return false;
    made->name = ow_model_intern(graph->model, node->name);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(node->outputs, made->out[i]);
    return true;
}

static char *name_result(const MxNode *node, size_t index)
{
    static const char *const of_rnn[] = {"output", "state_output", "statecell_output"};
    if (strcmp(node->op, "RNN") == 0 && index < G_N_ELEMENTS(of_rnn))
        return g_strconcat(node->name, "_", of_rnn[index], NULL);
    if (strcmp(node->op, "make_loss") == 0)
        return g_strconcat(node->name, "_loss", NULL);
    if (node->outputs->len == 1 && strcmp(node->op, "SliceChannel") != 0)
        return g_strconcat(node->name, "_output", NULL);
    return g_strdup_printf("%.1000s_output%zu", node->name, index);
}

static bool build_node(const Symbol *symbol, size_t index, json_object *json, OwError **error)
{
    MxReader *reader = symbol->reader;
    g_auto(MxNode) node = {
        json, ow_mx_get_string(json, "op"), name_of(json), g_ptr_array_new(), g_ptr_array_new(),
        {0}};
    if (!node.op)
        return ow_fail(error, OW_ERROR_FORMAT, "it has no \"op\"");
    if (!ow_check_value_claim(reader->model, 1, error))
        return false;
    json_object *inputs = ow_mx_get_array(json, "inputs");
    const size_t count =
        MIN(length_of(inputs), g_strv_contains(loss_layers, node.op) ? 1 : SIZE_MAX);
    if (!read_values(symbol, inputs, count, index, node.inputs, error) ||
        !add_statistics(reader, &node, error) || !ow_mx_read_attrs(json, false, &node.attrs, error))
        return false;
    if (!(length_of(ow_mx_get_array(json, "subgraphs")) > 0
              ? ow_mx_build_control(reader, &node, symbol->graph, error)
              : build_operator(&node, symbol->graph, symbol->n_read[index], error)))
        return false;
    for (guint i = 0; i < node.outputs->len; i++) {
        g_autofree char *name = name_result(&node, i);
        ow_value_set_name(node.outputs->pdata[i], name);
    }
    symbol->results[index] = g_steal_pointer(&node.outputs);
    return true;
}

static bool build_nodes(const Symbol *symbol, const GPtrArray *arguments, OwError **error)
{
    for (size_t i = 0, n_variables = 0; i < symbol->count; i++) {
        json_object *node = json_object_array_get_idx(symbol->nodes, i);
        if (g_strcmp0(ow_mx_get_string(node, "op"), "null") != 0) {
            if (build_node(symbol, i, node, error))
                continue;
            g_prefix_error(error, "nodes[%zu] ('%s'): ", i, name_of(node));
            return false;
        }
        if (!arguments)
            continue;
        if (n_variables >= arguments->len || !arguments->pdata[n_variables])
            return ow_fail(error, OW_ERROR_FORMAT, "no input is mapped to the variable '%s'",
                           name_of(node));
        symbol->results[i] = g_ptr_array_new();
        g_ptr_array_add(symbol->results[i], arguments->pdata[n_variables++]);
    }
    return true;
}

GPtrArray *ow_mx_build_symbol(MxReader *reader, json_object *json, OwGraph *graph,
                              const GPtrArray *arguments, OwError **error)
{
    json_object *nodes = ow_mx_get_array(json, "nodes"), *heads = ow_mx_get_array(json, "heads");
    if (!nodes || !heads)
        return ow_refuse(error, "a symbol needs the lists \"nodes\" and \"heads\"");
    const size_t count = length_of(nodes);
    g_auto(Symbol) symbol = {
        reader, graph, nodes, count, g_new0(GPtrArray *, count + 1), g_new0(size_t, count + 1)};
    for (size_t i = 0; i < count; i++)
        note_reads(&symbol, ow_mx_get_array(json_object_array_get_idx(nodes, i), "inputs"));
    note_reads(&symbol, heads);
    if (!build_nodes(&symbol, arguments, error))
        return NULL;
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    if (read_values(&symbol, heads, length_of(heads), count, values, error))
        return g_steal_pointer(&values);
    g_prefix_error(error, "\"heads\": ");
    return NULL;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_tokener, json_tokener_free)

static size_t line_at(const char *text, size_t offset)
{
    size_t line = 1;
    for (size_t i = 0; i < offset; i++)
        line += text[i] == '\n';
    return line;
}

static json_object *parse(GBytes *file, OwError **error)
{
    g_autoptr(GBytes) decoded = ow_decode_text(file);
    size_t size = 0;
    const char *text = decoded ? g_bytes_get_data(decoded, &size) : NULL;
    g_autoptr(json_tokener) tokener = json_tokener_new_ex(MAX_JSON_DEPTH);
    if (!text || !tokener || size > INT32_MAX)
        return ow_refuse(error, "this is not the text of a symbol, or it is over 2 GB");
    json_object *json = json_tokener_parse_ex(tokener, text, (int)size);
    if (json)
        return json;
    const enum json_tokener_error cause = json_tokener_get_error(tokener);
    return ow_refuse(error, "line %zu: the JSON is damaged: %s",
                     line_at(text, MIN(json_tokener_get_parse_end(tokener), size)),
                     cause == json_tokener_continue ? "it ends too soon"
                                                    : json_tokener_error_desc(cause));
}

static void reader_clear(MxReader *reader)
{
    g_hash_table_unref(reader->places);
    g_hash_table_unref(reader->variables);
    if (reader->params)
        reader->params->free(reader->params);
    g_free(reader->params_path);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MxReader, reader_clear)

static OwModel *read_model(const OwSource *source, OwError **error)
{
    g_autoptr(json_object) json = parse(source->bytes, error);
    g_autoptr(OwModel) model = ow_model_new();
    g_auto(MxReader) reader = {.source = source,
                               .model = model,
                               .places = g_hash_table_new(g_str_hash, g_str_equal),
                               .variables = g_hash_table_new(g_str_hash, g_str_equal)};
    g_autoptr(GPtrArray) heads = json && ow_mx_open_params(&reader, error)
                                     ? ow_mx_build_symbol(&reader, json, model->graph, NULL, error)
                                     : NULL;
    if (!heads)
        return NULL;
    for (guint i = 0; i < heads->len; i++) {
        OwValue *head = heads->pdata[i];
        ow_model_add_output(model, head->name ? head->name : ow_value_get_sparse(head)->name, head);
    }
    return g_steal_pointer(&model);
}

const OwFrontend ow_frontend_mxnet = {.name = "mxnet",
                                      .recognize = ow_recognize_mxnet,
                                      .read = read_model,
                                      .add_rules = ow_mx_add_reshape_rules,
                                      .imports = true,
                                      .needs_shapes = true,
                                      .takes_weights = true};
