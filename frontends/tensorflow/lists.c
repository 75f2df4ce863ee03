/* TensorList and TensorArray. The rules know a list that stands for the rows of one tensor. This
 * makes one of a list that a loop only writes to, as a recurrent layer or tf.map_fn does. */
#include "frontends/tensorflow/reader.h"
#include "rewrite/native.h"

typedef struct ListKind {
    const char *make, *write, *concat;
    size_t length_input, list_input; /* Of `make`, and of `write`. */
} ListKind;

enum { INDEX_INPUT = 1, ITEM_INPUT = 2 };

static const ListKind kinds[] = {
    {TF_PREFIX "TensorListReserve", TF_PREFIX "TensorListSetItem", TF_PREFIX "TensorListConcatV2",
     1, 0},
    {TF_PREFIX "TensorArrayV3", TF_PREFIX "TensorArrayWriteV3", TF_PREFIX "TensorArrayConcatV3", 0,
     3},
};

/* A carried list. Its items are stacked as scanned outputs, with their indices. If all its readers
 * join the items, whose lengths may then differ, the loop carries them joined instead. */
typedef struct Written {
    const OwNode *loop;
    size_t index;
    const ListKind *kind;
    const OwNode *make, *first_write; /* The second is before the loop, as in tf.scan, or NULL. */
    const OwValue *item;
    bool joined;
} Written;

static bool is_made_by(const OwValue *value, const char *op, size_t last_input)
{
    return value->producer && g_str_equal(value->producer->op->name, op) &&
           value->producer->n_in > last_input;
}

static bool find_written(Written *list)
{
    const OwGraph *body = list->loop->graphs[0];
    const OwValue *before = body->arguments->pdata[2 + list->index];
    const OwValue *after = body->results->in[1 + list->index];
    const ListKind *kind = list->kind;
    const size_t last_input = MAX(kind->list_input, ITEM_INPUT);
    const OwValue *start = list->loop->in[2 + list->index];
    if (is_made_by(start, kind->write, last_input)) {
        list->first_write = start->producer;
        start = start->producer->in[kind->list_input];
    }
    list->make = start->producer;
    if (!is_made_by(start, kind->make, kind->length_input) ||
        !is_made_by(after, kind->write, last_input) || after->graph != body ||
        after->producer->in[kind->list_input] != before || before->n_uses != 1 ||
        after->n_uses != 1)
        return false;
    list->item = after->producer->in[ITEM_INPUT];
    const OwType *type = &list->item->fact.type;
    const OwValue *result = list->loop->out[list->index];
    list->joined = type->rank > 0 && result->n_uses > 0 && !list->first_write;
    for (const OwUse *use = result->uses; use; use = use->next)
        list->joined &= g_str_equal(use->node->op->name, kind->concat) &&
                        (use->node->n_out == 1 || use->node->out[1]->n_uses == 0);
    return type->rank != OW_RANK_UNKNOWN && type->dtype != OW_DTYPE_UNKNOWN;
}

static bool append(OwRewrite *rewrite, OwGraph *graph, const char *text, GPtrArray *values,
                   OwError **error)
{
    g_ptr_array_add(values, ow_rewrite_emit(rewrite, graph, text, error));
    return values->pdata[values->len - 1] != NULL;
}

/* In place of the list come two last results: the indices and the items. */
static bool fill_body(OwRewrite *rewrite, const Written *list, OwGraph *body, OwError **error)
{
    const OwGraph *old = list->loop->graphs[0];
    g_autoptr(GHashTable) map = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < old->arguments->len; i++) {
        OwValue *argument = old->arguments->pdata[i];
        g_hash_table_insert(map, argument,
                            i == 2 + list->index
                                ? list->loop->in[i]
                                : ow_graph_add_argument(body, argument->name, NULL));
    }
    if (!ow_graph_copy_nodes(body, old, map, error))
        return false;
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    for (size_t i = 0; i < old->results->n_in; i++) {
        OwValue *copy = g_hash_table_lookup(map, old->results->in[i]);
        g_ptr_array_add(results, copy ? copy : old->results->in[i]);
    }
    const OwNode *write =
        ((OwValue *)g_ptr_array_remove_index(results, (guint)(1 + list->index)))->producer;
    g_autoptr(GPtrArray) added = g_ptr_array_new();
    ow_rewrite_bind_value(rewrite, "at", write->in[INDEX_INPUT]);
    ow_rewrite_bind_value(rewrite, "item", write->in[ITEM_INPUT]);
    guint place = results->len;
    if (list->joined) {
        place = body->arguments->len - 1;
        ow_rewrite_bind_value(rewrite, "owners", ow_graph_add_argument(body, NULL, NULL));
        ow_rewrite_bind_value(rewrite, "rows", ow_graph_add_argument(body, NULL, NULL));
    }
    if (!append(rewrite, body, list->joined ? "tf_more_owners(owners, at, item)" : "at", added,
                error) ||
        !append(rewrite, body, list->joined ? "tf_more_rows(owners, rows, at, item)" : "item",
                added, error))
        return false;
    g_ptr_array_insert(results, (gint)place, added->pdata[1]);
    g_ptr_array_insert(results, (gint)place, added->pdata[0]);
    ow_graph_set_results(body, (OwValue *const *)results->pdata, results->len);
    return true;
}

static bool replace_list(OwRewrite *rewrite, const Written *list, OwValue *const *parts,
                         OwError **error)
{
    OwValue *old = list->loop->out[list->index];
    const OwNode *first = list->first_write;
    ow_rewrite_bind_value(rewrite, "at", first ? first->in[INDEX_INPUT] : NULL);
    ow_rewrite_bind_value(rewrite, "item", first ? first->in[ITEM_INPUT] : NULL);
    ow_rewrite_bind_value(rewrite, "length", list->make->in[list->kind->length_input]);
    ow_rewrite_bind_value(rewrite, "places", parts[0]);
    ow_rewrite_bind_value(rewrite, "items", parts[1]);
    OwValue *with =
        ow_rewrite_emit(rewrite, NULL,
                        list->joined ? "tf.list.Joined(tf_in_order(places, items))"
                                     : "tf.list.Rows(tf_written(length, at, item, places, items))",
                        error);
    if (with)
        ow_rewrite_replace(rewrite, old, with);
    return with != NULL;
}

static bool rebuild(OwRewrite *rewrite, const Written *list, OwError **error)
{
    const OwNode *old = list->loop;
    const OwType *type = &list->item->fact.type;
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    for (size_t i = 0; i < old->n_in; i++)
        if (i != 2 + list->index)
            g_ptr_array_add(inputs, old->in[i]);
    const size_t place = list->joined ? inputs->len - 2 : old->n_out - 1;
    OwDim sizes[OW_MAX_RANK];
    for (int a = 0; a < type->rank; a++)
        sizes[a] = a > 0 && ow_dim_is_number(type->dims[a]) ? type->dims[a] : 0;
    ow_rewrite_bind_ints(rewrite, "sizes", sizes, (size_t)type->rank);
    ow_rewrite_bind_int(rewrite, "t", type->dtype);
    if (list->joined &&
        (!append(rewrite, NULL, "const([], i64)", inputs, error) ||
         !append(rewrite, NULL, "Reshape(const([], t), sizes, allowzero=1)", inputs, error)))
        return false;
    OwNode *loop = ow_graph_add_node(old->graph, old->op, (OwValue *const *)inputs->pdata,
                                     inputs->len, NULL, old->n_out + 1, error);
    OwGraph *body = loop ? ow_graph_new(old->graph, error) : NULL;
    if (!body)
        return false;
    ow_node_take_graph(loop, body);
    if (!fill_body(rewrite, list, body, error) || !ow_node_infer(loop, NULL, error))
        return false;
    for (size_t i = 0, next = 0; i < old->n_out; i++) {
        next += next == place ? 2 : 0;
        if (i != list->index)
            ow_rewrite_replace(rewrite, old->out[i], loop->out[next++]);
    }
    return replace_list(rewrite, list, &loop->out[place], error);
}

static OwOutcome stack_list(OwRewrite *rewrite, G_GNUC_UNUSED void *data, OwError **error)
{
    const OwNode *loop = ow_rewrite_get_node(rewrite);
    for (size_t i = 0; i + 2 < loop->n_in; i++) {
        for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++) {
            Written list = {.loop = loop, .index = i, .kind = &kinds[k]};
            if (find_written(&list))
                return rebuild(rewrite, &list, error) ? OW_DONE : OW_FAILED;
        }
    }
    return OW_DECLINED;
}

void ow_tf_add_list_rules(OwRuleSet *rules)
{
    ow_rule_set_add_native(rules, OW_PHASE_IMPORT, "tf-stack-list", "Loop", 0, stack_list, NULL,
                           "A list that a loop only writes to becomes the rows of a tensor.");
}
