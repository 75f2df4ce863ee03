/* Reading protobuf messages in place. */
#include "frontends/wire/protobuf.h"

#include <inttypes.h>

/* One key and what follows it. */
typedef struct Record {
    uint64_t field;
    OwFieldKind kind;
    uint64_t number;
    OwReader bytes;
} Record;

static bool read_number(OwReader *reader, const char *name, OwFieldKind kind, uint64_t *number,
                        OwError **error)
{
    if (kind == OW_FIELD_VARINT)
        return ow_reader_varint(reader, name, number, error);
    return ow_reader_uint(reader, name, kind == OW_FIELD_FIXED32 ? 4 : 8, number, error);
}

static bool read_record(OwReader *reader, const char *name, Record *record, OwError **error)
{
    static const OwFieldKind kind_of_wire[8] = {[0] = OW_FIELD_VARINT,
                                                [1] = OW_FIELD_FIXED64,
                                                [2] = OW_FIELD_BYTES,
                                                [5] = OW_FIELD_FIXED32};
    const size_t offset = ow_reader_offset(reader);
    uint64_t key = 0;
    if (!ow_reader_varint(reader, name, &key, error))
        return false;
    *record = (Record){.field = key >> 3, .kind = kind_of_wire[key & 7]};
    if (record->field == 0 || record->kind == OW_FIELD_SKIPPED)
        return ow_fail(error, OW_ERROR_FORMAT,
                       "byte %zu: %s has an invalid field; the file is damaged, so fetch or export "
                       "it again",
                       offset, name);
    if (record->kind != OW_FIELD_BYTES)
        return read_number(reader, name, record->kind, &record->number, error);
    uint64_t length = 0;
    return ow_reader_varint(reader, name, &length, error) &&
           ow_reader_slice(reader, name, length, 1, &record->bytes, error);
}

static bool count_packed(OwReader packed, const char *name, OwFieldKind kind, OwField *field,
                         OwError **error)
{
    for (; packed.left > 0; field->count++)
        if (!read_number(&packed, name, kind, &field->number, error))
            return false;
    return true;
}

bool ow_message_open(OwMessage *message, const OwSchema *schema, OwReader body, OwError **error)
{
    *message = (OwMessage){.schema = schema, .body = body};
    for (OwReader rest = body; rest.left > 0;) {
        const size_t key = body.left - rest.left;
        Record record;
        if (!read_record(&rest, schema->name, &record, error))
            return false;
        if (record.field >= OW_MAX_FIELDS || schema->kinds[record.field] == OW_FIELD_SKIPPED)
            continue;
        const OwFieldKind kind = schema->kinds[record.field];
        OwField *field = &message->fields[record.field];
        if (field->count == 0)
            field->first_key = key;
        if (record.kind == kind) {
            field->count++;
            field->number = record.number;
            field->bytes = record.bytes;
        } else if (record.kind != OW_FIELD_BYTES) {
            return ow_fail(error, OW_ERROR_FORMAT,
                           "byte %zu: field %" PRIu64 " of %s has the wrong encoding; the file is "
                           "damaged, or of another format",
                           ow_reader_offset(&body) + key, record.field, schema->name);
        } else if (!count_packed(record.bytes, schema->name, kind, field, error)) {
            return false;
        }
    }
    return true;
}

char *ow_message_dup_text(const OwMessage *message, int field, OwError **error)
{
    return ow_reader_to_text(&message->fields[field].bytes, message->schema->name, error);
}

OwRepeated ow_message_repeated(const OwMessage *message, int field)
{
    OwRepeated walk = {.left = message->fields[field].count,
                       .field = field,
                       .kind = message->schema->kinds[field],
                       .rest = message->body};
    OwReader before;
    ow_reader_slice(&walk.rest, "", message->fields[field].first_key, 1, &before, NULL);
    return walk;
}

bool ow_repeated_next(OwRepeated *walk)
{
    if (walk->left == 0)
        return false;
    walk->left--;
    while (walk->packed.left == 0) {
        Record record;
        /* A mapped file can change after it was checked. */
        if (!read_record(&walk->rest, "", &record, NULL))
            return false;
        if (record.field != (uint64_t)walk->field)
            continue;
        if (record.kind == walk->kind) {
            walk->number = record.number;
            walk->bytes = record.bytes;
            return true;
        }
        walk->packed = record.bytes;
    }
    return read_number(&walk->packed, "", walk->kind, &walk->number, NULL);
}
