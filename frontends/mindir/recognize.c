/* Telling a MindIR file. */
#include "frontends/mindir/mindir.h"

#include <string.h>

enum { MODEL_VERSION = 1 };

bool ow_ms_is_encrypted(GBytes *bytes)
{
    const void *start = g_bytes_get_region(bytes, 1, 0, 4);
    return start && memcmp(start, "\xd8\x5e\x3a\x7f", 4) == 0;
}

/* A short version string, and then the producer. */
bool ow_recognize_mindir(const OwSource *source)
{
    static const char producer[] = "\x12\x09MindSpore";
    const uint8_t *head = source->bytes ? g_bytes_get_region(source->bytes, 1, 0, 2) : NULL;
    if (!head || head[0] != (MODEL_VERSION << 3 | 2))
        return head && ow_ms_is_encrypted(source->bytes);
    const void *next = g_bytes_get_region(source->bytes, 1, 2 + head[1], strlen(producer));
    return next && memcmp(next, producer, strlen(producer)) == 0;
}
