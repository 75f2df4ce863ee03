/* Reductions, ArgMax, ArgMin and CumSum. */
#include "backends/reference/dense.h"

#include <math.h>

/* Walks the input, with the element of the result that each goes to as first operand. */
static void init_walk(OwWalk *walk, const OwCall *call)
{
    const OwType *x = &call->inputs[0]->type;
    uint32_t mask = 0;
    ow_reduced_axes(&call->node->attrs, ow_kernel_list(call, 1), x->rank, &mask, NULL);
    OwType kept = *x;
    for (int i = 0; i < x->rank; i++)
        if (mask >> i & 1)
            kept.dims[i] = 1;
    ow_walk_init_broadcast(walk, x, &kept, NULL, NULL);
}

static double accumulate_float(OwOpId id, double total, double x, double shift)
{
    /* clang-format off */
    switch (id) {
    case OW_OP_REDUCE_L1: return total + fabs(x);
    case OW_OP_REDUCE_L2: case OW_OP_REDUCE_SUM_SQUARE: return total + x * x;
    case OW_OP_REDUCE_LOG_SUM_EXP: return total + exp(x - shift);
    case OW_OP_REDUCE_MAX: return x > total || isnan(x) ? x : total;
    case OW_OP_REDUCE_MIN: return x < total || isnan(x) ? x : total;
    case OW_OP_REDUCE_PROD: return total * x;
    default: return total + x;
    }
    /* clang-format on */
}

/* `shifts`, which may be NULL, has an element for each total. */
static void total_floats(const OwCall *call, OwOpId id, const double *shifts, double *totals)
{
    const double start = id == OW_OP_REDUCE_MAX   ? -HUGE_VAL
                         : id == OW_OP_REDUCE_MIN ? HUGE_VAL
                                                  : id == OW_OP_REDUCE_PROD;
    for (int64_t i = 0; i < call->outputs->count; i++)
        totals[i] = start;
    OwWalk walk;
    init_walk(&walk, call);
    while (ow_walk_next(&walk)) {
        double x[OW_CHUNK];
        ow_lane_read_floats(ow_lane(call->inputs[0], walk.position, 1), walk.length, x);
        for (int64_t i = 0, to = walk.offset[0]; i < walk.length; i++, to += walk.step[0])
            totals[to] = accumulate_float(id, totals[to], x[i], shifts ? shifts[to] : 0);
    }
}

static bool reduce_floats(OwCall *call, OwOpId id)
{
    const int64_t count = call->outputs->count, each = call->inputs[0]->count / count;
    const bool shifted = id == OW_OP_REDUCE_LOG_SUM_EXP;
    double *totals = call->alloc_scratch(call, count, (1 + shifted) * sizeof *totals);
    if (!totals)
        return false;
    double *shifts = shifted ? totals + count : NULL;
    if (shifted) {
        total_floats(call, OW_OP_REDUCE_MAX, NULL, shifts);
        for (int64_t i = 0; i < count; i++)
            shifts[i] = isfinite(shifts[i]) ? shifts[i] : 0;
    }
    total_floats(call, id, shifts, totals);
    for (int64_t i = 0; i < count; i++) {
        if (id == OW_OP_REDUCE_MEAN)
            totals[i] /= (double)MAX(each, 1); /* ONNX Runtime has the mean of nothing as 0. */
        else if (id == OW_OP_REDUCE_L2)
            totals[i] = sqrt(totals[i]);
        else if (id == OW_OP_REDUCE_LOG_SUM || shifted)
            totals[i] = log(totals[i]) + (shifted ? shifts[i] : 0);
    }
    ow_lane_write_floats(ow_lane(call->outputs, 0, 1), count, totals);
    return true;
}

static uint64_t accumulate_int(OwOpId id, uint64_t total, uint64_t x, bool is_signed)
{
    const bool less = is_signed ? (int64_t)x < (int64_t)total : x < total;
    /* clang-format off */
    switch (id) {
    case OW_OP_REDUCE_L1: return is_signed && (int64_t)x < 0 ? total - x : total + x;
    case OW_OP_REDUCE_SUM_SQUARE: return total + x * x;
    case OW_OP_REDUCE_MAX: return less ? total : x;
    case OW_OP_REDUCE_MIN: return less ? x : total;
    case OW_OP_REDUCE_PROD: return total * x;
    default: return total + x;
    }
    /* clang-format on */
}

/* What a reduction of no integers gives. */
static int64_t empty_total(OwOpId id, OwDtype dtype)
{
    if (id != OW_OP_REDUCE_MAX && id != OW_OP_REDUCE_MIN)
        return id == OW_OP_REDUCE_PROD;
    if (dtype == OW_BOOL)
        return id == OW_OP_REDUCE_MIN;
    uint64_t saturated = 0;
    ow_store_float(dtype, &saturated, 0, id == OW_OP_REDUCE_MIN ? HUGE_VAL : -HUGE_VAL);
    return ow_load_int(dtype, &saturated, 0);
}

static bool reduce_ints(OwCall *call, OwOpId id)
{
    const OwView *y = call->outputs;
    const bool is_signed = ow_dtype_is_signed(y->type.dtype);
    const int64_t each = call->inputs[0]->count / y->count;
    int64_t *totals = call->alloc_scratch(call, y->count, sizeof *totals);
    if (!totals)
        return false;
    for (int64_t i = 0; i < y->count; i++)
        totals[i] = empty_total(id, y->type.dtype);
    OwWalk walk;
    init_walk(&walk, call);
    while (ow_walk_next(&walk)) {
        int64_t x[OW_CHUNK];
        ow_lane_read_ints(ow_lane(call->inputs[0], walk.position, 1), walk.length, x);
        for (int64_t i = 0, to = walk.offset[0]; i < walk.length; i++, to += walk.step[0])
            totals[to] = (int64_t)accumulate_int(id, totals[to], x[i], is_signed);
    }
    for (int64_t i = 0; id == OW_OP_REDUCE_MEAN && each > 0 && i < y->count; i++)
        totals[i] = is_signed ? totals[i] / each : (int64_t)((uint64_t)totals[i] / (uint64_t)each);
    ow_lane_write_ints(ow_lane(y, 0, 1), y->count, totals);
    return true;
}

bool ow_reference_reduce(OwCall *call, OwOpId id)
{
    const bool inexact =
        id == OW_OP_REDUCE_L2 || id == OW_OP_REDUCE_LOG_SUM || id == OW_OP_REDUCE_LOG_SUM_EXP;
    return inexact || ow_dtype_is_float(call->outputs->type.dtype) ? reduce_floats(call, id)
                                                                   : reduce_ints(call, id);
}

/* As in NumPy, a NaN is both the largest and the smallest. */
bool ow_reference_arg_extremum(OwCall *call, OwOpId id)
{
    const OwView *x = call->inputs[0];
    const OwAround around = ow_around(&x->type, ow_kernel_int(call, "axis"));
    const bool last = ow_kernel_int(call, "select_last_index");
    const bool is_float = ow_dtype_is_float(x->type.dtype);
    uint64_t *keys = call->alloc_scratch(call, around.size, sizeof *keys);
    if (!keys)
        return false;
    for (int64_t l = 0; l < call->outputs->count; l++) {
        ow_lane_read_keys(ow_lane_along(x, around, l), around.size, keys);
        int64_t best = 0;
        for (int64_t i = 0; i < around.size; i++) {
            if (id == OW_OP_ARG_MIN && !(is_float && keys[i] == OW_NAN_KEY))
                keys[i] = ~keys[i];
            if (keys[i] > keys[best] || (last && keys[i] == keys[best]))
                best = i;
        }
        ((int64_t *)call->outputs->data)[l] = best;
    }
    return true;
}

static void scan_lane(OwLane to, OwLane from, int64_t count, bool exclusive)
{
    double float_total = 0;
    uint64_t int_total = 0;
    for (int64_t i = 0; i < count; i++) {
        if (ow_dtype_is_float(from.dtype)) {
            const double before = float_total;
            float_total += ow_load_float(from.dtype, from.data, i * from.step);
            ow_store_float(to.dtype, to.data, i * to.step, exclusive ? before : float_total);
        } else {
            const uint64_t before = int_total;
            int_total += (uint64_t)ow_load_int(from.dtype, from.data, i * from.step);
            ow_store_int(to.dtype, to.data, i * to.step, (int64_t)(exclusive ? before : int_total));
        }
    }
}

static OwLane reversed(OwLane lane, int64_t count)
{
    return ow_lane_at(lane.dtype, lane.data, (count - 1) * lane.step, -lane.step);
}

bool ow_reference_cum_sum(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *x = call->inputs[0];
    const OwAround around = ow_around(&x->type, ow_int_at(call->inputs[1], 0));
    const bool reverse = ow_kernel_int(call, "reverse");
    const bool exclusive = ow_kernel_int(call, "exclusive");
    for (int64_t l = 0; l < around.outer * around.inner; l++) {
        const OwLane to = ow_lane_along(call->outputs, around, l);
        const OwLane from = ow_lane_along(x, around, l);
        scan_lane(reverse ? reversed(to, around.size) : to,
                  reverse ? reversed(from, around.size) : from, around.size, exclusive);
    }
    return true;
}
