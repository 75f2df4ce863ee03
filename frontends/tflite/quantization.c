/* Quantised tensors, whose codes stand for scale * (code - zero point). */
#include "frontends/tflite/reader.h"

#include <inttypes.h>

typedef struct Grid {
    OwDtype dtype;
    OwVector scales, zeros;
    int64_t axis;     /* That they run along, if there are several. */
    bool has_details; /* It is quantised in blocks, or in some custom way. */
} Grid;

static Grid get_grid(OwTable tensor)
{
    const OwTable table = ow_table_get_table(tensor, TENSOR_QUANTIZATION, "a quantisation");
    return (Grid){ow_tflite_get_dtype(tensor),
                  ow_table_get_vector(table, QUANTIZATION_SCALES, OW_F32, "a scale"),
                  ow_table_get_vector(table, QUANTIZATION_ZEROS, OW_I64, "a zero point"),
                  ow_table_get_int(table, QUANTIZATION_AXIS, OW_I32),
                  ow_table_get_int(table, QUANTIZATION_DETAILS_KIND, OW_U8) != 0};
}

/* One zero point may serve all scales, and none stands for 0. */
static int64_t get_zero(const Grid *grid, size_t index)
{
    const size_t count = grid->zeros.count;
    return count ? ow_vector_get_int(grid->zeros, count == 1 ? 0 : index) : 0;
}

bool ow_tflite_is_quantized(OwTable tensor)
{
    const Grid grid = get_grid(tensor);
    if (grid.dtype == OW_DTYPE_UNKNOWN || grid.dtype == OW_BOOL || ow_dtype_is_float(grid.dtype))
        return false;
    return grid.has_details || grid.scales.count > 1 ||
           (grid.scales.count == 1 && ow_vector_get_float(grid.scales, 0) != 0);
}

bool ow_tflite_share_grid(OwTable a, OwTable b)
{
    const Grid p = get_grid(a), q = get_grid(b);
    return p.dtype == q.dtype && p.scales.count == 1 && q.scales.count == 1 &&
           ow_vector_get_float(p.scales, 0) == ow_vector_get_float(q.scales, 0) &&
           get_zero(&p, 0) == get_zero(&q, 0);
}

/* Checks the grid against the tensor, and gives the type of its scales: a scalar, or a vector. */
static bool fit_grid(Grid *grid, OwTable tensor, OwType *type, OwError **error)
{
    OwType own;
    if (!ow_tflite_read_type(tensor, &own, error))
        return false;
    const OwDim count = (OwDim)grid->scales.count;
    /* Old converters give a bias the axis of its weight. */
    grid->axis = count > 1 && own.rank != 1 ? grid->axis : 0;
    if (count > 1 && own.rank > 0 &&
        (grid->axis < 0 || grid->axis >= own.rank || !ow_dims_agree(own.dims[grid->axis], count)))
        return ow_fail(error, OW_ERROR_FORMAT,
                       "its %" PRId64 " scales do not fit axis %" PRId64 "; the file is damaged",
                       count, grid->axis);
    *type = ow_type_dense(OW_F32, count > 1, &count);
    return true;
}

static bool add_parameters(OwGraph *graph, const Grid *grid, OwType type, OwValue **values,
                           OwError **error)
{
    g_autoptr(OwTensor) scales = ow_tensor_new(&type, 0, NULL, error);
    const OwDtype dtype = grid->dtype;
    type.dtype = dtype;
    g_autoptr(OwTensor) zeros = scales ? ow_tensor_new(&type, 0, NULL, error) : NULL;
    if (!zeros)
        return false;
    for (int64_t i = 0; i < scales->view.count; i++) {
        const int64_t zero = get_zero(grid, (size_t)i);
        ow_store_float(OW_F32, scales->view.data, i, ow_vector_get_float(grid->scales, (size_t)i));
        ow_store_int(dtype, zeros->view.data, i, zero);
        if (ow_load_int(dtype, zeros->view.data, i) != zero)
            return ow_fail(error, OW_ERROR_FORMAT,
                           "its zero point %" PRId64 " is no %s; the file is damaged", zero,
                           ow_dtype_name(dtype));
    }
    values[0] = ow_graph_add_constant(graph, scales);
    values[1] = ow_graph_add_constant(graph, zeros);
    return true;
}

static OwValue *convert(OwGraph *graph, OwTable tensor, Grid grid, const char *op, OwValue *x,
                        OwError **error)
{
    g_auto(OwAttrs) attrs = {0};
    OwValue *inputs[3] = {x};
    OwType type;
    if (grid.has_details) {
        op = TFLITE_PREFIX "BLOCKWISE_OR_CUSTOM_QUANTIZATION";
    } else {
        if (!fit_grid(&grid, tensor, &type, error) ||
            !add_parameters(graph, &grid, type, inputs + 1, error))
            return NULL;
        ow_attrs_set_int(&attrs, "axis", type.rank > 0 ? grid.axis : 1);
    }
    const OwNode *node = ow_tflite_add_node(graph, op, inputs, inputs[1] ? 3 : 1, &attrs, 1, error);
    return node ? node->out[0] : NULL;
}

static OwValue *clip_to_nibbles(OwGraph *graph, OwDtype dtype, OwValue *codes, OwError **error)
{
    const int lowest = dtype == OW_I8 ? -8 : 0;
    g_autoptr(OwTensor) low = ow_tensor_new_scalar(dtype, lowest);
    g_autoptr(OwTensor) high = ow_tensor_new_scalar(dtype, lowest + 15);
    OwValue *inputs[] = {codes, ow_graph_add_constant(graph, low),
                         ow_graph_add_constant(graph, high)};
    return ow_graph_add_op(graph, OW_OP_CLIP, inputs, G_N_ELEMENTS(inputs), NULL, error);
}

OwValue *ow_tflite_quantize(OwGraph *graph, OwTable tensor, OwValue *real, OwError **error)
{
    const Grid grid = get_grid(tensor);
    OwValue *codes = convert(graph, tensor, grid, "QuantizeLinear", real, error);
    return codes && ow_tflite_has_nibbles(tensor) ? clip_to_nibbles(graph, grid.dtype, codes, error)
                                                  : codes;
}

OwValue *ow_tflite_dequantize(OwGraph *graph, OwTable tensor, OwValue *codes, OwError **error)
{
    /* Wide codes are biases, which take no less room than their floats, so a rule folds them. */
    const bool is_wide = ow_dtype_size(ow_tflite_get_dtype(tensor)) >= sizeof(float);
    return convert(graph, tensor, get_grid(tensor),
                   is_wide ? TFLITE_PREFIX "WIDE_CODES" : "DequantizeLinear", codes, error);
}

bool ow_tflite_may_be_signed(OwTable tensor)
{
    const Grid grid = get_grid(tensor);
    return grid.dtype == OW_U8 && !ow_tflite_has_nibbles(tensor) &&
           ow_tflite_is_quantized(tensor) && get_zero(&grid, 0) == 0;
}

OwValue *ow_tflite_dequantize_signed(OwGraph *graph, OwTable tensor, OwValue *codes,
                                     OwError **error)
{
    Grid grid = get_grid(tensor);
    grid.dtype = OW_I8;
    g_auto(OwAttrs) attrs = {0};
    ow_attrs_set_int(&attrs, "to", grid.dtype);
    OwValue *same_bits = ow_graph_add_op(graph, OW_OP_CAST, &codes, 1, &attrs, error);
    return same_bits ? convert(graph, tensor, grid, "DequantizeLinear", same_bits, error) : NULL;
}
