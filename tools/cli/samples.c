/* Reading inputs, and getting a model ready to run on them. */
#include "samples.h"

#include <string.h>
#include <time.h>

Sample *sample_new(size_t count)
{
    Sample *sample = g_new0(Sample, 1);
    sample->count = count;
    sample->tensors = g_new0(OwTensor *, count + 1);
    return sample;
}

void sample_empty(Sample *sample)
{
    for (size_t i = 0; i < sample->count; i++)
        g_clear_pointer(&sample->tensors[i], ow_tensor_unref);
}

void sample_free(Sample *sample)
{
    sample_empty(sample);
    g_free(sample->tensors);
    g_free(sample->name);
    g_free(sample);
}

char *split_pair(const char *pair, const char **file)
{
    const char *first = strchr(pair, '='), *equals = first;
    while (equals && !g_file_test(equals + 1, G_FILE_TEST_EXISTS))
        equals = strchr(equals + 1, '=');
    equals = equals ? equals : first;
    *file = equals + 1;
    return g_strndup(pair, equals - pair);
}

static bool bind_pairs(const OwModel *model, char **pairs, Sample *sample, GError **error)
{
    for (char **pair = pairs; pair && *pair; pair++) {
        const char *file;
        g_autofree char *name = split_pair(*pair, &file);
        g_autoptr(OwTensor) tensor = ow_tensor_new_from_file(file, error);
        if (!tensor)
            return false;
        if (!ow_model_bind_input(model, name, tensor, sample->tensors, error)) {
            g_prefix_error(error, "--input %s: ", *pair);
            return false;
        }
    }
    return true;
}

/* A sample with the tensors of `common`, and those of the file at `path` unless that is NULL. */
static Sample *add_sample(GPtrArray *samples, const OwModel *model, const Sample *common,
                          const char *path, GError **error)
{
    Sample *sample = sample_new(common->count);
    g_ptr_array_add(samples, sample);
    for (size_t i = 0; i < common->count; i++)
        sample->tensors[i] = common->tensors[i] ? ow_tensor_ref(common->tensors[i]) : NULL;
    return !path || ow_model_bind_file(model, path, sample->tensors, error) ? sample : NULL;
}

static bool add_folder(GPtrArray *samples, const OwModel *model, const Sample *common,
                       const char *folder, GError **error)
{
    g_auto(GStrv) names = list_folder(folder, error);
    if (!names)
        return false;
    for (size_t i = 0; names[i]; i++) {
        const char *name = names[i];
        if (!g_str_has_suffix(name, ".npz"))
            continue;
        g_autofree char *path = g_build_filename(folder, name, NULL);
        Sample *sample = add_sample(samples, model, common, path, error);
        if (!sample)
            return false;
        sample->name = g_strndup(name, strlen(name) - strlen(".npz"));
    }
    return samples->len || fail(error, STATUS_FAILED, "%s: the folder has no .npz file", folder);
}

GPtrArray *read_samples(const Options *options, const OwModel *model, GError **error)
{
    g_autoptr(GPtrArray) samples = g_ptr_array_new_with_free_func((GDestroyNotify)sample_free);
    g_autoptr(Sample) common = sample_new(ow_model_count_inputs(model));
    const char *path = options->samples;
    if (!bind_pairs(model, options->inputs, common, error))
        return NULL;
    if (path && g_file_test(path, G_FILE_TEST_IS_DIR)
            ? !add_folder(samples, model, common, path, error)
            : !add_sample(samples, model, common, path, error))
        return NULL;
    return g_steal_pointer(&samples);
}

OwTensor *const **list_tensors(const GPtrArray *samples)
{
    OwTensor *const **tensors = g_new(OwTensor *const *, samples->len);
    for (size_t i = 0; i < samples->len; i++)
        tensors[i] = ((const Sample *)samples->pdata[i])->tensors;
    return tensors;
}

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
