/* Recognises PyTorch's and Hugging Face's files, and writes the programs that export them.
 * tests/python/test_recipes.py runs each. */
#include "frontends/recipes.h"

#include <json.h>
#include <string.h>
#include <zip.h>

#define RUN_THIS "Run this Python program, and give openwork the .onnx file that it writes:\n\n"
#define TRUST "# Runs code from the file, so you must trust it."
#define ANY_SIZE "dict.fromkeys(range(x.dim()), torch.export.Dim.AUTO)"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* A Python literal in printable ASCII, which no terminal changes and no name can end early. */
static char *quote(const char *name)
{
    GString *out = g_string_new("'");
    while (*name) {
        gunichar c = g_utf8_get_char_validated(name, -1);
        const bool is_character = g_unichar_validate(c);
        if (!is_character)
            c = 0xdc00 + (guchar)*name; /* As os.fsdecode gives such a byte. */
        name = is_character ? g_utf8_next_char(name) : name + 1;
        if (c == '\'' || c == '\\')
            g_string_append_printf(out, "\\%c", (char)c);
        else if (c >= ' ' && c <= '~')
            g_string_append_c(out, (char)c);
        else
            g_string_append_printf(out, c > 0xffff ? "\\U%08x" : "\\u%04x", c);
    }
    return g_string_free(g_string_append_c(out, '\''), FALSE);
}

/* The literal for the file to write, in the working folder. It is never the one to read. */
static char *quote_output(const char *path)
{
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    g_autofree char *base = g_path_get_basename(whole);
    g_autofree char *name = g_strconcat(base, ".onnx", NULL);
    return quote(name);
}

/* PyTorch */

typedef enum Archive {
    NOT_PYTORCH,
    CHECKPOINT,
    OLD_CHECKPOINT,
    TORCHSCRIPT,
    EXPORTED_PROGRAM
} Archive;

static Archive identify_zip(const void *data, size_t size)
{
    zip_source_t *source = zip_source_buffer_create(data, size, 0, NULL);
    zip_t *zip = source ? zip_open_from_source(source, ZIP_RDONLY, NULL) : NULL;
    if (!zip) {
        zip_source_free(source);
        return NOT_PYTORCH;
    }
    Archive kind = NOT_PYTORCH;
    if (zip_name_locate(zip, "archive_format", ZIP_FL_NODIR) >= 0)
        kind = EXPORTED_PROGRAM;
    else if (zip_name_locate(zip, "constants.pkl", ZIP_FL_NODIR) >= 0)
        kind = TORCHSCRIPT;
    else if (zip_name_locate(zip, "data.pkl", ZIP_FL_NODIR) >= 0)
        kind = CHECKPOINT;
    zip_discard(zip);
    return kind;
}

static Archive identify_archive(GBytes *bytes)
{
    /* Before PyTorch 1.6, a checkpoint was a row of pickles, of which the first holds this number.
     */
    static const char number[] = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
    enum { FIRST_PICKLE = 32 };
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    if (size < FIRST_PICKLE)
        return NOT_PYTORCH;
    if (data[0] == '\x80' && memmem(data, FIRST_PICKLE, number, sizeof number - 1))
        return OLD_CHECKPOINT;
    return memcmp(data, "PK\3\4", 4) == 0 ? identify_zip(data, size) : NOT_PYTORCH;
}

static char *write_pytorch_recipe(Archive kind, const char *path)
{
    g_autofree char *input = quote(path), *output = quote_output(path);
    if (kind == EXPORTED_PROGRAM)
        return g_strdup_printf(
            "this is a program of torch.export, which openwork does not read. " RUN_THIS
            "import torch\n\n"
            "program = torch.export.load(%s)  " TRUST "\n"
            "torch.onnx.export(program, f=%s)",
            input, output);
    if (kind == TORCHSCRIPT)
        return g_strdup("this is a TorchScript archive, which openwork does not read; export the "
                        "module that it was made from with torch.onnx.export");
    return g_strdup_printf(
        "this is a PyTorch checkpoint: a pickle, which openwork never runs, with weights but no "
        "graph. " RUN_THIS "import torch\n"
        "from my_model import model, inputs  # Yours: the module, and a tuple of example tensors.\n"
        "\n"
        "state = torch.load(%s, map_location='cpu', weights_only=%s\n"
        "for key in 'state_dict', 'model_state_dict', 'model':\n"
        "    state = state.get(key, state)\n"
        "\n"
        "model.load_state_dict(state)\n"
        "sizes = [" ANY_SIZE " for x in inputs]\n"
        "torch.onnx.export(model.eval(), inputs, %s, dynamic_shapes=sizes)",
        input, kind == CHECKPOINT ? "True)" : "False)  " TRUST, output);
}

/* Hugging Face */

/* The folder's config.json, if it is that of a Transformers model. */
static json_object *read_config(const char *folder)
{
    enum { MOST_BYTES = 16 << 20 };
    g_autofree char *path = g_build_filename(folder, "config.json", NULL);
    g_autoptr(GBytes) bytes =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? ow_read_file(path, NULL) : NULL;
    if (!bytes || g_bytes_get_size(bytes) == 0 || g_bytes_get_size(bytes) > MOST_BYTES)
        return NULL;
    g_autofree char *text = g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    g_autoptr(json_object) config = json_tokener_parse(text);
    return json_object_object_get_ex(config, "model_type", NULL) ? g_steal_pointer(&config) : NULL;
}

static int get_int(json_object *config, const char *key)
{
    return json_object_get_int(json_object_object_get(config, key));
}

/* Those of a model for text or for images. Sizes of 1 would be taken for fixed. */
static char *write_inputs(json_object *config)
{
    enum { USUAL_SIDE = 224 };
    const int channels = get_int(config, "num_channels"), side = get_int(config, "image_size");
    if (channels > 0)
        return g_strdup_printf("'pixel_values': torch.zeros(2, %d, %d, %d)", channels,
                               side > 0 ? side : USUAL_SIDE, side > 0 ? side : USUAL_SIDE);
#define TOKENS(name, length) "'" name "': torch.ones(2, " #length ", dtype=torch.int64)"
    return g_strconcat(
        TOKENS("input_ids", 8) ",\n    " TOKENS("attention_mask", 8),
        get_int(config, "type_vocab_size") > 1 ? ",\n    " TOKENS("token_type_ids", 8) : "",
        get_int(config, "is_encoder_decoder") ? ",\n    " TOKENS("decoder_input_ids", 5) : "",
        NULL);
}

static const char *find_exported(const char *folder)
{
    static const char *const names[] = {"model.onnx", "onnx/model.onnx"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(folder, names[i], NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return names[i];
    }
    return NULL;
}

static char *write_transformers_recipe(const char *folder, const char *subject)
{
    g_autoptr(json_object) config = read_config(folder);
    if (!config)
        return NULL;
    const char *exported = find_exported(folder);
    if (exported)
        return g_strdup_printf("this is %s, which has been exported; name the %s in that folder",
                               subject, exported);
    g_autofree char *input = quote(folder), *output = quote_output(folder);
    g_autofree char *inputs = write_inputs(config);
    return g_strdup_printf(
        "this is %s, with weights but no graph. " RUN_THIS "import torch, transformers\n\n"
        "folder = %s\n"
        "config = transformers.AutoConfig.from_pretrained(folder, attn_implementation='eager')\n"
        "config.use_cache = False\n"
        "kind = getattr(transformers, (config.architectures or ['AutoModel'])[0])\n"
        "model = kind.from_pretrained(folder, config=config, dtype=torch.float32)\n"
        "inputs = {  # Change these if the model takes others.\n"
        "    %s,\n"
        "}\n"
        "sizes = {name: " ANY_SIZE " for name, x in inputs.items()}\n"
        "torch.onnx.export(model.eval(), (), %s, kwargs=inputs, dynamic_shapes=sizes)",
        subject, input, inputs, output);
}

/* Whether the name is one that Transformers gives a file of a model. */
static bool is_transformers_file(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    return g_str_equal(name, "config.json") ||
           (g_str_has_prefix(name, "model") && g_str_has_suffix(name, ".safetensors")) ||
           (g_str_has_prefix(name, "pytorch_model") && g_str_has_suffix(name, ".bin"));
}

char *ow_make_export_recipe(const OwSource *source)
{
    if (!source->bytes)
        return write_transformers_recipe(source->path, "a Hugging Face folder");
    if (source->path && is_transformers_file(source->path) && !ow_is_lfs_pointer(source->bytes)) {
        g_autofree char *folder = g_path_get_dirname(source->path);
        char *recipe = write_transformers_recipe(folder, "a file of a Hugging Face folder");
        if (recipe)
            return recipe;
    }
    const Archive kind = identify_archive(source->bytes);
    return kind == NOT_PYTORCH
               ? NULL
               : write_pytorch_recipe(kind, source->path ? source->path : "model.pt");
}
