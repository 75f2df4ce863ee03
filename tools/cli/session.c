/* Getting a model ready to run, and running it. */
#include "session.h"

#include <time.h>

double now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e3 * (double)time.tv_sec + 1e-6 * (double)time.tv_nsec;
}

/* A .ow file runs as it is, unless an option would otherwise be ignored. */
static bool needs_rewriting(const Options *options, const OwModel *model)
{
    return !g_str_equal(ow_model_get_format(model), "ow") || options->arguments ||
           options->argument_list || options->rules || options->min_sparsity >= 0 ||
           options->no_densify || options->dense_outputs;
}

bool session_open(Session *session, const Options *options, GError **error)
{
    session->options = options;
    double start = now_ms();
    session->model = load_model(options, options->operands[0], NULL, error);
    session->load_ms = now_ms() - start;
    session->samples = session->model ? read_samples(options, session->model, error) : NULL;
    if (!session->samples)
        return false;

    if (options->dense && g_str_equal(ow_model_get_format(session->model), "ow"))
        return fail(error, STATUS_FAILED,
                    "%s: a .ow file runs as it was made; give --dense the original model",
                    options->operands[0]);

    start = now_ms();
    if (needs_rewriting(options, session->model)) {
        OwSparsifyOptions sparsifying = sparsify_options(options);
        sparsifying.sample = ((const Sample *)session->samples->pdata[0])->tensors;
        g_autoptr(OwModel) original = session->model;
        session->model = ow_model_sparsify(original, &sparsifying, NULL, error);
        if (!session->model)
            return false;
    }
    const OwProgramOptions compiling = program_options(options);
    session->program = ow_program_new(session->model, &compiling, error);
    if (!session->program) {
        session_explain_error(session, error);
        return false;
    }
    session->runner = ow_runner_new(session->program);
    session->load_ms += now_ms() - start;
    show_progress("run");
    return true;
}

void session_clear(Session *session)
{
    g_clear_pointer(&session->samples, g_ptr_array_unref);
    ow_runner_free(session->runner);
    ow_program_free(session->program);
    ow_model_free(session->model);
}

bool session_run(Session *session, const Sample *inputs, Sample *outputs, GError **error)
{
    sample_empty(outputs);
    if (ow_runner_execute(session->runner, inputs->tensors, outputs->tensors, error))
        return true;
    if (inputs->name)
        g_prefix_error(error, "sample '%s': ", inputs->name);
    session_explain_error(session, error);
    return false;
}

void session_explain_error(const Session *session, GError **error)
{
    g_prefix_error(error, "%s: ", session->options->operands[0]);
    if (ow_error_get_code(*error) != OW_ERROR_LIMIT)
        return;
    OwSparsifyOptions again = sparsify_options(session->options);
    again.arguments = NULL;
    again.observer = NULL;
    again.no_densify = true;
    g_autoptr(GError) densified = NULL;
    g_autoptr(OwModel) unused G_GNUC_UNUSED =
        ow_model_sparsify(session->model, &again, NULL, &densified);
    if (!densified || ow_error_get_code(densified) != OW_ERROR_UNSUPPORTED)
        return;
    g_autoptr(GError) refusal = g_steal_pointer(error);
    g_set_error(error, CLI_ERROR, STATUS_FAILED, "%s\n%s", refusal->message, densified->message);
}
