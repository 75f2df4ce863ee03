/* A nest of loops over a row-major result, with a stride on each axis for each operand. */
#ifndef OW_BACKENDS_CPU_NEST_H
#define OW_BACKENDS_CPU_NEST_H

#include "ir/type.h"

G_BEGIN_DECLS

enum { OW_NEST_OPERANDS = 3 };

typedef struct OwNest {
    int rank;
    size_t n_operands;
    size_t dims[OW_MAX_RANK];
    ptrdiff_t strides[OW_MAX_RANK][OW_NEST_OPERANDS]; /* In elements. */
} OwNest;

/* No size may be 0. */
void ow_nest_init(OwNest *nest, int rank, const OwDim *dims);
/* Adds a row-major operand whose shape broadcasts to the nest's. */
void ow_nest_add_broadcast(OwNest *nest, int rank, const OwDim *dims);
/* Drops the axes of size 1 and joins those that every operand walks as one. One axis stays. */
void ow_nest_simplify(OwNest *nest);

/* A place in a simplified nest. */
typedef struct OwCursor {
    size_t index[OW_MAX_RANK];
    ptrdiff_t offsets[OW_NEST_OPERANDS];
} OwCursor;

void ow_cursor_seek(OwCursor *cursor, const OwNest *nest, size_t position);

/* The steps that are left on the innermost axis. */
static inline size_t ow_cursor_run(const OwCursor *cursor, const OwNest *nest)
{
    return nest->dims[nest->rank - 1] - cursor->index[nest->rank - 1];
}

/* `steps` is at most ow_cursor_run. */
static inline void ow_cursor_advance(OwCursor *cursor, const OwNest *nest, size_t steps)
{
    for (int axis = nest->rank - 1; axis >= 0; axis--, steps = 1) {
        const bool wraps = cursor->index[axis] + steps == nest->dims[axis];
        const ptrdiff_t move = wraps ? -(ptrdiff_t)cursor->index[axis] : (ptrdiff_t)steps;
        cursor->index[axis] += move;
        for (size_t i = 0; i < OW_NEST_OPERANDS; i++)
            cursor->offsets[i] += move * nest->strides[axis][i];
        if (!wraps)
            return;
    }
}

G_END_DECLS

#endif
