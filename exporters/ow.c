/* Writes .ow and .owt files. */
#include "exporters/arrays.h"
#include "frontends/ow/layout.h"
#include "frontends/tensors/safetensors.h"
#include "ir/claims.h"
#include "ir/text.h"

#include <string.h>

/* With types, since rewriting may have left some that inference alone would not find again. */
enum { TEXT_FLAGS = OW_TEXT_VERSIONED | OW_TEXT_TYPES };

/* A tensor that the file will hold. */
typedef struct Stored {
    OwTensor *tensor;
    uint32_t contents; /* The checksum of its values. */
    char *key;
} Stored;

typedef struct Store {
    OwTextStore base; /* First. */
    GPtrArray *stored;
    GHashTable *by_contents; /* A set of Stored. */
    GHashTable *names;       /* Those that are taken, each with how often it was asked for again. */
} Store;

static const char *const suffixes[] = {"", OW_SUFFIX_VALUES, OW_SUFFIX_INDICES, OW_SUFFIX_INDPTR};

static void stored_free(void *stored)
{
    g_free(((Stored *)stored)->key);
    g_free(stored);
}

/* Masks of ones differ only in their patterns, so a few indices count too. */
static guint stored_hash(const void *key)
{
    enum { SAMPLES = 64 };
    const Stored *stored = key;
    const OwView *view = &stored->tensor->view;
    const int64_t length = ow_view_indices_length(view);
    uint32_t hash = stored->contents;
    for (int64_t i = 0; i < length; i += length / SAMPLES + 1)
        hash = ow_hash_mix(hash, (uint64_t)ow_index_get(view->indices, i));
    return hash;
}

static gboolean stored_equal(const void *a, const void *b)
{
    return ow_views_equal(&((const Stored *)a)->tensor->view, &((const Stored *)b)->tensor->view);
}

/* Takes `key` and the names that a sparse tensor's arrays would have, if all of them are free. */
static bool claim_key(Store *store, const char *key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *name = g_strconcat(key, suffixes[i], NULL);
        if (g_hash_table_contains(store->names, name))
            return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        g_hash_table_insert(store->names, g_strconcat(key, suffixes[i], NULL), NULL);
    return true;
}

static char *choose_key(Store *store, const char *name)
{
    g_autofree char *base = g_utf8_make_valid(name && *name ? name : "constant", -1);
    if (claim_key(store, base))
        return g_steal_pointer(&base);
    for (size_t n = GPOINTER_TO_SIZE(g_hash_table_lookup(store->names, base)) + 1;; n++) {
        g_autofree char *key = g_strdup_printf("%s.%zu", base, n);
        if (claim_key(store, key)) {
            g_hash_table_insert(store->names, g_steal_pointer(&base), GSIZE_TO_POINTER(n));
            return g_steal_pointer(&key);
        }
    }
}

static const char *put_tensor(OwTextStore *base, OwTensor *tensor, const char *name)
{
    Store *store = (Store *)base;
    const OwView *view = &tensor->view;
    const size_t size = (size_t)view->count * ow_dtype_size(view->type.dtype);
    const Stored wanted = {tensor, ow_checksum_contents(view->data, size), NULL};
    Stored *stored = g_hash_table_lookup(store->by_contents, &wanted);
    if (!stored) {
        stored = g_memdup2(&wanted, sizeof wanted);
        stored->key = choose_key(store, name);
        g_ptr_array_add(store->stored, stored);
        g_hash_table_add(store->by_contents, stored);
    }
    return stored->key;
}

typedef struct Contents {
    GArray *arrays;
    uint32_t checksum;
} Contents;

static void add_array(Contents *contents, const char *key, const char *suffix, OwTensor *array,
                      uint32_t checksum)
{
    ow_arrays_take(contents->arrays, key, suffix, array);
    const OwArray *added = &g_array_index(contents->arrays, OwArray, contents->arrays->len - 1);
    contents->checksum += ow_checksum_part(checksum, added->name);
}

/* In the narrowest type that holds them. */
static bool add_indices(Contents *contents, const char *key, const char *suffix,
                        OwIndexArray indices, OwType type, OwError **error)
{
    const int64_t count = ow_type_count(&type);
    int64_t bits = 0;
    for (int64_t i = 0; i < count; i++)
        bits |= ow_index_get(indices, i);
    type.dtype = bits <= UINT8_MAX    ? OW_U8
                 : bits <= UINT16_MAX ? OW_U16
                 : bits <= UINT32_MAX ? OW_U32
                                      : OW_U64;
    OwTensor *array = ow_array_of_indices(indices, &type, error);
    if (array)
        add_array(contents, key, suffix, array,
                  ow_checksum_contents(array->view.data, ow_view_bytes(&array->view)));
    return array != NULL;
}

static bool add_tensor(Contents *contents, const Stored *stored, OwError **error)
{
    const OwView *view = &stored->tensor->view;
    if (!ow_type_is_sparse(&view->type)) {
        add_array(contents, stored->key, "", ow_tensor_ref(stored->tensor), stored->contents);
        return true;
    }
    add_array(contents, stored->key, OW_SUFFIX_VALUES,
              ow_array_of_values(stored->tensor, 1, &view->count), stored->contents);
    if (view->type.format == OW_COO)
        return add_indices(contents, stored->key, OW_SUFFIX_INDICES, view->indices,
                           ow_type_dense(OW_U64, 2, (OwDim[]){view->type.rank, view->count}),
                           error);
    return add_indices(contents, stored->key, OW_SUFFIX_INDICES, view->indices,
                       ow_type_dense(OW_U64, 1, (OwDim[]){ow_view_indices_length(view)}), error) &&
           add_indices(contents, stored->key, OW_SUFFIX_INDPTR, view->indptr,
                       ow_type_dense(OW_U64, 1, (OwDim[]){ow_view_indptr_length(view)}), error);
}

/* A rule or a caller may have made more than a file can be loaded with. */
static bool check_size(const OwModel *model, OwError **error)
{
    if (model->metadata.count > OW_TEXT_MAX_METADATA)
        return ow_fail(error, OW_ERROR_LIMIT, "the model has more than %d entries of metadata",
                       OW_TEXT_MAX_METADATA);
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    size_t count = model->graph->arguments->len;
    for (guint i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        if (node->attrs.count > OW_TEXT_MAX_ATTRS)
            return ow_fail(error, OW_ERROR_LIMIT, "a %s node has more than %d attributes",
                           node->op->name, OW_TEXT_MAX_ATTRS);
        count += node->n_out;
        for (size_t k = 0; k < node->n_graphs; k++)
            count += node->graphs[k]->arguments->len;
    }
    return count <= OW_MAX_VALUES ||
           ow_fail(error, OW_ERROR_LIMIT,
                   "the model has more than %d values; cut it with --inputs and --outputs",
                   OW_MAX_VALUES);
}

bool ow_write_ow(const OwModel *model, OwOutput *output, const OwExportOptions *options,
                 OwError **error)
{
    (void)options;
    if (!check_size(model, error))
        return false;
    g_autoptr(GPtrArray) stored = g_ptr_array_new_with_free_func(stored_free);
    g_autoptr(GHashTable) by_contents = g_hash_table_new(stored_hash, stored_equal);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Store store = {{.put = put_tensor}, stored, by_contents, names};
    claim_key(&store, OW_SAFETENSORS_METADATA);
    g_autofree char *graph = ow_model_to_text_full(model, TEXT_FLAGS, &store.base);

    g_autoptr(GArray) arrays = ow_arrays_new();
    Contents contents = {
        arrays, ow_checksum_part(ow_checksum_contents(graph, strlen(graph)), OW_KEY_GRAPH)};
    for (size_t i = 0; i < stored->len; i++) {
        if (!add_tensor(&contents, stored->pdata[i], error))
            return false;
    }
    g_autofree char *checksum = ow_checksum_to_string(contents.checksum);
    const char *const metadata[] = {
        OW_KEY_VERSION, OW_FILE_VERSION, OW_KEY_CHECKSUM, checksum, OW_KEY_GRAPH, graph, NULL};
    return ow_arrays_write_safetensors(arrays, metadata, output, error);
}

bool ow_write_owt(const OwModel *model, OwOutput *output, const OwExportOptions *options,
                  OwError **error)
{
    (void)options;
    if (!check_size(model, error))
        return false;
    g_autofree char *text = ow_model_to_text_full(model, TEXT_FLAGS, NULL);
    ow_output_write(output, text, strlen(text));
    return true;
}
