/* The way into and out of panels, and the small operators between the products:
 *
 *   cpu.Pack(x), cpu.Unpack(p)
 *   cpu.PanelSlice(p, first, features)           a range of the features
 *   cpu.PanelActivation(p, activation)           an OwActivation
 *   cpu.PanelAdd(p, q), cpu.PanelMul(p, q)       `q` is like `p`, or a vector of its features
 *   cpu.PanelNorm(p, scale, shift?, epsilon, rms) */
#include "backends/cpu/activation.h"
#include "backends/cpu/panels.h"
#include "ir/attrs.h"

static bool give(bool fits, const OwType *type, uint32_t layout, const char *needs, OwType *result,
                 OwFault *fault)
{
    if (!fits)
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "needs %s", needs);
    *result = *type;
    result->layout = layout;
    return true;
}

bool ow_cpu_infer_pack(const OwNodeInfo *node, OwType *result, OwFault *fault)
{
    const OwType *x = ow_cpu_input_type(node, 0);
    const bool fits = x && x->format == OW_DENSE && x->layout == OW_LAYOUT_ROWS &&
                      x->dtype == OW_F32 && x->rank > 0 && ow_type_features(x) > 0;
    return give(fits, x, OW_LAYOUT_PANELS, "f32 with a known last size", result, fault);
}

bool ow_cpu_infer_unpack(const OwNodeInfo *node, OwType *result, OwFault *fault)
{
    const OwType *p = ow_cpu_input_type(node, 0);
    return give(ow_type_is_panels(p, OW_DIM_UNKNOWN), p, OW_LAYOUT_ROWS, "panels", result, fault);
}

bool ow_cpu_infer_panel_slice(const OwNodeInfo *node, OwType *result, OwFault *fault)
{
    const OwType *p = ow_cpu_input_type(node, 0);
    const int64_t first = ow_attrs_get_int(&node->attrs, "first");
    const int64_t features = ow_attrs_get_int(&node->attrs, "features");
    const bool fits = ow_type_is_panels(p, OW_DIM_UNKNOWN) && first >= 0 && features > 0 &&
                      features <= ow_type_features(p) - first;
    if (!give(fits, p, OW_LAYOUT_PANELS, "panels and a range of their features", result, fault))
        return false;
    result->dims[result->rank - 1] = features;
    return true;
}

bool ow_cpu_infer_panel_activation(const OwNodeInfo *node, OwType *result, OwFault *fault)
{
    const OwType *p = ow_cpu_input_type(node, 0);
    const bool fits = ow_type_is_panels(p, OW_DIM_UNKNOWN) &&
                      (uint64_t)ow_attrs_get_int(&node->attrs, "activation") < OW_N_ACTIVATIONS;
    return give(fits, p, OW_LAYOUT_PANELS, "panels and an activation", result, fault);
}

bool ow_cpu_infer_panel_pair(const OwNodeInfo *node, OwType *result, OwFault *fault)
{
    const OwType *p = ow_cpu_input_type(node, 0), *q = ow_cpu_input_type(node, 1);
    const bool fits =
        ow_type_is_panels(p, OW_DIM_UNKNOWN) && q &&
        (ow_type_is_panels(q, OW_DIM_UNKNOWN) ? ow_types_agree(p, q)
                                              : ow_type_is_optional_vector(q, ow_type_features(p)));
    return give(fits, p, OW_LAYOUT_PANELS, "panels, and more of that shape or a vector", result,
                fault);
}

bool ow_cpu_infer_panel_norm(const OwNodeInfo *node, OwType *result, OwFault *fault)
{
    const OwType *p = ow_cpu_input_type(node, 0), *scale = ow_cpu_input_type(node, 1);
    const bool fits = ow_type_is_panels(p, OW_DIM_UNKNOWN) && scale &&
                      ow_type_is_optional_vector(scale, ow_type_features(p)) &&
                      ow_type_is_optional_vector(ow_cpu_input_type(node, 2), ow_type_features(p));
    return give(fits, p, OW_LAYOUT_PANELS, "panels and a scale for each feature", result, fault);
}

/* Each operator is a function of one panel. A row-major side has `width` rows in its place. */
typedef struct Job Job;
typedef void (*PanelFunction)(const Job *job, size_t index, const OwPanel *from, const OwPanel *to);

typedef struct Operator {
    const char *kernel;
    PanelFunction function;
    bool multiplies;
} Operator;

struct Job {
    const OwCall *call;
    const Operator *op;
    OwIsa isa;
    const OwPanelKernels *kernels;
    OwPanels from, to;
};

static void pack(const Job *job, size_t index G_GNUC_UNUSED, const OwPanel *from, const OwPanel *to)
{
    job->kernels->pack(from->data, to);
}

static void unpack(const Job *job, size_t index G_GNUC_UNUSED, const OwPanel *from,
                   const OwPanel *to)
{
    job->kernels->unpack(from, to->data);
}

static void slice(const Job *job, size_t index G_GNUC_UNUSED, const OwPanel *from,
                  const OwPanel *to)
{
    const size_t first = ow_attrs_get_int(&job->call->node->attrs, "first");
    memcpy(to->data, from->data + first * to->width, to->features * to->width * sizeof(float));
}

static void activate(const Job *job, size_t index G_GNUC_UNUSED, const OwPanel *from,
                     const OwPanel *to)
{
    const OwActivation f = (OwActivation)ow_attrs_get_int(&job->call->node->attrs, "activation");
    const size_t lanes = ow_isa_lanes(job->isa);
    const size_t live = MIN(from->width, ow_parts(from->tokens, lanes) * lanes);
    ow_activate_rows(job->isa, f, from->data, to->data, from->features, live, from->width);
}

static void combine(const Job *job, size_t index, const OwPanel *from, const OwPanel *to)
{
    const OwView *other = job->call->inputs[1];
    const bool by_feature = other->type.layout == OW_LAYOUT_ROWS;
    const size_t offset = by_feature ? 0 : index * from->features * from->width;
    job->kernels->combine(job->op->multiplies, from, (const float *)other->data + offset,
                          by_feature, to->data);
}

static void normalize(const Job *job, size_t index G_GNUC_UNUSED, const OwPanel *from,
                      const OwPanel *to)
{
    const OwNorm norm = ow_norm_of(job->call, 1);
    job->kernels->normalize(&norm, from, to->data);
}

static void run_panel(void *context, size_t index, size_t thread G_GNUC_UNUSED)
{
    const Job *job = context;
    const OwPanel from = ow_panels_get(&job->from, index), to = ow_panels_get(&job->to, index);
    job->op->function(job, index, &from, &to);
}

static bool plan(const OwCpuNode *self, const OwCall *call, OwPlan *result)
{
    return ow_panels_plan(self, call, ((const Operator *)self->data)->kernel, result);
}

static bool run(const OwCpuNode *self, OwCall *call)
{
    Job job = {call,
               self->data,
               self->isa,
               OW_ISA_SELECT(ow_panel_kernels, self->isa),
               ow_panels_of(call->inputs[0], self->isa),
               ow_panels_of(&call->outputs[0], self->isa)};
    ow_cpu_run_items(call, job.to.count, job.to.tokens * job.to.features, run_panel, &job);
    return true;
}

#define OPERATOR(name, ...)                                                                        \
    {                                                                                              \
        name, &(const Operator){__VA_ARGS__}, .plan = plan, .run = run                             \
    }

const OwCpuKernel ow_cpu_panel_kernels[] = {
    OPERATOR("cpu.Pack", "pack", pack, false),
    OPERATOR("cpu.Unpack", "unpack", unpack, false),
    OPERATOR("cpu.PanelSlice", "panel-slice", slice, false),
    OPERATOR("cpu.PanelActivation", "panel-activation", activate, false),
    OPERATOR("cpu.PanelAdd", "panel-add", combine, false),
    OPERATOR("cpu.PanelMul", "panel-mul", combine, true),
    OPERATOR("cpu.PanelNorm", "panel-norm", normalize, false),
    {0},
};
