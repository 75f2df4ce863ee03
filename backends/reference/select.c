/* Operators that select elements by their values. */
#include "backends/reference/dense.h"

#include <math.h>
#include <stdlib.h>

/* Allocates a result of which one size was left open. */
static bool alloc_sized(OwCall *call, size_t index, int64_t size)
{
    OwType *type = &call->outputs[index].type;
    for (int i = 0; i < type->rank; i++)
        if (type->dims[i] == OW_DIM_UNKNOWN)
            type->dims[i] = size;
    return call->alloc_output(call, index, 0);
}

bool ow_reference_non_zero(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *x = call->inputs[0];
    int64_t count = 0;
    for (int64_t i = 0; i < x->count; i++)
        count += ow_float_at(x, i) != 0;
    if (!alloc_sized(call, 0, count))
        return false;
    int64_t *coords = call->outputs->data;
    for (int64_t i = 0, found = 0; found < count; i++) {
        if (ow_float_at(x, i) == 0)
            continue;
        int64_t rest = i;
        for (int axis = x->type.rank - 1; axis > 0; axis--) {
            coords[axis * count + found] = rest % x->type.dims[axis];
            rest /= x->type.dims[axis];
        }
        coords[found++] = rest;
    }
    return true;
}

/* The first input around its optional axis; without one, it is flat. */
static OwAround around_optional_axis(const OwCall *call)
{
    const OwView *x = call->inputs[0];
    return ow_attrs_find(&call->node->attrs, "axis")
               ? ow_around(&x->type, ow_kernel_int(call, "axis"))
               : (OwAround){1, x->count, 1};
}

/* Makes the first result of those slices of the first input. */
static bool keep_slices(OwCall *call, OwAround around, const int64_t *indices, int64_t count)
{
    if (!alloc_sized(call, 0, count))
        return false;
    for (int64_t o = 0, to = 0; to < call->outputs->count; o++)
        for (int64_t i = 0; i < count; i++, to += around.inner)
            ow_lane_copy(ow_lane(call->outputs, to, 1),
                         ow_lane(call->inputs[0], (o * around.size + indices[i]) * around.inner, 1),
                         around.inner);
    return true;
}

bool ow_reference_compress(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *condition = call->inputs[1];
    const OwAround around = around_optional_axis(call);
    int64_t *indices = call->alloc_scratch(call, condition->count, sizeof *indices);
    if (!indices)
        return false;
    int64_t count = 0;
    for (int64_t i = 0; i < MIN(condition->count, around.size); i++)
        if (ow_int_at(condition, i))
            indices[count++] = i;
    return keep_slices(call, around, indices, count);
}

typedef struct Ranked {
    uint64_t key;
    int64_t index;
} Ranked;

static int compare_ranked(const void *left, const void *right)
{
    const Ranked *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->index > b->index) - (a->index < b->index);
}

/* Sorts the indices of a lane by value; among equals, the lower comes first. */
static void rank_lane(OwLane lane, int64_t count, bool descending, Ranked *order)
{
    for (int64_t i = 0; i < count; i++) {
        uint64_t key;
        ow_lane_read_keys(ow_lane_skip(lane, i), 1, &key);
        order[i] = (Ranked){descending ? ~key : key, i};
    }
    qsort(order, count, sizeof *order, compare_ranked);
}

bool ow_reference_top_k(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *x = call->inputs[0], *y = call->outputs;
    const int64_t axis = ow_kernel_int(call, "axis");
    const OwAround all = ow_around(&x->type, axis), top = ow_around(&y->type, axis);
    Ranked *order = call->alloc_scratch(call, all.size, sizeof *order);
    if (!order)
        return false;
    for (int64_t l = 0; l < all.outer * all.inner; l++) {
        const OwLane lane = ow_lane_along(x, all, l);
        rank_lane(lane, all.size, ow_kernel_int(call, "largest"), order);
        for (int64_t i = 0; i < top.size; i++) {
            ow_lane_copy(ow_lane_skip(ow_lane_along(y, top, l), i),
                         ow_lane_skip(lane, order[i].index), 1);
            if (call->node->n_outputs > 1)
                ow_lane_write_ints(ow_lane_skip(ow_lane_along(y + 1, top, l), i), 1,
                                   &order[i].index);
        }
    }
    return true;
}

typedef struct Slice {
    const uint64_t *keys;
    int64_t length, index;
} Slice;

static int compare_contents(const Slice *a, const Slice *b)
{
    for (int64_t i = 0; i < a->length; i++)
        if (a->keys[i] != b->keys[i])
            return a->keys[i] < b->keys[i] ? -1 : 1;
    return 0;
}

static int compare_slices(const void *left, const void *right)
{
    const Slice *a = left, *b = right;
    const int order = compare_contents(a, b);
    return order != 0 ? order : (a->index > b->index) - (a->index < b->index);
}

static Slice *sort_slices(OwCall *call, OwAround around)
{
    const OwView *x = call->inputs[0];
    uint64_t *keys = call->alloc_scratch(call, x->count, sizeof *keys);
    Slice *slices = keys ? call->alloc_scratch(call, around.size, sizeof *slices) : NULL;
    if (!slices)
        return NULL;
    const int64_t length = around.outer * around.inner;
    for (int64_t i = 0; i < around.size; i++) {
        for (int64_t at = 0; at < length; at += around.inner)
            ow_lane_read_keys(ow_lane(x, at * around.size + i * around.inner, 1), around.inner,
                              keys + i * length + at);
        slices[i] = (Slice){keys + i * length, length, i};
    }
    qsort(slices, around.size, sizeof *slices, compare_slices);
    return slices;
}

bool ow_reference_unique(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    enum { FIRSTS = 1, INVERSE, COUNTS };
    const OwAround around = around_optional_axis(call);
    const int64_t size = around.size;
    const Slice *slices = sort_slices(call, around);
    int64_t *leaders = slices ? call->alloc_scratch(call, size, 4 * sizeof *leaders) : NULL;
    if (!leaders)
        return false;
    int64_t *firsts = leaders + size, *inverse = firsts + size, *counts = inverse + size;
    for (int64_t i = 0; i < size; i++) {
        const bool repeats = i > 0 && compare_contents(&slices[i - 1], &slices[i]) == 0;
        leaders[slices[i].index] = repeats ? leaders[slices[i - 1].index] : slices[i].index;
    }

    /* In either order, the first of equal slices comes before the others. */
    const bool sorted = ow_kernel_int(call, "sorted");
    int64_t count = 0;
    for (int64_t i = 0; i < size; i++) {
        const int64_t index = sorted ? slices[i].index : i;
        if (leaders[index] == index) {
            firsts[count] = index;
            counts[count] = 0;
            inverse[index] = count++;
        }
        inverse[index] = inverse[leaders[index]];
        counts[inverse[index]]++;
    }

    const int64_t *lists[] = {[FIRSTS] = firsts, [INVERSE] = inverse, [COUNTS] = counts};
    for (size_t k = FIRSTS; k <= COUNTS && k < call->node->n_outputs; k++) {
        if (k != INVERSE && !alloc_sized(call, k, count))
            return false;
        ow_lane_write_ints(ow_lane(&call->outputs[k], 0, 1), call->outputs[k].count, lists[k]);
    }
    return keep_slices(call, around, firsts, count);
}

typedef struct Box {
    float low[2], high[2];
} Box;

static Box read_box(const OwView *boxes, int64_t index, bool centred)
{
    Box box;
    for (int i = 0; i < 2; i++) {
        const float a = (float)ow_float_at(boxes, 4 * index + i);
        const float b = (float)ow_float_at(boxes, 4 * index + 2 + i);
        box.low[i] = centred ? a - b / 2 : fminf(a, b);
        box.high[i] = centred ? a + b / 2 : fmaxf(a, b);
    }
    return box;
}

static float intersection_over_union(const Box *a, const Box *b)
{
    float common = 1, area_a = 1, area_b = 1;
    for (int i = 0; i < 2; i++) {
        common *= fmaxf(fminf(a->high[i], b->high[i]) - fmaxf(a->low[i], b->low[i]), 0);
        area_a *= a->high[i] - a->low[i];
        area_b *= b->high[i] - b->low[i];
    }
    return common > 0 ? common / (area_a + area_b - common) : 0;
}

/* Writes a (batch, class, box) triple for each box that one row of scores keeps. Returns their
 * count, or -1 if the run is cancelled. */
static int64_t suppress_row(OwCall *call, int64_t row, int64_t limit, Ranked *order, Box *kept,
                            int64_t *triples)
{
    enum { BOXES_PER_POLL = 16 };
    const OwView *scores = call->inputs[1];
    const OwView *overlap = ow_kernel_input(call, 3), *least = ow_kernel_input(call, 4);
    const float most_overlap = overlap ? (float)ow_float_at(overlap, 0) : 0;
    const int64_t classes = scores->type.dims[1], boxes = scores->type.dims[2];
    const bool centred = ow_kernel_int(call, "center_point_box");
    rank_lane(ow_lane(scores, row * boxes, 1), boxes, true, order);
    int64_t count = 0;
    for (int64_t i = 0; i < boxes && count < limit; i++) {
        if (i % BOXES_PER_POLL == 0 && !ow_kernel_may_go_on(call))
            return -1;
        const int64_t index = order[i].index;
        bool keep = !least || ow_float_at(scores, row * boxes + index) > ow_float_at(least, 0);
        kept[count] = read_box(call->inputs[0], row / classes * boxes + index, centred);
        for (int64_t j = 0; keep && j < count; j++)
            keep = !(intersection_over_union(&kept[j], &kept[count]) > most_overlap);
        if (keep) {
            int64_t *triple = triples + 3 * count++;
            triple[0] = row / classes;
            triple[1] = row % classes;
            triple[2] = index;
        }
    }
    return count;
}

bool ow_reference_non_max_suppression(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *scores = call->inputs[1], *most = ow_kernel_input(call, 2);
    const int64_t boxes = scores->type.dims[2], rows = ow_count_axes(&scores->type, 0, 2);
    const int64_t limit = most ? CLAMP(ow_int_at(most, 0), 0, boxes) : 0;
    if (limit == 0 || rows == 0)
        return alloc_sized(call, 0, 0);
    Ranked *order = call->alloc_scratch(call, boxes, sizeof *order);
    Box *kept = call->alloc_scratch(call, limit, sizeof *kept);
    int64_t *triples = call->alloc_scratch(call, rows * limit, 3 * sizeof *triples);
    if (!order || !kept || !triples)
        return false;
    int64_t count = 0;
    for (int64_t row = 0; row < rows; row++) {
        const int64_t added = suppress_row(call, row, limit, order, kept, triples + 3 * count);
        if (added < 0)
            return false;
        count += added;
    }
    if (!alloc_sized(call, 0, count))
        return false;
    ow_lane_write_ints(ow_lane(call->outputs, 0, 1), 3 * count, triples);
    return true;
}
