/* The sparse operators that move entries. Each lists the entries of its result, in any order. */
#include "backends/reference/sparse.h"
#include "ir/geometry.h"

#include <stdlib.h>

typedef struct List {
    int rank;
    size_t size; /* Of a value. */
    int64_t count;
    int64_t *axes[OW_MAX_RANK];
    void *values;
} List;

/* Makes room for at most `capacity` entries of the first output. */
static bool list_init(List *list, OwCall *call, int64_t capacity)
{
    const OwType *type = &call->outputs[0].type;
    *list = (List){.rank = type->rank, .size = ow_dtype_size(type->dtype)};
    if (!ow_type_is_static(type))
        return ow_kernel_fail(call, OW_ERROR_LIMIT, "has a result whose sizes overflow");
    for (int axis = 0; axis < type->rank; axis++) {
        list->axes[axis] = call->alloc_scratch(call, (size_t)capacity, sizeof(int64_t));
        if (!list->axes[axis])
            return false;
    }
    list->values = call->alloc_scratch(call, (size_t)capacity, list->size);
    return list->values != NULL;
}

static void list_add(List *list, const int64_t *at, const void *values, int64_t entry)
{
    for (int axis = 0; axis < list->rank; axis++)
        list->axes[axis][list->count] = at[axis];
    ow_copy_element(list->values, list->count++, values, entry, list->size);
}

static bool list_finish(const List *list, OwCall *call)
{
    return ow_kernel_build_output(call, list->count, (const int64_t *const *)list->axes,
                                  list->values, OW_DUPLICATES_LAST);
}

static int64_t saturating_product(int64_t a, int64_t b)
{
    int64_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

static void unravel(int64_t offset, const OwDim *dims, int rank, int64_t *at)
{
    for (int axis = rank - 1; axis >= 0; axis--) {
        at[axis] = offset % dims[axis];
        offset /= dims[axis];
    }
}

static int axis_attribute(const OwCall *call)
{
    const int64_t axis = ow_attrs_get_int(&call->node->attrs, "axis");
    return (int)(axis < 0 ? axis + call->inputs[0]->type.rank : axis);
}

/* The axis of a matrix along which its entries can be reached by index; else -1. */
static int indexed_axis(const OwType *type)
{
    const bool by_lines = type->format == OW_CSR || type->format == OW_CSC;
    return by_lines && type->rank == 2 ? ow_sparse_major_axis(type) : -1;
}

/* Returns `count` plus the entries that one line gets, which it also writes unless `out` is NULL.
 */
static int64_t merge_line(const OwView *s, const OwView *t, bool unites, int64_t line, OwView *out,
                          int64_t count)
{
    const size_t size = ow_dtype_size(s->type.dtype);
    int64_t i = ow_index_get(s->indptr, line), j = ow_index_get(t->indptr, line);
    const int64_t i_end = ow_index_get(s->indptr, line + 1);
    const int64_t j_end = ow_index_get(t->indptr, line + 1);
    while (i < i_end || j < j_end) {
        const int64_t a = i < i_end ? ow_index_get(s->indices, i) : INT64_MAX;
        const int64_t b = j < j_end ? ow_index_get(t->indices, j) : INT64_MAX;
        if (out && (unites || a == b)) {
            ow_index_set(out->indices, count, MIN(a, b));
            if (a <= b)
                ow_copy_element(out->data, count, s->data, i, size);
        }
        count += unites || a == b;
        i += a <= b;
        j += b <= a;
    }
    return count;
}

static bool merge_lines(OwCall *call, const OwView *s, const OwView *t, bool unites)
{
    const int64_t lines = ow_view_indptr_length(s) - 1;
    int64_t count = 0;
    for (int64_t line = 0; line < lines; line++)
        count = merge_line(s, t, unites, line, NULL, count);
    if (!call->alloc_output(call, 0, count))
        return false;
    OwView *out = &call->outputs[0];
    ow_sparse_write_fill(&s->type, out->data, count);
    ow_index_set(out->indptr, 0, count = 0);
    for (int64_t line = 0; line < lines; line++) {
        count = merge_line(s, t, unites, line, out, count);
        ow_index_set(out->indptr, line + 1, count);
    }
    return true;
}

bool ow_reference_sparse_merge(OwCall *call, OwOpId id)
{
    const OwView *s = call->inputs[0], *t = call->inputs[1];
    const bool unites = id == OW_OP_SPARSE_UNION;
    if (ow_types_share_lines(&s->type, &t->type))
        return merge_lines(call, s, t, unites);
    List list;
    if (!list_init(&list, call, unites ? s->count + t->count : MIN(s->count, t->count)))
        return false;
    uint64_t fill = 0;
    ow_sparse_write_fill(&s->type, &fill, 1);
    /* Where both have an entry, that of `s` comes last and wins. */
    for (OwCursor c = ow_cursor_new(t); unites && ow_cursor_next(&c);)
        list_add(&list, c.at, &fill, 0);
    for (OwCursor c = ow_cursor_new(s); ow_cursor_next(&c);)
        if (unites || ow_sparse_find(t, c.at) >= 0)
            list_add(&list, c.at, s->data, c.entry);
    return list_finish(&list, call);
}

bool ow_reference_sparse_transpose(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *s = call->inputs[0];
    const int rank = s->type.rank;
    if (s->type.format != OW_BSR && s->type.format != call->outputs[0].type.format)
        return ow_kernel_copy_output(call, s);

    size_t length = 0;
    const int64_t *perm = ow_attrs_get_ints(&call->node->attrs, "perm", &length);
    int64_t *coords = call->alloc_scratch(call, (size_t)s->count, rank * sizeof *coords);
    if (!coords)
        return false;
    ow_sparse_get_coords(s, coords);
    const int64_t *axes[OW_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        axes[axis] = coords + (length > 0 ? perm[axis] : rank - 1 - axis) * s->count;
    return ow_kernel_build_output(call, s->count, axes, s->data, OW_DUPLICATES_LAST);
}

/* Whether tensors of these types and of one size have the same arrays. */
static bool have_same_lines(const OwType *a, const OwType *b)
{
    if (a->format != b->format || a->format == OW_COO)
        return false;
    const OwDim *x = a->dims + a->rank - 2, *y = b->dims + b->rank - 2;
    return x[1] == y[1] && (x[0] == y[0] || a->format == OW_CSR) && ow_type_count(a) > 0;
}

bool ow_reference_sparse_reshape(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *s = call->inputs[0];
    const OwType *type = &call->outputs[0].type;
    if (ow_type_count(&s->type) < 0)
        return ow_kernel_fail(call, OW_ERROR_LIMIT, "cannot reshape 2^63 elements or more");
    if (have_same_lines(&s->type, type))
        return ow_kernel_copy_output(call, s);
    List list;
    if (!list_init(&list, call, s->count))
        return false;
    int64_t strides[OW_MAX_RANK] = {0}, at[OW_MAX_RANK] = {0};
    ow_broadcast_strides(&s->type, 0, s->type.rank, strides);
    for (OwCursor c = ow_cursor_new(s); ow_cursor_next(&c);) {
        unravel(ow_offset_at(c.at, strides, s->type.rank), type->dims, type->rank, at);
        list_add(&list, at, s->data, c.entry);
    }
    return list_finish(&list, call);
}

bool ow_reference_sparse_expand(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *s = call->inputs[0];
    const OwType *type = &call->outputs[0].type;
    const int extra = type->rank - s->type.rank;
    OwDim repeats[OW_MAX_RANK];
    int64_t copies = 1, at[OW_MAX_RANK] = {0};
    for (int axis = 0; axis < type->rank; axis++) {
        repeats[axis] = axis < extra || s->type.dims[axis - extra] == 1 ? type->dims[axis] : 1;
        copies = saturating_product(copies, repeats[axis]);
    }
    if (copies == 1 && have_same_lines(&s->type, type))
        return ow_kernel_copy_output(call, s);
    List list;
    if (!list_init(&list, call, saturating_product(copies, s->count)))
        return false;
    for (OwCursor c = ow_cursor_new(s); ow_cursor_next(&c);) {
        for (int64_t copy = 0; copy < copies; copy++) {
            unravel(copy, repeats, type->rank, at);
            for (int axis = extra; axis < type->rank; axis++)
                at[axis] += c.at[axis - extra];
            list_add(&list, at, s->data, c.entry);
        }
    }
    return list_finish(&list, call);
}

static void read_slice(const OwCall *call, int64_t *starts, int64_t *steps)
{
    const OwType *type = &call->inputs[0]->type;
    const OwView *first = call->inputs[1], *end = call->inputs[2];
    const OwView *axes = ow_kernel_input(call, 3), *step = ow_kernel_input(call, 4);
    for (int axis = 0; axis < OW_MAX_RANK; axis++) {
        starts[axis] = 0;
        steps[axis] = 1;
    }
    for (int64_t i = 0; i < first->count; i++) {
        int64_t axis = axes ? ow_load_int(axes->type.dtype, axes->data, i) : i;
        axis += axis < 0 ? type->rank : 0;
        steps[axis] = step ? ow_load_int(step->type.dtype, step->data, i) : 1;
        ow_slice_range(type->dims[axis], ow_load_int(first->type.dtype, first->data, i),
                       ow_load_int(end->type.dtype, end->data, i), steps[axis], &starts[axis]);
    }
}

bool ow_reference_sparse_slice(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *s = call->inputs[0];
    const OwType *type = &call->outputs[0].type;
    int64_t starts[OW_MAX_RANK] = {0}, steps[OW_MAX_RANK] = {0}, at[OW_MAX_RANK] = {0};
    read_slice(call, starts, steps);

    OwCursor c = ow_cursor_new(s);
    int64_t end = s->count;
    const int major = indexed_axis(&s->type);
    if (major >= 0 && type->dims[major] > 0) {
        const int64_t last = starts[major] + (type->dims[major] - 1) * steps[major];
        c = ow_cursor_new_at_line(s, MIN(starts[major], last));
        end = ow_index_get(s->indptr, MAX(starts[major], last) + 1);
    }
    List list;
    if (!list_init(&list, call, end - c.entry - 1))
        return false;
    while (ow_cursor_next(&c) && c.entry < end) {
        bool inside = true;
        for (int axis = 0; axis < type->rank && inside; axis++) {
            const int64_t distance = c.at[axis] - starts[axis];
            at[axis] = distance / steps[axis];
            inside = distance % steps[axis] == 0 && at[axis] >= 0 && at[axis] < type->dims[axis];
        }
        if (inside)
            list_add(&list, at, s->data, c.entry);
    }
    return list_finish(&list, call);
}

bool ow_reference_sparse_concat(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const int axis = axis_attribute(call);
    int64_t total = 0, offset = 0, at[OW_MAX_RANK];
    for (size_t i = 0; i < call->node->n_inputs; i++)
        total += call->inputs[i]->count;
    List list;
    if (!list_init(&list, call, total))
        return false;
    for (size_t i = 0; i < call->node->n_inputs; i++) {
        const OwView *s = call->inputs[i];
        for (OwCursor c = ow_cursor_new(s); ow_cursor_next(&c);) {
            memcpy(at, c.at, sizeof at);
            at[axis] += offset;
            list_add(&list, at, s->data, c.entry);
        }
        offset += s->type.dims[axis];
    }
    return list_finish(&list, call);
}

/* One of Gather's indices, and its place among them. */
typedef struct Pick {
    int64_t index, place;
} Pick;

typedef struct Gather {
    const OwView *s, *indices;
    int axis;
    Pick *picks;
    List *list; /* NULL while counting. */
    int64_t count;
} Gather;

static int compare_picks(const void *a, const void *b)
{
    const int64_t x = ((const Pick *)a)->index, y = ((const Pick *)b)->index;
    return (x > y) - (x < y);
}

static void gather_entry(Gather *gather, const OwCursor *c, int64_t place)
{
    gather->count++;
    if (!gather->list)
        return;
    const OwType *shape = &gather->indices->type;
    int64_t at[OW_MAX_RANK] = {0};
    for (int axis = 0; axis < gather->s->type.rank; axis++)
        if (axis != gather->axis)
            at[axis < gather->axis ? axis : axis + shape->rank - 1] = c->at[axis];
    unravel(place, shape->dims, shape->rank, at + gather->axis);
    list_add(gather->list, at, gather->s->data, c->entry);
}

static void gather_lines(Gather *gather)
{
    for (int64_t i = 0; i < gather->indices->count; i++) {
        const Pick pick = gather->picks[i];
        const int64_t end = ow_index_get(gather->s->indptr, pick.index + 1);
        OwCursor c = ow_cursor_new_at_line(gather->s, pick.index);
        while (c.entry + 1 < end && ow_cursor_next(&c))
            gather_entry(gather, &c, pick.place);
    }
}

/* The picks are sorted by index. */
static void gather_by_search(Gather *gather)
{
    const Pick *first = gather->picks, *end = first + gather->indices->count;
    for (OwCursor c = ow_cursor_new(gather->s); ow_cursor_next(&c);) {
        const Pick key = {c.at[gather->axis], 0};
        const Pick *pick = bsearch(&key, first, (size_t)(end - first), sizeof key, compare_picks);
        while (pick && pick > first && pick[-1].index == key.index)
            pick--;
        for (; pick && pick < end && pick->index == key.index; pick++)
            gather_entry(gather, &c, pick->place);
    }
}

bool ow_reference_sparse_gather(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *s = call->inputs[0], *indices = call->inputs[1];
    Gather gather = {s, indices, axis_attribute(call), NULL, NULL, 0};
    gather.picks = call->alloc_scratch(call, (size_t)indices->count, sizeof(Pick));
    if (!gather.picks)
        return false;
    for (int64_t i = 0; i < indices->count; i++) {
        gather.picks[i] = (Pick){ow_load_int(indices->type.dtype, indices->data, i), i};
        if (!ow_kernel_wrap_index(call, &gather.picks[i].index, s->type.dims[gather.axis]))
            return false;
    }
    void (*visit)(Gather *) = gather_lines;
    if (gather.axis != indexed_axis(&s->type)) {
        qsort(gather.picks, (size_t)indices->count, sizeof(Pick), compare_picks);
        visit = gather_by_search;
    }
    visit(&gather);
    List list;
    if (!list_init(&list, call, gather.count))
        return false;
    gather.list = &list;
    visit(&gather);
    return list_finish(&list, call);
}
