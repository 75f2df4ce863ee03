/* From a loaded model to a sparse one. */
#include "api/pipeline.h"
#include "api/report.h"
#include "rewrite/sparsify/sparsify.h"

#define STRICT_KEY "openwork.strict"

bool ow_model_settle_strictness(const OwModel *model, bool *strict, OwError **error)
{
    const char *recorded = ow_attrs_get_string(&model->metadata, STRICT_KEY);
    *strict |= g_str_equal(recorded, "true");
    return !*strict || !g_str_equal(recorded, "false") ||
           ow_fail(error, OW_ERROR_ARGUMENT,
                   "the model was rewritten by rules that assume finite values; sparsify its "
                   "original with --strict");
}

OwRewriteOptions ow_settings_to_rewrite_options(const OwSettings *settings, OwPhase phase)
{
    return (OwRewriteOptions){
        .phase = phase,
        .strict = settings->strict,
        .min_sparsity = settings->min_sparsity,
        .gate = &settings->gate,
    };
}

static bool observe(const OwRewriteEvent *event, void *data)
{
    OwPipeline *pipeline = data;
    pipeline->assumed_finite |= event->rule->assumes_finite;
    if (pipeline->history)
        ow_history_record(pipeline->history, event);
    return ow_listener_observe(event, &pipeline->listener);
}

static bool tick(void *pipeline)
{
    return ow_listener_tick(&((const OwPipeline *)pipeline)->listener);
}

static bool rewrite(OwPipeline *pipeline, OwModel *model, OwPhase phase, OwError **error)
{
    OwRewriteOptions options = ow_settings_to_rewrite_options(&pipeline->settings, phase);
    options.max_rewrites = pipeline->budget;
    options.observe = observe;
    options.tick = tick;
    options.data = pipeline;
    size_t count = 0;
    const bool done = ow_rewrite(model, model->origin->rules, &options, &count, error);
    pipeline->budget -= MIN(count, pipeline->budget);
    return done;
}

static bool simplify(OwPipeline *pipeline, OwModel *model, OwError **error)
{
    return rewrite(pipeline, model, OW_PHASE_SIMPLIFY, error);
}

static bool sparsify(OwPipeline *pipeline, OwModel *model, OwError **error)
{
    return rewrite(pipeline, model, OW_PHASE_SPARSIFY, error);
}

static bool choose_formats(OwPipeline *pipeline, OwModel *model, OwError **error)
{
    OwNode *results = model->graph->results;
    for (size_t i = 0; i < results->n_in && pipeline->settings.dense_outputs; i++)
        ow_node_set_input(results, i, ow_value_to_dense(results->in[i]));
    return ow_sparsify_finish(model, pipeline->settings.dense_outputs, &pipeline->settings.gate,
                              error);
}

static bool verify(OwPipeline *pipeline, OwModel *model, OwError **error)
{
    (void)pipeline;
    return ow_model_verify(model, error);
}

static const struct {
    const char *name;
    bool (*run)(OwPipeline *pipeline, OwModel *model, OwError **error);
    bool sparsifies;
} passes[] = {
    {"simplify", simplify, false},
    {"sparsify", sparsify, true},
    {"choose formats", choose_formats, true},
    {"verify", verify, false},
};

bool ow_pipeline_run(OwPipeline *pipeline, OwModel *model, OwError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(passes) && pipeline->budget; i++) {
        if (passes[i].sparsifies && pipeline->settings.simplify_only)
            continue;
        if (!ow_listener_begin_pass(&pipeline->listener, passes[i].name, error) ||
            !passes[i].run(pipeline, model, error))
            return false;
    }
    return true;
}

static bool read_settings(const OwSparsifyOptions *options, OwSettings *settings, OwError **error)
{
    const double share = options->min_sparsity;
    *settings = (OwSettings){
        .min_sparsity = share == 0  ? 0.5
                        : share > 1 ? 0
                                    : share,
        .strict = options->strict,
        .dense_outputs = options->dense_outputs,
        .simplify_only = options->simplify_only,
    };
    return share >= 0 || ow_fail(error, OW_ERROR_ARGUMENT, "min_sparsity must be 0 or more");
}

static bool read_backend(const OwBackend *backend, OwGate *gate, OwError **error)
{
    if (!backend)
        return true;
    if (backend->abi != OW_BACKEND_ABI || !backend->supports)
        return ow_fail(error, OW_ERROR_ARGUMENT,
                       "the backend needs `supports`, and OW_BACKEND_ABI (%d) as its `abi`",
                       OW_BACKEND_ABI);
    *gate = (OwGate){.supports = backend->supports, .data = backend->data};
    return true;
}

/* Sets `*report` unless that is NULL, on failure too. */
static OwModel *run_passes(const OwModel *model, const OwSparsifyOptions *options,
                           const OwSettings *settings, OwReport **report, OwError **error)
{
    OwPipeline pipeline = {
        .settings = *settings,
        .listener = {options->observer, options->observer_data},
        .budget = SIZE_MAX,
    };
    g_autoptr(OwModel) result = ow_model_clone(model);
    if (!ow_declare_arguments(result, options, error))
        return NULL;
    if (report) {
        *report = ow_report_new(result, settings);
        pipeline.history = (*report)->history;
    }
    if (!ow_pipeline_run(&pipeline, result, error))
        return NULL;
    if (settings->strict || pipeline.assumed_finite)
        ow_attrs_set_string(&result->metadata, STRICT_KEY, settings->strict ? "true" : "false");
    if (report)
        (*report)->after = ow_model_clone(result);
    return g_steal_pointer(&result);
}

static OwModel *sparsify_model(const OwModel *model, const OwSparsifyOptions *options,
                               OwReport **report, OwError **error)
{
    OwSettings settings;
    if (!read_settings(options, &settings, error) ||
        !read_backend(options->own_backend, &settings.gate, error) ||
        !ow_model_settle_strictness(model, &settings.strict, error))
        return NULL;
    for (;;) {
        g_autoptr(OwReport) record = NULL;
        g_autoptr(OwModel) result = run_passes(
            model, options, &settings, report || options->no_densify ? &record : NULL, error);
        bool again = false;
        if (!result || !ow_gate_review(&settings.gate, result, &again, error))
            return NULL;
        if (again)
            continue;
        if (options->no_densify && !ow_report_refuse_densified(record, error))
            return NULL;
        if (report)
            *report = g_steal_pointer(&record);
        return g_steal_pointer(&result);
    }
}

OwModel *ow_model_sparsify(const OwModel *model, const OwSparsifyOptions *given, OwReport **report,
                           OwError **error)
{
    OwSparsifyOptions options;
    if (!ow_options_copy(&options, given, sizeof options, error))
        return NULL;
    OwModel *result = sparsify_model(model, &options, report, error);
    if (!result && model->origin->path)
        g_prefix_error(error, "%s: ", model->origin->path);
    return result;
}
