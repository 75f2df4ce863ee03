/* Lowers the operators that compute each element on its own. */
#include "exporters/mlir/lower.h"

#include <string.h>

#define SOFTPLUS "add(max(a, 0), log1p(exp(sub(0, abs(a)))))"

static const char *const formulas[OW_N_OPS] = {
    [OW_OP_ABS] = "abs(a)",
    [OW_OP_ACOS] = "acos(a)",
    [OW_OP_ACOSH] = "acosh(a)",
    [OW_OP_ADD] = "add(a, b)",
    [OW_OP_AND] = "and(a, b)",
    [OW_OP_ASIN] = "asin(a)",
    [OW_OP_ASINH] = "asinh(a)",
    [OW_OP_ATAN] = "atan(a)",
    [OW_OP_ATANH] = "atanh(a)",
    [OW_OP_BITWISE_AND] = "and(a, b)",
    [OW_OP_BITWISE_OR] = "or(a, b)",
    [OW_OP_BITWISE_XOR] = "xor(a, b)",
    [OW_OP_CAST] = "cast(a)",
    [OW_OP_CEIL] = "ceil(a)",
    [OW_OP_CELU] = "add(max(a, 0), min(0, mul($alpha, expm1(div(a, $alpha)))))",
    [OW_OP_COS] = "cos(a)",
    [OW_OP_COSH] = "cosh(a)",
    [OW_OP_DIV] = "div(a, b)",
    [OW_OP_ELU] = "select(lt(a, 0), mul($alpha, expm1(a)), a)",
    [OW_OP_EQUAL] = "eq(a, b)",
    [OW_OP_ERF] = "erf(a)",
    [OW_OP_EXP] = "exp(a)",
    [OW_OP_FLOOR] = "floor(a)",
    [OW_OP_GREATER] = "lt(b, a)",
    [OW_OP_GREATER_OR_EQUAL] = "le(b, a)",
    [OW_OP_HARD_SIGMOID] = "min(max(add(mul(a, $alpha), $beta), 0), 1)",
    [OW_OP_HARD_SWISH] = "mul(a, min(max(add(div(a, 6), 0.5), 0), 1))",
    [OW_OP_IS_NAN] = "ne(a, a)",
    [OW_OP_LEAKY_RELU] = "select(lt(a, 0), mul(a, $alpha), a)",
    [OW_OP_LESS] = "lt(a, b)",
    [OW_OP_LESS_OR_EQUAL] = "le(a, b)",
    [OW_OP_LOG] = "log(a)",
    [OW_OP_MISH] = ("mul(a, tanh(" SOFTPLUS "))"),
    [OW_OP_NEG] = "mul(a, -1)",
    [OW_OP_NOT] = "xor(a, 1)",
    [OW_OP_OR] = "or(a, b)",
    [OW_OP_POW] = "powf(a, cast(b))",
    [OW_OP_PRELU] = "select(lt(a, 0), mul(a, b), a)",
    [OW_OP_RECIPROCAL] = "div(1, a)",
    [OW_OP_RELU] = "max(a, 0)",
    [OW_OP_ROUND] = "roundeven(a)",
    [OW_OP_SELU] = "mul($gamma, select(le(a, 0), mul($alpha, expm1(a)), a))",
    [OW_OP_SIGMOID] = "div(1, add(1, exp(sub(0, a))))",
    [OW_OP_SIGN] = "select(lt(0, a), 1, select(lt(a, 0), -1, a))",
    [OW_OP_SIN] = "sin(a)",
    [OW_OP_SINH] = "sinh(a)",
    [OW_OP_SOFTPLUS] = SOFTPLUS,
    [OW_OP_SOFTSIGN] = "div(a, add(1, abs(a)))",
    [OW_OP_SQRT] = "sqrt(a)",
    [OW_OP_SUB] = "sub(a, b)",
    [OW_OP_MUL] = "mul(a, b)",
    [OW_OP_TAN] = "tan(a)",
    [OW_OP_TANH] = "tanh(a)",
    [OW_OP_THRESHOLDED_RELU] = "select(lt($alpha, a), a, 0)",
    [OW_OP_WHERE] = "select(a, b, c)",
    [OW_OP_XOR] = "xor(a, b)",
};

const char *ow_mlir_find_formula(OwOpId id)
{
    return formulas[id];
}

/* The operands are the inputs that are present. */
static OwMlirTensor map_inputs(OwMlir *m, const OwNode *node, const char *formula)
{
    OwMlirTensor operands[OW_MLIR_MAX_INPUTS];
    int count = 0;
    for (size_t i = 0; i < node->n_in; i++) {
        if (node->in[i])
            operands[count++] = ow_mlir_input(m, node, i);
        if (node->in[i] && operands[count - 1].type.rank > ow_mlir_result(node)->rank)
            return ow_mlir_decline(m, "whose input %zu has more axes than its result", i + 1);
    }
    return ow_mlir_map(m, formula, operands, count, &node->attrs, ow_mlir_result(node));
}

OwMlirTensor ow_mlir_lower_formula(OwMlir *m, const OwNode *node)
{
    return map_inputs(m, node, formulas[node->op->id]);
}

static OwMlirTensor lower_gelu(OwMlir *m, const OwNode *node)
{
    return map_inputs(m, node,
                      strcmp(ow_attrs_get_string(&node->attrs, "approximate"), "tanh") == 0
                          ? "mul(mul(a, 0.5), add(1, tanh(mul(0.7978845608028654, "
                            "add(a, mul(0.044715, mul(a, mul(a, a))))))))"
                          : "mul(mul(a, 0.5), add(1, erf(mul(a, 0.7071067811865476))))");
}

static OwMlirTensor lower_is_inf(OwMlir *m, const OwNode *node)
{
    static const char *const tests[2][2] = {{"lt(a, a)", "eq(a, inf)"},
                                            {"eq(a, -inf)", "eq(abs(a), inf)"}};
    return map_inputs(m, node,
                      tests[ow_attrs_get_int(&node->attrs, "detect_negative") != 0]
                           [ow_attrs_get_int(&node->attrs, "detect_positive") != 0]);
}

/* Without `fmod`, the remainder has the divisor's sign. */
static OwMlirTensor lower_mod(OwMlir *m, const OwNode *node)
{
    return map_inputs(m, node,
                      ow_attrs_get_int(&node->attrs, "fmod")
                          ? "rem(a, b)"
                          : "add(rem(a, b), select(and(ne(rem(a, b), 0), "
                            "xor(lt(a, 0), lt(b, 0))), b, 0))");
}

static OwMlirTensor lower_clip(OwMlir *m, const OwNode *node)
{
    static const char *const bounds[2][2] = {{"a", "min(a, b)"},
                                             {"max(a, b)", "min(max(a, b), c)"}};
    return map_inputs(m, node,
                      bounds[ow_node_input(node, 1) != NULL][ow_node_input(node, 2) != NULL]);
}

static OwMlirTensor lower_extremum(OwMlir *m, const OwNode *node)
{
    OwMlirTensor result = ow_mlir_input(m, node, 0);
    for (size_t i = 1; i < node->n_in; i++) {
        const OwMlirTensor pair[] = {result, ow_mlir_input(m, node, i)};
        OwType type = result.type;
        ow_broadcast_type(node->graph->model->symbols, &type, &pair[1].type);
        result = ow_mlir_map(m, node->op->id == OW_OP_MAX ? "max(a, b)" : "min(a, b)", pair, 2,
                             NULL, &type);
    }
    return result;
}

OwMlirTensor ow_mlir_along(OwMlir *m, const OwMlirTensor *vector, int axis, int rank)
{
    if (vector->type.rank == 0 || axis == rank - 1)
        return *vector;
    OwType type = vector->type;
    while (type.rank < rank - axis)
        type.dims[type.rank++] = 1;
    const OwScalar sizes[OW_MAX_RANK] = {ow_mlir_dim(m, vector, 0)};
    return ow_mlir_reshape(m, vector, &type, sizes);
}

/* The first input, and the others as vectors along its `axis`. */
static OwMlirTensor map_along(OwMlir *m, const OwNode *node, const char *formula, int axis,
                              OwDtype dtype)
{
    OwMlirTensor operands[OW_MLIR_MAX_INPUTS] = {ow_mlir_input(m, node, 0)};
    OwType type = *ow_mlir_result(node);
    for (size_t i = 1; i < node->n_in; i++) {
        const OwMlirTensor vector = ow_mlir_input(m, node, i);
        if (vector.type.rank > 1)
            return ow_mlir_decline(m, "whose input %zu has several axes", i + 1);
        /* Inference does not check the axis of a vector that may turn out to be one number. */
        if (ow_type_count(&vector.type) != 1 && (axis < 0 || axis >= type.rank))
            return ow_mlir_decline(m, "whose axis is out of range");
        operands[i] = ow_type_count(&vector.type) == 1
                          ? ow_mlir_reshape(m, &vector, &(OwType){.dtype = vector.type.dtype}, NULL)
                          : ow_mlir_along(m, &vector, axis, type.rank);
    }
    type.dtype = dtype;
    return ow_mlir_map(m, formula, operands, (int)node->n_in, &node->attrs, &type);
}

static OwMlirTensor lower_batch_normalization(OwMlir *m, const OwNode *node)
{
    return map_along(
        m, node, "add(mul(div(sub(a, cast(d)), sqrt(add(cast(e), $epsilon))), cast(b)), cast(c))",
        MIN(1, ow_mlir_result(node)->rank - 1), ow_mlir_result(node)->dtype);
}

static OwMlirTensor lower_dequantize(OwMlir *m, const OwNode *node)
{
    const OwType *type = ow_mlir_result(node);
    if (ow_attrs_get_int(&node->attrs, "block_size"))
        return ow_mlir_decline(m, "with blocks");
    return map_along(
        m, node, node->n_in > 2 ? "mul(sub(cast(a), cast(c)), cast(b))" : "mul(cast(a), cast(b))",
        ow_mlir_axis(node, type->rank), type->dtype);
}

static OwMlirTensor lower_quantize(OwMlir *m, const OwNode *node)
{
    const OwType *type = ow_mlir_result(node);
    if (ow_attrs_get_int(&node->attrs, "block_size") || ow_dtype_size(type->dtype) > 2)
        return ow_mlir_decline(m, "with blocks, or to more than 16 bits");
    const OwMlirTensor steps =
        map_along(m, node,
                  node->n_in > 2 ? "add(roundeven(div(cast(a), cast(b))), cast(c))"
                                 : "roundeven(div(cast(a), cast(b)))",
                  ow_mlir_axis(node, type->rank), OW_F32);
    const int range = 1 << 8 * ow_dtype_size(type->dtype);
    const int least = ow_dtype_is_signed(type->dtype) ? -range / 2 : 0;
    const char *formula = ow_mlir_text(m, "cast(min(max(a, %d), %d))", least, least + range - 1);
    return steps.name ? ow_mlir_map(m, formula, &steps, 1, NULL, type) : steps;
}

static OwMlirTensor lower_dynamic_quantize(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0);
    const OwType scalar = ow_type_dense(x.type.dtype, 0, NULL);
    const uint32_t axes = (1U << x.type.rank) - 1;
    OwMlirTensor range[2], operands[3] = {x};
    for (int i = 0; i < 2; i++) {
        range[i] = ow_mlir_reduce(m, i ? "max(a, b)" : "min(a, b)", 0, &x, axes);
        range[i] = ow_mlir_drop_axes(m, &range[i], axes, &scalar);
    }
    operands[1] = range[1] =
        ow_mlir_map(m, "select(eq(a, b), 1, div(sub(b, a), 255))", range, 2, NULL, &scalar);
    operands[2] =
        ow_mlir_map(m, "roundeven(min(max(div(sub(0, a), b), 0), 255))", range, 2, NULL, &scalar);
    ow_mlir_bind(m, node, 1, &operands[1]);
    ow_mlir_bind(m, node, 2, &operands[2]);
    return ow_mlir_map(m, "cast(min(max(add(roundeven(div(a, b)), c), 0), 255))", operands, 3, NULL,
                       ow_mlir_result(node));
}

OwLowering *const ow_mlir_pointwise_ops[OW_N_OPS] = {
    [OW_OP_BATCH_NORMALIZATION] = lower_batch_normalization,
    [OW_OP_CLIP] = lower_clip,
    [OW_OP_DEQUANTIZE_LINEAR] = lower_dequantize,
    [OW_OP_DYNAMIC_QUANTIZE_LINEAR] = lower_dynamic_quantize,
    [OW_OP_GELU] = lower_gelu,
    [OW_OP_IS_INF] = lower_is_inf,
    [OW_OP_MAX] = lower_extremum,
    [OW_OP_MIN] = lower_extremum,
    [OW_OP_MOD] = lower_mod,
    [OW_OP_QUANTIZE_LINEAR] = lower_quantize,
};
