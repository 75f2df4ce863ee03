/* Products of panels with constant weights, dense or sparse:
 *
 *   cpu.Linear(x, w, bias?, residual?, scale?, shift?, activation, epsilon, rms)
 *       norm(activation(x w + bias + residual)), without the norm if there is no scale
 *   cpu.FeedForward(x, w, bias?, residual?, scale?, shift?, w0, bias0?, activation, epsilon, rms)
 *       norm(activation(x w0 + bias0) w + bias + residual)
 *
 * Work is shared out by whole panels where they go round, and else by strips of outputs. Every sum
 * has the same terms in the same order either way. */
#include "backends/cpu/panels.h"
#include "backends/cpu/weights.h"
#include "ir/attrs.h"

enum { X, W, BIAS, RESIDUAL, SCALE, SHIFT, W0, BIAS0 };

/* Takes `type` through the weight at `index` and the bias after it, if they fit. */
static bool apply_layer(const OwNodeInfo *node, size_t index, OwType *type)
{
    const OwType *w = ow_cpu_input_type(node, index);
    if (!w || w->dtype != OW_F32 || w->rank != 2 || w->layout != OW_LAYOUT_ROWS || w->fill != 0 ||
        w->dims[0] != ow_type_features(type) || w->dims[1] <= 0)
        return false;
    type->dims[type->rank - 1] = w->dims[1];
    return ow_type_is_optional_vector(ow_cpu_input_type(node, index + 1), w->dims[1]);
}

static bool infer(const OwNodeInfo *node, bool two_layers, OwType *result, OwFault *fault)
{
    const OwType *x = ow_cpu_input_type(node, X), *residual = ow_cpu_input_type(node, RESIDUAL);
    if (!ow_type_is_panels(x, OW_DIM_UNKNOWN) || (!two_layers && node->n_inputs > W0) ||
        (uint64_t)ow_attrs_get_int(&node->attrs, "activation") >= OW_N_ACTIVATIONS)
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "needs panels and an activation");
    *result = *x;
    if ((two_layers && !apply_layer(node, W0, result)) || !apply_layer(node, W, result))
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "has a weight or bias that does not fit");
    const OwDim features = ow_type_features(result);
    if ((residual &&
         !(ow_type_is_panels(residual, features) && ow_types_agree(residual, result))) ||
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
    OwPanels x, y;
    const float *bias, *residual;
    OwActivation activation;
} Layer;

typedef struct Job {
    Layer inner, outer;
    OwNorm norm;
    const OwPanelKernels *kernels;
    float *workspace;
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
    const OwPanel x = ow_panels_get(&layer->x, panel), y = ow_panels_get(&layer->y, panel);
    return (OwProduct){
        .x = x.data,
        .tokens = x.tokens,
        .y = y.data,
        .addend = layer->residual ? layer->residual + (y.data - layer->y.data) : NULL,
        .y_stride = y.width,
        .bias = layer->bias,
        .activation = layer->activation,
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

/* The hidden layer is too wide for the L2 cache, so each block of it is used as soon as it is
 * made, and the next takes its place in `window`. */
static void feed_forward(const Job *job, size_t panel, float *window)
{
    const OwPacked *inner = job->inner.packed, *outer = job->outer.packed;
    const OwPanel x = ow_panels_get(&job->inner.x, panel);
    const size_t width = x.width;
    OwProduct making = {.x = x.data,
                        .tokens = x.tokens,
                        .y = window,
                        .y_stride = width,
                        .bias = job->inner.bias,
                        .activation = job->inner.activation};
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

static bool run(const OwCpuNode *self, OwCall *call)
{
    const State *state = self->state;
    const OwPanels x = ow_panels_of(call->inputs[X], self->isa);
    const OwPanels y = ow_panels_of(&call->outputs[0], self->isa);
    Job job = {
        .outer = {ow_weights_get(state->outer, y.width), x, y, ow_cpu_input_floats(call, BIAS),
                  ow_cpu_input_floats(call, RESIDUAL), state->activation},
        .norm = ow_norm_of(call, SCALE),
        .kernels = OW_ISA_SELECT(ow_panel_kernels, self->isa),
        .workspace = call->workspace,
    };
    if (state->inner) {
        job.inner = (Layer){ow_weights_get(state->inner, y.width), x,    y,
                            ow_cpu_input_floats(call, BIAS0),      NULL, state->activation};
        job.outer.activation = OW_ACTIVATION_NONE;
    }
    if (by_panels(&y, call->threads)) {
        ow_cpu_run_items(call, y.count, work_of(&job.inner) + work_of(&job.outer), run_panel, &job);
        return true;
    }
    if (state->inner) {
        job.inner.y.data = call->workspace;
        job.inner.y.features = job.inner.packed->rows;
        job.outer.x = job.inner.y;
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
    {NULL},
};
