/* Reference-counted tensors, dense or sparse. */
#include "ir/tensor.h"

#include <openwork/backend.h>
#include <string.h>

GBytes *ow_buffer_new(OwAllocator *allocator, uint64_t count, size_t size, OwError **error)
{
    const size_t alignment = OW_BUFFER_ALIGNMENT;
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2) {
        g_autofree char *amount = ow_format_bytes((double)count * (double)size);
        g_set_error(error, OW_ERROR, OW_ERROR_LIMIT, "a buffer of %s is too large", amount);
        return NULL;
    }
    if (allocator)
        return allocator->alloc(allocator, bytes, error);
    char *block = ow_try_alloc(bytes + 2 * alignment, 1, error);
    if (!block)
        return NULL;
    return g_bytes_new_with_free_func(block + (-(uintptr_t)block & (alignment - 1)), bytes, g_free,
                                      block);
}

static OwTensor *tensor_new(const OwView *view)
{
    OwTensor *tensor = g_new0(OwTensor, 1);
    tensor->view = *view;
    g_atomic_ref_count_init(&tensor->references);
    return tensor;
}

static void *data_of(GBytes *bytes)
{
    return (void *)g_bytes_get_data(bytes, NULL);
}

static bool fail_size(const OwType *type, OwError **error)
{
    g_autofree char *text = ow_type_to_string(NULL, type);
    return ow_fail(error, OW_ERROR_LIMIT, "a tensor of type %s has too many elements", text);
}

static bool alloc_indices(OwIndexArray *array, GBytes **owner, int64_t length, int64_t largest,
                          OwAllocator *allocator, OwError **error)
{
    array->width = largest > INT32_MAX ? 8 : 4;
    *owner = ow_buffer_new(allocator, length, array->width, error);
    array->data = *owner ? data_of(*owner) : NULL;
    return *owner != NULL;
}

static bool alloc_pattern(OwTensor *tensor, OwAllocator *allocator, OwError **error)
{
    OwView *view = &tensor->view;
    const int64_t n_indptr = ow_view_indptr_length(view), n_indices = ow_view_indices_length(view);
    if (n_indptr < 0 || n_indices < 0)
        return fail_size(&view->type, error);
    int64_t largest = 0;
    for (int i = 0; i < view->type.rank; i++)
        largest = MAX(largest, view->type.dims[i]);
    return (n_indptr == 0 || alloc_indices(&view->indptr, &tensor->indptr_owner, n_indptr,
                                           view->count, allocator, error)) &&
           alloc_indices(&view->indices, &tensor->indices_owner, n_indices, largest, allocator,
                         error);
}

OwTensor *ow_tensor_new(const OwType *type, int64_t count, OwAllocator *allocator, OwError **error)
{
    if (!ow_type_is_static(type)) {
        g_autofree char *text = ow_type_to_string(NULL, type);
        g_set_error(error, OW_ERROR, OW_ERROR_FORMAT, "a tensor cannot have the type %s", text);
        return NULL;
    }
    const bool sparse = ow_type_is_sparse(type);
    const OwView view = {.type = *type, .count = sparse ? count : ow_type_count(type)};
    if (view.count < 0) {
        fail_size(type, error);
        return NULL;
    }
    g_autoptr(OwTensor) tensor = tensor_new(&view);
    tensor->data_owner = ow_buffer_new(allocator, view.count, ow_dtype_size(type->dtype), error);
    if (!tensor->data_owner || (sparse && !alloc_pattern(tensor, allocator, error)))
        return NULL;
    tensor->view.data = data_of(tensor->data_owner);
    return g_steal_pointer(&tensor);
}

static bool has_odd_bools(const OwView *view)
{
    uint8_t bits = 0;
    for (int64_t i = 0; view->type.dtype == OW_BOOL && i < view->count; i++)
        bits |= ((const uint8_t *)view->data)[i];
    return bits > 1;
}

OwTensor *ow_tensor_new_from_bytes(const OwType *type, GBytes *bytes, OwError **error)
{
    const size_t size = g_bytes_get_size(bytes), element = ow_dtype_size(type->dtype);
    const OwView view = {.type = *type, .count = ow_type_count(type), .data = data_of(bytes)};
    if (!ow_type_is_static(type) || size % element != 0 || size / element != (size_t)view.count) {
        g_autofree char *text = ow_type_to_string(NULL, type);
        g_set_error(error, OW_ERROR, OW_ERROR_FORMAT, "%zu bytes of data do not make a %s", size,
                    text);
        return NULL;
    }
    if (size > 0 && (uintptr_t)view.data % element == 0 && !has_odd_bools(&view))
        return ow_tensor_new_from_view(&view, bytes, NULL, NULL);
    OwTensor *copy = ow_tensor_new(type, 0, NULL, error);
    if (copy && type->dtype == OW_BOOL)
        for (size_t i = 0; i < size; i++)
            ((uint8_t *)copy->view.data)[i] = ((const uint8_t *)view.data)[i] != 0;
    else if (copy && size > 0)
        memcpy(copy->view.data, view.data, size);
    return copy;
}

OwTensor *ow_tensor_new_from_view(const OwView *view, GBytes *data_owner, GBytes *indptr_owner,
                                  GBytes *indices_owner)
{
    OwTensor *tensor = tensor_new(view);
    tensor->data_owner = data_owner ? g_bytes_ref(data_owner) : NULL;
    tensor->indptr_owner = indptr_owner ? g_bytes_ref(indptr_owner) : NULL;
    tensor->indices_owner = indices_owner ? g_bytes_ref(indices_owner) : NULL;
    return tensor;
}

OwTensor *ow_tensor_new_reshaped(const OwTensor *tensor, int rank, const OwDim *dims)
{
    const OwView view = {.type = ow_type_dense(tensor->view.type.dtype, rank, dims),
                         .count = tensor->view.count,
                         .data = tensor->view.data};
    g_assert(ow_type_count(&view.type) == view.count);
    return ow_tensor_new_from_view(&view, tensor->data_owner, NULL, NULL);
}

/* For sizes that we choose, which fail only as any small allocation does. */
static OwTensor *small_tensor_new(const OwType *type)
{
    OwTensor *tensor = ow_tensor_new(type, 0, NULL, NULL);
    g_assert(tensor);
    return tensor;
}

OwTensor *ow_tensor_new_scalar(OwDtype dtype, double number)
{
    const OwType type = ow_type_dense(dtype, 0, NULL);
    OwTensor *tensor = small_tensor_new(&type);
    ow_store_float(dtype, tensor->view.data, 0, number);
    return tensor;
}

OwTensor *ow_tensor_new_ints(const int64_t *numbers, size_t count)
{
    const OwType type = ow_type_dense(OW_I64, 1, &(OwDim){(OwDim)count});
    OwTensor *tensor = small_tensor_new(&type);
    if (count > 0)
        memcpy(tensor->view.data, numbers, count * sizeof *numbers);
    return tensor;
}

OwTensor *ow_tensor_ref(OwTensor *tensor)
{
    g_atomic_ref_count_inc(&tensor->references);
    return tensor;
}

void ow_tensor_unref(OwTensor *tensor)
{
    if (!tensor || !g_atomic_ref_count_dec(&tensor->references))
        return;
    g_bytes_unref(tensor->data_owner);
    g_bytes_unref(tensor->indptr_owner);
    g_bytes_unref(tensor->indices_owner);
    g_free(tensor);
}

int64_t ow_view_indptr_length(const OwView *view)
{
    OwType lines = view->type;
    if (lines.format == OW_DENSE || lines.format == OW_COO)
        return 0;
    g_assert(lines.rank >= 2);
    lines.rank--;
    if (lines.format == OW_CSC)
        lines.dims[lines.rank - 1] = lines.dims[lines.rank];
    else if (lines.format == OW_BSR)
        lines.dims[lines.rank - 1] /= lines.block[0];
    const int64_t count = ow_type_count(&lines);
    return count < 0 || count == INT64_MAX ? -1 : count + 1;
}

int64_t ow_view_indices_length(const OwView *view)
{
    int64_t length = 0;
    switch (view->type.format) {
    case OW_DENSE:
        return 0;
    case OW_COO:
        return __builtin_mul_overflow(view->count, view->type.rank, &length) ? -1 : length;
    case OW_BSR:
        return view->count / view->type.block[0] / view->type.block[1];
    default:
        return view->count;
    }
}

uint64_t ow_view_bytes(const OwView *view)
{
    return view->count * ow_dtype_size(view->type.dtype) +
           ow_view_indptr_length(view) * view->indptr.width +
           ow_view_indices_length(view) * view->indices.width;
}

static bool indices_equal(OwIndexArray a, OwIndexArray b, int64_t length)
{
    if (a.data == b.data && a.width == b.width)
        return true;
    for (int64_t i = 0; i < length; i++)
        if (ow_index_get(a, i) != ow_index_get(b, i))
            return false;
    return true;
}

bool ow_views_equal(const OwView *a, const OwView *b)
{
    if (!ow_types_equal(&a->type, &b->type) || a->count != b->count)
        return false;
    const size_t bytes = a->count * ow_dtype_size(a->type.dtype);
    return (a->data == b->data || bytes == 0 || memcmp(a->data, b->data, bytes) == 0) &&
           indices_equal(a->indptr, b->indptr, ow_view_indptr_length(a)) &&
           indices_equal(a->indices, b->indices, ow_view_indices_length(a));
}

/* The bits that make an element differ from 0: all but a float's sign. */
static inline int64_t count_set(const void *data, int32_t width, int64_t count, int64_t mask)
{
    const OwIndexArray elements = {(void *)data, width};
    int64_t set = 0;
    for (int64_t i = 0; i < count; i++)
        set += (ow_index_get(elements, i) & mask) != 0;
    return set;
}

int64_t ow_tensor_count_nonzeros(OwTensor *tensor)
{
    const gssize known = __atomic_load_n(&tensor->known_nonzeros, __ATOMIC_RELAXED);
    if (known > 0)
        return known - 1;
    const OwView *view = &tensor->view;
    const int32_t width = (int32_t)ow_dtype_size(view->type.dtype);
    const int64_t mask = ow_dtype_is_float(view->type.dtype) ? INT64_MAX >> (64 - 8 * width) : -1;
    /* The usual width gets a loop of its own, without the switch. */
    const int64_t count = width == 4 ? count_set(view->data, 4, view->count, mask)
                                     : count_set(view->data, width, view->count, mask);
    __atomic_store_n(&tensor->known_nonzeros, count + 1, __ATOMIC_RELAXED);
    return count;
}
