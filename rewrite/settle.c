/* What happens between two rewrites and is no rule. */
#include "rewrite/settle.h"

#include "rewrite/sizes.h"

typedef struct NodeState {
    uint32_t position;
    uint32_t hash; /* Of what it computed when it was last settled. */
    bool seen, waiting, altered, fits;
} NodeState;

struct OwSettler {
    OwModel *model;
    OwFolder *folder;
    bool simplify;
    OwSettledFunc settled;
    void *data;
    GArray *states; /* By node id. */
    OwQueue queue;
    /* From a hash to the last node that had it, for constants and the readers of much-read values.
     * A collision only costs a merge. */
    GHashTable *by_hash;
};

static NodeState *state_of(const OwSettler *settler, const OwNode *node)
{
    return &g_array_index(settler->states, NodeState, node->id);
}

uint32_t ow_settler_get_position(const OwSettler *settler, const OwNode *node)
{
    return state_of(settler, node)->position;
}

bool ow_settler_node_fits(const OwSettler *settler, const OwNode *node)
{
    return state_of(settler, node)->fits;
}

/* A node that has not been seen starts at `position`. */
static void enqueue(OwSettler *settler, OwNode *node, uint32_t position)
{
    if (node->id >= settler->states->len)
        g_array_set_size(settler->states, (guint)settler->model->n_nodes);
    NodeState *state = state_of(settler, node);
    if (!state->seen)
        *state = (NodeState){.position = position, .seen = true, .altered = true};
    if (state->waiting || node->removed)
        return;
    state->waiting = true;
    ow_queue_push(&settler->queue, (OwQueueEntry){0, state->position, (uint32_t)node->id, node});
}

static void enqueue_graph(OwSettler *settler, const OwGraph *graph, uint32_t *position)
{
    for (OwNode *node = graph->first; node; node = node->next) {
        ow_node_prefetch_following(node);
        for (size_t i = 0; i < node->n_graphs; i++)
            enqueue_graph(settler, node->graphs[i], position);
        enqueue(settler, node, ++*position);
    }
    enqueue(settler, graph->results, ++*position);
}

OwSettler *ow_settler_new(OwModel *model, OwFolder *folder, bool simplify, OwSettledFunc settled,
                          void *data)
{
    OwSettler *settler = g_new(OwSettler, 1);
    *settler = (OwSettler){.model = model,
                           .folder = folder,
                           .simplify = simplify,
                           .settled = settled,
                           .data = data,
                           .states = g_array_new(FALSE, TRUE, sizeof(NodeState)),
                           .by_hash = g_hash_table_new(NULL, NULL)};
    uint32_t position = 0;
    enqueue_graph(settler, model->graph, &position);
    return settler;
}

void ow_settler_free(OwSettler *settler)
{
    if (!settler)
        return;
    g_array_unref(settler->states);
    ow_queue_clear(&settler->queue);
    g_hash_table_unref(settler->by_hash);
    g_free(settler);
}

static void enqueue_altered(OwSettler *settler, OwNode *node)
{
    enqueue(settler, node, 0);
    state_of(settler, node)->altered = true;
}

static void enqueue_readers(OwSettler *settler, const OwNode *node)
{
    for (size_t i = 0; i < node->n_out; i++)
        for (const OwUse *use = node->out[i]->uses; use; use = use->next)
            enqueue_altered(settler, use->node);
}

static void drain_journal(OwSettler *settler, uint32_t position)
{
    GPtrArray *journal = settler->model->journal;
    for (guint i = 0; i < journal->len; i++)
        enqueue(settler, journal->pdata[i], position);
    g_ptr_array_set_size(journal, 0);
}

/* Moves a node behind what it depends on, should a rewrite have put that later. */
static void restore_order(OwSettler *settler, const OwNode *node)
{
    uint32_t position = state_of(settler, node)->position;
    for (size_t i = 0; i < node->n_in; i++)
        if (node->in[i] && node->in[i]->producer)
            position = MAX(position, state_of(settler, node->in[i]->producer)->position);
    for (size_t i = 0; i < node->n_graphs; i++)
        position = MAX(position, state_of(settler, node->graphs[i]->results)->position);
    if (position == state_of(settler, node)->position)
        return;
    state_of(settler, node)->position = position;
    for (size_t i = 0; i < node->n_out; i++)
        for (const OwUse *use = node->out[i]->uses; use; use = use->next)
            if (state_of(settler, use->node)->position < position)
                enqueue(settler, use->node, 0);
}

static void replace(OwValue *value, OwValue *with)
{
    with->name = with->name ? with->name : value->name;
    ow_value_replace(value, with);
}

static void replace_with_constant(OwValue *value, OwTensor *taken, const char *name)
{
    OwValue *constant = ow_graph_add_constant(value->graph, taken);
    ow_tensor_unref(taken);
    constant->name = name;
    constant->producer->name = value->producer->name;
    constant->producer->history = value->producer->history;
    constant->producer->tag = value->producer->tag;
    replace(value, constant);
}

static bool fold_node(OwFolder *folder, const OwNode *node)
{
    for (size_t i = 0; i < node->n_in; i++)
        if (node->in[i] && !node->in[i]->fact.constant)
            return false;
    g_autofree const OwFact **inputs = g_new(const OwFact *, node->n_in);
    for (size_t i = 0; i < node->n_in; i++)
        inputs[i] = node->in[i] ? &node->in[i]->fact : NULL;
    g_autofree OwTensor **outputs = g_new0(OwTensor *, node->n_out);
    if (!ow_fold(folder, node->op, &node->attrs, inputs, node->n_in, outputs, node->n_out))
        return false;
    const OwValue *namesake = ow_node_input(node, ow_fold_namesake(inputs, node->n_in));
    for (size_t i = 0; i < node->n_out; i++)
        replace_with_constant(node->out[i], outputs[i], namesake ? namesake->name : NULL);
    return true;
}

static bool fold_known_ints(const OwNode *node)
{
    OwTensor *tensor = node->n_out == 1 ? ow_fold_known_ints(&node->out[0]->fact) : NULL;
    if (tensor)
        replace_with_constant(node->out[0], tensor, NULL);
    return tensor != NULL;
}

/* Reads the sizes elsewhere, so that asking for a value's shape does not keep it alive. */
static bool answer_shape(const OwNode *node)
{
    OwValue *operand = node->in[0], *sizes = NULL;
    const OwFact *fact = &node->out[0]->fact;
    const size_t first_new = node->graph->model->n_nodes;
    if (fact->n_ints >= 0 && ow_sizes_have_other_source(operand, fact->ints, fact->n_ints))
        sizes = ow_build_sizes(node->graph, fact->ints, fact->n_ints, &operand, 1);
    if (sizes && node->op->id == OW_OP_SIZE)
        sizes = ow_graph_add_op(node->graph, OW_OP_SQUEEZE, &sizes, 1, NULL, NULL);
    for (OwNode *made = node->graph->last; made->id >= first_new; made = made->previous)
        made->tag = node->tag;
    if (sizes)
        replace(node->out[0], sizes);
    else if (ow_value_is_op(operand, OW_OP_SPARSE_TO_DENSE))
        ow_node_set_input(node->out[0]->producer, 0, operand->producer->in[0]);
    return sizes != NULL;
}

static bool inline_taken_branch(const OwNode *node)
{
    const OwFact *condition = &node->in[0]->fact;
    if (condition->n_ints != 1 || !ow_dim_is_number(condition->ints[0]))
        return false;
    OwGraph *branch = node->graphs[condition->ints[0] ? 0 : 1];
    while (branch->first)
        ow_node_move(branch->first, node->graph);
    for (size_t i = 0; i < node->n_out; i++)
        replace(node->out[i], branch->results->in[i]);
    return true;
}

static bool leave_loop(OwNode *node)
{
    const OwNode *owner = node->graph->owner;
    if (!owner || owner->op->id != OW_OP_LOOP || !(node->op->traits & OW_TRAIT_TOTAL))
        return false;
    for (size_t i = 0; i < node->n_in; i++)
        if (node->in[i] && node->in[i]->graph == node->graph)
            return false;
    ow_node_move(node, node->graph->parent);
    return true;
}

static uint32_t hash_node(const OwNode *node)
{
    uint32_t hash = ow_hash_mix(g_str_hash(node->op->name), node->n_out);
    for (size_t i = 0; i < node->n_in; i++)
        hash = ow_hash_mix(hash, node->in[i] ? node->in[i]->id + 1 : 0);
    return ow_hash_mix(hash, ow_attrs_hash(&node->attrs));
}

static bool are_identical(const OwNode *a, const OwNode *b)
{
    if (a->op != b->op || a->n_in != b->n_in || a->n_out != b->n_out)
        return false;
    for (size_t i = 0; i < a->n_in; i++)
        if (a->in[i] != b->in[i])
            return false;
    return ow_attrs_equal(&a->attrs, &b->attrs);
}

static void merge_into(OwSettler *settler, OwNode *node, OwNode *kept)
{
    kept->tag = kept->tag ? kept->tag : node->tag;
    NodeState *state = state_of(settler, kept);
    state->position = MIN(state->position, state_of(settler, node)->position);
    for (size_t i = 0; i < node->n_out; i++)
        replace(node->out[i], kept->out[i]);
    ow_node_remove(node);
}

/* Merges two identical nodes into the one that both places see, or the older. Returns whether
 * `node` is the one that went. */
static bool merge_pair(OwSettler *settler, OwNode *node, OwNode *twin)
{
    if (!twin || twin == node || twin->removed || !are_identical(twin, node))
        return false;
    if (node->graph == twin->graph ? twin->id < node->id
                                   : ow_graph_is_within(node->graph, twin->graph)) {
        merge_into(settler, node, twin);
        return true;
    }
    if (ow_graph_is_within(twin->graph, node->graph))
        merge_into(settler, twin, node);
    return false;
}

/* Returns whether the node went. An opaque node may be random, so it stays. */
static bool merge_identical(OwSettler *settler, OwNode *node)
{
    enum { MOST_SCANNED = 32 };
    if (node->n_graphs > 0 || !node->op->infer)
        return false;
    /* A twin reads the same values, and most values have a reader or two. */
    const OwValue *least_read = NULL;
    for (size_t i = 0; i < node->n_in; i++)
        if (node->in[i] && (!least_read || node->in[i]->n_uses < least_read->n_uses))
            least_read = node->in[i];
    if (least_read && least_read->n_uses <= MOST_SCANNED) {
        OwNode *readers[MOST_SCANNED];
        size_t count = 0;
        for (const OwUse *use = least_read->uses; use; use = use->next)
            readers[count++] = use->node;
        while (count > 0)
            if (merge_pair(settler, node, readers[--count]))
                return true;
        return false;
    }
    void *key = GUINT_TO_POINTER(state_of(settler, node)->hash);
    if (merge_pair(settler, node, g_hash_table_lookup(settler->by_hash, key)))
        return true;
    g_hash_table_insert(settler->by_hash, key, node);
    return false;
}

/* Returns whether the node went, or moved and so is in the journal again. */
static bool simplify_node(OwSettler *settler, OwNode *node)
{
    switch (node->op->id) {
    case OW_OP_CONSTANT:
        return merge_identical(settler, node);
    case OW_OP_IDENTITY:
        replace(node->out[0], node->in[0]);
        return true;
    case OW_OP_IF:
        return inline_taken_branch(node);
    case OW_OP_SHAPE:
    case OW_OP_SIZE:
        return fold_known_ints(node) || answer_shape(node) || merge_identical(settler, node);
    default:
        return fold_known_ints(node) || fold_node(settler->folder, node) || leave_loop(node) ||
               merge_identical(settler, node);
    }
}

static bool settle(OwSettler *settler, OwNode *node, OwError **error)
{
    const bool is_return = node == node->graph->results;
    if (!is_return && !ow_node_is_read(node)) {
        ow_node_remove(node);
        return true;
    }
    /* Nothing follows the model's results, however many they are. */
    if (is_return && !node->graph->owner)
        return true;
    restore_order(settler, node);
    if (is_return) {
        enqueue_altered(settler, node->graph->owner);
        return true;
    }
    /* A node of a nested graph may never run, so that it does not fit is no error yet. */
    bool changed = false;
    const bool fits = ow_node_infer(node, &changed, node->graph->parent ? NULL : error);
    if (!fits && !node->graph->parent)
        return false;
    if (changed)
        enqueue_readers(settler, node);

    NodeState *state = state_of(settler, node);
    const uint32_t hash = hash_node(node);
    state->altered |= changed || hash != state->hash;
    state->hash = hash;
    state->fits = fits;
    if (fits && settler->simplify && simplify_node(settler, node))
        return true;
    const bool altered = state->altered;
    state->altered = false;
    settler->settled(node, altered, settler->data);
    return true;
}

bool ow_settler_run(OwSettler *settler, uint32_t position, OwError **error)
{
    drain_journal(settler, position);
    for (OwQueueEntry entry; ow_queue_pop(&settler->queue, &entry);) {
        ow_node_prefetch_following(entry.node);
        state_of(settler, entry.node)->waiting = false;
        if ((!entry.node->removed && !settle(settler, entry.node, error)) ||
            !ow_folder_go_on(settler->folder, error))
            return false;
        drain_journal(settler, entry.position);
    }
    return true;
}
