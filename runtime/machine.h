/* What this process may use of the machine. */
#ifndef OW_RUNTIME_MACHINE_H
#define OW_RUNTIME_MACHINE_H

#include "ir/base.h"

G_BEGIN_DECLS

typedef struct OwResources {
    size_t cores;
    uint64_t memory; /* Bytes. */
} OwResources;

/* The cores of the affinity mask and the physical memory, within the cgroup's limits. */
OwResources ow_machine_get_resources(void);

/* Lowers `resources` to the limits of a cgroup and its ancestors. `membership` is the text of
 * /proc/self/cgroup, and `root` the folder where the hierarchies are mounted. */
void ow_resources_apply_cgroup(OwResources *resources, const char *membership, const char *root);

G_END_DECLS

#endif
