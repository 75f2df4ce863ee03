/* A MindIR file: its functions, primitives and weights, and the model's inputs and outputs. */
#include "frontends/mindir/mindir.h"
#include "frontends/mindir/reader.h"

#include <string.h>

/* clang-format off */
enum { MODEL_GRAPH = 7, MODEL_FUNCTIONS = 8, MODEL_PRIMITIVES = 12 };
enum { VALUE_NAME = 1, VALUE_TENSOR = 2 };

static const OwSchema model_schema = {"a model", {
    [MODEL_GRAPH] = OW_FIELD_BYTES, [MODEL_FUNCTIONS] = OW_FIELD_BYTES, [MODEL_PRIMITIVES] = OW_FIELD_BYTES}};
static const OwSchema graph_schema = {"a graph", {
    [GRAPH_NODE] = OW_FIELD_BYTES, [GRAPH_NAME] = OW_FIELD_BYTES, [GRAPH_PARAMETER] = OW_FIELD_BYTES,
    [GRAPH_INPUT] = OW_FIELD_BYTES, [GRAPH_OUTPUT] = OW_FIELD_BYTES}};
static const OwSchema value_schema = {"a value's description", {
    [VALUE_NAME] = OW_FIELD_BYTES, [VALUE_TENSOR] = OW_FIELD_BYTES}};
const OwSchema ow_ms_node_schema = {"a node", {
    [NODE_INPUT] = OW_FIELD_BYTES, [NODE_OUTPUT] = OW_FIELD_BYTES, [NODE_OP_TYPE] = OW_FIELD_BYTES,
    [NODE_ATTRIBUTE] = OW_FIELD_BYTES}};
const OwSchema ow_ms_primitive_schema = {"a primitive", {
    [PRIMITIVE_NAME] = OW_FIELD_BYTES, [PRIMITIVE_OP_TYPE] = OW_FIELD_BYTES,
    [PRIMITIVE_ATTRIBUTE] = OW_FIELD_BYTES}};
/* clang-format on */

static GPtrArray *new_array(MsReader *reader)
{
    GPtrArray *array = g_ptr_array_new();
    g_ptr_array_add(reader->arrays, array);
    return array;
}

static const char *read_value_name(MsReader *reader, OwReader body, OwError **error)
{
    OwMessage value;
    return ow_message_open(&value, &value_schema, body, error)
               ? ow_ms_text(reader, value.fields[VALUE_NAME].bytes, error)
               : NULL;
}

/* Any function may read a constant, whichever one defines it. */
static bool read_node(MsReader *reader, MsFunction *function, OwReader body, OwError **error)
{
    OwMessage message;
    MsNode *node = ow_ms_alloc(reader, 0, sizeof *node);
    *node = (MsNode){.inputs = new_array(reader), .body = body};
    if (!ow_message_open(&message, &ow_ms_node_schema, body, error) ||
        !ow_ms_spend(reader, 1 + message.fields[NODE_INPUT].count, error) ||
        !(node->output = ow_ms_text(reader, message.fields[NODE_OUTPUT].bytes, error)) ||
        !(node->op_type = ow_ms_text(reader, message.fields[NODE_OP_TYPE].bytes, error)))
        return false;
    for (OwRepeated input = ow_message_repeated(&message, NODE_INPUT); ow_repeated_next(&input);) {
        const char *name = ow_ms_text(reader, input.bytes, error);
        if (!name)
            return false;
        g_ptr_array_add(node->inputs, (char *)name);
    }
    if (strcmp(node->op_type, "Constant") != 0) {
        g_ptr_array_add(function->nodes, node);
        return true;
    }
    const MsItem *item = ow_ms_read_constant(reader, node, error);
    g_hash_table_insert(reader->globals, (char *)node->output, (MsItem *)item);
    if (!item)
        g_prefix_error(error, "node '%s': ", node->output);
    return item != NULL;
}

static bool read_weights(MsReader *reader, const OwMessage *graph, OwError **error)
{
    for (OwRepeated at = ow_message_repeated(graph, GRAPH_PARAMETER); ow_repeated_next(&at);) {
        const char *name = NULL;
        const MsItem *item = ow_ms_spend(reader, 1, error)
                                 ? ow_ms_read_tensor(reader, at.bytes, &name, error)
                                 : NULL;
        if (!item)
            return false;
        g_hash_table_insert(reader->globals, (char *)name, (MsItem *)item);
    }
    return true;
}

static const MsFunction *read_function(MsReader *reader, OwReader body, OwError **error)
{
    OwMessage graph;
    MsFunction *function = ow_ms_alloc(reader, 0, sizeof *function);
    *function = (MsFunction){
        .parameters = new_array(reader), .nodes = new_array(reader), .callees = new_array(reader)};
    if (!ow_message_open(&graph, &graph_schema, body, error) ||
        !ow_ms_spend(reader, 1 + graph.fields[GRAPH_INPUT].count, error) ||
        !read_weights(reader, &graph, error) ||
        !(function->name = ow_ms_text(reader, graph.fields[GRAPH_NAME].bytes, error)) ||
        !(function->output = read_value_name(reader, graph.fields[GRAPH_OUTPUT].bytes, error)))
        return NULL;
    if (graph.fields[GRAPH_OUTPUT].count != 1)
        return ow_ms_fail(error, OW_ERROR_FORMAT, "the graph '%s' has %zu outputs, not one",
                          function->name, graph.fields[GRAPH_OUTPUT].count);
    for (OwRepeated at = ow_message_repeated(&graph, GRAPH_INPUT); ow_repeated_next(&at);) {
        const char *name = read_value_name(reader, at.bytes, error);
        if (!name)
            return NULL;
        g_ptr_array_add(function->parameters, (char *)name);
    }
    for (OwRepeated at = ow_message_repeated(&graph, GRAPH_NODE); ow_repeated_next(&at);)
        if (!read_node(reader, function, at.bytes, error))
            return NULL;
    g_hash_table_insert(reader->functions, (char *)function->name, function);
    return function;
}

static void note_callee(const MsReader *reader, const MsFunction *function, const char *name)
{
    MsFunction *callee = g_hash_table_lookup(
        reader->functions, g_str_has_prefix(name, "REF::") ? name + strlen("REF::") : name);
    if (callee)
        g_ptr_array_add(function->callees, callee);
}

static void find_callees(void *name G_GNUC_UNUSED, void *value, void *reader)
{
    const MsFunction *function = value;
    for (guint i = 0; i < function->nodes->len; i++) {
        const MsNode *node = function->nodes->pdata[i];
        note_callee(reader, function, node->op_type);
        for (guint j = 0; j < node->inputs->len; j++)
            note_callee(reader, function, node->inputs->pdata[j]);
    }
}

static bool read_definitions(MsReader *reader, const OwMessage *model, OwError **error)
{
    for (OwRepeated at = ow_message_repeated(model, MODEL_PRIMITIVES); ow_repeated_next(&at);) {
        OwMessage primitive;
        const char *name =
            ow_ms_spend(reader, 1, error) &&
                    ow_message_open(&primitive, &ow_ms_primitive_schema, at.bytes, error)
                ? ow_ms_text(reader, primitive.fields[PRIMITIVE_NAME].bytes, error)
                : NULL;
        if (!name)
            return false;
        OwReader *body = ow_ms_alloc(reader, 0, sizeof *body);
        *body = at.bytes;
        g_hash_table_insert(reader->primitives, (char *)name, body);
    }
    for (OwRepeated at = ow_message_repeated(model, MODEL_FUNCTIONS); ow_repeated_next(&at);)
        if (!read_function(reader, at.bytes, error))
            return false;
    return true;
}

static bool add_inputs(MsReader *reader, OwReader body, const MsFunction *function,
                       GHashTable *items, OwError **error)
{
    OwMessage graph, value;
    if (!ow_message_open(&graph, &graph_schema, body, error))
        return false;
    guint index = 0;
    for (OwRepeated at = ow_message_repeated(&graph, GRAPH_INPUT); ow_repeated_next(&at); index++) {
        char *name = function->parameters->pdata[index];
        OwType type;
        if (g_hash_table_contains(reader->globals, name))
            continue;
        if (!ow_message_open(&value, &value_schema, at.bytes, error))
            return false;
        if (value.fields[VALUE_TENSOR].count != 1)
            return ow_fail(error, OW_ERROR_UNSUPPORTED,
                           "the input '%s' is not one tensor; export a cell that takes tensors, "
                           "and declare a sparse one with --arg",
                           name);
        if (!ow_ms_read_type(value.fields[VALUE_TENSOR].bytes, &type, error))
            return false;
        g_hash_table_insert(items, name,
                            (MsItem *)ow_ms_value(
                                reader, ow_graph_add_argument(reader->model->graph, name, &type)));
    }
    return true;
}

/* The items of a tuple go by the names that they had when it was made. */
static bool add_outputs(OwModel *model, const char *name, const MsItem *item, OwError **error)
{
    for (size_t i = 0; item->kind == MS_TUPLE && i < item->count; i++) {
        g_autofree char *numbered = g_strdup_printf("%s.%zu", name, i);
        if (!add_outputs(model, item->names ? item->names[i] : numbered, item->items[i], error))
            return false;
    }
    OwValue *value = NULL;
    if (item->kind != MS_TUPLE && !ow_ms_to_value(item, model->graph, &value, error))
        return false;
    if (value)
        ow_model_add_output(model, name, value);
    return true;
}

static void reader_clear(MsReader *reader)
{
    g_hash_table_unref(reader->functions);
    g_hash_table_unref(reader->primitives);
    g_hash_table_unref(reader->globals);
    g_ptr_array_unref(reader->blocks);
    g_ptr_array_unref(reader->arrays);
    g_ptr_array_unref(reader->tensors);
    g_ptr_array_unref(reader->overwritten);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MsReader, reader_clear)

static OwModel *read_model(const OwSource *source, OwError **error)
{
    if (ow_ms_is_encrypted(source->bytes))
        return ow_ms_fail(error, OW_ERROR_UNSUPPORTED,
                          "this MindIR file is encrypted; export it again without enc_key");
    g_autoptr(OwModel) model = ow_model_new();
    g_auto(MsReader) reader = {
        .file = source->bytes,
        .model = model,
        .functions = g_hash_table_new(g_str_hash, g_str_equal),
        .primitives = g_hash_table_new(g_str_hash, g_str_equal),
        .globals = g_hash_table_new(g_str_hash, g_str_equal),
        .blocks = g_ptr_array_new_with_free_func(g_free),
        .arrays = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
        .overwritten = g_ptr_array_new(),
        .tensors = g_ptr_array_new_with_free_func((GDestroyNotify)ow_tensor_unref),
    };
    OwMessage message;
    if (!ow_message_open(&message, &model_schema, ow_reader_of(source->bytes), error) ||
        !read_definitions(&reader, &message, error))
        return NULL;
    const OwReader body = message.fields[MODEL_GRAPH].bytes;
    const MsFunction *top = read_function(&reader, body, error);
    g_autoptr(GHashTable) items = g_hash_table_new(g_str_hash, g_str_equal);
    if (!top || !add_inputs(&reader, body, top, items, error))
        return NULL;
    g_hash_table_foreach(reader.functions, find_callees, &reader);
    MsFrame frame = {.items = items, .graph = model->graph};
    const MsItem *result = ow_ms_run(&reader, top, &frame, error);
    return result && add_outputs(model, top->output, result, error) ? g_steal_pointer(&model)
                                                                    : NULL;
}

const OwFrontend ow_frontend_mindir = {.name = "mindir",
                                       .recognize = ow_recognize_mindir,
                                       .read = read_model,
                                       .imports = true,
                                       .library = "import/common_tensorflow"};
