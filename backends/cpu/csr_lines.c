/* What a graph network does to a CSR between its products: sparse.Reduce and sparse.Softmax along
 * the rows, sums of columns, sparse.Sample and sparse.Pool. */
#include "backends/cpu/csr.h"
#include "backends/cpu/lines.h"
#include "backends/cpu/nest.h"
#include "backends/cpu/work.h"
#include "ir/operands.h"

typedef struct Job {
    OwIsa isa;
    const OwCall *call;
    OwRows rows;
    size_t length; /* Of a row. */
    float fill;
    OwFold fold;
    OwNest nest; /* Sample: the rows of its second operand. */
} Job;

static bool start_job(Job *job, const OwCpuNode *self, OwCall *call)
{
    const OwView *s = call->inputs[0];
    job->isa = self->isa;
    job->call = call;
    job->length = (size_t)s->type.dims[s->type.rank - 1];
    job->fill = (float)s->type.fill;
    return ow_rows_get(call, s, &job->rows);
}

static bool is_csr(const OwType *type)
{
    return type->format == OW_CSR && type->rank >= 2;
}

/* The one axis of sparse.Reduce, counted back from the last, which is 1; else 0. */
static int64_t find_axis(const OwNodeInfo *node)
{
    size_t count = 0;
    const int64_t *axes = ow_attrs_get_ints(&node->attrs, "axes", &count);
    return count != 1 ? 0 : axes[0] < 0 ? -axes[0] : node->inputs[0].type->rank - axes[0];
}

static bool find_fold(const OwNodeInfo *node, OwFold *fold)
{
    static const char *const names[] = {[OW_FOLD_SUM] = "sum",
                                        [OW_FOLD_MEAN] = "mean",
                                        [OW_FOLD_MAX] = "max",
                                        [OW_FOLD_MIN] = "min"};
    for (*fold = 0; *fold < G_N_ELEMENTS(names); ++*fold)
        if (names[*fold] && ow_attrs_say(&node->attrs, "op", names[*fold]))
            return true;
    return false;
}

static bool supports_row_fold(const OwNodeInfo *node)
{
    const OwType *s = node->inputs[0].type;
    OwFold fold;
    return is_csr(s) && s->dtype == OW_F32 && find_axis(node) == 1 && find_fold(node, &fold);
}

static void fold_rows(void *context, size_t begin, size_t end, size_t thread)
{
    (void)thread;
    const Job *job = context;
    const OwLineKernels *kernels = OW_ISA_SELECT(ow_line_kernels, job->isa);
    const bool adds = job->fold == OW_FOLD_SUM || job->fold == OW_FOLD_MEAN;
    float *y = job->call->outputs[0].data;
    for (size_t r = begin; r < end; r++) {
        const size_t first = job->rows.starts[r], count = job->rows.starts[r + 1] - first;
        kernels->fold(&(OwLines){job->rows.values + first, y + r, 1, count, 1},
                      adds ? OW_FOLD_SUM : job->fold);
        if (count < job->length && adds)
            y[r] += (float)(job->length - count) * job->fill;
        else if (count < job->length)
            kernels->fold(&(OwLines){(const float[]){y[r], job->fill}, y + r, 1, 2, 1}, job->fold);
        if (job->fold == OW_FOLD_MEAN)
            y[r] /= (float)MAX(job->length, 1);
    }
}

static bool run_row_fold(const OwCpuNode *self, OwCall *call)
{
    Job job;
    find_fold(call->node, &job.fold);
    return start_job(&job, self, call) && ow_rows_split(call, &job.rows, 4, fold_rows, &job);
}

static bool supports_column_sum(const OwNodeInfo *node)
{
    const OwType *s = node->inputs[0].type;
    return is_csr(s) && s->dtype == OW_F32 && s->rank == 2 && s->fill == 0 &&
           find_axis(node) == 2 && ow_attrs_say(&node->attrs, "op", "sum");
}

static bool run_column_sum(const OwCpuNode *self, OwCall *call)
{
    Job job;
    double *sums =
        start_job(&job, self, call) ? call->alloc_scratch(call, job.length, sizeof *sums) : NULL;
    if (!sums)
        return false;
    memset(sums, 0, job.length * sizeof *sums);
    for (int64_t e = 0; e < call->inputs[0]->count; e++)
        sums[job.rows.columns[e]] += (double)job.rows.values[e];
    for (size_t c = 0; c < job.length; c++)
        ((float *)call->outputs[0].data)[c] = (float)sums[c];
    return true;
}

static bool supports_softmax(const OwNodeInfo *node)
{
    const OwType *s = node->inputs[0].type;
    const int64_t axis = ow_attrs_get_int(&node->attrs, "axis");
    return is_csr(s) && s->dtype == OW_F32 && (axis == -1 || axis == s->rank - 1);
}

static void softmax_rows(void *context, size_t begin, size_t end, size_t thread)
{
    (void)thread;
    const Job *job = context;
    const OwLineKernels *kernels = OW_ISA_SELECT(ow_line_kernels, job->isa);
    float *p = job->call->outputs[0].data, *rest = job->call->outputs[1].data;
    for (size_t r = begin; r < end; r++) {
        const size_t first = job->rows.starts[r], count = job->rows.starts[r + 1] - first;
        rest[r] =
            kernels->softmax_entries(&(OwLines){job->rows.values + first, p + first, 1, count, 1},
                                     job->length - count, job->fill);
    }
}

static void copy_indices(const uint32_t *from, OwIndexArray to, size_t count)
{
    if (to.width == sizeof *from && count)
        memcpy(to.data, from, count * sizeof *from);
    else
        for (size_t i = 0; i < count; i++)
            ow_index_set(to, (int64_t)i, from[i]);
}

static bool run_softmax(const OwCpuNode *self, OwCall *call)
{
    Job job;
    const int64_t count = call->inputs[0]->count;
    if (!start_job(&job, self, call) || !call->alloc_output(call, 0, count))
        return false;
    copy_indices(job.rows.starts, call->outputs[0].indptr, job.rows.count + 1);
    copy_indices(job.rows.columns, call->outputs[0].indices, (size_t)count);
    return ow_rows_split(call, &job.rows, 16, softmax_rows, &job);
}

static bool supports_floats_at_pattern(const OwNodeInfo *node)
{
    return is_csr(node->inputs[0].type) && ow_cpu_is_plain(node->inputs[1].type, OW_F32);
}

static void sample_rows(void *context, size_t begin, size_t end, size_t thread)
{
    (void)thread;
    const Job *job = context;
    const OwType *type = &job->call->inputs[1]->type;
    const size_t width = type->rank ? (size_t)type->dims[type->rank - 1] : 1, step = width != 1;
    float *y = job->call->outputs[0].data;
    OwCursor cursor;
    ow_cursor_seek(&cursor, &job->nest, begin);
    for (size_t r = begin; r < end; r++, ow_cursor_advance(&cursor, &job->nest, 1)) {
        const float *x = (const float *)job->call->inputs[1]->data + cursor.offsets[0] * width;
        for (size_t e = job->rows.starts[r], last = job->rows.starts[r + 1]; e < last; e++)
            y[e] = x[job->rows.columns[e] * step];
    }
}

static bool run_sample(const OwCpuNode *self, OwCall *call)
{
    const OwType *s = &call->inputs[0]->type, *x = &call->inputs[1]->type;
    const int64_t count = call->outputs[0].type.dims[0] = call->inputs[0]->count;
    Job job;
    if (!call->alloc_output(call, 0, count) || !start_job(&job, self, call))
        return false;
    if (count == 0)
        return true;
    ow_nest_init(&job.nest, s->rank - 1, s->dims);
    ow_nest_add_broadcast(&job.nest, MAX(x->rank - 1, 0), x->dims);
    ow_nest_simplify(&job.nest);
    return ow_rows_split(call, &job.rows, 4, sample_rows, &job);
}

static void pool_rows(void *context, size_t begin, size_t end, size_t thread)
{
    (void)thread;
    const Job *job = context;
    const OwView *y = &job->call->outputs[0];
    const size_t n = (size_t)y->type.dims[1];
    const OwRowProduct rows = {.rows = job->rows,
                               .begin = begin,
                               .end = end,
                               .n = n,
                               .x = job->call->inputs[1]->data,
                               .y = (float *)y->data + begin * n};
    OW_ISA_SELECT(ow_csr_kernels, job->isa)->pool(&rows, job->fold == OW_FOLD_MAX ? 1 : -1);
}

static bool run_pool(const OwCpuNode *self, OwCall *call)
{
    Job job;
    find_fold(call->node, &job.fold);
    return start_job(&job, self, call) &&
           ow_rows_split(call, &job.rows, (size_t)call->outputs[0].type.dims[1], pool_rows, &job);
}

const OwCpuKernel ow_cpu_csr_line_kernels[] = {
    {.op = "sparse.Reduce", .supports = supports_row_fold, .run = run_row_fold},
    {.op = "sparse.Reduce", .supports = supports_column_sum, .run = run_column_sum},
    {.op = "sparse.Softmax", .supports = supports_softmax, .run = run_softmax},
    {.op = "sparse.Sample", .supports = supports_floats_at_pattern, .run = run_sample},
    {.op = "sparse.Pool", .supports = supports_floats_at_pattern, .run = run_pool},
    {0},
};
