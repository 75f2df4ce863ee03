/* Where propagation starts and ends: the arguments, the rules and the outputs. */
#include "rewrite/sparsify/sparsify.h"

#include "ir/sparse.h"
#include "rewrite/sparsify/bags.h"
#include "rewrite/sparsify/blocks.h"
#include "rewrite/sparsify/channels.h"
#include "rewrite/sparsify/control.h"
#include "rewrite/sparsify/einsum.h"
#include "rewrite/sparsify/uniform.h"

bool ow_sparsify_add_rules(OwRuleSet *rules, OwError **error)
{
    if (!ow_rule_set_add_shipped(rules, "sparsify/", error))
        return false;
    ow_sparsify_add_einsum_rule(rules);
    ow_sparsify_add_channel_rules(rules);
    ow_sparsify_add_bag_rules(rules);
    ow_sparsify_add_uniform_rules(rules);
    ow_sparsify_add_if_rules(rules);
    ow_sparsify_add_loop_rules(rules);
    return true;
}

static bool check_declaration(const OwType *from, const OwType *type, OwError **error)
{
    if (ow_type_is_sparse(from))
        return ow_fail(error, OW_ERROR_ARGUMENT, "it is %s in this model, which cannot change",
                       ow_format_name(from->format));
    if (type->format == OW_BSR)
        return ow_fail(error, OW_ERROR_ARGUMENT, "bsr is for constants; use csr, csc or coo");
    return ow_sparse_check_type(type, error);
}

bool ow_sparsify_declare_argument(OwValue *argument, OwFormat format, OwError **error)
{
    OwType type = argument->fact.type;
    if (type.format == format)
        return true;
    /* The rules need a rank, and most sparse tensors are matrices. */
    if (type.rank == OW_RANK_UNKNOWN)
        type = ow_type_dense(type.dtype, 2, NULL);
    type.format = format;
    if (!check_declaration(&argument->fact.type, &type, error)) {
        g_prefix_error(error, "input '%s' cannot be %s: ", argument->name ? argument->name : "",
                       ow_format_name(format));
        return false;
    }
    if (argument->fallback) {
        OwTensor *fallback = ow_tensor_convert(argument->fallback, format, NULL, error);
        if (!fallback)
            return false;
        ow_tensor_unref(argument->fallback);
        argument->fallback = fallback;
    }
    ow_value_set_type(argument, &type);
    ow_value_densify_readers(argument);
    OwModel *model = argument->graph->model;
    return ow_model_tidy(model, error) && ow_model_infer(model, error);
}

bool ow_sparsify_finish(OwModel *model, bool dense_outputs, const OwGate *gate, OwError **error)
{
    OwNode *results = model->graph->results;
    for (size_t i = 0; i < results->n_in && !dense_outputs; i++) {
        OwValue *sparse = ow_value_behind_to_dense(results->in[i]);
        if (sparse && sparse->fact.type.fill == 0)
            ow_node_set_input(results, i, sparse);
    }
    return ow_model_tidy(model, error) && ow_model_store_blocks(model, gate, error) &&
           ow_model_tidy(model, error) && ow_model_infer(model, error);
}
