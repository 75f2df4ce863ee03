/* A .params file: a list of arrays, dense or sparse, and then their names. */
#include "frontends/mxnet/reader.h"

#include "frontends/wire/reader.h"
#include "ir/sparse.h"

static const uint64_t magic_v1 = 0xF993FAC8, magic_v2 = 0xF993FAC9, magic_v3 = 0xF993FACA;
typedef enum Storage { DENSE, ROW_SPARSE, CSR } Storage;

typedef struct Part {
    OwType type;
    OwReader bytes;
} Part;

/* Where an array lies. Nothing is aligned, so it is read only on demand. */
typedef struct Array {
    Storage storage;
    OwType type; /* Of unknown rank for an entry that holds no array. */
    Part data;
    Part indices[2]; /* The stored rows; or indptr and the columns. */
} Array;

typedef struct Params {
    OwArchive archive;
    GBytes *file;
    GArray *starts; /* Of OwReader: the bytes from each array on. */
} Params;

OwDtype ow_mx_dtype(int64_t code)
{
    static const OwDtype dtypes[] = {OW_F32,  OW_F64, OW_F16, OW_U8,  OW_I32, OW_I8,  OW_I64,
                                     OW_BOOL, OW_I16, OW_U16, OW_U32, OW_U64, OW_BF16};
    return code >= 0 && code < (int64_t)G_N_ELEMENTS(dtypes) ? dtypes[code] : OW_DTYPE_UNKNOWN;
}

static bool fail_field(const OwReader *reader, const char *field, uint64_t number, OwError **error)
{
    return ow_fail(error, OW_ERROR_FORMAT,
                   "before byte %zu: %" G_GUINT64_FORMAT " is not a valid %s",
                   ow_reader_offset(reader), number, field);
}

static bool read_sizes(OwReader *reader, uint64_t rank, size_t width, OwType *type, OwError **error)
{
    if (rank > OW_MAX_RANK && rank != UINT32_MAX)
        return fail_field(reader, "rank", rank, error);
    type->rank = rank == UINT32_MAX ? OW_RANK_UNKNOWN : (int32_t)rank;
    for (int i = 0; i < type->rank; i++) {
        uint64_t size = 0;
        if (!ow_reader_uint(reader, "size", width, &size, error))
            return false;
        if (size > INT64_MAX)
            return fail_field(reader, "size", size, error);
        type->dims[i] = (OwDim)size;
    }
    return true;
}

static bool read_shape(OwReader *reader, OwType *type, OwError **error)
{
    uint64_t rank = 0;
    return ow_reader_uint(reader, "rank", 4, &rank, error) &&
           read_sizes(reader, rank, 8, type, error);
}

static bool read_dtype(OwReader *reader, OwType *type, OwError **error)
{
    uint64_t code = 0;
    if (!ow_reader_uint(reader, "element type", 4, &code, error))
        return false;
    type->dtype = ow_mx_dtype((int64_t)code);
    return type->dtype != OW_DTYPE_UNKNOWN || fail_field(reader, "element type", code, error);
}

static bool read_bytes(OwReader *reader, Part *part, OwError **error)
{
    return ow_reader_slice(reader, "data", (uint64_t)ow_type_count(&part->type),
                           ow_dtype_size(part->type.dtype), &part->bytes, error);
}

/* The first word tells the version; in the oldest it is the rank. */
static bool read_shapes(OwReader *reader, Array *array, OwError **error)
{
    uint64_t first = 0, storage = DENSE;
    if (!ow_reader_uint(reader, "version", 4, &first, error))
        return false;
    if ((first == magic_v2 || first == magic_v3) &&
        !ow_reader_uint(reader, "storage type", 4, &storage, error))
        return false;
    if (storage > CSR)
        return fail_field(reader, "storage type", storage, error);
    array->storage = (Storage)storage;
    if (storage != DENSE && !read_shape(reader, &array->data.type, error))
        return false;
    const bool has_magic = first >= magic_v1 && first <= magic_v3;
    if (!(has_magic ? read_shape(reader, &array->type, error)
                    : read_sizes(reader, first, 4, &array->type, error)))
        return false;
    if (array->type.rank == 0 && first != magic_v3)
        array->type.rank = OW_RANK_UNKNOWN;
    if (storage == DENSE)
        array->data.type = array->type;
    return true;
}

static bool locate_array(OwReader *reader, Array *array, OwError **error)
{
    *array = (Array){0};
    uint64_t device = 0;
    if (!read_shapes(reader, array, error))
        return false;
    if (array->type.rank == OW_RANK_UNKNOWN)
        return true;
    if (!ow_reader_uint(reader, "device", 8, &device, error) ||
        !read_dtype(reader, &array->type, error))
        return false;
    array->data.type.dtype = array->type.dtype;
    const size_t n_indices = array->storage;
    for (size_t i = 0; i < n_indices; i++)
        if (!read_dtype(reader, &array->indices[i].type, error) ||
            !read_shape(reader, &array->indices[i].type, error))
            return false;
    if (!read_bytes(reader, &array->data, error))
        return false;
    for (size_t i = 0; i < n_indices; i++)
        if (!read_bytes(reader, &array->indices[i], error))
            return false;
    return true;
}

static OwTensor *read_part(const Params *params, const Part *part, OwError **error)
{
    g_autoptr(GBytes) bytes = ow_reader_to_bytes(&part->bytes, params->file);
    return ow_tensor_new_from_bytes(&part->type, bytes, error);
}

static int64_t index_at(const OwTensor *indices, int64_t i)
{
    return ow_load_int(indices->view.type.dtype, indices->view.data, i);
}

static bool place_rows(const OwType *type, const OwTensor *rows, int64_t count, int64_t *coords)
{
    const OwType row = ow_type_dense(type->dtype, type->rank - 1, type->dims + 1);
    const int64_t width = ow_type_count(&row);
    if (count > 0 && (width <= 0 || count % width != 0 || count / width != rows->view.count))
        return false;
    for (int64_t i = 0; i < count; i++) {
        int64_t rest = i;
        for (int axis = type->rank - 1; axis > 0; rest /= type->dims[axis--])
            coords[axis * count + i] = rest % type->dims[axis];
        coords[i] = index_at(rows, rest);
    }
    return true;
}

/* An array without entries may have no indptr at all. */
static bool place_entries(const OwType *type, const OwTensor *indptr, const OwTensor *columns,
                          int64_t count, int64_t *coords)
{
    if (type->rank != 2 || columns->view.count != count ||
        (count > 0 && indptr->view.count - 1 != type->dims[0]))
        return false;
    int64_t entry = 0;
    for (int64_t row = 0; row + 1 < indptr->view.count; row++) {
        const int64_t end = index_at(indptr, row + 1);
        if (index_at(indptr, row) != entry || end > count)
            return false;
        for (; entry < end; entry++) {
            coords[entry] = row;
            coords[count + entry] = index_at(columns, entry);
        }
    }
    return entry == count;
}

static OwTensor *read_sparse(Params *params, const Array *array, const OwTensor *data,
                             OwError **error)
{
    const int64_t count = data->view.count;
    OwType type = array->type;
    if (type.rank < 1)
        return ow_refuse(error, "a sparse array has no axes");
    g_autoptr(OwTensor) first = read_part(params, &array->indices[0], error);
    g_autoptr(OwTensor) second =
        first ? read_part(params, &array->indices[array->storage - 1], error) : NULL;
    g_autofree int64_t *coords =
        second ? ow_try_alloc(count, type.rank * sizeof *coords, error) : NULL;
    if (!coords)
        return NULL;
    if (!(array->storage == CSR ? place_entries(&type, first, second, count, coords)
                                : place_rows(&type, first, count, coords)))
        return ow_refuse(error,
                         "the indices of a sparse array do not fit its shape and its values");
    if (type.rank == 2)
        return ow_matrix_new_from_entries(type.dtype, type.dims, count, coords, data->view.data,
                                          &params->archive.claimed, error);
    type.format = OW_COO;
    return ow_sparse_new_from_coo(&type, count, coords, data->view.data, OW_DUPLICATES_ADD, error);
}

static OwTensor *read_array(OwArchive *archive, size_t index, OwError **error)
{
    Params *params = (Params *)archive;
    OwReader reader = g_array_index(params->starts, OwReader, index);
    Array array;
    if (!locate_array(&reader, &array, error))
        return NULL;
    if (array.type.rank == OW_RANK_UNKNOWN)
        return ow_refuse(error, "the entry holds no array");
    g_autoptr(OwTensor) data = read_part(params, &array.data, error);
    return data && array.storage != DENSE ? read_sparse(params, &array, data, error)
                                          : g_steal_pointer(&data);
}

static void params_free(OwArchive *archive)
{
    Params *params = (Params *)archive;
    g_ptr_array_unref(archive->names);
    g_array_unref(params->starts);
    g_bytes_unref(params->file);
    g_free(params);
}

static char *read_name(OwReader *reader, OwError **error)
{
    uint64_t length = 0;
    OwReader text;
    if (!ow_reader_uint(reader, "length of a name", 8, &length, error) ||
        !ow_reader_slice(reader, "name", length, 1, &text, error))
        return NULL;
    return ow_reader_to_text(&text, "name", error);
}

/* There is no directory, and the names come last. Arrays without names go by their numbers. */
static bool read_directory(Params *params, OwError **error)
{
    OwReader reader = ow_reader_of(params->file), header;
    uint64_t count = 0, n_names = 0;
    if (!ow_reader_slice(&reader, "header", 2, 8, &header, error) ||
        !ow_reader_uint(&reader, "count of arrays", 8, &count, error))
        return false;
    for (uint64_t i = 0; i < count; i++) {
        Array array;
        g_array_append_val(params->starts, reader);
        if (!locate_array(&reader, &array, error))
            return false;
    }
    if (!ow_reader_uint(&reader, "count of names", 8, &n_names, error))
        return false;
    if (n_names != 0 && n_names != count)
        return fail_field(&reader, "count of names", n_names, error);
    for (uint64_t i = 0; i < count; i++) {
        char *name = n_names ? read_name(&reader, error) : g_strdup_printf("%" G_GUINT64_FORMAT, i);
        if (!name)
            return false;
        g_ptr_array_add(params->archive.names, name);
    }
    return true;
}

static OwArchive *open_params(GBytes *bytes, OwError **error)
{
    Params *params = g_new(Params, 1);
    *params = (Params){{g_ptr_array_new_with_free_func(g_free), read_array, params_free, NULL, 0},
                       g_bytes_ref(bytes),
                       g_array_new(FALSE, FALSE, sizeof(OwReader))};
    if (read_directory(params, error))
        return &params->archive;
    params_free(&params->archive);
    return NULL;
}

/* A safetensors file whose header has 0x112 bytes starts alike, but goes on with a brace. */
static bool recognize(const char *path G_GNUC_UNUSED, GBytes *bytes)
{
    return ow_file_has(bytes, 0, OW_MAGIC("\x12\x01\0\0\0\0\0\0\0"));
}

const OwTensorFormat ow_tensors_mxnet = {
    .name = "mxnet", .recognize = recognize, .open = open_params};
