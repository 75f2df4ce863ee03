/* Groups the entries of a sparse matrix by row.
 *
 * cpu.EntriesFromCoo and cpu.EntriesFromCsr take the operands of sparse.FromCoo and sparse.FromCsr.
 * They group the entries by row, but neither sort a row nor add its duplicates: that takes longer
 * than a product, which needs neither. The result, in OW_LAYOUT_ENTRIES, is the three arrays of
 * OwRows, one after another. */
#include "backends/cpu/copy.h"
#include "backends/cpu/csr.h"
#include "backends/cpu/work.h"
#include "ir/sparse.h"

enum { VALUES, SHAPE, MAJOR, MINOR };

typedef struct Entries {
    size_t rows;
    uint32_t *starts, *columns;
    float *values;
} Entries;

/* Indices, i32 or i64, of which a negative one may count from `size`. */
typedef struct Coordinates {
    const OwCsrKernels *kernels;
    const void *data;
    OwDtype dtype;
    int64_t size;
    bool wraps;
} Coordinates;

static bool is_index_vector(const OwType *type)
{
    return (ow_cpu_is_plain(type, OW_I64) || ow_cpu_is_plain(type, OW_I32)) &&
           (type->rank == 1 || type->rank == OW_RANK_UNKNOWN);
}

static bool infer(const OwNodeInfo *node, bool compressed, OwType *result, OwFault *fault)
{
    const OwType *values = ow_cpu_input_type(node, VALUES), *shape = ow_cpu_input_type(node, SHAPE);
    const OwType *major = ow_cpu_input_type(node, MAJOR), *minor = ow_cpu_input_type(node, MINOR);
    if (!ow_cpu_is_plain(values, OW_F32) || values->rank > 1 || !ow_cpu_is_plain(shape, OW_I64) ||
        !is_index_vector(shape) || !is_index_vector(major) || !is_index_vector(minor) ||
        (shape->rank == 1 && !ow_dims_agree(shape->dims[0], 2)))
        return ow_cpu_fail(fault, OW_ERROR_MODEL,
                           "needs f32 values, the two sizes of a matrix and two index vectors");

    *result = ow_type_dense(OW_F32, 2, NULL);
    result->layout = OW_LAYOUT_ENTRIES;
    for (int axis = 0; axis < 2 && node->inputs[SHAPE].constant; axis++) {
        result->dims[axis] = ((const int64_t *)node->inputs[SHAPE].constant->data)[axis];
        if (result->dims[axis] < 0)
            return ow_cpu_fail(fault, OW_ERROR_MODEL, "the shape has a negative size");
    }
    if (major->rank != 1 || minor->rank != 1)
        return true;
    if (values->rank == 1 && !ow_dims_agree(values->dims[0], minor->dims[0]))
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "needs as many values as coordinates");
    if (!compressed && !ow_dims_agree(major->dims[0], minor->dims[0]))
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "needs as many coordinates on each axis");
    if (compressed && ow_dim_is_number(major->dims[0]) &&
        !ow_dims_agree(major->dims[0] - 1, result->dims[0]))
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "needs one offset more than there are rows");
    return true;
}

bool ow_cpu_infer_entries_from_coo(const OwNodeInfo *node, OwType *outputs, OwFault *fault)
{
    return infer(node, false, outputs, fault);
}

bool ow_cpu_infer_entries_from_csr(const OwNodeInfo *node, OwType *outputs, OwFault *fault)
{
    return infer(node, true, outputs, fault);
}

static bool plan(const OwCpuNode *self, const OwCall *call, OwPlan *result)
{
    (void)self;
    const OwDim *dims = call->outputs[0].type.dims;
    const int64_t count = call->inputs[MINOR]->type.dims[0];
    if (!ow_rows_check_size(call, count, MAX(dims[0], dims[1])))
        return false;
    result->kernel = "group-entries";
    result->output_bytes[0] = (size_t)(dims[0] + 1 + 2 * count) * sizeof(uint32_t);
    return true;
}

static Entries lay_out(const OwView *result, size_t count)
{
    Entries entries = {.rows = (size_t)result->type.dims[0], .starts = result->data};
    entries.columns = entries.starts + entries.rows + 1;
    entries.values = (float *)(entries.columns + count);
    return entries;
}

static Coordinates get_coordinates(const OwCpuNode *self, const OwCall *call, size_t input,
                                   int axis)
{
    return (Coordinates){OW_ISA_SELECT(ow_csr_kernels, self->isa), call->inputs[input]->data,
                         call->inputs[input]->type.dtype, call->outputs[0].type.dims[axis],
                         ow_attrs_get_int(&call->node->attrs, "wrap") != 0};
}

static inline int64_t load(const Coordinates *from, size_t i)
{
    return from->dtype == OW_I64 ? ((const int64_t *)from->data)[i]
                                 : ((const int32_t *)from->data)[i];
}

/* Wraps and checks `count` coordinates, from the one numbered `first` on. */
static bool read_coordinates(OwCall *call, Coordinates from, int axis, size_t first, size_t count,
                             uint32_t *to)
{
    const uint64_t shift = from.wraps ? (uint64_t)from.size : 0;
    const size_t size = ow_dtype_size(from.dtype);
    if (count == 0 || from.kernels->narrow(from.dtype, (const char *)from.data + first * size,
                                           shift, (uint64_t)from.size, to, count))
        return true;
    size_t bad = first;
    while (load(&from, bad) < from.size && load(&from, bad) >= -(int64_t)shift)
        bad++;
    return ow_cpu_fail(call->fault, OW_ERROR_RUN,
                       "entry %zu has the index %" G_GINT64_FORMAT
                       " on axis %d, which is out of range for the size %" G_GINT64_FORMAT,
                       bad, load(&from, bad), axis, from.size);
}

/* A scalar is the value of every entry. */
static void read_values(const OwCpuNode *self, const OwView *values, size_t first, size_t count,
                        float *to)
{
    const size_t step = (size_t)values->type.rank;
    if (count)
        OW_ISA_SELECT(ow_copy_kernels, self->isa)
            ->strided(sizeof *to, (const float *)values->data + first * step, (ptrdiff_t)step, to,
                      count);
}

static bool run_from_csr(const OwCpuNode *self, OwCall *call)
{
    const Coordinates offsets = get_coordinates(self, call, MAJOR, 0);
    const size_t rows = (size_t)offsets.size;
    uint32_t *starts = call->outputs[0].data;
    const int64_t first = load(&offsets, 0), given = call->inputs[MINOR]->count;
    for (size_t r = 0; r <= rows; r++) {
        const int64_t offset = load(&offsets, r);
        if (offset < (r ? load(&offsets, r - 1) : 0) || offset > given)
            return ow_cpu_fail(call->fault, OW_ERROR_RUN,
                               "offset %zu is %" G_GINT64_FORMAT ", which is out of range: offsets "
                               "must not fall, or pass the %" G_GINT64_FORMAT " entries",
                               r, offset, given);
        starts[r] = (uint32_t)(offset - first);
    }
    const Entries entries = lay_out(&call->outputs[0], starts[rows]);
    read_values(self, call->inputs[VALUES], (size_t)first, starts[rows], entries.values);
    return read_coordinates(call, get_coordinates(self, call, MINOR, 1), 1, (size_t)first,
                            starts[rows], entries.columns);
}

/* Sets `starts` for entries in these rows, and says whether they are in the order of their rows. */
static bool count_rows(const uint32_t *rows, size_t count, const Entries *entries)
{
    bool ordered = true;
    memset(entries->starts, 0, (entries->rows + 1) * sizeof *entries->starts);
    for (size_t i = 0, run; i < count; i += run) {
        /* Counting a run at once avoids a chain of stores and loads through one counter. */
        for (run = 1; i + run < count && rows[i + run] == rows[i];)
            run++;
        ordered &= i == 0 || rows[i - 1] < rows[i];
        entries->starts[rows[i] + 1] += (uint32_t)run;
    }
    for (size_t r = 0; r < entries->rows; r++)
        entries->starts[r + 1] += entries->starts[r];
    return ordered;
}

/* A stable counting sort, for which `starts` is set. `step` is 0 if all have the same value. */
static void scatter(const uint32_t *rows, const uint32_t *columns, const float *values, size_t step,
                    size_t count, const Entries *entries)
{
    for (size_t i = 0; i < count; i++) {
        const uint32_t place = entries->starts[rows[i]]++;
        entries->columns[place] = columns[i];
        entries->values[place] = values[i * step];
    }
    memmove(entries->starts + 1, entries->starts, entries->rows * sizeof *entries->starts);
    entries->starts[0] = 0;
}

static bool run_from_coo(const OwCpuNode *self, OwCall *call)
{
    const OwView *values = call->inputs[VALUES];
    const size_t count = (size_t)call->inputs[MINOR]->count;
    const Entries entries = lay_out(&call->outputs[0], count);
    const Coordinates minor = get_coordinates(self, call, MINOR, 1);
    uint32_t *rows = call->alloc_scratch(call, count, sizeof *rows);
    if (!rows || !read_coordinates(call, get_coordinates(self, call, MAJOR, 0), 0, 0, count, rows))
        return false;
    if (count_rows(rows, count, &entries)) {
        read_values(self, values, 0, count, entries.values);
        return read_coordinates(call, minor, 1, 0, count, entries.columns);
    }
    uint32_t *columns = call->alloc_scratch(call, count, sizeof *columns);
    if (!columns || !read_coordinates(call, minor, 1, 0, count, columns))
        return false;
    scatter(rows, columns, values->data, (size_t)values->type.rank, count, &entries);
    return true;
}

static bool supports_convert(const OwNodeInfo *node)
{
    const OwType *from = node->inputs[0].type;
    return from->dtype == OW_F32 && from->rank == 2 && node->outputs[0].format == OW_CSR &&
           (from->format == OW_COO || from->format == OW_CSC);
}

static const uint32_t *expand_columns(OwCall *call, const OwView *csc)
{
    uint32_t *columns = call->alloc_scratch(call, (size_t)csc->count, sizeof *columns);
    for (int64_t column = 0, e = 0; columns && column < csc->type.dims[1]; column++)
        for (const int64_t end = ow_index_get(csc->indptr, column + 1); e < end; e++)
            columns[e] = (uint32_t)column;
    return columns;
}

static bool convert_wide(OwCall *call)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(OwTensor) from = ow_tensor_new_from_view(call->inputs[0], NULL, NULL, NULL);
    g_autoptr(OwTensor) csr = ow_tensor_convert(from, OW_CSR, from->view.type.block, &error);
    if (!csr)
        return ow_cpu_fail(call->fault, (OwErrorCode)error->code, "%s", error->message);
    const OwView *to = &call->outputs[0];
    for (int64_t r = 0; r <= to->type.dims[0]; r++)
        ow_index_set(to->indptr, r, ow_index_get(csr->view.indptr, r));
    for (int64_t e = 0; e < to->count; e++) {
        ow_index_set(to->indices, e, ow_index_get(csr->view.indices, e));
        ((float *)to->data)[e] = ((const float *)csr->view.data)[e];
    }
    return true;
}

/* The entries of a row are in the order of their columns already, and a stable sort keeps that. */
static bool run_convert(const OwCpuNode *self, OwCall *call)
{
    (void)self;
    const OwView *from = call->inputs[0], *to = &call->outputs[0];
    const size_t count = (size_t)from->count;
    if (!call->alloc_output(call, 0, from->count))
        return false;
    if (to->indptr.width != sizeof(uint32_t) || to->indices.width != sizeof(uint32_t) ||
        from->type.dims[0] > UINT32_MAX)
        return convert_wide(call);

    const Entries entries = {(size_t)to->type.dims[0], to->indptr.data, to->indices.data, to->data};
    if (count == 0)
        return count_rows(NULL, 0, &entries);
    const bool listed = from->type.format == OW_COO;
    const uint32_t *rows = ow_rows_narrow(call, from->indices, listed ? 2 * count : count);
    const uint32_t *columns = !rows ? NULL : listed ? rows + count : expand_columns(call, from);
    if (!columns)
        return false;
    if (count_rows(rows, count, &entries)) {
        memcpy(entries.columns, columns, count * sizeof *columns);
        memcpy(entries.values, from->data, count * sizeof(float));
    } else {
        scatter(rows, columns, from->data, 1, count, &entries);
    }
    return true;
}

const OwCpuKernel ow_cpu_entries_kernels[] = {
    {.op = "cpu.EntriesFromCoo", .plan = plan, .run = run_from_coo},
    {.op = "cpu.EntriesFromCsr", .plan = plan, .run = run_from_csr},
    {.op = "sparse.Convert", .supports = supports_convert, .run = run_convert},
    {0},
};
