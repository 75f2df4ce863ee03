/* Telling TensorFlow's files apart. */
#include "frontends/tensorflow/tensorflow.h"

#include "frontends/tensorflow/reader.h"
#include "frontends/wire/reader.h"

#include <fnmatch.h>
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

char *ow_tf_find_saved_model(const char *folder)
{
    char *path = find_in(folder, "saved_model.pb");
    return path ? path : find_in(folder, "saved_model.pbtxt");
}

bool ow_tf_is_saved_model(GBytes *bytes)
{
    return is_binary_saved_model(bytes) || ow_tf_is_text(bytes, true);
}

bool ow_recognize_tensorflow(const OwSource *source)
{
    if (source->bytes)
        return ow_tf_is_saved_model(source->bytes) || is_binary_graph(source->bytes) ||
               ow_tf_is_text(source->bytes, false);
    g_autofree char *path = ow_tf_find_saved_model(source->path);
    return path != NULL;
}

bool ow_tf_is_bundle_index(GBytes *bytes)
{
    enum { MAGIC_SIZE = 8 };
    const size_t size = g_bytes_get_size(bytes);
    return size >= TF_FOOTER_SIZE &&
           ow_file_has(bytes, size - MAGIC_SIZE, OW_MAGIC("\x57\xfb\x80\x8b\x24\x75\x47\xdb"));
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
           ow_file_has(source->bytes, 0, OW_MAGIC("model_checkpoint_path:")) ||
           g_str_has_suffix(path, ".meta") || fnmatch("*.data-0*-of-0*", path, 0) == 0;
}

const char *ow_tf_identify(const OwSource *source)
{
    enum { FIRST_ZIP_NAME = 30 };
    if (is_checkpoint(source))
        return "a TensorFlow checkpoint, or part of one, which is no model to run; restore it in "
               "TensorFlow, and export a SavedModel with " TF_HOW_TO_EXPORT;
    if (ow_file_has(source->bytes, 0, OW_MAGIC("\x89HDF")) ||
        (ow_file_has(source->bytes, 0, OW_MAGIC("PK\3\4")) &&
         ow_file_has(source->bytes, FIRST_ZIP_NAME, OW_MAGIC("metadata.json"))))
        return "a Keras file (.keras, or HDF5), which holds layers and no graph; export a "
               "SavedModel with keras.models.load_model(\"file\").export(\"folder\")";
    return NULL;
}
