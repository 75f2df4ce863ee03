/* Telling a TFLite file. */
#include "frontends/tflite/tflite.h"

#include "frontends/wire/reader.h"

bool ow_recognize_tflite(const OwSource *source)
{
    return ow_file_has(source->bytes, 4, OW_MAGIC("TFL3"));
}
