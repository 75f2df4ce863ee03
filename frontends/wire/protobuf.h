/* Reading protobuf messages in place. Opening one checks its own fields, so reading them cannot
 * fail; a nested message is bytes until it is opened in turn. Nothing allocates or recurses. */
#ifndef OW_FRONTENDS_WIRE_PROTOBUF_H
#define OW_FRONTENDS_WIRE_PROTOBUF_H

#include "frontends/wire/reader.h"

G_BEGIN_DECLS

enum { OW_MAX_FIELDS = 32 };

typedef enum OwFieldKind {
    OW_FIELD_SKIPPED,
    OW_FIELD_VARINT,
    OW_FIELD_FIXED32,
    OW_FIELD_FIXED64,
    OW_FIELD_BYTES, /* A string or a message too. */
} OwFieldKind;

typedef struct OwSchema {
    const char *name;                 /* For errors: "a node". */
    OwFieldKind kinds[OW_MAX_FIELDS]; /* By field number. */
} OwSchema;

typedef struct OwField {
    size_t count;     /* Of values, packed or not. */
    size_t first_key; /* Offset in the message. */
    /* The last value, which is the one that counts unless the field is repeated; else zeros. */
    uint64_t number;
    OwReader bytes;
} OwField;

typedef struct OwMessage {
    const OwSchema *schema;
    OwReader body;
    OwField fields[OW_MAX_FIELDS];
} OwMessage;

bool ow_message_open(OwMessage *message, const OwSchema *schema, OwReader body, OwError **error);

/* A copy of a string field; "" if it is absent. */
char *ow_message_dup_text(const OwMessage *message, int field, OwError **error);

/* A walk through the values of a repeated field. */
typedef struct OwRepeated {
    uint64_t number; /* The present value: this or `bytes`, by the field's kind. */
    OwReader bytes;
    size_t left;
    int field;
    OwFieldKind kind;
    OwReader rest, packed;
} OwRepeated;

OwRepeated ow_message_repeated(const OwMessage *message, int field);
/* Moves to the next value; false after the last. */
bool ow_repeated_next(OwRepeated *walk);

static inline float ow_float_from_bits(uint64_t bits)
{
    const union {
        uint32_t bits;
        float number;
    } both = {(uint32_t)bits};
    return both.number;
}

G_END_DECLS

#endif
