#include "backends/cpu/csr.h"

/* Work is counted in steps, one for each entry and one for each row. A slab of so many has its
 * indices in the cache when a later strip of columns reads them again. */
enum { SLAB = 4096 };

typedef struct Split {
    const OwRows *rows;
    OwRangeTask task;
    void *context;
} Split;

bool ow_rows_check_size(const OwCall *call, int64_t count, int64_t columns)
{
    if (count <= UINT32_MAX && columns <= UINT32_MAX)
        return true;
    return ow_cpu_fail(call->fault, OW_ERROR_UNSUPPORTED,
                       "the cpu backend takes fewer than 2^32 entries and columns; "
                       "use the reference backend");
}

const uint32_t *ow_rows_narrow(OwCall *call, OwIndexArray array, size_t length)
{
    if (array.width == sizeof(uint32_t))
        return array.data;
    uint32_t *copy = call->alloc_scratch(call, length, sizeof *copy);
    for (size_t i = 0; copy && i < length; i++)
        copy[i] = (uint32_t)ow_index_get(array, (int64_t)i);
    return copy;
}

bool ow_rows_accept(const OwType *type)
{
    return type && type->dtype == OW_F32 &&
           (type->format == OW_CSR || type->layout == OW_LAYOUT_ENTRIES);
}

bool ow_rows_get(OwCall *call, const OwView *view, OwRows *rows)
{
    rows->count = ow_cpu_count_axes(&view->type, 0, view->type.rank - 1);
    if (view->type.layout == OW_LAYOUT_ENTRIES) {
        rows->starts = view->data;
        rows->columns = rows->starts + rows->count + 1;
        rows->values = (const float *)(rows->columns + rows->starts[rows->count]);
        return true;
    }
    if (!ow_rows_check_size(call, view->count, view->type.dims[view->type.rank - 1]))
        return false;
    rows->values = view->data;
    rows->starts = ow_rows_narrow(call, view->indptr, rows->count + 1);
    rows->columns = ow_rows_narrow(call, view->indices, (size_t)view->count);
    return rows->starts && (rows->columns || view->count == 0);
}

/* The first row that starts at or after a step. */
static size_t find_row(const OwRows *rows, size_t step)
{
    size_t low = 0, high = rows->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (rows->starts[middle] + middle < step)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A row belongs to the slab in which it starts. */
static void run_steps(void *context, size_t begin, size_t end, size_t thread)
{
    const Split *split = context;
    for (size_t row = find_row(split->rows, begin), next; begin < end; row = next) {
        begin = MIN(begin + SLAB, end);
        next = find_row(split->rows, begin);
        if (row < next)
            split->task(split->context, row, next, thread);
    }
}

bool ow_rows_split(OwCall *call, const OwRows *rows, size_t cost, OwRangeTask task, void *context)
{
    Split split = {rows, task, context};
    return ow_cpu_split(call, rows->starts[rows->count] + rows->count, cost, run_steps, &split);
}
