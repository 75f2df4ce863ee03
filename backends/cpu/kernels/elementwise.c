/* Each operator is one expression in its inputs a, b and c: on vectors where all are floats, and
 * else on elements, which the compiler vectorises. */
#include "backends/cpu/elementwise.h"

#include "backends/cpu/activation.h"
#include "backends/cpu/simd/functions.h"

#include <math.h>

typedef float f32;
typedef int8_t i8;
typedef uint8_t u8, b8;
typedef int32_t i32;
typedef int64_t i64;
#define DTYPE_f32 OW_F32
#define DTYPE_i8 OW_I8
#define DTYPE_u8 OW_U8
#define DTYPE_b8 OW_BOOL
#define DTYPE_i32 OW_I32
#define DTYPE_i64 OW_I64

OW_INLINE OwVec below_zero(OwVec x, OwVec negative)
{
    return ow_vec_select(ow_vec_less(x, ow_vec_zero()), negative, x);
}

/* `result` is `b` where either is NaN; this puts back a NaN of `a`. */
OW_INLINE OwVec keep_nan(OwVec a, OwVec result)
{
    return ow_vec_select(ow_vec_equal(a, a), result, a);
}

/* Rounds to even and saturates. NaN becomes 0, as in a cast. */
OW_INLINE int32_t quantize(float x, float scale, float zero, float low, float high)
{
    float code = (x / scale + OW_ROUNDER - OW_ROUNDER) + zero;
    code = isnan(code) ? 0 : code;
    code = code < low ? low : code;
    return (int32_t)(code > high ? high : code);
}

/* clang-format off */
/* Reading both sides lets the compiler blend them, where `?:` would make it branch. */
#define CHOOSE(condition, chosen, otherwise)                                                       \
    __extension__({ const __auto_type t = (chosen); const __auto_type f = (otherwise);             \
                    (condition) ? t : f; })

#define ACTIVATIONS(X)                                                                             \
    X(Relu, RELU) X(Gelu, GELU) X(GeluTanh, GELU_TANH) X(Sigmoid, SIGMOID) X(Tanh, TANH)           \
    X(HardSwish, HARD_SWISH)

/* Operator, inputs, expression. */
#define ON_VECTORS(X)                                                                              \
    X(Abs, 1, ow_vec_abs(a))                                                                       \
    X(Neg, 1, -a)                                                                                  \
    X(Reciprocal, 1, 1.0F / a)                                                                     \
    X(Sqrt, 1, ow_vec_sqrt(a))                                                                     \
    X(Exp, 1, ow_vec_exp(a))                                                                       \
    X(Erf, 1, ow_vec_erf(a))                                                                       \
    X(Elu, 1, below_zero(a, alpha * (ow_vec_exp(a) - 1.0F)))                                       \
    X(LeakyRelu, 1, below_zero(a, alpha * a))                                                      \
    X(HardSigmoid, 1, ow_vec_clamp(alpha * a + beta, ow_vec_zero(), ow_vec_splat(1)))              \
    X(Add, 2, a + b)                                                                               \
    X(Sub, 2, a - b)                                                                               \
    X(Mul, 2, a * b)                                                                               \
    X(Div, 2, a / b)                                                                               \
    X(Max, 2, keep_nan(a, ow_vec_max(a, b)))                                                       \
    X(Min, 2, keep_nan(a, ow_vec_min(a, b)))                                                       \
    X(PRelu, 2, below_zero(a, a * b))                                                              \
    X(Clip, 3, keep_nan(b, keep_nan(c, ow_vec_clamp(a, b, c))))

#define COMPARISONS(X, T)                                                                          \
    X(Equal, T, T, T, b8, a[i] == b[i])                                                            \
    X(Less, T, T, T, b8, a[i] < b[i])                                                              \
    X(LessOrEqual, T, T, T, b8, a[i] <= b[i])                                                      \
    X(Greater, T, T, T, b8, a[i] > b[i])                                                           \
    X(GreaterOrEqual, T, T, T, b8, a[i] >= b[i])                                                   \
    X(Cast, T, T, T, b8, a[i] != 0)                                                                \
    X(Cast, b8, b8, b8, T, a[i] != 0)                                                              \
    X(Where, b8, T, T, T, CHOOSE(a[i], b[i], c[i]))

/* Unsigned arithmetic wraps. */
#define INTEGERS(X, T, U)                                                                          \
    X(Add, T, T, T, T, (U)a[i] + (U)b[i])                                                          \
    X(Sub, T, T, T, T, (U)a[i] - (U)b[i])                                                          \
    X(Mul, T, T, T, T, (U)a[i] * (U)b[i])                                                          \
    X(Cast, T, T, T, f32, a[i])

#define CODES(X, T, low, high)                                                                     \
    X(Cast, T, T, T, f32, a[i])                                                                    \
    X(QuantizeLinear, f32, f32, T, T, quantize(a[i], b[i], c[i], low, high))                       \
    X(DequantizeLinear, T, f32, T, f32, (f32)(a[i] - c[i]) * b[i])

/* Operator, the types of a, b, c and the result, expression. */
#define ON_ELEMENTS(X)                                                                             \
    COMPARISONS(X, f32) COMPARISONS(X, i32) COMPARISONS(X, i64)                                    \
    INTEGERS(X, i32, uint32_t) INTEGERS(X, i64, uint64_t)                                          \
    CODES(X, u8, 0, 255) CODES(X, i8, -128, 127)                                                   \
    X(DequantizeLinear, i32, f32, i32, f32, (f32)((i64)a[i] - c[i]) * b[i])                        \
    X(Cast, i32, i32, i32, i64, a[i])                                                              \
    X(Cast, i64, i64, i64, i32, a[i])                                                              \
    X(Log, f32, f32, f32, f32, logf(a[i]))                                                         \
    X(Pow, f32, f32, f32, f32, powf(a[i], b[i]))                                                   \
    X(IsNaN, f32, f32, f32, b8, isnan(a[i]) != 0)                                                  \
    X(Not, b8, b8, b8, b8, a[i] == 0)                                                              \
    X(And, b8, b8, b8, b8, (a[i] != 0) & (b[i] != 0))                                              \
    X(Or, b8, b8, b8, b8, (a[i] | b[i]) != 0)
/* clang-format on */

/* NOLINTBEGIN(bugprone-macro-parentheses, bugprone-signed-char-misuse) */
#define DEFINE_ACTIVATION(op, f)                                                                   \
    static void map_##op(const OwMapOperands *p)                                                   \
    {                                                                                              \
        OW_ISA(ow_activation_kernels).apply(OW_ACTIVATION_##f, p->in[0], p->out, p->count);        \
    }

#define DEFINE_ON_VECTORS(op, inputs, expression)                                                  \
    OW_INLINE OwVec compute_##op(OwVec a, OwVec b, OwVec c, float alpha, float beta)               \
    {                                                                                              \
        (void)b, (void)c, (void)alpha, (void)beta;                                                 \
        return expression;                                                                         \
    }                                                                                              \
    static void map_##op(const OwMapOperands *p)                                                   \
    {                                                                                              \
        map_vectors(*p, inputs, compute_##op);                                                     \
    }

#define DEFINE_ON_ELEMENTS(op, A, B, C, Y, expression)                                             \
    static void map_##op##_##A##_##Y(const OwMapOperands *p)                                       \
    {                                                                                              \
        const A *restrict a = p->in[0];                                                            \
        G_GNUC_UNUSED const B *restrict b = p->in[1];                                              \
        G_GNUC_UNUSED const C *restrict c = p->in[2];                                              \
        Y *restrict y = p->out;                                                                    \
        for (size_t i = 0, count = p->count; i < count; i++)                                       \
            y[i] = (Y)(expression);                                                                \
    }

OW_INLINE void map_vectors(OwMapOperands p, size_t inputs,
                           OwVec (*compute)(OwVec, OwVec, OwVec, float, float))
{
    float *out = p.out;
    OwVec x[3] = {ow_vec_zero(), ow_vec_zero(), ow_vec_zero()};
    size_t i = 0;
    for (; i + OW_VEC_LANES <= p.count; i += OW_VEC_LANES) {
        OW_EACH (j, inputs)
            x[j] = ow_vec_load((const float *)p.in[j] + i);
        ow_vec_store(out + i, compute(x[0], x[1], x[2], p.alpha, p.beta));
    }
    if (i < p.count) {
        const OwMask live = ow_mask_first(p.count - i);
        OW_EACH (j, inputs)
            x[j] = ow_vec_load_masked((const float *)p.in[j] + i, live);
        ow_vec_store_masked(out + i, compute(x[0], x[1], x[2], p.alpha, p.beta), live);
    }
}

ACTIVATIONS(DEFINE_ACTIVATION)
ON_VECTORS(DEFINE_ON_VECTORS)
ON_ELEMENTS(DEFINE_ON_ELEMENTS)
/* NOLINTEND(bugprone-macro-parentheses, bugprone-signed-char-misuse) */

#define FLOAT_ROW(op, ...) {#op, OW_F32, OW_F32, map_##op},
#define TYPED_ROW(op, A, B, C, Y, expression) {#op, DTYPE_##A, DTYPE_##Y, map_##op##_##A##_##Y},

static const OwMap maps[] = {
    ACTIVATIONS(FLOAT_ROW) ON_VECTORS(FLOAT_ROW) ON_ELEMENTS(TYPED_ROW){0},
};

const OwElementwiseKernels OW_ISA(ow_elementwise_kernels) = {maps};
