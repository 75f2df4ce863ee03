/* Elementwise operators of one input. */
#include "backends/reference/dense.h"

#include <math.h>

static double softplus(double x)
{
    return (x > 0 ? x : 0) + log1p(exp(-fabs(x)));
}

/* Unlike fmin and fmax, this keeps a NaN. */
static double unit_clamp(double x)
{
    return x < 0 ? 0 : x > 1 ? 1 : x;
}

static double gelu(double x, bool approximate)
{
    if (approximate)
        return 0.5 * x * (1 + tanh(sqrt(2 / G_PI) * (x + 0.044715 * x * x * x)));
    return 0.5 * x * (1 + erf(x / G_SQRT2));
}

double ow_apply_unary(OwOpId id, double x, double alpha, double beta)
{
    /* clang-format off */
    switch (id) {
    case OW_OP_ABS: return fabs(x);
    case OW_OP_ACOS: return acos(x);
    case OW_OP_ACOSH: return acosh(x);
    case OW_OP_ASIN: return asin(x);
    case OW_OP_ASINH: return asinh(x);
    case OW_OP_ATAN: return atan(x);
    case OW_OP_ATANH: return atanh(x);
    case OW_OP_CEIL: return ceil(x);
    case OW_OP_CELU: return x > 0 ? x : alpha * expm1(x / alpha);
    case OW_OP_COS: return cos(x);
    case OW_OP_COSH: return cosh(x);
    case OW_OP_ELU: return x < 0 ? alpha * expm1(x) : x;
    case OW_OP_ERF: return erf(x);
    case OW_OP_EXP: return exp(x);
    case OW_OP_FLOOR: return floor(x);
    case OW_OP_GELU: return gelu(x, alpha != 0);
    case OW_OP_HARD_SIGMOID: return unit_clamp(alpha * x + beta);
    case OW_OP_HARD_SWISH: return x * unit_clamp(x / 6 + 0.5);
    case OW_OP_IDENTITY: return x;
    case OW_OP_IS_INF: return isinf(x) && (x < 0 ? alpha : beta) != 0;
    case OW_OP_IS_NAN: return isnan(x) != 0;
    case OW_OP_LEAKY_RELU: return x < 0 ? alpha * x : x;
    case OW_OP_LOG: return log(x);
    case OW_OP_MISH: return x * tanh(softplus(x));
    case OW_OP_NEG: return -x;
    case OW_OP_RECIPROCAL: return 1 / x;
    case OW_OP_RELU: return x < 0 ? 0 : x;
    case OW_OP_ROUND: return nearbyint(x);
    case OW_OP_SELU: return beta * (x > 0 ? x : alpha * expm1(x));
    case OW_OP_SIGMOID: return 1 / (1 + exp(-x));
    case OW_OP_SIGN: return isnan(x) ? x : (x > 0) - (x < 0);
    case OW_OP_SIN: return sin(x);
    case OW_OP_SINH: return sinh(x);
    case OW_OP_SOFTPLUS: return softplus(x);
    case OW_OP_SOFTSIGN: return x / (1 + fabs(x));
    case OW_OP_SQRT: return sqrt(x);
    case OW_OP_TAN: return tan(x);
    case OW_OP_TANH: return tanh(x);
    case OW_OP_THRESHOLDED_RELU: return x > alpha ? x : 0;
    default: g_assert_not_reached();
    }
    /* clang-format on */
}

static int64_t apply_to_int(OwOpId id, int64_t x, bool is_signed)
{
    const bool negative = is_signed && x < 0;
    const int64_t opposite = (int64_t)(0 - (uint64_t)x);
    /* clang-format off */
    switch (id) {
    case OW_OP_ABS: return negative ? opposite : x;
    case OW_OP_BITWISE_NOT: return ~x;
    case OW_OP_NEG: return opposite;
    case OW_OP_NOT: return !x;
    case OW_OP_RELU: return negative ? 0 : x;
    case OW_OP_SIGN: return negative ? -1 : x != 0;
    default: g_assert_not_reached();
    }
    /* clang-format on */
}

/* An attribute by its place in the sorted list, as a number. ONNX's floats are single. */
static double parameter(const OwCall *call, size_t index)
{
    if (index >= call->node->attrs.count)
        return 0;
    const OwAttr *attr = &call->node->attrs.items[index];
    if (attr->kind == OW_ATTR_STRING)
        return !g_str_equal(attr->strings[0], "none");
    return attr->kind == OW_ATTR_INT ? (double)attr->ints[0]
                                     : ow_dtype_round(OW_F32, attr->floats[0]);
}

bool ow_reference_unary(OwCall *call, OwOpId id)
{
    const OwView *x = call->inputs[0], *y = call->outputs;
    const double alpha = parameter(call, 0), beta = parameter(call, 1);
    const bool is_signed = ow_dtype_is_signed(x->type.dtype);
    for (int64_t at = 0; at < x->count; at += OW_CHUNK) {
        const int64_t count = MIN(x->count - at, OW_CHUNK);
        if (ow_dtype_is_float(x->type.dtype)) {
            double numbers[OW_CHUNK];
            ow_lane_read_floats(ow_lane(x, at, 1), count, numbers);
            for (int64_t i = 0; i < count; i++)
                numbers[i] = ow_apply_unary(id, numbers[i], alpha, beta);
            ow_lane_write_floats(ow_lane(y, at, 1), count, numbers);
        } else {
            int64_t numbers[OW_CHUNK];
            ow_lane_read_ints(ow_lane(x, at, 1), count, numbers);
            for (int64_t i = 0; i < count; i++)
                numbers[i] = apply_to_int(id, numbers[i], is_signed);
            ow_lane_write_ints(ow_lane(y, at, 1), count, numbers);
        }
    }
    return true;
}

bool ow_reference_cast(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *x = call->inputs[0], *y = call->outputs;
    const OwDtype from = x->type.dtype, to = y->type.dtype;
    for (int64_t at = 0; at < x->count; at += OW_CHUNK) {
        const int64_t count = MIN(x->count - at, OW_CHUNK);
        if (ow_dtype_is_float(from) || (from == OW_U64 && ow_dtype_is_float(to))) {
            double numbers[OW_CHUNK];
            ow_lane_read_floats(ow_lane(x, at, 1), count, numbers);
            ow_lane_write_floats(ow_lane(y, at, 1), count, numbers);
        } else {
            int64_t numbers[OW_CHUNK];
            ow_lane_read_ints(ow_lane(x, at, 1), count, numbers);
            ow_lane_write_ints(ow_lane(y, at, 1), count, numbers);
        }
    }
    return true;
}
