/* Checking sparse types, and sparse tensors that come from outside. */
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

/* The number of indices that are not above the one before, or -1 if any has its top bit set. With
 * no comparison and in runs of a fixed length, it becomes vector code on any target at -O2. */
#define DEFINE_COUNT_DESCENTS(name, Index)                                                         \
    static int64_t name(const Index *indices, int64_t count)                                       \
    {                                                                                              \
        enum { RUN = 256, TOP = 8 * sizeof(Index) - 1 };                                           \
        Index bits = indices[0];                                                                   \
        int64_t descents = 0, i = 1;                                                               \
        for (; i + RUN <= count; i += RUN) {                                                       \
            Index in_run = 0;                                                                      \
            for (int k = 0; k < RUN; k++) {                                                        \
                in_run += (indices[i + k] - indices[i + k - 1] - 1) >> TOP;                        \
                bits |= indices[i + k];                                                            \
            }                                                                                      \
            descents += (int64_t)in_run;                                                           \
        }                                                                                          \
        for (; i < count; i++) {                                                                   \
            descents += indices[i] <= indices[i - 1];                                              \
            bits |= indices[i];                                                                    \
        }                                                                                          \
        return bits >> TOP ? -1 : descents;                                                        \
    }
DEFINE_COUNT_DESCENTS(count_descents_32, uint32_t)
DEFINE_COUNT_DESCENTS(count_descents_64, uint64_t)

/* A quick proof that the indices are sorted and below `size`, since a caller may give a large graph
 * anew for each run. They are sorted if they descend only where a line starts. */
static bool prove_canonical(const OwView *view, int64_t lines, int64_t size)
{
    const OwIndexArray indices = view->indices;
    const int64_t count = ow_view_indices_length(view);
    if (count == 0 || indices.width < 4)
        return false;
    int64_t descents = indices.width == 4 ? count_descents_32(indices.data, count)
                                          : count_descents_64(indices.data, count);
    for (int64_t line = 0, start = 0; line < lines && descents >= 0; line++) {
        const int64_t end = ow_index_get(view->indptr, line + 1);
        if (end == start)
            continue;
        const int64_t last = ow_index_get(indices, end - 1);
        if (last >= size)
            return false;
        descents -= end < count && ow_index_get(indices, end) <= last;
        start = end;
    }
    return descents == 0;
}

static bool check_compressed(const OwView *view, bool *canonical, OwError **error)
{
    const OwType *type = &view->type;
    const int64_t lines = ow_view_indptr_length(view) - 1;
    const int64_t size =
        type->dims[ow_sparse_minor_axis(type)] / (type->format == OW_BSR ? type->block[1] : 1);
    *canonical = prove_canonical(view, lines, size);
    if (*canonical)
        return true;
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

/* False too if a coordinate is out of range, which sorting then reports. */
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
    if (canonical)
        return ow_tensor_ref(tensor);

    const int rank = view->type.rank;
    g_autofree int64_t *coords = ow_try_alloc(view->count, rank * sizeof *coords, error);
    if (!coords)
        return NULL;
    ow_sparse_get_coords(view, coords);
    return ow_sparse_new_from_coo(&view->type, view->count, coords, view->data, OW_DUPLICATES_ADD,
                                  error);
}
