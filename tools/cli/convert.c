/* openwork convert */
#include "cli.h"

#include <string.h>

static OwTensor *read_edges(const Options *options, GError **error)
{
    const char *extension = strrchr(options->operands[1], '.');
    const OwEdgeListOptions reading = {
        .version = OW_OPTIONS_VERSION,
        .nodes = MAX(options->nodes, 0),
        .undirected = options->undirected,
        .edge_index = extension && g_ascii_strcasecmp(extension, ".npy") == 0,
        .observer = observe,
        .observer_data = (void *)options,
    };
    return ow_tensor_new_from_edges(options->operands[0], &reading, error);
}

static bool convert_tensor(const Options *options, json_object *result, GError **error)
{
    const char *in = options->operands[0], *out = options->operands[1];
    /* If OUT suits a model, IN may be a broken one, and its own fault says more. */
    if (!refuse_model_options(options, in, error) ||
        (!ow_model_can_save(out, NULL) && !ow_tensor_can_save(out, error)))
        return false;
    g_autoptr(OwTensor) tensor =
        options->edges ? read_edges(options, error) : ow_tensor_new_from_file(in, error);
    const OwSaveOptions saving = save_options(options);
    if (!tensor || !ow_tensor_save(tensor, out, &saving, error))
        return false;
    take_members(result, ow_tensor_describe(tensor));
    set_written(result, out);
    return true;
}

static bool convert(const Options *options, json_object *result, GError **error)
{
    if (!options->edges && (options->undirected || options->nodes >= 0))
        return fail(error, STATUS_USAGE, "--undirected and --nodes serve --edges; add it");
    if (options->edges || !ow_file_is_model(options->operands[0]))
        return convert_tensor(options, result, error);
    if (!ow_model_can_save(options->operands[1], error))
        return false;
    g_autoptr(OwModel) model = load_as_it_is(options, options->operands[0], error);
    return model && save_model(options, model, options->operands[1], result, error);
}

static Status run(const Options *options, json_object *result, GError **error)
{
    return convert(options, result, error) ? STATUS_DONE : STATUS_FAILED;
}

static void show(json_object *result)
{
    if (get(result, "type"))
        say("%s, %s zeros.\n", get_text(result, "type"),
            format_share(get_number(result, "zeros")).text);
    show_written(result);
}

const Command convert_command = {
    .name = "convert",
    .operands = "IN OUT",
    .summary = "Write a model or a tensor in the format of OUT's extension",
    .min_operands = 2,
    .max_operands = 2,
    .takes = FOR_CONVERT | TAKES_SAVING | TAKES_RULES | TAKES_MODEL,
    .run = run,
    .show = show,
};
