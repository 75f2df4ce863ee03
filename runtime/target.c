/* The target phase: each backend's rules turn its nodes into its own operators. */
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
