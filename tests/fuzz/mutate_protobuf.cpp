// Mutations of protobuf messages without their schema: bytes that parse as a message are one.
#include "frontends/wire/reader.h"
#include "fuzz/mutate.hpp"

#include <deque>

namespace
{

enum Wire { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };
constexpr int max_depth = 16;

struct Field {
    const Field *parent; // Null at the top.
    uint64_t key, number;
    std::string_view whole, payload;
    bool is_message;
};

// A deque, since fields point to each other.
using Fields = std::deque<Field>;

bool read_field(OwReader &reader, Field &field)
{
    const char *start = reinterpret_cast<const char *>(reader.at);
    if (!ow_reader_varint(&reader, "", &field.key, nullptr) || field.key < 8)
        return false;
    const uint64_t wire = field.key & 7;
    if (wire == fixed32 || wire == fixed64)
        field.number = wire == fixed32 ? 4 : 8;
    else if ((wire != varint && wire != delimited) ||
             !ow_reader_varint(&reader, "", &field.number, nullptr))
        return false;
    OwReader payload;
    if (!ow_reader_slice(&reader, "", wire == varint ? 0 : field.number, 1, &payload, nullptr))
        return false;
    field.payload = {reinterpret_cast<const char *>(payload.at), payload.left};
    field.whole = {start, field.payload.end()};
    return true;
}

// Adds the fields at every depth, or none if `bytes` are no message.
bool add_fields(Fields &fields, std::string_view bytes, const Field *parent, int depth)
{
    const size_t before = fields.size();
    OwReader reader = {.at = reinterpret_cast<const uint8_t *>(bytes.data()), .left = bytes.size()};
    while (reader.left > 0) {
        Field &field = fields.emplace_back(Field{parent});
        if (!read_field(reader, field)) {
            fields.resize(before);
            return false;
        }
        field.is_message = (field.key & 7) == delimited && depth < max_depth &&
                           add_fields(fields, field.payload, &field, depth + 1);
    }
    return fields.size() > before;
}

std::string encode(uint64_t number)
{
    std::string bytes;
    for (; number >= 0x80; number >>= 7)
        bytes += char(number | 0x80);
    return bytes + char(number);
}

std::string encode(uint64_t key, const std::string &payload)
{
    return encode(key) + ((key & 7) == delimited ? encode(payload.size()) : "") + payload;
}

// A field of the donor that has the same place in the schema, if one turns up.
const Field &pick_like(const Field &field, const Fields &others, Dice &dice)
{
    for (int tries = 0; tries < 256 && !others.empty(); tries++) {
        const Field &other = dice.pick(others);
        if (other.key == field.key && other.whole != field.whole &&
            (other.parent ? other.parent->key : 0) == (field.parent ? field.parent->key : 0))
            return other;
    }
    return field;
}

std::string mutate_field(const Field &field, const Fields &others, Dice &dice)
{
    const std::string whole(field.whole), other(pick_like(field, others, dice).whole);
    const std::string payload(field.payload);
    if (field.is_message || dice.one_in(4)) {
        const uint64_t key = (dice.below(24) + 1) << 3;
        const std::string choices[] = {"",
                                       "",
                                       other,
                                       other,
                                       whole + other,
                                       whole + whole,
                                       encode(key | delimited, payload),
                                       whole + encode(key) + encode(mutate_number(0, dice))};
        return dice.pick(choices);
    }
    if ((field.key & 7) == varint)
        return encode(field.key) + encode(mutate_number(int64_t(field.number), dice));
    // A name is best replaced by another.
    if (g_utf8_validate_len(payload.data(), payload.size(), nullptr))
        return dice.one_in(4) ? encode(field.key, mutate_text(payload, payload, dice)) : other;
    return encode(field.key, mutate_binary(payload, payload, dice));
}

} // namespace

std::string mutate_protobuf(const std::string &file, const std::string &donor, Dice &dice)
{
    Fields fields, others;
    if (!add_fields(fields, file, nullptr, 0))
        return mutate_binary(file, donor, dice);
    add_fields(others, donor, nullptr, 0);
    // Most fields are names, but most faults come from numbers.
    const Field *field = &dice.pick(fields);
    for (uint64_t tries = dice.below(4); tries > 0 && (field->key & 7) != varint; tries--)
        field = &dice.pick(fields);

    std::string changed = mutate_field(*field, others, dice);
    for (; field; field = field->parent) {
        const std::string_view around = field->parent ? field->parent->payload : file;
        changed = std::string(around).replace(field->whole.data() - around.data(),
                                              field->whole.size(), changed);
        if (field->parent)
            changed = encode(field->parent->key, changed);
    }
    return changed;
}
