/* The shapes of elementwise operators, and their arithmetic on symbolic sizes. */
#include "ir/operands.h"
#include "ir/shapes.h"

/* 1 if a < b, 0 if not, or unknown. */
static OwDim is_less(OwSymbols *symbols, OwDim a, OwDim b)
{
    if (ow_dim_at_least(symbols, a, b))
        return 0;
    return ow_dim_at_least(symbols, b, ow_dim_add(symbols, a, 1)) ? 1 : OW_DIM_UNKNOWN;
}

static OwDim is_equal(OwSymbols *symbols, OwDim a, OwDim b)
{
    if (ow_dims_same(a, b))
        return 1;
    return is_less(symbols, a, b) == 1 || is_less(symbols, b, a) == 1 ? 0 : OW_DIM_UNKNOWN;
}

static OwDim choose(OwDim condition, OwDim a, OwDim b)
{
    if (ow_dim_is_number(condition))
        return condition ? a : b;
    return a == b ? a : OW_DIM_UNKNOWN;
}

static OwDim extremum(OwSymbols *symbols, OwDim a, OwDim b, bool largest)
{
    if (ow_dim_at_least(symbols, a, b))
        return largest ? a : b;
    if (ow_dim_at_least(symbols, b, a))
        return largest ? b : a;
    return OW_DIM_UNKNOWN;
}

/* Both kinds of remainder agree where no operand is negative. */
static OwDim remainder_of(OwSymbols *symbols, OwDim a, OwDim b)
{
    if (!ow_dim_at_least(symbols, a, 0) || !ow_dim_at_least(symbols, b, 1))
        return OW_DIM_UNKNOWN;
    return ow_dim_sub(symbols, a, ow_dim_mul(symbols, ow_dim_div(symbols, a, b), b));
}

/* One element of the result, from those of the first `count` inputs. */
static OwDim compute(const OwInfer *infer, const OwDim *x, size_t count)
{
    OwSymbols *symbols = infer->symbols;
    switch (infer->op->id) {
    case OW_OP_CAST:
        return infer->out->type.dtype == OW_BOOL ? choose(is_equal(symbols, x[0], 0), 0, 1) : x[0];
    case OW_OP_NEG:
        return ow_dim_sub(symbols, 0, x[0]);
    case OW_OP_ABS:
        return extremum(symbols, x[0], ow_dim_sub(symbols, 0, x[0]), true);
    case OW_OP_RELU:
        return extremum(symbols, x[0], 0, true);
    case OW_OP_ADD:
        return ow_dim_add(symbols, x[0], x[1]);
    case OW_OP_SUB:
        return ow_dim_sub(symbols, x[0], x[1]);
    case OW_OP_MUL:
        return ow_dim_mul(symbols, x[0], x[1]);
    case OW_OP_DIV:
        return x[1] == 0 ? OW_DIM_UNKNOWN : ow_dim_div(symbols, x[0], x[1]);
    case OW_OP_MOD:
        return remainder_of(symbols, x[0], x[1]);
    case OW_OP_MAX:
    case OW_OP_MIN: {
        OwDim best = x[0];
        for (size_t i = 1; i < count; i++)
            best = extremum(symbols, best, x[i], infer->op->id == OW_OP_MAX);
        return best;
    }
    case OW_OP_EQUAL:
        return is_equal(symbols, x[0], x[1]);
    case OW_OP_LESS:
        return is_less(symbols, x[0], x[1]);
    case OW_OP_GREATER:
        return is_less(symbols, x[1], x[0]);
    case OW_OP_LESS_OR_EQUAL:
        return choose(is_less(symbols, x[1], x[0]), 0, 1);
    case OW_OP_GREATER_OR_EQUAL:
        return choose(is_less(symbols, x[0], x[1]), 0, 1);
    case OW_OP_NOT:
        return choose(x[0], 0, 1);
    case OW_OP_AND:
        return choose(x[0], x[1], 0);
    case OW_OP_OR:
        return choose(x[0], 1, x[1]);
    case OW_OP_WHERE:
        return choose(x[0], x[1], x[2]);
    default:
        return OW_DIM_UNKNOWN;
    }
}

/* Computes a small result whose inputs each have one element, or as many as it has. */
static void follow_ints(const OwInfer *infer)
{
    enum { MAX_INPUTS = 3 };
    const int64_t count = ow_type_count(&infer->out->type);
    if (!infer->symbols || count < 0 || count > OW_MAX_INTS || infer->n_in > MAX_INPUTS)
        return;

    for (size_t k = 0; k < infer->n_in; k++) {
        const OwFact *fact = infer->in[k];
        if (ow_may_be_float(fact) ||
            (fact->n_ints >= 0 && fact->n_ints != 1 && fact->n_ints != count))
            return;
    }
    OwInts result = {.count = (int)count};
    for (int i = 0; i < result.count; i++) {
        OwDim x[MAX_INPUTS] = {0};
        for (size_t k = 0; k < infer->n_in; k++) {
            const OwFact *fact = infer->in[k];
            x[k] = fact->n_ints < 0 ? OW_DIM_UNKNOWN : fact->ints[fact->n_ints == 1 ? 0 : i];
        }
        result.at[i] = compute(infer, x, infer->n_in);
    }
    ow_fact_set_ints(infer->out, &result);
}

static bool broadcast(const OwInfer *infer, OwDtype dtype, OwError **error)
{
    OwType *result = &infer->out->type;
    *result = ow_type_dense(dtype, infer->in[0]->type.rank, infer->in[0]->type.dims);
    for (size_t i = 1; i < infer->n_in; i++)
        if (!ow_broadcast_type(infer->symbols, result, &infer->in[i]->type))
            return ow_infer_refuse(infer, "shapes that broadcast together", error);
    result->dtype = dtype;
    follow_ints(infer);
    return true;
}

bool ow_infer_arithmetic(const OwInfer *infer, OwError **error)
{
    const OwDtype dtype = ow_infer_dtype(infer, 'T');
    if (dtype == OW_BOOL)
        return ow_infer_refuse(infer, "numbers", error);
    return broadcast(infer, dtype, error);
}

bool ow_infer_float(const OwInfer *infer, OwError **error)
{
    if (!ow_may_be_float(infer->in[0]))
        return ow_infer_refuse(infer, "floats", error);
    return broadcast(infer, infer->in[0]->type.dtype, error);
}

bool ow_infer_gelu(const OwInfer *infer, OwError **error)
{
    return ow_infer_choice(infer, "approximate", "none, tanh", error) &&
           ow_infer_float(infer, error);
}

bool ow_infer_classify(const OwInfer *infer, OwError **error)
{
    if (!ow_infer_float(infer, error))
        return false;
    infer->out->type.dtype = OW_BOOL;
    return true;
}

bool ow_infer_bitwise(const OwInfer *infer, OwError **error)
{
    if (!ow_may_be_integer(infer->in[0]))
        return ow_infer_refuse(infer, "integers", error);
    return broadcast(infer, ow_infer_dtype(infer, 'T'), error);
}

bool ow_infer_bit_shift(const OwInfer *infer, OwError **error)
{
    return ow_infer_choice(infer, "direction", "LEFT, RIGHT", error) &&
           ow_infer_bitwise(infer, error);
}

bool ow_infer_cast(const OwInfer *infer, OwError **error)
{
    OwDtype dtype;
    return ow_infer_dtype_attr(infer, "to", &dtype, error) && broadcast(infer, dtype, error);
}

bool ow_infer_logic(const OwInfer *infer, OwError **error)
{
    return broadcast(infer, OW_BOOL, error);
}

bool ow_infer_choose(const OwInfer *infer, OwError **error)
{
    return broadcast(infer, ow_infer_dtype(infer, 'T'), error);
}

bool ow_infer_clip(const OwInfer *infer, OwError **error)
{
    if (!ow_may_be_scalar(ow_infer_input(infer, 1)) || !ow_may_be_scalar(ow_infer_input(infer, 2)))
        return ow_infer_refuse(infer, "bounds of one element", error);
    const OwType *x = &infer->in[0]->type;
    infer->out->type = ow_type_dense(ow_infer_dtype(infer, 'T'), x->rank, x->dims);
    return true;
}
