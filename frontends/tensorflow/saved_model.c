/* A SavedModel: the graph to serve, one of its signatures, and where its variables are stored. */
#include "frontends/names.h"
#include "frontends/tensorflow/reader.h"

#include <string.h>

#define BYTES OW_FIELD_BYTES
static const OwSchema saved_schema = {"a SavedModel", {[SAVED_META_GRAPH] = BYTES}};
static const OwSchema meta_schema = {
    "a graph",
    {[META_INFO] = BYTES, [META_GRAPH] = BYTES, [META_SAVER] = BYTES, [META_SIGNATURE] = BYTES}};
static const OwSchema info_schema = {"a graph's tags", {[INFO_TAGS] = BYTES}};
static const OwSchema saver_schema = {"the saver", {[SAVER_RESTORE_OP] = BYTES}};
static const OwSchema signature_schema = {
    "a signature", {[SIGNATURE_INPUTS] = BYTES, [SIGNATURE_OUTPUTS] = BYTES}};
static const OwSchema end_schema = {"a signature's tensor",
                                    {[END_NAME] = BYTES,
                                     [END_DTYPE] = OW_FIELD_VARINT,
                                     [END_SHAPE] = BYTES,
                                     [END_COO] = BYTES,
                                     [END_COMPOSITE] = BYTES}};
static const OwSchema coo_schema = {
    "a sparse tensor", {[COO_VALUES] = BYTES, [COO_INDICES] = BYTES, [COO_SHAPE] = BYTES}};
static const OwSchema composite_schema = {"a composite tensor", {[COMPOSITE_COMPONENTS] = BYTES}};

/* The graph tagged "serve" alone, else the first that has this tag, else the first. */
static bool choose_graph(const TfReader *reader, OwMessage *chosen, OwError **error)
{
    OwMessage saved, meta, info;
    int best = -1;
    if (!ow_message_open(&saved, &saved_schema, ow_reader_of(reader->file), error))
        return false;
    for (OwRepeated walk = ow_message_repeated(&saved, SAVED_META_GRAPH);
         ow_repeated_next(&walk);) {
        if (!ow_message_open(&meta, &meta_schema, walk.bytes, error) ||
            !ow_message_open(&info, &info_schema, meta.fields[META_INFO].bytes, error))
            return false;
        int fit = 0;
        for (OwRepeated tags = ow_message_repeated(&info, INFO_TAGS); ow_repeated_next(&tags);)
            if (ow_reader_equals(&tags.bytes, "serve"))
                fit = 1 + (info.fields[INFO_TAGS].count == 1);
        if (fit > best)
            *chosen = meta;
        best = MAX(best, fit);
    }
    return best >= 0 || ow_fail(error, OW_ERROR_FORMAT, "the SavedModel holds no graph");
}

/* Variables */

/* The element of a constant vector of strings, whose last fills the rest; `cache` keeps them. */
static const char *string_at(const TfReader *reader, GHashTable *cache, TfEdge edge, size_t index,
                             OwError **error)
{
    const TfNode *node = ow_tf_skip_identities(edge).node;
    GPtrArray *strings = g_hash_table_lookup(cache, node);
    OwMessage value;
    if (!strings) {
        if (!ow_tf_open_attr(node, "value", &value, error) ||
            !(strings = ow_tf_read_strings(value.fields[ATTR_TENSOR].bytes, error)))
            return NULL;
        g_hash_table_insert(cache, (TfNode *)node, strings);
    }
    return strings->len
               ? ow_model_intern(reader->model, strings->pdata[MIN(index, strings->len - 1)])
               : "";
}

/* Notes the key of each variable that `body` assigns a result of RestoreV2 to. */
static bool note_restored(const TfReader *reader, const TfBody *body, OwError **error)
{
    g_autoptr(GHashTable) cache =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < body->nodes->len; i++) {
        const TfNode *node = body->nodes->pdata[i];
        if (node->in->len != 2 || !(ow_tf_is(node, "Assign") || ow_tf_is(node, "AssignVariableOp")))
            continue;
        TfNode *variable = ow_tf_skip_identities(*ow_tf_input(node, 0)).node;
        const TfEdge value = ow_tf_skip_identities(*ow_tf_input(node, 1));
        if (!ow_tf_is(value.node, "RestoreV2") || value.node->in->len != 3)
            continue;
        variable->key = string_at(reader, cache, *ow_tf_input(value.node, 1), value.index, error);
        variable->slice = variable->key ? string_at(reader, cache, *ow_tf_input(value.node, 2),
                                                    value.index, error)
                                        : NULL;
        if (!variable->slice)
            return false;
    }
    return true;
}

/* A key is not the variable's name: only the operation that restores them ties the two together.
 * In TensorFlow 2 that is a call, whose arguments are the variables. */
static bool find_keys(TfReader *reader, TfBody *body, const OwMessage *meta, OwError **error)
{
    OwMessage saver;
    if (!note_restored(reader, body, error) ||
        !ow_message_open(&saver, &saver_schema, meta->fields[META_SAVER].bytes, error))
        return false;
    g_autofree char *name = ow_message_dup_text(&saver, SAVER_RESTORE_OP, error);
    TfEdge restore;
    if (!name || !ow_tf_find_tensor(body, name, &restore, NULL) ||
        !g_str_has_suffix(restore.node->op, "PartitionedCall"))
        return name != NULL;
    g_auto(OwAttrs) attrs = {0};
    const TfBody *function =
        ow_tf_read_attrs(reader, restore.node, &attrs, error)
            ? ow_tf_get_function(reader, ow_attrs_get_string(&attrs, "f"), error)
            : NULL;
    if (!function || !note_restored(reader, function, error))
        return false;
    for (guint i = 0; i < MIN(function->arguments->len, restore.node->in->len); i++) {
        const TfNode *argument = function->arguments->pdata[i];
        TfNode *variable = ow_tf_input(restore.node, i)->node;
        variable->key = argument->key;
        variable->slice = argument->slice;
    }
    return true;
}

/* Signatures */

typedef struct Entry {
    const char *key;
    OwReader value;
} Entry;

static int by_key(const void *a, const void *b)
{
    return strcmp(((const Entry *)a)->key, ((const Entry *)b)->key);
}

/* Sorted, since a map is written in any order. */
static GArray *read_map(const TfReader *reader, const OwMessage *message, int field,
                        OwError **error)
{
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(Entry));
    for (OwRepeated walk = ow_message_repeated(message, field); ow_repeated_next(&walk);) {
        OwMessage entry;
        g_autofree char *key = ow_message_open(&entry, &ow_tf_entry_schema, walk.bytes, error)
                                   ? ow_message_dup_text(&entry, ENTRY_KEY, error)
                                   : NULL;
        if (!key)
            return NULL;
        const Entry read = {ow_model_intern(reader->model, key), entry.fields[ENTRY_VALUE].bytes};
        g_array_append_val(entries, read);
    }
    g_array_sort(entries, by_key);
    return g_steal_pointer(&entries);
}

typedef struct Ends {
    const TfReader *reader;
    TfBody *body;
    GArray *list;
} Ends;

static bool add_end(const Ends *ends, const char *key, const char *suffix, const OwReader *tensor,
                    const OwType *type, OwError **error)
{
    g_autofree char *name = g_strconcat(key, suffix, NULL);
    g_autofree char *text = ow_reader_to_text(tensor, "a tensor's name", error);
    TfEnd end = {.name = ow_model_intern(ends->reader->model, name), .type = *type};
    if (!text || !ow_tf_find_tensor(ends->body, text, &end.edge, error)) {
        g_prefix_error(error, "the signature's '%s': ", name);
        return false;
    }
    g_array_append_val(ends->list, end);
    return true;
}

static bool open_end(OwReader bytes, OwMessage *info, OwType *type, OwError **error)
{
    if (!ow_message_open(info, &end_schema, bytes, error))
        return false;
    *type = ow_type_dense(ow_tf_dtype(info->fields[END_DTYPE].number), OW_RANK_UNKNOWN, NULL);
    return !info->fields[END_SHAPE].count ||
           ow_tf_read_shape(info->fields[END_SHAPE].bytes, type, error);
}

static bool add_sparse(const Ends *ends, const char *key, OwReader bytes, const OwType *type,
                       OwError **error)
{
    const OwDim sizes[] = {OW_DIM_UNKNOWN, type->rank < 0 ? OW_DIM_UNKNOWN : type->rank};
    const OwType indices = ow_type_dense(OW_I64, 2, sizes),
                 shape = ow_type_dense(OW_I64, 1, sizes + 1);
    const OwType values = ow_type_dense(type->dtype, 1, NULL);
    OwMessage coo;
    return ow_message_open(&coo, &coo_schema, bytes, error) &&
           add_end(ends, key, "/indices", &coo.fields[COO_INDICES].bytes, &indices, error) &&
           add_end(ends, key, "/values", &coo.fields[COO_VALUES].bytes, &values, error) &&
           add_end(ends, key, "/shape", &coo.fields[COO_SHAPE].bytes, &shape, error);
}

/* Named as TensorFlow names the parts of an argument: x, x_1, x_2. */
static bool add_composite(const Ends *ends, const char *key, OwReader bytes, OwError **error)
{
    OwMessage composite, info;
    if (!ow_message_open(&composite, &composite_schema, bytes, error))
        return false;
    OwRepeated walk = ow_message_repeated(&composite, COMPOSITE_COMPONENTS);
    for (size_t i = 0; ow_repeated_next(&walk); i++) {
        g_autofree char *suffix = i ? g_strdup_printf("_%zu", i) : g_strdup("");
        OwType type;
        if (!open_end(walk.bytes, &info, &type, error) ||
            !add_end(ends, key, suffix, &info.fields[END_NAME].bytes, &type, error))
            return false;
    }
    return true;
}

static bool read_ends(const Ends *ends, const OwMessage *signature, int field, OwError **error)
{
    g_autoptr(GArray) entries = read_map(ends->reader, signature, field, error);
    for (guint i = 0; entries && i < entries->len; i++) {
        const Entry *entry = &g_array_index(entries, Entry, i);
        OwMessage info;
        OwType type;
        const OwField *coo = &info.fields[END_COO], *composite = &info.fields[END_COMPOSITE];
        if (!open_end(entry->value, &info, &type, error) ||
            !(coo->count ? add_sparse(ends, entry->key, coo->bytes, &type, error)
              : composite->count
                  ? add_composite(ends, entry->key, composite->bytes, error)
                  : add_end(ends, entry->key, "", &info.fields[END_NAME].bytes, &type, error)))
            return false;
    }
    return entries != NULL;
}

/* Leaves `*bytes` empty where there is none, but --outputs says what to compute. */
static bool choose_signature(const TfReader *reader, const OwMessage *meta, OwReader *bytes,
                             OwError **error)
{
    g_autoptr(GArray) entries = read_map(reader, meta, META_SIGNATURE, error);
    if (!entries)
        return false;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = entries->len; i-- > 0;)
        if (g_str_has_prefix(g_array_index(entries, Entry, i).key, "__saved_model"))
            g_array_remove_index(entries, i);
    for (guint i = 0; i < entries->len; i++)
        g_ptr_array_add(names, (char *)g_array_index(entries, Entry, i).key);
    const OwSource *source = reader->source;
    if (names->len == 0 && !source->signature)
        return (source->outputs && *source->outputs) ||
               ow_fail(error, OW_ERROR_MODEL,
                       "the SavedModel has no signature; export it with one, as in "
                       "tf.saved_model.save(model, \"folder\", signatures=function)");
    size_t index = 0;
    if ((source->signature || names->len > 1) &&
        !ow_find_name((const char *const *)names->pdata, names->len,
                      source->signature ? source->signature : "serving_default", "signature",
                      &index, error)) {
        g_prefix_error(error, source->signature ? "--signature: " : "choose a --signature: ");
        return false;
    }
    *bytes = g_array_index(entries, Entry, index).value;
    return true;
}

bool ow_tf_read_saved_model(TfReader *reader, OwError **error)
{
    OwMessage meta = {0}, signature;
    OwReader chosen = {0};
    if (!choose_graph(reader, &meta, error) || !choose_signature(reader, &meta, &chosen, error) ||
        !ow_message_open(&signature, &signature_schema, chosen, error))
        return false;
    g_autoptr(TfBody) body = ow_tf_read_graph(reader, meta.fields[META_GRAPH].bytes, error);
    g_autoptr(GArray) inputs = g_array_new(false, false, sizeof(TfEnd));
    g_autoptr(GArray) outputs = g_array_new(false, false, sizeof(TfEnd));
    return body && find_keys(reader, body, &meta, error) &&
           read_ends(&(Ends){reader, body, inputs}, &signature, SIGNATURE_INPUTS, error) &&
           read_ends(&(Ends){reader, body, outputs}, &signature, SIGNATURE_OUTPUTS, error) &&
           ow_tf_build_model(reader, body, inputs, outputs, error);
}
