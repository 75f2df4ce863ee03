/* The SSA graph. A model owns its graphs, nodes, values and names.
 *
 * A nested graph reads the values of those around it directly. Every Constant is in the outermost
 * graph. Editing need not keep a graph in order: ow_model_tidy restores that. */
#ifndef OW_IR_GRAPH_H
#define OW_IR_GRAPH_H

#include "ir/infer.h"

G_BEGIN_DECLS

typedef struct OwModel OwModel;
typedef struct OwGraph OwGraph;
typedef struct OwNode OwNode;
typedef struct OwValue OwValue;

enum { OW_MAX_NESTING = 64 };

/* One input of one node, in the list of the readers of its value. */
typedef struct OwUse {
    OwNode *node;
    struct OwUse *previous, *next;
} OwUse;

/* One rewrite in the history of a node. */
typedef struct OwStep {
    const char *rule;
    const char *op;                /* Of the node that it replaced. */
    const struct OwStep *previous; /* What had made that node; NULL if it is the model's own. */
} OwStep;

struct OwValue {
    const char *name; /* NULL, or any text: names need not be distinct. */
    OwGraph *graph;
    OwNode *producer; /* NULL for an argument of its graph. */
    size_t index;     /* Among the producer's results, or the graph's arguments. */
    size_t id;        /* Distinct, and below the model's n_values: an index for side tables. */
    OwUse *uses;
    size_t n_uses;
    OwTensor *fallback; /* Owned. For an input of the model: its value when none is given. */
    OwFact fact;
};

/* If has the graphs then and else, without arguments. Loop has ONNX's body: from (iteration,
 * condition, carried...) to (condition, carried..., scanned...). Calls are inlined on import. */
struct OwNode {
    const OwOp *op;
    OwGraph *graph;
    OwNode *previous, *next;
    size_t n_in, n_out, n_graphs;
    OwValue **in; /* NULL for an absent optional input; the last one is never NULL. */
    OwValue **out;
    OwGraph **graphs;
    OwUse *uses; /* One for each input. */
    OwAttrs attrs;
    const char *name; /* In the source model, of this node or the one it stems from; or NULL. */
    const OwStep *history; /* The rewrite that made it, or NULL. */
    void *tag;             /* An embedder's, handed on to what replaces the node. */
    size_t id;             /* Distinct, and below the model's n_nodes: an index for side tables. */
    size_t mark;           /* Private. */
    bool removed;          /* Its memory lasts as long as the model. */
};

struct OwGraph {
    OwModel *model;
    OwNode *owner; /* NULL for the outermost graph, and until a node takes the graph. */
    OwGraph *parent;
    int depth;
    GPtrArray *arguments; /* Of OwValue. */
    OwNode *first, *last;
    OwNode *results; /* The Return node, which is not in the list: its inputs are the results. */
};

/* What constant folding has had and spent in a model's whole life, in elements. */
typedef struct OwFoldAccount {
    uint64_t brought; /* Of the constants that folding did not make. */
    uint64_t made, scanned;
} OwFoldAccount;

struct OwModel {
    OwGraph *graph;
    OwSymbols *symbols;
    GPtrArray *output_names;       /* One for each result of `graph`; rewrites never change them. */
    OwAttrs metadata;              /* Strings that an export should keep. */
    const struct OwOrigin *origin; /* For api/: the file and rules that it was loaded with. */
    size_t n_nodes, n_values;
    OwFoldAccount folding;
    /* While not NULL, gets each node that is added, gets another input, or loses a reader. */
    GPtrArray *journal;
    struct OwModelPrivate *private_part;
};

OwModel *ow_model_new(void);
/* A copy with the same ids, which shares the constants' tensors. `model` must be in order. */
OwModel *ow_model_clone(const OwModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwModel, ow_model_free)

/* A copy of `text` that lasts as long as the model and its clones; NULL for NULL. */
const char *ow_model_intern(OwModel *model, const char *text);
/* Zeroed memory that lasts as long. */
void *ow_model_alloc(OwModel *model, size_t size);
/* Has `destroy(data)` called once the model and its clones are gone. */
void ow_model_keep(OwModel *model, void *data, GDestroyNotify destroy);

/* The table's operator of that name, else the declared one, else an opaque one. */
const OwOp *ow_model_get_op(OwModel *model, const char *name);
/* Gives the foreign operator `op->name` this description, in the nodes that exist too, whose
 * attributes must fit it. `op` has to outlive the model: see ow_model_keep. */
bool ow_model_declare_op(OwModel *model, const OwOp *op, OwError **error);

void ow_model_add_output(OwModel *model, const char *name, OwValue *value);
/* For cutting a graph: forgets the outputs, so that others can be added. */
void ow_model_clear_outputs(OwModel *model);

/* Removes the nodes that no result needs, and puts each graph in an order
 * in which producers come first, keeping the present one where it can. Fails on a cycle. */
bool ow_model_tidy(OwModel *model, OwError **error);
/* Infers the type of every value that a result needs. */
bool ow_model_infer(OwModel *model, OwError **error);
/* Checks every invariant of this file, order and types included. */
bool ow_model_verify(OwModel *model, OwError **error);

/* All nodes, a nested graph's before the node that owns it; without the Return nodes. */
GPtrArray *ow_model_list_nodes(const OwModel *model);

/* A graph for a node of `parent` to take. NULL past OW_MAX_NESTING. */
OwGraph *ow_graph_new(OwGraph *parent, OwError **error);
/* Unknown sizes get fresh symbols. `type` may be NULL. */
OwValue *ow_graph_add_argument(OwGraph *graph, const char *name, const OwType *type);
/* The argument must have no readers. */
void ow_graph_remove_argument(OwGraph *graph, size_t index);
void ow_graph_set_results(OwGraph *graph, OwValue *const *values, size_t count);
/* Appends one, in amortised constant time. */
void ow_graph_add_result(OwGraph *graph, OwValue *value);
/* The nodes that the results of `graph` need, in it and in the graphs nested in it, producers
 * first, whatever order they are in; with the Return nodes. NULL on a cycle. */
GPtrArray *ow_graph_list_live(const OwGraph *graph, OwError **error);
/* Whether `graph` is `outer`, or nested in it. */
bool ow_graph_is_within(const OwGraph *graph, const OwGraph *outer);

/* Appends a node whose results have no type yet: see ow_node_infer. Takes `attrs`, which may be
 * NULL, and leaves it empty. Fails if the counts or the attributes do not fit `op`. */
OwNode *ow_graph_add_node(OwGraph *graph, const OwOp *op, OwValue *const *inputs, size_t n_inputs,
                          OwAttrs *attrs, size_t n_outputs, OwError **error);
/* Adds a node of the table with one result, and infers its type. */
OwValue *ow_graph_add_op(OwGraph *graph, OwOpId id, OwValue *const *inputs, size_t n_inputs,
                         OwAttrs *attrs, OwError **error);
/* Adds its own reference to `tensor`. The value is sparse if the tensor is. */
OwValue *ow_graph_add_constant(OwGraph *graph, OwTensor *tensor);
/* `value` if it is dense, and else a new ToDense of it, in its graph. */
OwValue *ow_value_to_dense(OwValue *value);

/* Copies the nodes of `from`, which may be another model's, into `graph`. `map` takes each value
 * to its copy: it starts with `from`'s arguments, and a value that it lacks stands for itself.
 * Only the nodes that its results need are copied, and their types are left to be inferred. */
bool ow_graph_copy_nodes(OwGraph *graph, const OwGraph *from, GHashTable *map, OwError **error);

/* Appends `graph`, made by ow_graph_new(node->graph), to the node's graphs. */
void ow_node_take_graph(OwNode *node, OwGraph *graph);
void ow_node_set_input(OwNode *node, size_t index, OwValue *value);
/* Removes a node, with its nested graphs. Whatever still reads it must be removed too. */
void ow_node_remove(OwNode *node);
/* Moves a node to the end of another graph, where its inputs must be visible. */
void ow_node_move(OwNode *node, OwGraph *graph);

/* Adds what the operator's shape function proves to what is known of the results; sizes that stay
 * unknown get fresh symbols. For If and Loop it infers the nested graphs, where a node that fails
 * is left untyped, since it may never run. `changed` may be NULL. The error names the node. */
bool ow_node_infer(OwNode *node, bool *changed, OwError **error);
/* "node 'fc1' (Gemm)", for messages. */
char *ow_node_describe(const OwNode *node);

static inline OwValue *ow_node_input(const OwNode *node, size_t index)
{
    return index < node->n_in ? node->in[index] : NULL;
}

/* Which input of its node a use is. */
static inline size_t ow_use_index(const OwUse *use)
{
    return (size_t)(use - use->node->uses);
}

/* For a pass over a graph that is too large for the cache. Nodes lie in the order in which they
 * were made, so this starts to load those a few places behind `node`. */
static inline void ow_node_prefetch_following(const OwNode *node)
{
    enum { DISTANCE = 8192, LINE = 64, MOST = 4096 };
    /* Up to the next one, so that removed nodes leave no gap. */
    const uintptr_t gap = (uintptr_t)node->next - (uintptr_t)node;
    for (uintptr_t at = 0; at < (gap < MOST ? gap : sizeof(OwNode) + sizeof(OwValue)); at += LINE)
        __builtin_prefetch((const void *)((uintptr_t)node + DISTANCE + at));
}

static inline bool ow_node_is_read(const OwNode *node)
{
    for (size_t i = 0; i < node->n_out; i++)
        if (node->out[i]->n_uses > 0)
            return true;
    return false;
}

void ow_value_set_name(OwValue *value, const char *name);
/* For arguments and the results of opaque nodes. Unknown sizes get fresh symbols. */
void ow_value_set_type(OwValue *value, const OwType *type);
/* Adds to what is known of `value` from `type`, which is known to describe it too. */
void ow_value_refine(OwValue *value, const OwType *type);
/* Makes every reader of `value` read `with`, but for the node that produces `with`. */
void ow_value_replace(OwValue *value, OwValue *with);

static inline bool ow_value_is_op(const OwValue *value, OwOpId id)
{
    return value && value->producer && value->producer->op->id == id;
}

/* The sparse value that `value` is, or is the ToDense of; else NULL. */
OwValue *ow_value_get_sparse(OwValue *value);

G_END_DECLS

#endif
