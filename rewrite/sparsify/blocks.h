/* Storing weights that were pruned in blocks as BSR. */
#ifndef OW_REWRITE_SPARSIFY_BLOCKS_H
#define OW_REWRITE_SPARSIFY_BLOCKS_H

#include "rewrite/gate.h"

G_BEGIN_DECLS

/* Replaces each CSR constant that only products read, where BSR is smaller. */
bool ow_model_store_blocks(OwModel *model, const OwGate *gate, OwError **error);

G_END_DECLS

#endif
