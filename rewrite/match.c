/* The matcher. It backtracks over the operand orders of commutative operators and over the nodes
 * that could be a further root. Its recursion is as deep as the pattern is large. */
#include "rewrite/match.h"

#include "rewrite/bind.h"
#include "rewrite/eval.h"

#include <string.h>

/* Bounds the backtracking, which is exponential for a pattern that is built to be. */
enum { MAX_STEPS = 1 << 18 };

/* What remains to be matched: `pattern` against `term`, and then the rest. */
typedef struct Goal {
    const OwExpr *pattern;
    OwTerm term;
    const struct Matched *reader;
    const struct Goal *next;
} Goal;

/* A node that the pattern covers. The list runs from the latest to the first root. */
typedef struct Matched {
    OwNode *node;
    const OwExpr *pattern;
    const struct Matched *reader; /* NULL for a root. */
    const struct Matched *previous;
} Matched;

typedef struct Matcher {
    const OwMatchRequest *request;
    OwEval *eval;
    OwBinder binder;
    const Matched *matched;
    OwNode **roots;
    size_t n_roots;
    int progress, steps;
} Matcher;

static OwOutcome solve(Matcher *matcher, const Goal *goal);

/* Notes a failure. Returns the text to explain it in, or NULL if nobody asks or one came nearer. */
static GString *begin_miss(const Matcher *matcher)
{
    const OwMiss *miss = matcher->request->miss;
    return miss && (!miss->reason || matcher->progress > miss->progress) ? g_string_new(NULL)
                                                                         : NULL;
}

static OwOutcome end_miss(const Matcher *matcher, GString *reason)
{
    OwMiss *miss = matcher->request->miss;
    g_free(miss->reason);
    miss->reason = g_string_free(reason, FALSE);
    miss->progress = matcher->progress;
    return OW_DECLINED;
}

static OwOutcome miss_at(const Matcher *matcher, const OwNode *node, const char *cause)
{
    GString *reason = begin_miss(matcher);
    if (!reason)
        return OW_DECLINED;
    g_autofree char *place = ow_node_describe(node);
    g_string_printf(reason, "%s %s", place, cause);
    return end_miss(matcher, reason);
}

/* `attr` names the attribute that `pattern` is for, or is NULL. A NULL pattern is the default. */
static OwOutcome miss_term(const Matcher *matcher, const char *attr, const OwExpr *pattern,
                           OwTerm term)
{
    GString *reason = begin_miss(matcher);
    if (!reason)
        return OW_DECLINED;
    if (pattern) {
        g_string_append_printf(reason, "`%s%s", attr ? attr : "", attr ? "=" : "");
        ow_expr_append(reason, pattern);
        g_string_append(reason, "` does not match ");
    } else {
        g_string_printf(reason, "the pattern leaves out `%s`, which is not at its default but ",
                        attr);
    }
    ow_term_append(reason, matcher->eval, term);
    return end_miss(matcher, reason);
}

static bool is_operator(const OwExpr *call, const OwNode *node)
{
    if (call->op && call->op->id != OW_OP_FOREIGN)
        return call->op == node->op;
    return node->op->id == OW_OP_FOREIGN && strcmp(call->text, node->op->name) == 0;
}

static bool mentions_attr(const OwExpr *call, const char *name)
{
    for (size_t i = 0; i < call->n_attrs; i++)
        if (strcmp(call->attrs[i].name, name) == 0)
            return true;
    return false;
}

static bool match_attrs(Matcher *matcher, const OwExpr *call, const OwNode *node)
{
    OwEval *eval = matcher->eval;
    for (size_t i = 0; i < call->n_attrs; i++) {
        const OwAttrExpr *wanted = &call->attrs[i];
        const OwTerm term = ow_term_from_attr(eval, ow_attrs_find(&node->attrs, wanted->name));
        if (!ow_bind(&matcher->binder, wanted->value, term, NULL)) {
            miss_term(matcher, wanted->name, wanted->value, term);
            return false;
        }
        matcher->progress++;
    }
    /* The rest borrows from the node, which outlives the attempt. */
    OwAttrs *rest = call->rest ? ow_eval_new(eval, OwAttrs, 1) : NULL;
    if (rest)
        rest->items = ow_eval_new(eval, OwAttr, node->attrs.count);
    for (size_t i = 0; i < node->attrs.count; i++) {
        const OwAttr *attr = &node->attrs.items[i];
        if (mentions_attr(call, attr->name))
            continue;
        if (rest) {
            rest->items[rest->count++] = *attr;
        } else if (!ow_op_attr_is_default(node->op, attr)) {
            miss_term(matcher, attr->name, NULL, ow_term_from_attr(eval, attr));
            return false;
        }
    }
    if (!rest || call->rest->slot < 0 ||
        ow_bind(&matcher->binder, call->rest, (OwTerm){.kind = OW_TERM_ATTRS, .attrs = rest}, NULL))
        return true;
    miss_at(matcher, node, "has other attributes than the node that bound their name");
    return false;
}

static bool match_results(Matcher *matcher, const OwExpr *pattern, const OwNode *node)
{
    for (size_t i = 1; pattern->kind == OW_EXPR_BIND && i < pattern->n_args; i++) {
        const OwExpr *name = pattern->args[i];
        const OwTerm term = ow_term_value(i <= node->n_out ? node->out[i - 1] : NULL);
        if (name->kind == OW_EXPR_ABSENT || term.kind == OW_TERM_ABSENT)
            continue;
        if (!ow_bind(&matcher->binder, name, term, NULL)) {
            miss_term(matcher, NULL, name, term);
            return false;
        }
    }
    return true;
}

static OwTerm input_list(OwEval *eval, const OwNode *node, size_t first, size_t count)
{
    OwTerm *items = ow_eval_new(eval, OwTerm, count);
    for (size_t i = 0; i < count; i++)
        items[i] = ow_term_value(node->in[first + i]);
    return ow_term_list(items, count);
}

static OwOutcome match_inputs(Matcher *matcher, const OwExpr *call, const Goal *next)
{
    const Matched *reader = matcher->matched;
    const OwNode *node = reader->node;
    Goal *goals = ow_eval_new(matcher->eval, Goal, call->n_args);
    size_t at = 0;
    bool spread = false;
    for (size_t i = 0; i < call->n_args; i++) {
        goals[i] = (Goal){call->args[i], .reader = reader,
                          .next = i + 1 < call->n_args ? &goals[i + 1] : next};
        if (call->args[i]->kind == OW_EXPR_SPREAD) {
            const size_t count = MAX(node->n_in + 1, call->n_args) - call->n_args;
            goals[i].term = input_list(matcher->eval, node, at, count);
            at += count;
            spread = true;
        } else {
            goals[i].term = ow_term_value(ow_node_input(node, at++));
        }
    }
    if (at < node->n_in)
        return miss_at(matcher, node, "has more inputs than the pattern");
    if (call->n_args == 0)
        return solve(matcher, next);

    const OwOutcome outcome = solve(matcher, goals);
    if (outcome != OW_DECLINED || !(node->op->traits & OW_TRAIT_COMMUTATIVE) || spread ||
        call->n_args != 2 || node->n_in != 2 || node->in[0] == node->in[1])
        return outcome;
    goals[0].term = ow_term_value(node->in[1]);
    goals[1].term = ow_term_value(node->in[0]);
    return solve(matcher, goals);
}

static OwOutcome match_node(Matcher *matcher, const OwExpr *pattern, OwNode *node,
                            const Matched *reader, const Goal *next)
{
    const OwRewriteOptions *options = matcher->eval->options;
    if (options->is_frozen && options->is_frozen(node, options->data))
        return miss_at(matcher, node, "belongs to another backend");
    if (node->n_graphs > 0)
        return miss_at(matcher, node, "has nested graphs, which no pattern can match");
    const OwExpr *call = ow_pattern_get_call(pattern);
    const Matched matched = {node, pattern, reader, matcher->matched};
    const size_t n_bound = matcher->binder.n_bound;
    const int progress = matcher->progress++;
    matcher->matched = &matched;
    const OwOutcome outcome =
        match_attrs(matcher, call, node) && match_results(matcher, pattern, node)
            ? match_inputs(matcher, call, next)
            : OW_DECLINED;
    matcher->matched = matched.previous;
    matcher->progress = progress;
    ow_binder_undo(&matcher->binder, n_bound);
    return outcome;
}

/* A call stands for its first result, and one that names its results for any of those. */
static bool stands_for(const OwExpr *pattern, const OwValue *value)
{
    if (!value || !value->producer || !is_operator(ow_pattern_get_call(pattern), value->producer))
        return false;
    if (pattern->kind != OW_EXPR_BIND || pattern->n_args == 2)
        return value->index == 0;
    return value->index + 1 < pattern->n_args &&
           pattern->args[value->index + 1]->kind != OW_EXPR_ABSENT;
}

static OwOutcome solve_call(Matcher *matcher, const Goal *goal)
{
    OwValue *value = goal->term.kind == OW_TERM_TENSOR ? goal->term.value : NULL;
    if (value && stands_for(goal->pattern, value))
        return match_node(matcher, goal->pattern, value->producer, goal->reader, goal->next);
    if (!ow_value_is_op(value, OW_OP_SPARSE_TO_DENSE) ||
        !stands_for(goal->pattern, value->producer->in[0]))
        return miss_term(matcher, NULL, goal->pattern, goal->term);
    const Matched through = {value->producer, NULL, goal->reader, matcher->matched};
    matcher->matched = &through;
    const OwOutcome outcome =
        match_node(matcher, goal->pattern, value->producer->in[0]->producer, &through, goal->next);
    matcher->matched = through.previous;
    return outcome;
}

static OwOutcome solve_leaf(Matcher *matcher, const Goal *goal)
{
    const size_t n_bound = matcher->binder.n_bound;
    OwOutcome outcome = OW_DECLINED;
    if (ow_bind(&matcher->binder, goal->pattern, goal->term, goal->reader->node)) {
        matcher->progress++;
        outcome = solve(matcher, goal->next);
        matcher->progress--;
    } else {
        miss_term(matcher, NULL, goal->pattern, goal->term);
    }
    ow_binder_undo(&matcher->binder, n_bound);
    return outcome;
}

/* Holding a rule back */

static bool is_root(const Matcher *matcher, const OwNode *node)
{
    for (size_t i = 0; i < matcher->n_roots; i++)
        if (matcher->roots[i] == node)
            return true;
    return false;
}

static bool is_matched(const Matcher *matcher, const OwNode *node)
{
    const Matched *matched = matcher->matched;
    while (matched && matched->node != node)
        matched = matched->previous;
    return matched != NULL;
}

/* A backend's way out of its own layout counts too. */
static bool is_cheap(const OwNode *node)
{
    const bool unpacks = node->n_in == 1 && node->n_out == 1 &&
                         node->in[0]->fact.type.layout != 0 && node->out[0]->fact.type.layout == 0;
    return (node->op->traits & OW_TRAIT_CHEAP) || unpacks;
}

/* Whether something outside the pattern reads `node`, directly or through cheap nodes in it. */
static bool escapes(const Matcher *matcher, const OwNode *node)
{
    for (size_t i = 0; i < node->n_out; i++) {
        for (const OwUse *use = node->out[i]->uses; use; use = use->next) {
            const OwNode *reader = use->node;
            if (!is_matched(matcher, reader) ||
                (is_cheap(reader) && !is_root(matcher, reader) && escapes(matcher, reader)))
                return true;
        }
    }
    return false;
}

/* What a builtin is asked about, as in shape(y), is not thereby reused. */
static bool reads_slot(const OwExpr *expr, int slot)
{
    if (expr->kind == OW_EXPR_NAME)
        return expr->slot == slot;
    for (size_t i = 0; i < expr->n_args && !expr->builtin; i++)
        if (reads_slot(expr->args[i], slot))
            return true;
    return false;
}

static bool is_reused(const OwBody *emit, const OwExpr *pattern)
{
    for (size_t n = 1; pattern && pattern->kind == OW_EXPR_BIND && n < pattern->n_args; n++) {
        const OwExpr *name = pattern->args[n];
        for (size_t i = 0; name->kind == OW_EXPR_NAME && i < emit->n_steps + emit->n_results; i++)
            if (reads_slot(i < emit->n_steps ? emit->steps[i] : emit->results[i - emit->n_steps],
                           name->slot))
                return true;
    }
    return false;
}

/* An inner node that would be computed twice: once for its other reader, and once by the emit. */
static const OwNode *find_shared(const Matcher *matcher)
{
    const OwRule *rule = matcher->request->rule;
    for (const Matched *inner = matcher->matched; inner && !rule->allows_shared;
         inner = inner->previous) {
        if (is_root(matcher, inner->node) || is_cheap(inner->node) ||
            !escapes(matcher, inner->node))
            continue;
        const Matched *kept = inner;
        while (kept && !is_reused(&rule->emit, kept->pattern))
            kept = kept->reader;
        if (!kept)
            return inner->node;
    }
    return NULL;
}

/* Several roots */

void ow_node_push_dependencies(const OwNode *node, GPtrArray *stack)
{
    for (size_t i = 0; i < node->n_in; i++)
        if (node->in[i] && node->in[i]->producer)
            g_ptr_array_add(stack, node->in[i]->producer);
    for (size_t i = 0; i < node->n_graphs; i++)
        g_ptr_array_add(stack, node->graphs[i]->results);
}

/* Whether something that the pattern reads depends on a root: the emit would read its own result.
 */
static bool would_form_cycle(const Matcher *matcher)
{
    const OwMatchRequest *request = matcher->request;
    size_t earliest = request->position ? SIZE_MAX : 0;
    for (size_t i = 0; i < matcher->n_roots && request->position; i++)
        earliest = MIN(earliest, request->position(matcher->roots[i], request->data));

    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (const Matched *matched = matcher->matched; matched; matched = matched->previous)
        ow_node_push_dependencies(matched->node, stack);
    for (guint i = stack->len; i-- > 0;)
        if (is_matched(matcher, stack->pdata[i]))
            g_ptr_array_remove_index_fast(stack, i);
    while (stack->len > 0) {
        OwNode *node = g_ptr_array_steal_index_fast(stack, stack->len - 1);
        if (is_root(matcher, node))
            return true;
        if ((!request->position || request->position(node, request->data) >= earliest) &&
            g_hash_table_add(seen, node))
            ow_node_push_dependencies(node, stack);
    }
    return false;
}

static void add_readers(GPtrArray *nodes, const OwExpr *call, const OwValue *value)
{
    /* Each of them tries the others, so without a bound a much-read value takes quadratic time. */
    enum { MAX_CANDIDATES = 256 };
    for (const OwUse *use = value->uses; use && nodes->len < MAX_CANDIDATES; use = use->next) {
        if (is_operator(call, use->node))
            g_ptr_array_add(nodes, use->node);
        else if (use->node->op->id == OW_OP_SPARSE_TO_DENSE)
            add_readers(nodes, call, use->node->out[0]);
    }
}

/* The nodes that `call` could match, found from a value that it mentions and that is bound already;
 * NULL if it mentions none. */
static GPtrArray *find_anchored(const Matcher *matcher, const OwExpr *call)
{
    for (size_t i = 0; i < call->n_args; i++) {
        const OwExpr *arg = call->args[i], *inner_call = ow_pattern_get_call(arg);
        const OwTerm bound = arg->kind == OW_EXPR_NAME && arg->slot >= 0
                                 ? matcher->eval->frame[arg->slot]
                                 : OW_ABSENT_TERM;
        const OwValue *anchor = bound.kind == OW_TERM_TENSOR ? bound.value : NULL;
        g_autoptr(GPtrArray) inner = inner_call ? find_anchored(matcher, inner_call) : NULL;
        if (!inner && !anchor)
            continue;
        GPtrArray *nodes = g_ptr_array_new();
        if (anchor)
            add_readers(nodes, call, anchor);
        for (guint j = 0; inner && j < inner->len; j++) {
            const OwNode *node = inner->pdata[j];
            for (size_t k = 0; k < node->n_out; k++)
                add_readers(nodes, call, node->out[k]);
        }
        return nodes;
    }
    return NULL;
}

static int by_id(const void *a, const void *b)
{
    const size_t x = (*(OwNode *const *)a)->id, y = (*(OwNode *const *)b)->id;
    return (x > y) - (x < y);
}

static GPtrArray *find_candidates(const Matcher *matcher, const OwExpr *call)
{
    GPtrArray *nodes = find_anchored(matcher, call);
    if (!nodes) {
        nodes = g_ptr_array_new();
        for (OwNode *node = matcher->roots[0]->graph->first; node; node = node->next)
            if (is_operator(call, node))
                g_ptr_array_add(nodes, node);
    }
    g_ptr_array_sort(nodes, by_id);
    return nodes;
}

static OwOutcome match_root(Matcher *matcher, OwNode *node)
{
    const OwExpr *pattern = matcher->request->rule->roots[matcher->n_roots];
    matcher->roots[matcher->n_roots++] = node;
    const OwOutcome outcome = match_node(matcher, pattern, node, NULL, NULL);
    matcher->n_roots--;
    return outcome;
}

static OwOutcome solve_next_root(Matcher *matcher)
{
    const OwExpr *pattern = matcher->request->rule->roots[matcher->n_roots];
    g_autoptr(GPtrArray) nodes = find_candidates(matcher, ow_pattern_get_call(pattern));
    OwOutcome outcome = OW_DECLINED;
    for (guint i = 0; i < nodes->len && outcome == OW_DECLINED; i++) {
        OwNode *node = nodes->pdata[i];
        if (node->graph == matcher->roots[0]->graph && !is_root(matcher, node))
            outcome = match_root(matcher, node);
    }
    GString *reason = outcome == OW_DECLINED ? begin_miss(matcher) : NULL;
    if (!reason)
        return outcome;
    g_string_append(reason, "no further node matches the root `");
    ow_expr_append(reason, pattern);
    g_string_append_c(reason, '`');
    return end_miss(matcher, reason);
}

/* The end of a match */

static void append_names(const Matcher *matcher, GString *out, const OwExpr *expr, GHashTable *seen)
{
    if (expr->kind == OW_EXPR_NAME && matcher->eval->frame[expr->slot].kind != OW_TERM_UNBOUND &&
        g_hash_table_add(seen, expr->text)) {
        g_string_append_printf(out, "%s %s is ", g_hash_table_size(seen) > 1 ? ";" : ":",
                               expr->text);
        ow_term_append(out, matcher->eval, matcher->eval->frame[expr->slot]);
    }
    for (size_t i = 0; i < expr->n_args; i++)
        append_names(matcher, out, expr->args[i], seen);
}

static OwOutcome miss_condition(const Matcher *matcher, const OwExpr *condition, OwTruth truth)
{
    GString *reason = begin_miss(matcher);
    if (!reason)
        return OW_DECLINED;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_string_append(reason, "the condition `");
    ow_expr_append(reason, condition);
    g_string_append(reason, truth == OW_FALSE ? "` is false" : "` cannot be proved");
    append_names(matcher, reason, condition, seen);
    return end_miss(matcher, reason);
}

static OwOutcome miss_emit(const Matcher *matcher)
{
    GString *reason = begin_miss(matcher);
    if (!reason)
        return OW_DECLINED;
    if (matcher->eval->unproved) {
        g_string_append(reason, "the emit needs `");
        ow_expr_append(reason, matcher->eval->unproved);
        g_string_append(reason, "`, which is not known before the model runs");
    } else {
        g_string_append(reason, "the emit changes nothing, or leaves out a result that is read");
    }
    return end_miss(matcher, reason);
}

static OwOutcome check_conditions(Matcher *matcher)
{
    const OwRule *rule = matcher->request->rule;
    for (size_t i = 0; i < rule->n_conditions; i++, matcher->progress++) {
        OwTerm term;
        if (!ow_eval_expr(matcher->eval, rule->conditions[i], &term))
            return OW_FAILED;
        const OwTruth truth = ow_term_truth(term);
        if (truth != OW_TRUE)
            return miss_condition(matcher, rule->conditions[i], truth);
    }
    return OW_DONE;
}

static OwOutcome conclude(Matcher *matcher)
{
    OwEval *eval = matcher->eval;
    eval->roots = matcher->roots;
    eval->n_roots = matcher->n_roots;
    const OwOutcome checked = check_conditions(matcher);
    if (checked != OW_DONE)
        return checked;
    const OwNode *shared = find_shared(matcher);
    if (shared)
        return miss_at(
            matcher, shared,
            "has another reader and would be computed twice; shared=\"allow\" accepts that");
    if (matcher->n_roots > 1 && would_form_cycle(matcher))
        return miss_at(matcher, matcher->roots[0], "and the other roots depend on each other");

    eval->unproved = NULL;
    matcher->progress++;
    const OwOutcome outcome = matcher->request->accept(matcher->request->data);
    return outcome == OW_DECLINED ? miss_emit(matcher) : outcome;
}

static OwOutcome solve(Matcher *matcher, const Goal *goal)
{
    if (++matcher->steps > MAX_STEPS)
        return OW_DECLINED;
    if (goal)
        return ow_pattern_get_call(goal->pattern) ? solve_call(matcher, goal)
                                                  : solve_leaf(matcher, goal);
    if (matcher->n_roots < matcher->request->rule->n_roots)
        return solve_next_root(matcher);
    const int progress = matcher->progress;
    const OwOutcome outcome = conclude(matcher);
    matcher->progress = progress;
    return outcome;
}

OwOutcome ow_match(const OwMatchRequest *request, OwNode *node)
{
    OwEval *eval = request->eval;
    ow_eval_reset(eval);
    Matcher matcher = {.request = request,
                       .eval = eval,
                       .binder = ow_binder_begin(eval, request->rule->n_slots),
                       .roots = ow_eval_new(eval, OwNode *, request->rule->n_roots)};
    return match_root(&matcher, node);
}
