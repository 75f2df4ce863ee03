/* Reads a JSON rule file into items. json-c keeps no places, but it keeps the order of keys, so the
 * strings of its tree are paired with those of the source. */
#include "rewrite/language/document.h"

#include <json.h>
#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_tokener, json_tokener_free)

typedef struct Reader {
    OwRuleSource *source;
    size_t offset; /* Just after the last string that was paired. */
    OwError **error;
} Reader;

#define fail(reader, offset, ...)                                                                  \
    ow_rule_source_fail((reader)->source, ow_rule_source_locate((reader)->source, offset),         \
                        (reader)->error, __VA_ARGS__)

/* Moves past the next string, and returns the offset of its first character. */
static size_t pass_string(Reader *reader)
{
    const char *text = reader->source->text;
    const size_t length = reader->source->length;
    const size_t quote = reader->offset + strcspn(text + reader->offset, "\"");
    const size_t start = MIN(quote + 1, length);
    size_t end = start;
    while (end < length && text[end] != '"')
        end += text[end] == '\\' ? 2 : 1;
    reader->offset = MIN(end + 1, length);
    return start;
}

/* The offset of the value that comes next. */
static size_t peek_value(const Reader *reader)
{
    return reader->offset + strspn(reader->source->text + reader->offset, " \t\n:,[]}");
}

/* json-c would keep only the last of two equal keys. Passes the object that has just opened. */
static bool check_keys(Reader *reader)
{
    const char *text = reader->source->text;
    g_autoptr(GHashTable) keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (;;) {
        reader->offset += strcspn(text + reader->offset, "\"'{}");
        const size_t start = reader->offset;
        if (text[start] == '\'')
            return fail(reader, start, "not valid JSON: strings take double quotes");
        if (text[start] != '"') {
            reader->offset += text[start] != '\0';
            if (text[start] != '{')
                return true;
            if (!check_keys(reader))
                return false;
            continue;
        }
        pass_string(reader);
        if (text[reader->offset + strspn(text + reader->offset, " \t\n")] != ':')
            continue;
        g_autofree char *raw = g_strndup(text + start, reader->offset - start);
        g_autoptr(json_object) key = json_tokener_parse(raw);
        if (!g_hash_table_add(keys, g_strdup(key ? json_object_get_string(key) : raw)))
            return fail(reader, start, "the key %s appears twice; keep one, or give it a list",
                        raw);
    }
}

static bool read_string(Reader *reader, json_object *value, OwSnippet *snippet)
{
    OwRuleSource *source = reader->source;
    const char *text = json_object_get_string(value);
    const size_t length = (size_t)json_object_get_string_len(value);
    size_t raw = pass_string(reader);
    if (strlen(text) != length)
        return fail(reader, raw, "a string may not hold \\u0000");
    uint32_t *origins = ow_arena_new(&source->scratch, uint32_t, length + 1);
    *snippet = (OwSnippet){ow_arena_strdup(&source->scratch, text), raw, origins};
    for (size_t i = 0; i < length;) {
        const bool escaped = source->text[raw] == '\\';
        const size_t size = escaped ? (size_t)(g_utf8_next_char(text + i) - (text + i)) : 1;
        const size_t next = raw + (!escaped                       ? 1
                                   : source->text[raw + 1] != 'u' ? 2
                                   : size < 4                     ? strlen("\\u0000")
                                                                  : strlen("\\ud800\\udc00"));
        for (const size_t end = MIN(i + size, length); i < end; i++)
            origins[i] = (uint32_t)raw;
        raw = MIN(next, source->length);
    }
    origins[length] = (uint32_t)raw;
    return true;
}

/* A number or a list, whose JSON is also how the rule language writes it. */
static void read_literal(Reader *reader, json_object *value, OwSnippet *snippet)
{
    const char *text = json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN |
                                                                 JSON_C_TO_STRING_NOSLASHESCAPE);
    const size_t length = strlen(text), offset = peek_value(reader);
    uint32_t *origins = ow_arena_new(&reader->source->scratch, uint32_t, length + 1);
    for (size_t i = 0; i <= length; i++)
        origins[i] = (uint32_t)offset;
    *snippet = (OwSnippet){ow_arena_strdup(&reader->source->scratch, text), offset, origins};
    bool inside = false;
    for (const char *c = text; *c; c += *c == '\\' ? 2 : 1)
        if (*c == '"' && (inside = !inside))
            pass_string(reader);
}

static bool read_object(Reader *reader, OwItem *item, json_object *object);

/* The field that a string in place of the whole object stands for: the only required one, where
 * the others are mere options. */
static const OwField *find_shorthand(const OwField *record)
{
    const OwField *found = NULL;
    for (const OwField *field = record->fields; field->name; field++) {
        if (field->flags & OW_FIELD_ELEMENT || (found && field->flags & OW_FIELD_REQUIRED))
            return NULL;
        if (field->flags & OW_FIELD_REQUIRED)
            found = field;
    }
    return found;
}

static bool read_item(Reader *reader, OwItem *parent, const OwField *field, json_object *value)
{
    const size_t offset = peek_value(reader);
    const bool is_string = json_object_is_type(value, json_type_string);
    const bool is_object = json_object_is_type(value, json_type_object);
    OwItem *item = ow_item_add(reader->source, parent, field, offset, reader->error);
    if (!item)
        return false;
    if (field->fields && is_object)
        return read_object(reader, item, value);
    if (field->fields && is_string && find_shorthand(field))
        return read_item(reader, item, find_shorthand(field), value);
    if (field->fields)
        return fail(reader, offset, "each of \"%s\" must be an object", field->json_name);
    if (is_string)
        return read_string(reader, value, &item->value);
    if (!(field->flags & OW_FIELD_LITERAL) || is_object)
        return fail(reader, offset, "\"%s\" must be a string", field->json_name);
    read_literal(reader, value, &item->value);
    return true;
}

static bool read_member(Reader *reader, OwItem *item, const char *key, json_object *value)
{
    const size_t offset = pass_string(reader);
    if (item->field == &ow_document_root && strcmp(key, "$schema") == 0 &&
        json_object_is_type(value, json_type_string))
        return pass_string(reader);
    const OwField *field = item->field->fields;
    while (field->name && strcmp(field->json_name, key) != 0)
        field++;
    if (!field->name) {
        g_autoptr(GPtrArray) keys = g_ptr_array_new();
        for (field = item->field->fields; field->name; field++)
            g_ptr_array_add(keys, (char *)field->json_name);
        return fail(reader, offset, "unknown key '%s'%s", key,
                    ow_rule_source_suggest(reader->source, key, keys, "remove it"));
    }
    if (!value)
        return true;
    if (!(field->flags & OW_FIELD_REPEATS) || !json_object_is_type(value, json_type_array))
        return read_item(reader, item, field, value);
    for (size_t i = 0; i < json_object_array_length(value); i++)
        if (!read_item(reader, item, field, json_object_array_get_idx(value, i)))
            return false;
    return true;
}

static bool read_object(Reader *reader, OwItem *item, json_object *object)
{
    json_object_iter member;
    json_object_object_foreachC(object, member)
    {
        if (!read_member(reader, item, member.key, member.val))
            return false;
    }
    const OwField *missing = ow_item_find_missing(item);
    return !missing || ow_rule_source_fail(reader->source, item->place, reader->error,
                                           "this object needs the key \"%s\"", missing->json_name);
}

static bool fail_malformed(Reader *reader, json_tokener *tokener)
{
    const char *text = reader->source->text;
    const size_t offset = MIN(json_tokener_get_parse_end(tokener), reader->source->length);
    size_t before = offset;
    while (before > 0 && g_ascii_isspace(text[before - 1]))
        before--;
    if (before > 0 && text[before - 1] == ',' && (text[offset] == '}' || text[offset] == ']'))
        return fail(reader, before - 1, "not valid JSON: remove this last comma");
    if (text[offset] == '/' || text[offset] == '#')
        return fail(reader, offset, "JSON has no comments; use a \"doc\" key");
    return fail(reader, offset, "not valid JSON: %s",
                json_tokener_error_desc(json_tokener_get_error(tokener)));
}

OwItem *ow_document_read_json(OwRuleSource *source, OwError **error)
{
    const size_t start = strcspn(source->text, "{");
    Reader reader = {source, start + 1, error};
    g_autoptr(json_tokener) tokener = json_tokener_new();
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    g_autoptr(json_object) object =
        json_tokener_parse_ex(tokener, source->text, (int)source->length + 1);
    if (!object) {
        fail_malformed(&reader, tokener);
        return NULL;
    }
    if (!check_keys(&reader))
        return NULL;
    reader.offset = start;
    OwItem *root = ow_item_add(source, NULL, &ow_document_root, start, error);
    return read_object(&reader, root, object) ? root : NULL;
}
