/* Keeping the sparse operators that a backend refuses out of a model. */
#include "rewrite/gate.h"

/* ToDense is what remains when nothing else is supported, so it cannot be refused. */
static bool is_optional(const OwOp *op)
{
    return op->id != OW_OP_FOREIGN && op->id != OW_OP_SPARSE_TO_DENSE &&
           g_str_has_prefix(op->name, "sparse.");
}

static bool is_supported(const OwGate *gate, const OwNode *node)
{
    g_autofree OwOperand *inputs = g_new0(OwOperand, node->n_in);
    g_autofree OwType *outputs = g_new(OwType, node->n_out);
    for (size_t i = 0; i < node->n_in; i++) {
        const OwFact *fact = node->in[i] ? &node->in[i]->fact : NULL;
        if (fact)
            inputs[i] = (OwOperand){&fact->type, fact->constant ? &fact->constant->view : NULL};
    }
    for (size_t i = 0; i < node->n_out; i++)
        outputs[i] = node->out[i]->fact.type;
    return gate->supports(&(OwNodeInfo){.op = node->op->name,
                                        .attrs = node->attrs,
                                        .n_inputs = node->n_in,
                                        .n_outputs = node->n_out,
                                        .inputs = inputs,
                                        .outputs = outputs,
                                        .data = gate->data});
}

bool ow_gate_bars(const OwGate *gate, const OwNode *node)
{
    return gate && gate->closed[node->op->id] && !is_supported(gate, node);
}

bool ow_gate_review(OwGate *gate, const OwModel *model, bool *again, OwError **error)
{
    *again = false;
    if (!gate->supports)
        return true;
    const OwNode *refused = NULL;
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    for (guint i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        if (!is_optional(node->op) || is_supported(gate, node))
            continue;
        refused = refused ? refused : node;
        *again |= !gate->closed[node->op->id];
        gate->closed[node->op->id] = true;
    }
    if (!refused || *again)
        return true;
    g_autofree char *place = ow_node_describe(refused);
    return ow_fail(error, OW_ERROR_UNSUPPORTED,
                   "the backend refuses %s, which sparsifying cannot avoid; support it, or add a "
                   "rule that expresses it in other operators",
                   place);
}
