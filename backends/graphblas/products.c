/* A product is cut into slabs of rows, and the host's threads each have GraphBLAS multiply one.
 * OpenMP's own threads would ignore the host's limit, could not be cancelled, and hang in a forked
 * child. The cuts depend on the operands alone, so the results do not depend on the threads. */
#include "products.h"

#include <stdio.h>
#include <string.h>

enum {
    SLAB_WORK = 1 << 21, /* Multiplications, and elements of a dense result. */
    WAVE_PER_THREAD = 8, /* The slabs between two checks for failure, cancelling and size. */
};

typedef struct Slab {
    Rows rows;
    GrB_Info info;
    GrB_Matrix result; /* Of SpGEMM, until the count of all entries is known. */
    int64_t first_entry;
} Slab;

typedef struct Product Product;
struct Product {
    const Algebra *algebra;
    OwCall *call;
    int64_t rows, columns; /* Of the result. */
    double (*weigh_row)(const Product *product, int64_t row);
    GrB_Info (*multiply)(const Product *product, Slab *slab);

    const OwView *sparse; /* The left operand, or the pattern to sample. */
    Grid dense;           /* The left operand, if `data` is set. */
    GrB_Matrix right;
    char *out; /* A dense result. */

    Slab *slabs;
    size_t n_slabs, n_done;
};

bool check_info(GrB_Info info, OwFault *fault)
{
    if (info == GrB_SUCCESS)
        return true;
    if (info == GrB_OUT_OF_MEMORY)
        *fault = (OwFault){OW_ERROR_LIMIT, "GraphBLAS is out of memory"};
    else
        snprintf(fault->message, sizeof fault->message, "GraphBLAS failed with GrB_Info %d", info);
    return false;
}

/* Slabs. */

/* Returns their number, and writes them unless `slabs` is NULL. */
static size_t cut_rows(const Product *p, double slab_work, Slab *slabs)
{
    size_t count = 0;
    for (int64_t row = 0; row < p->rows; count++) {
        const int64_t first = row;
        double work = 0;
        while (row < p->rows && work < slab_work)
            work += 1 + p->weigh_row(p, row++);
        if (slabs)
            slabs[count] = (Slab){.rows = {first, row}};
    }
    return count;
}

/* `setup` is the work that each slab has, whatever its rows. */
static bool make_slabs(Product *p, double setup)
{
    p->n_slabs = cut_rows(p, SLAB_WORK + setup, NULL);
    p->slabs = p->call->alloc_scratch(p->call, p->n_slabs, sizeof *p->slabs);
    p->n_slabs = p->slabs ? cut_rows(p, SLAB_WORK + setup, p->slabs) : 0;
    return p->slabs != NULL;
}

static void run_slab(void *context, size_t item, size_t thread)
{
    (void)thread;
    const Product *p = context;
    Slab *slab = &p->slabs[p->n_done + item];
    slab->info = p->multiply(p, slab);
}

static bool run_wave(Product *p)
{
    const size_t left = p->n_slabs - p->n_done, most = WAVE_PER_THREAD * p->call->threads;
    const size_t count = left < most ? left : most;
    p->call->parallel_for(p->call, count, run_slab, p);
    for (size_t i = 0; i < count; i++)
        if (!check_info(p->slabs[p->n_done++].info, p->call->fault))
            return false;
    return !p->call->cancelled(p->call);
}

static bool run_slabs(Product *p)
{
    for (p->n_done = 0; p->n_done < p->n_slabs;)
        if (!run_wave(p))
            return false;
    return true;
}

static int64_t count_entries(const OwView *csr, int64_t row)
{
    return ow_index_get(csr->indptr, row + 1) - ow_index_get(csr->indptr, row);
}

static GrB_Info copy_left(const Product *p, Rows rows, GrB_Matrix *matrix)
{
    return p->dense.data ? matrix_from_grid(p->algebra, &p->dense, rows, matrix)
                         : matrix_from_csr(p->algebra, p->sparse, rows, matrix);
}

/* Runs `run` with `weight` as the right operand, or else a copy of `grid` or the second input. */
static bool with_right(Product *p, GrB_Matrix weight, const Grid *grid, bool (*run)(Product *p))
{
    const OwView *csr = p->call->inputs[1];
    GrB_Matrix copy = NULL;
    GrB_Info info = GrB_SUCCESS;
    if (!weight)
        info = grid ? matrix_from_grid(p->algebra, grid, (Rows){0, grid->rows}, &copy)
                    : matrix_from_csr(p->algebra, csr, (Rows){0, csr->type.dims[0]}, &copy);
    p->right = weight ? weight : copy;
    const bool done = check_info(info, p->call->fault) && run(p);
    GrB_Matrix_free(&copy);
    return done;
}

/* Sums of nothing. */
static bool clear_result(const Algebra *algebra, OwCall *call)
{
    memset(call->outputs[0].data, 0, call->outputs[0].count * algebra->size);
    return true;
}

/* sparse.MatMul. The product is added to zeros, as it has no entry where it has no term. */

static GrB_Info multiply_to_dense(const Product *p, Slab *slab)
{
    const Algebra *algebra = p->algebra;
    const int64_t height = slab->rows.end - slab->rows.first;
    GrB_Matrix left = NULL, sums = NULL;
    GrB_Info info = copy_left(p, slab->rows, &left);
    info = info ? info : matrix_of_zeros(algebra, height, p->columns, &sums);
    if (!info)
        info =
            GrB_mxm(sums, NULL, algebra->plus, algebra->plus_times, left, p->right, algebra->plain);
    if (!info)
        info = matrix_to_dense(algebra, sums, height * p->columns,
                               p->out + slab->rows.first * p->columns * algebra->size);
    GrB_Matrix_free(&left);
    GrB_Matrix_free(&sums);
    return info;
}

Grid get_right_grid(const OwView *dense)
{
    const OwType *type = &dense->type;
    const int64_t columns = type->rank > 1 ? type->dims[type->rank - 1] : 1;
    return (Grid){dense->data, type->dims[type->rank > 1 ? type->rank - 2 : 0], columns, columns,
                  1};
}

static double weigh_sparse_row(const Product *p, int64_t row)
{
    return (double)(count_entries(p->sparse, row) + 1) * (double)p->columns;
}

bool run_sparse_by_dense(const Algebra *algebra, GrB_Matrix weight, OwCall *call)
{
    const OwView *s = call->inputs[0], *x = call->inputs[1];
    if (s->count == 0)
        return clear_result(algebra, call);
    Grid grid = get_right_grid(x);
    Product p = {.algebra = algebra,
                 .call = call,
                 .rows = s->type.dims[0],
                 .columns = grid.columns,
                 .weigh_row = weigh_sparse_row,
                 .multiply = multiply_to_dense,
                 .sparse = s,
                 .out = call->outputs[0].data};
    if (!make_slabs(&p, 0))
        return false;
    for (int64_t batches = x->count / (grid.rows * grid.columns); batches > 0; batches--) {
        if (!with_right(&p, weight, &grid, run_slabs))
            return false;
        grid.data += grid.rows * grid.columns * algebra->size;
        p.out += p.rows * p.columns * algebra->size;
    }
    return true;
}

/* A slab is to have several rows even if the weight is large, since it reads all of that. */
static double weigh_dense_row(const Product *p, int64_t row)
{
    (void)row;
    return (double)p->call->inputs[1]->count / 16 + (double)(p->dense.columns + p->columns);
}

bool run_dense_by_sparse(const Algebra *algebra, GrB_Matrix weight, OwCall *call)
{
    const OwView *x = call->inputs[0], *s = call->inputs[1];
    if (s->count == 0)
        return clear_result(algebra, call);
    const int64_t depth = s->type.dims[0], rows = x->count / depth;
    Product p = {.algebra = algebra,
                 .call = call,
                 .rows = rows,
                 .columns = s->type.dims[1],
                 .weigh_row = weigh_dense_row,
                 .multiply = multiply_to_dense,
                 .dense = {x->data, rows, depth, depth, 1},
                 .out = call->outputs[0].data};
    return make_slabs(&p, 0) && with_right(&p, weight, NULL, run_slabs);
}

/* sparse.SpGEMM */

static double weigh_spgemm_row(const Product *p, int64_t row)
{
    const OwView *s = p->sparse;
    double work = 0;
    for (int64_t i = ow_index_get(s->indptr, row); i < ow_index_get(s->indptr, row + 1); i++)
        work += (double)(1 + count_entries(p->call->inputs[1], ow_index_get(s->indices, i)));
    return work;
}

static GrB_Info multiply_to_sparse(const Product *p, Slab *slab)
{
    const Algebra *algebra = p->algebra;
    GrB_Matrix left = NULL;
    GrB_Info info = copy_left(p, slab->rows, &left);
    if (!info)
        info = GrB_Matrix_new(&slab->result, algebra->type, slab->rows.end - slab->rows.first,
                              p->columns);
    if (!info)
        info =
            GrB_mxm(slab->result, NULL, NULL, algebra->plus_times, left, p->right, algebra->plain);
    GrB_Matrix_free(&left);
    return info;
}

static GrB_Info store_entries(const Product *p, Slab *slab)
{
    return matrix_to_entries(p->algebra, slab->result, slab->rows, slab->first_entry,
                             &p->call->outputs[0]);
}

/* The result is allocated anew after each wave, so that the host's memory limit stops a product
 * that grows too large before GraphBLAS holds all of it. */
static bool run_spgemm_slabs(Product *p)
{
    OwCall *call = p->call;
    int64_t total = 0;
    do {
        size_t next = p->n_done;
        if (!run_wave(p))
            return false;
        for (; next < p->n_done; next++) {
            GrB_Index count = 0;
            if (!check_info(GrB_Matrix_nvals(&count, p->slabs[next].result), call->fault))
                return false;
            p->slabs[next].first_entry = total;
            total += (int64_t)count;
        }
        if (!call->alloc_output(call, 0, total))
            return false;
    } while (p->n_done < p->n_slabs);
    ow_index_set(call->outputs[0].indptr, 0, 0);
    p->multiply = store_entries;
    return run_slabs(p);
}

bool run_spgemm(const Algebra *algebra, GrB_Matrix weight, OwCall *call)
{
    const OwView *s = call->inputs[0], *t = call->inputs[1];
    Product p = {.algebra = algebra,
                 .call = call,
                 .rows = s->type.dims[0],
                 .columns = t->type.dims[1],
                 .weigh_row = weigh_spgemm_row,
                 .multiply = multiply_to_sparse,
                 .sparse = s};
    const bool done =
        make_slabs(&p, (double)t->type.dims[0]) && with_right(&p, weight, NULL, run_spgemm_slabs);
    for (size_t i = 0; i < p.n_slabs; i++)
        GrB_Matrix_free(&p.slabs[i].result);
    return done;
}

/* sparse.SDDMM. Both factors are full, so the result has exactly the entries of the mask. */

static double weigh_sampled_row(const Product *p, int64_t row)
{
    return (double)(count_entries(p->sparse, row) + 1) * (double)p->dense.columns;
}

static GrB_Info multiply_sampled(const Product *p, Slab *slab)
{
    const Algebra *algebra = p->algebra;
    const Rows rows = slab->rows;
    GrB_Matrix left = NULL, mask = NULL, sums = NULL;
    GrB_Info info = copy_left(p, rows, &left);
    info = info ? info : matrix_from_pattern(algebra, p->sparse, rows, &mask);
    info = info ? info : GrB_Matrix_new(&sums, algebra->type, rows.end - rows.first, p->columns);
    if (!info)
        info = GrB_mxm(sums, mask, NULL, algebra->plus_times, left, p->right, algebra->sampled);
    if (!info)
        info = matrix_to_entries(algebra, sums, rows, ow_index_get(p->sparse->indptr, rows.first),
                                 &p->call->outputs[0]);
    GrB_Matrix_free(&left);
    GrB_Matrix_free(&mask);
    GrB_Matrix_free(&sums);
    return info;
}

bool run_sddmm(const Algebra *algebra, GrB_Matrix weight, OwCall *call)
{
    const OwView *s = call->inputs[0], *u = call->inputs[1], *v = call->inputs[2];
    call->outputs[0].type.dims[0] = s->count;
    if (!call->alloc_output(call, 0, 0))
        return false;
    const int64_t rows = s->type.dims[0], columns = s->type.dims[1], depth = u->type.dims[1];
    if (s->count == 0 || depth == 0)
        return clear_result(algebra, call);
    /* A single row of `u` or column of `v` broadcasts. */
    const Grid transposed = {v->data, columns, depth, v->type.dims[1] > 1, v->type.dims[1]};
    Product p = {.algebra = algebra,
                 .call = call,
                 .rows = rows,
                 .columns = columns,
                 .weigh_row = weigh_sampled_row,
                 .multiply = multiply_sampled,
                 .sparse = s,
                 .dense = {u->data, rows, depth, u->type.dims[0] > 1 ? depth : 0, 1}};
    return make_slabs(&p, 0) && with_right(&p, weight, &transposed, run_slabs);
}
