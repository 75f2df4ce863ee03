/* openwork inspect */
#include "cli.h"

static char *describe(const Options *options, const char *path, GError **error)
{
    if (!ow_file_is_model(path))
        return refuse_model_options(options, path, error) ? ow_file_describe_tensors(path, error)
                                                          : NULL;
    g_autoptr(OwModel) model = load_as_it_is(options, path, error);
    return model ? ow_model_describe(model) : NULL;
}

static Status run(const Options *options, json_object *result, GError **error)
{
    const char *path = options->operands[0];
    if (options->verify && !ow_file_verify(path, error))
        return STATUS_FAILED;
    char *description = describe(options, path, error);
    if (!description)
        return STATUS_FAILED;
    take_members(result, description);
    set_flag(result, "verified", options->verify);
    return STATUS_DONE;
}

static void add_ports(Table *table, json_object *result, const char *key, const char *kind)
{
    for (size_t i = 0; i < get_length(result, key); i++) {
        json_object *row = get_item(result, key, i);
        table_add(table, "%s", kind);
        table_add(table, "%s", get_text(row, "name"));
        table_add(table, "%s%s", get_text(row, "type"),
                  get_flag(row, "optional") ? ", with a default" : "");
    }
}

static void show_weights(json_object *result)
{
    g_autoptr(Table) table = table_new("weight|type|>zeros|>bytes");
    for (size_t i = 0; i < get_length(result, "weights"); i++) {
        json_object *row = get_item(result, "weights", i);
        table_add(table, "%s", get_text(row, "label"));
        table_add(table, "%s", get_text(row, "type"));
        table_add(table, "%s", format_share(get_number(row, "zeros")).text);
        table_add(table, "%s", format_bytes(get_number(row, "bytes")).text);
    }
    say("%s", get_length(result, "weights") ? "\n" : "");
    table_print(table);
}

static void show_model(json_object *result)
{
    say("A model in the format %s, with %s of constants.\n\n", get_text(result, "format"),
        format_bytes(get_number(result, "weight_bytes")).text);
    g_autoptr(Table) ports = table_new("|name|type");
    add_ports(ports, result, "inputs", "input");
    add_ports(ports, result, "outputs", "output");
    table_print(ports);
    show_weights(result);
    if (get_length(result, "operators")) {
        say("\nOperators:\n");
        show_counts(result, "operators");
    }
    show_unknown_operators(result);
}

static void show(json_object *result)
{
    if (get(result, "tensors"))
        show_tensors(result, "tensor", NULL);
    else
        show_model(result);
    if (get_flag(result, "verified"))
        say("\nThe checksum is right.\n");
}

const Command inspect_command = {
    .name = "inspect",
    .operands = "FILE",
    .summary = "Show what a model or a file of tensors holds",
    .min_operands = 1,
    .max_operands = 1,
    .takes = FOR_INSPECT | TAKES_RULES | TAKES_MODEL,
    .run = run,
    .show = show,
};
