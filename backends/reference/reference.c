/* The reference backend: its table of kernels, and the checks that come before each. */
#include "backends/reference/reference.h"

#include "backends/reference/dense.h"

#include <stdarg.h>

bool ow_kernel_fail(OwCall *call, OwErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    call->fault->code = code;
    g_vsnprintf(call->fault->message, sizeof call->fault->message, format, arguments);
    va_end(arguments);
    return false;
}

bool ow_kernel_wrap_index(OwCall *call, int64_t *index, int64_t size)
{
    if (*index < -size || *index >= size)
        return ow_kernel_fail(call, OW_ERROR_RUN,
                              "index %" G_GINT64_FORMAT
                              " is out of range for an axis of size %" G_GINT64_FORMAT,
                              *index, size);
    *index += *index < 0 ? size : 0;
    return true;
}

bool ow_kernel_check_length(OwCall *call, int64_t length, int64_t steps)
{
    return (length >= 0 && length <= steps) ||
           ow_kernel_fail(call, OW_ERROR_RUN,
                          "length %" G_GINT64_FORMAT " is out of range for %" G_GINT64_FORMAT
                          " steps",
                          length, steps);
}

bool ow_kernel_may_go_on(OwCall *call)
{
    return !call->cancelled(call) || ow_kernel_fail(call, OW_ERROR_CANCELLED, "cancelled");
}

bool ow_kernel_new_view(OwCall *call, const OwType *type, OwView *view)
{
    *view = (OwView){.type = *type, .count = ow_type_count(type)};
    view->data = call->alloc_scratch(call, (size_t)view->count, ow_dtype_size(type->dtype));
    return view->data != NULL;
}

bool ow_reference_none(OwCall *call G_GNUC_UNUSED, OwOpId id G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

static const OwKernel kernels[OW_N_OPS] = {
#define OW_OP(id, name, inputs, fewest, most, traits, infer, kernel, ...) [OW_OP_##id] = (kernel),
#include "ir/ops.def"
#undef OW_OP
};

static bool supports(const OwNodeInfo *node)
{
    const OwOp *op = ow_op_find(node->op);
    return op && kernels[op->id] != ow_reference_none;
}

static bool prepare(const OwNodeInfo *node, void **state, OwFault *fault G_GNUC_UNUSED)
{
    *state = (void *)ow_op_find(node->op);
    return true;
}

static bool run(const void *state, OwCall *call)
{
    const OwOp *op = state;
    return kernels[op->id](call, op->id);
}

const OwBackend ow_reference_backend = {
    .abi = OW_BACKEND_ABI,
    .name = "reference",
    .supports = supports,
    .prepare = prepare,
    .run = run,
};
