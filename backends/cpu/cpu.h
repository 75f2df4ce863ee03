/* The tuned backend. It takes the nodes that one of its kernels supports: see registry.def. */
#ifndef OW_BACKENDS_CPU_CPU_H
#define OW_BACKENDS_CPU_CPU_H

#include "backends/cpu/isa.h"
#include <openwork/backend.h>

G_BEGIN_DECLS

extern const OwBackend ow_cpu_backend;

G_END_DECLS

#endif
