/* openwork sparsify */
#include "prune.h"
#include "samples.h"
#include "staging.h"

#include <string.h>

static bool check(const Options *options, const OwModel *model, OwReport *report, bool *passed,
                  GError **error)
{
    g_autoptr(GPtrArray) samples = read_samples(options, model, error);
    if (!samples)
        return false;
    g_autofree OwTensor *const **inputs = list_tensors(samples);
    const OwProgramOptions program = program_options(options);
    const OwCheckOptions checking = {
        .version = OW_OPTIONS_VERSION,
        .program = &program,
        .samples = inputs,
        .n_samples = options->inputs || options->samples ? samples->len : 0,
        .tolerance = &(OwTolerance){options->rtol, options->atol},
        .observer = observe,
        .observer_data = (void *)options,
    };
    if (ow_report_check(report, &checking, passed, error))
        return true;
    g_prefix_error(error, "%s: cannot check: ", options->operands[0]);
    return false;
}

static Staging *stage_page(const char *path, OwReport *report, GError **error)
{
    const char *aside;
    g_autoptr(Staging) staging = staging_new_for_file(path, &aside, error);
    if (!staging)
        return NULL;
    show_progress("draw the report");
    char *page = ow_report_to_html(report);
    const bool written =
        g_file_set_contents_full(aside, page, -1, G_FILE_SET_CONTENTS_DURABLE, 0666, error);
    ow_string_free(page);
    if (!written)
        staging_mend_error(staging, error);
    return written ? g_steal_pointer(&staging) : NULL;
}

/* A model that failed its check is not written, though its report is. */
static bool write_files(const Options *options, const OwModel *model, OwReport *report, bool passed,
                        json_object *result, GError **error)
{
    g_autoptr(Staging) page = options->report ? stage_page(options->report, report, error) : NULL;
    if (options->report && !page)
        return false;
    const char *output = passed ? options->output : NULL;
    if (!save_model(options, model, output, result, error))
        return false;
    set_text(result, "report", options->report);
    return !page || staging_commit(page, error);
}

bool sparsify_check_options(const Options *options, GError **error)
{
    if (!check_pruning_options(options, error))
        return false;
    const bool runs = options->inputs || options->samples || options->backend;
    if (!options->check &&
        ((runs && !asks_for_pruning(options)) || options->rtol >= 0 || options->atol >= 0))
        return fail(error, STATUS_USAGE,
                    "--input, --samples, --backend, --rtol and --atol serve --check; add it");
    if (options->report && !g_str_has_suffix(options->report, ".html") &&
        !g_str_has_suffix(options->report, ".htm"))
        return fail(error, STATUS_USAGE, "--report needs FILE.html, not '%s'", options->report);
    return true;
}

static bool check_outputs(const Options *options, GError **error)
{
    if (options->output && !ow_model_can_save(options->output, error))
        return false;
    g_autoptr(Staging) page =
        options->report ? staging_new_for_file(options->report, NULL, error) : NULL;
    return !options->report || page;
}

static Status run(const Options *options, json_object *result, GError **error)
{
    if (!sparsify_check_options(options, error))
        return STATUS_USAGE;
    if (!check_outputs(options, error))
        return STATUS_FAILED;
    g_autoptr(OwModel) dense = load_model(options, options->operands[0], NULL, error);
    if (!dense || (asks_for_pruning(options) && !prune_model(options, &dense, result, error)))
        return STATUS_FAILED;
    if (!dense) {
        set_text(result, "model", options->operands[0]);
        set_written(result, NULL);
        return STATUS_DIFFERS;
    }
    const OwSparsifyOptions sparsifying = sparsify_options(options);
    g_autoptr(OwReport) report = NULL;
    g_autoptr(OwModel) model = ow_model_sparsify(dense, &sparsifying, &report, error);
    bool passed = true;
    if (!model || (options->check && !check(options, model, report, &passed, error)))
        return STATUS_FAILED;
    take_members(result, ow_report_describe(report));
    if (!write_files(options, model, report, passed, result, error))
        return STATUS_FAILED;
    return passed ? STATUS_DONE : STATUS_DIFFERS;
}

static const char *get_amount(json_object *object, const char *key)
{
    return get_text(get(object, key), "text");
}

static void show_arguments(json_object *result)
{
    g_autoptr(Table) table = table_new("argument|type|bytes|FLOPs of its products");
    for (size_t i = 0; i < get_length(result, "arguments"); i++) {
        json_object *row = get_item(result, "arguments", i);
        table_add(table, "%s", get_text(row, "name"));
        table_add(table, "%s", get_text(row, "type"));
        table_add(table, "%s -> %s", get_amount(row, "bytes_before"),
                  get_amount(row, "bytes_after"));
        table_add(table, "%s -> %s", get_amount(row, "flops_before"),
                  get_amount(row, "flops_after"));
    }
    table_print(table);
    say("%s", get_length(result, "arguments") ? "\n" : "");
}

static void add_change(Table *table, Figure (*format)(double), double before, double after)
{
    table_add(table, "%s", format(before).text);
    if (after == before)
        table_add(table, "%s", "");
    else
        table_add(table, "-> %s", format(after).text);
}

static void show_weights(json_object *result)
{
    const size_t count = get_length(result, "weights");
    const char *common = count ? get_text(get_item(result, "weights", 0), "flops_per") : "";
    for (size_t i = 1; i < count && common; i++)
        common =
            strcmp(common, get_text(get_item(result, "weights", i), "flops_per")) ? NULL : common;
    g_autoptr(Table) table = table_new(common ? "weight|shape|>zeros|format|>bytes||>FLOPs|"
                                              : "weight|shape|>zeros|format|>bytes||>FLOPs||times");
    for (size_t i = 0; i < count; i++) {
        json_object *row = get_item(result, "weights", i);
        if (get_number(row, "merged") > 0)
            table_add(table, "%s (+%.0f)", get_text(row, "name"), get_number(row, "merged"));
        else
            table_add(table, "%s", get_text(row, "name"));
        table_add(table, "%s", get_text(row, "shape"));
        table_add(table, "%s", format_share(get_number(row, "zeros")).text);
        table_add(table, "%s", get_text(row, "format"));
        add_change(table, format_bytes, get_number(row, "bytes_before"),
                   get_number(row, "bytes_after"));
        add_change(table, format_count, get_number(row, "flops_before"),
                   get_number(row, "flops_after"));
        if (!common)
            table_add(table, "%s", get_text(row, "flops_per"));
    }
    table_print(table);
    if (common && *common)
        say("These FLOPs are times %s.\n", common);
    say("%s", count ? "\n" : "");
}

static void show_totals(json_object *result)
{
    g_autoptr(Table) table = table_new("total|>nodes|>weights|FLOPs");
    for (const char *const *key = (const char *const[]){"before", "after", NULL}; *key; key++) {
        json_object *totals = get(result, *key);
        table_add(table, "%s", *key);
        table_add(table, "%.0f", get_number(totals, "nodes"));
        table_add(table, "%s", format_bytes(get_number(totals, "weight_bytes")).text);
        table_add(table, "%s", get_amount(totals, "flops"));
    }
    table_print(table);
    say("\n");
}

static void show_densified(json_object *result)
{
    for (size_t i = 0; i < get_length(result, "densified"); i++) {
        json_object *row = get_item(result, "densified", i);
        say("'%s', %s, becomes dense (%s)", get_text(row, "value"), get_text(row, "type"),
            get_amount(row, "bytes"));
        if (!g_str_equal(get_text(row, "op"), "Return"))
            say(" for '%s'", get_text(row, "consumer"));
        say(":\n");
        show_cause(row);
        for (size_t k = 0; k < get_length(row, "other_consumers"); k++) {
            json_object *other = get_item(row, "other_consumers", k);
            say("and for '%s':\n", get_text(other, "consumer"));
            show_cause(other);
        }
        say("\n");
    }
}

static bool has_smaller_layer(json_object *result)
{
    for (size_t i = 0; i < get_length(result, "weights"); i++) {
        json_object *row = get_item(result, "weights", i);
        if (get_number(row, "bytes_after") < get_number(row, "bytes_before"))
            return true;
    }
    return false;
}

static void show_verdict(json_object *result)
{
    const double ops = get_number(result, "sparse_ops");
    const size_t densified = get_length(result, "densified");
    double most_zeros = 0;
    for (size_t i = 0; i < get_length(result, "weights"); i++)
        most_zeros = MAX(most_zeros, get_number(get_item(result, "weights", i), "zeros"));
    if (densified)
        say("%.0f sparse operator%s; %zu value%s made dense.\n", ops, plural(ops), densified,
            densified == 1 ? " is" : "s are");
    else if (ops > 0)
        say("%.0f sparse operator%s; no sparse value is made dense.\n", ops, plural(ops));
    else if (has_smaller_layer(result))
        say("No sparse operator, but the dense layers are smaller.\n");
    else if (get_length(result, "arguments"))
        say("Nothing to gain: no operator reads a sparse argument.\n");
    else if (most_zeros >= get_number(result, "min_sparsity"))
        say("Nothing became sparse. 'openwork explain' tells why no rule takes the weights.\n");
    else if (get(result, "pruning"))
        say("Nothing became sparse: a weight needs %.3g%% zeros for that, or a lower "
            "--min-sparsity.\n",
            100 * get_number(result, "min_sparsity"));
    else
        say("Nothing to gain: no weight is %.3g%% zeros (the most is %s), and no input is declared "
            "sparse.\nPrune the model, or name a sparse input with --arg NAME=csr.\n",
            100 * get_number(result, "min_sparsity"), format_share(most_zeros).text);
}

static void show_culprit(json_object *check)
{
    say("The first difference is at node '%s' (%s), rewritten by rule '%s'.\n",
        get_text(check, "node"), get_text(check, "op"), get_text(check, "rule"));
    if (get_flag(check, "rounding"))
        say("It is only rounding there, which later nodes magnify, as quantisation does. Allow for "
            "that with\n--rtol and --atol, or check the other rules with --disable-rule %s.\n",
            get_text(check, "rule"));
    else
        say("--disable-rule %s turns that rule off.\n", get_text(check, "rule"));
}

static void show_check(json_object *check)
{
    const double samples = get_number(check, "samples");
    say("\n");
    show_generated(check);
    if (!get(check, "difference")) {
        say("Check passed on %.0f sample%s: the largest difference is %.2g.\n", samples,
            plural(samples), get_number(check, "largest_error"));
        if (get_number(check, "excused") > 0)
            say("%.0f elements were left out, where the original gives NaN; --strict keeps that.\n",
                get_number(check, "excused"));
        return;
    }
    say("Check failed on sample %.0f: %s.\n", samples, get_text(check, "difference"));
    if (get(check, "rule"))
        show_culprit(check);
    else if (get_flag(check, "agrees_on_reference"))
        say("No rule is at fault: the result agrees with --backend reference.\n");
    else
        say("No rule is at fault: the difference comes from folding, or from storing the "
            "weights.\n");
}

static void show_rewriting(json_object *result)
{
    show_weights(result);
    show_arguments(result);
    show_totals(result);
    show_densified(result);
    show_verdict(result);
    show_unknown_operators(result);
    if (get(result, "check"))
        show_check(get(result, "check"));
}

static void show(json_object *result)
{
    json_object *pruning = get(result, "pruning");
    if (get_flag(pruning, "passed"))
        show_pruned_weights(pruning);
    if (get(result, "weights")) {
        show_rewriting(result);
        say("%s", pruning ? "\n" : "");
    }
    if (pruning)
        show_drift(pruning);
    show_written(result);
    if (get(result, "report"))
        say("Wrote %s.\n", get_text(result, "report"));
}

const Command sparsify_command = {
    .name = "sparsify",
    .operands = "MODEL",
    .summary = "Rewrite a model, and say what changed and why",
    .min_operands = 1,
    .max_operands = 1,
    .takes = FOR_SPARSIFY | TAKES_OUTPUT | TAKES_SAVING | TAKES_RULES | TAKES_MODEL |
             TAKES_SPARSIFYING | TAKES_INPUTS | TAKES_TOLERANCE,
    .run = run,
    .show = show,
};
