/* Leading the calibration samples through both models to a layer, and fitting it. */
#include "api/prune/calibrate.h"

#include "api/prune/replay.h"
#include "runtime/machine.h"
#include "runtime/threads.h"

/* The live values that each model keeps. Rounding depends on where the model is cut, so this does
 * not depend on the machine. */
static const uint64_t checkpoint_bytes = 256 << 20;

struct OwCalibrator {
    const OwModel *model;
    const GPtrArray *samples;
    OwReplay *original, *pruned;
    OwAlgebra *algebra;
    uint64_t max_matrix_bytes;
};

OwCalibrator *ow_calibrator_new(const OwModel *original, const OwModel *pruned,
                                const GPtrArray *samples, const OwProgramOptions *options,
                                OwError **error)
{
    const OwResources machine = ow_machine_get_resources();
    const size_t threads = options->threads ? options->threads : machine.cores;
    OwAlgebra *algebra = ow_algebra_new(MIN(threads, OW_MAX_THREADS), error);
    if (!algebra)
        return NULL;
    OwCalibrator *calibrator = g_new(OwCalibrator, 1);
    *calibrator = (OwCalibrator){
        .model = original,
        .samples = samples,
        .original = ow_replay_new(original, samples, options, checkpoint_bytes),
        .pruned = ow_replay_new(pruned, samples, options, checkpoint_bytes),
        .algebra = algebra,
        .max_matrix_bytes = options->max_memory ? options->max_memory : machine.memory / 4,
    };
    return calibrator;
}

void ow_calibrator_free(OwCalibrator *calibrator)
{
    if (!calibrator)
        return;
    ow_replay_free(calibrator->original);
    ow_replay_free(calibrator->pruned);
    ow_algebra_free(calibrator->algebra);
    g_free(calibrator);
}

static const char *find_obstacle(const OwWeight *weight)
{
    if (!weight->products->len)
        return "no product reads it";
    if (!ow_weight_has_one_layout(weight))
        return "its products read it along different axes";
    for (size_t i = 0; i < weight->products->len; i++) {
        const OwProduct *product = ow_weight_get_product(weight, i);
        if (product->node->graph->owner)
            return "it is used inside an If or a Loop";
        if (product->groups > 1 && product->node->op->id != OW_OP_CONV)
            return "it is a batch of matrices";
    }
    return NULL;
}

static bool add_sample(OwCalibrator *calibrator, const OwFit *fit, size_t sample,
                       OwMoments *moments, OwError **error)
{
    g_autoptr(GPtrArray) original =
        ow_replay_run(calibrator->original, sample, fit->listener, error);
    g_autoptr(GPtrArray) pruned =
        original ? ow_replay_run(calibrator->pruned, sample, fit->listener, error) : NULL;
    for (size_t i = 0; pruned && i < pruned->len; i++) {
        const OwView *input = &ow_tensor_array_items(pruned)[i]->view;
        const OwView *mask = ow_sample_find_mask(calibrator->model,
                                                 calibrator->samples->pdata[sample], &input->type);
        if (!ow_moments_add(moments, calibrator->algebra, ow_weight_get_product(fit->weight, i),
                            &ow_tensor_array_items(original)[i]->view, input, mask, error))
            return false;
    }
    return pruned != NULL;
}

static bool add_samples(OwCalibrator *calibrator, const OwFit *fit, OwMoments *moments,
                        OwError **error)
{
    const OwWeight *weight = fit->weight;
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    for (size_t i = 0; i < weight->products->len; i++)
        g_ptr_array_add(inputs, (void *)ow_weight_get_product(weight, i)->input);
    ow_replay_aim(calibrator->original, ow_weight_get_product(weight, 0)->node, inputs);
    ow_replay_aim(calibrator->pruned, ow_weight_get_product(weight, 0)->node, inputs);
    for (size_t i = 0; i < calibrator->samples->len; i++) {
        if (!ow_fit_tick(fit, error) || !add_sample(calibrator, fit, i, moments, error))
            return false;
    }
    return moments->tokens > 0 || moments->not_finite == 0 ||
           ow_fail(error, OW_ERROR_ARGUMENT,
                   "all that it gets from the samples holds NaN or infinity; give others");
}

bool ow_calibrator_fit(OwCalibrator *calibrator, const OwFit *fit, OwTensor **tensor,
                       const char **obstacle, OwError **error)
{
    *obstacle = find_obstacle(fit->weight);
    if (*obstacle)
        return true;
    g_auto(OwMoments) moments = {0};
    if (!ow_moments_init(&moments, fit->weight, calibrator->max_matrix_bytes, error) ||
        !add_samples(calibrator, fit, &moments, error))
        return false;
    if (moments.tokens == 0) {
        *obstacle = "the samples give it no input";
        return true;
    }
    g_autoptr(OwTensor) fitted = ow_fit_weight(fit, &moments, calibrator->algebra, error);
    if (!fitted)
        return false;
    if (ow_view_is_finite(&fitted->view))
        *tensor = g_steal_pointer(&fitted);
    else
        *obstacle = "least squares overflows";
    return true;
}
