/* Runs of elements of any type, and walks over tensors that yield them. Kernels compute on doubles
 * or on 64-bit integers, a chunk at a time, so that one loop serves every element type. */
#ifndef OW_BACKENDS_REFERENCE_LANES_H
#define OW_BACKENDS_REFERENCE_LANES_H

#include "ir/type.h"

G_BEGIN_DECLS

enum { OW_CHUNK = 512 };

/* Elements that lie `step` apart, which may be 0 or negative. */
typedef struct OwLane {
    OwDtype dtype;
    void *data;
    int64_t step;
} OwLane;

static inline OwLane ow_lane_at(OwDtype dtype, void *data, int64_t offset, int64_t step)
{
    return (OwLane){dtype, (char *)data + offset * (int64_t)ow_dtype_size(dtype), step};
}

static inline OwLane ow_lane(const OwView *view, int64_t offset, int64_t step)
{
    return ow_lane_at(view->type.dtype, view->data, offset, step);
}

static inline OwLane ow_lane_skip(OwLane lane, int64_t count)
{
    return ow_lane_at(lane.dtype, lane.data, count * lane.step, lane.step);
}

/* These convert as ow_load_float and its kin do. */
void ow_lane_read_floats(OwLane lane, int64_t count, double *numbers);
void ow_lane_read_ints(OwLane lane, int64_t count, int64_t *numbers);
void ow_lane_write_floats(OwLane lane, int64_t count, const double *numbers);
void ow_lane_write_ints(OwLane lane, int64_t count, const int64_t *numbers);

/* Keys that are ordered as the elements are. Both zeros have one key, and every NaN the last. */
#define OW_NAN_KEY UINT64_MAX
void ow_lane_read_keys(OwLane lane, int64_t count, uint64_t *keys);

/* Copies bits between lanes of one element type, which do not overlap. */
void ow_lane_copy(OwLane to, OwLane from, int64_t count);
/* Sets `count` elements to the first of `value`, or to 0 if that is NULL. */
void ow_lane_fill(OwLane to, const OwView *value, int64_t count);

/* The product of the sizes of the axes from `first` up to `end`. */
int64_t ow_count_axes(const OwType *type, int first, int end);
/* Row-major strides in elements. */
void ow_get_strides(const OwType *type, int64_t strides[OW_MAX_RANK]);

/* A tensor seen as [outer, size, inner] around one axis. */
typedef struct OwAround {
    int64_t outer, size, inner;
} OwAround;

/* `axis` is valid, and may count from the end. */
OwAround ow_around(const OwType *type, int64_t axis);
/* One of the outer * inner lanes along that axis. */
OwLane ow_lane_along(const OwView *view, OwAround around, int64_t index);

enum { OW_WALK_OPERANDS = 3, OW_WALK_AXES = 2 * OW_MAX_RANK };

/* Visits an index space in row-major order, in runs of at most OW_CHUNK, and tracks where strided
 * operands are. It starts zeroed, with one index, at `offset`. */
typedef struct OwWalk {
    int64_t position, length; /* The run's place in the index space. */
    int64_t offset[OW_WALK_OPERANDS], step[OW_WALK_OPERANDS];

    int rank;
    bool empty;
    struct OwWalkAxis {
        int64_t size, index, strides[OW_WALK_OPERANDS];
    } axes[OW_WALK_AXES];
} OwWalk;

/* Adds an axis inside those that it has, with each operand's stride. */
void ow_walk_add_axis(OwWalk *walk, int64_t size, int64_t a, int64_t b, int64_t c);
/* A walk over `space` with operands that broadcast to it. They may be NULL. */
void ow_walk_init_broadcast(OwWalk *walk, const OwType *space, const OwType *a, const OwType *b,
                            const OwType *c);
/* Moves to the first or the next run; false after the last. */
bool ow_walk_next(OwWalk *walk);

static inline OwLane ow_walk_lane(const OwWalk *walk, int operand, const OwView *view)
{
    return ow_lane(view, walk->offset[operand], walk->step[operand]);
}

/* Fills `to` with the elements of `from`, which is the walk's first operand. */
void ow_walk_copy(OwWalk *walk, const OwView *to, const OwView *from);

G_END_DECLS

#endif
