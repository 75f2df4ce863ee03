/* Products with sparse matrices. Floats are summed as doubles. */
#include "backends/reference/sparse.h"

#include <stdlib.h>

/* The dense rows or columns that one pass over a sparse operand serves. */
enum { STRIP = 64 };

OwTensor *ow_kernel_read_lines(OwCall *call, const OwView *s, OwFormat format)
{
    int64_t ends[] = {0, s->count};
    OwView view = *s;
    g_autoptr(GBytes) indptr = NULL;
    if (s->type.rank == 1) {
        indptr = g_bytes_new(ends, sizeof ends);
        view.indptr = (OwIndexArray){(void *)g_bytes_get_data(indptr, NULL), sizeof *ends};
        view.type.format = format;
        view.type.rank = 2;
        view.type.dims[ow_sparse_major_axis(&view.type)] = 1;
        view.type.dims[ow_sparse_minor_axis(&view.type)] = s->type.dims[0];
    }
    g_autoptr(OwTensor) given = ow_tensor_new_from_view(&view, NULL, indptr, NULL);
    OwError *error = NULL;
    OwTensor *lines = ow_tensor_convert(given, format, NULL, &error);
    if (!lines)
        ow_kernel_take_error(call, error);
    return lines;
}

/* Which matrix of `operand` the matrix `batch` of a result, with `rank` batch axes, comes from. */
static int64_t find_matrix(const OwType *operand, const OwType *result, int rank, int64_t batch)
{
    int64_t strides[OW_MAX_RANK] = {0}, matrix = 0;
    ow_broadcast_strides(operand, 2, rank, strides);
    for (int axis = rank - 1; axis >= 0; batch /= result->dims[axis--])
        matrix += batch % result->dims[axis] * strides[axis];
    return matrix;
}

/* Either side of a product, seen as sparse lines times a dense [depth, width] matrix. */
typedef struct Product {
    const OwView *s, *x;
    OwView *out;
    bool real;
    int64_t lines, depth, width;
    int64_t x_down, x_across, out_down, out_across; /* Strides. */
} Product;

static void multiply_strip(const Product *p, int64_t first_line, int64_t x, int64_t out, int64_t n)
{
    for (int64_t line = 0; line < p->lines; line++) {
        OwWide sums[STRIP];
        memset(sums, 0, (size_t)n * sizeof *sums);
        const int64_t end = ow_index_get(p->s->indptr, first_line + line + 1);
        for (int64_t e = ow_index_get(p->s->indptr, first_line + line); e < end; e++) {
            const OwWide weight = ow_wide_load(p->real, p->s, e);
            const int64_t row = x + ow_index_get(p->s->indices, e) * p->x_down;
            for (int64_t j = 0; j < n; j++)
                ow_wide_add_product(p->real, &sums[j], weight,
                                    ow_wide_load(p->real, p->x, row + j * p->x_across));
        }
        for (int64_t j = 0; j < n; j++)
            ow_wide_store(p->real, p->out, out + line * p->out_down + j * p->out_across, sums[j]);
    }
}

bool ow_reference_sparse_matmul(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    OwView *out = &call->outputs[0];
    if (out->count == 0)
        return true;
    const bool left = ow_type_is_sparse(&call->inputs[0]->type);
    const OwView *x = call->inputs[left ? 1 : 0];
    g_autoptr(OwTensor) s =
        ow_kernel_read_lines(call, call->inputs[left ? 0 : 1], left ? OW_CSR : OW_CSC);
    if (!s)
        return false;

    const OwType *type = &s->view.type;
    Product p = {.s = &s->view, .x = x, .out = out, .real = ow_dtype_is_float(out->type.dtype)};
    p.lines = type->dims[ow_sparse_major_axis(type)];
    p.depth = type->dims[ow_sparse_minor_axis(type)];
    p.width = x->type.rank == 1 ? 1 : x->type.dims[x->type.rank - (left ? 1 : 2)];
    p.x_down = p.out_down = left ? p.width : 1;
    p.x_across = left ? 1 : p.depth;
    p.out_across = left ? 1 : p.lines;

    const int rank = MAX(type->rank, x->type.rank) - 2;
    for (int64_t batch = 0; batch < out->count / (p.lines * p.width); batch++) {
        const int64_t first_line = find_matrix(type, &out->type, rank, batch) * p.lines;
        const int64_t from = find_matrix(&x->type, &out->type, rank, batch) * p.depth * p.width;
        for (int64_t j = 0; j < p.width; j += STRIP) {
            if (call->cancelled(call))
                return false;
            multiply_strip(&p, first_line, from + j * p.x_across,
                           batch * p.lines * p.width + j * p.out_across, MIN(STRIP, p.width - j));
        }
    }
    return true;
}

/* Gustavson's method: each row of the result adds up rows of `b`. */
typedef struct Gustavson {
    const OwView *a, *b;
    OwView *out;
    bool real;
    int64_t *stamps; /* For each column, the latest `stamp` of a row that has it. */
    int64_t stamp;
    int64_t *columns; /* Of the present row. */
    OwWide *sums;     /* For each column; NULL while counting. */
} Gustavson;

/* Returns the number of the row's columns. */
static int64_t gather_row(Gustavson *g, int64_t row)
{
    const OwType *type = &g->out->type;
    const int rank = type->rank - 2;
    const int64_t m = type->dims[rank], k = g->a->type.dims[g->a->type.rank - 1];
    const int64_t a_row = find_matrix(&g->a->type, type, rank, row / m) * m + row % m;
    const int64_t b_first = find_matrix(&g->b->type, type, rank, row / m) * k;
    const int64_t a_end = ow_index_get(g->a->indptr, a_row + 1);
    int64_t count = 0;
    g->stamp++;
    for (int64_t i = ow_index_get(g->a->indptr, a_row); i < a_end; i++) {
        const int64_t b_row = b_first + ow_index_get(g->a->indices, i);
        const int64_t b_end = ow_index_get(g->b->indptr, b_row + 1);
        const OwWide weight = ow_wide_load(g->real, g->a, i);
        for (int64_t j = ow_index_get(g->b->indptr, b_row); j < b_end; j++) {
            const int64_t column = ow_index_get(g->b->indices, j);
            if (g->stamps[column] != g->stamp)
                g->columns[count++] = column;
            g->stamps[column] = g->stamp;
            if (g->sums)
                ow_wide_add_product(g->real, &g->sums[column], weight,
                                    ow_wide_load(g->real, g->b, j));
        }
    }
    return count;
}

static int compare_columns(const void *a, const void *b)
{
    const int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

static void write_rows(Gustavson *g, int64_t rows)
{
    ow_index_set(g->out->indptr, 0, 0);
    for (int64_t row = 0, entry = 0; row < rows; row++) {
        const int64_t count = gather_row(g, row);
        qsort(g->columns, (size_t)count, sizeof *g->columns, compare_columns);
        for (int64_t i = 0; i < count; i++, entry++) {
            ow_index_set(g->out->indices, entry, g->columns[i]);
            ow_wide_store(g->real, g->out, entry, g->sums[g->columns[i]]);
            g->sums[g->columns[i]].whole = 0;
        }
        ow_index_set(g->out->indptr, row + 1, entry);
    }
}

bool ow_reference_sparse_spgemm(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    OwView *out = &call->outputs[0];
    const OwType lead = ow_type_dense(OW_I64, out->type.rank - 1, out->type.dims);
    const int64_t rows = ow_type_count(&lead), n = out->type.dims[lead.rank];
    /* A result with too many rows for an indptr has to fail before they are counted. */
    if (!call->alloc_scratch(call, (size_t)rows, sizeof(uint32_t)))
        return false;
    g_autoptr(OwTensor) a = ow_kernel_read_lines(call, call->inputs[0], OW_CSR);
    g_autoptr(OwTensor) b = a ? ow_kernel_read_lines(call, call->inputs[1], OW_CSR) : NULL;
    if (!b)
        return false;

    Gustavson g = {&a->view, &b->view, out, ow_dtype_is_float(out->type.dtype), NULL, 0, 0, 0};
    g.stamps = ow_kernel_zeros(call, n, sizeof *g.stamps);
    g.columns = g.stamps ? call->alloc_scratch(call, (size_t)n, sizeof *g.columns) : NULL;
    if (!g.columns)
        return false;
    int64_t count = 0;
    for (int64_t row = 0; row < rows; row++) {
        if (row % 1024 == 0 && call->cancelled(call))
            return false;
        count += gather_row(&g, row);
    }
    g.sums = ow_kernel_zeros(call, n, sizeof *g.sums);
    if (!g.sums || !call->alloc_output(call, 0, count))
        return false;
    write_rows(&g, rows);
    return true;
}

/* A copy of `v` with its last two axes swapped, so that a column is read in one run. */
static bool transpose_matrices(OwCall *call, const OwView *v, OwView *swapped)
{
    const size_t size = ow_dtype_size(v->type.dtype);
    const int64_t k = v->type.dims[v->type.rank - 2], n = v->type.dims[v->type.rank - 1];
    *swapped = *v;
    swapped->data = call->alloc_scratch(call, (size_t)v->count, size);
    for (int64_t first = 0; swapped->data && first < v->count; first += k * n)
        for (int64_t j = 0; j < n; j++)
            for (int64_t i = 0; i < k; i++)
                ow_copy_element(swapped->data, first + j * k + i, v->data, first + i * n + j, size);
    swapped->type.dims[v->type.rank - 2] = n;
    swapped->type.dims[v->type.rank - 1] = k;
    return swapped->data != NULL;
}

bool ow_reference_sparse_sddmm(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *s = call->inputs[0], *u = call->inputs[1];
    OwView v, *out = &call->outputs[0];
    if (!ow_kernel_shape_output(call, &s->count) || !transpose_matrices(call, call->inputs[2], &v))
        return false;
    const bool real = ow_dtype_is_float(out->type.dtype);
    const int rank = s->type.rank;
    const int64_t k = u->type.dims[u->type.rank - 1];
    int64_t u_strides[OW_MAX_RANK] = {0}, v_strides[OW_MAX_RANK] = {0};
    ow_broadcast_strides(&u->type, 0, rank, u_strides);
    ow_broadcast_strides(&v.type, 0, rank, v_strides);
    u_strides[rank - 1] = 0;
    v_strides[rank - 1] = v_strides[rank - 2];
    v_strides[rank - 2] = 0;

    for (OwCursor c = ow_cursor_new(s); ow_cursor_next(&c);) {
        const int64_t row = ow_offset_at(c.at, u_strides, rank);
        const int64_t column = ow_offset_at(c.at, v_strides, rank);
        OwWide sum = {0};
        for (int64_t i = 0; i < k; i++)
            ow_wide_add_product(real, &sum, ow_wide_load(real, u, row + i),
                                ow_wide_load(real, &v, column + i));
        ow_wide_store(real, out, c.entry, sum);
    }
    return true;
}

bool ow_reference_sparse_pool(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *x = call->inputs[1];
    OwView *out = &call->outputs[0];
    if (out->count == 0)
        return true;
    const OwDtype dtype = x->type.dtype;
    const bool real = ow_dtype_is_float(dtype);
    const bool highest = g_str_equal(ow_attrs_get_string(&call->node->attrs, "op"), "max");
    const int64_t n = x->type.dims[1];
    g_autoptr(OwTensor) s = ow_kernel_read_lines(call, call->inputs[0], OW_CSR);
    OwWide *best = s ? call->alloc_scratch(call, (size_t)n, sizeof *best) : NULL;
    if (!best)
        return false;

    const OwWide none = ow_wide_extreme_of_none(dtype, highest);
    for (int64_t row = 0, e = 0; row < out->type.dims[0]; row++) {
        for (int64_t j = 0; j < n; j++)
            best[j] = none;
        for (; e < ow_index_get(s->view.indptr, row + 1); e++) {
            const int64_t from = ow_index_get(s->view.indices, e) * n;
            for (int64_t j = 0; j < n; j++)
                best[j] =
                    ow_wide_extreme(real, dtype, best[j], ow_wide_load(real, x, from + j), highest);
        }
        for (int64_t j = 0; j < n; j++)
            ow_wide_store(real, out, row * n + j, best[j]);
    }
    return true;
}
