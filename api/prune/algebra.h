/* Products and inverses of float matrices, on the cpu backend's kernels. The count of threads never
 * changes a bit of a result. */
#ifndef OW_API_PRUNE_ALGEBRA_H
#define OW_API_PRUNE_ALGEBRA_H

#include "ir/base.h"

G_BEGIN_DECLS

/* Row-major, in memory that it does not own. */
typedef struct OwMatrix {
    float *data;
    size_t rows, columns, stride;
} OwMatrix;

static inline OwMatrix ow_matrix(float *data, size_t rows, size_t columns)
{
    return (OwMatrix){data, rows, columns, columns};
}

static inline OwMatrix ow_matrix_rows(OwMatrix matrix, size_t first, size_t count)
{
    return (OwMatrix){matrix.data + first * matrix.stride, count, matrix.columns, matrix.stride};
}

static inline OwMatrix ow_matrix_columns(OwMatrix matrix, size_t first, size_t count)
{
    return (OwMatrix){matrix.data + first, matrix.rows, count, matrix.stride};
}

typedef struct OwAlgebra OwAlgebra;

OwAlgebra *ow_algebra_new(size_t threads, OwError **error);
void ow_algebra_free(OwAlgebra *algebra);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwAlgebra, ow_algebra_free)

typedef enum OwMultiply {
    OW_MULTIPLY_SET = 0,
    OW_MULTIPLY_ADD = 1 << 0,
    OW_MULTIPLY_TRANSPOSED = 1 << 1, /* `b` is given as its transpose. */
    OW_MULTIPLY_UPPER = 1 << 2,      /* What lies below the diagonal of `c` may be left out. */
} OwMultiply;

/* c = a b, where `c` overlaps neither. `how` has OwMultiply's flags. */
void ow_algebra_multiply(OwAlgebra *algebra, OwMatrix c, OwMatrix a, OwMatrix b, unsigned how);
/* In place and without pivoting, so for a well-conditioned positive definite matrix. */
bool ow_algebra_invert(OwAlgebra *algebra, OwMatrix matrix, OwError **error);

G_END_DECLS

#endif
