/* The table of output formats. */
#include "exporters/export.h"

#include <string.h>

typedef struct Format {
    const char *extension;
    OwModelWriter *write_model;
    OwTensorWriter *write_tensor;
} Format;

static const Format formats[] = {
    {".ow", .write_model = ow_write_ow},
    {".owt", .write_model = ow_write_owt},
    {".mlir", .write_model = ow_write_mlir},
    {".onnx", .write_model = ow_write_onnx},
    {".dot", .write_model = ow_write_dot},
    {".npy", .write_tensor = ow_write_npy},
    {".npz", .write_tensor = ow_write_npz},
    {".mtx", .write_tensor = ow_write_mtx},
    {".safetensors", .write_tensor = ow_write_safetensors},
};

static const Format *find_format(const char *path, bool for_model, OwError **error)
{
    const char *extension = strrchr(path, '.');
    g_autoptr(GString) choices = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (for_model != (formats[i].write_model != NULL))
            continue;
        if (extension && g_ascii_strcasecmp(extension, formats[i].extension) == 0)
            return &formats[i];
        g_string_append_printf(choices, " %s", formats[i].extension);
    }
    g_set_error(error, OW_ERROR, OW_ERROR_ARGUMENT,
                "%s: the extension chooses the format, and for a %s it must be one of%s", path,
                for_model ? "model" : "tensor", choices->str);
    return NULL;
}

/* Of the model, or else of the tensor. */
static bool save(const OwModel *model, OwTensor *tensor, const char *path,
                 const OwExportOptions *options, OwError **error)
{
    static const OwExportOptions defaults = {0};
    const Format *format = find_format(path, model != NULL, error);
    g_autoptr(OwOutput) output = format ? ow_output_new(path, error) : NULL;
    if (!output)
        return false;
    options = options ? options : &defaults;
    if (model ? format->write_model(model, output, options, error)
              : format->write_tensor(tensor, output, options, error))
        return ow_output_commit(output, error);
    g_prefix_error(error, "%s: ", path);
    return false;
}

bool ow_export_model(const OwModel *model, const char *path, const OwExportOptions *options,
                     OwError **error)
{
    return save(model, NULL, path, options, error);
}

bool ow_export_tensor(OwTensor *tensor, const char *path, const OwExportOptions *options,
                      OwError **error)
{
    return save(NULL, tensor, path, options, error);
}

bool ow_export_probe(const char *path, bool for_model, OwError **error)
{
    return find_format(path, for_model, error) && ow_output_probe(path, error);
}

void ow_export_note(const OwExportOptions *options, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (options->notes)
        g_ptr_array_add(options->notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}
