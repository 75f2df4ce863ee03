/* Evaluating the expressions of conditions, emits and functions. */
#include "rewrite/eval.h"

#include "rewrite/builtins.h"
#include "rewrite/emit.h"

#include <math.h>
#include <string.h>

/* A `for` multiplies the work of its body, so the size of an expression does not bound that. */
enum { MAX_WORK = 1 << 23 };

/* `wanted` is how many results a call should have; more than one come as a list. */
static bool evaluate(OwEval *eval, const OwExpr *expr, size_t wanted, OwTerm *result);

static bool give(OwTerm *result, OwTerm term)
{
    *result = term;
    return true;
}

/* Gives a list, or unknown. */
static bool evaluate_list(OwEval *eval, const OwExpr *expr, const char *user, OwTerm *list)
{
    if (!evaluate(eval, expr, 1, list))
        return false;
    *list = ow_term_as_list(eval, *list);
    return list->kind == OW_TERM_LIST || list->kind == OW_TERM_UNKNOWN ||
           ow_term_refuse(eval, user, "a list", *list);
}

/* The list of `exprs`, with those that end in ... spread out. */
static bool evaluate_items(OwEval *eval, OwExpr *const *exprs, size_t count, OwTerm *list)
{
    OwTerm *parts = ow_eval_new(eval, OwTerm, count);
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        const bool spread = exprs[i]->kind == OW_EXPR_SPREAD;
        if (!evaluate(eval, exprs[i], 1, &parts[i]))
            return false;
        if (spread && parts[i].kind == OW_TERM_UNKNOWN)
            return give(list, OW_UNKNOWN_TERM);
        total += spread ? parts[i].count : 1;
    }
    if (total > (size_t)OW_MAX_LIST * 16)
        return ow_eval_fail(eval, "a list of %zu items is too long", total);
    OwTerm *items = ow_eval_new(eval, OwTerm, total), *next = items;
    for (size_t i = 0; i < count; i++) {
        if (exprs[i]->kind != OW_EXPR_SPREAD)
            *next++ = parts[i];
        for (size_t j = 0; exprs[i]->kind == OW_EXPR_SPREAD && j < parts[i].count; j++)
            *next++ = parts[i].items[j];
    }
    return give(list, ow_term_list(items, total));
}

static bool evaluate_spread(OwEval *eval, const OwExpr *expr, OwTerm *result)
{
    if (expr->n_args > 0)
        return evaluate_list(eval, expr->args[0], "...", result);
    return give(result, eval->frame[expr->slot]);
}

static bool call_function(OwEval *eval, const OwFunction *function, OwTerm args, size_t wanted,
                          OwTerm *result)
{
    if (args.count != function->n_parameters)
        return ow_eval_fail(eval, "%s takes %zu arguments, not %zu", function->name,
                            function->n_parameters, args.count);
    OwTerm *caller = eval->frame;
    eval->frame = ow_eval_new(eval, OwTerm, function->n_slots);
    for (size_t i = 0; i < args.count; i++)
        eval->frame[i] = args.items[i];
    const bool done = ow_eval_body(eval, &function->body, wanted, result);
    eval->frame = caller;
    if (done && result->kind == OW_TERM_LIST && result->count == 1)
        *result = result->items[0];
    return done;
}

static bool call_builtin(OwEval *eval, const OwBuiltin *builtin, OwTerm args, OwTerm *result)
{
    if (args.count < builtin->min_args || args.count > builtin->max_args)
        return ow_eval_fail(eval, "%s is called as %s", builtin->name, builtin->usage);
    *result = OW_UNKNOWN_TERM;
    return builtin->call(eval, args.items, args.count, result);
}

static bool call_operator(OwEval *eval, const OwExpr *expr, OwTerm args, size_t wanted,
                          OwTerm *result)
{
    const OwOp *op = expr->op;
    if (!op && !eval->graph)
        return give(result, OW_UNKNOWN_TERM);
    if (!op)
        op = ow_model_get_op(eval->graph->model, expr->text);

    g_auto(OwAttrs) attrs = {0};
    const OwTerm rest = expr->rest ? eval->frame[expr->rest->slot] : OW_ABSENT_TERM;
    if (rest.kind == OW_TERM_ATTRS)
        ow_attrs_set_all(&attrs, rest.attrs);
    else if (rest.kind != OW_TERM_ABSENT)
        return ow_term_refuse(eval, "**", "a set of attributes", rest);
    for (size_t i = 0; i < expr->n_attrs; i++) {
        OwTerm value;
        bool known = false;
        if (!evaluate(eval, expr->attrs[i].value, 1, &value) ||
            !ow_emit_attr(eval, op, expr->attrs[i].name, value, &attrs, &known))
            return false;
        if (!known)
            return give(result, OW_UNKNOWN_TERM);
    }
    return ow_emit_op(eval, op, args, &attrs, wanted, result);
}

static bool evaluate_call(OwEval *eval, const OwExpr *expr, size_t wanted, OwTerm *result)
{
    OwTerm args;
    if (!evaluate_items(eval, expr->args, expr->n_args, &args))
        return false;
    if (args.kind == OW_TERM_UNKNOWN)
        return give(result, args);
    if (expr->function)
        return call_function(eval, expr->function, args, wanted, result);
    if (expr->builtin)
        return call_builtin(eval, expr->builtin, args, result);
    return call_operator(eval, expr, args, wanted, result);
}

static bool apply_operator(OwEval *eval, OwOpId id, const OwTerm *args, size_t count,
                           OwTerm *result)
{
    g_auto(OwAttrs) attrs = {0};
    return ow_emit_op(eval, &ow_op_table[id], ow_term_list(args, count), &attrs, 1, result);
}

/* Rounds down, so that the remainder has the divisor's sign. */
static OwDim floor_divide(OwSymbols *symbols, OwDim a, OwDim b)
{
    const OwDim quotient = ow_dim_div(symbols, a, b);
    const bool numbers = ow_dim_is_number(a) && ow_dim_is_number(b) && ow_dim_is_number(quotient);
    return numbers && a % b != 0 && (a < 0) != (b < 0) ? quotient - 1 : quotient;
}

static OwDim integer_arithmetic(OwSymbols *symbols, char sign, OwDim a, OwDim b)
{
    switch (sign) {
    case '+':
        return ow_dim_add(symbols, a, b);
    case '-':
        return ow_dim_sub(symbols, a, b);
    case '*':
        return ow_dim_mul(symbols, a, b);
    case '/':
        return floor_divide(symbols, a, b);
    default:
        return ow_dim_sub(symbols, a, ow_dim_mul(symbols, floor_divide(symbols, a, b), b));
    }
}

static double float_arithmetic(const char *sign, double a, double b)
{
    switch (*sign) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
        return sign[1] ? floor(a / b) : a / b;
    default:
        return a - floor(a / b) * b;
    }
}

bool ow_eval_arithmetic(OwEval *eval, const char *sign, OwTerm a, OwTerm b, OwTerm *result)
{
    const bool whole = strcmp(sign, "//") == 0 || *sign == '%';
    if (whole) {
        a = ow_term_as_number(a);
        b = ow_term_as_number(b);
    }
    if (a.kind == OW_TERM_UNKNOWN || b.kind == OW_TERM_UNKNOWN)
        return give(result, OW_UNKNOWN_TERM);
    const OwTerm both[] = {a, b};
    if (a.kind == OW_TERM_TENSOR || b.kind == OW_TERM_TENSOR) {
        const OwOpId id = *sign == '+'   ? OW_OP_ADD
                          : *sign == '-' ? OW_OP_SUB
                          : *sign == '*' ? OW_OP_MUL
                                         : OW_OP_DIV;
        return apply_operator(eval, id, both, 2, result);
    }
    for (size_t i = 0; i < 2; i++)
        if (both[i].kind != OW_TERM_INT && both[i].kind != OW_TERM_FLOAT)
            return ow_term_refuse(eval, sign, "numbers or values", both[i]);
    if (a.kind == OW_TERM_INT && b.kind == OW_TERM_INT && (whole || *sign != '/'))
        return give(result,
                    ow_term_int(integer_arithmetic(eval->symbols, *sign, a.integer, b.integer)));
    double x = 0, y = 0;
    const bool known = ow_term_get_float(a, &x) && ow_term_get_float(b, &y);
    return give(result, known ? ow_term_float(float_arithmetic(sign, x, y)) : OW_UNKNOWN_TERM);
}

static OwTruth negate(OwTruth truth)
{
    return truth == OW_UNPROVED ? truth : truth == OW_FALSE;
}

static OwTruth contains(OwEval *eval, OwTerm list, OwTerm item)
{
    OwTruth truth = list.kind == OW_TERM_LIST ? OW_FALSE : OW_UNPROVED;
    for (size_t i = 0; list.kind == OW_TERM_LIST && i < list.count && truth != OW_TRUE; i++) {
        const OwTruth equal = ow_terms_equal(eval, item, list.items[i]);
        truth = equal == OW_FALSE ? truth : equal;
    }
    return truth;
}

static bool is_nan(OwTerm term)
{
    double number = 0;
    return ow_term_get_float(term, &number) && isnan(number);
}

static OwTruth compare(OwEval *eval, const char *sign, OwTerm a, OwTerm b)
{
    if (*sign == '=' || *sign == '!') {
        const OwTruth equal = ow_terms_equal(eval, a, b);
        return *sign == '=' ? equal : negate(equal);
    }
    if (is_nan(a) || is_nan(b))
        return OW_FALSE;
    /* a > b is b < a, and a <= b is not b < a. */
    const bool or_equal = sign[1] == '=', swap = (*sign == '>') != or_equal;
    const OwTruth less = swap ? ow_terms_less(eval, b, a) : ow_terms_less(eval, a, b);
    return or_equal ? negate(less) : less;
}

/* `decisive` is the truth of either side that settles the whole: true for "or". */
static bool evaluate_logic(OwEval *eval, const OwExpr *expr, OwTruth decisive, OwTerm *result)
{
    OwTruth truth = negate(decisive);
    for (size_t i = 0; i < 2 && truth != decisive; i++) {
        if (!evaluate(eval, expr->args[i], 1, result))
            return false;
        if (ow_term_truth(*result) != negate(decisive))
            truth = ow_term_truth(*result);
    }
    return give(result, ow_term_from_truth(truth));
}

static bool evaluate_binary(OwEval *eval, const OwExpr *expr, OwTerm *result)
{
    const char *sign = expr->text;
    if (strcmp(sign, "and") == 0 || strcmp(sign, "or") == 0)
        return evaluate_logic(eval, expr, *sign == 'o', result);
    OwTerm a, b;
    if (!evaluate(eval, expr->args[0], 1, &a))
        return false;
    if (strcmp(sign, "in") == 0)
        return evaluate_list(eval, expr->args[1], "in", &b) &&
               give(result, ow_term_from_truth(contains(eval, b, a)));
    if (!evaluate(eval, expr->args[1], 1, &b))
        return false;
    if (strchr("=!<>", *sign))
        return give(result, ow_term_from_truth(compare(eval, sign, a, b)));
    return ow_eval_arithmetic(eval, sign, a, b, result);
}

static bool evaluate_unary(OwEval *eval, const OwExpr *expr, OwTerm *result)
{
    OwTerm operand;
    if (!evaluate(eval, expr->args[0], 1, &operand))
        return false;
    if (*expr->text != '-')
        return give(result, ow_term_from_truth(negate(ow_term_truth(operand))));
    if (operand.kind == OW_TERM_TENSOR)
        return apply_operator(eval, OW_OP_NEG, &operand, 1, result);
    return ow_eval_arithmetic(eval, "*", ow_term_int(-1), operand, result);
}

static bool evaluate_index(OwEval *eval, const OwExpr *expr, OwTerm *result)
{
    OwTerm list, place;
    if (!evaluate_list(eval, expr->args[0], "[]", &list) ||
        !evaluate(eval, expr->args[1], 1, &place))
        return false;
    int64_t i = 0;
    if (list.kind != OW_TERM_LIST || !ow_term_get_int(place, &i))
        return give(result, OW_UNKNOWN_TERM);
    i += i < 0 ? (int64_t)list.count : 0;
    return give(result, i >= 0 && (size_t)i < list.count ? list.items[i] : OW_UNKNOWN_TERM);
}

static bool evaluate_slice(OwEval *eval, const OwExpr *expr, OwTerm *result)
{
    OwTerm list;
    if (!evaluate_list(eval, expr->args[0], "[:]", &list))
        return false;
    if (list.kind != OW_TERM_LIST)
        return give(result, list);
    const int64_t count = (int64_t)list.count;
    int64_t bounds[2] = {0, count};
    for (size_t i = 0; i < 2; i++) {
        OwTerm bound;
        if (!evaluate(eval, expr->args[i + 1], 1, &bound))
            return false;
        if (bound.kind != OW_TERM_ABSENT && !ow_term_get_int(bound, &bounds[i]))
            return give(result, OW_UNKNOWN_TERM);
        bounds[i] = bounds[i] < 0 ? MAX(bounds[i] + count, 0) : MIN(bounds[i], count);
    }
    return give(result, ow_term_list(list.items + bounds[0], MAX(bounds[1] - bounds[0], 0)));
}

static bool evaluate_choice(OwEval *eval, const OwExpr *expr, size_t wanted, OwTerm *result)
{
    if (!evaluate(eval, expr->args[0], 1, result))
        return false;
    const OwTruth truth = ow_term_truth(*result);
    if (truth == OW_UNPROVED)
        return give(result, OW_UNKNOWN_TERM);
    return evaluate(eval, expr->args[truth == OW_TRUE ? 1 : 2], wanted, result);
}

static bool evaluate_each(OwEval *eval, const OwExpr *expr, OwTerm *result)
{
    OwTerm list;
    if (!evaluate_list(eval, expr->args[1], "for", &list))
        return false;
    if (list.kind != OW_TERM_LIST)
        return give(result, list);
    OwTerm *items = ow_eval_new(eval, OwTerm, list.count);
    for (size_t i = 0; i < list.count; i++) {
        eval->frame[expr->slot] = list.items[i];
        if (!evaluate(eval, expr->args[0], 1, &items[i]))
            return false;
    }
    return give(result, ow_term_list(items, list.count));
}

static bool evaluate_bind(OwEval *eval, const OwExpr *expr, OwTerm *result)
{
    const size_t count = expr->n_args - 1;
    if (!evaluate(eval, expr->args[0], count, result))
        return false;
    const OwTerm parts = count > 1 ? ow_term_as_list(eval, *result) : ow_term_list(result, 1);
    if (parts.kind != OW_TERM_UNKNOWN && (parts.kind != OW_TERM_LIST || parts.count != count))
        return ow_term_refuse(eval, "a step with several names", "as many results", *result);
    for (size_t i = 0; i < count; i++)
        if (expr->args[i + 1]->kind == OW_EXPR_NAME)
            eval->frame[expr->args[i + 1]->slot] =
                parts.kind == OW_TERM_LIST ? parts.items[i] : OW_UNKNOWN_TERM;
    return true;
}

static bool dispatch(OwEval *eval, const OwExpr *expr, size_t wanted, OwTerm *result)
{
    switch (expr->kind) {
    case OW_EXPR_INT:
        return give(result, ow_term_int(ow_dim_from_number(expr->integer)));
    case OW_EXPR_FLOAT:
        return give(result, ow_term_float(expr->number));
    case OW_EXPR_STRING:
        return give(result, ow_term_string(expr->text));
    case OW_EXPR_NAME:
        /* What only an absent optional input would have bound is absent too. */
        *result = eval->frame[expr->slot];
        return result->kind != OW_TERM_UNBOUND || give(result, OW_ABSENT_TERM);
    case OW_EXPR_SPREAD:
        return evaluate_spread(eval, expr, result);
    case OW_EXPR_LIST:
        return evaluate_items(eval, expr->args, expr->n_args, result);
    case OW_EXPR_CALL:
        return evaluate_call(eval, expr, wanted, result);
    case OW_EXPR_UNARY:
        return evaluate_unary(eval, expr, result);
    case OW_EXPR_BINARY:
        return evaluate_binary(eval, expr, result);
    case OW_EXPR_INDEX:
        return evaluate_index(eval, expr, result);
    case OW_EXPR_SLICE:
        return evaluate_slice(eval, expr, result);
    case OW_EXPR_CHOICE:
        return evaluate_choice(eval, expr, wanted, result);
    case OW_EXPR_EACH:
        return evaluate_each(eval, expr, result);
    case OW_EXPR_BIND:
        return evaluate_bind(eval, expr, result);
    default:
        return give(result, OW_ABSENT_TERM);
    }
}

static bool evaluate(OwEval *eval, const OwExpr *expr, size_t wanted, OwTerm *result)
{
    const OwExpr *before = eval->unproved;
    if (++eval->work > MAX_WORK)
        return ow_fail(&eval->error, OW_ERROR_LIMIT,
                       "it takes more than %d steps; a list that it goes through is too long",
                       MAX_WORK);
    if (!dispatch(eval, expr, wanted, result))
        return false;
    /* Keeps the first and innermost cause of what stays unknown. */
    if (result->kind == OW_TERM_UNKNOWN && !eval->unproved)
        eval->unproved = expr;
    else if (result->kind == OW_TERM_INT)
        eval->unproved = before;
    return true;
}

bool ow_eval_expr(OwEval *eval, const OwExpr *expr, OwTerm *result)
{
    return evaluate(eval, expr, 1, result);
}

static bool is_call(const OwExpr *expr)
{
    if (expr->kind == OW_EXPR_CHOICE)
        return is_call(expr->args[1]) || is_call(expr->args[2]);
    return expr->kind == OW_EXPR_CALL && !expr->builtin;
}

bool ow_eval_body(OwEval *eval, const OwBody *body, size_t wanted, OwTerm *results)
{
    for (size_t i = 0; i < body->n_steps; i++)
        if (!evaluate(eval, body->steps[i], 1, results))
            return false;
    if (wanted <= 1 || body->n_results != 1 || !is_call(body->results[0]))
        return evaluate_items(eval, body->results, body->n_results, results);
    OwTerm *result = ow_eval_new(eval, OwTerm, 1);
    return evaluate(eval, body->results[0], wanted, result) &&
           give(results, result->kind == OW_TERM_LIST ? *result : ow_term_list(result, 1));
}
