/* Reads safetensors files. */
#include "frontends/tensors/safetensors.h"

#include "frontends/tensors/format.h"

#include <inttypes.h>
#include <json.h>
#include <string.h>

enum { LENGTH_SIZE = 8, MAX_JSON_DEPTH = 8 };

struct OwSafetensors {
    OwArchive archive; /* First. */
    json_object *header;
    GBytes *data;
};

static uint64_t claimed_length(const char *start)
{
    uint64_t length;
    memcpy(&length, start, sizeof length);
    return GUINT64_FROM_LE(length);
}

const char *ow_safetensors_peek_header(GBytes *bytes, size_t *length)
{
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    if (size <= LENGTH_SIZE || data[LENGTH_SIZE] != '{' || claimed_length(data) > G_MAXUINT32)
        return NULL;
    *length = MIN(claimed_length(data), size - LENGTH_SIZE);
    return data + LENGTH_SIZE;
}

const char *ow_safetensors_dtype_name(OwDtype dtype)
{
    static const char *const names[OW_BF16 + 1] = {
        [OW_F32] = "F32", [OW_U8] = "U8",   [OW_I8] = "I8",     [OW_U16] = "U16", [OW_I16] = "I16",
        [OW_I32] = "I32", [OW_I64] = "I64", [OW_BOOL] = "BOOL", [OW_F16] = "F16", [OW_F64] = "F64",
        [OW_U32] = "U32", [OW_U64] = "U64", [OW_BF16] = "BF16",
    };
    return names[dtype];
}

/* NULL unless `object` has such a member, of that type. */
static json_object *get_member(const json_object *object, const char *key, json_type type)
{
    json_object *member = NULL;
    json_object_object_get_ex(object, key, &member);
    return json_object_is_type(member, type) ? member : NULL;
}

/* Reads a list of at most `most` sizes, and gives their count, or -1. */
static int read_sizes(const json_object *entry, const char *key, int most, int64_t *sizes)
{
    const json_object *list = get_member(entry, key, json_type_array);
    if (!list || json_object_array_length(list) > (size_t)most)
        return -1;
    const int count = (int)json_object_array_length(list);
    for (int i = 0; i < count; i++) {
        const json_object *size = json_object_array_get_idx(list, (size_t)i);
        sizes[i] = json_object_get_int64(size);
        if (!json_object_is_type(size, json_type_int) || sizes[i] < 0)
            return -1;
    }
    return count;
}

static bool read_offsets(const json_object *entry, int64_t offsets[2])
{
    return read_sizes(entry, "data_offsets", 2, offsets) == 2 && offsets[0] <= offsets[1];
}

static json_object *parse_header(const char *text, size_t length, OwError **error)
{
    json_tokener *tokener = json_tokener_new_ex(MAX_JSON_DEPTH);
    if (!tokener)
        return ow_refuse(error, "there is not enough memory for the header");
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
    json_object *header = json_tokener_parse_ex(tokener, text, (int)length);
    const enum json_tokener_error cause = json_tokener_get_error(tokener);
    if (!header)
        g_set_error(error, OW_ERROR, OW_ERROR_FORMAT, "the header is not JSON at byte %zu: %s",
                    LENGTH_SIZE + json_tokener_get_parse_end(tokener),
                    cause == json_tokener_continue ? "it ends too soon"
                                                   : json_tokener_error_desc(cause));
    json_tokener_free(tokener);
    return header;
}

typedef struct Extent {
    int64_t start, end;
    const char *name;
} Extent;

static int compare_extents(const void *first, const void *second)
{
    const Extent *a = first, *b = second;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

/* The format has the arrays cover the data, without a gap or an overlap. */
static bool check_coverage(GArray *extents, uint64_t size, OwError **error)
{
    g_array_sort(extents, compare_extents);
    int64_t end = 0;
    for (guint i = 0; i < extents->len; i++) {
        const Extent *extent = &g_array_index(extents, Extent, i);
        if (extent->start != end)
            return ow_fail(error, OW_ERROR_FORMAT,
                           "'%s' starts at byte %" PRId64 " of the data, but the arrays before it "
                           "end at %" PRId64,
                           extent->name, extent->start, end);
        end = extent->end;
    }
    return (uint64_t)end == size ||
           ow_fail(error, OW_ERROR_FORMAT,
                   "the arrays take %" PRId64 " bytes, but the data has %" PRIu64, end, size);
}

static bool list_arrays(OwSafetensors *file, OwError **error)
{
    const uint64_t size = g_bytes_get_size(file->data);
    g_autoptr(GArray) extents = g_array_new(false, false, sizeof(Extent));
    json_object_iter item;
    json_object_object_foreachC(file->header, item)
    {
        int64_t offsets[2];
        if (strcmp(item.key, OW_SAFETENSORS_METADATA) == 0)
            continue;
        if (!read_offsets(item.val, offsets))
            return ow_fail(error, OW_ERROR_FORMAT, "'%s' has no valid data_offsets", item.key);
        if ((uint64_t)offsets[1] > size)
            return ow_fail(error, OW_ERROR_FORMAT,
                           "'%s' ends at byte %" PRId64 " of the data, of which there are only "
                           "%" PRIu64 "; the file may be cut short",
                           item.key, offsets[1], size);
        g_array_append_vals(extents, &(Extent){offsets[0], offsets[1], item.key}, 1);
        g_ptr_array_add(file->archive.names, item.key);
    }
    return check_coverage(extents, size, error);
}

static OwTensor *read_by_index(OwArchive *archive, size_t index, OwError **error)
{
    return ow_safetensors_read((OwSafetensors *)archive, archive->names->pdata[index], error);
}

static void free_archive(OwArchive *archive)
{
    ow_safetensors_free((OwSafetensors *)archive);
}

OwSafetensors *ow_safetensors_new(GBytes *bytes, OwError **error)
{
    size_t length;
    const char *text = ow_safetensors_peek_header(bytes, &length);
    if (!text)
        return ow_refuse(error, "this is not a safetensors file");
    if (length != claimed_length(text - LENGTH_SIZE))
        return ow_refuse(error, "the file is cut short within its header");
    if (length > OW_SAFETENSORS_MAX_HEADER)
        return ow_refuse(error, "the header is longer than the format's limit of 100 MB");
    g_autoptr(OwSafetensors) file = g_new0(OwSafetensors, 1);
    const size_t start = LENGTH_SIZE + length;
    file->archive = (OwArchive){g_ptr_array_new(), read_by_index, free_archive, NULL, 0};
    file->data = g_bytes_new_from_bytes(bytes, start, g_bytes_get_size(bytes) - start);
    file->header = parse_header(text, length, error);
    return file->header && list_arrays(file, error) ? g_steal_pointer(&file) : NULL;
}

void ow_safetensors_free(OwSafetensors *file)
{
    if (!file)
        return;
    json_object_put(file->header);
    g_ptr_array_unref(file->archive.names);
    g_bytes_unref(file->data);
    g_free(file);
}

const char *ow_safetensors_get_metadata(const OwSafetensors *file, const char *key)
{
    const json_object *metadata =
        get_member(file->header, OW_SAFETENSORS_METADATA, json_type_object);
    return json_object_get_string(get_member(metadata, key, json_type_string));
}

const GPtrArray *ow_safetensors_get_names(const OwSafetensors *file)
{
    return file->archive.names;
}

static bool read_type(const json_object *entry, OwType *type, OwError **error)
{
    OwDim dims[OW_MAX_RANK];
    const int rank = read_sizes(entry, "shape", OW_MAX_RANK, dims);
    const char *name = json_object_get_string(get_member(entry, "dtype", json_type_string));
    if (rank < 0 || !name)
        return ow_fail(error, OW_ERROR_FORMAT, "it needs a dtype and a shape of at most %d sizes",
                       OW_MAX_RANK);
    for (OwDtype dtype = OW_F32; dtype <= OW_BF16; dtype++) {
        if (g_strcmp0(ow_safetensors_dtype_name(dtype), name) == 0) {
            *type = ow_type_dense(dtype, rank, dims);
            return true;
        }
    }
    return ow_fail(error, OW_ERROR_UNSUPPORTED, "openwork does not read the element type %.40s",
                   name);
}

OwTensor *ow_safetensors_read(const OwSafetensors *file, const char *name, OwError **error)
{
    const json_object *entry = get_member(file->header, name, json_type_object);
    int64_t offsets[2], size;
    OwType type;
    if (strcmp(name, OW_SAFETENSORS_METADATA) == 0 || !read_offsets(entry, offsets))
        return ow_refuse(error, "the file lacks it");
    if (!read_type(entry, &type, error))
        return NULL;
    if (__builtin_mul_overflow(ow_type_count(&type), ow_dtype_size(type.dtype), &size) ||
        size != offsets[1] - offsets[0])
        return ow_refuse(error, "its shape does not fit its %" PRId64 " bytes",
                         offsets[1] - offsets[0]);
    g_autoptr(GBytes) bytes = g_bytes_new_from_bytes(file->data, (size_t)offsets[0], (size_t)size);
    return ow_tensor_new_from_bytes(&type, bytes, error);
}

static bool recognize(const char *path, GBytes *bytes)
{
    size_t length;
    (void)path;
    return ow_safetensors_peek_header(bytes, &length) != NULL;
}

static OwArchive *open_archive(GBytes *bytes, OwError **error)
{
    return (OwArchive *)ow_safetensors_new(bytes, error);
}

const OwTensorFormat ow_tensors_safetensors = {"safetensors", recognize, .open = open_archive};
