/* Sparsity through If. Results that are sparse alike in both branches stay sparse. Where they are
 * not, what reads them moves into the branches, each of which then has its own version. */
#include "ir/sparse.h"
#include "rewrite/sparsify/control.h"
#include "rewrite/sparsify/uniform.h"

/* The most nodes that are copied into both branches for one result. */
enum { MAX_SUNK = 64 };

static OwValue *branch_result(const OwNode *node, size_t branch, size_t index)
{
    return node->graphs[branch]->results->in[index];
}

/* What a branch gives for a result, before any ToDense. */
static OwValue *compact_result(const OwNode *node, size_t branch, size_t index)
{
    OwValue *result = branch_result(node, branch, index);
    OwValue *sparse = ow_value_behind_to_dense(result);
    return sparse ? sparse : result;
}

static bool is_densified(const OwNode *node, size_t index)
{
    return ow_value_behind_to_dense(branch_result(node, 0, index)) ||
           ow_value_behind_to_dense(branch_result(node, 1, index));
}

static bool can_join(const OwValue *a, const OwValue *b)
{
    const OwType *x = &a->fact.type, *y = &b->fact.type;
    return (ow_type_is_sparse(x) || ow_value_is_zero_matrix(a)) &&
           (ow_type_is_sparse(y) || ow_value_is_zero_matrix(b)) && x->rank == y->rank &&
           ow_fills_equal(x->fill, y->fill);
}

static OwOutcome join_result(OwRewrite *rewrite, OwNode *node, size_t index, OwError **error)
{
    const OwFormat format = ow_format_for_any_pattern(&compact_result(node, 0, index)->fact.type);
    OwValue *results[2];
    for (size_t branch = 0; branch < 2; branch++) {
        results[branch] = ow_graph_add_in_format(
            node->graphs[branch], compact_result(node, branch, index), format, error);
        if (!results[branch])
            return OW_FAILED;
    }
    if (ow_rewrite_is_barred(rewrite))
        return OW_DECLINED;
    for (size_t branch = 0; branch < 2; branch++)
        ow_node_set_input(node->graphs[branch]->results, index, results[branch]);
    if (!ow_node_infer(node, NULL, error))
        return OW_FAILED;
    ow_value_densify_readers(node->out[index]);
    return OW_DONE;
}

static OwOutcome join_branches(OwRewrite *rewrite, void *data G_GNUC_UNUSED, OwError **error)
{
    OwNode *node = ow_rewrite_get_node(rewrite);
    if (!ow_node_is_complete(node))
        return OW_DECLINED;
    for (size_t i = 0; i < node->n_out; i++)
        if (is_densified(node, i) &&
            can_join(compact_result(node, 0, i), compact_result(node, 1, i)))
            return join_result(rewrite, node, i, error);
    return OW_DECLINED;
}

/* The node of `graph` that is `node`, or that it is nested in; NULL if there is none. */
static OwNode *ancestor_in(const OwGraph *graph, OwNode *node)
{
    while (node && node->graph != graph)
        node = node->graph->owner;
    return node;
}

/* The nodes of its graph that depend on `node`. */
static GHashTable *find_dependents(OwNode *node)
{
    GHashTable *found = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    g_ptr_array_add(open, node);
    while (open->len > 0) {
        const OwNode *next = g_ptr_array_steal_index(open, open->len - 1);
        for (size_t i = 0; i < next->n_out; i++) {
            for (const OwUse *use = next->out[i]->uses; use; use = use->next) {
                OwNode *reader = ancestor_in(node->graph, use->node);
                if (reader && g_hash_table_add(found, reader))
                    g_ptr_array_add(open, reader);
            }
        }
    }
    return found;
}

/* Adds `node` to `sunk`, after the dependents that it needs. False if one of them cannot move. */
static bool add_sunk(OwNode *node, GHashTable *dependents, GPtrArray *sunk, int depth)
{
    if (g_ptr_array_find(sunk, node, NULL))
        return true;
    if (depth > MAX_SUNK || node->n_graphs > 0 || !node->op->infer || node->op->id == OW_OP_RETURN)
        return false;
    for (size_t i = 0; i < node->n_in; i++) {
        OwNode *producer = node->in[i] ? node->in[i]->producer : NULL;
        if (producer && g_hash_table_contains(dependents, producer) &&
            !add_sunk(producer, dependents, sunk, depth + 1))
            return false;
    }
    g_ptr_array_add(sunk, node);
    return sunk->len <= MAX_SUNK;
}

/* The readers of `result`, and the nodes between its If and them, producers first; or NULL. */
static GPtrArray *find_sunk(const OwValue *result)
{
    g_autoptr(GHashTable) dependents = find_dependents(result->producer);
    g_autoptr(GPtrArray) sunk = g_ptr_array_new();
    for (const OwUse *use = result->uses; use; use = use->next)
        if (use->node->graph != result->graph || !add_sunk(use->node, dependents, sunk, 0))
            return NULL;
    return g_steal_pointer(&sunk);
}

/* Adds the results of `node` that are read outside `sunk`. */
static void add_escaping(const OwNode *node, GPtrArray *sunk, GPtrArray *escaping)
{
    for (size_t i = 0; i < node->n_out; i++) {
        const OwUse *use = node->out[i]->uses;
        while (use && g_ptr_array_find(sunk, use->node, NULL))
            use = use->next;
        if (use)
            g_ptr_array_add(escaping, node->out[i]);
    }
}

static OwValue *mapped(GHashTable *map, OwValue *value)
{
    OwValue *copy = g_hash_table_lookup(map, value);
    return copy ? copy : value;
}

static bool copy_node(OwGraph *graph, const OwNode *node, GHashTable *map, OwError **error)
{
    g_autofree OwValue **inputs = g_new(OwValue *, node->n_in);
    for (size_t i = 0; i < node->n_in; i++)
        inputs[i] = mapped(map, node->in[i]);
    OwAttrs attrs = {0};
    ow_attrs_set_all(&attrs, &node->attrs);
    OwNode *copy =
        ow_graph_add_node(graph, node->op, inputs, node->n_in, &attrs, node->n_out, error);
    if (!copy)
        return false;
    copy->name = node->name;
    copy->history = node->history;
    copy->tag = node->tag;
    for (size_t i = 0; i < node->n_out; i++) {
        ow_value_set_name(copy->out[i], node->out[i]->name);
        g_hash_table_insert(map, node->out[i], copy->out[i]);
    }
    return true;
}

/* Gives `wider` a copy of a branch of `node` that goes on with `sunk`, up to `escaping`. */
static bool add_longer_branch(OwNode *wider, const OwNode *node, size_t branch,
                              const GPtrArray *sunk, const GPtrArray *escaping, OwError **error)
{
    OwGraph *graph = ow_graph_new(wider->graph, error);
    if (!graph)
        return false;
    ow_node_take_graph(wider, graph);
    g_autoptr(GHashTable) map = g_hash_table_new(NULL, NULL);
    if (!ow_graph_copy_nodes(graph, node->graphs[branch], map, error))
        return false;
    for (size_t i = 0; i < node->n_out; i++)
        g_hash_table_insert(map, node->out[i], mapped(map, branch_result(node, branch, i)));
    for (guint i = 0; i < sunk->len; i++)
        if (!copy_node(graph, sunk->pdata[i], map, error))
            return false;
    g_autofree OwValue **results = g_new(OwValue *, escaping->len);
    for (guint i = 0; i < escaping->len; i++)
        results[i] = mapped(map, escaping->pdata[i]);
    ow_graph_set_results(graph, results, escaping->len);
    return true;
}

static OwOutcome sink(OwRewrite *rewrite, OwNode *node, GPtrArray *sunk, OwError **error)
{
    g_autoptr(GPtrArray) escaping = g_ptr_array_new();
    add_escaping(node, sunk, escaping);
    for (guint i = 0; i < sunk->len; i++)
        add_escaping(sunk->pdata[i], sunk, escaping);
    if (escaping->len == 0)
        return OW_DECLINED;

    OwNode *wider =
        ow_graph_add_node(node->graph, node->op, node->in, node->n_in, NULL, escaping->len, error);
    if (!wider || !add_longer_branch(wider, node, 0, sunk, escaping, error) ||
        !add_longer_branch(wider, node, 1, sunk, escaping, error))
        return OW_FAILED;
    if (!ow_node_infer(wider, NULL, NULL))
        return OW_DECLINED;
    for (guint i = 0; i < escaping->len; i++)
        ow_rewrite_replace(rewrite, escaping->pdata[i], wider->out[i]);
    return OW_DONE;
}

static OwOutcome specialise_readers(OwRewrite *rewrite, void *data G_GNUC_UNUSED, OwError **error)
{
    OwNode *node = ow_rewrite_get_node(rewrite);
    if (!ow_node_is_complete(node))
        return OW_DECLINED;
    for (size_t i = 0; i < node->n_out; i++) {
        g_autoptr(GPtrArray) sunk = is_densified(node, i) ? find_sunk(node->out[i]) : NULL;
        if (sunk)
            return sink(rewrite, node, sunk, error);
    }
    return OW_DECLINED;
}

void ow_sparsify_add_if_rules(OwRuleSet *rules)
{
    OwRule *rule = ow_rule_set_add_native(
        rules, OW_PHASE_SPARSIFY, "join-branches", "If", 0, join_branches, NULL,
        "A result that is sparse in both branches, with one fill, stays sparse.");
    ow_rule_set_add_example(rules, rule,
                            "graph(a: csr<f32>[3,4], b: coo<f32>[3,4], c: bool[]) {"
                            " x = sparse.ToDense(a); y = sparse.ToDense(b);"
                            " z = If(c) { return x } else { return y }; return z }");
    rule = ow_rule_set_add_native(
        rules, OW_PHASE_SPARSIFY, "specialise-readers", "If", -10, specialise_readers, NULL,
        "What reads a result that the branches store differently moves into both of them.");
    ow_rule_set_add_example(rules, rule,
                            "graph(a: csr<f32>[3,4], b: f32[3,4], w: f32[4,2], c: bool[]) {"
                            " x = sparse.ToDense(a); z = If(c) { return x } else { return b };"
                            " y = MatMul(z, w); return y }");
}
