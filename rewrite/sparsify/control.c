/* What the rules for If and for Loop share. */
#include "rewrite/sparsify/control.h"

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
