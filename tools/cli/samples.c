/* Reading inputs from files. */
#include "samples.h"

#include <string.h>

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
