/* What a rule written in C works with. */
#include "rewrite/native.h"

#include "rewrite/apply.h"
#include "rewrite/emit.h"
#include "rewrite/eval.h"

#include <string.h>

OwNode *ow_rewrite_get_node(const OwRewrite *rewrite)
{
    return rewrite->node;
}

const OwRewriteOptions *ow_rewrite_get_options(const OwRewrite *rewrite)
{
    return rewrite->eval.options;
}

static char *copy_text(OwRewrite *rewrite, const char *text)
{
    const size_t size = strlen(text) + 1;
    return memcpy(ow_eval_new(&rewrite->eval, char, size), text, size);
}

static void bind(OwRewrite *rewrite, const char *name, OwTerm term)
{
    guint index = 0;
    if (g_ptr_array_find_with_equal_func(rewrite->names, name, g_str_equal, &index)) {
        g_array_index(rewrite->terms, OwTerm, index) = term;
        return;
    }
    g_ptr_array_add(rewrite->names, copy_text(rewrite, name));
    g_array_append_val(rewrite->terms, term);
}

void ow_rewrite_bind_value(OwRewrite *rewrite, const char *name, OwValue *value)
{
    bind(rewrite, name, ow_term_value(value));
}

void ow_rewrite_bind_values(OwRewrite *rewrite, const char *name, OwValue *const *values,
                            size_t count)
{
    OwTerm *items = ow_eval_new(&rewrite->eval, OwTerm, count);
    for (size_t i = 0; i < count; i++)
        items[i] = ow_term_value(values[i]);
    bind(rewrite, name, ow_term_list(items, count));
}

void ow_rewrite_bind_int(OwRewrite *rewrite, const char *name, OwDim number)
{
    bind(rewrite, name, ow_term_int(number));
}

void ow_rewrite_bind_ints(OwRewrite *rewrite, const char *name, const OwDim *numbers, size_t count)
{
    bind(rewrite, name, ow_term_from_ints(&rewrite->eval, numbers, count));
}

void ow_rewrite_bind_float(OwRewrite *rewrite, const char *name, double number)
{
    bind(rewrite, name, ow_term_float(number));
}

void ow_rewrite_bind_string(OwRewrite *rewrite, const char *name, const char *text)
{
    bind(rewrite, name, ow_term_string(copy_text(rewrite, text)));
}

/* Gives a list or unknown. Its strings are gone, with the text's syntax tree. */
static bool evaluate_text(OwRewrite *rewrite, const char *text, size_t wanted, OwTerm *results)
{
    OwEval *eval = &rewrite->eval;
    const GPtrArray *names = rewrite->names;
    OwFunction *function = ow_function_new_from_text(
        rewrite->rules, (const char *const *)names->pdata, names->len, text, &eval->error);
    if (!function)
        return false;
    eval->frame = ow_eval_new(eval, OwTerm, function->n_slots);
    for (guint i = 0; i < names->len; i++)
        eval->frame[i] = g_array_index(rewrite->terms, OwTerm, i);
    const bool done = ow_eval_body(eval, &function->body, wanted, results);
    eval->unproved = NULL;
    ow_function_free(function);
    return done;
}

OwValue *ow_rewrite_emit(OwRewrite *rewrite, OwGraph *graph, const char *text, OwError **error)
{
    OwEval *eval = &rewrite->eval;
    eval->graph = graph ? graph : rewrite->node->graph;
    OwTerm results, tensor = OW_UNKNOWN_TERM;
    if (evaluate_text(rewrite, text, 1, &results) && results.kind == OW_TERM_LIST &&
        results.count > 0)
        ow_emit_tensor(eval, results.items[0], OW_DTYPE_UNKNOWN, &tensor);
    OwValue *value = eval->error ? NULL : ow_emit_value(eval, tensor);
    eval->graph = rewrite->node->graph;
    if (eval->error)
        g_propagate_error(error, g_steal_pointer(&eval->error));
    else if (!value)
        g_set_error(error, OW_ERROR, OW_ERROR_UNSUPPORTED,
                    "needs a rank, a size or a constant that is not known before the model runs");
    return value;
}

void ow_rewrite_replace(OwRewrite *rewrite, OwValue *value, OwValue *with)
{
    if (value == with)
        return;
    g_ptr_array_add(rewrite->before, value);
    g_ptr_array_add(rewrite->after, with);
}

bool ow_rewrite_is_barred(OwRewrite *rewrite)
{
    const GPtrArray *journal = rewrite->model->journal;
    for (size_t i = rewrite->first_journal; i < journal->len; i++) {
        const OwNode *node = journal->pdata[i];
        if (node->id >= rewrite->first_node && !node->removed &&
            ow_gate_bars(rewrite->eval.options->gate, node)) {
            rewrite->barred = node->op;
            return true;
        }
    }
    return false;
}

static size_t position_of(const OwRewrite *rewrite, const OwNode *node)
{
    return rewrite->position ? rewrite->position(node, rewrite->position_data) : 0;
}

/* Most rules read only what stands just before their node. Finding it there spares a search that
 * positions cannot cut short: all that one chain of rewrites makes has the same. */
static bool is_just_before(const OwNode *earlier, const OwNode *node)
{
    enum { MOST_SEARCHED = 64 };
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    ow_node_push_dependencies(node, queue);
    for (guint i = 0; i < queue->len; i++) {
        if (queue->pdata[i] == earlier)
            return true;
        if (queue->len < MOST_SEARCHED)
            ow_node_push_dependencies(queue->pdata[i], queue);
    }
    return false;
}

bool ow_rewrite_leads_to(const OwRewrite *rewrite, const OwValue *value)
{
    if (!value->producer || value->id >= rewrite->first_value)
        return false;
    const size_t earliest = position_of(rewrite, rewrite->node);
    if (position_of(rewrite, value->producer) < earliest ||
        is_just_before(value->producer, rewrite->node))
        return false;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_ptr_array_add(stack, value->producer);
    while (stack->len > 0) {
        OwNode *node = g_ptr_array_steal_index_fast(stack, stack->len - 1);
        if (node == rewrite->node)
            return true;
        if (position_of(rewrite, node) >= earliest && g_hash_table_add(seen, node))
            ow_node_push_dependencies(node, stack);
    }
    return false;
}

OwOutcome ow_rewrite_finish(OwRewrite *rewrite, const char *text, OwError **error)
{
    OwTerm results;
    const bool built = evaluate_text(rewrite, text, rewrite->node->n_out, &results);
    const OwOutcome outcome = built ? ow_rewrite_plan(rewrite, results) : OW_FAILED;
    if (outcome == OW_FAILED)
        g_propagate_error(error, g_steal_pointer(&rewrite->eval.error));
    return outcome;
}
