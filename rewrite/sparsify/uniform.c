/* Tensors that hold one number everywhere. Exporters spell them in many ways; beside a sparse
 * value they become that number, or a sparse value without entries. */
#include "rewrite/sparsify/uniform.h"

#include "backends/evaluate.h"
#include "rewrite/sparsify/control.h"

#include <string.h>

/* How far a value is followed back, and through operators of how many operands. */
enum { MAX_DEPTH = 6, MAX_OPERANDS = 3 };

/* The one element that a dense tensor repeats, as a scalar; else NULL. */
static OwTensor *repeated_element(const OwTensor *tensor)
{
    const OwView *view = &tensor->view;
    const size_t size = ow_dtype_size(view->type.dtype);
    if (ow_type_is_sparse(&view->type) || view->count == 0 ||
        memcmp(view->data, (const char *)view->data + size, (view->count - 1) * size) != 0)
        return NULL;
    OwTensor *element = ow_tensor_new_scalar(view->type.dtype, 0);
    memcpy(element->view.data, view->data, size);
    return element;
}

static OwTensor *find_element(const OwValue *value, int depth);

static OwTensor *compute_element(const OwNode *node, int depth)
{
    OwTensor *operands[MAX_OPERANDS] = {0}, *element = NULL;
    bool known = node->n_in <= MAX_OPERANDS;
    for (size_t i = 0; known && i < node->n_in; i++)
        known = !node->in[i] || (operands[i] = find_element(node->in[i], depth)) != NULL;
    if (known)
        ow_evaluate(node->op, &node->attrs, operands, node->n_in, &element, 1, UINT64_MAX, NULL);
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        ow_tensor_unref(operands[i]);
    return element;
}

/* The number that every element of `value` is, as a new scalar; NULL if none is known. */
static OwTensor *find_element(const OwValue *value, int depth)
{
    const OwNode *node = value->producer;
    if (value->fact.constant)
        return repeated_element(value->fact.constant);
    if (!node || depth == MAX_DEPTH || !ow_node_is_complete(node))
        return NULL;
    if (node->op->id == OW_OP_CONSTANT_OF_SHAPE) {
        const OwTensor *element = ow_attrs_get_tensor(&node->attrs, "value");
        return element ? repeated_element(element) : ow_tensor_new_scalar(OW_F32, 0);
    }
    if (node->op->id == OW_OP_EXPAND || node->op->id == OW_OP_TRANSPOSE ||
        (node->op->traits & OW_TRAIT_VIEW))
        return find_element(node->in[0], depth + 1);
    return node->op->traits & OW_TRAIT_ELEMENTWISE ? compute_element(node, depth + 1) : NULL;
}

bool ow_value_is_all(const OwValue *value, double number)
{
    g_autoptr(OwTensor) element = find_element(value, 0);
    return element && ow_load_float(element->view.type.dtype, element->view.data, 0) == number;
}

bool ow_value_is_zero_matrix(const OwValue *value)
{
    return value->fact.type.rank >= 2 && ow_value_is_all(value, 0);
}

/* The first of the node's inputs that is sparse, or NULL. */
static OwValue *find_sparse_input(const OwNode *node)
{
    OwValue *sparse = NULL;
    for (size_t i = 0; i < node->n_in && !sparse; i++)
        sparse = ow_value_get_sparse(node->in[i]);
    return sparse;
}

/* The node's own result, with `with` in place of one input. */
static OwValue *add_variant(const OwNode *node, size_t index, OwValue *with, OwError **error)
{
    g_autofree OwValue **inputs = g_memdup2(node->in, node->n_in * sizeof *inputs);
    inputs[index] = with;
    OwAttrs attrs = {0};
    ow_attrs_set_all(&attrs, &node->attrs);
    return ow_graph_add_op(node->graph, node->op->id, inputs, node->n_in, &attrs, error);
}

static OwOutcome shrink_operand(OwRewrite *rewrite, void *data G_GNUC_UNUSED, OwError **error)
{
    const OwNode *node = ow_rewrite_get_node(rewrite);
    if (!find_sparse_input(node))
        return OW_DECLINED;
    for (size_t i = 0; i < node->n_in; i++) {
        OwValue *input = node->in[i];
        if (!input || (input->fact.constant && input->fact.constant->view.count == 1))
            continue;
        g_autoptr(OwTensor) element = find_element(input, 0);
        if (!element)
            continue;
        OwValue *small = add_variant(node, i, ow_graph_add_constant(node->graph, element), error);
        if (!small)
            return OW_FAILED;
        ow_rewrite_bind_value(rewrite, "small", small);
        ow_rewrite_bind_value(rewrite, "uniform", input);
        return ow_rewrite_finish(rewrite, "Expand(small, Shape(uniform))", error);
    }
    return OW_DECLINED;
}

static OwOutcome store_nothing(OwRewrite *rewrite, void *data G_GNUC_UNUSED, OwError **error)
{
    const OwNode *node = ow_rewrite_get_node(rewrite);
    if (!ow_node_is_complete(node) || node->out[0]->fact.type.format == OW_BSR ||
        !ow_value_is_all(node->in[0], 0))
        return OW_DECLINED;
    ow_rewrite_bind_value(rewrite, "z", node->in[0]);
    ow_rewrite_bind_string(rewrite, "to", ow_attrs_get_string(&node->attrs, "format"));
    return ow_rewrite_finish(rewrite,
                             "sparse.FromCoo(like(0, z), Shape(z),"
                             " [const([], i64) for a in range(rank(z))]..., format=to)",
                             error);
}

/* Whether `x` is at most a quarter as long as `sparse` along that axis. */
static bool is_much_shorter(const OwType *x, const OwType *sparse, int64_t axis)
{
    return x->rank == sparse->rank && ow_normalize_axis(&axis, x->rank, NULL) &&
           ow_dim_is_number(x->dims[axis]) && ow_dim_is_number(sparse->dims[axis]) &&
           x->dims[axis] <= sparse->dims[axis] / 4;
}

static OwOutcome concat_dense(OwRewrite *rewrite, void *data G_GNUC_UNUSED, OwError **error)
{
    const OwNode *node = ow_rewrite_get_node(rewrite);
    const OwValue *sparse = find_sparse_input(node);
    if (!sparse || sparse->fact.type.rank < 1)
        return OW_DECLINED;
    const int64_t axis = ow_attrs_get_int(&node->attrs, "axis");
    for (size_t i = 0; i < node->n_in; i++) {
        OwValue *part = node->in[i];
        const OwValue *stored = ow_value_get_sparse(part);
        if (stored ? stored->fact.type.fill != 0
                   : !part || !(ow_value_is_all(part, 0) ||
                                is_much_shorter(&part->fact.type, &sparse->fact.type, axis)))
            return OW_DECLINED;
    }
    g_autofree OwValue **parts = g_new(OwValue *, node->n_in);
    for (size_t i = 0; i < node->n_in; i++)
        parts[i] =
            ow_value_get_sparse(node->in[i]) ? ow_value_get_sparse(node->in[i]) : node->in[i];
    ow_rewrite_bind_values(rewrite, "parts", parts, node->n_in);
    ow_rewrite_bind_int(rewrite, "a", axis);
    return ow_rewrite_finish(
        rewrite,
        "sparse.Concat([x if is_sparse(x) else sparse.FromDense(x, format=\"csr\" if rank(x) > 1 "
        "else \"coo\") for x in parts]..., axis=a)",
        error);
}

static void add_shrinking_rule(OwRuleSet *rules, const char *op)
{
    OwRule *rule = ow_rule_set_add_native(
        rules, OW_PHASE_SPARSIFY, "uniform-operand", op, 0, shrink_operand, NULL,
        "Beside a sparse value, a tensor of one number counts as that number.");
    g_autofree char *example = g_strdup_printf(
        "graph(a: csr<f32>[n,3]) { x = sparse.ToDense(a);"
        " u = Mul(ConstantOfShape(Shape(x), value=f32[1]{1}), 2.0); y = %s(%sx, u); return y }",
        op, g_str_equal(op, "Where") ? "Greater(x, 0.0), " : "");
    ow_rule_set_add_example(rules, rule, example);
}

void ow_sparsify_add_uniform_rules(OwRuleSet *rules)
{
    static const char *const ops[] = {"Add",        "Sub",     "Mul",  "Div",
                                      "Max",        "Min",     "Pow",  "Where",
                                      "Equal",      "Greater", "Less", "GreaterOrEqual",
                                      "LessOrEqual"};
    for (size_t i = 0; i < G_N_ELEMENTS(ops); i++)
        add_shrinking_rule(rules, ops[i]);

    OwRule *rule =
        ow_rule_set_add_native(rules, OW_PHASE_SPARSIFY, "no-nonzeros", "sparse.FromDense", 0,
                               store_nothing, NULL, "A tensor of zeros has no entries.");
    ow_rule_set_add_example(
        rules, rule,
        "graph(x: f32[n,3]) { y = sparse.FromDense(ConstantOfShape(Shape(x))); return y }");
    rule = ow_rule_set_add_native(
        rules, OW_PHASE_SPARSIFY, "concat-dense", "Concat", 0, concat_dense, NULL,
        "Blocks of zeros, and a few dense rows or columns, join a sparse value as sparse ones.");
    ow_rule_set_add_example(rules, rule,
                            "graph(a: csr<f32>[n,4], b: f32[n,1]) { x = sparse.ToDense(a);"
                            " y = Concat(ConstantOfShape(Shape(x)), x, b, axis=1); return y }");
}
