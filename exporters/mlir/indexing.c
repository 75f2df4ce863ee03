/* Lowers the dense operators that move elements by indices. */
#include "exporters/mlir/lower.h"

#include <string.h>

static OwScalar read_index(OwMlir *m, const OwMlirTensor *indices, const OwScalar *at,
                           OwScalar size)
{
    return ow_mlir_compute(m, OW_MLIR_WRAP,
                           ow_mlir_cast(m, ow_mlir_extract(m, indices, at), OW_INDEX), size);
}

static OwMlirTensor lower_gather(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0), indices = ow_mlir_input(m, node, 1);
    const int axis = ow_mlir_axis(node, x.type.rank), added = indices.type.rank - 1;
    OwScalar own[OW_MAX_RANK], sizes[OW_MAX_RANK], at[OW_MAX_RANK], from[OW_MAX_RANK];
    ow_mlir_dims(m, &x, own);
    ow_mlir_dims(m, &indices, sizes + axis);
    for (int other = 0; other < x.type.rank; other++) {
        if (other != axis)
            sizes[other < axis ? other : other + added] = own[other];
    }
    OwGeneric generic;
    ow_mlir_begin_tabulate(m, &generic, ow_mlir_result(node), sizes, at);
    for (int other = 0; other < x.type.rank; other++)
        from[other] = other == axis ? read_index(m, &indices, at + axis, own[axis])
                                    : at[other < axis ? other : other + added];
    return ow_mlir_end(m, &generic, ow_mlir_extract(m, &x, from));
}

static OwMlirTensor lower_gather_elements(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0), indices = ow_mlir_input(m, node, 1);
    const int axis = ow_mlir_axis(node, x.type.rank);
    const OwScalar size = ow_mlir_dim(m, &x, axis);
    OwScalar sizes[OW_MAX_RANK], at[OW_MAX_RANK];
    OwGeneric generic;
    ow_mlir_dims(m, &indices, sizes);
    ow_mlir_begin_tabulate(m, &generic, ow_mlir_result(node), sizes, at);
    at[axis] = read_index(m, &indices, at, size);
    return ow_mlir_end(m, &generic, ow_mlir_extract(m, &x, at));
}

static OwMlirTensor lower_scatter_elements(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor indices = ow_mlir_input(m, node, 1), updates = ow_mlir_input(m, node, 2);
    OwMlirTensor result = ow_mlir_input(m, node, 0);
    const int rank = result.type.rank, axis = ow_mlir_axis(node, rank);
    const char *reduction = ow_attrs_get_string(&node->attrs, "reduction");
    const OwScalar size = ow_mlir_dim(m, &result, axis);
    OwMlirFor loops[OW_MAX_RANK];
    OwScalar at[OW_MAX_RANK];
    for (int depth = 0; depth < rank; depth++) {
        loops[depth] = ow_mlir_begin_for(m, ow_mlir_dim(m, &indices, depth), &result);
        at[depth] = loops[depth].index;
        result = loops[depth].current;
    }
    OwScalar value = ow_mlir_extract(m, &updates, at);
    at[axis] = read_index(m, &indices, at, size);
    if (strcmp(reduction, "none") != 0)
        value = ow_mlir_compute(m, ow_mlir_text(m, "%s(a, b)", reduction),
                                ow_mlir_extract(m, &result, at), value);
    result = ow_mlir_insert(m, value, &result, at);
    for (int depth = rank - 1; depth >= 0; depth--)
        result = ow_mlir_end_for(m, &loops[depth], &result);
    return result;
}

static OwMlirTensor lower_gather_nd(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0), indices = ow_mlir_input(m, node, 1);
    const int batches = (int)ow_attrs_get_int(&node->attrs, "batch_dims");
    const int lead = indices.type.rank - 1;
    if (!ow_dim_is_number(indices.type.dims[lead]))
        return ow_mlir_decline(m, "whose indices have an unknown length");
    const int tail = batches + (int)indices.type.dims[lead];
    OwScalar own[OW_MAX_RANK], sizes[OW_MAX_RANK], at[OW_MAX_RANK], from[OW_MAX_RANK];
    ow_mlir_dims(m, &x, own);
    ow_mlir_dims(m, &indices, sizes);
    for (int axis = tail; axis < x.type.rank; axis++)
        sizes[lead + axis - tail] = own[axis];
    OwGeneric generic;
    ow_mlir_begin_tabulate(m, &generic, ow_mlir_result(node), sizes, at);
    memcpy(from, at, (size_t)batches * sizeof *at);
    for (int axis = tail; axis < x.type.rank; axis++)
        from[axis] = at[lead + axis - tail];
    for (int axis = batches; axis < tail; axis++) {
        at[lead] = ow_mlir_index(m, axis - batches);
        from[axis] = read_index(m, &indices, at, own[axis]);
    }
    return ow_mlir_end(m, &generic, ow_mlir_extract(m, &x, from));
}

static OwMlirTensor lower_one_hot(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor indices = ow_mlir_input(m, node, 0), values = ow_mlir_input(m, node, 2);
    const OwType *type = ow_mlir_result(node);
    const int axis = ow_mlir_axis(node, type->rank);
    const OwScalar depth = ow_mlir_only_element(m, node->in[1], OW_INDEX, 0);
    OwScalar sizes[OW_MAX_RANK], at[OW_MAX_RANK];
    for (int i = 0; i < type->rank; i++)
        sizes[i] = i == axis ? depth : ow_mlir_dim(m, &indices, i - (i > axis));
    OwGeneric generic;
    ow_mlir_begin_tabulate(m, &generic, type, sizes, at);
    const OwScalar place = at[axis];
    memmove(at + axis, at + axis + 1, (size_t)(type->rank - axis - 1) * sizeof *at);
    const OwScalar choice =
        ow_mlir_compute(m, "select(eq(a, b), 1, 0)", place, read_index(m, &indices, at, depth));
    return ow_mlir_end(m, &generic, ow_mlir_extract(m, &values, &choice));
}

OwLowering *const ow_mlir_indexing_ops[OW_N_OPS] = {
    [OW_OP_GATHER] = lower_gather,
    [OW_OP_GATHER_ELEMENTS] = lower_gather_elements,
    [OW_OP_GATHER_ND] = lower_gather_nd,
    [OW_OP_ONE_HOT] = lower_one_hot,
    [OW_OP_SCATTER_ELEMENTS] = lower_scatter_elements,
};
