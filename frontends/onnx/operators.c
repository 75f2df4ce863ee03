/* Decides what a node becomes: an operator of the table, if it has the table's form and meaning,
 * and else a foreign one, for rules/import/ to lower. */
#include "frontends/onnx/reader.h"

#include <string.h>

/* The opset from which an operator has its present form, where it ever had another. */
static const struct {
    const char *op_type;
    int since;
} forms[] = {
    /* clang-format off */
    {"Concat", 4}, {"Reshape", 5}, {"Selu", 6}, {"Tile", 6},
    {"Add", 7}, {"And", 7}, {"Div", 7}, {"Equal", 7}, {"Gemm", 7}, {"Greater", 7}, {"Less", 7},
    {"Mul", 7}, {"Or", 7}, {"Pow", 7}, {"PRelu", 7}, {"Sub", 7}, {"Xor", 7},
    {"GRU", 7}, {"LSTM", 7}, {"RNN", 7},
    {"BatchNormalization", 14}, {"Clip", 11}, {"DFT", 20}, {"Dropout", 12}, {"GridSample", 20},
    {"Attention", 24}, {"GroupNormalization", 21}, {"HammingWindow", 29}, {"OneHot", 11},
    {"Pad", 11}, {"Resize", 11}, {"RoiAlign", 16}, {"Slice", 10}, {"TopK", 10}, {"Upsample", 9},
    {"Hardmax", 13}, {"LogSoftmax", 13}, {"Softmax", 13},
    {"Split", 13}, {"Squeeze", 13}, {"Unsqueeze", 13}, {"ReduceSum", 13},
    {"ReduceL1", 18}, {"ReduceL2", 18}, {"ReduceLogSum", 18}, {"ReduceLogSumExp", 18},
    {"ReduceMax", 18}, {"ReduceMean", 18}, {"ReduceMin", 18}, {"ReduceProd", 18},
    {"ReduceSumSquare", 18},
    /* clang-format on */
};

static bool has_older_form(const OnnxNode *node)
{
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        if (node->opset < forms[i].since && ow_onnx_is_standard(node, forms[i].op_type))
            return true;
    return false;
}

/* Whether the attributes ask for a result of an element type that openwork lacks. */
static bool makes_opaque_type(const OwAttrs *attrs)
{
    static const char *const names[] = {"to", "dtype", "output_dtype"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const int64_t type = ow_attrs_get_int(attrs, names[i]);
        if (type > 0 && type < UINT8_MAX && ow_dtype_size((OwDtype)type) == 0)
            return true;
    }
    return ow_attrs_find(attrs, ONNX_ATTR_RAW "value") != NULL;
}

/* The table's operator, unless the node uses it in a way that the table does not cover. */
static const OwOp *find_table_op(const OnnxNode *node, const OwAttrs *attrs)
{
    const OwOp *op = *node->domain || strchr(node->op_type, '.') ? NULL : ow_op_find(node->op_type);
    if (!op || op->id == OW_OP_RETURN || has_older_form(node) || makes_opaque_type(attrs))
        return NULL;
    if (op->id == OW_OP_BATCH_NORMALIZATION && ow_attrs_get_int(attrs, "training_mode"))
        return NULL;
    /* From this opset on, its first operand has any rank. */
    if (op->id == OW_OP_GEMM && node->opset >= 29)
        return NULL;
    for (size_t i = 0; node->opset > OW_OPSET && i < attrs->count; i++)
        if (!ow_op_find_attr(op, attrs->items[i].name))
            return NULL;
    return op;
}

static char *name_foreign_op(const OnnxNode *node)
{
    if (!*node->domain)
        return g_strconcat(ONNX_PREFIX, node->op_type, NULL);
    g_autofree char *name = g_strconcat(node->domain, ".", node->op_type, NULL);
    const bool reserved = g_str_has_prefix(name, ONNX_PREFIX) ||
                          g_str_has_prefix(name, "sparse.") || g_str_has_prefix(name, "cpu.");
    return g_strconcat(reserved ? ONNX_PREFIX : "", name, NULL);
}

static bool keep_opset(const OnnxNode *node, OwError **error)
{
    OwAttrs *metadata = &node->scope->reader->model->metadata;
    g_autofree char *key = g_strconcat(ONNX_KEY_OPSET, node->domain, NULL);
    g_autofree char *version = g_strdup_printf("%d", node->opset);
    ow_attrs_set_string(metadata, key, version);
    return metadata->count <= 2 * (size_t)ONNX_MAX_METADATA ||
           ow_fail(error, OW_ERROR_LIMIT, "the model uses more than %d domains", ONNX_MAX_METADATA);
}

static bool attach_graphs(const OnnxNode *node, OwNode *made, OwError **error)
{
    const OwAttr *names = ow_attrs_find(&made->attrs, ONNX_ATTR_GRAPHS);
    for (size_t i = 0; names && names->kind == OW_ATTR_STRINGS && i < names->count; i++)
        if (!ow_onnx_attach_graph(node, made, names->strings[i], error))
            return false;
    return true;
}

static bool build_plain(OnnxNode *node, OwError **error)
{
    g_auto(OwAttrs) attrs = {0};
    if (!ow_onnx_read_attrs(node, &attrs, error))
        return false;
    /* A hint on reusing memory, which says nothing of the result. */
    if (!*node->domain && node->opset < 6)
        ow_attrs_remove(&attrs, "consumed_inputs");
    const OwOp *op = find_table_op(node, &attrs);
    g_autofree char *name = op ? g_strdup(op->name) : name_foreign_op(node);
    if (has_older_form(node))
        ow_attrs_set_int(&attrs, ONNX_ATTR_OPSET, node->opset);
    else if (!op && !keep_opset(node, error))
        return false;
    const size_t n_outputs = op ? MAX(node->n_outputs, (size_t)op->min_outputs) : node->n_outputs;
    OwNode *made =
        ow_onnx_add_node(node, node->scope->graph, name, (OwValue *const *)node->inputs->pdata,
                         node->inputs->len, &attrs, n_outputs, error);
    if (!made)
        return false;
    for (size_t i = 0; i < made->n_out; i++)
        g_ptr_array_add(node->results, made->out[i]);
    return attach_graphs(node, made, error);
}

/* For value_int, value_floats and the like. */
static OwValue *add_numbers(OwGraph *graph, const OwAttr *attr, OwError **error)
{
    const bool ints = attr->kind == OW_ATTR_INT || attr->kind == OW_ATTR_INTS;
    const bool list = attr->kind == OW_ATTR_INTS || attr->kind == OW_ATTR_FLOATS;
    const OwDim count = (OwDim)attr->count;
    const OwType type = ow_type_dense(ints ? OW_I64 : OW_F32, list, &count);
    g_autoptr(OwTensor) tensor = ow_tensor_new(&type, 0, NULL, error);
    if (!tensor)
        return NULL;
    for (int64_t i = 0; i < count; i++) {
        if (ints)
            ow_store_int(OW_I64, tensor->view.data, i, attr->ints[i]);
        else
            ow_store_float(OW_F32, tensor->view.data, i, attr->floats[i]);
    }
    return ow_graph_add_constant(graph, tensor);
}

static bool build_constant(OnnxNode *node, OwError **error)
{
    if (node->attributes->len != 1)
        return ow_fail(error, OW_ERROR_MODEL, "it needs one attribute, its value, but has %u",
                       node->attributes->len);
    OwMessage message;
    if (!ow_message_open(&message, &ow_onnx_attribute_schema,
                         g_array_index(node->attributes, OnnxAttribute, 0).body, error))
        return false;
    const bool sparse = message.fields[ATTRIBUTE_SPARSE_TENSOR].count > 0;
    const OwField *tensor = &message.fields[sparse ? ATTRIBUTE_SPARSE_TENSOR : ATTRIBUTE_TENSOR];
    OwValue *value = NULL;
    if (tensor->count > 0) {
        value = ow_onnx_read_constant(node->scope->reader, tensor->bytes, sparse, error);
    } else {
        g_auto(OwAttrs) attrs = {0};
        if (!ow_onnx_read_attrs(node, &attrs, error))
            return false;
        const OwAttrKind kind = attrs.items[0].kind;
        if (kind == OW_ATTR_STRING || kind == OW_ATTR_STRINGS || kind == OW_ATTR_TENSOR) {
            OwNode *made = ow_onnx_add_node(node, node->scope->graph, ONNX_PREFIX "Constant", NULL,
                                            0, &attrs, 1, error);
            value = made ? made->out[0] : NULL;
        } else {
            value = add_numbers(node->scope->graph, &attrs.items[0], error);
        }
    }
    g_ptr_array_add(node->results, value);
    return value != NULL;
}

bool ow_onnx_build_operator(OnnxNode *node, OwError **error)
{
    static const struct {
        const char *op_type;
        bool (*build)(OnnxNode *node, OwError **error);
    } special[] = {
        {"Constant", build_constant},
        {"If", ow_onnx_build_if},
        {"Loop", ow_onnx_build_loop},
        {"Scan", ow_onnx_build_scan},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(special); i++)
        if (ow_onnx_is_standard(node, special[i].op_type))
            return special[i].build(node, error);
    return build_plain(node, error);
}
