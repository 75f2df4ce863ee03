/* Building protobuf messages. Large fields are not copied until the whole is written out. */
#ifndef OW_EXPORTERS_ONNX_MESSAGE_H
#define OW_EXPORTERS_ONNX_MESSAGE_H

#include "exporters/output.h"

G_BEGIN_DECLS

/* A zeroed one is empty. */
typedef struct OwDraft {
    GPtrArray *pieces; /* Of GBytes, which come before `tail`. */
    GString *tail;
    uint64_t size;
} OwDraft;

void ow_draft_clear(OwDraft *draft);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OwDraft, ow_draft_clear)

void ow_draft_add_int(OwDraft *draft, int field, int64_t number);
void ow_draft_add_float(OwDraft *draft, int field, float number);
void ow_draft_add_text(OwDraft *draft, int field, const char *text);
/* Keeps a reference to `bytes`. */
void ow_draft_add_bytes(OwDraft *draft, int field, GBytes *bytes);
/* Leaves `inner` empty. */
void ow_draft_take_message(OwDraft *draft, int field, OwDraft *inner);
/* Append fields that are encoded already; `more` is left empty. */
void ow_draft_append(OwDraft *draft, const void *fields, size_t size);
void ow_draft_take_fields(OwDraft *draft, OwDraft *more);

void ow_draft_write(const OwDraft *draft, OwOutput *output);

G_END_DECLS

#endif
