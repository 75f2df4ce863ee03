/* The dense kernels. The host calls none whose results are all known to be empty. */
#ifndef OW_BACKENDS_REFERENCE_DENSE_H
#define OW_BACKENDS_REFERENCE_DENSE_H

#include "backends/reference/kernels.h"
#include "backends/reference/lanes.h"
#include "ir/geometry.h"

G_BEGIN_DECLS

static inline int64_t ow_kernel_int(const OwCall *call, const char *name)
{
    return ow_attrs_get_int(&call->node->attrs, name);
}

static inline double ow_kernel_float(const OwCall *call, const char *name)
{
    return ow_attrs_get_float(&call->node->attrs, name);
}

static inline bool ow_kernel_says(const OwCall *call, const char *name, const char *value)
{
    return ow_attrs_say(&call->node->attrs, name, value);
}

/* A small list of integers; empty if that input is absent. */
static inline OwInts ow_kernel_list(const OwCall *call, size_t index)
{
    const OwView *view = ow_kernel_input(call, index);
    const OwInts none = {0, {0}};
    return view ? ow_view_get_ints(view) : none;
}

static inline int64_t ow_int_at(const OwView *view, int64_t i)
{
    return ow_load_int(view->type.dtype, view->data, i);
}

static inline double ow_float_at(const OwView *view, int64_t i)
{
    return ow_load_float(view->type.dtype, view->data, i);
}

/* The remainder that is never negative. */
static inline int64_t ow_wrap(int64_t index, int64_t period)
{
    return (index % period + period) % period;
}

/* Folds an index into [0, size) by mirroring it at the first and the last element. */
static inline int64_t ow_reflect(int64_t index, int64_t size)
{
    const int64_t period = MAX(2 * (size - 1), 1), phase = ow_wrap(index, period);
    return MIN(phase, period - phase);
}

/* Fails with "out of range" unless 0 <= length <= steps. */
bool ow_kernel_check_length(OwCall *call, int64_t length, int64_t steps);
/* False, with the fault set, once the run is cancelled. */
bool ow_kernel_may_go_on(OwCall *call);
/* An uncleared dense tensor in scratch memory. */
bool ow_kernel_new_view(OwCall *call, const OwType *type, OwView *view);

/* What an operator of one float gives for `x`, with its first and second attribute. */
double ow_apply_unary(OwOpId id, double x, double alpha, double beta);
/* y = a op b for a binary elementwise operator. `y` may be `a`. */
bool ow_combine(OwCall *call, OwOpId id, OwLane y, OwLane a, OwLane b, int64_t count);

G_END_DECLS

#endif
