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

/* The elementwise operators and the reductions are found by their traits. */
static const OwKernel dense_kernels[OW_N_OPS] = {
    [OW_OP_CAST] = ow_reference_cast,
    [OW_OP_CLIP] = ow_reference_clip,
    [OW_OP_WHERE] = ow_reference_where,

    [OW_OP_SHAPE] = ow_reference_shape,
    [OW_OP_SIZE] = ow_reference_size,
    [OW_OP_CONSTANT_OF_SHAPE] = ow_reference_constant_of_shape,
    [OW_OP_EYE_LIKE] = ow_reference_eye_like,
    [OW_OP_RANGE] = ow_reference_range,
    [OW_OP_TRANSPOSE] = ow_reference_transpose,
    [OW_OP_EXPAND] = ow_reference_expand,
    [OW_OP_TILE] = ow_reference_tile,
    [OW_OP_SLICE] = ow_reference_slice,
    [OW_OP_CONCAT] = ow_reference_concat,
    [OW_OP_SPLIT] = ow_reference_split,
    [OW_OP_PAD] = ow_reference_pad,
    [OW_OP_TRILU] = ow_reference_trilu,
    [OW_OP_REVERSE_SEQUENCE] = ow_reference_reverse_sequence,

    [OW_OP_GATHER] = ow_reference_gather,
    [OW_OP_GATHER_ELEMENTS] = ow_reference_index_elements,
    [OW_OP_SCATTER_ELEMENTS] = ow_reference_index_elements,
    [OW_OP_GATHER_ND] = ow_reference_index_slices,
    [OW_OP_SCATTER_ND] = ow_reference_index_slices,
    [OW_OP_ONE_HOT] = ow_reference_one_hot,

    [OW_OP_NON_ZERO] = ow_reference_non_zero,
    [OW_OP_COMPRESS] = ow_reference_compress,
    [OW_OP_TOP_K] = ow_reference_top_k,
    [OW_OP_UNIQUE] = ow_reference_unique,
    [OW_OP_NON_MAX_SUPPRESSION] = ow_reference_non_max_suppression,

    [OW_OP_ARG_MAX] = ow_reference_arg_extremum,
    [OW_OP_ARG_MIN] = ow_reference_arg_extremum,
    [OW_OP_CUM_SUM] = ow_reference_cum_sum,
    [OW_OP_SOFTMAX] = ow_reference_softmax,
    [OW_OP_LOG_SOFTMAX] = ow_reference_softmax,
    [OW_OP_LAYER_NORMALIZATION] = ow_reference_layer_normalization,
    [OW_OP_BATCH_NORMALIZATION] = ow_reference_batch_normalization,
    [OW_OP_LRN] = ow_reference_lrn,

    [OW_OP_MATMUL] = ow_reference_matmul,
    [OW_OP_MATMUL_INTEGER] = ow_reference_matmul_integer,
    [OW_OP_GEMM] = ow_reference_gemm,
    [OW_OP_EINSUM] = ow_reference_einsum,
    [OW_OP_DET] = ow_reference_det,

    [OW_OP_CONV] = ow_reference_conv,
    [OW_OP_CONV_INTEGER] = ow_reference_conv_integer,
    [OW_OP_CONV_TRANSPOSE] = ow_reference_conv_transpose,
    [OW_OP_COL2IM] = ow_reference_col2im,
    [OW_OP_MAX_POOL] = ow_reference_pool,
    [OW_OP_AVERAGE_POOL] = ow_reference_pool,
    [OW_OP_LP_POOL] = ow_reference_pool,
    [OW_OP_MAX_UNPOOL] = ow_reference_max_unpool,

    [OW_OP_RESIZE] = ow_reference_resize,
    [OW_OP_GRID_SAMPLE] = ow_reference_grid_sample,
    [OW_OP_ROI_ALIGN] = ow_reference_roi_align,

    [OW_OP_RNN] = ow_reference_recurrent,
    [OW_OP_GRU] = ow_reference_recurrent,
    [OW_OP_LSTM] = ow_reference_recurrent,

    [OW_OP_QUANTIZE_LINEAR] = ow_reference_quantize,
    [OW_OP_DEQUANTIZE_LINEAR] = ow_reference_quantize,
    [OW_OP_DYNAMIC_QUANTIZE_LINEAR] = ow_reference_dynamic_quantize,
};

static OwKernel find_kernel(const OwOp *op)
{
    if (dense_kernels[op->id])
        return dense_kernels[op->id];
    if (op->traits & OW_TRAIT_ELEMENTWISE)
        return ow_op_max_inputs(op) == 1 ? ow_reference_unary : ow_reference_binary;
    if (op->traits & OW_TRAIT_REDUCTION)
        return ow_reference_reduce;
    return ow_reference_sparse_kernels[op->id];
}

/* Whether the kernel allocates results, because only the data tell their sizes. */
static bool sizes_its_results(OwOpId id)
{
    return id == OW_OP_NON_ZERO || id == OW_OP_COMPRESS || id == OW_OP_UNIQUE ||
           id == OW_OP_NON_MAX_SUPPRESSION || id == OW_OP_SPLIT;
}

/* An empty tensor takes no memory, so nothing else bounds its other sizes, and so its strides. */
static bool has_strides(const OwType *type)
{
    int64_t product = 1;
    for (int i = 0; i < type->rank; i++)
        if (__builtin_mul_overflow(product, MAX(type->dims[i], 1), &product))
            return false;
    return product < INT64_C(1) << 56;
}

static bool run_dense(const OwOp *op, OwCall *call)
{
    for (size_t i = 0; i < call->node->n_outputs; i++) {
        const OwType *type = &call->outputs[i].type;
        if (!has_strides(type) || (!ow_type_is_static(type) && !sizes_its_results(op->id)))
            return ow_kernel_fail(call, OW_ERROR_LIMIT, "the result is too large");
    }
    for (size_t i = 0; i < call->node->n_inputs; i++)
        if (call->inputs[i] && !has_strides(&call->inputs[i]->type))
            return ow_kernel_fail(call, OW_ERROR_LIMIT, "input %zu is too large", i + 1);
    return find_kernel(op)(call, op->id);
}

static bool supports(const OwNodeInfo *node)
{
    const OwOp *op = ow_op_find(node->op);
    return op && find_kernel(op);
}

static bool prepare(const OwNodeInfo *node, void **state, OwFault *fault G_GNUC_UNUSED)
{
    *state = (void *)ow_op_find(node->op);
    return true;
}

static bool run(const void *state, OwCall *call)
{
    const OwOp *op = state;
    if (ow_reference_sparse_kernels[op->id] || (op->traits & OW_TRAIT_SPARSE))
        return find_kernel(op)(call, op->id);
    return run_dense(op, call);
}

const OwBackend ow_reference_backend = {
    .abi = OW_BACKEND_ABI,
    .name = "reference",
    .supports = supports,
    .prepare = prepare,
    .run = run,
};
