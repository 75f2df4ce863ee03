/* What the files that implement ir/graph.h share. */
#ifndef OW_IR_GRAPH_PRIVATE_H
#define OW_IR_GRAPH_PRIVATE_H

#include "ir/graph.h"

typedef struct OwModelPrivate {
    struct OwStore *store; /* Shared with the clones. */
    GHashTable *ops;       /* The foreign operators, by name. */
    GPtrArray *graphs;     /* Every graph that was made. */
    GPtrArray *removed;    /* Nodes that wait to be freed. */
    size_t last_mark;
} OwModelPrivate;

/* A model without a graph, which shares the names and symbols of `relative` unless that is NULL. */
OwModel *ow_model_new_bare(const OwModel *relative);

/* A graph of `model`, at any depth. */
OwGraph *ow_graph_make(OwModel *model, OwGraph *parent);
void ow_graph_free(OwGraph *graph);
/* Links a node in at the end, or out. */
void ow_graph_link(OwGraph *graph, OwNode *node);
void ow_graph_unlink(OwNode *node);

/* A node of `graph` that is not linked in, and has been checked against nothing. */
OwNode *ow_node_make(OwGraph *graph, const OwOp *op, OwValue *const *inputs, size_t n_inputs,
                     size_t n_outputs);
void ow_node_free(OwNode *node);
bool ow_op_check_counts(const OwOp *op, size_t n_inputs, size_t n_outputs, OwError **error);

static inline void ow_node_journal(OwNode *node)
{
    if (node && node->graph->model->journal)
        g_ptr_array_add(node->graph->model->journal, node);
}

#endif
