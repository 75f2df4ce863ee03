/* Lowers the sparse operators that give entries new coordinates. */
#include "exporters/mlir/entries.h"

#include <string.h>

/* Completes and stores the entries of FromCoo or FromCsr, which are as the node has them. */
static OwMlirTensor construct(OwMlir *m, const OwNode *node, OwMlirEntries *entries)
{
    const OwType *type = ow_mlir_result(node);
    const OwType list = ow_type_dense(type->dtype, 1, NULL);
    const OwMlirTensor shape = ow_mlir_input(m, node, 1);
    if (entries->values.type.rank == 0)
        entries->values =
            ow_mlir_filled(m, &list, &entries->count, ow_mlir_extract(m, &entries->values, NULL));
    for (int axis = 0; axis < type->rank; axis++) {
        entries->sizes[axis] = ow_mlir_element_at(m, &shape, ow_mlir_index(m, axis));
        if (!ow_attrs_get_int(&node->attrs, "wrap"))
            continue;
        const OwType wide = ow_type_dense(OW_I64, 1, entries->coords[axis].type.dims);
        const OwMlirTensor operands[] = {entries->coords[axis],
                                         ow_mlir_wrap(m, entries->sizes[axis], OW_I64)};
        entries->coords[axis] =
            ow_mlir_map(m, "add(cast(a), select(lt(a, 0), b, 0))", operands, 2, NULL, &wide);
    }
    const bool keeps_last = strcmp(ow_attrs_get_string(&node->attrs, "duplicates"), "last") == 0;
    const char *merge = keeps_last ? "b" : type->dtype == OW_BOOL ? "or(a, b)" : "add(a, b)";
    return ow_mlir_sort_entries(m, entries, merge, type);
}

static OwMlirTensor lower_from_coo(OwMlir *m, const OwNode *node)
{
    OwMlirEntries entries = {ow_mlir_result(node)->rank, .values = ow_mlir_input(m, node, 0)};
    for (int axis = 0; axis < entries.rank; axis++)
        entries.coords[axis] = ow_mlir_input(m, node, (size_t)axis + 2);
    entries.count = ow_mlir_dim(m, &entries.coords[0], 0);
    return construct(m, node, &entries);
}

/* `count` elements of a vector from `first` on; a scalar stays as it is. */
static OwMlirTensor take_run(OwMlir *m, OwMlirTensor vector, OwScalar first, OwScalar count)
{
    if (vector.type.rank == 0)
        return vector;
    const OwType type = ow_type_dense(vector.type.dtype, 1, NULL);
    OwGeneric generic;
    OwScalar i;
    ow_mlir_begin_tabulate(m, &generic, &type, &count, &i);
    i = ow_mlir_compute(m, "add(a, b)", i, first);
    return ow_mlir_end(m, &generic, ow_mlir_extract(m, &vector, &i));
}

static OwMlirTensor lower_from_csr(OwMlir *m, const OwNode *node)
{
    if (ow_mlir_result(node)->rank != 2)
        return ow_mlir_decline(m, "with batches");
    const OwMlirTensor indptr = ow_mlir_input(m, node, 2);
    const OwScalar rows = ow_mlir_compute(m, "sub(a, 1)", ow_mlir_dim(m, &indptr, 0));
    const OwScalar first = ow_mlir_element_at(m, &indptr, ow_mlir_index(m, 0));
    OwMlirEntries entries = {.rank = 2};
    entries.count = ow_mlir_compute(m, "sub(a, b)", ow_mlir_element_at(m, &indptr, rows), first);
    entries.values = take_run(m, ow_mlir_input(m, node, 0), first, entries.count);
    entries.coords[1] = take_run(m, ow_mlir_input(m, node, 3), first, entries.count);

    const OwType list = ow_type_dense(OW_INDEX, 1, NULL);
    const OwMlirTensor empty = ow_mlir_empty(m, &list, &entries.count);
    const OwMlirFor row = ow_mlir_begin_for(m, rows, &empty);
    const OwScalar start = ow_mlir_element_at(m, &indptr, row.index);
    const OwScalar end = ow_mlir_element_at(m, &indptr, ow_mlir_compute(m, "add(a, 1)", row.index));
    const OwMlirFor entry =
        ow_mlir_begin_for(m, ow_mlir_compute(m, "sub(a, b)", end, start), &row.current);
    const OwScalar at = ow_mlir_compute(m, "add(sub(a, b), c)", start, first, entry.index);
    OwMlirTensor next = ow_mlir_insert(m, row.index, &entry.current, &at);
    next = ow_mlir_end_for(m, &entry, &next);
    entries.coords[0] = ow_mlir_end_for(m, &row, &next);
    return construct(m, node, &entries);
}

static OwMlirTensor lower_transpose(OwMlir *m, const OwNode *node)
{
    const OwType *type = ow_mlir_result(node);
    const OwFormat from = node->in[0]->fact.type.format;
    const OwMlirEntries entries = ow_mlir_input_entries(m, node, 0);
    OwMlirEntries turned = entries;
    int sources[OW_MAX_RANK] = {0};
    ow_mlir_permutation(node, sources);
    for (int axis = 0; axis < type->rank; axis++) {
        turned.sizes[axis] = entries.sizes[sources[axis]];
        turned.coords[axis] = entries.coords[sources[axis]];
    }
    const bool keeps_order = from != type->format && from != OW_BSR;
    return keeps_order ? ow_mlir_store_entries(m, &turned, type)
                       : ow_mlir_sort_entries(m, &turned, "b", type);
}

static OwMlirTensor lower_reshape(OwMlir *m, const OwNode *node)
{
    const OwType *type = ow_mlir_result(node), list = ow_type_dense(OW_INDEX, 1, NULL);
    const OwMlirEntries entries = ow_mlir_input_entries(m, node, 0);
    OwMlirEntries moved = {type->rank, entries.count, .values = entries.values};
    ow_mlir_reshaped_sizes(m, node, moved.sizes);
    OwScalar stride = ow_mlir_index(m, 1);
    for (int axis = type->rank - 1; axis >= 0; axis--) {
        OwScalar i, at[OW_MAX_RANK] = {0};
        OwGeneric generic;
        ow_mlir_begin_tabulate(m, &generic, &list, &entries.count, &i);
        ow_mlir_entry_coords(m, &entries, i, at);
        for (int old = 1; old < entries.rank; old++)
            at[0] = ow_mlir_compute(m, "add(mul(a, b), c)", at[0], entries.sizes[old], at[old]);
        moved.coords[axis] = ow_mlir_end(
            m, &generic, ow_mlir_compute(m, "rem(div(a, b), c)", at[0], stride, moved.sizes[axis]));
        stride = ow_mlir_compute(m, "mul(a, b)", stride, moved.sizes[axis]);
    }
    return ow_mlir_sort_entries(m, &moved, "b", type);
}

OwLowering *const ow_mlir_structure_ops[OW_N_OPS] = {
    [OW_OP_SPARSE_FROM_COO] = lower_from_coo,
    [OW_OP_SPARSE_FROM_CSR] = lower_from_csr,
    [OW_OP_SPARSE_RESHAPE] = lower_reshape,
    [OW_OP_SPARSE_TRANSPOSE] = lower_transpose,
};
