/* Parses the expressions of a rule file into trees whose names are not yet resolved. */
#ifndef OW_REWRITE_LANGUAGE_PARSER_H
#define OW_REWRITE_LANGUAGE_PARSER_H

#include "rewrite/language/source.h"
#include "rewrite/rule.h"

G_BEGIN_DECLS

enum { OW_MAX_EXPR_DEPTH = 200 };

/* What a snippet holds, and the tree that stands for it. */
typedef enum OwSyntax {
    OW_SYNTAX_MATCH,      /* A LIST of the roots. */
    OW_SYNTAX_EXPRESSION, /* Itself. */
    OW_SYNTAX_BODY,       /* A LIST of the steps, which are BINDs, and then of the results. */
    OW_SYNTAX_NAME,       /* A NAME, which may have dots. */
    OW_SYNTAX_HEADING,    /* f(a, b): a CALL of NAMEs. */
    OW_SYNTAX_FOR,        /* A LIST of LISTs: the NAMEs, and then each choice of their values. */
    OW_SYNTAX_SIGNATURE,  /* A LIST of a CALL and a LIST, both of constrained NAMEs. */
    OW_SYNTAX_INPUT,      /* A NAME or SPREAD pattern. */
    OW_SYNTAX_RESULT,     /* A NAME whose constraint has expressions for its parts. */
    OW_SYNTAX_GIVENS,     /* See OwExample. */
    OW_SYNTAX_LITERALS,   /* A LIST of them. */
} OwSyntax;

/* The tree lies in `arena`. */
OwExpr *ow_parse_rule(OwRuleSource *source, OwArena *arena, const OwSnippet *snippet,
                      OwSyntax syntax, OwError **error);

/* These build such trees. `text` is not copied. */
OwExpr *ow_expr_new(OwArena *arena, OwExprKind kind, OwPlace place, const char *text);
void ow_expr_add_arg(OwArena *arena, OwExpr *expr, OwExpr *arg);
void ow_expr_add_attr(OwArena *arena, OwExpr *expr, const char *name, OwExpr *value);

static inline OwPlace ow_expr_place(const OwExpr *expr)
{
    return (OwPlace){expr->line, expr->column};
}

G_END_DECLS

#endif
