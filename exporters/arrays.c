/* Takes tensors apart into named dense arrays. */
#include "exporters/arrays.h"

#include "ir/sparse.h"

#include <string.h>

static void array_clear(void *element)
{
    OwArray *array = element;
    g_free(array->name);
    ow_tensor_unref(array->tensor);
}

GArray *ow_arrays_new(void)
{
    GArray *arrays = g_array_new(false, false, sizeof(OwArray));
    g_array_set_clear_func(arrays, array_clear);
    return arrays;
}

bool ow_arrays_take(GArray *arrays, const char *prefix, const char *name, OwTensor *tensor)
{
    if (tensor)
        g_array_append_vals(arrays, &(OwArray){g_strconcat(prefix, name, NULL), tensor}, 1);
    return tensor != NULL;
}

OwTensor *ow_array_of_values(OwTensor *tensor, int rank, const OwDim *dims)
{
    const OwView view = {
        .type = ow_type_dense(tensor->view.type.dtype, rank, dims),
        .count = tensor->view.count,
        .data = tensor->view.data,
    };
    return ow_tensor_new_from_view(&view, tensor->data_owner, NULL, NULL);
}

OwTensor *ow_array_of_indices(OwIndexArray indices, const OwType *type, OwError **error)
{
    OwTensor *array = ow_tensor_new(type, 0, NULL, error);
    if (!array)
        return NULL;
    const OwIndexArray copy = {array->view.data, (int32_t)ow_dtype_size(type->dtype)};
    for (int64_t i = 0; i < array->view.count; i++)
        ow_index_set(copy, i, ow_index_get(indices, i));
    return array;
}

/* SciPy has no fill and no batches. */
static OwTensor *convert_for_scipy(OwTensor *tensor, OwError **error)
{
    const OwType *type = &tensor->view.type;
    g_autoptr(OwTensor) plain =
        type->fill != 0 ? ow_tensor_convert(tensor, OW_DENSE, NULL, error) : ow_tensor_ref(tensor);
    if (!plain)
        return NULL;
    const OwFormat format = type->rank != 2           ? OW_COO
                            : ow_type_is_sparse(type) ? type->format
                                                      : OW_CSR;
    return ow_tensor_convert(plain, format, type->block, error);
}

static bool add_scipy_indices(GArray *arrays, const char *prefix, const OwView *view,
                              OwError **error)
{
    const OwType *type = &view->type;
    int64_t largest = view->count;
    for (int axis = 0; axis < type->rank; axis++)
        largest = MAX(largest, type->dims[axis]);
    const OwDtype dtype = largest <= INT32_MAX ? OW_I32 : OW_I64;
    if (type->format == OW_COO && type->rank != 2) {
        const OwType coords = ow_type_dense(dtype, 2, (OwDim[]){type->rank, view->count});
        return ow_arrays_take(arrays, prefix, "coords",
                              ow_array_of_indices(view->indices, &coords, error));
    }
    const bool is_coo = type->format == OW_COO;
    OwIndexArray minor = view->indices;
    if (is_coo)
        minor.data = (char *)minor.data + view->count * minor.width;
    const OwType major_type =
        ow_type_dense(dtype, 1, (OwDim[]){is_coo ? view->count : ow_view_indptr_length(view)});
    const OwType minor_type =
        ow_type_dense(dtype, 1, (OwDim[]){is_coo ? view->count : ow_view_indices_length(view)});
    return ow_arrays_take(
               arrays, prefix, is_coo ? "row" : "indptr",
               ow_array_of_indices(is_coo ? view->indices : view->indptr, &major_type, error)) &&
           ow_arrays_take(arrays, prefix, is_coo ? "col" : "indices",
                          ow_array_of_indices(minor, &minor_type, error));
}

static OwTensor *array_of_text(const char *text, OwError **error)
{
    const OwType type = ow_type_dense(OW_U8, 1, (OwDim[]){(OwDim)strlen(text)});
    g_autoptr(GBytes) bytes = g_bytes_new(text, strlen(text));
    return ow_tensor_new_from_bytes(&type, bytes, error);
}

bool ow_arrays_add_scipy(GArray *arrays, const char *prefix, OwTensor *tensor, OwError **error)
{
    g_autoptr(OwTensor) sparse = convert_for_scipy(tensor, error);
    if (!sparse)
        return false;
    const OwView *view = &sparse->view;
    const OwType *type = &view->type;
    const bool is_bsr = type->format == OW_BSR;
    const OwDim dims[] = {is_bsr ? ow_view_indices_length(view) : view->count, type->block[0],
                          type->block[1]};
    ow_arrays_take(arrays, prefix, "shape", ow_tensor_new_ints(type->dims, (size_t)type->rank));
    ow_arrays_take(arrays, prefix, "data", ow_array_of_values(sparse, is_bsr ? 3 : 1, dims));
    return ow_arrays_take(arrays, prefix, "format",
                          array_of_text(ow_format_name(type->format), error)) &&
           add_scipy_indices(arrays, prefix, view, error);
}
