/* The verifier: checks the invariants of ir/graph.h. */
#include "ir/graph_private.h"

#include <string.h>

static bool fail_at(const OwNode *node, const char *cause, OwError **error)
{
    g_autofree char *place = ow_node_describe(node);
    return ow_fail(error, OW_ERROR_MODEL, "%s %s", place, cause);
}

static bool check_branches(const OwNode *node, OwError **error)
{
    if (node->n_graphs != 2)
        return ow_fail(error, OW_ERROR_MODEL, "needs two branches");
    for (size_t i = 0; i < node->n_graphs; i++)
        if (node->graphs[i]->arguments->len > 0 || node->graphs[i]->results->n_in != node->n_out)
            return ow_fail(error, OW_ERROR_MODEL,
                           "each branch needs no arguments and the node's %zu results",
                           node->n_out);
    return true;
}

static bool check_body(const OwNode *node, OwError **error)
{
    const size_t n_carried = MAX(node->n_in, 2) - 2;
    const OwGraph *body = node->n_graphs == 1 ? node->graphs[0] : NULL;
    if (!body || node->n_out < n_carried || body->arguments->len != n_carried + 2 ||
        body->results->n_in != node->n_out + 1)
        return ow_fail(error, OW_ERROR_MODEL,
                       "needs a body of %zu arguments and %zu results, and a result of its own "
                       "for each carried value",
                       n_carried + 2, node->n_out + 1);
    for (size_t i = 0; i < n_carried; i++)
        if (!node->in[i + 2])
            return ow_fail(error, OW_ERROR_MODEL, "lacks its carried value %zu", i + 1);
    return true;
}

bool ow_node_check_graphs(const OwNode *node, OwError **error)
{
    if (node->op->id == OW_OP_IF)
        return check_branches(node, error);
    if (node->op->id == OW_OP_LOOP)
        return check_body(node, error);
    return node->n_graphs == 0 || node->op->id == OW_OP_FOREIGN ||
           ow_fail(error, OW_ERROR_MODEL, "cannot have nested graphs");
}

static bool check_required_inputs(const OwNode *node, OwError **error)
{
    const char *letters = node->op->inputs;
    const size_t count = letters ? strcspn(letters, "*") : 0;
    for (size_t i = 0; count > 0 && i < node->n_in; i++)
        if (!node->in[i] &&
            (node->op->id == OW_OP_RETURN || g_ascii_isupper(letters[MIN(i, count - 1)])))
            return ow_fail(error, OW_ERROR_MODEL, "lacks its input %zu, which is required", i + 1);
    return true;
}

/* Inference lets a node of a nested graph off, since it may never run. That goes for its types,
 * which are checked again if it does, but not for its form. */
static bool verify_form(const OwNode *node, OwError **error)
{
    if (check_required_inputs(node, error) && ow_node_check_graphs(node, error))
        return true;
    g_autofree char *place = ow_node_describe(node);
    g_prefix_error(error, "%s: ", place);
    return false;
}

static bool uses_are_consistent(const OwValue *value)
{
    size_t count = 0;
    for (const OwUse *use = value->uses; use; use = use->next, count++)
        if (use->node->removed || use->node->in[ow_use_index(use)] != value)
            return false;
    return count == value->n_uses;
}

/* `defined` has, by id, the values that have been passed. */
static bool verify_inputs(const OwNode *node, const bool *defined, OwError **error)
{
    for (size_t i = 0; i < node->n_in; i++) {
        const OwValue *input = node->in[i];
        if (!input)
            continue;
        if (!ow_graph_is_within(node->graph, input->graph))
            return fail_at(node, "reads a value of a graph that it is not in", error);
        if (!defined[input->id])
            return fail_at(node, "reads a value before it is computed", error);
    }
    if (node->n_in > 0 && !node->in[node->n_in - 1])
        return fail_at(node, "ends in an absent input", error);
    return true;
}

static bool verify_graph(const OwGraph *graph, bool *defined, OwError **error)
{
    for (guint i = 0; i < graph->arguments->len; i++) {
        const OwValue *argument = graph->arguments->pdata[i];
        if (!uses_are_consistent(argument))
            return ow_fail(error, OW_ERROR_MODEL, "argument %u has a wrong list of readers", i + 1);
        defined[argument->id] = true;
    }
    for (const OwNode *node = graph->first; node; node = node->next) {
        if (!verify_inputs(node, defined, error) || !verify_form(node, error))
            return false;
        for (size_t i = 0; i < node->n_graphs; i++)
            if (!verify_graph(node->graphs[i], defined, error))
                return false;
        for (size_t i = 0; i < node->n_out; i++) {
            if (node->out[i]->graph != graph || !uses_are_consistent(node->out[i]))
                return fail_at(node, "has a result with a wrong graph or list of readers", error);
            defined[node->out[i]->id] = true;
        }
    }
    return verify_inputs(graph->results, defined, error) && verify_form(graph->results, error);
}

bool ow_model_verify(OwModel *model, OwError **error)
{
    if (model->output_names->len != model->graph->results->n_in)
        return ow_fail(error, OW_ERROR_MODEL, "the model has %zu results but %u names for them",
                       model->graph->results->n_in, model->output_names->len);
    g_autofree bool *defined = g_new0(bool, model->n_values + 1);
    return verify_graph(model->graph, defined, error) && ow_model_infer(model, error);
}
