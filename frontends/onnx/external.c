/* Tensor data in other files, which must lie under the model's folder. */
#include "frontends/onnx/reader.h"

#include "frontends/beside.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

static bool resolve(const char *model, const char *location, char **path, char **resolved,
                    OwError **error)
{
    if (!model)
        return ow_fail(error, OW_ERROR_UNSUPPORTED,
                       "its data is in '%s', which a model in memory cannot reach; load the model "
                       "from its file",
                       location);
    g_auto(GStrv) parts = g_strsplit(location, "/", -1);
    if (!*location || g_path_is_absolute(location) ||
        g_strv_contains((const char *const *)parts, ".."))
        return ow_fail(error, OW_ERROR_FORMAT,
                       "its external data is at '%s', outside the model's folder; the location "
                       "must be a relative path without '..'",
                       location);
    g_autofree char *folder = g_path_get_dirname(model);
    *path = g_build_filename(folder, location, NULL);
    *resolved = realpath(*path, NULL);
    return *resolved ||
           ow_fail(error, OW_ERROR_IO,
                   "cannot open its external data, %s: %s; keep that file beside the model", *path,
                   g_strerror(errno));
}

/* Lends the file's bytes. Each file is mapped once, under however many locations. */
static GBytes *open_file(OnnxReader *reader, const char *location, OwError **error)
{
    g_autofree char *path = NULL, *resolved = NULL;
    if (!resolve(reader->source->path, location, &path, &resolved, error))
        return NULL;
    GBytes *bytes = g_hash_table_lookup(reader->files, resolved);
    if (bytes) {
        ow_source_announce(reader->source, path);
        return bytes;
    }
    bytes = ow_read_beside_model(reader->source, reader->source->path, path, error);
    if (!bytes)
        return NULL;
    g_hash_table_insert(reader->files, g_steal_pointer(&resolved), bytes);
    reader->external.held += g_bytes_get_size(bytes);
    if (!ow_is_lfs_pointer(bytes))
        return bytes;
    g_set_error(error, OW_ERROR, OW_ERROR_FORMAT,
                "its external data, %s, is a Git LFS pointer; fetch the file with `git lfs pull`",
                location);
    return NULL;
}

static bool read_count(const char *key, const char *text, uint64_t *count, OwError **error)
{
    return g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, count, NULL) ||
           ow_fail(error, OW_ERROR_FORMAT, "the %s of its external data, '%s', is not a size", key,
                   text);
}

static bool read_place(const OwMessage *tensor, char **location, uint64_t *offset, uint64_t *length,
                       OwError **error)
{
    for (OwRepeated each = ow_message_repeated(tensor, TENSOR_EXTERNAL); ow_repeated_next(&each);) {
        OwMessage entry;
        if (!ow_message_open(&entry, &ow_onnx_entry_schema, each.bytes, error))
            return false;
        const OwReader *key = &entry.fields[ENTRY_KEY].bytes;
        g_autofree char *text = ow_message_dup_text(&entry, ENTRY_VALUE, error);
        if (!text ||
            (ow_reader_equals(key, "offset") && !read_count("offset", text, offset, error)) ||
            (ow_reader_equals(key, "length") && !read_count("length", text, length, error)))
            return false;
        if (ow_reader_equals(key, "location")) {
            g_free(*location);
            *location = g_steal_pointer(&text);
        }
    }
    return *location || ow_fail(error, OW_ERROR_FORMAT, "its external data has no location");
}

GBytes *ow_onnx_read_external(OnnxReader *reader, const OwMessage *tensor, size_t size,
                              OwError **error)
{
    g_autofree char *location = NULL;
    uint64_t offset = 0, length = size;
    if (!read_place(tensor, &location, &offset, &length, error))
        return NULL;
    GBytes *file = open_file(reader, location, error);
    if (!file)
        return NULL;
    if (length != size && length != 0) {
        g_set_error(error, OW_ERROR, OW_ERROR_FORMAT,
                    "its shape needs %zu bytes, but its external data has the length %" PRIu64,
                    size, length);
        return NULL;
    }
    OwReader rest = ow_reader_of(file), part;
    if (!ow_reader_slice(&rest, "its offset", offset, 1, &part, error) ||
        !ow_reader_slice(&rest, "its data", size, 1, &part, error)) {
        g_prefix_error(error, "%s: ", location);
        return NULL;
    }
    return ow_check_shared_claim(&reader->external, size, error) ? ow_reader_to_bytes(&part, file)
                                                                 : NULL;
}
