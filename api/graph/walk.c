/* Reading a model's graphs, nodes and values. */
#include "ir/graph.h"

#include <openwork/graph.h>

const OwGraph *ow_model_get_graph(const OwModel *model)
{
    return model->graph;
}

size_t ow_graph_count_inputs(const OwGraph *graph)
{
    return graph->arguments->len;
}

const OwValue *ow_graph_get_input(const OwGraph *graph, size_t index)
{
    return index < graph->arguments->len ? graph->arguments->pdata[index] : NULL;
}

size_t ow_graph_count_outputs(const OwGraph *graph)
{
    return graph->results->n_in;
}

const OwValue *ow_graph_get_output(const OwGraph *graph, size_t index)
{
    return ow_node_input(graph->results, index);
}

const OwNode *ow_graph_get_first_node(const OwGraph *graph)
{
    return graph->first;
}

const OwNode *ow_node_get_next(const OwNode *node)
{
    return node->next;
}

const char *ow_node_get_op(const OwNode *node)
{
    return node->op->name;
}

const char *ow_node_get_name(const OwNode *node)
{
    return node->name;
}

void *ow_node_get_tag(const OwNode *node)
{
    return node->tag;
}

const char *ow_node_get_rule(const OwNode *node)
{
    return node->history ? node->history->rule : NULL;
}

const OwAttrs *ow_node_get_attrs(const OwNode *node)
{
    return &node->attrs;
}

const OwAttr *ow_node_find_attr(const OwNode *node, const char *name)
{
    return ow_attrs_find(&node->attrs, name);
}

size_t ow_node_count_inputs(const OwNode *node)
{
    return node->n_in;
}

const OwValue *ow_node_get_input(const OwNode *node, size_t index)
{
    return ow_node_input(node, index);
}

size_t ow_node_count_outputs(const OwNode *node)
{
    return node->n_out;
}

const OwValue *ow_node_get_output(const OwNode *node, size_t index)
{
    return node && index < node->n_out ? node->out[index] : NULL;
}

size_t ow_node_count_graphs(const OwNode *node)
{
    return node->n_graphs;
}

const OwGraph *ow_node_get_graph(const OwNode *node, size_t index)
{
    return index < node->n_graphs ? node->graphs[index] : NULL;
}

const char *ow_value_get_name(const OwValue *value)
{
    return value->name;
}

const OwType *ow_value_get_type(const OwValue *value)
{
    return &value->fact.type;
}

char *ow_value_format_type(const OwValue *value)
{
    return ow_type_to_string(value->graph->model->symbols, &value->fact.type);
}

const OwNode *ow_value_get_producer(const OwValue *value)
{
    return value->producer;
}

OwTensor *ow_value_get_constant(const OwValue *value)
{
    return value->fact.constant;
}

size_t ow_value_count_uses(const OwValue *value)
{
    return value->n_uses;
}
