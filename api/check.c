/* Running a model from before and after, and finding the rewrite that made them differ. */
#include "api/compare.h"
#include "api/labels.h"
#include "api/report.h"
#include "backends/reference/reference.h"
#include "runtime/runtime.h"

/* Small, so that what is sparse fits in its dense form; and of both parities. */
static const int64_t generated_sizes[] = {5, 12};

typedef struct Checker {
    OwReport *report;
    OwProgramOptions program;
    OwComparison comparison;
    OwListener listener;
    /* Of the sample at hand. */
    OwTensor *const *inputs;
    GPtrArray *expected;
} Checker;

static GPtrArray *run(const OwProgram *program, const Checker *checker, OwError **error)
{
    g_autoptr(OwRunner) runner = ow_runner_new(program);
    return ow_runner_run_sample(runner, checker->inputs, &checker->listener, error);
}

/* Sets `*difference` to how the program's outputs differ from the expected ones, or to NULL. Since
 * the original accepts the inputs, refusing them is a difference too. */
static bool compare_run(const Checker *checker, const OwProgram *program, OwComparison *comparison,
                        char **difference, OwError **error)
{
    g_autoptr(GError) fault = NULL;
    g_autoptr(GPtrArray) outputs = run(program, checker, &fault);
    if (!outputs && (fault->code == OW_ERROR_LIMIT || fault->code == OW_ERROR_CANCELLED)) {
        g_propagate_error(error, g_steal_pointer(&fault));
        return false;
    }
    *difference = outputs ? NULL : g_strdup_printf("the result fails: %s", fault->message);
    for (size_t i = 0; outputs && i < outputs->len && !*difference; i++) {
        g_autofree char *how = NULL;
        if (!ow_compare(comparison, outputs->pdata[i], checker->expected->pdata[i], &how, error))
            return false;
        if (how)
            *difference = g_strdup_printf("output '%s': %s",
                                          ow_model_get_output_name(checker->report->after, i), how);
    }
    return true;
}

static bool test_model(const Checker *checker, const OwModel *model,
                       const OwProgramOptions *options, bool *agrees, OwError **error)
{
    g_autoptr(OwProgram) program = ow_program_new(model, options, error);
    g_autofree char *difference = NULL;
    OwComparison comparison = checker->comparison;
    if (!program || !compare_run(checker, program, &comparison, &difference, error))
        return false;
    *agrees = !difference;
    return true;
}

/* Rewriting is deterministic, so any earlier state of the model can be made again. */
static OwModel *replay(const Checker *checker, size_t rewrites, OwError **error)
{
    OwPipeline pipeline = {.settings = checker->report->settings, .budget = rewrites};
    g_autoptr(OwModel) model = ow_model_clone(checker->report->before);
    if (!ow_listener_begin_pass(&checker->listener, "look for the cause", error) ||
        !ow_pipeline_run(&pipeline, model, error))
        return NULL;
    return g_steal_pointer(&model);
}

/* Sets `*good` to a number of rewrites after which the outputs agree, and after one more do not;
 * or to that of all rewrites, if they agree after the last. */
static bool bisect(const Checker *checker, size_t *good, OwError **error)
{
    size_t bad = (size_t)ow_history_get_entries(checker->report->history)->len + 1;
    for (*good = 0; bad - *good > 1;) {
        const size_t middle = *good + (bad - *good) / 2;
        g_autoptr(OwModel) model = replay(checker, middle, error);
        bool agrees;
        if (!model || !test_model(checker, model, &checker->program, &agrees, error))
            return false;
        *(agrees ? good : &bad) = middle;
    }
    return true;
}

static OwValue *find_value(const OwGraph *graph, size_t id)
{
    for (const OwNode *node = graph->first; node; node = node->next) {
        for (size_t i = 0; i < node->n_out; i++) {
            if (node->out[i]->id == id)
                return node->out[i];
        }
    }
    return NULL;
}

/* Computes one value of the model as it is after so many rewrites. NULL without an error if it is
 * not in the outermost graph. */
static OwTensor *probe(const Checker *checker, size_t rewrites, size_t id, OwError **error)
{
    g_autoptr(OwModel) model = replay(checker, rewrites, error);
    OwValue *value = model ? find_value(model->graph, id) : NULL;
    if (!value)
        return NULL;
    ow_model_clear_outputs(model);
    ow_model_add_output(model, "probe", value);
    g_autoptr(OwProgram) program =
        ow_model_tidy(model, error) ? ow_program_new(model, &checker->program, error) : NULL;
    g_autoptr(GPtrArray) outputs = program ? run(program, checker, error) : NULL;
    return outputs ? ow_tensor_ref(outputs->pdata[0]) : NULL;
}

/* Sets `*rounding` to whether a rewrite is shown to change its own value within the tolerance,
 * which what follows then magnifies. Fails only if the observer cancels. */
static bool test_rounding(const Checker *checker, size_t index, const OwHistoryEntry *entry,
                          bool *rounding, OwError **error)
{
    g_autoptr(GError) fault = NULL;
    g_autoptr(OwTensor) before = probe(checker, index, entry->before, &fault);
    g_autoptr(OwTensor) after = before ? probe(checker, index + 1, entry->after, &fault) : NULL;
    if (g_error_matches(fault, OW_ERROR, OW_ERROR_CANCELLED)) {
        g_propagate_error(error, g_steal_pointer(&fault));
        return false;
    }
    OwComparison comparison = checker->comparison;
    g_autofree char *difference = NULL;
    *rounding = after && ow_compare(&comparison, after, before, &difference, NULL) && !difference;
    return true;
}

/* The caller's own backends are left only the operators that `reference` lacks. */
static bool test_on_reference(const Checker *checker, bool *agrees, OwError **error)
{
    OwProgramOptions options = checker->program;
    g_autoptr(GPtrArray) backends = g_ptr_array_new_null_terminated(1, NULL, true);
    g_ptr_array_add(backends, (void *)&ow_reference_backend);
    for (const OwBackend *const *own = options.own_backends; own && *own; own++)
        g_ptr_array_add(backends, (void *)*own);
    if (backends->len == 1 && g_strcmp0(options.backend, ow_reference_backend.name) == 0)
        return true;
    options.own_backends = (const OwBackend *const *)backends->pdata;
    options.backend = ow_reference_backend.name;
    return test_model(checker, checker->report->after, &options, agrees, error);
}

static bool find_cause(const Checker *checker, json_object *result, OwError **error)
{
    bool right_on_reference = false, rounding = false;
    if (!test_on_reference(checker, &right_on_reference, error))
        return false;
    const GArray *entries = ow_history_get_entries(checker->report->history);
    size_t good = entries->len;
    if (!right_on_reference && !bisect(checker, &good, error))
        return false;
    const OwHistoryEntry *culprit =
        good < entries->len ? &g_array_index(entries, OwHistoryEntry, good) : NULL;
    if (culprit && !test_rounding(checker, good, culprit, &rounding, error))
        return false;
    ow_json_add_bool(result, "rounding", rounding);
    ow_json_add_bool(result, "agrees_on_reference", right_on_reference);
    ow_json_add_text(result, "rule", culprit ? culprit->rule->name : NULL);
    ow_json_add_text(result, "node",
                     culprit && culprit->source ? ow_node_get_label(culprit->source) : NULL);
    ow_json_add_text(result, "op", culprit ? culprit->op : NULL);
    return true;
}

/* Adds the remedy to the original's failure for lack of memory. */
static void explain_limit(OwError **error)
{
    if (error && (*error)->code == OW_ERROR_LIMIT)
        g_prefix_error(error,
                       "the dense original does not fit, so give smaller inputs, none at all, "
                       "or smaller sizes with --shape: ");
}

/* A copy of `given`, which may be NULL, with what it lacks generated and listed in `result`. */
static GPtrArray *complete_sample(const Checker *checker, const OwProgram *original,
                                  OwTensor *const *given, int64_t size, json_object *result,
                                  OwError **error)
{
    const OwModel *model = checker->report->before;
    g_autoptr(GPtrArray) sample = ow_tensor_array_new(ow_model_count_inputs(model));
    OwTensor **inputs = ow_tensor_array_items(sample);
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    for (size_t i = 0; i < sample->len; i++) {
        inputs[i] = given && given[i] ? ow_tensor_ref(given[i]) : NULL;
        if (!inputs[i] && !ow_model_input(model, i)->fallback)
            g_ptr_array_add(missing, ow_model_input(model, i));
    }
    if (missing->len && !ow_model_generate_inputs(model, original, size, inputs, error)) {
        explain_limit(error);
        return NULL;
    }
    json_object *generated = ow_json_add_array(result, "generated");
    for (size_t i = 0; i < missing->len; i++) {
        const OwValue *input = missing->pdata[i];
        json_object *row = ow_json_add_object(generated, NULL);
        ow_json_add_text(row, "name", input->name);
        ow_json_take_text(row, "type", ow_type_to_string(NULL, &inputs[input->index]->view.type));
    }
    return g_steal_pointer(&sample);
}

static GPtrArray *run_original(const Checker *checker, const OwProgram *original, OwError **error)
{
    GPtrArray *outputs = run(original, checker, error);
    if (!outputs && error && (*error)->code != OW_ERROR_LIMIT)
        g_prefix_error(error, "the original does not run: ");
    else if (!outputs)
        explain_limit(error);
    return outputs;
}

static bool check_samples(Checker *checker, const OwCheckOptions *options, json_object *result,
                          bool *passed, OwError **error)
{
    const OwReport *report = checker->report;
    g_autoptr(OwProgram) original = ow_program_new(report->before, &checker->program, error);
    g_autoptr(OwProgram) sparse =
        original ? ow_program_new(report->after, &checker->program, error) : NULL;
    if (!sparse)
        return false;
    const size_t count = options->n_samples ? options->n_samples : G_N_ELEMENTS(generated_sizes);
    g_autofree char *difference = NULL;
    size_t done = 0;
    for (; done < count && !difference; done++) {
        g_autoptr(GPtrArray) sample =
            complete_sample(checker, original, options->n_samples ? options->samples[done] : NULL,
                            generated_sizes[done % G_N_ELEMENTS(generated_sizes)], result, error);
        if (!sample || !ow_listener_begin_pass(&checker->listener, "check", error))
            return false;
        checker->inputs = ow_tensor_array_items(sample);
        g_autoptr(GPtrArray) expected = checker->expected = run_original(checker, original, error);
        if (!expected || !compare_run(checker, sparse, &checker->comparison, &difference, error) ||
            (difference && !find_cause(checker, result, error)))
            return false;
    }
    *passed = !difference;
    ow_json_add_int(result, "samples", (int64_t)done);
    ow_json_add_text(result, "difference", difference);
    return true;
}

bool ow_report_check(OwReport *report, const OwCheckOptions *given, bool *passed, OwError **error)
{
    OwCheckOptions options;
    Checker checker = {.report = report};
    if (!ow_options_copy(&options, given, sizeof options, error) ||
        !ow_options_copy(&checker.program, options.program, sizeof checker.program, error))
        return false;
    checker.program.version = OW_OPTIONS_VERSION;
    checker.listener = (OwListener){options.observer, options.observer_data};
    /* An absent entry times NaN or infinity is NaN in the original, and may be 0 in the result. */
    checker.comparison =
        (OwComparison){.tolerance = options.tolerance, .excuses_nan = !report->settings.strict};

    g_autoptr(json_object) result = json_object_new_object();
    if (!check_samples(&checker, &options, result, passed, error))
        return false;
    if (*passed && checker.comparison.excused && !checker.comparison.compared)
        return ow_fail(error, OW_ERROR_ARGUMENT,
                       "the original model gives only NaN on these inputs, so there is nothing to "
                       "compare; give others with --input or --samples");
    ow_json_add_bool(result, "passed", *passed);
    ow_json_add_number(result, "largest_error", checker.comparison.largest_error);
    ow_json_add_int(result, "excused", checker.comparison.excused);
    json_object_put(report->check);
    report->check = g_steal_pointer(&result);
    return true;
}
