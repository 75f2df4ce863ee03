/* The model's own functions, each call of which is replaced by the function's nodes. */
#include "frontends/onnx/reader.h"

#include <string.h>

static const OwSchema function_schema = {"a function",
                                         {
                                             [FUNCTION_NAME] = OW_FIELD_BYTES,
                                             [FUNCTION_INPUT] = OW_FIELD_BYTES,
                                             [FUNCTION_OUTPUT] = OW_FIELD_BYTES,
                                             [FUNCTION_NODE] = OW_FIELD_BYTES,
                                             [FUNCTION_OPSET] = OW_FIELD_BYTES,
                                             [FUNCTION_DOMAIN] = OW_FIELD_BYTES,
                                             [FUNCTION_DEFAULT] = OW_FIELD_BYTES,
                                             [FUNCTION_OVERLOAD] = OW_FIELD_BYTES,
                                         }};

static char *make_key(const char *domain, const char *name, const char *overload)
{
    return g_strdup_printf("%zu,%zu:%s%s%s", strlen(domain), strlen(name), domain, name, overload);
}

bool ow_onnx_index_functions(OnnxReader *reader, const OwMessage *model, OwError **error)
{
    for (OwRepeated each = ow_message_repeated(model, MODEL_FUNCTION); ow_repeated_next(&each);) {
        OwMessage function;
        if (!ow_message_open(&function, &function_schema, each.bytes, error))
            return false;
        g_autofree char *domain = ow_onnx_dup_domain(&function, FUNCTION_DOMAIN, error);
        g_autofree char *name =
            domain ? ow_message_dup_text(&function, FUNCTION_NAME, error) : NULL;
        g_autofree char *overload =
            name ? ow_message_dup_text(&function, FUNCTION_OVERLOAD, error) : NULL;
        if (!overload)
            return false;
        g_hash_table_insert(reader->functions, make_key(domain, name, overload),
                            g_memdup2(&each.bytes, sizeof each.bytes));
    }
    return true;
}

const OwReader *ow_onnx_find_function(const OnnxNode *node)
{
    GHashTable *functions = node->scope->reader->functions;
    if (g_hash_table_size(functions) == 0)
        return NULL;
    g_autofree char *key = make_key(node->domain, node->op_type, node->overload);
    return g_hash_table_lookup(functions, key);
}

static bool charge(OnnxReader *reader, size_t bytes, OwError **error)
{
    enum { LEAST = 64 };
    reader->inlined_bytes += LEAST + bytes;
    return reader->inlined_bytes <= ONNX_MAX_INLINED_BYTES ||
           ow_fail(error, OW_ERROR_LIMIT, "inlining the model's functions makes more than %d MiB",
                   ONNX_MAX_INLINED_BYTES >> 20);
}

bool ow_onnx_charge(const OnnxScope *scope, size_t bytes, OwError **error)
{
    return !scope->call || charge(scope->reader, bytes, error);
}

static bool check_call(const OnnxNode *node, const OwMessage *function, OwError **error)
{
    const OnnxCall *caller = node->scope->call;
    for (const OnnxCall *at = caller; at; at = at->caller)
        if (at->function->body.at == function->body.at)
            return ow_fail(error, OW_ERROR_MODEL, "the function calls itself, which ONNX forbids");
    if (node->inputs->len > function->fields[FUNCTION_INPUT].count)
        return ow_fail(error, OW_ERROR_MODEL, "it has %u inputs, but the function takes %zu",
                       node->inputs->len, function->fields[FUNCTION_INPUT].count);
    if (node->scope->reader->depth >= OW_MAX_NESTING)
        return ow_fail(error, OW_ERROR_LIMIT, "function calls nest more than %d deep",
                       OW_MAX_NESTING);
    /* The first call costs no more than the file's size, however large the constants inside. */
    OnnxReader *reader = node->scope->reader;
    const bool first = g_hash_table_add(reader->inlined, (void *)function->body.at);
    return charge(reader, first ? 0 : function->body.left, error);
}

static bool bind_inputs(OnnxScope *scope, const OnnxNode *node, OwError **error)
{
    OwRepeated each = ow_message_repeated(scope->call->function, FUNCTION_INPUT);
    for (size_t i = 0; ow_repeated_next(&each); i++) {
        g_autofree char *name = ow_reader_to_text(&each.bytes, "an input's name", error);
        if (!name)
            return false;
        g_hash_table_insert(scope->values, g_steal_pointer(&name),
                            i < node->inputs->len ? node->inputs->pdata[i] : NULL);
    }
    return true;
}

/* Each result is an Identity, so that the caller's name for it does not replace another. */
static bool collect_outputs(OnnxScope *scope, OnnxNode *node, OwError **error)
{
    OwRepeated each = ow_message_repeated(scope->call->function, FUNCTION_OUTPUT);
    while (node->results->len < node->n_outputs && ow_repeated_next(&each)) {
        g_autofree char *name = ow_reader_to_text(&each.bytes, "an output's name", error);
        OwValue *value = NULL;
        if (!name || !ow_onnx_lookup(scope, name, &value, error))
            return false;
        OwNode *copy =
            ow_onnx_add_node(node, scope->graph, "Identity", &value, value != NULL, NULL, 1, error);
        if (!copy)
            return false;
        g_ptr_array_add(node->results, copy->out[0]);
    }
    return ow_onnx_scope_close(scope, error);
}

bool ow_onnx_inline(OnnxNode *node, OwReader function, OwError **error)
{
    OnnxReader *reader = node->scope->reader;
    OwMessage message;
    if (!ow_message_open(&message, &function_schema, function, error) ||
        !check_call(node, &message, error))
        return false;
    g_autoptr(GHashTable) opsets = ow_onnx_read_opsets(&message, FUNCTION_OPSET, error);
    if (!opsets)
        return false;
    g_autofree char *prefix = g_strconcat(node->name, "/", NULL);
    OnnxCall call = {node->scope->call, node, &message, opsets, NULL, prefix};
    g_auto(OnnxScope) scope = ow_onnx_scope_new(reader, node->scope->graph, NULL, &call);
    g_autoptr(GArray) defaults = ow_onnx_list_attributes(&scope, &message, FUNCTION_DEFAULT, error);
    call.defaults = defaults;
    reader->depth++;
    const bool done = defaults && bind_inputs(&scope, node, error) &&
                      ow_onnx_read_nodes(&scope, &message, FUNCTION_NODE, error) &&
                      collect_outputs(&scope, node, error);
    reader->depth--;
    return done;
}
