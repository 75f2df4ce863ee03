/* Operators that run subgraphs, each use of which is inlined. */
#include "frontends/tflite/reader.h"

static bool call(const TfliteNode *node, const char *option, OwGraph *graph,
                 const GPtrArray *inputs, GPtrArray *outputs, OwError **error)
{
    return ow_tflite_read_subgraph(node->scope->file, ow_attrs_get_int(&node->attrs, option), graph,
                                   inputs, outputs, error);
}

static OwGraph *read_branch(const TfliteNode *node, const char *option, const GPtrArray *inputs,
                            OwError **error)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    OwGraph *graph = ow_graph_new(node->scope->graph, error);
    if (!graph || !call(node, option, graph, inputs, results, error))
        return NULL;
    ow_graph_set_results(graph, (OwValue **)results->pdata, results->len);
    return graph;
}

bool ow_tflite_build_if(TfliteNode *node, OwError **error)
{
    if (node->inputs->len == 0)
        return ow_fail(error, OW_ERROR_MODEL, "it has no condition");
    g_autoptr(GPtrArray) operands = g_ptr_array_copy(node->inputs, NULL, NULL);
    OwValue *condition = g_ptr_array_steal_index(operands, 0);
    OwGraph *yes = read_branch(node, "then", operands, error);
    OwGraph *no = yes ? read_branch(node, "else", operands, error) : NULL;
    if (!no)
        return false;
    const size_t count = yes->results->n_in;
    if (no->results->n_in != count)
        return ow_fail(error, OW_ERROR_MODEL, "one branch has %zu outputs, and the other %zu",
                       count, no->results->n_in);
    OwNode *owner = ow_tflite_add_node(node->scope->graph, "If", &condition, 1, NULL, count, error);
    if (!owner)
        return false;
    ow_node_take_graph(owner, yes);
    ow_node_take_graph(owner, no);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(node->outputs, owner->out[i]);
    return true;
}

/* Appends whether the loop goes on with `state`. */
static bool add_condition(const TfliteNode *node, OwGraph *graph, const GPtrArray *state,
                          GPtrArray *values, OwError **error)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    if (!call(node, "condition", graph, state, results, error))
        return false;
    if (results->len != 1)
        return ow_fail(error, OW_ERROR_MODEL, "its condition has %u outputs, not one",
                       results->len);
    g_ptr_array_add(values, results->pdata[0]);
    return true;
}

/* Whether the body hands that value on unchanged. It is then read from outside the loop, where it
 * may be a weight. The first is always carried, since a Loop needs a result. */
static bool is_invariant(const TfliteNode *node, size_t index)
{
    const OwTable body = ow_vector_get_table(node->scope->file->subgraphs,
                                             (size_t)ow_attrs_get_int(&node->attrs, "body"));
    const OwVector inputs = ow_table_get_vector(body, SUBGRAPH_INPUTS, OW_I32, "inputs");
    const OwVector outputs = ow_table_get_vector(body, SUBGRAPH_OUTPUTS, OW_I32, "outputs");
    return index > 0 && index < MIN(inputs.count, outputs.count) &&
           ow_vector_get_int(inputs, index) == ow_vector_get_int(outputs, index);
}

/* Fills `body`, and appends the values that it starts with to `operands`. */
static bool read_body(const TfliteNode *node, OwGraph *body, GPtrArray *operands, OwError **error)
{
    g_autoptr(GPtrArray) before = g_ptr_array_copy(node->inputs, NULL, NULL);
    g_autoptr(GPtrArray) after = g_ptr_array_new();
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    ow_graph_add_argument(body, NULL, NULL);
    ow_graph_add_argument(body, NULL, NULL);
    for (size_t i = 0; i < before->len; i++)
        if (!is_invariant(node, i))
            before->pdata[i] = ow_graph_add_argument(body, NULL, NULL);
    if (!call(node, "body", body, before, after, error))
        return false;
    if (after->len != before->len)
        return ow_fail(error, OW_ERROR_MODEL, "its body has %u inputs, but %u outputs", before->len,
                       after->len);
    if (!add_condition(node, body, after, results, error))
        return false;
    for (size_t i = 0; i < before->len; i++) {
        if (before->pdata[i] != node->inputs->pdata[i]) {
            g_ptr_array_add(operands, node->inputs->pdata[i]);
            g_ptr_array_add(results, after->pdata[i]);
        }
    }
    ow_graph_set_results(body, (OwValue **)results->pdata, results->len);
    return true;
}

bool ow_tflite_build_while(TfliteNode *node, OwError **error)
{
    OwGraph *graph = node->scope->graph, *body = ow_graph_new(graph, error);
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    g_ptr_array_add(operands, NULL);
    if (!body || !add_condition(node, graph, node->inputs, operands, error) ||
        !read_body(node, body, operands, error))
        return false;
    OwNode *loop = ow_tflite_add_node(graph, "Loop", (OwValue **)operands->pdata, operands->len,
                                      NULL, operands->len - 2, error);
    if (!loop)
        return false;
    ow_node_take_graph(loop, body);
    for (size_t i = 0, carried = 0; i < node->inputs->len; i++)
        g_ptr_array_add(node->outputs, is_invariant(node, i) || carried == loop->n_out
                                           ? node->inputs->pdata[i]
                                           : loop->out[carried++]);
    return true;
}

bool ow_tflite_build_composite(TfliteNode *node, OwError **error)
{
    const OwTable options = ow_table_get_table(node->table, OPERATOR_OPTIONS_2, "options");
    return ow_tflite_read_subgraph(node->scope->file,
                                   ow_table_get_int(options, COMPOSITE_SUBGRAPH, OW_I32),
                                   node->scope->graph, node->inputs, node->outputs, error);
}
