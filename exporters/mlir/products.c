/* Lowers matrix products, convolutions and pooling. A sparse operand differs only by its encoding.
 */
#include "exporters/mlir/lower.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Completes a generic of two inputs as the sum of their products. */
static OwMlirTensor contract(OwMlir *m, OwGeneric *generic, const OwType *type,
                             const OwScalar *sizes)
{
    for (int i = 0; i < 2; i++) {
        if (ow_type_is_sparse(&generic->inputs[!i].type))
            generic->inputs[i] = ow_mlir_isolate(m, &generic->inputs[i]);
    }
    const bool is_sparse = ow_type_is_sparse(type);
    OwType sums = *type;
    sums.dtype = is_sparse ? type->dtype : ow_mlir_sum_dtype(type->dtype);
    generic->start = is_sparse ? ow_mlir_empty(m, type, sizes)
                               : ow_mlir_filled(m, &sums, sizes, ow_mlir_number(m, sums.dtype, 0));
    generic->reduced = UINT32_MAX << type->rank;
    generic->start_map = ow_mlir_loops(m, 0, type->rank);
    ow_mlir_begin(m, generic);
    const OwScalar terms[] = {generic->current, generic->elements[0], generic->elements[1]};
    const OwMlirTensor result = ow_mlir_end(
        m, generic, ow_mlir_formula(m, "add(a, mul(cast(b), cast(c)))", terms, NULL, sums.dtype));
    return ow_mlir_cast_all(m, &result, type->dtype);
}

/* Broadcasts the batch axes of a dense operand whose sizes may, but need not, be 1. */
static OwMlirTensor settle_batches(OwMlir *m, const OwMlirTensor pair[2], int which,
                                   const OwType *type)
{
    const OwMlirTensor *operand = &pair[which];
    OwType wide = operand->type;
    if (pair[0].type.rank < 2 || pair[1].type.rank < 2 || ow_type_is_sparse(&wide))
        return *operand;
    const int lead = type->rank - wide.rank;
    for (int axis = 0; axis < wide.rank - 2; axis++) {
        if (!ow_dim_is_number(wide.dims[axis]))
            wide.dims[axis] = type->dims[lead + axis];
    }
    if (ow_types_equal(&wide, &operand->type))
        return *operand;
    OwScalar sizes[OW_MAX_RANK], at[OW_MAX_RANK];
    for (int axis = 0; axis < wide.rank; axis++)
        sizes[axis] = axis < wide.rank - 2 ? ow_mlir_broadcast_size(m, pair, 2, type, lead + axis)
                                           : ow_mlir_dim(m, operand, axis);
    OwGeneric generic;
    ow_mlir_begin_tabulate(m, &generic, &wide, sizes, at);
    return ow_mlir_end(m, &generic, ow_mlir_extract_broadcast(m, operand, at, &wide));
}

/* The loops of an operand's batch axes, among the first `batches` of a result of `type`. */
static const char *batch_map(OwMlir *m, const OwMlirTensor *operand, const OwType *type,
                             int batches, OwScalar *sizes)
{
    const char *map = "";
    for (int axis = 0, loop = batches - (operand->type.rank - 2); loop < batches; axis++, loop++) {
        const OwDim size = operand->type.dims[axis];
        const bool is_stretched = size == 1 && type->dims[loop] != 1;
        if (is_stretched ? ow_type_is_sparse(&operand->type)
                         : !ow_dim_is_number(size) && !ow_dims_same(size, type->dims[loop]))
            ow_mlir_refuse(m, "whose batch sizes may differ");
        if (!is_stretched)
            sizes[loop] = ow_mlir_dim(m, operand, axis);
        map = ow_mlir_join(m, map, is_stretched ? "0" : ow_mlir_loops(m, loop, 1));
    }
    return map;
}

static OwMlirTensor multiply(OwMlir *m, const OwMlirTensor pair[2], const OwType *type)
{
    const OwMlirTensor first = settle_batches(m, pair, 0, type), *a = &first;
    const OwMlirTensor second = settle_batches(m, pair, 1, type), *b = &second;
    const bool has_rows = a->type.rank > 1, has_columns = b->type.rank > 1;
    const int batches = type->rank - has_rows - has_columns;
    const char *inner = ow_mlir_loops(m, type->rank, 1);
    OwScalar sizes[OW_MAX_RANK] = {0};
    const char *left = batch_map(m, a, type, batches, sizes);
    const char *right = ow_mlir_join(m, batch_map(m, b, type, batches, sizes), inner);
    if (has_rows) {
        sizes[batches] = ow_mlir_dim(m, a, a->type.rank - 2);
        left = ow_mlir_join(m, left, ow_mlir_loops(m, batches, 1));
    }
    if (has_columns) {
        sizes[type->rank - 1] = ow_mlir_dim(m, b, b->type.rank - 1);
        right = ow_mlir_join(m, right, ow_mlir_loops(m, type->rank - 1, 1));
    }
    OwGeneric generic = {.n_loops = type->rank + 1};
    ow_mlir_add_input(&generic, a, ow_mlir_join(m, left, inner));
    ow_mlir_add_input(&generic, b, right);
    return contract(m, &generic, type, sizes);
}

static OwMlirTensor lower_matmul(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor pair[] = {ow_mlir_input(m, node, 0), ow_mlir_input(m, node, 1)};
    return multiply(m, pair, ow_mlir_result(node));
}

static OwMlirTensor lower_matmul_integer(OwMlir *m, const OwNode *node)
{
    OwMlirTensor pair[] = {ow_mlir_input(m, node, 0), ow_mlir_input(m, node, 1)};
    for (size_t i = 0; i < 2; i++) {
        if (!ow_node_input(node, i + 2))
            continue;
        OwMlirTensor operands[] = {pair[i], ow_mlir_input(m, node, i + 2)};
        const OwType wide = ow_type_dense(OW_I32, pair[i].type.rank, pair[i].type.dims);
        if (operands[1].type.rank > wide.rank)
            return ow_mlir_decline(m, "whose zero point has more axes than its operand");
        /* A vector has a zero point for each row of the first, or each column of the second. */
        if (i == 0 && operands[1].type.rank == 1 && wide.rank > 1)
            operands[1] = ow_mlir_along(m, &operands[1], 0, 2);
        pair[i] = ow_mlir_map(m, "sub(cast(a), cast(b))", operands, 2, NULL, &wide);
    }
    return multiply(m, pair, ow_mlir_result(node));
}

static OwMlirTensor lower_gemm(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor a = ow_mlir_input(m, node, 0), b = ow_mlir_input(m, node, 1);
    const bool turn_a = ow_attrs_get_int(&node->attrs, "transA");
    const bool turn_b = ow_attrs_get_int(&node->attrs, "transB");
    const OwType *type = ow_mlir_result(node);
    if (!ow_dtype_is_float(type->dtype))
        return ow_mlir_decline(m, "of integers");
    OwScalar sizes[2] = {ow_mlir_dim(m, &a, turn_a)};
    sizes[1] = ow_mlir_dim(m, &b, !turn_b);
    OwGeneric generic = {.n_loops = 3};
    ow_mlir_add_input(&generic, &a, turn_a ? "d2, d0" : "d0, d2");
    ow_mlir_add_input(&generic, &b, turn_b ? "d1, d2" : "d2, d1");
    OwMlirTensor operands[2] = {contract(m, &generic, type, sizes)};
    if (node->n_in < 3)
        return ow_mlir_map(m, "mul(a, $alpha)", operands, 1, &node->attrs, type);
    operands[1] = ow_mlir_input(m, node, 2);
    return ow_mlir_map(m, "add(mul(a, $alpha), mul(b, $beta))", operands, 2, &node->attrs, type);
}

/* A window that slides over the axes after the first two. */
typedef struct Window {
    int rank;
    int64_t kernel[OW_MAX_RANK], strides[OW_MAX_RANK], dilations[OW_MAX_RANK];
    OwScalar sizes[OW_MAX_RANK]; /* Of the result. */
    /* For each axis of the input. With `ceil_mode`, the last window overhangs the padded size. */
    OwScalar before[OW_MAX_RANK], padded[OW_MAX_RANK], covered[OW_MAX_RANK];
    bool has_margin;
} Window;

static int64_t listed_or(const OwNode *node, const char *name, int i, int64_t otherwise)
{
    size_t count;
    const int64_t *list = ow_attrs_get_ints(&node->attrs, name, &count);
    return list && (size_t)i < count ? list[i] : otherwise;
}

static void measure_axis(OwMlir *m, const OwNode *node, OwScalar size, Window *w, int i)
{
    const char *automatic = ow_attrs_get_string(&node->attrs, "auto_pad");
    const bool is_stated = strcmp(automatic, "NOTSET") == 0;
    const int64_t before = is_stated ? listed_or(node, "pads", i, 0) : 0;
    const int64_t after = is_stated ? listed_or(node, "pads", w->rank + i, 0) : 0;
    const OwScalar stride = ow_mlir_index(m, w->strides[i]);
    const OwScalar span = ow_mlir_index(m, (w->kernel[i] - 1) * w->dilations[i] + 1);
    const bool rounds_up = ow_attrs_get_int(&node->attrs, "ceil_mode");
    const int axis = i + 2;
    if (before < 0 || after < 0)
        ow_mlir_refuse(m, "with negative pads");
    if (g_str_has_prefix(automatic, "SAME")) {
        w->padded[axis] =
            ow_mlir_compute(m, "max(add(mul(sub(ceildiv(a, b), 1), b), c), a)", size, stride, span);
        w->before[axis] = ow_mlir_compute(
            m, strcmp(automatic, "SAME_UPPER") == 0 ? "div(sub(a, b), 2)" : "ceildiv(sub(a, b), 2)",
            w->padded[axis], size);
        w->has_margin = true;
    } else {
        w->before[axis] = ow_mlir_index(m, before);
        w->padded[axis] = ow_mlir_compute(m, "add(a, b)", size, ow_mlir_index(m, before + after));
        w->has_margin |= before || after || rounds_up;
    }
    /* A window that would start in the padding at the end is left out. */
    w->sizes[axis] = ow_mlir_compute(
        m,
        rounds_up && is_stated ? "min(add(ceildiv(sub(a, b), c), 1), ceildiv(add(d, e), c))"
                               : "add(div(sub(a, b), c), 1)",
        w->padded[axis], span, stride, size, w->before[axis]);
    w->covered[axis] = rounds_up ? ow_mlir_compute(m, "max(add(mul(sub(a, 1), b), c), d)",
                                                   w->sizes[axis], stride, span, w->padded[axis])
                                 : w->padded[axis];
}

/* `weight` is the type that gives the kernel's sizes where no attribute does. */
static Window measure_window(OwMlir *m, const OwNode *node, const OwMlirTensor *x,
                             const OwType *weight)
{
    Window w = {.rank = x->type.rank - 2};
    for (int axis = 0; axis < 2; axis++) {
        w.sizes[axis] = w.padded[axis] = w.covered[axis] = ow_mlir_dim(m, x, axis);
        w.before[axis] = ow_mlir_index(m, 0);
    }
    for (int i = 0; i < w.rank; i++) {
        w.kernel[i] = listed_or(node, "kernel_shape", i, weight ? weight->dims[i + 2] : 1);
        w.strides[i] = listed_or(node, "strides", i, 1);
        w.dilations[i] = listed_or(node, "dilations", i, 1);
        measure_axis(m, node, ow_mlir_dim(m, x, i + 2), &w, i);
    }
    return w;
}

/* `x` within a margin of `value`, up to the `sizes`. */
static OwMlirTensor surround(OwMlir *m, const OwMlirTensor *x, const OwScalar *sizes,
                             const OwScalar *offsets, double value)
{
    OwType type = x->type;
    for (int axis = 2; axis < type.rank; axis++)
        type.dims[axis] = OW_DIM_UNKNOWN;
    const OwMlirTensor whole =
        ow_mlir_filled(m, &type, sizes, ow_mlir_number(m, type.dtype, value));
    return ow_mlir_place(m, x, &whole, offsets);
}

static OwMlirTensor pad_for(OwMlir *m, const Window *w, const OwMlirTensor *x, double value)
{
    return w->has_margin ? surround(m, x, w->covered, w->before, value) : *x;
}

/* The positions that the windows read, where the loops over the kernel start at `first`. */
static const char *window_map(OwMlir *m, const Window *w, const char *channel, int first)
{
    const char *map = ow_mlir_join(m, "d0", channel);
    for (int i = 0; i < w->rank; i++)
        map = ow_mlir_text(m, "%s, d%d * %" PRId64 " + d%d * %" PRId64, map, i + 2, w->strides[i],
                           first + i, w->dilations[i]);
    return map;
}

static OwMlirTensor convolve(OwMlir *m, const OwNode *node, const Window *w, const OwMlirTensor *x,
                             const OwMlirTensor *weight)
{
    const int rank = x->type.rank;
    const int64_t groups = ow_attrs_get_int(&node->attrs, "group");
    const char *channel = ow_mlir_loops(m, rank, 1);
    if (groups > 1)
        channel =
            ow_mlir_text(m, "(d1 floordiv %" PRId64 ") * %" PRId64 " + %s",
                         MAX(weight->type.dims[0] / groups, 1), weight->type.dims[1], channel);
    OwGeneric generic = {.n_loops = rank + 1 + w->rank};
    ow_mlir_add_input(&generic, x, window_map(m, w, channel, rank + 1));
    ow_mlir_add_input(&generic, weight, ow_mlir_join(m, "d1", ow_mlir_loops(m, rank, 1 + w->rank)));
    return contract(m, &generic, ow_mlir_result(node), w->sizes);
}

/* Lays out what each window reads along the channel axis, to be multiplied by a weight matrix. */
static OwMlirTensor convolve_unrolled(OwMlir *m, const OwNode *node, const Window *w,
                                      const OwMlirTensor *x, const OwMlirTensor *weight)
{
    const OwType *result = ow_mlir_result(node);
    OwType type = ow_type_dense(x->type.dtype, result->rank, result->dims);
    type.dims[1] = weight->type.dims[1];
    OwScalar at[OW_MAX_RANK];
    OwGeneric generic;
    ow_mlir_begin_tabulate(m, &generic, &type, w->sizes, at);
    for (int i = w->rank - 1; i >= 0; i--) {
        const OwScalar size = ow_mlir_index(m, w->kernel[i]);
        const OwScalar stride = ow_mlir_index(m, w->strides[i]);
        at[i + 2] = ow_mlir_compute(m, "add(mul(a, b), mul(rem(c, d), e))", at[i + 2], stride,
                                    at[1], size, ow_mlir_index(m, w->dilations[i]));
        at[1] = ow_mlir_compute(m, "div(a, b)", at[1], size);
    }
    const OwMlirTensor patches = ow_mlir_end(m, &generic, ow_mlir_extract(m, x, at));
    generic = (OwGeneric){.n_loops = type.rank + 1};
    ow_mlir_add_input(&generic, weight, ow_mlir_text(m, "d1, d%d", type.rank));
    ow_mlir_add_input(&generic, &patches,
                      ow_mlir_text(m, "d0, d%d, %s", type.rank, ow_mlir_loops(m, 2, w->rank)));
    return contract(m, &generic, result, w->sizes);
}

static OwMlirTensor densify_weight(OwMlir *m, const OwNode *node, const Window *w,
                                   const OwMlirTensor *weight)
{
    g_autofree char *place = ow_node_describe(node);
    ow_export_note(m->options, "the weight of %s is made dense when it runs, since it has groups",
                   place);
    OwType type = ow_type_dense(weight->type.dtype, 2, weight->type.dims);
    const OwMlirTensor matrix = ow_mlir_convert(m, weight, &type);
    for (int i = 0; i < w->rank; i++) {
        type.dims[1] /= w->kernel[i];
        type.dims[type.rank++] = w->kernel[i];
    }
    return ow_mlir_reshape(m, &matrix, &type, NULL);
}

static OwMlirTensor lower_conv(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor input = ow_mlir_input(m, node, 0);
    OwMlirTensor weight = ow_mlir_input(m, node, 1), operands[2];
    if (!ow_type_is_static(&weight.type))
        return ow_mlir_decline(m, "whose weight has unknown sizes");
    Window w = measure_window(m, node, &input, &weight.type);
    const OwMlirTensor x = pad_for(m, &w, &input, 0);
    w.sizes[1] = ow_mlir_dim(m, &weight, 0);
    if (ow_type_is_sparse(&weight.type) && ow_attrs_get_int(&node->attrs, "group") > 1)
        weight = densify_weight(m, node, &w, &weight);
    operands[0] =
        (ow_type_is_sparse(&weight.type) ? convolve_unrolled : convolve)(m, node, &w, &x, &weight);
    if (node->n_in < 3)
        return operands[0];
    const OwMlirTensor bias = ow_mlir_input(m, node, 2);
    operands[1] = ow_mlir_along(m, &bias, 1, x.type.rank);
    return ow_mlir_map(m, "add(a, b)", operands, 2, NULL, ow_mlir_result(node));
}

static OwMlirTensor pool(OwMlir *m, const OwNode *node, const Window *w, const OwMlirTensor *padded,
                         const char *formula, double start)
{
    const OwType *type = ow_mlir_result(node);
    const OwType kernel = ow_type_dense(type->dtype, w->rank, w->kernel);
    /* Only its shape counts, which bounds the loops. */
    const OwMlirTensor shape = ow_mlir_empty(m, &kernel, NULL);
    OwGeneric generic = {
        .n_loops = type->rank + w->rank,
        .reduced = UINT32_MAX << type->rank,
        .start = ow_mlir_filled(m, type, w->sizes, ow_mlir_number(m, type->dtype, start)),
    };
    generic.start_map = ow_mlir_loops(m, 0, type->rank);
    ow_mlir_add_input(&generic, padded, window_map(m, w, "d1", type->rank));
    ow_mlir_add_input(&generic, &shape, ow_mlir_loops(m, type->rank, w->rank));
    ow_mlir_begin(m, &generic);
    return ow_mlir_end(m, &generic,
                       ow_mlir_compute(m, formula, generic.current, generic.elements[0]));
}

static OwMlirTensor lower_max_pool(OwMlir *m, const OwNode *node)
{
    if (node->n_out > 1)
        return ow_mlir_decline(m, "that also gives indices");
    const OwMlirTensor x = ow_mlir_input(m, node, 0);
    const Window w = measure_window(m, node, &x, NULL);
    const OwMlirTensor padded = pad_for(m, &w, &x, -(double)INFINITY);
    return pool(m, node, &w, &padded, "max(a, b)", -(double)INFINITY);
}

/* The divisor is the same sum over ones. */
static OwMlirTensor lower_average_pool(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0);
    const Window w = measure_window(m, node, &x, NULL);
    const OwMlirTensor padded = pad_for(m, &w, &x, 0);
    OwMlirTensor ones = ow_mlir_map(m, "1", &x, 1, NULL, &x.type);
    if (ow_attrs_get_int(&node->attrs, "count_include_pad")) {
        OwScalar origin[OW_MAX_RANK];
        for (int axis = 0; axis < x.type.rank; axis++)
            origin[axis] = ow_mlir_index(m, 0);
        ones = surround(m, &ones, w.padded, w.before, 1);
        ones = surround(m, &ones, w.covered, origin, 0);
    } else {
        ones = pad_for(m, &w, &ones, 0);
    }
    OwMlirTensor sums[2] = {pool(m, node, &w, &padded, "add(a, b)", 0)};
    sums[1] = pool(m, node, &w, &ones, "add(a, b)", 0);
    return ow_mlir_map(m, "div(a, b)", sums, 2, NULL, ow_mlir_result(node));
}

OwLowering *const ow_mlir_product_ops[OW_N_OPS] = {
    [OW_OP_AVERAGE_POOL] = lower_average_pool,
    [OW_OP_CONV] = lower_conv,
    [OW_OP_GEMM] = lower_gemm,
    [OW_OP_MATMUL] = lower_matmul,
    [OW_OP_MATMUL_INTEGER] = lower_matmul_integer,
    [OW_OP_MAX_POOL] = lower_max_pool,
    [OW_OP_SPARSE_CONV] = lower_conv,
    [OW_OP_SPARSE_MATMUL] = lower_matmul,
    [OW_OP_SPARSE_SPGEMM] = lower_matmul,
};
