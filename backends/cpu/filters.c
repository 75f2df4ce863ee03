#include "backends/cpu/filters.h"

#include "backends/cpu/work.h"
#include "ir/sparse.h"

struct OwFilters {
    OwTensor *matrix;
    GPtrArray *parts;   /* Of OwTensor: each group's rows of it, which its weights point into. */
    GPtrArray *weights; /* Of OwWeights. */
};

/* Some rows of a dense or CSR matrix of floats, whose values and columns it shares. */
static OwTensor *new_rows(const OwTensor *matrix, int64_t first, int64_t count, OwError **error)
{
    OwView view = matrix->view;
    view.type.dims[0] = count;
    if (view.type.format == OW_DENSE) {
        view.count = count * view.type.dims[1];
        view.data = (float *)view.data + first * view.type.dims[1];
        return ow_tensor_new_from_view(&view, matrix->data_owner, NULL, NULL);
    }
    g_autoptr(GBytes) starts = ow_buffer_new(NULL, (uint64_t)count + 1, sizeof(int64_t), error);
    if (!starts)
        return NULL;
    const int64_t start = ow_index_get(matrix->view.indptr, first);
    view.indptr = (OwIndexArray){(void *)g_bytes_get_data(starts, NULL), sizeof(int64_t)};
    for (int64_t r = 0; r <= count; r++)
        ow_index_set(view.indptr, r, ow_index_get(matrix->view.indptr, first + r) - start);
    view.count = ow_index_get(view.indptr, count);
    if (start) {
        view.data = (float *)view.data + start;
        view.indices.data = (char *)view.indices.data + start * view.indices.width;
    }
    return ow_tensor_new_from_view(&view, matrix->data_owner, starts, matrix->indices_owner);
}

static OwTensor *new_matrix(const OwView *w, OwFormat format, OwError **error)
{
    OwView view = *w;
    view.type.dims[1] = (OwDim)ow_cpu_count_axes(&w->type, 1, w->type.rank);
    view.type.rank = 2;
    g_autoptr(OwTensor) given = ow_tensor_new_from_view(&view, NULL, NULL, NULL);
    g_autoptr(OwTensor) floats = ow_tensor_new_with_floats(given, error);
    return floats ? ow_tensor_convert(floats, format, view.type.block, error) : NULL;
}

static bool split_groups(OwFilters *filters, size_t groups, OwIsa isa, OwError **error)
{
    for (size_t g = 0; g < groups; g++) {
        const int64_t rows = filters->matrix->view.type.dims[0] / (int64_t)groups;
        OwTensor *part = new_rows(filters->matrix, (int64_t)g * rows, rows, error);
        if (!part)
            return false;
        g_ptr_array_add(filters->parts, part);
        g_ptr_array_add(filters->weights, ow_weights_new(&part->view, true, isa));
    }
    return true;
}

OwFilters *ow_filters_new(const OwView *w, size_t groups, OwIsa isa, OwFault *fault)
{
    g_autoptr(GError) error = NULL;
    OwFilters *filters = g_new(OwFilters, 1);
    filters->parts = g_ptr_array_new_with_free_func((GDestroyNotify)ow_tensor_unref);
    filters->weights = g_ptr_array_new_with_free_func((GDestroyNotify)ow_weights_free);
    filters->matrix =
        new_matrix(w, groups && ow_type_is_sparse(&w->type) ? OW_CSR : OW_DENSE, &error);
    if (filters->matrix && split_groups(filters, groups, isa, &error))
        return filters;
    g_assert(error);
    ow_cpu_set_fault(fault, (OwErrorCode)error->code, "%s", error->message);
    ow_filters_free(filters);
    return NULL;
}

void ow_filters_free(OwFilters *filters)
{
    if (!filters)
        return;
    g_ptr_array_unref(filters->weights);
    g_ptr_array_unref(filters->parts);
    ow_tensor_unref(filters->matrix);
    g_free(filters);
}

OwWeights *ow_filters_get_group(const OwFilters *filters, size_t group)
{
    return filters->weights->pdata[group];
}

const float *ow_filters_get_dense(const OwFilters *filters)
{
    return filters->matrix->view.data;
}
