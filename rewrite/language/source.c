#include "rewrite/language/source.h"

#include <string.h>

enum { MAX_FILE_SIZE = 16 * 1000 * 1000, EXCERPT_REACH = 90 };

/* The encoding that an XML declaration names, if that is not one of Unicode's. */
static char *find_declared_encoding(const char *text, size_t length)
{
    const char *end = memchr(text, '>', length);
    if (!end || strncmp(text, "<?xml", MIN(length, strlen("<?xml"))) != 0)
        return NULL;
    g_autofree char *declaration = g_strndup(text, end - text);
    const char *name = strstr(declaration, "encoding");
    if (!name || !(name = strpbrk(name, "\"'")))
        return NULL;
    name++;
    return g_ascii_strncasecmp(name, "utf", 3) ? g_strndup(name, strcspn(name, "\"'")) : NULL;
}

/* NULL for UTF-8. A rule file starts with an ASCII character, or with a byte order mark. */
static char *find_encoding(const char *text, size_t length)
{
    if (length < 4)
        return NULL;
    if (!text[2] && !text[3])
        return g_strdup("UTF-32LE");
    if (!text[0] && !text[1])
        return g_strdup("UTF-32BE");
    if (!text[1] || memcmp(text, "\xff\xfe", 2) == 0)
        return g_strdup("UTF-16LE");
    if (!text[0] || memcmp(text, "\xfe\xff", 2) == 0)
        return g_strdup("UTF-16BE");
    return find_declared_encoding(text, length);
}

void ow_rule_source_init_decoded(OwRuleSource *source, const char *file, const char *text,
                                 size_t length)
{
    *source = (OwRuleSource){.file = file};
    size_t i = length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    size_t n = 0;
    source->text = g_malloc(length + 1);
    source->lines = g_array_new(false, false, sizeof n);
    g_array_append_val(source->lines, n);
    for (; i < length; i++) {
        if (text[i] != '\n' && text[i] != '\r') {
            source->text[n++] = text[i];
            continue;
        }
        i += text[i] == '\r' && i + 1 < length && text[i + 1] == '\n';
        source->text[n++] = '\n';
        g_array_append_val(source->lines, n);
    }
    source->text[n] = '\0';
    source->length = n;
}

bool ow_rule_source_init(OwRuleSource *source, const char *file, const char *text, size_t length,
                         OwError **error)
{
    *source = (OwRuleSource){.file = file};
    if (length > MAX_FILE_SIZE)
        return ow_fail(error, OW_ERROR_LIMIT, "%s: a rule file may have at most %d MB; split it",
                       file, MAX_FILE_SIZE / 1000000);
    g_autofree char *encoding = find_encoding(text, length);
    g_autofree char *converted = NULL;
    if (encoding) {
        converted = g_convert(text, (gssize)length, "UTF-8", encoding, NULL, &length, NULL);
        if (!converted)
            return ow_fail(error, OW_ERROR_RULE,
                           "%s: cannot be read as text; save the rules as UTF-8", file);
    }
    ow_rule_source_init_decoded(source, file, converted ? converted : text, length);
    const char *end;
    if (!g_utf8_validate_len(source->text, source->length, &end))
        return ow_rule_source_fail(source, ow_rule_source_locate(source, end - source->text), error,
                                   "this byte is not UTF-8 text; save the rules as UTF-8");
    return true;
}

void ow_rule_source_clear(OwRuleSource *source)
{
    g_clear_pointer(&source->text, g_free);
    g_clear_pointer(&source->lines, g_array_unref);
    ow_arena_clear(&source->scratch);
}

OwPlace ow_rule_source_locate(const OwRuleSource *source, size_t offset)
{
    const size_t *starts = &g_array_index(source->lines, size_t, 0);
    unsigned line = 0;
    for (unsigned count = source->lines->len; count > 1; count -= count / 2)
        line += starts[line + count / 2] <= offset ? count / 2 : 0;
    return (OwPlace){line + 1, (unsigned)(offset - starts[line]) + 1};
}

/* Appends printable text, and returns the number of its characters. */
static int append_printable(GString *out, const char *text, size_t length)
{
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)length);
    int count = 0;
    for (const char *c = valid; *c; c = g_utf8_next_char(c), count++)
        g_string_append_unichar(out,
                                g_unichar_iscntrl(g_utf8_get_char(c)) ? ' ' : g_utf8_get_char(c));
    return count;
}

static void append_excerpt(GString *out, const OwRuleSource *source, OwPlace place)
{
    const char *line = source->text + g_array_index(source->lines, size_t, place.line - 1);
    const size_t length = strcspn(line, "\n");
    const size_t column = MIN(place.column - 1, length);
    const size_t indent = MIN(strspn(line, " \t"), column);
    const size_t before = MIN(column - indent, EXCERPT_REACH);
    g_string_append(out, "\n    ");
    const int width = append_printable(out, line + column - before, before);
    append_printable(out, line + column, MIN(length - column, EXCERPT_REACH));
    g_string_append_printf(out, "\n    %*s^", width, "");
}

void ow_rule_source_set_error(const OwRuleSource *source, OwPlace place, OwError **error,
                              const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);

    g_autoptr(GString) out = g_string_new(NULL);
    g_string_printf(out, "%s:%u:%u: ", source->file, place.line, place.column);
    if (source->subject)
        g_string_append_printf(out, "%s: ", source->subject);
    append_printable(out, message, strlen(message));
    append_excerpt(out, source, place);
    g_set_error_literal(error, OW_ERROR, OW_ERROR_RULE, out->str);
}

const char *ow_rule_source_suggest(OwRuleSource *source, const char *name, const GPtrArray *names,
                                   const char *otherwise)
{
    const char *nearest = ow_nearest_name(name, (const char *const *)names->pdata, names->len);
    g_autofree char *hint = nearest ? g_strdup_printf("; did you mean '%s'?", nearest)
                                    : g_strconcat("; ", otherwise, NULL);
    return ow_arena_strdup(&source->scratch, hint);
}
