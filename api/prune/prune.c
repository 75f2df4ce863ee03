/* ow_model_prune: choosing the weights, pruning them, measuring the drift, and searching. */
#include "api/labels.h"
#include "api/prune/calibrate.h"
#include "api/prune/choice.h"
#include "api/prune/drift.h"
#include "rewrite/rewrite.h"

#include <float.h>
#include <math.h>

/* The search goes in steps of one part in so many. */
enum { SEARCH_STEPS = 100 };

typedef struct Pruner {
    OwPruneOptions options;
    OwProgramOptions program;
    OwListener listener;
    OwPattern pattern;
    OwModel *model;              /* The caller's, with its constants folded. */
    GPtrArray *weights, *chosen; /* Of OwWeight: all of `model`, and those to prune. */
    OwPruneSamples samples;
} Pruner;

static void pruner_clear(Pruner *pruner)
{
    ow_prune_samples_clear(&pruner->samples);
    g_clear_pointer(&pruner->chosen, g_ptr_array_unref);
    g_clear_pointer(&pruner->weights, g_ptr_array_unref);
    ow_model_free(pruner->model);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pruner, pruner_clear)

/* The model at one sparsity. */
typedef struct Trial {
    OwModel *model;
    json_object *description;
    bool passed;
} Trial;

static void trial_clear(Trial *trial)
{
    ow_model_free(trial->model);
    json_object_put(trial->description);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trial, trial_clear)

static bool settle_sparsity(OwPruneOptions *options, const OwPattern *pattern, OwError **error)
{
    if (!(options->sparsity >= 0 && options->sparsity < 1))
        return ow_fail(error, OW_ERROR_ARGUMENT, "the share to prune must be from 0 to below 1");
    if (!(options->max_drift >= 0))
        return ow_fail(error, OW_ERROR_ARGUMENT, "the drift to allow must be 0 or more");
    if (pattern->kind != OW_PATTERN_N_OF_M)
        return true;
    const double implied = (double)(pattern->m - pattern->n) / (double)pattern->m;
    if (options->sparsity > 0 && fabs(options->sparsity - implied) > 0.01)
        return ow_fail(error, OW_ERROR_ARGUMENT,
                       "the pattern %s makes %d%% zeros; leave out --prune", options->pattern,
                       (int)lround(100 * implied));
    options->sparsity = implied;
    return !options->global ||
           ow_fail(error, OW_ERROR_ARGUMENT,
                   "the pattern %s prunes every weight alike; leave out --prune-global",
                   options->pattern);
}

/* Importing does this too, but openwork's own files load as they were saved. */
static bool fold_constants(OwModel *model, OwError **error)
{
    g_autoptr(OwRuleSet) none = ow_rule_set_new();
    return ow_rewrite(model, none, &(OwRewriteOptions){.phase = OW_PHASE_IMPORT}, NULL, error);
}

/* Gives the model an origin of its own, which borrows all that the shared one holds. */
static OwOrigin *copy_origin(OwModel *model)
{
    OwOrigin *origin = ow_model_alloc(model, sizeof *origin);
    *origin = *model->origin;
    model->origin = origin;
    return origin;
}

static bool pruner_init(Pruner *pruner, const OwModel *model, const OwPruneOptions *given,
                        OwError **error)
{
    OwPruneOptions *options = &pruner->options;
    if (!ow_options_copy(options, given, sizeof *options, error) ||
        !ow_options_copy(&pruner->program, options->program, sizeof pruner->program, error) ||
        !ow_pattern_parse(&pruner->pattern, options->pattern, error) ||
        !settle_sparsity(options, &pruner->pattern, error))
        return false;
    pruner->program.version = OW_OPTIONS_VERSION;
    options->program = &pruner->program;
    pruner->listener = (OwListener){options->observer, options->observer_data};

    /* Without its path, which each step would put before its errors once more. */
    pruner->model = ow_model_clone(model);
    copy_origin(pruner->model)->path = NULL;
    if (!ow_listener_begin_pass(&pruner->listener, "choose the weights to prune", error) ||
        !fold_constants(pruner->model, error))
        return false;
    pruner->weights = ow_model_list_weights(pruner->model);
    pruner->chosen = ow_choose_weights(pruner->model, pruner->weights, &pruner->pattern,
                                       options->only, options->skip, error);
    return pruner->chosen && ow_prune_samples_init(&pruner->samples, pruner->model, options, error);
}

static OwTensor *prune_by_magnitude(const OwFit *fit, OwError **error)
{
    const OwWeight *weight = fit->weight;
    g_autofree float *matrix = ow_weight_read(weight, error);
    g_autofree bool *kept =
        matrix ? ow_try_alloc(weight->rows * weight->columns, sizeof *kept, error) : NULL;
    if (!kept || !ow_pattern_choose(fit->pattern, weight, matrix, fit->quota, kept, error))
        return NULL;
    return ow_weight_write(weight, kept, NULL, error);
}

static void describe_weight(json_object *rows, const OwWeight *weight, OwTensor *tensor,
                            const char *method, const char *reason)
{
    json_object *row = ow_json_add_object(rows, NULL);
    ow_json_add_text(row, "name", weight->label);
    ow_json_take_text(row, "shape", ow_format_shape(&tensor->view.type));
    ow_json_add_number(row, "zeros", ow_tensor_get_zero_share(tensor));
    ow_json_add_text(row, "method", method);
    ow_json_add_text(row, "reason", reason);
}

/* One pass over the weights of a trial's model. */
typedef struct Sweep {
    OwValue **values;         /* By id. */
    OwCalibrator *calibrator; /* May be NULL. */
    json_object *rows;
    double elements, nonzeros; /* Of the weights that it has pruned. */
} Sweep;

/* In place, so that the clone keeps the ids and the order of the original. */
static void replace_weight(const Sweep *sweep, const OwWeight *weight, OwTensor *tensor)
{
    OwValue *constant = sweep->values[weight->value->id];
    ow_attrs_set_tensor(&constant->producer->attrs, "value", tensor);
    ow_fact_init_constant(&constant->fact, tensor);
}

static bool prune_weight(Sweep *sweep, const OwFit *fit, OwError **error)
{
    g_autoptr(OwTensor) tensor = NULL;
    const char *obstacle = NULL;
    if (sweep->calibrator && fit->quota > 0 &&
        !ow_calibrator_fit(sweep->calibrator, fit, &tensor, &obstacle, error))
        return false;
    const char *method = tensor ? "least squares" : "magnitude";
    tensor = tensor ? tensor : prune_by_magnitude(fit, error);
    if (!tensor)
        return false;
    replace_weight(sweep, fit->weight, tensor);
    describe_weight(sweep->rows, fit->weight, tensor, method, obstacle);
    sweep->elements += (double)tensor->view.count;
    sweep->nonzeros += (double)ow_tensor_count_nonzeros(tensor);
    return true;
}

/* Only the layer that reads a channel can make up for its loss, so a last one is fitted then. */
static bool leave_weight(const Sweep *sweep, const OwFit *fit, OwError **error)
{
    const OwWeight *weight = fit->weight;
    g_autoptr(OwTensor) fitted = NULL;
    const char *obstacle = NULL;
    if (sweep->calibrator && weight->left_as_last && fit->pattern->kind == OW_PATTERN_CHANNELS &&
        sweep->nonzeros < sweep->elements &&
        !ow_calibrator_fit(sweep->calibrator, fit, &fitted, &obstacle, error))
        return false;
    if (fitted)
        replace_weight(sweep, weight, fitted);
    describe_weight(sweep->rows, weight, ow_weight_get_tensor(weight), NULL,
                    fitted ? "it is a last layer, and is only fitted to the channels that remain"
                           : weight->left_because);
    return true;
}

static bool prune_weights(const Pruner *pruner, double sparsity, Trial *trial, OwError **error)
{
    const GPtrArray *weights = pruner->weights, *calibration = pruner->samples.calibration;
    g_autofree int64_t *quotas = g_new(int64_t, pruner->chosen->len);
    if (!ow_pattern_set_quotas(&pruner->pattern, pruner->chosen, sparsity, pruner->options.global,
                               quotas, error))
        return false;
    g_autoptr(OwCalibrator) calibrator =
        calibration->len
            ? ow_calibrator_new(pruner->model, trial->model, calibration, &pruner->program, error)
            : NULL;
    if (calibration->len && !calibrator)
        return false;
    g_autofree OwValue **values = ow_model_index_values(trial->model);
    Sweep sweep = {values, calibrator, .rows = ow_json_add_array(trial->description, "weights")};
    for (size_t i = 0, chosen = 0; i < weights->len; i++) {
        const OwWeight *weight = weights->pdata[i];
        const OwFit fit = {weight, &pruner->pattern, weight->left_because ? 0 : quotas[chosen++],
                           &pruner->listener};
        g_autofree char *pass = g_strdup_printf("prune to %d%%: weight %zu of %u",
                                                (int)lround(100 * sparsity), i + 1, weights->len);
        if (!ow_listener_begin_pass(&pruner->listener, pass, error))
            return false;
        if (weight->left_because ? !leave_weight(&sweep, &fit, error)
                                 : !prune_weight(&sweep, &fit, error)) {
            g_prefix_error(error, "cannot prune '%s': ", weight->label);
            return false;
        }
    }
    ow_json_add_number(trial->description, "zeros", 1 - sweep.nonzeros / sweep.elements);
    return true;
}

static bool try_sparsity(const Pruner *pruner, double sparsity, Trial *trial, OwError **error)
{
    const OwPruneOptions *options = &pruner->options;
    trial->model = ow_model_clone(pruner->model);
    json_object *description = trial->description = json_object_new_object();
    /* DBL_MIN is how a caller says 0 where 0 is the default. */
    ow_json_add_number(description, "sparsity", sparsity > DBL_MIN ? sparsity : 0);
    ow_json_add_text(description, "pattern", options->pattern ? options->pattern : "unstructured");
    ow_json_add_bool(description, "global", options->global);
    ow_json_add_int(description, "calibration_samples", pruner->samples.calibration->len);
    if (!prune_weights(pruner, sparsity, trial, error))
        return false;
    double value;
    json_object *drift =
        ow_measure_drift(pruner->model, trial->model, &pruner->samples, options, &value, error);
    if (!drift) {
        g_prefix_error(error, "cannot measure the drift: ");
        return false;
    }
    ow_json_take(description, "drift", drift);
    trial->passed = options->max_drift == 0 || value <= options->max_drift;
    if (options->max_drift > 0)
        ow_json_add_number(description, "max_drift",
                           options->max_drift > DBL_MIN ? options->max_drift : 0);
    ow_json_add_bool(description, "passed", trial->passed);
    return true;
}

/* Bisects below `limit`. `best` becomes the highest trial that passed, else the lowest of all. */
static bool search(const Pruner *pruner, double limit, Trial *best, OwError **error)
{
    int passes = 0, fails = (int)ceil(limit * SEARCH_STEPS - 1e-9);
    while (fails - passes > 1) {
        const int middle = (passes + fails) / 2;
        g_auto(Trial) trial = {0};
        if (!try_sparsity(pruner, (double)middle / SEARCH_STEPS, &trial, error))
            return false;
        *(trial.passed ? &passes : &fails) = middle;
        if (trial.passed || !best->passed) {
            trial_clear(best);
            *best = trial;
            trial = (Trial){0};
        }
    }
    return true;
}

static bool find_best(const Pruner *pruner, Trial *best, OwError **error)
{
    const OwPruneOptions *options = &pruner->options;
    if (options->max_drift > 0 && options->sparsity == 0)
        return search(pruner, 1, best, error);
    return try_sparsity(pruner, options->sparsity, best, error) &&
           (best->passed || pruner->pattern.kind == OW_PATTERN_N_OF_M ||
            search(pruner, options->sparsity, best, error));
}

bool ow_model_prune(const OwModel *model, const OwPruneOptions *options, OwModel **pruned,
                    char **description, OwError **error)
{
    g_auto(Pruner) pruner = {0};
    g_auto(Trial) best = {0};
    *pruned = NULL;
    if (!pruner_init(&pruner, model, options, error) || !find_best(&pruner, &best, error)) {
        if (model->origin->path)
            g_prefix_error(error, "%s: ", model->origin->path);
        return false;
    }
    g_autofree char *text = ow_json_to_string(best.description);
    if (best.passed) {
        best.model->origin = model->origin;
        copy_origin(best.model)->pruning = ow_model_intern(best.model, text);
        *pruned = g_steal_pointer(&best.model);
    }
    if (description)
        *description = g_steal_pointer(&text);
    return true;
}
