/* From bytes to a JSON object, with nothing passed over in silence. */
#include "document.h"

#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_tokener, json_tokener_free)

enum { MAX_SIZE = 16 * 1000 * 1000, MAX_DEPTH = 16 };

#define SPACE " \t\r\n"

void add_fault(GPtrArray *faults, const char *place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(faults, place ? g_strconcat(place, ": ", message, NULL) : g_strdup(message));
}

/* JSON starts with an ASCII character or a byte order mark, so the first bytes tell. */
static const char *encoding_of(const char *data, size_t size)
{
    if (size >= 4 && !data[2] && !data[3])
        return "UTF-32LE";
    if (size >= 4 && !data[0] && !data[1])
        return "UTF-32BE";
    if (size >= 2 && (!data[1] || memcmp(data, "\xff\xfe", 2) == 0))
        return "UTF-16LE";
    return size >= 2 && (!data[0] || memcmp(data, "\xfe\xff", 2) == 0) ? "UTF-16BE" : NULL;
}

bool document_is_object(const char *data, size_t size)
{
    size_t i = 0;
    while (i < size && (!data[i] || strchr(SPACE "\xef\xbb\xbf\xfe\xff", data[i])))
        i++;
    return i < size && data[i] == '{';
}

static void add_fault_at(GPtrArray *faults, const char *text, const char *at, const char *message)
{
    size_t line = 1, column = 1;
    for (const char *c = text; c < at; c = g_utf8_next_char(c)) {
        const bool breaks = *c == '\n' || (*c == '\r' && c[1] != '\n');
        line += breaks;
        column = breaks ? 1 : column + 1;
    }
    add_fault(faults, NULL, "line %zu, column %zu: %s", line, column, message);
}

static char *decode(const char *data, size_t size, GPtrArray *faults)
{
    const char *encoding = encoding_of(data, size);
    g_autofree char *converted =
        encoding ? g_convert(data, (gssize)size, "UTF-8", encoding, NULL, &size, NULL) : NULL;
    if (encoding && !converted) {
        add_fault(faults, NULL, "this cannot be read as text; save it as UTF-8");
        return NULL;
    }
    const char *start = converted ? converted : size ? data : "", *end = start + size, *bad;
    if (size >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0)
        start += 3;
    if (g_utf8_validate_len(start, (size_t)(end - start), &bad))
        return g_strndup(start, (size_t)(end - start));
    add_fault_at(faults, start, bad, "this byte is not UTF-8 text; save the file as UTF-8");
    return NULL;
}

static void explain_refusal(const char *text, json_tokener *tokener, GPtrArray *faults)
{
    const char *at = text + MIN(json_tokener_get_parse_end(tokener), strlen(text)), *before = at;
    while (before > text && g_ascii_isspace(before[-1]))
        before--;
    g_autofree char *cause = g_strconcat(
        "not valid JSON: ", json_tokener_error_desc(json_tokener_get_error(tokener)), NULL);
    if (before > text && before[-1] == ',' && (*at == '}' || *at == ']'))
        add_fault_at(faults, text, before - 1, "not valid JSON: remove this last comma");
    else if (at > text && at[-1] == '\\')
        add_fault_at(faults, text, at - 1, "not valid JSON: in a path, write / for \\");
    else if (*at == '/' || *at == '#')
        add_fault_at(faults, text, at, "JSON has no comments; use a \"doc\" key");
    else
        add_fault_at(faults, text, at, cause);
}

/* A second pass over text that json-c has accepted, for what its tree does not show: it keeps the
 * last of two equal keys, ends a key at a NUL, and lets single quotes by. */
typedef struct Walk {
    const char *text, *at;
    GString *place;
    GPtrArray *faults;
} Walk;

static bool walk_value(Walk *walk);

/* Returns the string's text, or NULL if it has the wrong quotes. */
static char *walk_string(Walk *walk)
{
    const char *start = walk->at, *end = start + 1;
    if (*start != '"') {
        add_fault_at(walk->faults, walk->text, start, "not valid JSON: strings take double quotes");
        return NULL;
    }
    while (*end && *end != '"')
        end += *end == '\\' && end[1] ? 2 : 1;
    walk->at = end + (*end != '\0');
    g_autofree char *quoted = g_strndup(start, (size_t)(walk->at - start));
    g_autoptr(json_object) string = json_tokener_parse(quoted);
    const char *text = string ? json_object_get_string(string) : "";
    if (strlen(text) != (size_t)json_object_get_string_len(string))
        add_fault(walk->faults, walk->place->str, "a string may not hold \\u0000");
    return g_strdup(text);
}

/* Moves to the next member or element, or past the bracket that ends them. */
static bool has_more(Walk *walk)
{
    walk->at += strspn(walk->at, SPACE ",");
    const bool closes = *walk->at == '}' || *walk->at == ']';
    walk->at += closes;
    return !closes && *walk->at;
}

static bool walk_object(Walk *walk)
{
    g_autoptr(GHashTable) keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const size_t length = walk->place->len;
    for (walk->at++; has_more(walk); g_string_truncate(walk->place, length)) {
        char *key = walk_string(walk);
        if (!key)
            return false;
        g_string_append_printf(walk->place, ".%.64s", key);
        if (!g_hash_table_add(keys, key))
            add_fault(walk->faults, walk->place->str, "the key appears twice; keep one");
        if (!walk_value(walk))
            return false;
    }
    return true;
}

static bool walk_array(Walk *walk)
{
    const size_t length = walk->place->len;
    walk->at++;
    for (size_t i = 0; has_more(walk); i++) {
        g_string_append_printf(walk->place, "[%zu]", i);
        if (!walk_value(walk))
            return false;
        g_string_truncate(walk->place, length);
    }
    return true;
}

static bool walk_value(Walk *walk)
{
    walk->at += strspn(walk->at, SPACE ":");
    if (*walk->at == '{')
        return walk_object(walk);
    if (*walk->at == '[')
        return walk_array(walk);
    if (*walk->at != '"' && *walk->at != '\'') {
        walk->at += strcspn(walk->at, ",]}");
        return true;
    }
    g_autofree char *text = walk_string(walk);
    return text != NULL;
}

json_object *document_parse(const char *data, size_t size, GPtrArray *faults)
{
    if (size > MAX_SIZE) {
        add_fault(faults, NULL, "it has over %d MB; split it, or name folders", MAX_SIZE / 1000000);
        return NULL;
    }
    g_autofree char *text = decode(data, size, faults);
    if (!text)
        return NULL;
    g_autoptr(json_tokener) tokener = json_tokener_new_ex(MAX_DEPTH);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    g_autoptr(json_object) object = json_tokener_parse_ex(tokener, text, (int)strlen(text) + 1);
    if (json_tokener_get_error(tokener) != json_tokener_success) {
        explain_refusal(text, tokener, faults);
        return NULL;
    }
    if (!json_object_is_type(object, json_type_object)) {
        add_fault(faults, "$", "must be an object, such as {\"models\": [\"a.onnx\"]}");
        return NULL;
    }
    g_autoptr(GString) place = g_string_new("$");
    return walk_value(&(Walk){text, text, place, faults}) ? g_steal_pointer(&object) : NULL;
}
