/* Parsing a graph or a function into nodes and edges. */
#include "frontends/tensorflow/reader.h"

#include <string.h>

enum { MAX_RESULTS = 1 << 16 };

#define BYTES OW_FIELD_BYTES
static const OwSchema graph_schema = {
    "a graph", {[GRAPH_NODE] = BYTES, [GRAPH_LIBRARY] = BYTES, [GRAPH_VERSIONS] = BYTES}};
static const OwSchema versions_schema = {"the versions", {[VERSIONS_PRODUCER] = OW_FIELD_VARINT}};
static const OwSchema library_schema = {"the functions", {[LIBRARY_FUNCTION] = BYTES}};
static const OwSchema function_schema = {
    "a function", {[FUNCTION_SIGNATURE] = BYTES, [FUNCTION_NODE] = BYTES, [FUNCTION_RET] = BYTES}};
static const OwSchema op_schema = {"a function's signature",
                                   {[OP_NAME] = BYTES, [OP_INPUT] = BYTES, [OP_OUTPUT] = BYTES}};
static const OwSchema arg_schema = {"an argument", {[ARG_NAME] = BYTES}};
static const OwSchema node_schema = {
    "a node", {[NODE_NAME] = BYTES, [NODE_OP] = BYTES, [NODE_INPUT] = BYTES}};

#define BATCH_NORM "y", "batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2"
#define SPARSE_PARTS "output_indices", "output_values", "output_shape"

/* A function names a result, and only the operator's definition, which the file lacks, tells its
 * place. Any other operator that the rules know has one name for all its results. */
static const struct {
    const char *op;
    const char *results[7];
} named_results[] = {
    {"FusedBatchNorm", {BATCH_NORM}},
    {"FusedBatchNormV2", {BATCH_NORM}},
    {"FusedBatchNormV3", {BATCH_NORM, "reserve_space_3"}},
    {"ListDiff", {"out", "idx"}},
    {"Merge", {"output", "value_index"}},
    {"NonMaxSuppressionV4", {"selected_indices", "valid_outputs"}},
    {"NonMaxSuppressionV5", {"selected_indices", "selected_scores", "valid_outputs"}},
    {"SparseAdd", {"sum_indices", "sum_values", "sum_shape"}},
    {"SparseConcat", {SPARSE_PARTS}},
    {"SparseFillEmptyRows",
     {"output_indices", "output_values", "empty_row_indicator", "reverse_index_map"}},
    {"SparseReduceMaxSparse", {SPARSE_PARTS}},
    {"SparseReduceSumSparse", {SPARSE_PARTS}},
    {"SparseReorder", {"output_indices", "output_values"}},
    {"SparseReshape", {"output_indices", "output_shape"}},
    {"SparseSlice", {SPARSE_PARTS}},
    {"SparseSparseMaximum", {"output_indices", "output_values"}},
    {"SparseSparseMinimum", {"output_indices", "output_values"}},
    {"SparseSplit", {SPARSE_PARTS}},
    {"Switch", {"output_false", "output_true"}},
    {"TensorArrayConcatV3", {"value", "lengths"}},
    {"TensorArrayV3", {"handle", "flow"}},
    {"TensorListConcatV2", {"tensor", "lengths"}},
    {"TopKV2", {"values", "indices"}},
    {"Unique", {"y", "idx"}},
    {"UniqueWithCounts", {"y", "idx", "count"}},
};

static void node_free(void *data)
{
    TfNode *node = data;
    g_array_unref(node->in);
    g_array_unref(node->after);
    g_clear_pointer(&node->result_names, g_ptr_array_unref);
    g_free(node);
}

void ow_tf_body_free(TfBody *body)
{
    if (!body)
        return;
    g_ptr_array_unref(body->nodes);
    g_hash_table_unref(body->by_name);
    g_ptr_array_unref(body->arguments);
    g_array_unref(body->results);
    g_clear_pointer(&body->regions, g_hash_table_unref);
    g_free(body);
}

static TfBody *body_new(void)
{
    TfBody *body = g_new(TfBody, 1);
    *body = (TfBody){.nodes = g_ptr_array_new_with_free_func(node_free),
                     .by_name = g_hash_table_new(g_str_hash, g_str_equal),
                     .arguments = g_ptr_array_new(),
                     .results = g_array_new(false, false, sizeof(TfEdge))};
    return body;
}

TfNode *ow_tf_add_node(TfBody *body, const char *name, const char *op, TfKind kind)
{
    TfNode *node = g_new(TfNode, 1);
    *node = (TfNode){.name = name,
                     .op = op,
                     .kind = kind,
                     .in = g_array_new(false, false, sizeof(TfEdge)),
                     .after = g_array_new(false, false, sizeof(TfEdge)),
                     .n_out = 1};
    g_ptr_array_add(body->nodes, node);
    return node;
}

static const char *intern_field(const TfReader *reader, const OwMessage *message, int field,
                                OwError **error)
{
    g_autofree char *text = ow_message_dup_text(message, field, error);
    return ow_model_intern(reader->model, text);
}

static const char *const *result_names_of(const TfNode *node)
{
    for (size_t i = 0; i < G_N_ELEMENTS(named_results); i++)
        if (ow_tf_is(node, named_results[i].op))
            return named_results[i].results;
    return NULL;
}

/* Readers may add to this count: the file does not state it. */
static bool count_results(TfNode *node, OwError **error)
{
    const bool splits = ow_tf_is(node, "Split") || ow_tf_is(node, "SplitV") ||
                        ow_tf_is(node, "SparseSplit") || ow_tf_is(node, "Unpack");
    const char *const *names = result_names_of(node);
    node->n_out = names ? g_strv_length((char **)names) : 1;
    if (!splits && !ow_tf_is(node, "DynamicPartition"))
        return true;
    OwMessage value;
    const char *attr = !splits ? "num_partitions" : ow_tf_is(node, "Unpack") ? "num" : "num_split";
    if (!ow_tf_open_attr(node, attr, &value, error))
        return false;
    const uint64_t count = value.fields[ATTR_INT].number;
    node->n_out *= MAX(count, 1);
    return count < MAX_RESULTS ||
           ow_fail(error, OW_ERROR_LIMIT, "node '%s' has more than %d results", node->name,
                   MAX_RESULTS);
}

static bool add_named(TfBody *body, TfNode *node, OwError **error)
{
    return g_hash_table_insert(body->by_name, (char *)node->name, node) ||
           ow_fail(error, OW_ERROR_MODEL, "two nodes are named '%s'", node->name);
}

static bool read_node(const TfReader *reader, TfBody *body, OwReader definition, OwError **error)
{
    OwMessage message;
    if (!ow_message_open(&message, &node_schema, definition, error))
        return false;
    const char *name = intern_field(reader, &message, NODE_NAME, error);
    const char *op = name ? intern_field(reader, &message, NODE_OP, error) : NULL;
    if (!op)
        return false;
    if (!*name || !*op)
        return ow_fail(error, OW_ERROR_FORMAT, "node %u lacks its name or its operator",
                       body->nodes->len + 1);
    TfNode *node = ow_tf_add_node(body, name, op, TF_OPERATOR);
    node->definition = definition;
    return add_named(body, node, error) && count_results(node, error);
}

/* The results of an unknown operator come in the order in which the function names them. */
static bool place_of_result(TfNode *node, const char *name, size_t *place)
{
    const char *const *names = result_names_of(node);
    for (size_t i = 0; names && names[i]; i++) {
        if (g_str_equal(names[i], name)) {
            *place += i * (node->n_out / g_strv_length((char **)names));
            return true;
        }
    }
    if (names)
        return false;
    guint index = 0;
    if (!node->result_names)
        node->result_names = g_ptr_array_new_with_free_func(g_free);
    if (!g_ptr_array_find_with_equal_func(node->result_names, name, g_str_equal, &index)) {
        index = node->result_names->len;
        g_ptr_array_add(node->result_names, g_strdup(name));
    }
    *place += index;
    return index < OW_MAX_FIELDS;
}

bool ow_tf_find_tensor(TfBody *body, const char *text, TfEdge *edge, OwError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", 3);
    const size_t count = g_strv_length(parts);
    guint64 index = 0;
    *edge = (TfEdge){count ? g_hash_table_lookup(body->by_name, parts[0]) : NULL, 0};
    bool valid = edge->node &&
                 (count == 1 ||
                  g_ascii_string_to_unsigned(parts[count - 1], 10, 0, MAX_RESULTS, &index, NULL));
    edge->index = (size_t)index;
    if (valid && count == 3)
        valid = place_of_result(edge->node, parts[1], &edge->index);
    if (!valid)
        return ow_fail(error, OW_ERROR_MODEL, "no node gives '%s'", text);
    edge->node->n_out = MAX(edge->node->n_out, edge->index + 1);
    return true;
}

static bool read_inputs(TfBody *body, TfNode *node, OwError **error)
{
    OwMessage message;
    if (!ow_message_open(&message, &node_schema, node->definition, error))
        return false;
    for (OwRepeated walk = ow_message_repeated(&message, NODE_INPUT); ow_repeated_next(&walk);) {
        g_autofree char *text = ow_reader_to_text(&walk.bytes, "an input", error);
        TfEdge edge;
        if (!text || !ow_tf_find_tensor(body, text + (*text == '^'), &edge, error)) {
            g_prefix_error(error, "node '%s' (%s): ", node->name, node->op);
            return false;
        }
        edge.node->is_read = true;
        g_array_append_val(*text == '^' ? node->after : node->in, edge);
    }
    return true;
}

static bool read_nodes(const TfReader *reader, TfBody *body, OwRepeated walk, OwError **error)
{
    while (ow_repeated_next(&walk))
        if (!read_node(reader, body, walk.bytes, error))
            return false;
    for (guint i = 0; i < body->nodes->len; i++)
        if (!read_inputs(body, body->nodes->pdata[i], error))
            return false;
    return ow_tf_find_loops(body, error);
}

static bool open_function(OwReader definition, OwMessage *function, OwMessage *signature,
                          OwError **error)
{
    return ow_message_open(function, &function_schema, definition, error) &&
           ow_message_open(signature, &op_schema, function->fields[FUNCTION_SIGNATURE].bytes,
                           error);
}

static bool list_functions(TfReader *reader, OwReader bytes, OwError **error)
{
    OwMessage library, function, signature;
    if (!ow_message_open(&library, &library_schema, bytes, error))
        return false;
    for (OwRepeated walk = ow_message_repeated(&library, LIBRARY_FUNCTION);
         ow_repeated_next(&walk);) {
        const char *name = open_function(walk.bytes, &function, &signature, error)
                               ? intern_field(reader, &signature, OP_NAME, error)
                               : NULL;
        if (!name)
            return false;
        TfFunction *entry = g_new0(TfFunction, 1);
        entry->definition = walk.bytes;
        g_hash_table_insert(reader->functions, (char *)name, entry);
    }
    return true;
}

TfBody *ow_tf_read_graph(TfReader *reader, OwReader graph, OwError **error)
{
    enum { FIRST_WITH_SCALARS = 22 };
    OwMessage message, versions;
    if (!ow_message_open(&message, &graph_schema, graph, error) ||
        !ow_message_open(&versions, &versions_schema, message.fields[GRAPH_VERSIONS].bytes, error))
        return NULL;
    const uint64_t producer = versions.fields[VERSIONS_PRODUCER].number;
    reader->has_old_shapes = producer > 0 && producer < FIRST_WITH_SCALARS;
    for (OwRepeated walk = ow_message_repeated(&message, GRAPH_LIBRARY); ow_repeated_next(&walk);)
        if (!list_functions(reader, walk.bytes, error))
            return NULL;
    g_autoptr(TfBody) body = body_new();
    if (!read_nodes(reader, body, ow_message_repeated(&message, GRAPH_NODE), error))
        return NULL;
    return g_steal_pointer(&body);
}

static const char *name_of_arg(const TfReader *reader, OwReader bytes, OwError **error)
{
    OwMessage arg;
    return ow_message_open(&arg, &arg_schema, bytes, error)
               ? intern_field(reader, &arg, ARG_NAME, error)
               : NULL;
}

static bool read_arguments(const TfReader *reader, TfBody *body, const OwMessage *signature,
                           OwError **error)
{
    for (OwRepeated walk = ow_message_repeated(signature, OP_INPUT); ow_repeated_next(&walk);) {
        const char *name = name_of_arg(reader, walk.bytes, error);
        if (!name)
            return false;
        TfNode *node = ow_tf_add_node(body, name, "Argument", TF_ARGUMENT);
        g_ptr_array_add(body->arguments, node);
        if (!add_named(body, node, error))
            return false;
    }
    return true;
}

static bool read_results(const TfReader *reader, TfBody *body, const OwMessage *function,
                         const OwMessage *signature, OwError **error)
{
    g_autoptr(GHashTable) returned = g_hash_table_new(g_str_hash, g_str_equal);
    for (OwRepeated walk = ow_message_repeated(function, FUNCTION_RET); ow_repeated_next(&walk);) {
        OwMessage entry;
        const char *key = ow_message_open(&entry, &ow_tf_entry_schema, walk.bytes, error)
                              ? intern_field(reader, &entry, ENTRY_KEY, error)
                              : NULL;
        const char *tensor = key ? intern_field(reader, &entry, ENTRY_VALUE, error) : NULL;
        if (!tensor)
            return false;
        g_hash_table_insert(returned, (char *)key, (char *)tensor);
    }
    for (OwRepeated walk = ow_message_repeated(signature, OP_OUTPUT); ow_repeated_next(&walk);) {
        const char *name = name_of_arg(reader, walk.bytes, error);
        const char *tensor = name ? g_hash_table_lookup(returned, name) : NULL;
        TfEdge edge;
        if (name && !tensor)
            return ow_fail(error, OW_ERROR_MODEL, "it returns nothing as '%s'", name);
        if (!tensor || !ow_tf_find_tensor(body, tensor, &edge, error))
            return false;
        g_array_append_val(body->results, edge);
    }
    return true;
}

static TfBody *read_function(const TfReader *reader, const char *name, OwReader definition,
                             OwError **error)
{
    OwMessage function, signature;
    g_autoptr(TfBody) body = body_new();
    if (open_function(definition, &function, &signature, error) &&
        read_arguments(reader, body, &signature, error) &&
        read_nodes(reader, body, ow_message_repeated(&function, FUNCTION_NODE), error) &&
        read_results(reader, body, &function, &signature, error))
        return g_steal_pointer(&body);
    g_prefix_error(error, "function '%s': ", name);
    return NULL;
}

TfBody *ow_tf_get_function(TfReader *reader, const char *name, OwError **error)
{
    TfFunction *function = g_hash_table_lookup(reader->functions, name);
    if (!function)
        g_set_error(error, OW_ERROR, OW_ERROR_MODEL, "the file lacks the function '%s'", name);
    else if (!function->body)
        function->body = read_function(reader, name, function->definition, error);
    return function ? function->body : NULL;
}

/* The bound is for a cycle of them, which a later walk reports. */
TfEdge ow_tf_skip_identities(TfEdge edge)
{
    enum { MOST = 100 };
    for (int i = 0; i < MOST && ow_tf_is(edge.node, "Identity") && edge.node->in->len == 1; i++)
        edge = *ow_tf_input(edge.node, 0);
    return edge;
}
