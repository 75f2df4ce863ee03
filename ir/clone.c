/* Copying a model, and copying the nodes of one graph into another. */
#include "ir/graph_private.h"

static void clone_value(OwValue *copy, const OwValue *value, OwValue **by_id)
{
    copy->fact = value->fact;
    copy->name = value->name;
    copy->id = value->id;
    copy->fallback = value->fallback ? ow_tensor_ref(value->fallback) : NULL;
    by_id[value->id] = copy;
}

static OwValue **cloned_inputs(const OwNode *node, OwValue *const *by_id)
{
    OwValue **inputs = g_new(OwValue *, node->n_in);
    for (size_t i = 0; i < node->n_in; i++)
        inputs[i] = node->in[i] ? by_id[node->in[i]->id] : NULL;
    return inputs;
}

static OwGraph *clone_graph(OwModel *model, OwGraph *parent, const OwGraph *from, OwValue **by_id)
{
    OwGraph *graph = ow_graph_make(model, parent);
    for (guint i = 0; i < from->arguments->len; i++)
        clone_value(ow_graph_add_argument(graph, NULL, NULL), from->arguments->pdata[i], by_id);
    for (const OwNode *node = from->first; node; node = node->next) {
        g_autofree OwValue **inputs = cloned_inputs(node, by_id);
        OwNode *copy = ow_node_make(graph, node->op, inputs, node->n_in, node->n_out);
        ow_graph_link(graph, copy);
        ow_attrs_set_all(&copy->attrs, &node->attrs);
        copy->name = node->name;
        copy->history = node->history;
        copy->tag = node->tag;
        copy->id = node->id;
        for (size_t i = 0; i < node->n_graphs; i++)
            ow_node_take_graph(copy, clone_graph(model, graph, node->graphs[i], by_id));
        for (size_t i = 0; i < node->n_out; i++)
            clone_value(copy->out[i], node->out[i], by_id);
    }
    g_autofree OwValue **results = cloned_inputs(from->results, by_id);
    ow_graph_set_results(graph, results, from->results->n_in);
    graph->results->id = from->results->id;
    return graph;
}

OwModel *ow_model_clone(const OwModel *model)
{
    OwModel *copy = ow_model_new_bare(model);
    g_autofree OwValue **by_id = g_new0(OwValue *, model->n_values + 1);
    copy->graph = clone_graph(copy, NULL, model->graph, by_id);
    copy->origin = model->origin;
    copy->private_part->is_tidy = model->private_part->is_tidy;
    copy->n_nodes = model->n_nodes;
    copy->n_values = model->n_values;
    copy->folding = model->folding;
    g_ptr_array_extend(copy->output_names, model->output_names, NULL, NULL);
    ow_attrs_set_all(&copy->metadata, &model->metadata);

    GHashTableIter ops;
    void *name = NULL, *op = NULL;
    g_hash_table_iter_init(&ops, model->private_part->ops);
    while (g_hash_table_iter_next(&ops, &name, &op))
        g_hash_table_insert(copy->private_part->ops, name, op);
    return copy;
}

static OwValue **mapped_inputs(const OwNode *node, GHashTable *map)
{
    OwValue **inputs = g_new(OwValue *, node->n_in);
    for (size_t i = 0; i < node->n_in; i++) {
        OwValue *copy = g_hash_table_lookup(map, node->in[i]);
        inputs[i] = copy ? copy : node->in[i];
    }
    return inputs;
}

/* A symbol says something of the original's operands, which need not hold for the copy's. */
static OwType without_symbols(const OwValue *value)
{
    OwType type = value->fact.type;
    for (int i = 0; i < type.rank; i++)
        if (!ow_dim_is_number(type.dims[i]))
            type.dims[i] = OW_DIM_UNKNOWN;
    return type;
}

static bool copy_nested(OwNode *owner, const OwGraph *from, GHashTable *map, OwError **error)
{
    OwGraph *graph = ow_graph_new(owner->graph, error);
    if (!graph)
        return false;
    ow_node_take_graph(owner, graph);
    for (guint i = 0; i < from->arguments->len; i++) {
        OwValue *argument = from->arguments->pdata[i];
        const OwType type = without_symbols(argument);
        g_hash_table_insert(map, argument, ow_graph_add_argument(graph, argument->name, &type));
    }
    if (!ow_graph_copy_nodes(graph, from, map, error))
        return false;
    g_autofree OwValue **results = mapped_inputs(from->results, map);
    ow_graph_set_results(graph, results, from->results->n_in);
    return true;
}

static bool copy_node(OwGraph *graph, const OwNode *node, GHashTable *map, OwError **error)
{
    OwModel *model = graph->model;
    const OwOp *op =
        node->op->id == OW_OP_FOREIGN ? ow_model_get_op(model, node->op->name) : node->op;
    g_autofree OwValue **inputs = mapped_inputs(node, map);
    OwAttrs attrs = {0};
    ow_attrs_set_all(&attrs, &node->attrs);
    OwNode *copy = ow_graph_add_node(graph, op, inputs, node->n_in, &attrs, node->n_out, error);
    if (!copy)
        return false;
    copy->name = ow_model_intern(model, node->name);
    copy->history = node->graph->model == model ? node->history : NULL;
    copy->tag = node->tag;
    for (size_t i = 0; i < node->n_graphs; i++)
        if (!copy_nested(copy, node->graphs[i], map, error))
            return false;
    for (size_t i = 0; i < node->n_out; i++) {
        ow_value_set_name(copy->out[i], node->out[i]->name);
        if (op->id == OW_OP_FOREIGN && !op->infer) {
            const OwType type = without_symbols(node->out[i]);
            ow_value_set_type(copy->out[i], &type);
        }
        g_hash_table_insert(map, node->out[i], copy->out[i]);
    }
    return true;
}

bool ow_graph_copy_nodes(OwGraph *graph, const OwGraph *from, GHashTable *map, OwError **error)
{
    g_autoptr(GPtrArray) nodes = ow_graph_list_live(from, error);
    if (!nodes)
        return false;
    for (guint i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        if (node->graph == from && node != from->results && !copy_node(graph, node, map, error))
            return false;
    }
    return true;
}
