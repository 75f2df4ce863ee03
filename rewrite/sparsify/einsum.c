/* Einsum, spelt out where an operand is sparse. This is C because a rule cannot read an equation.
 */
#include "rewrite/sparsify/einsum.h"

#include "ir/geometry.h"

/* A value whose axes have labels. `value` is NULL once something has failed. */
typedef struct Operand {
    OwValue *value;
    OwEinsumTerm term;
} Operand;

static int axis_of(const OwEinsumTerm *term, uint8_t label)
{
    for (int i = 0; i < term->rank; i++)
        if (term->labels[i] == label)
            return i;
    return -1;
}

static OwDim size_of(const Operand *x, uint8_t label)
{
    const int axis = axis_of(&x->term, label);
    return axis < 0 ? 1 : x->value->fact.type.dims[axis];
}

/* The labels of `term` that are in `wanted`, after those of `head`. */
static OwEinsumTerm append_labels(OwEinsumTerm head, const OwEinsumTerm *term, OwLabels wanted)
{
    for (int i = 0; i < term->rank; i++)
        if (wanted >> term->labels[i] & 1)
            head.labels[head.rank++] = term->labels[i];
    return head;
}

static OwValue *apply(OwRewrite *rewrite, const char *text, OwValue *x, const OwDim *list,
                      int count, OwError **error)
{
    if (!x)
        return NULL;
    ow_rewrite_bind_value(rewrite, "x", x);
    ow_rewrite_bind_ints(rewrite, "list", list, count);
    return ow_rewrite_emit(rewrite, NULL, text, error);
}

/* Sums over the axes that `order` lacks, and puts the others in its order. Those that `x` lacks
 * get the size 1. */
static Operand arrange(OwRewrite *rewrite, Operand x, const OwEinsumTerm *order, OwError **error)
{
    const OwEinsumTerm kept = append_labels((OwEinsumTerm){0}, &x.term, ow_einsum_labels(order));
    OwDim summed[OW_MAX_RANK], perm[OW_MAX_RANK], added[OW_MAX_RANK];
    int n_summed = 0, n_kept = 0, n_added = 0;
    for (int i = 0; i < x.term.rank; i++)
        if (axis_of(order, x.term.labels[i]) < 0)
            summed[n_summed++] = i;
    for (int i = 0; i < order->rank; i++) {
        const int axis = axis_of(&kept, order->labels[i]);
        *(axis < 0 ? &added[n_added++] : &perm[n_kept++]) = axis < 0 ? i : axis;
    }
    if (n_summed > 0)
        x.value =
            apply(rewrite, "ReduceSum(x, list, keepdims=0)", x.value, summed, n_summed, error);
    if (n_kept > 1)
        x.value = apply(rewrite, "Transpose(x, perm=list)", x.value, perm, n_kept, error);
    if (n_added > 0)
        x.value = apply(rewrite, "Unsqueeze(x, list)", x.value, added, n_added, error);
    return (Operand){x.value, *order};
}

static OwValue *combine(OwRewrite *rewrite, const char *text, OwValue *a, OwValue *b,
                        OwError **error)
{
    ow_rewrite_bind_value(rewrite, "a", a);
    ow_rewrite_bind_value(rewrite, "b", b);
    return a && b ? ow_rewrite_emit(rewrite, NULL, text, error) : NULL;
}

/* A product of two operands, as matrices [batch..., rows, inner] and [batch..., inner, columns]. */
typedef struct Contraction {
    Operand a, b;
    OwEinsumTerm batch, rows, inner, columns;
} Contraction;

static OwEinsumTerm join_terms(const OwEinsumTerm *a, const OwEinsumTerm *b, const OwEinsumTerm *c)
{
    return append_labels(append_labels(*a, b, UINT64_MAX), c, UINT64_MAX);
}

static OwDim size_of_all(const Operand *x, const OwEinsumTerm *term)
{
    OwDim size = 1;
    for (int i = 0; i < term->rank; i++)
        size = ow_dim_mul(x->value->graph->model->symbols, size, size_of(x, term->labels[i]));
    return size;
}

static OwValue *as_matrices(OwRewrite *rewrite, const Operand *x, const OwEinsumTerm *batch,
                            const OwEinsumTerm *down, const OwEinsumTerm *across, OwError **error)
{
    const OwEinsumTerm order = join_terms(batch, down, across);
    OwDim sizes[OW_MAX_RANK];
    for (int i = 0; i < batch->rank; i++)
        sizes[i] = size_of(x, batch->labels[i]);
    sizes[batch->rank] = size_of_all(x, down);
    sizes[batch->rank + 1] = size_of_all(x, across);
    return apply(rewrite, "Reshape(x, list, allowzero=1)",
                 arrange(rewrite, *x, &order, error).value, sizes, batch->rank + 2, error);
}

static Operand multiply_matrices(OwRewrite *rewrite, const Contraction *c, OwError **error)
{
    OwValue *a = as_matrices(rewrite, &c->a, &c->batch, &c->rows, &c->inner, error);
    OwValue *b = a ? as_matrices(rewrite, &c->b, &c->batch, &c->inner, &c->columns, error) : NULL;
    OwValue *product = combine(rewrite, "MatMul(a, b)", a, b, error);
    const OwEinsumTerm term = join_terms(&c->batch, &c->rows, &c->columns);
    OwDim sizes[OW_MAX_RANK];
    for (int i = 0; i < term.rank; i++) {
        const OwDim size = size_of(&c->a, term.labels[i]);
        sizes[i] = size == 1 ? size_of(&c->b, term.labels[i]) : size;
    }
    return (Operand){
        apply(rewrite, "Reshape(x, list, allowzero=1)", product, sizes, term.rank, error), term};
}

static Operand multiply_elements(OwRewrite *rewrite, const Contraction *c, OwError **error)
{
    const OwEinsumTerm outer = join_terms(&c->batch, &c->rows, &c->columns);
    const OwEinsumTerm order = append_labels(outer, &c->inner, UINT64_MAX);
    OwValue *a = arrange(rewrite, c->a, &order, error).value;
    OwValue *b = a ? arrange(rewrite, c->b, &order, error).value : NULL;
    return (Operand){combine(rewrite, "a * b", a, b, error), order};
}

/* Einsum broadcasts a size of 1, which a reshaped product cannot. Sizes that are not known to be
 * the same make it fail rather than differ, unless several inner ones are flattened together. */
static bool sizes_suit_matmul(const Contraction *c)
{
    for (int i = 0; i < c->inner.rank; i++) {
        const OwDim a = size_of(&c->a, c->inner.labels[i]), b = size_of(&c->b, c->inner.labels[i]);
        if (a != b && (c->inner.rank > 1 || a == 1 || b == 1))
            return false;
    }
    return c->batch.rank + 2 <= OW_MAX_RANK;
}

/* False if it cannot be spelt out. */
static bool contract(OwRewrite *rewrite, const OwEinsum *einsum, Operand *product, OwError **error)
{
    const OwNode *node = ow_rewrite_get_node(rewrite);
    const OwEinsumTerm *a = &einsum->inputs[0], *b = &einsum->inputs[1], none = {0};
    const OwLabels left = ow_einsum_labels(a), right = ow_einsum_labels(b),
                   kept = ow_einsum_labels(&einsum->result);
    const Contraction c = {
        .a = {node->in[0], *a},
        .b = {node->in[1], *b},
        .batch = append_labels(none, &einsum->result, left & right),
        .rows = append_labels(none, a, kept & ~right),
        .inner = append_labels(none, a, right & ~kept),
        .columns = append_labels(none, b, kept & ~left),
    };
    const bool by_elements = c.inner.rank == 0 || c.rows.rank + c.columns.rank == 0;
    if (!by_elements && !sizes_suit_matmul(&c))
        return false;
    *product = (by_elements ? multiply_elements : multiply_matrices)(rewrite, &c, error);
    return true;
}

static bool is_sparse_or_pruned(OwRewrite *rewrite, OwValue *value)
{
    /* As Softmax leaves it. */
    if (ow_value_is_op(value, OW_OP_ADD) &&
        ow_value_is_op(ow_value_get_sparse(value->producer->in[0]), OW_OP_SPARSE_SOFTMAX))
        return true;
    OwTensor *weight = value->fact.constant;
    const double share = ow_rewrite_get_options(rewrite)->min_sparsity;
    if (!weight || share <= 0 || value->fact.type.rank < 2)
        return ow_value_get_sparse(value) != NULL;
    return (double)ow_tensor_count_nonzeros(weight) <= (1 - share) * (double)weight->view.count;
}

static OwOutcome einsum_by_products(OwRewrite *rewrite, void *data G_GNUC_UNUSED, OwError **error)
{
    const OwNode *node = ow_rewrite_get_node(rewrite);
    const OwType *types[2];
    bool sparse = false;
    if (node->n_in > G_N_ELEMENTS(types))
        return OW_DECLINED;
    for (size_t i = 0; i < node->n_in; i++) {
        if (!node->in[i] || node->in[i]->fact.type.rank == OW_RANK_UNKNOWN)
            return OW_DECLINED;
        types[i] = &node->in[i]->fact.type;
        sparse |= is_sparse_or_pruned(rewrite, node->in[i]);
    }
    OwEinsum einsum;
    if (!sparse ||
        !ow_einsum_init(&einsum, node->graph->model->symbols,
                        ow_attrs_get_string(&node->attrs, "equation"), types, node->n_in, NULL))
        return OW_DECLINED;
    /* A label that comes twice takes a diagonal. */
    for (size_t i = 0; i < node->n_in; i++)
        if (__builtin_popcountll(ow_einsum_labels(&einsum.inputs[i])) != einsum.inputs[i].rank)
            return OW_DECLINED;

    Operand product = {node->in[0], einsum.inputs[0]};
    if (node->n_in == 2 && !contract(rewrite, &einsum, &product, error))
        return OW_DECLINED;
    OwValue *result = arrange(rewrite, product, &einsum.result, error).value;
    if (!result)
        return OW_FAILED;
    ow_rewrite_replace(rewrite, node->out[0], result);
    return OW_DONE;
}

void ow_sparsify_add_einsum_rule(OwRuleSet *rules)
{
    OwRule *rule = ow_rule_set_add_native(
        rules, OW_PHASE_SPARSIFY, "einsum", "Einsum", 0, einsum_by_products, NULL,
        "Einsum of one or two operands, one of them sparse, is transposes, a product and sums.");
    rule->assumes_finite = true;
    ow_rule_set_add_example(
        rules, rule,
        "graph(a: csr<f32>[3,4], x: f32[2,4,5]) {"
        " y = Einsum(sparse.ToDense(a), x, equation=\"ij,bjk->bik\"); return y }");
}
