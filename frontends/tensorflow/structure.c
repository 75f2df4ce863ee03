/* Finding the branches and loops in TensorFlow 1's dataflow form of them.
 *
 * A branch reads each outer value through a Switch, which passes it on to one side only, and a
 * Merge gives whichever side's result exists. A loop's variable is a Merge of an Enter and a
 * NextIteration; a Switch on the LoopCond sends it to the body, or to an Exit. */
#include "frontends/tensorflow/reader.h"

#include <string.h>

typedef struct Visit {
    TfNode *node;
    guint next;
} Visit;

static TfNode *next_source(const TfWalk *walk, Visit *visit)
{
    const TfNode *node = visit->node;
    const guint i = visit->next++;
    if (i < node->in->len)
        return ow_tf_input(node, i)->node;
    return walk->follows_order && i - node->in->len < node->after->len
               ? g_array_index(node->after, TfEdge, i - node->in->len).node
               : NULL;
}

/* `states` takes a node to itself while it is on the stack, and to NULL after that. */
static bool enter(const TfWalk *walk, TfNode *node, GArray *stack, GHashTable *states,
                  OwError **error)
{
    void *state = NULL;
    if (g_hash_table_lookup_extended(states, node, NULL, &state))
        return !state || ow_fail(error, OW_ERROR_MODEL, "node '%s' is in a cycle that is no loop",
                                 node->name);
    const TfStep step = walk->meet ? walk->meet(node, walk->data, error) : TF_ENTER;
    g_hash_table_insert(states, node, step == TF_ENTER ? node : NULL);
    if (step == TF_ENTER)
        g_array_append_val(stack, ((Visit){node, 0}));
    return step != TF_STOP;
}

bool ow_tf_walk(const TfWalk *walk, const TfEdge *roots, size_t count, OwError **error)
{
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(Visit));
    g_autoptr(GHashTable) states = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count || stack->len > 0;) {
        Visit *top = stack->len > 0 ? &g_array_index(stack, Visit, stack->len - 1) : NULL;
        TfNode *source = top ? next_source(walk, top) : roots[i++].node;
        if (source) {
            if (!enter(walk, source, stack, states, error))
                return false;
        } else if (top) {
            if (!walk->leave(top->node, walk->data, error))
                return false;
            g_hash_table_insert(states, top->node, NULL);
            g_array_set_size(stack, stack->len - 1);
        }
    }
    return true;
}

/* Each has a twin for reference variables. */
static bool is_flow(const TfNode *node, const char *op, guint n_inputs)
{
    return node->in->len == n_inputs &&
           g_str_equal(node->op + (g_str_has_prefix(node->op, "Ref") ? strlen("Ref") : 0), op);
}

/* Loops */

typedef struct Loops {
    TfBody *body;
    GHashTable *by_frame; /* From a frame's name to its TF_LOOP. */
    GHashTable *places;   /* From a variable to its index, plus one. */
} Loops;

static bool join_frame(const Loops *loops, TfNode *enter, OwError **error)
{
    OwMessage value;
    if (!ow_tf_open_attr(enter, "frame_name", &value, error))
        return false;
    g_autofree char *frame = ow_message_dup_text(&value, ATTR_STRING, error);
    if (!frame)
        return false;
    TfNode *loop = g_hash_table_lookup(loops->by_frame, frame);
    if (!loop) {
        loop = ow_tf_add_node(loops->body, enter->name, "While", TF_LOOP);
        g_hash_table_insert(loops->by_frame, g_steal_pointer(&frame), loop);
    }
    enter->kind = TF_FORWARD;
    enter->loop = loop;
    return true;
}

/* The loop's `after` gathers the next values, which then join its inputs. */
static void add_variable(const Loops *loops, TfNode *merge)
{
    const bool swapped = !ow_tf_input(merge, 0)->node->loop;
    const TfEdge first = *ow_tf_input(merge, swapped), next = *ow_tf_input(merge, !swapped);
    TfNode *loop = first.node->loop;
    if (!loop || !is_flow(next.node, "NextIteration", 1))
        return;
    next.node->kind = TF_FORWARD;
    merge->kind = TF_ARGUMENT;
    g_array_set_size(merge->in, 1);
    *ow_tf_input(merge, 0) = first;
    g_array_append_val(loop->in, ((TfEdge){merge, 0}));
    g_array_append_val(loop->after, next);
    loop->n_out = loop->in->len;
    g_hash_table_insert(loops->places, merge, GUINT_TO_POINTER(loop->in->len));
}

/* Both sides of the Switch are the variable, and its Exit is one of the loop's results. */
static void add_exit(const Loops *loops, TfNode *exit)
{
    const TfNode *gate = ow_tf_input(exit, 0)->node;
    if (!is_flow(gate, "Switch", 2) || gate->kind != TF_FORWARD)
        return;
    const TfNode *variable = ow_tf_input(gate, 0)->node;
    const size_t place = GPOINTER_TO_UINT(g_hash_table_lookup(loops->places, variable));
    if (place == 0)
        return;
    TfNode *loop = ow_tf_input(variable, 0)->node->loop;
    if (loop->after->len > 0) {
        g_array_prepend_val(loop->in, *ow_tf_input(gate, 1));
        g_array_append_vals(loop->in, loop->after->data, loop->after->len);
        g_array_set_size(loop->after, 0);
    }
    exit->op = "Identity";
    *ow_tf_input(exit, 0) = (TfEdge){loop, place - 1};
    g_array_set_size(exit->after, 0);
}

bool ow_tf_find_loops(TfBody *body, OwError **error)
{
    g_autoptr(GHashTable) by_frame = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    const Loops loops = {body, by_frame, places};
    const guint count = body->nodes->len;
    for (guint i = 0; i < count; i++) {
        TfNode *node = body->nodes->pdata[i];
        if (is_flow(node, "Enter", 1) && !join_frame(&loops, node, error))
            return false;
        if (is_flow(node, "Switch", 2))
            node->kind =
                is_flow(ow_tf_input(node, 1)->node, "LoopCond", 1) ? TF_FORWARD : TF_SWITCH;
        else if (is_flow(node, "Merge", 2))
            node->kind = TF_MERGE;
        else if (is_flow(node, "LoopCond", 1))
            node->kind = TF_FORWARD;
    }
    for (guint i = 0; i < count; i++)
        if (((TfNode *)body->nodes->pdata[i])->kind == TF_MERGE)
            add_variable(&loops, body->nodes->pdata[i]);
    for (guint i = 0; i < count; i++)
        if (is_flow(body->nodes->pdata[i], "Exit", 1))
            add_exit(&loops, body->nodes->pdata[i]);
    return true;
}

/* Regions */

static guint hash_region(const void *data)
{
    const TfRegion *region = data;
    return g_direct_hash(region->parent) ^ g_direct_hash(region->predicate.node) ^
           g_direct_hash(region->loop) ^ region->side;
}

static gboolean regions_equal(const void *first, const void *second)
{
    const TfRegion *a = first, *b = second;
    return a->parent == b->parent && a->predicate.node == b->predicate.node &&
           a->predicate.index == b->predicate.index && a->side == b->side && a->loop == b->loop;
}

static int depth_of(const TfRegion *region)
{
    return region ? region->depth : 0;
}

static const TfRegion *get_region(const TfBody *body, TfRegion wanted)
{
    wanted.depth = depth_of(wanted.parent) + 1;
    if (!g_hash_table_contains(body->regions, &wanted))
        g_hash_table_add(body->regions, g_memdup2(&wanted, sizeof wanted));
    return g_hash_table_lookup(body->regions, &wanted);
}

static const TfRegion *region_of(TfEdge edge)
{
    return edge.node->kind == TF_SWITCH ? edge.node->sides[edge.index != 0] : edge.node->region;
}

bool ow_tf_region_is_within(const TfRegion *region, const TfRegion *outer)
{
    while (depth_of(region) > depth_of(outer))
        region = region->parent;
    return region == outer;
}

/* False unless one of the two lies in the other. */
static bool narrow(const TfRegion **region, const TfRegion *other)
{
    if (ow_tf_region_is_within(other, *region))
        *region = other;
    return ow_tf_region_is_within(*region, other);
}

static bool place_by_sources(TfNode *node)
{
    bool nested = true;
    for (guint i = 0; i < node->in->len; i++)
        nested &= narrow(&node->region, region_of(*ow_tf_input(node, i)));
    for (guint i = 0; i < node->after->len; i++)
        nested &= narrow(&node->region, g_array_index(node->after, TfEdge, i).node->region);
    return nested;
}

static bool place_merge(TfNode *merge)
{
    const TfRegion *a = region_of(*ow_tf_input(merge, 0)), *b = region_of(*ow_tf_input(merge, 1));
    if (!a || !b || a->loop || b->loop)
        return false;
    TfRegion opposite = *a;
    opposite.side = !a->side;
    merge->region = a->parent;
    merge->sides[a->side] = a;
    merge->sides[b->side] = b;
    merge->level++;
    return regions_equal(&opposite, b);
}

static bool place(const TfBody *body, TfNode *node)
{
    if (node->kind == TF_MERGE)
        return place_merge(node);
    if (node->kind == TF_LOOP) {
        node->region = node->sides[0] ? node->sides[0]->parent : NULL;
        return node->sides[0] != NULL;
    }
    if (!place_by_sources(node))
        return false;
    if (node->loop && !node->loop->sides[0])
        node->loop->sides[0] =
            get_region(body, (TfRegion){.parent = node->region, .loop = node->loop});
    if (node->loop)
        return narrow(&node->region, node->loop->sides[0]);
    for (int side = 0; side < 2 && node->kind == TF_SWITCH; side++)
        node->sides[side] =
            get_region(body, (TfRegion){.parent = node->region,
                                        .predicate = ow_tf_skip_identities(*ow_tf_input(node, 1)),
                                        .side = side});
    return true;
}

static bool changes_variable(const char *op)
{
    static const char *const prefixes[] = {"Assign",         "ResourceScatter", "ResourceApply",
                                           "ResourceSparse", "ResourceStrided", "Apply",
                                           "SparseApply",    "ScatterAdd",      "ScatterSub",
                                           "ScatterUpdate",  "ScatterNdUpdate", "ScatterNdAdd"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(op, prefixes[i]))
            return true;
    return false;
}

static void inherit(TfNode *node, const GArray *edges)
{
    for (guint i = 0; i < edges->len; i++) {
        const TfNode *source = g_array_index(edges, TfEdge, i).node;
        node->level = MAX(node->level, source->level);
        node->writer = node->writer ? node->writer : source->writer;
    }
}

typedef struct Branches {
    TfBody *body;
    GPtrArray *merges;
} Branches;

static bool leave_node(TfNode *node, void *data, OwError **error)
{
    const Branches *branches = data;
    node->writer = changes_variable(node->op) ? node->op : NULL;
    inherit(node, node->in);
    inherit(node, node->after);
    if (!place(branches->body, node)) {
        node->kind = TF_UNSTRUCTURED;
        node->region = NULL;
        g_array_set_size(node->in, 0);
    }
    if (node->kind == TF_MERGE)
        g_ptr_array_add(branches->merges, node);
    return depth_of(node->region) < OW_MAX_NESTING ||
           ow_fail(error, OW_ERROR_LIMIT, "node '%s' lies in more than %d branches and loops",
                   node->name, OW_MAX_NESTING);
}

static guint hash_merge(const void *data)
{
    const TfNode *merge = data;
    return g_direct_hash(merge->sides[0]) ^ (guint)merge->level;
}

static gboolean merges_fit(const void *first, const void *second)
{
    const TfNode *a = first, *b = second;
    return a->sides[0] == b->sides[0] && a->level == b->level;
}

/* Merges on one predicate share an If only at one level, where none can depend on another. */
static void gather_merges(TfBody *body, const GPtrArray *merges)
{
    g_autoptr(GHashTable) ifs = g_hash_table_new(hash_merge, merges_fit);
    for (guint i = 0; i < merges->len; i++) {
        TfNode *merge = merges->pdata[i], *choice = g_hash_table_lookup(ifs, merge);
        if (!choice) {
            choice = ow_tf_add_node(body, merge->name, "If", TF_IF);
            choice->region = merge->region;
            choice->n_out = 0;
            memcpy(choice->sides, merge->sides, sizeof choice->sides);
            g_array_append_val(choice->in, merge->sides[0]->predicate);
            g_hash_table_insert(ifs, merge, choice);
        }
        const bool first = region_of(*ow_tf_input(merge, 0))->side;
        g_array_insert_val(choice->in, (guint)choice->n_out + 1, *ow_tf_input(merge, !first));
        g_array_append_val(choice->in, *ow_tf_input(merge, first));
        g_array_set_size(merge->in, 1);
        *ow_tf_input(merge, 0) = (TfEdge){choice, choice->n_out++};
        merge->kind = TF_OPERATOR;
        merge->op = "Identity";
    }
}

bool ow_tf_find_branches(TfBody *body, const TfEdge *roots, size_t count, OwError **error)
{
    g_autoptr(GPtrArray) merges = g_ptr_array_new();
    Branches branches = {body, merges};
    const TfWalk walk = {.leave = leave_node, .data = &branches, .follows_order = true};
    g_assert(!body->regions);
    body->regions = g_hash_table_new_full(hash_region, regions_equal, g_free, NULL);
    if (!ow_tf_walk(&walk, roots, count, error))
        return false;
    gather_merges(body, merges);
    return true;
}
