/* The TFLite frontend: the subgraph that is the model. */
#include "frontends/tflite/reader.h"
#include "frontends/tflite/tflite.h"

#include <inttypes.h>
#include <string.h>

enum { SCHEMA_VERSION = 3 };

/* The subgraph to run, and the signature that chose it, if one did. */
typedef struct Entry {
    TfliteFile file;
    int64_t index;
    OwTable subgraph, signature;
    OwVector tensors;
} Entry;

static bool find_signature(OwTable root, const char *wanted, OwTable *signature, OwError **error)
{
    const OwVector all = ow_table_get_tables(root, MODEL_SIGNATURES, "a signature");
    g_autoptr(GString) keys = g_string_new(NULL);
    for (size_t i = 0; i < all.count; i++) {
        *signature = ow_vector_get_table(all, i);
        g_autofree char *key = ow_table_dup_text(*signature, SIGNATURE_KEY, "a signature's key");
        if (strcmp(key, wanted) == 0)
            return true;
        g_string_append_printf(keys, "%s'%s'", i ? ", " : "", key);
    }
    return ow_fail(error, OW_ERROR_ARGUMENT, "there is no signature '%s'; the model has %s", wanted,
                   all.count ? keys->str : "none, so leave --signature out");
}

static bool open_entry(const OwSource *source, OwFlat *flat, Entry *entry, OwError **error)
{
    const OwTable root = ow_flat_get_root(flat, "the model");
    const int64_t version = ow_table_get_int(root, MODEL_VERSION, OW_U32);
    if (version != SCHEMA_VERSION)
        return ow_fail(error, OW_ERROR_UNSUPPORTED,
                       "the model's schema has version %" PRId64 ", not %d; convert it again",
                       version, SCHEMA_VERSION);
    *entry = (Entry){.file = {.source = source,
                              .codes = ow_table_get_tables(root, MODEL_CODES, "an operator code"),
                              .subgraphs = ow_table_get_tables(root, MODEL_SUBGRAPHS, "a subgraph"),
                              .buffers = ow_table_get_tables(root, MODEL_BUFFERS, "a buffer")},
                     .signature = {.flat = flat}};
    if (source->signature && !find_signature(root, source->signature, &entry->signature, error))
        return false;
    entry->index = ow_table_get_int(entry->signature, SIGNATURE_SUBGRAPH, OW_U32);
    entry->subgraph = ow_vector_get_table(entry->file.subgraphs, (size_t)entry->index);
    entry->tensors = ow_table_get_tables(entry->subgraph, SUBGRAPH_TENSORS, "a tensor");
    return true;
}

/* The name of an input or output: the signature's, else the tensor's. One that is empty or in
 * `taken` gets a number, since nothing makes a file's names distinct. A tensor that is listed
 * twice may have two names in the signature. */
static const char *name_end(const Entry *entry, size_t slot, int64_t tensor, GHashTable *taken)
{
    const OwVector aliases = ow_table_get_tables(entry->signature, slot, "a signature's tensor");
    char *name = NULL;
    for (size_t i = 0; i < aliases.count && !name && !aliases.flat->fault; i++) {
        const OwTable alias = ow_vector_get_table(aliases, i);
        if (ow_table_get_int(alias, ALIAS_TENSOR, OW_U32) == tensor)
            name = ow_table_dup_text(alias, ALIAS_NAME, "a name");
        if (name && g_hash_table_contains(taken, name))
            g_clear_pointer(&name, g_free);
    }
    if (!name)
        name = ow_table_dup_text(ow_vector_get_table(entry->tensors, (size_t)tensor), TENSOR_NAME,
                                 "a name");
    while (!*name || g_hash_table_contains(taken, name)) {
        g_autofree char *stem = name;
        name = g_strdup_printf("%s_%u", *stem ? stem : "tensor", g_hash_table_size(taken));
    }
    g_hash_table_add(taken, name);
    return name;
}

/* An input that has data is a constant, and gets NULL in `values`. */
static bool add_inputs(const Entry *entry, OwModel *model, GPtrArray *values, OwError **error)
{
    const OwVector inputs = ow_table_get_vector(entry->subgraph, SUBGRAPH_INPUTS, OW_I32, "inputs");
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < inputs.count; i++) {
        const int64_t index = ow_vector_get_int(inputs, i);
        const char *name = name_end(entry, SIGNATURE_INPUTS, index, taken);
        const OwTable tensor = ow_vector_get_table(entry->tensors, (size_t)index);
        OwType type;
        if (!ow_tflite_read_type(tensor, &type, error)) {
            g_prefix_error(error, "input '%s': ", name);
            return false;
        }
        g_ptr_array_add(values, ow_tflite_has_data(&entry->file, tensor)
                                    ? NULL
                                    : ow_graph_add_argument(model->graph, name, &type));
    }
    return true;
}

static bool read_entry(Entry *entry, OwModel *model, OwError **error)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    if (!add_inputs(entry, model, inputs, error) ||
        !ow_tflite_read_subgraph(&entry->file, entry->index, model->graph, inputs, results, error))
        return false;
    const OwVector outputs =
        ow_table_get_vector(entry->subgraph, SUBGRAPH_OUTPUTS, OW_I32, "outputs");
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < results->len && !outputs.flat->fault; i++)
        ow_model_add_output(
            model, name_end(entry, SIGNATURE_OUTPUTS, ow_vector_get_int(outputs, i), taken),
            results->pdata[i]);
    return true;
}

static OwModel *read_model(const OwSource *source, OwError **error)
{
    if (!ow_recognize_tflite(source)) {
        g_set_error(error, OW_ERROR, OW_ERROR_FORMAT,
                    "this is not a TFLite model, which has \"TFL3\" at byte 4; make one with "
                    "tf.lite.TFLiteConverter");
        return NULL;
    }
    g_auto(OwFlat) flat = ow_flat_of(source->bytes);
    g_autoptr(OwModel) model = ow_model_new();
    Entry entry;
    const bool done = open_entry(source, &flat, &entry, error) && read_entry(&entry, model, error);
    return ow_flat_check(&flat, error) && done ? g_steal_pointer(&model) : NULL;
}

/* The results of the opaque nodes that have no type yet, by name. */
static GHashTable *find_untyped(const OwModel *model)
{
    GHashTable *values = g_hash_table_new(g_str_hash, g_str_equal);
    for (const OwNode *node = model->graph->first; node; node = node->next)
        for (size_t i = 0; i < node->n_out; i++)
            if (node->op->id == OW_OP_FOREIGN && node->out[i]->name &&
                node->out[i]->fact.type.rank == OW_RANK_UNKNOWN)
                g_hash_table_insert(values, (char *)node->out[i]->name, node->out[i]);
    return values;
}

static bool add_hints(OwModel *model, const OwSource *source)
{
    g_autoptr(GHashTable) untyped = find_untyped(model);
    g_auto(OwFlat) flat = ow_flat_of(source->bytes);
    Entry entry;
    if (g_hash_table_size(untyped) == 0 || !open_entry(source, &flat, &entry, NULL))
        return false;
    bool typed = false;
    for (size_t i = 0; i < entry.tensors.count; i++) {
        const OwTable tensor = ow_vector_get_table(entry.tensors, i);
        g_autofree char *name = ow_table_dup_text(tensor, TENSOR_NAME, "a name");
        OwValue *value = g_hash_table_lookup(untyped, name);
        OwType type;
        if (!value || !ow_tflite_read_type(tensor, &type, NULL))
            continue;
        /* The converter leaves the shape empty where it does not know it. */
        type.rank = type.rank > 0 ? type.rank : OW_RANK_UNKNOWN;
        ow_value_set_type(value, &type);
        typed = true;
    }
    return typed;
}

const OwFrontend ow_frontend_tflite = {
    .name = "tflite",
    .library = "import/common_tensorflow",
    .imports = true,
    .takes_signature = true,
    .recognize = ow_recognize_tflite,
    .read = read_model,
    .add_rules = ow_tflite_add_recurrent_rules,
    .add_hints = add_hints,
};
