#include "backends/cpu/nest.h"

#include <string.h>

void ow_nest_init(OwNest *nest, int rank, const OwDim *dims)
{
    nest->rank = rank;
    nest->n_operands = 0;
    memset(nest->strides, 0, (size_t)MAX(rank, 1) * sizeof nest->strides[0]);
    for (int axis = 0; axis < rank; axis++)
        nest->dims[axis] = (size_t)dims[axis];
}

void ow_nest_add_broadcast(OwNest *nest, int rank, const OwDim *dims)
{
    const size_t operand = nest->n_operands++;
    ptrdiff_t stride = 1;
    for (int back = 1; back <= MIN(rank, nest->rank); back++) {
        nest->strides[nest->rank - back][operand] = dims[rank - back] == 1 ? 0 : stride;
        stride *= dims[rank - back];
    }
}

static bool continues(const OwNest *nest, int outer, int inner)
{
    for (size_t i = 0; i < nest->n_operands; i++)
        if (nest->strides[outer][i] != nest->strides[inner][i] * (ptrdiff_t)nest->dims[inner])
            return false;
    return true;
}

void ow_nest_simplify(OwNest *nest)
{
    int kept = 0;
    for (int axis = 0; axis < nest->rank; axis++) {
        if (nest->dims[axis] == 1)
            continue;
        if (kept && continues(nest, kept - 1, axis))
            nest->dims[kept - 1] *= nest->dims[axis];
        else
            nest->dims[kept++] = nest->dims[axis];
        memmove(nest->strides[kept - 1], nest->strides[axis], sizeof nest->strides[0]);
    }
    if (!kept) {
        nest->dims[kept++] = 1;
        for (size_t i = 0; i < nest->n_operands; i++)
            nest->strides[0][i] = 1;
    }
    nest->rank = kept;
}

void ow_cursor_seek(OwCursor *cursor, const OwNest *nest, size_t position)
{
    memset(cursor->offsets, 0, sizeof cursor->offsets);
    for (int axis = nest->rank - 1; axis >= 0; axis--) {
        cursor->index[axis] = axis ? position % nest->dims[axis] : position;
        position = axis ? position / nest->dims[axis] : 0;
        for (size_t i = 0; i < nest->n_operands; i++)
            cursor->offsets[i] += (ptrdiff_t)cursor->index[axis] * nest->strides[axis][i];
    }
}
