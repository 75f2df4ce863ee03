/* Sparsity through the carried values of a Loop.
 *
 * A value that starts sparse is carried so if the body keeps it sparse, which may hang on other
 * carried values. Only the rules can tell, so they are tried on a copy of the body, in which every
 * candidate is sparse; those that come out dense are dropped, until none does. */
#include "rewrite/sparsify/control.h"
#include "rewrite/sparsify/uniform.h"

/* Trials multiply when loops nest. */
enum { MAX_TRIAL_DEPTH = 4 };

/* A carried value's place among the Loop's inputs and the body's arguments is `index`; among the
 * body's results it is one less, and among the Loop's results two less. */
enum { FIRST_CARRIED = 2 };

static OwValue *argument_at(const OwNode *loop, size_t index)
{
    return loop->graphs[0]->arguments->pdata[index];
}

static OwValue *next_at(const OwNode *loop, size_t index)
{
    return loop->graphs[0]->results->in[index - 1];
}

/* Makes a carried value sparse. `next` is the body's result for it, in the format of `initial`. */
static void carry(OwNode *loop, size_t index, OwValue *initial, OwValue *next)
{
    ow_node_set_input(loop, index, initial);
    ow_node_set_input(loop->graphs[0]->results, index - 1, next);
}

static OwOutcome capture_invariant(OwRewrite *rewrite, void *data G_GNUC_UNUSED, OwError **error)
{
    OwNode *loop = ow_rewrite_get_node(rewrite);
    if (!ow_node_is_complete(loop))
        return OW_DECLINED;
    bool captured = false;
    for (size_t i = FIRST_CARRIED; i < loop->n_in; i++) {
        OwValue *dense = loop->in[i], *sparse = ow_value_behind_to_dense(dense);
        OwValue *argument = argument_at(loop, i), *result = loop->out[i - FIRST_CARRIED];
        if (!sparse || (next_at(loop, i) != argument && next_at(loop, i) != dense))
            continue;
        ow_value_replace(argument, dense);
        ow_value_replace(result, dense);
        carry(loop, i, sparse, argument);
        captured = true;
    }
    if (!captured)
        return OW_DECLINED;
    return ow_node_infer(loop, NULL, error) ? OW_DONE : OW_FAILED;
}

/* A model that stands for one pass through a loop's body. */
typedef struct Trial {
    OwModel *model;
    GHashTable *map; /* From the loop's values to its own. */
    GArray *symbols; /* Of OwDim: pairs of one of the loop's, and its own. */
} Trial;

static void trial_clear(Trial *trial)
{
    ow_model_free(trial->model);
    g_hash_table_unref(trial->map);
    g_array_unref(trial->symbols);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trial, trial_clear)

static OwDim translate_dim(Trial *trial, OwDim dim)
{
    if (!ow_dim_is_symbol(dim))
        return dim;
    for (guint i = 0; i < trial->symbols->len; i += 2)
        if (g_array_index(trial->symbols, OwDim, i) == dim)
            return g_array_index(trial->symbols, OwDim, i + 1);
    const OwDim pair[] = {dim, ow_dim_fresh(trial->model->symbols)};
    g_array_append_vals(trial->symbols, pair, 2);
    return pair[1];
}

static OwValue *add_input(Trial *trial, OwType type)
{
    for (int i = 0; i < type.rank; i++)
        type.dims[i] = translate_dim(trial, type.dims[i]);
    return ow_graph_add_argument(trial->model->graph, NULL, &type);
}

static void add_captured(Trial *trial, OwValue *value)
{
    OwValue *sparse = ow_value_behind_to_dense(value);
    const OwFact *fact = &(sparse ? sparse : value)->fact;
    OwValue *copy = fact->constant ? ow_graph_add_constant(trial->model->graph, fact->constant)
                                   : add_input(trial, fact->type);
    g_hash_table_insert(trial->map, value, sparse ? ow_value_to_dense(copy) : copy);
}

/* The values from outside that the body reads, each as often as it does. */
static GPtrArray *list_captured(const OwGraph *body, OwError **error)
{
    g_autoptr(GPtrArray) nodes = ow_graph_list_live(body, error);
    GPtrArray *captured = nodes ? g_ptr_array_new() : NULL;
    for (guint i = 0; nodes && i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        for (size_t j = 0; j < node->n_in; j++)
            if (node->in[j] && !ow_graph_is_within(node->in[j]->graph, body))
                g_ptr_array_add(captured, node->in[j]);
    }
    return captured;
}

/* Drops from `formats`, where OW_DENSE is no candidate, what one trial leaves dense. */
static bool run_trial(const OwNode *loop, const GPtrArray *captured, OwRuleSet *rules,
                      const OwRewriteOptions *options, OwFormat *formats, bool *dropped,
                      OwError **error)
{
    g_auto(Trial) trial = {ow_model_new(), g_hash_table_new(NULL, NULL),
                           g_array_new(FALSE, FALSE, sizeof(OwDim))};
    for (guint i = 0; i < captured->len; i++)
        if (!g_hash_table_contains(trial.map, captured->pdata[i]))
            add_captured(&trial, captured->pdata[i]);
    for (size_t i = 0; i < loop->n_in; i++) {
        OwType type = argument_at(loop, i)->fact.type;
        type.format = formats[i] == OW_DENSE ? type.format : formats[i];
        OwValue *input = add_input(&trial, type);
        g_hash_table_insert(trial.map, argument_at(loop, i),
                            formats[i] == OW_DENSE ? input : ow_value_to_dense(input));
    }
    if (!ow_graph_copy_nodes(trial.model->graph, loop->graphs[0], trial.map, NULL))
        return false;
    for (size_t i = FIRST_CARRIED; i < loop->n_in; i++)
        ow_model_add_output(trial.model, "next", g_hash_table_lookup(trial.map, next_at(loop, i)));
    if (!ow_model_infer(trial.model, NULL) || !ow_rewrite(trial.model, rules, options, NULL, error))
        return false;

    *dropped = false;
    for (size_t i = FIRST_CARRIED; i < loop->n_in; i++) {
        OwValue *next = trial.model->graph->results->in[i - FIRST_CARRIED];
        const OwValue *sparse = ow_value_behind_to_dense(next);
        if (formats[i] != OW_DENSE && (!sparse || sparse->fact.type.fill != 0)) {
            formats[i] = OW_DENSE;
            *dropped = true;
        }
    }
    return true;
}

static bool any_sparse(OwValue *const *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (ow_value_get_sparse(values[i]))
            return true;
    return false;
}

static bool any_candidate(const OwNode *loop, const OwFormat *formats)
{
    for (size_t i = FIRST_CARRIED; i < loop->n_in; i++)
        if (formats[i] != OW_DENSE)
            return true;
    return false;
}

/* The format in which a value could be carried, or OW_DENSE. */
static OwFormat candidate_format(const OwNode *loop, size_t index)
{
    const OwValue *sparse = ow_value_behind_to_dense(loop->in[index]);
    if (argument_at(loop, index)->fact.type.rank < 1)
        return OW_DENSE;
    if (sparse)
        return sparse->fact.type.fill == 0 ? ow_format_for_any_pattern(&sparse->fact.type)
                                           : OW_DENSE;
    return ow_value_is_zero_matrix(loop->in[index]) ? OW_CSR : OW_DENSE;
}

/* A carried value's first form, and the body's result for it. */
typedef struct Carried {
    OwValue *initial, *next;
} Carried;

/* The body's result goes through FromDense, which the rules then take away. */
static bool convert(OwNode *loop, size_t index, OwFormat format, Carried *carried, OwError **error)
{
    OwValue *given = loop->in[index], *sparse = ow_value_behind_to_dense(given);
    carried->initial = ow_graph_add_in_format(loop->graph, sparse ? sparse : given, format, error);
    if (carried->initial)
        carried->next =
            ow_graph_add_in_format(loop->graphs[0], next_at(loop, index), format, error);
    return carried->next != NULL;
}

static void carry_converted(OwNode *loop, size_t index, const Carried *carried)
{
    OwValue *argument = argument_at(loop, index);
    OwType type = argument->fact.type;
    type.format = carried->initial->fact.type.format;
    ow_value_set_type(argument, &type);
    ow_value_densify_readers(argument);
    carry(loop, index, carried->initial, carried->next);
}

static OwOutcome carry_in_formats(OwRewrite *rewrite, const OwFormat *formats, OwError **error)
{
    OwNode *loop = ow_rewrite_get_node(rewrite);
    g_autofree Carried *carried = g_new0(Carried, loop->n_in);
    for (size_t i = FIRST_CARRIED; i < loop->n_in; i++)
        if (formats[i] != OW_DENSE && !convert(loop, i, formats[i], &carried[i], error))
            return OW_FAILED;
    if (ow_rewrite_is_barred(rewrite))
        return OW_DECLINED;
    for (size_t i = FIRST_CARRIED; i < loop->n_in; i++)
        if (carried[i].next)
            carry_converted(loop, i, &carried[i]);
    if (!ow_node_infer(loop, NULL, error))
        return OW_FAILED;
    for (size_t i = FIRST_CARRIED; i < loop->n_in; i++)
        if (carried[i].next)
            ow_value_densify_readers(loop->out[i - FIRST_CARRIED]);
    return OW_DONE;
}

/* The greatest depth of the graphs nested in `graph`, or its own. */
static int deepest(const OwGraph *graph)
{
    int depth = graph->depth;
    for (const OwNode *node = graph->first; node; node = node->next) {
        for (size_t i = 0; i < node->n_graphs; i++) {
            const int below = deepest(node->graphs[i]);
            depth = MAX(depth, below);
        }
    }
    return depth;
}

static OwOutcome carry_sparse(OwRewrite *rewrite, void *rules, OwError **error)
{
    OwNode *loop = ow_rewrite_get_node(rewrite);
    if (!ow_node_is_complete(loop))
        return OW_DECLINED;
    g_autofree OwFormat *formats = g_new0(OwFormat, loop->n_in);
    for (size_t i = FIRST_CARRIED; i < loop->n_in; i++)
        formats[i] = candidate_format(loop, i);
    if (!any_candidate(loop, formats) ||
        deepest(loop->graphs[0]) - loop->graph->depth > MAX_TRIAL_DEPTH)
        return OW_DECLINED;
    g_autoptr(GPtrArray) captured = list_captured(loop->graphs[0], error);
    if (!captured)
        return OW_FAILED;
    if (!any_sparse(loop->in, loop->n_in) &&
        !any_sparse((OwValue *const *)captured->pdata, captured->len))
        return OW_DECLINED;

    const OwRewriteOptions *given = ow_rewrite_get_options(rewrite);
    const OwRewriteOptions options = {.phase = OW_PHASE_SPARSIFY,
                                      .strict = given->strict,
                                      .min_sparsity = given->min_sparsity,
                                      .tick = given->tick,
                                      .data = given->data,
                                      .gate = given->gate};
    for (bool dropped = true; dropped;) {
        g_autoptr(GError) fault = NULL;
        if (run_trial(loop, captured, rules, &options, formats, &dropped, &fault) &&
            any_candidate(loop, formats))
            continue;
        if (!g_error_matches(fault, OW_ERROR, OW_ERROR_CANCELLED))
            return OW_DECLINED;
        g_propagate_error(error, g_steal_pointer(&fault));
        return OW_FAILED;
    }
    return carry_in_formats(rewrite, formats, error);
}

void ow_sparsify_add_loop_rules(OwRuleSet *rules)
{
    OwRule *rule = ow_rule_set_add_native(
        rules, OW_PHASE_SPARSIFY, "capture-invariant", "Loop", 1, capture_invariant, NULL,
        "A sparse value that a loop hands on unchanged is read from outside.");
    ow_rule_set_add_example(rules, rule,
                            "graph(a: csr<f32>[3,3], x: f32[3]) { d = sparse.ToDense(a);"
                            " (e, y) = Loop(2, _, d, x) graph(i, c, m, v) {"
                            " return c, m, MatMul(m, v) }; return e, y }");
    rule = ow_rule_set_add_native(rules, OW_PHASE_SPARSIFY, "carry-sparse", "Loop", 0, carry_sparse,
                                  rules,
                                  "A value that the body of a loop keeps sparse is carried so.");
    ow_rule_set_add_example(rules, rule,
                            "graph(a: csr<f32>[3,3]) { d = sparse.ToDense(a);"
                            " y = Loop(2, _, d) graph(i, c, m) { return c, Add(Transpose(m), d) };"
                            " return y }");
}
