/* A model's lifetime, and what it holds besides graphs: names, foreign operators, outputs. */
#include "ir/graph_private.h"

#include <limits.h>

typedef struct Kept {
    void *data;
    GDestroyNotify destroy;
} Kept;

/* The names and other things that a model's nodes point to. A clone adds to a store of its own, so
 * that what it needed goes with it, and threads may clone one model at once. */
typedef struct OwStore {
    struct OwStore *inherited; /* That of the model that was cloned, or NULL. */
    GStringChunk *texts;
    GArray *kept;
} OwStore;

static OwStore *store_new(OwStore *inherited)
{
    OwStore *store = g_atomic_rc_box_new(OwStore);
    store->inherited = inherited ? g_atomic_rc_box_acquire(inherited) : NULL;
    store->texts = g_string_chunk_new(4096);
    store->kept = g_array_new(FALSE, FALSE, sizeof(Kept));
    return store;
}

static void store_clear(void *data)
{
    OwStore *store = data;
    for (guint i = store->kept->len; i-- > 0;) {
        const Kept *kept = &g_array_index(store->kept, Kept, i);
        kept->destroy(kept->data);
    }
    g_array_unref(store->kept);
    g_string_chunk_free(store->texts);
    if (store->inherited)
        g_atomic_rc_box_release_full(store->inherited, store_clear);
}

OwModel *ow_model_new_bare(const OwModel *relative)
{
    OwModel *model = g_new0(OwModel, 1);
    OwModelPrivate *part = model->private_part = g_new0(OwModelPrivate, 1);
    model->symbols = relative ? ow_symbols_ref(relative->symbols) : ow_symbols_new();
    model->output_names = g_ptr_array_new();
    part->store = store_new(relative ? relative->private_part->store : NULL);
    part->ops = g_hash_table_new(g_str_hash, g_str_equal);
    part->graphs = g_ptr_array_new_with_free_func((GDestroyNotify)ow_graph_free);
    part->slabs = g_ptr_array_new_with_free_func(g_aligned_free);
    return model;
}

OwModel *ow_model_new(void)
{
    OwModel *model = ow_model_new_bare(NULL);
    model->graph = ow_graph_make(model, NULL);
    return model;
}

void ow_model_free(OwModel *model)
{
    if (!model)
        return;
    OwModelPrivate *part = model->private_part;
    g_ptr_array_unref(part->graphs);
    g_ptr_array_unref(part->slabs);
    g_hash_table_unref(part->ops);
    g_atomic_rc_box_release_full(part->store, store_clear);
    g_free(part);
    g_ptr_array_unref(model->output_names);
    ow_attrs_clear(&model->metadata);
    ow_symbols_unref(model->symbols);
    g_free(model);
}

const char *ow_model_intern(OwModel *model, const char *text)
{
    return text ? g_string_chunk_insert(model->private_part->store->texts, text) : NULL;
}

void ow_model_keep(OwModel *model, void *data, GDestroyNotify destroy)
{
    const Kept kept = {data, destroy};
    g_array_append_val(model->private_part->store->kept, kept);
}

void *ow_model_alloc(OwModel *model, size_t size)
{
    void *memory = g_malloc0(size);
    ow_model_keep(model, memory, g_free);
    return memory;
}

const OwOp *ow_model_get_op(OwModel *model, const char *name)
{
    const OwOp *known = g_hash_table_lookup(model->private_part->ops, name);
    if (known || (known = ow_op_find(name)))
        return known;
    OwOp *op = ow_model_alloc(model, sizeof *op);
    *op = (OwOp){.id = OW_OP_FOREIGN, .name = ow_model_intern(model, name), .max_outputs = INT_MAX};
    g_hash_table_insert(model->private_part->ops, (char *)op->name, op);
    return op;
}

bool ow_model_declare_op(OwModel *model, const OwOp *op, OwError **error)
{
    if (ow_op_find(op->name))
        return ow_fail(error, OW_ERROR_ARGUMENT,
                       "%s is a built-in operator; give yours a name with a domain", op->name);
    const OwOp *before = g_hash_table_lookup(model->private_part->ops, op->name);
    g_hash_table_replace(model->private_part->ops, (char *)op->name, (OwOp *)op);
    if (!before || before == op)
        return true;
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    for (guint i = 0; i < nodes->len; i++) {
        OwNode *node = nodes->pdata[i];
        if (node->op != before)
            continue;
        node->op = op;
        if (!ow_op_check_counts(op, node->n_in, node->n_out, error) ||
            !ow_op_complete_attrs(op, &node->attrs, error)) {
            g_autofree char *place = ow_node_describe(node);
            g_prefix_error(error, "%s does not fit its operator's declaration: ", place);
            return false;
        }
    }
    return true;
}

void ow_model_add_output(OwModel *model, const char *name, OwValue *value)
{
    ow_graph_add_result(model->graph, value);
    g_ptr_array_add(model->output_names, (char *)ow_model_intern(model, name));
}

void ow_model_clear_outputs(OwModel *model)
{
    ow_graph_set_results(model->graph, NULL, 0);
    g_ptr_array_set_size(model->output_names, 0);
}

static void list_graph(const OwGraph *graph, GPtrArray *nodes)
{
    for (OwNode *node = graph->first; node; node = node->next) {
        for (size_t i = 0; i < node->n_graphs; i++)
            list_graph(node->graphs[i], nodes);
        g_ptr_array_add(nodes, node);
    }
}

GPtrArray *ow_model_list_nodes(const OwModel *model)
{
    GPtrArray *nodes = g_ptr_array_new();
    list_graph(model->graph, nodes);
    return nodes;
}
