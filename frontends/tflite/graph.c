/* A subgraph's operators become foreign nodes. Those that compute on quantised tensors stand
 * between DequantizeLinear and QuantizeLinear, so the import rules see floats only. */
#include "frontends/tflite/reader.h"

#include "ir/claims.h"

#include <inttypes.h>

OwNode *ow_tflite_add_node(OwGraph *graph, const char *op, OwValue *const *inputs, size_t n_inputs,
                           OwAttrs *attrs, size_t n_outputs, OwError **error)
{
    return ow_graph_add_node(graph, ow_model_get_op(graph->model, op), inputs, n_inputs, attrs,
                             n_outputs, error);
}

static void node_clear(TfliteNode *node)
{
    g_free(node->op);
    ow_attrs_clear(&node->attrs);
    g_ptr_array_unref(node->inputs);
    g_ptr_array_unref(node->outputs);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TfliteNode, node_clear)

/* Absent if the index is out of range, which is a fault of the file. */
static OwTable get_tensor(const TfliteScope *scope, int64_t index)
{
    return ow_vector_get_table(scope->tensors, (size_t)index);
}

static char *dup_name(OwTable tensor)
{
    return ow_table_dup_text(tensor, TENSOR_NAME, "a tensor's name");
}

static bool fail_at_tensor(OwTable tensor, OwError **error)
{
    g_autofree char *name = dup_name(tensor);
    g_prefix_error(error, "tensor '%s': ", name);
    return false;
}

static void adopt_name(OwValue *value, OwTable tensor)
{
    g_autofree char *name = dup_name(tensor);
    if (*name && !value->name)
        ow_value_set_name(value, name);
}

static bool fill_slot(const TfliteScope *scope, OwTable tensor, TfliteSlot *slot, bool real,
                      OwError **error)
{
    if (!slot->stored) {
        if (!ow_check_value_claim(scope->graph->model, 1, error) ||
            !ow_tflite_read_initial(scope, tensor, slot, error))
            return false;
        OwValue *sparse = ow_value_get_sparse(slot->stored);
        adopt_name(sparse ? sparse : slot->stored, tensor);
    }
    if (real && !slot->real)
        slot->real = ow_tflite_is_quantized(tensor)
                         ? ow_tflite_dequantize(scope->graph, tensor, slot->stored, error)
                         : slot->stored;
    return !real || slot->real;
}

/* Appends the values of the tensors at `indices`, where -1 stands for an absent one. */
static bool read_tensors(const TfliteScope *scope, OwVector indices, bool real, GPtrArray *values,
                         OwError **error)
{
    for (size_t i = 0; i < indices.count; i++) {
        const int64_t index = ow_vector_get_int(indices, i);
        if (index == -1) {
            g_ptr_array_add(values, NULL);
            continue;
        }
        const OwTable tensor = get_tensor(scope, index);
        if (!ow_flat_check(indices.flat, error))
            return false;
        TfliteSlot *slot = &scope->slots[index];
        if (!fill_slot(scope, tensor, slot, real, error))
            return fail_at_tensor(tensor, error);
        g_ptr_array_add(values, real ? slot->real : slot->stored);
    }
    return true;
}

static OwTable get_last_result(const TfliteNode *node)
{
    const OwVector outputs = ow_table_get_vector(node->table, OPERATOR_OUTPUTS, OW_I32, "outputs");
    return get_tensor(node->scope, ow_vector_get_int(outputs, outputs.count - 1));
}

/* Whether the result is plain integers that come from the codes, whatever those stand for. */
static bool gives_codes(const TfliteNode *node, OwTable result)
{
    const OwDtype dtype = ow_tflite_get_dtype(result);
    if (node->traits & TFLITE_MOVES)
        return !ow_dtype_is_float(dtype) && !ow_tflite_is_quantized(result);
    return dtype == OW_I32 && g_str_equal(node->op, TFLITE_PREFIX "BATCH_MATMUL");
}

static bool read_operands(TfliteNode *node, OwVector inputs, OwError **error)
{
    const TfliteScope *scope = node->scope;
    if (!read_tensors(scope, inputs, !(node->traits & TFLITE_RAW), node->inputs, error))
        return false;
    const bool is_hybrid =
        node->traits & TFLITE_HYBRID && ow_tflite_get_dtype(get_last_result(node)) == OW_F32;
    for (size_t i = 0; i < inputs.count; i++) {
        if (!node->inputs->pdata[i])
            continue;
        const int64_t index = ow_vector_get_int(inputs, i);
        const OwTable tensor = get_tensor(scope, index);
        if (!ow_flat_check(inputs.flat, error))
            return false;
        TfliteSlot *slot = &scope->slots[index];
        if (node->traits & TFLITE_UPDATES && ow_table_get_int(tensor, TENSOR_IS_VARIABLE, OW_U8))
            *slot = (TfliteSlot){.is_updated = true};
        else if (is_hybrid && i > 0 && ow_tflite_may_be_signed(tensor))
            node->inputs->pdata[i] =
                ow_tflite_dequantize_signed(scope->graph, tensor, slot->stored, error);
        if (!node->inputs->pdata[i])
            return fail_at_tensor(tensor, error);
    }
    return true;
}

static bool check_present(const GPtrArray *values, const char *what, OwError **error)
{
    guint index = 0;
    return !g_ptr_array_find((GPtrArray *)values, NULL, &index) ||
           ow_fail(error, OW_ERROR_MODEL, "%s %u is absent, but is not optional", what, index);
}

/* Whether the numbers in a result are already among those that its codes can stand for. A cut at
 * the result would need its readers to go through the codes all the same. */
static bool stays_on_grid(const TfliteNode *node, OwVector inputs, OwTable result)
{
    const OwSource *source = node->scope->file->source;
    if (!(node->traits & TFLITE_MOVES) || ow_attrs_get_int(&node->attrs, "activation") != 0 ||
        (source->inputs && *source->inputs))
        return false;
    for (size_t i = 0; i < inputs.count && !inputs.flat->fault; i++) {
        if (!node->inputs->pdata[i])
            continue;
        const OwTable operand = get_tensor(node->scope, ow_vector_get_int(inputs, i));
        const OwDtype dtype = ow_tflite_get_dtype(operand);
        if (dtype != OW_I32 && dtype != OW_I64 && !ow_tflite_share_grid(operand, result))
            return false;
    }
    return true;
}

static bool write_results(const TfliteNode *node, OwVector inputs, OwVector outputs,
                          OwError **error)
{
    const TfliteScope *scope = node->scope;
    for (size_t i = 0; i < outputs.count; i++) {
        const int64_t index = ow_vector_get_int(outputs, i);
        const OwTable tensor = get_tensor(scope, index);
        if (!ow_flat_check(outputs.flat, error))
            return false;
        OwValue *value = node->outputs->pdata[i];
        TfliteSlot slot = {.stored = value};
        if (!(node->traits & TFLITE_RAW) && ow_tflite_is_quantized(tensor)) {
            slot.stored = ow_tflite_quantize(scope->graph, tensor, value, error);
            slot.real = stays_on_grid(node, inputs, tensor) ? value : NULL;
        }
        if (!slot.stored)
            return fail_at_tensor(tensor, error);
        adopt_name(slot.stored, tensor);
        if (value->producer && !value->producer->name)
            value->producer->name = slot.stored->name;
        scope->slots[index] = slot;
    }
    return true;
}

static bool build_foreign(TfliteNode *node, OwVector outputs, OwError **error)
{
    if (node->traits & TFLITE_TYPED) {
        const OwTable last = get_last_result(node);
        /* Only quantising keeps 4-bit integers, which we hold in 8, within their range. */
        const bool is_held = !ow_tflite_has_nibbles(last) || !(node->traits & TFLITE_RAW);
        ow_attrs_set_int(&node->attrs, "dtype",
                         is_held ? ow_tflite_get_dtype(last) : OW_DTYPE_UNKNOWN);
    }
    const OwNode *added =
        ow_tflite_add_node(node->scope->graph, node->op, (OwValue **)node->inputs->pdata,
                           node->inputs->len, &node->attrs, outputs.count, error);
    for (size_t i = 0; added && i < added->n_out; i++)
        g_ptr_array_add(node->outputs, added->out[i]);
    return added != NULL;
}

static bool add_operator(TfliteNode *node, OwError **error)
{
    const OwVector inputs = ow_table_get_vector(node->table, OPERATOR_INPUTS, OW_I32, "inputs");
    const OwVector outputs = ow_table_get_vector(node->table, OPERATOR_OUTPUTS, OW_I32, "outputs");
    /* It acts on a variable or a table, whose readers stay opaque. */
    if (outputs.count == 0)
        return true;
    if (gives_codes(node, get_last_result(node)))
        node->traits |= TFLITE_RAW;
    if (!ow_check_value_claim(node->scope->graph->model, outputs.count, error) ||
        !read_operands(node, inputs, error))
        return false;
    if (node->build ? !check_present(node->inputs, "input", error) || !node->build(node, error)
                    : !build_foreign(node, outputs, error))
        return false;
    if (node->outputs->len != outputs.count)
        return ow_fail(error, OW_ERROR_MODEL, "it has %zu outputs, but its subgraph gives %u",
                       outputs.count, node->outputs->len);
    return write_results(node, inputs, outputs, error);
}

static bool read_operators(TfliteScope *scope, OwTable subgraph, int64_t index, OwError **error)
{
    const OwVector operators = ow_table_get_tables(subgraph, SUBGRAPH_OPERATORS, "an operator");
    for (size_t i = 0; i < operators.count; i++) {
        g_auto(TfliteNode) node = {.scope = scope,
                                   .table = ow_vector_get_table(operators, i),
                                   .inputs = g_ptr_array_new(),
                                   .outputs = g_ptr_array_new()};
        if (!ow_tflite_identify(&node, error))
            return false;
        if (add_operator(&node, error))
            continue;
        /* Nesting that is too deep would name each level. */
        if (error && (*error)->code != OW_ERROR_LIMIT)
            g_prefix_error(error, "operator %zu (%s) of subgraph %" PRId64 ": ", i, node.op, index);
        return false;
    }
    return true;
}

static bool bind_inputs(const TfliteScope *scope, OwTable subgraph, const GPtrArray *values,
                        OwError **error)
{
    const OwVector inputs = ow_table_get_vector(subgraph, SUBGRAPH_INPUTS, OW_I32, "inputs");
    if (inputs.count != values->len)
        return ow_fail(error, OW_ERROR_MODEL, "its subgraph has %zu inputs, but is given %u",
                       inputs.count, values->len);
    for (size_t i = 0; i < inputs.count; i++) {
        const int64_t index = ow_vector_get_int(inputs, i);
        get_tensor(scope, index);
        if (!ow_flat_check(inputs.flat, error))
            return false;
        scope->slots[index].stored = values->pdata[i];
    }
    return true;
}

bool ow_tflite_read_subgraph(TfliteFile *file, int64_t index, OwGraph *graph,
                             const GPtrArray *inputs, GPtrArray *outputs, OwError **error)
{
    if (file->depth == OW_MAX_NESTING)
        return ow_fail(error, OW_ERROR_LIMIT,
                       "subgraphs call themselves, or nest more than %d deep", OW_MAX_NESTING);
    const OwTable subgraph = ow_vector_get_table(file->subgraphs, (size_t)index);
    const OwVector tensors = ow_table_get_tables(subgraph, SUBGRAPH_TENSORS, "a tensor");
    if (!ow_flat_spend(subgraph.flat, tensors.count))
        return ow_flat_check(subgraph.flat, error);
    g_autofree TfliteSlot *slots = ow_try_alloc0(tensors.count, sizeof *slots, error);
    TfliteScope scope = {file, graph, tensors, slots};
    const OwVector results = ow_table_get_vector(subgraph, SUBGRAPH_OUTPUTS, OW_I32, "outputs");
    file->depth++;
    const bool done = slots && bind_inputs(&scope, subgraph, inputs, error) &&
                      read_operators(&scope, subgraph, index, error) &&
                      read_tensors(&scope, results, false, outputs, error) &&
                      check_present(outputs, "output", error);
    file->depth--;
    return done;
}
