/* How much memory a file may claim without holding the bytes to back it. */
#ifndef OW_IR_CLAIMS_H
#define OW_IR_CLAIMS_H

#include "ir/graph.h"

G_BEGIN_DECLS

enum { OW_MAX_CLAIMED_ELEMENTS = 1 << 26, OW_CLAIM_PER_ENTRY = 64, OW_MAX_VALUES = 1000000 };

/* A list of `count` entries does not bound the offsets and blocks that the static sparse `type`
 * needs for them. This refuses those that are out of all proportion. `*claimed` adds up what the
 * tensors of one file have been granted beyond their entries, from 0. `error` may be NULL. */
bool ow_check_sparse_claim(const OwType *type, int64_t count, uint64_t *claimed, OwError **error);

/* A value takes hundreds of bytes, and a file can ask for one in two, or in none by inlining. Fails
 * unless a model that is being read has room for `more`. */
bool ow_check_value_claim(const OwModel *model, size_t more, OwError **error);

/* Tensors may share the bytes of their files, yet each may need its own copy. */
typedef struct OwSharing {
    uint64_t held, read; /* The sizes of the files, and of the tensors so far. */
} OwSharing;

bool ow_check_shared_claim(OwSharing *sharing, uint64_t bytes, OwError **error);

G_END_DECLS

#endif
