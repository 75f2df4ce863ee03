/* Splits an expression of the rule language into tokens. */
#ifndef OW_REWRITE_LANGUAGE_LEXER_H
#define OW_REWRITE_LANGUAGE_LEXER_H

#include "rewrite/language/source.h"

G_BEGIN_DECLS

typedef enum OwRuleTokenKind {
    OW_RULE_TOKEN_END,
    OW_RULE_TOKEN_NAME, /* With its dots. Keywords and _ are names too. */
    OW_RULE_TOKEN_INT,
    OW_RULE_TOKEN_FLOAT,
    OW_RULE_TOKEN_STRING, /* The text is what it stands for. */
    OW_RULE_TOKEN_SIGN,
} OwRuleTokenKind;

typedef struct OwRuleToken {
    OwRuleTokenKind kind;
    OwPlace place;
    char *text;
} OwRuleToken;

/* The tokens, up to and with an END, in the source's scratch. */
const OwRuleToken *ow_lex_rule(OwRuleSource *source, const OwSnippet *snippet, OwError **error);

G_END_DECLS

#endif
