#include "rewrite/language/arena.h"

#include <string.h>

enum { ALIGNMENT = 8, MIN_BLOCK = 4096, MAX_BLOCK = 65536 };

void ow_arena_clear(OwArena *arena)
{
    g_slist_free_full(arena->blocks, g_free);
    *arena = (OwArena){0};
}

void *ow_arena_alloc(OwArena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->next || size > arena->room) {
        arena->room = MAX(size, CLAMP(arena->size, MIN_BLOCK, MAX_BLOCK));
        arena->next = g_malloc0(arena->room);
        arena->blocks = g_slist_prepend(arena->blocks, arena->next);
    }
    void *memory = arena->next;
    arena->next += size;
    arena->room -= size;
    arena->size += size;
    return memory;
}

void *ow_arena_grow(OwArena *arena, void *items, size_t count, size_t size)
{
    if (count == 0)
        return ow_arena_alloc(arena, size);
    /* The capacity is the next power of two. */
    if (count & (count - 1))
        return items;
    return memcpy(ow_arena_alloc(arena, 2 * count * size), items, count * size);
}

char *ow_arena_strdup(OwArena *arena, const char *text)
{
    return text ? ow_arena_strndup(arena, text, strlen(text)) : NULL;
}

char *ow_arena_strndup(OwArena *arena, const char *text, size_t length)
{
    return memcpy(ow_arena_alloc(arena, length + 1), text, length);
}

void ow_arena_take(OwArena *arena, OwArena *from)
{
    arena->blocks = g_slist_concat(from->blocks, arena->blocks);
    arena->size += from->size;
    *from = (OwArena){0};
}
