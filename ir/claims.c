/* How much memory a file may claim without holding the bytes to back it. */
#include "ir/claims.h"

#include <inttypes.h>

bool ow_check_sparse_claim(const OwType *type, int64_t count, OwError **error)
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
    if (elements <= OW_MAX_CLAIMED_ELEMENTS + (double)count * OW_CLAIM_PER_ENTRY)
        return true;
    g_autofree char *name = ow_type_to_string(NULL, type);
    return ow_fail(error, OW_ERROR_LIMIT, "%s is too large for its %" PRId64 " entries; use coo",
                   name, count);
}
