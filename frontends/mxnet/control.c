/* _cond, _while_loop and _foreach. A body's inputs are its variables in order, and lists of places
 * among the attributes tie them to the node's. */
#include "frontends/mxnet/reader.h"

#include <string.h>

typedef struct Places {
    const int64_t *at;
    size_t count;
} Places;

/* Reads a list of places, each of which must be below `limit`. */
static bool read_places(const MxNode *node, const char *name, size_t limit, Places *places,
                        OwError **error)
{
    places->at = ow_attrs_get_ints(&node->attrs, name, &places->count);
    for (size_t i = 0; i < places->count; i++)
        if ((uint64_t)places->at[i] >= limit)
            return ow_fail(error, OW_ERROR_FORMAT, "%s names place %" G_GINT64_FORMAT " of %zu",
                           name, places->at[i], limit);
    return true;
}

/* Builds a subgraph on those of `values` that the attribute `locs` picks, or on all if it is NULL.
 */
static GPtrArray *build_body(MxReader *reader, const MxNode *node, size_t index, const char *locs,
                             const GPtrArray *values, OwGraph *graph, OwError **error)
{
    Places places = {0};
    if (locs && !read_places(node, locs, values->len, &places, error))
        return NULL;
    g_autoptr(GPtrArray) picked = g_ptr_array_new();
    for (size_t i = 0; i < places.count; i++)
        g_ptr_array_add(picked, values->pdata[places.at[i]]);
    json_object *body = json_object_array_get_idx(ow_mx_get_array(node->json, "subgraphs"), index);
    GPtrArray *heads = ow_mx_build_symbol(reader, body, graph, locs ? picked : values, error);
    if (!heads)
        g_prefix_error(error, "subgraphs[%zu]: ", index);
    return heads;
}

static OwValue *add_helper(OwGraph *graph, const char *op, OwValue *first, OwValue *second)
{
    const OwNode *node = ow_graph_add_node(graph, ow_model_get_op(graph->model, op),
                                           (OwValue *[]){first, second}, 2, NULL, 1, NULL);
    g_assert(node);
    return node->out[0];
}

static OwValue *build_condition(MxReader *reader, const MxNode *node, const GPtrArray *values,
                                OwGraph *graph, OwError **error)
{
    g_autoptr(GPtrArray) heads =
        build_body(reader, node, 0, "cond_input_locs", values, graph, error);
    if (heads && heads->len != 1)
        return ow_refuse(error, "its condition has %u results", heads->len);
    return heads ? add_helper(graph, "mx.loop.Truth", heads->pdata[0], NULL) : NULL;
}

static bool build_cond(MxReader *reader, const MxNode *node, OwGraph *graph, OwError **error)
{
    static const char *const locs[] = {"then_input_locs", "else_input_locs"};
    OwValue *condition = build_condition(reader, node, node->inputs, graph, error);
    OwGraph *branches[2] = {NULL};
    for (size_t i = 0; i < 2; i++) {
        branches[i] = condition ? ow_graph_new(graph, error) : NULL;
        g_autoptr(GPtrArray) heads =
            branches[i] ? build_body(reader, node, i + 1, locs[i], node->inputs, branches[i], error)
                        : NULL;
        if (!heads)
            return false;
        ow_graph_set_results(branches[i], (OwValue **)heads->pdata, heads->len);
    }
    OwNode *made = ow_graph_add_node(graph, &ow_op_table[OW_OP_IF], &condition, 1, NULL,
                                     branches[0]->results->n_in, error);
    if (!made)
        return false;
    made->name = ow_model_intern(reader->model, node->name);
    ow_node_take_graph(made, branches[0]);
    ow_node_take_graph(made, branches[1]);
    for (size_t i = 0; i < made->n_out; i++)
        g_ptr_array_add(node->outputs, made->out[i]);
    return true;
}

typedef struct Loop {
    OwGraph *body;
    GPtrArray *inputs; /* Trips, condition, carried values. */
    GPtrArray *heads;  /* The body's: those that are stacked, and then the carried ones. */
    size_t n_stacked;
} Loop;

static void loop_clear(Loop *loop)
{
    g_clear_pointer(&loop->inputs, g_ptr_array_unref);
    g_clear_pointer(&loop->heads, g_ptr_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Loop, loop_clear)

static bool begin_loop(Loop *loop, OwGraph *graph, OwValue *trips, OwValue *condition,
                       OwError **error)
{
    loop->body = ow_graph_new(graph, error);
    if (!loop->body)
        return false;
    loop->inputs = g_ptr_array_new();
    g_ptr_array_add(loop->inputs, trips);
    g_ptr_array_add(loop->inputs, condition);
    ow_graph_add_argument(loop->body, NULL, NULL);
    ow_graph_add_argument(loop->body, NULL, NULL);
    return true;
}

static OwValue *carry(const Loop *loop, OwValue *first)
{
    g_ptr_array_add(loop->inputs, first);
    return ow_graph_add_argument(loop->body, NULL, NULL);
}

static bool take_heads(Loop *loop, GPtrArray *heads, OwError **error)
{
    loop->heads = heads;
    if (!heads)
        return false;
    if (heads->len + 2 < loop->inputs->len)
        return ow_fail(error, OW_ERROR_FORMAT, "its body gives fewer results than it has states");
    loop->n_stacked = heads->len + 2 - loop->inputs->len;
    return true;
}

/* Ours lists the carried values first, and MXNet's last. */
static bool end_loop(const Loop *loop, const MxNode *node, OwValue *condition, OwError **error)
{
    const size_t count = loop->heads->len;
    g_autofree OwValue **results = g_new(OwValue *, count + 1);
    results[0] = condition;
    for (size_t i = 0; i < count; i++)
        results[i + 1] = loop->heads->pdata[(i + loop->n_stacked) % count];
    ow_graph_set_results(loop->body, results, count + 1);
    OwNode *made =
        ow_graph_add_node(loop->body->parent, &ow_op_table[OW_OP_LOOP],
                          (OwValue **)loop->inputs->pdata, loop->inputs->len, NULL, count, error);
    if (!made)
        return false;
    made->name = ow_model_intern(loop->body->model, node->name);
    ow_node_take_graph(made, loop->body);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(node->outputs, made->out[(i + count - loop->n_stacked) % count]);
    return true;
}

/* The condition is built twice: before the loop, and on each iteration's results. */
static bool build_while(MxReader *reader, const MxNode *node, OwGraph *graph, OwError **error)
{
    Places inputs, states;
    if (!read_places(node, "func_input_locs", node->inputs->len, &inputs, error) ||
        !read_places(node, "func_var_locs", inputs.count, &states, error))
        return false;
    const int64_t most = ow_attrs_get_int(&node->attrs, "max_iterations");
    g_autoptr(OwTensor) limit = ow_tensor_new_ints(&most, 1),
                        scalar = ow_tensor_new_reshaped(limit, 0, NULL);
    OwValue *trips = ow_graph_add_constant(graph, scalar);
    OwValue *condition = build_condition(reader, node, node->inputs, graph, error);
    g_auto(Loop) loop = {0};
    if (!condition || !begin_loop(&loop, graph, trips, condition, error))
        return false;
    g_autoptr(GPtrArray) values = g_ptr_array_copy(node->inputs, NULL, NULL);
    for (size_t i = 0; i < states.count; i++)
        values->pdata[inputs.at[states.at[i]]] =
            carry(&loop, node->inputs->pdata[inputs.at[states.at[i]]]);
    if (!take_heads(&loop, build_body(reader, node, 1, "func_input_locs", values, loop.body, error),
                    error))
        return false;
    for (size_t i = 0; i < states.count; i++)
        values->pdata[inputs.at[states.at[i]]] = loop.heads->pdata[loop.n_stacked + i];
    condition = build_condition(reader, node, values, loop.body, error);
    if (!condition || !end_loop(&loop, node, condition, error))
        return false;
    for (size_t i = 0; i < loop.n_stacked; i++)
        node->outputs->pdata[i] = add_helper(graph, "mx.loop.Fill", node->outputs->pdata[i], trips);
    return true;
}

/* Its inputs are the data, the states and the rest; the lists give their places in the body. */
static bool build_foreach(MxReader *reader, const MxNode *node, OwGraph *graph, OwError **error)
{
    enum { DATA, STATES, REST, N_KINDS };
    static const char *const locs[] = {"in_data_locs", "in_state_locs", "remain_locs"};
    Places places[N_KINDS];
    for (size_t kind = 0; kind < N_KINDS; kind++)
        if (!read_places(node, locs[kind], node->inputs->len, &places[kind], error))
            return false;
    if (places[DATA].count == 0 ||
        places[DATA].count + places[STATES].count + places[REST].count != node->inputs->len)
        return ow_fail(error, OW_ERROR_FORMAT, "its lists of places do not cover its inputs");
    g_auto(Loop) loop = {0};
    if (!begin_loop(&loop, graph, add_helper(graph, "mx.loop.Length", node->inputs->pdata[0], NULL),
                    NULL, error))
        return false;
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    g_ptr_array_set_size(values, (gint)node->inputs->len);
    for (size_t kind = 0, next = 0; kind < N_KINDS; kind++) {
        for (size_t i = 0; i < places[kind].count; i++) {
            OwValue *value = node->inputs->pdata[next++];
            if (kind == DATA)
                value =
                    add_helper(loop.body, "mx.loop.Item", value, loop.body->arguments->pdata[0]);
            values->pdata[places[kind].at[i]] = kind == STATES ? carry(&loop, value) : value;
        }
    }
    return take_heads(&loop, build_body(reader, node, 0, NULL, values, loop.body, error), error) &&
           end_loop(&loop, node, loop.body->arguments->pdata[1], error);
}

bool ow_mx_build_control(MxReader *reader, MxNode *node, OwGraph *graph, OwError **error)
{
    if (strcmp(node->op, "_cond") == 0)
        return build_cond(reader, node, graph, error);
    if (strcmp(node->op, "_while_loop") == 0)
        return build_while(reader, node, graph, error);
    if (strcmp(node->op, "_foreach") == 0)
        return build_foreach(reader, node, graph, error);
    return ow_fail(error, OW_ERROR_UNSUPPORTED,
                   "%s is a backend's fusion of a subgraph; export the model without optimize_for",
                   node->op);
}
