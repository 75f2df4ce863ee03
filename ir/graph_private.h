/* What the files that implement ir/graph.h share. */
#ifndef OW_IR_GRAPH_PRIVATE_H
#define OW_IR_GRAPH_PRIVATE_H

#include "ir/graph.h"

typedef struct OwModelPrivate {
    struct OwStore *store; /* The clones keep it alive. */
    GHashTable *ops;       /* The foreign operators, by name. */
    GPtrArray *graphs;     /* Every graph that was made. */
    /* Nodes are carved from these in turn, so that a pass over a graph streams through memory. */
    GPtrArray *slabs;
    char *unused;
    size_t n_unused;
    size_t last_mark;
    bool is_tidy; /* Nothing has been edited since ow_model_tidy. */
} OwModelPrivate;

/* A model without a graph, which shares the names and symbols of `relative` unless that is NULL. */
OwModel *ow_model_new_bare(const OwModel *relative);

/* A graph of `model`, at any depth. */
OwGraph *ow_graph_make(OwModel *model, OwGraph *parent);
void ow_graph_free(OwGraph *graph);
/* Removes its results and all its nodes. */
void ow_graph_discard(OwGraph *graph);
/* Links a node in at the end, or out. */
void ow_graph_link(OwGraph *graph, OwNode *node);
void ow_graph_unlink(OwNode *node);

/* A node of `graph` that is not linked in, and has been checked against nothing. */
OwNode *ow_node_make(OwGraph *graph, const OwOp *op, OwValue *const *inputs, size_t n_inputs,
                     size_t n_outputs);
bool ow_op_check_counts(const OwOp *op, size_t n_inputs, size_t n_outputs, OwError **error);

/* Every edit passes through here. */
static inline void ow_node_journal(OwNode *node)
{
    if (!node)
        return;
    const OwModel *model = node->graph->model;
    model->private_part->is_tidy = false;
    if (model->journal)
        g_ptr_array_add(model->journal, node);
}

/* Whether a node has the nested graphs that its operator needs, with the right counts of arguments
 * and results. The error does not name the node. */
bool ow_node_check_graphs(const OwNode *node, OwError **error);

#endif
