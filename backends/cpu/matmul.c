/* MatMul of dense row-major operands, and cpu.MatMul(a, b, bias?, transA, transB, activation),
 * whose flags swap the last two axes of an operand. A constant matrix on the right is packed once,
 * and any other block by block. With `sliced`, the result is in OW_LAYOUT_SLICES. */
#include "backends/cpu/batches.h"
#include "backends/cpu/gemm.h"
#include "backends/cpu/slices.h"
#include "backends/cpu/work.h"

#include <math.h>

/* A task has a block of the result. It goes through it strip by strip, DEPTH rows of b at a time.
 */
enum { DEPTH = 256, TASK_ROWS = 48, PACKING_TASK_ROWS = 192, TASK_COLUMNS = 256 };
/* Up to so many rows, packing costs more than it saves. */
enum { FEW_ROWS = 12 };
/* From so many elements on, `a` probably comes from memory. */
enum { UNCACHED = 1 << 18 };

typedef struct Product {
    const OwGemmKernels *gemm;
    const OwActivationKernels *activation;
    OwBatches shape;
    bool trans_a, trans_b;
    const float *a, *b;
    const float *packed; /* All of b, as strips of k rows; or NULL. */
    float *c;
    size_t slice_width;
    OwEpilogue epilogue;
    float *workspace; /* For each thread, one strip of DEPTH rows. */
    size_t task_rows;
} Product;

static bool is_transposed(const OwNodeInfo *node, const char *flag, const OwType *type)
{
    return type->rank != 1 && ow_attrs_get_int(&node->attrs, flag);
}

bool ow_cpu_infer_matmul(const OwNodeInfo *node, OwType *outputs, OwFault *fault)
{
    const OwType *a = ow_cpu_input_type(node, 0), *b = ow_cpu_input_type(node, 1);
    if (!a || !b || !ow_cpu_takes_floats(node))
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "needs two dense f32 operands");
    const OwType left = ow_type_swap_matrix(a, is_transposed(node, "transA", a));
    const OwType right = ow_type_swap_matrix(b, is_transposed(node, "transB", b));
    const OwDim width = b->rank > 1 ? right.dims[b->rank - 1] : b->rank == 1 ? 1 : OW_DIM_UNKNOWN;
    if (!ow_cpu_infer_product(&left, &right, outputs, fault) ||
        !ow_epilogue_check(node, 2, width, fault))
        return false;
    if (!ow_attrs_get_int(&node->attrs, "sliced"))
        return true;
    if (a->rank != 2 || b->rank != 2 || ow_attrs_get_int(&node->attrs, "activation"))
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "slices need two matrices and no activation");
    outputs->layout = OW_LAYOUT_SLICES;
    return true;
}

static size_t round_to_lanes(const Product *p, size_t n)
{
    return (n + p->gemm->lanes - 1) & ~(p->gemm->lanes - 1);
}

static void describe(Product *p, const OwCpuNode *self, const OwCall *call)
{
    const OwType *a = &call->inputs[0]->type, *b = &call->inputs[1]->type;
    p->gemm = OW_ISA_SELECT(ow_gemm_kernels, self->isa);
    p->activation = OW_ISA_SELECT(ow_activation_kernels, self->isa);
    p->trans_a = is_transposed(call->node, "transA", a);
    p->trans_b = is_transposed(call->node, "transB", b);
    const OwType left = ow_type_swap_matrix(a, p->trans_a);
    const OwType right = ow_type_swap_matrix(b, p->trans_b);
    ow_batches_init(&p->shape, &left, &right, &call->outputs[0].type);
    p->slice_width = ow_slice_width(self->isa, &call->outputs[0].type, p->shape.n);
    /* With one matrix on the right, the batches on the left are just more rows. */
    if (!p->trans_a && ow_cpu_count_axes(b, 0, b->rank - 2) == 1) {
        p->shape.m *= p->shape.count;
        p->shape.count = 1;
    }
}

/* Whether each result is the dot product of two contiguous vectors, one of them the same for all.
 */
static bool is_matrix_vector(const Product *p)
{
    return (p->shape.n == 1 && !p->trans_a) || (p->shape.m == 1 && p->trans_b);
}

/* Packs rows [k, k + depth) of the columns [column, column + width) of one matrix of b. */
static void pack_strip(const Product *p, const float *b, size_t k, size_t depth, size_t column,
                       size_t width, float *to)
{
    if (p->trans_b)
        p->gemm->pack_transposed(b + column * p->shape.k + k, p->shape.k, to, depth, width);
    else
        p->gemm->pack(b + k * p->shape.n + column, p->shape.n, to, depth, width);
}

static void release(void *packed)
{
    g_bytes_unref(*(GBytes **)packed);
    g_free(packed);
}

/* The state is a place for the packed weight, which the first plan that needs it fills. */
static bool prepare(OwCpuNode *self, const OwNodeInfo *node, OwFault *fault)
{
    (void)fault;
    if (node->inputs[1].constant && node->inputs[1].type->rank == 2)
        self->state = g_new0(GBytes *, 1);
    return true;
}

static GBytes *pack_weight(const Product *p, const float *b, OwFault *fault)
{
    g_autoptr(GError) error = NULL;
    const size_t n = p->shape.n, k = p->shape.k;
    GBytes *bytes = ow_buffer_new(NULL, round_to_lanes(p, n) * k, sizeof(float), &error);
    if (!bytes) {
        ow_cpu_set_fault(fault, OW_ERROR_LIMIT, "%s", error->message);
        return NULL;
    }
    float *packed = (float *)g_bytes_get_data(bytes, NULL);
    for (size_t column = 0; column < n; column += p->gemm->strip)
        pack_strip(p, b, 0, k, column, MIN(p->gemm->strip, n - column), packed + column * k);
    return bytes;
}

static bool plan(const OwCpuNode *self, const OwCall *call, OwPlan *result)
{
    Product p;
    describe(&p, self, call);
    const OwType *c = &call->outputs[0].type;
    if (c->layout && !g_size_checked_mul(result->output_bytes, ow_type_count(c), sizeof(float)))
        return ow_cpu_fail(call->fault, OW_ERROR_LIMIT, "the result has too many elements");
    GBytes **packed = self->state;
    if (is_matrix_vector(&p)) {
        result->kernel = "gemv";
    } else if (packed && p.shape.k) {
        if (!*packed)
            *packed = pack_weight(&p, call->node->inputs[1].constant->data, call->fault);
        if (!*packed)
            return false;
        result->kernel = "gemm-packed";
        result->data = g_bytes_get_data(*packed, NULL);
    } else {
        result->kernel = "gemm";
        result->workspace = call->threads * DEPTH * p.gemm->strip * sizeof(float);
    }
    return true;
}

/* Points the block at its part of b, packing that first if it must. */
static void fetch_strip(const Product *p, const float *b, size_t k, size_t column, size_t thread,
                        OwGemmBlock *block)
{
    block->b_stride = round_to_lanes(p, block->n);
    if (p->packed) {
        block->b = p->packed + column * p->shape.k + k * block->b_stride;
    } else if (!p->trans_b && block->n == block->b_stride &&
               (block->m <= FEW_ROWS || block->n == p->shape.n)) {
        block->b = b + k * p->shape.n + column;
        block->b_stride = p->shape.n;
    } else {
        float *room = p->workspace + thread * DEPTH * p->gemm->strip;
        pack_strip(p, b, k, block->k, column, block->n, room);
        block->b = room;
    }
}

static void multiply_block(const Product *p, size_t batch, size_t row, size_t first, size_t thread)
{
    const size_t m = p->shape.m, n = p->shape.n, depth = p->shape.k;
    const size_t end = MIN(first + TASK_COLUMNS, n);
    OwCursor matrices;
    ow_cursor_seek(&matrices, &p->shape.nest, batch);
    OwGemmBlock block = {
        .m = MIN(p->task_rows, m - row),
        .a_stride = p->trans_a ? 1 : depth,
        .a_step = p->trans_a ? m : 1,
    };
    const float *a = p->a + matrices.offsets[0] * m * depth + row * block.a_stride;
    const float *b = p->b + matrices.offsets[1] * depth * n;
    float *c = p->c + (batch * m + row) * n;
    const bool rectifies = p->epilogue.activation == OW_ACTIVATION_RELU;
    /* The strips share the prefetching of the next task's rows. */
    if (!p->trans_a && p->shape.count * m * depth >= UNCACHED)
        block.sharers = ow_parts(end - first, p->gemm->strip);
    block.ahead = a + block.m * depth;

    for (size_t column = first; column < end; column += p->gemm->strip) {
        block.n = MIN(p->gemm->strip, end - column);
        const size_t slice = column - column % p->slice_width;
        block.c_stride = MIN(p->slice_width, n - slice);
        block.c = p->c + (batch * n + slice) * m + row * block.c_stride + (column - slice);
        block.bias = p->epilogue.bias ? p->epilogue.bias + column : NULL;
        for (size_t k = 0; k == 0 || k < depth; k += DEPTH) {
            block.k = MIN(DEPTH, depth - k);
            block.a = a + k * block.a_step;
            block.accumulate = k > 0;
            block.floor = rectifies && k + block.k == depth ? 0 : -INFINITY;
            fetch_strip(p, b, k, column, thread, &block);
            p->gemm->multiply(&block);
            block.ahead += block.sharers ? block.m * block.k / block.sharers : 0;
        }
    }
    for (size_t r = 0; r < block.m && p->epilogue.activation && !rectifies; r++)
        p->activation->apply(p->epilogue.activation, c + r * n + first, c + r * n + first,
                             end - first);
}

static void multiply_blocks(void *context, size_t begin, size_t end, size_t thread)
{
    const Product *p = context;
    const size_t down = ow_parts(p->shape.m, p->task_rows);
    const size_t across = ow_parts(p->shape.n, TASK_COLUMNS);
    /* Going down first keeps a thread on the same columns of b. */
    for (size_t i = begin; i < end; i++)
        multiply_block(p, i / (down * across), i % down * p->task_rows,
                       i / down % across * TASK_COLUMNS, thread);
}

/* The range is of results, through all batches. */
static void multiply_vectors(void *context, size_t begin, size_t end, size_t thread)
{
    (void)thread;
    const Product *p = context;
    const size_t m = p->shape.m, n = p->shape.n, k = p->shape.k;
    for (size_t i = begin, count; i < end; i += count) {
        const size_t first = i % (m * n);
        count = MIN(end - i, m * n - first);
        OwCursor matrices;
        ow_cursor_seek(&matrices, &p->shape.nest, i / (m * n));
        const float *a = p->a + matrices.offsets[0] * m * k;
        const float *b = p->b + matrices.offsets[1] * k * n;
        p->gemm->dots(n == 1 ? b : a, (n == 1 ? a : b) + first * k, k, NULL, p->c + i, count);
        for (size_t j = 0; p->epilogue.bias && j < count; j++)
            p->c[i + j] += p->epilogue.bias[n == 1 ? 0 : first + j];
    }
    if (p->epilogue.activation)
        p->activation->apply(p->epilogue.activation, p->c + begin, p->c + begin, end - begin);
}

static bool run(const OwCpuNode *self, OwCall *call)
{
    Product p;
    describe(&p, self, call);
    p.a = call->inputs[0]->data;
    p.b = call->inputs[1]->data;
    p.packed = call->plan->data;
    p.c = call->outputs[0].data;
    p.epilogue = ow_epilogue_get(call, 2);
    p.workspace = call->workspace;
    p.task_rows = p.packed ? TASK_ROWS : PACKING_TASK_ROWS;
    const OwBatches *shape = &p.shape;
    if (is_matrix_vector(&p))
        return ow_cpu_split(call, (size_t)call->outputs[0].count, shape->k + 8, multiply_vectors,
                            &p);

    const size_t blocks =
        shape->count * ow_parts(shape->m, p.task_rows) * ow_parts(shape->n, TASK_COLUMNS);
    const size_t cost = (MIN(shape->m, p.task_rows) / 4 + 1) *
                        round_to_lanes(&p, MIN(shape->n, TASK_COLUMNS)) * (shape->k + 4);
    return ow_cpu_split(call, blocks, cost, multiply_blocks, &p);
}

const OwCpuKernel ow_cpu_matmul_kernels[] = {
    {"MatMul", NULL, ow_cpu_takes_floats, prepare, release, plan, run},
    {"cpu.MatMul", NULL, NULL, prepare, release, plan, run},
    {0},
};
