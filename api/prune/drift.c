/* The drift: each output is taken as vectors along its last axis, which are compared one by one. */
#include "api/prune/drift.h"

#include "runtime/runtime.h"

#include <math.h>

typedef struct Products {
    double both, expected, actual;
} Products;

typedef struct Mean {
    double sum, count;
} Mean;

/* Of one output, over all samples. */
typedef struct Tally {
    Mean cosine, top1;
    /* The cosine of two numbers says nothing, so outputs of single numbers make one vector. */
    Products singles;
    bool has_singles;
    double largest_error;
} Tally;

static void add_to_mean(Mean *mean, double number)
{
    mean->sum += number;
    mean->count++;
}

/* NaN for none. */
static double get_mean(const Mean *mean)
{
    return mean->count > 0 ? mean->sum / mean->count : (double)NAN;
}

static double cosine_of(const Products *products)
{
    if (isfinite(products->both) && products->both == products->expected &&
        products->both == products->actual)
        return 1;
    const double cosine = products->both / sqrt(products->expected) / sqrt(products->actual);
    return isfinite(cosine) ? CLAMP(cosine, -1, 1) : 0;
}

static bool is_padding(const OwView *mask, const OwView *output, int64_t element)
{
    return mask && ow_mask_hides(mask, element / (output->count / mask->count));
}

/* Leaves out padding, and where the original is not finite, as masked logits are. */
static void add_vector(Tally *tally, const OwView *expected, const OwView *actual,
                       const OwView *mask, int64_t first, int64_t length)
{
    const OwDtype dtype = expected->type.dtype;
    Products own = {0}, *products = length == 1 ? &tally->singles : &own;
    int64_t top_expected = -1, top_actual = -1;
    double most_expected = -INFINITY, most_actual = -INFINITY;
    for (int64_t i = first; i < first + length; i++) {
        const double e = ow_load_float(dtype, expected->data, i);
        const double a = ow_load_float(dtype, actual->data, i);
        if (!isfinite(e) || is_padding(mask, expected, i))
            continue;
        products->both += e * a;
        products->expected += e * e;
        products->actual += a * a;
        tally->largest_error = fmax(tally->largest_error, isnan(a) ? HUGE_VAL : fabs(a - e));
        top_expected = e > most_expected ? i : top_expected;
        top_actual = a > most_actual ? i : top_actual;
        most_expected = fmax(most_expected, e);
        most_actual = fmax(most_actual, a);
    }
    if (top_expected >= 0 && length == 1) {
        tally->has_singles = true;
    } else if (top_expected >= 0) {
        add_to_mean(&tally->cosine, cosine_of(&own));
        add_to_mean(&tally->top1, top_expected == top_actual);
    }
}

/* Trailing axes of one element, as in [n, classes, 1, 1], do not count. */
static int64_t vector_length(const OwType *type)
{
    int axis = type->rank - 1;
    while (axis > 1 && type->dims[axis] == 1)
        axis--;
    return axis < 0 ? 1 : type->dims[axis];
}

static void add_output(Tally *tally, const OwView *expected, const OwView *actual,
                       const OwView *mask)
{
    const bool floats = ow_dtype_is_float(expected->type.dtype);
    if (!ow_types_equal(&expected->type, &actual->type)) {
        add_to_mean(floats ? &tally->cosine : &tally->top1, 0);
        tally->largest_error = HUGE_VAL;
        return;
    }
    const int64_t length = floats ? vector_length(&expected->type) : 1;
    for (int64_t i = 0; i < expected->count; i += length) {
        if (floats)
            add_vector(tally, expected, actual, mask, i, length);
        else if (!is_padding(mask, expected, i))
            add_to_mean(&tally->top1, ow_load_int(expected->type.dtype, expected->data, i) ==
                                          ow_load_int(actual->type.dtype, actual->data, i));
    }
}

typedef struct Meter {
    const OwModel *model;
    const OwListener *listener;
    OwProgram *program;
    OwRunner *original, *pruned;
    Tally *tallies; /* By output. */
} Meter;

static GPtrArray *run(const Meter *meter, OwRunner *runner, const GPtrArray *sample,
                      OwError **error)
{
    g_autoptr(GPtrArray) outputs =
        ow_runner_run_sample(runner, ow_tensor_array_items(sample), meter->listener, error);
    if (!outputs || !ow_tensors_make_dense(outputs, meter->program, error))
        return NULL;
    return g_steal_pointer(&outputs);
}

static bool add_sample(const Meter *meter, const GPtrArray *sample, OwError **error)
{
    g_autoptr(GPtrArray) before = run(meter, meter->original, sample, error);
    g_autoptr(GPtrArray) after = before ? run(meter, meter->pruned, sample, error) : NULL;
    for (size_t i = 0; after && i < after->len; i++) {
        const OwView *expected = &ow_tensor_array_items(before)[i]->view;
        add_output(&meter->tallies[i], expected, &ow_tensor_array_items(after)[i]->view,
                   ow_sample_find_mask(meter->model, sample, &expected->type));
    }
    return after != NULL;
}

/* NaN where a figure does not apply. */
typedef struct Figures {
    double value, cosine, top1, largest_error;
} Figures;

static Figures figures_of(Tally tally)
{
    if (tally.has_singles)
        add_to_mean(&tally.cosine, cosine_of(&tally.singles));
    const double cosine = get_mean(&tally.cosine), top1 = get_mean(&tally.top1);
    if (isnan(cosine))
        return (Figures){1 - top1, NAN, top1, NAN};
    return (Figures){1 - cosine, cosine, top1, tally.largest_error};
}

static void add_figures(json_object *object, const Figures *figures)
{
    ow_json_add_number(object, "value", figures->value);
    ow_json_add_number(object, "cosine", figures->cosine);
    ow_json_add_number(object, "top1_agreement", figures->top1);
    ow_json_add_number(object, "largest_error", figures->largest_error);
}

/* Returns the worst value. */
static double describe_outputs(json_object *drift, const Meter *meter)
{
    json_object *rows = json_object_new_array();
    Figures worst = {NAN, NAN, NAN, NAN};
    for (size_t i = 0; i < ow_model_count_outputs(meter->model); i++) {
        const Figures own = figures_of(meter->tallies[i]);
        json_object *row = ow_json_add_object(rows, NULL);
        ow_json_add_text(row, "name", ow_model_get_output_name(meter->model, i));
        add_figures(row, &own);
        worst = (Figures){fmax(worst.value, own.value), fmin(worst.cosine, own.cosine),
                          fmin(worst.top1, own.top1), fmax(worst.largest_error, own.largest_error)};
    }
    add_figures(drift, &worst);
    ow_json_take(drift, "outputs", rows);
    return worst.value;
}

json_object *ow_measure_drift(const OwModel *original, const OwModel *pruned,
                              const OwPruneSamples *samples, const OwPruneOptions *options,
                              double *value, OwError **error)
{
    const OwListener listener = {options->observer, options->observer_data};
    const GPtrArray *measured = samples->measured, *first = measured->pdata[0];
    g_autoptr(OwProgram) before =
        ow_program_new_for_sample(original, first, options->program, error);
    g_autoptr(OwProgram) after =
        before ? ow_program_new_for_sample(pruned, first, options->program, error) : NULL;
    if (!after)
        return NULL;
    g_autoptr(OwRunner) run_before = ow_runner_new(before), run_after = ow_runner_new(after);
    g_autofree Tally *tallies = g_new0(Tally, ow_model_count_outputs(original) + 1);
    const Meter meter = {original, &listener, before, run_before, run_after, tallies};
    for (size_t i = 0; i < measured->len; i++) {
        if (!ow_listener_begin_pass(&listener, "measure the drift", error) ||
            !add_sample(&meter, measured->pdata[i], error))
            return NULL;
    }
    g_autoptr(json_object) drift = json_object_new_object();
    ow_json_add_text(drift, "source", samples->source);
    ow_json_add_int(drift, "samples", measured->len);
    *value = describe_outputs(drift, &meter);
    if (!isnan(*value))
        return g_steal_pointer(&drift);
    g_set_error(error, OW_ERROR, OW_ERROR_ARGUMENT,
                "the original model gives no finite number on these inputs; give others with "
                "--input or --samples");
    return NULL;
}
