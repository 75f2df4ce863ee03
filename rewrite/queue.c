/* A priority queue of nodes. GLib's only sorted container, GSequence, allocates for each entry. */
#include "rewrite/queue.h"

void ow_queue_clear(OwQueue *queue)
{
    g_clear_pointer(&queue->sorted, g_array_unref);
    g_clear_pointer(&queue->heap, g_array_unref);
}

static bool precedes(const OwQueueEntry *a, const OwQueueEntry *b)
{
    if (a->rank != b->rank)
        return a->rank < b->rank;
    return a->position != b->position ? a->position < b->position : a->id < b->id;
}

static OwQueueEntry *entries_of(const GArray *array)
{
    return &g_array_index(array, OwQueueEntry, 0);
}

void ow_queue_push(OwQueue *queue, OwQueueEntry entry)
{
    if (!queue->heap) {
        queue->sorted = g_array_new(FALSE, FALSE, sizeof entry);
        queue->heap = g_array_new(FALSE, FALSE, sizeof entry);
    }
    GArray *sorted = queue->sorted;
    if (sorted->len == 0 || precedes(&entries_of(sorted)[sorted->len - 1], &entry)) {
        g_array_append_val(sorted, entry);
        return;
    }
    size_t i = queue->heap->len;
    OwQueueEntry *heap = entries_of(g_array_append_val(queue->heap, entry));
    for (; i > 0 && precedes(&entry, &heap[(i - 1) / 2]); i = (i - 1) / 2)
        heap[i] = heap[(i - 1) / 2];
    heap[i] = entry;
}

static void remove_least(GArray *array)
{
    OwQueueEntry *heap = entries_of(array);
    const size_t count = array->len - 1;
    size_t i = 0;
    for (size_t child = 1; child < count; i = child, child = 2 * i + 1) {
        child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &heap[count]))
            break;
        heap[i] = heap[child];
    }
    heap[i] = heap[count];
    g_array_set_size(array, (guint)count);
}

bool ow_queue_pop(OwQueue *queue, OwQueueEntry *entry)
{
    if (!queue->heap || queue->heap->len + queue->sorted->len == 0)
        return false;
    const OwQueueEntry *listed =
        queue->sorted->len > 0 ? &entries_of(queue->sorted)[queue->n_taken] : NULL;
    if (!listed || (queue->heap->len > 0 && precedes(entries_of(queue->heap), listed))) {
        *entry = *entries_of(queue->heap);
        remove_least(queue->heap);
        return true;
    }
    *entry = *listed;
    if (++queue->n_taken == queue->sorted->len) {
        g_array_set_size(queue->sorted, 0);
        queue->n_taken = 0;
    }
    return true;
}
