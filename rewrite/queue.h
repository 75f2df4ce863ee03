/* A priority queue of nodes. */
#ifndef OW_REWRITE_QUEUE_H
#define OW_REWRITE_QUEUE_H

#include "ir/graph.h"

/* The least rank comes first, then the least position, then the oldest node. */
typedef struct OwQueueEntry {
    int64_t rank;
    uint32_t position, id;
    OwNode *node;
} OwQueueEntry;

/* Zeroed is empty. Entries that arrive in order, as those of a sweep over a graph do, wait in a
 * plain list; only the others pay for a heap. */
typedef struct OwQueue {
    GArray *sorted, *heap;
    size_t n_taken; /* Of `sorted`. */
} OwQueue;

void ow_queue_clear(OwQueue *queue);
void ow_queue_push(OwQueue *queue, OwQueueEntry entry);
/* False if it is empty. */
bool ow_queue_pop(OwQueue *queue, OwQueueEntry *entry);

#endif
