/* A node's message: what it reads, what it defines, and which version of its operator it means. */
#include "frontends/onnx/reader.h"

#include <string.h>

static const OwSchema node_schema = {"a node",
                                     {
                                         [NODE_INPUT] = OW_FIELD_BYTES,
                                         [NODE_OUTPUT] = OW_FIELD_BYTES,
                                         [NODE_NAME] = OW_FIELD_BYTES,
                                         [NODE_OP_TYPE] = OW_FIELD_BYTES,
                                         [NODE_ATTRIBUTE] = OW_FIELD_BYTES,
                                         [NODE_DOMAIN] = OW_FIELD_BYTES,
                                         [NODE_OVERLOAD] = OW_FIELD_BYTES,
                                     }};

static void clear_node(OnnxNode *node)
{
    g_free(node->name);
    g_free(node->op_type);
    g_free(node->domain);
    g_free(node->overload);
    g_clear_pointer(&node->inputs, g_ptr_array_unref);
    g_clear_pointer(&node->attributes, g_array_unref);
    g_clear_pointer(&node->results, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OnnxNode, clear_node)

bool ow_onnx_is_standard(const OnnxNode *node, const char *op_type)
{
    return !*node->domain && g_str_equal(node->op_type, op_type);
}

OwNode *ow_onnx_add_node(const OnnxNode *source, OwGraph *graph, const char *op,
                         OwValue *const *inputs, size_t n_inputs, OwAttrs *attrs, size_t n_outputs,
                         OwError **error)
{
    if (!ow_check_value_claim(source->scope->reader->model, n_outputs, error))
        return NULL;
    OwNode *node = ow_graph_add_node(graph, ow_model_get_op(graph->model, op), inputs, n_inputs,
                                     attrs, n_outputs, error);
    if (node && *source->name)
        node->name = ow_model_intern(graph->model, source->name);
    return node;
}

/* A node without a name goes by that of its first output, so that messages can point to it. */
static char *read_name(const OnnxScope *scope, const OwMessage *message, OwError **error)
{
    OwReader text = message->fields[NODE_NAME].bytes;
    for (OwRepeated each = ow_message_repeated(message, NODE_OUTPUT);
         text.left == 0 && ow_repeated_next(&each);)
        text = each.bytes;
    g_autofree char *name = ow_reader_to_text(&text, "a node's name", error);
    return name ? g_strconcat(scope->call ? scope->call->prefix : "", name, NULL) : NULL;
}

static bool read_names(OnnxNode *node, const OwMessage *message, OwError **error)
{
    node->name = read_name(node->scope, message, error);
    node->op_type = node->name ? ow_message_dup_text(message, NODE_OP_TYPE, error) : NULL;
    node->domain = node->op_type ? ow_onnx_dup_domain(message, NODE_DOMAIN, error) : NULL;
    node->overload = node->domain ? ow_message_dup_text(message, NODE_OVERLOAD, error) : NULL;
    return node->overload != NULL;
}

static bool read_inputs(OnnxNode *node, const OwMessage *message, OwError **error)
{
    size_t present = 0;
    if (message->fields[NODE_INPUT].count > OW_MAX_VALUES)
        return ow_fail(error, OW_ERROR_LIMIT, "a node has more than %d inputs", OW_MAX_VALUES);
    for (OwRepeated each = ow_message_repeated(message, NODE_INPUT); ow_repeated_next(&each);) {
        g_autofree char *name = ow_reader_to_text(&each.bytes, "an input's name", error);
        OwValue *value = NULL;
        if (!name || !ow_onnx_lookup(node->scope, name, &value, error))
            return false;
        g_ptr_array_add(node->inputs, value);
        if (value)
            present = node->inputs->len;
    }
    g_ptr_array_set_size(node->inputs, (int)present);
    return true;
}

/* 0 if none has a name. The parts of a Split depend on how many there are, named or not. */
static size_t count_outputs(const OnnxNode *node, const OwMessage *message)
{
    size_t seen = 0, named = 0;
    for (OwRepeated each = ow_message_repeated(message, NODE_OUTPUT); ow_repeated_next(&each);) {
        seen++;
        if (each.bytes.left > 0)
            named = seen;
    }
    return named > 0 && ow_onnx_is_standard(node, "Split") ? seen : named;
}

static bool define_outputs(const OnnxNode *node, const OwMessage *message, OwError **error)
{
    if (node->results->len < node->n_outputs)
        return ow_fail(error, OW_ERROR_MODEL, "it names %zu outputs, but has only %u",
                       node->n_outputs, node->results->len);
    OwRepeated each = ow_message_repeated(message, NODE_OUTPUT);
    for (size_t i = 0; i < node->n_outputs && ow_repeated_next(&each); i++) {
        g_autofree char *name = ow_reader_to_text(&each.bytes, "an output's name", error);
        if (!name || !ow_onnx_define(node->scope, name, node->results->pdata[i], error))
            return false;
    }
    return true;
}

/* Models import domains that they do not use, so one is only judged at a node that needs it. */
static bool find_opset(OnnxNode *node, OwError **error)
{
    const OnnxScope *scope = node->scope;
    const int *version =
        scope->call ? g_hash_table_lookup(scope->call->opsets, node->domain) : NULL;
    if (!version)
        version = g_hash_table_lookup(scope->reader->opsets, node->domain);
    node->opset = version ? *version : 1;
    if (*node->domain && !g_str_equal(node->domain, "ai.onnx.ml"))
        return true;
    if (!*node->domain && (!version || *version < 1))
        return ow_fail(error, OW_ERROR_FORMAT,
                       "the model does not say which opset it uses; the file is truncated or "
                       "damaged, so fetch or export it again");
    const int newest = *node->domain ? ONNX_NEWEST_ML_OPSET : ONNX_NEWEST_OPSET;
    if (node->opset > newest)
        return ow_fail(error, OW_ERROR_UNSUPPORTED,
                       "opset %d is newer than the newest that openwork knows, %d; export the "
                       "model for an older one",
                       node->opset, newest);
    return true;
}

static bool build(OnnxNode *node, const OwMessage *message, OwError **error)
{
    if (!*node->op_type)
        return ow_fail(error, OW_ERROR_MODEL, "it has no operator");
    node->attributes = ow_onnx_list_attributes(node->scope, message, NODE_ATTRIBUTE, error);
    if (!node->attributes || !read_inputs(node, message, error))
        return false;
    const OwReader *function = ow_onnx_find_function(node);
    if (function)
        return ow_onnx_inline(node, *function, error);
    return find_opset(node, error) && ow_onnx_build_operator(node, error);
}

static bool read_node(OnnxScope *scope, OwReader body, OwError **error)
{
    OwMessage message;
    g_auto(OnnxNode)
        node = {.scope = scope, .inputs = g_ptr_array_new(), .results = g_ptr_array_new()};
    if (!ow_message_open(&message, &node_schema, body, error) ||
        !read_names(&node, &message, error) || !ow_onnx_charge(scope, strlen(node.name), error))
        return false;
    node.n_outputs = count_outputs(&node, &message);
    if (node.n_outputs == 0 ||
        (build(&node, &message, error) && define_outputs(&node, &message, error)))
        return true;
    /* A limit is the whole model's, and the way to where it was met can be very long. */
    if (error && (*error)->code != OW_ERROR_LIMIT)
        g_prefix_error(error, "node '%s' (%s): ", node.name, node.op_type);
    return false;
}

bool ow_onnx_read_nodes(OnnxScope *scope, const OwMessage *message, int field, OwError **error)
{
    for (OwRepeated each = ow_message_repeated(message, field); ow_repeated_next(&each);)
        if (!read_node(scope, each.bytes, error))
            return false;
    return true;
}
