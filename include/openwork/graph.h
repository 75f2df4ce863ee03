/* For compilers: reading a model's graph, building one, and adding operators and rules in C. The
 * conventions are openwork.h's, and docs/library.md shows the use. */
#ifndef OPENWORK_GRAPH_H
#define OPENWORK_GRAPH_H

#include <openwork/backend.h>
#include <openwork/rules.h>

#ifdef __cplusplus
extern "C" {
#endif

/* These belong to a model, and they and all that they lend last as long as it does. A graph or a
 * value keeps its address, so that can be the key of a table. */
typedef struct OwGraph OwGraph;
typedef struct OwNode OwNode;
typedef struct OwValue OwValue;

/* Reading. A `_get_` with an index gives NULL past the last. */

/* The outermost graph, whose inputs and outputs are the model's. It holds every Constant node. */
OW_API const OwGraph *ow_model_get_graph(const OwModel *model);

/* The values that a graph starts from. A nested one also reads those of the graphs around it. */
OW_API size_t ow_graph_count_inputs(const OwGraph *graph);
OW_API const OwValue *ow_graph_get_input(const OwGraph *graph, size_t index);
/* The values that it gives. */
OW_API size_t ow_graph_count_outputs(const OwGraph *graph);
OW_API const OwValue *ow_graph_get_output(const OwGraph *graph, size_t index);

/* The nodes of one graph, each after those that it reads, and then NULL. While a rule is being
 * applied they are in no order. */
OW_API const OwNode *ow_graph_get_first_node(const OwGraph *graph);
OW_API const OwNode *ow_node_get_next(const OwNode *node);

/* Such as "MatMul" or "sparse.ToDense": see docs/operators.md. */
OW_API const char *ow_node_get_op(const OwNode *node);
/* The name and the tag of the source node that this one is, or stems from; NULL for none. */
OW_API const char *ow_node_get_name(const OwNode *node);
OW_API void *ow_node_get_tag(const OwNode *node);
/* The name of the rule that made it, or NULL. */
OW_API const char *ow_node_get_rule(const OwNode *node);
/* All its attributes; and the one of that name, or NULL. */
OW_API const OwAttrs *ow_node_get_attrs(const OwNode *node);
OW_API const OwAttr *ow_node_find_attr(const OwNode *node, const char *name);
/* Its operands. An optional one that is absent is NULL. */
OW_API size_t ow_node_count_inputs(const OwNode *node);
OW_API const OwValue *ow_node_get_input(const OwNode *node, size_t index);
/* Its results. The latter gives NULL for a NULL node, as a builder that has failed does. */
OW_API size_t ow_node_count_outputs(const OwNode *node);
OW_API const OwValue *ow_node_get_output(const OwNode *node, size_t index);
/* The two branches of an If, or the body of a Loop. */
OW_API size_t ow_node_count_graphs(const OwNode *node);
OW_API const OwGraph *ow_node_get_graph(const OwNode *node, size_t index);

/* NULL if it has none. Names need not be distinct. */
OW_API const char *ow_value_get_name(const OwValue *value);
/* What is known of it before the model runs. */
OW_API const OwType *ow_value_get_type(const OwValue *value);
/* The same as text, with the names of its symbols: "csr<f32>[n,2*n]". */
OW_API char *ow_value_format_type(const OwValue *value);
/* NULL for an input of its graph. */
OW_API const OwNode *ow_value_get_producer(const OwValue *value);
/* The tensor of a Constant node's result, and else NULL. To keep it, add a reference. */
OW_API OwTensor *ow_value_get_constant(const OwValue *value);
/* How many operands of nodes, and outputs of graphs, it is. */
OW_API size_t ow_value_count_uses(const OwValue *value);

/* Building
 *
 * A builder keeps its first error, for ow_model_new_from_builder. From then on its functions do
 * nothing and give NULL, so their results need no checks. It copies what it is given. */

typedef struct OwBuilder OwBuilder; /* For one thread at a time. */

typedef struct OwBuilderOptions {
    uint32_t version;
    /* NULL for the shipped rules. The model keeps a reference, and sparsifies with them. */
    OwRuleSet *rules;
    OwObserver observer; /* Is kept, to follow the import phase in ow_model_new_from_builder. */
    void *observer_data;
} OwBuilderOptions;

/* Starts an empty model, which knows the operators that its rule set has by now. */
OW_API OwBuilder *ow_builder_new(const OwBuilderOptions *options, OwError **error);
/* Accepts NULL. What it built ends with it, unless a model was made of that. */
OW_API void ow_builder_free(OwBuilder *builder);

/* A size for the types of this model, which is known only at run time and is the same wherever
 * that name is used. OW_DIM_UNKNOWN after an error. */
OW_API OwDim ow_builder_get_symbol(OwBuilder *builder, const char *name);

/* Adds an input to the present graph. Each of its sizes is a number, OW_DIM_UNKNOWN or a named
 * symbol. The model's inputs need distinct names and may be sparse; a nested graph's need no names
 * and are dense. */
OW_API const OwValue *ow_builder_add_input(OwBuilder *builder, const char *name,
                                           const OwType *type);
/* Adds a Constant node, with a reference of its own to `tensor`. `name` may be NULL. */
OW_API const OwValue *ow_builder_add_constant(OwBuilder *builder, const char *name,
                                              OwTensor *tensor);

typedef struct OwNodeOptions {
    uint32_t version;
    const char *name; /* For messages and reports. */
    void *tag;        /* The caller's: handed on to what replaces the node, never read or saved. */
    const OwAttr *attrs; /* In any order. `count` is read only for lists. */
    size_t n_attrs;
    /* 0 for what the graphs give, or else the fewest that the operator has. */
    size_t n_outputs;
    /* NULL, or for an operator without a shape function the type of each result. */
    const OwType *output_types;
    const OwGraph *const *graphs; /* For If and Loop, from ow_builder_end_graph. */
    size_t n_graphs;
} OwNodeOptions;

/* Adds a node to the present graph, and infers its types. `op` is one of docs/operators.md, or has
 * a domain, as in "my.Op". An input is NULL if it is absent. A sparse one gets a sparse.ToDense
 * where the operator needs that. */
OW_API const OwNode *ow_builder_add_node(OwBuilder *builder, const char *op,
                                         const OwValue *const *inputs, size_t n_inputs,
                                         const OwNodeOptions *options);

/* Adds an output to the present graph. The model's outputs need distinct names; a nested graph's
 * need none, and are made dense. */
OW_API void ow_builder_add_output(OwBuilder *builder, const char *name, const OwValue *value);

/* Makes a new graph, nested in the present one, the present one. */
OW_API void ow_builder_begin_graph(OwBuilder *builder);
/* Goes back to the graph around it, of which one node has to take the result. */
OW_API const OwGraph *ow_builder_end_graph(OwBuilder *builder);

/* Gives the builder's first error, or the model that it built: without the nodes that no output
 * needs, and after the set's import rules, if it has any. Either way, the builder can then only be
 * freed. Find the model's nodes with ow_model_get_graph, since some of the builder's have ended. */
OW_API OwModel *ow_model_new_from_builder(OwBuilder *builder, OwError **error);

/* Extending a rule set. `data` must last as long as the set, and the models, reports and programs
 * that stem from it. Callbacks must not unwind, and run on the threads that use those. */

/* Adds a copy of `op`, for graphs to hold and later rules to match and emit. Its shape function
 * finds `data` in the OwNodeInfo. It gets sparse operands as they are given. */
OW_API bool ow_rule_set_add_operator(OwRuleSet *rules, const OwOperator *op, void *data,
                                     OwError **error);

/* A rule in C. To rewrite `node`, it sets outputs[i], which starts NULL, to what replaces result i:
 * a value of the same type, or its sparse form, that it found or made with `builder`, and that does
 * not depend on `node`. To decline, it sets none. Returning false, or an error of the builder,
 * fails the call that applies the rule; but in a nested graph, which may never run, an
 * OW_ERROR_MODEL only declines.
 *
 * It must have no other effect, since it is also called for trials. What it is given, finds or
 * builds lasts until it returns. */
typedef bool (*OwRuleFunc)(const OwNode *node, OwBuilder *builder, const OwValue **outputs,
                           void *data, OwFault *fault);

typedef struct OwRuleOptions {
    uint32_t version;
    const char *phase;   /* "import", "simplify" or "sparsify", which is the default. */
    int priority;        /* Higher ones are tried first. */
    bool assumes_finite; /* It is left out when sparsifying is strict. */
    const char *doc;     /* One line on what it does. */
} OwRuleOptions;

/* Adds a rule that is tried on each node of the operator `op`. */
OW_API bool ow_rule_set_add_callback(OwRuleSet *rules, const char *name, const char *op,
                                     OwRuleFunc func, void *data, const OwRuleOptions *options,
                                     OwError **error);

#ifdef __cplusplus
}
#endif

#endif
