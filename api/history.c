/* Recording rewrites. A clone has its original's ids, so tables by id join the two. */
#include "api/history.h"

typedef struct Successor {
    size_t id;
    OwType type;
} Successor;

struct OwHistory {
    GArray *entries;
    /* By id, and as long as they need to be. */
    GPtrArray *sources, *rules, *hosts; /* Of nodes. */
    GPtrArray *successors;              /* Of values. */
};

static void *table_get(const GPtrArray *table, size_t id)
{
    return id < table->len ? table->pdata[id] : NULL;
}

static void table_set(GPtrArray *table, size_t id, const void *item)
{
    if (id >= table->len)
        g_ptr_array_set_size(table, (gint)id + 1);
    table->pdata[id] = (void *)item;
}

static void free_rule_list(void *list)
{
    if (list)
        g_ptr_array_unref(list);
}

OwHistory *ow_history_new(const OwModel *original)
{
    OwHistory *history = g_new(OwHistory, 1);
    *history = (OwHistory){
        .entries = g_array_new(FALSE, FALSE, sizeof(OwHistoryEntry)),
        .sources = g_ptr_array_new(),
        .rules = g_ptr_array_new_with_free_func(free_rule_list),
        .hosts = g_ptr_array_new(),
        .successors = g_ptr_array_new_with_free_func(g_free),
    };
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(original);
    for (size_t i = 0; i < nodes->len; i++)
        table_set(history->sources, ((const OwNode *)nodes->pdata[i])->id, nodes->pdata[i]);
    return history;
}

void ow_history_free(OwHistory *history)
{
    if (!history)
        return;
    g_array_unref(history->entries);
    g_ptr_array_unref(history->sources);
    g_ptr_array_unref(history->rules);
    g_ptr_array_unref(history->hosts);
    g_ptr_array_unref(history->successors);
    g_free(history);
}

static void push_producers(GPtrArray *stack, const OwNode *node)
{
    for (size_t i = 0; i < node->n_in; i++) {
        if (node->in[i] && node->in[i]->producer)
            g_ptr_array_add(stack, node->in[i]->producer);
    }
}

/* Gives `source` to the nodes without one from which `value` is computed. */
static void adopt(OwHistory *history, const OwValue *value, const OwNode *source)
{
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    if (value->producer)
        g_ptr_array_add(stack, value->producer);
    while (stack->len) {
        const OwNode *node = g_ptr_array_steal_index(stack, stack->len - 1);
        if (table_get(history->sources, node->id))
            continue;
        table_set(history->sources, node->id, source);
        push_producers(stack, node);
    }
}

static void record_rule(OwHistory *history, const OwNode *source, const OwRule *rule)
{
    if (!table_get(history->rules, source->id))
        table_set(history->rules, source->id, g_ptr_array_new());
    GPtrArray *rules = table_get(history->rules, source->id);
    if (!g_ptr_array_find(rules, rule, NULL))
        g_ptr_array_add(rules, (void *)rule);
}

static void record_replacement(OwHistory *history, const OwRule *rule, const OwValue *before,
                               OwValue *after)
{
    const OwValue *sparse = ow_value_get_sparse(after);
    const Successor successor = {after->id, (sparse ? sparse : after)->fact.type};
    g_free(table_get(history->successors, before->id));
    table_set(history->successors, before->id, g_memdup2(&successor, sizeof successor));
    const OwNode *source =
        before->producer ? ow_history_get_source(history, before->producer) : NULL;
    if (source) {
        adopt(history, after, source);
        record_rule(history, source, rule);
    }
}

void ow_history_record(OwHistory *history, const OwRewriteEvent *event)
{
    const OwNode *source = ow_history_get_source(history, event->roots[0]);
    const bool replaces = event->n_values && event->before[0] && event->after[0];
    const OwHistoryEntry entry = {event->rule, event->roots[0]->op->name, source,
                                  replaces ? event->before[0]->id : SIZE_MAX,
                                  replaces ? event->after[0]->id : SIZE_MAX};
    g_array_append_val(history->entries, entry);
    if (source)
        record_rule(history, source, event->rule);
    for (size_t i = 1; i < event->n_roots; i++) {
        const OwNode *guest = ow_history_get_source(history, event->roots[i]);
        if (guest && guest != source)
            table_set(history->hosts, guest->id, source);
    }
    for (size_t i = 0; i < event->n_values; i++) {
        if (event->before[i] && event->after[i])
            record_replacement(history, event->rule, event->before[i], event->after[i]);
    }
}

const GArray *ow_history_get_entries(const OwHistory *history)
{
    return history->entries;
}

const OwNode *ow_history_get_source(const OwHistory *history, const OwNode *node)
{
    return table_get(history->sources, node->id);
}

const GPtrArray *ow_history_get_rules(const OwHistory *history, const OwNode *source)
{
    return table_get(history->rules, source->id);
}

const OwNode *ow_history_get_host(const OwHistory *history, const OwNode *source)
{
    return table_get(history->hosts, source->id);
}

size_t ow_history_follow(const OwHistory *history, const OwValue *value, const OwType **type)
{
    const OwValue *sparse = ow_value_get_sparse((OwValue *)value);
    *type = &(sparse ? sparse : value)->fact.type;
    size_t id = value->id;
    /* A rule may reuse the value that it replaces, so the successors can form a cycle. */
    for (size_t steps = 0; steps < history->entries->len; steps++) {
        const Successor *successor = table_get(history->successors, id);
        if (!successor)
            break;
        id = successor->id;
        *type = &successor->type;
    }
    return id;
}
