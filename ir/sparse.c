/* Checking sparse tensors, and converting between formats. */
#include "ir/sparse.h"

#include "ir/sparse_entries.h"

#include <inttypes.h>

bool ow_sparse_check_type(const OwType *type, OwError **error)
{
    if (type->rank == OW_RANK_UNKNOWN)
        return true;
    if (type->rank == 0)
        return ow_fail(error, OW_ERROR_ARGUMENT, "a scalar cannot be sparse");
    if (type->rank == 1 && type->format != OW_COO)
        return ow_fail(error, OW_ERROR_ARGUMENT, "%s needs at least two axes; use coo for a vector",
                       ow_format_name(type->format));
    for (int i = 0; i < 2 && type->format == OW_BSR; i++) {
        const OwDim size = type->dims[type->rank - 2 + i];
        if (type->block[i] < 1 || (ow_dim_is_number(size) && size % type->block[i] != 0))
            return ow_fail(error, OW_ERROR_ARGUMENT,
                           "blocks of %" PRId32 " x %" PRId32 " do not divide the matrix",
                           type->block[0], type->block[1]);
    }
    return true;
}

static OwType type_in_format(const OwType *type, OwFormat format, const int32_t *block)
{
    OwType result = *type;
    result.format = format;
    result.block[0] = format == OW_BSR ? block[0] : 0;
    result.block[1] = format == OW_BSR ? block[1] : 0;
    if (format == OW_DENSE)
        result.fill = 0;
    return result;
}

/* The way between any two sparse formats. */
static OwTensor *rebuild(const OwView *view, const OwType *type, OwError **error)
{
    g_autofree int64_t *coords = ow_try_alloc(view->count, type->rank * sizeof *coords, error);
    if (!coords)
        return NULL;
    ow_sparse_get_coords(view, coords);
    return ow_sparse_new_from_coo(type, view->count, coords, view->data, OW_DUPLICATES_ADD, error);
}

static bool check_indptr(const OwView *view, OwError **error)
{
    const int64_t length = ow_view_indptr_length(view), total = ow_view_indices_length(view);
    int64_t previous = ow_index_get(view->indptr, 0);
    if (previous != 0)
        return ow_fail(error, OW_ERROR_FORMAT, "indptr starts at %" PRId64 ", not at 0", previous);
    for (int64_t i = 1; i < length; i++) {
        const int64_t offset = ow_index_get(view->indptr, i);
        if (offset < previous)
            return ow_fail(error, OW_ERROR_FORMAT,
                           "indptr falls from %" PRId64 " to %" PRId64 " at element %" PRId64,
                           previous, offset, i);
        previous = offset;
    }
    if (previous != total)
        return ow_fail(error, OW_ERROR_FORMAT,
                       "indptr ends at %" PRId64 ", but there are %" PRId64 " indices", previous,
                       total);
    return true;
}

static bool check_compressed(const OwView *view, bool *canonical, OwError **error)
{
    const OwType *type = &view->type;
    const int64_t lines = ow_view_indptr_length(view) - 1;
    const int64_t size =
        type->dims[ow_sparse_minor_axis(type)] / (type->format == OW_BSR ? type->block[1] : 1);
    bool sorted = true;
    for (int64_t line = 0, i = 0; line < lines; line++) {
        const int64_t end = ow_index_get(view->indptr, line + 1);
        for (int64_t previous = -1; i < end; i++) {
            const int64_t index = ow_index_get(view->indices, i);
            if (index < 0 || index >= size)
                return ow_fail(error, OW_ERROR_FORMAT,
                               "entry %" PRId64 " has the %s index %" PRId64
                               ", which is out of range for the size %" PRId64,
                               i, type->format == OW_CSC ? "row" : "column", index, size);
            sorted &= index > previous;
            previous = index;
        }
    }
    *canonical = sorted;
    return true;
}

/* False too if a coordinate is out of range, which rebuilding then reports. */
static bool coo_is_canonical(const OwView *view)
{
    for (int64_t i = 0; i < view->count; i++) {
        bool ahead = i == 0;
        for (int axis = 0; axis < view->type.rank; axis++) {
            const int64_t place = axis * view->count + i;
            const int64_t index = ow_index_get(view->indices, place);
            if (index < 0 || index >= view->type.dims[axis])
                return false;
            if (ahead)
                continue;
            const int64_t previous = ow_index_get(view->indices, place - 1);
            if (index < previous)
                return false;
            ahead = index > previous;
        }
        if (!ahead)
            return false;
    }
    return true;
}

OwTensor *ow_sparse_canonicalize(OwTensor *tensor, OwError **error)
{
    const OwView *view = &tensor->view;
    if (!ow_sparse_check_type(&view->type, error))
        return NULL;
    bool canonical = false;
    if (view->type.format == OW_COO)
        canonical = coo_is_canonical(view);
    else if (!check_indptr(view, error) || !check_compressed(view, &canonical, error))
        return NULL;
    return canonical ? ow_tensor_ref(tensor) : rebuild(view, &view->type, error);
}

static OwTensor *to_dense(const OwView *view, const OwType *type, OwError **error)
{
    OwTensor *dense = ow_tensor_new(type, 0, NULL, error);
    if (dense)
        ow_sparse_write_dense(view, dense->view.data);
    return dense;
}

/* Lists the places of the elements in [first, first + count) that are not 0, from `first`. */
static int64_t find_nonzeros(const OwView *dense, int64_t first, int64_t count, int32_t *places)
{
    int64_t found = 0;
    if (dense->type.dtype == OW_F32) {
        const float *data = (const float *)dense->data + first;
        for (int32_t i = 0; i < count; i++) {
            places[found] = i;
            found += data[i] != 0;
        }
        return found;
    }
    for (int32_t i = 0; i < count; i++) {
        places[found] = i;
        found += ow_load_float(dense->type.dtype, dense->data, first + i) != 0;
    }
    return found;
}

static void set_coo_coords(OwView *out, int64_t entry, int64_t offset)
{
    for (int axis = out->type.rank - 1; axis >= 0; axis--) {
        ow_index_set(out->indices, axis * out->count + entry, offset % out->type.dims[axis]);
        offset /= out->type.dims[axis];
    }
}

/* Appends the nonzeros of the row that starts at the element `start`, after `entry` others. */
static int64_t append_row(const OwView *dense, int64_t start, OwView *out, int64_t entry)
{
    enum { CHUNK = 1024 };
    const size_t size = ow_dtype_size(dense->type.dtype);
    const int64_t columns = dense->type.dims[dense->type.rank - 1];
    int32_t places[CHUNK];
    for (int64_t first = 0; first < columns; first += CHUNK) {
        const int64_t found =
            find_nonzeros(dense, start + first, MIN(CHUNK, columns - first), places);
        for (int64_t i = 0; i < found; i++, entry++) {
            const int64_t column = first + places[i];
            ow_copy_element(out->data, entry, dense->data, start + column, size);
            if (out->type.format == OW_COO)
                set_coo_coords(out, entry, start + column);
            else
                ow_index_set(out->indices, entry, column);
        }
    }
    return entry;
}

/* To CSR or COO. */
static OwTensor *from_dense(OwTensor *dense, const OwType *type, OwError **error)
{
    OwTensor *tensor = ow_tensor_new(type, ow_tensor_count_nonzeros(dense), NULL, error);
    if (!tensor)
        return NULL;
    OwView *out = &tensor->view;
    const int64_t columns = type->dims[type->rank - 1];
    const bool compressed = type->format == OW_CSR;
    const int64_t rows =
        compressed ? ow_view_indptr_length(out) - 1 : dense->view.count / MAX(columns, 1);
    for (int64_t row = 0, entry = 0; row < rows; row++) {
        if (compressed)
            ow_index_set(out->indptr, row, entry);
        entry = append_row(&dense->view, row * columns, out, entry);
    }
    if (compressed)
        ow_index_set(out->indptr, rows, out->count);
    return tensor;
}

/* Between CSR and CSC: a counting sort, since each new line gets its entries in order. */
static OwTensor *swap_lines(const OwView *view, const OwType *type, OwError **error)
{
    g_autoptr(OwTensor) tensor = ow_tensor_new(type, view->count, NULL, error);
    if (!tensor)
        return NULL;
    OwView *out = &tensor->view;
    const int64_t length = ow_view_indptr_length(out), lines = ow_view_indptr_length(view) - 1;
    g_autofree int64_t *next = ow_try_alloc0(length, sizeof *next, error);
    if (!next)
        return NULL;

    const int64_t height = type->dims[ow_sparse_minor_axis(type)];
    const int64_t width = type->dims[ow_sparse_major_axis(type)];
    for (int64_t line = 0, i = 0; line < lines; line++) {
        int64_t *counts = next + line / height * width + 1;
        for (const int64_t end = ow_index_get(view->indptr, line + 1); i < end; i++)
            counts[ow_index_get(view->indices, i)]++;
    }
    for (int64_t i = 0; i < length; i++) {
        next[i] += i > 0 ? next[i - 1] : 0;
        ow_index_set(out->indptr, i, next[i]);
    }
    const size_t size = ow_dtype_size(type->dtype);
    for (int64_t line = 0, i = 0; line < lines; line++) {
        int64_t *places = next + line / height * width;
        const int64_t index = line % height;
        for (const int64_t end = ow_index_get(view->indptr, line + 1); i < end; i++) {
            const int64_t to = places[ow_index_get(view->indices, i)]++;
            ow_index_set(out->indices, to, index);
            ow_copy_element(out->data, to, view->data, i, size);
        }
    }
    return g_steal_pointer(&tensor);
}

/* Merges the rows of a CSR that form one row of blocks; `heads` has room for a place in each.
 * Returns `blocks` plus the number of blocks, which it also writes if `out` is not NULL. */
static int64_t merge_rows(const OwView *csr, int64_t first, const int32_t *block, int64_t *heads,
                          OwView *out, int64_t blocks)
{
    const size_t size = ow_dtype_size(csr->type.dtype);
    for (int32_t r = 0; r < block[0]; r++)
        heads[r] = ow_index_get(csr->indptr, first + r);
    for (;; blocks++) {
        int64_t least = INT64_MAX;
        for (int32_t r = 0; r < block[0]; r++)
            if (heads[r] < ow_index_get(csr->indptr, first + r + 1))
                least = MIN(least, ow_index_get(csr->indices, heads[r]));
        if (least == INT64_MAX)
            return blocks;
        const int64_t left = least - least % block[1];
        if (out)
            ow_index_set(out->indices, blocks, left / block[1]);
        for (int32_t r = 0; r < block[0]; r++) {
            for (; heads[r] < ow_index_get(csr->indptr, first + r + 1); heads[r]++) {
                const int64_t column = ow_index_get(csr->indices, heads[r]) - left;
                if (column >= block[1])
                    break;
                if (out)
                    ow_copy_element(out->data, (blocks * block[0] + r) * block[1] + column,
                                    csr->data, heads[r], size);
            }
        }
    }
}

static OwTensor *csr_to_bsr(const OwView *csr, const OwType *type, OwError **error)
{
    const int32_t *block = type->block;
    const int64_t lines = (ow_view_indptr_length(csr) - 1) / block[0];
    g_autofree int64_t *heads = ow_try_alloc(block[0], sizeof *heads, error);
    if (!heads)
        return NULL;
    int64_t blocks = 0, count = 0;
    for (int64_t line = 0; line < lines; line++)
        blocks = merge_rows(csr, line * block[0], block, heads, NULL, blocks);
    if (__builtin_mul_overflow(blocks, (int64_t)block[0] * block[1], &count))
        count = INT64_MAX;

    OwTensor *tensor = ow_tensor_new(type, count, NULL, error);
    if (!tensor)
        return NULL;
    OwView *out = &tensor->view;
    ow_sparse_write_fill(type, out->data, count);
    ow_index_set(out->indptr, 0, blocks = 0);
    for (int64_t line = 0; line < lines; line++) {
        blocks = merge_rows(csr, line * block[0], block, heads, out, blocks);
        ow_index_set(out->indptr, line + 1, blocks);
    }
    return tensor;
}

static bool is_by_lines(OwFormat format)
{
    return format == OW_CSR || format == OW_CSC;
}

OwTensor *ow_tensor_convert(OwTensor *tensor, OwFormat format, const int32_t block[2],
                            OwError **error)
{
    const OwView *view = &tensor->view;
    const OwFormat from = view->type.format;
    const OwType type = type_in_format(&view->type, format, block);
    if (from == format && (format != OW_BSR || ow_types_equal(&type, &view->type)))
        return ow_tensor_ref(tensor);
    if (format == OW_DENSE)
        return to_dense(view, &type, error);
    if (!ow_sparse_check_type(&type, error))
        return NULL;

    if (from == OW_DENSE && (format == OW_CSR || format == OW_COO))
        return from_dense(tensor, &type, error);
    if (from == OW_DENSE) {
        g_autoptr(OwTensor) csr = ow_tensor_convert(tensor, OW_CSR, NULL, error);
        return csr ? ow_tensor_convert(csr, format, block, error) : NULL;
    }
    if (is_by_lines(from) && is_by_lines(format))
        return swap_lines(view, &type, error);
    if (from == OW_CSR && format == OW_BSR)
        return csr_to_bsr(view, &type, error);
    return rebuild(view, &type, error);
}
