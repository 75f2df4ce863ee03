/* The matrix product behind MatMul, Einsum, the convolutions and the recurrent layers. */
#ifndef OW_BACKENDS_REFERENCE_MULTIPLY_H
#define OW_BACKENDS_REFERENCE_MULTIPLY_H

#include "backends/reference/dense.h"

G_BEGIN_DECLS

typedef struct OwMatrix {
    OwLane first_row;
    int64_t row_step;
} OwMatrix;

/* A NULL view gives an absent matrix, whose element type is unknown. */
static inline OwMatrix ow_matrix(const OwView *view, int64_t offset, int64_t row_step,
                                 int64_t column_step)
{
    OwMatrix matrix = {.row_step = row_step};
    if (view)
        matrix.first_row = ow_lane(view, offset, column_step);
    return matrix;
}

/* y = alpha * a b + beta * addend, where `a` is m x k and `b` is k x n. Floats are summed as
 * doubles and rounded once; integers are exact, and wrap around. */
typedef struct OwProduct {
    int64_t m, k, n;
    OwMatrix a, b, y;
    OwMatrix addend; /* May be absent. */
    double alpha, beta;
} OwProduct;

/* Working memory, which lasts for the call and serves any number of products. */
typedef struct OwTiles OwTiles;
OwTiles *ow_tiles_new(OwCall *call);

/* Fails only if the run is cancelled. */
bool ow_multiply(OwCall *call, OwTiles *tiles, const OwProduct *product);
/* NumPy's matmul. */
bool ow_multiply_batches(OwCall *call, OwTiles *tiles, const OwView *a, const OwView *b,
                         const OwView *y);

/* Makes `centred`, which is `codes` minus the input `zero_index`, if that is present. A vector of
 * zero points runs along `axis`. */
bool ow_subtract_zero_point(OwCall *call, const OwView *codes, size_t zero_index, int axis,
                            OwView *centred);

G_END_DECLS

#endif
