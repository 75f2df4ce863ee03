/* The host's side of <openwork/backend.h>: infers, plans, allocates and runs one node. */
#ifndef OW_BACKENDS_HOST_H
#define OW_BACKENDS_HOST_H

#include "ir/infer.h"
#include <openwork/backend.h>

G_BEGIN_DECLS

/* What one caller lends to the kernels. Only `max_bytes` and `threads` are required. */
typedef struct OwHost {
    OwAllocator *allocator;
    uint64_t max_bytes; /* Of one buffer. */
    size_t threads;
    void (*parallel_for)(void *pool, size_t items, OwTask task, void *context);
    void *pool;
    bool (*cancelled)(void *data);
    void *cancel_data;
} OwHost;

/* Fails with OW_ERROR_LIMIT if `count` elements of `size` bytes are more than the host allows. */
bool ow_host_check_size(const OwHost *host, uint64_t count, size_t size, OwError **error);
/* Fails with OW_ERROR_CANCELLED if the caller has asked for that. */
bool ow_host_check_cancel(const OwHost *host, OwError **error);

/* Describes a caller's or a backend's operator to the IR, in one block for g_free. Its shape
 * function gets `data`. */
OwOp *ow_op_new_from_operator(const OwOperator *given, void *data, OwError **error);

/* Sets `*error` to what a callback said, and is false. */
bool ow_fail_with_fault(const OwFault *fault, OwError **error);

/* Whether the host computes `op` itself, by giving its inputs' buffers another type. */
bool ow_op_only_shares(const OwOp *op);

/* A node as backends see it, and the one that runs it. Threads may share it once it is prepared. */
typedef struct OwBinding OwBinding;

/* Keeps pointers into `attrs` and the facts of `inputs`, where NULL is an absent one. */
OwBinding *ow_binding_new(const OwOp *op, const OwAttrs *attrs, const OwFact *const *inputs,
                          size_t n_inputs, const OwFact *const *outputs, size_t n_outputs);
void ow_binding_free(OwBinding *binding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwBinding, ow_binding_free)

/* Gives the node to the first of `backends` that supports it; false if none does. An operator that
 * only shares its inputs' buffers needs none. */
bool ow_binding_assign(OwBinding *binding, const OwBackend *const *backends, size_t n_backends);
/* NULL for an operator that needs none. */
const OwBackend *ow_binding_get_backend(const OwBinding *binding);
bool ow_binding_prepare(OwBinding *binding, OwError **error);

/* One caller's use of a prepared binding. It keeps the result types and the plan for as long as
 * the inputs' types and small contents stay the same. */
typedef struct OwSite OwSite;

OwSite *ow_site_new(OwBinding *binding, const OwHost *host);
void ow_site_free(OwSite *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwSite, ow_site_free)

/* Sets each of `outputs` to a new reference, or all to NULL on failure. The caller names the node
 * in the error. */
bool ow_site_run(OwSite *site, OwTensor *const *inputs, OwTensor **outputs, OwError **error);
/* Of the latest run; NULL if the backend names none. */
const char *ow_site_get_kernel(const OwSite *site);

G_END_DECLS

#endif
