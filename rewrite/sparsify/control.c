/* What the rules in C share. */
#include "rewrite/sparsify/control.h"

static bool has_graph(const OwNode *node, size_t index, size_t n_arguments, size_t n_results)
{
    const OwGraph *graph = index < node->n_graphs ? node->graphs[index] : NULL;
    return graph && graph->arguments->len == n_arguments && graph->results->n_in == n_results;
}

bool ow_node_is_complete(const OwNode *node)
{
    const bool loops = node->op->id == OW_OP_LOOP;
    const size_t required = ow_op_min_inputs(node->op);
    for (size_t i = 0; i < node->n_in; i++)
        if (!node->in[i] && (i < required || (loops && i >= 2)))
            return false;
    if (loops)
        return has_graph(node, 0, MAX(node->n_in, 2), node->n_out + 1) &&
               node->n_in <= node->n_out + 2;
    return node->op->id != OW_OP_IF ||
           (has_graph(node, 0, 0, node->n_out) && has_graph(node, 1, 0, node->n_out));
}

OwValue *ow_value_behind_to_dense(OwValue *value)
{
    return ow_value_is_op(value, OW_OP_SPARSE_TO_DENSE) ? value->producer->in[0] : NULL;
}

OwFormat ow_format_for_any_pattern(const OwType *type)
{
    return type->format == OW_BSR || type->format == OW_DENSE ? OW_CSR : type->format;
}

OwValue *ow_graph_add_in_format(OwGraph *graph, OwValue *value, OwFormat format, OwError **error)
{
    const OwType *type = &value->fact.type;
    if (type->format == format)
        return value;
    OwAttrs attrs = {0};
    ow_attrs_set_string(&attrs, "format", ow_format_name(format));
    const OwOpId id = ow_type_is_sparse(type) ? OW_OP_SPARSE_CONVERT : OW_OP_SPARSE_FROM_DENSE;
    return ow_graph_add_op(graph, id, &value, 1, &attrs, error);
}

void ow_value_densify_readers(OwValue *value)
{
    ow_value_replace(value, ow_value_to_dense(value));
}
