/* Writes expressions and patterns as text that reads back the same. */
#include "ir/type.h"
#include "rewrite/rule.h"

#include <inttypes.h>
#include <string.h>

typedef enum Level { BINDING, CHOICE, OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN, PRIMARY } Level;

static Level get_level(const OwExpr *expr)
{
    switch (expr->kind) {
    case OW_EXPR_BIND:
        return BINDING;
    case OW_EXPR_CHOICE:
        return CHOICE;
    case OW_EXPR_UNARY:
        return expr->text[0] == '-' ? SIGN : NOT;
    case OW_EXPR_BINARY:
        if (strchr("ao", expr->text[0]))
            return expr->text[0] == 'a' ? AND : OR;
        if (strchr("+-", expr->text[0]))
            return SUM;
        return strchr("*/%", expr->text[0]) ? PRODUCT : COMPARISON;
    default:
        return PRIMARY;
    }
}

static void append_operand(GString *out, const OwExpr *expr, Level least)
{
    const bool loose = get_level(expr) < least;
    g_string_append(out, loose ? "(" : "");
    ow_expr_append(out, expr);
    g_string_append(out, loose ? ")" : "");
}

static void append_all(GString *out, OwExpr *const *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_string_append(out, i ? ", " : "");
        ow_expr_append(out, items[i]);
    }
}

static void append_float(GString *out, double number)
{
    const size_t start = out->len;
    ow_append_double(out, number);
    if (!strpbrk(out->str + start, ".en"))
        g_string_append(out, ".0");
}

static void append_string(GString *out, const char *text)
{
    g_string_append_c(out, '"');
    for (const char *c = text; *c; c++) {
        if (strchr("\\\"\n\t", *c))
            g_string_append_c(out, '\\');
        g_string_append_c(out, (char)(*c == '\n' ? 'n' : *c == '\t' ? 't' : *c));
    }
    g_string_append_c(out, '"');
}

void ow_constraint_append(GString *out, const OwConstraint *constraint)
{
    static const char *const classes[] = {
        [OW_CLASS_ANY] = "",        [OW_CLASS_DENSE] = "dense",   [OW_CLASS_SPARSE] = "sparse",
        [OW_CLASS_CONST] = "const", [OW_CLASS_SCALAR] = "scalar",
    };
    g_string_append(out, constraint->klass == OW_CLASS_FORMAT ? ow_format_name(constraint->format)
                                                              : classes[constraint->klass]);
    if (constraint->dtype) {
        g_string_append_c(out, '<');
        append_operand(out, constraint->dtype, SUM);
        g_string_append_c(out, '>');
    }
    if (constraint->dims)
        ow_expr_append(out, constraint->dims);
    if (constraint->fill) {
        g_string_append(out, " fill ");
        append_operand(out, constraint->fill, SUM);
    }
}

static void append_name(GString *out, const OwExpr *name)
{
    if (name->n_args)
        ow_expr_append(out, name->args[0]);
    else
        g_string_append(out, name->text);
    g_string_append(out, name->kind == OW_EXPR_SPREAD ? "..." : name->optional ? "?" : "");
    if (name->constraint) {
        g_string_append(out, ": ");
        ow_constraint_append(out, name->constraint);
    }
}

static void append_call(GString *out, const OwExpr *call)
{
    g_string_append_printf(out, "%s(", call->text);
    append_all(out, call->args, call->n_args);
    for (size_t i = 0; i < call->n_attrs; i++) {
        g_string_append_printf(out, "%s%s=", i || call->n_args ? ", " : "", call->attrs[i].name);
        ow_expr_append(out, call->attrs[i].value);
    }
    if (call->rest)
        g_string_append_printf(out, "%s**%s", call->n_args || call->n_attrs ? ", " : "",
                               call->rest->text);
    g_string_append_c(out, ')');
}

static void append_subscript(GString *out, const OwExpr *expr)
{
    append_operand(out, expr->args[0], PRIMARY);
    for (size_t i = 1; i < expr->n_args; i++) {
        g_string_append_c(out, i == 1 ? '[' : ':');
        if (expr->kind == OW_EXPR_INDEX || expr->args[i]->kind != OW_EXPR_ABSENT)
            ow_expr_append(out, expr->args[i]);
    }
    g_string_append_c(out, ']');
}

static void append_binding(GString *out, const OwExpr *binding)
{
    const bool several = binding->n_args > 2;
    g_string_append(out, several ? "(" : "");
    append_all(out, binding->args + 1, binding->n_args - 1);
    g_string_append(out, several ? ") = " : " = ");
    ow_expr_append(out, binding->args[0]);
}

void ow_expr_append(GString *out, const OwExpr *expr)
{
    const Level level = get_level(expr);
    switch (expr->kind) {
    case OW_EXPR_INT:
        if (expr->text)
            g_string_append(out, expr->text);
        else
            g_string_append_printf(out, "%" PRId64, expr->integer);
        break;
    case OW_EXPR_FLOAT:
        append_float(out, expr->number);
        break;
    case OW_EXPR_STRING:
        append_string(out, expr->text);
        break;
    case OW_EXPR_ABSENT:
        g_string_append_c(out, '_');
        break;
    case OW_EXPR_NAME:
    case OW_EXPR_SPREAD:
        append_name(out, expr);
        break;
    case OW_EXPR_LIST:
        g_string_append_c(out, '[');
        append_all(out, expr->args, expr->n_args);
        g_string_append_c(out, ']');
        break;
    case OW_EXPR_CALL:
        append_call(out, expr);
        break;
    case OW_EXPR_UNARY:
        g_string_append(out, level == NOT ? "not " : "-");
        append_operand(out, expr->args[0], level);
        break;
    case OW_EXPR_BINARY:
        append_operand(out, expr->args[0], level == COMPARISON ? SUM : level);
        g_string_append_printf(out, " %s ", expr->text);
        append_operand(out, expr->args[1], level + 1);
        break;
    case OW_EXPR_INDEX:
    case OW_EXPR_SLICE:
        append_subscript(out, expr);
        break;
    case OW_EXPR_CHOICE:
        append_operand(out, expr->args[1], OR);
        g_string_append(out, " if ");
        append_operand(out, expr->args[0], OR);
        g_string_append(out, " else ");
        ow_expr_append(out, expr->args[2]);
        break;
    case OW_EXPR_EACH:
        g_string_append_c(out, '[');
        ow_expr_append(out, expr->args[0]);
        g_string_append_printf(out, " for %s in ", expr->text);
        append_operand(out, expr->args[1], OR);
        g_string_append_c(out, ']');
        break;
    case OW_EXPR_BIND:
        append_binding(out, expr);
        break;
    }
}
