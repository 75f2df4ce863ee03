/* If, Loop and TensorIterator, whose bodies are tied to their ports by a map. What depends on
 * types, such as taking a slice for each iteration, is left to rules, as the operators ov.loop.*.
 */
#include "frontends/openvino/reader.h"

#include <string.h>

/* The value at the input port that an <input> of a port map names. */
static OwValue *mapped_input(const OvLayer *layer, const xmlNode *entry, OwError **error)
{
    size_t index = 0;
    return ow_ov_find_port(layer->in_ports, entry, "external_port_id", &index, error)
               ? layer->in[index]
               : NULL;
}

static int64_t external_id(const xmlNode *entry)
{
    int64_t id = -1;
    return ow_ov_int(entry, "external_port_id", &id, NULL) ? id : -1;
}

static int by_external_id(const void *a, const void *b)
{
    const int64_t x = external_id(*(const xmlNode *const *)a),
                  y = external_id(*(const xmlNode *const *)b);
    return (x > y) - (x < y);
}

/* The <output> for each output port. Only the order of their ids counts: writers have numbered them
 * from 0, and on from the inputs. */
static GPtrArray *mapped_outputs(const OvLayer *layer, const xmlNode *map, OwError **error)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    OV_FOR_CHILDREN (entry, map, "output")
        if (external_id(entry) >= 0)
            g_ptr_array_add(entries, (xmlNode *)entry);
    g_ptr_array_sort(entries, by_external_id);
    if (entries->len == layer->out_ports->len && entries->len > 0)
        return g_steal_pointer(&entries);
    ow_ov_fail(layer->element, error, "the %s '%s' has %u outputs, but its port map has %u",
               layer->type, layer->name, layer->out_ports->len, entries->len);
    return NULL;
}

static OwValue *result_of(const OvNet *body, const xmlNode *entry, const char *attribute,
                          OwError **error)
{
    const OvLayer *result = ow_ov_net_find(body, entry, attribute, "Result", error);
    return result ? result->in[0] : NULL;
}

static bool build_branch(OvReader *reader, const OvLayer *layer, const char *body_name,
                         const char *map_name, OwNode *node, OwError **error)
{
    const xmlNode *map = ow_ov_child(layer->element, map_name);
    g_auto(OvNet) body = {0};
    OwGraph *graph = ow_graph_new(node->graph, error);
    if (!graph || !ow_ov_net_init(&body, ow_ov_child(layer->element, body_name), error))
        return false;
    ow_node_take_graph(node, graph);
    OV_FOR_CHILDREN (entry, map, "input") {
        OvLayer *parameter = ow_ov_net_find(&body, entry, "internal_layer_id", "Parameter", error);
        if (!parameter || !(parameter->out[0] = mapped_input(layer, entry, error)))
            return false;
    }
    g_autoptr(GPtrArray) outputs = mapped_outputs(layer, map, error);
    if (!outputs || !ow_ov_net_build(reader, &body, graph, error))
        return false;
    g_autofree OwValue **results = g_new(OwValue *, outputs->len);
    for (guint i = 0; i < outputs->len; i++)
        if (!(results[i] = result_of(&body, outputs->pdata[i], "internal_layer_id", error)))
            return false;
    ow_graph_set_results(graph, results, outputs->len);
    return true;
}

bool ow_ov_build_if(OvReader *reader, OvLayer *layer, OwGraph *graph, OwError **error)
{
    OwNode *node =
        ow_graph_add_node(graph, &ow_op_table[OW_OP_IF], layer->in, MIN(layer->in_ports->len, 1),
                          NULL, layer->out_ports->len, error);
    if (!node || !build_branch(reader, layer, "then_body", "then_port_map", node, error) ||
        !build_branch(reader, layer, "else_body", "else_port_map", node, error))
        return false;
    node->name = ow_model_intern(reader->model, layer->name);
    for (size_t i = 0; i < node->n_out; i++)
        layer->out[i] = node->out[i];
    return true;
}

typedef struct Loop {
    OvReader *reader;
    OvLayer *layer;
    const xmlNode *map;
    OvNet body;
    OwGraph *outer, *graph;
    GPtrArray *inputs;     /* The Loop node's: trips, condition, carried values. */
    GPtrArray *results;    /* The body's: condition, carried values, scanned values. */
    GPtrArray *back_edges; /* One for each carried value. */
} Loop;

static void loop_clear(Loop *loop)
{
    ow_ov_net_clear(&loop->body);
    g_ptr_array_unref(loop->inputs);
    g_ptr_array_unref(loop->results);
    g_ptr_array_unref(loop->back_edges);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Loop, loop_clear)

static OwValue *add_helper(const Loop *loop, OwGraph *graph, const char *op, OwValue *first,
                           OwValue *second, OwAttrs *attrs)
{
    OwNode *node = ow_graph_add_node(graph, ow_model_get_op(graph->model, op),
                                     (OwValue *[]){first, second}, 2, attrs, 1, NULL);
    g_assert(node);
    node->name = ow_model_intern(graph->model, loop->layer->name);
    return node->out[0];
}

/* How an <input> is cut into slices, or an <output> joined from them. */
static bool read_slicing(const xmlNode *entry, OwAttrs *attrs, OwError **error)
{
    static const struct {
        const char *name;
        int64_t fallback;
    } fields[] = {{"axis", 0}, {"start", 0}, {"end", -1}, {"stride", 1}, {"part_size", 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        int64_t number = 0;
        if (!ow_ov_int_or(entry, fields[i].name, fields[i].fallback, &number, error))
            return false;
        ow_attrs_set_int(attrs, fields[i].name, number);
    }
    return true;
}

static OwValue *iteration_of(const Loop *loop)
{
    return loop->graph->arguments->pdata[0];
}

static bool bind_iteration(const Loop *loop, OvLayer *parameter, OwError **error)
{
    OwType type;
    if (!ow_ov_read_type(loop->reader, parameter, &type, error))
        return false;
    OwAttrs attrs = {0};
    ow_attrs_set_int(&attrs, "to", type.dtype);
    ow_attrs_set_int(&attrs, "axes", MAX(type.rank, 0));
    parameter->out[0] =
        add_helper(loop, loop->graph, "ov.loop.Iteration", iteration_of(loop), NULL, &attrs);
    return true;
}

/* The loop ends when a sliced input does. */
static bool bind_slice(const Loop *loop, const xmlNode *entry, OvLayer *parameter, OwValue *whole,
                       OwError **error)
{
    g_auto(OwAttrs) attrs = {0}, copy = {0};
    if (!read_slicing(entry, &attrs, error))
        return false;
    ow_attrs_set_all(&copy, &attrs);
    loop->inputs->pdata[0] =
        add_helper(loop, loop->outer, "ov.loop.Count", whole, loop->inputs->pdata[0], &copy);
    parameter->out[0] =
        add_helper(loop, loop->graph, "ov.loop.Slice", whole, iteration_of(loop), &attrs);
    return true;
}

static bool bind_input(const Loop *loop, const xmlNode *entry, OwError **error)
{
    OvLayer *parameter =
        ow_ov_net_find(&loop->body, entry, "internal_layer_id", "Parameter", error);
    if (!parameter)
        return false;
    if (g_strcmp0(ow_ov_text(entry, "purpose"), "current_iteration") == 0)
        return bind_iteration(loop, parameter, error);
    parameter->out[0] = mapped_input(loop->layer, entry, error);
    return parameter->out[0] && (!ow_ov_text(entry, "axis") ||
                                 bind_slice(loop, entry, parameter, parameter->out[0], error));
}

static bool bind_inputs(const Loop *loop, OwError **error)
{
    OV_FOR_CHILDREN (entry, loop->map, "input")
        if (!bind_input(loop, entry, error))
            return false;
    OV_FOR_CHILDREN (edge, ow_ov_child(loop->layer->element, "back_edges"), "edge") {
        OvLayer *parameter = ow_ov_net_find(&loop->body, edge, "to-layer", "Parameter", error);
        if (!parameter)
            return false;
        if (!parameter->out[0] || parameter->out[0]->graph == loop->graph)
            return ow_ov_fail(edge, error, "the Parameter '%s' has no first value",
                              parameter->name);
        g_ptr_array_add(loop->inputs, parameter->out[0]);
        g_ptr_array_add(loop->back_edges, (xmlNode *)edge);
        parameter->out[0] = ow_graph_add_argument(loop->graph, parameter->name, NULL);
    }
    return true;
}

static bool add_result(const Loop *loop, const xmlNode *entry, const char *attribute,
                       OwError **error)
{
    OwValue *value = result_of(&loop->body, entry, attribute, error);
    g_ptr_array_add(loop->results, value);
    return value != NULL;
}

static bool add_condition_and_carried(const Loop *loop, OwError **error)
{
    OV_FOR_CHILDREN (entry, loop->map, "output")
        if (g_strcmp0(ow_ov_text(entry, "purpose"), "execution_condition") == 0 &&
            loop->results->len == 0 && !add_result(loop, entry, "internal_layer_id", error))
            return false;
    if (loop->results->len == 0)
        g_ptr_array_add(loop->results, loop->graph->arguments->pdata[1]);
    for (guint i = 0; i < loop->back_edges->len; i++)
        if (!add_result(loop, loop->back_edges->pdata[i], "from-layer", error))
            return false;
    return true;
}

/* Which of the Loop node's results an <output> comes from: a carried value's last, or a new scan.
 */
static bool place_output(const Loop *loop, const xmlNode *entry, guint *place, OwError **error)
{
    OwValue *value = result_of(&loop->body, entry, "internal_layer_id", error);
    if (!value)
        return false;
    for (*place = 0; *place < loop->back_edges->len && !ow_ov_text(entry, "axis"); ++*place)
        if (loop->results->pdata[*place + 1] == value)
            return true;
    *place = loop->results->len - 1;
    g_ptr_array_add(loop->results, value);
    return true;
}

static bool finish_loop(const Loop *loop, const GPtrArray *outputs, OwError **error)
{
    g_autofree guint *places = g_new(guint, outputs->len);
    for (guint i = 0; i < outputs->len; i++)
        if (!place_output(loop, outputs->pdata[i], &places[i], error))
            return false;
    ow_graph_set_results(loop->graph, (OwValue **)loop->results->pdata, loop->results->len);
    OwNode *node =
        ow_graph_add_node(loop->outer, &ow_op_table[OW_OP_LOOP], (OwValue **)loop->inputs->pdata,
                          loop->inputs->len, NULL, loop->results->len - 1, error);
    if (!node)
        return false;
    ow_node_take_graph(node, loop->graph);
    node->name = ow_model_intern(loop->reader->model, loop->layer->name);
    for (guint i = 0; i < outputs->len; i++) {
        const bool joined = ow_ov_text(outputs->pdata[i], "axis");
        g_auto(OwAttrs) attrs = {0};
        if (joined && !read_slicing(outputs->pdata[i], &attrs, error))
            return false;
        OwValue *value = node->out[places[i]];
        if (places[i] >= loop->back_edges->len)
            value = add_helper(loop, loop->outer, joined ? "ov.loop.Join" : "ov.loop.Last", value,
                               NULL, &attrs);
        loop->layer->out[i] = value;
    }
    return true;
}

bool ow_ov_build_loop(OvReader *reader, OvLayer *layer, OwGraph *graph, OwError **error)
{
    g_auto(Loop) loop = {.reader = reader,
                         .layer = layer,
                         .map = ow_ov_child(layer->element, "port_map"),
                         .outer = graph,
                         .graph = ow_graph_new(graph, error),
                         .inputs = g_ptr_array_new(),
                         .results = g_ptr_array_new(),
                         .back_edges = g_ptr_array_new()};
    const bool counted = strcmp(layer->type, "Loop") == 0;
    if (!loop.graph || !ow_ov_net_init(&loop.body, ow_ov_child(layer->element, "body"), error))
        return false;
    if (counted && layer->in_ports->len < 2)
        return ow_ov_fail(layer->element, error, "the Loop '%s' lacks its count or condition",
                          layer->name);
    g_ptr_array_add(loop.inputs,
                    counted ? add_helper(&loop, graph, "ov.loop.Trips", layer->in[0], NULL, NULL)
                            : NULL);
    g_ptr_array_add(loop.inputs, counted ? layer->in[1] : NULL);
    ow_graph_add_argument(loop.graph, NULL, NULL);
    ow_graph_add_argument(loop.graph, NULL, NULL);
    g_autoptr(GPtrArray) outputs = mapped_outputs(layer, loop.map, error);
    if (!outputs || !bind_inputs(&loop, error))
        return false;
    if (!loop.inputs->pdata[0])
        return ow_ov_fail(layer->element, error, "the TensorIterator '%s' slices no input",
                          layer->name);
    return ow_ov_net_build(reader, &loop.body, loop.graph, error) &&
           add_condition_and_carried(&loop, error) && finish_loop(&loop, outputs, error);
}
