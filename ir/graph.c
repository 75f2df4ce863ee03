/* Building and editing graphs, nodes and values. */
#include "ir/graph_private.h"

#include <string.h>
#include <sys/mman.h>

static void value_init(OwValue *value, OwGraph *graph, OwNode *producer, size_t index)
{
    ow_fact_init(&value->fact, NULL);
    value->graph = graph;
    value->producer = producer;
    value->index = index;
    value->id = graph->model->n_values++;
}

static void argument_free(void *data)
{
    OwValue *value = data;
    ow_tensor_unref(value->fallback);
    g_free(value);
}

static void link_use(OwNode *node, size_t index, OwValue *value)
{
    node->in[index] = value;
    node->uses[index] = (OwUse){.node = node};
    if (!value)
        return;
    OwUse *use = &node->uses[index];
    use->next = value->uses;
    if (use->next)
        use->next->previous = use;
    value->uses = use;
    value->n_uses++;
}

static void unlink_use(OwNode *node, size_t index)
{
    OwValue *value = g_steal_pointer(&node->in[index]);
    if (!value)
        return;
    const OwUse *use = &node->uses[index];
    *(use->previous ? &use->previous->next : &value->uses) = use->next;
    if (use->next)
        use->next->previous = use->previous;
    value->n_uses--;
    ow_node_journal(value->producer);
}

static const size_t input_size = sizeof(OwUse) + sizeof(OwValue *);

/* `room` has input_size bytes for each of `capacity` inputs. */
static void link_inputs(OwNode *node, void *room, size_t capacity, OwValue *const *inputs,
                        size_t count)
{
    node->n_in = count;
    node->uses = room;
    node->in = capacity > 0 ? (OwValue **)(node->uses + capacity) : NULL;
    for (size_t i = 0; i < count; i++)
        link_use(node, i, inputs[i]);
}

/* Slabs double until they fill a huge page, which spares a large graph most misses of the TLB. */
static void add_slab(OwModelPrivate *part, size_t least)
{
    enum { PAGE = 1 << 12, DOUBLINGS = 9, HUGE_PAGE = PAGE << DOUBLINGS };
    const size_t size = MAX(least, (size_t)PAGE << MIN(part->slabs->len, DOUBLINGS));
    part->unused = g_aligned_alloc(1, size, size < HUGE_PAGE ? sizeof(void *) : HUGE_PAGE);
    part->n_unused = size;
    g_ptr_array_add(part->slabs, part->unused);
    if (size >= HUGE_PAGE)
        madvise(part->unused, size, MADV_HUGEPAGE);
}

static void *carve(OwModelPrivate *part, size_t size)
{
    if (size > part->n_unused)
        add_slab(part, size);
    void *memory = memset(part->unused, 0, size);
    part->unused += size;
    part->n_unused -= size;
    return memory;
}

OwNode *ow_node_make(OwGraph *graph, const OwOp *op, OwValue *const *inputs, size_t n_inputs,
                     size_t n_outputs)
{
    /* One block: the node, its inputs, the pointers to its results, the results. */
    const size_t head = sizeof(OwNode) + n_inputs * input_size;
    char *block =
        carve(graph->model->private_part, head + n_outputs * (sizeof(OwValue *) + sizeof(OwValue)));
    OwNode *node = (OwNode *)block;
    node->op = op;
    node->graph = graph;
    node->id = graph->model->n_nodes++;
    node->n_out = n_outputs;
    node->out = (OwValue **)(block + head);
    OwValue *values = (OwValue *)(node->out + n_outputs);
    for (size_t i = 0; i < n_outputs; i++) {
        node->out[i] = &values[i];
        value_init(&values[i], graph, node, i);
    }
    link_inputs(node, n_inputs > 0 ? node + 1 : NULL, n_inputs, inputs, n_inputs);
    return node;
}

/* A constant's tensor goes at once: folding may make many weights that live for a moment. */
static void node_clear(OwNode *node)
{
    if (node->op->id == OW_OP_CONSTANT)
        node->out[0]->fact.constant = NULL;
    ow_attrs_clear(&node->attrs);
    g_clear_pointer(&node->graphs, g_free);
    node->n_graphs = 0;
}

OwGraph *ow_graph_make(OwModel *model, OwGraph *parent)
{
    OwGraph *graph = g_new0(OwGraph, 1);
    graph->model = model;
    graph->parent = parent;
    graph->depth = parent ? parent->depth + 1 : 0;
    graph->arguments = g_ptr_array_new_with_free_func(argument_free);
    graph->results = ow_node_make(graph, &ow_op_table[OW_OP_RETURN], NULL, 0, 0);
    g_ptr_array_add(model->private_part->graphs, graph);
    return graph;
}

OwGraph *ow_graph_new(OwGraph *parent, OwError **error)
{
    if (parent->depth < OW_MAX_NESTING)
        return ow_graph_make(parent->model, parent);
    g_set_error(error, OW_ERROR, OW_ERROR_LIMIT, "graphs are nested more than %d deep",
                OW_MAX_NESTING);
    return NULL;
}

void ow_graph_free(OwGraph *graph)
{
    for (OwNode *node = graph->first; node; node = node->next)
        node_clear(node);
    g_free(graph->results->uses);
    g_ptr_array_unref(graph->arguments);
    g_free(graph);
}

void ow_graph_link(OwGraph *graph, OwNode *node)
{
    node->previous = graph->last;
    node->next = NULL;
    *(graph->last ? &graph->last->next : &graph->first) = node;
    graph->last = node;
}

void ow_graph_unlink(OwNode *node)
{
    *(node->previous ? &node->previous->next : &node->graph->first) = node->next;
    *(node->next ? &node->next->previous : &node->graph->last) = node->previous;
}

OwValue *ow_graph_add_argument(OwGraph *graph, const char *name, const OwType *type)
{
    OwValue *value = g_new0(OwValue, 1);
    value_init(value, graph, NULL, graph->arguments->len);
    g_ptr_array_add(graph->arguments, value);
    ow_value_set_name(value, name);
    if (type)
        ow_value_set_type(value, type);
    return value;
}

void ow_graph_remove_argument(OwGraph *graph, size_t index)
{
    g_assert(((OwValue *)graph->arguments->pdata[index])->n_uses == 0);
    g_ptr_array_remove_index(graph->arguments, (guint)index);
    for (size_t i = index; i < graph->arguments->len; i++)
        ((OwValue *)graph->arguments->pdata[i])->index = i;
}

static void set_results(OwGraph *graph, OwValue *const *values, size_t count, size_t capacity)
{
    OwNode *node = graph->results;
    g_autofree OwValue **copy =
        g_memdup2(values, count * sizeof *values); /* They may be its own. */
    for (size_t i = 0; i < node->n_in; i++)
        unlink_use(node, i);
    g_free(node->uses);
    link_inputs(node, g_malloc_n(capacity, input_size), capacity, copy, count);
    ow_node_journal(node);
}

void ow_graph_set_results(OwGraph *graph, OwValue *const *values, size_t count)
{
    set_results(graph, values, count, count);
}

void ow_graph_add_result(OwGraph *graph, OwValue *value)
{
    OwNode *node = graph->results;
    const size_t count = node->n_in;
    /* The room for uses ends where `in` begins. */
    if (count == 0 || (void *)(node->uses + count) == (void *)node->in)
        set_results(graph, node->in, count, 2 * count + 1);
    link_use(node, node->n_in++, value);
    ow_node_journal(node);
}

bool ow_graph_is_within(const OwGraph *graph, const OwGraph *outer)
{
    while (graph && graph != outer)
        graph = graph->parent;
    return graph != NULL;
}

static bool check_count(const OwOp *op, const char *noun, size_t count, size_t fewest, size_t most,
                        OwError **error)
{
    if (count >= fewest && count <= most)
        return true;
    const size_t bound = count < fewest ? fewest : most;
    const char *how = fewest == most ? "" : count < fewest ? "at least " : "at most ";
    return ow_fail(error, OW_ERROR_MODEL, "%s has %s%zu %s%s, not %zu", op->name, how, bound, noun,
                   bound == 1 ? "" : "s", count);
}

bool ow_op_check_counts(const OwOp *op, size_t n_inputs, size_t n_outputs, OwError **error)
{
    enum { MAX_RESULTS = 1 << 16 };
    return check_count(op, "input", n_inputs, ow_op_min_inputs(op), ow_op_max_inputs(op), error) &&
           check_count(op, "result", n_outputs, op->min_outputs, MIN(op->max_outputs, MAX_RESULTS),
                       error);
}

OwNode *ow_graph_add_node(OwGraph *graph, const OwOp *op, OwValue *const *inputs, size_t n_inputs,
                          OwAttrs *attrs, size_t n_outputs, OwError **error)
{
    g_auto(OwAttrs) taken = attrs ? *attrs : (OwAttrs){0};
    if (attrs)
        *attrs = (OwAttrs){0};
    while (n_inputs > 0 && !inputs[n_inputs - 1])
        n_inputs--;
    if (op->id == OW_OP_RETURN) {
        g_set_error(error, OW_ERROR, OW_ERROR_MODEL, "Return is not an operator that a node has");
        return NULL;
    }
    if (!ow_op_check_counts(op, n_inputs, n_outputs, error) ||
        !ow_op_complete_attrs(op, &taken, error))
        return NULL;
    if (op->id == OW_OP_CONSTANT)
        graph = graph->model->graph;
    OwNode *node = ow_node_make(graph, op, inputs, n_inputs, n_outputs);
    node->attrs = taken;
    taken = (OwAttrs){0};
    if (op->id == OW_OP_CONSTANT)
        ow_fact_init_constant(&node->out[0]->fact, ow_attrs_get_tensor(&node->attrs, "value"));
    ow_graph_link(graph, node);
    ow_node_journal(node);
    return node;
}

OwValue *ow_graph_add_op(OwGraph *graph, OwOpId id, OwValue *const *inputs, size_t n_inputs,
                         OwAttrs *attrs, OwError **error)
{
    OwNode *node = ow_graph_add_node(graph, &ow_op_table[id], inputs, n_inputs, attrs, 1, error);
    return node && ow_node_infer(node, NULL, error) ? node->out[0] : NULL;
}

OwValue *ow_graph_add_constant(OwGraph *graph, OwTensor *tensor)
{
    OwAttrs attrs = {0};
    ow_attrs_set_tensor(&attrs, "value", tensor);
    const OwNode *node =
        ow_graph_add_node(graph, &ow_op_table[OW_OP_CONSTANT], NULL, 0, &attrs, 1, NULL);
    g_assert(node);
    return node->out[0];
}

void ow_node_take_graph(OwNode *node, OwGraph *graph)
{
    g_assert(graph->parent == node->graph && !graph->owner);
    graph->owner = node;
    node->graphs = g_renew(OwGraph *, node->graphs, node->n_graphs + 1);
    node->graphs[node->n_graphs++] = graph;
}

void ow_node_set_input(OwNode *node, size_t index, OwValue *value)
{
    g_assert(index < node->n_in);
    unlink_use(node, index);
    link_use(node, index, value);
    ow_node_journal(node);
}

void ow_node_remove(OwNode *node)
{
    if (node->removed)
        return;
    for (size_t i = 0; i < node->n_graphs; i++)
        ow_graph_discard(node->graphs[i]);
    for (size_t i = 0; i < node->n_in; i++)
        unlink_use(node, i);
    ow_graph_unlink(node);
    node->removed = true;
    node_clear(node);
}

void ow_graph_discard(OwGraph *graph)
{
    ow_graph_set_results(graph, NULL, 0);
    graph->results->removed = true;
    while (graph->last)
        ow_node_remove(graph->last);
}

static void set_parent(OwGraph *graph, OwGraph *parent)
{
    graph->parent = parent;
    graph->depth = parent->depth + 1;
    for (OwNode *node = graph->first; node; node = node->next)
        for (size_t i = 0; i < node->n_graphs; i++)
            set_parent(node->graphs[i], graph);
}

void ow_node_move(OwNode *node, OwGraph *graph)
{
    ow_graph_unlink(node);
    node->graph = graph;
    ow_graph_link(graph, node);
    for (size_t i = 0; i < node->n_out; i++)
        node->out[i]->graph = graph;
    for (size_t i = 0; i < node->n_graphs; i++)
        set_parent(node->graphs[i], graph);
    ow_node_journal(node);
}

char *ow_node_describe(const OwNode *node)
{
    if (node->name && *node->name)
        return g_strdup_printf("node '%s' (%s)", node->name, node->op->name);
    if (node->n_out > 0 && node->out[0]->name)
        return g_strdup_printf("the %s node that gives '%s'", node->op->name, node->out[0]->name);
    return g_strdup_printf("a %s node", node->op->name);
}

void ow_value_set_name(OwValue *value, const char *name)
{
    value->name = ow_model_intern(value->graph->model, name);
}

void ow_value_replace(OwValue *value, OwValue *with)
{
    for (OwUse *use = value->uses, *next = NULL; use && value != with; use = next) {
        next = use->next;
        if (use->node != with->producer)
            ow_node_set_input(use->node, ow_use_index(use), with);
    }
}

OwValue *ow_value_to_dense(OwValue *value)
{
    if (!ow_type_is_sparse(&value->fact.type))
        return value;
    OwValue *dense = ow_graph_add_op(value->graph, OW_OP_SPARSE_TO_DENSE, &value, 1, NULL, NULL);
    g_assert(dense);
    dense->producer->tag = value->producer ? value->producer->tag : NULL;
    return dense;
}

OwValue *ow_value_get_sparse(OwValue *value)
{
    if (ow_value_is_op(value, OW_OP_SPARSE_TO_DENSE))
        value = value->producer->in[0];
    return value && ow_type_is_sparse(&value->fact.type) ? value : NULL;
}
