/* How a family of kernels plugs into the cpu backend. registry.def lists the families. */
#ifndef OW_BACKENDS_CPU_REGISTRY_H
#define OW_BACKENDS_CPU_REGISTRY_H

#include "backends/cpu/isa.h"
#include <openwork/backend.h>

G_BEGIN_DECLS

/* The values of OwType.layout. */
enum { OW_LAYOUT_ROWS, OW_LAYOUT_PANELS, OW_LAYOUT_ENTRIES, OW_LAYOUT_SLICES };

/* What the backend keeps for one node. */
typedef struct OwCpuNode {
    OwIsa isa;
    const void *data; /* The kernel's. */
    void *state;      /* Left to `prepare`, and NULL until it is set. */
} OwCpuNode;

/* The entries are those of OwBackend; only `op` and `run` are required. A NULL `op` ends a family.
 * `release` is also called, for a state that is not NULL, after `prepare` has failed. */
typedef struct OwCpuKernel {
    const char *op;
    const void *data; /* For kernels that share their functions. */
    bool (*supports)(const OwNodeInfo *node);
    bool (*prepare)(OwCpuNode *self, const OwNodeInfo *node, OwFault *fault);
    void (*release)(void *state);
    bool (*plan)(const OwCpuNode *self, const OwCall *call, OwPlan *plan);
    bool (*run)(const OwCpuNode *self, OwCall *call);
} OwCpuKernel;

#define OW_CPU_FAMILY(table) extern const OwCpuKernel table[];
#define OW_CPU_OP(name, results, infer) bool infer(const OwNodeInfo *, OwType *, OwFault *);
#include "backends/cpu/registry.def"
#undef OW_CPU_FAMILY
#undef OW_CPU_OP

/* `parallel_for`, or a plain loop where `work`, about the elements that all the items touch, is
 * too little to wake a thread for. */
void ow_cpu_run_items(OwCall *call, size_t items, size_t work, OwTask task, void *context);

G_GNUC_PRINTF(3, 4)
void ow_cpu_set_fault(OwFault *fault, OwErrorCode code, const char *format, ...);
/* Sets the fault and is false, like ow_fail. */
#define ow_cpu_fail(...) (ow_cpu_set_fault(__VA_ARGS__), false)

G_END_DECLS

#endif
