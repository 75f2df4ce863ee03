/* How much memory a file may claim without holding the bytes to back it. */
#ifndef OW_IR_CLAIMS_H
#define OW_IR_CLAIMS_H

#include "ir/type.h"

G_BEGIN_DECLS

enum { OW_MAX_CLAIMED_ELEMENTS = 1 << 26, OW_CLAIM_PER_ENTRY = 64 };

/* A list of `count` entries does not bound the offsets and blocks that the static sparse `type`
 * needs for them. This refuses those that are out of all proportion. `error` may be NULL. */
bool ow_check_sparse_claim(const OwType *type, int64_t count, OwError **error);

G_END_DECLS

#endif
