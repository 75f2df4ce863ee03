/* Runs of elements of any type, and walks over tensors that yield them. */
#include "backends/reference/lanes.h"

#include <math.h>
#include <string.h>

/* The types that models mostly compute in get loops of their own. */

void ow_lane_read_floats(OwLane lane, int64_t count, double *numbers)
{
    if (lane.dtype == OW_F32) {
        const float *from = lane.data;
        for (int64_t i = 0; i < count; i++)
            numbers[i] = (double)from[i * lane.step];
    } else if (lane.dtype == OW_F64) {
        ow_lane_copy((OwLane){OW_F64, numbers, 1}, lane, count);
    } else {
        for (int64_t i = 0; i < count; i++)
            numbers[i] = ow_load_float(lane.dtype, lane.data, i * lane.step);
    }
}

void ow_lane_write_floats(OwLane lane, int64_t count, const double *numbers)
{
    if (lane.dtype == OW_F32) {
        float *to = lane.data;
        for (int64_t i = 0; i < count; i++)
            to[i * lane.step] = (float)numbers[i];
    } else if (lane.dtype == OW_F64) {
        ow_lane_copy(lane, (OwLane){OW_F64, (void *)numbers, 1}, count);
    } else {
        for (int64_t i = 0; i < count; i++)
            ow_store_float(lane.dtype, lane.data, i * lane.step, numbers[i]);
    }
}

void ow_lane_read_ints(OwLane lane, int64_t count, int64_t *numbers)
{
    if (lane.dtype == OW_I64) {
        ow_lane_copy((OwLane){OW_I64, numbers, 1}, lane, count);
    } else {
        for (int64_t i = 0; i < count; i++)
            numbers[i] = ow_load_int(lane.dtype, lane.data, i * lane.step);
    }
}

void ow_lane_write_ints(OwLane lane, int64_t count, const int64_t *numbers)
{
    if (lane.dtype == OW_I64) {
        ow_lane_copy(lane, (OwLane){OW_I64, (void *)numbers, 1}, count);
    } else {
        for (int64_t i = 0; i < count; i++)
            ow_store_int(lane.dtype, lane.data, i * lane.step, numbers[i]);
    }
}

static const uint64_t sign_bit = UINT64_C(1) << 63;

static uint64_t key_of_float(double number)
{
    if (isnan(number))
        return OW_NAN_KEY;
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return number < 0 ? ~bits : bits | sign_bit;
}

void ow_lane_read_keys(OwLane lane, int64_t count, uint64_t *keys)
{
    const bool is_float = ow_dtype_is_float(lane.dtype);
    const uint64_t flip = lane.dtype == OW_U64 ? 0 : sign_bit;
    for (int64_t i = 0; i < count; i++)
        keys[i] = is_float ? key_of_float(ow_load_float(lane.dtype, lane.data, i * lane.step))
                           : (uint64_t)ow_load_int(lane.dtype, lane.data, i * lane.step) ^ flip;
}

static inline void copy_elements(OwLane to, OwLane from, int64_t count, int64_t size)
{
    for (int64_t i = 0; i < count; i++)
        memcpy((char *)to.data + i * to.step * size, (char *)from.data + i * from.step * size,
               size);
}

void ow_lane_copy(OwLane to, OwLane from, int64_t count)
{
    const size_t size = ow_dtype_size(to.dtype);
    if (to.step == 1 && from.step == 1 && count > 0)
        memcpy(to.data, from.data, count * size);
    else if (size == 1)
        copy_elements(to, from, count, 1);
    else if (size == 2)
        copy_elements(to, from, count, 2);
    else if (size == 4)
        copy_elements(to, from, count, 4);
    else
        copy_elements(to, from, count, 8);
}

void ow_lane_fill(OwLane to, const OwView *value, int64_t count)
{
    uint64_t zero = 0;
    ow_lane_copy(to, (OwLane){to.dtype, value ? value->data : &zero, 0}, count);
}

int64_t ow_count_axes(const OwType *type, int first, int end)
{
    int64_t count = 1;
    for (int i = first; i < end; i++)
        count *= type->dims[i];
    return count;
}

void ow_get_strides(const OwType *type, int64_t strides[OW_MAX_RANK])
{
    for (int i = 0; i < OW_MAX_RANK; i++)
        strides[i] = ow_count_axes(type, i + 1, type->rank);
}

OwAround ow_around(const OwType *type, int64_t axis)
{
    const int at = (int)(axis < 0 ? axis + type->rank : axis);
    return (OwAround){ow_count_axes(type, 0, at), type->dims[at],
                      ow_count_axes(type, at + 1, type->rank)};
}

OwLane ow_lane_along(const OwView *view, OwAround around, int64_t index)
{
    const int64_t within = index % around.inner;
    return ow_lane(view, (index - within) * around.size + within, around.inner);
}

void ow_walk_add_axis(OwWalk *walk, int64_t size, int64_t a, int64_t b, int64_t c)
{
    walk->empty |= size == 0;
    if (size <= 1)
        return;
    struct OwWalkAxis axis = {.size = size, .strides = {a, b, c}};
    bool joins = walk->rank > 0;
    for (int k = 0; joins && k < OW_WALK_OPERANDS; k++)
        joins = walk->axes[walk->rank - 1].strides[k] == size * axis.strides[k];
    if (joins)
        axis.size *= walk->axes[--walk->rank].size;
    g_assert(walk->rank < OW_WALK_AXES);
    walk->axes[walk->rank++] = axis;
}

static int64_t broadcast_stride(const OwType *type, int from_end)
{
    if (!type || from_end > type->rank || type->dims[type->rank - from_end] == 1)
        return 0;
    return ow_count_axes(type, type->rank - from_end + 1, type->rank);
}

void ow_walk_init_broadcast(OwWalk *walk, const OwType *space, const OwType *a, const OwType *b,
                            const OwType *c)
{
    *walk = (OwWalk){0};
    for (int from_end = space->rank; from_end > 0; from_end--)
        ow_walk_add_axis(walk, space->dims[space->rank - from_end], broadcast_stride(a, from_end),
                         broadcast_stride(b, from_end), broadcast_stride(c, from_end));
}

static void move_along(OwWalk *walk, struct OwWalkAxis *axis, int64_t distance)
{
    axis->index += distance;
    for (int k = 0; k < OW_WALK_OPERANDS; k++)
        walk->offset[k] += distance * axis->strides[k];
}

bool ow_walk_next(OwWalk *walk)
{
    if (walk->empty)
        return false;
    if (walk->rank == 0)
        walk->axes[walk->rank++].size = 1;
    struct OwWalkAxis *inner = &walk->axes[walk->rank - 1];
    walk->position += walk->length;
    move_along(walk, inner, walk->length);
    for (struct OwWalkAxis *axis = inner; axis->index == axis->size; axis--) {
        if (axis == walk->axes)
            return false;
        move_along(walk, axis, -axis->size);
        move_along(walk, axis - 1, 1);
    }
    walk->length = MIN(inner->size - inner->index, OW_CHUNK);
    memcpy(walk->step, inner->strides, sizeof walk->step);
    return true;
}

void ow_walk_copy(OwWalk *walk, const OwView *to, const OwView *from)
{
    while (ow_walk_next(walk))
        ow_lane_copy(ow_lane(to, walk->position, 1), ow_walk_lane(walk, 0, from), walk->length);
}
