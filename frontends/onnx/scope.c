/* Names and the values that they stand for. ONNX asks for nodes in order, but tools that edit
 * models often leave them out of it, so a name may be read before it is defined. */
#include "frontends/onnx/reader.h"

#include <string.h>

OnnxScope ow_onnx_scope_new(OnnxReader *reader, OwGraph *graph, OnnxScope *outer,
                            const OnnxCall *call)
{
    return (OnnxScope){
        .reader = reader,
        .graph = graph,
        .outer = outer,
        .call = call,
        .values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .early = g_ptr_array_new(),
    };
}

void ow_onnx_scope_clear(OnnxScope *scope)
{
    g_clear_pointer(&scope->values, g_hash_table_unref);
    g_clear_pointer(&scope->early, g_ptr_array_unref);
}

bool ow_onnx_define(OnnxScope *scope, const char *name, OwValue *value, OwError **error)
{
    if (!*name)
        return true;
    if (g_hash_table_contains(scope->values, name))
        return ow_fail(error, OW_ERROR_MODEL, "'%s' is defined twice; names must be distinct",
                       name);
    if (value && !value->name) {
        g_autofree char *full = g_strconcat(scope->call ? scope->call->prefix : "", name, NULL);
        if (!ow_onnx_charge(scope, strlen(full), error))
            return false;
        ow_value_set_name(value, full);
    }
    g_hash_table_insert(scope->values, g_strdup(name), value ? ow_value_to_dense(value) : NULL);
    return ow_check_value_claim(scope->reader->model, 0, error);
}

/* An Identity that is named after what it will read, and reads a constant until then. */
static OwValue *add_early_read(OnnxScope *scope, const char *name, OwError **error)
{
    if (!ow_check_value_claim(scope->reader->model, 2, error))
        return NULL;
    g_autoptr(OwTensor) zero = ow_tensor_new_scalar(OW_I64, 0);
    OwValue *any = ow_graph_add_constant(scope->graph, zero);
    OwNode *node =
        ow_graph_add_node(scope->graph, &ow_op_table[OW_OP_IDENTITY], &any, 1, NULL, 1, error);
    if (!node)
        return NULL;
    node->name = ow_model_intern(scope->reader->model, name);
    g_ptr_array_add(scope->early, node);
    return node->out[0];
}

bool ow_onnx_lookup(OnnxScope *scope, const char *name, OwValue **value, OwError **error)
{
    *value = NULL;
    if (!*name)
        return true;
    for (const OnnxScope *at = scope; at; at = at->outer)
        if (g_hash_table_lookup_extended(at->values, name, NULL, (void **)value))
            return true;
    *value = add_early_read(scope, name, error);
    return *value != NULL;
}

bool ow_onnx_scope_close(OnnxScope *scope, OwError **error)
{
    for (size_t i = 0; i < scope->early->len; i++) {
        OwNode *node = scope->early->pdata[i];
        OwValue *value = g_hash_table_lookup(scope->values, node->name);
        if (!value && scope->outer && !ow_onnx_lookup(scope->outer, node->name, &value, error))
            return false;
        if (!value)
            return ow_fail(error, OW_ERROR_MODEL,
                           "'%s' is read, but no input, initializer or node defines it; export the "
                           "model again",
                           node->name);
        ow_node_set_input(node, 0, value);
    }
    return true;
}
