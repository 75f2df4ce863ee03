/* Running a function's nodes on items. */
#include "frontends/mindir/reader.h"

#include <string.h>

/* A sparse tensor is the tuple of its parts. */
static const char *const tuple_makers[] = {
    "MakeTuple", "make_tuple", "MakeList", "make_list", "MakeCSRTensor", "MakeCOOTensor", NULL};
static const char *const item_getters[] = {"TupleGetItem", "tuple_getitem", "ListGetItem",
                                           "list_getitem", NULL};
static const char *const forwarders[] = {"Load", "Depend", "Return", NULL};
static const struct {
    const char *op;
    size_t index;
} part_getters[] = {
    {"CSRTensorGetIndptr", 0},     {"CSRTensorGetIndices", 1}, {"CSRTensorGetValues", 2},
    {"CSRTensorGetDenseShape", 3}, {"COOTensorGetIndices", 0}, {"COOTensorGetValues", 1},
    {"COOTensorGetDenseShape", 2},
};

static const char *without_mark(const char *name)
{
    return g_str_has_prefix(name, "REF::") ? name + strlen("REF::") : name;
}

static const MsItem *look_up(MsReader *reader, const MsFrame *frame, const char *name,
                             OwError **error)
{
    const MsItem *item = NULL;
    for (; frame && !item; frame = frame->caller)
        item = g_hash_table_lookup(frame->items, name);
    if (item || (item = g_hash_table_lookup(reader->globals, name)))
        return item;
    MsItem *closure = ow_ms_item(reader, MS_CLOSURE);
    closure->function = g_hash_table_lookup(reader->functions, without_mark(name));
    return closure->function
               ? closure
               : ow_ms_fail(error, OW_ERROR_FORMAT, "nothing before it defines '%s'", name);
}

static const MsItem *get_item(const MsItem *tuple, int64_t index, OwError **error)
{
    index += index < 0 ? (int64_t)tuple->count : 0;
    if (tuple->kind != MS_TUPLE || (uint64_t)index >= tuple->count)
        return ow_ms_fail(error, OW_ERROR_FORMAT, "it takes an item that its input does not have");
    return tuple->items[index];
}

static const MsItem *make_closure(MsReader *reader, const MsItem *inputs, OwError **error)
{
    const MsItem *inner = inputs->items[0];
    if (inner->kind != MS_CLOSURE)
        return ow_ms_fail(error, OW_ERROR_UNSUPPORTED,
                          "it binds arguments to what is not a plain function");
    g_autofree const MsItem **bound = g_new(const MsItem *, inner->count + inputs->count);
    const size_t count = inner->count + inputs->count - 1;
    for (size_t i = 0; i < count; i++)
        bound[i] = i < inner->count ? inner->items[i] : inputs->items[i - inner->count + 1];
    MsItem *closure = ow_ms_compound(reader, MS_CLOSURE, bound, count, error);
    if (closure)
        closure->function = inner->function;
    return closure;
}

/* Gives false for a primitive that computes on tensors. `*result` is NULL on failure. */
static bool run_structural(MsReader *reader, const char *op, const MsItem *inputs,
                           const MsItem **result, OwError **error)
{
    const MsItem *first = inputs->count > 0 ? inputs->items[0] : NULL;
    if (g_strv_contains(tuple_makers, op))
        *result = inputs;
    else if (strcmp(op, "UpdateState") == 0)
        *result = ow_ms_item(reader, MS_NOTHING);
    else if (first && g_strv_contains(forwarders, op))
        *result = first;
    else if (first && strcmp(op, "Partial") == 0)
        *result = make_closure(reader, inputs, error);
    else if (inputs->count == 3 && strcmp(op, "Switch") == 0)
        *result = ow_ms_compound(reader, MS_CHOICE, inputs->items, inputs->count, error);
    else if (first && inputs->count == 2 && g_strv_contains(item_getters, op) &&
             first->kind == MS_TUPLE && inputs->items[1]->kind == MS_NUMBER)
        *result = get_item(first, inputs->items[1]->integer, error);
    else if (first && g_str_has_prefix(op, "C") && strstr(op, "TensorGet")) {
        size_t i = 0;
        while (i < G_N_ELEMENTS(part_getters) && strcmp(op, part_getters[i].op) != 0)
            i++;
        *result = get_item(
            first, i < G_N_ELEMENTS(part_getters) ? (int64_t)part_getters[i].index : INT64_MAX,
            error);
    } else
        return false;
    return true;
}

static const MsItem *results_of(MsReader *reader, const OwNode *node, bool is_tuple,
                                OwError **error)
{
    g_autofree const MsItem **items = g_new(const MsItem *, node->n_out);
    for (size_t i = 0; i < node->n_out; i++)
        items[i] = ow_ms_value(reader, node->out[i]);
    return is_tuple ? ow_ms_compound(reader, MS_TUPLE, items, node->n_out, error)
                    : ow_ms_value(reader, node->out[0]);
}

/* `primitive` holds the attributes in the new encoding, and is NULL in the old. */
static const MsItem *add_operator(MsReader *reader, const MsNode *node, const char *op,
                                  const OwMessage *primitive, const MsItem *inputs, OwGraph *graph,
                                  OwError **error)
{
    OwMessage message;
    size_t count = 0;
    g_auto(OwAttrs) attrs = {0};
    if (!ow_message_open(&message, &ow_ms_node_schema, node->body, error) ||
        !ow_ms_count_results(&message, &count, error) ||
        !ow_ms_read_attrs(reader, primitive ? primitive : &message,
                          primitive ? PRIMITIVE_ATTRIBUTE : NODE_ATTRIBUTE, &attrs, error) ||
        !ow_ms_spend(reader, count, error))
        return NULL;
    /* A shape is a tuple there, and one vector here. */
    count = strcmp(op, "Shape") == 0 ? 0 : count;
    g_autofree OwValue **values = g_new(OwValue *, inputs->count);
    for (size_t i = 0; i < inputs->count; i++)
        if (!ow_ms_to_value(inputs->items[i], graph, &values[i], error))
            return NULL;
    g_autofree char *name = g_strconcat("ms.", op, NULL);
    OwNode *made = ow_graph_add_node(graph, ow_model_get_op(reader->model, name), values,
                                     inputs->count, &attrs, MAX(count, 1), error);
    if (!made)
        return NULL;
    if (inputs->count > 0 && (g_str_has_prefix(op, "Inplace") || g_str_has_prefix(op, "Assign")))
        ow_ms_overwrite(reader, inputs->items[0], graph);
    made->name = ow_model_intern(reader->model, node->output);
    return results_of(reader, made, count > 0, error);
}

static const MsItem *read_inputs(MsReader *reader, const MsNode *node, const MsFrame *frame,
                                 OwError **error)
{
    g_autofree const MsItem **items = g_new(const MsItem *, node->inputs->len);
    for (guint i = 0; i < node->inputs->len; i++)
        if (!(items[i] = look_up(reader, frame, node->inputs->pdata[i], error)))
            return NULL;
    MsItem *tuple = ow_ms_compound(reader, MS_TUPLE, items, node->inputs->len, error);
    if (tuple)
        tuple->names = (const char *const *)node->inputs->pdata;
    return tuple;
}

/* An operator that starts with REF:: is an entry of the primitives, a function, or a value to call.
 */
static const MsItem *run_node(MsReader *reader, const MsNode *node, const MsFrame *frame,
                              OwError **error)
{
    const MsItem *inputs =
                     ow_ms_spend(reader, 1, error) ? read_inputs(reader, node, frame, error) : NULL,
                 *result = NULL;
    const char *op = without_mark(node->op_type);
    const OwReader *entry =
        op != node->op_type ? g_hash_table_lookup(reader->primitives, op) : NULL;
    if (!inputs)
        return NULL;
    if (op != node->op_type && !entry) {
        const MsItem *callee = look_up(reader, frame, op, error);
        return callee ? ow_ms_call(reader, callee, inputs, frame, frame->graph, error) : NULL;
    }
    OwMessage primitive;
    if (entry && (!ow_message_open(&primitive, &ow_ms_primitive_schema, *entry, error) ||
                  !(op = ow_ms_text(reader, primitive.fields[PRIMITIVE_OP_TYPE].bytes, error))))
        return NULL;
    if (run_structural(reader, op, inputs, &result, error))
        return result;
    return add_operator(reader, node, op, entry ? &primitive : NULL, inputs, frame->graph, error);
}

const MsItem *ow_ms_run(MsReader *reader, const MsFunction *function, MsFrame *frame,
                        OwError **error)
{
    for (guint i = 0; i < function->nodes->len; i++) {
        const MsNode *node = function->nodes->pdata[i];
        const MsItem *item = run_node(reader, node, frame, error);
        if (!item) {
            /* The innermost node says enough. */
            if (error && !g_str_has_prefix((*error)->message, "node '"))
                g_prefix_error(error, "node '%s': ", node->output);
            return NULL;
        }
        if (item->kind == MS_VALUE && !item->value->name)
            ow_value_set_name(item->value, node->output);
        g_hash_table_insert(frame->items, (char *)node->output, (MsItem *)item);
    }
    return look_up(reader, frame, function->output, error);
}

const MsItem *ow_ms_inline(MsReader *reader, const MsFunction *function, const MsItem *arguments,
                           const MsFrame *caller, const MsLoop *loop, OwGraph *graph,
                           OwError **error)
{
    if (arguments->count != function->parameters->len)
        return ow_ms_fail(error, OW_ERROR_FORMAT, "'%s' takes %u arguments, not %zu",
                          function->name, function->parameters->len, arguments->count);
    if (caller->depth == MS_MAX_DEPTH)
        return ow_ms_fail(error, OW_ERROR_LIMIT, "calls are nested more than %d deep",
                          MS_MAX_DEPTH);
    g_autoptr(GHashTable) items = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < arguments->count; i++)
        g_hash_table_insert(items, function->parameters->pdata[i], (MsItem *)arguments->items[i]);
    MsFrame frame = {items, caller, loop, graph, caller->depth + 1};
    return ow_ms_run(reader, function, &frame, error);
}
