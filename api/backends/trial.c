#include "api/backends/trial.h"

#include "api/backends/probe.h"
#include "ir/sparse.h"
#include "ir/text.h"
#include "runtime/program.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

enum { N_SAMPLES = 3, SHARED_ROUNDS = 4 };

typedef struct Sample {
    GPtrArray *inputs;   /* As drawn. NULL if there is no such sample. */
    GPtrArray *given;    /* The backend's copy. */
    GPtrArray *expected; /* The reference's values, by id; NULL if it refuses the inputs' data. */
} Sample;

typedef struct Trial {
    const OwCandidate *candidate;
    const OwModel *original;
    const OwModel *lowered;
    OwDice *dice;
    bool assumes_finite; /* One of the rules that fired does. */
    OwFinding finding;
    Sample samples[N_SAMPLES];
    const Sample *failed;
} Trial;

void ow_finding_clear(OwFinding *finding)
{
    g_clear_pointer(&finding->operators, g_ptr_array_unref);
    g_clear_pointer(&finding->rules, g_ptr_array_unref);
    g_clear_pointer(&finding->reason, g_free);
    g_clear_pointer(&finding->graph, g_free);
}

/* Storage. A backend gets copies that keep the interface's promises and no more. */

/* Aligned for its elements only, and with no slack. */
static GBytes *new_array(int64_t count, size_t size, void **data)
{
    char *block = g_malloc((count + 1) * size);
    *data = block + size;
    return g_bytes_new_with_free_func(*data, count * size, g_free, block);
}

static GBytes *copy_indices(OwDice *dice, OwIndexArray *array, int64_t count)
{
    if (!array->width)
        return NULL;
    const OwIndexArray from = *array;
    int64_t largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = MAX(largest, ow_index_get(from, i));
    const int narrowest = (largest > UINT8_MAX) + (largest > UINT16_MAX);
    array->width = 1 << ow_draw_between(dice, narrowest, 3);
    GBytes *owner = new_array(count, array->width, &array->data);
    for (int64_t i = 0; i < count; i++)
        ow_index_set(*array, i, ow_index_get(from, i));
    return owner;
}

static OwTensor *copy_tensor(OwDice *dice, const OwTensor *tensor)
{
    OwView view = tensor->view;
    const size_t size = ow_dtype_size(view.type.dtype);
    g_autoptr(GBytes) data = new_array(view.count, size, &view.data);
    if (view.count)
        memcpy(view.data, tensor->view.data, view.count * size);
    g_autoptr(GBytes) indptr = copy_indices(dice, &view.indptr, ow_view_indptr_length(&view));
    g_autoptr(GBytes) indices = copy_indices(dice, &view.indices, ow_view_indices_length(&view));
    return ow_tensor_new_from_view(&view, data, indptr, indices);
}

static bool copy_constants(OwDice *dice, OwModel *model, OwError **error)
{
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    for (guint i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        if (node->op->id != OW_OP_CONSTANT)
            continue;
        g_autoptr(OwTensor) copy = copy_tensor(dice, node->out[0]->fact.constant);
        ow_value_replace(node->out[0], ow_graph_add_constant(model->graph, copy));
    }
    return ow_model_tidy(model, error);
}

/* The backend's graph. */

static void add_name(GPtrArray *names, const char *name)
{
    if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
        g_ptr_array_add(names, (char *)name);
}

static bool note_rule(const OwRewriteEvent *event, void *data)
{
    Trial *trial = data;
    add_name(trial->finding.rules, event->rule->name);
    trial->assumes_finite |= event->rule->assumes_finite;
    return true;
}

static bool lower(Trial *trial, OwModel *model, OwError **error)
{
    const OwCandidate *candidate = trial->candidate;
    const OwRewriteOptions options = {.phase = OW_PHASE_TARGET,
                                      .strict = trial->dice->nonfinite,
                                      .observe = note_rule,
                                      .data = trial};
    if (candidate->backend->rules && !ow_rewrite(model, candidate->rules, &options, NULL, error))
        return false;
    for (const OwNode *node = model->graph->first; node; node = node->next) {
        if (node->op->id == OW_OP_CONSTANT)
            continue;
        g_autoptr(OwBinding) binding = ow_binding_new_for_node(node);
        if (ow_binding_assign(binding, &candidate->backend, 1) && ow_binding_get_backend(binding))
            add_name(trial->finding.operators, node->op->name);
    }
    return true;
}

/* Samples. */

/* Whether a NaN or an infinity in that input leaves the node's result open. */
static bool needs_finite(const OwNode *node, size_t input)
{
    switch (node->op->id) {
    case OW_OP_CONV:
    case OW_OP_CONV_TRANSPOSE:
        return input == 1; /* It may or may not meet the padding. */
    case OW_OP_SPARSE_CONV:
    case OW_OP_QUANTIZE_LINEAR:
    case OW_OP_DYNAMIC_QUANTIZE_LINEAR:
        return true;
    case OW_OP_SPARSE_MATMUL: {
        /* A weight may be padded with zeros, and repeated entries may be multiplied one by one. */
        const OwValue *s = node->in[!ow_type_is_sparse(&node->in[0]->fact.type)];
        return s->fact.constant || ow_value_is_op(s, OW_OP_SPARSE_FROM_COO) ||
               ow_value_is_op(s, OW_OP_SPARSE_FROM_CSR);
    }
    default:
        return false;
    }
}

/* Whether every right backend has to give what the reference gave. */
static bool is_settled(const Trial *trial, OwTensor *const *values)
{
    for (const OwNode *node = trial->original->graph->first; node; node = node->next) {
        if (node->op->id == OW_OP_QUANTIZE_LINEAR &&
            ow_tensor_holds(values[node->in[1]->id], FP_ZERO))
            return false;
        for (size_t i = 0; i < node->n_in + node->n_out; i++) {
            const OwValue *value = i < node->n_in ? node->in[i] : node->out[i - node->n_in];
            if (value && (trial->assumes_finite || needs_finite(node, i)) &&
                (ow_tensor_holds(values[value->id], FP_NAN) ||
                 ow_tensor_holds(values[value->id], FP_INFINITE)))
                return false;
        }
    }
    return true;
}

/* Takes `inputs`, and keeps them if the reference runs on them, or refuses their data in a graph
 * that no rule has changed. */
static void take_sample(Trial *trial, Sample *sample, OwCaller *reference, GPtrArray *inputs)
{
    g_autoptr(GError) error = NULL;
    sample->expected = inputs ? ow_caller_run(reference, inputs, &error) : NULL;
    if (sample->expected && !is_settled(trial, ow_tensor_array_items(sample->expected)))
        g_clear_pointer(&sample->expected, g_ptr_array_unref);
    if (!sample->expected && (!error || error->code != OW_ERROR_RUN || trial->finding.rules->len)) {
        g_clear_pointer(&inputs, g_ptr_array_unref);
        return;
    }
    sample->inputs = inputs;
    sample->given = ow_tensor_array_new(0);
    for (guint i = 0; i < inputs->len; i++)
        g_ptr_array_add(sample->given, copy_tensor(trial->dice, inputs->pdata[i]));
}

static bool draw_samples(Trial *trial, const OwRuleCase *test)
{
    g_autoptr(OwProbe) probe = ow_probe_new(test->model, NULL, NULL);
    if (!probe)
        return false;
    g_autoptr(OwCaller) reference = ow_caller_new(probe, &(OwHost){.threads = 1});
    take_sample(trial, &trial->samples[0], reference, g_ptr_array_ref(test->inputs));
    for (size_t i = 1; i < N_SAMPLES; i++)
        take_sample(trial, &trial->samples[i], reference,
                    ow_draw_inputs(test->model, trial->dice, NULL));
    return trial->samples[0].expected != NULL;
}

static void clear_sample(Sample *sample)
{
    g_clear_pointer(&sample->inputs, g_ptr_array_unref);
    g_clear_pointer(&sample->given, g_ptr_array_unref);
    g_clear_pointer(&sample->expected, g_ptr_array_unref);
}

/* Comparing. Each of these returns NULL if all is well. */

/* Where sums cancel, the rounding of their terms remains. The inputs are near 1. */
static OwTolerance choose_tolerance(const OwView *expected)
{
    const OwDtype dtype = expected->type.dtype;
    double largest = 1;
    for (int64_t i = 0; i < expected->count; i++) {
        const double size = fabs(ow_load_float(dtype, expected->data, i));
        largest = isfinite(size) ? MAX(largest, size) : largest;
    }
    const double share = !ow_dtype_is_float(dtype) ? 0 : ow_dtype_size(dtype) == 2 ? 1e-2 : 1e-5;
    return (OwTolerance){-1, share * MIN(largest, 100)};
}

static bool have_same_pattern(const OwView *a, const OwView *b)
{
    OwView with_values_of_b = *a;
    with_values_of_b.data = b->data;
    return ow_views_equal(&with_values_of_b, b);
}

static char *compare(OwTensor *actual, OwTensor *expected)
{
    if (!ow_types_equal(&actual->view.type, &expected->view.type)) {
        g_autofree char *has = ow_type_to_string(NULL, &actual->view.type);
        g_autofree char *needs = ow_type_to_string(NULL, &expected->view.type);
        return g_strdup_printf("it is %s, not %s", has, needs);
    }
    const OwTolerance tolerance = choose_tolerance(&expected->view);
    g_autoptr(GError) error = NULL;
    char *difference = NULL;
    if (!ow_tensor_compare(actual, expected, &tolerance, &difference, &error))
        return g_strdup(error->message);
    /* sparse.Values and sparse.Sample would show it. */
    if (!difference && ow_type_is_sparse(&actual->view.type) &&
        !have_same_pattern(&actual->view, &expected->view))
        return g_strdup("it has the right values, but stores other entries");
    return difference;
}

static char *run_sample(const Trial *trial, OwCaller *caller, const Sample *sample)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) actual = ow_caller_run(caller, sample->given, &error);
    if (!sample->expected)
        return actual ? g_strdup("it accepts data that the reference refuses, such as an index out "
                                 "of range")
                      : NULL;
    if (!actual)
        return g_strdup(error->message);
    const OwNode *before = trial->original->graph->results, *after = trial->lowered->graph->results;
    for (size_t i = 0; i < before->n_in; i++) {
        g_autofree char *difference =
            compare(actual->pdata[after->in[i]->id], sample->expected->pdata[before->in[i]->id]);
        if (difference)
            return g_strdup_printf("%s: %s", (char *)trial->original->output_names->pdata[i],
                                   difference);
    }
    return NULL;
}

/* Running. */

/* Takes `reason`, and is true if that is NULL. */
static bool judge(Trial *trial, const Sample *sample, char *reason, const char *when)
{
    if (!reason || trial->finding.reason) {
        g_free(reason);
        return !trial->finding.reason;
    }
    trial->finding.reason = g_strconcat(reason, when, NULL);
    trial->failed = sample;
    g_free(reason);
    return false;
}

/* An order that real threads may take too, but seldom do on so little work. */
static void run_backwards(void *pool, size_t items, OwTask task, void *context)
{
    (void)pool;
    while (items-- > 0)
        task(context, items, (items + 1) % OW_CANDIDATE_THREADS);
}

static OwHost draw_host(const Trial *trial)
{
    if (ow_draw_one_in(trial->dice, 2))
        return (OwHost){.threads = 1};
    return (OwHost){.threads = OW_CANDIDATE_THREADS,
                    .parallel_for = ow_draw_one_in(trial->dice, 2) ? ow_threads_run : run_backwards,
                    .pool = trial->candidate->threads};
}

static bool take_turns(Trial *trial, OwCaller *const callers[2])
{
    static const struct {
        size_t caller, sample;
        const char *when;
    } turns[] = {
        {0, 0, ""},
        {1, 1, " (for a second caller, after a run on other inputs)"},
        {0, 0, " (on running again, after a second caller's run on other inputs)"},
        {0, 2, " (after a run on other inputs)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(turns); i++) {
        const Sample *sample = &trial->samples[turns[i].sample];
        if (sample->inputs &&
            !judge(trial, sample, run_sample(trial, callers[turns[i].caller], sample),
                   turns[i].when))
            return false;
    }
    return true;
}

typedef struct Racer {
    const Trial *trial;
    OwCaller *caller;
    const Sample *sample;
} Racer;

static void *race(void *data)
{
    const Racer *racer = data;
    char *reason = NULL;
    for (int i = 0; i < SHARED_ROUNDS && !reason; i++)
        reason = run_sample(racer->trial, racer->caller, racer->sample);
    return reason;
}

static void run_at_once(Trial *trial, OwCaller *const callers[2])
{
    static const char when[] = " (while another thread ran the same node)";
    Racer first = {trial, callers[0], &trial->samples[0]};
    Racer second = {trial, callers[1], &trial->samples[trial->samples[1].inputs != NULL]};
    pthread_t thread;
    if (pthread_create(&thread, NULL, race, &second) != 0)
        return;
    char *reason = race(&first);
    void *other_reason = NULL;
    pthread_join(thread, &other_reason);
    judge(trial, first.sample, reason, when);
    judge(trial, second.sample, other_reason, when);
}

static bool run_all(Trial *trial, OwModel *model, OwError **error)
{
    g_autoptr(OwProbe) probe = copy_constants(trial->dice, model, error)
                                   ? ow_probe_new(model, trial->candidate->backend, error)
                                   : NULL;
    if (!probe)
        return false;
    const OwHost host = draw_host(trial), other_host = draw_host(trial);
    g_autoptr(OwCaller) first = ow_caller_new(probe, &host);
    g_autoptr(OwCaller) second = ow_caller_new(probe, &other_host);
    OwCaller *const callers[] = {first, second};
    if (take_turns(trial, callers) && ow_draw_one_in(trial->dice, 8))
        run_at_once(trial, callers);
    return true;
}

static char *write_case(const OwModel *original, const GPtrArray *inputs)
{
    g_autoptr(OwModel) model = ow_model_clone(original);
    for (guint i = 0; i < inputs->len; i++) {
        OwValue *input = ow_model_input(model, i);
        g_clear_pointer(&input->fallback, ow_tensor_unref);
        input->fallback = ow_tensor_ref(inputs->pdata[i]);
    }
    return ow_model_to_text_full(model, OW_TEXT_NO_NODE_NAMES, NULL);
}

OwFinding ow_candidate_try(const OwCandidate *candidate, const OwRuleCase *test, OwDice *dice)
{
    g_autoptr(OwModel) model = ow_model_clone(test->model);
    Trial trial = {candidate, test->model, model, dice,
                   .finding = {.operators = g_ptr_array_new(), .rules = g_ptr_array_new()}};
    OwFinding *finding = &trial.finding;
    g_autoptr(GError) error = NULL;
    const bool takes_part =
        lower(&trial, model, &error) && (finding->operators->len || finding->rules->len);
    if (takes_part && draw_samples(&trial, test)) {
        run_all(&trial, model, &error);
    } else if (takes_part) {
        g_ptr_array_set_size(finding->operators, 0);
        g_ptr_array_set_size(finding->rules, 0);
    }
    if (error)
        finding->reason = g_strdup(error->message);
    if (finding->reason)
        finding->graph =
            write_case(test->model, trial.failed ? trial.failed->inputs : test->inputs);
    for (size_t i = 0; i < N_SAMPLES; i++)
        clear_sample(&trial.samples[i]);
    return trial.finding;
}
