/* Keeping the samples on which the drift is measured apart from those that pruning has seen. */
#include "api/prune/samples.h"

#include "ir/sparse.h"
#include "runtime/runtime.h"

#include <string.h>

/* One in so many calibration samples is held out, where no others are given. */
enum { HOLD_OUT_EVERY = 5 };
/* Generated samples have sizes from this one on. Each size has other numbers. */
enum { GENERATED_SAMPLES = 8, GENERATED_SIZE = 16 };

static GPtrArray *sample_list_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
}

static GPtrArray *copy_sample(const OwModel *model, OwTensor *const *tensors)
{
    GPtrArray *sample = ow_tensor_array_new(ow_model_count_inputs(model));
    for (size_t i = 0; tensors && i < sample->len; i++)
        sample->pdata[i] = tensors[i] ? ow_tensor_ref(tensors[i]) : NULL;
    return sample;
}

static gboolean samples_equal(const void *a, const void *b)
{
    const GPtrArray *first = a, *second = b;
    for (size_t i = 0; i < first->len; i++) {
        const OwTensor *x = first->pdata[i], *y = second->pdata[i];
        if (x != y && (!x || !y || !ow_views_equal(&x->view, &y->view)))
            return false;
    }
    return true;
}

static bool has_sample(GPtrArray *list, const GPtrArray *sample)
{
    return g_ptr_array_find_with_equal_func(list, sample, samples_equal, NULL);
}

/* The size of the first axis, if the model leaves that open and all inputs have it only there. */
static int64_t count_batch(const OwModel *model, const GPtrArray *sample)
{
    int64_t batch = 0;
    for (size_t i = 0; i < sample->len; i++) {
        const OwType *type = &ow_model_input(model, i)->fact.type;
        const OwTensor *tensor = sample->pdata[i];
        if (!tensor || ow_type_is_sparse(&tensor->view.type) || type->rank < 2 ||
            !ow_dim_is_symbol(type->dims[0]) || !ow_types_agree(type, &tensor->view.type) ||
            (i > 0 && tensor->view.type.dims[0] != batch))
            return 0;
        for (int axis = 1; axis < type->rank; axis++) {
            if (type->dims[axis] == type->dims[0])
                return 0;
        }
        batch = tensor->view.type.dims[0];
    }
    return batch;
}

static GPtrArray *slice_batch(const GPtrArray *sample, int64_t first, int64_t count)
{
    GPtrArray *part = ow_tensor_array_new(sample->len);
    for (size_t i = 0; i < sample->len; i++) {
        const OwTensor *whole = sample->pdata[i];
        OwView view = whole->view;
        const int64_t row = view.count / view.type.dims[0];
        view.type.dims[0] = count;
        view.count = count * row;
        view.data = (char *)view.data + first * row * ow_dtype_size(view.type.dtype);
        part->pdata[i] = ow_tensor_new_from_view(&view, whole->data_owner, NULL, NULL);
    }
    return part;
}

static void hold_out_rows(OwPruneSamples *samples, const OwModel *model)
{
    const int64_t batch = count_batch(model, samples->calibration->pdata[0]);
    if (batch < 2)
        return;
    const int64_t held = MAX(batch / HOLD_OUT_EVERY, 1);
    g_autoptr(GPtrArray) whole = g_ptr_array_steal_index(samples->calibration, 0);
    g_ptr_array_add(samples->calibration, slice_batch(whole, 0, batch - held));
    g_ptr_array_add(samples->measured, slice_batch(whole, batch - held, held));
}

/* A copy of a sample that stays would not be unseen, so it stays too. */
static void hold_out_samples(OwPruneSamples *samples)
{
    GPtrArray *calibration = samples->calibration;
    const int64_t count = calibration->len, least = count < HOLD_OUT_EVERY ? 1 : HOLD_OUT_EVERY - 1;
    for (int64_t i = count - 1; i >= least; i -= HOLD_OUT_EVERY) {
        GPtrArray *sample = g_ptr_array_steal_index(calibration, (guint)i);
        if (has_sample(calibration, sample))
            g_ptr_array_insert(calibration, (gint)i, sample);
        else
            g_ptr_array_add(samples->measured, sample);
    }
}

static bool is_complete(const OwModel *model, const GPtrArray *sample)
{
    for (size_t i = 0; i < sample->len; i++) {
        if (!sample->pdata[i] && !ow_model_input(model, i)->fallback)
            return false;
    }
    return true;
}

static bool generate_missing(OwPruneSamples *samples, const OwModel *model,
                             const OwProgramOptions *options, OwError **error)
{
    g_autoptr(OwProgram) program = NULL;
    for (size_t i = 0; i < samples->measured->len; i++) {
        GPtrArray *sample = samples->measured->pdata[i];
        if (is_complete(model, sample))
            continue;
        samples->source = "generated";
        program = program ? program : ow_program_new_for_sample(model, sample, options, error);
        if (!program ||
            !ow_model_generate_inputs(model, program, GENERATED_SIZE + (int)(i % GENERATED_SAMPLES),
                                      ow_tensor_array_items(sample), error))
            return false;
    }
    return true;
}

bool ow_prune_samples_init(OwPruneSamples *samples, const OwModel *model,
                           const OwPruneOptions *options, OwError **error)
{
    *samples = (OwPruneSamples){sample_list_new(), sample_list_new(), "given"};
    for (size_t i = 0; i < options->n_calibration; i++)
        g_ptr_array_add(samples->calibration, copy_sample(model, options->calibration[i]));
    for (size_t i = 0; i < options->n_samples; i++) {
        g_autoptr(GPtrArray) sample = copy_sample(model, options->samples[i]);
        if (!has_sample(samples->calibration, sample))
            g_ptr_array_add(samples->measured, g_steal_pointer(&sample));
    }
    if (samples->measured->len < options->n_samples)
        ow_listener_note(&(OwListener){options->observer, options->observer_data},
                         "the drift is not measured on the samples that calibrate too (%zu of %zu)",
                         options->n_samples - samples->measured->len, options->n_samples);
    if (!samples->measured->len) {
        samples->source = "held-out";
        if (samples->calibration->len == 1)
            hold_out_rows(samples, model);
        else
            hold_out_samples(samples);
    }
    for (size_t i = samples->measured->len ? GENERATED_SAMPLES : 0; i < GENERATED_SAMPLES; i++) {
        samples->source = "generated";
        g_ptr_array_add(samples->measured, copy_sample(model, NULL));
    }
    if (generate_missing(samples, model, options->program, error))
        return true;
    g_prefix_error(error, "cannot measure the drift: ");
    return false;
}

void ow_prune_samples_clear(OwPruneSamples *samples)
{
    g_clear_pointer(&samples->calibration, g_ptr_array_unref);
    g_clear_pointer(&samples->measured, g_ptr_array_unref);
}

const OwView *ow_sample_find_mask(const OwModel *model, const GPtrArray *sample, const OwType *type)
{
    for (size_t i = 0; i < sample->len; i++) {
        const char *name = ow_model_get_input_name(model, i);
        const OwTensor *mask = sample->pdata[i];
        if (!mask || (!strstr(name, "attention_mask") && !strstr(name, "input_mask")))
            continue;
        const OwType *own = &mask->view.type;
        const bool fits = type->rank == 3
                              ? type->dims[0] == own->dims[0] && type->dims[1] == own->dims[1]
                              : type->rank == 2 && type->dims[0] == mask->view.count;
        /* A mask of floats may be one that is added to the scores, where 0 marks what counts. */
        if (own->rank == 2 && own->format == OW_DENSE && !ow_dtype_is_float(own->dtype) && fits)
            return &mask->view;
    }
    return NULL;
}

OwProgram *ow_program_new_for_sample(const OwModel *model, const GPtrArray *sample,
                                     const OwProgramOptions *options, OwError **error)
{
    const OwSparsifyOptions sparsifying = {
        .version = OW_OPTIONS_VERSION,
        .sample = ow_tensor_array_items(sample),
        .strict = options->strict,
    };
    g_autoptr(OwModel) sparse = ow_model_sparsify(model, &sparsifying, NULL, error);
    return sparse ? ow_program_new(sparse, options, error) : NULL;
}

bool ow_tensors_make_dense(GPtrArray *tensors, const OwProgram *program, OwError **error)
{
    for (size_t i = 0; i < tensors->len; i++) {
        g_autoptr(OwTensor) tensor = g_steal_pointer(&tensors->pdata[i]);
        if (ow_program_check_size(program, &tensor->view.type, error))
            tensors->pdata[i] = ow_tensor_convert(tensor, OW_DENSE, NULL, error);
        if (!tensors->pdata[i])
            return false;
    }
    return true;
}
