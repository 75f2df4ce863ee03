/* Compiling a model for a list of backends, and running it. */
#ifndef OW_RUNTIME_RUNTIME_H
#define OW_RUNTIME_RUNTIME_H

#include "ir/graph.h"
#include <openwork/backend.h>
#include <openwork/openwork.h>

G_BEGIN_DECLS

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
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwProgram, ow_program_free)

/* The copy that runs, after the backends' rules. */
const OwModel *ow_program_get_model(const OwProgram *program);
/* Fails if a dense value of that shape is over the memory limit. */
bool ow_program_check_size(const OwProgram *program, const OwType *type, OwError **error);

/* A runner's other functions are public. Its inputs must be canonical. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwRunner, ow_runner_free)

/* What one node has cost since profiling began. The strings last as long as the program. */
typedef struct OwNodeTiming {
    const OwNode *node;
    const char *backend; /* "host" for a node that only shares buffers. */
    const char *kernel;  /* Of the latest call; NULL if the backend names none. */
    OwType type;         /* Of the first result of the latest call. */
    uint64_t calls, total_ns, min_ns;
} OwNodeTiming;

/* A new array of OwNodeTiming: the nodes that ran, in order. If and Loop appear as their bodies. */
GArray *ow_runner_list_timings(const OwRunner *runner);

G_END_DECLS

#endif
