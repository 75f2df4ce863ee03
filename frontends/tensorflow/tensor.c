/* Element types, shapes and tensors. */
#include "frontends/tensorflow/reader.h"

#include "ir/claims.h"

/* A few bytes can claim a tensor of any size, since the last listed value fills the rest. */
static const uint64_t max_filled = OW_MAX_CLAIMED_ELEMENTS;

static const struct {
    const char *name;
    OwDtype dtype;
    int field;
} dtypes[] = {
    [1] = {"float", OW_F32, TENSOR_FLOATS},
    [2] = {"double", OW_F64, TENSOR_DOUBLES},
    [3] = {"int32", OW_I32, TENSOR_INTS},
    [4] = {"uint8", OW_U8, TENSOR_INTS},
    [5] = {"int16", OW_I16, TENSOR_INTS},
    [6] = {"int8", OW_I8, TENSOR_INTS},
    [7] = {.name = "string"},
    [8] = {.name = "complex64"},
    [9] = {"int64", OW_I64, TENSOR_INT64S},
    [10] = {"bool", OW_BOOL, TENSOR_BOOLS},
    [11] = {.name = "qint8"},
    [12] = {.name = "quint8"},
    [13] = {.name = "qint32"},
    [14] = {"bfloat16", OW_BF16, TENSOR_HALVES},
    [15] = {.name = "qint16"},
    [16] = {.name = "quint16"},
    [17] = {"uint16", OW_U16, TENSOR_INTS},
    [18] = {.name = "complex128"},
    [19] = {"half", OW_F16, TENSOR_HALVES},
    [20] = {.name = "resource"},
    [21] = {.name = "variant"},
    [22] = {"uint32", OW_U32, TENSOR_UINT32S},
    [23] = {"uint64", OW_U64, TENSOR_UINT64S},
};

static const OwSchema shape_schema = {
    "a shape", {[SHAPE_DIM] = OW_FIELD_BYTES, [SHAPE_UNKNOWN_RANK] = OW_FIELD_VARINT}};
static const OwSchema dim_schema = {"a size", {[DIM_SIZE] = OW_FIELD_VARINT}};
static const OwSchema tensor_schema = {"a tensor",
                                       {[TENSOR_DTYPE] = OW_FIELD_VARINT,
                                        [TENSOR_SHAPE] = OW_FIELD_BYTES,
                                        [TENSOR_CONTENT] = OW_FIELD_BYTES,
                                        [TENSOR_FLOATS] = OW_FIELD_FIXED32,
                                        [TENSOR_DOUBLES] = OW_FIELD_FIXED64,
                                        [TENSOR_INTS] = OW_FIELD_VARINT,
                                        [TENSOR_STRINGS] = OW_FIELD_BYTES,
                                        [TENSOR_INT64S] = OW_FIELD_VARINT,
                                        [TENSOR_BOOLS] = OW_FIELD_VARINT,
                                        [TENSOR_HALVES] = OW_FIELD_VARINT,
                                        [TENSOR_UINT32S] = OW_FIELD_VARINT,
                                        [TENSOR_UINT64S] = OW_FIELD_VARINT}};

/* A reference to a type has its code plus 100. */
static size_t row_of(uint64_t code)
{
    code -= code > 100 ? 100 : 0;
    return code < G_N_ELEMENTS(dtypes) ? (size_t)code : 0;
}

OwDtype ow_tf_dtype(uint64_t code)
{
    return dtypes[row_of(code)].dtype;
}

const char *ow_tf_dtype_name(uint64_t code)
{
    return row_of(code) ? dtypes[row_of(code)].name : "";
}

bool ow_tf_read_shape(OwReader shape, OwType *type, OwError **error)
{
    OwMessage message, dim;
    if (!ow_message_open(&message, &shape_schema, shape, error))
        return false;
    if (message.fields[SHAPE_DIM].count > OW_MAX_RANK)
        return ow_fail(error, OW_ERROR_UNSUPPORTED, "a shape has more than %d axes", OW_MAX_RANK);
    type->rank = 0;
    for (OwRepeated walk = ow_message_repeated(&message, SHAPE_DIM); ow_repeated_next(&walk);) {
        if (!ow_message_open(&dim, &dim_schema, walk.bytes, error))
            return false;
        const int64_t size = (int64_t)dim.fields[DIM_SIZE].number;
        type->dims[type->rank++] = size < 0 ? OW_DIM_UNKNOWN : size;
    }
    if (message.fields[SHAPE_UNKNOWN_RANK].number)
        type->rank = OW_RANK_UNKNOWN;
    return true;
}

/* Floats are listed as their bits, so every type is stored as an integer of its size. */
static void store_listed(const OwView *view, OwRepeated walk)
{
    const OwDtype by_size[] = {[1] = OW_U8, [2] = OW_U16, [4] = OW_U32, [8] = OW_I64};
    const OwDtype dtype = view->type.dtype;
    const OwDtype bits = dtype == OW_BOOL ? OW_BOOL : by_size[ow_dtype_size(dtype)];
    for (int64_t i = 0; i < view->count; i++) {
        ow_repeated_next(&walk);
        ow_store_int(bits, view->data, i, (int64_t)walk.number);
    }
}

static OwTensor *read_listed(TfReader *reader, const OwType *type, OwRepeated walk, OwError **error)
{
    const uint64_t count = (uint64_t)ow_type_count(type);
    if (walk.left > count) {
        g_set_error(error, OW_ERROR, OW_ERROR_FORMAT,
                    "a tensor lists more values than its shape has room for");
        return NULL;
    }
    if (count - walk.left > max_filled - reader->n_filled) {
        g_set_error(error, OW_ERROR, OW_ERROR_LIMIT,
                    "the constants claim more than %" G_GUINT64_FORMAT
                    " elements that the file does not hold; make such a tensor with tf.fill",
                    max_filled);
        return NULL;
    }
    reader->n_filled += count - walk.left;
    OwTensor *tensor = ow_tensor_new(type, 0, NULL, error);
    if (tensor)
        store_listed(&tensor->view, walk);
    return tensor;
}

bool ow_tf_read_tensor(TfReader *reader, OwReader bytes, OwTensor **tensor, OwError **error)
{
    OwMessage message;
    *tensor = NULL;
    if (!ow_message_open(&message, &tensor_schema, bytes, error))
        return false;
    const size_t row = row_of(message.fields[TENSOR_DTYPE].number);
    OwType type = {.dtype = dtypes[row].dtype};
    if (type.dtype == OW_DTYPE_UNKNOWN)
        return true;
    if (!ow_tf_read_shape(message.fields[TENSOR_SHAPE].bytes, &type, error))
        return false;
    if (ow_type_count(&type) < 0)
        return ow_fail(error, OW_ERROR_FORMAT, "a tensor's shape is unknown, or too large");
    const OwReader *content = &message.fields[TENSOR_CONTENT].bytes;
    g_autoptr(GBytes) raw = content->left ? ow_reader_to_bytes(content, reader->file) : NULL;
    *tensor =
        raw ? ow_tensor_new_from_bytes(&type, raw, error)
            : read_listed(reader, &type, ow_message_repeated(&message, dtypes[row].field), error);
    return *tensor != NULL;
}

GPtrArray *ow_tf_read_strings(OwReader bytes, OwError **error)
{
    OwMessage message;
    if (!ow_message_open(&message, &tensor_schema, bytes, error))
        return NULL;
    g_autoptr(GPtrArray) strings = g_ptr_array_new_with_free_func(g_free);
    for (OwRepeated walk = ow_message_repeated(&message, TENSOR_STRINGS);
         ow_repeated_next(&walk);) {
        char *text = ow_reader_to_text(&walk.bytes, "a string", error);
        if (!text)
            return NULL;
        g_ptr_array_add(strings, text);
    }
    return g_steal_pointer(&strings);
}
