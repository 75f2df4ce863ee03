/* Constant folding, within bounds: a compact form is never expanded. */
#ifndef OW_REWRITE_FOLD_H
#define OW_REWRITE_FOLD_H

#include "ir/graph.h"

/* Sets `outputs` to new tensors if every input that is present is a constant, and the results are
 * not much larger. An operator that fails is not folded: the run will say why, if it gets there. */
bool ow_fold(const OwOp *op, const OwAttrs *attrs, const OwFact *const *inputs, size_t n_inputs,
             OwTensor **outputs, size_t n_outputs);

/* The input whose name a folded result should keep, as a transposed weight keeps the weight's; or
 * n_inputs if none is large enough to be one. */
size_t ow_fold_namesake(const OwFact *const *inputs, size_t n_inputs);

/* The tensor that a fact spells out, or NULL if not all of its elements are numbers. */
OwTensor *ow_fold_known_ints(const OwFact *fact);

#endif
