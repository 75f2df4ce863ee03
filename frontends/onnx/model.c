/* The ONNX frontend: the outermost message. */
#include "frontends/onnx/onnx.h"
#include "frontends/onnx/reader.h"

#include <inttypes.h>

static const OwSchema model_schema = {"the model",
                                      {
                                          [MODEL_IR_VERSION] = OW_FIELD_VARINT,
                                          [MODEL_DOMAIN] = OW_FIELD_BYTES,
                                          [MODEL_VERSION] = OW_FIELD_VARINT,
                                          [MODEL_DOC] = OW_FIELD_BYTES,
                                          [MODEL_GRAPH] = OW_FIELD_BYTES,
                                          [MODEL_OPSET] = OW_FIELD_BYTES,
                                          [MODEL_METADATA] = OW_FIELD_BYTES,
                                          [MODEL_FUNCTION] = OW_FIELD_BYTES,
                                      }};

static const OwSchema opset_schema = {
    "an opset", {[OPSET_DOMAIN] = OW_FIELD_BYTES, [OPSET_VERSION] = OW_FIELD_VARINT}};

const OwSchema ow_onnx_entry_schema = {
    "a key and value", {[ENTRY_KEY] = OW_FIELD_BYTES, [ENTRY_VALUE] = OW_FIELD_BYTES}};

char *ow_onnx_dup_domain(const OwMessage *message, int field, OwError **error)
{
    if (ow_reader_equals(&message->fields[field].bytes, "ai.onnx"))
        return g_strdup("");
    return ow_message_dup_text(message, field, error);
}

GHashTable *ow_onnx_read_opsets(const OwMessage *message, int field, OwError **error)
{
    g_autoptr(GHashTable) opsets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (OwRepeated each = ow_message_repeated(message, field); ow_repeated_next(&each);) {
        OwMessage opset;
        if (!ow_message_open(&opset, &opset_schema, each.bytes, error))
            return NULL;
        char *domain = ow_onnx_dup_domain(&opset, OPSET_DOMAIN, error);
        if (!domain)
            return NULL;
        /* Of a domain that is listed twice, the highest version counts. */
        const int listed = (int)MIN(opset.fields[OPSET_VERSION].number, INT_MAX);
        const int *earlier = g_hash_table_lookup(opsets, domain);
        const int version = earlier ? MAX(*earlier, listed) : listed;
        g_hash_table_insert(opsets, domain, g_memdup2(&version, sizeof version));
    }
    return g_steal_pointer(&opsets);
}

/* Metadata is no reason to refuse a model, so text ends at a NUL. */
static char *dup_leniently(OwReader text)
{
    return text.left ? g_strndup((const char *)text.at, text.left) : g_strdup("");
}

static void keep_text(OwModel *model, const char *key, OwReader value)
{
    g_autofree char *text = dup_leniently(value);
    ow_attrs_set_string(&model->metadata, key, text);
}

static void keep_field(OwModel *model, const char *key, const OwMessage *message, int field)
{
    if (message->fields[field].bytes.left > 0)
        keep_text(model, key, message->fields[field].bytes);
}

static bool read_metadata(OwModel *model, const OwMessage *message, const OwMessage *graph,
                          OwError **error)
{
    keep_field(model, ONNX_KEY_DOMAIN, message, MODEL_DOMAIN);
    keep_field(model, ONNX_KEY_DOC, message, MODEL_DOC);
    keep_field(model, ONNX_KEY_GRAPH, graph, GRAPH_NAME);
    keep_field(model, ONNX_KEY_GRAPH_DOC, graph, GRAPH_DOC);
    if (message->fields[MODEL_VERSION].number) {
        g_autofree char *version =
            g_strdup_printf("%" PRId64, (int64_t)message->fields[MODEL_VERSION].number);
        ow_attrs_set_string(&model->metadata, ONNX_KEY_VERSION, version);
    }
    if (message->fields[MODEL_METADATA].count > ONNX_MAX_METADATA)
        return ow_fail(error, OW_ERROR_LIMIT, "the model has more than %d entries of metadata",
                       ONNX_MAX_METADATA);
    for (OwRepeated each = ow_message_repeated(message, MODEL_METADATA); ow_repeated_next(&each);) {
        OwMessage entry;
        if (!ow_message_open(&entry, &ow_onnx_entry_schema, each.bytes, error))
            return false;
        g_autofree char *name = dup_leniently(entry.fields[ENTRY_KEY].bytes);
        g_autofree char *key =
            g_strconcat(g_str_has_prefix(name, ONNX_PREFIX) ? ONNX_KEY_ESCAPED : "", name, NULL);
        keep_text(model, key, entry.fields[ENTRY_VALUE].bytes);
    }
    return true;
}

static bool open_model(const OwSource *source, OwMessage *model, OwMessage *graph, OwError **error)
{
    if (!ow_message_open(model, &model_schema, ow_reader_of(source->bytes), error))
        return false;
    if (model->fields[MODEL_GRAPH].count != 1)
        return ow_fail(error, OW_ERROR_FORMAT,
                       "the model has %zu graphs, not one; the file is truncated or damaged, so "
                       "fetch or export it again",
                       model->fields[MODEL_GRAPH].count);
    return ow_message_open(graph, &ow_onnx_graph_schema, model->fields[MODEL_GRAPH].bytes, error);
}

static OwModel *read_model(const OwSource *source, OwError **error)
{
    OwMessage message, graph;
    if (!open_model(source, &message, &graph, error))
        return NULL;
    g_autoptr(GHashTable) opsets = ow_onnx_read_opsets(&message, MODEL_OPSET, error);
    if (!opsets)
        return NULL;
    g_autoptr(OwModel) model = ow_model_new();
    g_autoptr(GHashTable) functions =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) inlined = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) files =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    OnnxReader reader = {source, model, opsets, functions, files, .inlined = inlined};
    if (!read_metadata(model, &message, &graph, error) ||
        !ow_onnx_index_functions(&reader, &message, error) ||
        !ow_onnx_read_main_graph(&reader, &graph, error))
        return NULL;
    return g_steal_pointer(&model);
}

/* Only an export of foreign nodes needs to know their opsets. */
static void forget_unused_opsets(OwModel *model)
{
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    for (size_t i = 0; i < nodes->len; i++)
        if (((const OwNode *)nodes->pdata[i])->op->id == OW_OP_FOREIGN)
            return;
    for (size_t i = model->metadata.count; i-- > 0;)
        if (g_str_has_prefix(model->metadata.items[i].name, ONNX_KEY_OPSET))
            ow_attrs_remove(&model->metadata, model->metadata.items[i].name);
}

static bool add_hints(OwModel *model, const OwSource *source)
{
    forget_unused_opsets(model);
    OwMessage message, graph;
    return open_model(source, &message, &graph, NULL) && ow_onnx_add_hints(model, &graph);
}

const OwFrontend ow_frontend_onnx = {
    .name = "onnx",
    .imports = true,
    .recognize = ow_recognize_onnx,
    .read = read_model,
    .add_rules = ow_onnx_add_sequence_rules,
    .add_hints = add_hints,
};
