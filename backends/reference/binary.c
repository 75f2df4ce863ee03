/* Elementwise operators that broadcast several inputs. Integers wrap around. */
#include "backends/reference/dense.h"

#include <math.h>

/* `variant` is Mod's `fmod`, or whether BitShift goes to the left. */
static double combine_floats(OwOpId id, double a, double b, bool variant)
{
    /* clang-format off */
    switch (id) {
    case OW_OP_ADD: return a + b;
    case OW_OP_SUB: return a - b;
    case OW_OP_MUL: return a * b;
    case OW_OP_DIV: return a / b;
    case OW_OP_POW: return b == 2 ? a * a : pow(a, b);
    case OW_OP_MAX: return a > b || isnan(a) ? a : b;
    case OW_OP_MIN: return a < b || isnan(a) ? a : b;
    case OW_OP_PRELU: return a < 0 ? a * b : a;
    case OW_OP_EQUAL: return a == b;
    case OW_OP_GREATER: return a > b;
    case OW_OP_GREATER_OR_EQUAL: return a >= b;
    case OW_OP_LESS: return a < b;
    case OW_OP_LESS_OR_EQUAL: return a <= b;
    /* clang-format on */
    default: {
        g_assert(id == OW_OP_MOD);
        const double rest = fmod(a, b);
        if (variant)
            return rest;
        return rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
    }
    }
}

static uint64_t power(uint64_t base, uint64_t exponent, bool inverted)
{
    if (inverted && base != 1 && base != UINT64_MAX)
        return 0;
    uint64_t result = 1;
    for (; exponent != 0; exponent >>= 1, base *= base)
        result *= exponent & 1 ? base : 1;
    return result;
}

static uint64_t divide(uint64_t a, uint64_t b, bool is_signed)
{
    if (!is_signed)
        return a / b;
    return b == UINT64_MAX ? 0 - a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t modulo(uint64_t a, uint64_t b, bool is_signed, bool truncated)
{
    const uint64_t rest = a - divide(a, b, is_signed) * b;
    return is_signed && !truncated && rest != 0 && (int64_t)(rest ^ b) < 0 ? rest + b : rest;
}

/* A negative count is as large as any. To the right, the sign fills the vacated bits. */
static uint64_t shift(uint64_t a, uint64_t count, bool is_signed, bool left)
{
    const uint64_t fill = !left && is_signed && (int64_t)a < 0 ? UINT64_MAX : 0;
    if (count >= 64)
        return fill;
    return left ? a << count : ((a ^ fill) >> count) ^ fill;
}

/* `is_signed` speaks of `b`, whose type differs from that of `a` only for Pow. */
static uint64_t combine_ints(OwOpId id, uint64_t a, uint64_t b, bool is_signed, bool variant)
{
    const bool less = is_signed ? (int64_t)a < (int64_t)b : a < b;
    /* clang-format off */
    switch (id) {
    case OW_OP_ADD: return a + b;
    case OW_OP_SUB: return a - b;
    case OW_OP_MUL: return a * b;
    case OW_OP_DIV: return divide(a, b, is_signed);
    case OW_OP_MOD: return modulo(a, b, is_signed, variant);
    case OW_OP_POW: return power(a, b, is_signed && (int64_t)b < 0);
    case OW_OP_MAX: return less ? b : a;
    case OW_OP_MIN: return less ? a : b;
    case OW_OP_PRELU: return is_signed && (int64_t)a < 0 ? a * b : a;
    case OW_OP_EQUAL: return a == b;
    case OW_OP_GREATER: return !less && a != b;
    case OW_OP_GREATER_OR_EQUAL: return !less;
    case OW_OP_LESS: return less;
    case OW_OP_LESS_OR_EQUAL: return less || a == b;
    case OW_OP_AND: case OW_OP_BITWISE_AND: return a & b;
    case OW_OP_OR: case OW_OP_BITWISE_OR: return a | b;
    case OW_OP_XOR: case OW_OP_BITWISE_XOR: return a ^ b;
    case OW_OP_BIT_SHIFT: return shift(a, b, is_signed, variant);
    default: g_assert_not_reached();
    }
    /* clang-format on */
}

static bool combine_chunk(OwCall *call, OwOpId id, OwLane y, OwLane a, OwLane b, int64_t count)
{
    const bool variant = (id == OW_OP_MOD && ow_kernel_int(call, "fmod")) ||
                         (id == OW_OP_BIT_SHIFT && ow_kernel_says(call, "direction", "LEFT"));
    if (ow_dtype_is_float(a.dtype) || ow_dtype_is_float(b.dtype)) {
        double left[OW_CHUNK], right[OW_CHUNK];
        ow_lane_read_floats(a, count, left);
        ow_lane_read_floats(b, count, right);
        for (int64_t i = 0; i < count; i++)
            left[i] = combine_floats(id, left[i], right[i], variant);
        ow_lane_write_floats(y, count, left);
        return true;
    }
    const bool is_signed = ow_dtype_is_signed(b.dtype);
    int64_t left[OW_CHUNK], right[OW_CHUNK];
    ow_lane_read_ints(a, count, left);
    ow_lane_read_ints(b, count, right);
    for (int64_t i = 0; i < count; i++) {
        if (right[i] == 0 && (id == OW_OP_DIV || id == OW_OP_MOD))
            return ow_kernel_fail(call, OW_ERROR_RUN, "an integer is divided by zero");
        left[i] = (int64_t)combine_ints(id, left[i], right[i], is_signed, variant);
    }
    ow_lane_write_ints(y, count, left);
    return true;
}

bool ow_combine(OwCall *call, OwOpId id, OwLane y, OwLane a, OwLane b, int64_t count)
{
    for (int64_t at = 0; at < count; at += OW_CHUNK)
        if (!combine_chunk(call, id, ow_lane_skip(y, at), ow_lane_skip(a, at), ow_lane_skip(b, at),
                           MIN(count - at, OW_CHUNK)))
            return false;
    return true;
}

bool ow_reference_binary(OwCall *call, OwOpId id)
{
    const OwView *a = call->inputs[0], *y = call->outputs;
    if (call->node->n_inputs == 1)
        ow_lane_copy(ow_lane(y, 0, 1), ow_lane(a, 0, 1), y->count);
    for (size_t k = 1; k < call->node->n_inputs; k++, a = y) {
        const OwView *b = call->inputs[k];
        OwWalk walk;
        ow_walk_init_broadcast(&walk, &y->type, &a->type, &b->type, NULL);
        while (ow_walk_next(&walk))
            if (!combine_chunk(call, id, ow_lane(y, walk.position, 1), ow_walk_lane(&walk, 0, a),
                               ow_walk_lane(&walk, 1, b), walk.length))
                return false;
    }
    return true;
}

bool ow_reference_clip(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *low = ow_kernel_input(call, 1), *high = ow_kernel_input(call, 2);
    const OwLane y = ow_lane(call->outputs, 0, 1);
    const int64_t count = call->outputs->count;
    ow_lane_copy(y, ow_lane(call->inputs[0], 0, 1), count);
    return (!low || ow_combine(call, OW_OP_MAX, y, y, ow_lane(low, 0, 0), count)) &&
           (!high || ow_combine(call, OW_OP_MIN, y, y, ow_lane(high, 0, 0), count));
}

bool ow_reference_where(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *const *in = call->inputs;
    const OwView *y = call->outputs;
    OwWalk walk;
    ow_walk_init_broadcast(&walk, &y->type, &in[0]->type, &in[1]->type, &in[2]->type);
    while (ow_walk_next(&walk)) {
        const uint8_t *condition = (const uint8_t *)in[0]->data + walk.offset[0];
        for (int64_t i = 0, end = 0; i < walk.length; i = end) {
            const uint8_t holds = condition[i * walk.step[0]];
            while (end < walk.length && condition[end * walk.step[0]] == holds)
                end++;
            const int k = holds ? 1 : 2;
            ow_lane_copy(ow_lane(y, walk.position + i, 1),
                         ow_lane_skip(ow_walk_lane(&walk, k, in[k]), i), end - i);
        }
    }
    return true;
}
