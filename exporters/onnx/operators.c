/* A node's operator and attributes, and the opsets that those need. */
#include "exporters/onnx/writer.h"

#include <string.h>

void ow_onnx_require_opset(OnnxWriter *writer, const char *domain, int64_t version)
{
    const int64_t *known = g_tree_lookup(writer->opsets, domain);
    if (!known || *known < version)
        g_tree_insert(writer->opsets, g_strdup(domain), g_memdup2(&version, sizeof version));
}

/* The version of `domain` in the file that the model came from; 0 if it had none. */
static int64_t recall_opset(const OwModel *model, const char *domain)
{
    g_autofree char *key = g_strconcat(ONNX_KEY_OPSET, domain, NULL);
    return g_ascii_strtoll(ow_attrs_get_string(&model->metadata, key), NULL, 10);
}

/* Where the operator's own name starts in DOMAIN.OP_TYPE. Either may hold dots. */
static const char *find_op_type(const OwModel *model, const char *name, bool may_be_default)
{
    const char *last = NULL, *recalled = NULL;
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        g_autofree char *domain = g_strndup(name, dot - name);
        last = dot + 1;
        recalled = recall_opset(model, domain) > 0 ? last : recalled;
    }
    if (recalled)
        return recalled;
    return last && !may_be_default ? last : name;
}

static bool refuse(const OwNode *node, const char *why, OwError **error)
{
    g_autofree char *place = ow_node_describe(node);
    return ow_fail(error, OW_ERROR_UNSUPPORTED, "%s cannot be written as ONNX: %s", place, why);
}

static bool write_foreign_name(OnnxWriter *writer, const OwNode *node, OwDraft *draft,
                               OwError **error)
{
    const bool prefixed = g_str_has_prefix(node->op->name, ONNX_PREFIX);
    const char *name = node->op->name + (prefixed ? strlen(ONNX_PREFIX) : 0);
    const char *op_type = find_op_type(writer->model, name, prefixed);
    g_autofree char *domain = g_strndup(name, op_type > name ? op_type - name - 1 : 0);
    if (!*domain &&
        (ow_attrs_find(&node->attrs, ONNX_ATTR_OPSET) || g_str_has_prefix(op_type, "Scan")))
        return refuse(node,
                      "it is in an older form that no import rule could upgrade; give the inputs' "
                      "ranks with --shape",
                      error);
    ow_onnx_require_opset(writer, domain, MAX(recall_opset(writer->model, domain), 1));
    ow_draft_add_text(draft, NODE_OP_TYPE, op_type);
    if (*domain)
        ow_draft_add_text(draft, NODE_DOMAIN, domain);
    return true;
}

static int add_value(OnnxWriter *writer, OwDraft *draft, const OwAttr *attr)
{
    static const int fields[] = {
        [OW_ATTR_INT] = ATTRIBUTE_INT,       [OW_ATTR_INTS] = ATTRIBUTE_INTS,
        [OW_ATTR_FLOAT] = ATTRIBUTE_FLOAT,   [OW_ATTR_FLOATS] = ATTRIBUTE_FLOATS,
        [OW_ATTR_STRING] = ATTRIBUTE_STRING, [OW_ATTR_STRINGS] = ATTRIBUTE_STRINGS,
        [OW_ATTR_TENSOR] = ATTRIBUTE_TENSOR,
    };
    const int field = fields[attr->kind];
    for (size_t i = 0; i < attr->count; i++) {
        if (field == ATTRIBUTE_INT || field == ATTRIBUTE_INTS) {
            ow_draft_add_int(draft, field, attr->ints[i]);
        } else if (field == ATTRIBUTE_FLOAT || field == ATTRIBUTE_FLOATS) {
            ow_draft_add_float(draft, field, (float)attr->floats[i]);
        } else if (field == ATTRIBUTE_TENSOR) {
            OwDraft tensor = ow_onnx_draft_tensor(writer, ow_tensor_of(attr->tensor), NULL);
            ow_draft_take_message(draft, field, &tensor);
        } else {
            ow_draft_add_text(draft, field, attr->strings[i]);
        }
    }
    return field;
}

static void add_attribute(OnnxWriter *writer, OwDraft *node, const OwAttr *attr)
{
    OwDraft draft = {0};
    const char *name = attr->name;
    if (attr->kind == OW_ATTR_TENSOR && g_str_has_prefix(name, ONNX_ATTR_RAW)) {
        name += strlen(ONNX_ATTR_RAW);
        ow_draft_append(&draft, attr->tensor->data, attr->tensor->count);
    } else {
        const int field = add_value(writer, &draft, attr);
        ow_draft_add_int(&draft, ATTRIBUTE_TYPE, ATTRIBUTE_TYPE_OF(field));
    }
    ow_draft_add_text(&draft, ATTRIBUTE_NAME, name);
    ow_draft_take_message(node, NODE_ATTRIBUTE, &draft);
}

static OwDtype input_dtype(const OwNode *node, size_t index)
{
    return node->in[index]->fact.type.dtype;
}

static bool has_string(const OwNode *node, const char *name, const char *text)
{
    return g_str_equal(ow_attrs_get_string(&node->attrs, name), text);
}

static int opset_for_quantization(const OwNode *node, OwDtype real, OwDtype code)
{
    const bool quantizes = node->op->id == OW_OP_QUANTIZE_LINEAR;
    const bool chooses_type = ow_attrs_get_int(&node->attrs, "output_dtype") != 0;
    if (ow_attrs_get_int(&node->attrs, "precision") || (chooses_type && !quantizes) ||
        (real != OW_DTYPE_UNKNOWN && real != input_dtype(node, 1)))
        return 23;
    if (chooses_type || ow_attrs_get_int(&node->attrs, "block_size") ||
        (ow_dtype_size(code) != 1 && code != OW_I32))
        return 21;
    return real == OW_F32 ? ONNX_BASE_OPSET : 19;
}

/* The first opset, from the base on, that can say what a node of the table does. */
static int opset_for(const OwNode *node)
{
    const OwDtype first = ow_node_input(node, 0) ? input_dtype(node, 0) : OW_DTYPE_UNKNOWN;
    const OwDtype result = node->out[0]->fact.type.dtype;
    if (node->op->id == OW_OP_QUANTIZE_LINEAR)
        return opset_for_quantization(node, first, result);
    if (node->op->id == OW_OP_DEQUANTIZE_LINEAR)
        return opset_for_quantization(node, result, first);
    if ((node->op->id == OW_OP_BIT_SHIFT && ow_dtype_is_signed(first)) ||
        (node->op->id == OW_OP_CELU && ow_dtype_is_float(first) && first != OW_F32) ||
        (node->op->id == OW_OP_MOD && ow_dtype_is_float(first) &&
         !ow_attrs_get_int(&node->attrs, "fmod")))
        return 28;
    if (node->op->id == OW_OP_RANGE && (first == OW_F16 || first == OW_BF16))
        return 27;
    if (first == OW_BF16 || result == OW_BF16)
        return 22;
    if (node->op->id == OW_OP_GELU || node->op->id == OW_OP_GRID_SAMPLE ||
        (node->op->id == OW_OP_IS_INF && first == OW_F16) ||
        (node->op->traits & OW_TRAIT_REDUCTION && first == OW_BOOL))
        return 20;
    if (has_string(node, "mode", "wrap") ||
        has_string(node, "coordinate_transformation_mode", "half_pixel_symmetric") ||
        (node->op->id == OW_OP_AVERAGE_POOL && ow_attrs_find(&node->attrs, "dilations")) ||
        (node->op->id == OW_OP_EQUAL && first == OW_DTYPE_UNKNOWN))
        return 19;
    return ONNX_BASE_OPSET;
}

bool ow_onnx_write_operator(OnnxWriter *writer, const OwNode *node, OwDraft *draft, OwError **error)
{
    const bool foreign = node->op->id == OW_OP_FOREIGN;
    if (!foreign && strchr(node->op->name, '.'))
        return refuse(node, "no rule expresses it; give the inputs' ranks with --shape", error);
    if (!foreign)
        ow_draft_add_text(draft, NODE_OP_TYPE, node->op->name);
    else if (!write_foreign_name(writer, node, draft, error))
        return false;
    if (!foreign)
        ow_onnx_require_opset(writer, "", opset_for(node));
    for (size_t i = 0; i < node->attrs.count; i++) {
        const OwAttr *attr = &node->attrs.items[i];
        if (attr->kind == OW_ATTR_TENSOR && ow_type_is_sparse(&attr->tensor->type))
            return refuse(node, "it has a sparse attribute", error);
        if (foreign ? !g_str_equal(attr->name, ONNX_ATTR_GRAPHS)
                    : !ow_op_attr_is_default(node->op, attr))
            add_attribute(writer, draft, attr);
    }
    if (node->op->id == OW_OP_SPLIT && node->n_in < 2 &&
        !ow_attrs_find(&node->attrs, "num_outputs"))
        add_attribute(
            writer, draft,
            &(OwAttr){"num_outputs", OW_ATTR_INT, 1, .ints = &(int64_t){(int64_t)node->n_out}});
    return true;
}

const char *ow_onnx_graph_attribute(const OwNode *node, size_t index)
{
    if (node->op->id == OW_OP_IF)
        return index == 0 ? "then_branch" : "else_branch";
    const OwAttr *names = ow_attrs_find(&node->attrs, ONNX_ATTR_GRAPHS);
    return names && names->kind == OW_ATTR_STRINGS && index < names->count ? names->strings[index]
                                                                           : "body";
}
