/* Shape inference. The same shape functions serve rewriting, with symbolic sizes, and running,
 * where they see the real tensors and so check every kernel's operands. */
#ifndef OW_IR_INFER_H
#define OW_IR_INFER_H

#include "ir/ops.h"

G_BEGIN_DECLS

enum { OW_MAX_INTS = 2 * OW_MAX_RANK };

/* What is known of a value. */
typedef struct OwFact {
    OwType type;
    /* Its contents: for a constant, and at run time for a dense value of at most OW_MAX_INTS
     * elements. A result whose size depends on larger contents is left to the kernel. */
    OwTensor *constant;
    OwDim stored; /* Of a sparse value: how many entries it has. */
    /* The elements, possibly symbolic, of a small integer or bool tensor; else n_ints is -1. */
    int n_ints;
    OwDim ints[OW_MAX_INTS];
} OwFact;

/* Nothing known but `type`, or nothing at all if that is NULL. */
void ow_fact_init(OwFact *fact, const OwType *type);
/* All that `tensor`, which is borrowed, tells. */
void ow_fact_init_constant(OwFact *fact, OwTensor *tensor);

/* A shape function gets inputs whose count, element type classes and formats fit the operator's
 * row. Any rank, element type or size may be unknown, which is no error. It sets what it can of
 * `out`, which starts as a dense value of which nothing is known, and refuses what is provably
 * wrong; its caller names the node. */
struct OwInfer {
    const OwOp *op;
    const OwAttrs *attrs;
    OwSymbols *symbols; /* NULL at run time, when every size is a number. */
    size_t n_in, n_out;
    const OwFact *const *in; /* NULL for an absent one. */
    OwFact *out;
};

/* NULL for an input that is absent or past the last. */
static inline const OwFact *ow_infer_input(const OwInfer *infer, size_t index)
{
    return index < infer->n_in ? infer->in[index] : NULL;
}

/* Checks the operands against the operator's row, clears `out` and calls the shape function. */
bool ow_infer(const OwInfer *infer, OwError **error);

/* Fails with "needs EXPECTED, but has" and the operands' types. */
bool ow_infer_refuse(const OwInfer *infer, const char *expected, OwError **error);

/* Broadcasts the shape of `result` with that of `other`. False if they provably do not fit. */
bool ow_broadcast_type(OwSymbols *symbols, OwType *result, const OwType *other);

/* Maps -rank <= *axis < rank to 0 <= *axis < rank, or fails. */
bool ow_normalize_axis(int64_t *axis, int rank, OwError **error);

bool ow_infer_return(const OwInfer *infer, OwError **error);
bool ow_infer_constant(const OwInfer *infer, OwError **error);

G_END_DECLS

#endif
