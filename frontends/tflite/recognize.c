/* Telling a TFLite file. */
#include "frontends/tflite/tflite.h"

#include <string.h>

enum { MAGIC_OFFSET = 4, MAGIC_LENGTH = 4 };

bool ow_recognize_tflite(const OwSource *source)
{
    const void *magic =
        source->bytes ? g_bytes_get_region(source->bytes, 1, MAGIC_OFFSET, MAGIC_LENGTH) : NULL;
    return magic && memcmp(magic, "TFL3", MAGIC_LENGTH) == 0;
}
