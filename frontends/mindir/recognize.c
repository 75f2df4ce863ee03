/* Telling a MindIR file. */
#include "frontends/mindir/mindir.h"

#include "frontends/wire/reader.h"

enum { MODEL_VERSION = 1 };

bool ow_ms_is_encrypted(GBytes *bytes)
{
    return ow_file_has(bytes, 0, OW_MAGIC("\xd8\x5e\x3a\x7f"));
}

/* A short version string, and then the producer. */
bool ow_recognize_mindir(const OwSource *source)
{
    const uint8_t *head = source->bytes ? g_bytes_get_region(source->bytes, 1, 0, 2) : NULL;
    if (!head || head[0] != (MODEL_VERSION << 3 | 2))
        return ow_ms_is_encrypted(source->bytes);
    return ow_file_has(source->bytes, 2 + head[1], OW_MAGIC("\x12\x09MindSpore"));
}
