/* A Python list that a loop appends to is exported as a carried sequence. Where its elements have
 * one shape, the Loop can stack them as a scanned output instead. */
#include "frontends/onnx/reader.h"
#include "rewrite/native.h"

static bool is_made_by(const OwValue *value, const char *op)
{
    return value->producer && g_str_equal(value->producer->op->name, op);
}

/* Whether the elements provably have one shape. A reader that joins them vouches for all of their
 * sizes but that along which it does so. */
static bool can_take_rows(const OwNode *reader, const OwType *element)
{
    const char *op = reader->op->name;
    const bool joins = g_str_equal(op, ONNX_PREFIX "ConcatFromSequence");
    if (element->rank == OW_RANK_UNKNOWN || !(joins || g_str_equal(op, ONNX_PREFIX "SequenceAt") ||
                                              g_str_equal(op, ONNX_PREFIX "SequenceLength")))
        return false;
    const int64_t axis = ow_attrs_get_int(&reader->attrs, "axis");
    const bool stacks = ow_attrs_get_int(&reader->attrs, "new_axis") != 0;
    for (int a = 0; a < element->rank; a++) {
        const bool vouched = joins && (stacks || (a != axis && a - element->rank != axis));
        if (!vouched && !ow_dim_is_explicit(reader->graph->model->symbols, element->dims[a]))
            return false;
    }
    return true;
}

/* Whether the carried value `index` is a sequence that starts empty and only grows at its end. */
static bool can_stack(const OwNode *loop, size_t index)
{
    const OwGraph *body = loop->graphs[0];
    const OwValue *before = body->arguments->pdata[2 + index];
    const OwValue *after = body->results->in[1 + index];
    if (!is_made_by(loop->in[2 + index], ONNX_PREFIX "SequenceEmpty") ||
        !is_made_by(after, ONNX_PREFIX "SequenceInsert") || after->producer->n_in != 2 ||
        after->producer->in[0] != before || before->n_uses != 1 || after->n_uses != 1)
        return false;
    for (const OwUse *use = loop->out[index]->uses; use; use = use->next)
        if (!can_take_rows(use->node, &after->producer->in[1]->fact.type))
            return false;
    return true;
}

static OwValue *copy_of(GHashTable *map, OwValue *value)
{
    OwValue *copy = g_hash_table_lookup(map, value);
    return copy ? copy : value;
}

/* A body without the carried value `index`, whose last result is what was appended to that. */
static OwGraph *copy_body(const OwNode *loop, size_t index, OwError **error)
{
    const OwGraph *old = loop->graphs[0];
    OwGraph *body = ow_graph_new(loop->graph, error);
    if (!body)
        return NULL;
    g_autoptr(GHashTable) map = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < old->arguments->len; i++) {
        OwValue *argument = old->arguments->pdata[i];
        g_hash_table_insert(map, argument,
                            i == 2 + index ? loop->in[i]
                                           : ow_graph_add_argument(body, argument->name, NULL));
    }
    if (!ow_graph_copy_nodes(body, old, map, error))
        return NULL;
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    for (size_t i = 0; i < old->results->n_in; i++)
        g_ptr_array_add(results, copy_of(map, old->results->in[i]));
    const OwValue *grown = g_ptr_array_remove_index(results, (guint)(1 + index));
    g_ptr_array_add(results, grown->producer->in[1]);
    ow_graph_set_results(body, (OwValue *const *)results->pdata, results->len);
    return body;
}

static bool stack(OwRewrite *rewrite, const OwNode *old, size_t index, OwError **error)
{
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    for (size_t i = 0; i < old->n_in; i++)
        if (i != 2 + index)
            g_ptr_array_add(inputs, old->in[i]);
    OwNode *loop = ow_graph_add_node(old->graph, old->op, (OwValue *const *)inputs->pdata,
                                     inputs->len, NULL, old->n_out, error);
    OwGraph *body = loop ? copy_body(old, index, error) : NULL;
    if (!body)
        return false;
    ow_node_take_graph(loop, body);
    const OwOp *op = ow_model_get_op(body->model, ONNX_PREFIX "ScanSequence");
    OwNode *rows =
        ow_graph_add_node(old->graph, op, &loop->out[loop->n_out - 1], 1, NULL, 1, error);
    for (size_t i = 0; rows && i < old->n_out; i++)
        ow_rewrite_replace(rewrite, old->out[i],
                           i == index ? rows->out[0] : loop->out[i - (i > index)]);
    return rows != NULL;
}

static OwOutcome stack_sequence(OwRewrite *rewrite, void *data, OwError **error)
{
    (void)data;
    const OwNode *loop = ow_rewrite_get_node(rewrite);
    for (size_t i = 0; i + 2 < loop->n_in; i++)
        if (can_stack(loop, i))
            return stack(rewrite, loop, i, error) ? OW_DONE : OW_FAILED;
    return OW_DECLINED;
}

void ow_onnx_add_sequence_rules(OwRuleSet *rules)
{
    ow_rule_set_add_native(rules, OW_PHASE_IMPORT, "onnx-stack-sequence", "Loop", 0, stack_sequence,
                           NULL, "A sequence that a loop appends to becomes its scanned output.");
}
