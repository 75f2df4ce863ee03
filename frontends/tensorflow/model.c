/* Telling TensorFlow's files apart, and opening a model. */
#include "frontends/tensorflow/reader.h"
#include "frontends/tensorflow/tensorflow.h"

#include <string.h>

/* Moves past a key and the length behind it, which a truncated file need not honour. */
static bool starts_field(OwReader *reader, uint64_t key, uint64_t *length)
{
    uint64_t found = 0;
    return ow_reader_varint(reader, "", &found, NULL) && found == key &&
           ow_reader_varint(reader, "", length, NULL);
}

#define KEY_OF_BYTES(field) ((field) << 3 | 2)

/* A node, with a name and an operator. */
static bool is_binary_graph(GBytes *bytes)
{
    OwReader reader = ow_reader_of(bytes), name;
    uint64_t length = 0;
    return starts_field(&reader, KEY_OF_BYTES(GRAPH_NODE), &length) &&
           starts_field(&reader, KEY_OF_BYTES(NODE_NAME), &length) &&
           ow_reader_slice(&reader, "", length, 1, &name, NULL) &&
           starts_field(&reader, KEY_OF_BYTES(NODE_OP), &length);
}

/* An ONNX file of version 1 starts alike, but goes on with text. */
static bool is_binary_saved_model(GBytes *bytes)
{
    OwReader reader = ow_reader_of(bytes);
    uint64_t number = 0;
    return starts_field(&reader, SAVED_VERSION << 3, &number) && number == 1 &&
           starts_field(&reader, KEY_OF_BYTES(SAVED_META_GRAPH), &number) &&
           starts_field(&reader, KEY_OF_BYTES(META_INFO), &number);
}

static char *find_in(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&path) : NULL;
}

static char *find_saved_model(const char *folder)
{
    char *path = find_in(folder, "saved_model.pb");
    return path ? path : find_in(folder, "saved_model.pbtxt");
}

static bool is_saved_model(GBytes *bytes)
{
    return is_binary_saved_model(bytes) || ow_tf_is_text(bytes, true);
}

static bool recognize(const OwSource *source)
{
    if (source->bytes)
        return is_saved_model(source->bytes) || is_binary_graph(source->bytes) ||
               ow_tf_is_text(source->bytes, false);
    g_autofree char *path = find_saved_model(source->path);
    return path != NULL;
}

static bool has_at(GBytes *bytes, size_t offset, const char *text)
{
    const void *start = g_bytes_get_region(bytes, 1, offset, strlen(text));
    return start && memcmp(start, text, strlen(text)) == 0;
}

static bool is_checkpoint(const OwSource *source)
{
    if (!source->bytes) {
        g_autofree char *list = find_in(source->path, "checkpoint");
        g_autofree char *index = find_in(source->path, "variables.index");
        return list || index;
    }
    const char *path = source->path ? source->path : "";
    return ow_tf_is_bundle_index(source->bytes) ||
           has_at(source->bytes, 0, "model_checkpoint_path:") || g_str_has_suffix(path, ".meta") ||
           g_pattern_match_simple("*.data-0*-of-0*", path);
}

const char *ow_tf_identify(const OwSource *source)
{
    enum { FIRST_ZIP_NAME = 30 };
    if (is_checkpoint(source))
        return "a TensorFlow checkpoint, or part of one, which is no model to run; restore it in "
               "TensorFlow, and export a SavedModel with " TF_HOW_TO_EXPORT;
    if (source->bytes && (has_at(source->bytes, 0, "\x89HDF") ||
                          (has_at(source->bytes, 0, "PK\3\4") &&
                           has_at(source->bytes, FIRST_ZIP_NAME, "metadata.json"))))
        return "a Keras file (.keras, or HDF5), which holds layers and no graph; export a "
               "SavedModel "
               "with keras.models.load_model(\"file\").export(\"folder\")";
    return NULL;
}

static void function_free(void *data)
{
    ow_tf_body_free(((TfFunction *)data)->body);
    g_free(data);
}

static void reader_clear(TfReader *reader)
{
    g_clear_pointer(&reader->file, g_bytes_unref);
    g_clear_pointer(&reader->model, ow_model_free);
    g_clear_pointer(&reader->functions, g_hash_table_unref);
    g_clear_pointer(&reader->variables, g_free);
    g_clear_pointer(&reader->bundle, ow_tf_bundle_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TfReader, reader_clear)

/* What the names of the checkpoint's files start with; --weights may name its index too. */
static char *variables_of(const OwSource *source)
{
    if (source->weights)
        return g_strndup(source->weights,
                         strlen(source->weights) -
                             (g_str_has_suffix(source->weights, ".index") ? strlen(".index") : 0));
    if (!source->path)
        return g_strdup("");
    g_autofree char *folder =
        source->bytes ? g_path_get_dirname(source->path) : g_strdup(source->path);
    return g_build_filename(folder, "variables", "variables", NULL);
}

static GBytes *read_folder(const char *folder, OwError **error)
{
    g_autofree char *path = find_saved_model(folder);
    g_autoptr(GBytes) bytes = ow_read_file(path ? path : folder, error);
    if (!bytes || !ow_is_lfs_pointer(bytes))
        return g_steal_pointer(&bytes);
    g_set_error(error, OW_ERROR, OW_ERROR_FORMAT,
                "its graph is a Git LFS pointer; fetch that with `git lfs pull`");
    return NULL;
}

static OwModel *read_model(const OwSource *source, OwError **error)
{
    g_autoptr(GBytes) bytes =
        source->bytes ? g_bytes_ref(source->bytes) : read_folder(source->path, error);
    if (!bytes)
        return NULL;
    const bool saved = !source->bytes || is_saved_model(bytes);
    g_auto(TfReader)
        reader = {.source = source,
                  .file = ow_tf_is_text(bytes, saved) ? ow_tf_encode_text(bytes, saved, error)
                                                      : g_bytes_ref(bytes),
                  .model = ow_model_new(),
                  .functions = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, function_free),
                  .variables = saved ? variables_of(source) : NULL};
    if (!reader.file ||
        !(saved ? ow_tf_read_saved_model(&reader, error) : ow_tf_read_graph_def(&reader, error)))
        return NULL;
    return g_steal_pointer(&reader.model);
}

const OwFrontend ow_frontend_tensorflow = {.name = "tensorflow",
                                           .library = "import/common_tensorflow",
                                           .recognize = recognize,
                                           .read = read_model,
                                           .add_rules = ow_tf_add_list_rules,
                                           .imports = true,
                                           .needs_shapes = true};
