/* What the sparse kernels share, and those that make and read sparse tensors. */
#include "backends/reference/sparse.h"

#include <inttypes.h>

bool ow_kernel_take_error(OwCall *call, OwError *error)
{
    const OwErrorCode code = error->code == OW_ERROR_LIMIT ? OW_ERROR_LIMIT : OW_ERROR_RUN;
    ow_kernel_fail(call, code, "%s", error->message);
    g_error_free(error);
    return false;
}

void *ow_kernel_zeros(OwCall *call, int64_t count, size_t size)
{
    void *memory = call->alloc_scratch(call, (size_t)count, size);
    if (memory)
        memset(memory, 0, (size_t)count * size);
    return memory;
}

bool ow_kernel_shape_output(OwCall *call, const OwDim *dims)
{
    OwType *type = &call->outputs[0].type;
    if (ow_type_is_static(type))
        return true;
    memcpy(type->dims, dims, (size_t)type->rank * sizeof *dims);
    return call->alloc_output(call, 0, 0);
}

const int64_t *ow_kernel_read_indices(OwCall *call, const OwView *view)
{
    if (view->type.dtype == OW_I64 && view->count > 0)
        return view->data;
    int64_t *indices = call->alloc_scratch(call, (size_t)view->count, sizeof *indices);
    for (int64_t i = 0; indices && i < view->count; i++)
        indices[i] = ow_load_int(view->type.dtype, view->data, i);
    return indices;
}

static OwView *open_output(OwSink *self, const OwType *type, int64_t count, OwError **error)
{
    OwCall *call = self->data;
    if (!ow_type_is_sparse(type) || call->alloc_output(call, 0, count))
        return &call->outputs[0];
    g_set_error_literal(error, OW_ERROR, (int)call->fault->code, call->fault->message);
    return NULL;
}

bool ow_kernel_build_output(OwCall *call, int64_t count, const int64_t *const *axes,
                            const void *values, OwDuplicates duplicates)
{
    OwError *error = NULL;
    OwSink sink = {open_output, call};
    const OwType type = call->outputs[0].type;
    return ow_sparse_build(&type, count, axes, values, duplicates, &sink, &error) ||
           ow_kernel_take_error(call, error);
}

bool ow_kernel_copy_output(OwCall *call, const OwView *view)
{
    if (!call->alloc_output(call, 0, view->count))
        return false;
    ow_sparse_copy(view, &call->outputs[0]);
    return true;
}

void ow_broadcast_strides(const OwType *type, int skipped, int rank, int64_t *strides)
{
    uint64_t stride = 1;
    for (int axis = rank - 1, own = type->rank - skipped - 1; axis >= 0; axis--, own--) {
        const OwDim size = own >= 0 ? type->dims[own] : 1;
        strides[axis] = size == 1 ? 0 : (int64_t)stride;
        stride *= (uint64_t)size;
    }
}

bool ow_types_share_lines(const OwType *a, const OwType *b)
{
    return a->format == b->format && (a->format == OW_CSR || a->format == OW_CSC) &&
           a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0;
}

bool ow_reference_sparse_convert(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    OwError *error = NULL;
    OwSink sink = {open_output, call};
    const OwType type = call->outputs[0].type;
    return ow_sparse_convert(call->inputs[0], &type, &sink, &error) ||
           ow_kernel_take_error(call, error);
}

/* The coordinates in `view`, with the negative ones wrapped if the node says so. One that is still
 * negative stays as it was, for the error to show. */
static const int64_t *read_coords(OwCall *call, const OwView *view, int64_t size)
{
    const int64_t *coords = ow_kernel_read_indices(call, view);
    if (!coords || !ow_attrs_get_int(&call->node->attrs, "wrap"))
        return coords;
    bool negative = false;
    for (int64_t i = 0; i < view->count; i++)
        negative |= coords[i] < 0;
    if (!negative)
        return coords;
    int64_t *wrapped = call->alloc_scratch(call, (size_t)view->count, sizeof *wrapped);
    for (int64_t i = 0; wrapped && i < view->count; i++)
        wrapped[i] = coords[i] < 0 && coords[i] >= -size ? coords[i] + size : coords[i];
    return wrapped;
}

/* `count` values from the first input, starting at `first`; a scalar stands for all. */
static const void *read_values(OwCall *call, int64_t first, int64_t count)
{
    const OwView *values = call->inputs[0];
    const size_t size = ow_dtype_size(values->type.dtype);
    if (values->type.rank > 0 && count > 0)
        return (const char *)values->data + first * size;
    void *repeated = call->alloc_scratch(call, (size_t)count, size);
    for (int64_t i = 0; repeated && i < count; i++)
        ow_copy_element(repeated, i, values->data, 0, size);
    return repeated;
}

static bool check_sizes(OwCall *call)
{
    return ow_type_is_static(&call->outputs[0].type) ||
           ow_kernel_fail(call, OW_ERROR_RUN, "has a negative size");
}

bool ow_reference_sparse_from_coo(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    if (!check_sizes(call))
        return false;
    const OwType *type = &call->outputs[0].type;
    const int64_t *axes[OW_MAX_RANK];
    for (int axis = 0; axis < type->rank; axis++) {
        axes[axis] = read_coords(call, call->inputs[axis + 2], type->dims[axis]);
        if (!axes[axis])
            return false;
    }
    const char *policy = ow_attrs_get_string(&call->node->attrs, "duplicates");
    const OwDuplicates duplicates = g_str_equal(policy, "add")    ? OW_DUPLICATES_ADD
                                    : g_str_equal(policy, "last") ? OW_DUPLICATES_LAST
                                                                  : OW_DUPLICATES_ERROR;
    const int64_t count = call->inputs[2]->count;
    const void *values = read_values(call, 0, count);
    return values && ow_kernel_build_output(call, count, axes, values, duplicates);
}

static bool check_offsets(OwCall *call, const int64_t *indptr, int64_t length, int64_t count)
{
    for (int64_t i = 0; i < length; i++)
        if (indptr[i] < (i > 0 ? indptr[i - 1] : 0) || indptr[i] > count)
            return ow_kernel_fail(call, OW_ERROR_RUN,
                                  "offset %" PRId64 " is %" PRId64 ", which is out of range: "
                                  "offsets never fall, and lie between 0 and %" PRId64,
                                  i, indptr[i], count);
    return true;
}

bool ow_reference_sparse_from_csr(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwType *type = &call->outputs[0].type;
    const int64_t rows = call->inputs[2]->count - 1;
    const int64_t *indptr = ow_kernel_read_indices(call, call->inputs[2]);
    if (!indptr || !check_sizes(call) ||
        !check_offsets(call, indptr, rows + 1, call->inputs[3]->count))
        return false;
    const int last = type->rank - 1;
    const int64_t first = indptr[0], count = indptr[rows] - first;
    const int64_t *columns = read_coords(call, call->inputs[3], type->dims[last]);
    int64_t *lead = columns ? call->alloc_scratch(call, (size_t)count, last * sizeof *lead) : NULL;
    const void *values = lead ? read_values(call, first, count) : NULL;
    if (!values)
        return false;

    const int64_t *axes[OW_MAX_RANK];
    axes[last] = columns + first;
    for (int axis = 0; axis < last; axis++)
        axes[axis] = lead + axis * count;
    for (int64_t row = 0; row < rows; row++) {
        int64_t rest = row;
        for (int axis = last - 1; axis >= 0; rest /= type->dims[axis--])
            for (int64_t i = indptr[row]; i < indptr[row + 1]; i++)
                lead[axis * count + i - first] = rest % type->dims[axis];
    }
    return ow_kernel_build_output(call, count, axes, values, OW_DUPLICATES_ADD);
}

bool ow_reference_sparse_indices(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *s = call->inputs[0];
    if (!ow_kernel_shape_output(call, (const OwDim[]){s->type.rank, s->count}))
        return false;
    ow_sparse_get_coords(s, call->outputs[0].data);
    return true;
}

static void sample_dense(const OwView *s, const OwView *x, void *out)
{
    const size_t size = ow_dtype_size(x->type.dtype);
    int64_t strides[OW_MAX_RANK] = {0};
    ow_broadcast_strides(&x->type, 0, s->type.rank, strides);
    for (OwCursor c = ow_cursor_new(s); ow_cursor_next(&c);)
        ow_copy_element(out, c.entry, x->data, ow_offset_at(c.at, strides, s->type.rank), size);
}

static void sample_lines(const OwView *s, const OwView *x, void *out)
{
    const size_t size = ow_dtype_size(x->type.dtype);
    const int64_t lines = ow_view_indptr_length(s) - 1;
    for (int64_t line = 0; line < lines; line++) {
        int64_t i = ow_index_get(s->indptr, line), j = ow_index_get(x->indptr, line);
        const int64_t i_end = ow_index_get(s->indptr, line + 1);
        const int64_t j_end = ow_index_get(x->indptr, line + 1);
        while (i < i_end && j < j_end) {
            const int64_t a = ow_index_get(s->indices, i), b = ow_index_get(x->indices, j);
            if (a == b)
                ow_copy_element(out, i, x->data, j, size);
            i += a <= b;
            j += b <= a;
        }
    }
}

static void sample_sparse(const OwView *s, const OwView *x, void *out)
{
    const size_t size = ow_dtype_size(x->type.dtype);
    const int extra = s->type.rank - x->type.rank;
    ow_sparse_write_fill(&x->type, out, s->count);
    if (ow_types_share_lines(&s->type, &x->type)) {
        sample_lines(s, x, out);
        return;
    }
    for (OwCursor c = ow_cursor_new(s); ow_cursor_next(&c);) {
        int64_t at[OW_MAX_RANK];
        for (int axis = 0; axis < x->type.rank; axis++)
            at[axis] = x->type.dims[axis] == 1 ? 0 : c.at[extra + axis];
        const int64_t place = ow_sparse_find(x, at);
        if (place >= 0)
            ow_copy_element(out, c.entry, x->data, place, size);
    }
}

bool ow_reference_sparse_sample(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *s = call->inputs[0], *x = call->inputs[1];
    if (!ow_kernel_shape_output(call, &s->count))
        return false;
    (ow_type_is_sparse(&x->type) ? sample_sparse : sample_dense)(s, x, call->outputs[0].data);
    return true;
}
