/* Opening a TensorFlow model. */
#include "frontends/tensorflow/reader.h"
#include "frontends/tensorflow/tensorflow.h"

#include <string.h>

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

static GBytes *read_folder(const OwSource *source, OwError **error)
{
    g_autofree char *path = ow_tf_find_saved_model(source->path);
    if (path)
        ow_source_announce(source, path);
    g_autoptr(GBytes) bytes = ow_read_file(path ? path : source->path, error);
    if (!bytes || !ow_is_lfs_pointer(bytes))
        return g_steal_pointer(&bytes);
    g_set_error(error, OW_ERROR, OW_ERROR_FORMAT,
                "its graph is a Git LFS pointer; fetch that with `git lfs pull`");
    return NULL;
}

static OwModel *read_model(const OwSource *source, OwError **error)
{
    g_autoptr(GBytes) bytes =
        source->bytes ? g_bytes_ref(source->bytes) : read_folder(source, error);
    if (!bytes)
        return NULL;
    const bool saved = !source->bytes || ow_tf_is_saved_model(bytes);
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
                                           .recognize = ow_recognize_tensorflow,
                                           .read = read_model,
                                           .add_rules = ow_tf_add_list_rules,
                                           .imports = true,
                                           .needs_shapes = true,
                                           .takes_weights = true,
                                           .takes_signature = true};
