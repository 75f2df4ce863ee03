/* The target phase: each backend's rules turn its nodes into its own operators. */
#include "backends/loader.h"
#include "rewrite/rewrite.h"
#include "runtime/program.h"

typedef struct Rivals {
    const OwBackend *const *backends;
    size_t count;
} Rivals;

static bool is_claimed(const OwNode *node, void *data)
{
    const Rivals *earlier = data;
    g_autoptr(OwBinding) binding = ow_binding_new_for_node(node);
    return ow_binding_assign(binding, earlier->backends, earlier->count) &&
           ow_binding_get_backend(binding);
}

/* The operators of a built-in backend change from release to release, and rely on what its rules
 * have proved. A plugin's may well come from the model. */
static bool check_no_internals(const OwModel *model, const OwBackend *backend, OwError **error)
{
    if (!backend->ops || !ow_backend_is_builtin(backend))
        return true;
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    for (unsigned i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        for (const OwOperator *op = backend->ops; node->op->id == OW_OP_FOREIGN && op->name; op++)
            if (g_str_equal(node->op->name, op->name))
                return ow_fail(error, OW_ERROR_UNSUPPORTED,
                               "%s is internal, and no model may hold it; write the standard "
                               "operators, which the backend fuses by itself",
                               op->name);
    }
    return true;
}

/* What reads the results of a graph takes them for row-major. */
static bool check_layouts(const OwGraph *graph, OwError **error)
{
    for (size_t i = 0; i < graph->results->n_in; i++)
        if (graph->results->in[i]->fact.type.layout)
            return ow_fail(error, OW_ERROR_MODEL,
                           "result %zu of a graph is in the backend's own layout; end with the "
                           "operator that makes it row-major",
                           i + 1);
    for (const OwNode *node = graph->first; node; node = node->next)
        for (size_t i = 0; i < node->n_graphs; i++)
            if (!check_layouts(node->graphs[i], error))
                return false;
    return true;
}

static bool apply_rules(OwModel *model, const OwBackend *backend, Rivals *earlier, bool strict,
                        OwError **error)
{
    if (!check_no_internals(model, backend, error))
        return false;
    g_autoptr(OwRuleSet) rules = ow_rule_set_new_for_backend(backend, error);
    if (!rules)
        return false;
    const OwRewriteOptions options = {
        .phase = OW_PHASE_TARGET,
        .strict = strict,
        .is_frozen = earlier->count ? is_claimed : NULL,
        .data = earlier,
    };
    return ow_rewrite(model, rules, &options, NULL, error) && check_layouts(model->graph, error);
}

bool ow_apply_backend_rules(OwModel *model, const OwBackend *const *backends, size_t n_backends,
                            bool strict, OwError **error)
{
    for (size_t i = 0; i < n_backends; i++) {
        Rivals earlier = {backends, i};
        if ((backends[i]->ops || backends[i]->rules) &&
            !apply_rules(model, backends[i], &earlier, strict, error)) {
            g_prefix_error(error, "backend '%s': ", backends[i]->name);
            return false;
        }
    }
    return true;
}
