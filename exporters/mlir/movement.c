/* Lowers the dense operators that make tensors, and that move elements by their position. */
#include "exporters/mlir/lower.h"

#include <string.h>

static OwScalar listed(OwMlir *m, const OwNode *node, size_t input, int i)
{
    const OwMlirTensor list = ow_mlir_input(m, node, input);
    return ow_mlir_element_at(m, &list, ow_mlir_index(m, i));
}

static OwMlirTensor lower_identity(OwMlir *m, const OwNode *node)
{
    return ow_mlir_input(m, node, 0);
}

static OwMlirTensor lower_shape(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0);
    const OwType *type = ow_mlir_result(node);
    const int64_t stated = ow_attrs_get_int(&node->attrs, "start");
    const int start = (int)CLAMP(stated < 0 ? stated + x.type.rank : stated, 0, x.type.rank);
    OwScalar sizes[OW_MAX_RANK];
    for (int i = 0; i < type->dims[0]; i++)
        sizes[i] = ow_mlir_cast(m, ow_mlir_dim(m, &x, start + i), OW_I64);
    return (OwMlirTensor){ow_mlir_op(m, "tensor.from_elements %s : %s",
                                     ow_mlir_join_scalars(m, sizes, (int)type->dims[0]),
                                     ow_mlir_type(m, type)),
                          *type};
}

static OwMlirTensor lower_size(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0);
    return ow_mlir_wrap(m, ow_mlir_count(m, &x, UINT32_MAX), OW_I64);
}

static OwMlirTensor lower_constant_of_shape(OwMlir *m, const OwNode *node)
{
    const OwType *type = ow_mlir_result(node);
    const OwTensor *value = ow_attrs_get_tensor(&node->attrs, "value");
    OwScalar sizes[OW_MAX_RANK];
    for (int axis = 0; axis < type->rank; axis++)
        sizes[axis] = listed(m, node, 0, axis);
    if (!value)
        return ow_mlir_filled(m, type, sizes, ow_mlir_number(m, type->dtype, 0));
    g_autoptr(OwTensor) scalar = ow_tensor_new_reshaped(value, 0, NULL);
    const OwMlirTensor constant = ow_mlir_constant(m, &scalar->view);
    return ow_mlir_filled(m, type, sizes, ow_mlir_extract(m, &constant, NULL));
}

static OwMlirTensor lower_range(OwMlir *m, const OwNode *node)
{
    const OwType *type = ow_mlir_result(node);
    OwScalar operands[4], at;
    for (size_t i = 0; i < 3; i++)
        operands[i] = ow_mlir_only_element(m, node->in[i], type->dtype, 0);
    const char *steps = ow_dtype_is_float(type->dtype) ? "max(cast(ceil(div(sub(b, a), c))), 0)"
                                                       : "max(cast(ceildiv(sub(b, a), c)), 0)";
    const OwScalar count = ow_mlir_formula(m, steps, operands, NULL, OW_INDEX);
    OwGeneric generic;
    ow_mlir_begin_tabulate(m, &generic, type, &count, &at);
    operands[3] = at;
    return ow_mlir_end(m, &generic,
                       ow_mlir_formula(m, "add(a, mul(cast(d), c))", operands, NULL, type->dtype));
}

static OwMlirTensor lower_eye_like(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0);
    const OwType *type = ow_mlir_result(node);
    OwScalar sizes[OW_MAX_RANK], at[3];
    OwGeneric generic;
    ow_mlir_dims(m, &x, sizes);
    ow_mlir_begin_tabulate(m, &generic, type, sizes, at);
    at[2] = ow_mlir_index(m, ow_attrs_get_int(&node->attrs, "k"));
    return ow_mlir_end(m, &generic,
                       ow_mlir_formula(m, "cast(eq(sub(b, a), c))", at, NULL, type->dtype));
}

static OwMlirTensor lower_trilu(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0);
    const OwScalar k = ow_mlir_only_element(m, ow_node_input(node, 1), OW_INDEX, 0);
    OwScalar sizes[OW_MAX_RANK], at[OW_MAX_RANK];
    OwGeneric generic;
    ow_mlir_dims(m, &x, sizes);
    ow_mlir_begin_tabulate(m, &generic, &x.type, sizes, at);
    const char *formula = ow_attrs_get_int(&node->attrs, "upper")
                              ? "select(le(c, sub(b, a)), d, 0)"
                              : "select(le(sub(b, a), c), d, 0)";
    return ow_mlir_end(m, &generic,
                       ow_mlir_compute(m, formula, at[x.type.rank - 2], at[x.type.rank - 1], k,
                                       ow_mlir_extract(m, &x, at)));
}

/* In the shape, 0 keeps a size and -1 takes what is left. */
void ow_mlir_reshaped_sizes(OwMlir *m, const OwNode *node, OwScalar *sizes)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0);
    const OwType *type = ow_mlir_result(node);
    OwScalar others = ow_mlir_index(m, 1);
    for (int axis = 0; axis < type->rank; axis++) {
        sizes[axis] = listed(m, node, 1, axis);
        if (axis < x.type.rank && !ow_attrs_get_int(&node->attrs, "allowzero"))
            sizes[axis] =
                ow_mlir_compute(m, "select(eq(a, 0), b, a)", sizes[axis], ow_mlir_dim(m, &x, axis));
        others = ow_mlir_compute(m, "mul(a, max(b, 1))", others, sizes[axis]);
    }
    const OwScalar rest = ow_mlir_compute(m, "div(a, b)", ow_mlir_count(m, &x, UINT32_MAX), others);
    for (int axis = 0; axis < type->rank; axis++)
        sizes[axis] = ow_mlir_compute(m, "select(lt(a, 0), b, a)", sizes[axis], rest);
}

static OwMlirTensor lower_reshape(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0);
    OwScalar sizes[OW_MAX_RANK] = {0};
    if (!ow_type_is_static(ow_mlir_result(node)))
        ow_mlir_reshaped_sizes(m, node, sizes);
    return ow_mlir_reshape(m, &x, ow_mlir_result(node), sizes);
}

static OwMlirTensor lower_flatten(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0);
    const uint32_t front = (1U << ow_mlir_axis(node, x.type.rank)) - 1;
    OwScalar sizes[2] = {ow_mlir_count(m, &x, front)};
    sizes[1] = ow_mlir_count(m, &x, ~front);
    return ow_mlir_reshape(m, &x, ow_mlir_result(node), sizes);
}

static OwMlirTensor lower_squeeze(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0);
    int64_t list[OW_MAX_INTS];
    int count = node->n_in > 1 ? ow_mlir_known_ints(m, node, 1, list) : 0;
    for (int axis = 0, none = count == 0; none && axis < x.type.rank; axis++) {
        if (x.type.dims[axis] == 1)
            list[count++] = axis;
    }
    if (count < 0)
        return (OwMlirTensor){0};
    return ow_mlir_drop_axes(m, &x, ow_mlir_axes(list, (size_t)count, x.type.rank),
                             ow_mlir_result(node));
}

static OwMlirTensor lower_unsqueeze(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0);
    const OwType *type = ow_mlir_result(node);
    int64_t list[OW_MAX_INTS];
    const int count = ow_mlir_known_ints(m, node, 1, list);
    if (count < 0)
        return (OwMlirTensor){0};
    const uint32_t added = ow_mlir_axes(list, (size_t)count, type->rank);
    OwScalar sizes[OW_MAX_RANK];
    for (int axis = 0, next = 0; axis < type->rank; axis++)
        sizes[axis] = added >> axis & 1 ? ow_mlir_index(m, 1) : ow_mlir_dim(m, &x, next++);
    return ow_mlir_reshape(m, &x, type, sizes);
}

void ow_mlir_permutation(const OwNode *node, int *sources)
{
    const int rank = ow_mlir_result(node)->rank;
    size_t count;
    const int64_t *perm = ow_attrs_get_ints(&node->attrs, "perm", &count);
    for (int axis = 0; axis < rank; axis++)
        sources[axis] = perm && count ? (int)(perm[axis] + rank) % rank : rank - 1 - axis;
}

static OwMlirTensor lower_transpose(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0);
    int sources[OW_MAX_RANK] = {0};
    OwScalar sizes[OW_MAX_RANK];
    OwGeneric generic = {.n_loops = x.type.rank, .start_map = ""};
    ow_mlir_permutation(node, sources);
    for (int axis = 0; axis < x.type.rank; axis++) {
        sizes[axis] = ow_mlir_dim(m, &x, sources[axis]);
        generic.start_map = ow_mlir_join(m, generic.start_map, ow_mlir_loops(m, sources[axis], 1));
    }
    generic.start = ow_mlir_empty(m, ow_mlir_result(node), sizes);
    ow_mlir_add_input(&generic, &x, ow_mlir_loops(m, 0, x.type.rank));
    ow_mlir_begin(m, &generic);
    return ow_mlir_end(m, &generic, generic.elements[0]);
}

static OwMlirTensor lower_expand(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0);
    const OwType *type = ow_mlir_result(node);
    const OwDim length = node->in[1]->fact.type.dims[0];
    if (!ow_dim_is_number(length))
        return ow_mlir_decline(m, "whose shape has an unknown length");
    OwScalar sizes[OW_MAX_RANK], at[OW_MAX_RANK];
    for (int axis = 0; axis < type->rank; axis++) {
        const int own = axis - (type->rank - x.type.rank),
                  place = axis - (type->rank - (int)length);
        sizes[axis] = place >= 0 ? listed(m, node, 1, place) : ow_mlir_index(m, 1);
        if (own >= 0)
            sizes[axis] =
                ow_mlir_compute(m, "select(eq(a, 1), b, a)", sizes[axis], ow_mlir_dim(m, &x, own));
    }
    OwGeneric generic;
    ow_mlir_begin_tabulate(m, &generic, type, sizes, at);
    return ow_mlir_end(m, &generic, ow_mlir_extract_broadcast(m, &x, at, type));
}

static OwMlirTensor lower_tile(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0);
    OwScalar own[OW_MAX_RANK], sizes[OW_MAX_RANK], at[OW_MAX_RANK];
    for (int axis = 0; axis < x.type.rank; axis++) {
        own[axis] = ow_mlir_dim(m, &x, axis);
        sizes[axis] = ow_mlir_compute(m, "mul(a, b)", own[axis], listed(m, node, 1, axis));
    }
    OwGeneric generic;
    ow_mlir_begin_tabulate(m, &generic, ow_mlir_result(node), sizes, at);
    for (int axis = 0; axis < x.type.rank; axis++)
        at[axis] = ow_mlir_compute(m, "rem(a, b)", at[axis], own[axis]);
    return ow_mlir_end(m, &generic, ow_mlir_extract(m, &x, at));
}

/* Along each axis for which it has a start, a slice takes every step-th element from there. */
typedef struct Slice {
    OwScalar starts[OW_MAX_RANK], steps[OW_MAX_RANK], sizes[OW_MAX_RANK];
} Slice;

static OwMlirTensor take_slice(OwMlir *m, const OwMlirTensor *x, const Slice *slice,
                               const OwType *type)
{
    OwScalar at[OW_MAX_RANK];
    OwGeneric generic;
    ow_mlir_begin_tabulate(m, &generic, type, slice->sizes, at);
    for (int axis = 0; axis < type->rank; axis++) {
        if (slice->starts[axis].name)
            at[axis] = ow_mlir_compute(m, "add(a, mul(b, c))", slice->starts[axis], at[axis],
                                       slice->steps[axis]);
    }
    return ow_mlir_end(m, &generic, ow_mlir_extract(m, x, at));
}

static OwMlirTensor lower_slice(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0);
    const OwDim count = node->in[1]->fact.type.dims[0];
    int64_t axes[OW_MAX_INTS], steps[OW_MAX_INTS];
    if (!ow_dim_is_number(count))
        return ow_mlir_decline(m, "along an unknown number of axes");
    for (int i = 0; i < OW_MAX_INTS; i++) {
        axes[i] = i;
        steps[i] = 1;
    }
    if ((ow_node_input(node, 3) && ow_mlir_known_ints(m, node, 3, axes) < 0) ||
        (ow_node_input(node, 4) && ow_mlir_known_ints(m, node, 4, steps) < 0))
        return (OwMlirTensor){0};
    Slice slice = {0};
    ow_mlir_dims(m, &x, slice.sizes);
    for (int i = 0; i < count; i++) {
        const int64_t axis = axes[i] < 0 ? axes[i] + x.type.rank : axes[i];
        const bool forwards = steps[i] > 0;
        const OwScalar size = slice.sizes[axis];
        slice.steps[axis] = ow_mlir_index(m, steps[i]);
        slice.starts[axis] = ow_mlir_compute(m,
                                             forwards ? "min(max(" OW_MLIR_WRAP ", 0), b)"
                                                      : "min(max(" OW_MLIR_WRAP ", 0), sub(b, 1))",
                                             listed(m, node, 1, i), size);
        const OwScalar end = ow_mlir_compute(m,
                                             forwards ? "min(max(" OW_MLIR_WRAP ", 0), b)"
                                                      : "min(max(" OW_MLIR_WRAP ", -1), sub(b, 1))",
                                             listed(m, node, 2, i), size);
        slice.sizes[axis] = ow_mlir_compute(m, "max(ceildiv(sub(a, b), c), 0)", end,
                                            slice.starts[axis], slice.steps[axis]);
    }
    return take_slice(m, &x, &slice, ow_mlir_result(node));
}

static OwMlirTensor lower_split(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0);
    const int axis = ow_mlir_axis(node, x.type.rank);
    Slice slice = {0};
    ow_mlir_dims(m, &x, slice.sizes);
    const OwScalar whole = slice.sizes[axis], parts = ow_mlir_index(m, (int64_t)node->n_out);
    slice.starts[axis] = ow_mlir_index(m, 0);
    slice.steps[axis] = ow_mlir_index(m, 1);
    for (size_t i = 0; i < node->n_out; i++) {
        slice.sizes[axis] = node->n_in > 1 ? listed(m, node, 1, (int)i)
                                           : ow_mlir_compute(m, "min(ceildiv(a, b), sub(a, c))",
                                                             whole, parts, slice.starts[axis]);
        const OwMlirTensor part = take_slice(m, &x, &slice, &node->out[i]->fact.type);
        ow_mlir_bind(m, node, i, &part);
        slice.starts[axis] = ow_mlir_compute(m, "add(a, b)", slice.starts[axis], slice.sizes[axis]);
    }
    return (OwMlirTensor){0};
}

OwMlirTensor ow_mlir_place(OwMlir *m, const OwMlirTensor *part, const OwMlirTensor *whole,
                           const OwScalar *offsets)
{
    const char *sizes = "", *steps = "";
    for (int axis = 0; axis < part->type.rank; axis++) {
        const OwDim size = part->type.dims[axis];
        sizes = ow_mlir_join(m, sizes,
                             ow_dim_is_number(size) ? ow_mlir_text(m, "%" G_GINT64_FORMAT, size)
                                                    : ow_mlir_dim(m, part, axis).name);
        steps = ow_mlir_join(m, steps, "1");
    }
    const char *from = ow_mlir_type(m, &part->type), *into = ow_mlir_type(m, &whole->type);
    return (OwMlirTensor){ow_mlir_op(m, "tensor.insert_slice %s into %s[%s] [%s] [%s] : %s into %s",
                                     part->name, whole->name,
                                     ow_mlir_join_scalars(m, offsets, part->type.rank), sizes,
                                     steps, from, into),
                          whole->type};
}

static OwMlirTensor lower_concat(OwMlir *m, const OwNode *node)
{
    const OwType *type = ow_mlir_result(node);
    const int axis = ow_mlir_axis(node, type->rank);
    const OwMlirTensor first = ow_mlir_input(m, node, 0);
    OwScalar sizes[OW_MAX_RANK], offsets[OW_MAX_RANK];
    ow_mlir_dims(m, &first, sizes);
    for (size_t i = 1; i < node->n_in && !ow_dim_is_number(type->dims[axis]); i++) {
        const OwMlirTensor part = ow_mlir_input(m, node, i);
        sizes[axis] = ow_mlir_compute(m, "add(a, b)", sizes[axis], ow_mlir_dim(m, &part, axis));
    }
    for (int other = 0; other < OW_MAX_RANK; other++)
        offsets[other] = ow_mlir_index(m, 0);
    OwMlirTensor whole = ow_mlir_empty(m, type, sizes);
    for (size_t i = 0; i < node->n_in; i++) {
        const OwMlirTensor part = ow_mlir_input(m, node, i);
        whole = ow_mlir_place(m, &part, &whole, offsets);
        offsets[axis] = ow_mlir_compute(m, "add(a, b)", offsets[axis], ow_mlir_dim(m, &part, axis));
    }
    return whole;
}

static OwMlirTensor lower_pad(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0);
    const int rank = x.type.rank;
    int64_t pads[OW_MAX_INTS];
    if (strcmp(ow_attrs_get_string(&node->attrs, "mode"), "constant") != 0 || node->n_in > 3)
        return ow_mlir_decline(m, "with axes, or in another mode than 'constant'");
    if (ow_mlir_known_ints(m, node, 1, pads) != 2 * rank)
        return (OwMlirTensor){0};
    OwScalar sizes[OW_MAX_RANK], offsets[OW_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        if (pads[axis] < 0 || pads[rank + axis] < 0)
            return ow_mlir_decline(m, "with negative pads");
        offsets[axis] = ow_mlir_index(m, pads[axis]);
        sizes[axis] = ow_mlir_compute(m, "add(add(a, b), c)", ow_mlir_dim(m, &x, axis),
                                      offsets[axis], ow_mlir_index(m, pads[rank + axis]));
    }
    const OwScalar value = ow_mlir_only_element(m, ow_node_input(node, 2), x.type.dtype, 0);
    const OwMlirTensor whole = ow_mlir_filled(m, ow_mlir_result(node), sizes, value);
    return ow_mlir_place(m, &x, &whole, offsets);
}

OwLowering *const ow_mlir_movement_ops[OW_N_OPS] = {
    [OW_OP_CONCAT] = lower_concat,   [OW_OP_CONSTANT_OF_SHAPE] = lower_constant_of_shape,
    [OW_OP_EXPAND] = lower_expand,   [OW_OP_EYE_LIKE] = lower_eye_like,
    [OW_OP_FLATTEN] = lower_flatten, [OW_OP_IDENTITY] = lower_identity,
    [OW_OP_PAD] = lower_pad,         [OW_OP_RANGE] = lower_range,
    [OW_OP_RESHAPE] = lower_reshape, [OW_OP_SHAPE] = lower_shape,
    [OW_OP_SIZE] = lower_size,       [OW_OP_SLICE] = lower_slice,
    [OW_OP_SPLIT] = lower_split,     [OW_OP_SQUEEZE] = lower_squeeze,
    [OW_OP_TILE] = lower_tile,       [OW_OP_TRANSPOSE] = lower_transpose,
    [OW_OP_TRILU] = lower_trilu,     [OW_OP_UNSQUEEZE] = lower_unsqueeze,
};
