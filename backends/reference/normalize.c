/* Softmax and the normalisations. */
#include "backends/reference/dense.h"

#include <math.h>

static void softmax(double *x, int64_t count, bool logarithm)
{
    double peak = -HUGE_VAL, sum = 0;
    for (int64_t i = 0; i < count; i++)
        peak = x[i] > peak ? x[i] : peak;
    for (int64_t i = 0; i < count; i++) {
        const double weight = exp(x[i] - peak);
        x[i] = logarithm ? x[i] - peak : weight;
        sum += weight;
    }
    const double log_sum = log(sum);
    for (int64_t i = 0; i < count; i++)
        x[i] = logarithm ? x[i] - log_sum : x[i] / sum;
}

bool ow_reference_softmax(OwCall *call, OwOpId id)
{
    const OwView *x = call->inputs[0];
    const OwAround around = ow_around(&x->type, ow_kernel_int(call, "axis"));
    double *numbers = call->alloc_scratch(call, around.size, sizeof *numbers);
    if (!numbers)
        return false;
    for (int64_t l = 0; l < around.outer * around.inner; l++) {
        ow_lane_read_floats(ow_lane_along(x, around, l), around.size, numbers);
        softmax(numbers, around.size, id == OW_OP_LOG_SOFTMAX);
        ow_lane_write_floats(ow_lane_along(call->outputs, around, l), around.size, numbers);
    }
    return true;
}

/* y = (x - mean) * inverse * scale + bias. The walk's operands are the two statistics together,
 * the scale and the bias. */
static void standardize(const OwCall *call, OwWalk *walk, const double *means,
                        const double *inverses)
{
    const OwView *bias = ow_kernel_input(call, 2);
    double x[OW_CHUNK], scales[OW_CHUNK], biases[OW_CHUNK] = {0};
    while (ow_walk_next(walk)) {
        ow_lane_read_floats(ow_lane(call->inputs[0], walk->position, 1), walk->length, x);
        ow_lane_read_floats(ow_walk_lane(walk, 1, call->inputs[1]), walk->length, scales);
        if (bias)
            ow_lane_read_floats(ow_walk_lane(walk, 2, bias), walk->length, biases);
        for (int64_t i = 0, at = walk->offset[0]; i < walk->length; i++, at += walk->step[0])
            x[i] = (x[i] - means[at]) * inverses[at] * scales[i] + biases[i];
        ow_lane_write_floats(ow_lane(call->outputs, walk->position, 1), walk->length, x);
    }
}

bool ow_reference_layer_normalization(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *x = call->inputs[0], *bias = ow_kernel_input(call, 2);
    const int rank = x->type.rank, axis = (int)ow_wrap(ow_kernel_int(call, "axis"), rank);
    const int64_t rows = ow_count_axes(&x->type, 0, axis);
    const int64_t width = ow_count_axes(&x->type, axis, rank);
    const double epsilon = ow_kernel_float(call, "epsilon");
    double *means = call->alloc_scratch(call, 2 * rows + width, sizeof *means);
    if (!means)
        return false;
    double *inverses = means + rows, *row = inverses + rows;
    for (int64_t r = 0; r < rows; r++) {
        ow_lane_read_floats(ow_lane(x, r * width, 1), width, row);
        double sum = 0, squares = 0;
        for (int64_t i = 0; i < width; i++)
            sum += row[i];
        means[r] = sum / (double)width;
        for (int64_t i = 0; i < width; i++)
            squares += (row[i] - means[r]) * (row[i] - means[r]);
        inverses[r] = 1 / sqrt(squares / (double)width + epsilon);
    }
    for (size_t k = 1; k < call->node->n_outputs; k++)
        ow_lane_write_floats(ow_lane(&call->outputs[k], 0, 1), rows, k == 1 ? means : inverses);

    OwType statistics = x->type;
    for (int i = axis; i < rank; i++)
        statistics.dims[i] = 1;
    OwWalk walk;
    ow_walk_init_broadcast(&walk, &x->type, &statistics, &call->inputs[1]->type,
                           bias ? &bias->type : NULL);
    standardize(call, &walk, means, inverses);
    return true;
}

bool ow_reference_batch_normalization(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwType *x = &call->inputs[0]->type;
    const int64_t channels = call->inputs[1]->count;
    const double epsilon = ow_kernel_float(call, "epsilon");
    double *means = call->alloc_scratch(call, channels, 2 * sizeof *means);
    if (!means)
        return false;
    double *inverses = means + channels;
    for (int64_t c = 0; c < channels; c++) {
        means[c] = ow_float_at(call->inputs[3], c);
        inverses[c] = 1 / sqrt(ow_float_at(call->inputs[4], c) + epsilon);
    }
    OwWalk walk = {0};
    for (int i = 0; i < x->rank; i++)
        ow_walk_add_axis(&walk, x->dims[i], i == 1, i == 1, i == 1);
    standardize(call, &walk, means, inverses);
    return true;
}

bool ow_reference_lrn(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *x = call->inputs[0];
    const OwAround around = ow_around(&x->type, 1);
    const int64_t size = ow_kernel_int(call, "size"), channels = around.size;
    const double weight = ow_kernel_float(call, "alpha") / (double)size;
    const double bias = ow_kernel_float(call, "bias"), beta = ow_kernel_float(call, "beta");
    double *in = call->alloc_scratch(call, channels, 2 * sizeof *in);
    if (!in)
        return false;
    double *out = in + channels;
    for (int64_t l = 0; l < around.outer * around.inner; l++) {
        ow_lane_read_floats(ow_lane_along(x, around, l), channels, in);
        for (int64_t c = 0; c < channels; c++) {
            double squares = 0;
            for (int64_t i = MAX(c - (size - 1) / 2, 0); i <= MIN(c + size / 2, channels - 1); i++)
                squares += in[i] * in[i];
            out[c] = in[c] / pow(bias + weight * squares, beta);
        }
        ow_lane_write_floats(ow_lane_along(call->outputs, around, l), channels, out);
    }
    return true;
}
