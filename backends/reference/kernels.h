/* The reference backend's kernels, and what all of them share. */
#ifndef OW_BACKENDS_REFERENCE_KERNELS_H
#define OW_BACKENDS_REFERENCE_KERNELS_H

#include "ir/ops.h"

#include <openwork/backend.h>

G_BEGIN_DECLS

/* Computes one node, whose operator is `id`; a kernel may serve several. */
typedef bool (*OwKernel)(OwCall *call, OwOpId id);

/* Those that the operator table names. ow_reference_none marks what the host runs by itself. */
#define OW_OP(op, name, inputs, fewest, most, traits, infer, kernel, ...)                          \
    bool kernel(OwCall *call, OwOpId id);
#include "ir/ops.def"
#undef OW_OP

/* Sets the call's fault and is false. */
bool ow_kernel_fail(OwCall *call, OwErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* NULL for an input that is absent or past the last. */
static inline const OwView *ow_kernel_input(const OwCall *call, size_t index)
{
    return index < call->node->n_inputs ? call->inputs[index] : NULL;
}

/* Maps -size <= *index < size to 0 <= *index < size, or fails with "out of range". */
bool ow_kernel_wrap_index(OwCall *call, int64_t *index, int64_t size);

G_END_DECLS

#endif
