/* Memory that is handed out in small pieces and freed all at once. A zeroed arena is empty. */
#ifndef OW_REWRITE_LANGUAGE_ARENA_H
#define OW_REWRITE_LANGUAGE_ARENA_H

#include <glib.h>

G_BEGIN_DECLS

typedef struct OwArena {
    GSList *blocks;
    char *next;
    size_t room; /* Bytes left at `next`. */
    size_t size; /* Bytes handed out. */
} OwArena;

void ow_arena_clear(OwArena *arena);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OwArena, ow_arena_clear)

/* Zeroed, and never NULL. */
void *ow_arena_alloc(OwArena *arena, size_t size) G_GNUC_MALLOC;
#define ow_arena_new(arena, Type, count) ((Type *)ow_arena_alloc(arena, sizeof(Type) * (count)))

/* Returns `items`, or a copy of them, with room for one more. `items` came from this function, or
 * `count` is 0. */
void *ow_arena_grow(OwArena *arena, void *items, size_t count, size_t size);

/* NULL for NULL. */
char *ow_arena_strdup(OwArena *arena, const char *text);
char *ow_arena_strndup(OwArena *arena, const char *text, size_t length);

/* Moves all of `from` into `arena`. */
void ow_arena_take(OwArena *arena, OwArena *from);

G_END_DECLS

#endif
