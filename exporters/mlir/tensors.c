/* Tensors and the loops over them, in the tensor, linalg and scf dialects. */
#include "exporters/mlir/builder.h"

#include <string.h>

OwScalar ow_mlir_dim(OwMlir *m, const OwMlirTensor *tensor, int axis)
{
    if (ow_dim_is_number(tensor->type.dims[axis]))
        return ow_mlir_index(m, tensor->type.dims[axis]);
    return (OwScalar){ow_mlir_op(m, "tensor.dim %s, %s : %s", tensor->name,
                                 ow_mlir_index(m, axis).name, ow_mlir_type(m, &tensor->type)),
                      OW_INDEX};
}

void ow_mlir_dims(OwMlir *m, const OwMlirTensor *tensor, OwScalar *sizes)
{
    for (int axis = 0; axis < tensor->type.rank; axis++)
        sizes[axis] = ow_mlir_dim(m, tensor, axis);
}

OwScalar ow_mlir_count(OwMlir *m, const OwMlirTensor *tensor, uint32_t axes)
{
    OwScalar count = {0};
    for (int axis = 0; axis < tensor->type.rank; axis++) {
        if (!(axes >> axis & 1))
            continue;
        const OwScalar size = ow_mlir_dim(m, tensor, axis);
        count = count.name ? ow_mlir_compute(m, "mul(a, b)", count, size) : size;
    }
    return count.name ? count : ow_mlir_index(m, 1);
}

OwScalar ow_mlir_extract(OwMlir *m, const OwMlirTensor *tensor, const OwScalar *at)
{
    return (OwScalar){ow_mlir_op(m, "tensor.extract %s[%s] : %s", tensor->name,
                                 ow_mlir_join_scalars(m, at, tensor->type.rank),
                                 ow_mlir_type(m, &tensor->type)),
                      tensor->type.dtype};
}

OwScalar ow_mlir_extract_broadcast(OwMlir *m, const OwMlirTensor *tensor, const OwScalar *at,
                                   const OwType *to)
{
    OwScalar own[OW_MAX_RANK];
    const int lead = to->rank - tensor->type.rank;
    for (int axis = 0; axis < tensor->type.rank; axis++) {
        const OwDim size = tensor->type.dims[axis];
        own[axis] = size == 1 ? ow_mlir_index(m, 0) : at[lead + axis];
        if (!ow_dim_is_number(size) && !ow_dims_same(size, to->dims[lead + axis]))
            own[axis] = ow_mlir_compute(m, "select(eq(a, 1), 0, b)", ow_mlir_dim(m, tensor, axis),
                                        own[axis]);
    }
    return ow_mlir_extract(m, tensor, own);
}

OwMlirTensor ow_mlir_insert(OwMlir *m, OwScalar value, const OwMlirTensor *tensor,
                            const OwScalar *at)
{
    value = ow_mlir_cast(m, value, ow_mlir_stored_dtype(&tensor->type));
    return (OwMlirTensor){ow_mlir_op(m, "tensor.insert %s into %s[%s] : %s", value.name,
                                     tensor->name, ow_mlir_join_scalars(m, at, tensor->type.rank),
                                     ow_mlir_type(m, &tensor->type)),
                          tensor->type};
}

OwMlirTensor ow_mlir_wrap(OwMlir *m, OwScalar scalar, OwDtype dtype)
{
    const OwType type = ow_type_dense(dtype, 0, NULL);
    return (OwMlirTensor){ow_mlir_op(m, "tensor.from_elements %s : %s",
                                     ow_mlir_cast(m, scalar, dtype).name, ow_mlir_type(m, &type)),
                          type};
}

OwMlirTensor ow_mlir_empty(OwMlir *m, const OwType *type, const OwScalar *sizes)
{
    const char *dynamic = "";
    for (int axis = 0; axis < type->rank; axis++) {
        if (!ow_dim_is_number(type->dims[axis]))
            dynamic = ow_mlir_join(m, dynamic, sizes[axis].name);
    }
    return (OwMlirTensor){ow_mlir_op(m, "tensor.empty(%s) : %s", dynamic, ow_mlir_type(m, type)),
                          *type};
}

OwMlirTensor ow_mlir_filled(OwMlir *m, const OwType *type, const OwScalar *sizes, OwScalar value)
{
    const char *empty = ow_mlir_empty(m, type, sizes).name, *name = ow_mlir_type(m, type);
    return (OwMlirTensor){ow_mlir_op(m, "linalg.fill ins(%s : %s) outs(%s : %s) -> %s", value.name,
                                     ow_mlir_element(value.dtype), empty, name, name),
                          *type};
}

OwMlirTensor ow_mlir_reshape(OwMlir *m, const OwMlirTensor *tensor, const OwType *type,
                             const OwScalar *sizes)
{
    OwScalar all[OW_MAX_RANK];
    if (type->rank == 0 || tensor->type.rank == 0) {
        for (int axis = 0; axis < tensor->type.rank; axis++)
            all[axis] = ow_mlir_index(m, 0);
        return ow_mlir_filled(m, type, sizes, ow_mlir_extract(m, tensor, all));
    }
    for (int axis = 0; axis < type->rank; axis++)
        all[axis] =
            ow_dim_is_number(type->dims[axis]) ? ow_mlir_index(m, type->dims[axis]) : sizes[axis];
    const char *shape = ow_mlir_op(m, "tensor.from_elements %s : tensor<%dxindex>",
                                   ow_mlir_join_scalars(m, all, type->rank), type->rank);
    return (OwMlirTensor){ow_mlir_op(m, "tensor.reshape %s(%s) : (%s, tensor<%dxindex>) -> %s",
                                     tensor->name, shape, ow_mlir_type(m, &tensor->type),
                                     type->rank, ow_mlir_type(m, type)),
                          *type};
}

OwMlirTensor ow_mlir_isolate(OwMlir *m, const OwMlirTensor *tensor)
{
    if (ow_type_is_sparse(&tensor->type) || g_str_has_prefix(tensor->name, "%arg"))
        return *tensor;
    return (OwMlirTensor){ow_mlir_op(m, "bufferization.alloc_tensor() copy(%s) : %s", tensor->name,
                                     ow_mlir_type(m, &tensor->type)),
                          tensor->type};
}

static OwMlirTensor retype(OwMlir *m, const char *operation, const OwMlirTensor *tensor,
                           const OwType *type)
{
    const char *from = ow_mlir_type(m, &tensor->type), *to = ow_mlir_type(m, type);
    return (OwMlirTensor){strcmp(from, to) == 0 ? tensor->name
                                                : ow_mlir_op(m, "%s %s : %s to %s", operation,
                                                             tensor->name, from, to),
                          *type};
}

OwMlirTensor ow_mlir_convert(OwMlir *m, const OwMlirTensor *tensor, const OwType *type)
{
    OwType between = *type;
    memcpy(between.dims, tensor->type.dims, sizeof between.dims);
    const OwMlirTensor stored = retype(m, "sparse_tensor.convert", tensor, &between);
    return retype(m, "tensor.cast", &stored, type);
}

void ow_mlir_add_input(OwGeneric *generic, const OwMlirTensor *tensor, const char *map)
{
    g_assert(generic->n_inputs < OW_MLIR_MAX_INPUTS);
    generic->inputs[generic->n_inputs] = *tensor;
    generic->maps[generic->n_inputs++] = map;
}

void ow_mlir_begin(OwMlir *m, OwGeneric *g)
{
    const char *loops = ow_mlir_loops(m, 0, g->n_loops);
    const char *maps = "", *kinds = "", *names = "", *types = "", *arguments = "";
    for (int i = 0; i <= g->n_inputs; i++) {
        const bool is_input = i < g->n_inputs;
        const OwMlirTensor *tensor = is_input ? &g->inputs[i] : &g->start;
        const char *map = is_input ? g->maps[i] : g->start_map ? g->start_map : loops;
        const OwScalar element = {ow_mlir_fresh(m), ow_mlir_stored_dtype(&tensor->type)};
        *(is_input ? &g->elements[i] : &g->current) = element;
        maps = ow_mlir_join(m, maps, ow_mlir_text(m, "affine_map<(%s) -> (%s)>", loops, map));
        arguments = ow_mlir_join(
            m, arguments, ow_mlir_text(m, "%s: %s", element.name, ow_mlir_element(element.dtype)));
        if (is_input) {
            names = ow_mlir_join(m, names, tensor->name);
            types = ow_mlir_join(m, types, ow_mlir_type(m, &tensor->type));
        }
    }
    for (int loop = 0; loop < g->n_loops; loop++)
        kinds = ow_mlir_join(m, kinds, g->reduced >> loop & 1 ? "\"reduction\"" : "\"parallel\"");
    g->name =
        ow_mlir_op(m, "linalg.generic {indexing_maps = [%s], iterator_types = [%s]}", maps, kinds);
    ow_mlir_line(m, "    %souts(%s : %s) {",
                 g->n_inputs ? ow_mlir_text(m, "ins(%s : %s) ", names, types) : "", g->start.name,
                 ow_mlir_type(m, &g->start.type));
    ow_mlir_line(m, "^bb0(%s):", arguments);
}

void ow_mlir_positions(OwMlir *m, int count, OwScalar *at)
{
    for (int loop = 0; loop < count; loop++)
        at[loop] = (OwScalar){ow_mlir_op(m, "linalg.index %d : index", loop), OW_INDEX};
}

void ow_mlir_begin_tabulate(OwMlir *m, OwGeneric *generic, const OwType *type,
                            const OwScalar *sizes, OwScalar *at)
{
    *generic = (OwGeneric){.n_loops = type->rank, .start = ow_mlir_empty(m, type, sizes)};
    ow_mlir_begin(m, generic);
    ow_mlir_positions(m, type->rank, at);
}

OwMlirTensor ow_mlir_end(OwMlir *m, const OwGeneric *generic, OwScalar element)
{
    ow_mlir_line(m, "linalg.yield %s : %s", element.name, ow_mlir_element(element.dtype));
    ow_mlir_line(m, "} -> %s", ow_mlir_type(m, &generic->start.type));
    return (OwMlirTensor){generic->name, generic->start.type};
}

OwMlirFor ow_mlir_begin_for(OwMlir *m, OwScalar count, const OwMlirTensor *start)
{
    OwMlirFor loop = {.index = {ow_mlir_fresh(m), OW_INDEX}, .current.type = start->type};
    const char *zero = ow_mlir_index(m, 0).name, *one = ow_mlir_index(m, 1).name;
    loop.current.name = ow_mlir_fresh(m);
    loop.name = ow_mlir_op(m, "scf.for %s = %s to %s step %s iter_args(%s = %s) -> (%s) {",
                           loop.index.name, zero, count.name, one, loop.current.name, start->name,
                           ow_mlir_type(m, &start->type));
    return loop;
}

OwMlirTensor ow_mlir_end_for(OwMlir *m, const OwMlirFor *loop, const OwMlirTensor *next)
{
    ow_mlir_line(m, "scf.yield %s : %s", next->name, ow_mlir_type(m, &next->type));
    ow_mlir_line(m, "}");
    return (OwMlirTensor){loop->name, next->type};
}

OwScalar ow_mlir_broadcast_size(OwMlir *m, const OwMlirTensor *operands, int count,
                                const OwType *type, int axis)
{
    OwScalar size = {0};
    for (int i = 0; i < count; i++) {
        const int own = axis - (type->rank - operands[i].type.rank);
        if (own < 0 || operands[i].type.dims[own] == 1)
            continue;
        const OwScalar next = ow_mlir_dim(m, &operands[i], own);
        if (ow_dims_same(operands[i].type.dims[own], type->dims[axis]))
            return next;
        size = size.name ? ow_mlir_compute(m, "select(eq(a, 1), b, a)", size, next) : next;
    }
    return size.name ? size : ow_mlir_index(m, 1);
}

/* NULL if it takes the sizes at run time to know whether `from` is stretched. A model's values have
 * symbols for their unknown sizes, so two that have none are lists of the same entries. */
static const char *broadcast_map(OwMlir *m, const OwType *from, const OwType *to)
{
    const char *map = "";
    for (int axis = 0, loop = to->rank - from->rank; axis < from->rank; axis++, loop++) {
        const OwDim size = from->dims[axis];
        if (!ow_dim_is_number(size) && size != to->dims[loop])
            return NULL;
        map = ow_mlir_join(m, map,
                           size == 1 && to->dims[loop] != 1 ? "0" : ow_mlir_loops(m, loop, 1));
    }
    return map;
}

OwMlirTensor ow_mlir_map(OwMlir *m, const char *formula, const OwMlirTensor *operands, int count,
                         const OwAttrs *attrs, const OwType *type)
{
    OwScalar sizes[OW_MAX_RANK] = {0}, at[OW_MAX_RANK], elements[OW_MLIR_MAX_INPUTS];
    for (int axis = 0; axis < type->rank; axis++) {
        if (!ow_dim_is_number(type->dims[axis]))
            sizes[axis] = ow_mlir_broadcast_size(m, operands, count, type, axis);
    }
    OwGeneric generic = {.n_loops = type->rank, .start = ow_mlir_empty(m, type, sizes)};
    const char *maps[OW_MLIR_MAX_INPUTS];
    for (int i = 0; i < count; i++) {
        maps[i] = broadcast_map(m, &operands[i].type, type);
        if (maps[i])
            ow_mlir_add_input(&generic, &operands[i], maps[i]);
    }
    ow_mlir_begin(m, &generic);
    if (generic.n_inputs < count)
        ow_mlir_positions(m, type->rank, at);
    for (int i = 0, next = 0; i < count; i++)
        elements[i] = maps[i] ? generic.elements[next++]
                              : ow_mlir_extract_broadcast(m, &operands[i], at, type);
    return ow_mlir_end(m, &generic, ow_mlir_formula(m, formula, elements, attrs, type->dtype));
}

OwMlirTensor ow_mlir_cast_all(OwMlir *m, const OwMlirTensor *tensor, OwDtype dtype)
{
    OwType type = tensor->type;
    type.dtype = dtype;
    return dtype == tensor->type.dtype ? *tensor
                                       : ow_mlir_map(m, "cast(a)", tensor, 1, NULL, &type);
}

OwMlirTensor ow_mlir_reduce(OwMlir *m, const char *formula, double start,
                            const OwMlirTensor *tensor, uint32_t axes)
{
    OwType type = ow_type_dense(tensor->type.dtype, tensor->type.rank, tensor->type.dims);
    OwScalar sizes[OW_MAX_RANK] = {0};
    OwGeneric generic = {.n_loops = type.rank, .reduced = axes, .start_map = ""};
    for (int axis = 0; axis < type.rank; axis++) {
        const bool is_reduced = axes >> axis & 1;
        if (is_reduced)
            type.dims[axis] = 1;
        else
            sizes[axis] = ow_mlir_dim(m, tensor, axis);
        generic.start_map =
            ow_mlir_join(m, generic.start_map, is_reduced ? "0" : ow_mlir_loops(m, axis, 1));
    }
    generic.start = ow_mlir_filled(m, &type, sizes, ow_mlir_number(m, type.dtype, start));
    ow_mlir_add_input(&generic, tensor, ow_mlir_loops(m, 0, type.rank));
    ow_mlir_begin(m, &generic);
    return ow_mlir_end(m, &generic,
                       ow_mlir_compute(m, formula, generic.current, generic.elements[0]));
}
