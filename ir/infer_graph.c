/* Inference over a graph: what is known of each value only grows, and control flow joins types. */
#include "ir/graph_private.h"

#include <string.h>

/* Seeking the best types of a loop takes a few passes over its body, which multiply when loops
 * nest. Deeper than this, one pass takes every carried size as variable. */
enum { MAX_SEARCHED_DEPTH = 4 };

/* Each size of each value has its own symbol, so inferring twice gives the same type. */
static void name_unknown_sizes(const OwValue *value, OwFact *fact)
{
    OwSymbols *symbols = value->graph->model->symbols;
    const size_t key = (value->id + 1) * (OW_MAX_RANK + 1);
    for (int i = 0; i < fact->type.rank; i++)
        if (fact->type.dims[i] == OW_DIM_UNKNOWN)
            fact->type.dims[i] = ow_dim_keyed(symbols, key + i);
    if (ow_type_is_sparse(&fact->type) && fact->stored == OW_DIM_UNKNOWN)
        fact->stored = ow_dim_keyed(symbols, key + OW_MAX_RANK);
}

void ow_value_set_type(OwValue *value, const OwType *type)
{
    ow_fact_init(&value->fact, type);
    name_unknown_sizes(value, &value->fact);
}

/* Of two descriptions of one size, `first`, unless `second` tells more. */
static OwDim best_dim(const OwSymbols *symbols, OwDim first, OwDim second)
{
    if (first == second || ow_dim_is_number(first))
        return first;
    if (first == OW_DIM_UNKNOWN || ow_dim_is_number(second))
        return second;
    return !ow_dim_is_explicit(symbols, first) && ow_dim_is_explicit(symbols, second) ? second
                                                                                      : first;
}

static void complete_type(const OwSymbols *symbols, OwType *type, const OwType *other)
{
    if (!ow_types_agree(type, other))
        return;
    if (type->dtype == OW_DTYPE_UNKNOWN)
        type->dtype = other->dtype;
    for (int i = 0; i < other->rank; i++)
        type->dims[i] =
            type->rank < 0 ? other->dims[i] : best_dim(symbols, type->dims[i], other->dims[i]);
    type->rank = MAX(type->rank, other->rank);
}

void ow_value_refine(OwValue *value, const OwType *type)
{
    complete_type(value->graph->model->symbols, &value->fact.type, type);
}

/* Returns whether that told anything new. */
static bool learn(OwValue *value, OwFact *fact)
{
    OwFact *known = &value->fact;
    complete_type(value->graph->model->symbols, &fact->type, &known->type);
    name_unknown_sizes(value, fact);
    /* Only a Constant's tensor is known to last, so only it is recorded. */
    fact->constant = known->constant;
    const size_t ints_size = MAX(fact->n_ints, 0) * sizeof *fact->ints;
    if (ow_types_equal(&fact->type, &known->type) && fact->stored == known->stored &&
        fact->n_ints == known->n_ints && memcmp(fact->ints, known->ints, ints_size) == 0)
        return false;
    *known = *fact;
    return true;
}

static bool infer_plain(const OwNode *node, OwFact *out, OwError **error)
{
    const OwFact *few[8];
    g_autofree const OwFact **many =
        node->n_in > G_N_ELEMENTS(few) ? g_new(const OwFact *, node->n_in) : NULL;
    const OwFact **in = many ? many : few;
    for (size_t i = 0; i < node->n_in; i++)
        in[i] = node->in[i] ? &node->in[i]->fact : NULL;
    const OwInfer infer = {
        node->op, &node->attrs, node->graph->model->symbols, node->n_in, node->n_out, in, out};
    return ow_infer(&infer, error);
}

static bool is_opaque(const OwNode *node)
{
    return node->op->id == OW_OP_FOREIGN && !node->op->infer;
}

static void journal_readers(const OwValue *value)
{
    for (const OwUse *use = value->uses; use; use = use->next)
        ow_node_journal(use->node);
}

/* Infers the nodes of `graph` that are among `live`. */
static bool infer_nodes(const OwGraph *graph, const GPtrArray *live, OwError **error)
{
    for (guint i = 0; i < live->len; i++) {
        OwNode *node = live->pdata[i];
        bool changed = false;
        if (node->graph != graph)
            continue;
        if (!ow_node_infer(node, &changed, graph->parent ? NULL : error) && !graph->parent)
            return false;
        for (size_t j = 0; changed && j < node->n_out; j++)
            journal_readers(node->out[j]);
    }
    return true;
}

static bool infer_graph(const OwGraph *graph, OwError **error)
{
    g_autoptr(GPtrArray) live = ow_graph_list_live(graph, error);
    return live && infer_nodes(graph, live, error);
}

static bool infer_nested(const OwNode *node, OwError **error)
{
    for (size_t i = 0; i < node->n_graphs; i++)
        if (!infer_graph(node->graphs[i], error))
            return false;
    return true;
}

static bool same_storage(OwType a, OwType b)
{
    a.dtype = b.dtype;
    a.rank = b.rank = 0;
    return ow_types_equal(&a, &b);
}

/* Widens `type` so that it covers `other` too. False if no one type can. */
static bool join_types(OwType *type, const OwType *other)
{
    if (type->dtype == OW_DTYPE_UNKNOWN)
        type->dtype = other->dtype;
    if (type->rank != other->rank)
        type->rank = OW_RANK_UNKNOWN;
    for (int i = 0; i < type->rank; i++)
        if (type->dims[i] != other->dims[i])
            type->dims[i] = OW_DIM_UNKNOWN;
    return (other->dtype == OW_DTYPE_UNKNOWN || other->dtype == type->dtype) &&
           same_storage(*type, *other);
}

static bool fail_join(const OwNode *node, const char *what, size_t index, const OwType *a,
                      const OwType *b, OwError **error)
{
    g_autofree char *first = ow_type_to_string(node->graph->model->symbols, a);
    g_autofree char *second = ow_type_to_string(node->graph->model->symbols, b);
    return ow_fail(error, OW_ERROR_MODEL, "its %s %zu is both %s and %s", what, index + 1, first,
                   second);
}

static bool infer_if(const OwNode *node, OwFact *out, OwError **error)
{
    if (!infer_nested(node, error))
        return false;
    for (size_t i = 0; i < node->n_out; i++) {
        const OwType *first = &node->graphs[0]->results->in[i]->fact.type;
        const OwType *second = &node->graphs[1]->results->in[i]->fact.type;
        out[i].type = *first;
        if (!join_types(&out[i].type, second))
            return fail_join(node, "result", i, first, second, error);
    }
    return true;
}

static void forget_types(const GPtrArray *nodes)
{
    for (guint i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        for (size_t j = 0; j < node->n_out && !is_opaque(node); j++)
            ow_fact_init(&node->out[j]->fact, NULL);
    }
}

/* Widens the type of each carried argument to cover what the body gives for it. A result whose rank
 * is unknown is taken to keep the argument's, or no rule could lower the foreign operators that
 * hide it; the runtime checks that. */
static bool widen_carried(const OwNode *node, bool *widened, OwError **error)
{
    const OwGraph *body = node->graphs[0];
    *widened = false;
    for (size_t i = 2; i < body->arguments->len; i++) {
        OwValue *argument = body->arguments->pdata[i];
        const OwType before = argument->fact.type;
        OwType next = body->results->in[i - 1]->fact.type, joined = before;
        if (next.rank < 0) {
            const OwDtype dtype = next.dtype;
            next = before;
            next.dtype = dtype;
            for (int axis = 0; axis < next.rank; axis++)
                next.dims[axis] = OW_DIM_UNKNOWN;
        }
        if (!join_types(&joined, &next))
            return fail_join(node, "carried value", i - 2, &before, &next, error);
        ow_value_set_type(argument, &joined);
        *widened |= !ow_types_equal(&before, &argument->fact.type);
    }
    return true;
}

/* Starts from the initial values' types, and widens them until the body keeps them. */
static bool seek_fixed_point(const OwNode *node, const GPtrArray *live, OwError **error)
{
    const OwGraph *body = node->graphs[0];
    ow_value_set_type(body->arguments->pdata[0], &(OwType){.dtype = OW_I64});
    ow_value_set_type(body->arguments->pdata[1], &(OwType){.dtype = OW_BOOL});
    for (size_t i = 2; i < body->arguments->len; i++) {
        OwType type = node->in[i]->fact.type;
        for (int axis = 0; axis < type.rank && body->depth > MAX_SEARCHED_DEPTH; axis++)
            type.dims[axis] = OW_DIM_UNKNOWN;
        ow_value_set_type(body->arguments->pdata[i], &type);
    }
    for (bool widened = true; widened;) {
        forget_types(live);
        if (!infer_nodes(body, live, error) || !widen_carried(node, &widened, error))
            return false;
    }
    return true;
}

/* The passes are kept from the journal, which only learns whether the arguments ended up new. */
static bool infer_body(const OwNode *node, OwError **error)
{
    const OwGraph *body = node->graphs[0];
    g_autoptr(GPtrArray) live = ow_graph_list_live(body, error);
    if (!live)
        return false;
    OwValue *const *arguments = (OwValue *const *)body->arguments->pdata;
    const size_t count = body->arguments->len;
    g_autofree OwType *before = g_new(OwType, count);
    for (size_t i = 0; i < count; i++)
        before[i] = arguments[i]->fact.type;

    GPtrArray *journal = g_steal_pointer(&body->model->journal);
    const bool found = seek_fixed_point(node, live, error);
    body->model->journal = journal;

    bool changed = false;
    for (size_t i = 0; i < count; i++)
        changed |= !ow_types_equal(&before[i], &arguments[i]->fact.type);
    for (guint i = 0; changed && i < live->len; i++)
        ow_node_journal(live->pdata[i]);
    return found;
}

static bool infer_loop(const OwNode *node, OwFact *out, OwError **error)
{
    const OwGraph *body = node->graphs[0];
    const size_t n_carried = body->arguments->len - 2;
    if (!infer_body(node, error))
        return false;
    for (size_t i = 0; i < n_carried; i++) {
        out[i].type = ((OwValue *)body->arguments->pdata[i + 2])->fact.type;
        join_types(&out[i].type, &node->in[i + 2]->fact.type);
    }
    for (size_t i = n_carried; i < node->n_out; i++) {
        const OwType *slice = &body->results->in[i + 1]->fact.type;
        if (slice->rank == OW_MAX_RANK || ow_type_is_sparse(slice))
            return ow_fail(error, OW_ERROR_UNSUPPORTED,
                           "can stack only dense values of a rank below %d", OW_MAX_RANK);
        out[i].type = ow_type_dense(slice->dtype, slice->rank + (slice->rank >= 0), NULL);
        for (int axis = 0; axis < slice->rank; axis++)
            if (ow_dim_is_explicit(node->graph->model->symbols, slice->dims[axis]))
                out[i].type.dims[axis + 1] = slice->dims[axis];
    }
    return true;
}

static bool infer_results(const OwNode *node, OwFact *out, OwError **error)
{
    if (!infer_plain(node, out, error) || !ow_node_check_graphs(node, error)) {
        /* The model may outlive this, and then rules and the text form rely on those types. */
        infer_nested(node, NULL);
        return false;
    }
    if (node->op->id == OW_OP_IF)
        return infer_if(node, out, error);
    if (node->op->id == OW_OP_LOOP)
        return infer_loop(node, out, error);
    return infer_nested(node, error);
}

bool ow_node_infer(OwNode *node, bool *changed, OwError **error)
{
    OwFact one;
    g_autofree OwFact *many = node->n_out > 1 ? g_new(OwFact, node->n_out) : NULL;
    OwFact *out = many ? many : &one;
    if (changed)
        *changed = false;
    if (!infer_results(node, out, error)) {
        g_autofree char *place = ow_node_describe(node);
        g_prefix_error(error, "%s: ", place);
        return false;
    }
    for (size_t i = 0; i < node->n_out && !is_opaque(node); i++)
        if (learn(node->out[i], &out[i]) && changed)
            *changed = true;
    return true;
}

bool ow_model_infer(OwModel *model, OwError **error)
{
    return infer_graph(model->graph, error);
}
