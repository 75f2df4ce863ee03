/* Choosing the weights to prune, with a reason for each that is left alone. */
#include "api/prune/choice.h"

#include "api/common.h"
#include "api/cost.h"
#include "api/labels.h"

#include <string.h>

static bool is_lookup(const OwOp *op)
{
    return op->id == OW_OP_GATHER || op->id == OW_OP_GATHER_ND || op->id == OW_OP_SPARSE_GATHER;
}

/* An embedding counts, so the attention behind one is not a model's first layer. */
static bool is_layer(const OwNode *node)
{
    const OwOp *op = node->op;
    if (is_lookup(op)) {
        const OwValue *table = ow_value_find_weight(node->in[0]);
        return table && ow_value_is_weight(table);
    }
    if (!(op->traits & OW_TRAIT_PRODUCT) && !ow_op_is_sparse_product(op) && op->id != OW_OP_RNN &&
        op->id != OW_OP_GRU && op->id != OW_OP_LSTM)
        return false;
    for (size_t i = 0; i < MIN(node->n_in, 2); i++) {
        const OwValue *factor = ow_value_find_weight(node->in[i]);
        if (factor && factor->fact.type.rank >= 2)
            return true;
    }
    return false;
}

/* Those whose results `node` reads. An argument of a body stems from all inputs of its owner. */
static void list_sources(const OwNode *node, GPtrArray *sources)
{
    for (size_t i = 0; i < node->n_graphs; i++)
        list_sources(node->graphs[i]->results, sources);
    bool reads_argument[OW_MAX_NESTING + 1] = {false};
    for (const OwNode *reader = node; reader; reader = reader->graph->owner) {
        const bool counts = reader == node || reads_argument[reader->graph->depth + 1];
        for (size_t i = 0; counts && i < reader->n_in; i++) {
            const OwValue *value = reader->in[i];
            if (value && value->producer)
                g_ptr_array_add(sources, value->producer);
            else if (value)
                reads_argument[value->graph->depth] = true;
        }
    }
}

typedef struct Place {
    bool after_layer, before_layer;
} Place;

/* By node id. */
static Place *find_places(const OwModel *model)
{
    Place *places = g_new0(Place, model->n_nodes + 1);
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    for (size_t i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        g_ptr_array_set_size(sources, 0);
        list_sources(node, sources);
        for (size_t k = 0; k < sources->len; k++) {
            const OwNode *source = sources->pdata[k];
            places[node->id].after_layer |= places[source->id].after_layer || is_layer(source);
        }
    }
    for (size_t i = nodes->len; i-- > 0;) {
        const OwNode *node = nodes->pdata[i];
        g_ptr_array_set_size(sources, 0);
        if (places[node->id].before_layer || is_layer(node))
            list_sources(node, sources);
        for (size_t k = 0; k < sources->len; k++)
            places[((const OwNode *)sources->pdata[k])->id].before_layer = true;
    }
    return places;
}

static bool is_embedding(const OwWeight *weight)
{
    for (const OwUse *use = weight->value->uses; use; use = use->next) {
        if (is_lookup(use->node->op) && ow_use_index(use) == 0)
            return true;
    }
    return false;
}

/* Exporters write a tied weight as a second tensor, and folding makes one of a transposed table. */
static bool is_copy(const OwView *copy, const OwView *table)
{
    const OwDim *dims = table->type.dims;
    if (ow_views_equal(copy, table))
        return true;
    const OwType turned = ow_type_dense(table->type.dtype, 2, (OwDim[]){dims[1], dims[0]});
    if (table->type.rank != 2 || table->type.format != OW_DENSE ||
        !ow_types_equal(&copy->type, &turned))
        return false;
    for (int64_t i = 0; i < table->count; i++) {
        if (ow_load_float(turned.dtype, table->data, i) !=
            ow_load_float(turned.dtype, copy->data, i % dims[1] * dims[0] + i / dims[1]))
            return false;
    }
    return true;
}

typedef struct Chooser {
    const OwPattern *pattern;
    const char *const *only, *const *skip;
    const Place *places;
    GPtrArray *embeddings; /* Of OwWeight. */
} Chooser;

/* Why it cannot be pruned at all. */
static char *find_obstacle(const OwWeight *weight)
{
    const OwType *type = &weight->value->fact.type;
    if (ow_type_is_sparse(type))
        return g_strdup("it is stored sparse already");
    if (!ow_dtype_is_float(type->dtype))
        return g_strdup("it is quantised or holds integers");
    if (ow_type_count(type) == 0)
        return g_strdup("it is empty");
    if (weight->products->len || is_embedding(weight))
        return NULL;
    const OwOp *reader = ow_value_get_first_reader(weight->value)->op;
    if (ow_op_is_sparse_product(reader))
        return g_strdup("it multiplies a sparse value, as an embedding does");
    return g_strdup_printf("%s reads it, which takes no sparse weight", reader->name);
}

/* Why it is pruned only if it is named in full. */
static char *find_other_role(const Chooser *chooser, const OwWeight *weight)
{
    if (is_embedding(weight))
        return g_strdup("it is an embedding");
    for (size_t i = 0; i < chooser->embeddings->len; i++) {
        if (is_copy(&ow_weight_get_tensor(weight)->view,
                    &ow_weight_get_tensor(chooser->embeddings->pdata[i])->view))
            return g_strdup("it is tied to an embedding");
    }
    for (const OwUse *use = weight->value->uses; use; use = use->next) {
        const OwOp *op = use->node->op;
        if (!(op->traits & OW_TRAIT_PRODUCT) && op->id != OW_OP_SHAPE)
            return g_strdup_printf("%s reads it too", op->name);
    }
    return NULL;
}

/* Why it is pruned only if it is named. */
static char *find_default_reason(const Chooser *chooser, OwWeight *weight)
{
    for (size_t i = 0; i < weight->products->len; i++) {
        const OwProduct *product = ow_weight_get_product(weight, i);
        const Place *place = &chooser->places[product->node->id];
        if (!place->after_layer)
            return g_strdup("it is a first layer");
        weight->left_as_last = !place->before_layer;
        if (weight->left_as_last)
            return g_strdup("it is a last layer");
        if (product->node->op->id == OW_OP_CONV && product->groups > 1 &&
            weight->value->fact.type.dims[1] == 1)
            return g_strdup("it is a depthwise convolution");
    }
    return NULL;
}

static bool fits(const char *name, const OwWeight *weight)
{
    return ow_name_matches(name, weight->label) || ow_name_matches(name, weight->value->name);
}

static bool is_named(const char *const *names, const OwWeight *weight, bool in_full)
{
    for (; names && *names; names++) {
        if (fits(*names, weight) && !(in_full && strpbrk(*names, "*?")))
            return true;
    }
    return false;
}

static char *find_reason(const Chooser *chooser, OwWeight *weight)
{
    const bool listed = chooser->only && *chooser->only;
    if (is_named(chooser->skip, weight, false))
        return g_strdup("--prune-skip names it");
    if (listed && !is_named(chooser->only, weight, false))
        return g_strdup("--prune-only does not name it");
    char *reason = find_obstacle(weight);
    if (!reason && !is_named(chooser->only, weight, true))
        reason = find_other_role(chooser, weight);
    if (!reason && !listed)
        reason = find_default_reason(chooser, weight);
    if (!reason)
        reason = ow_pattern_find_misfit(chooser->pattern, weight);
    if (!reason && !ow_view_is_finite(&ow_weight_get_tensor(weight)->view))
        reason = g_strdup("it holds NaN or infinity");
    return reason;
}

static bool check_names(const GPtrArray *weights, const char *option, const char *const *names,
                        OwError **error)
{
    g_autofree const char **labels = g_new(const char *, weights->len + 1);
    for (; names && *names; names++) {
        bool found = false;
        for (size_t i = 0; i < weights->len; i++) {
            labels[i] = ((const OwWeight *)weights->pdata[i])->label;
            found = found || fits(*names, weights->pdata[i]);
        }
        if (found)
            continue;
        const char *nearest = ow_nearest_name(*names, labels, weights->len);
        if (nearest)
            return ow_fail(error, OW_ERROR_ARGUMENT, "%s: no weight is called '%s'; is it '%s'?",
                           option, *names, nearest);
        return ow_fail(error, OW_ERROR_ARGUMENT,
                       "%s: no weight is called '%s'; 'openwork sparsify' lists them", option,
                       *names);
    }
    return true;
}

static void refuse_all(const Chooser *chooser, const GPtrArray *weights, OwError **error)
{
    enum { MAX_SHOWN = 8 };
    g_autoptr(GString) text = g_string_new(weights->len ? "" : ": the model has none");
    size_t shown = 0;
    for (size_t i = 0; i < weights->len && shown <= MAX_SHOWN; i++) {
        const OwWeight *weight = weights->pdata[i];
        if (chooser->only && *chooser->only && !is_named(chooser->only, weight, false))
            continue;
        if (shown++ < MAX_SHOWN)
            g_string_append_printf(text, "\n  %s: %s", weight->label, weight->left_because);
        else
            g_string_append(text, "\n  ...");
    }
    if (weights->len && !chooser->only)
        g_string_append(text, "\n--prune-only '*' takes the first, last and depthwise layers too");
    g_set_error(error, OW_ERROR, OW_ERROR_ARGUMENT, "there is no weight to prune%s", text->str);
}

GPtrArray *ow_choose_weights(const OwModel *model, GPtrArray *weights, const OwPattern *pattern,
                             const char *const *only, const char *const *skip, OwError **error)
{
    if (!check_names(weights, "--prune-only", only, error) ||
        !check_names(weights, "--prune-skip", skip, error))
        return NULL;
    g_autofree Place *places = find_places(model);
    g_autoptr(GPtrArray) embeddings = g_ptr_array_new(), chosen = g_ptr_array_new();
    for (size_t i = 0; i < weights->len; i++) {
        if (is_embedding(weights->pdata[i]))
            g_ptr_array_add(embeddings, weights->pdata[i]);
    }
    const Chooser chooser = {pattern, only, skip, places, embeddings};
    for (size_t i = 0; i < weights->len; i++) {
        OwWeight *weight = weights->pdata[i];
        weight->left_because = find_reason(&chooser, weight);
        if (!weight->left_because)
            g_ptr_array_add(chosen, weight);
    }
    if (chosen->len)
        return g_steal_pointer(&chosen);
    refuse_all(&chooser, weights, error);
    return NULL;
}
