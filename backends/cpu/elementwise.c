/* Elementwise operators with broadcasting, and (de)quantising, which is one of them once its scale
 * lies along the right axis. An operand that stays the same along the innermost axis is repeated in
 * a small buffer, so every kernel sees only contiguous arrays. */
#include "backends/cpu/elementwise.h"

#include "backends/cpu/copy.h"
#include "backends/cpu/nest.h"
#include "backends/cpu/work.h"

#include <math.h>
#include <stdalign.h>

/* In elements. A short row is not worth a call of its own. */
enum { CHUNK = 512, SHORT_ROW = 64 };

/* What `prepare` finds out. */
typedef struct Operator {
    const OwMap *map;
    float alpha, beta;
    bool quantizes;
    const void *defaults[OW_NEST_OPERANDS]; /* For absent inputs. */
} Operator;

typedef struct Job {
    const Operator *op;
    const OwCopyKernels *copy;
    OwNest nest;
    const char *in[OW_NEST_OPERANDS];
    size_t sizes[OW_NEST_OPERANDS], out_size;
    char *out;
} Job;

static bool is_quantizer(const OwNodeInfo *node)
{
    return g_str_has_suffix(node->op, "uantizeLinear");
}

const OwMap *ow_map_find(OwIsa isa, const char *op, OwDtype from, OwDtype to)
{
    for (const OwMap *map = OW_ISA_SELECT(ow_elementwise_kernels, isa)->maps; map->op; map++)
        if (map->from == from && map->to == to && g_str_equal(map->op, op))
            return map;
    return NULL;
}

static const OwMap *find_map(const OwNodeInfo *node, OwIsa isa)
{
    const bool approximate = g_str_equal(ow_attrs_get_string(&node->attrs, "approximate"), "tanh");
    return ow_map_find(isa, approximate ? "GeluTanh" : node->op, node->inputs[0].type->dtype,
                       node->outputs->dtype);
}

static bool supports(const OwNodeInfo *node)
{
    return ow_cpu_is_row_major(node) && find_map(node, OW_ISA_SCALAR);
}

/* For the operators that take any number of inputs, or a second one of any type. */
static bool supports_two_floats(const OwNodeInfo *node)
{
    return node->n_inputs == 2 && ow_cpu_takes_floats(node);
}

static bool supports_quantizer(const OwNodeInfo *node)
{
    const int64_t precision = ow_attrs_get_int(&node->attrs, "precision");
    return supports(node) && ow_cpu_is_plain(node->inputs[1].type, OW_F32) &&
           ow_attrs_get_int(&node->attrs, "block_size") == 0 && (!precision || precision == OW_F32);
}

static bool prepare(OwCpuNode *self, const OwNodeInfo *node, OwFault *fault)
{
    (void)fault;
    static const float lowest = -INFINITY, highest = INFINITY;
    static const int32_t zero_point = 0;
    Operator *op = self->state = g_new0(Operator, 1);
    op->map = find_map(node, self->isa);
    op->alpha = (float)ow_attrs_get_float(&node->attrs, "alpha");
    op->beta = (float)ow_attrs_get_float(&node->attrs, "beta");
    op->quantizes = is_quantizer(node);
    if (op->quantizes) {
        op->defaults[2] = &zero_point;
    } else if (g_str_equal(node->op, "Clip")) {
        op->defaults[1] = &lowest;
        op->defaults[2] = &highest;
    }
    return true;
}

static bool plan(const OwCpuNode *self, const OwCall *call, OwPlan *result)
{
    (void)self, (void)call;
    result->kernel = "elementwise";
    return true;
}

static void map_range(void *context, size_t begin, size_t end, size_t thread)
{
    (void)thread;
    const Job *job = context;
    const OwNest *nest = &job->nest;
    const ptrdiff_t *steps = nest->strides[nest->rank - 1];
    alignas(OW_BUFFER_ALIGNMENT) int64_t repeated[OW_NEST_OPERANDS][CHUNK];
    const char *repeats[OW_NEST_OPERANDS] = {NULL};
    size_t most = SIZE_MAX;
    for (size_t i = 0; i < nest->n_operands; i++)
        if (steps[i] == 0)
            most = MIN(CHUNK, nest->dims[nest->rank - 1]);

    OwMapOperands operands = {.alpha = job->op->alpha, .beta = job->op->beta};
    OwCursor cursor;
    ow_cursor_seek(&cursor, nest, begin);
    for (size_t at = begin; at < end; at += operands.count) {
        operands.count = MIN(MIN(end - at, most), ow_cursor_run(&cursor, nest));
        operands.out = job->out + at * job->out_size;
        for (size_t i = 0; i < nest->n_operands; i++) {
            const char *source = job->in[i] + cursor.offsets[i] * (ptrdiff_t)job->sizes[i];
            operands.in[i] = steps[i] ? (const void *)source : repeated[i];
            if (steps[i] == 0 && source != repeats[i])
                job->copy->strided(job->sizes[i], repeats[i] = source, 0, repeated[i], most);
        }
        job->op->map->apply(&operands);
        ow_cursor_advance(&cursor, nest, operands.count);
    }
}

/* The range is of rows, along the innermost axis, and many of them make up a chunk. */
static void map_short_rows(void *context, size_t begin, size_t end, size_t thread)
{
    (void)thread;
    const Job *job = context;
    OwNest rows = job->nest;
    const size_t length = rows.dims[--rows.rank];
    const ptrdiff_t *steps = rows.strides[rows.rank], *row_steps = rows.strides[rows.rank - 1];
    alignas(OW_BUFFER_ALIGNMENT) int64_t spread[OW_NEST_OPERANDS][CHUNK + SHORT_ROW];

    OwMapOperands operands = {.alpha = job->op->alpha, .beta = job->op->beta};
    OwCursor cursor;
    ow_cursor_seek(&cursor, &rows, begin);
    for (size_t at = begin, count; at < end; at += count) {
        count = MIN(MIN(end - at, CHUNK / length), ow_cursor_run(&cursor, &rows));
        operands.count = count * length;
        operands.out = job->out + at * length * job->out_size;
        for (size_t i = 0; i < rows.n_operands; i++) {
            const char *source = job->in[i] + cursor.offsets[i] * (ptrdiff_t)job->sizes[i];
            const bool contiguous = steps[i] == 1 && row_steps[i] == (ptrdiff_t)length;
            operands.in[i] = contiguous ? (const void *)source : spread[i];
            if (!contiguous)
                job->copy->spread(job->sizes[i], source, row_steps[i], steps[i], spread[i], count,
                                  length);
        }
        job->op->map->apply(&operands);
        ow_cursor_advance(&cursor, &rows, count);
    }
}

static void add_operand(Job *job, const void *data, OwDtype dtype, int rank, const OwDim *dims)
{
    job->in[job->nest.n_operands] = data;
    job->sizes[job->nest.n_operands] = ow_dtype_size(dtype);
    ow_nest_add_broadcast(&job->nest, rank, dims);
}

/* A scale or a zero point with one element for each place on the node's axis. */
static void add_along_axis(Job *job, const OwCall *call, const OwView *operand)
{
    const OwType *result = &call->outputs[0].type;
    const int rank = result->rank - ow_cpu_get_axis(call, result);
    OwDim dims[OW_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = axis ? 1 : operand->count;
    add_operand(job, operand->data, operand->type.dtype, rank, dims);
}

static bool run(const OwCpuNode *self, OwCall *call)
{
    const Operator *op = self->state;
    const OwView *result = &call->outputs[0];
    Job job;
    job.op = op;
    job.copy = OW_ISA_SELECT(ow_copy_kernels, self->isa);
    job.out = result->data;
    job.out_size = ow_dtype_size(result->type.dtype);
    ow_nest_init(&job.nest, result->type.rank, result->type.dims);
    for (size_t i = 0; i < OW_NEST_OPERANDS; i++) {
        const OwView *input = i < call->node->n_inputs ? call->inputs[i] : NULL;
        if (input && op->quantizes && i > 0 && input->count != 1)
            add_along_axis(&job, call, input);
        else if (input)
            add_operand(&job, input->data, input->type.dtype, input->type.rank, input->type.dims);
        else if (op->defaults[i])
            add_operand(&job, op->defaults[i], op->map->to == OW_F32 ? op->map->from : op->map->to,
                        0, NULL);
    }
    ow_nest_simplify(&job.nest);
    const size_t length = job.nest.dims[job.nest.rank - 1];
    if (job.nest.rank > 1 && length < SHORT_ROW)
        return ow_cpu_split(call, (size_t)result->count / length, length, map_short_rows, &job);
    return ow_cpu_split(call, (size_t)result->count, 1, map_range, &job);
}

/* clang-format off */
#define ROW(op, supports) {op, NULL, supports, prepare, g_free, plan, run}
#define MAP(op) ROW(op, supports)

const OwCpuKernel ow_cpu_elementwise_kernels[] = {
    MAP("Abs"), MAP("Add"), MAP("And"), MAP("Cast"), MAP("Clip"), MAP("Div"), MAP("Elu"),
    MAP("Equal"), MAP("Erf"), MAP("Exp"), MAP("Gelu"), MAP("Greater"), MAP("GreaterOrEqual"),
    MAP("HardSigmoid"), MAP("HardSwish"), MAP("IsNaN"), MAP("LeakyRelu"), MAP("Less"),
    MAP("LessOrEqual"), MAP("Log"), MAP("Mul"), MAP("Neg"), MAP("Not"), MAP("Or"), MAP("PRelu"),
    MAP("Reciprocal"), MAP("Relu"), MAP("Sigmoid"), MAP("Sqrt"), MAP("Sub"), MAP("Tanh"),
    MAP("Where"),
    ROW("Max", supports_two_floats), ROW("Min", supports_two_floats),
    ROW("Pow", supports_two_floats),
    ROW("QuantizeLinear", supports_quantizer), ROW("DequantizeLinear", supports_quantizer),
    {0},
};
