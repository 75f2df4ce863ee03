/* Finds rules that load but can never fire. It reports only what it can prove. */
#include "ir/infer.h"
#include "rewrite/language/parser.h"

#include <string.h>

/* Why a rule is dead. */
typedef struct Finding {
    const OwExpr *at;
    char *cause;
} Finding;

#define found(finding, expr, ...)                                                                  \
    ((finding)->at = (expr), (finding)->cause = g_strdup_printf(__VA_ARGS__), true)

static bool same_text(const OwExpr *a, const OwExpr *b)
{
    if (a->kind == OW_EXPR_INT && b->kind == OW_EXPR_INT)
        return a->integer == b->integer;
    g_autoptr(GString) first = g_string_new(NULL);
    g_autoptr(GString) second = g_string_new(NULL);
    ow_expr_append(first, a);
    ow_expr_append(second, b);
    return g_string_equal(first, second);
}

static bool has_kind(const OwExpr *expr, OwExprKind kind)
{
    for (size_t i = 0; i < expr->n_args; i++)
        if (has_kind(expr->args[i], kind))
            return true;
    return expr->kind == kind;
}

/* Patterns that no graph can have. */

static bool classes_conflict(const OwConstraint *a, const OwConstraint *b)
{
    if (a->klass == OW_CLASS_ANY || b->klass == OW_CLASS_ANY)
        return false;
    /* A pruned weight is both. */
    if (a->klass == OW_CLASS_CONST || b->klass == OW_CLASS_CONST)
        return false;
    return ow_constraint_is_sparse(a) != ow_constraint_is_sparse(b) ||
           (a->klass == OW_CLASS_FORMAT && b->klass == OW_CLASS_FORMAT && a->format != b->format);
}

/* What the constraint fixes of the element type and the sizes. It may be NULL. */
static OwType get_type(const OwConstraint *constraint)
{
    const OwExpr *dtype = constraint ? constraint->dtype : NULL;
    const OwExpr *dims = constraint ? constraint->dims : NULL;
    const bool ranked = dims && dims->n_args <= OW_MAX_RANK && !has_kind(dims, OW_EXPR_SPREAD);
    OwType type = ow_type_dense(dtype && dtype->kind == OW_EXPR_INT ? (OwDtype)dtype->integer : 0,
                                ranked ? (int)dims->n_args : OW_RANK_UNKNOWN, NULL);
    for (size_t i = 0; ranked && i < dims->n_args; i++)
        if (dims->args[i]->kind == OW_EXPR_INT && dims->args[i]->integer >= 0)
            type.dims[i] = dims->args[i]->integer;
    return type;
}

/* `seen` has the first constraint on each slot. */
static bool find_conflict(const OwExpr *name, const OwConstraint **seen, Finding *finding)
{
    const OwConstraint *earlier = seen[name->slot];
    if (!earlier) {
        seen[name->slot] = name->constraint;
        return false;
    }
    const OwType first = get_type(earlier), second = get_type(name->constraint);
    return (classes_conflict(earlier, name->constraint) || !ow_types_agree(&first, &second)) &&
           found(finding, name, "this contradicts the earlier constraint on '%s'", name->text);
}

/* Asks the shape function about what the constraints say of a call that has no attributes. */
static bool find_misfit(const OwExpr *call, Finding *finding)
{
    enum { MAX_INPUTS = 8 };
    const OwOp *op = call->op;
    if (!op || op->id == OW_OP_FOREIGN || !op->infer || op->traits & OW_TRAIT_SPARSE ||
        op->max_outputs != 1 || call->n_attrs || call->rest || call->n_args > MAX_INPUTS)
        return false;
    OwFact facts[MAX_INPUTS], result;
    const OwFact *inputs[MAX_INPUTS];
    for (size_t i = 0; i < call->n_args; i++) {
        const OwExpr *arg = call->args[i];
        if (arg->optional || arg->kind == OW_EXPR_SPREAD || arg->kind == OW_EXPR_ABSENT)
            return false;
        const OwType type = get_type(arg->constraint);
        ow_fact_init(&facts[i], &type);
        inputs[i] = &facts[i];
    }
    g_auto(OwAttrs) attrs = {0};
    g_autoptr(GError) error = NULL;
    OwSymbols *symbols = ow_symbols_new();
    const OwInfer infer = {op, &attrs, symbols, call->n_args, 1, inputs, &result};
    const bool refused = ow_op_complete_attrs(op, &attrs, NULL) && !ow_infer(&infer, &error);
    ow_symbols_unref(symbols);
    return refused && found(finding, call, "%s %s", call->text, error->message);
}

static bool find_impossible(const OwExpr *pattern, const OwConstraint **seen, Finding *finding)
{
    if (pattern->constraint)
        return find_conflict(pattern, seen, finding);
    if (pattern->op && pattern->op->id == OW_OP_IDENTITY)
        return found(finding, pattern, "each Identity is removed before any rule is tried");
    for (size_t i = 0; i < pattern->n_args; i++)
        if (find_impossible(pattern->args[i], seen, finding))
            return true;
    return pattern->kind == OW_EXPR_CALL && find_misfit(pattern, finding);
}

/* Conditions that never hold. */

static bool get_number(const OwExpr *expr, double *number)
{
    *number = expr->kind == OW_EXPR_INT ? (double)expr->integer : expr->number;
    return expr->kind == OW_EXPR_INT || expr->kind == OW_EXPR_FLOAT;
}

static bool is_false(const OwExpr *condition)
{
    if (condition->kind != OW_EXPR_BINARY)
        return condition->kind == OW_EXPR_INT && condition->integer == 0;
    const char *sign = condition->text;
    const OwExpr *left = condition->args[0], *right = condition->args[1];
    if (strcmp(sign, "and") == 0)
        return is_false(left) || is_false(right);
    if (strcmp(sign, "or") == 0)
        return is_false(left) && is_false(right);
    if (!strchr("<>=!", *sign))
        return false;
    double a, b;
    if (!get_number(left, &a) || !get_number(right, &b))
        return !sign[1] && same_text(left, right);
    return *sign == '!' ? a == b : !strchr(sign, a < b ? '<' : a > b ? '>' : '=');
}

/* Rules that another always comes before. */

static bool is_literal(const OwExpr *pattern)
{
    return !has_kind(pattern, OW_EXPR_NAME) && !has_kind(pattern, OW_EXPR_SPREAD);
}

/* Whether the first pattern matches all that the second does. `bound` has what each of the first's
 * names stands for. */
static bool covers(const OwExpr *wide, const OwExpr *narrow, const OwExpr **bound);

static bool covers_part(const OwExpr *wide, const OwExpr *narrow, const OwExpr **bound)
{
    return !wide || (narrow && covers(wide, narrow, bound));
}

static bool covers_constraint(const OwConstraint *wide, const OwConstraint *narrow,
                              const OwExpr **bound)
{
    if (!wide || !narrow)
        return !wide;
    const bool klass = wide->klass == OW_CLASS_ANY ||
                       (wide->klass == narrow->klass && wide->format == narrow->format) ||
                       (wide->klass == OW_CLASS_SPARSE && narrow->klass == OW_CLASS_FORMAT) ||
                       (wide->klass == OW_CLASS_CONST && narrow->klass == OW_CLASS_SCALAR) ||
                       (wide->klass == OW_CLASS_DENSE && narrow->klass >= OW_CLASS_CONST);
    const bool fill = wide->fill && narrow->fill ? covers(wide->fill, narrow->fill, bound)
                      : wide->fill               ? wide->fill->kind == OW_EXPR_NAME
                                                 : !narrow->fill || wide->klass == OW_CLASS_ANY;
    return klass && fill && covers_part(wide->dtype, narrow->dtype, bound) &&
           covers_part(wide->dims, narrow->dims, bound);
}

static bool covers_by_name(const OwExpr *name, const OwExpr *narrow, const OwExpr **bound)
{
    const OwExpr *earlier = bound[name->slot];
    if ((name->kind == OW_EXPR_SPREAD) != (narrow->kind == OW_EXPR_SPREAD) ||
        (!name->optional && (narrow->optional || narrow->kind == OW_EXPR_ABSENT)))
        return false;
    if (earlier && (narrow->slot < 0 || earlier->slot != narrow->slot))
        return false;
    bound[name->slot] = narrow;
    return covers_constraint(name->constraint, narrow->constraint, bound);
}

static const OwExpr *find_attr(const OwExpr *call, const char *name)
{
    for (size_t i = 0; i < call->n_attrs; i++)
        if (strcmp(call->attrs[i].name, name) == 0)
            return call->attrs[i].value;
    return NULL;
}

static bool covers_attrs(const OwExpr *wide, const OwExpr *narrow, const OwExpr **bound)
{
    for (size_t i = 0; i < wide->n_attrs; i++) {
        const OwExpr *pattern = wide->attrs[i].value;
        const OwExpr *other = find_attr(narrow, wide->attrs[i].name);
        if (other ? !covers(pattern, other, bound) : !pattern->optional || bound[pattern->slot])
            return false;
    }
    for (size_t i = 0; !wide->rest && i < narrow->n_attrs; i++)
        if (!find_attr(wide, narrow->attrs[i].name))
            return false;
    return wide->rest || !narrow->rest;
}

static bool covers(const OwExpr *wide, const OwExpr *narrow, const OwExpr **bound)
{
    if (wide->kind == OW_EXPR_BIND) {
        for (size_t i = 1; i < wide->n_args; i++)
            if (wide->args[i]->kind == OW_EXPR_NAME)
                bound[wide->args[i]->slot] =
                    narrow->kind == OW_EXPR_BIND ? narrow->args[1] : narrow;
        return wide->n_args == 2 && covers(wide->args[0], narrow, bound);
    }
    if (wide->kind == OW_EXPR_NAME || wide->kind == OW_EXPR_SPREAD)
        return covers_by_name(wide, narrow, bound);
    narrow = ow_expr_unbind(narrow);
    if (wide->kind != narrow->kind || wide->n_args != narrow->n_args)
        return false;
    if (wide->kind != OW_EXPR_CALL && is_literal(wide))
        return same_text(wide, narrow);
    for (size_t i = 0; i < wide->n_args; i++)
        if (!covers(wide->args[i], narrow->args[i], bound))
            return false;
    return wide->kind == OW_EXPR_LIST ||
           (strcmp(wide->text, narrow->text) == 0 && covers_attrs(wide, narrow, bound));
}

/* An emit that computes while rewriting may find something unproved, and decline. */
static bool may_decline(const OwExpr *expr)
{
    bool may = expr->builtin || expr->function || expr->kind == OW_EXPR_CHOICE;
    for (size_t i = 0; !may && i < expr->n_args; i++)
        may = may_decline(expr->args[i]);
    for (size_t i = 0; !may && i < expr->n_attrs; i++)
        may = may_decline(expr->attrs[i].value);
    return may;
}

static bool has_condition(const OwRule *rule, const OwExpr *condition)
{
    for (size_t i = 0; i < rule->n_conditions; i++)
        if (same_text(rule->conditions[i], condition))
            return true;
    return false;
}

/* Whether `first` fires wherever `second` could. */
static bool takes_all(const OwRule *first, const OwRule *second)
{
    if (first->disabled || first->native || first->n_roots != 1 ||
        first->assumes_finite > second->assumes_finite ||
        first->allows_shared < second->allows_shared)
        return false;
    for (size_t i = 0; i < first->emit.n_steps; i++)
        if (may_decline(first->emit.steps[i]))
            return false;
    for (size_t i = 0; i < first->emit.n_results; i++)
        if (may_decline(first->emit.results[i]))
            return false;
    for (size_t i = 0; i < first->n_conditions; i++)
        if (!same_text(first->roots[0], second->roots[0]) ||
            !has_condition(second, first->conditions[i]))
            return false;
    g_autofree const OwExpr **bound = g_new0(const OwExpr *, first->n_slots + 1);
    return covers(first->roots[0], second->roots[0], bound);
}

/* `peers` has the rules with the same root operator, in their order. */
static bool find_shadow(const GPtrArray *peers, const OwRule *rule, Finding *finding)
{
    bool earlier = true;
    for (size_t i = 0; i < peers->len; i++) {
        const OwRule *other = peers->pdata[i];
        earlier &= other != rule;
        const bool before = other->priority > rule->priority ||
                            (other->priority == rule->priority && !other->shipped && earlier);
        if (before && other->phase == rule->phase && takes_all(other, rule))
            return found(finding, rule->roots[0],
                         "'%s' (%s:%u) shadows it, taking all that it matches; give this rule a "
                         "priority above %d",
                         other->name, other->file, other->line, other->priority);
    }
    return false;
}

/* The one operator that the shipped rules do away with. */
static bool find_gemm(const GPtrArray *peers, const OwRule *rule, Finding *finding)
{
    for (size_t i = 0; rule->phase > OW_PHASE_SIMPLIFY && i < peers->len; i++) {
        const OwRule *other = peers->pdata[i];
        if (other->shipped && !other->disabled && strcmp(other->name, "gemm") == 0)
            return found(
                finding, rule->roots[0],
                "the simplify rule 'gemm' shadows it, turning Gemm into MatMul; match that");
    }
    return false;
}

static bool find_cause(GHashTable *by_root, const OwRule *rule, Finding *finding)
{
    const GPtrArray *peers = g_hash_table_lookup(by_root, rule->root_op);
    g_autofree const OwConstraint **seen = g_new0(const OwConstraint *, rule->n_slots + 1);
    for (size_t i = 0; i < rule->n_roots; i++)
        if (find_impossible(rule->roots[i], seen, finding))
            return true;
    for (size_t i = 0; i < rule->n_conditions; i++)
        if (is_false(rule->conditions[i]))
            return found(finding, rule->conditions[i], "this condition is always false");
    return find_shadow(peers, rule, finding) || find_gemm(peers, rule, finding);
}

static char *describe(const OwRule *rule, const Finding *finding)
{
    g_auto(OwRuleSource) source = {0};
    g_autoptr(GError) error = NULL;
    /* The text is decoded already, whatever its XML declaration says. */
    ow_rule_source_init_decoded(&source, rule->file, rule->source, strlen(rule->source));
    ow_rule_source_set_error(&source, ow_expr_place(finding->at), &error,
                             "rule '%s' can never fire: %s", rule->name, finding->cause);
    return g_strdup(error->message);
}

static GHashTable *group_by_root(const GPtrArray *all)
{
    GHashTable *by_root =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (size_t i = 0; i < all->len; i++) {
        OwRule *rule = all->pdata[i];
        if (!g_hash_table_contains(by_root, rule->root_op))
            g_hash_table_insert(by_root, rule->root_op, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(by_root, rule->root_op), rule);
    }
    return by_root;
}

GPtrArray *ow_rule_set_find_dead_rules(const OwRuleSet *rules)
{
    const GPtrArray *all = ow_rule_set_get_rules(rules);
    g_autoptr(GHashTable) by_root = group_by_root(all);
    GPtrArray *messages = g_ptr_array_new_with_free_func(g_free);
    for (size_t first = 0, count; first < all->len; first += count) {
        count = ow_rule_set_count_variants(rules, first);
        const OwRule *rule = all->pdata[first];
        /* A `for` rule lives if any of its variants does. */
        Finding finding = {0};
        bool dead = rule->source && !rule->disabled;
        for (size_t i = count; dead && i-- > 0;) {
            g_clear_pointer(&finding.cause, g_free);
            dead = find_cause(by_root, all->pdata[first + i], &finding);
        }
        if (dead)
            g_ptr_array_add(messages, describe(rule, &finding));
        g_free(finding.cause);
    }
    return messages;
}
