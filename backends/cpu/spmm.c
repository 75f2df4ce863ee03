/* Products with a run-time sparse matrix, which is a CSR or in OW_LAYOUT_ENTRIES:
 *
 *   cpu.SpMM(s, x, bias?, activation)   activation(sparse.MatMul(s, x) + bias); `x` may be sliced
 *   cpu.SDDMM(s, u, v)                  sparse.SDDMM, for a `v` whose last two axes are swapped */
#include "backends/cpu/batches.h"
#include "backends/cpu/csr.h"
#include "backends/cpu/gemm.h"
#include "backends/cpu/slices.h"
#include "backends/cpu/work.h"

#include <math.h>

/* In floats: what the near caches hold, and what no cache is likely to. */
enum { NEAR = 1 << 17, FAR = 1 << 22 };

typedef struct Job {
    OwIsa isa;
    OwRows rows;
    OwBatches shape;
    OwEpilogue epilogue;
    const float *u, *x;
    float *y;
    size_t first, width; /* The columns of the slice at hand. */
    bool stream;
    /* Does the rows [begin, end) of the sparse operand, which are in one matrix, for one batch. */
    void (*compute)(const struct Job *job, size_t batch, size_t begin, size_t end);
} Job;

/* `s` is passed through once for each time that the batches repeat it. */
static void run_rows(void *context, size_t begin, size_t end, size_t thread)
{
    (void)thread;
    const Job *job = context;
    const size_t m = job->shape.m, matrices = job->rows.count / m;
    for (size_t row = begin, next; row < end; row = next) {
        next = MIN(end, (row / m + 1) * m);
        for (size_t batch = row / m; batch < job->shape.count; batch += matrices)
            job->compute(job, batch, row, next);
    }
}

/* Where `s` broadcasts along a batch axis other than the leading ones, a batch is an item. */
static void run_batches(void *context, size_t begin, size_t end, size_t thread)
{
    (void)thread;
    const Job *job = context;
    for (size_t batch = begin; batch < end; batch++) {
        OwCursor matrices;
        ow_cursor_seek(&matrices, &job->shape.nest, batch);
        const size_t first = (size_t)matrices.offsets[0] * job->shape.m;
        job->compute(job, batch, first, first + job->shape.m);
    }
}

/* Whether the batches go through the matrices of `s` in order, once or again and again. */
static bool repeats_in_order(const OwNest *nest)
{
    int axis = 0;
    while (axis < nest->rank && nest->strides[axis][0] == 0)
        axis++;
    while (axis < nest->rank && nest->strides[axis][0] != 0)
        axis++;
    return axis == nest->rank;
}

static bool run_job(OwCall *call, Job *job, size_t cost, bool in_order)
{
    const size_t matrices = job->rows.count / job->shape.m;
    if (in_order)
        return ow_rows_split(call, &job->rows, job->shape.count / matrices * cost, run_rows, job);
    const size_t steps = job->rows.starts[job->rows.count] + job->rows.count;
    return ow_cpu_split(call, job->shape.count, steps / matrices * cost, run_batches, job);
}

static void multiply_rows(const Job *job, size_t batch, size_t begin, size_t end)
{
    const OwBatches *shape = &job->shape;
    const OwActivation activation = job->epilogue.activation;
    OwCursor matrices;
    ow_cursor_seek(&matrices, &shape->nest, batch);
    const OwRowProduct product = {
        .rows = job->rows,
        .begin = begin,
        .end = end,
        .n = job->width,
        .x = job->x + (matrices.offsets[1] * shape->n + job->first) * shape->k,
        .y = job->y + (batch * shape->m + begin % shape->m) * shape->n + job->first,
        .y_stride = shape->n,
        .bias = job->epilogue.bias ? job->epilogue.bias + job->first : NULL,
        .floor = activation == OW_ACTIVATION_RELU ? 0 : -INFINITY,
        .prefetch = shape->k * job->width > NEAR,
        .stream = job->stream,
    };
    const OwCsrKernels *kernels = OW_ISA_SELECT(ow_csr_kernels, job->isa);
    (shape->n == 1 ? kernels->times_vector : kernels->times_matrix)(&product);
    if (activation > OW_ACTIVATION_RELU)
        ow_activate_rows(job->isa, activation, product.y, product.y, end - begin, job->width,
                         shape->n);
}

static bool supports_spmm(const OwNodeInfo *node)
{
    const OwType *x = ow_cpu_input_type(node, 1);
    return ow_rows_accept(ow_cpu_input_type(node, 0)) &&
           (ow_cpu_is_plain(x, OW_F32) || ow_type_is_slices(x));
}

bool ow_cpu_infer_spmm(const OwNodeInfo *node, OwType *outputs, OwFault *fault)
{
    if (!supports_spmm(node) || node->inputs[0].type->fill != 0)
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "needs an f32 CSR and a dense f32 operand");
    const OwType *x = node->inputs[1].type;
    const OwDim width = x->rank > 1 ? x->dims[x->rank - 1] : x->rank == 1 ? 1 : OW_DIM_UNKNOWN;
    return ow_cpu_infer_product(node->inputs[0].type, x, outputs, fault) &&
           ow_epilogue_check(node, 2, width, fault);
}

static bool plan_spmm(const OwCpuNode *self, const OwCall *call, OwPlan *plan)
{
    (void)self;
    const OwType *x = &call->inputs[1]->type;
    plan->kernel = x->rank == 1 || x->dims[x->rank - 1] == 1 ? "csr-spmv" : "csr-spmm";
    return true;
}

static void fetch_lines(void *context, size_t begin, size_t end, size_t thread)
{
    (void)thread;
    const Job *job = context;
    const volatile float *slice = job->x + job->first * job->shape.k;
    for (size_t line = begin; line < end; line++)
        (void)slice[line * OW_LINE_FLOATS];
}

static bool run_spmm(const OwCpuNode *self, OwCall *call)
{
    const OwView *y = &call->outputs[0];
    Job job = {
        .isa = self->isa,
        .epilogue = ow_epilogue_get(call, 2),
        .x = call->inputs[1]->data,
        .y = y->data,
        .compute = multiply_rows,
    };
    if (!ow_rows_get(call, call->inputs[0], &job.rows))
        return false;
    ow_batches_init(&job.shape, &call->inputs[0]->type, &call->inputs[1]->type, &y->type);
    const size_t n = job.shape.n, width = ow_slice_width(self->isa, &call->inputs[1]->type, n);
    job.stream = y->count > (width < n ? FAR / 4 : FAR) &&
                 n * sizeof(float) % OW_BUFFER_ALIGNMENT == 0 &&
                 job.epilogue.activation <= OW_ACTIVATION_RELU;
    /* Fetching a slice in order is faster than missing its rows one by one, if most are read. */
    const bool fetches = width < n && job.rows.starts[job.rows.count] > job.shape.k;
    for (; job.first < n; job.first += width) {
        job.width = MIN(width, n - job.first);
        if (fetches && !ow_cpu_split(call, job.shape.k * job.width / OW_LINE_FLOATS, OW_LINE_FLOATS,
                                     fetch_lines, &job))
            return false;
        if (!run_job(call, &job, job.width + 16, repeats_in_order(&job.shape.nest)))
            return false;
    }
    return true;
}

bool ow_cpu_infer_sddmm(const OwNodeInfo *node, OwType *outputs, OwFault *fault)
{
    const OwType *s = ow_cpu_input_type(node, 0);
    const OwType *u = ow_cpu_input_type(node, 1), *v = ow_cpu_input_type(node, 2);
    if (!s || s->format != OW_CSR || !ow_cpu_is_plain(u, OW_F32) || !ow_cpu_is_plain(v, OW_F32) ||
        u->rank < 2 || v->rank < 2)
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "needs a CSR and two dense f32 matrices");
    const OwType right = ow_type_swap_matrix(v, true);
    OwType product;
    if (!ow_cpu_infer_product(u, &right, &product, fault))
        return false;
    bool fits = product.rank <= s->rank;
    for (int back = 1; fits && back <= product.rank; back++) {
        const OwDim size = product.dims[product.rank - back];
        fits = ow_dims_agree(size, s->dims[s->rank - back]) || (back > 2 && size == 1);
    }
    if (!fits)
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "the product does not have the pattern's shape");
    *outputs = ow_type_dense(OW_F32, 1, NULL);
    return true;
}

static void sample_rows(const Job *job, size_t batch, size_t begin, size_t end)
{
    const OwBatches *shape = &job->shape;
    const OwGemmKernels *kernels = OW_ISA_SELECT(ow_gemm_kernels, job->isa);
    OwCursor matrices;
    ow_cursor_seek(&matrices, &shape->nest, batch);
    const float *u = job->u + (matrices.offsets[0] * shape->m + begin % shape->m) * shape->k;
    const float *v = job->x + matrices.offsets[1] * shape->n * shape->k;
    const uint32_t *starts = job->rows.starts;
    for (size_t r = begin; r < end; r++, u += shape->k)
        kernels->dots(u, v, shape->k, job->rows.columns + starts[r], job->y + starts[r],
                      starts[r + 1] - starts[r]);
}

static bool plan_sddmm(const OwCpuNode *self, const OwCall *call, OwPlan *plan)
{
    (void)self, (void)call;
    plan->kernel = "csr-sddmm";
    return true;
}

static bool run_sddmm(const OwCpuNode *self, OwCall *call)
{
    const OwView *s = call->inputs[0], *u = call->inputs[1], *v = call->inputs[2];
    call->outputs[0].type.dims[0] = s->count;
    if (!call->alloc_output(call, 0, s->count))
        return false;
    if (s->count == 0)
        return true;
    Job job = {.isa = self->isa,
               .u = u->data,
               .x = v->data,
               .y = call->outputs[0].data,
               .compute = sample_rows};
    if (!ow_rows_get(call, s, &job.rows))
        return false;
    const int rank = s->type.rank - 2;
    job.shape = (OwBatches){.count = ow_cpu_count_axes(&s->type, 0, rank),
                            .m = (size_t)s->type.dims[rank],
                            .n = (size_t)s->type.dims[rank + 1],
                            .k = (size_t)u->type.dims[u->type.rank - 1]};
    ow_nest_init(&job.shape.nest, rank, s->type.dims);
    ow_nest_add_broadcast(&job.shape.nest, u->type.rank - 2, u->type.dims);
    ow_nest_add_broadcast(&job.shape.nest, v->type.rank - 2, v->type.dims);
    ow_nest_simplify(&job.shape.nest);
    return run_job(call, &job, job.shape.k + 32, true);
}

const OwCpuKernel ow_cpu_spmm_kernels[] = {
    {.op = "sparse.MatMul", .supports = supports_spmm, .plan = plan_spmm, .run = run_spmm},
    {.op = "cpu.SpMM", .plan = plan_spmm, .run = run_spmm},
    {.op = "cpu.SDDMM", .plan = plan_sddmm, .run = run_sddmm},
    {0},
};
