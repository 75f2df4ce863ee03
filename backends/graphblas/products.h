/* The sparse products, on operands that graphblas.c has accepted. */
#ifndef OW_BACKENDS_GRAPHBLAS_PRODUCTS_H
#define OW_BACKENDS_GRAPHBLAS_PRODUCTS_H

#include "matrix.h"

/* Sets the fault, unless `info` is a success, and says whether it is. */
bool check_info(GrB_Info info, OwFault *fault);

/* `weight` is the second input as a matrix, or NULL to have it copied for this run. */
bool run_sparse_by_dense(const Algebra *algebra, GrB_Matrix weight, OwCall *call);
bool run_dense_by_sparse(const Algebra *algebra, GrB_Matrix weight, OwCall *call);
bool run_spgemm(const Algebra *algebra, GrB_Matrix weight, OwCall *call);
bool run_sddmm(const Algebra *algebra, GrB_Matrix weight, OwCall *call);

/* The first matrix of a dense right operand, in which a vector is a column. */
Grid get_right_grid(const OwView *dense);

#endif
