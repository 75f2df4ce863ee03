/* The ONNX exporter: the outermost message, and the choice between one file and two. */
#include "exporters/onnx/writer.h"

#include <string.h>

static void add_valid_text(OwDraft *draft, int field, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    ow_draft_add_text(draft, field, valid);
}

static void add_recalled(OwDraft *draft, int field, const OwModel *model, const char *key)
{
    if (ow_attrs_find(&model->metadata, key))
        add_valid_text(draft, field, ow_attrs_get_string(&model->metadata, key));
}

static void add_metadata(OwDraft *draft, const OwModel *model)
{
    add_recalled(draft, MODEL_DOMAIN, model, ONNX_KEY_DOMAIN);
    add_recalled(draft, MODEL_DOC, model, ONNX_KEY_DOC);
    const char *version = ow_attrs_get_string(&model->metadata, ONNX_KEY_VERSION);
    if (*version)
        ow_draft_add_int(draft, MODEL_VERSION, g_ascii_strtoll(version, NULL, 10));
    for (size_t i = 0; i < model->metadata.count; i++) {
        const char *key = model->metadata.items[i].name;
        const bool escaped = g_str_has_prefix(key, ONNX_KEY_ESCAPED);
        if (g_str_has_prefix(key, ONNX_PREFIX) && !escaped)
            continue;
        OwDraft entry = {0};
        add_valid_text(&entry, ENTRY_KEY, key + (escaped ? strlen(ONNX_KEY_ESCAPED) : 0));
        add_valid_text(&entry, ENTRY_VALUE, ow_attrs_get_string(&model->metadata, key));
        ow_draft_take_message(draft, MODEL_METADATA, &entry);
    }
}

static gboolean add_opset(void *domain, void *version, void *draft)
{
    OwDraft opset = {0};
    add_valid_text(&opset, OPSET_DOMAIN, domain);
    ow_draft_add_int(&opset, OPSET_VERSION, *(const int64_t *)version);
    ow_draft_take_message(draft, MODEL_OPSET, &opset);
    return false;
}

/* The oldest that goes with the opset. */
static int64_t choose_ir_version(int64_t opset)
{
    static const int64_t from_base[] = {8, 9, 9, 10, 10, 11, 12, 13, 13, 13, 14};
    return from_base[MIN((size_t)(opset - ONNX_BASE_OPSET), G_N_ELEMENTS(from_base) - 1)];
}

static bool draft_model(OnnxWriter *writer, OwDraft *draft, OwError **error)
{
    const OwModel *model = writer->model;
    const char *name = ow_attrs_get_string(&model->metadata, ONNX_KEY_GRAPH);
    g_auto(OwDraft) graph = {0};
    add_valid_text(&graph, GRAPH_NAME, *name ? name : "main");
    add_recalled(&graph, GRAPH_DOC, model, ONNX_KEY_GRAPH_DOC);
    ow_onnx_require_opset(writer, "", ONNX_BASE_OPSET);
    if (!ow_onnx_write_main_graph(writer, &graph, error))
        return false;
    const int64_t *opset = g_tree_lookup(writer->opsets, "");
    ow_draft_add_int(draft, MODEL_IR_VERSION, choose_ir_version(*opset));
    ow_draft_add_text(draft, MODEL_PRODUCER, "openwork");
    g_tree_foreach(writer->opsets, add_opset, draft);
    add_metadata(draft, model);
    ow_draft_take_message(draft, MODEL_GRAPH, &graph);
    return draft->size <= INT32_MAX ||
           ow_fail(error, OW_ERROR_LIMIT, "the graph needs more than protobuf's 2 GiB");
}

static int compare_names(const void *a, const void *b, void *unused)
{
    (void)unused;
    return strcmp(a, b);
}

static bool write_model(const OwModel *model, OwOutput *output, OwOutput *external,
                        const OwExportOptions *options, OwError **error)
{
    g_autofree const char **names = g_new0(const char *, model->n_values);
    g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GTree) opsets = g_tree_new_full(compare_names, NULL, g_free, g_free);
    OnnxWriter writer = {model, options, names, values, nodes, opsets, {0}, external};
    g_auto(OwDraft) draft = {0};
    const bool drafted = draft_model(&writer, &draft, error);
    ow_draft_clear(&writer.initializers);
    if (drafted)
        ow_draft_write(&draft, output);
    return drafted;
}

bool ow_write_onnx_within(const OwModel *model, OwOutput *output, const OwExportOptions *options,
                          double max_inline, OwError **error)
{
    g_autoptr(OwModel) lowered = ow_onnx_lower(model, options, error);
    if (!lowered)
        return false;
    if (ow_onnx_measure_tensors(lowered, options) <= max_inline)
        return write_model(lowered, output, NULL, options, error);
    OwOutput *external = ow_output_add_companion(output, ".data", error);
    if (!external || !write_model(lowered, output, external, options, error))
        return false;
    ow_export_note(options, "the weights are too large for one file; keep %s beside the model",
                   ow_output_get_path(external));
    return true;
}

bool ow_write_onnx(const OwModel *model, OwOutput *output, const OwExportOptions *options,
                   OwError **error)
{
    return ow_write_onnx_within(model, output, options, ONNX_MAX_INLINE_BYTES, error);
}
