/* Compiling a model for a list of backends, and running it. */
#ifndef OW_RUNTIME_RUNTIME_H
#define OW_RUNTIME_RUNTIME_H

#include "ir/graph.h"
#include <openwork/backend.h>

G_BEGIN_DECLS

typedef struct OwProgram OwProgram;
typedef struct OwRunner OwRunner;

typedef struct OwRuntimeOptions {
    const OwBackend *const *backends; /* In order of preference; `reference` follows them. */
    size_t n_backends;
    size_t threads;      /* 0 for as many as affinity and cgroup allow. */
    uint64_t max_memory; /* The largest value, in bytes; 0 for the machine's memory. */
    bool strict;         /* Leave out the backends' rules that assume finite values. */
} OwRuntimeOptions;

/* Compiles a copy of `model`, which is in order. Threads may share the result. Operators that no
 * backend has are all named in one error. */
OwProgram *ow_program_compile(const OwModel *model, const OwRuntimeOptions *options,
                              OwError **error);
OW_API void ow_program_free(OwProgram *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwProgram, ow_program_free)

/* The copy that runs, after the backends' rules. */
const OwModel *ow_program_get_model(const OwProgram *program);
size_t ow_program_get_thread_count(const OwProgram *program);

/* One caller's buffers and plans. `program` must outlive it. */
OW_API OwRunner *ow_runner_new(const OwProgram *program);
OW_API void ow_runner_free(OwRunner *runner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwRunner, ow_runner_free)

/* Takes a canonical tensor for each of the model's inputs, or NULL for its fallback, and sets each
 * of `outputs` to a new reference, which may outlive the runner. An input is checked against its
 * argument's type, and converted if it has another format; its element type must be right. */
bool ow_runner_execute(OwRunner *runner, OwTensor *const *inputs, OwTensor **outputs,
                       OwError **error);

/* Has `cancelled(data)` polled between nodes and within long kernels, possibly on other threads.
 * When it says true, the run fails with OW_ERROR_CANCELLED. NULL removes it. */
void ow_runner_watch(OwRunner *runner, bool (*cancelled)(void *data), void *data);

/* What one node has cost since profiling began. The strings last as long as the program. */
typedef struct OwNodeTiming {
    const OwNode *node;
    const char *backend; /* "host" for a node that only shares buffers. */
    const char *kernel;  /* Of the latest call; NULL if the backend names none. */
    OwType type;         /* Of the first result of the latest call. */
    uint64_t calls, total_ns, min_ns;
} OwNodeTiming;

/* Forgets earlier timings, and times every node from now on. */
void ow_runner_start_profile(OwRunner *runner);
/* A new array of OwNodeTiming: the nodes that ran, in order. If and Loop appear as their bodies. */
GArray *ow_runner_list_timings(const OwRunner *runner);

G_END_DECLS

#endif
