/* Lowers the dense operators that work along axes. */
#include "exporters/mlir/lower.h"

#include <math.h>

typedef struct Reduction {
    const char *step; /* Of a, the result so far, and b, the next element. */
    double start;
    const char *finish; /* Of a, the result, and b, the count of elements; or NULL. */
} Reduction;

static const Reduction reductions[OW_N_OPS] = {
    [OW_OP_REDUCE_L1] = {"add(a, abs(b))", 0, NULL},
    [OW_OP_REDUCE_L2] = {"add(a, mul(b, b))", 0, "sqrt(a)"},
    [OW_OP_REDUCE_LOG_SUM] = {"add(a, b)", 0, "log(a)"},
    [OW_OP_REDUCE_LOG_SUM_EXP] = {"select(eq(a, b), add(a, 0.6931471805599453), "
                                  "add(max(a, b), log1p(exp(sub(min(a, b), max(a, b))))))",
                                  -(double)INFINITY, NULL},
    [OW_OP_REDUCE_MAX] = {"max(a, b)", -(double)INFINITY, NULL},
    [OW_OP_REDUCE_MEAN] = {"add(a, b)", 0, "div(a, b)"},
    [OW_OP_REDUCE_MIN] = {"min(a, b)", (double)INFINITY, NULL},
    [OW_OP_REDUCE_PROD] = {"mul(a, b)", 1, NULL},
    [OW_OP_REDUCE_SUM] = {"add(a, b)", 0, NULL},
    [OW_OP_REDUCE_SUM_SQUARE] = {"add(a, mul(b, b))", 0, NULL},
};

/* Binding the result narrows it again. */
static OwMlirTensor widened_input(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0);
    return ow_mlir_cast_all(m, &x, ow_mlir_sum_dtype(x.type.dtype));
}

static OwMlirTensor reduce(OwMlir *m, OwOpId id, const OwMlirTensor *tensor, uint32_t axes)
{
    const Reduction *reduction = &reductions[id];
    const OwMlirTensor total = ow_mlir_reduce(m, reduction->step, reduction->start, tensor, axes);
    if (!reduction->finish)
        return total;
    const OwMlirTensor count = ow_mlir_wrap(m, ow_mlir_count(m, tensor, axes), total.type.dtype);
    return ow_mlir_map(m, reduction->finish, (OwMlirTensor[]){total, count}, 2, NULL, &total.type);
}

/* A formula of two tensors, whose result has the type of the first. */
static OwMlirTensor combine(OwMlir *m, const char *formula, OwMlirTensor a, OwMlirTensor b)
{
    return ow_mlir_map(m, formula, (OwMlirTensor[]){a, b}, 2, NULL, &a.type);
}

OwMlirTensor ow_mlir_drop_axes(OwMlir *m, const OwMlirTensor *reduced, uint32_t axes,
                               const OwType *type)
{
    if (type->rank == reduced->type.rank)
        return *reduced;
    OwScalar sizes[OW_MAX_RANK];
    for (int axis = 0, kept = 0; axis < reduced->type.rank; axis++) {
        if (!(axes >> axis & 1))
            sizes[kept++] = ow_mlir_dim(m, reduced, axis);
    }
    const OwType kept = ow_type_dense(reduced->type.dtype, type->rank, type->dims);
    return ow_mlir_reshape(m, reduced, &kept, sizes);
}

static OwMlirTensor lower_reduce(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = widened_input(m, node);
    int64_t list[OW_MAX_INTS];
    const int count = node->n_in > 1 ? ow_mlir_known_ints(m, node, 1, list) : 0;
    if (count < 0)
        return (OwMlirTensor){0};
    const uint32_t axes = count > 0 || ow_attrs_get_int(&node->attrs, "noop_with_empty_axes")
                              ? ow_mlir_axes(list, (size_t)count, x.type.rank)
                              : (1U << x.type.rank) - 1;
    const OwMlirTensor reduced = reduce(m, node->op->id, &x, axes);
    return ow_mlir_drop_axes(m, &reduced, axes, ow_mlir_result(node));
}

/* The least, or the greatest, position that holds the extreme or a NaN. */
static OwMlirTensor lower_arg_extremum(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = widened_input(m, node);
    const int axis = ow_mlir_axis(node, x.type.rank);
    const bool last = ow_attrs_get_int(&node->attrs, "select_last_index");
    const OwMlirTensor extreme = reduce(
        m, node->op->id == OW_OP_ARG_MAX ? OW_OP_REDUCE_MAX : OW_OP_REDUCE_MIN, &x, 1U << axis);
    const OwType type = ow_type_dense(OW_I64, x.type.rank, x.type.dims);
    OwScalar sizes[OW_MAX_RANK], at[OW_MAX_RANK];
    OwGeneric generic;
    ow_mlir_dims(m, &x, sizes);
    ow_mlir_begin_tabulate(m, &generic, &type, sizes, at);
    OwScalar operands[3] = {ow_mlir_extract(m, &x, at)};
    operands[1] = ow_mlir_extract_broadcast(m, &extreme, at, &type);
    operands[2] = ow_mlir_cast(m, at[axis], OW_I64);
    const char *formula =
        last ? "select(or(eq(a, b), ne(a, a)), c, -1)" : "select(or(eq(a, b), ne(a, a)), c, inf)";
    const OwMlirTensor places =
        ow_mlir_end(m, &generic, ow_mlir_formula(m, formula, operands, NULL, OW_I64));
    const OwMlirTensor place =
        reduce(m, last ? OW_OP_REDUCE_MAX : OW_OP_REDUCE_MIN, &places, 1U << axis);
    return ow_mlir_drop_axes(m, &place, 1U << axis, ow_mlir_result(node));
}

static OwMlirTensor lower_softmax(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = widened_input(m, node);
    const uint32_t axes = 1U << ow_mlir_axis(node, x.type.rank);
    const OwMlirTensor shifted = combine(m, "sub(a, b)", x, reduce(m, OW_OP_REDUCE_MAX, &x, axes));
    const OwMlirTensor powers = ow_mlir_map(m, "exp(a)", &shifted, 1, NULL, &x.type);
    const OwMlirTensor total = reduce(m, OW_OP_REDUCE_SUM, &powers, axes);
    return node->op->id == OW_OP_SOFTMAX ? combine(m, "div(a, b)", powers, total)
                                         : combine(m, "sub(a, log(b))", shifted, total);
}

static OwMlirTensor lower_layer_normalization(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = widened_input(m, node);
    const uint32_t axes = (1U << x.type.rank) - (1U << ow_mlir_axis(node, x.type.rank));
    if (node->n_out > 1)
        return ow_mlir_decline(m, "that also gives its mean");
    OwMlirTensor operands[4] = {combine(m, "sub(a, b)", x, reduce(m, OW_OP_REDUCE_MEAN, &x, axes))};
    const OwMlirTensor squares = ow_mlir_map(m, "mul(a, a)", operands, 1, NULL, &x.type);
    operands[1] = reduce(m, OW_OP_REDUCE_MEAN, &squares, axes);
    for (size_t i = 1; i < node->n_in; i++)
        operands[i + 1] = ow_mlir_input(m, node, i);
    const char *scaled = "mul(cast(div(a, sqrt(add(b, $epsilon)))), c)";
    return ow_mlir_map(m, node->n_in > 2 ? ow_mlir_text(m, "add(%s, d)", scaled) : scaled, operands,
                       (int)node->n_in + 1, &node->attrs, ow_mlir_result(node));
}

OwLowering *const ow_mlir_reduction_ops[OW_N_OPS] = {
    [OW_OP_ARG_MAX] = lower_arg_extremum,
    [OW_OP_ARG_MIN] = lower_arg_extremum,
    [OW_OP_LAYER_NORMALIZATION] = lower_layer_normalization,
    [OW_OP_LOG_SOFTMAX] = lower_softmax,
    [OW_OP_REDUCE_L1] = lower_reduce,
    [OW_OP_REDUCE_L2] = lower_reduce,
    [OW_OP_REDUCE_LOG_SUM] = lower_reduce,
    [OW_OP_REDUCE_LOG_SUM_EXP] = lower_reduce,
    [OW_OP_REDUCE_MAX] = lower_reduce,
    [OW_OP_REDUCE_MEAN] = lower_reduce,
    [OW_OP_REDUCE_MIN] = lower_reduce,
    [OW_OP_REDUCE_PROD] = lower_reduce,
    [OW_OP_REDUCE_SUM] = lower_reduce,
    [OW_OP_REDUCE_SUM_SQUARE] = lower_reduce,
    [OW_OP_SOFTMAX] = lower_softmax,
};
