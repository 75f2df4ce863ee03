/* Items: their memory, and the values that they become. */
#include "frontends/mindir/reader.h"

#include <string.h>

void *ow_ms_alloc(MsReader *reader, size_t count, size_t size)
{
    void *memory = g_malloc0_n(count + 1, size);
    g_ptr_array_add(reader->blocks, memory);
    return memory;
}

const char *ow_ms_text(MsReader *reader, OwReader bytes, OwError **error)
{
    char *text = ow_reader_to_text(&bytes, "a name", error);
    if (text)
        g_ptr_array_add(reader->blocks, text);
    return text;
}

MsItem *ow_ms_item(MsReader *reader, MsKind kind)
{
    MsItem *item = g_new0(MsItem, 1);
    g_ptr_array_add(reader->blocks, item);
    item->kind = kind;
    return item;
}

const MsItem *ow_ms_value(MsReader *reader, OwValue *value)
{
    MsItem *item = ow_ms_item(reader, MS_VALUE);
    item->value = value;
    return item;
}

const MsItem *ow_ms_truth(MsReader *reader, bool truth)
{
    MsItem *item = ow_ms_item(reader, MS_NUMBER);
    item->dtype = OW_BOOL;
    item->integer = truth;
    return item;
}

bool ow_ms_spend(MsReader *reader, size_t steps, OwError **error)
{
    reader->steps += MIN(steps, MS_MAX_STEPS);
    return reader->steps < MS_MAX_STEPS ||
           ow_fail(error, OW_ERROR_LIMIT, "with its calls inlined, the model has over %d values",
                   MS_MAX_STEPS);
}

static int depth_of(const MsItem *item)
{
    int depth = 0;
    for (size_t i = 0; i < item->count; i++)
        depth = MAX(depth, depth_of(item->items[i]) + 1);
    return depth;
}

MsItem *ow_ms_compound(MsReader *reader, MsKind kind, const MsItem *const *items, size_t count,
                       OwError **error)
{
    MsItem *item = ow_ms_item(reader, kind);
    for (size_t i = 0; i < count; i++)
        item->weight += items[i]->weight + 1;
    if (!ow_ms_spend(reader, item->weight, error))
        return NULL;
    const MsItem **copy = ow_ms_alloc(reader, count, sizeof(MsItem *));
    for (size_t i = 0; i < count; i++)
        copy[i] = items[i];
    item->items = copy;
    item->count = count;
    if (depth_of(item) > OW_MAX_NESTING)
        return ow_ms_fail(error, OW_ERROR_LIMIT, "tuples are nested more than %d deep",
                          OW_MAX_NESTING);
    return item;
}

bool ow_ms_is_tensor(const MsItem *item)
{
    return item->kind == MS_NUMBER || item->kind == MS_CONSTANT || item->kind == MS_VALUE;
}

static OwValue *add_numbers(const MsItem *const *numbers, size_t count, int rank, OwGraph *graph,
                            OwError **error)
{
    OwType type =
        ow_type_dense(count > 0 ? numbers[0]->dtype : OW_I64, rank, &(OwDim){(OwDim)count});
    for (size_t i = 0; i < count; i++)
        type.dtype = ow_dtype_is_float(numbers[i]->dtype) ? numbers[i]->dtype : type.dtype;
    g_autoptr(OwTensor) tensor = ow_tensor_new(&type, 0, NULL, error);
    for (size_t i = 0; tensor && i < count; i++) {
        if (ow_dtype_is_float(numbers[i]->dtype))
            ow_store_float(type.dtype, tensor->view.data, (int64_t)i, numbers[i]->number);
        else
            ow_store_int(type.dtype, tensor->view.data, (int64_t)i, numbers[i]->integer);
    }
    return tensor ? ow_graph_add_constant(graph, tensor) : NULL;
}

/* A tuple of Python numbers is a vector. The rules take any other apart, as an ms.Tuple. */
static OwValue *add_tuple(const MsItem *tuple, OwGraph *graph, OwError **error)
{
    bool numeric = true;
    for (size_t i = 0; i < tuple->count; i++)
        numeric &= tuple->items[i]->kind == MS_NUMBER;
    if (numeric)
        return add_numbers(tuple->items, tuple->count, 1, graph, error);
    g_autofree OwValue **inputs = g_new(OwValue *, tuple->count);
    for (size_t i = 0; i < tuple->count; i++)
        if (!ow_ms_to_value(tuple->items[i], graph, &inputs[i], error))
            return NULL;
    const OwNode *node = ow_graph_add_node(graph, ow_model_get_op(graph->model, "ms.Tuple"), inputs,
                                           tuple->count, NULL, 1, error);
    return node ? node->out[0] : NULL;
}

static OwValue *add_text(const char *text, OwGraph *graph, OwError **error)
{
    g_autoptr(GBytes) bytes = g_bytes_new(text, strlen(text));
    const OwType type = ow_type_dense(OW_U8, 1, &(OwDim){(OwDim)strlen(text)});
    g_autoptr(OwTensor) tensor = ow_tensor_new_from_bytes(&type, bytes, error);
    return tensor ? ow_graph_add_constant(graph, tensor) : NULL;
}

void ow_ms_overwrite(MsReader *reader, const MsItem *item, const OwGraph *graph)
{
    ((MsItem *)item)->overwritten_in = graph;
    g_ptr_array_add(reader->overwritten, (MsItem *)item);
}

bool ow_ms_refuse_alias(OwError **error)
{
    return ow_fail(error, OW_ERROR_UNSUPPORTED,
                   "it reads a tensor that was changed in place, by another name; write x = x + y "
                   "for x += y, and export again");
}

bool ow_ms_to_value(const MsItem *item, OwGraph *graph, OwValue **value, OwError **error)
{
    const OwGraph *changed = item->overwritten_in;
    *value = NULL;
    if (changed && (ow_graph_is_within(graph, changed) || ow_graph_is_within(changed, graph)))
        return ow_ms_refuse_alias(error);
    switch (item->kind) {
    case MS_NOTHING:
        return true;
    case MS_NUMBER:
        *value = add_numbers(&item, 1, 0, graph, error);
        break;
    case MS_STRING:
        *value = add_text(item->text, graph, error);
        break;
    case MS_CONSTANT:
        *value = ow_graph_add_constant(graph, item->tensor);
        ow_value_set_name(*value, item->text);
        break;
    case MS_VALUE:
        *value = item->value;
        break;
    case MS_TUPLE:
        *value = add_tuple(item, graph, error);
        break;
    default:
        return ow_fail(error, OW_ERROR_UNSUPPORTED,
                       "it computes with a function, or with the result of a recursive call; only "
                       "recursion in tail position, as `while` compiles to, is supported");
    }
    return *value != NULL;
}
