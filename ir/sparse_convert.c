/* Converting between the formats. */
#include "ir/sparse.h"
#include "ir/sparse_entries.h"

/* The elements of a dense row that are searched for nonzeros at a time. */
enum { CHUNK = 1024 };

static OwView *open_tensor(OwSink *self, const OwType *type, int64_t count, OwError **error)
{
    OwTensor **tensor = self->data;
    *tensor = ow_tensor_new(type, count, NULL, error);
    return *tensor ? &(*tensor)->view : NULL;
}

OwSink ow_sink_of_tensor(OwTensor **tensor)
{
    return (OwSink){open_tensor, tensor};
}

static void copy_indices(OwIndexArray from, OwIndexArray to, int64_t count)
{
    if (from.width == to.width && count > 0) {
        memcpy(to.data, from.data, (size_t)count * to.width);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        ow_index_set(to, i, ow_index_get(from, i));
}

void ow_sparse_copy(const OwView *from, OwView *to)
{
    copy_indices(from->indptr, to->indptr, ow_view_indptr_length(to));
    copy_indices(from->indices, to->indices, ow_view_indices_length(to));
    if (to->count > 0)
        memcpy(to->data, from->data, (size_t)to->count * ow_dtype_size(to->type.dtype));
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
static bool rebuild(const OwView *view, const OwType *type, OwSink *sink, OwError **error)
{
    g_autofree int64_t *coords = ow_try_alloc(view->count, type->rank * sizeof *coords, error);
    if (!coords)
        return false;
    ow_sparse_get_coords(view, coords);
    const int64_t *axes[OW_MAX_RANK] = {0};
    for (int axis = 0; axis < type->rank; axis++)
        axes[axis] = coords + axis * view->count;
    return ow_sparse_build(type, view->count, axes, view->data, OW_DUPLICATES_ADD, sink, error);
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
static int64_t append_row(const OwView *dense, int64_t start, int32_t *places, OwView *out,
                          int64_t entry)
{
    const size_t size = ow_dtype_size(dense->type.dtype);
    const int64_t columns = dense->type.dims[dense->type.rank - 1];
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
static bool from_dense(const OwView *dense, const OwType *type, OwSink *sink, OwError **error)
{
    g_autoptr(OwTensor) counted = ow_tensor_new_from_view(dense, NULL, NULL, NULL);
    OwView *out = sink->open(sink, type, ow_tensor_count_nonzeros(counted), error);
    if (!out)
        return false;
    const int64_t columns = type->dims[type->rank - 1];
    const bool compressed = type->format == OW_CSR;
    const int64_t rows =
        compressed ? ow_view_indptr_length(out) - 1 : dense->count / MAX(columns, 1);
    int32_t places[CHUNK] = {0};
    for (int64_t row = 0, entry = 0; row < rows; row++) {
        if (compressed)
            ow_index_set(out->indptr, row, entry);
        entry = append_row(dense, row * columns, places, out, entry);
    }
    if (compressed)
        ow_index_set(out->indptr, rows, out->count);
    return true;
}

/* Between CSR and CSC: a counting sort, since each new line gets its entries in order. */
static bool swap_lines(const OwView *view, const OwType *type, OwSink *sink, OwError **error)
{
    OwView *out = sink->open(sink, type, view->count, error);
    if (!out)
        return false;
    const int64_t length = ow_view_indptr_length(out), lines = ow_view_indptr_length(view) - 1;
    g_autofree int64_t *next = ow_try_alloc0(length, sizeof *next, error);
    if (!next)
        return false;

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
    return true;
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

static bool csr_to_bsr(const OwView *csr, const OwType *type, OwSink *sink, OwError **error)
{
    const int32_t *block = type->block;
    const int64_t lines = (ow_view_indptr_length(csr) - 1) / block[0];
    g_autofree int64_t *heads = ow_try_alloc(block[0], sizeof *heads, error);
    if (!heads)
        return false;
    int64_t blocks = 0, count = 0;
    for (int64_t line = 0; line < lines; line++)
        blocks = merge_rows(csr, line * block[0], block, heads, NULL, blocks);
    if (__builtin_mul_overflow(blocks, (int64_t)block[0] * block[1], &count))
        count = INT64_MAX;

    OwView *out = sink->open(sink, type, count, error);
    if (!out)
        return false;
    ow_sparse_write_fill(type, out->data, count);
    ow_index_set(out->indptr, 0, blocks = 0);
    for (int64_t line = 0; line < lines; line++) {
        blocks = merge_rows(csr, line * block[0], block, heads, out, blocks);
        ow_index_set(out->indptr, line + 1, blocks);
    }
    return true;
}

static bool is_by_lines(OwFormat format)
{
    return format == OW_CSR || format == OW_CSC;
}

bool ow_sparse_convert(const OwView *view, const OwType *type, OwSink *sink, OwError **error)
{
    const OwFormat from = view->type.format, to = type->format;
    if (to == OW_DENSE || ow_types_equal(type, &view->type)) {
        OwView *out = sink->open(sink, type, view->count, error);
        if (out && from == to)
            ow_sparse_copy(view, out);
        else if (out)
            ow_sparse_write_dense(view, out->data);
        return out != NULL;
    }
    if (!ow_sparse_check_type(type, error))
        return false;
    if (from == OW_DENSE && (to == OW_CSR || to == OW_COO))
        return from_dense(view, type, sink, error);
    if (from == OW_DENSE) {
        const OwType by_rows = type_in_format(type, OW_CSR, NULL);
        g_autoptr(OwTensor) csr = NULL;
        OwSink to_csr = ow_sink_of_tensor(&csr);
        return from_dense(view, &by_rows, &to_csr, error) &&
               ow_sparse_convert(&csr->view, type, sink, error);
    }
    if (is_by_lines(from) && is_by_lines(to))
        return swap_lines(view, type, sink, error);
    if (from == OW_CSR && to == OW_BSR)
        return csr_to_bsr(view, type, sink, error);
    return rebuild(view, type, sink, error);
}

OwTensor *ow_tensor_convert(OwTensor *tensor, OwFormat format, const int32_t block[2],
                            OwError **error)
{
    const OwType type = type_in_format(&tensor->view.type, format, block);
    if (ow_types_equal(&type, &tensor->view.type))
        return ow_tensor_ref(tensor);
    g_autoptr(OwTensor) result = NULL;
    OwSink sink = ow_sink_of_tensor(&result);
    return ow_sparse_convert(&tensor->view, &type, &sink, error) ? g_steal_pointer(&result) : NULL;
}
