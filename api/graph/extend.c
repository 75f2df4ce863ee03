/* A caller's operators, and rules that are callbacks. */
#include "api/graph/builder.h"
#include "backends/host.h"
#include "rewrite/native.h"

bool ow_rule_set_add_operator(OwRuleSet *rules, const OwOperator *given, void *data,
                              OwError **error)
{
    g_autofree OwOp *op = ow_op_new_from_operator(given, data, error);
    if (!op)
        return false;
    if (ow_rule_set_find_op(rules, op->name) || g_str_has_prefix(op->name, "sparse."))
        return ow_fail(error, OW_ERROR_ARGUMENT,
                       "the operator's name '%s' is taken; choose another", op->name);
    ow_rule_set_add_op(rules, op);
    ow_rule_set_keep(rules, g_steal_pointer(&op), g_free);
    return true;
}

typedef struct Callback {
    OwRuleFunc func;
    void *data;
} Callback;

/* Returns whether any result is to be replaced. */
static bool plan_replacements(OwBuilder *builder, const OwNode *node, const OwValue **outputs)
{
    bool any = false;
    for (size_t i = 0; i < node->n_out; i++) {
        if (!outputs[i] || outputs[i] == node->out[i] || node->out[i]->n_uses == 0)
            continue;
        if (!any && !ow_builder_check_complete(builder))
            return false;
        if (!ow_builder_check_value(builder, outputs[i])) {
            g_prefix_error(&builder->error, "output %zu: ", i + 1);
            return false;
        }
        ow_rewrite_replace(builder->rewrite, node->out[i], (OwValue *)outputs[i]);
        any = true;
    }
    return any;
}

static OwOutcome call_back(OwRewrite *rewrite, void *data, OwError **error)
{
    const Callback *callback = data;
    const OwNode *node = ow_rewrite_get_node(rewrite);
    OwBuilder builder = {
        .model = node->graph->model, .base = node->graph, .graph = node->graph, .rewrite = rewrite};
    g_autofree const OwValue **outputs = g_new0(const OwValue *, node->n_out);
    OwFault fault = {OW_ERROR_RULE, "it gave no reason"};
    if (!callback->func(node, &builder, outputs, callback->data, &fault) && !builder.error)
        ow_fail_with_fault(&fault, &builder.error);
    const bool replaces = !builder.error && plan_replacements(&builder, node, outputs);
    if (!builder.error)
        return replaces ? OW_DONE : OW_DECLINED;
    g_propagate_error(error, builder.error);
    return OW_FAILED;
}

static bool read_phase(const char *name, OwPhase *phase, OwError **error)
{
    for (*phase = OW_PHASE_IMPORT; *phase <= OW_PHASE_SPARSIFY; ++*phase)
        if (g_str_equal(name, ow_phase_name(*phase)))
            return true;
    return ow_fail(error, OW_ERROR_ARGUMENT,
                   "a rule cannot have the phase '%s'; choose import, simplify or sparsify", name);
}

bool ow_rule_set_add_callback(OwRuleSet *rules, const char *name, const char *op, OwRuleFunc func,
                              void *data, const OwRuleOptions *given, OwError **error)
{
    if (!name || !*name || !func)
        return ow_fail(error, OW_ERROR_ARGUMENT, "a rule needs a name and a function");
    OwRuleOptions options;
    OwPhase phase = OW_PHASE_SPARSIFY;
    if (!ow_options_copy(&options, given, sizeof options, error) || !ow_check_op_name(op, error) ||
        (options.phase && !read_phase(options.phase, &phase, error)))
        return false;
    Callback *callback = g_memdup2(&(Callback){func, data}, sizeof *callback);
    ow_rule_set_keep(rules, callback, g_free);
    OwRule *rule = ow_rule_set_add_native(rules, phase, name, op, options.priority, call_back,
                                          callback, options.doc ? options.doc : "");
    rule->shipped = false;
    rule->file = NULL;
    rule->assumes_finite = options.assumes_finite;
    return true;
}
