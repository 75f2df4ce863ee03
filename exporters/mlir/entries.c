/* A sparse tensor as the lists of its entries, and back. */
#include "exporters/mlir/entries.h"

#include "exporters/arrays.h"
#include "ir/sparse.h"

/* sparse_tensor.foreach cannot carry a tensor along, so the lists start as buffers. */
static const char *allocate_list(OwMlir *m, OwScalar count, OwDtype dtype)
{
    return ow_mlir_op(m, "memref.alloc(%s) : memref<?x%s>", count.name, ow_mlir_element(dtype));
}

static OwMlirTensor finish_list(OwMlir *m, const char *buffer, OwDtype dtype)
{
    return (OwMlirTensor){ow_mlir_op(m, "bufferization.to_tensor %s restrict : memref<?x%s>",
                                     buffer, ow_mlir_element(dtype)),
                          ow_type_dense(dtype, 1, NULL)};
}

OwMlirEntries ow_mlir_list_entries(OwMlir *m, const OwMlirTensor *sparse)
{
    const int rank = sparse->type.rank;
    const char *type = ow_mlir_type(m, &sparse->type), *arguments = "";
    OwMlirEntries entries = {.rank = rank, .count.dtype = OW_INDEX};
    entries.count.name =
        ow_mlir_op(m, "sparse_tensor.number_of_entries %s : %s", sparse->name, type);
    ow_mlir_dims(m, sparse, entries.sizes);
    OwScalar parts[OW_MAX_RANK + 1];
    const char *buffers[OW_MAX_RANK + 1];
    for (int i = 0; i <= rank; i++) {
        parts[i] =
            (OwScalar){ow_mlir_fresh(m), i < rank ? OW_INDEX : ow_mlir_stored_dtype(&sparse->type)};
        buffers[i] = allocate_list(m, entries.count, parts[i].dtype);
        arguments = ow_mlir_text(m, "%s%s: %s, ", arguments, parts[i].name,
                                 ow_mlir_element(parts[i].dtype));
    }
    const OwScalar place = {ow_mlir_fresh(m), OW_INDEX};
    ow_mlir_op(m, "sparse_tensor.foreach in %s init(%s) : %s, index -> index do {", sparse->name,
               ow_mlir_index(m, 0).name, type);
    ow_mlir_line(m, "^bb0(%s%s: index):", arguments, place.name);
    for (int i = 0; i <= rank; i++)
        ow_mlir_line(m, "memref.store %s, %s[%s] : memref<?x%s>", parts[i].name, buffers[i],
                     place.name, ow_mlir_element(parts[i].dtype));
    ow_mlir_line(m, "sparse_tensor.yield %s : index", ow_mlir_compute(m, "add(a, 1)", place).name);
    ow_mlir_line(m, "}");
    for (int i = 0; i <= rank; i++)
        *(i < rank ? &entries.coords[i] : &entries.values) =
            finish_list(m, buffers[i], parts[i].dtype);
    entries.values = ow_mlir_cast_all(m, &entries.values, sparse->type.dtype);
    return entries;
}

OwMlirEntries ow_mlir_input_entries(OwMlir *m, const OwNode *node, size_t index)
{
    const OwMlirTensor sparse = ow_mlir_input(m, node, index);
    return ow_mlir_list_entries(m, &sparse);
}

void ow_mlir_entry_coords(OwMlir *m, const OwMlirEntries *entries, OwScalar i, OwScalar *at)
{
    for (int axis = 0; axis < entries->rank; axis++)
        at[axis] = ow_mlir_element_at(m, &entries->coords[axis], i);
}

static OwMlirTensor finish_insertions(OwMlir *m, const char *name, const OwType *type)
{
    return (OwMlirTensor){
        ow_mlir_op(m, "sparse_tensor.load %s hasInserts : %s", name, ow_mlir_type(m, type)), *type};
}

OwMlirTensor ow_mlir_store_entries(OwMlir *m, const OwMlirEntries *entries, const OwType *type)
{
    const OwMlirTensor empty = ow_mlir_empty(m, type, entries->sizes);
    const OwMlirFor loop = ow_mlir_begin_for(m, entries->count, &empty);
    OwScalar at[OW_MAX_RANK];
    ow_mlir_entry_coords(m, entries, loop.index, at);
    const OwMlirTensor next =
        ow_mlir_insert(m, ow_mlir_extract(m, &entries->values, &loop.index), &loop.current, at);
    return finish_insertions(m, ow_mlir_end_for(m, &loop, &next).name, type);
}

/* Whether entry `i`, which is `at`, is the last of the sorted entries in its place. */
static OwScalar ends_run(OwMlir *m, const OwMlirEntries *entries, OwScalar i, const OwScalar *at)
{
    const OwScalar next = ow_mlir_compute(m, "min(add(a, 1), sub(b, 1))", i, entries->count);
    OwScalar ends = ow_mlir_compute(m, "eq(a, b)", i, next), after[OW_MAX_RANK];
    ow_mlir_entry_coords(m, entries, next, after);
    for (int axis = 0; axis < entries->rank; axis++)
        ends = ow_mlir_compute(m, "or(a, ne(b, c))", ends, at[axis], after[axis]);
    return ends;
}

static OwMlirTensor store_merged(OwMlir *m, const OwMlirEntries *sorted, const char *merge,
                                 const OwType *type)
{
    const OwMlirTensor empty = ow_mlir_empty(m, type, sorted->sizes);
    const OwScalar zero = ow_mlir_number(m, type->dtype, 0), i = {ow_mlir_fresh(m), OW_INDEX};
    const OwScalar before = {ow_mlir_fresh(m), type->dtype};
    const OwMlirTensor current = {ow_mlir_fresh(m), *type};
    const char *results = ow_mlir_fresh(m), *first = ow_mlir_index(m, 0).name;
    const char *types = ow_mlir_join(m, ow_mlir_type(m, type), ow_mlir_element(type->dtype));
    ow_mlir_line(m, "%s:2 = scf.for %s = %s to %s step %s iter_args(%s = %s, %s = %s) -> (%s) {",
                 results, i.name, first, sorted->count.name, ow_mlir_index(m, 1).name, current.name,
                 empty.name, before.name, zero.name, types);
    OwScalar at[OW_MAX_RANK];
    ow_mlir_entry_coords(m, sorted, i, at);
    const OwScalar sum = ow_mlir_compute(m, merge, before, ow_mlir_extract(m, &sorted->values, &i));
    const char *next = ow_mlir_fresh(m);
    ow_mlir_line(m, "%s:2 = scf.if %s -> (%s) {", next, ends_run(m, sorted, i, at).name, types);
    ow_mlir_line(m, "scf.yield %s, %s : %s", ow_mlir_insert(m, sum, &current, at).name, zero.name,
                 types);
    ow_mlir_line(m, "} else {");
    ow_mlir_line(m, "scf.yield %s, %s : %s", current.name, sum.name, types);
    ow_mlir_line(m, "}");
    ow_mlir_line(m, "scf.yield %s#0, %s#1 : %s", next, next, types);
    ow_mlir_line(m, "}");
    return finish_insertions(m, ow_mlir_text(m, "%s#0", results), type);
}

/* MLIR skips repeated entries when it lists them, so each gets its number as a further coordinate.
 * That also makes the sort stable. */
static OwMlirEntries sort_stably(OwMlir *m, const OwMlirEntries *entries)
{
    OwMlirEntries numbered = *entries;
    const int last = numbered.rank++;
    const OwType numbers = ow_type_dense(OW_INDEX, 1, NULL);
    OwGeneric generic;
    OwScalar i;
    ow_mlir_begin_tabulate(m, &generic, &numbers, &entries->count, &i);
    numbered.coords[last] = ow_mlir_end(m, &generic, i);
    numbered.sizes[last] = ow_mlir_compute(m, "add(a, 1)", entries->count);

    OwType type = ow_type_dense(entries->values.type.dtype, numbered.rank, NULL);
    type.format = OW_COO;
    type.layout = OW_MLIR_UNSORTED;
    const OwMlirTensor unsorted = ow_mlir_store_entries(m, &numbered, &type);
    type.layout = 0;
    const OwMlirTensor sorted = ow_mlir_convert(m, &unsorted, &type);
    OwMlirEntries result = ow_mlir_list_entries(m, &sorted);
    result.rank = entries->rank;
    return result;
}

OwMlirTensor ow_mlir_sort_entries(OwMlir *m, const OwMlirEntries *entries, const char *merge,
                                  const OwType *type)
{
    if (type->rank == OW_MAX_RANK)
        return ow_mlir_decline(m, "of %d axes", OW_MAX_RANK);
    const OwMlirEntries sorted = sort_stably(m, entries);
    OwType by_rows = *type;
    by_rows.format = type->format == OW_CSR ? OW_CSR : OW_COO;
    const OwMlirTensor distinct = store_merged(m, &sorted, merge, &by_rows);
    return ow_mlir_convert(m, &distinct, type);
}

OwMlirTensor ow_mlir_compress(OwMlir *m, const OwMlirTensor *dense, const OwType *type)
{
    const OwMlirTensor stored = ow_mlir_cast_all(m, dense, ow_mlir_stored_dtype(type));
    const OwMlirTensor isolated = ow_mlir_isolate(m, &stored);
    return ow_mlir_convert(m, &isolated, type);
}

OwMlirTensor ow_mlir_scatter_entries(OwMlir *m, const OwMlirEntries *entries, const char *formula,
                                     const OwMlirTensor *dense, uint32_t reduced)
{
    const OwMlirFor loop = ow_mlir_begin_for(m, entries->count, dense);
    OwScalar at[OW_MAX_RANK], operands[2];
    for (int axis = 0; axis < entries->rank; axis++)
        at[axis] = reduced >> axis & 1 ? ow_mlir_index(m, 0)
                                       : ow_mlir_element_at(m, &entries->coords[axis], loop.index);
    operands[0] = ow_mlir_extract(m, &loop.current, at);
    operands[1] = ow_mlir_extract(m, &entries->values, &loop.index);
    const OwScalar element = ow_mlir_formula(m, formula, operands, NULL, dense->type.dtype);
    const OwMlirTensor next = ow_mlir_insert(m, element, &loop.current, at);
    return ow_mlir_end_for(m, &loop, &next);
}

OwMlirTensor ow_mlir_sample_entries(OwMlir *m, const OwMlirEntries *entries, const OwType *type,
                                    const OwMlirTensor *dense)
{
    const OwType list = ow_type_dense(dense->type.dtype, 1, entries->values.type.dims);
    OwScalar i, at[OW_MAX_RANK];
    OwGeneric generic;
    ow_mlir_begin_tabulate(m, &generic, &list, &entries->count, &i);
    ow_mlir_entry_coords(m, entries, i, at);
    return ow_mlir_end(m, &generic, ow_mlir_extract_broadcast(m, dense, at, type));
}

static OwMlirTensor index_constant(OwMlir *m, OwIndexArray indices, int64_t count, OwDim size)
{
    const OwType type = ow_type_dense(size <= INT32_MAX ? OW_I32 : OW_I64, 1, &count);
    g_autoptr(OwTensor) list = m->error ? NULL : ow_array_of_indices(indices, &type, &m->error);
    return list ? ow_mlir_constant(m, &list->view) : (OwMlirTensor){"", type};
}

OwMlirTensor ow_mlir_sparse_constant(OwMlir *m, OwTensor *tensor)
{
    const OwView *view = &tensor->view;
    if (ow_mlir_has_thin_blocks(&view->type)) {
        g_autoptr(OwTensor) rows = ow_tensor_convert(tensor, OW_CSR, NULL, &m->error);
        return rows ? ow_mlir_sparse_constant(m, rows) : (OwMlirTensor){0};
    }
    g_autofree int64_t *coords =
        ow_try_alloc(view->count, (size_t)view->type.rank * sizeof *coords, &m->error);
    if (!coords)
        return (OwMlirTensor){0};
    ow_sparse_get_coords(view, coords);
    g_autoptr(OwTensor) values = ow_array_of_values(tensor, 1, &view->count);
    OwMlirEntries entries = {.rank = view->type.rank, .count = ow_mlir_index(m, view->count)};
    entries.values = ow_mlir_constant(m, &values->view);
    for (int axis = 0; axis < entries.rank; axis++)
        entries.coords[axis] = index_constant(m, (OwIndexArray){coords + axis * view->count, 8},
                                              view->count, view->type.dims[axis]);
    return ow_mlir_store_entries(m, &entries, &view->type);
}
