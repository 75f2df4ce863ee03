/* The words of the text form. */
#include "ir/text/scan.h"

#include "ir/numbers.h"

#include <string.h>

static bool is_word_start(char c)
{
    return g_ascii_isalpha(c) || c == '_';
}

static bool is_word_part(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '.';
}

static const char *skip_space(const char *at, const char *end)
{
    while (at < end) {
        if (*at == '#') {
            while (at < end && *at != '\n' && *at != '\r')
                at++;
        } else if (g_ascii_isspace(*at)) {
            at++;
        } else {
            break;
        }
    }
    return at;
}

void ow_scanner_init(OwScanner *scanner, const char *text, size_t length, OwError **error)
{
    const char *end = text + length;
    if (length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0)
        text += 3;
    *scanner = (OwScanner){.start = text, .at = skip_space(text, end), .end = end, .error = error};
}

void ow_scanner_clear(OwScanner *scanner)
{
    g_clear_pointer(&scanner->unnamed, g_hash_table_unref);
}

void ow_scan_locate(const OwScanner *scanner, const char *place)
{
    size_t line = 1, column = 1;
    for (const char *at = scanner->start; at < place; at++) {
        if (*at == '\n') {
            line++;
            column = 1;
        } else if ((*at & 0xc0) != 0x80) {
            column++;
        }
    }
    g_prefix_error(scanner->error, "%zu:%zu: ", line, column);
}

void ow_scan_report(const OwScanner *scanner, const char *what)
{
    const size_t length =
        MAX(ow_scan_peek_word(scanner).length, ow_scan_peek_number(scanner).length);
    const char next = ow_scan_peek(scanner);
    g_autofree char *found = NULL;
    if (scanner->at == scanner->end)
        found = g_strdup("the end of the text");
    else if (g_ascii_isgraph(next))
        found = g_strdup_printf("'%.*s'", (int)CLAMP(length, 1, 40), scanner->at);
    else
        found = g_strdup_printf("the byte 0x%02x, which may stand only within quotes",
                                (unsigned char)next);
    (void)ow_scan_fail(scanner, scanner->at, "expected %s, but found %s", what, found);
}

OwToken ow_scan_peek_word(const OwScanner *scanner)
{
    const char *at = scanner->at;
    if (is_word_start(ow_scan_peek(scanner))) {
        while (at < scanner->end && is_word_part(*at))
            at++;
    }
    return (OwToken){scanner->at, (size_t)(at - scanner->at)};
}

OwToken ow_scan_peek_number(const OwScanner *scanner)
{
    const OwToken word = ow_scan_peek_word(scanner);
    if (ow_token_is(word, "inf") || ow_token_is(word, "nan"))
        return word;
    const char *at = scanner->at;
    const char first = ow_scan_peek(scanner);
    if (g_ascii_isdigit(first) || first == '-' || first == '.') {
        for (at++; at < scanner->end; at++) {
            if (!is_word_part(*at) && !((*at == '-' || *at == '+') && (at[-1] | 0x20) == 'e'))
                break;
        }
    }
    return (OwToken){scanner->at, (size_t)(at - scanner->at)};
}

/* Of the string that opens at `at`; NULL if the line ends first. */
static const char *find_closing_quote(const char *at, const char *end)
{
    for (at++; at < end && *at != '\n'; at++) {
        if (*at == '"')
            return at;
        if (*at == '\\' && at + 1 < end)
            at++;
    }
    return NULL;
}

char ow_scan_peek_after_name(const OwScanner *scanner)
{
    const char *last = NULL;
    const OwToken word = ow_scan_peek_word(scanner);
    if (word.length)
        last = word.text + word.length - 1;
    else if (ow_scan_peek(scanner) == '"')
        last = find_closing_quote(scanner->at, scanner->end);
    const char *next = last ? skip_space(last + 1, scanner->end) : scanner->end;
    return (char)(next < scanner->end ? *next : '\0');
}

void ow_scan_skip(OwScanner *scanner, size_t length)
{
    scanner->at = skip_space(scanner->at + length, scanner->end);
}

bool ow_token_is(OwToken token, const char *word)
{
    return token.length == strlen(word) && memcmp(token.text, word, token.length) == 0;
}

OwDtype ow_token_get_dtype(OwToken token)
{
    char name[8] = "";
    if (token.length >= sizeof name)
        return OW_DTYPE_UNKNOWN;
    memcpy(name, token.text, token.length);
    return ow_dtype_from_name(name);
}

bool ow_scan_take(OwScanner *scanner, char c)
{
    if (ow_scan_peek(scanner) != c)
        return false;
    ow_scan_skip(scanner, 1);
    return true;
}

bool ow_scan_take_word(OwScanner *scanner, const char *word)
{
    if (!ow_token_is(ow_scan_peek_word(scanner), word))
        return false;
    ow_scan_skip(scanner, strlen(word));
    return true;
}

bool ow_scan_expect(OwScanner *scanner, char c)
{
    const char what[] = {'\'', c, '\'', '\0'};
    return ow_scan_take(scanner, c) || ow_scan_unexpected(scanner, what);
}

bool ow_scan_more(OwScanner *scanner, char close, size_t *count)
{
    if ((*count > 0 && !ow_scan_take(scanner, ',')) || ow_scan_peek(scanner) == close)
        return false;
    ++*count;
    return true;
}

/* The byte that the escape behind the backslash at `*at` stands for, or 0. */
static char unescape(const char **at, const char *end)
{
    const char kind = *++*at;
    if (kind == 'x' && end - *at > 2 && g_ascii_isxdigit((*at)[1]) && g_ascii_isxdigit((*at)[2])) {
        *at += 2;
        return (char)(g_ascii_xdigit_value((*at)[-1]) * 16 + g_ascii_xdigit_value(**at));
    }
    if (kind == '"' || kind == '\\')
        return kind;
    return (char)(kind == 'n' ? '\n' : kind == 't' ? '\t' : '\0');
}

static bool scan_string(OwScanner *scanner, GString *text)
{
    const char *close = find_closing_quote(scanner->at, scanner->end);
    if (!close)
        return ow_scan_fail(scanner, scanner->at, "this string does not end on its line");
    for (const char *at = scanner->at + 1; at < close; at++) {
        const char *place = at;
        const char c = (char)(*at == '\\' ? unescape(&at, close) : *at);
        if (c == '\0')
            return ow_scan_fail(scanner, place,
                                "a string's escapes are \\\", \\\\, \\n, \\t and \\x01 to \\xff");
        g_string_append_c(text, c);
    }
    ow_scan_skip(scanner, (size_t)(close + 1 - scanner->at));
    return true;
}

char *ow_scan_name(OwScanner *scanner, const char *what)
{
    if (ow_scan_peek(scanner) == '"') {
        GString *text = g_string_new(NULL);
        return g_string_free(text, !scan_string(scanner, text));
    }
    const OwToken word = ow_scan_peek_word(scanner);
    if (!word.length) {
        ow_scan_report(scanner, what);
        return NULL;
    }
    ow_scan_skip(scanner, word.length);
    return g_strndup(word.text, word.length);
}

bool ow_scan_count(OwScanner *scanner, const char *what, int64_t *count)
{
    size_t length = 0;
    while (scanner->at + length < scanner->end && g_ascii_isdigit(scanner->at[length]))
        length++;
    if (!ow_parse_int(scanner->at, length, count))
        return ow_scan_unexpected(scanner, what);
    ow_scan_skip(scanner, length);
    return true;
}

bool ow_text_is_plain_name(const char *name)
{
    static const char *const reserved[] = {"_",   "else",   "false", "graph", "inf",
                                           "nan", "return", "true",  NULL};
    if (!is_word_start(*name))
        return false;
    for (const char *at = name; *at; at++) {
        if (!is_word_part(*at))
            return false;
    }
    return !g_strv_contains(reserved, name);
}
