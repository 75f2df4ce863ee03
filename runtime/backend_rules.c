/* Reads the operators and rules that a backend declares. */
#include "rewrite/rewrite.h"
#include "runtime/program.h"

#include <string.h>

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
