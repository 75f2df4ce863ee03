/* A recursive-descent parser: one function for each production, which its comment gives. Each
 * returns NULL or false once it has set the error. */
#include "rewrite/language/parser.h"

#include "ir/type.h"
#include "rewrite/language/lexer.h"

#include <math.h>
#include <string.h>

typedef struct Parser {
    OwRuleSource *source;
    OwArena *arena;
    const OwRuleToken *token;
    int depth;
    OwError **error;
} Parser;

typedef OwExpr *(*Production)(Parser *p);

OwExpr *ow_expr_new(OwArena *arena, OwExprKind kind, OwPlace place, const char *text)
{
    OwExpr *expr = ow_arena_new(arena, OwExpr, 1);
    *expr = (OwExpr){
        .kind = kind, .line = place.line, .column = place.column, .text = (char *)text, .slot = -1};
    return expr;
}

void ow_expr_add_arg(OwArena *arena, OwExpr *expr, OwExpr *arg)
{
    expr->args = ow_arena_grow(arena, expr->args, expr->n_args, sizeof *expr->args);
    expr->args[expr->n_args++] = arg;
}

void ow_expr_add_attr(OwArena *arena, OwExpr *expr, const char *name, OwExpr *value)
{
    expr->attrs = ow_arena_grow(arena, expr->attrs, expr->n_attrs, sizeof *expr->attrs);
    expr->attrs[expr->n_attrs++] = (OwAttrExpr){(char *)name, value};
}

/* Tokens and helpers. */

#define fail(p, place, ...)                                                                        \
    (ow_rule_source_set_error((p)->source, place, (p)->error, __VA_ARGS__), NULL)

static bool is(const OwRuleToken *token, const char *text)
{
    return token->text[0] == text[0] && token->kind != OW_RULE_TOKEN_STRING &&
           strcmp(token->text, text) == 0;
}

static bool is_any(const OwRuleToken *token, const char *const *texts)
{
    while (*texts && !is(token, *texts))
        texts++;
    return *texts;
}

static bool is_name(const OwRuleToken *token)
{
    static const char *const keywords[] = {"and", "or", "not", "in", "if", "else", "for", NULL};
    return token->kind == OW_RULE_TOKEN_NAME && !is_any(token, keywords);
}

static bool at_end(const Parser *p)
{
    return p->token->kind == OW_RULE_TOKEN_END;
}

static bool at_name_before(const Parser *p, const char *sign)
{
    return p->token->kind == OW_RULE_TOKEN_NAME && is(p->token + 1, sign);
}

static bool accept(Parser *p, const char *text)
{
    const bool found = is(p->token, text);
    p->token += found;
    return found;
}

static OwExpr *fail_expected(Parser *p, const char *what)
{
    if (at_end(p))
        return fail(p, p->token->place, "expected %s, but the text ends", what);
    return fail(p, p->token->place, "expected %s, not '%s'", what, p->token->text);
}

static bool expect(Parser *p, const char *text)
{
    if (accept(p, text))
        return true;
    g_autofree char *quoted = g_strdup_printf("'%s'", text);
    return fail_expected(p, quoted);
}

/* A node at the next token. */
static OwExpr *start(Parser *p, OwExprKind kind)
{
    return ow_expr_new(p->arena, kind, p->token->place, NULL);
}

/* A node made of the next token. */
static OwExpr *take(Parser *p, OwExprKind kind)
{
    OwExpr *expr = start(p, kind);
    expr->text = ow_arena_strdup(p->arena, p->token++->text);
    return expr;
}

/* Adds `arg` to `expr` and returns that; passes a failure of either on. */
static OwExpr *add(Parser *p, OwExpr *expr, OwExpr *arg)
{
    if (!expr || !arg)
        return NULL;
    ow_expr_add_arg(p->arena, expr, arg);
    return expr;
}

/* Every cycle of the grammar passes through here. */
static OwExpr *nest(Parser *p, Production production)
{
    if (p->depth == OW_MAX_EXPR_DEPTH)
        return fail(p, p->token->place, "this is nested more than %d deep", OW_MAX_EXPR_DEPTH);
    p->depth++;
    OwExpr *expr = production(p);
    p->depth--;
    return expr;
}

/* item {separator item} [separator] close, or only `close`, which is "" for the end of the text. */
static OwExpr *parse_items(Parser *p, OwExpr *list, Production item, const char *separator,
                           const char *close)
{
    while (!is(p->token, close)) {
        if (!add(p, list, nest(p, item)))
            return NULL;
        if (!accept(p, separator) && !is(p->token, close)) {
            g_autofree char *what = *close ? g_strdup_printf("'%s' or '%s'", separator, close)
                                           : g_strdup_printf("'%s' or the end", separator);
            return fail_expected(p, what);
        }
    }
    p->token += !at_end(p);
    return list;
}

/* Words and literals. */

static bool find_constant(const char *name, OwExpr *constant)
{
    const OwDtype dtype = ow_dtype_from_name(name);
    if (dtype || strcmp(name, "true") == 0 || strcmp(name, "false") == 0) {
        constant->kind = OW_EXPR_INT;
        constant->integer = dtype ? dtype : name[0] == 't';
        return true;
    }
    if (strcmp(name, "inf") == 0 || strcmp(name, "nan") == 0) {
        constant->kind = OW_EXPR_FLOAT;
        constant->number = (double)(name[0] == 'i' ? INFINITY : NAN);
        return true;
    }
    return false;
}

static bool at_number(const Parser *p)
{
    const OwRuleToken *token = p->token + is(p->token, "-");
    return token->kind == OW_RULE_TOKEN_INT || token->kind == OW_RULE_TOKEN_FLOAT ||
           is(token, "inf");
}

/* number = ["-"] (INT | FLOAT | "inf") */
static OwExpr *parse_number(Parser *p)
{
    OwExpr *number = start(p, OW_EXPR_FLOAT);
    const bool negative = accept(p, "-");
    const OwRuleToken *token = p->token++;
    if (token->kind != OW_RULE_TOKEN_INT) {
        number->number = g_ascii_strtod(token->text, NULL) * (negative ? -1 : 1);
        return number;
    }
    guint64 magnitude;
    if (!g_ascii_string_to_unsigned(token->text, 10, 0, (guint64)INT64_MAX + negative, &magnitude,
                                    NULL))
        return fail(p, token->place, "%s does not fit 64 bits; write it as a float", token->text);
    number->kind = OW_EXPR_INT;
    number->integer = (int64_t)(negative ? 0 - magnitude : magnitude);
    return number;
}

/* word = number | STRING | "_" | constant | NAME. A constant, such as f32, keeps its text. */
static OwExpr *parse_word(Parser *p)
{
    if (at_number(p))
        return parse_number(p);
    if (p->token->kind == OW_RULE_TOKEN_STRING)
        return take(p, OW_EXPR_STRING);
    if (!is_name(p->token))
        return fail_expected(p, "a name, a number or a string");
    OwExpr *word = take(p, is(p->token, "_") ? OW_EXPR_ABSENT : OW_EXPR_NAME);
    find_constant(word->text, word);
    return word;
}

/* variable = NAME | "_" */
static OwExpr *parse_variable(Parser *p)
{
    if (!is_name(p->token) || strchr(p->token->text, '.'))
        return fail_expected(p, "a name");
    OwExpr *name = parse_word(p);
    if (name && name->kind != OW_EXPR_NAME && name->kind != OW_EXPR_ABSENT)
        return fail(p, ow_expr_place(name), "'%s' is a constant; choose another name",
                    p->token[-1].text);
    return name;
}

/* name = NAME */
static OwExpr *parse_name(Parser *p)
{
    return is_name(p->token) ? take(p, OW_EXPR_NAME) : fail_expected(p, "a name");
}

/* literal = word | "[" literal, ... "]" */
static OwExpr *parse_literal(Parser *p)
{
    if (is(p->token, "["))
        return parse_items(p, take(p, OW_EXPR_LIST), parse_literal, ",", "]");
    return parse_word(p);
}

/* Calls and bindings, which patterns and expressions share. */

static bool add_attr(Parser *p, OwExpr *call, const OwRuleToken *name, OwExpr *value)
{
    for (size_t i = 0; i < call->n_attrs; i++)
        if (strcmp(call->attrs[i].name, name->text) == 0)
            return fail(p, name->place, "'%s' is given twice; keep one", name->text);
    if (call->n_attrs == OW_MAX_EXPR_DEPTH)
        return fail(p, name->place, "a call may have at most %d attributes", OW_MAX_EXPR_DEPTH);
    /* What is wrong with an attribute is mostly its name. */
    if (value->kind != OW_EXPR_NAME && !value->n_args) {
        value->line = name->place.line;
        value->column = name->place.column;
    }
    ow_expr_add_attr(p->arena, call, ow_arena_strdup(p->arena, name->text), value);
    return true;
}

/* call = NAME "(" (argument | "**" variable), ... ")" */
static OwExpr *parse_call(Parser *p, bool (*argument)(Parser *p, OwExpr *call))
{
    OwExpr *call = take(p, OW_EXPR_CALL);
    p->token++;
    while (!accept(p, ")")) {
        if (call->rest)
            return fail_expected(p, "')' after the ** argument");
        if (accept(p, "**") ? !(call->rest = parse_variable(p)) : !argument(p, call))
            return NULL;
        if (!accept(p, ",") && !is(p->token, ")"))
            return fail_expected(p, "',' or ')'");
    }
    return call;
}

/* Whether `x =` or `(x, y) =` comes next. */
static bool at_binding(const Parser *p)
{
    if (!is(p->token, "("))
        return at_name_before(p, "=");
    const OwRuleToken *token = p->token + 1;
    while (token->kind == OW_RULE_TOKEN_NAME || is(token, ",") || is(token, "?"))
        token++;
    return is(token, ")") && is(token + 1, "=");
}

/* binding = (target | "(" target, ... ")") "=" value */
static OwExpr *parse_binding(Parser *p, Production target, Production value)
{
    OwExpr *binding = start(p, OW_EXPR_BIND);
    ow_expr_add_arg(p->arena, binding, NULL);
    if (!(accept(p, "(") ? parse_items(p, binding, target, ",", ")") : add(p, binding, target(p))))
        return NULL;
    if (binding->n_args == 1)
        return fail(p, ow_expr_place(binding), "expected a name between the brackets");
    if (!expect(p, "="))
        return NULL;
    binding->args[0] = nest(p, value);
    return binding->args[0] ? binding : NULL;
}

/* Expressions. */

static OwExpr *parse_expression(Parser *p);
static OwExpr *parse_disjunction(Parser *p);

/* chain = operand {sign operand} */
static OwExpr *parse_chain(Parser *p, const char *const *signs, Production operand)
{
    OwExpr *left = operand(p);
    while (left && is_any(p->token, signs)) {
        OwExpr *binary = add(p, take(p, OW_EXPR_BINARY), left);
        left = add(p, binary, operand(p));
    }
    return left;
}

/* element = expression ["..."] */
static OwExpr *parse_element(Parser *p)
{
    OwExpr *element = parse_expression(p);
    return element && is(p->token, "...") ? add(p, take(p, OW_EXPR_SPREAD), element) : element;
}

/* argument = NAME "=" expression | element */
static bool parse_argument(Parser *p, OwExpr *call)
{
    if (!at_name_before(p, "="))
        return add(p, call, nest(p, parse_element));
    const OwRuleToken *name = p->token;
    p->token += 2;
    OwExpr *value = nest(p, parse_expression);
    return value && add_attr(p, call, name, value);
}

/* list = "[" element, ... "]" | "[" expression "for" variable "in" disjunction "]" */
static OwExpr *parse_list(Parser *p)
{
    OwExpr *list = take(p, OW_EXPR_LIST);
    if (accept(p, "]"))
        return list;
    if (!add(p, list, nest(p, parse_element)))
        return NULL;
    if (accept(p, "for")) {
        const OwExpr *variable = parse_variable(p);
        if (!variable || !expect(p, "in") || !add(p, list, nest(p, parse_disjunction)))
            return NULL;
        list->kind = OW_EXPR_EACH;
        list->text = variable->text;
    } else if (accept(p, ",")) {
        return parse_items(p, list, parse_element, ",", "]");
    }
    return expect(p, "]") ? list : NULL;
}

/* primary = "(" expression ")" | list | call | word */
static OwExpr *parse_primary(Parser *p)
{
    if (accept(p, "(")) {
        OwExpr *inner = nest(p, parse_expression);
        return inner && expect(p, ")") ? inner : NULL;
    }
    if (is(p->token, "["))
        return parse_list(p);
    if (is_name(p->token) && at_name_before(p, "("))
        return parse_call(p, parse_argument);
    return parse_word(p);
}

/* bound = [expression] */
static OwExpr *parse_bound(Parser *p, const char *follower)
{
    return is(p->token, follower) ? start(p, OW_EXPR_ABSENT) : nest(p, parse_expression);
}

/* postfix = primary {"[" expression "]" | "[" bound ":" bound "]"} */
static OwExpr *parse_postfix(Parser *p)
{
    OwExpr *expr = parse_primary(p);
    while (expr && is(p->token, "[")) {
        expr = add(p, take(p, OW_EXPR_INDEX), expr);
        expr = add(p, expr, parse_bound(p, ":"));
        if (expr && accept(p, ":")) {
            expr->kind = OW_EXPR_SLICE;
            expr = add(p, expr, parse_bound(p, "]"));
        }
        if (expr && !expect(p, "]"))
            return NULL;
    }
    return expr;
}

/* unary = "-" unary | postfix */
static OwExpr *parse_unary(Parser *p)
{
    if (!is(p->token, "-") || at_number(p))
        return parse_postfix(p);
    OwExpr *minus = take(p, OW_EXPR_UNARY);
    return add(p, minus, nest(p, parse_unary));
}

/* product = unary {("*" | "/" | "//" | "%") unary} */
static OwExpr *parse_product(Parser *p)
{
    return parse_chain(p, (const char *const[]){"*", "/", "//", "%", NULL}, parse_unary);
}

/* sum = product {("+" | "-") product} */
static OwExpr *parse_sum(Parser *p)
{
    return parse_chain(p, (const char *const[]){"+", "-", NULL}, parse_product);
}

/* comparison = sum [("==" | "!=" | "<" | "<=" | ">" | ">=" | ["not"] "in") sum] */
static OwExpr *parse_comparison(Parser *p)
{
    static const char *const signs[] = {"==", "!=", "<", "<=", ">", ">=", "in", NULL};
    OwExpr *left = parse_sum(p);
    if (!left)
        return NULL;
    OwExpr *negation =
        is(p->token, "not") && is(p->token + 1, "in") ? take(p, OW_EXPR_UNARY) : NULL;
    if (!is_any(p->token, signs))
        return left;
    OwExpr *comparison = add(p, take(p, OW_EXPR_BINARY), left);
    if (!add(p, comparison, parse_sum(p)))
        return NULL;
    if (is_any(p->token, signs))
        return fail(p, p->token->place, "comparisons do not chain; join them with 'and'");
    return negation ? add(p, negation, comparison) : comparison;
}

/* negation = "not" negation | comparison */
static OwExpr *parse_negation(Parser *p)
{
    if (!is(p->token, "not"))
        return parse_comparison(p);
    OwExpr *negation = take(p, OW_EXPR_UNARY);
    return add(p, negation, nest(p, parse_negation));
}

/* conjunction = negation {"and" negation} */
static OwExpr *parse_conjunction(Parser *p)
{
    return parse_chain(p, (const char *const[]){"and", NULL}, parse_negation);
}

/* disjunction = conjunction {"or" conjunction} */
static OwExpr *parse_disjunction(Parser *p)
{
    return parse_chain(p, (const char *const[]){"or", NULL}, parse_conjunction);
}

/* expression = disjunction ["if" disjunction "else" expression] */
static OwExpr *parse_expression(Parser *p)
{
    OwExpr *first = parse_disjunction(p);
    if (!first || !is(p->token, "if"))
        return first;
    OwExpr *choice = take(p, OW_EXPR_CHOICE);
    if (!add(p, choice, parse_disjunction(p)) || !expect(p, "else"))
        return NULL;
    add(p, choice, first);
    return add(p, choice, nest(p, parse_expression));
}

/* body = {binding ";"} element, ... [";"] */
static OwExpr *parse_body(Parser *p)
{
    OwExpr *body = start(p, OW_EXPR_LIST);
    while (at_binding(p))
        if (!add(p, body, parse_binding(p, parse_variable, parse_expression)) || !expect(p, ";"))
            return NULL;
    do {
        if (!add(p, body, parse_element(p)))
            return NULL;
    } while (accept(p, ","));
    if (accept(p, ";") && !at_end(p))
        return fail(p, p->token[-1].place,
                    "results are separated by commas, and a step has a name");
    return body;
}

/* Patterns. */

static OwExpr *parse_pattern(Parser *p);
static OwExpr *parse_datum(Parser *p);

/* capture = word | NAME "?" | variable "..." */
static OwExpr *parse_capture(Parser *p)
{
    if (!at_name_before(p, "...") && !at_name_before(p, "?"))
        return parse_word(p);
    OwExpr *name = parse_variable(p);
    if (name && accept(p, "..."))
        name->kind = OW_EXPR_SPREAD;
    else if (name)
        name->optional = accept(p, "?");
    return name;
}

/* datum = capture | "[" datum, ... "]" */
static OwExpr *parse_datum(Parser *p)
{
    if (is(p->token, "["))
        return parse_items(p, take(p, OW_EXPR_LIST), parse_datum, ",", "]");
    return parse_capture(p);
}

/* class = "dense" | "sparse" | "const" | "scalar" | format */
static bool parse_class(Parser *p, OwConstraint *constraint)
{
    if (accept(p, "dense"))
        constraint->klass = OW_CLASS_DENSE;
    else if (accept(p, "sparse"))
        constraint->klass = OW_CLASS_SPARSE;
    else if (accept(p, "const"))
        constraint->klass = OW_CLASS_CONST;
    else if (accept(p, "scalar"))
        constraint->klass = OW_CLASS_SCALAR;
    else if (!ow_format_from_name(p->token->text, &constraint->format))
        return fail_expected(p, "dense, sparse, csr, csc, coo, bsr, const or scalar");
    else {
        constraint->klass = OW_CLASS_FORMAT;
        p->token++;
    }
    return true;
}

/* constraint = [class] ["<" part ">"] [dims] ["fill" part], with at least one of the first three */
static OwExpr *parse_constraint(Parser *p, OwExpr *name, Production part, Production dims)
{
    OwConstraint *constraint = name->constraint = ow_arena_new(p->arena, OwConstraint, 1);
    if (!is(p->token, "<") && !is(p->token, "[") && !parse_class(p, constraint))
        return NULL;
    if (accept(p, "<") && (!(constraint->dtype = part(p)) || !expect(p, ">")))
        return NULL;
    if (is(p->token, "[") && !(constraint->dims = dims(p)))
        return NULL;
    if (!is(p->token, "fill"))
        return name;
    if (!ow_constraint_is_sparse(constraint))
        return fail(p, p->token->place, "only a sparse value has a fill, as in 'x: sparse fill c'");
    p->token++;
    constraint->fill = part(p);
    return constraint->fill ? name : NULL;
}

/* operand = datum [":" constraint] */
static OwExpr *parse_operand(Parser *p)
{
    OwExpr *datum = parse_datum(p);
    if (!datum || !accept(p, ":"))
        return datum;
    if (datum->kind != OW_EXPR_NAME && datum->kind != OW_EXPR_SPREAD)
        return fail(p, ow_expr_place(datum), "only a name can be constrained; write one here");
    return parse_constraint(p, datum, parse_word, parse_datum);
}

/* pattern-argument = NAME "=" datum | pattern. Before an operator, `y =` names its result. */
static bool parse_pattern_argument(Parser *p, OwExpr *call)
{
    const OwRuleToken *name = p->token;
    const bool named = at_name_before(p, "=");
    OwExpr *argument;
    if (named) {
        p->token += 2;
        if (!(argument = nest(p, parse_pattern)))
            return false;
        if (argument->constraint)
            return fail(p, ow_expr_place(argument),
                        "an attribute takes no constraint; use a where");
        if (argument->kind != OW_EXPR_CALL)
            return add_attr(p, call, name, argument);
        const OwRuleToken *end = p->token;
        p->token = name;
        OwExpr *binding = add(p, start(p, OW_EXPR_BIND), argument);
        argument = add(p, binding, parse_variable(p));
        p->token = end;
    } else {
        argument = nest(p, parse_pattern);
    }
    return add(p, call, argument);
}

/* Makes the next token, an arithmetic sign, a call of its operator. */
static OwExpr *take_operator(Parser *p, const char *name)
{
    return ow_expr_new(p->arena, OW_EXPR_CALL, p->token++->place, name);
}

/* pattern-factor = "-" pattern-factor | "(" pattern ")" | call | operand */
static OwExpr *parse_pattern_factor(Parser *p)
{
    if (is(p->token, "-") && !at_number(p)) {
        OwExpr *negation = take_operator(p, "Neg");
        return add(p, negation, nest(p, parse_pattern_factor));
    }
    if (accept(p, "(")) {
        OwExpr *inner = nest(p, parse_pattern);
        return inner && expect(p, ")") ? inner : NULL;
    }
    return at_name_before(p, "(") ? parse_call(p, parse_pattern_argument) : parse_operand(p);
}

/* pattern-product = pattern-factor {("*" | "/") pattern-factor} */
static OwExpr *parse_pattern_product(Parser *p)
{
    OwExpr *left = parse_pattern_factor(p);
    while (left && (is(p->token, "*") || is(p->token, "/"))) {
        OwExpr *call = add(p, take_operator(p, is(p->token, "*") ? "Mul" : "Div"), left);
        left = add(p, call, parse_pattern_factor(p));
    }
    return left;
}

/* pattern-sum = pattern-product {("+" | "-") pattern-product} */
static OwExpr *parse_pattern_sum(Parser *p)
{
    OwExpr *left = parse_pattern_product(p);
    while (left && (is(p->token, "+") || is(p->token, "-"))) {
        OwExpr *call = add(p, take_operator(p, is(p->token, "+") ? "Add" : "Sub"), left);
        left = add(p, call, parse_pattern_product(p));
    }
    return left;
}

/* result-name = variable ["?"] */
static OwExpr *parse_result_name(Parser *p)
{
    OwExpr *name = parse_variable(p);
    if (name)
        name->optional = accept(p, "?");
    return name;
}

/* pattern = binding | pattern-sum */
static OwExpr *parse_pattern(Parser *p)
{
    if (!at_binding(p))
        return parse_pattern_sum(p);
    OwExpr *binding = parse_binding(p, parse_result_name, parse_pattern_sum);
    if (binding && binding->args[0]->kind != OW_EXPR_CALL)
        return fail(p, ow_expr_place(binding->args[0]),
                    "expected an operator, whose result is named");
    return binding;
}

/* match = pattern; ... */
static OwExpr *parse_match(Parser *p)
{
    if (at_end(p))
        return fail_expected(p, "a pattern");
    return parse_items(p, start(p, OW_EXPR_LIST), parse_pattern, ";", "");
}

/* The other parts of a file. */

/* heading = NAME "(" variable, ... ")" */
static OwExpr *parse_heading(Parser *p)
{
    OwExpr *heading = parse_name(p);
    if (!heading || !expect(p, "("))
        return NULL;
    heading->kind = OW_EXPR_CALL;
    return parse_items(p, heading, parse_variable, ",", ")");
}

/* choice = literal | "(" literal, ... ")" */
static OwExpr *parse_choice(Parser *p)
{
    OwExpr *choice = start(p, OW_EXPR_LIST);
    if (accept(p, "("))
        return parse_items(p, choice, parse_literal, ",", ")");
    return add(p, choice, parse_literal(p));
}

/* for = variable, ... "in" choice, ... */
static OwExpr *parse_for(Parser *p)
{
    OwExpr *loop = start(p, OW_EXPR_LIST);
    if (!add(p, loop, parse_items(p, start(p, OW_EXPR_LIST), parse_variable, ",", "in")))
        return NULL;
    if (at_end(p))
        return fail_expected(p, "an operator or a literal");
    return parse_items(p, loop, parse_choice, ",", "");
}

/* type = [NAME ":"] constraint. One without a name gets it later. */
static OwExpr *parse_type(Parser *p)
{
    if (at_name_before(p, ":"))
        return parse_operand(p);
    return parse_constraint(p, start(p, OW_EXPR_NAME), parse_word, parse_datum);
}

/* signature = NAME "(" type, ... ")" "->" type, ... */
static OwExpr *parse_signature(Parser *p)
{
    OwExpr *signature = start(p, OW_EXPR_LIST);
    OwExpr *call = parse_name(p);
    if (!call || !expect(p, "(") ||
        !add(p, signature, parse_items(p, call, parse_type, ",", ")")) || !expect(p, "->"))
        return NULL;
    call->kind = OW_EXPR_CALL;
    if (at_end(p))
        return fail_expected(p, "the result's format");
    return add(p, signature, parse_items(p, start(p, OW_EXPR_LIST), parse_type, ",", ""));
}

/* input = operand that is a name */
static OwExpr *parse_input(Parser *p)
{
    OwExpr *input = parse_operand(p);
    if (input && input->kind != OW_EXPR_NAME && input->kind != OW_EXPR_SPREAD)
        return fail(p, ow_expr_place(input), "expected a name, as in 'x: dense[m, n]'");
    return input;
}

/* result = constraint, whose parts are expressions */
static OwExpr *parse_result(Parser *p)
{
    return parse_constraint(p, start(p, OW_EXPR_NAME), parse_sum, parse_list);
}

/* given = input ["=" literal] */
static OwExpr *parse_given(Parser *p)
{
    OwExpr *name = parse_input(p);
    if (!name || !is(p->token, "="))
        return name;
    OwExpr *binding = take(p, OW_EXPR_BIND);
    return add(p, add(p, binding, parse_literal(p)), name);
}

/* givens = given; ... */
static OwExpr *parse_givens(Parser *p)
{
    return parse_items(p, start(p, OW_EXPR_LIST), parse_given, ";", "");
}

/* literals = literal, ... */
static OwExpr *parse_literals(Parser *p)
{
    return parse_items(p, start(p, OW_EXPR_LIST), parse_literal, ",", "");
}

OwExpr *ow_parse_rule(OwRuleSource *source, OwArena *arena, const OwSnippet *snippet,
                      OwSyntax syntax, OwError **error)
{
    static const Production productions[] = {
        [OW_SYNTAX_MATCH] = parse_match,         [OW_SYNTAX_EXPRESSION] = parse_expression,
        [OW_SYNTAX_BODY] = parse_body,           [OW_SYNTAX_NAME] = parse_name,
        [OW_SYNTAX_HEADING] = parse_heading,     [OW_SYNTAX_FOR] = parse_for,
        [OW_SYNTAX_SIGNATURE] = parse_signature, [OW_SYNTAX_INPUT] = parse_input,
        [OW_SYNTAX_RESULT] = parse_result,       [OW_SYNTAX_GIVENS] = parse_givens,
        [OW_SYNTAX_LITERALS] = parse_literals,
    };
    Parser p = {source, arena, ow_lex_rule(source, snippet, error), 0, error};
    if (!p.token)
        return NULL;
    OwExpr *expr = productions[syntax](&p);
    if (!expr || at_end(&p))
        return expr;
    return is(p.token, "=") ? fail(&p, p.token->place, "write == to compare")
                            : fail_expected(&p, "the end");
}
