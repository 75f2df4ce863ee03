/* Opens a file of tensors: finds its format, and a tensor by its key. */
#include "frontends/tensors/format.h"
#include "frontends/tensors/lines.h"
#include "ir/claims.h"
#include "ir/sparse.h"

#include <string.h>

struct OwTensorFile {
    char *path;
    GBytes *bytes;
    const OwTensorFormat *format;
    OwArchive *archive; /* NULL if the file is a single tensor. */
    GPtrArray *keys;
};

/* Tables come last, since they have no mark of their own. */
static const OwTensorFormat *const formats[] = {
    &ow_tensors_npy, &ow_tensors_npz,  &ow_tensors_mxnet, &ow_tensors_safetensors,
    &ow_tensors_mtx, &ow_tensors_smtx, &ow_tensors_table,
};

const char ow_pickle_advice[] =
    "this is a pickle, as torch.save writes, and reading one would run code from it; load it in "
    "Python and save a tensor t with numpy.savez('t.npz', t.numpy()), or a sparse one with "
    "scipy.sparse.save_npz";

bool ow_path_has_extension(const char *path, const char *extension)
{
    g_autofree char *name = g_ascii_strdown(path ? path : "", -1);
    if (g_str_has_suffix(name, ".gz"))
        name[strlen(name) - 3] = '\0';
    return g_str_has_suffix(name, extension);
}

OwTensor *ow_matrix_new_from_entries(OwDtype dtype, const OwDim dims[2], int64_t count,
                                     const int64_t *coords, const void *values, uint64_t *claimed,
                                     OwError **error)
{
    OwType type = ow_type_dense(dtype, 2, dims);
    type.format = OW_CSR;
    if (!ow_check_sparse_claim(&type, count, claimed, NULL))
        type.format = OW_COO;
    return ow_sparse_new_from_coo(&type, count, coords, values, OW_DUPLICATES_ADD, error);
}

static bool is_gzip(GBytes *bytes)
{
    return ow_file_has(bytes, 0, OW_MAGIC("\x1f\x8b\x08"));
}

/* Gives the format, and in `contents` what its reader gets. */
static const OwTensorFormat *find_format(const char *path, GBytes *bytes, GBytes **contents)
{
    g_autoptr(GBytes) text = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (formats[i]->read_lines && !text && !(text = ow_decode_text(bytes)))
            break;
        GBytes *candidate = formats[i]->read_lines ? text : bytes;
        if (formats[i]->recognize(path, candidate)) {
            *contents = g_bytes_ref(candidate);
            return formats[i];
        }
    }
    return NULL;
}

/* Why a file that people often take for a tensor is none; NULL if it is no such file. */
static const char *explain_mistake(GBytes *bytes)
{
    static const struct {
        const char *magic, *explanation;
    } mistakes[] = {
        {"version https://git-lfs", "this is a Git LFS pointer, not the data; run 'git lfs pull'"},
        {"\x89HDF\r\n", "this is an HDF5 file; save the array with numpy.save"},
        {"MATLAB 5.0", "this is a MATLAB file; load it with scipy.io.loadmat, and save the matrix "
                       "with scipy.sparse.save_npz or numpy.save"},
        {"PAR1", "this is a Parquet file; save it as CSV or .npy"},
    };
    size_t size;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    if (size == 0)
        return "the file is empty";
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        if (ow_file_has(bytes, 0, mistakes[i].magic, strlen(mistakes[i].magic)))
            return mistakes[i].explanation;
    }
    const bool is_pickle = size > 2 && data[0] == 0x80 && data[1] >= 2 && data[1] <= 5;
    return is_pickle && data[size - 1] == '.' ? ow_pickle_advice : NULL;
}

static bool open_contents(OwTensorFile *file, GBytes *bytes, OwError **error)
{
    g_autoptr(GBytes) plain = is_gzip(bytes) ? ow_gunzip(bytes, error) : g_bytes_ref(bytes);
    if (!plain)
        return false;
    file->format = find_format(file->path, plain, &file->bytes);
    const char *mistake = !file->format || file->format->read_lines ? explain_mistake(plain) : NULL;
    if (mistake)
        return ow_fail(error, OW_ERROR_FORMAT, "%s", mistake);
    if (!file->format && ow_path_has_extension(file->path, ".pt"))
        return ow_fail(error, OW_ERROR_FORMAT, "%s", ow_pickle_advice);
    if (!file->format)
        return ow_fail(error, OW_ERROR_FORMAT,
                       "this is not a tensor file; openwork reads .npy, .npz, Matrix Market, "
                       ".smtx, safetensors and tables of numbers");
    if (!file->format->open) {
        g_ptr_array_add(file->keys, g_strdup(""));
        return true;
    }
    file->archive = file->format->open(file->bytes, error);
    if (file->archive)
        ow_archive_index(file->archive, file->keys);
    return file->archive != NULL;
}

OwTensorFile *ow_tensor_file_new_from_bytes(const char *path, GBytes *bytes, OwError **error)
{
    g_autoptr(OwTensorFile) file = g_new0(OwTensorFile, 1);
    file->path = g_strdup(path ? path : "buffer");
    file->keys = g_ptr_array_new_null_terminated(1, g_free, true);
    if (!open_contents(file, bytes, error)) {
        g_prefix_error(error, "%s: ", file->path);
        return NULL;
    }
    return g_steal_pointer(&file);
}

OwTensorFile *ow_tensor_file_new(const char *path, OwError **error)
{
    g_autoptr(GBytes) bytes = ow_read_file(path, error);
    return bytes ? ow_tensor_file_new_from_bytes(path, bytes, error) : NULL;
}

void ow_tensor_file_free(OwTensorFile *file)
{
    if (!file)
        return;
    ow_archive_free(file->archive);
    g_ptr_array_unref(file->keys);
    g_bytes_unref(file->bytes);
    g_free(file->path);
    g_free(file);
}

const char *ow_tensor_file_get_format(const OwTensorFile *file)
{
    return file->format->name;
}

const char *const *ow_tensor_file_get_keys(const OwTensorFile *file)
{
    return (const char *const *)file->keys->pdata;
}

static char *list_keys(const OwTensorFile *file)
{
    enum { MAX_LISTED = 12 };
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < MIN(file->keys->len, MAX_LISTED); i++)
        g_string_append_printf(list, "%s'%s'", i ? ", " : "", (char *)file->keys->pdata[i]);
    if (file->keys->len > MAX_LISTED)
        g_string_append_printf(list, " and %u more", file->keys->len - MAX_LISTED);
    return g_string_free(list, false);
}

static bool check_key(const OwTensorFile *file, const char *key, OwError **error)
{
    const char *const *keys = ow_tensor_file_get_keys(file);
    if (!key ? file->keys->len == 1 : file->archive ? ow_archive_has(file->archive, key) : !*key)
        return true;
    if (file->keys->len == 0)
        return ow_fail(error, OW_ERROR_FORMAT, "the file holds no tensor");
    if (file->keys->len == 1 && !*keys[0])
        return ow_fail(error, OW_ERROR_ARGUMENT,
                       "the file holds one tensor, which has no name; leave out '#%s'", key);
    g_autofree char *list = list_keys(file);
    if (!key)
        return ow_fail(error, OW_ERROR_ARGUMENT, "the file holds %s; choose one, as in '%s#%s'",
                       list, file->path, keys[0]);
    const char *nearest = ow_nearest_name(key, keys, file->keys->len);
    if (nearest)
        return ow_fail(error, OW_ERROR_ARGUMENT, "there is no tensor '%s'; did you mean '%s'?", key,
                       nearest);
    return ow_fail(error, OW_ERROR_ARGUMENT, "there is no tensor '%s'; the file holds %s", key,
                   list);
}

static OwTensor *read_text(const OwTensorFile *file, OwTensor *(*read)(OwLines *, OwError **),
                           OwError **error)
{
    OwLines lines = ow_lines_from_bytes(file->bytes);
    OwTensor *tensor = read(&lines, error);
    if (!tensor)
        g_prefix_error(error, "%s:%zu: ", file->path, MAX(lines.number, 1));
    return tensor;
}

OwTensor *ow_tensor_file_read(OwTensorFile *file, const char *key, OwError **error)
{
    OwTensor *tensor = NULL;
    if (check_key(file, key, error)) {
        if (file->format->read_lines)
            return read_text(file, file->format->read_lines, error);
        tensor = file->archive
                     ? ow_archive_read(file->archive, key ? key : file->keys->pdata[0], error)
                     : file->format->read_bytes(file->bytes, error);
    }
    if (!tensor)
        g_prefix_error(error, "%s: ", file->path);
    return tensor;
}

char *ow_split_tensor_spec(const char *spec, const char **key)
{
    *key = NULL;
    if (g_file_test(spec, G_FILE_TEST_EXISTS) || !strchr(spec, '#'))
        return g_strdup(spec);
    /* Both the path and the key may hold a #. If no such file exists, the last one counts. */
    for (const char *mark = strchr(spec, '#');; mark = strchr(mark + 1, '#')) {
        g_autofree char *path = g_strndup(spec, (size_t)(mark - spec));
        if (!strchr(mark + 1, '#') || g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
            *key = mark + 1;
            return g_steal_pointer(&path);
        }
    }
}

OwTensor *ow_tensor_read(const char *spec, OwError **error)
{
    const char *key;
    g_autofree char *path = ow_split_tensor_spec(spec, &key);
    g_autoptr(OwTensorFile) file = ow_tensor_file_new(path, error);
    return file ? ow_tensor_file_read(file, key, error) : NULL;
}

OwTensor *ow_tensor_read_edge_columns(const char *spec, bool *by_name, OwError **error)
{
    const char *key;
    g_autofree char *path = ow_split_tensor_spec(spec, &key);
    g_autoptr(OwTensorFile) file = ow_tensor_file_new(path, error);
    if (!file)
        return NULL;
    *by_name = !key && file->format == &ow_tensors_table && ow_table_names_edges(file->bytes);
    return *by_name ? read_text(file, ow_table_read_edges, error)
                    : ow_tensor_file_read(file, key, error);
}
