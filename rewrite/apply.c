/* Trying one rule at one node: building its replacement, and then committing or taking it back. */
#include "rewrite/apply.h"

#include "rewrite/emit.h"
#include "rewrite/eval.h"
#include "rewrite/native.h"

bool ow_model_declare_ops(OwModel *model, OwRuleSet *rules, OwError **error)
{
    ow_model_keep(model, ow_rule_set_ref(rules), (GDestroyNotify)ow_rule_set_unref);
    const GPtrArray *ops = ow_rule_set_get_ops(rules);
    for (guint i = 0; i < ops->len; i++)
        if (!ow_model_declare_op(model, ops->pdata[i], error))
            return false;
    return true;
}

bool ow_rewrite_begin(OwRewrite *rewrite, OwModel *model, OwRuleSet *rules,
                      const OwRewriteOptions *options, OwError **error)
{
    *rewrite = (OwRewrite){.model = model,
                           .rules = rules,
                           .eval = {.symbols = model->symbols, .options = options},
                           .before = g_ptr_array_new(),
                           .after = g_ptr_array_new(),
                           .names = g_ptr_array_new(),
                           .terms = g_array_new(FALSE, FALSE, sizeof(OwTerm))};
    model->journal = g_ptr_array_new();
    return ow_model_declare_ops(model, rules, error);
}

void ow_rewrite_clear(OwRewrite *rewrite)
{
    if (!rewrite->model)
        return;
    g_clear_pointer(&rewrite->model->journal, g_ptr_array_unref);
    g_ptr_array_unref(rewrite->before);
    g_ptr_array_unref(rewrite->after);
    g_ptr_array_unref(rewrite->names);
    g_array_unref(rewrite->terms);
    ow_eval_clear(&rewrite->eval);
    rewrite->model = NULL;
}

bool ow_rule_is_active(const OwRule *rule, const OwRewriteOptions *options)
{
    if (options->only)
        return rule == options->only;
    const bool in_phase = rule->phase == options->phase ||
                          (rule->phase == OW_PHASE_SIMPLIFY && options->phase == OW_PHASE_SPARSIFY);
    return in_phase && !rule->disabled && !(rule->assumes_finite && options->strict);
}

static void begin_attempt(OwRewrite *rewrite)
{
    rewrite->first_node = rewrite->model->n_nodes;
    rewrite->first_value = rewrite->model->n_values;
    rewrite->first_journal = rewrite->model->journal->len;
    g_ptr_array_set_size(rewrite->before, 0);
    g_ptr_array_set_size(rewrite->after, 0);
    rewrite->eval.graph = rewrite->node->graph;
}

/* The journal forgets the attempt too, or the driver would try the node again for ever. */
static void take_back(OwRewrite *rewrite)
{
    GPtrArray *journal = rewrite->model->journal;
    for (guint i = journal->len; i-- > rewrite->first_journal;) {
        OwNode *node = journal->pdata[i];
        if (node->id >= rewrite->first_node && node == node->graph->results)
            ow_graph_set_results(node->graph, NULL, 0);
        else if (node->id >= rewrite->first_node)
            ow_node_remove(node);
    }
    g_ptr_array_set_size(journal, (gint)rewrite->first_journal);
}

/* How many of the emit's results stand for root `index`. */
static size_t results_for_root(const OwRewrite *rewrite, size_t index)
{
    if (rewrite->eval.n_roots == 1)
        return rewrite->eval.roots[0]->n_out;
    const OwExpr *pattern = rewrite->rule->roots[index];
    return pattern->kind == OW_EXPR_BIND ? pattern->n_args - 1 : 1;
}

static OwOutcome plan_value(OwRewrite *rewrite, OwValue *value, OwTerm term)
{
    if (term.kind == OW_TERM_ABSENT || value->n_uses == 0)
        return value->n_uses == 0 ? OW_DONE : OW_DECLINED;
    if (!ow_emit_tensor(&rewrite->eval, term, value->fact.type.dtype, &term))
        return OW_FAILED;
    if (term.kind != OW_TERM_TENSOR)
        return OW_DECLINED;
    OwValue *with = ow_emit_value(&rewrite->eval, term);
    if (with != value) {
        g_ptr_array_add(rewrite->before, value);
        g_ptr_array_add(rewrite->after, with);
    }
    return OW_DONE;
}

OwOutcome ow_rewrite_plan(OwRewrite *rewrite, OwTerm results)
{
    const OwEval *eval = &rewrite->eval;
    if (results.kind != OW_TERM_LIST)
        return OW_DECLINED;
    for (size_t r = 0, first = 0; r < eval->n_roots; first += results_for_root(rewrite, r++)) {
        const OwNode *root = eval->roots[r];
        for (size_t i = 0; i < root->n_out; i++) {
            const bool given = i < results_for_root(rewrite, r) && first + i < results.count;
            const OwOutcome outcome = plan_value(rewrite, root->out[i],
                                                 given ? results.items[first + i] : OW_ABSENT_TERM);
            if (outcome != OW_DONE)
                return outcome;
        }
    }
    return rewrite->before->len > 0 ? OW_DONE : OW_DECLINED;
}

static bool is_new(const OwRewrite *rewrite, const OwValue *value)
{
    return value->id >= rewrite->first_value;
}

static bool can_replace(const OwType *before, const OwType *after)
{
    OwType storage = *after;
    storage.dtype = before->dtype;
    storage.rank = before->rank;
    for (int i = 0; i < before->rank; i++)
        storage.dims[i] = before->dims[i];
    return ow_types_agree(before, after) && ow_types_equal(before, &storage);
}

/* Checks the type of what replaces `value`, and puts a ToDense behind it where one is needed. */
static bool fit(OwRewrite *rewrite, const OwValue *value, OwValue **with)
{
    OwEval *eval = &rewrite->eval;
    const OwType *before = &value->fact.type;
    OwType after = (*with)->fact.type;
    const bool densify = ow_type_is_sparse(&after) && !ow_type_is_sparse(before);
    after.format = densify ? OW_DENSE : after.format;
    if (!can_replace(before, &after)) {
        g_autofree char *from = ow_type_to_string(eval->symbols, before);
        g_autofree char *to = ow_type_to_string(eval->symbols, &(*with)->fact.type);
        return ow_eval_fail(eval, "it changes the type of a result from %s to %s", from, to);
    }
    if (is_new(rewrite, *with) && !(*with)->fact.constant)
        ow_value_refine(*with, before);
    if (is_new(rewrite, *with) && !(*with)->name)
        (*with)->name = value->name;
    if (!densify)
        return true;
    *with = ow_graph_add_op(value->graph, OW_OP_SPARSE_TO_DENSE, with, 1, NULL, &eval->error);
    if (*with)
        (*with)->name = value->name;
    return *with != NULL;
}

/* Of several roots, each hands its tag to the node that gives its result, or the sparse form. */
static void hand_on_tags(const OwRewrite *rewrite)
{
    for (guint i = 0; i < rewrite->before->len; i++) {
        const OwValue *before = rewrite->before->pdata[i], *after = rewrite->after->pdata[i];
        while (after && is_new(rewrite, after) && after->producer && !after->producer->tag) {
            after->producer->tag = before->producer->tag;
            after = ow_value_is_op(after, OW_OP_SPARSE_TO_DENSE) ? after->producer->in[0] : NULL;
        }
    }
}

static void record_origin(const OwRewrite *rewrite)
{
    if (rewrite->eval.n_roots > 1)
        hand_on_tags(rewrite);
    const OwNode *root = rewrite->node;
    OwStep *step = ow_model_alloc(rewrite->model, sizeof *step);
    *step = (OwStep){rewrite->rule->name, root->op->name, root->history};
    const GPtrArray *journal = rewrite->model->journal;
    for (size_t i = rewrite->first_journal; i < journal->len; i++) {
        OwNode *node = journal->pdata[i];
        if (node->id < rewrite->first_node)
            continue;
        node->name = node->name ? node->name : root->name;
        node->tag = node->tag ? node->tag : root->tag;
        node->history = step;
    }
}

static bool notify(OwRewrite *rewrite)
{
    OwEval *eval = &rewrite->eval;
    const OwRewriteEvent event = {rewrite->rule,
                                  eval->n_roots,
                                  rewrite->before->len,
                                  eval->roots,
                                  (OwValue **)rewrite->before->pdata,
                                  (OwValue **)rewrite->after->pdata};
    return !eval->options->observe || eval->options->observe(&event, eval->options->data) ||
           ow_fail(&eval->error, OW_ERROR_CANCELLED, "cancelled");
}

/* The new nodes keep what they read: an emit may build on a root. */
static void redirect_readers(const OwRewrite *rewrite, OwValue *value, OwValue *with)
{
    for (OwUse *use = value->uses, *next = NULL; use; use = next) {
        next = use->next;
        if (use->node->id < rewrite->first_node)
            ow_node_set_input(use->node, ow_use_index(use), with);
    }
}

static bool commit(OwRewrite *rewrite)
{
    OwValue **before = (OwValue **)rewrite->before->pdata;
    OwValue **after = (OwValue **)rewrite->after->pdata;
    for (guint i = 0; i < rewrite->before->len; i++)
        if (!fit(rewrite, before[i], &after[i]))
            return false;
    if (rewrite->dry)
        return true;
    record_origin(rewrite);
    if (!notify(rewrite))
        return false;
    for (guint i = 0; i < rewrite->before->len; i++)
        redirect_readers(rewrite, before[i], after[i]);
    return true;
}

static OwOutcome end_attempt(OwRewrite *rewrite, OwOutcome outcome)
{
    OwEval *eval = &rewrite->eval;
    if (outcome == OW_DONE && rewrite->before->len > 0 && ow_rewrite_is_barred(rewrite))
        outcome = OW_DECLINED;
    if (outcome == OW_DONE && !commit(rewrite))
        outcome = OW_FAILED;
    /* A branch may hold nodes whose shapes fit only when the other branch is taken. */
    if (outcome == OW_FAILED && rewrite->node->graph->parent &&
        eval->error->code == OW_ERROR_MODEL) {
        g_clear_error(&eval->error);
        outcome = OW_DECLINED;
    }
    if (outcome != OW_DONE || rewrite->dry)
        take_back(rewrite);
    eval->graph = NULL;
    return outcome;
}

static OwOutcome accept_match(void *data)
{
    OwRewrite *rewrite = data;
    size_t wanted = 0;
    for (size_t i = 0; i < rewrite->eval.n_roots; i++)
        wanted += results_for_root(rewrite, i);
    begin_attempt(rewrite);
    OwTerm results;
    const bool built = ow_eval_body(&rewrite->eval, &rewrite->rule->emit, wanted, &results);
    return end_attempt(rewrite, built ? ow_rewrite_plan(rewrite, results) : OW_FAILED);
}

static size_t position_of(const OwNode *node, void *data)
{
    const OwRewrite *rewrite = data;
    return rewrite->position(node, rewrite->position_data);
}

/* A rule in C may add nodes without inferring them. */
static bool infer_new_nodes(OwRewrite *rewrite)
{
    const GPtrArray *journal = rewrite->model->journal;
    for (size_t i = rewrite->first_journal, end = journal->len; i < end; i++) {
        OwNode *node = journal->pdata[i];
        if (node->id >= rewrite->first_node && !node->removed &&
            node->graph == rewrite->node->graph && !ow_node_infer(node, NULL, &rewrite->eval.error))
            return false;
    }
    return true;
}

static OwOutcome try_native(OwRewrite *rewrite)
{
    OwEval *eval = &rewrite->eval;
    if (eval->options->is_frozen && eval->options->is_frozen(rewrite->node, eval->options->data))
        return OW_DECLINED;
    ow_eval_reset(eval);
    eval->roots = &rewrite->node;
    eval->n_roots = 1;
    g_ptr_array_set_size(rewrite->names, 0);
    g_array_set_size(rewrite->terms, 0);
    begin_attempt(rewrite);
    OwError *error = NULL;
    OwOutcome outcome = rewrite->rule->native(rewrite, rewrite->rule->native_data, &error);
    g_assert(outcome != OW_FAILED || error);
    if (outcome == OW_FAILED)
        eval->error = g_steal_pointer(&error);
    g_clear_error(&error);
    if (outcome == OW_DONE && !infer_new_nodes(rewrite))
        outcome = OW_FAILED;
    return end_attempt(rewrite, outcome);
}

static void report_fault(OwRewrite *rewrite, OwError **error)
{
    const OwRule *rule = rewrite->rule;
    OwError *fault = g_steal_pointer(&rewrite->eval.error);
    g_autofree char *place = ow_node_describe(rewrite->node);
    if (fault->code == OW_ERROR_UNSUPPORTED || (rule->shipped && fault->code == OW_ERROR_MODEL)) {
        g_prefix_error(&fault, "%s: ", place);
    } else if (fault->code != OW_ERROR_CANCELLED) {
        g_prefix_error(&fault, "rule '%s' fails at %s: ", rule->name, place);
        if (rule->file)
            g_prefix_error(&fault, "%s:%u: ", rule->file, rule->line);
        fault->code = fault->code == OW_ERROR_MODEL ? OW_ERROR_RULE : fault->code;
    }
    g_propagate_error(error, fault);
}

OwOutcome ow_rewrite_try(OwRewrite *rewrite, const OwRule *rule, OwNode *node, OwMiss *miss,
                         OwError **error)
{
    rewrite->rule = rule;
    rewrite->node = node;
    rewrite->dry = miss != NULL;
    rewrite->barred = NULL;
    const OwMatchRequest request = {
        rule, &rewrite->eval, accept_match, rewrite->position ? position_of : NULL, rewrite, miss};
    const OwOutcome outcome = rule->native ? try_native(rewrite) : ow_match(&request, node);
    if (outcome == OW_FAILED)
        report_fault(rewrite, error);
    return outcome;
}
