/* Finding a model's weights and the products that read them, and moving them to and from matrices.
 */
#include "api/prune/weights.h"

#include "api/labels.h"
#include "ir/geometry.h"

#include <math.h>
#include <string.h>

static void add_axis(OwAxes *axes, int axis)
{
    axes->items[axes->count++] = axis;
}

static bool has_axis(const OwAxes *axes, int axis)
{
    for (int i = 0; i < axes->count; i++) {
        if (axes->items[i] == axis)
            return true;
    }
    return false;
}

/* For MatMul and Gemm: the axis of an operand that is summed over, counted from its end. */
static int summed_axis(const OwNode *node, size_t side)
{
    const bool turned = ow_attrs_get_int(&node->attrs, side == 0 ? "transA" : "transB");
    return (side == 0) != turned ? -1 : -2;
}

static void describe_matmul(OwProduct *product, size_t side, const OwType *type)
{
    add_axis(&product->weight_axes, type->rank + summed_axis(product->node, side));
    add_axis(&product->input_axes, summed_axis(product->node, 1 - side));
    for (int axis = 0; axis < type->rank - 2; axis++)
        product->groups *= type->dims[axis];
}

static void describe_conv(OwProduct *product, const OwType *type)
{
    for (int axis = 2; axis < type->rank; axis++)
        add_axis(&product->weight_axes, axis);
    add_axis(&product->weight_axes, 1);
    product->groups = ow_attrs_get_int(&product->node->attrs, "group");
}

static bool describe_einsum(OwProduct *product, size_t side, const OwType *type)
{
    const OwNode *node = product->node;
    const OwType *input = &product->input->fact.type;
    const OwType *const types[] = {side == 0 ? type : input, side == 0 ? input : type};
    OwEinsum einsum;
    if (node->n_in != 2 || input->rank == OW_RANK_UNKNOWN ||
        !ow_einsum_init(&einsum, node->graph->model->symbols,
                        ow_attrs_get_string(&node->attrs, "equation"), types, 2, NULL))
        return false;
    const OwEinsumTerm *own = &einsum.inputs[side], *other = &einsum.inputs[1 - side];
    if (__builtin_popcountll(ow_einsum_labels(own)) != own->rank ||
        __builtin_popcountll(ow_einsum_labels(other)) != other->rank)
        return false;
    for (int axis = 0; axis < own->rank; axis++) {
        const uint8_t *shared = memchr(other->labels, own->labels[axis], other->rank);
        if (shared && ow_einsum_labels(&einsum.result) >> *shared & 1) {
            product->groups *= type->dims[axis];
        } else if (shared) {
            add_axis(&product->weight_axes, axis);
            add_axis(&product->input_axes, (int)(shared - other->labels) - other->rank);
        }
    }
    return product->weight_axes.count > 0;
}

/* False unless `node` is a product that has a sparse form for a constant as its input `side`. */
static bool describe_product(OwProduct *product, const OwNode *node, size_t side)
{
    const OwType *type = &node->in[side]->fact.type;
    if (side > 1 || !ow_node_input(node, 1 - side) || type->rank < 2 || ow_type_count(type) <= 0)
        return false;
    *product = (OwProduct){.node = node, .input = node->in[1 - side], .groups = 1};
    switch (node->op->id) {
    case OW_OP_MATMUL:
    case OW_OP_GEMM:
        describe_matmul(product, side, type);
        return true;
    case OW_OP_CONV:
        describe_conv(product, type);
        return side == 1;
    case OW_OP_EINSUM:
        return describe_einsum(product, side, type);
    default:
        return false;
    }
}

/* A table that no product reads has a row for each element of its first axis. */
static void choose_layout(OwWeight *weight)
{
    const OwType *type = &weight->value->fact.type;
    if (weight->products->len)
        weight->column_axes = ow_weight_get_product(weight, 0)->weight_axes;
    for (int axis = 1; axis < type->rank && !weight->products->len; axis++)
        add_axis(&weight->column_axes, axis);
    weight->rows = weight->columns = 1;
    for (int axis = 0; axis < type->rank && !ow_type_is_sparse(type); axis++) {
        int64_t *size = has_axis(&weight->column_axes, axis) ? &weight->columns : &weight->rows;
        *size = ow_dim_mul(NULL, *size, type->dims[axis]);
    }
}

static OwWeight *weight_new(const OwValue *value)
{
    OwWeight *weight = g_new0(OwWeight, 1);
    weight->value = value;
    weight->label = ow_weight_make_label(value);
    weight->products = g_array_new(FALSE, FALSE, sizeof(OwProduct));
    return weight;
}

static void weight_free(void *data)
{
    OwWeight *weight = data;
    g_array_unref(weight->products);
    g_free(weight->label);
    g_free(weight->left_because);
    g_free(weight);
}

GPtrArray *ow_model_list_weights(const OwModel *model)
{
    GPtrArray *weights = g_ptr_array_new_with_free_func(weight_free);
    g_autofree OwWeight **by_id = g_new0(OwWeight *, model->n_values + 1);
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    for (size_t i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        for (size_t side = 0; side < node->n_in; side++) {
            const OwValue *value = node->in[side];
            if (!ow_value_is_op(value, OW_OP_CONSTANT))
                continue;
            OwProduct product;
            const bool multiplies = describe_product(&product, node, side);
            if (!by_id[value->id] && (multiplies || ow_value_is_weight(value)))
                g_ptr_array_add(weights, by_id[value->id] = weight_new(value));
            if (multiplies)
                g_array_append_val(by_id[value->id]->products, product);
        }
    }
    for (size_t i = 0; i < weights->len; i++)
        choose_layout(weights->pdata[i]);
    return weights;
}

bool ow_weight_has_one_layout(const OwWeight *weight)
{
    for (size_t i = 1; i < weight->products->len; i++) {
        const OwProduct *product = ow_weight_get_product(weight, i);
        if (memcmp(&product->weight_axes, &weight->column_axes, sizeof(OwAxes)) != 0 ||
            product->groups != ow_weight_get_product(weight, 0)->groups)
            return false;
    }
    return true;
}

/* The offset of each combination of indices along `axes`, in row-major order. */
static int64_t *list_offsets(const OwType *type, const OwAxes *axes, int64_t *count,
                             OwError **error)
{
    *count = 1;
    for (int i = 0; i < axes->count; i++)
        *count *= type->dims[axes->items[i]];
    int64_t *offsets = ow_try_alloc0(*count, sizeof *offsets, error);
    int64_t done = 1;
    for (int i = axes->count; offsets && i-- > 0;) {
        const int axis = axes->items[i];
        const int64_t stride = ow_dim_product(NULL, type->dims + axis + 1, type->rank - axis - 1);
        for (int64_t at = done; at < done * type->dims[axis]; at++)
            offsets[at] = offsets[at - done] + stride;
        done *= type->dims[axis];
    }
    return offsets;
}

bool ow_layout_init(OwLayout *layout, const OwType *type, const OwAxes *column_axes,
                    OwError **error)
{
    g_assert(ow_type_count(type) > 0);
    OwAxes row_axes = {0};
    for (int axis = 0; axis < type->rank; axis++) {
        if (!has_axis(column_axes, axis))
            add_axis(&row_axes, axis);
    }
    layout->row_offsets = list_offsets(type, &row_axes, &layout->rows, error);
    layout->column_offsets =
        layout->row_offsets ? list_offsets(type, column_axes, &layout->columns, error) : NULL;
    return layout->column_offsets != NULL;
}

void ow_layout_clear(OwLayout *layout)
{
    g_free(layout->row_offsets);
    g_free(layout->column_offsets);
}

float *ow_weight_read(const OwWeight *weight, OwError **error)
{
    const OwView *view = &ow_weight_get_tensor(weight)->view;
    g_auto(OwLayout) layout = {0};
    if (!ow_layout_init(&layout, &view->type, &weight->column_axes, error))
        return NULL;
    float *matrix = ow_try_alloc(view->count, sizeof *matrix, error);
    for (int64_t r = 0; matrix && r < layout.rows; r++) {
        for (int64_t c = 0; c < layout.columns; c++)
            matrix[r * layout.columns + c] = (float)ow_load_float(
                view->type.dtype, view->data, layout.row_offsets[r] + layout.column_offsets[c]);
    }
    return matrix;
}

OwTensor *ow_weight_write(const OwWeight *weight, const bool *kept, const float *values,
                          OwError **error)
{
    const OwView *view = &ow_weight_get_tensor(weight)->view;
    g_auto(OwLayout) layout = {0};
    if (!ow_layout_init(&layout, &view->type, &weight->column_axes, error))
        return NULL;
    OwTensor *tensor = ow_tensor_new(&view->type, 0, NULL, error);
    if (!tensor)
        return NULL;
    memcpy(tensor->view.data, view->data, ow_view_bytes(view));
    for (int64_t r = 0, i = 0; r < layout.rows; r++) {
        for (int64_t c = 0; c < layout.columns; c++, i++) {
            if (values || !kept[i])
                ow_store_float(view->type.dtype, tensor->view.data,
                               layout.row_offsets[r] + layout.column_offsets[c],
                               kept[i] ? (double)values[i] : 0);
        }
    }
    return tensor;
}

bool ow_view_is_finite(const OwView *view)
{
    for (int64_t i = 0; i < view->count; i++) {
        if (!isfinite(ow_load_float(view->type.dtype, view->data, i)))
            return false;
    }
    return true;
}

OwValue **ow_model_index_values(const OwModel *model)
{
    OwValue **values = g_new0(OwValue *, model->n_values + 1);
    for (size_t i = 0; i < model->graph->arguments->len; i++) {
        OwValue *argument = model->graph->arguments->pdata[i];
        values[argument->id] = argument;
    }
    for (const OwNode *node = model->graph->first; node; node = node->next) {
        for (size_t i = 0; i < node->n_out; i++)
            values[node->out[i]->id] = node->out[i];
    }
    return values;
}
