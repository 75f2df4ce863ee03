/* The target phase: each backend's rules turn its nodes into its own operators. */
#include "rewrite/rewrite.h"
#include "runtime/program.h"

#include <string.h>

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

static bool add_rules(OwRuleSet *rules, const OwBackend *backend, OwError **error)
{
    for (const OwOperator *declared = backend->ops; declared && declared->name; declared++) {
        OwOp *op = ow_op_new_from_operator(declared, backend->data, error);
        if (!op)
            return false;
        ow_rule_set_keep(rules, op, g_free);
        ow_rule_set_add_op(rules, op);
    }
    for (const OwRuleText *file = backend->rules; file && file->name; file++) {
        if (!file->text)
            return ow_fail(error, OW_ERROR_ARGUMENT, "the rule file '%s' has no text", file->name);
        if (!ow_rule_set_read(rules, file->name, file->text, strlen(file->text), true, error))
            return false;
    }
    return true;
}

OwRuleSet *ow_rule_set_new_for_backend(const OwBackend *backend, OwError **error)
{
    g_autoptr(OwRuleSet) rules = ow_rule_set_new();
    return add_rules(rules, backend, error) ? g_steal_pointer(&rules) : NULL;
}

static bool apply_rules(OwModel *model, const OwBackend *backend, Rivals *earlier, bool strict,
                        OwError **error)
{
    g_autoptr(OwRuleSet) rules = ow_rule_set_new_for_backend(backend, error);
    if (!rules)
        return false;
    const OwRewriteOptions options = {
        .phase = OW_PHASE_TARGET,
        .strict = strict,
        .is_frozen = earlier->count ? is_claimed : NULL,
        .data = earlier,
    };
    return ow_rewrite(model, rules, &options, NULL, error);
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
