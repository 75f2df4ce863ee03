/* Bounds-checked reading of little-endian bytes. An error names the field and its offset. */
#ifndef OW_FRONTENDS_WIRE_READER_H
#define OW_FRONTENDS_WIRE_READER_H

#include "ir/base.h"

G_BEGIN_DECLS

/* Whether `file`, which may be NULL, has those bytes at `offset`. */
bool ow_file_has(GBytes *file, size_t offset, const char *magic, size_t length);
/* The last two arguments of ow_file_has, from a string literal. */
#define OW_MAGIC(literal) "" literal, sizeof(literal) - 1

/* The unread part of a stretch of a file. It owns nothing, and may be copied. */
typedef struct OwReader {
    const uint8_t *file; /* Where offsets count from. */
    const uint8_t *at;
    size_t left;
} OwReader;

OwReader ow_reader_of(GBytes *file);

static inline size_t ow_reader_offset(const OwReader *reader)
{
    return (size_t)((uintptr_t)reader->at - (uintptr_t)reader->file);
}

/* Moves past `count` elements of `size` bytes, and gives `part` a reader of them. */
bool ow_reader_slice(OwReader *reader, const char *field, uint64_t count, size_t size,
                     OwReader *part, OwError **error);
/* An unsigned integer of `size` bytes, at most 8. */
bool ow_reader_uint(OwReader *reader, const char *field, size_t size, uint64_t *number,
                    OwError **error);
/* Seven bits a byte, the lowest first. */
bool ow_reader_varint(OwReader *reader, const char *field, uint64_t *number, OwError **error);

/* The unread bytes, as a reference into `file`, which `reader` must stem from. */
GBytes *ow_reader_to_bytes(const OwReader *reader, GBytes *file);
/* Whether the unread bytes can be a C string: none is NUL. */
bool ow_reader_is_text(const OwReader *reader);
/* A copy of the unread bytes, which must be text. */
char *ow_reader_to_text(const OwReader *reader, const char *field, OwError **error);
bool ow_reader_equals(const OwReader *reader, const char *text);

G_END_DECLS

#endif
