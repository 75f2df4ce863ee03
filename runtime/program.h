/* A compiled program and a runner, as the files of this folder share them. */
#ifndef OW_RUNTIME_PROGRAM_H
#define OW_RUNTIME_PROGRAM_H

#include "backends/host.h"
#include "runtime/runtime.h"
#include "runtime/threads.h"

G_BEGIN_DECLS

/* What running one node takes. */
typedef struct OwInstruction {
    OwBinding *binding;  /* NULL for Constant, If and Loop. */
    GPtrArray *releases; /* Of OwValue, or NULL: those that nothing after this node reads. */
} OwInstruction;

struct OwProgram {
    OwModel *model;
    GPtrArray *nodes;            /* Of OwNode: all, in the order of ow_model_list_nodes. */
    OwInstruction *instructions; /* By node id. */
    size_t max_operands;         /* The inputs and results of any one node. */
    size_t n_threads;
    OwThreads *threads; /* NULL for one thread. */
    uint64_t max_memory;
};

struct OwRunner {
    const OwProgram *program;
    OwHost host;
    OwTensor **values;     /* By value id: a reference, while the value is live. */
    OwSite **sites;        /* By node id, from the node's first run on. */
    OwTensor **operands;   /* Room for one node's. */
    OwNodeTiming *timings; /* By node id, while profiling. */
    bool isolates_outputs;
};

/* A backend's own operators and rules. */
OwRuleSet *ow_rule_set_new_for_backend(const OwBackend *backend, OwError **error);
/* Applies each backend's own rules to the nodes that no earlier backend supports. */
bool ow_apply_backend_rules(OwModel *model, const OwBackend *const *backends, size_t n_backends,
                            bool strict, OwError **error);
/* The node's view for backends, not yet assigned to one. */
OwBinding *ow_binding_new_for_node(const OwNode *node);

/* Checks and converts the model's inputs, and makes them the values of its arguments. */
bool ow_runner_bind_inputs(OwRunner *runner, OwTensor *const *inputs, OwError **error);
/* Replaces each output that shares memory by a copy. On failure, drops them all. */
bool ow_runner_copy_shared_outputs(OwRunner *runner, OwTensor *const *inputs, OwTensor **outputs,
                                   OwError **error);

/* Runs a graph whose arguments have their values, and releases those. Sets each of `results` to a
 * new reference. After a failure, the values that were live stay in the runner. */
bool ow_runner_run_graph(OwRunner *runner, const OwGraph *graph, OwTensor **results,
                         OwError **error);
bool ow_runner_run_if(OwRunner *runner, const OwNode *node, OwError **error);
bool ow_runner_run_loop(OwRunner *runner, const OwNode *node, OwError **error);

/* Puts the name of `node` before the error, and is false. */
bool ow_blame_node(const OwNode *node, OwError **error);

G_END_DECLS

#endif
