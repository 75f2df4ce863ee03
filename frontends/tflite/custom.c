/* The options of custom operators. By convention they are a FlexBuffer, which is read from its end
 * and whose offsets point backwards; but they may be any bytes. */
#include "frontends/tflite/reader.h"

#include <string.h>

enum { TYPE_INT = 1, TYPE_UINT = 2, TYPE_FLOAT = 3, TYPE_MAP = 9, TYPE_BOOL = 26 };
enum { MAX_ENTRIES = 64, MAX_KEY = 64 };

/* False unless `width` is that of an integer, and the bytes exist. `at` may have wrapped around. */
static bool load(OwReader bytes, uint64_t at, uint64_t width, uint64_t *number)
{
    OwReader skipped;
    return (width == 1 || width == 2 || width == 4 || width == 8) &&
           ow_reader_slice(&bytes, "", at, 1, &skipped, NULL) &&
           ow_reader_uint(&bytes, "", width, number, NULL);
}

static bool follow(OwReader bytes, uint64_t at, uint64_t width, uint64_t *target)
{
    uint64_t offset = 0;
    const bool found = load(bytes, at, width, &offset) && offset <= at;
    *target = at - offset;
    return found;
}

static bool set_number(OwAttrs *attrs, const char *key, uint64_t type, uint64_t width,
                       uint64_t bits)
{
    const uint64_t sign = type == TYPE_INT ? UINT64_C(1) << (8 * width - 1) : 0;
    if (type == TYPE_FLOAT && width >= sizeof(float)) {
        float narrow = 0;
        double wide = 0;
        memcpy(&narrow, &bits, sizeof narrow);
        memcpy(&wide, &bits, sizeof wide);
        ow_attrs_set_float(attrs, key, width == sizeof narrow ? (double)narrow : wide);
        return true;
    }
    ow_attrs_set_int(attrs, key, (int64_t)((bits ^ sign) - sign));
    return type == TYPE_INT || type == TYPE_UINT || type == TYPE_BOOL;
}

/* A map's values follow the offset and width of its keys and their count, and its types follow. */
static bool read_map(OwReader bytes, uint64_t at, uint64_t width, OwAttrs *attrs)
{
    uint64_t keys = 0, key_width = 0, count = 0;
    if (!follow(bytes, at - 3 * width, width, &keys) ||
        !load(bytes, at - 2 * width, width, &key_width) ||
        !load(bytes, at - width, width, &count) || count > MAX_ENTRIES)
        return false;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t key = 0, bits = 0, type = 0;
        if (!follow(bytes, keys + i * key_width, key_width, &key) ||
            !memchr(bytes.at + key, 0, MIN(bytes.left - key, MAX_KEY)) ||
            !load(bytes, at + i * width, width, &bits) ||
            !load(bytes, at + count * width + i, 1, &type) ||
            !set_number(attrs, (const char *)bytes.at + key, type >> 2, width, bits))
            return false;
    }
    return true;
}

bool ow_tflite_read_custom_options(OwReader bytes, OwAttrs *attrs)
{
    uint64_t width = 0, type = 0, at = 0;
    if (load(bytes, bytes.left - 1, 1, &width) && load(bytes, bytes.left - 2, 1, &type) &&
        type >> 2 == TYPE_MAP && follow(bytes, bytes.left - 2 - width, width, &at) &&
        read_map(bytes, at, UINT64_C(1) << (type & 3), attrs))
        return true;
    ow_attrs_clear(attrs);
    return false;
}
