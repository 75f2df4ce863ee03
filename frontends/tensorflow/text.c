/* Protobuf's text format, encoded as the binary one so that there is one reader. Fields that the
 * reader has no use for are parsed and dropped. */
#include "frontends/tensorflow/reader.h"

#include <string.h>

enum { MAX_DEPTH = 100 };

typedef enum Kind { SKIPPED, MESSAGE, STRING, INTEGER, BOOLEAN, DTYPE, FLOAT, DOUBLE } Kind;

/* A message is an array of these that ends with a zeroed one. */
typedef struct Field {
    const char *name;
    int number;
    Kind kind;
    const struct Field *fields;
} Field;

/* clang-format off */
#define OF(name, number, fields) {name, number, MESSAGE, fields}
#define IS(name, number, kind) {name, number, kind, NULL}
#define MAP_OF(fields) {IS("key", ENTRY_KEY, STRING), OF("value", ENTRY_VALUE, fields), {0}}
#define VALUE_FIELDS \
    IS("s", ATTR_STRING, STRING), IS("i", ATTR_INT, INTEGER), IS("f", ATTR_FLOAT, FLOAT), \
    IS("b", ATTR_BOOL, BOOLEAN), IS("type", ATTR_TYPE, DTYPE), OF("shape", ATTR_SHAPE, shape), \
    OF("tensor", ATTR_TENSOR, tensor)
#define END_FIELDS \
    IS("name", END_NAME, STRING), IS("dtype", END_DTYPE, DTYPE), OF("tensor_shape", END_SHAPE, shape)

static const Field skipped[] = {{0}};
static const Field dim[] = {IS("size", DIM_SIZE, INTEGER), {0}};
static const Field shape[] = {OF("dim", SHAPE_DIM, dim), IS("unknown_rank", SHAPE_UNKNOWN_RANK, BOOLEAN), {0}};
static const Field tensor[] = {
    IS("dtype", TENSOR_DTYPE, DTYPE), OF("tensor_shape", TENSOR_SHAPE, shape),
    IS("tensor_content", TENSOR_CONTENT, STRING), IS("float_val", TENSOR_FLOATS, FLOAT),
    IS("double_val", TENSOR_DOUBLES, DOUBLE), IS("int_val", TENSOR_INTS, INTEGER),
    IS("string_val", TENSOR_STRINGS, STRING), IS("int64_val", TENSOR_INT64S, INTEGER),
    IS("bool_val", TENSOR_BOOLS, BOOLEAN), IS("half_val", TENSOR_HALVES, INTEGER),
    IS("uint32_val", TENSOR_UINT32S, INTEGER), IS("uint64_val", TENSOR_UINT64S, INTEGER), {0}};
static const Field named[] = {IS("name", ARG_NAME, STRING), {0}};
static const Field list[] = {VALUE_FIELDS, OF("func", LIST_FUNCTION, named), {0}};
static const Field value[] = {VALUE_FIELDS, OF("list", ATTR_LIST, list), OF("func", ATTR_FUNCTION, named), {0}};
static const Field attr[] = MAP_OF(value);
static const Field node[] = {
    IS("name", NODE_NAME, STRING), IS("op", NODE_OP, STRING), IS("input", NODE_INPUT, STRING),
    OF("attr", NODE_ATTR, attr), {0}};
static const Field op[] = {
    IS("name", OP_NAME, STRING), OF("input_arg", OP_INPUT, named), OF("output_arg", OP_OUTPUT, named), {0}};
static const Field ret[] = {IS("key", ENTRY_KEY, STRING), IS("value", ENTRY_VALUE, STRING), {0}};
static const Field function[] = {
    OF("signature", FUNCTION_SIGNATURE, op), OF("node_def", FUNCTION_NODE, node), OF("ret", FUNCTION_RET, ret), {0}};
static const Field library[] = {OF("function", LIBRARY_FUNCTION, function), {0}};
static const Field versions[] = {IS("producer", VERSIONS_PRODUCER, INTEGER), {0}};
static const Field graph[] = {
    OF("node", GRAPH_NODE, node), OF("library", GRAPH_LIBRARY, library), OF("versions", GRAPH_VERSIONS, versions), {0}};

static const Field coo[] = {
    IS("values_tensor_name", COO_VALUES, STRING), IS("indices_tensor_name", COO_INDICES, STRING),
    IS("dense_shape_tensor_name", COO_SHAPE, STRING), {0}};
static const Field component[] = {END_FIELDS, {0}};
static const Field composite[] = {OF("components", COMPOSITE_COMPONENTS, component), {0}};
static const Field end[] = {
    END_FIELDS, OF("coo_sparse", END_COO, coo), OF("composite_tensor", END_COMPOSITE, composite), {0}};
static const Field ends[] = MAP_OF(end);
static const Field signature[] = {OF("inputs", SIGNATURE_INPUTS, ends), OF("outputs", SIGNATURE_OUTPUTS, ends), {0}};
static const Field signatures[] = MAP_OF(signature);
static const Field info[] = {IS("tags", INFO_TAGS, STRING), {0}};
static const Field saver[] = {IS("restore_op_name", SAVER_RESTORE_OP, STRING), {0}};
static const Field meta[] = {
    OF("meta_info_def", META_INFO, info), OF("graph_def", META_GRAPH, graph), OF("saver_def", META_SAVER, saver),
    OF("signature_def", META_SIGNATURE, signatures), {0}};
static const Field saved[] = {
    IS("saved_model_schema_version", SAVED_VERSION, INTEGER), OF("meta_graphs", SAVED_META_GRAPH, meta), {0}};
/* clang-format on */

typedef struct Parser {
    const char *start, *at, *end;
    GString *token;
    OwError **error;
} Parser;

static Parser parser_of(GBytes *text, GString *token, OwError **error)
{
    size_t size = 0;
    const char *start = g_bytes_get_data(text, &size);
    start = size > 0 ? start : "";
    const bool marked = size >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0;
    return (Parser){start, start + (marked ? 3 : 0), start + size, token, error};
}

static bool fail(const Parser *parser, const char *expected)
{
    size_t line = 1, column = 1;
    for (const char *c = parser->start; c < parser->at; c++) {
        line += *c == '\n';
        column = *c == '\n' ? 1 : column + 1;
    }
    return ow_fail(parser->error, OW_ERROR_FORMAT, "%zu:%zu: expected %s%s", line, column, expected,
                   parser->at == parser->end ? ", but the file ends" : "");
}

/* The next character that is no space or comment; -1 at the end. */
static int peek(Parser *parser)
{
    for (bool comment = false; parser->at < parser->end; parser->at++) {
        comment = *parser->at == '#' || (comment && *parser->at != '\n');
        if (!comment && !g_ascii_isspace(*parser->at))
            return (unsigned char)*parser->at;
    }
    return -1;
}

static bool accept(Parser *parser, char c)
{
    const bool found = peek(parser) == c;
    parser->at += found;
    return found;
}

/* Reads a name or a number into the token. */
static bool read_word(Parser *parser)
{
    g_string_truncate(parser->token, 0);
    peek(parser);
    for (; parser->at < parser->end; parser->at++) {
        const char c = *parser->at;
        if (!g_ascii_isalnum(c) && c != '_' && c != '.' && c != '+' && c != '-')
            break;
        g_string_append_c(parser->token, c);
    }
    return parser->token->len > 0;
}

/* At most `most` digits; -1 if there is none. */
static int read_digits(Parser *parser, int base, int most)
{
    int number = -1;
    for (; most > 0 && parser->at < parser->end; most--, parser->at++) {
        const int digit = g_ascii_xdigit_value(*parser->at);
        if (digit < 0 || digit >= base)
            break;
        number = MAX(number, 0) * base + digit;
    }
    return number;
}

static bool read_escape(Parser *parser)
{
    static const char letters[] = "abfnrtv\\'\"?", meanings[] = "\a\b\f\n\r\t\v\\'\"?";
    int code = read_digits(parser, 8, 3);
    if (code < 0 && parser->at < parser->end) {
        const char c = *parser->at++;
        const char *letter = c ? strchr(letters, c) : NULL;
        code = letter ? meanings[letter - letters] : c == 'x' ? read_digits(parser, 16, 2) : -1;
    }
    g_string_append_c(parser->token, (char)code);
    return (code >= 0 && code <= 0xff) || fail(parser, "an escape such as \\n, \\377 or \\xff");
}

/* Strings in a row are one. */
static bool read_string(Parser *parser)
{
    g_string_truncate(parser->token, 0);
    for (int quote; (quote = peek(parser)) == '"' || quote == '\'';) {
        for (parser->at++; parser->at == parser->end || *parser->at != quote;) {
            if (parser->at == parser->end || *parser->at == '\n')
                return fail(parser, "the end of the string");
            const char c = *parser->at++;
            if (c != '\\')
                g_string_append_c(parser->token, c);
            else if (!read_escape(parser))
                return false;
        }
        parser->at++;
    }
    return true;
}

static void put_varint(GString *out, uint64_t number)
{
    for (; number > 0x7f; number >>= 7)
        g_string_append_c(out, (char)(number | 0x80));
    g_string_append_c(out, (char)number);
}

static void put_bytes(GString *out, const Field *field, const GString *bytes)
{
    put_varint(out, (uint64_t)field->number << 3 | 2);
    put_varint(out, bytes->len);
    g_string_append_len(out, bytes->str, (gssize)bytes->len);
}

static bool put_float(GString *out, const Field *field, const char *word)
{
    char *rest = NULL;
    const double wide = g_ascii_strtod(word, &rest);
    const float narrow = (float)wide;
    put_varint(out, (uint64_t)field->number << 3 | (field->kind == FLOAT ? 5 : 1));
    g_string_append_len(out, field->kind == FLOAT ? (const char *)&narrow : (const char *)&wide,
                        field->kind == FLOAT ? sizeof narrow : sizeof wide);
    return rest != word && (!*rest || g_ascii_strcasecmp(rest, "f") == 0);
}

/* A type that openwork has never heard of becomes 0, which is none. */
static uint64_t dtype_code(const char *word)
{
    g_autofree char *name = g_ascii_strdown(word + strlen("DT_"), -1);
    if (g_str_has_suffix(name, "_ref"))
        name[strlen(name) - strlen("_ref")] = '\0';
    for (uint64_t code = 1; *ow_tf_dtype_name(code); code++)
        if (g_str_equal(name, ow_tf_dtype_name(code)))
            return code;
    return 0;
}

static bool parse_integer(Kind kind, const char *word, uint64_t *number)
{
    static const char *const truths[] = {"true", "True", "t", NULL};
    static const char *const lies[] = {"false", "False", "f", NULL};
    *number = g_strv_contains(truths, word);
    if (kind == BOOLEAN && (*number || g_strv_contains(lies, word)))
        return true;
    if (kind == DTYPE && g_str_has_prefix(word, "DT_")) {
        *number = dtype_code(word);
        return true;
    }
    const char *digits = word + (*word == '-');
    const bool hex = g_ascii_strncasecmp(digits, "0x", 2) == 0;
    const guint base = hex ? 16 : *digits == '0' ? 8 : 10;
    guint64 magnitude = 0;
    const bool valid =
        g_ascii_string_to_unsigned(digits + (hex ? 2 : 0), base, 0,
                                   *word == '-' ? UINT64_C(1) << 63 : UINT64_MAX, &magnitude, NULL);
    *number = *word == '-' ? 0 - magnitude : magnitude;
    return valid;
}

static bool parse_word(Parser *parser, const Field *field, GString *out)
{
    const char *start = parser->at;
    uint64_t number = 0;
    bool valid = read_word(parser);
    if (field->kind == FLOAT || field->kind == DOUBLE) {
        valid = valid && put_float(out, field, parser->token->str);
    } else if (field->kind != SKIPPED) {
        valid = valid && parse_integer(field->kind, parser->token->str, &number);
        put_varint(out, (uint64_t)field->number << 3);
        put_varint(out, number);
    }
    parser->at = valid ? parser->at : start;
    return valid || fail(parser, field->kind == DTYPE     ? "a type such as DT_FLOAT"
                                 : field->kind == BOOLEAN ? "true or false"
                                 : field->kind == SKIPPED ? "a value"
                                                          : "a number");
}

static bool parse_fields(Parser *parser, const Field *fields, int closer, int depth, GString *out);

static bool parse_value(Parser *parser, const Field *field, int depth, GString *out)
{
    const int c = peek(parser);
    const Kind found = c == '{' || c == '<' ? MESSAGE : c == '"' || c == '\'' ? STRING : SKIPPED;
    if (field->kind == MESSAGE && found != MESSAGE)
        return fail(parser, "'{'");
    if (field->kind == STRING && found != STRING)
        return fail(parser, "a string");
    if (found == SKIPPED || (field->kind != SKIPPED && field->kind != found))
        return parse_word(parser, field, out);
    g_autoptr(GString) inner = found == MESSAGE ? g_string_new(NULL) : NULL;
    parser->at += found == MESSAGE;
    if (inner ? !parse_fields(parser, field->fields ? field->fields : skipped, c == '{' ? '}' : '>',
                              depth + 1, inner)
              : !read_string(parser))
        return false;
    if (field->kind != SKIPPED)
        put_bytes(out, field, inner ? inner : parser->token);
    return true;
}

static bool parse_list(Parser *parser, const Field *field, int depth, GString *out)
{
    for (bool first = true; !accept(parser, ']'); first = false) {
        if (!first && !accept(parser, ','))
            return fail(parser, "',' or ']'");
        if (!parse_value(parser, field, depth, out))
            return false;
    }
    return true;
}

static const Field *find_field(const Field *fields, const char *name)
{
    while (fields->name && !g_str_equal(fields->name, name))
        fields++;
    return fields;
}

/* An extension's name stands in brackets. */
static bool read_field_name(Parser *parser)
{
    if (!accept(parser, '['))
        return read_word(parser) || fail(parser, "a field's name, or the closing bracket");
    while (read_word(parser) && accept(parser, '/'))
        ;
    g_string_truncate(parser->token, 0);
    return accept(parser, ']') || fail(parser, "']'");
}

/* In a node, which people write by hand, a misspelt field would go unseen and change the results.
 */
static bool may_skip(const Field *fields, const char *name)
{
    static const char *const unused[] = {
        "device",      "experimental_debug_info", "experimental_type", "name",
        "placeholder", "version_number",          "scomplex_val",      "dcomplex_val",
        "variant_val", "resource_handle_val",     "float8_val",        NULL};
    const bool in_node = fields == node || fields == attr || fields == value || fields == list ||
                         fields == tensor || fields == shape || fields == dim;
    return !in_node || g_strv_contains(unused, name);
}

static bool parse_fields(Parser *parser, const Field *fields, int closer, int depth, GString *out)
{
    if (depth > MAX_DEPTH)
        return fail(parser, "messages that nest less deeply");
    while (peek(parser) != closer) {
        if (!read_field_name(parser))
            return false;
        const Field *field = find_field(fields, parser->token->str);
        if (!field->name && !may_skip(fields, parser->token->str)) {
            parser->at -= parser->token->len;
            return fail(parser, "a field that this message has");
        }
        accept(parser, ':');
        if (!(accept(parser, '[') ? parse_list : parse_value)(parser, field, depth, out))
            return false;
        if (!accept(parser, ','))
            accept(parser, ';');
    }
    parser->at += closer != -1;
    return true;
}

bool ow_tf_is_text(GBytes *text, bool saved_model)
{
    enum { LOOKAHEAD = 64 };
    g_autoptr(GString) token = g_string_new(NULL);
    Parser parser = parser_of(text, token, NULL);
    peek(&parser);
    parser.end = parser.at + MIN(parser.end - parser.at, LOOKAHEAD);
    return read_word(&parser) && find_field(saved_model ? saved : graph, token->str)->name &&
           (accept(&parser, ':') || accept(&parser, '{') || accept(&parser, '<'));
}

GBytes *ow_tf_encode_text(GBytes *text, bool saved_model, OwError **error)
{
    g_autoptr(GString) token = g_string_new(NULL);
    g_autoptr(GString) out = g_string_new(NULL);
    Parser parser = parser_of(text, token, error);
    if (!parse_fields(&parser, saved_model ? saved : graph, -1, 0, out))
        return NULL;
    return g_string_free_to_bytes(g_steal_pointer(&out));
}
