/* Operators that move row-major elements of any type: by strides, in blocks, or by indices. */
#include "backends/cpu/copy.h"
#include "backends/cpu/nest.h"
#include "backends/cpu/work.h"
#include "ir/geometry.h"

/* The rows of the result that one item of a transposition writes, and how far Gather looks ahead.
 */
enum { BAND = 16, AHEAD = 8, PREFETCHED = 4 * OW_LINE_BYTES };

/* A result that reads one input through strides. */
typedef struct Walk {
    const OwCopyKernels *copy;
    OwNest nest;
    size_t size;
    const char *from;
    char *to;
    size_t rows, columns; /* Of the planes that are transposed. */
    ptrdiff_t row_stride;
    size_t column_stride;
} Walk;

static void start_walk(Walk *walk, const OwCpuNode *self, const OwCall *call, const void *from)
{
    const OwView *result = &call->outputs[0];
    walk->copy = OW_ISA_SELECT(ow_copy_kernels, self->isa);
    walk->size = ow_dtype_size(result->type.dtype);
    walk->from = from;
    walk->to = result->data;
    ow_nest_init(&walk->nest, result->type.rank, result->type.dims);
}

static void copy_runs(void *context, size_t begin, size_t end, size_t thread)
{
    (void)thread;
    const Walk *walk = context;
    const OwNest *nest = &walk->nest;
    OwCursor cursor;
    ow_cursor_seek(&cursor, nest, begin);
    for (size_t at = begin, count; at < end; at += count) {
        count = MIN(end - at, ow_cursor_run(&cursor, nest));
        walk->copy->strided(walk->size, walk->from + cursor.offsets[0] * (ptrdiff_t)walk->size,
                            nest->strides[nest->rank - 1][0], walk->to + at * walk->size, count);
        ow_cursor_advance(&cursor, nest, count);
    }
}

static void transpose_bands(void *context, size_t begin, size_t end, size_t thread)
{
    (void)thread;
    const Walk *walk = context;
    const size_t bands = ow_parts(walk->columns, BAND);
    for (size_t i = begin, count; i < end; i += count) {
        const size_t column = i % bands * BAND;
        count = MIN(end - i, bands - i % bands);
        OwCursor plane;
        ow_cursor_seek(&plane, &walk->nest, i / bands);
        walk->copy->transpose(
            (const float *)walk->from + plane.offsets[0] + column, walk->row_stride,
            (float *)walk->to + plane.offsets[1] + column * walk->column_stride,
            walk->column_stride, walk->rows, MIN(count * BAND, walk->columns - column));
    }
}

/* The input is contiguous along `axis`, and the result along the last. The nest is left with the
 * other axes, and gets the result as a second operand. */
static bool transpose_planes(OwCall *call, Walk *walk, int axis)
{
    OwNest *nest = &walk->nest;
    const int last = nest->rank - 1;
    size_t count = 1;
    nest->n_operands = 2;
    for (int i = last; i >= 0; count *= nest->dims[i--])
        nest->strides[i][1] = (ptrdiff_t)count;
    walk->rows = nest->dims[last];
    walk->row_stride = nest->strides[last][0];
    walk->columns = nest->dims[axis];
    walk->column_stride = (size_t)nest->strides[axis][1];
    nest->dims[last] = nest->dims[axis] = 1;
    ow_nest_simplify(nest);
    const size_t planes = count / (walk->rows * walk->columns);
    return ow_cpu_split(call, planes * ow_parts(walk->columns, BAND), walk->rows * BAND,
                        transpose_bands, walk);
}

static bool finish_walk(OwCall *call, Walk *walk)
{
    OwNest *nest = &walk->nest;
    nest->n_operands = 1;
    ow_nest_simplify(nest);
    const int last = nest->rank - 1;
    const bool scattered = nest->strides[last][0] != 0 && nest->strides[last][0] != 1;
    for (int axis = 0; axis < last && scattered && walk->size == sizeof(float); axis++)
        if (nest->strides[axis][0] == 1)
            return transpose_planes(call, walk, axis);
    return ow_cpu_split(call, (size_t)call->outputs[0].count, 1, copy_runs, walk);
}

static ptrdiff_t stride_of(const OwType *type, int64_t axis)
{
    return (ptrdiff_t)ow_cpu_count_axes(type, (int)axis + 1, type->rank);
}

static bool run_transpose(const OwCpuNode *self, OwCall *call)
{
    const OwType *x = &call->inputs[0]->type;
    size_t count = 0;
    const int64_t *perm = ow_attrs_get_ints(&call->node->attrs, "perm", &count);
    Walk walk;
    start_walk(&walk, self, call, call->inputs[0]->data);
    for (int axis = 0; axis < x->rank; axis++) {
        const int64_t source = perm && count ? perm[axis] : x->rank - 1 - axis;
        walk.nest.strides[axis][0] = stride_of(x, source < 0 ? source + x->rank : source);
    }
    return finish_walk(call, &walk);
}

static bool run_expand(const OwCpuNode *self, OwCall *call)
{
    const OwView *x = call->inputs[0];
    Walk walk;
    start_walk(&walk, self, call, x->data);
    ow_nest_add_broadcast(&walk.nest, x->type.rank, x->type.dims);
    return finish_walk(call, &walk);
}

static bool run_constant_of_shape(const OwCpuNode *self, OwCall *call)
{
    static const float zero = 0;
    const OwTensor *value = ow_attrs_get_tensor(&call->node->attrs, "value");
    Walk walk;
    start_walk(&walk, self, call, value ? value->view.data : &zero);
    return finish_walk(call, &walk);
}

static int64_t get_int(const OwCall *call, size_t input, int64_t i, int64_t absent)
{
    const void *data = ow_cpu_input_data(call, input);
    return data ? ow_load_int(call->inputs[input]->type.dtype, data, i) : absent;
}

static bool run_slice(const OwCpuNode *self, OwCall *call)
{
    enum { STARTS = 1, ENDS, AXES, STEPS };
    const OwType *x = &call->inputs[0]->type;
    Walk walk;
    start_walk(&walk, self, call, call->inputs[0]->data);
    for (int axis = 0; axis < x->rank; axis++)
        walk.nest.strides[axis][0] = stride_of(x, axis);
    for (int64_t i = 0; i < call->inputs[STARTS]->count; i++) {
        int64_t axis = get_int(call, AXES, i, i), start;
        axis += axis < 0 ? x->rank : 0;
        const int64_t step = get_int(call, STEPS, i, 1);
        ow_slice_range(x->dims[axis], get_int(call, STARTS, i, 0), get_int(call, ENDS, i, 0), step,
                       &start);
        walk.from += start * stride_of(x, axis) * (ptrdiff_t)walk.size;
        if (walk.nest.dims[axis] > 1)
            walk.nest.strides[axis][0] *= step;
    }
    return finish_walk(call, &walk);
}

/* Constant padding that only adds, given for every axis. */
static bool supports_pad(const OwNodeInfo *node)
{
    const OwView *pads = node->inputs[1].constant;
    for (int64_t i = 0; pads && i < pads->count; i++)
        if (ow_load_int(pads->type.dtype, pads->data, i) < 0)
            return false;
    return pads && pads->count && node->n_inputs <= 3 && ow_cpu_is_row_major(node) &&
           ow_attrs_say(&node->attrs, "mode", "constant");
}

/* The nest is over the input, and its operand is the result, of which only the gaps are filled. */
static bool run_pad(const OwCpuNode *self, OwCall *call)
{
    static const int64_t zero = 0;
    const OwView *x = call->inputs[0], *y = &call->outputs[0];
    const OwCopyKernels *copy = OW_ISA_SELECT(ow_copy_kernels, self->isa);
    const void *value = ow_cpu_input_data(call, 2) ? ow_cpu_input_data(call, 2) : &zero;
    const size_t size = ow_dtype_size(x->type.dtype);
    char *to = y->data;
    size_t done = 0;
    if (x->count) {
        OwNest nest;
        ow_nest_init(&nest, x->type.rank, x->type.dims);
        nest.n_operands = 1;
        ptrdiff_t corner = 0;
        for (int axis = 0; axis < nest.rank; axis++) {
            nest.strides[axis][0] = stride_of(&y->type, axis);
            corner += get_int(call, 1, axis, 0) * nest.strides[axis][0];
        }
        ow_nest_simplify(&nest);
        const size_t run = nest.strides[nest.rank - 1][0] == 1 ? nest.dims[nest.rank - 1] : 1;
        OwCursor cursor;
        ow_cursor_seek(&cursor, &nest, 0);
        for (size_t at = 0; at < (size_t)x->count; at += run) {
            const size_t place = (size_t)(corner + cursor.offsets[0]);
            copy->strided(size, value, 0, to + done * size, place - done);
            memcpy(to + place * size, (const char *)x->data + at * size, run * size);
            done = place + run;
            ow_cursor_advance(&cursor, &nest, run);
        }
    }
    copy->strided(size, value, 0, to + done * size, (size_t)y->count - done);
    return true;
}

/* One tensor whose rows are those of several parts, side by side. */
typedef struct Parts {
    const OwCall *call;
    bool joins; /* The parts are the inputs; else they are the results. */
    size_t rows, row_bytes;
} Parts;

static void copy_parts(void *context, size_t begin, size_t end, size_t thread)
{
    (void)thread;
    const Parts *job = context;
    const OwCall *call = job->call;
    const OwView *whole = job->joins ? &call->outputs[0] : call->inputs[0];
    const size_t n_parts = job->joins ? call->node->n_inputs : call->node->n_outputs;
    const size_t size = ow_dtype_size(whole->type.dtype);
    /* A band of rows at a time, so that the whole is passed through only once. */
    for (size_t first = begin; first < end; first += BAND) {
        char *column = whole->data;
        for (size_t i = 0; i < n_parts; i++) {
            const OwView *part = job->joins ? call->inputs[i] : &call->outputs[i];
            const size_t bytes = (size_t)part->count / job->rows * size;
            for (size_t r = first; bytes && r < MIN(first + BAND, end); r++) {
                char *wide = column + r * job->row_bytes, *narrow = (char *)part->data + r * bytes;
                memcpy(job->joins ? wide : narrow, job->joins ? narrow : wide, bytes);
            }
            column += bytes;
        }
    }
}

static bool run_parts(const OwCpuNode *self, OwCall *call)
{
    Parts job = {.call = call, .joins = *(const bool *)self->data};
    const OwView *whole = job.joins ? &call->outputs[0] : call->inputs[0];
    job.rows = ow_cpu_count_axes(&whole->type, 0, ow_cpu_get_axis(call, &whole->type));
    job.row_bytes = (size_t)whole->count / job.rows * ow_dtype_size(whole->type.dtype);
    return ow_cpu_split(call, job.rows, job.row_bytes / sizeof(float), copy_parts, &job);
}

static bool supports_concat(const OwNodeInfo *node)
{
    for (size_t i = 0; i < node->n_inputs; i++)
        if (!node->inputs[i].type)
            return false;
    return ow_cpu_is_row_major(node);
}

/* Past so many parts, the shape function is not shown their sizes. */
static bool supports_split(const OwNodeInfo *node)
{
    return node->n_outputs <= OW_MAX_INTS && ow_cpu_is_row_major(node);
}

/* Slices of `bytes` each, picked from each of several tables. */
typedef struct Picks {
    const OwView *indices;
    int64_t choices;
    size_t bytes;
    const char *from;
    char *to;
} Picks;

static inline int64_t get_pick(const Picks *job, size_t i)
{
    const void *data = job->indices->data;
    const int64_t index = job->indices->type.dtype == OW_I64 ? ((const int64_t *)data)[i]
                                                             : ((const int32_t *)data)[i];
    return index < 0 ? index + job->choices : index;
}

static inline void copy_picks(const Picks *job, size_t bytes, size_t begin, size_t end)
{
    const size_t count = (size_t)job->indices->count;
    const char *table = job->from + begin / count * (size_t)job->choices * bytes;
    for (size_t at = begin, i = begin % count; at < end; at++) {
        for (size_t line = 0;
             bytes >= OW_LINE_BYTES && i + AHEAD < count && line < MIN(bytes, PREFETCHED);
             line += OW_LINE_BYTES)
            __builtin_prefetch(table + (size_t)get_pick(job, i + AHEAD) * bytes + line);
        memcpy(job->to + at * bytes, table + (size_t)get_pick(job, i) * bytes, bytes);
        if (++i == count) {
            i = 0;
            table += (size_t)job->choices * bytes;
        }
    }
}

static void gather_range(void *context, size_t begin, size_t end, size_t thread)
{
    (void)thread;
    const Picks job = *(const Picks *)context;
    if (job.bytes == sizeof(int32_t))
        copy_picks(&job, sizeof(int32_t), begin, end);
    else if (job.bytes == sizeof(int64_t))
        copy_picks(&job, sizeof(int64_t), begin, end);
    else
        copy_picks(&job, job.bytes, begin, end);
}

static bool supports_gather(const OwNodeInfo *node)
{
    const OwType *indices = node->inputs[1].type;
    return ow_cpu_is_row_major(node) && (indices->dtype == OW_I64 || indices->dtype == OW_I32);
}

static bool run_gather(const OwCpuNode *self, OwCall *call)
{
    (void)self;
    const OwType *x = &call->inputs[0]->type;
    const int axis = ow_cpu_get_axis(call, x);
    const size_t slice = (size_t)stride_of(x, axis);
    Picks job = {call->inputs[1], x->dims[axis], slice * ow_dtype_size(x->dtype),
                 call->inputs[0]->data, call->outputs[0].data};
    for (int64_t i = 0; i < job.indices->count; i++)
        if ((uint64_t)get_pick(&job, (size_t)i) >= (uint64_t)job.choices)
            return ow_cpu_refuse_index(call, get_int(call, 1, i, 0), job.choices);
    return ow_cpu_split(call, (size_t)call->outputs[0].count / slice, slice + 8, gather_range,
                        &job);
}

static bool plan(const OwCpuNode *self, const OwCall *call, OwPlan *result)
{
    (void)self, (void)call;
    result->kernel = "copy";
    return true;
}

const OwCpuKernel ow_cpu_movement_kernels[] = {
    {"Transpose", NULL, ow_cpu_is_row_major, .plan = plan, .run = run_transpose},
    {"Expand", NULL, ow_cpu_is_row_major, .plan = plan, .run = run_expand},
    {"ConstantOfShape", NULL, ow_cpu_is_row_major, .plan = plan, .run = run_constant_of_shape},
    {"Slice", NULL, ow_cpu_is_row_major, .plan = plan, .run = run_slice},
    {"Pad", NULL, supports_pad, .plan = plan, .run = run_pad},
    {"Concat", &(const bool){true}, supports_concat, .plan = plan, .run = run_parts},
    {"Split", &(const bool){false}, supports_split, .plan = plan, .run = run_parts},
    {"Gather", NULL, supports_gather, .plan = plan, .run = run_gather},
    {0},
};
