/* Lowers the sparse operators that keep or merge patterns. MLIR's tensors hold the stored entries,
 * and a fill, which is known here, is written out wherever it counts. */
#include "exporters/mlir/entries.h"

#include <math.h>
#include <string.h>

/* For an operator that shows the order of the entries. */
static OwMlirEntries ordered_entries_of(OwMlir *m, const OwNode *node)
{
    if (ow_mlir_has_thin_blocks(&node->in[0]->fact.type))
        ow_mlir_refuse(m, "of blocks with one row or column");
    return ow_mlir_input_entries(m, node, 0);
}

static OwMlirTensor lower_convert(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0);
    const OwType *type = ow_mlir_result(node);
    if (type->format == OW_BSR)
        return ow_mlir_decline(m, "to blocks");
    return ow_type_is_sparse(&x.type) ? ow_mlir_convert(m, &x, type)
                                      : ow_mlir_compress(m, &x, type);
}

/* Not by sparse_tensor.convert: MLIR 19 folds that into the loop that makes the sparse tensor, and
 * then leaves the absent entries uninitialised. */
static OwMlirTensor lower_to_dense(OwMlir *m, const OwNode *node)
{
    const OwType *type = ow_mlir_result(node);
    const double fill = node->in[0]->fact.type.fill;
    const OwMlirEntries entries = ow_mlir_input_entries(m, node, 0);
    const OwMlirTensor start =
        ow_mlir_filled(m, type, entries.sizes, ow_mlir_number(m, type->dtype, fill));
    return ow_mlir_scatter_entries(m, &entries, "b", &start, 0);
}

static OwMlirTensor lower_values(OwMlir *m, const OwNode *node)
{
    return ordered_entries_of(m, node).values;
}

static OwMlirEntries nonzeros_of(OwMlir *m, const OwNode *node)
{
    const OwMlirTensor x = ow_mlir_input(m, node, 0);
    OwType type = x.type;
    type.format = type.rank > 1 ? OW_CSR : OW_COO;
    const OwMlirTensor sparse = ow_mlir_compress(m, &x, &type);
    return ow_mlir_list_entries(m, &sparse);
}

/* For NonZero too. */
static OwMlirTensor lower_indices(OwMlir *m, const OwNode *node)
{
    if (node->in[0]->fact.type.rank == 0)
        return ow_mlir_decline(m, "of a scalar");
    const OwMlirEntries entries =
        (node->op->id == OW_OP_NON_ZERO ? nonzeros_of : ordered_entries_of)(m, node);
    const OwScalar sizes[] = {ow_mlir_index(m, entries.rank), entries.count};
    OwScalar at[2], coords[OW_MAX_RANK] = {0};
    OwGeneric generic;
    ow_mlir_begin_tabulate(m, &generic, ow_mlir_result(node), sizes, at);
    ow_mlir_entry_coords(m, &entries, at[1], coords);
    for (int axis = 1; axis < entries.rank; axis++)
        coords[0] = ow_mlir_compute(m, "select(eq(a, b), c, d)", at[0], ow_mlir_index(m, axis),
                                    coords[axis], coords[0]);
    return ow_mlir_end(m, &generic, ow_mlir_cast(m, coords[0], OW_I64));
}

static OwMlirTensor lower_with_values(OwMlir *m, const OwNode *node)
{
    OwMlirEntries entries = ordered_entries_of(m, node);
    entries.values = ow_mlir_input(m, node, 1);
    return ow_mlir_store_entries(m, &entries, ow_mlir_result(node));
}

/* One region of a sparse_tensor.binary. It gives an argument, or else `fill`. */
static void write_case(OwMlir *m, const char *label, const OwScalar *arguments, int count,
                       int given, const OwType *fill)
{
    const char *block = "", *names[2];
    for (int i = 0; i < count; i++) {
        names[i] = ow_mlir_fresh(m);
        block = ow_mlir_join(
            m, block, ow_mlir_text(m, "%s: %s", names[i], ow_mlir_element(arguments[i].dtype)));
    }
    ow_mlir_line(m, "%s = {", label);
    ow_mlir_line(m, "^bb0(%s):", block);
    const OwScalar result = fill ? ow_mlir_number(m, ow_mlir_stored_dtype(fill), fill->fill)
                                 : (OwScalar){names[given], arguments[given].dtype};
    ow_mlir_line(m, "sparse_tensor.yield %s : %s", result.name, ow_mlir_element(result.dtype));
    ow_mlir_line(m, "}");
}

/* Walks two patterns side by side: for Union, Intersect, and Sample of a sparse tensor. */
static OwMlirTensor merge(OwMlir *m, const OwNode *node)
{
    const OwOpId id = node->op->id;
    const OwMlirTensor s = ow_mlir_input(m, node, 0), other = ow_mlir_input(m, node, 1);
    OwType aligned = other.type, type = s.type;
    aligned.format = s.type.format;
    type.dtype = id == OW_OP_SPARSE_SAMPLE ? other.type.dtype : s.type.dtype;
    if (s.type.format == OW_BSR)
        return ow_mlir_decline(m, "of blocks");
    const OwMlirTensor t = ow_mlir_convert(m, &other, &aligned);
    OwScalar sizes[OW_MAX_RANK];
    ow_mlir_dims(m, &s, sizes);
    OwGeneric generic = {.n_loops = type.rank, .start = ow_mlir_empty(m, &type, sizes)};
    ow_mlir_add_input(&generic, &s, ow_mlir_loops(m, 0, type.rank));
    ow_mlir_add_input(&generic, &t, generic.maps[0]);
    ow_mlir_begin(m, &generic);
    const OwScalar *both = generic.elements;
    const char *result =
        ow_mlir_op(m, "sparse_tensor.binary %s, %s : %s, %s to %s", both[0].name, both[1].name,
                   ow_mlir_element(both[0].dtype), ow_mlir_element(both[1].dtype),
                   ow_mlir_element(generic.current.dtype));
    write_case(m, "overlap", both, 2, id == OW_OP_SPARSE_SAMPLE, NULL);
    if (id == OW_OP_SPARSE_SAMPLE)
        write_case(m, "left", &both[0], 1, 0, &t.type);
    else
        ow_mlir_line(m, id == OW_OP_SPARSE_UNION ? "left = identity" : "left = {}");
    if (id == OW_OP_SPARSE_UNION)
        write_case(m, "right", &both[1], 1, 0, &s.type);
    else
        ow_mlir_line(m, "right = {}");
    return ow_mlir_end(m, &generic, (OwScalar){result, generic.current.dtype});
}

static OwMlirTensor lower_sample(OwMlir *m, const OwNode *node)
{
    const OwType *type = &node->in[0]->fact.type;
    const OwMlirTensor x = ow_mlir_input(m, node, 1);
    if (!ow_type_is_sparse(&x.type)) {
        const OwMlirEntries entries = ordered_entries_of(m, node);
        return ow_mlir_sample_entries(m, &entries, type, &x);
    }
    for (int axis = 0; axis < type->rank; axis++) {
        if (x.type.rank != type->rank || !ow_dims_same(x.type.dims[axis], type->dims[axis]))
            return ow_mlir_decline(m, "of a sparse tensor that may have to be broadcast");
    }
    const OwMlirTensor sampled = merge(m, node);
    return sampled.name ? ow_mlir_list_entries(m, &sampled).values : sampled;
}

/* The element of an operand of SDDMM that the entry `at` reads in step `k` along `inner_axis`. */
static OwScalar read_factor(OwMlir *m, const OwNode *node, size_t input, const OwScalar *at,
                            int inner_axis, OwScalar k)
{
    const OwMlirTensor factor = ow_mlir_input(m, node, input);
    OwType to = node->in[0]->fact.type;
    OwScalar own[OW_MAX_RANK];
    memcpy(own, at, (size_t)to.rank * sizeof *own);
    own[to.rank + inner_axis] = k;
    to.dims[to.rank + inner_axis] = factor.type.dims[factor.type.rank + inner_axis];
    return ow_mlir_extract_broadcast(m, &factor, own, &to);
}

static OwMlirTensor lower_sddmm(OwMlir *m, const OwNode *node)
{
    const OwMlirEntries entries = ordered_entries_of(m, node);
    const OwMlirTensor u = ow_mlir_input(m, node, 1);
    const OwType *type = ow_mlir_result(node);
    const OwScalar steps = ow_mlir_dim(m, &u, u.type.rank - 1);
    const OwMlirTensor start =
        ow_mlir_filled(m, type, &entries.count, ow_mlir_number(m, type->dtype, 0));
    const OwMlirFor outer = ow_mlir_begin_for(m, entries.count, &start);
    OwScalar at[OW_MAX_RANK], terms[3];
    ow_mlir_entry_coords(m, &entries, outer.index, at);
    const OwMlirFor inner = ow_mlir_begin_for(m, steps, &outer.current);
    terms[0] = ow_mlir_extract(m, &inner.current, &outer.index);
    terms[1] = read_factor(m, node, 1, at, -1, inner.index);
    terms[2] = read_factor(m, node, 2, at, -2, inner.index);
    const OwScalar sum =
        ow_mlir_formula(m, "add(a, mul(cast(b), cast(c)))", terms, NULL, type->dtype);
    OwMlirTensor next = ow_mlir_insert(m, sum, &inner.current, &outer.index);
    next = ow_mlir_end_for(m, &inner, &next);
    return ow_mlir_end_for(m, &outer, &next);
}

static OwMlirTensor lower_pool(OwMlir *m, const OwNode *node)
{
    const OwMlirEntries entries = ow_mlir_input_entries(m, node, 0);
    const OwMlirTensor x = ow_mlir_input(m, node, 1);
    const bool is_max = strcmp(ow_attrs_get_string(&node->attrs, "op"), "max") == 0;
    const OwScalar sizes[] = {entries.sizes[0], ow_mlir_dim(m, &x, 1)};
    const OwScalar extreme = ow_mlir_number(m, x.type.dtype, is_max ? -HUGE_VAL : HUGE_VAL);
    const OwMlirTensor start = ow_mlir_filled(m, ow_mlir_result(node), sizes, extreme);
    const OwMlirFor outer = ow_mlir_begin_for(m, entries.count, &start);
    OwScalar at[OW_MAX_RANK];
    ow_mlir_entry_coords(m, &entries, outer.index, at);
    const OwMlirFor inner = ow_mlir_begin_for(m, sizes[1], &outer.current);
    const OwScalar to[] = {at[0], inner.index}, from[] = {at[1], inner.index};
    const OwScalar best = ow_mlir_extract(m, &inner.current, to);
    const OwScalar better =
        ow_mlir_compute(m, is_max ? "max(a, b)" : "min(a, b)", best, ow_mlir_extract(m, &x, from));
    OwMlirTensor next = ow_mlir_insert(m, better, &inner.current, to);
    next = ow_mlir_end_for(m, &inner, &next);
    return ow_mlir_end_for(m, &outer, &next);
}

/* The lines of a sparse tensor along some axes. */
typedef struct Lines {
    OwMlirEntries entries;
    uint32_t axes;
    OwType type;               /* Dense, with the size 1 along the axes. */
    OwMlirTensor fill, length; /* Scalars. */
    OwMlirTensor absent;       /* How many entries each line lacks, as i64. */
} Lines;

static OwMlirTensor fold_lines(OwMlir *m, const Lines *lines, const char *formula, OwScalar start)
{
    OwType type = lines->type;
    type.dtype = start.dtype;
    const OwMlirTensor filled = ow_mlir_filled(m, &type, lines->entries.sizes, start);
    return ow_mlir_scatter_entries(m, &lines->entries, formula, &filled, lines->axes);
}

static Lines measure_lines(OwMlir *m, const OwNode *node, uint32_t axes)
{
    const OwMlirTensor s = ow_mlir_input(m, node, 0);
    Lines lines = {.entries = ow_mlir_list_entries(m, &s), .axes = axes};
    lines.type = ow_type_dense(s.type.dtype, s.type.rank, s.type.dims);
    for (int axis = 0; axis < s.type.rank; axis++)
        lines.type.dims[axis] = axes >> axis & 1 ? 1 : s.type.dims[axis];
    const OwScalar length = ow_mlir_cast(m, ow_mlir_count(m, &s, axes), OW_I64);
    lines.fill = ow_mlir_wrap(m, ow_mlir_number(m, s.type.dtype, s.type.fill), s.type.dtype);
    lines.length = ow_mlir_wrap(m, length, OW_I64);
    lines.absent = fold_lines(m, &lines, "sub(a, 1)", length);
    return lines;
}

/* In `finish`, a is the fold of the entries, b the absent ones, c the fill and d the length. */
static OwMlirTensor reduce_lines(OwMlir *m, const Lines *lines, const char *step, double start,
                                 const char *finish)
{
    const OwMlirTensor folded =
        fold_lines(m, lines, step, ow_mlir_number(m, lines->type.dtype, start));
    return ow_mlir_map(m, finish,
                       (OwMlirTensor[]){folded, lines->absent, lines->fill, lines->length}, 4, NULL,
                       &lines->type);
}

#define WITH_FILL(formula) "select(eq(b, 0), a, " formula ")"

static OwMlirTensor lower_reduce(OwMlir *m, const OwNode *node)
{
    static const struct {
        const char *op, *step;
        double start;
        const char *finish;
    } kinds[] = {
        {"sum", "add(a, b)", 0, WITH_FILL("add(a, mul(cast(b), c))")},
        {"mean", "add(a, b)", 0, "div(" WITH_FILL("add(a, mul(cast(b), c))") ", cast(d))"},
        {"prod", "mul(a, b)", 1, WITH_FILL("mul(a, powf(c, cast(b)))")},
        {"max", "max(a, b)", -(double)INFINITY, WITH_FILL("max(a, c)")},
        {"min", "min(a, b)", (double)INFINITY, WITH_FILL("min(a, c)")},
    };
    const char *op = ow_attrs_get_string(&node->attrs, "op");
    size_t count;
    const int64_t *list = ow_attrs_get_ints(&node->attrs, "axes", &count);
    const uint32_t axes = ow_mlir_axes(list, count, node->in[0]->fact.type.rank);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (strcmp(op, kinds[i].op) != 0)
            continue;
        const Lines lines = measure_lines(m, node, axes);
        const OwMlirTensor reduced =
            reduce_lines(m, &lines, kinds[i].step, kinds[i].start, kinds[i].finish);
        return ow_mlir_drop_axes(m, &reduced, axes, ow_mlir_result(node));
    }
    return ow_mlir_decline(m, "with op=%s", op);
}

static OwMlirTensor lower_softmax(OwMlir *m, const OwNode *node)
{
    const OwType *type = ow_mlir_result(node);
    Lines lines = measure_lines(m, node, 1U << ow_mlir_axis(node, type->rank));
    OwMlirEntries *entries = &lines.entries;
    const OwType list = entries->values.type;
    const OwMlirTensor most =
        reduce_lines(m, &lines, "max(a, b)", -(double)INFINITY, WITH_FILL("max(a, c)"));
    OwMlirTensor pair[] = {entries->values, ow_mlir_sample_entries(m, entries, type, &most)};
    entries->values = pair[0] = ow_mlir_map(m, "exp(sub(a, b))", pair, 2, NULL, &list);
    lines.fill =
        ow_mlir_map(m, "select(eq(c, 0), 0, exp(sub(a, b)))",
                    (OwMlirTensor[]){lines.fill, most, lines.absent}, 3, NULL, &lines.type);
    const OwMlirTensor total = reduce_lines(m, &lines, "add(a, b)", 0, "add(a, mul(cast(b), c))");
    const OwMlirTensor rest =
        ow_mlir_map(m, "div(a, b)", (OwMlirTensor[]){lines.fill, total}, 2, NULL, &lines.type);
    ow_mlir_bind(m, node, 1, &rest);
    OwMlirTensor operands[3] = {pair[0], ow_mlir_sample_entries(m, entries, type, &total)};
    operands[2] = ow_mlir_sample_entries(m, entries, type, &rest);
    entries->values = ow_mlir_map(m, "sub(div(a, b), c)", operands, 3, NULL, &list);
    return ow_mlir_store_entries(m, entries, type);
}

OwLowering *const ow_mlir_sparse_ops[OW_N_OPS] = {
    [OW_OP_NON_ZERO] = lower_indices,          [OW_OP_SPARSE_CONVERT] = lower_convert,
    [OW_OP_SPARSE_FROM_DENSE] = lower_convert, [OW_OP_SPARSE_INDICES] = lower_indices,
    [OW_OP_SPARSE_INTERSECT] = merge,          [OW_OP_SPARSE_POOL] = lower_pool,
    [OW_OP_SPARSE_REDUCE] = lower_reduce,      [OW_OP_SPARSE_SAMPLE] = lower_sample,
    [OW_OP_SPARSE_SDDMM] = lower_sddmm,        [OW_OP_SPARSE_SOFTMAX] = lower_softmax,
    [OW_OP_SPARSE_TO_DENSE] = lower_to_dense,  [OW_OP_SPARSE_UNION] = merge,
    [OW_OP_SPARSE_VALUES] = lower_values,      [OW_OP_SPARSE_WITH_VALUES] = lower_with_values,
};
