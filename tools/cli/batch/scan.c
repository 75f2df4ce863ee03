/* Finding the models in a folder. What cannot be read counts as one, so that its job says why. */
#include "scan.h"

#include "folder.h"
#include "inputs.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

typedef struct Scan {
    const char *output_dir;
    ModelFound found;
    void *data;
    size_t stem_offset, count;
    GHashTable *seen; /* The folders, so that links lead to each only once. */
} Scan;

static bool has_weights_beside(const char *path)
{
    g_autofree char *weights = g_strdup_printf("%.*s.bin", (int)(strrchr(path, '.') - path), path);
    return g_file_test(weights, G_FILE_TEST_EXISTS);
}

/* A model that is empty, garbled or a Git LFS pointer has nothing else to show for it. */
static bool is_named_like_model(const char *path)
{
    static const char *const endings[] = {".onnx",  ".tflite", ".mindir", ".pb",
                                          ".pbtxt", ".ow",     ".owt",    "-symbol.json"};
    g_autofree char *name = g_ascii_strdown(strrchr(path, '/') + 1, -1);
    /* These are the tensors of ONNX's test data. */
    if (g_str_has_suffix(name, ".pb") &&
        (g_str_has_prefix(name, "input_") || g_str_has_prefix(name, "output_")))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        if (g_str_has_suffix(name, endings[i]))
            return true;
    }
    return g_str_has_suffix(name, ".xml") && has_weights_beside(path);
}

static void add_model(Scan *scan, const char *path)
{
    scan->found(path, path + MIN(scan->stem_offset, strlen(path)), scan->data);
    scan->count++;
}

static void scan_folder(Scan *scan, const char *path, const struct stat *status);

static bool is_output_folder(const Scan *scan, const char *path)
{
    return folder_has_state(path) || (scan->output_dir && is_same_file(path, scan->output_dir));
}

/* Only a regular file is opened: a pipe would block. */
static void scan_entry(Scan *scan, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        if (is_named_like_model(path) || (errno != ENOENT && errno != ELOOP))
            add_model(scan, path);
    } else if (S_ISREG(status.st_mode)) {
        if (is_named_like_model(path) || ow_file_is_model(path))
            add_model(scan, path);
    } else if (S_ISDIR(status.st_mode) && !is_output_folder(scan, path)) {
        scan_folder(scan, path, &status);
    }
}

static void scan_folder(Scan *scan, const char *path, const struct stat *status)
{
    char *identity =
        g_strdup_printf("%jx:%jx", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
    if (!g_hash_table_add(scan->seen, identity))
        return;
    g_auto(GStrv) names = ow_file_is_model(path) ? NULL : list_folder(path, NULL);
    if (!names)
        add_model(scan, path);
    for (char **name = names; name && *name; name++) {
        g_autofree char *entry = g_build_filename(path, *name, NULL);
        scan_entry(scan, entry);
    }
}

size_t scan_models(const char *path, const char *output_dir, ModelFound found, void *data)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode) || ow_file_is_model(path)) {
        g_autofree char *whole = g_canonicalize_filename(path, NULL);
        found(path, strrchr(whole, '/') + 1, data);
        return 1;
    }
    g_autofree char *start = g_build_filename(path, "/", NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Scan scan = {output_dir, found, data, strlen(start), 0, seen};
    scan_folder(&scan, start, &status);
    return scan.count;
}
