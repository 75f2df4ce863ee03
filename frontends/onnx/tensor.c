/* Tensors, dense and sparse. Raw data stays in the mapped file where its alignment allows. */
#include "frontends/onnx/reader.h"
#include "ir/sparse.h"

#include <inttypes.h>
#include <string.h>

static const OwSchema tensor_schema = {"a tensor",
                                       {
                                           [TENSOR_DIMS] = OW_FIELD_VARINT,
                                           [TENSOR_DATA_TYPE] = OW_FIELD_VARINT,
                                           [TENSOR_FLOATS] = OW_FIELD_FIXED32,
                                           [TENSOR_INT32S] = OW_FIELD_VARINT,
                                           [TENSOR_STRINGS] = OW_FIELD_BYTES,
                                           [TENSOR_INT64S] = OW_FIELD_VARINT,
                                           [TENSOR_NAME] = OW_FIELD_BYTES,
                                           [TENSOR_RAW] = OW_FIELD_BYTES,
                                           [TENSOR_DOUBLES] = OW_FIELD_FIXED64,
                                           [TENSOR_UINT64S] = OW_FIELD_VARINT,
                                           [TENSOR_EXTERNAL] = OW_FIELD_BYTES,
                                           [TENSOR_LOCATION] = OW_FIELD_VARINT,
                                       }};

static const OwSchema sparse_schema = {"a sparse tensor",
                                       {
                                           [SPARSE_VALUES] = OW_FIELD_BYTES,
                                           [SPARSE_INDICES] = OW_FIELD_BYTES,
                                           [SPARSE_DIMS] = OW_FIELD_VARINT,
                                       }};

/* How an element type is stored. Without raw data, each number of `field` gives `stride` bits. */
typedef struct Storage {
    int bits, field, stride;
    const char *opaque; /* The operator for a constant, if openwork lacks the type. */
} Storage;

static const Storage storages[] = {
    [OW_F32] = {32, TENSOR_FLOATS, 32, NULL},
    [OW_U8] = {8, TENSOR_INT32S, 8, NULL},
    [OW_I8] = {8, TENSOR_INT32S, 8, NULL},
    [OW_U16] = {16, TENSOR_INT32S, 16, NULL},
    [OW_I16] = {16, TENSOR_INT32S, 16, NULL},
    [OW_I32] = {32, TENSOR_INT32S, 32, NULL},
    [OW_I64] = {64, TENSOR_INT64S, 64, NULL},
    [DATA_TYPE_STRING] = {0, TENSOR_STRINGS, 0, ONNX_PREFIX "StringConstant"},
    [OW_BOOL] = {8, TENSOR_INT32S, 8, NULL},
    [OW_F16] = {16, TENSOR_INT32S, 16, NULL},
    [OW_F64] = {64, TENSOR_DOUBLES, 64, NULL},
    [OW_U32] = {32, TENSOR_UINT64S, 32, NULL},
    [OW_U64] = {64, TENSOR_UINT64S, 64, NULL},
    [14] = {64, TENSOR_FLOATS, 32, ONNX_PREFIX "ComplexConstant"},
    [15] = {128, TENSOR_DOUBLES, 64, ONNX_PREFIX "ComplexConstant"},
    [OW_BF16] = {16, TENSOR_INT32S, 16, NULL},
    [17] = {8, TENSOR_INT32S, 8, ONNX_PREFIX "Float8Constant"},
    [18] = {8, TENSOR_INT32S, 8, ONNX_PREFIX "Float8Constant"},
    [19] = {8, TENSOR_INT32S, 8, ONNX_PREFIX "Float8Constant"},
    [20] = {8, TENSOR_INT32S, 8, ONNX_PREFIX "Float8Constant"},
    [21] = {4, TENSOR_INT32S, 8, ONNX_PREFIX "Int4Constant"},
    [22] = {4, TENSOR_INT32S, 8, ONNX_PREFIX "Int4Constant"},
    [23] = {4, TENSOR_INT32S, 8, ONNX_PREFIX "Float4Constant"},
    [24] = {8, TENSOR_INT32S, 8, ONNX_PREFIX "Float8Constant"},
    [25] = {2, TENSOR_INT32S, 8, ONNX_PREFIX "Int2Constant"},
    [26] = {2, TENSOR_INT32S, 8, ONNX_PREFIX "Int2Constant"},
    [27] = {6, TENSOR_INT32S, 6, ONNX_PREFIX "Float6Constant"},
    [28] = {6, TENSOR_INT32S, 6, ONNX_PREFIX "Float6Constant"},
};

static const Storage *find_storage(const OwMessage *tensor, OwError **error)
{
    const uint64_t data_type = tensor->fields[TENSOR_DATA_TYPE].number;
    if (data_type > 0 && data_type < G_N_ELEMENTS(storages))
        return &storages[data_type];
    g_set_error(error, OW_ERROR, OW_ERROR_FORMAT,
                "byte %zu: the element type %" PRId64 " is not one that openwork knows",
                ow_reader_offset(&tensor->body), (int64_t)data_type);
    return NULL;
}

bool ow_onnx_is_plain_tensor(OwReader body)
{
    OwMessage tensor;
    const Storage *storage =
        ow_message_open(&tensor, &tensor_schema, body, NULL) ? find_storage(&tensor, NULL) : NULL;
    /* A damaged one counts, so that reading it gives the error. */
    return !storage || !storage->opaque;
}

char *ow_onnx_dup_tensor_name(OwReader body, bool sparse, OwError **error)
{
    OwMessage message;
    if (sparse && !ow_message_open(&message, &sparse_schema, body, error))
        return NULL;
    if (!ow_message_open(&message, &tensor_schema,
                         sparse ? message.fields[SPARSE_VALUES].bytes : body, error))
        return NULL;
    return ow_message_dup_text(&message, TENSOR_NAME, error);
}

static bool read_dims(const OwMessage *message, int field, OwType *type, OwError **error)
{
    if (message->fields[field].count > OW_MAX_RANK)
        return ow_fail(error, OW_ERROR_LIMIT, "it has %zu axes, and the limit is %d",
                       message->fields[field].count, OW_MAX_RANK);
    type->rank = 0;
    for (OwRepeated each = ow_message_repeated(message, field); ow_repeated_next(&each);) {
        if (each.number > INT64_MAX)
            return ow_fail(error, OW_ERROR_FORMAT, "it has the negative size %" PRId64,
                           (int64_t)each.number);
        type->dims[type->rank++] = (OwDim)each.number;
    }
    return true;
}

/* Writes the lowest `stride` bits of each number one after another, from the lowest bit on. */
static void pack_numbers(OwRepeated each, int stride, uint8_t *out)
{
    const int step = MIN(stride, 8);
    unsigned pending = 0;
    int held = 0;
    while (ow_repeated_next(&each)) {
        for (int shift = 0; shift < stride; shift += step) {
            pending |= (unsigned)(each.number >> shift & ((1u << step) - 1)) << held;
            held += step;
            if (held >= 8) {
                *out++ = (uint8_t)pending;
                pending >>= 8;
                held -= 8;
            }
        }
    }
    if (held > 0)
        *out = (uint8_t)pending;
}

static size_t count_units(uint64_t bits, int unit)
{
    return bits / unit + (bits % unit > 0);
}

static GBytes *read_numbers(const OwMessage *tensor, const Storage *storage, uint64_t bits,
                            OwError **error)
{
    const OwRepeated each = ow_message_repeated(tensor, storage->field);
    const size_t size = count_units(bits, 8), needed = count_units(bits, storage->stride);
    if (each.left != needed) {
        g_set_error(error, OW_ERROR, OW_ERROR_FORMAT, "its shape needs %zu numbers, but it has %zu",
                    needed, each.left);
        return NULL;
    }
    GBytes *bytes = ow_buffer_new(NULL, size, 1, error);
    if (!bytes)
        return NULL;
    pack_numbers(each, storage->stride, (uint8_t *)g_bytes_get_data(bytes, NULL));
    GBytes *exact = g_bytes_new_from_bytes(bytes, 0, size);
    g_bytes_unref(bytes);
    return exact;
}

/* The elements of a tensor of `type`'s shape, as raw data. */
static GBytes *read_data(OnnxReader *reader, const OwMessage *tensor, const Storage *storage,
                         const OwType *type, OwError **error)
{
    const int64_t count = ow_type_count(type);
    uint64_t bits = 0;
    if (count < 0 || !g_uint64_checked_mul(&bits, count, storage->bits)) {
        g_set_error(error, OW_ERROR, OW_ERROR_FORMAT, "its shape has too many elements");
        return NULL;
    }
    const size_t size = count_units(bits, 8);
    const OwField *raw = &tensor->fields[TENSOR_RAW];
    if (tensor->fields[TENSOR_LOCATION].number == LOCATION_EXTERNAL)
        return ow_onnx_read_external(reader, tensor, size, error);
    if (raw->bytes.left == 0)
        return read_numbers(tensor, storage, bits, error);
    if (raw->bytes.left != size) {
        g_set_error(error, OW_ERROR, OW_ERROR_FORMAT, "its shape needs %zu bytes, but it has %zu",
                    size, raw->bytes.left);
        return NULL;
    }
    return ow_reader_to_bytes(&raw->bytes, reader->source->bytes);
}

static OwTensor *read_dense(OnnxReader *reader, OwReader body, OwError **error)
{
    OwMessage message;
    if (!ow_message_open(&message, &tensor_schema, body, error))
        return NULL;
    const Storage *storage = find_storage(&message, error);
    if (!storage)
        return NULL;
    const OwDtype dtype = (OwDtype)(storage - storages);
    if (storage->opaque) {
        g_set_error(error, OW_ERROR, OW_ERROR_UNSUPPORTED,
                    "the element type %d is not supported here", dtype);
        return NULL;
    }
    OwType type = ow_type_dense(dtype, 0, NULL);
    if (!read_dims(&message, TENSOR_DIMS, &type, error))
        return NULL;
    g_autoptr(GBytes) data = read_data(reader, &message, storage, &type, error);
    return data ? ow_tensor_new_from_bytes(&type, data, error) : NULL;
}

/* Indices are [count] positions in row-major order, or [count, rank] coordinates. */
static bool check_indices(const OwType *type, const OwView *values, const OwView *indices,
                          OwError **error)
{
    const OwType *given = &indices->type;
    if (values->type.rank == 1 && !ow_dtype_is_float(given->dtype) && given->rank >= 1 &&
        given->dims[0] == values->count &&
        (given->rank == 1 || (given->rank == 2 && given->dims[1] == type->rank)))
        return true;
    g_autofree char *values_text = ow_type_to_string(NULL, &values->type);
    g_autofree char *indices_text = ow_type_to_string(NULL, given);
    return ow_fail(error, OW_ERROR_FORMAT,
                   "its values are %s, so it needs as many positions, or rows of %d coordinates, "
                   "but its indices are %s",
                   values_text, type->rank, indices_text);
}

/* Writes the coordinates by axis. Those out of range are left for the constructor to refuse. */
static void spread_indices(const OwType *type, const OwView *indices, int64_t count,
                           int64_t *coords)
{
    const OwDtype dtype = indices->type.dtype;
    for (int64_t i = 0; i < count; i++) {
        if (indices->type.rank == 2) {
            for (int a = 0; a < type->rank; a++)
                coords[a * count + i] = ow_load_int(dtype, indices->data, i * type->rank + a);
            continue;
        }
        int64_t position = ow_load_int(dtype, indices->data, i);
        for (int a = type->rank - 1; a > 0; a--) {
            const int64_t size = MAX(type->dims[a], 1);
            coords[a * count + i] = position % size;
            position /= size;
        }
        coords[i] = position;
    }
}

static OwTensor *read_sparse(OnnxReader *reader, OwReader body, OwError **error)
{
    OwMessage message;
    if (!ow_message_open(&message, &sparse_schema, body, error))
        return NULL;
    g_autoptr(OwTensor) values = read_dense(reader, message.fields[SPARSE_VALUES].bytes, error);
    if (!values)
        return NULL;
    g_autoptr(OwTensor) indices =
        message.fields[SPARSE_INDICES].count > 0
            ? read_dense(reader, message.fields[SPARSE_INDICES].bytes, error)
            : ow_tensor_new_ints(NULL, 0);
    OwType type = ow_type_dense(values->view.type.dtype, 0, NULL);
    if (!indices || !read_dims(&message, SPARSE_DIMS, &type, error) ||
        !check_indices(&type, &values->view, &indices->view, error))
        return NULL;
    if (type.rank == 0) {
        g_set_error(error, OW_ERROR, OW_ERROR_FORMAT, "it has no sizes");
        return NULL;
    }
    const int64_t count = values->view.count;
    /* CSR takes memory for each row, and a file can claim any number of those. */
    type.format = type.rank == 2 && type.dims[0] / 64 <= count + 64 ? OW_CSR : OW_COO;
    g_autofree int64_t *coords = ow_try_alloc(count, type.rank * sizeof *coords, error);
    if (!coords)
        return NULL;
    spread_indices(&type, &indices->view, count, coords);
    return ow_sparse_new_from_coo(&type, count, coords, values->view.data, OW_DUPLICATES_ERROR,
                                  error);
}

OwTensor *ow_onnx_read_tensor(OnnxReader *reader, OwReader body, bool sparse, OwError **error)
{
    return sparse ? read_sparse(reader, body, error) : read_dense(reader, body, error);
}

OwTensor *ow_onnx_tensor_of_bytes(GBytes *bytes, OwError **error)
{
    const OwDim size = (OwDim)g_bytes_get_size(bytes);
    const OwType type = ow_type_dense(OW_U8, 1, &size);
    return ow_tensor_new_from_bytes(&type, bytes, error);
}

static OwValue *read_opaque(OnnxReader *reader, OwReader body, OwError **error)
{
    OwMessage message;
    if (!ow_message_open(&message, &tensor_schema, body, error))
        return NULL;
    const Storage *storage = find_storage(&message, error);
    OwType shape = ow_type_dense(OW_U8, 0, NULL);
    if (!storage || !read_dims(&message, TENSOR_DIMS, &shape, error))
        return NULL;
    g_auto(OwAttrs) attrs = {0};
    ow_attrs_set_int(&attrs, ONNX_ATTR_DATA_TYPE, storage - storages);
    ow_attrs_set_ints(&attrs, ONNX_ATTR_DIMS, shape.dims, shape.rank);
    OwGraph *graph = reader->model->graph;
    OwValue *input = NULL;
    if (storage->field == TENSOR_STRINGS) {
        if (!ow_onnx_set_strings(&attrs, ONNX_ATTR_STRINGS, &message, TENSOR_STRINGS, error))
            return NULL;
    } else {
        g_autoptr(GBytes) data = read_data(reader, &message, storage, &shape, error);
        g_autoptr(OwTensor) bytes = data ? ow_onnx_tensor_of_bytes(data, error) : NULL;
        if (!bytes)
            return NULL;
        input = ow_graph_add_constant(graph, bytes);
    }
    OwNode *node = ow_graph_add_node(graph, ow_model_get_op(reader->model, storage->opaque), &input,
                                     input != NULL, &attrs, 1, error);
    return node ? node->out[0] : NULL;
}

OwValue *ow_onnx_read_constant(OnnxReader *reader, OwReader body, bool sparse, OwError **error)
{
    if (!ow_check_value_claim(reader->model, 2, error))
        return NULL;
    if (!sparse && !ow_onnx_is_plain_tensor(body))
        return read_opaque(reader, body, error);
    g_autoptr(OwTensor) tensor = ow_onnx_read_tensor(reader, body, sparse, error);
    return tensor ? ow_graph_add_constant(reader->model->graph, tensor) : NULL;
}
