/* Graphs: their inputs, initializers and outputs. */
#include "frontends/onnx/reader.h"

const OwSchema ow_onnx_graph_schema = {"a graph",
                                       {
                                           [GRAPH_NODE] = OW_FIELD_BYTES,
                                           [GRAPH_NAME] = OW_FIELD_BYTES,
                                           [GRAPH_INITIALIZER] = OW_FIELD_BYTES,
                                           [GRAPH_DOC] = OW_FIELD_BYTES,
                                           [GRAPH_INPUT] = OW_FIELD_BYTES,
                                           [GRAPH_OUTPUT] = OW_FIELD_BYTES,
                                           [GRAPH_VALUE_INFO] = OW_FIELD_BYTES,
                                           [GRAPH_SPARSE_INITIALIZER] = OW_FIELD_BYTES,
                                       }};

static bool read_initializers_in(OnnxScope *scope, const OwMessage *graph, int field,
                                 OwError **error)
{
    const bool sparse = field == GRAPH_SPARSE_INITIALIZER;
    for (OwRepeated each = ow_message_repeated(graph, field); ow_repeated_next(&each);) {
        g_autofree char *name = ow_onnx_dup_tensor_name(each.bytes, sparse, error);
        if (!name)
            return false;
        OwValue *value = ow_onnx_read_constant(scope->reader, each.bytes, sparse, error);
        if (!value) {
            g_prefix_error(error, "%sinitializer '%s': ", sparse ? "sparse " : "", name);
            return false;
        }
        if (!ow_onnx_charge(scope, 0, error) || !ow_onnx_define(scope, name, value, error))
            return false;
    }
    return true;
}

static bool read_initializers(OnnxScope *scope, const OwMessage *graph, OwError **error)
{
    return read_initializers_in(scope, graph, GRAPH_INITIALIZER, error) &&
           read_initializers_in(scope, graph, GRAPH_SPARSE_INITIALIZER, error);
}

/* Appends the values of the outputs to `results`, and their names to `names` if there is one. */
static bool read_outputs(OnnxScope *scope, const OwMessage *graph, GPtrArray *results,
                         GPtrArray *names, OwError **error)
{
    for (OwRepeated each = ow_message_repeated(graph, GRAPH_OUTPUT); ow_repeated_next(&each);) {
        g_auto(OnnxValueInfo) output = {0};
        OwValue *value = NULL;
        if (!ow_onnx_read_value_info(each.bytes, &output, error) ||
            !ow_onnx_lookup(scope, output.name, &value, error))
            return false;
        if (!value)
            return ow_fail(error, OW_ERROR_MODEL, "byte %zu: the output '%s' has no value",
                           ow_reader_offset(&each.bytes), output.name);
        g_ptr_array_add(results, value);
        if (names)
            g_ptr_array_add(names, g_steal_pointer(&output.name));
    }
    return ow_onnx_scope_close(scope, error);
}

/* The tensor of the initializer that is named `name`, or NULL. */
static OwTensor *find_initializer(const OnnxScope *scope, const char *name)
{
    OwValue *value = g_hash_table_lookup(scope->values, name);
    if (ow_value_is_op(value, OW_OP_SPARSE_TO_DENSE))
        value = value->producer->in[0];
    return ow_value_is_op(value, OW_OP_CONSTANT)
               ? ow_attrs_get_tensor(&value->producer->attrs, "value")
               : NULL;
}

static bool read_model_input(OnnxScope *scope, const OnnxValueInfo *input, OwError **error)
{
    OwValue *defined = g_hash_table_lookup(scope->values, input->name);
    OwTensor *fallback = find_initializer(scope, input->name);
    const char *const *wanted = scope->reader->source->inputs;
    const bool stays_input = fallback && fallback->view.type.format == OW_DENSE && wanted &&
                             g_strv_contains(wanted, input->name);
    /* Many exporters list every weight as an input too. */
    if (!stays_input && defined && (fallback || defined->producer))
        return true;
    OwType type;
    if (!ow_onnx_read_type(input->declared, scope->reader->model->symbols, &type, error))
        return false;
    if (!*input->name)
        return ow_fail(error, OW_ERROR_MODEL, "it has no name");
    if (stays_input) {
        ow_value_set_name(defined, NULL);
        g_hash_table_remove(scope->values, input->name);
        if (type.rank == OW_RANK_UNKNOWN || !ow_types_agree(&type, &fallback->view.type))
            type = fallback->view.type;
    }
    OwValue *argument = ow_graph_add_argument(scope->graph, input->name, &type);
    argument->fallback = stays_input ? ow_tensor_ref(fallback) : NULL;
    return ow_onnx_define(scope, input->name, argument, error);
}

/* A name that is listed twice makes one output. */
static void set_outputs(OwModel *model, const GPtrArray *results, const GPtrArray *names)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    for (size_t i = 0; i < results->len; i++) {
        if (!g_hash_table_add(seen, names->pdata[i]))
            continue;
        g_ptr_array_add(values, results->pdata[i]);
        g_ptr_array_add(model->output_names, (char *)ow_model_intern(model, names->pdata[i]));
    }
    ow_graph_set_results(model->graph, (OwValue *const *)values->pdata, values->len);
}

bool ow_onnx_read_main_graph(OnnxReader *reader, const OwMessage *graph, OwError **error)
{
    g_auto(OnnxScope) scope = ow_onnx_scope_new(reader, reader->model->graph, NULL, NULL);
    if (!read_initializers(&scope, graph, error))
        return false;
    for (OwRepeated each = ow_message_repeated(graph, GRAPH_INPUT); ow_repeated_next(&each);) {
        g_auto(OnnxValueInfo) input = {0};
        if (!ow_onnx_read_value_info(each.bytes, &input, error))
            return false;
        if (!read_model_input(&scope, &input, error)) {
            g_prefix_error(error, "input '%s': ", input.name);
            return false;
        }
    }
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (!ow_onnx_read_nodes(&scope, graph, GRAPH_NODE, error) ||
        !read_outputs(&scope, graph, results, names, error))
        return false;
    set_outputs(reader->model, results, names);
    return true;
}

/* A Loop gives its body the count and the condition as scalars, or as vectors if it says so. */
static bool match_declared_rank(const OnnxNode *loop, const OnnxValueInfo *input, OwValue **value,
                                OwError **error)
{
    OwType declared;
    if (!ow_onnx_read_type(input->declared, NULL, &declared, error))
        return false;
    if (declared.rank != 1)
        return true;
    OwGraph *body = (*value)->graph;
    g_autoptr(OwTensor) sizes = ow_tensor_new_ints(&(int64_t){1}, 1);
    OwValue *const operands[] = {*value, ow_graph_add_constant(body, sizes)};
    OwNode *vector = ow_onnx_add_node(loop, body, "Reshape", operands, 2, NULL, 1, error);
    *value = vector ? vector->out[0] : NULL;
    return vector != NULL;
}

/* The other types that a nested graph declares are left to inference. */
static bool read_body_inputs(const OnnxNode *owner, OnnxScope *scope, const OwMessage *graph,
                             const GPtrArray *inputs, OwError **error)
{
    size_t count = 0;
    for (OwRepeated each = ow_message_repeated(graph, GRAPH_INPUT); ow_repeated_next(&each);) {
        g_auto(OnnxValueInfo) input = {0};
        if (!ow_onnx_read_value_info(each.bytes, &input, error) ||
            !ow_check_value_claim(scope->reader->model, 1, error))
            return false;
        if (find_initializer(scope, input.name))
            continue;
        OwValue *value = NULL;
        if (!inputs)
            value = ow_graph_add_argument(scope->graph, NULL, NULL);
        else if (count < inputs->len)
            value = inputs->pdata[count];
        if (!inputs && count < 2 && ow_onnx_is_standard(owner, "Loop") &&
            !match_declared_rank(owner, &input, &value, error))
            return false;
        count++;
        if (!ow_onnx_define(scope, input.name, value, error))
            return false;
    }
    if (inputs && count != inputs->len)
        return ow_fail(error, OW_ERROR_MODEL, "it has %zu inputs, but is given %u", count,
                       inputs->len);
    return true;
}

bool ow_onnx_read_body(const OnnxNode *node, const OnnxAttribute *attribute, OwGraph *graph,
                       const GPtrArray *inputs, GPtrArray *results, OwError **error)
{
    OwMessage holder, message;
    if (!ow_message_open(&holder, &ow_onnx_attribute_schema, attribute->body, error) ||
        !ow_message_open(&message, &ow_onnx_graph_schema, holder.fields[ATTRIBUTE_GRAPH].bytes,
                         error))
        return false;
    OnnxScope *outer = attribute->scope;
    g_auto(OnnxScope) scope = ow_onnx_scope_new(node->scope->reader, graph, outer, outer->call);
    if (read_initializers(&scope, &message, error) &&
        read_body_inputs(node, &scope, &message, inputs, error) &&
        ow_onnx_read_nodes(&scope, &message, GRAPH_NODE, error) &&
        read_outputs(&scope, &message, results, NULL, error))
        return true;
    if (error && (*error)->code != OW_ERROR_LIMIT)
        g_prefix_error(error, "%s: ", attribute->name);
    return false;
}
