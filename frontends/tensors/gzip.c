/* Inflates gzip files. */
#include "frontends/tensors/format.h"

#define ZLIB_CONST
#include <zlib.h>

uint64_t ow_inflation_limit(uint64_t size)
{
    return MAX(UINT64_C(1) << 30, size * 200);
}

typedef struct Inflated {
    uint8_t *data;
    size_t size, capacity;
} Inflated;

static bool grow(Inflated *out, size_t compressed, OwError **error)
{
    const uint64_t limit = ow_inflation_limit(compressed);
    if (out->capacity >= limit) {
        g_autofree char *size = ow_format_bytes((double)limit);
        return ow_fail(error, OW_ERROR_LIMIT, "it inflates to more than %s; gunzip it first", size);
    }
    const size_t capacity = MIN(limit, MAX(out->capacity * 2, compressed * 4));
    uint8_t *data = g_try_realloc(out->data, capacity);
    if (!data)
        return ow_fail(error, OW_ERROR_LIMIT, "there is not enough memory to inflate it");
    out->data = data;
    out->capacity = capacity;
    return true;
}

static bool inflate_all(z_stream *stream, GBytes *bytes, Inflated *out, OwError **error)
{
    size_t size;
    const uint8_t *start = g_bytes_get_data(bytes, &size), *end = start + size;
    for (stream->next_in = start;;) {
        if (out->size == out->capacity && !grow(out, size, error))
            return false;
        stream->avail_in = (uInt)MIN(end - stream->next_in, G_MAXINT);
        stream->avail_out = (uInt)MIN(out->capacity - out->size, G_MAXINT);
        stream->next_out = out->data + out->size;
        const int status = inflate(stream, Z_NO_FLUSH);
        out->size = (size_t)(stream->next_out - out->data);
        if (status == Z_STREAM_END) {
            /* Zeros may pad a file, and several may have been joined. */
            while (stream->next_in < end && *stream->next_in == 0)
                stream->next_in++;
            if (stream->next_in == end)
                return true;
            inflateReset(stream);
        } else if (status != Z_OK) {
            return ow_fail(error, OW_ERROR_FORMAT, "the gzip data is damaged at byte %td: %s",
                           stream->next_in - start, stream->msg ? stream->msg : "it is cut short");
        }
    }
}

GBytes *ow_gunzip(GBytes *bytes, OwError **error)
{
    enum { GZIP_HEADER = 16 };
    z_stream stream = {0};
    if (inflateInit2(&stream, MAX_WBITS + GZIP_HEADER) != Z_OK) {
        g_set_error(error, OW_ERROR, OW_ERROR_LIMIT, "there is not enough memory to inflate it");
        return NULL;
    }
    Inflated out = {0};
    const bool done = inflate_all(&stream, bytes, &out, error);
    inflateEnd(&stream);
    if (done)
        return g_bytes_new_take(g_realloc(out.data, out.size), out.size);
    g_free(out.data);
    return NULL;
}
