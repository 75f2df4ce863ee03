/* Estimates of arithmetic and memory, in terms of the sizes that are known only at run time. */
#ifndef OW_API_COST_H
#define OW_API_COST_H

#include "api/common.h"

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
/* The sizes of a term, as "batch*length"; "" if it is a plain number. */
char *ow_term_format_sizes(const OwSymbols *symbols, OwTerm term);

/* A sum of terms. */
typedef struct OwAmount OwAmount;
typedef enum OwUnit { OW_UNIT_FLOPS, OW_UNIT_BYTES } OwUnit;

OwAmount *ow_amount_new(const OwModel *model, OwUnit unit);
void ow_amount_free(OwAmount *amount);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwAmount, ow_amount_free)

void ow_amount_add(OwAmount *amount, OwTerm term);
/* Adds what a value of that type takes in memory, as it is or in its dense form. */
void ow_amount_add_bytes(OwAmount *amount, const OwType *type, bool as_dense);
/* As {value, text}. The value is null unless the amount is a plain number. */
void ow_json_add_amount(json_object *object, const char *key, const OwAmount *amount);

/* "950", "1.18M". */
char *ow_format_count(double count);

G_END_DECLS

#endif
