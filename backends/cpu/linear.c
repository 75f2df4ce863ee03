/* Products of panels with constant weights, dense or sparse:
 *
 *   cpu.Linear(x, w, step?, zero?, factors?, bias?, residual?, scale?, shift?)
 *       norm(activation(factors * (x w) + bias + residual))
 *   cpu.FeedForward(x, w, _, _, factors?, bias?, residual?, scale?, shift?, w0, bias0?)
 *       norm(factors * (activation(x w0 + bias0) w) + bias + residual)
 *
 * With a step, `x` stands for cpu.Round(x, step, zero, 1). With a scale, the norm is cpu.PanelNorm.
 * The attributes are `activation`, `epsilon` and `rms`.
 *
 * Work is shared out by whole panels where they go round, and else by strips of outputs. Every sum
 * has the same terms in the same order either way. */
#include "backends/cpu/quantize.h"
#include "backends/cpu/weights.h"

enum { X, W, STEP, ZERO, FACTORS, BIAS, RESIDUAL, SCALE, SHIFT, W0, BIAS0 };

/* Takes `type` through the weight and the bias at those inputs, if they fit. */
static bool apply_layer(const OwNodeInfo *node, size_t index, size_t bias, OwType *type)
{
    const OwType *w = ow_cpu_input_type(node, index);
    if (!w || (w->dtype != OW_F32 && w->format == OW_DENSE) || w->rank != 2 ||
        w->layout != OW_LAYOUT_ROWS || w->fill != 0 || w->dims[0] != ow_type_features(type) ||
        w->dims[1] <= 0)
        return false;
    type->dims[type->rank - 1] = w->dims[1];
    return ow_type_is_optional_vector(ow_cpu_input_type(node, bias), w->dims[1]);
}

static bool infer(const OwNodeInfo *node, bool two_layers, OwType *result, OwFault *fault)
{
    const OwType *x = ow_cpu_input_type(node, X), *residual = ow_cpu_input_type(node, RESIDUAL);
    if (!ow_type_is_panels(x, OW_DIM_UNKNOWN) || (!two_layers && node->n_inputs > W0) ||
        (uint64_t)ow_attrs_get_int(&node->attrs, "activation") >= OW_N_ACTIVATIONS)
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "needs panels and an activation");
    if (ow_cpu_input_type(node, STEP) && (two_layers || !ow_is_step_and_zero(node, STEP)))
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "has a step or zero point that does not fit");
    *result = *x;
    if ((two_layers && !apply_layer(node, W0, BIAS0, result)) ||
        !apply_layer(node, W, BIAS, result))
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "has a weight or bias that does not fit");
    const OwDim features = ow_type_features(result);
    if ((residual &&
         !(ow_type_is_panels(residual, features) && ow_types_agree(residual, result))) ||
        !ow_type_is_optional_vector(ow_cpu_input_type(node, FACTORS), features) ||
        !ow_type_is_optional_vector(ow_cpu_input_type(node, SCALE), features) ||
        !ow_type_is_optional_vector(ow_cpu_input_type(node, SHIFT), features))
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "has a residual or scale that does not fit");
    return true;
}

bool ow_cpu_infer_linear(const OwNodeInfo *node, OwType *result, OwFault *fault)
{
    return infer(node, false, result, fault);
}

bool ow_cpu_infer_feed_forward(const OwNodeInfo *node, OwType *result, OwFault *fault)
{
    return infer(node, true, result, fault);
}

typedef struct State {
    OwWeights *inner, *outer; /* cpu.Linear has only the second. */
    OwActivation activation;
} State;

static bool supports(const OwNodeInfo *node)
{
    return node->inputs[W].constant && (node->n_inputs <= W0 || node->inputs[W0].constant);
}

static bool prepare(OwCpuNode *self, const OwNodeInfo *node, OwFault *fault G_GNUC_UNUSED)
{
    State *state = self->state = g_new0(State, 1);
    state->activation = (OwActivation)ow_attrs_get_int(&node->attrs, "activation");
    state->outer = ow_weights_new(node->inputs[W].constant, false, self->isa);
    if (ow_cpu_input_type(node, STEP) && node->inputs[W].type->dtype == OW_I8)
        ow_weights_expect_codes(state->outer);
    if (node->n_inputs > W0)
        state->inner = ow_weights_new(node->inputs[W0].constant, false, self->isa);
    return true;
}

static void release(void *data)
{
    State *state = data;
    ow_weights_free(state->inner);
    ow_weights_free(state->outer);
    g_free(state);
}

/* One product over all panels. */
typedef struct Layer {
    const OwPacked *packed;
    const float *x;
    OwPanels y;
    const float *bias, *residual;
    OwActivation activation;
    const float *factors;
    int32_t zero_code;
} Layer;

typedef struct Job {
    Layer inner, outer;
    OwNorm norm;
    const OwPanelKernels *kernels;
    float *workspace; /* The hidden layer, or else the quantised input. */
    OwPanels x;
    bool quantizes;
    OwGrid grid;
} Job;

/* Whether threads that take whole panels wait for each other less than a tenth of the time. */
static bool by_panels(const OwPanels *panels, size_t threads)
{
    const size_t longest = ow_parts(panels->count, threads) * panels->width;
    return panels->width > 1 && (threads == 1 || 9 * longest * threads <= 10 * panels->tokens);
}

/* What one thread holds of the hidden layer: a block, and the rest of the strip that ends it. */
static size_t window_floats(const OwPacked *inner, const OwPacked *outer)
{
    return (outer->block_columns + inner->strip_rows) * outer->width;
}

static bool plan(const OwCpuNode *self, const OwCall *call, OwPlan *result)
{
    const State *state = self->state;
    const OwPanels y = ow_panels_of(&call->outputs[0], self->isa);
    const OwPacked *outer = ow_weights_pack(state->outer, y.width, call->fault);
    if (!outer || !ow_panels_plan(self, call, ow_packed_get_name(outer), result))
        return false;
    if (ow_cpu_input_type(call->node, STEP))
        result->workspace = sizeof(float) * y.count * outer->columns * ow_packed_column_size(outer);
    if (!state->inner)
        return true;
    const OwPacked *inner = ow_weights_pack(state->inner, y.width, call->fault);
    if (!inner)
        return false;
    result->workspace =
        sizeof(float) * (by_panels(&y, call->threads) ? call->threads * window_floats(inner, outer)
                                                      : y.count * y.width * inner->rows);
    return true;
}

static OwProduct product_of(const Layer *layer, size_t panel)
{
    const OwPanel y = ow_panels_get(&layer->y, panel);
    return (OwProduct){
        .x = layer->x + panel * layer->packed->columns * ow_packed_column_size(layer->packed),
        .tokens = y.tokens,
        .y = y.data,
        .addend = layer->residual ? layer->residual + (y.data - layer->y.data) : NULL,
        .y_stride = y.width,
        .bias = layer->bias,
        .activation = layer->activation,
        .factors = layer->factors,
        .zero_code = layer->zero_code,
    };
}

/* Single tokens take turns on a strip, so that they share its way from memory. */
static void run_strip(void *context, size_t item, size_t thread G_GNUC_UNUSED)
{
    const Layer *layer = context;
    const size_t strips = layer->packed->n_strips, panels = layer->y.count;
    const size_t strip = layer->y.width == 1 ? item / panels : item % strips;
    const OwProduct product =
        product_of(layer, layer->y.width == 1 ? item % panels : item / strips);
    ow_packed_multiply(layer->packed, &product, (OwRange){strip, strip + 1});
}

static void run_norm(void *context, size_t index, size_t thread G_GNUC_UNUSED)
{
    const Job *job = context;
    const OwPanel y = ow_panels_get(&job->outer.y, index);
    job->kernels->normalize(&job->norm, &y, y.data);
}

static void run_quantize(void *context, size_t index, size_t thread G_GNUC_UNUSED)
{
    const Job *job = context;
    const OwPacked *packed = job->outer.packed;
    const OwPanel x = ow_panels_get(&job->x, index);
    float *to = job->workspace + index * x.features * ow_packed_column_size(packed);
    if (packed->packing == OW_PACKING_BYTES)
        OW_ISA_SELECT(ow_byte_kernels, packed->isa)->encode_panel(&job->grid, &x, to);
    else
        OW_ISA_SELECT(ow_quantize_kernels, packed->isa)->round_panel(&job->grid, &x, to);
}

/* The hidden layer is too wide for the L2 cache, so each block of it is used as soon as it is
 * made, and the next takes its place in `window`. */
static void feed_forward(const Job *job, size_t panel, float *window)
{
    const OwPacked *inner = job->inner.packed, *outer = job->outer.packed;
    const size_t width = outer->width;
    OwProduct making = product_of(&job->inner, panel);
    making.y = window;
    OwProduct using = product_of(&job->outer, panel);
    size_t strip = 0, made = 0;
    for (size_t block = 0; block < outer->n_blocks; block++) {
        const size_t first = block * outer->block_columns;
        const size_t end = MIN(outer->columns, first + outer->block_columns);
        if (made < end) {
            memmove(window, window + (first - making.first_row) * width,
                    (made - first) * width * sizeof *window);
            making.first_row = first;
        }
        for (; made < end; strip++, made += inner->strip_rows)
            ow_packed_multiply(inner, &making, (OwRange){strip, strip + 1});
        using.x = window + (first - making.first_row) * width;
        ow_packed_multiply_block(outer, &using, (OwRange){0, outer->n_strips}, block);
    }
}

static void run_panel(void *context, size_t index, size_t thread)
{
    Job *job = context;
    const OwPacked *inner = job->inner.packed, *outer = job->outer.packed;
    if (job->quantizes)
        run_quantize(job, index, thread);
    if (inner)
        feed_forward(job, index, job->workspace + thread * window_floats(inner, outer));
    else
        for (size_t strip = 0; strip < outer->n_strips; strip++)
            run_strip(&job->outer, index * outer->n_strips + strip, thread);
    if (job->norm.scale)
        run_norm(job, index, thread);
}

/* About the elements that are touched: each weight once for every vector of tokens. */
static size_t work_of(const Layer *layer)
{
    return layer->packed ? g_bytes_get_size(layer->packed->data) / sizeof(float) *
                               ow_parts(layer->y.tokens, ow_isa_lanes(layer->packed->isa))
                         : 0;
}

static void run_strips(OwCall *call, Layer *layer)
{
    ow_cpu_run_items(call, layer->y.count * layer->packed->n_strips, work_of(layer), run_strip,
                     layer);
}

static Job job_of(const OwCpuNode *self, const OwCall *call)
{
    const State *state = self->state;
    const OwPanels x = ow_panels_of(call->inputs[X], self->isa);
    const OwPanels y = ow_panels_of(&call->outputs[0], self->isa);
    Job job = {
        .outer = {.packed = ow_weights_get(state->outer, y.width),
                  .x = x.data,
                  .y = y,
                  .bias = ow_cpu_input_data(call, BIAS),
                  .residual = ow_cpu_input_data(call, RESIDUAL),
                  .activation = state->inner ? OW_ACTIVATION_NONE : state->activation,
                  .factors = ow_cpu_input_data(call, FACTORS)},
        .norm = ow_norm_of(call, SCALE),
        .kernels = OW_ISA_SELECT(ow_panel_kernels, self->isa),
        .workspace = call->workspace,
        .x = x,
        .quantizes = ow_cpu_input_type(call->node, STEP) != NULL,
    };
    if (state->inner)
        job.inner = (Layer){.packed = ow_weights_get(state->inner, y.width),
                            .x = x.data,
                            .y = y,
                            .bias = ow_cpu_input_data(call, BIAS0),
                            .activation = state->activation};
    if (job.quantizes) {
        job.grid = ow_grid_of(call, STEP);
        job.outer.x = job.workspace;
        job.outer.zero_code = (int32_t)-job.grid.low;
    }
    return job;
}

static bool run(const OwCpuNode *self, OwCall *call)
{
    Job job = job_of(self, call);
    const OwPanels y = job.outer.y;
    if (by_panels(&y, call->threads)) {
        ow_cpu_run_items(call, y.count, work_of(&job.inner) + work_of(&job.outer), run_panel, &job);
        return true;
    }
    if (job.quantizes)
        ow_cpu_run_items(call, y.count, y.tokens * job.x.features, run_quantize, &job);
    if (job.inner.packed) {
        job.inner.y.data = call->workspace;
        job.inner.y.features = job.inner.packed->rows;
        job.outer.x = call->workspace;
        run_strips(call, &job.inner);
    }
    run_strips(call, &job.outer);
    if (job.norm.scale)
        ow_cpu_run_items(call, y.count, y.tokens * y.features, run_norm, &job);
    return true;
}

const OwCpuKernel ow_cpu_linear_kernels[] = {
    {"cpu.Linear", NULL, supports, prepare, release, plan, run},
    {"cpu.FeedForward", NULL, supports, prepare, release, plan, run},
    {0},
};
