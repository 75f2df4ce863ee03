/* Operators with nested graphs. A Scan becomes a Loop over the slices of its inputs. */
#include "frontends/onnx/reader.h"

#include <inttypes.h>

static bool read_graph(const OnnxNode *node, const char *name, OwGraph *graph,
                       const GPtrArray *inputs, GPtrArray *results, OwError **error)
{
    const OnnxAttribute *attribute = ow_onnx_find_attribute(node->attributes, name);
    if (!attribute)
        return ow_fail(error, OW_ERROR_MODEL, "it needs the attribute '%s'", name);
    if (!ow_onnx_read_body(node, attribute, graph, inputs, results, error))
        return false;
    ow_graph_set_results(graph, (OwValue *const *)results->pdata, results->len);
    return true;
}

/* A nested graph with an argument for each of its inputs. */
static OwGraph *read_nested(const OnnxNode *node, const char *name, OwError **error)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    OwGraph *graph = ow_graph_new(node->scope->graph, error);
    return graph && read_graph(node, name, graph, NULL, results, error) ? graph : NULL;
}

bool ow_onnx_attach_graph(const OnnxNode *node, OwNode *owner, const char *name, OwError **error)
{
    OwGraph *graph = read_nested(node, name, error);
    if (graph)
        ow_node_take_graph(owner, graph);
    return graph != NULL;
}

/* Adds a node that owns `graphs`, and appends its results to `results`. */
static bool add_owner(const OnnxNode *node, const char *op, const GPtrArray *inputs,
                      OwGraph *const *graphs, size_t n_graphs, size_t n_results, GPtrArray *results,
                      OwError **error)
{
    OwNode *owner = ow_onnx_add_node(node, graphs[0]->parent, op, (OwValue *const *)inputs->pdata,
                                     inputs->len, NULL, n_results, error);
    if (!owner)
        return false;
    for (size_t i = 0; i < n_graphs; i++)
        ow_node_take_graph(owner, graphs[i]);
    for (size_t i = 0; i < n_results; i++)
        g_ptr_array_add(results, owner->out[i]);
    return true;
}

bool ow_onnx_build_if(OnnxNode *node, OwError **error)
{
    OwGraph *branches[2] = {read_nested(node, "then_branch", error)};
    branches[1] = branches[0] ? read_nested(node, "else_branch", error) : NULL;
    if (!branches[1])
        return false;
    const size_t count = branches[0]->results->n_in;
    if (branches[0]->arguments->len > 0 || branches[1]->arguments->len > 0)
        return ow_fail(error, OW_ERROR_MODEL, "a branch has inputs, which ONNX forbids");
    if (count != branches[1]->results->n_in)
        return ow_fail(error, OW_ERROR_MODEL, "one branch has %zu outputs, and the other %zu",
                       count, branches[1]->results->n_in);
    return add_owner(node, "If", node->inputs, branches, 2, count, node->results, error);
}

static bool check_present(const GPtrArray *inputs, size_t first, OwError **error)
{
    for (size_t i = first; i < inputs->len; i++)
        if (!inputs->pdata[i])
            return ow_fail(error, OW_ERROR_MODEL, "input %zu is absent, but is not optional", i);
    return true;
}

static OwValue *add_true(OwGraph *graph)
{
    g_autoptr(OwTensor) yes = ow_tensor_new_scalar(OW_BOOL, 1);
    return ow_graph_add_constant(graph, yes);
}

bool ow_onnx_build_loop(OnnxNode *node, OwError **error)
{
    OwGraph *body = read_nested(node, "body", error);
    if (!body || !check_present(node->inputs, 2, error))
        return false;
    const size_t n_carried = MAX(node->inputs->len, 2) - 2;
    if (body->arguments->len != 2 + n_carried || body->results->n_in < 1 + n_carried)
        return ow_fail(error, OW_ERROR_MODEL,
                       "it carries %zu values, so its body needs %zu inputs and at least %zu "
                       "outputs, but has %u and %zu",
                       n_carried, 2 + n_carried, 1 + n_carried, body->arguments->len,
                       body->results->n_in);
    /* The specification ignores the body's condition where the loop is given none. ONNX Runtime
     * obeys it, and that is how ONNX Script writes a `break`. */
    g_ptr_array_set_size(node->inputs, (int)(2 + n_carried));
    if (!node->inputs->pdata[1])
        node->inputs->pdata[1] = add_true(node->scope->graph);
    return add_owner(node, "Loop", node->inputs, &body, 1, body->results->n_in - 1, node->results,
                     error);
}

typedef struct Scan {
    const OnnxNode *node;
    const OwAttrs *attrs;
    size_t n_states;
    OwError **error;
} Scan;

/* The element of a list attribute; 0 if there is none. */
static int64_t get_setting(const Scan *scan, const char *name, size_t index)
{
    size_t count = 0;
    const int64_t *numbers = ow_attrs_get_ints(scan->attrs, name, &count);
    return index < count ? numbers[index] : 0;
}

static OwValue *add_integer(OwGraph *graph, int64_t number)
{
    g_autoptr(OwTensor) vector = ow_tensor_new_ints(&number, 1);
    g_autoptr(OwTensor) scalar = ow_tensor_new_reshaped(vector, 0, NULL);
    return ow_graph_add_constant(graph, scalar);
}

/* A node of one result, with an `axis` if there is one. NULL if `a` is, so that calls can nest. */
static OwValue *add(const Scan *scan, OwGraph *graph, const char *op, OwValue *a, OwValue *b,
                    const int64_t *axis)
{
    if (!a)
        return NULL;
    g_auto(OwAttrs) attrs = {0};
    if (axis)
        ow_attrs_set_int(&attrs, "axis", *axis);
    OwValue *const inputs[] = {a, b};
    OwNode *node =
        ow_onnx_add_node(scan->node, graph, op, inputs, b ? 2 : 1, &attrs, 1, scan->error);
    return node ? node->out[0] : NULL;
}

static OwValue *add_size(const Scan *scan, OwGraph *graph, OwValue *value, int64_t axis)
{
    OwValue *shape = add(scan, graph, "Shape", value, NULL, NULL);
    return add(scan, graph, "Gather", shape, add_integer(graph, axis), NULL);
}

/* A loop's body under construction. */
typedef struct Body {
    OwGraph *graph;
    OwValue *iteration;
    GPtrArray *operands, *inputs, *results; /* Of the Loop, for the step, and of the body. */
} Body;

static void clear_body(Body *body)
{
    g_clear_pointer(&body->operands, g_ptr_array_unref);
    g_clear_pointer(&body->inputs, g_ptr_array_unref);
    g_clear_pointer(&body->results, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Body, clear_body)

static bool begin_body(const Scan *scan, OwGraph *graph, OwValue *trips, Body *body)
{
    body->graph = trips ? ow_graph_new(graph, scan->error) : NULL;
    if (!body->graph)
        return false;
    body->iteration = ow_graph_add_argument(body->graph, NULL, NULL);
    body->operands = g_ptr_array_new();
    body->inputs = g_ptr_array_new();
    body->results = g_ptr_array_new();
    g_ptr_array_add(body->operands, trips);
    g_ptr_array_add(body->operands, add_true(graph));
    g_ptr_array_add(body->results, ow_graph_add_argument(body->graph, NULL, NULL));
    return true;
}

static bool add_slice(const Scan *scan, Body *body, OwValue *value, int64_t axis, bool backwards)
{
    OwValue *index = body->iteration;
    if (backwards)
        index = add(scan, body->graph, "Sub", add_integer(body->graph, -1), index, NULL);
    OwValue *slice = index ? add(scan, body->graph, "Gather", value, index, &axis) : NULL;
    g_ptr_array_add(body->inputs, slice);
    return slice != NULL;
}

static bool end_body(const Scan *scan, Body *body, GPtrArray *results)
{
    ow_graph_set_results(body->graph, (OwValue *const *)body->results->pdata, body->results->len);
    return add_owner(scan->node, "Loop", body->operands, &body->graph, 1, body->results->len - 1,
                     results, scan->error);
}

/* A Loop stacks along the first axis, and forwards. */
static bool arrange_outputs(const Scan *scan, OwGraph *graph, OwValue **outputs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const int64_t axis = get_setting(scan, "scan_output_axes", i);
        if (get_setting(scan, "scan_output_directions", i))
            outputs[i] = add(scan, graph, ONNX_PREFIX "ScanBackwards", outputs[i], NULL, NULL);
        if (axis != 0)
            outputs[i] = add(scan, graph, ONNX_PREFIX "ScanAlong", outputs[i], NULL, &axis);
        if (!outputs[i])
            return false;
    }
    return true;
}

static bool add_scan(const Scan *scan, OwGraph *graph, OwValue *const *inputs, size_t n_inputs,
                     GPtrArray *results)
{
    const char *directions = scan->node->opset < 9 ? "directions" : "scan_input_directions";
    OwValue *trips =
        add_size(scan, graph, inputs[scan->n_states], get_setting(scan, "scan_input_axes", 0));
    g_auto(Body) body = {0};
    if (!begin_body(scan, graph, trips, &body))
        return false;
    for (size_t i = 0; i < scan->n_states; i++) {
        g_ptr_array_add(body.operands, inputs[i]);
        g_ptr_array_add(body.inputs, ow_graph_add_argument(body.graph, NULL, NULL));
    }
    for (size_t i = 0; i < n_inputs - scan->n_states; i++)
        if (!add_slice(scan, &body, inputs[scan->n_states + i],
                       get_setting(scan, "scan_input_axes", i), get_setting(scan, directions, i)))
            return false;
    if (!read_graph(scan->node, "body", body.graph, body.inputs, body.results, scan->error))
        return false;
    if (body.results->len - 1 < MAX(scan->n_states, 1))
        return ow_fail(scan->error, OW_ERROR_MODEL, "its body has too few outputs");
    const size_t first = results->len + scan->n_states;
    return end_body(scan, &body, results) &&
           arrange_outputs(scan, graph, (OwValue **)results->pdata + first, results->len - first);
}

/* In opset 8 every operand has a batch axis, and the first input is the sequences' lengths. */
static bool add_batched_scan(const Scan *scan, const OnnxNode *node)
{
    OwValue *const *inputs = (OwValue *const *)node->inputs->pdata;
    OwGraph *graph = node->scope->graph;
    if (inputs[0])
        return ow_fail(scan->error, OW_ERROR_UNSUPPORTED,
                       "Scan with sequence_lens is not supported; export for opset 9 or later");
    g_auto(Body) body = {0};
    if (!begin_body(scan, graph, add_size(scan, graph, inputs[1], 0), &body))
        return false;
    for (size_t i = 1; i < node->inputs->len; i++)
        if (!add_slice(scan, &body, inputs[i], 0, false))
            return false;
    return add_scan(scan, body.graph, (OwValue *const *)body.inputs->pdata, body.inputs->len,
                    body.results) &&
           end_body(scan, &body, node->results);
}

bool ow_onnx_build_scan(OnnxNode *node, OwError **error)
{
    g_auto(OwAttrs) attrs = {0};
    const bool batched = node->opset < 9;
    if (!ow_onnx_read_attrs(node, &attrs, error) || !check_present(node->inputs, batched, error))
        return false;
    const int64_t n_inputs = (int64_t)node->inputs->len - batched;
    const int64_t n_scanned = ow_attrs_get_int(&attrs, "num_scan_inputs");
    if (n_scanned < 1 || n_scanned > n_inputs)
        return ow_fail(error, OW_ERROR_MODEL,
                       "num_scan_inputs is %" PRId64 ", but must be from 1 to its %" PRId64
                       " inputs",
                       n_scanned, MAX(n_inputs, 0));
    const Scan scan = {node, &attrs, (size_t)(n_inputs - n_scanned), error};
    if (batched)
        return add_batched_scan(&scan, node);
    return add_scan(&scan, node->scope->graph, (OwValue *const *)node->inputs->pdata,
                    node->inputs->len, node->results);
}
