/* Declared types. Those of the inputs bind; the others are hints, used where nothing is proved. */
#include "frontends/onnx/reader.h"

static const OwSchema value_schema = {
    "a value's description", {[VALUE_NAME] = OW_FIELD_BYTES, [VALUE_TYPE] = OW_FIELD_BYTES}};
static const OwSchema type_schema = {
    "a type", {[TYPE_TENSOR] = OW_FIELD_BYTES, [TYPE_SPARSE_TENSOR] = OW_FIELD_BYTES}};
static const OwSchema tensor_type_schema = {
    "a type", {[TENSOR_TYPE_ELEMENT] = OW_FIELD_VARINT, [TENSOR_TYPE_SHAPE] = OW_FIELD_BYTES}};
static const OwSchema shape_schema = {"a shape", {[SHAPE_DIM] = OW_FIELD_BYTES}};
static const OwSchema dim_schema = {"a size",
                                    {[DIM_VALUE] = OW_FIELD_VARINT, [DIM_NAME] = OW_FIELD_BYTES}};

void ow_onnx_value_info_clear(OnnxValueInfo *info)
{
    g_clear_pointer(&info->name, g_free);
}

bool ow_onnx_read_value_info(OwReader body, OnnxValueInfo *info, OwError **error)
{
    OwMessage message;
    if (!ow_message_open(&message, &value_schema, body, error))
        return false;
    info->declared = message.fields[VALUE_TYPE].bytes;
    info->name = ow_message_dup_text(&message, VALUE_NAME, error);
    return info->name != NULL;
}

static bool read_dim(OwReader body, OwSymbols *symbols, OwDim *dim, OwError **error)
{
    /* Converters write these for any size, not for one size. */
    static const char *const placeholders[] = {"", "?", "*", "-1", "None", "none", "unk", NULL};
    OwMessage message;
    if (!ow_message_open(&message, &dim_schema, body, error))
        return false;
    if (message.fields[DIM_VALUE].count > 0) {
        const int64_t size = (int64_t)message.fields[DIM_VALUE].number;
        *dim = size < 0 ? OW_DIM_UNKNOWN : size;
        return true;
    }
    g_autofree char *name = ow_message_dup_text(&message, DIM_NAME, error);
    if (!name)
        return false;
    *dim = !symbols || g_strv_contains(placeholders, name) ? OW_DIM_UNKNOWN
                                                           : ow_dim_named(symbols, name);
    return true;
}

static bool read_shape(OwReader body, OwSymbols *symbols, OwType *type, OwError **error)
{
    OwMessage shape;
    if (!ow_message_open(&shape, &shape_schema, body, error))
        return false;
    if (shape.fields[SHAPE_DIM].count > OW_MAX_RANK)
        return ow_fail(error, OW_ERROR_LIMIT, "it has %zu axes, and the limit is %d",
                       shape.fields[SHAPE_DIM].count, OW_MAX_RANK);
    type->rank = 0;
    for (OwRepeated each = ow_message_repeated(&shape, SHAPE_DIM); ow_repeated_next(&each);)
        if (!read_dim(each.bytes, symbols, &type->dims[type->rank++], error))
            return false;
    return true;
}

bool ow_onnx_read_type(OwReader body, OwSymbols *symbols, OwType *type, OwError **error)
{
    OwMessage message, tensor;
    if (!ow_message_open(&message, &type_schema, body, error))
        return false;
    const bool sparse = message.fields[TYPE_SPARSE_TENSOR].count > 0;
    const OwReader chosen = message.fields[sparse ? TYPE_SPARSE_TENSOR : TYPE_TENSOR].bytes;
    if (!ow_message_open(&tensor, &tensor_type_schema, chosen, error))
        return false;
    const OwDtype dtype = (OwDtype)MIN(tensor.fields[TENSOR_TYPE_ELEMENT].number, UINT8_MAX);
    *type = ow_type_dense(ow_dtype_size(dtype) ? dtype : OW_DTYPE_UNKNOWN, OW_RANK_UNKNOWN, NULL);
    if (tensor.fields[TENSOR_TYPE_SHAPE].count > 0 &&
        !read_shape(tensor.fields[TENSOR_TYPE_SHAPE].bytes, symbols, type, error))
        return false;
    if (sparse && type->rank != 0)
        type->format = type->rank == 2 ? OW_CSR : OW_COO;
    return true;
}

static bool is_vague(const OwValue *value)
{
    return value->fact.type.dtype == OW_DTYPE_UNKNOWN || value->fact.type.rank == OW_RANK_UNKNOWN;
}

/* Calls `use` for each description in `field` that names one of `values`; true if any call was. */
static bool visit(const OwMessage *graph, int field, GHashTable *values,
                  bool (*use)(OwValue *value, const OnnxValueInfo *info))
{
    bool any = false;
    if (g_hash_table_size(values) == 0)
        return false;
    for (OwRepeated each = ow_message_repeated(graph, field); ow_repeated_next(&each);) {
        g_auto(OnnxValueInfo) info = {0};
        if (!ow_onnx_read_value_info(each.bytes, &info, NULL))
            continue;
        OwValue *value = g_hash_table_lookup(values, info.name);
        if (value && is_vague(value))
            any |= use(value, &info);
    }
    return any;
}

/* Exporters declare sizes that are not true, so only the element type and the rank are taken. */
static bool adopt_type(OwValue *value, const OnnxValueInfo *info)
{
    OwType declared;
    if (!ow_onnx_read_type(info->declared, NULL, &declared, NULL) ||
        declared.dtype == OW_DTYPE_UNKNOWN)
        return false;
    const OwType type = ow_type_dense(declared.dtype, declared.rank, NULL);
    ow_value_set_type(value, &type);
    return true;
}

static bool keep_for_export(OwValue *value, const OnnxValueInfo *info)
{
    OwAttrs *metadata = &value->graph->model->metadata;
    if (info->declared.left == 0 || metadata->count >= ONNX_MAX_METADATA)
        return false;
    g_autofree char *key = g_strconcat(ONNX_KEY_TYPE, info->name, NULL);
    g_autofree char *text = g_base64_encode(info->declared.at, info->declared.left);
    ow_attrs_set_string(metadata, key, text);
    return true;
}

static void add_if_vague(GHashTable *values, const char *name, OwValue *value)
{
    if (name && is_vague(value))
        g_hash_table_insert(values, (char *)name, value);
}

bool ow_onnx_add_hints(OwModel *model, const OwMessage *graph)
{
    g_autoptr(GHashTable) opaque = g_hash_table_new(g_str_hash, g_str_equal);
    for (const OwNode *node = model->graph->first; node; node = node->next)
        if (node->op->id == OW_OP_FOREIGN && !node->op->infer)
            for (size_t i = 0; i < node->n_out; i++)
                add_if_vague(opaque, node->out[i]->name, node->out[i]);
    bool typed = visit(graph, GRAPH_VALUE_INFO, opaque, adopt_type);
    typed |= visit(graph, GRAPH_OUTPUT, opaque, adopt_type);

    g_autoptr(GHashTable) ends = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < model->graph->arguments->len; i++) {
        OwValue *input = model->graph->arguments->pdata[i];
        add_if_vague(ends, input->name, input);
    }
    for (size_t i = 0; i < model->output_names->len; i++)
        add_if_vague(ends, model->output_names->pdata[i], model->graph->results->in[i]);
    visit(graph, GRAPH_INPUT, ends, keep_for_export);
    visit(graph, GRAPH_OUTPUT, ends, keep_for_export);
    return typed;
}
