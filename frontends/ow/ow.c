/* Reads .ow and .owt files. */
#include "frontends/ow/ow.h"

#include "frontends/ow/layout.h"
#include "frontends/tensors/format.h"
#include "frontends/tensors/safetensors.h"
#include "ir/sparse.h"
#include "ir/text.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

typedef struct Store {
    OwTextStore base; /* First. */
    const OwSafetensors *file;
    GHashTable *tensors; /* By key, so that those which were shared stay so. */
} Store;

uint32_t ow_checksum_contents(const void *data, size_t size)
{
    return (uint32_t)crc32_z(0, data, size);
}

uint32_t ow_checksum_part(uint32_t contents, const char *name)
{
    return (uint32_t)crc32_z(contents, (const Bytef *)name, strlen(name));
}

char *ow_checksum_to_string(uint32_t checksum)
{
    return g_strdup_printf("%08" PRIx32, checksum);
}

static OwTensor *read_array(const OwSafetensors *file, const char *key, const char *suffix,
                            OwError **error)
{
    g_autofree char *name = g_strconcat(key, suffix, NULL);
    OwTensor *array = ow_safetensors_read(file, name, error);
    if (!array)
        g_prefix_error(error, "array '%s': ", name);
    return array;
}

static OwTensor *read_indices(const Store *store, const char *key, const char *suffix,
                              int64_t length, OwIndexArray *indices, OwError **error)
{
    g_autoptr(OwTensor) array = read_array(store->file, key, suffix, error);
    if (!array)
        return NULL;
    const OwDtype dtype = array->view.type.dtype;
    if (ow_dtype_is_signed(dtype) || array->view.count != length)
        return ow_refuse(error, "the array '%s%s' must hold %" PRId64 " unsigned integers", key,
                         suffix, length);
    *indices = (OwIndexArray){array->view.data, (int32_t)ow_dtype_size(dtype)};
    return g_steal_pointer(&array);
}

/* Whether the lengths of the index arrays can be computed. */
static bool is_countable(const OwView *view)
{
    const OwType *type = &view->type;
    if (type->format == OW_COO)
        return true;
    OwType lines = *type;
    lines.dims[type->rank - (type->format == OW_CSC ? 2 : 1)] = 2;
    return ow_type_count(&lines) >= 0 &&
           (type->format != OW_BSR ||
            view->count % ((int64_t)type->block[0] * type->block[1]) == 0);
}

static OwTensor *read_sparse(const Store *store, const char *key, const OwType *type,
                             OwError **error)
{
    g_autoptr(OwTensor) values = read_array(store->file, key, OW_SUFFIX_VALUES, error);
    if (!values)
        return NULL;
    OwView view = {.type = *type, .count = values->view.count, .data = values->view.data};
    if (values->view.type.dtype != type->dtype || !is_countable(&view))
        return ow_refuse(error, "the array '%s" OW_SUFFIX_VALUES "' does not fit the graph", key);
    g_autoptr(OwTensor) indices = read_indices(store, key, OW_SUFFIX_INDICES,
                                               ow_view_indices_length(&view), &view.indices, error);
    if (!indices)
        return NULL;
    g_autoptr(OwTensor) indptr = NULL;
    if (type->format != OW_COO &&
        !(indptr = read_indices(store, key, OW_SUFFIX_INDPTR, ow_view_indptr_length(&view),
                                &view.indptr, error)))
        return NULL;
    g_autoptr(OwTensor) tensor = ow_tensor_new_from_view(
        &view, values->data_owner, indptr ? indptr->data_owner : NULL, indices->data_owner);
    g_autoptr(OwTensor) canonical = ow_sparse_canonicalize(tensor, error);
    if (!canonical)
        g_prefix_error(error, "tensor '%s': ", key);
    else if (canonical != tensor)
        return ow_refuse(error, "the entries of '%s' are out of order, so the file is damaged",
                         key);
    return g_steal_pointer(&canonical);
}

static OwTensor *get_tensor(OwTextStore *base, const char *key, const OwType *type, OwError **error)
{
    const Store *store = (Store *)base;
    OwTensor *tensor = g_hash_table_lookup(store->tensors, key);
    if (!tensor) {
        tensor = ow_type_is_sparse(type) ? read_sparse(store, key, type, error)
                                         : read_array(store->file, key, "", error);
        if (!tensor)
            return NULL;
        g_hash_table_insert(store->tensors, g_strdup(key), tensor);
    }
    if (!ow_types_equal(&tensor->view.type, type))
        return ow_refuse(error, "the array '%s' does not fit the graph", key);
    return ow_tensor_ref(tensor);
}

static OwSafetensors *open_file(GBytes *bytes, OwError **error)
{
    g_autoptr(OwSafetensors) file = ow_safetensors_new(bytes, error);
    if (!file)
        return NULL;
    const char *version = ow_safetensors_get_metadata(file, OW_KEY_VERSION);
    if (version && strcmp(version, OW_FILE_VERSION) != 0) {
        g_set_error(error, OW_ERROR, OW_ERROR_UNSUPPORTED,
                    "this is version %.20s of the .ow format, and this openwork reads version "
                    "%s; upgrade openwork",
                    version, OW_FILE_VERSION);
        return NULL;
    }
    if (!version || !ow_safetensors_get_metadata(file, OW_KEY_GRAPH))
        return ow_refuse(error, "this safetensors file holds no graph, so it is not a .ow file");
    return g_steal_pointer(&file);
}

static bool recognize_ow(const OwSource *source)
{
    static const char mark[] = "\"" OW_KEY_VERSION "\"";
    size_t length;
    const char *header = source->bytes ? ow_safetensors_peek_header(source->bytes, &length) : NULL;
    return header && memmem(header, length, mark, strlen(mark));
}

static OwModel *read_ow(const OwSource *source, OwError **error)
{
    g_autoptr(OwSafetensors) file = open_file(source->bytes, error);
    if (!file)
        return NULL;
    g_autoptr(GHashTable) tensors =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)ow_tensor_unref);
    Store store = {.base.get = get_tensor, .file = file, .tensors = tensors};
    const char *graph = ow_safetensors_get_metadata(file, OW_KEY_GRAPH);
    OwModel *model = ow_model_new_from_text_full(graph, strlen(graph), &store.base, error);
    if (!model)
        g_prefix_error(error, "in its graph, at ");
    return model;
}

bool ow_verify_checksum(GBytes *bytes, OwError **error)
{
    g_autoptr(OwSafetensors) file = open_file(bytes, error);
    if (!file)
        return false;
    const char *graph = ow_safetensors_get_metadata(file, OW_KEY_GRAPH);
    uint32_t sum = ow_checksum_part(ow_checksum_contents(graph, strlen(graph)), OW_KEY_GRAPH);
    const GPtrArray *names = ow_safetensors_get_names(file);
    for (size_t i = 0; i < names->len; i++) {
        g_autoptr(OwTensor) array = read_array(file, names->pdata[i], "", error);
        if (!array)
            return false;
        sum += ow_checksum_part(ow_checksum_contents(array->view.data, ow_view_bytes(&array->view)),
                                names->pdata[i]);
    }
    const char *stated = ow_safetensors_get_metadata(file, OW_KEY_CHECKSUM);
    g_autofree char *actual = ow_checksum_to_string(sum);
    return g_strcmp0(stated, actual) == 0 ||
           ow_fail(error, OW_ERROR_FORMAT,
                   "the contents have the checksum %s, but were saved with %.8s; the file is "
                   "damaged, so copy or make it again",
                   actual, stated ? stated : "none");
}

static bool recognize_owt(const OwSource *source)
{
    size_t size;
    if (!source->bytes)
        return false;
    const char *text = g_bytes_get_data(source->bytes, &size);
    return ow_looks_like_text_form(text, size) ||
           (source->path && g_str_has_suffix(source->path, ".owt"));
}

static OwModel *read_owt(const OwSource *source, OwError **error)
{
    size_t size;
    const char *text = g_bytes_get_data(source->bytes, &size);
    return ow_model_new_from_text(text, size, error);
}

const OwFrontend ow_frontend_ow = {.name = "ow", .recognize = recognize_ow, .read = read_ow};
const OwFrontend ow_frontend_owt = {.name = "owt", .recognize = recognize_owt, .read = read_owt};
