/* Bounds-checked reading of FlatBuffers, in place.
 *
 * Nearly every access follows an offset, so faults are collected, not returned: after the first,
 * every table is absent and every vector empty. Ask ow_flat_check before trusting what was read. */
#ifndef OW_FRONTENDS_WIRE_FLATBUFFER_H
#define OW_FRONTENDS_WIRE_FLATBUFFER_H

#include "frontends/wire/reader.h"
#include "ir/dtype.h"

G_BEGIN_DECLS

typedef struct OwFlat {
    OwReader file;
    /* Offsets may share a target, so a small file can describe a huge tree. Reading uses this up.
     */
    uint64_t budget;
    OwError *fault;
} OwFlat;

/* An absent table has no slots, so each of its fields holds its default. */
typedef struct OwTable {
    OwFlat *flat;
    const char *name; /* For messages. */
    size_t at, vtable, n_slots;
} OwTable;

typedef struct OwVector {
    OwFlat *flat;
    const char *name;
    OwDtype dtype; /* OW_U32 for a vector of tables. */
    size_t at, count;
} OwVector;

OwFlat ow_flat_of(GBytes *file);
void ow_flat_clear(OwFlat *flat);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OwFlat, ow_flat_clear)

/* Fails with the first fault, which takes the place of any error that followed from it. */
bool ow_flat_check(const OwFlat *flat, OwError **error);
/* Accounts for a copy of `bytes`, or for as much other work. False after a fault. */
bool ow_flat_spend(OwFlat *flat, uint64_t bytes);
/* A stretch of the file that a table gives by its position. */
OwReader ow_flat_get_bytes(OwFlat *flat, uint64_t at, uint64_t size, const char *name);
OwTable ow_flat_get_root(OwFlat *flat, const char *name);

static inline bool ow_table_is_present(OwTable table)
{
    return table.at != 0;
}

bool ow_table_has(OwTable table, size_t slot);
/* These give 0, an absent table or an empty vector for a field that is left out. */
int64_t ow_table_get_int(OwTable table, size_t slot, OwDtype dtype);
double ow_table_get_float(OwTable table, size_t slot);
OwTable ow_table_get_table(OwTable table, size_t slot, const char *name);
OwVector ow_table_get_vector(OwTable table, size_t slot, OwDtype dtype, const char *name);
OwVector ow_table_get_tables(OwTable table, size_t slot, const char *name);
/* A string up to its first NUL, or "". */
char *ow_table_dup_text(OwTable table, size_t slot, const char *name);

/* An index past the end is a fault. */
int64_t ow_vector_get_int(OwVector vector, size_t index);
double ow_vector_get_float(OwVector vector, size_t index);
OwTable ow_vector_get_table(OwVector vector, size_t index);
OwReader ow_vector_get_bytes(OwVector vector);

G_END_DECLS

#endif
