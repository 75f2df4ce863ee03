/* The types of tensors, and the values of those that no operator writes. */
#include "frontends/tflite/reader.h"

#include <inttypes.h>

typedef struct ElementType {
    const char *name;
    OwDtype dtype;
    bool is_nibble; /* Two to a byte, the first in the low bits. */
} ElementType;

static const ElementType element_types[] = {
    {"FLOAT32", OW_F32, false},
    {"FLOAT16", OW_F16, false},
    {"INT32", OW_I32, false},
    {"UINT8", OW_U8, false},
    {"INT64", OW_I64, false},
    {"STRING", OW_DTYPE_UNKNOWN, false},
    {"BOOL", OW_BOOL, false},
    {"INT16", OW_I16, false},
    {"COMPLEX64", OW_DTYPE_UNKNOWN, false},
    {"INT8", OW_I8, false},
    {"FLOAT64", OW_F64, false},
    {"COMPLEX128", OW_DTYPE_UNKNOWN, false},
    {"UINT64", OW_U64, false},
    {"RESOURCE", OW_DTYPE_UNKNOWN, false},
    {"VARIANT", OW_DTYPE_UNKNOWN, false},
    {"UINT32", OW_U32, false},
    {"UINT16", OW_U16, false},
    {"INT4", OW_I8, true},
    {"BFLOAT16", OW_BF16, false},
    {"INT2", OW_DTYPE_UNKNOWN, false},
    {"UINT4", OW_U8, true},
    {"FLOAT8_E4M3FN", OW_DTYPE_UNKNOWN, false},
    {"FLOAT8_E5M2", OW_DTYPE_UNKNOWN, false},
};

static ElementType get_element_type(OwTable tensor)
{
    const size_t code = (size_t)ow_table_get_int(tensor, TENSOR_TYPE, OW_U8);
    return code < G_N_ELEMENTS(element_types) ? element_types[code]
                                              : (ElementType){"UNKNOWN", OW_DTYPE_UNKNOWN, false};
}

OwDtype ow_tflite_get_dtype(OwTable tensor)
{
    return get_element_type(tensor).dtype;
}

bool ow_tflite_has_nibbles(OwTable tensor)
{
    return get_element_type(tensor).is_nibble;
}

static bool read_shape(OwTable tensor, size_t slot, OwType *type, OwError **error)
{
    const OwVector shape = ow_table_get_vector(tensor, slot, OW_I32, "a shape");
    if (shape.count > OW_MAX_RANK)
        return ow_fail(error, OW_ERROR_LIMIT, "a tensor has %zu axes, and the limit is %d",
                       shape.count, OW_MAX_RANK);
    *type = ow_type_dense(ow_tflite_get_dtype(tensor), (int)shape.count, NULL);
    for (size_t a = 0; a < shape.count; a++) {
        const int64_t size = ow_vector_get_int(shape, a);
        type->dims[a] = size < 0 ? OW_DIM_UNKNOWN : size;
    }
    return ow_flat_check(tensor.flat, error);
}

bool ow_tflite_read_type(OwTable tensor, OwType *type, OwError **error)
{
    return read_shape(tensor, TENSOR_SHAPE_SIGNATURE, type, error) &&
           (type->rank > 0 || read_shape(tensor, TENSOR_SHAPE, type, error));
}

OwVector ow_tflite_get_bytes(OwTable table, size_t inside, size_t outside, const char *name)
{
    const uint64_t offset = (uint64_t)ow_table_get_int(table, outside, OW_I64);
    const uint64_t size = (uint64_t)ow_table_get_int(table, outside + 1, OW_I64);
    /* An offset of 1 only reserves the field. */
    if (offset <= 1)
        return ow_table_get_vector(table, inside, OW_U8, name);
    const size_t count = ow_flat_get_bytes(table.flat, offset, size, name).left;
    return (OwVector){table.flat, name, OW_U8, count ? offset : 0, count};
}

static OwReader find_data(const TfliteFile *file, OwTable tensor)
{
    const int64_t index = ow_table_get_int(tensor, TENSOR_BUFFER, OW_U32);
    if (index == 0)
        return ow_flat_get_bytes(tensor.flat, 0, 0, "a weight");
    const OwTable buffer = ow_vector_get_table(file->buffers, (size_t)index);
    return ow_vector_get_bytes(ow_tflite_get_bytes(buffer, BUFFER_DATA, BUFFER_OFFSET, "a weight"));
}

bool ow_tflite_has_data(const TfliteFile *file, OwTable tensor)
{
    return find_data(file, tensor).left > 0 || ow_table_has(tensor, TENSOR_SPARSITY);
}

static OwTensor *widen_nibbles(OwReader data, const OwType *type, OwError **error)
{
    OwTensor *tensor = ow_tensor_new(type, 0, NULL, error);
    const int sign = type->dtype == OW_I8 ? 8 : 0;
    for (int64_t i = 0; tensor && i < tensor->view.count; i++) {
        const int nibble = data.at[i / 2] >> (i % 2 * 4) & 0xf;
        ow_store_int(type->dtype, tensor->view.data, i, (nibble ^ sign) - sign);
    }
    return tensor;
}

static bool check_data(OwTable tensor, OwReader data, const OwType *type, OwError **error)
{
    const uint64_t count = (uint64_t)ow_type_count(type), size = ow_dtype_size(type->dtype);
    if (ow_tflite_has_nibbles(tensor) ? (count + 1) / 2 != data.left
                                      : data.left % size != 0 || data.left / size != count) {
        g_autofree char *text = ow_type_to_string(NULL, type);
        return ow_fail(error, OW_ERROR_FORMAT,
                       "its %zu bytes do not fit the type %s; the file is damaged", data.left,
                       text);
    }
    for (size_t i = 0; type->dtype == OW_BOOL && i < data.left; i++)
        if (data.at[i] > 1)
            return ow_fail(error, OW_ERROR_FORMAT, "a bool holds %d; the file is damaged",
                           data.at[i]);
    return true;
}

static OwTensor *read_dense(const TfliteFile *file, OwTable tensor, OwReader data,
                            const OwType *type, OwError **error)
{
    const bool is_nibble = ow_tflite_has_nibbles(tensor);
    const bool in_place = !is_nibble && type->dtype != OW_BOOL &&
                          (uintptr_t)data.at % ow_dtype_size(type->dtype) == 0;
    ow_flat_spend(tensor.flat, in_place ? 0 : data.left);
    if (!ow_flat_check(tensor.flat, error) || !check_data(tensor, data, type, error))
        return NULL;
    if (is_nibble)
        return widen_nibbles(data, type, error);
    g_autoptr(GBytes) bytes = ow_reader_to_bytes(&data, file->source->bytes);
    return ow_tensor_new_from_bytes(type, bytes, error);
}

static OwValue *add_weight(const TfliteScope *scope, OwTable tensor, OwReader data,
                           const OwType *type, OwError **error)
{
    const OwTable sparsity = ow_table_get_table(tensor, TENSOR_SPARSITY, "a tensor's sparsity");
    const bool is_sparse = ow_table_is_present(sparsity);
    const OwDim count = (OwDim)(data.left / ow_dtype_size(type->dtype));
    const OwType stored = is_sparse ? ow_type_dense(type->dtype, 1, &count) : *type;
    g_autoptr(OwTensor) values = read_dense(scope->file, tensor, data, &stored, error);
    if (!values || !is_sparse)
        return values ? ow_graph_add_constant(scope->graph, values) : NULL;
    g_autoptr(OwTensor) sparse =
        ow_tflite_read_sparse(sparsity, type, values, &scope->file->claimed, error);
    return sparse ? ow_value_to_dense(ow_graph_add_constant(scope->graph, sparse)) : NULL;
}

/* The state of a recurrent layer starts at zero. */
static bool add_state(OwGraph *graph, OwTable tensor, const OwType *type, TfliteSlot *slot,
                      OwError **error)
{
    const bool is_quantized = ow_tflite_is_quantized(tensor);
    g_autoptr(OwTensor) zero = ow_tensor_new_scalar(is_quantized ? OW_F32 : type->dtype, 0);
    g_autoptr(OwTensor) shape = ow_tensor_new_ints(type->dims, (size_t)type->rank);
    OwValue *inputs[] = {ow_graph_add_constant(graph, zero), ow_graph_add_constant(graph, shape)};
    slot->real = ow_graph_add_op(graph, OW_OP_EXPAND, inputs, G_N_ELEMENTS(inputs), NULL, error);
    slot->stored = slot->real && is_quantized ? ow_tflite_quantize(graph, tensor, slot->real, error)
                                              : slot->real;
    return slot->stored != NULL;
}

/* An opaque node, so that the model still loads, and can be cut behind it. */
static OwValue *add_unreadable(OwGraph *graph, const char *kind, const char *what, OwError **error)
{
    g_autofree char *op = g_strconcat(TFLITE_PREFIX, kind, "_", what, NULL);
    const OwNode *node = ow_tflite_add_node(graph, op, NULL, 0, NULL, 1, error);
    return node ? node->out[0] : NULL;
}

bool ow_tflite_read_initial(const TfliteScope *scope, OwTable tensor, TfliteSlot *slot,
                            OwError **error)
{
    const OwReader data = find_data(scope->file, tensor);
    OwType type;
    if (!read_shape(tensor, TENSOR_SHAPE, &type, error))
        return false;
    const bool is_state = ow_table_get_int(tensor, TENSOR_IS_VARIABLE, OW_U8);
    /* An inner subgraph keeps its states from one call to the next. */
    if (slot->is_updated || (is_state && scope->file->depth > 1))
        slot->stored = add_unreadable(scope->graph, "UPDATED", "STATE", error);
    else if (ow_table_get_int(tensor, TENSOR_EXTERNAL_BUFFER, OW_U32))
        slot->stored = add_unreadable(scope->graph, "EXTERNAL", "CONSTANT", error);
    else if (ow_tflite_has_nibbles(tensor) && ow_table_has(tensor, TENSOR_SPARSITY))
        slot->stored = add_unreadable(scope->graph, "SPARSE_4_BIT", "CONSTANT", error);
    else if (type.dtype == OW_DTYPE_UNKNOWN)
        slot->stored =
            add_unreadable(scope->graph, get_element_type(tensor).name, "CONSTANT", error);
    else if (ow_type_count(&type) < 0)
        return ow_fail(error, OW_ERROR_FORMAT,
                       "its shape is negative or too large; the file is damaged");
    else if (ow_tflite_has_data(scope->file, tensor) || ow_type_count(&type) == 0)
        slot->stored = add_weight(scope, tensor, data, &type, error);
    else if (is_state)
        return add_state(scope->graph, tensor, &type, slot, error);
    else
        return ow_fail(error, OW_ERROR_MODEL,
                       "it has no data, and no earlier operator writes it; the file is damaged, "
                       "or its weights were stripped");
    return slot->stored != NULL;
}
