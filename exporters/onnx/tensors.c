/* Initializers: dense, sparse where that is smaller, and in a second file for large models. */
#include "exporters/onnx/writer.h"
#include "ir/sparse.h"

#include <inttypes.h>
#include <string.h>

enum { MIN_EXTERNAL = 1024, EXTERNAL_ALIGNMENT = 4096 };

static bool is_opaque_constant(const OwNode *node)
{
    return g_str_has_prefix(node->op->name, ONNX_PREFIX) &&
           g_str_has_suffix(node->op->name, "Constant") &&
           ow_attrs_find(&node->attrs, ONNX_ATTR_DATA_TYPE) &&
           (node->n_in == 0 || (node->in[0] && node->in[0]->fact.constant));
}

bool ow_onnx_is_initializer(const OwNode *node)
{
    return node->op->id == OW_OP_CONSTANT || is_opaque_constant(node) ||
           (node->op->id == OW_OP_SPARSE_TO_DENSE && node->in[0]->fact.constant);
}

static void add_entry(OwDraft *tensor, const char *key, const char *value)
{
    OwDraft entry = {0};
    ow_draft_add_text(&entry, ENTRY_KEY, key);
    ow_draft_add_text(&entry, ENTRY_VALUE, value);
    ow_draft_take_message(tensor, TENSOR_EXTERNAL, &entry);
}

static void add_external_data(OwOutput *external, OwDraft *draft, const void *data, size_t size)
{
    static const char zeros[EXTERNAL_ALIGNMENT];
    ow_output_write(external, zeros, -ow_output_get_size(external) % EXTERNAL_ALIGNMENT);
    g_autofree char *location = g_path_get_basename(ow_output_get_path(external));
    g_autofree char *offset = g_strdup_printf("%" PRIu64, ow_output_get_size(external));
    g_autofree char *length = g_strdup_printf("%zu", size);
    add_entry(draft, "location", location);
    add_entry(draft, "offset", offset);
    add_entry(draft, "length", length);
    ow_draft_add_int(draft, TENSOR_LOCATION, LOCATION_EXTERNAL);
    ow_output_write(external, data, size);
}

static void add_data(OwOutput *external, OwDraft *draft, OwTensor *tensor)
{
    const size_t size = tensor->view.count * ow_dtype_size(tensor->view.type.dtype);
    if (external && size >= MIN_EXTERNAL) {
        add_external_data(external, draft, tensor->view.data, size);
        return;
    }
    g_autoptr(GBytes) bytes =
        g_bytes_new_with_free_func(size ? tensor->view.data : NULL, size,
                                   (GDestroyNotify)ow_tensor_unref, ow_tensor_ref(tensor));
    ow_draft_add_bytes(draft, TENSOR_RAW, bytes);
}

static OwDraft draft_header(int64_t data_type, const int64_t *dims, size_t rank, const char *name)
{
    OwDraft draft = {0};
    for (size_t a = 0; a < rank; a++)
        ow_draft_add_int(&draft, TENSOR_DIMS, dims[a]);
    ow_draft_add_int(&draft, TENSOR_DATA_TYPE, data_type);
    if (name)
        ow_draft_add_text(&draft, TENSOR_NAME, name);
    return draft;
}

OwDraft ow_onnx_draft_tensor(OnnxWriter *writer, OwTensor *tensor, const char *name)
{
    const OwType *type = &tensor->view.type;
    OwDraft draft = draft_header(type->dtype, type->dims, type->rank, name);
    add_data(writer->external, &draft, tensor);
    return draft;
}

static double dense_bytes(const OwView *view)
{
    double bytes = (double)ow_dtype_size(view->type.dtype);
    for (int a = 0; a < view->type.rank; a++)
        bytes *= (double)view->type.dims[a];
    return bytes;
}

static double sparse_bytes(const OwView *view)
{
    return (double)view->count * (double)(ow_dtype_size(view->type.dtype) + sizeof(int64_t));
}

/* onnx.checker refuses a sparse tensor without entries. */
static bool stays_sparse(const OwView *view, const OwExportOptions *options)
{
    return ow_type_is_sparse(&view->type) && view->type.fill == 0 && !options->dense_weights &&
           view->count > 0 && ow_type_count(&view->type) >= 0 &&
           sparse_bytes(view) < dense_bytes(view);
}

static OwTensor *list_positions(const OwView *coo, OwError **error)
{
    const OwType type = ow_type_dense(OW_I64, 1, &coo->count);
    OwTensor *positions = ow_tensor_new(&type, 0, NULL, error);
    for (int64_t i = 0; positions && i < coo->count; i++) {
        int64_t position = 0;
        for (int a = 0; a < coo->type.rank; a++)
            position =
                position * coo->type.dims[a] + ow_index_get(coo->indices, a * coo->count + i);
        ((int64_t *)positions->view.data)[i] = position;
    }
    return positions;
}

static bool write_sparse(OnnxWriter *writer, OwTensor *tensor, const char *name, OwError **error)
{
    g_autoptr(OwTensor) coo = ow_tensor_convert(tensor, OW_COO, NULL, error);
    g_autoptr(OwTensor) positions = coo ? list_positions(&coo->view, error) : NULL;
    if (!positions)
        return false;
    OwDraft values = draft_header(coo->view.type.dtype, &coo->view.count, 1, name);
    add_data(writer->external, &values, coo);
    OwDraft indices = draft_header(OW_I64, &coo->view.count, 1, NULL), sparse = {0};
    /* onnx.checker refuses external indices, so they stay inside for as long as they fit. */
    const uint64_t inside = writer->initializers.size + ow_view_bytes(&positions->view);
    add_data(inside <= ONNX_MAX_INLINE_BYTES ? NULL : writer->external, &indices, positions);
    ow_draft_take_message(&sparse, SPARSE_VALUES, &values);
    ow_draft_take_message(&sparse, SPARSE_INDICES, &indices);
    for (int a = 0; a < coo->view.type.rank; a++)
        ow_draft_add_int(&sparse, SPARSE_DIMS, coo->view.type.dims[a]);
    ow_draft_take_message(&writer->initializers, GRAPH_SPARSE_INITIALIZER, &sparse);
    return true;
}

bool ow_onnx_write_weight(OnnxWriter *writer, OwTensor *tensor, const char *name, OwError **error)
{
    if (stays_sparse(&tensor->view, writer->options))
        return write_sparse(writer, tensor, name, error);
    g_autoptr(OwTensor) dense = ow_tensor_convert(tensor, OW_DENSE, NULL, error);
    if (!dense)
        return false;
    OwDraft draft = ow_onnx_draft_tensor(writer, dense, name);
    ow_draft_take_message(&writer->initializers, GRAPH_INITIALIZER, &draft);
    return true;
}

static void write_opaque_constant(OnnxWriter *writer, const OwNode *node, const char *name)
{
    size_t rank = 0;
    const int64_t *dims = ow_attrs_get_ints(&node->attrs, ONNX_ATTR_DIMS, &rank);
    const int64_t data_type = ow_attrs_get_int(&node->attrs, ONNX_ATTR_DATA_TYPE);
    /* The types after bf16 came no later than the opset of their own number, or 21. */
    if (data_type > OW_BF16)
        ow_onnx_require_opset(writer, "", CLAMP(data_type, 21, 25));
    OwDraft draft = draft_header(data_type, dims, rank, name);
    const OwAttr *strings = ow_attrs_find(&node->attrs, ONNX_ATTR_STRINGS);
    for (size_t i = 0; strings && strings->kind == OW_ATTR_STRINGS && i < strings->count; i++)
        ow_draft_add_text(&draft, TENSOR_STRINGS, strings->strings[i]);
    if (node->n_in > 0)
        add_data(writer->external, &draft, node->in[0]->fact.constant);
    ow_draft_take_message(&writer->initializers, GRAPH_INITIALIZER, &draft);
}

bool ow_onnx_write_initializer(OnnxWriter *writer, const OwNode *node, const char *name,
                               OwError **error)
{
    if (node->op->id == OW_OP_FOREIGN) {
        write_opaque_constant(writer, node, name);
        return true;
    }
    const OwValue *constant = node->n_in > 0 ? node->in[0] : node->out[0];
    return ow_onnx_write_weight(writer, constant->fact.constant, name, error);
}

static double measure(const OwView *view, const OwExportOptions *options)
{
    return stays_sparse(view, options) ? sparse_bytes(view) : dense_bytes(view);
}

double ow_onnx_measure_tensors(const OwModel *model, const OwExportOptions *options)
{
    double bytes = 0;
    for (const OwNode *node = model->graph->first; node; node = node->next)
        if (node->op->id == OW_OP_CONSTANT)
            bytes += measure(&node->out[0]->fact.constant->view, options);
    for (size_t i = 0; i < model->graph->arguments->len; i++) {
        const OwValue *input = model->graph->arguments->pdata[i];
        bytes += input->fallback ? measure(&input->fallback->view, options) : 0;
    }
    return bytes;
}
