/* How much memory a file may claim without holding the bytes to back it. */
#include "ir/claims.h"

#include <inttypes.h>

bool ow_check_sparse_claim(const OwType *type, int64_t count, uint64_t *claimed, OwError **error)
{
    if (type->format == OW_COO)
        return true;
    double elements = (double)type->dims[type->rank - (type->format == OW_CSC ? 1 : 2)];
    for (int axis = 0; axis < type->rank - 2; axis++)
        elements *= (double)type->dims[axis];
    /* The entries may all lie in one block, or each in its own. */
    if (type->format == OW_BSR)
        elements += MIN((double)count * type->block[0] * type->block[1],
                        elements * (double)type->dims[type->rank - 1]);
    const double excess = MAX(elements - (double)count * OW_CLAIM_PER_ENTRY, 0);
    if ((double)*claimed + excess <= OW_MAX_CLAIMED_ELEMENTS) {
        *claimed += (uint64_t)excess;
        return true;
    }
    g_autofree char *name = ow_type_to_string(NULL, type);
    return ow_fail(error, OW_ERROR_LIMIT, "%s is too large for its %" PRId64 " entries; use coo",
                   name, count);
}

bool ow_check_value_claim(const OwModel *model, size_t more, OwError **error)
{
    return model->n_values + more <= OW_MAX_VALUES ||
           ow_fail(error, OW_ERROR_LIMIT,
                   "with any calls inlined, the model has more than %d values", OW_MAX_VALUES);
}

bool ow_check_shared_claim(OwSharing *sharing, uint64_t bytes, OwError **error)
{
    enum { MAX_READS = 16, FREE_BYTES = 256 << 20 };
    sharing->read += bytes;
    return sharing->read <= MAX_READS * sharing->held + FREE_BYTES ||
           ow_fail(error, OW_ERROR_LIMIT, "the tensors read the same data over %d times",
                   MAX_READS);
}
