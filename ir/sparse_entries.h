/* Walking and looking up the entries of a sparse tensor of any format. */
#ifndef OW_IR_SPARSE_ENTRIES_H
#define OW_IR_SPARSE_ENTRIES_H

#include "ir/tensor.h"

#include <string.h>

G_BEGIN_DECLS

/* Visits the entries in storage order. In every format, those that differ in one coordinate only
 * come in the order of that coordinate. Indices need not be sorted, but `indptr` must be valid.
 *
 *     for (OwCursor c = ow_cursor_new(view); ow_cursor_next(&c);) */
typedef struct OwCursor {
    const OwView *view;
    int64_t entry;           /* The place of the value in `data`. */
    int64_t at[OW_MAX_RANK]; /* Its coordinates. */
    int64_t line, line_end;  /* Private. */
} OwCursor;

static inline OwCursor ow_cursor_new(const OwView *view)
{
    const OwCursor cursor = {view, -1, {0}, -1, 0};
    return cursor;
}

/* One that starts at a row of a CSR or a column of a CSC, counted through the batch. */
static inline OwCursor ow_cursor_new_at_line(const OwView *view, int64_t line)
{
    const int64_t first = ow_index_get(view->indptr, line);
    const OwCursor cursor = {view, first - 1, {0}, line - 1, first};
    return cursor;
}

/* Private: the part of ow_cursor_next that is not a step along a row or column. */
void ow_cursor_locate(OwCursor *cursor);

/* The axis that the `indices` of a compressed format count along. */
static inline int ow_sparse_minor_axis(const OwType *type)
{
    return type->rank - (type->format == OW_CSC ? 2 : 1);
}

/* The axis that its `indptr` runs along. */
static inline int ow_sparse_major_axis(const OwType *type)
{
    return type->rank - (type->format == OW_CSC ? 1 : 2);
}

static inline bool ow_cursor_next(OwCursor *cursor)
{
    const OwView *view = cursor->view;
    if (++cursor->entry >= view->count)
        return false;
    if (cursor->entry < cursor->line_end && view->type.format != OW_BSR)
        cursor->at[ow_sparse_minor_axis(&view->type)] = ow_index_get(view->indices, cursor->entry);
    else
        ow_cursor_locate(cursor);
    return true;
}

/* The place in `data` of the entry at the coordinates `at`, or -1. Takes logarithmic time. */
int64_t ow_sparse_find(const OwView *view, const int64_t *at);

/* Copies one element of `size` bytes, without the cost of a call to memcpy. */
static inline void ow_copy_element(void *to, int64_t i, const void *from, int64_t j, size_t size)
{
    if (size == 4)
        memcpy((char *)to + 4 * i, (const char *)from + 4 * j, 4);
    else if (size == 1)
        ((char *)to)[i] = ((const char *)from)[j];
    else
        memcpy((char *)to + size * i, (const char *)from + size * j, size);
}

/* Sets `count` elements of `data` to the fill of `type`. */
void ow_sparse_write_fill(const OwType *type, void *data, int64_t count);
/* Writes every element of the dense form. */
void ow_sparse_write_dense(const OwView *view, void *data);

G_END_DECLS

#endif
