/* The shapes of a product in the manner of MatMul, with its vectors and batches. */
#ifndef OW_BACKENDS_CPU_BATCHES_H
#define OW_BACKENDS_CPU_BATCHES_H

#include "backends/cpu/nest.h"
#include <openwork/backend.h>

G_BEGIN_DECLS

/* `type` with its last two axes swapped, if `swap` is set and it has two. */
OwType ow_type_swap_matrix(const OwType *type, bool swap);

/* The dense f32 type of a times b, whose sizes may be symbolic. */
bool ow_cpu_infer_product(const OwType *a, const OwType *b, OwType *result, OwFault *fault);

/* `count` products [m, k] x [k, n]. The nest's operands number the matrices of a and of b. */
typedef struct OwBatches {
    size_t count, m, n, k;
    OwNest nest;
} OwBatches;

/* For types that fit, and a result that is not empty. */
void ow_batches_init(OwBatches *batches, const OwType *a, const OwType *b, const OwType *result);

G_END_DECLS

#endif
