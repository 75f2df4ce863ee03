/* Estimates of arithmetic and memory, in terms of the sizes that are known only at run time. */
#ifndef OW_API_COST_H
#define OW_API_COST_H

#include "ir/graph.h"

G_BEGIN_DECLS

/* A count times a product of sizes. */
typedef struct OwTerm {
    double count;
    OwDim sizes;  /* 1, a symbol, or OW_DIM_UNKNOWN. */
    bool entries; /* Also times the entries of a sparse value. */
} OwTerm;

bool ow_op_is_sparse_product(const OwOp *op);
/* A multiplication and an addition are two. Moving elements is free, and a nested graph is not
 * counted. `as_dense` asks what a sparse product would cost if its operands were dense. */
OwTerm ow_node_count_flops(const OwNode *node, bool as_dense);
/* What a value takes in memory, as it is or in its dense form: the sum of two terms. */
void ow_type_count_bytes(OwSymbols *symbols, const OwType *type, bool as_dense, OwTerm terms[2]);

G_END_DECLS

#endif
