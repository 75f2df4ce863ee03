/* Running a case on both sides of a rule, and shrinking one that differs. */
#include "api/rules/case.h"

#include "api/rules/literal.h"
#include "ir/sparse.h"
#include "ir/text.h"
#include "rewrite/rewrite.h"
#include "runtime/runtime.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    MAX_VALUE_BYTES = 1 << 24,
    MAX_SHRUNK_ELEMENTS = 256,
    MAX_POLLS = 1 << 20,
    MAX_FOLLOWING = 200
};

OwRuleCase *ow_rule_case_new(OwModel *model)
{
    OwRuleCase *test = g_new(OwRuleCase, 1);
    *test = (OwRuleCase){model, ow_tensor_array_new(0), NULL};
    return test;
}

void ow_rule_case_free(OwRuleCase *test)
{
    if (!test)
        return;
    ow_model_free(test->model);
    g_ptr_array_unref(test->inputs);
    g_free(test);
}

/* Gives each symbol one random size. `sizes` holds pairs of a symbol and its size. */
static void draw_sizes(OwDice *dice, OwType *type, GArray *sizes)
{
    for (int i = 0; i < type->rank; i++) {
        if (ow_dim_is_number(type->dims[i]))
            continue;
        guint at = 0;
        while (at < sizes->len && g_array_index(sizes, OwDim, at) != type->dims[i])
            at += 2;
        if (at == sizes->len)
            g_array_append_vals(sizes, (OwDim[]){type->dims[i], ow_draw_size(dice)}, 2);
        type->dims[i] = g_array_index(sizes, OwDim, at + 1);
    }
}

GPtrArray *ow_draw_inputs(const OwModel *model, OwDice *dice, OwError **error)
{
    g_autoptr(GPtrArray) inputs = ow_tensor_array_new(0);
    g_autoptr(GArray) sizes = g_array_new(false, false, sizeof(OwDim));
    for (guint i = 0; i < model->graph->arguments->len; i++) {
        OwType type = ow_model_input(model, i)->fact.type;
        draw_sizes(dice, &type, sizes);
        const bool indexes =
            type.format == OW_DENSE && (type.dtype == OW_I64 || type.dtype == OW_I32);
        OwTensor *tensor = indexes ? ow_draw_indices(dice, &type, ow_draw_size(dice))
                                   : ow_draw_tensor(dice, &type, OW_CONTENTS_INPUT);
        if (!tensor) {
            (void)ow_fail(error, OW_ERROR_MODEL, "input %u needs a full type of a small size",
                          i + 1);
            return NULL;
        }
        g_ptr_array_add(inputs, tensor);
    }
    return g_steal_pointer(&inputs);
}

OwRuleCase *ow_rule_case_new_from_graph(OwRuleSet *rules, const OwExample *example, OwDice *dice,
                                        OwError **error)
{
    OwModel *model = ow_model_new_from_text(example->graph, strlen(example->graph), error);
    if (!model)
        return NULL;
    g_autoptr(OwRuleCase) test = ow_rule_case_new(model);
    test->expected = example->expected;
    if (!ow_model_declare_ops(model, rules, error))
        return NULL;
    GPtrArray *inputs = ow_draw_inputs(model, dice, error);
    if (!inputs)
        return NULL;
    g_ptr_array_extend_and_steal(test->inputs, inputs);
    return g_steal_pointer(&test);
}

/* Trials. */

void ow_trial_clear(OwTrial *trial)
{
    g_clear_pointer(&trial->reason, g_free);
    g_clear_pointer(&trial->rewritten, ow_model_free);
    g_clear_pointer(&trial->expected, g_ptr_array_unref);
    g_clear_pointer(&trial->actual, g_ptr_array_unref);
}

#define conclude(trial, result, ...)                                                               \
    ((trial)->outcome = (result), (trial)->reason = g_strdup_printf(__VA_ARGS__), false)

/* Random inputs can keep an example's loop going for ever. */
static bool has_run_long(void *polls)
{
    return ++*(int *)polls > MAX_POLLS;
}

static GPtrArray *run(const OwModel *model, const GPtrArray *inputs, OwError **error)
{
    const OwRuntimeOptions options = {.threads = 1, .max_memory = MAX_VALUE_BYTES};
    g_autoptr(OwProgram) program = ow_program_compile(model, &options, error);
    if (!program)
        return NULL;
    g_autoptr(OwRunner) runner = ow_runner_new(program);
    int polls = 0;
    ow_runner_watch(runner, has_run_long, &polls);
    return ow_runner_run_sample(runner, ow_tensor_array_items(inputs), NULL, error);
}

/* What the values inside a graph say of a difference at its end. */
typedef struct Survey {
    /* A rule that assumes finite values may change an absent entry times an infinity or NaN, or
     * divided by 0. In the original, all of those are NaN. */
    bool nan;
    /* A node whose result is empty is not run, so its indices may well be out of range. */
    bool skips_indices;
    /* Where large numbers cancel, their rounding errors remain. */
    double largest;
} Survey;

static void survey_result(Survey *survey, const OwNode *node, const OwTensor *result)
{
    const OwView *view = &result->view;
    const char *name = node->op->name;
    survey->nan |= ow_tensor_holds(result, FP_NAN);
    survey->skips_indices |= ow_type_count(&view->type) == 0 && (g_str_has_prefix(name, "Gather") ||
                                                                 g_str_has_prefix(name, "Scatter"));
    for (int64_t i = 0; node->n_in && ow_dtype_is_float(view->type.dtype) && i < view->count; i++) {
        const double size = fabs(ow_load_float(view->type.dtype, view->data, i));
        if (isfinite(size))
            survey->largest = MAX(survey->largest, size);
    }
}

static Survey survey_values(const OwModel *original, const GPtrArray *inputs)
{
    g_autoptr(OwModel) model = ow_model_clone(original);
    ow_model_clear_outputs(model);
    for (OwNode *node = model->graph->first; node; node = node->next)
        for (size_t i = 0; i < node->n_out; i++)
            ow_model_add_output(model, "", node->out[i]);
    g_autoptr(GPtrArray) results = run(model, inputs, NULL);
    Survey survey = {0};
    for (guint i = 0; results && i < results->len; i++)
        survey_result(&survey, model->graph->results->in[i]->producer, results->pdata[i]);
    return survey;
}

static OwRewriteOptions get_options(const OwRule *rule)
{
    return (OwRewriteOptions){.phase = rule->phase,
                              .min_sparsity = 0.5,
                              .only = rule,
                              .max_rewrites = 1,
                              .keep_constants = true};
}

/* Each step is false once it has concluded the trial. */

static bool apply(OwTrial *trial, const OwRuleCase *test, OwRuleSet *rules, const OwRule *rule)
{
    const OwRewriteOptions options = get_options(rule);
    g_autoptr(GError) error = NULL;
    g_autoptr(OwModel) model = ow_model_clone(test->model);
    size_t count = 0;
    if (!ow_rewrite(model, rules, &options, &count, &error) || !ow_model_verify(model, &error))
        return conclude(trial, OW_TRIAL_DIFFERS, "rewriting fails: %s", error->message);
    trial->outcome = OW_TRIAL_DECLINED;
    trial->rewritten = g_steal_pointer(&model);
    return count;
}

static bool run_both(OwTrial *trial, const OwRuleCase *test)
{
    g_autoptr(GError) error = NULL;
    if (!test->expected && !(trial->expected = run(test->model, test->inputs, &error)))
        return conclude(trial, OW_TRIAL_INVALID, "%s", error->message);
    if (!(trial->actual = run(trial->rewritten, test->inputs, &error))) {
        const bool excused =
            error->code == OW_ERROR_UNSUPPORTED ||
            (error->code == OW_ERROR_RUN && survey_values(test->model, test->inputs).skips_indices);
        return conclude(trial, excused ? OW_TRIAL_INVALID : OW_TRIAL_DIFFERS,
                        "what it emits does not run: %s", error->message);
    }
    if (!test->expected)
        return true;
    if (test->expected->n_args != trial->actual->len)
        return conclude(trial, OW_TRIAL_INVALID, "the example expects %zu results, not %u",
                        test->expected->n_args, trial->actual->len);
    trial->expected = ow_tensor_array_new(0);
    for (guint i = 0; i < trial->actual->len; i++) {
        const OwDtype dtype = ow_tensor_array_items(trial->actual)[i]->view.type.dtype;
        g_autoptr(OwTensor) plain = ow_literal_to_tensor(test->expected->args[i], OW_DTYPE_UNKNOWN);
        if (!plain)
            return conclude(trial, OW_TRIAL_INVALID, "what the example expects is not a tensor");
        g_ptr_array_add(trial->expected, ow_dtype_is_float(dtype)
                                             ? ow_literal_to_tensor(test->expected->args[i], dtype)
                                             : g_steal_pointer(&plain));
    }
    return true;
}

/* NULL if they agree. `absolute` is the tolerance for floats of 32 bits and more. */
static char *find_difference(OwTensor *actual, OwTensor *expected, double absolute)
{
    const OwDtype dtype = expected->view.type.dtype;
    const bool wide = ow_dtype_is_float(dtype) && ow_dtype_size(dtype) > 2;
    const OwTolerance tolerance = {-1, wide ? absolute : -1};
    char *difference = NULL;
    g_autoptr(GError) error = NULL;
    return ow_tensor_compare(actual, expected, &tolerance, &difference, &error)
               ? difference
               : g_strdup(error->message);
}

static bool compare(OwTrial *trial, const OwRuleCase *test, const OwRule *rule)
{
    for (guint i = 0; i < trial->actual->len; i++) {
        OwTensor *actual = trial->actual->pdata[i], *expected = trial->expected->pdata[i];
        /* The inputs are near 1, so a result near 0 may carry the rounding of such numbers. */
        g_autofree char *difference = find_difference(actual, expected, 1e-5);
        if (!difference)
            continue;
        const Survey before = survey_values(test->model, test->inputs);
        const Survey after = survey_values(trial->rewritten, test->inputs);
        const double rounding = 4 * (double)FLT_EPSILON * MAX(before.largest, after.largest);
        g_autofree char *beyond_rounding = find_difference(actual, expected, rounding);
        if (!beyond_rounding)
            return conclude(trial, OW_TRIAL_INVALID, "large values cancel, which hides the result");
        const bool nan = before.nan || (ow_tensor_holds(expected, FP_INFINITE) &&
                                        ow_tensor_holds(actual, FP_NAN));
        if (nan && rule->assumes_finite)
            return conclude(trial, OW_TRIAL_INVALID, "the values are not finite");
        return conclude(trial, OW_TRIAL_DIFFERS, "%s: %s%s",
                        (char *)test->model->output_names->pdata[i], difference,
                        nan ? "; if NaN may differ, say assume=\"finite\"" : "");
    }
    return true;
}

/* A function may leave it to the other rules to make its result sparse, so those run first. */
static bool check_formats(OwTrial *trial, OwRuleSet *rules, const OwRule *rule)
{
    g_autoptr(OwModel) model = ow_model_clone(trial->rewritten);
    const OwRewriteOptions options = {.phase = OW_PHASE_SPARSIFY, .max_rewrites = MAX_FOLLOWING};
    if (!ow_rewrite(model, rules, &options, NULL, NULL))
        return true;
    for (size_t i = 0; i < MIN(rule->promised->n_args, model->output_names->len); i++) {
        const OwConstraint *promised = rule->promised->args[i]->constraint;
        OwValue *result = model->graph->results->in[i];
        const OwValue *sparse = ow_value_get_sparse(result);
        const OwFormat format = sparse ? sparse->fact.type.format : OW_DENSE;
        if (ow_constraint_is_sparse(promised) && !result->fact.constant &&
            (!sparse || (promised->klass == OW_CLASS_FORMAT && format != promised->format)))
            return conclude(trial, OW_TRIAL_DIFFERS, "the result is %s, not as its signature says",
                            ow_format_name(format));
    }
    return true;
}

OwTrial ow_rule_case_try(const OwRuleCase *test, OwRuleSet *rules, const OwRule *rule)
{
    OwTrial trial = {0};
    if (apply(&trial, test, rules, rule) && run_both(&trial, test) && compare(&trial, test, rule) &&
        (!rule->promised || check_formats(&trial, rules, rule)))
        trial.outcome = OW_TRIAL_AGREES;
    return trial;
}

bool ow_rule_case_finishes(const OwRuleCase *test, OwRuleSet *rules, const OwRule *rule,
                           OwError **error)
{
    g_autoptr(OwModel) model = ow_model_clone(test->model);
    const OwRewriteOptions options = {.phase = rule->phase, .min_sparsity = 0.5};
    return ow_rewrite(model, rules, &options, NULL, error);
}

/* Shrinking. */

/* A copy of `tensor` whose stored value `index` is `*number`, or is left out if that is NULL. */
static OwTensor *change_element(const OwTensor *tensor, int64_t index, const double *number)
{
    const OwView *view = &tensor->view;
    const size_t size = ow_dtype_size(view->type.dtype);
    g_autofree char *values = g_memdup2(view->data, view->count * size);
    if (number)
        ow_store_float(view->type.dtype, values, index, *number);
    if (!ow_type_is_sparse(&view->type)) {
        g_autoptr(GBytes) bytes = g_bytes_new(values, view->count * size);
        return ow_tensor_new_from_bytes(&view->type, bytes, NULL);
    }
    g_autofree int64_t *coords = g_new(int64_t, view->count * view->type.rank);
    ow_sparse_get_coords(view, coords);
    if (!number) {
        memmove(values + index * size, values + (index + 1) * size,
                (view->count - index - 1) * size);
        for (int64_t from = 0, to = 0; from < view->count * view->type.rank; from++)
            if (from % view->count != index)
                coords[to++] = coords[from];
    }
    return ow_sparse_new_from_coo(&view->type, view->count - !number, coords, values,
                                  OW_DUPLICATES_ERROR, NULL);
}

/* Keeps the change if the case still differs. */
static bool try_change(OwRuleCase *test, OwRuleSet *rules, const OwRule *rule, guint input,
                       int64_t index, const double *number)
{
    OwTensor **slot = ow_tensor_array_items(test->inputs) + input;
    OwTensor *before = *slot, *after = change_element(before, index, number);
    if (!after)
        return false;
    *slot = after;
    g_auto(OwTrial) trial = ow_rule_case_try(test, rules, rule);
    const bool differs = trial.outcome == OW_TRIAL_DIFFERS;
    *slot = differs ? after : before;
    ow_tensor_unref(differs ? before : after);
    return differs;
}

void ow_rule_case_shrink(OwRuleCase *test, OwRuleSet *rules, const OwRule *rule)
{
    static const double plain[] = {0, 1};
    for (guint i = 0; !test->expected && i < test->inputs->len; i++) {
        const OwView view = ow_tensor_array_items(test->inputs)[i]->view;
        const bool has_entries = view.type.format != OW_DENSE && view.type.format != OW_BSR;
        for (int64_t j = MIN(view.count, MAX_SHRUNK_ELEMENTS); j-- > 0;)
            (void)((has_entries && try_change(test, rules, rule, i, j, NULL)) ||
                   try_change(test, rules, rule, i, j, &plain[0]) ||
                   try_change(test, rules, rule, i, j, &plain[1]));
    }
}

static int64_t weigh_tensor(const OwTensor *tensor)
{
    const OwView *view = &tensor->view;
    /* Of two small cases, the one without empty shapes, NaN or odd types teaches more. */
    const int64_t count = ow_type_count(&view->type);
    return (count ? count : 8) + view->type.rank + (view->type.dtype != OW_F32) +
           (view->type.format > OW_CSR) + (ow_tensor_holds(tensor, FP_NAN) ? 64 : 0);
}

int64_t ow_rule_case_weigh(const OwRuleCase *test)
{
    int64_t weight = 0;
    for (guint i = 0; i < test->inputs->len; i++) {
        const OwType *type = &ow_model_input(test->model, i)->fact.type;
        weight += weigh_tensor(test->inputs->pdata[i]) + !ow_type_is_static(type);
    }
    for (const OwNode *node = test->model->graph->first; node; node = node->next)
        weight +=
            node->op->id == OW_OP_CONSTANT ? weigh_tensor(node->out[0]->fact.constant) + 1 : 2;
    return weight;
}
