/* Building the nodes of a body. A variable's handle stands for its value. */
#include "frontends/tensorflow/reader.h"

#include "ir/claims.h"

/* Calls are inlined, so a small file can ask for a graph of any size. */
enum { MAX_VISITS = 2000000, NAME_BYTES_PER_VISIT = 256 };

TfScope ow_tf_scope_within(const TfScope *parent, const TfRegion *region, OwGraph *graph)
{
    return (TfScope){
        .reader = parent->reader,
        .parent = region ? parent : NULL,
        .region = region,
        .graph = graph,
        .prefix = parent->prefix,
        .values = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref)};
}

void ow_tf_scope_clear(TfScope *scope)
{
    g_clear_pointer(&scope->values, g_hash_table_unref);
}

void ow_tf_bind(const TfScope *scope, const TfNode *argument, OwValue *value)
{
    GPtrArray *results = g_ptr_array_new();
    g_ptr_array_add(results, value);
    g_hash_table_insert(scope->values, (TfNode *)argument, results);
}

OwValue *ow_tf_look_up(const TfScope *scope, TfEdge edge, OwError **error)
{
    while (scope && scope->region != edge.node->region)
        scope = scope->parent;
    const GPtrArray *results = scope ? g_hash_table_lookup(scope->values, edge.node) : NULL;
    if (results && edge.index < results->len)
        return results->pdata[edge.index];
    if (results)
        g_set_error(error, OW_ERROR, OW_ERROR_UNSUPPORTED,
                    "result %zu of node '%s' is read, but openwork knows only %u", edge.index,
                    edge.node->name, results->len);
    else
        g_set_error(error, OW_ERROR, OW_ERROR_UNSUPPORTED,
                    "node '%s' is read outside the branch or loop that it runs in",
                    edge.node->name);
    return NULL;
}

OwValue *ow_tf_add_helper(OwGraph *graph, const char *op, OwValue *input, OwAttrs *attrs)
{
    const OwNode *node =
        ow_graph_add_node(graph, ow_model_get_op(graph->model, op), &input, 1, attrs, 1, NULL);
    g_assert(node);
    return node->out[0];
}

static bool is_variable(const TfNode *node)
{
    return ow_tf_is(node, "VarHandleOp") || ow_tf_is(node, "VariableV2") ||
           ow_tf_is(node, "Variable");
}

/* With --inputs it may yet be cut away, or be given a value. */
static bool read_variable(TfReader *reader, const TfNode *node, OwTensor **tensor, OwError **error)
{
    if (!node->key && reader->source->inputs && *reader->source->inputs)
        return true;
    if (!node->key)
        return ow_fail(error, OW_ERROR_MODEL,
                       "the file has no value for this variable; freeze the graph with "
                       "convert_variables_to_constants, or export it with " TF_HOW_TO_EXPORT);
    if (!*reader->variables)
        return ow_fail(error, OW_ERROR_ARGUMENT,
                       "a SavedModel in memory has no variables; load its folder, or name its "
                       "variables.index as the weights");
    if (!reader->bundle)
        reader->bundle = ow_tf_bundle_new(reader->source, reader->variables, error);
    return reader->bundle &&
           ow_tf_bundle_read(reader->bundle, node->key, node->slice, tensor, error);
}

/* Leaves `node->constant` NULL if it is none, or of a type that openwork lacks. */
static bool read_constant(const TfScope *scope, TfNode *node, OwError **error)
{
    g_autoptr(OwTensor) tensor = NULL;
    OwMessage value;
    if (ow_tf_is(node, "Const") &&
        (!ow_tf_open_attr(node, "value", &value, error) ||
         !ow_tf_read_tensor(scope->reader, value.fields[ATTR_TENSOR].bytes, &tensor, error)))
        return false;
    if (is_variable(node) && !read_variable(scope->reader, node, &tensor, error))
        return false;
    node->constant = tensor ? ow_graph_add_constant(scope->graph, tensor) : NULL;
    return true;
}

static bool passes_input_on(const TfNode *node)
{
    static const char *const ops[] = {"Identity",       "IdentityN",
                                      "RefIdentity",    "Snapshot",
                                      "ReadVariableOp", "PlaceholderWithDefault",
                                      "StopGradient",   "PreventGradient",
                                      "DeepCopy",       NULL};
    return g_strv_contains(ops, node->op);
}

static bool build_operator(const TfScope *scope, const TfNode *node, const GPtrArray *inputs,
                           GPtrArray *results, OwError **error)
{
    g_auto(OwAttrs) attrs = {0};
    if (!ow_tf_read_attrs(scope->reader, node, &attrs, error))
        return false;
    const GPtrArray *names = node->result_names;
    if (names && names->len > 1)
        ow_attrs_set_strings(&attrs, "results", (const char *const *)names->pdata, names->len);
    g_autofree char *op = g_strconcat(TF_PREFIX, node->op, NULL);
    const OwNode *built =
        ow_graph_add_node(scope->graph, ow_model_get_op(scope->reader->model, op),
                          (OwValue *const *)inputs->pdata, inputs->len, &attrs, node->n_out, error);
    for (size_t i = 0; built && i < built->n_out; i++)
        g_ptr_array_add(results, built->out[i]);
    return built != NULL;
}

static bool build_plain(const TfScope *scope, TfNode *node, GPtrArray *results, OwError **error)
{
    if (!node->constant && !read_constant(scope, node, error))
        return false;
    if (node->constant) {
        g_ptr_array_add(results, node->constant);
        return true;
    }
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    for (guint i = 0; i < node->in->len; i++) {
        g_ptr_array_add(inputs, ow_tf_look_up(scope, *ow_tf_input(node, i), error));
        if (!inputs->pdata[i])
            return false;
    }
    if (!passes_input_on(node))
        return build_operator(scope, node, inputs, results, error);
    for (guint i = 0; i < inputs->len; i++)
        g_ptr_array_add(results,
                        ow_tf_add_helper(scope->graph, "Identity", inputs->pdata[i], NULL));
    return true;
}

static bool forward(const TfScope *scope, const TfNode *node, GPtrArray *results, OwError **error)
{
    OwValue *value = ow_tf_look_up(scope, *ow_tf_input(node, 0), error);
    for (size_t i = 0; value && i < node->n_out; i++)
        g_ptr_array_add(results, value);
    return value != NULL;
}

static void name_results(OwModel *model, const char *name, const GPtrArray *results)
{
    for (guint i = 0; i < results->len; i++) {
        OwValue *value = results->pdata[i];
        g_autofree char *numbered = i > 0 ? g_strdup_printf("%s:%u", name, i) : NULL;
        if (!value->name)
            ow_value_set_name(value, numbered ? numbered : name);
        if (value->producer && !value->producer->name)
            value->producer->name = ow_model_intern(model, name);
    }
}

static TfStep meet_node(TfNode *node, void *data, OwError **error)
{
    const TfScope *scope = data;
    /* Each result gets a copy of the name. */
    const size_t cost = 1 + strlen(node->name) / NAME_BYTES_PER_VISIT;
    scope->reader->n_visits += node->in->len + node->n_out * cost;
    if (scope->reader->n_visits > MAX_VISITS) {
        g_set_error(error, OW_ERROR, OW_ERROR_LIMIT,
                    "with its functions inlined, the graph has more than %d edges", MAX_VISITS);
        return TF_STOP;
    }
    return ow_tf_region_is_within(node->region, scope->region) &&
                   !g_hash_table_contains(scope->values, node)
               ? TF_ENTER
               : TF_SKIP;
}

/* A node of an inner region waits for its If or Loop, but what it reads from here is built. */
static bool leave_node(TfNode *node, void *data, OwError **error)
{
    const TfScope *scope = data;
    if (node->region != scope->region)
        return true;
    if (!ow_check_value_claim(scope->reader->model, node->n_out, error))
        return false;
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    g_autofree char *name = g_strconcat(scope->prefix, node->name, NULL);
    if (ow_tf_is_control(scope->reader, node)) {
        if (!ow_tf_build_control(scope, node, name, results, error))
            return false;
    } else if (!(node->kind == TF_FORWARD || node->kind == TF_SWITCH
                     ? forward(scope, node, results, error)
                     : build_plain(scope, node, results, error))) {
        g_prefix_error(error, "node '%s' (%s): ", name, node->op);
        return false;
    }
    name_results(scope->reader->model, name, results);
    g_hash_table_insert(scope->values, node, g_steal_pointer(&results));
    return true;
}

bool ow_tf_build(const TfScope *scope, const TfEdge *roots, size_t count, GPtrArray *values,
                 OwError **error)
{
    const TfWalk walk = {.meet = meet_node, .leave = leave_node, .data = (TfScope *)scope};
    if (!ow_tf_walk(&walk, roots, count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        OwValue *value = ow_tf_look_up(scope, roots[i], error);
        if (!value)
            return false;
        g_ptr_array_add(values, value);
    }
    return true;
}

OwValue *ow_tf_mark_stateful(OwGraph *graph, OwValue *value, const char *writer)
{
    if (!writer)
        return value;
    g_autofree char *op = g_strconcat(TF_PREFIX, writer, NULL);
    OwValue *marked = ow_tf_add_helper(graph, op, value, NULL);
    marked->producer->name = value->producer ? value->producer->name : NULL;
    return marked;
}
