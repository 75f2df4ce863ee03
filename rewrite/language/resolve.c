#include "rewrite/language/resolve.h"

#include "rewrite/builtins.h"

#include <string.h>

/* These bound the time and the memory that a rule can take, with its functions and its `for`. */
enum { MAX_SLOTS = 2000, MAX_SIZE = 1000 * 1000, MAX_ARENA_SIZE = 256 * 1000 * 1000 };

typedef OwExpr *(*Resolve)(OwResolver *r, const OwExpr *parsed);

#define fail(r, expr, ...)                                                                         \
    (ow_rule_source_set_error(&(r)->unit->source, ow_expr_place(expr), (r)->error, __VA_ARGS__),   \
     NULL)

/* Copying. */

static OwArena *get_arena(const OwResolver *r)
{
    return &r->unit->own.arena;
}

/* A copy of the node alone, with room for its children. */
static OwExpr *copy_node(OwResolver *r, const OwExpr *parsed)
{
    OwArena *arena = get_arena(r);
    OwExpr *expr = ow_arena_new(arena, OwExpr, 1);
    *expr = *parsed;
    expr->text = ow_arena_strdup(arena, parsed->text);
    expr->args = ow_arena_new(arena, OwExpr *, parsed->n_args);
    expr->attrs = ow_arena_new(arena, OwAttrExpr, parsed->n_attrs);
    return expr;
}

static bool account(OwResolver *r, const OwExpr *at, int depth, size_t size)
{
    r->max_depth = MAX(r->max_depth, r->depth + depth);
    r->size += size;
    if (r->max_depth > OW_MAX_EXPR_DEPTH)
        return fail(r, at, "this is nested more than %d deep", OW_MAX_EXPR_DEPTH);
    if (r->size > MAX_SIZE || r->n_slots > MAX_SLOTS || get_arena(r)->size > MAX_ARENA_SIZE)
        return fail(r, at, "this is too large once it is written out; split it");
    return true;
}

static OwExpr *descend(OwResolver *r, const OwExpr *parsed, Resolve resolve)
{
    r->depth++;
    OwExpr *expr = account(r, parsed, 0, 1) ? resolve(r, parsed) : NULL;
    r->depth--;
    return expr;
}

static OwExpr *copy_with_children(OwResolver *r, const OwExpr *parsed, Resolve resolve)
{
    OwExpr *expr = copy_node(r, parsed);
    for (size_t i = 0; i < parsed->n_args; i++)
        if (!(expr->args[i] = descend(r, parsed->args[i], resolve)))
            return NULL;
    for (size_t i = 0; i < parsed->n_attrs; i++) {
        expr->attrs[i].name = ow_arena_strdup(get_arena(r), parsed->attrs[i].name);
        if (!(expr->attrs[i].value = descend(r, parsed->attrs[i].value, resolve)))
            return NULL;
    }
    if (parsed->rest && !(expr->rest = descend(r, parsed->rest, resolve)))
        return NULL;
    return expr;
}

static bool copy_constraint(OwResolver *r, const OwConstraint *parsed, Resolve resolve,
                            OwConstraint *constraint)
{
    *constraint = *parsed;
    return (!parsed->dtype || (constraint->dtype = descend(r, parsed->dtype, resolve))) &&
           (!parsed->dims || (constraint->dims = descend(r, parsed->dims, resolve))) &&
           (!parsed->fill || (constraint->fill = descend(r, parsed->fill, resolve)));
}

/* Names. */

static int find_slot(const OwResolver *r, const char *name)
{
    for (const OwScopeEntry *entry = r->scope; entry; entry = entry->outer)
        if (strcmp(entry->name, name) == 0)
            return entry->slot;
    return -1;
}

static int add_slot(OwResolver *r, const char *name)
{
    OwScopeEntry *entry = ow_arena_new(&r->unit->source.scratch, OwScopeEntry, 1);
    *entry = (OwScopeEntry){name, (int)r->n_slots++, r->scope};
    r->scope = entry;
    return entry->slot;
}

/* What the `for` makes of a name, or NULL. */
static const OwExpr *find_choice(const OwResolver *r, const char *name)
{
    for (size_t i = 0; r->variables && i < r->variables->n_args; i++)
        if (strcmp(r->variables->args[i]->text, name) == 0)
            return r->choice->args[i];
    return NULL;
}

/* The `for` does not apply to what it gives, so this ends. */
static OwExpr *resolve_choice(OwResolver *r, const OwExpr *choice, Resolve resolve)
{
    const OwExpr *variables = g_steal_pointer(&r->variables);
    OwExpr *expr = resolve(r, choice);
    r->variables = variables;
    return expr;
}

const char *ow_resolve_callee(const OwResolver *r, const char *name)
{
    const OwExpr *choice = find_choice(r, name);
    return choice && choice->kind == OW_EXPR_NAME ? choice->text : name;
}

static OwExpr *fail_unbound(OwResolver *r, const OwExpr *name)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const OwScopeEntry *entry = r->scope; entry; entry = entry->outer)
        g_ptr_array_add(names, (char *)entry->name);
    return fail(
        r, name, "nothing binds '%s'%s", name->text,
        ow_rule_source_suggest(&r->unit->source, name->text, names, "bind it or fix the name"));
}

/* Calls. */

static bool is_builtin_name(const char *name)
{
    return !g_ascii_isupper(name[0]) && !strchr(name, '.');
}

static bool is_foreign_name(const char *name)
{
    return strchr(name, '.') && !g_str_has_prefix(name, "sparse.");
}

static OwExpr *fail_unknown_callee(OwResolver *r, const OwExpr *call)
{
    if (g_hash_table_contains(r->unit->earlier->shipped_functions, call->text))
        return fail(r, call, "the function '%s' is private to the shipped rules; copy it here",
                    call->text);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (int id = OW_OP_FOREIGN + 1; id < OW_N_OPS; id++)
        g_ptr_array_add(names, (char *)ow_op_table[id].name);
    for (const OwBuiltin *builtin = ow_builtins; builtin->name; builtin++)
        g_ptr_array_add(names, (char *)builtin->name);
    GHashTable *const tables[] = {r->unit->own.ops_by_name, r->unit->own.functions,
                                  r->unit->earlier->ops_by_name,
                                  ow_unit_get_earlier_functions(r->unit)};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        GHashTableIter iter;
        g_hash_table_iter_init(&iter, tables[i]);
        for (void *name; g_hash_table_iter_next(&iter, &name, NULL);)
            g_ptr_array_add(names, name);
    }
    g_ptr_array_sort(names, ow_compare_strings);
    const bool lower = is_builtin_name(call->text);
    return fail(r, call, "unknown %s '%s'%s", lower ? "function" : "operator", call->text,
                ow_rule_source_suggest(&r->unit->source, call->text, names,
                                       lower ? "define it as a 'function'"
                                             : "declare it as an 'operator'"));
}

static OwExpr *fail_arity(OwResolver *r, const OwExpr *call, size_t min, size_t max,
                          const char *noun)
{
    const size_t limit = call->n_args < min ? min : max;
    return fail(r, call, "%s takes %s%zu %s%s, not %zu", call->text,
                min == max     ? ""
                : limit == min ? "at least "
                               : "at most ",
                limit, noun, limit == 1 ? "" : "s", call->n_args);
}

static bool has_spread(const OwExpr *expr)
{
    for (size_t i = 0; i < expr->n_args; i++)
        if (expr->args[i]->kind == OW_EXPR_SPREAD)
            return true;
    return false;
}

static bool has_enough_inputs(const OwExpr *call, const OwOp *op)
{
    return !op->inputs || has_spread(call) || call->n_args >= ow_op_min_inputs(op);
}

static bool has_few_enough_inputs(const OwExpr *call, const OwOp *op)
{
    size_t certain = 0;
    for (size_t i = 0; i < call->n_args; i++) {
        const OwExpr *arg = call->args[i];
        certain += arg->kind != OW_EXPR_SPREAD && arg->kind != OW_EXPR_ABSENT && !arg->optional;
    }
    return !op->inputs || certain <= ow_op_max_inputs(op);
}

static const char *find_missing_attr(const OwExpr *call, const OwOp *op)
{
    for (const OwAttrSpec *spec = op->attrs; !call->rest && spec && spec->attr.name; spec++) {
        bool missing = spec->presence == OW_ATTR_REQUIRED;
        for (size_t i = 0; missing && i < call->n_attrs; i++)
            missing = strcmp(call->attrs[i].name, spec->attr.name) != 0;
        if (missing)
            return spec->attr.name;
    }
    return NULL;
}

bool ow_pattern_fits(const OwExpr *call, const OwOp *op)
{
    return has_enough_inputs(call, op) && has_few_enough_inputs(call, op) &&
           !find_missing_attr(call, op);
}

/* False only of a literal that no attribute of that kind can be. */
static bool suits_kind(const OwExpr *value, OwAttrKind kind)
{
    switch (value->kind) {
    case OW_EXPR_INT:
        return kind == OW_ATTR_INT || kind == OW_ATTR_FLOAT || kind == OW_ATTR_TENSOR;
    case OW_EXPR_FLOAT:
        return kind == OW_ATTR_FLOAT || kind == OW_ATTR_TENSOR;
    case OW_EXPR_STRING:
        return kind == OW_ATTR_STRING;
    case OW_EXPR_LIST:
        return kind != OW_ATTR_INT && kind != OW_ATTR_FLOAT && kind != OW_ATTR_STRING;
    default:
        return true;
    }
}

static bool check_attr(OwResolver *r, const OwExpr *call, const OwAttrExpr *attr)
{
    const OwAttrSpec *spec = ow_op_find_attr(call->op, attr->name);
    if (spec && spec->presence != OW_ATTR_IGNORED && !suits_kind(attr->value, spec->attr.kind))
        return fail(r, attr->value, "the attribute '%s' of %s has the type %s", attr->name,
                    call->text, ow_attr_kind_name(spec->attr.kind));
    if (spec)
        return true;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (spec = call->op->attrs; spec->attr.name; spec++)
        g_ptr_array_add(names, (char *)spec->attr.name);
    return fail(r, attr->value, "%s has no attribute '%s'%s", call->text, attr->name,
                ow_rule_source_suggest(&r->unit->source, attr->name, names, "remove it"));
}

/* A call of a `for` variable may pass optional inputs that only some of its operators have. */
static OwExpr *check_operator_call(OwResolver *r, OwExpr *call, bool varies)
{
    const OwOp *op = call->op;
    if (!has_enough_inputs(call, op) || (!varies && !has_few_enough_inputs(call, op)))
        return fail_arity(r, call, ow_op_min_inputs(op), ow_op_max_inputs(op), "input");
    for (size_t i = 0; op->attrs && i < call->n_attrs; i++)
        if (!check_attr(r, call, &call->attrs[i]))
            return NULL;
    const char *missing = find_missing_attr(call, op);
    if (missing)
        return fail(r, call, "%s always has the attribute '%s'; add %s=...", call->text, missing,
                    missing);
    return call;
}

static OwExpr *check_plain_call(OwResolver *r, OwExpr *call, size_t min, size_t max)
{
    if (call->n_attrs || call->rest || has_spread(call))
        return fail(r, call, "%s is not an operator, so its arguments have no names and no '...'",
                    call->text);
    if (call->n_args < min || call->n_args > max)
        return fail_arity(r, call, min, max, "argument");
    return call;
}

static bool resolve_function_at(OwUnit *unit, OwDefinedFunction *defined, int depth,
                                OwError **error);

static OwExpr *link_function(OwResolver *r, OwExpr *call, OwDefinedFunction *defined)
{
    if (defined->resolving)
        return fail(r, call, "'%s' ends up calling itself, which a function may not", call->text);
    if (!resolve_function_at(r->unit, defined, r->depth, r->error) ||
        !account(r, call, defined->depth, defined->size))
        return NULL;
    call->function = &defined->function;
    return check_plain_call(r, call, call->function->n_parameters, call->function->n_parameters);
}

static OwExpr *copy_call(OwResolver *r, const OwExpr *parsed, Resolve resolve)
{
    OwExpr renamed = *parsed;
    renamed.text = (char *)ow_resolve_callee(r, parsed->text);
    return copy_with_children(r, &renamed, resolve);
}

/* Expressions. */

static OwExpr *resolve_call(OwResolver *r, const OwExpr *parsed)
{
    OwExpr *call = copy_call(r, parsed, ow_resolve_expression);
    if (!call)
        return NULL;
    OwDefinedFunction *defined = ow_unit_find_function(r->unit, call->text);
    if (defined)
        return link_function(r, call, defined);
    if (is_builtin_name(call->text) && (call->builtin = ow_builtin_find(call->text)))
        return check_plain_call(r, call, call->builtin->min_args, call->builtin->max_args);
    call->op = ow_unit_find_op(r->unit, call->text);
    if (!call->op)
        return fail_unknown_callee(r, call);
    if (call->op->traits & OW_TRAIT_CONTROL || call->op->id == OW_OP_RETURN)
        return fail(r, call, "a rule cannot emit %s, which is part of a graph's structure",
                    call->text);
    return check_operator_call(r, call, find_choice(r, parsed->text));
}

static OwExpr *resolve_use(OwResolver *r, const OwExpr *parsed)
{
    OwExpr *name = copy_node(r, parsed);
    name->slot = find_slot(r, name->text);
    if (name->slot >= 0)
        return name;
    const OwExpr *choice = find_choice(r, name->text);
    return choice ? resolve_choice(r, choice, ow_resolve_expression) : fail_unbound(r, name);
}

static OwExpr *resolve_each(OwResolver *r, const OwExpr *parsed)
{
    OwExpr *each = copy_node(r, parsed);
    if (!(each->args[1] = descend(r, parsed->args[1], ow_resolve_expression)))
        return NULL;
    OwScopeEntry *outer = r->scope;
    each->slot = add_slot(r, each->text);
    each->args[0] = descend(r, parsed->args[0], ow_resolve_expression);
    r->scope = outer;
    return each->args[0] ? each : NULL;
}

static OwExpr *check_result_count(OwResolver *r, OwExpr *binding)
{
    const OwExpr *call = binding->args[0];
    const size_t count = binding->n_args - 1;
    if (call->op && count > (size_t)call->op->max_outputs)
        return fail(r, binding, "%s has at most %d result%s, not %zu", call->text,
                    call->op->max_outputs, call->op->max_outputs == 1 ? "" : "s", count);
    return binding;
}

static OwExpr *resolve_step(OwResolver *r, const OwExpr *parsed)
{
    OwExpr *step = copy_node(r, parsed);
    if (!(step->args[0] = descend(r, parsed->args[0], ow_resolve_expression)))
        return NULL;
    for (size_t i = 1; i < parsed->n_args; i++) {
        OwExpr *name = step->args[i] = copy_node(r, parsed->args[i]);
        if (name->kind == OW_EXPR_NAME)
            name->slot = add_slot(r, name->text);
    }
    return check_result_count(r, step);
}

OwExpr *ow_resolve_expression(OwResolver *r, const OwExpr *parsed)
{
    if (parsed->rest && parsed->rest->kind == OW_EXPR_ABSENT)
        return fail(r, parsed->rest, "**_ belongs in a match; remove it");
    switch (parsed->kind) {
    case OW_EXPR_NAME:
        return resolve_use(r, parsed);
    case OW_EXPR_CALL:
        return resolve_call(r, parsed);
    case OW_EXPR_EACH:
        return resolve_each(r, parsed);
    case OW_EXPR_BIND:
        return resolve_step(r, parsed);
    default:
        return copy_with_children(r, parsed, ow_resolve_expression);
    }
}

bool ow_resolve_result_type(OwResolver *r, const OwConstraint *parsed, OwConstraint *type)
{
    return copy_constraint(r, parsed, ow_resolve_expression, type);
}

bool ow_resolve_body(OwResolver *r, const OwExpr *parsed, OwBody *body)
{
    const OwExpr *list = copy_with_children(r, parsed, ow_resolve_expression);
    if (!list)
        return false;
    size_t n_steps = 0;
    while (list->args[n_steps]->kind == OW_EXPR_BIND)
        n_steps++;
    *body = (OwBody){n_steps, list->n_args - n_steps, list->args, list->args + n_steps};
    return true;
}

/* `depth` is that of the call which needs the function: the limit bounds this recursion too. */
static bool resolve_function_at(OwUnit *unit, OwDefinedFunction *defined, int depth,
                                OwError **error)
{
    if (!defined->body)
        return true;
    OwResolver r = {.unit = unit, .error = error, .depth = depth, .max_depth = depth};
    const char *subject = unit->source.subject;
    if (defined->function.name)
        ow_unit_set_subject(unit, "function", defined->function.name);
    for (size_t i = 0; i < defined->heading->n_args; i++) {
        const OwExpr *parameter = defined->heading->args[i];
        if (parameter->kind == OW_EXPR_NAME && find_slot(&r, parameter->text) >= 0)
            return fail(&r, parameter, "two parameters are named '%s'", parameter->text);
        add_slot(&r, parameter->text);
        if (!account(&r, parameter, 0, 1))
            return false;
    }
    defined->resolving = true;
    const bool resolved = ow_resolve_body(&r, defined->body, &defined->function.body);
    defined->resolving = false;
    if (!resolved)
        return false;
    defined->function.n_slots = r.n_slots;
    defined->depth = r.max_depth - depth;
    defined->size = r.size;
    defined->heading = defined->body = NULL;
    unit->source.subject = subject;
    return true;
}

bool ow_resolve_function(OwUnit *unit, OwDefinedFunction *function, OwError **error)
{
    return resolve_function_at(unit, function, 0, error);
}

/* Patterns. */

static OwExpr *resolve_capture(OwResolver *r, const OwExpr *parsed)
{
    const OwExpr *choice = find_choice(r, parsed->text);
    if (choice)
        return resolve_choice(r, choice, ow_resolve_pattern);
    if (strchr(parsed->text, '.'))
        return fail(r, parsed, "an operator needs its inputs: write %s(...)", parsed->text);
    OwExpr *name = copy_node(r, parsed);
    name->slot = strcmp(name->text, "_") == 0 ? -1 : find_slot(r, name->text);
    if (name->slot < 0)
        name->slot = add_slot(r, name->text);
    if (!parsed->constraint)
        return name;
    name->constraint = ow_arena_new(get_arena(r), OwConstraint, 1);
    return copy_constraint(r, parsed->constraint, ow_resolve_pattern, name->constraint) ? name
                                                                                        : NULL;
}

static OwExpr *check_spreads(OwResolver *r, OwExpr *expr)
{
    bool seen = false;
    for (size_t i = 0; expr && i < expr->n_args; i++) {
        if (expr->args[i]->kind != OW_EXPR_SPREAD)
            continue;
        if (seen)
            return fail(r, expr->args[i], "only one name here may take the rest with '...'");
        seen = true;
    }
    for (size_t i = 0; expr && i < expr->n_attrs; i++) {
        const OwExpr *value = expr->attrs[i].value;
        if (value->kind == OW_EXPR_SPREAD || value->kind == OW_EXPR_BIND)
            return fail(r, value, "an attribute matches a name, a literal or a list");
    }
    return expr;
}

static OwExpr *resolve_operator_pattern(OwResolver *r, const OwExpr *parsed)
{
    OwExpr *call = check_spreads(r, copy_call(r, parsed, ow_resolve_pattern));
    if (!call)
        return NULL;
    /* `**_` is a NAME without a slot. */
    if (call->rest)
        call->rest->kind = OW_EXPR_NAME;
    call->op = ow_unit_find_op(r->unit, call->text);
    if (call->op)
        return check_operator_call(r, call, false);
    if (is_foreign_name(call->text))
        return call;
    if (ow_unit_find_function(r->unit, call->text) || ow_builtin_find(call->text))
        return fail(r, call, "a match holds only operators; move %s to a where", call->text);
    return fail_unknown_callee(r, call);
}

OwExpr *ow_resolve_pattern(OwResolver *r, const OwExpr *parsed)
{
    switch (parsed->kind) {
    case OW_EXPR_NAME:
    case OW_EXPR_SPREAD:
        return resolve_capture(r, parsed);
    case OW_EXPR_CALL:
        return resolve_operator_pattern(r, parsed);
    case OW_EXPR_BIND: {
        OwExpr *binding = copy_with_children(r, parsed, ow_resolve_pattern);
        for (size_t i = 1; binding && i < binding->n_args; i++)
            if (binding->args[i]->kind != parsed->args[i]->kind)
                return fail(r, parsed->args[i], "the 'for' has taken this name; choose another");
        return binding ? check_result_count(r, binding) : NULL;
    }
    default:
        return check_spreads(r, copy_with_children(r, parsed, ow_resolve_pattern));
    }
}
