/* Quantisation of f32 to u8 or i8, with one scale and zero point. `x` is row-major or in panels:
 *
 *   cpu.Round(x, step, zero, factor)    (QuantizeLinear(x, step, zero) - zero) * factor, as f32
 *   (step, zero) = cpu.Range(x)         what DynamicQuantizeLinear would choose */
#include "backends/cpu/quantize.h"

#include <math.h>

enum { X, STEP, ZERO, FACTOR };

static bool is_one(const OwType *type, OwDtype dtype)
{
    return ow_cpu_is_plain(type, dtype) && ow_type_count(type) == 1;
}

bool ow_is_step_and_zero(const OwNodeInfo *node, size_t first)
{
    const OwType *zero = ow_cpu_input_type(node, first + 1);
    return is_one(ow_cpu_input_type(node, first), OW_F32) &&
           (is_one(zero, OW_U8) || is_one(zero, OW_I8));
}

OwGrid ow_grid_of(const OwCall *call, size_t first)
{
    const OwView *zero = call->inputs[first + 1];
    const uint8_t to_unsigned = zero->type.dtype == OW_I8 ? 128 : 0;
    const float code = (float)(*(const uint8_t *)zero->data ^ to_unsigned);
    return (OwGrid){*(const float *)call->inputs[first]->data, -code, UINT8_MAX - code, 1};
}

const OwGrid *ow_grid_find(const OwAttrs *attrs, const char *name, OwGrid *grid)
{
    const OwAttr *attr = ow_attrs_find(attrs, name);
    if (!attr || attr->kind != OW_ATTR_FLOATS || attr->count != 4)
        return NULL;
    const double *fields = attr->floats;
    *grid = (OwGrid){(float)fields[0], (float)fields[1], (float)fields[2], (float)fields[3]};
    return grid;
}

static bool is_floats(const OwType *type)
{
    return ow_cpu_is_plain(type, OW_F32) || ow_type_is_panels(type, OW_DIM_UNKNOWN);
}

bool ow_cpu_infer_round(const OwNodeInfo *node, OwType *result, OwFault *fault)
{
    if (!is_floats(ow_cpu_input_type(node, X)) || !ow_is_step_and_zero(node, STEP) ||
        !is_one(ow_cpu_input_type(node, FACTOR), OW_F32))
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "needs f32, a step, a zero point and a factor");
    *result = *node->inputs[X].type;
    return true;
}

bool ow_cpu_infer_range(const OwNodeInfo *node, OwType *results, OwFault *fault)
{
    if (!is_floats(ow_cpu_input_type(node, X)))
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "needs f32");
    results[0] = ow_type_dense(OW_F32, 0, NULL);
    results[1] = ow_type_dense(OW_U8, 0, NULL);
    return true;
}

/* One thread's, on a cache line of its own. */
typedef struct Range {
    _Alignas(OW_BUFFER_ALIGNMENT) float ends[2];
} Range;

typedef struct Job {
    const OwQuantizeKernels *kernels;
    OwPanels panels; /* Only `data` if the input is row-major. */
    OwGrid grid;
    void *to;
} Job;

static void round_part(void *context, size_t begin, size_t end, size_t thread G_GNUC_UNUSED)
{
    const Job *job = context;
    float *to = job->to;
    if (!job->panels.width)
        job->kernels->round(&job->grid, job->panels.data + begin, to + begin, end - begin);
    for (size_t i = begin; job->panels.width && i < end; i++) {
        const OwPanel panel = ow_panels_get(&job->panels, i);
        job->kernels->round_panel(&job->grid, &panel, to + (panel.data - job->panels.data));
    }
}

static void widen_part(void *context, size_t begin, size_t end, size_t thread)
{
    const Job *job = context;
    float *range = ((Range *)job->to)[thread].ends;
    if (!job->panels.width)
        job->kernels->widen(range, job->panels.data + begin, end - begin);
    for (size_t i = begin; job->panels.width && i < end; i++) {
        const OwPanel panel = ow_panels_get(&job->panels, i);
        job->kernels->widen_panel(range, &panel);
    }
}

/* A part is a range of the input's panels, or else of its elements. */
static bool run_parts(const OwCpuNode *self, OwCall *call, OwRangeTask task, Job job)
{
    const OwView *x = call->inputs[X];
    job.kernels = OW_ISA_SELECT(ow_quantize_kernels, self->isa);
    job.panels.data = x->data;
    if (x->type.layout == OW_LAYOUT_ROWS)
        return ow_cpu_split(call, x->count, 2, task, &job);
    job.panels = ow_panels_of(x, self->isa);
    return ow_cpu_split(call, job.panels.count, 2 * job.panels.width * job.panels.features, task,
                        &job);
}

static bool plan(const OwCpuNode *self, const OwCall *call, OwPlan *result)
{
    result->kernel = "quantize";
    result->workspace = call->threads * sizeof(Range);
    return call->outputs[0].type.layout == OW_LAYOUT_ROWS ||
           ow_panels_plan(self, call, result->kernel, result);
}

static bool run_round(const OwCpuNode *self, OwCall *call)
{
    Job job = {.grid = ow_grid_of(call, STEP), .to = call->outputs[0].data};
    job.grid.factor = *(const float *)call->inputs[FACTOR]->data;
    return run_parts(self, call, round_part, job);
}

static bool run_range(const OwCpuNode *self, OwCall *call)
{
    const Range *ranges = memset(call->workspace, 0, call->threads * sizeof(Range));
    if (!run_parts(self, call, widen_part, (Job){.to = call->workspace}))
        return false;
    float low = 0, high = 0;
    for (size_t i = 0; i < call->threads; i++) {
        low = MIN(low, ranges[i].ends[0]);
        high = MAX(high, ranges[i].ends[1]);
    }
    const float step = high > low ? (high - low) / UINT8_MAX : 1;
    *(float *)call->outputs[0].data = step;
    ow_store_float(OW_U8, call->outputs[1].data, 0, (double)nearbyintf(-low / step));
    return true;
}

const OwCpuKernel ow_cpu_quantize_kernels[] = {
    {"cpu.Round", .plan = plan, .run = run_round},
    {"cpu.Range", .plan = plan, .run = run_range},
    {0},
};
