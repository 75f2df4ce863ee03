/* Finding the weights of a result, and those of the original that they stem from. */
#include "api/cost.h"
#include "api/labels.h"
#include "api/report.h"

static bool is_product(const OwNode *node)
{
    return (node->op->traits & OW_TRAIT_PRODUCT) || ow_op_is_sparse_product(node->op);
}

/* The sparse constant among a node's inputs, else the weight among a product's factors. */
static const OwValue *find_weight(const OwNode *node)
{
    const bool product = is_product(node);
    const OwValue *found = NULL;
    for (size_t i = 0; i < node->n_in; i++) {
        const OwValue *weight = ow_value_find_weight(node->in[i]);
        if (!weight)
            continue;
        if (ow_type_is_sparse(&weight->fact.type) && (product || weight == node->in[i]))
            return weight;
        if (product && i < 2 && weight->fact.type.rank >= 2)
            found = weight;
    }
    return found;
}

/* A rule that rewrites a product together with its bias has the addition as its root. */
static const OwNode *find_product(const OwNode *root)
{
    if (!root || find_weight(root))
        return root;
    for (size_t i = 0; i < root->n_in; i++) {
        const OwNode *producer = root->in[i] ? root->in[i]->producer : NULL;
        if (producer && is_product(producer) && find_weight(producer))
            return producer;
    }
    return NULL;
}

/* From the name of a weight of the original to the first product that reads it. */
static GHashTable *index_products(const OwModel *model)
{
    GHashTable *products = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    for (size_t i = nodes->len; i-- > 0;) {
        const OwValue *weight = is_product(nodes->pdata[i]) ? find_weight(nodes->pdata[i]) : NULL;
        if (weight && weight->name)
            g_hash_table_insert(products, (char *)weight->name, nodes->pdata[i]);
    }
    return products;
}

/* All that a rule emits stems from its root, even where it rebuilds several layers. But a constant
 * keeps the name of the one that it is computed from. */
static const OwNode *find_source(const OwReport *report, GHashTable *products, const OwNode *node)
{
    const OwNode *source = find_product(ow_history_get_source(report->history, node));
    const char *name = find_weight(node)->name;
    if (!name || (source && g_strcmp0(find_weight(source)->name, name) == 0))
        return source;
    const OwNode *namesake = g_hash_table_lookup(products, name);
    return namesake ? namesake : source;
}

static void clear_layer(void *layer)
{
    g_ptr_array_unref(((OwLayer *)layer)->guests);
}

static void add_guests(const OwReport *report, GArray *layers)
{
    g_autoptr(GHashTable) by_root = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < layers->len; i++) {
        OwLayer *layer = &g_array_index(layers, OwLayer, i);
        if (layer->source)
            g_hash_table_insert(by_root,
                                (void *)ow_history_get_source(report->history, layer->node), layer);
    }
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(report->before);
    for (size_t i = 0; i < nodes->len; i++) {
        OwLayer *layer =
            g_hash_table_lookup(by_root, ow_history_get_host(report->history, nodes->pdata[i]));
        const OwNode *guest = layer ? find_product(nodes->pdata[i]) : NULL;
        if (guest)
            g_ptr_array_add(layer->guests, (void *)find_weight(guest));
    }
}

GArray *ow_report_list_layers(const OwReport *report)
{
    GArray *layers = g_array_new(FALSE, FALSE, sizeof(OwLayer));
    g_array_set_clear_func(layers, clear_layer);
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(report->after);
    g_autoptr(GHashTable) products = index_products(report->before);
    g_autofree bool *listed = g_new0(bool, report->after->n_values + 1);
    /* A sparse weight that no product reads is listed once, by any reader, after the others. */
    for (int multiplies = 1; multiplies >= 0; multiplies--) {
        for (size_t i = 0; i < nodes->len; i++) {
            const OwNode *node = nodes->pdata[i];
            const OwValue *weight = find_weight(node);
            if (!weight || is_product(node) != multiplies || (!multiplies && listed[weight->id]))
                continue;
            listed[weight->id] = true;
            const OwNode *source = find_source(report, products, node);
            const OwLayer layer = {node, source, weight, source ? find_weight(source) : NULL,
                                   g_ptr_array_new()};
            g_array_append_val(layers, layer);
        }
    }
    add_guests(report, layers);
    return layers;
}
