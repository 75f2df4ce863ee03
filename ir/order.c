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

/* Also empties the graphs that no node took, whose nodes may still read live values. */
static void remove_unmarked(OwModel *model, size_t live)
{
    const GPtrArray *graphs = model->private_part->graphs;
    for (guint i = 0; i < graphs->len; i++) {
        OwGraph *graph = graphs->pdata[i];
        if (graph->results->mark != live)
            ow_graph_set_results(graph, NULL, 0);
        for (OwNode *node = graph->first, *next = NULL; node; node = next) {
            next = node->next;
            if (node->mark != live)
                ow_node_remove(node);
        }
    }
}

static void free_unmarked(OwModel *model, size_t live)
{
    GPtrArray *graphs = model->private_part->graphs;
    g_ptr_array_set_size(model->private_part->removed, 0);
    for (guint i = graphs->len; i-- > 0;)
        if (((OwGraph *)graphs->pdata[i])->results->mark != live)
            g_ptr_array_remove_index_fast(graphs, i);
}

bool ow_model_tidy(OwModel *model, OwError **error)
{
    g_assert(!model->journal);
    g_auto(Search) liveness = search_begin(model->graph);
    if (!visit(&liveness, model->graph->results, error))
        return false;
    remove_unmarked(model, liveness.open + 1);
    free_unmarked(model, liveness.open + 1);

    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    g_auto(Search) order = search_begin(model->graph);
    for (guint i = 0; i < nodes->len; i++)
        if (!visit(&order, nodes->pdata[i], error))
            return false;
    for (guint i = 0; i < order.finished->len; i++) {
        OwNode *node = order.finished->pdata[i];
        if (node != node->graph->results) {
            ow_graph_unlink(node);
            ow_graph_link(node->graph, node);
        }
    }
    return true;
}
