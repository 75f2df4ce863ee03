/* Reductions over adjacent axes, Softmax and LayerNormalization. Each sees its input as
 * [outer, length, inner], and works along the middle. */
#include "backends/cpu/lines.h"

#include "backends/cpu/copy.h"
#include "backends/cpu/work.h"
#include "ir/geometry.h"

#include <stdalign.h>

/* Strided lines are handed out in groups of so many, so that no cut changes how one is computed. */
enum { GROUP = 64 };
/* Lines up to this length are transposed, to give each a lane instead of a vector. */
enum { SHORT_LINE = 16 };

typedef struct Job {
    const OwLineKernels *kernels;
    const OwCopyKernels *copy;
    const OwCall *call;
    const void *data; /* The OwCpuKernel's. */
    size_t outer, length, inner;
    size_t result_length;
    void (*compute)(const struct Job *job, const OwLines *lines);
} Job;

static void run_range(void *context, size_t begin, size_t end, size_t thread)
{
    (void)thread;
    const Job *job = context;
    const float *x = job->call->inputs[0]->data;
    float *y = job->call->outputs[0].data;
    if (job->inner == 1) {
        job->compute(job, &(OwLines){x + begin * job->length, y + begin * job->result_length,
                                     end - begin, job->length, 1});
        return;
    }
    const size_t groups = ow_parts(job->inner, GROUP);
    for (size_t i = begin; i < end; i++) {
        const size_t slab = i / groups * job->inner, first = i % groups * GROUP;
        job->compute(job, &(OwLines){x + slab * job->length + first,
                                     y + slab * job->result_length + first,
                                     MIN(GROUP, job->inner - first), job->length, job->inner});
    }
}

static void run_short_lines(void *context, size_t begin, size_t end, size_t thread)
{
    (void)thread;
    const Job *job = context;
    const float *x = job->call->inputs[0]->data;
    float *y = job->call->outputs[0].data;
    alignas(OW_BUFFER_ALIGNMENT) float in[SHORT_LINE * GROUP], out[SHORT_LINE * GROUP];
    for (size_t first = begin; first < end; first += GROUP) {
        const size_t count = MIN(GROUP, end - first);
        const bool folds = job->result_length == 1;
        job->copy->transpose(x + first * job->length, (ptrdiff_t)job->length, in, GROUP, count,
                             job->length);
        job->compute(job, &(OwLines){in, folds ? y + first : out, count, job->length, GROUP});
        if (!folds)
            job->copy->transpose(out, GROUP, y + first * job->length, job->length, job->length,
                                 count);
    }
}

static Job describe(const OwCpuNode *self, const OwCall *call, int first, int end)
{
    const OwType *type = &call->inputs[0]->type;
    const size_t length = ow_cpu_count_axes(type, first, end);
    return (Job){
        .kernels = OW_ISA_SELECT(ow_line_kernels, self->isa),
        .copy = OW_ISA_SELECT(ow_copy_kernels, self->isa),
        .call = call,
        .data = self->data,
        .outer = ow_cpu_count_axes(type, 0, first),
        .length = length,
        .inner = ow_cpu_count_axes(type, end, type->rank),
        .result_length = length,
    };
}

static bool run_job(OwCall *call, Job *job, size_t passes)
{
    if (job->inner == 1 && job->length <= SHORT_LINE && job->outer >= SHORT_LINE)
        return ow_cpu_split(call, job->outer, passes * job->length, run_short_lines, job);
    return ow_cpu_split(call, job->outer * ow_parts(job->inner, GROUP),
                        passes * job->length * MIN(job->inner, GROUP) + 32, run_range, job);
}

/* The reduced axes as a range, which fails if they are not adjacent or there are none. */
static bool find_reduced_axes(const OwNodeInfo *node, const OwView *axes, int rank, int *first,
                              int *end)
{
    const OwInts list = axes ? ow_view_get_ints(axes) : (OwInts){0};
    uint32_t seen = 0;
    *first = *end = 0;
    if (list.count < 0 || !ow_reduced_axes(&node->attrs, list, rank, &seen, NULL) || !seen)
        return false;
    for (; !(seen & 1); seen >>= 1)
        ++*first;
    for (*end = *first; seen & 1; seen >>= 1)
        ++*end;
    return seen == 0;
}

static bool supports_fold(const OwNodeInfo *node)
{
    const OwType *x = node->inputs[0].type;
    const OwOperand axes = node->n_inputs > 1 ? node->inputs[1] : (OwOperand){0};
    int first, end;
    return ow_cpu_is_plain(x, OW_F32) && x->rank != OW_RANK_UNKNOWN &&
           (!axes.type || axes.constant) &&
           find_reduced_axes(node, axes.constant, x->rank, &first, &end);
}

static void fold(const Job *job, const OwLines *lines)
{
    job->kernels->fold(lines, *(const OwFold *)job->data);
}

static bool run_fold(const OwCpuNode *self, OwCall *call)
{
    int first, end;
    find_reduced_axes(call->node, call->node->n_inputs > 1 ? call->inputs[1] : NULL,
                      call->inputs[0]->type.rank, &first, &end);
    Job job = describe(self, call, first, end);
    job.result_length = 1;
    job.compute = fold;
    return run_job(call, &job, 1);
}

static void softmax(const Job *job, const OwLines *lines)
{
    job->kernels->softmax(lines, *(const bool *)job->data);
}

static bool run_softmax(const OwCpuNode *self, OwCall *call)
{
    const int axis = ow_cpu_get_axis(call, &call->inputs[0]->type);
    Job job = describe(self, call, axis, axis + 1);
    job.compute = softmax;
    return run_job(call, &job, 6);
}

/* The scale and the bias must be as large as the normalised axes, and not just broadcast to them.
 */
static bool supports_normalize(const OwNodeInfo *node)
{
    const OwType *x = node->inputs[0].type;
    const int64_t axis = ow_attrs_get_int(&node->attrs, "axis");
    const int64_t rank = axis < 0 ? -axis : x->rank - axis;
    if (node->n_outputs != 1 || !ow_cpu_takes_floats(node) || rank < 1 || rank > x->rank)
        return false;
    for (size_t i = 1; i < node->n_inputs; i++) {
        const OwType *operand = node->inputs[i].type;
        if (!operand || operand->rank != rank)
            return false;
        /* A size other than 1 cannot broadcast, so inference will have found it equal. */
        for (int k = 0; k < rank; k++)
            if (!ow_dims_same(operand->dims[k], x->dims[x->rank - rank + k]) &&
                operand->dims[k] <= 1)
                return false;
    }
    return true;
}

static void normalize(const Job *job, const OwLines *lines)
{
    job->kernels->normalize(lines, job->call->inputs[1]->data, ow_cpu_input_data(job->call, 2),
                            (float)ow_attrs_get_float(&job->call->node->attrs, "epsilon"));
}

static bool run_normalize(const OwCpuNode *self, OwCall *call)
{
    const OwType *x = &call->inputs[0]->type;
    Job job = describe(self, call, ow_cpu_get_axis(call, x), x->rank);
    job.compute = normalize;
    return ow_cpu_split(call, job.outer, 3 * job.length + 32, run_range, &job);
}

static bool plan(const OwCpuNode *self, const OwCall *call, OwPlan *result)
{
    (void)self, (void)call;
    result->kernel = "lines";
    return true;
}

#define FOLD(name, fold)                                                                           \
    {                                                                                              \
        name, &(const OwFold){fold}, supports_fold, .plan = plan, .run = run_fold                  \
    }

const OwCpuKernel ow_cpu_line_kernels[] = {
    FOLD("ReduceSum", OW_FOLD_SUM),
    FOLD("ReduceMean", OW_FOLD_MEAN),
    FOLD("ReduceSumSquare", OW_FOLD_SQUARES),
    FOLD("ReduceL1", OW_FOLD_L1),
    FOLD("ReduceL2", OW_FOLD_L2),
    FOLD("ReduceMax", OW_FOLD_MAX),
    FOLD("ReduceMin", OW_FOLD_MIN),
    {"Softmax", &(const bool){false}, ow_cpu_takes_floats, .plan = plan, .run = run_softmax},
    {"LogSoftmax", &(const bool){true}, ow_cpu_takes_floats, .plan = plan, .run = run_softmax},
    {"LayerNormalization", NULL, supports_normalize, .plan = plan, .run = run_normalize},
    {0},
};
