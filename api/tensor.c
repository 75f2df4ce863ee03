/* Making tensors from files and from the caller's memory. */
#include "api/common.h"
#include "frontends/tensors/tensors.h"
#include "ir/sparse.h"

#include <math.h>

static OwTensor *read_weight(const char *path, const char *name, OwError **error)
{
    const OwModelOptions options = {
        .version = OW_OPTIONS_VERSION,
        .outputs = (const char *const[]){name, NULL},
    };
    g_autoptr(OwModel) model = ow_model_new_from_file(path, &options, error);
    if (!model)
        return NULL;
    OwValue *value = model->graph->results->in[0], *sparse = ow_value_get_sparse(value);
    OwTensor *weight = (sparse ? sparse : value)->fact.constant;
    if (weight)
        return ow_tensor_ref(weight);
    g_set_error(error, OW_ERROR, OW_ERROR_ARGUMENT,
                "%s: '%s' is not a weight, but is computed when the model runs; get it with "
                "'run --outputs'",
                path, name);
    return NULL;
}

OwTensor *ow_tensor_new_from_file(const char *path, OwError **error)
{
    const char *key;
    g_autofree char *file = ow_split_tensor_spec(path, &key);
    if (!ow_is_model_file(file))
        return ow_tensor_read(path, error);
    if (key)
        return read_weight(file, key, error);
    g_set_error(error, OW_ERROR, OW_ERROR_ARGUMENT,
                "%s: this is a model, not a tensor; name one of its weights as FILE#NAME", path);
    return NULL;
}

OwTensor *ow_tensor_new_from_edges(const char *path, const OwEdgeListOptions *given,
                                   OwError **error)
{
    OwEdgeListOptions options;
    if (!ow_options_copy(&options, given, sizeof options, error))
        return NULL;
    const OwEdgeOptions reading = {options.nodes, options.undirected, options.edge_index};
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    OwTensor *tensor = ow_edges_read(path, &reading, notes, error);
    if (tensor)
        ow_listener_note_all(&(OwListener){options.observer, options.observer_data}, notes);
    return tensor;
}

static bool is_aligned(const void *data, size_t size)
{
    return data && (uintptr_t)data % size == 0;
}

static bool is_index_array(OwIndexArray array, int64_t length)
{
    const int32_t width = array.width;
    return length == 0 || (length > 0 && (width == 1 || width == 2 || width == 4 || width == 8) &&
                           is_aligned(array.data, width));
}

static bool has_whole_blocks(const OwView *view)
{
    const OwType *type = &view->type;
    return type->block[0] > 0 && type->block[1] > 0 &&
           type->dims[type->rank - 2] % type->block[0] == 0 &&
           type->dims[type->rank - 1] % type->block[1] == 0 &&
           view->count % ((int64_t)type->block[0] * type->block[1]) == 0;
}

/* What is wrong with a view, short of its indices' values; or NULL. */
static const char *find_fault(const OwView *view)
{
    const OwType *type = &view->type;
    if (!ow_dtype_size(type->dtype) || (unsigned)type->format > OW_BSR || type->layout)
        return "an unknown element type, format or layout";
    const int least_rank = type->format == OW_DENSE ? 0 : type->format == OW_COO ? 1 : 2;
    if (type->rank < least_rank || type->rank > OW_MAX_RANK)
        return "a rank that its format cannot have";
    for (int axis = 0; axis < type->rank; axis++) {
        if (type->dims[axis] < 0)
            return "a negative size";
    }
    if (view->count < 0 || (type->format == OW_DENSE && view->count != ow_type_count(type)))
        return "a count that does not fit its shape";
    if (view->count && !is_aligned(view->data, ow_dtype_size(type->dtype)))
        return "data that is missing or not aligned";
    if (type->format == OW_BSR && !has_whole_blocks(view))
        return "blocks that do not divide it";
    if (!is_index_array(view->indptr, ow_view_indptr_length(view)) ||
        !is_index_array(view->indices, ow_view_indices_length(view)))
        return "an index array that is missing, not aligned, or not 1, 2, 4 or 8 bytes wide";
    return NULL;
}

static bool has_negative(OwIndexArray array, int64_t length)
{
    int32_t signs = 0;
    for (int64_t i = 0; array.width == 4 && i < length; i++)
        signs |= ((const int32_t *)array.data)[i];
    return signs < 0;
}

/* Read as unsigned, a caller's -1 would be a valid index of a very wide matrix. */
static bool has_negative_index(const OwView *view)
{
    return has_negative(view->indptr, ow_view_indptr_length(view)) ||
           has_negative(view->indices, ow_view_indices_length(view));
}

static bool needs_wide_indices(const OwView *view)
{
    bool wide = view->count > INT32_MAX;
    for (int axis = 0; axis < view->type.rank; axis++)
        wide |= view->type.dims[axis] > INT32_MAX;
    return wide;
}

static OwTensor *check_indices(OwTensor *tensor, OwError **error)
{
    g_autoptr(GError) fault = NULL;
    g_autoptr(OwTensor) checked = ow_sparse_canonicalize(tensor, &fault);
    if ((!checked || needs_wide_indices(&tensor->view)) && has_negative_index(&tensor->view)) {
        g_set_error(error, OW_ERROR, OW_ERROR_FORMAT,
                    "the tensor has a negative index; those from 2^31 on need 8 bytes");
        return NULL;
    }
    if (fault)
        g_propagate_error(error, g_steal_pointer(&fault));
    return g_steal_pointer(&checked);
}

OwTensor *ow_tensor_new_borrowed(const OwView *view, void (*release)(void *data), void *data,
                                 OwError **error)
{
    g_autoptr(GBytes) owner = g_bytes_new_with_free_func(NULL, 0, release, data);
    const char *fault = find_fault(view);
    if (fault) {
        g_set_error(error, OW_ERROR, OW_ERROR_ARGUMENT, "the tensor has %s", fault);
        return NULL;
    }
    const OwType *type = &view->type;
    if (!ow_type_is_sparse(type)) {
        /* The fields that only sparse tensors use may hold anything. */
        const OwView dense = {.type = ow_type_dense(type->dtype, type->rank, type->dims),
                              .count = view->count,
                              .data = view->data};
        return ow_tensor_new_from_view(&dense, owner, NULL, NULL);
    }
    g_autoptr(OwTensor) tensor = ow_tensor_new_from_view(view, owner, owner, owner);
    return check_indices(tensor, error);
}

const OwView *ow_tensor_get_view(const OwTensor *tensor)
{
    return &tensor->view;
}

double ow_tensor_get_zero_share(OwTensor *tensor)
{
    const OwType *type = &tensor->view.type;
    double size = 1;
    for (int axis = 0; axis < type->rank; axis++)
        size *= (double)type->dims[axis];
    double nonzeros = (double)ow_tensor_count_nonzeros(tensor);
    if (ow_type_is_sparse(type) && type->fill != 0)
        nonzeros += size - (double)tensor->view.count;
    return size > 0 ? 1 - nonzeros / size : 0;
}

bool ow_tensor_holds(const OwTensor *tensor, int kind)
{
    const OwView *view = &tensor->view;
    for (int64_t i = 0; i < view->count; i++)
        if (fpclassify(ow_load_float(view->type.dtype, view->data, i)) == kind)
            return true;
    return ow_type_is_sparse(&view->type) && fpclassify(view->type.fill) == kind;
}

GPtrArray *ow_tensor_array_new(size_t count)
{
    GPtrArray *array = g_ptr_array_new_full((guint)count + 1, (GDestroyNotify)ow_tensor_unref);
    g_ptr_array_set_size(array, (gint)count);
    return array;
}
