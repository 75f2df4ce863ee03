/* An allocator that keeps the buffers that come back to it, so that a later node or run gets
 * memory that is already mapped, and probably cached. */
#ifndef OW_RUNTIME_BUFFERS_H
#define OW_RUNTIME_BUFFERS_H

#include "ir/tensor.h"

G_BEGIN_DECLS

OwAllocator *ow_buffer_pool_new(void);
/* Buffers that are still in use stay valid, and any thread may release them. */
void ow_buffer_pool_free(OwAllocator *allocator);
/* Whether `memory` is the start of one of its buffers. */
bool ow_buffer_pool_has(OwAllocator *allocator, const void *memory);

G_END_DECLS

#endif
