/* Telling an ONNX file. */
#include "frontends/onnx/onnx.h"

#include "frontends/onnx/proto.h"
#include "frontends/wire/protobuf.h"

#include <string.h>

/* Whether a file, which may be truncated, has ir_version and then a later field of a model. Version
 * 1 is left out, since a SavedModel starts like it. */
static bool starts_like_model(OwReader file)
{
    static const char later_keys[] = "\x12\x1a\x22\x28\x32\x3a";
    return file.left > 2 && file.at[0] == 0x08 && file.at[1] > 1 && file.at[1] < 0x40 &&
           memchr(later_keys, file.at[2], sizeof later_keys - 1);
}

static bool has_graph_and_opset(OwReader file)
{
    static const OwSchema schema = {"the model",
                                    {[MODEL_IR_VERSION] = OW_FIELD_VARINT,
                                     [MODEL_GRAPH] = OW_FIELD_BYTES,
                                     [MODEL_OPSET] = OW_FIELD_BYTES}};
    OwMessage model;
    return ow_message_open(&model, &schema, file, NULL) && model.fields[MODEL_GRAPH].count == 1 &&
           model.fields[MODEL_OPSET].count > 0;
}

bool ow_recognize_onnx(const OwSource *source)
{
    return source->bytes && (starts_like_model(ow_reader_of(source->bytes)) ||
                             has_graph_and_opset(ow_reader_of(source->bytes)));
}
