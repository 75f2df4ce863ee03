/* Telling which format a model has, or else what the file is. */
#include "frontends/formats.h"

#include "frontends/ow/ow.h"
#include "frontends/recipes.h"
#include "frontends/tensorflow/tensorflow.h"
#include "frontends/wire/reader.h"
#include "registry.h" /* Written from the declarations in the root's CMakeLists.txt. */

#include <string.h>

/* The reader of a format that this build leaves out. */
static OwModel *refuse_dropped(const OwSource *source, OwError **error)
{
    const char *name = ow_find_frontend(source, NULL)->name;
    g_autofree char *option = g_ascii_strup(name, -1);
    g_set_error(error, OW_ERROR, OW_ERROR_UNSUPPORTED,
                "this openwork was built without the %s frontend; build it with "
                "-DOPENWORK_FRONTEND_%s=ON, or convert the model to .ow with one that has it",
                name, option);
    return NULL;
}

#define BUILT(id) &ow_frontend_##id,
#define DROPPED(id)                                                                                \
    &(const OwFrontend){.name = #id, .recognize = ow_recognize_##id, .read = refuse_dropped},

/* clang-format off */
const OwFrontend *const ow_frontends[] = {
    &ow_frontend_ow, OW_REGISTRY(BUILT, DROPPED) &ow_frontend_owt, NULL,
};
/* clang-format on */

#define TENSORS "tensors, not a model; give it as an input, or to inspect or convert"
#define EXPORT_IT "; export the model to ONNX"

/* What people mistake for a model. */
static const struct {
    size_t offset;
    const char *magic;
    size_t length;
    const char *what;
} look_alikes[] = {
    {0, OW_MAGIC("\x93NUMPY"), "a .npy file of " TENSORS},
    {0, OW_MAGIC("\x12\1\0\0\0\0\0\0\0"),
     "a file of MXNet parameters; give the -symbol.json beside it"},
    {0, OW_MAGIC("%%MatrixMarket"), "a Matrix Market file of " TENSORS},
    {4, OW_MAGIC("\0\0\0\0{"), "a safetensors file of " TENSORS},
    {0, OW_MAGIC("PK\3\4"),
     "a ZIP archive, such as a .npz of tensors or a PyTorch checkpoint that is cut short"},
    {0, OW_MAGIC("\x80\2"), "a Python pickle, which openwork never runs" EXPORT_IT},
    {0, OW_MAGIC("\x80\3"), "a Python pickle, which openwork never runs" EXPORT_IT},
    {0, OW_MAGIC("\x80\4"), "a Python pickle, which openwork never runs" EXPORT_IT},
    {0, OW_MAGIC("\x80\5"), "a Python pickle, which openwork never runs" EXPORT_IT},
    {0, OW_MAGIC("GGUF"), "a GGUF file, which openwork does not read" EXPORT_IT},
    {4, OW_MAGIC("ORTM"), "in ONNX Runtime's own format; give the .onnx that it was made from"},
    {0, OW_MAGIC("\x1f\x8b"), "compressed with gzip; unpack it first"},
    {0, OW_MAGIC("<!DOCTYPE html"), "a web page; download the model from the link to the raw file"},
    {0, OW_MAGIC("<!doctype html"), "a web page; download the model from the link to the raw file"},
};

bool ow_is_lfs_pointer(GBytes *bytes)
{
    return ow_file_has(bytes, 0, OW_MAGIC("version https://git-lfs"));
}

/* What a file that no frontend recognises is, or NULL. */
static const char *identify(const OwSource *source)
{
    const char *saved_by_tensorflow = ow_tf_identify(source);
    if (saved_by_tensorflow)
        return saved_by_tensorflow;
    if (!source->bytes)
        return "a folder; name the model file in it";
    if (g_bytes_get_size(source->bytes) == 0)
        return "empty; fetch or export the model again";
    if (ow_is_lfs_pointer(source->bytes))
        return "a Git LFS pointer, not the model; fetch that with `git lfs pull`";
    for (size_t i = 0; i < G_N_ELEMENTS(look_alikes); i++)
        if (ow_file_has(source->bytes, look_alikes[i].offset, look_alikes[i].magic,
                        look_alikes[i].length))
            return look_alikes[i].what;
    return NULL;
}

static bool has_extension(const char *path, const char *name)
{
    const char *dot = path ? strrchr(path, '.') : NULL;
    return dot && g_ascii_strcasecmp(dot + 1, name) == 0;
}

const OwFrontend *ow_find_frontend(const OwSource *source, OwError **error)
{
    for (size_t i = 0; ow_frontends[i]; i++)
        if (ow_frontends[i]->recognize(source))
            return ow_frontends[i];
    g_autofree char *recipe = ow_make_export_recipe(source);
    if (recipe) {
        g_set_error_literal(error, OW_ERROR, OW_ERROR_FORMAT, recipe);
        return NULL;
    }
    const char *what = identify(source);
    if (what) {
        g_set_error(error, OW_ERROR, OW_ERROR_FORMAT, "this is %s", what);
        return NULL;
    }
    /* The reader that the name suggests can best say what is wrong. */
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; ow_frontends[i]; i++) {
        if (has_extension(source->path, ow_frontends[i]->name))
            return ow_frontends[i];
        if (ow_frontends[i]->read != refuse_dropped)
            g_string_append_printf(names, "%s%s", i ? ", " : "", ow_frontends[i]->name);
    }
    g_set_error(error, OW_ERROR, OW_ERROR_FORMAT,
                "this is not a model in a format that openwork reads (%s)", names->str);
    return NULL;
}
