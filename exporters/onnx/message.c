/* Building protobuf messages. */
#include "exporters/onnx/message.h"

#include <string.h>

enum { WIRE_VARINT = 0, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };
enum { MAX_COPIED = 1024 };

void ow_draft_clear(OwDraft *draft)
{
    if (draft->pieces)
        g_ptr_array_unref(draft->pieces);
    if (draft->tail)
        g_string_free(draft->tail, true);
    *draft = (OwDraft){0};
}

void ow_draft_append(OwDraft *draft, const void *fields, size_t size)
{
    if (size == 0)
        return;
    if (!draft->tail)
        draft->tail = g_string_new(NULL);
    g_string_append_len(draft->tail, fields, (gssize)size);
    draft->size += size;
}

static void append_piece(OwDraft *draft, GBytes *bytes)
{
    size_t size = 0;
    const void *data = g_bytes_get_data(bytes, &size);
    if (size <= MAX_COPIED) {
        ow_draft_append(draft, data, size);
        return;
    }
    if (!draft->pieces)
        draft->pieces = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    if (draft->tail)
        g_ptr_array_add(draft->pieces, g_string_free_to_bytes(g_steal_pointer(&draft->tail)));
    g_ptr_array_add(draft->pieces, g_bytes_ref(bytes));
    draft->size += size;
}

static void append_varint(OwDraft *draft, uint64_t number)
{
    uint8_t bytes[10];
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        bytes[size++] = (uint8_t)(number | 0x80);
    bytes[size++] = (uint8_t)number;
    ow_draft_append(draft, bytes, size);
}

static void append_key(OwDraft *draft, int field, int wire)
{
    append_varint(draft, (uint64_t)field << 3 | wire);
}

void ow_draft_add_int(OwDraft *draft, int field, int64_t number)
{
    append_key(draft, field, WIRE_VARINT);
    append_varint(draft, number);
}

void ow_draft_add_float(OwDraft *draft, int field, float number)
{
    append_key(draft, field, WIRE_FIXED32);
    ow_draft_append(draft, &number, sizeof number);
}

void ow_draft_add_text(OwDraft *draft, int field, const char *text)
{
    append_key(draft, field, WIRE_BYTES);
    append_varint(draft, strlen(text));
    ow_draft_append(draft, text, strlen(text));
}

void ow_draft_add_bytes(OwDraft *draft, int field, GBytes *bytes)
{
    append_key(draft, field, WIRE_BYTES);
    append_varint(draft, g_bytes_get_size(bytes));
    append_piece(draft, bytes);
}

void ow_draft_take_fields(OwDraft *draft, OwDraft *more)
{
    for (size_t i = 0; more->pieces && i < more->pieces->len; i++)
        append_piece(draft, more->pieces->pdata[i]);
    if (more->tail)
        ow_draft_append(draft, more->tail->str, more->tail->len);
    ow_draft_clear(more);
}

void ow_draft_take_message(OwDraft *draft, int field, OwDraft *inner)
{
    append_key(draft, field, WIRE_BYTES);
    append_varint(draft, inner->size);
    ow_draft_take_fields(draft, inner);
}

void ow_draft_write(const OwDraft *draft, OwOutput *output)
{
    for (size_t i = 0; draft->pieces && i < draft->pieces->len; i++) {
        size_t size = 0;
        const void *data = g_bytes_get_data(draft->pieces->pdata[i], &size);
        ow_output_write(output, data, size);
    }
    if (draft->tail)
        ow_output_write(output, draft->tail->str, draft->tail->len);
}
