/* Running a graph node by node, and holding one backend to the terms of <openwork/backend.h>. */
#ifndef OW_API_BACKENDS_PROBE_H
#define OW_API_BACKENDS_PROBE_H

#include "api/common.h"
#include "backends/host.h"

G_BEGIN_DECLS

/* The nodes of a model without control flow, each with a backend. Threads may share it. */
typedef struct OwProbe OwProbe;

/* Prepares the nodes that `backend`, which may be NULL, supports, and the others on `reference`.
 * `model` must outlive the result. An error starts with the name of the operator. */
OwProbe *ow_probe_new(const OwModel *model, const OwBackend *backend, OwError **error);
void ow_probe_free(OwProbe *probe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwProbe, ow_probe_free)

/* One thread's plans for a probe. */
typedef struct OwCaller OwCaller;

/* Of `host`, only the threads count. */
OwCaller *ow_caller_new(const OwProbe *probe, const OwHost *host);
void ow_caller_free(OwCaller *caller);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwCaller, ow_caller_free)

/* From an array of OwTensor to a new one of all values, by id. Also fails if the backend writes to
 * an input or past a buffer, or gives a result that is partly unset or not canonical. */
GPtrArray *ow_caller_run(OwCaller *caller, const GPtrArray *inputs, OwError **error);

G_END_DECLS

#endif
