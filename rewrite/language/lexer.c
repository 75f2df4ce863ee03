#include "rewrite/language/lexer.h"

#include <string.h>

static bool is_name_char(char c)
{
    return g_ascii_isalnum(c) || c == '_';
}

static const char *skip_blanks(const char *c)
{
    for (;;) {
        /* Text that is pasted from a page often has no-break spaces. */
        while (g_ascii_isspace(*c) || (*c & 0x80 && g_unichar_isspace(g_utf8_get_char(c))))
            c = g_utf8_next_char(c);
        if (*c != '#')
            return c;
        c += strcspn(c, "\n");
    }
}

static const char *skip_digits(const char *c)
{
    while (g_ascii_isdigit(*c))
        c++;
    return c;
}

/* Each scan returns the end of the token, or NULL if it is malformed. */

static const char *scan_name(const char *c)
{
    while (is_name_char(*c) || (*c == '.' && is_name_char(c[1])))
        c++;
    return c;
}

static const char *scan_number(const char *start, OwRuleTokenKind *kind)
{
    const char *digits = skip_digits(start), *c = digits;
    if (c[0] == '.' && c[1] != '.')
        c = skip_digits(c + 1);
    if (*c == 'e' || *c == 'E') {
        const char *exponent = c + 1 + (c[1] == '+' || c[1] == '-');
        if (g_ascii_isdigit(*exponent))
            c = skip_digits(exponent);
    }
    *kind = c == digits ? OW_RULE_TOKEN_INT : OW_RULE_TOKEN_FLOAT;
    return is_name_char(*c) ? NULL : c;
}

static const char *scan_string(const char *start)
{
    const char *c = start + 1;
    for (; *c != *start; c++) {
        if (*c == '\\' && (!*++c || !strchr("\\\"'nt", *c)))
            return NULL;
        if (!*c || *c == '\n')
            return NULL;
    }
    return c + 1;
}

static const char *scan_sign(const char *c)
{
    static const char pairs[][3] = {"**", "//", "==", "!=", "<=", ">=", "->"};
    if (strncmp(c, "...", 3) == 0)
        return c + 3;
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        if (c[0] == pairs[i][0] && c[1] == pairs[i][1])
            return c + 2;
    return strchr("()[],;:=?+-*/%<>", *c) ? c + 1 : NULL;
}

static const char *scan(const char *c, OwRuleTokenKind *kind)
{
    if (!*c) {
        *kind = OW_RULE_TOKEN_END;
        return c;
    }
    if (g_ascii_isdigit(*c) || (*c == '.' && g_ascii_isdigit(c[1])))
        return scan_number(c, kind);
    if (is_name_char(*c)) {
        *kind = OW_RULE_TOKEN_NAME;
        return scan_name(c);
    }
    if (*c == '"' || *c == '\'') {
        *kind = OW_RULE_TOKEN_STRING;
        return scan_string(c);
    }
    *kind = OW_RULE_TOKEN_SIGN;
    return scan_sign(c);
}

static void unquote(char *text)
{
    const char quote = *text;
    char *out = text;
    for (const char *c = text + 1; *c != quote; c++) {
        const bool escaped = *c == '\\';
        c += escaped;
        *out++ = (char)(escaped && *c == 'n' ? '\n' : escaped && *c == 't' ? '\t' : *c);
    }
    *out = '\0';
}

static void report(OwRuleSource *source, const OwRuleToken *token, const char *c, OwError **error)
{
    if (token->kind == OW_RULE_TOKEN_STRING)
        ow_rule_source_set_error(source, token->place, error,
                                 "this string is not closed, or has an escape other than "
                                 "\\\\ \\\" \\' \\n \\t");
    else if (token->kind != OW_RULE_TOKEN_SIGN)
        ow_rule_source_set_error(source, token->place, error,
                                 "this is neither a number nor a name");
    else if (strchr("&|!", *c))
        ow_rule_source_set_error(source, token->place, error, "write '%s' in place of '%c'",
                                 *c == '&'   ? "and"
                                 : *c == '|' ? "or"
                                             : "not",
                                 *c);
    else
        ow_rule_source_set_error(source, token->place, error,
                                 "the character '%.*s' (U+%04X) has no meaning here; remove it",
                                 (int)(g_utf8_next_char(c) - c), c, g_utf8_get_char(c));
}

const OwRuleToken *ow_lex_rule(OwRuleSource *source, const OwSnippet *snippet, OwError **error)
{
    g_autoptr(GArray) tokens = g_array_sized_new(false, false, sizeof(OwRuleToken), 64);
    OwRuleToken token;
    const char *c = snippet->text;
    do {
        c = skip_blanks(c);
        token.place = ow_rule_source_locate(source, ow_snippet_origin(snippet, c - snippet->text));
        const char *end = scan(c, &token.kind);
        if (!end) {
            report(source, &token, c, error);
            return NULL;
        }
        token.text = ow_arena_strndup(&source->scratch, c, end - c);
        if (token.kind == OW_RULE_TOKEN_STRING)
            unquote(token.text);
        g_array_append_val(tokens, token);
        c = end;
    } while (token.kind != OW_RULE_TOKEN_END);
    return memcpy(ow_arena_new(&source->scratch, OwRuleToken, tokens->len), tokens->data,
                  tokens->len * sizeof token);
}
