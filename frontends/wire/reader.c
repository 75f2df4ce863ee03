/* Bounds-checked reading of little-endian bytes. */
#include "frontends/wire/reader.h"

#include <inttypes.h>
#include <string.h>

bool ow_file_has(GBytes *file, size_t offset, const char *magic, size_t length)
{
    const void *start = file ? g_bytes_get_region(file, 1, offset, length) : NULL;
    return start && memcmp(start, magic, length) == 0;
}

OwReader ow_reader_of(GBytes *file)
{
    size_t size = 0;
    const uint8_t *data = g_bytes_get_data(file, &size);
    return (OwReader){data, data, size};
}

bool ow_reader_slice(OwReader *reader, const char *field, uint64_t count, size_t size,
                     OwReader *part, OwError **error)
{
    uint64_t bytes = 0;
    if (!g_uint64_checked_mul(&bytes, count, size))
        bytes = UINT64_MAX;
    if (bytes > reader->left)
        return ow_fail(error, OW_ERROR_FORMAT,
                       "byte %zu: %s needs %" PRIu64 " bytes, but %zu are left; the file is "
                       "truncated or damaged, so fetch or export it again",
                       ow_reader_offset(reader), field, bytes, reader->left);
    *part = (OwReader){reader->file, reader->at, bytes};
    if (bytes > 0) {
        reader->at += bytes;
        reader->left -= bytes;
    }
    return true;
}

bool ow_reader_uint(OwReader *reader, const char *field, size_t size, uint64_t *number,
                    OwError **error)
{
    OwReader part;
    if (!ow_reader_slice(reader, field, 1, size, &part, error))
        return false;
    *number = 0;
    for (size_t i = 0; i < size; i++)
        *number |= (uint64_t)part.at[i] << (8 * i);
    return true;
}

bool ow_reader_varint(OwReader *reader, const char *field, uint64_t *number, OwError **error)
{
    enum { MAX_BYTES = 10 };
    *number = 0;
    for (size_t i = 0; i < MIN(reader->left, MAX_BYTES); i++) {
        const uint8_t byte = reader->at[i];
        *number |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80) {
            reader->at += i + 1;
            reader->left -= i + 1;
            return true;
        }
    }
    return ow_fail(error, OW_ERROR_FORMAT,
                   "byte %zu: a number in %s does not end; the file is truncated or damaged, so "
                   "fetch or export it again",
                   ow_reader_offset(reader), field);
}

GBytes *ow_reader_to_bytes(const OwReader *reader, GBytes *file)
{
    if (reader->left == 0)
        return g_bytes_new(NULL, 0);
    return g_bytes_new_from_bytes(file, ow_reader_offset(reader), reader->left);
}

bool ow_reader_is_text(const OwReader *reader)
{
    return reader->left == 0 || !memchr(reader->at, 0, reader->left);
}

char *ow_reader_to_text(const OwReader *reader, const char *field, OwError **error)
{
    if (!ow_reader_is_text(reader)) {
        g_set_error(error, OW_ERROR, OW_ERROR_FORMAT,
                    "byte %zu: %s holds a NUL character; the file is damaged",
                    ow_reader_offset(reader), field);
        return NULL;
    }
    char *text = ow_try_alloc0(reader->left + 1, 1, error);
    if (text && reader->left > 0)
        memcpy(text, reader->at, reader->left);
    return text;
}

bool ow_reader_equals(const OwReader *reader, const char *text)
{
    return reader->left == strlen(text) &&
           (reader->left == 0 || memcmp(reader->at, text, reader->left) == 0);
}
