/* Pruning as the options ask for it, and showing what it did. */
#include "prune.h"

#include "samples.h"

#include <float.h>
#include <openwork/prune.h>
#include <string.h>

bool asks_for_pruning(const Options *options)
{
    return options->prune >= 0 || options->max_drift >= 0 ||
           (options->pattern && strchr(options->pattern, ':'));
}

bool check_pruning_options(const Options *options, GError **error)
{
    if (!asks_for_pruning(options) &&
        (options->pattern || options->prune_global || options->prune_only || options->prune_skip ||
         options->calibration))
        return fail(error, STATUS_USAGE,
                    "pruning needs to know how much; add --prune F, --max-drift D or a pattern "
                    "such as 2:4");
    return options->prune < 1 ||
           fail(error, STATUS_USAGE, "--prune 1 would leave nothing; give a share below 1");
}

/* To the library, 0 says that a number is not given. */
static double given_number(double number)
{
    return number < 0 ? 0 : MAX(number, DBL_MIN);
}

/* Gives `sample` those of `common` that it lacks, and returns their number. */
static size_t complete_from(Sample *sample, const Sample *common)
{
    size_t added = 0;
    for (size_t i = 0; i < sample->count; i++) {
        if (!sample->tensors[i] && common->tensors[i]) {
            sample->tensors[i] = ow_tensor_ref(common->tensors[i]);
            added++;
        }
    }
    return added;
}

/* --input supplies what the files lack, such as a sparse adjacency. Clears `*inputs_measure` if it
 * does so with all that it has, since it then is no sample of its own. */
static GPtrArray *read_calibration(const Options *options, const OwModel *model,
                                   bool *inputs_measure, GError **error)
{
    if (!options->calibration)
        return g_ptr_array_new();
    g_autoptr(GPtrArray) common = read_samples(&(Options){.inputs = options->inputs}, model, error);
    GPtrArray *samples =
        common ? read_samples(&(Options){.samples = options->calibration}, model, error) : NULL;
    if (!samples)
        g_prefix_error(error, "--calibration: ");
    for (size_t i = 0; samples && options->inputs && i < samples->len; i++) {
        if (complete_from(samples->pdata[i], common->pdata[0]) >= g_strv_length(options->inputs))
            *inputs_measure = false;
    }
    return samples;
}

bool prune_model(const Options *options, OwModel **model, json_object *result, GError **error)
{
    g_autoptr(GPtrArray) samples = read_samples(options, *model, error);
    bool inputs_measure = options->inputs != NULL;
    g_autoptr(GPtrArray) calibration =
        samples ? read_calibration(options, *model, &inputs_measure, error) : NULL;
    if (!calibration)
        return false;
    g_autofree OwTensor *const **measured = list_tensors(samples);
    g_autofree OwTensor *const **fitted = list_tensors(calibration);
    const OwProgramOptions program = program_options(options);
    const OwPruneOptions pruning = {
        .version = OW_OPTIONS_VERSION,
        .sparsity = given_number(options->prune),
        .pattern = options->pattern,
        .global = options->prune_global,
        .only = (const char *const *)options->prune_only,
        .skip = (const char *const *)options->prune_skip,
        .calibration = fitted,
        .n_calibration = calibration->len,
        .samples = measured,
        .n_samples = inputs_measure || options->samples ? samples->len : 0,
        .max_drift = given_number(options->max_drift),
        .program = &program,
        .observer = observe,
        .observer_data = (void *)options,
    };
    g_autoptr(OwModel) dense = g_steal_pointer(model);
    char *description;
    if (!ow_model_prune(dense, &pruning, model, &description, error))
        return false;
    set(result, "pruning", take_json(description));
    return true;
}

void show_pruned_weights(json_object *pruning)
{
    g_autoptr(Table) table = table_new("weight|shape|>zeros|pruned");
    const size_t count = get_length(pruning, "weights");
    size_t pruned = 0;
    for (size_t i = 0; i < count; i++) {
        json_object *row = get_item(pruning, "weights", i);
        table_add(table, "%s", get_text(row, "name"));
        table_add(table, "%s", get_text(row, "shape"));
        table_add(table, "%s", format_share(get_number(row, "zeros")).text);
        table_add(table, "%s%s%s%s", get(row, "method") ? "by " : "no", get_text(row, "method"),
                  get(row, "reason") ? ": " : "", get_text(row, "reason"));
        pruned += get(row, "method") != NULL;
    }
    table_print(table);
    say("Pruned %zu of %zu weight%s to %s zeros (%s%s). Biases and norms stay as they are.\n\n",
        pruned, count, plural((double)count), format_share(get_number(pruning, "zeros")).text,
        get_text(pruning, "pattern"), get_flag(pruning, "global") ? ", global" : "");
}

static Figure format_significant(double number)
{
    return format_figure("%.3g", number);
}

static Figure format_cosine(double cosine)
{
    return format_figure("%.4f", cosine);
}

static void add_figure(Table *table, json_object *row, const char *key, Figure (*format)(double))
{
    table_add(table, "%s", get(row, key) ? format(get_number(row, key)).text : "-");
}

static void show_search(json_object *pruning)
{
    const Figure share = format_share(get_number(pruning, "sparsity"));
    if (get_flag(pruning, "passed"))
        say("%s zeros is the most that was found within --max-drift %g.\n", share.text,
            get_number(pruning, "max_drift"));
    else
        say("Even %s zeros exceed --max-drift %g, so nothing is written.\n", share.text,
            get_number(pruning, "max_drift"));
}

void show_drift(json_object *pruning)
{
    json_object *drift = get(pruning, "drift");
    g_autoptr(Table) table = table_new("output|>drift|>cosine|>top-1 agreement|>largest error");
    for (size_t i = 0; i < get_length(drift, "outputs"); i++) {
        json_object *row = get_item(drift, "outputs", i);
        table_add(table, "%s", get_text(row, "name"));
        add_figure(table, row, "value", format_significant);
        add_figure(table, row, "cosine", format_cosine);
        add_figure(table, row, "top1_agreement", format_share);
        add_figure(table, row, "largest_error", format_significant);
    }
    table_print(table);
    const double samples = get_number(drift, "samples");
    const char *source = get_text(drift, "source");
    say("Pruning changed the answers by this much on %.0f %s sample%s.\n", samples, source,
        plural(samples));
    if (g_str_equal(source, "generated"))
        say("Generated inputs are only random, and say little about real ones; give --samples.\n");
    if (get(pruning, "max_drift"))
        show_search(pruning);
}
