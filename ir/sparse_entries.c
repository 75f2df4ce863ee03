/* Walking and looking up the entries of a sparse tensor of any format. */
#include "ir/sparse_entries.h"

#include "ir/sparse.h"

/* The rows and columns that one of a compressed format's indices stands for. */
static int64_t block_rows(const OwType *type)
{
    return type->format == OW_BSR ? type->block[0] : 1;
}

static int64_t block_columns(const OwType *type)
{
    return type->format == OW_BSR ? type->block[1] : 1;
}

static void enter_next_line(OwCursor *cursor)
{
    const OwView *view = cursor->view;
    const OwType *type = &view->type;
    const int64_t block = block_rows(type) * block_columns(type);
    while (cursor->line_end <= cursor->entry)
        cursor->line_end = ow_index_get(view->indptr, ++cursor->line + 1) * block;

    const int major = ow_sparse_major_axis(type);
    int64_t rest = cursor->line * block_rows(type);
    if (type->rank == 2) {
        cursor->at[major] = rest;
        return;
    }
    cursor->at[major] = rest % type->dims[major];
    rest /= type->dims[major];
    for (int axis = type->rank - 3; axis >= 0; axis--) {
        cursor->at[axis] = rest % type->dims[axis];
        rest /= type->dims[axis];
    }
}

void ow_cursor_locate(OwCursor *cursor)
{
    const OwView *view = cursor->view;
    const OwType *type = &view->type;
    if (type->format == OW_COO) {
        for (int axis = 0; axis < type->rank; axis++)
            cursor->at[axis] = ow_index_get(view->indices, axis * view->count + cursor->entry);
        return;
    }
    if (cursor->entry >= cursor->line_end)
        enter_next_line(cursor);
    if (type->format != OW_BSR) {
        cursor->at[ow_sparse_minor_axis(type)] = ow_index_get(view->indices, cursor->entry);
        return;
    }
    const int64_t rows = type->block[0], columns = type->block[1];
    const int64_t block = cursor->entry / (rows * columns),
                  within = cursor->entry % (rows * columns);
    int64_t *at = cursor->at + type->rank - 2;
    at[0] = at[0] / rows * rows + within / columns;
    at[1] = ow_index_get(view->indices, block) * columns + within % columns;
}

void ow_sparse_get_coords(const OwView *view, int64_t *coords)
{
    for (OwCursor c = ow_cursor_new(view); ow_cursor_next(&c);)
        for (int axis = 0; axis < view->type.rank; axis++)
            coords[axis * view->count + c.entry] = c.at[axis];
}

/* The first place in [low, high) of sorted indices that holds at least `wanted`, or else `high`. */
static int64_t lower_bound(OwIndexArray indices, int64_t low, int64_t high, int64_t wanted)
{
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (ow_index_get(indices, middle) < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t find_in_coo(const OwView *view, const int64_t *at)
{
    int64_t low = 0, high = view->count;
    for (int axis = 0; axis < view->type.rank && low < high; axis++) {
        const int64_t run = axis * view->count;
        low = lower_bound(view->indices, run + low, run + high, at[axis]) - run;
        high = lower_bound(view->indices, run + low, run + high, at[axis] + 1) - run;
    }
    return low < high ? low : -1;
}

int64_t ow_sparse_find(const OwView *view, const int64_t *at)
{
    const OwType *type = &view->type;
    if (type->format == OW_COO)
        return find_in_coo(view, at);

    const int major = ow_sparse_major_axis(type), minor = ow_sparse_minor_axis(type);
    const int64_t rows = block_rows(type), columns = block_columns(type);
    int64_t line = 0;
    for (int axis = 0; axis < type->rank - 2; axis++)
        line = line * type->dims[axis] + at[axis];
    line = (line * type->dims[major] + at[major]) / rows;

    const int64_t end = ow_index_get(view->indptr, line + 1), wanted = at[minor] / columns;
    const int64_t place = lower_bound(view->indices, ow_index_get(view->indptr, line), end, wanted);
    if (place == end || ow_index_get(view->indices, place) != wanted)
        return -1;
    return (place * rows + at[major] % rows) * columns + at[minor] % columns;
}

void ow_sparse_write_fill(const OwType *type, void *data, int64_t count)
{
    const size_t size = ow_dtype_size(type->dtype);
    uint64_t element = 0;
    ow_store_float(type->dtype, &element, 0, type->fill);
    if (element == 0 && count > 0) {
        memset(data, 0, (size_t)count * size);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        ow_copy_element(data, i, &element, 0, size);
}

void ow_sparse_write_dense(const OwView *view, void *data)
{
    const OwType *type = &view->type;
    const size_t size = ow_dtype_size(type->dtype);
    ow_sparse_write_fill(type, data, ow_type_count(type));
    for (OwCursor c = ow_cursor_new(view); ow_cursor_next(&c);) {
        int64_t offset = 0;
        for (int axis = 0; axis < type->rank; axis++)
            offset = offset * type->dims[axis] + c.at[axis];
        ow_copy_element(data, offset, view->data, c.entry, size);
    }
}
