/* The matrix product. It works on tiles that are converted to 64 bits and stay in the cache. */
#include "backends/reference/multiply.h"

#include <string.h>

enum { TILE_M = 64, TILE_K = 64, TILE_N = 64, STRIP = 16 };

typedef union Row {
    double floats[MAX(TILE_K, TILE_N)];
    int64_t ints[MAX(TILE_K, TILE_N)];
} Row;

struct OwTiles {
    Row a[TILE_M], b[TILE_K], sums[TILE_M];
    int64_t steps, steps_per_poll;
};

/* Polls come in proportion to the work, however it is batched, since folding counts them. */
OwTiles *ow_tiles_new(OwCall *call)
{
    enum { STEPS_PER_ELEMENT = 16 };
    OwTiles *tiles = call->alloc_scratch(call, 1, sizeof *tiles);
    if (!tiles)
        return NULL;
    tiles->steps = tiles->steps_per_poll = 0;
    for (size_t i = 0; i < call->node->n_inputs; i++)
        tiles->steps_per_poll += call->inputs[i] ? STEPS_PER_ELEMENT * call->inputs[i]->count : 0;
    return tiles;
}

static OwLane row_of(const OwMatrix *matrix, int64_t row, int64_t column)
{
    const OwLane *first = &matrix->first_row;
    return ow_lane_at(first->dtype, first->data, row * matrix->row_step + column * first->step,
                      first->step);
}

/* The rows end in zeros up to a whole strip. */
static void load_tile(Row *tile, const OwMatrix *matrix, int64_t row, int64_t column, int64_t rows,
                      int64_t columns, bool as_floats)
{
    for (int64_t i = 0; i < rows; i++) {
        if (as_floats)
            ow_lane_read_floats(row_of(matrix, row + i, column), columns, tile[i].floats);
        else
            ow_lane_read_ints(row_of(matrix, row + i, column), columns, tile[i].ints);
        for (int64_t j = columns; j % STRIP != 0; j++)
            tile[i].ints[j] = 0;
    }
}

static void add_float_products(OwTiles *tiles, int64_t m, int64_t k, int64_t n)
{
    for (int64_t j = 0; j < n; j += STRIP) {
        for (int64_t i = 0; i < m; i++) {
            double sums[STRIP];
            memcpy(sums, tiles->sums[i].floats + j, sizeof sums);
            for (int64_t p = 0; p < k; p++) {
                const double factor = tiles->a[i].floats[p], *strip = tiles->b[p].floats + j;
#pragma GCC unroll 16
                for (int s = 0; s < STRIP; s++)
                    sums[s] += factor * strip[s];
            }
            memcpy(tiles->sums[i].floats + j, sums, sizeof sums);
        }
    }
}

static int64_t multiply_add(int64_t a, int64_t b, int64_t c)
{
    return (int64_t)((uint64_t)a * (uint64_t)b + (uint64_t)c);
}

static void add_int_products(OwTiles *tiles, int64_t m, int64_t k, int64_t n)
{
    for (int64_t i = 0; i < m; i++)
        for (int64_t p = 0; p < k; p++)
            for (int64_t j = 0; j < n; j++)
                tiles->sums[i].ints[j] =
                    multiply_add(tiles->a[i].ints[p], tiles->b[p].ints[j], tiles->sums[i].ints[j]);
}

static void store_row(const OwProduct *product, Row *sums, int64_t row, int64_t column,
                      int64_t count, bool as_floats)
{
    const bool adds = product->addend.first_row.dtype != OW_DTYPE_UNKNOWN && product->beta != 0;
    const OwLane y = row_of(&product->y, row, column);
    Row addend = {0};
    if (!as_floats && product->alpha == 1 && (!adds || product->beta == 1)) {
        if (adds)
            load_tile(&addend, &product->addend, row, column, 1, count, false);
        for (int64_t j = 0; j < count; j++)
            sums->ints[j] = multiply_add(sums->ints[j], 1, addend.ints[j]);
        ow_lane_write_ints(y, count, sums->ints);
        return;
    }
    if (adds)
        load_tile(&addend, &product->addend, row, column, 1, count, true);
    for (int64_t j = 0; j < count; j++)
        sums->floats[j] = product->alpha * (as_floats ? sums->floats[j] : (double)sums->ints[j]) +
                          product->beta * addend.floats[j];
    ow_lane_write_floats(y, count, sums->floats);
}

static void multiply_tile(OwTiles *tiles, const OwProduct *product, int64_t row, int64_t column)
{
    const bool as_floats = ow_dtype_is_float(product->a.first_row.dtype);
    const int64_t m = MIN(product->m - row, TILE_M), n = MIN(product->n - column, TILE_N);
    memset(tiles->sums, 0, m * sizeof *tiles->sums);
    for (int64_t depth = 0; depth < product->k; depth += TILE_K) {
        const int64_t k = MIN(product->k - depth, TILE_K);
        load_tile(tiles->a, &product->a, row, depth, m, k, as_floats);
        load_tile(tiles->b, &product->b, depth, column, k, n, as_floats);
        (as_floats ? add_float_products : add_int_products)(tiles, m, k, n);
    }
    for (int64_t i = 0; i < m; i++)
        store_row(product, &tiles->sums[i], row + i, column, n, as_floats);
}

bool ow_multiply(OwCall *call, OwTiles *tiles, const OwProduct *product)
{
    for (int64_t row = 0; row < product->m; row += TILE_M) {
        tiles->steps += MIN(product->m - row, TILE_M) * (product->k + 1) * (product->n + 1);
        if (tiles->steps >= tiles->steps_per_poll) {
            tiles->steps = 0;
            if (!ow_kernel_may_go_on(call))
                return false;
        }
        for (int64_t column = 0; column < product->n; column += TILE_N)
            multiply_tile(tiles, product, row, column);
    }
    return true;
}

static OwType batch_of(const OwView *view)
{
    return ow_type_dense(view->type.dtype, MAX(view->type.rank - 2, 0), view->type.dims);
}

bool ow_multiply_batches(OwCall *call, OwTiles *tiles, const OwView *a, const OwView *b,
                         const OwView *y)
{
    const OwType a_batch = batch_of(a), b_batch = batch_of(b);
    const OwType batch =
        ow_type_dense(y->type.dtype, MAX(a_batch.rank, b_batch.rank), y->type.dims);
    const int64_t m = a->type.rank > 1 ? a->type.dims[a_batch.rank] : 1;
    const int64_t k = b->type.dims[b_batch.rank];
    const int64_t n = b->type.rank > 1 ? b->type.dims[b_batch.rank + 1] : 1;
    /* With one right matrix, the left ones stack into a single product. */
    const bool stacks = ow_type_count(&b_batch) == 1;
    OwProduct product = {.m = stacks ? m * ow_type_count(&batch) : m, .k = k, .n = n, .alpha = 1};
    OwWalk walk = {0};
    if (!stacks)
        ow_walk_init_broadcast(&walk, &batch, &a_batch, &b_batch, NULL);
    while (ow_walk_next(&walk)) {
        for (int64_t i = 0; i < walk.length; i++) {
            product.a = ow_matrix(a, (walk.offset[0] + i * walk.step[0]) * m * k, k, 1);
            product.b = ow_matrix(b, (walk.offset[1] + i * walk.step[1]) * k * n, n, 1);
            product.y = ow_matrix(y, (walk.position + i) * m * n, n, 1);
            if (!ow_multiply(call, tiles, &product))
                return false;
        }
    }
    return true;
}

bool ow_subtract_zero_point(OwCall *call, const OwView *codes, size_t zero_index, int axis,
                            OwView *centred)
{
    const OwView *zero = ow_kernel_input(call, zero_index);
    *centred = *codes;
    if (!zero)
        return true;
    OwType type = codes->type, spread = zero->type;
    type.dtype = OW_I16;
    if (!ow_kernel_new_view(call, &type, centred))
        return false;
    while (zero->type.rank == 1 && spread.rank < type.rank - axis)
        spread.dims[spread.rank++] = 1;
    OwWalk walk;
    ow_walk_init_broadcast(&walk, &type, &spread, NULL, NULL);
    while (ow_walk_next(&walk))
        if (!ow_combine(call, OW_OP_SUB, ow_lane(centred, walk.position, 1),
                        ow_lane(codes, walk.position, 1), ow_walk_lane(&walk, 0, zero),
                        walk.length))
            return false;
    return true;
}
