/* Reads .npz files: ZIP archives of .npy arrays. */
#include "frontends/tensors/format.h"
#include "frontends/tensors/npy.h"

#include <string.h>
#include <zip.h>

typedef struct Npz {
    OwArchive archive; /* First. */
    GBytes *bytes;
    zip_t *zip;
    GArray *entries; /* For each array, its index in the ZIP archive. */
} Npz;

static bool recognize(const char *path, GBytes *bytes)
{
    (void)path;
    return ow_file_has(bytes, 0, OW_MAGIC("PK\3\4")) || ow_file_has(bytes, 0, OW_MAGIC("PK\5\6"));
}

static bool read_exactly(zip_file_t *file, GBytes *buffer, size_t size, OwError **error)
{
    char *data = (char *)g_bytes_get_data(buffer, NULL), extra;
    size_t done = 0;
    zip_int64_t step = 1;
    while (done < size && (step = zip_fread(file, data + done, MIN(size - done, G_MAXINT))) > 0)
        done += (size_t)step;
    /* libzip compares the checksum once it has met the end. */
    if (done == size && (step = zip_fread(file, &extra, 1)) == 0)
        return true;
    return ow_fail(error, OW_ERROR_FORMAT, "it is damaged: %s",
                   step < 0 ? zip_file_strerror(file) : "its size is not the one listed");
}

static GBytes *extract(const Npz *npz, zip_uint64_t entry, OwError **error)
{
    enum { BEST_DEFLATE_RATIO = 1032 };
    zip_stat_t stat;
    if (zip_stat_index(npz->zip, entry, 0, &stat) != 0)
        return ow_refuse(error, "it is damaged: %s", zip_strerror(npz->zip));
    if (stat.size / BEST_DEFLATE_RATIO > stat.comp_size)
        return ow_refuse(error, "it is listed as larger than the archive can hold");
    if (stat.size > ow_inflation_limit(stat.comp_size)) {
        g_autofree char *size = ow_format_bytes((double)stat.size);
        g_set_error(error, OW_ERROR, OW_ERROR_LIMIT,
                    "it inflates to %s, which is past the limit; save it without compression",
                    size);
        return NULL;
    }
    g_autoptr(GBytes) buffer = ow_buffer_new(NULL, stat.size, 1, error);
    if (!buffer)
        return NULL;
    zip_file_t *file = zip_fopen_index(npz->zip, entry, 0);
    if (!file)
        return ow_refuse(error, "it cannot be read: %s", zip_strerror(npz->zip));
    const bool complete = read_exactly(file, buffer, stat.size, error);
    zip_fclose(file);
    return complete ? g_bytes_new_from_bytes(buffer, 0, stat.size) : NULL;
}

static OwTensor *read_array(OwArchive *archive, size_t index, OwError **error)
{
    const Npz *npz = (Npz *)archive;
    g_autoptr(GBytes) bytes = extract(npz, g_array_index(npz->entries, zip_uint64_t, index), error);
    const bool with_text = g_str_has_suffix(archive->names->pdata[index], "format");
    return bytes ? ow_npy_read(bytes, with_text, error) : NULL;
}

static void free_archive(OwArchive *archive)
{
    Npz *npz = (Npz *)archive;
    if (npz->zip)
        zip_discard(npz->zip);
    g_array_unref(npz->entries);
    g_ptr_array_unref(archive->names);
    g_bytes_unref(npz->bytes);
    g_free(npz);
}

static bool open_zip(Npz *npz, OwError **error)
{
    size_t size;
    const void *data = g_bytes_get_data(npz->bytes, &size);
    zip_error_t cause;
    zip_error_init(&cause);
    zip_source_t *source = zip_source_buffer_create(data, size, 0, &cause);
    npz->zip = source ? zip_open_from_source(source, ZIP_RDONLY, &cause) : NULL;
    if (!npz->zip) {
        zip_source_free(source);
        g_set_error(error, OW_ERROR, OW_ERROR_FORMAT, "the archive is damaged or cut short: %s",
                    zip_error_strerror(&cause));
    }
    zip_error_fini(&cause);
    return npz->zip != NULL;
}

/* Members that share their bytes would each inflate up to the limit. */
static bool check_overlap(const Npz *npz, OwError **error)
{
    uint64_t left = g_bytes_get_size(npz->bytes);
    for (guint i = 0; i < npz->entries->len; i++) {
        zip_stat_t stat;
        if (zip_stat_index(npz->zip, g_array_index(npz->entries, zip_uint64_t, i), 0, &stat) == 0 &&
            __builtin_sub_overflow(left, stat.comp_size, &left))
            return ow_fail(error, OW_ERROR_FORMAT,
                           "the archive is damaged: its arrays overlap, or are larger than it");
    }
    return true;
}

static bool list_arrays(Npz *npz, OwError **error)
{
    const zip_int64_t count = zip_get_num_entries(npz->zip, 0);
    for (zip_uint64_t entry = 0; (zip_int64_t)entry < count; entry++) {
        const char *name = zip_get_name(npz->zip, entry, 0);
        if (name && g_str_has_suffix(name, "data.pkl"))
            return ow_fail(error, OW_ERROR_FORMAT, "%s", ow_pickle_advice);
        if (name && strcmp(name, "xl/workbook.xml") == 0)
            return ow_fail(error, OW_ERROR_FORMAT, "this is a spreadsheet; save it as CSV");
        if (name && g_str_has_suffix(name, ".npy")) {
            g_ptr_array_add(npz->archive.names, g_strndup(name, strlen(name) - strlen(".npy")));
            g_array_append_val(npz->entries, entry);
        }
    }
    return count == 0 || npz->entries->len > 0 ||
           ow_fail(error, OW_ERROR_FORMAT, "this ZIP archive holds no .npy array; unpack it");
}

static OwArchive *open_archive(GBytes *bytes, OwError **error)
{
    Npz *npz = g_new(Npz, 1);
    *npz = (Npz){
        .archive = {g_ptr_array_new_with_free_func(g_free), read_array, free_archive, NULL, 0},
        .bytes = g_bytes_ref(bytes),
        .entries = g_array_new(false, false, sizeof(zip_uint64_t)),
    };
    if (open_zip(npz, error) && list_arrays(npz, error) && check_overlap(npz, error))
        return &npz->archive;
    free_archive(&npz->archive);
    return NULL;
}

const OwTensorFormat ow_tensors_npz = {"npz", recognize, .open = open_archive};
