/* Reads a `rule`: parses it once, and resolves it for each choice of its `for`. */
#include "ir/type.h"
#include "rewrite/language/resolve.h"

#include <string.h>

/* A rule as it was parsed. */
typedef struct Draft {
    OwUnit *unit;
    const OwItem *item;
    OwError **error;
    OwRule rule; /* With all that does not depend on the `for`. */
    OwExpr *loop, *match, *conditions, *emit;
    OwExpr *signature, *use;
} Draft;

#define fail(draft, place, ...)                                                                    \
    ow_rule_source_fail(&(draft)->unit->source, place, (draft)->error, __VA_ARGS__)

/* Parsing. */

/* An option whose only value is `word`. */
static bool read_flag(Draft *draft, const char *name, const char *word, bool *flag)
{
    const OwItem *item = ow_item_find(draft->item, name);
    *flag = item;
    if (item && !ow_item_is_word(item, word))
        return fail(draft, item->place, "'%s' can only be \"%s\"", name, word);
    return true;
}

static bool read_priority(Draft *draft)
{
    const OwItem *item = ow_item_find(draft->item, "priority");
    if (!item)
        return true;
    const OwExpr *number = ow_unit_parse(draft->unit, item, OW_SYNTAX_EXPRESSION, NULL);
    const double priority = !number || number->text         ? 0.5
                            : number->kind == OW_EXPR_FLOAT ? number->number
                                                            : (double)number->integer;
    if (!(priority >= -1e6 && priority <= 1e6) || priority != (int)priority)
        return fail(draft, item->place, "a priority is a whole number, at most a million in size");
    draft->rule.priority = (int)priority;
    return true;
}

static bool is_graph(const char *text)
{
    text += strspn(text, " \t\n");
    return g_str_has_prefix(text, "graph") && text[5 + strspn(text + 5, " \t\n")] == '(';
}

static bool read_example(Draft *draft, const OwItem *item, OwExample *example)
{
    OwRuleSource *source = &draft->unit->source;
    OwArena *arena = &draft->unit->own.arena;
    const OwSnippet *given = &ow_item_find(item, "given")->value;
    const OwItem *expect = ow_item_find(item, "expect");
    example->line = item->place.line;
    if (is_graph(given->text))
        example->graph = ow_arena_strdup(arena, given->text);
    else if (!(example->givens =
                   ow_parse_rule(source, arena, given, OW_SYNTAX_GIVENS, draft->error)))
        return false;
    return !expect || (example->expected = ow_parse_rule(source, arena, &expect->value,
                                                         OW_SYNTAX_LITERALS, draft->error));
}

static bool read_examples(Draft *draft)
{
    OwRule *rule = &draft->rule;
    rule->examples =
        ow_arena_new(&draft->unit->own.arena, OwExample, ow_item_count(draft->item, "example"));
    OW_FOR_ITEMS (item, draft->item, "example") {
        if (!read_example(draft, item, &rule->examples[rule->n_examples++]))
            return false;
    }
    return true;
}

/* Leaves `*expr` alone if the rule has no such part. */
static bool read_part(Draft *draft, const char *name, OwSyntax syntax, OwExpr **expr)
{
    const OwItem *item = ow_item_find(draft->item, name);
    return !item || (*expr = ow_unit_parse(draft->unit, item, syntax, draft->error));
}

static bool read_parts(Draft *draft)
{
    if (!read_part(draft, "for", OW_SYNTAX_FOR, &draft->loop) ||
        !read_part(draft, "match", OW_SYNTAX_MATCH, &draft->match) ||
        !read_part(draft, "emit", OW_SYNTAX_BODY, &draft->emit) ||
        !read_part(draft, "signature", OW_SYNTAX_SIGNATURE, &draft->signature) ||
        !read_part(draft, "use", OW_SYNTAX_NAME, &draft->use))
        return false;
    if (!draft->match != !draft->emit || !draft->signature != !draft->use ||
        !draft->match == !draft->signature)
        return fail(draft, draft->item->place,
                    "a rule has either a 'match' and an 'emit', or a 'signature' and a 'use'");
    OwArena *scratch = &draft->unit->source.scratch;
    draft->conditions = ow_expr_new(scratch, OW_EXPR_LIST, draft->item->place, NULL);
    OW_FOR_ITEMS (item, draft->item, "where") {
        OwExpr *condition = ow_unit_parse(draft->unit, item, OW_SYNTAX_EXPRESSION, draft->error);
        if (!condition)
            return false;
        ow_expr_add_arg(scratch, draft->conditions, condition);
    }
    return true;
}

/* The short form. */

/* Has the match bind an attribute, and returns the name by which the emit can pass it on. */
static OwExpr *capture_attr(OwArena *scratch, OwExpr *call, const char *attr)
{
    OwExpr *capture = ow_expr_new(scratch, OW_EXPR_NAME, ow_expr_place(call), attr);
    capture->optional = true;
    ow_expr_add_attr(scratch, call, attr, capture);
    return ow_expr_new(scratch, OW_EXPR_NAME, ow_expr_place(call), attr);
}

/* A function's parameters after the inputs are attributes; an operator gets those that it has. */
static void pass_attrs(const OwResolver *r, OwExpr *call, OwExpr *use)
{
    OwArena *scratch = &r->unit->source.scratch;
    const char *name = ow_resolve_callee(r, use->text);
    const OwDefinedFunction *defined = ow_unit_find_function(r->unit, name);
    if (defined) {
        for (size_t i = use->n_args; i < defined->function.n_parameters; i++)
            ow_expr_add_arg(scratch, use, capture_attr(scratch, call, defined->parameters[i]));
        return;
    }
    const OwOp *from = ow_unit_find_op(r->unit, ow_resolve_callee(r, call->text));
    const OwOp *to = ow_unit_find_op(r->unit, name);
    if (to && !to->attrs)
        call->rest = use->rest = ow_expr_new(scratch, OW_EXPR_NAME, ow_expr_place(call), "attrs");
    for (const OwAttrSpec *spec = to ? to->attrs : NULL; spec && spec->attr.name; spec++) {
        const char *attr = spec->attr.name;
        if (spec->presence != OW_ATTR_IGNORED &&
            (!from || !from->attrs || ow_op_find_attr(from, attr)))
            ow_expr_add_attr(scratch, use, attr, capture_attr(scratch, call, attr));
    }
}

/* `Op(csr, dense)` and `use` become `Op(x1: csr, x2: dense)` and `use(x1, x2)`. */
static void expand_signature(Draft *draft, const OwResolver *r)
{
    OwArena *scratch = &draft->unit->source.scratch;
    const OwExpr *written = draft->signature->args[0];
    OwExpr *call = ow_expr_new(scratch, OW_EXPR_CALL, ow_expr_place(written), written->text);
    OwExpr *use = ow_expr_new(scratch, OW_EXPR_CALL, ow_expr_place(draft->use), draft->use->text);
    for (size_t i = 0; i < written->n_args; i++) {
        OwExpr *input = written->args[i];
        g_autofree char *name = g_strdup_printf("x%zu", i + 1);
        if (!input->text)
            input->text = ow_arena_strdup(scratch, name);
        ow_expr_add_arg(scratch, call, input);
        ow_expr_add_arg(scratch, use,
                        ow_expr_new(scratch, OW_EXPR_NAME, ow_expr_place(use), input->text));
    }
    pass_attrs(r, call, use);
    draft->match = ow_expr_new(scratch, OW_EXPR_LIST, ow_expr_place(call), NULL);
    draft->emit = ow_expr_new(scratch, OW_EXPR_LIST, ow_expr_place(use), NULL);
    ow_expr_add_arg(scratch, draft->match, call);
    ow_expr_add_arg(scratch, draft->emit, use);
}

/* Whether a declaration rules the promised format out. `rules check` tries the other targets. */
static bool contradicts(const OwOp *op, size_t index, const OwConstraint *promised)
{
    const OwDeclaration *declaration = op ? ow_op_get_declaration(op) : NULL;
    if (!declaration || index >= declaration->n_results || promised->klass == OW_CLASS_ANY)
        return false;
    const OwConstraint *declared = &declaration->results[index];
    return ow_constraint_is_sparse(declared) != ow_constraint_is_sparse(promised) ||
           (promised->klass == OW_CLASS_FORMAT && declared->format != promised->format);
}

static bool resolve_promise(Draft *draft, OwResolver *r, OwRule *rule)
{
    const OwExpr *results = draft->signature->args[1], *use = rule->emit.results[0];
    for (size_t i = 0; i < results->n_args; i++) {
        results->args[i]->text = (char *)"_";
        if (contradicts(use->op, i, results->args[i]->constraint))
            return fail(draft, ow_expr_place(results->args[i]),
                        "%s is declared with a result of another format; correct one of them",
                        use->text);
    }
    rule->promised = ow_resolve_pattern(r, results);
    return rule->promised;
}

/* Resolving. */

static bool resolve_roots(Draft *draft, OwResolver *r, OwRule *rule)
{
    for (size_t i = 0; i < draft->match->n_args; i++)
        if (ow_expr_unbind(draft->match->args[i])->kind != OW_EXPR_CALL)
            return fail(draft, ow_expr_place(draft->match->args[i]),
                        "a match starts with an operator, as in Relu(x)");
    const OwExpr *roots = ow_resolve_pattern(r, draft->match);
    if (!roots)
        return false;
    rule->n_roots = roots->n_args;
    rule->roots = roots->args;
    rule->root_op = ow_expr_unbind(rule->roots[0])->text;
    return true;
}

static bool check_example_names(Draft *draft, const OwResolver *r, const OwExpr *givens)
{
    for (size_t i = 0; givens && i < givens->n_args; i++) {
        const OwExpr *given = givens->args[i];
        const OwExpr *name = given->kind == OW_EXPR_BIND ? given->args[1] : given;
        const OwScopeEntry *entry = r->scope;
        while (entry && strcmp(entry->name, name->text) != 0)
            entry = entry->outer;
        if (!entry)
            return fail(draft, ow_expr_place(name), "the match does not bind '%s'; fix the name",
                        name->text);
    }
    return true;
}

static bool check_emit_count(Draft *draft, const OwRule *rule)
{
    size_t most = 0;
    for (size_t i = 0; i < rule->n_roots; i++) {
        const OwOp *op = ow_expr_unbind(rule->roots[i])->op;
        most += op ? (size_t)op->max_outputs : rule->emit.n_results;
    }
    if (rule->emit.n_results <= most)
        return true;
    return fail(draft, ow_expr_place(rule->emit.results[most]),
                "the match has %zu result%s, but the emit has %zu", most, most == 1 ? "" : "s",
                rule->emit.n_results);
}

static char *describe_choice(OwArena *arena, const OwExpr *variables, const OwExpr *choice)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < variables->n_args; i++) {
        g_string_append(text, i ? ", " : "");
        g_string_append(text, variables->args[i]->text);
        g_string_append(text, " = ");
        ow_expr_append(text, choice->args[i]);
    }
    return ow_arena_strdup(arena, text->str);
}

/* `choice` is NULL for a rule that has no `for`. */
static bool add_rule(Draft *draft, const OwExpr *choice)
{
    OwDefinitions *own = &draft->unit->own;
    OwResolver r = {.unit = draft->unit, .error = draft->error, .choice = choice};
    OwRule *rule = ow_arena_new(&own->arena, OwRule, 1);
    *rule = draft->rule;
    if (choice) {
        r.variables = draft->loop->args[0];
        if (choice->n_args != r.variables->n_args)
            return fail(draft, ow_expr_place(choice), "the 'for' names %zu, but this gives %zu",
                        r.variables->n_args, choice->n_args);
        rule->variant = describe_choice(&own->arena, r.variables, choice);
    }
    if (draft->signature)
        expand_signature(draft, &r);
    if (!resolve_roots(draft, &r, rule))
        return false;
    for (size_t i = 0; i < rule->n_examples; i++)
        if (!check_example_names(draft, &r, rule->examples[i].givens))
            return false;
    const OwExpr *conditions = ow_resolve_expression(&r, draft->conditions);
    if (!conditions || !ow_resolve_body(&r, draft->emit, &rule->emit) ||
        !check_emit_count(draft, rule) || (draft->signature && !resolve_promise(draft, &r, rule)))
        return false;
    rule->n_conditions = conditions->n_args;
    rule->conditions = conditions->args;
    rule->n_slots = r.n_slots;
    g_ptr_array_add(own->rules, rule);
    return true;
}

/* Whether `op` suits each call of `variable` in the pattern. Too deep a one is refused later. */
static bool fits_pattern(const OwExpr *pattern, const char *variable, const OwOp *op, int depth)
{
    if (pattern->kind == OW_EXPR_CALL && strcmp(pattern->text, variable) == 0 &&
        !ow_pattern_fits(pattern, op))
        return false;
    for (size_t i = 0; depth < OW_MAX_EXPR_DEPTH && i < pattern->n_args; i++)
        if (!fits_pattern(pattern->args[i], variable, op, depth + 1))
            return false;
    return true;
}

static bool add_elementwise_rules(Draft *draft, const OwExpr *group)
{
    OwArena *scratch = &draft->unit->source.scratch;
    const OwExpr *pattern = draft->signature ? draft->signature->args[0] : draft->match;
    const char *variable = draft->loop->args[0]->args[0]->text;
    bool any = false;
    draft->rule.grouped = true;
    for (const OwOp *op = ow_op_table + OW_OP_FOREIGN + 1; op < ow_op_table + OW_N_OPS; op++) {
        if (!(op->traits & OW_TRAIT_ELEMENTWISE) || !fits_pattern(pattern, variable, op, 0))
            continue;
        OwExpr *choice = ow_expr_new(scratch, OW_EXPR_LIST, ow_expr_place(group), NULL);
        ow_expr_add_arg(scratch, choice,
                        ow_expr_new(scratch, OW_EXPR_NAME, ow_expr_place(group), op->name));
        if (!add_rule(draft, choice))
            return false;
        any = true;
    }
    draft->rule.grouped = false;
    return any || fail(draft, ow_expr_place(group), "no elementwise operator fits the match");
}

static bool add_rules(Draft *draft)
{
    if (!draft->loop)
        return add_rule(draft, NULL);
    for (size_t i = 1; i < draft->loop->n_args; i++) {
        const OwExpr *choice = draft->loop->args[i];
        const bool group = draft->loop->args[0]->n_args == 1 && choice->n_args == 1 &&
                           choice->args[0]->kind == OW_EXPR_NAME &&
                           strcmp(choice->args[0]->text, "elementwise") == 0;
        if (!(group ? add_elementwise_rules(draft, choice) : add_rule(draft, choice)))
            return false;
    }
    return true;
}

bool ow_unit_read_rule(OwUnit *unit, const OwItem *item, OwError **error)
{
    Draft draft = {.unit = unit, .item = item, .error = error, .rule = unit->prototype};
    OwRule *rule = &draft.rule;
    rule->name = ow_arena_strdup(&unit->own.arena, ow_item_get_text(item, "name"));
    rule->doc = ow_arena_strdup(&unit->own.arena, ow_item_get_text(item, "doc"));
    rule->line = item->place.line;
    ow_unit_set_subject(unit, "rule", rule->name);
    return read_flag(&draft, "assume", "finite", &rule->assumes_finite) &&
           read_flag(&draft, "shared", "allow", &rule->allows_shared) && read_priority(&draft) &&
           read_parts(&draft) && read_examples(&draft) && add_rules(&draft);
}
