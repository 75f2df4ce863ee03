/* Finding the nodes that results need, and putting producers first. No recursion over depth. */
#include "ir/graph_private.h"

typedef struct Frame {
    OwNode *node;
    size_t next; /* The dependency to look at. */
} Frame;

/* A depth-first search. A node's mark is `open` while it is on the stack, and `open + 1` after. */
typedef struct Search {
    const OwGraph *within;
    size_t open;
    GArray *stack;
    GPtrArray *finished;
} Search;

static Search search_begin(const OwGraph *within)
{
    OwModelPrivate *part = within->model->private_part;
    part->last_mark += 2;
    return (Search){within, part->last_mark - 1, g_array_new(FALSE, FALSE, sizeof(Frame)),
                    g_ptr_array_new()};
}

static void search_clear(Search *search)
{
    g_array_unref(search->stack);
    g_clear_pointer(&search->finished, g_ptr_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

/* A node depends on the producers of its inputs, and on the Return of each graph that it owns. */
static OwNode *dependency(const OwNode *node, size_t index)
{
    if (index >= node->n_in)
        return node->graphs[index - node->n_in]->results;
    return node->in[index] ? node->in[index]->producer : NULL;
}

static bool enter(Search *search, OwNode *node, OwError **error)
{
    if (!node || node->mark > search->open || node->graph->depth < search->within->depth)
        return true;
    if (node->mark == search->open) {
        g_autofree char *place = ow_node_describe(node);
        return ow_fail(error, OW_ERROR_MODEL, "%s depends on its own result", place);
    }
    ow_node_prefetch_following(node);
    node->mark = search->open;
    const Frame frame = {node, 0};
    g_array_append_val(search->stack, frame);
    return true;
}

static bool visit(Search *search, OwNode *start, OwError **error)
{
    GArray *stack = search->stack;
    if (!enter(search, start, error))
        return false;
    while (stack->len > 0) {
        Frame *top = &g_array_index(stack, Frame, stack->len - 1);
        OwNode *node = top->node;
        if (top->next < node->n_in + node->n_graphs) {
            if (!enter(search, dependency(node, top->next++), error))
                return false;
            continue;
        }
        node->mark = search->open + 1;
        g_ptr_array_add(search->finished, node);
        g_array_set_size(stack, stack->len - 1);
    }
    return true;
}

GPtrArray *ow_graph_list_live(const OwGraph *graph, OwError **error)
{
    g_auto(Search) search = search_begin(graph);
    return visit(&search, graph->results, error) ? g_steal_pointer(&search.finished) : NULL;
}

/* The nodes of a graph that no node took may still read live values. */
static void discard_orphans(const OwModel *model)
{
    const GPtrArray *graphs = model->private_part->graphs;
    for (guint i = 0; i < graphs->len; i++) {
        OwGraph *graph = graphs->pdata[i];
        if (graph->parent && !graph->owner)
            ow_graph_discard(graph);
    }
}

static bool visit_in_order(Search *search, const OwGraph *graph, OwError **error)
{
    for (OwNode *node = graph->first; node; node = node->next) {
        for (size_t i = 0; i < node->n_graphs; i++)
            if (!visit_in_order(search, node->graphs[i], error))
                return false;
        if (!visit(search, node, error))
            return false;
    }
    return true;
}

static void move_to_front(OwNode *node)
{
    OwGraph *graph = node->graph;
    ow_graph_unlink(node);
    node->previous = NULL;
    node->next = graph->first;
    *(graph->first ? &graph->first->previous : &graph->last) = node;
    graph->first = node;
}

/* Readers come first here, so a node that only dead ones read is dead by the time of its turn. */
static bool sort_and_sweep(const OwModel *model, OwError **error)
{
    enum { AHEAD = 16 };
    g_auto(Search) search = search_begin(model->graph);
    if (!visit_in_order(&search, model->graph, error))
        return false;
    for (guint i = search.finished->len; i-- > 0;) {
        OwNode *node = search.finished->pdata[i];
        for (size_t line = 0; i >= AHEAD && line < 5; line++)
            __builtin_prefetch((const char *)search.finished->pdata[i - AHEAD] + 64 * line);
        if (node->removed || node == node->graph->results)
            continue;
        if (ow_node_is_read(node))
            move_to_front(node);
        else
            ow_node_remove(node);
    }
    return true;
}

static bool remove_unreached(const OwModel *model, OwError **error)
{
    g_auto(Search) search = search_begin(model->graph);
    if (!visit(&search, model->graph->results, error))
        return false;
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    for (guint i = 0; i < nodes->len; i++)
        if (((OwNode *)nodes->pdata[i])->mark < search.open)
            ow_node_remove(nodes->pdata[i]);
    return true;
}

bool ow_model_tidy(OwModel *model, OwError **error)
{
    if (model->private_part->is_tidy)
        return true;
    discard_orphans(model);
    /* A cycle is no fault among nodes that no result needs. */
    model->private_part->is_tidy = sort_and_sweep(model, NULL) ||
                                   (remove_unreached(model, error) && sort_and_sweep(model, error));
    return model->private_part->is_tidy;
}
