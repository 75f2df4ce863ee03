/* Bounds-checked reading of FlatBuffers. */
#include "frontends/wire/flatbuffer.h"

#include <inttypes.h>
#include <string.h>

#define DAMAGED "; the file is truncated or damaged, so fetch or convert it again"

enum { BASE_BUDGET = 1 << 22, BUDGET_PER_BYTE = 32, TABLE_COST = 16, VTABLE_HEADER = 4 };

OwFlat ow_flat_of(GBytes *file)
{
    const OwReader reader = ow_reader_of(file);
    return (OwFlat){reader, BASE_BUDGET + BUDGET_PER_BYTE * (uint64_t)reader.left, NULL};
}

void ow_flat_clear(OwFlat *flat)
{
    g_clear_error(&flat->fault);
}

bool ow_flat_check(const OwFlat *flat, OwError **error)
{
    if (flat->fault && error) {
        g_clear_error(error);
        *error = g_error_copy(flat->fault);
    }
    return !flat->fault;
}

bool ow_flat_spend(OwFlat *flat, uint64_t bytes)
{
    if (flat->fault)
        return false;
    if (bytes > flat->budget)
        return ow_fail(&flat->fault, OW_ERROR_LIMIT,
                       "the file refers to the same parts so often that it would unfold to over "
                       "%d times its size",
                       BUDGET_PER_BYTE);
    flat->budget -= bytes;
    return true;
}

static bool holds(OwFlat *flat, uint64_t at, uint64_t size, const char *name)
{
    const size_t end = flat->file.left;
    if (flat->fault)
        return false;
    return (at <= end && size <= end - at) ||
           ow_fail(&flat->fault, OW_ERROR_FORMAT,
                   "a bad offset puts %" PRIu64 " bytes of %s at byte %" PRId64
                   ", outside the file's %zu" DAMAGED,
                   size, name, (int64_t)at, end);
}

OwReader ow_flat_get_bytes(OwFlat *flat, uint64_t at, uint64_t size, const char *name)
{
    const uint8_t *file = flat->file.at;
    return holds(flat, at, size, name) ? (OwReader){file, file + at, size}
                                       : (OwReader){file, file, 0};
}

/* One element of any type, aligned. */
typedef union Cell {
    int64_t integer;
    double number;
} Cell;

static Cell load(OwFlat *flat, uint64_t at, OwDtype dtype, const char *name)
{
    Cell cell = {0};
    const size_t size = ow_dtype_size(dtype);
    if (holds(flat, at, size, name) && ow_flat_spend(flat, 1))
        memcpy(&cell, flat->file.at + at, size);
    return cell;
}

static int64_t load_int(OwFlat *flat, uint64_t at, OwDtype dtype, const char *name)
{
    const Cell cell = load(flat, at, dtype, name);
    return ow_load_int(dtype, &cell, 0);
}

static double load_float(OwFlat *flat, uint64_t at, OwDtype dtype, const char *name)
{
    const Cell cell = load(flat, at, dtype, name);
    return ow_load_float(dtype, &cell, 0);
}

/* Where the offset that stands at `at` leads. */
static uint64_t follow(OwFlat *flat, uint64_t at, const char *name)
{
    return at + (uint64_t)load_int(flat, at, OW_U32, name);
}

static OwTable open_table(OwFlat *flat, uint64_t at, const char *name)
{
    const uint64_t vtable = at - (uint64_t)load_int(flat, at, OW_I32, name);
    const size_t size = (size_t)load_int(flat, vtable, OW_U16, name);
    if (!holds(flat, vtable, size, name) || !ow_flat_spend(flat, TABLE_COST))
        return (OwTable){.flat = flat, .name = name};
    if (size < VTABLE_HEADER || at == 0) {
        g_set_error(&flat->fault, OW_ERROR, OW_ERROR_FORMAT,
                    "a bad offset puts %s at byte %" PRIu64 ", where there is no table" DAMAGED,
                    name, at);
        return (OwTable){.flat = flat, .name = name};
    }
    return (OwTable){flat, name, at, vtable, (size - VTABLE_HEADER) / sizeof(uint16_t)};
}

OwTable ow_flat_get_root(OwFlat *flat, const char *name)
{
    return open_table(flat, follow(flat, 0, name), name);
}

/* The position of a field, or 0 if it is left out. */
static uint64_t find_field(OwTable table, size_t slot)
{
    if (slot >= table.n_slots)
        return 0;
    const size_t entry = table.vtable + VTABLE_HEADER + slot * sizeof(uint16_t);
    const int64_t offset = load_int(table.flat, entry, OW_U16, table.name);
    return offset ? table.at + (uint64_t)offset : 0;
}

bool ow_table_has(OwTable table, size_t slot)
{
    return find_field(table, slot) != 0;
}

int64_t ow_table_get_int(OwTable table, size_t slot, OwDtype dtype)
{
    const uint64_t at = find_field(table, slot);
    return at ? load_int(table.flat, at, dtype, table.name) : 0;
}

double ow_table_get_float(OwTable table, size_t slot)
{
    const uint64_t at = find_field(table, slot);
    return at ? load_float(table.flat, at, OW_F32, table.name) : 0;
}

OwTable ow_table_get_table(OwTable table, size_t slot, const char *name)
{
    const uint64_t at = find_field(table, slot);
    return at ? open_table(table.flat, follow(table.flat, at, name), name)
              : (OwTable){.flat = table.flat, .name = name};
}

OwVector ow_table_get_vector(OwTable table, size_t slot, OwDtype dtype, const char *name)
{
    OwVector vector = {table.flat, name, dtype, 0, 0};
    const uint64_t field = find_field(table, slot);
    if (!field)
        return vector;
    const uint64_t at = follow(table.flat, field, name);
    const uint64_t count = (uint64_t)load_int(table.flat, at, OW_U32, name);
    if (holds(table.flat, at + sizeof(uint32_t), count * ow_dtype_size(dtype), name)) {
        vector.at = at + sizeof(uint32_t);
        vector.count = count;
    }
    return vector;
}

OwVector ow_table_get_tables(OwTable table, size_t slot, const char *name)
{
    return ow_table_get_vector(table, slot, OW_U32, name);
}

char *ow_table_dup_text(OwTable table, size_t slot, const char *name)
{
    const OwReader text = ow_vector_get_bytes(ow_table_get_vector(table, slot, OW_U8, name));
    return ow_flat_spend(table.flat, text.left) ? g_strndup((const char *)text.at, text.left)
                                                : g_strdup("");
}

static uint64_t find_element(OwVector vector, size_t index)
{
    if (index >= vector.count && !vector.flat->fault)
        g_set_error(&vector.flat->fault, OW_ERROR, OW_ERROR_FORMAT,
                    "the index %" PRId64 " of %s is out of range, as there are %zu" DAMAGED,
                    (int64_t)index, vector.name, vector.count);
    return vector.at + index * ow_dtype_size(vector.dtype);
}

int64_t ow_vector_get_int(OwVector vector, size_t index)
{
    return load_int(vector.flat, find_element(vector, index), vector.dtype, vector.name);
}

double ow_vector_get_float(OwVector vector, size_t index)
{
    return load_float(vector.flat, find_element(vector, index), vector.dtype, vector.name);
}

OwTable ow_vector_get_table(OwVector vector, size_t index)
{
    const uint64_t at = follow(vector.flat, find_element(vector, index), vector.name);
    return open_table(vector.flat, at, vector.name);
}

OwReader ow_vector_get_bytes(OwVector vector)
{
    return ow_flat_get_bytes(vector.flat, vector.at, vector.count * ow_dtype_size(vector.dtype),
                             vector.name);
}
