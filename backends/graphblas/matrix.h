/* Copying tensors into GraphBLAS's matrices, and results out of them. */
#ifndef OW_BACKENDS_GRAPHBLAS_MATRIX_H
#define OW_BACKENDS_GRAPHBLAS_MATRIX_H

#include <GraphBLAS.h>
#include <openwork/backend.h>

/* The arithmetic of one element type. */
typedef struct Algebra {
    GrB_Type type;
    size_t size;
    GrB_BinaryOp plus;
    GrB_Semiring plus_times;
    /* Every call that could start OpenMP's threads gets one of these, which allow one thread. */
    GrB_Descriptor plain;
    GrB_Descriptor sampled; /* The mask's pattern selects dot products of rows with rows. */
} Algebra;

bool algebra_exists(OwDtype dtype);
/* Starts GraphBLAS, unless the process has done so. Clear `algebra` after a failure too. */
GrB_Info algebra_init(Algebra *algebra, OwDtype dtype);
void algebra_clear(Algebra *algebra);

/* The rows from `first` up to `end`. */
typedef struct Rows {
    int64_t first, end;
} Rows;

/* A dense matrix, whose strides count elements and may be 0. */
typedef struct Grid {
    const char *data;
    int64_t rows, columns, down, across;
} Grid;

/* These set `*matrix` for GrB_Matrix_free, after a failure too. Threads may then share it. */
GrB_Info matrix_from_grid(const Algebra *algebra, const Grid *grid, Rows rows, GrB_Matrix *matrix);
GrB_Info matrix_from_csr(const Algebra *algebra, const OwView *csr, Rows rows, GrB_Matrix *matrix);
/* The entries' places, without their values. */
GrB_Info matrix_from_pattern(const Algebra *algebra, const OwView *csr, Rows rows,
                             GrB_Matrix *matrix);
GrB_Info matrix_of_zeros(const Algebra *algebra, int64_t rows, int64_t columns, GrB_Matrix *matrix);

/* These leave `matrix` empty. */

/* Writes all `count` elements of a matrix that has no absent ones, in row-major order. */
GrB_Info matrix_to_dense(const Algebra *algebra, GrB_Matrix matrix, int64_t count, void *data);
/* Writes the entries to `out` from `first_entry` on: their values, and if `out` is CSR also their
 * columns and the ends of `rows`. */
GrB_Info matrix_to_entries(const Algebra *algebra, GrB_Matrix matrix, Rows rows,
                           int64_t first_entry, OwView *out);

#endif
