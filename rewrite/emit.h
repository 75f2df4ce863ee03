/* Turning terms into operands, attributes and nodes. Faults and unknowns are as in eval.h. */
#ifndef OW_REWRITE_EMIT_H
#define OW_REWRITE_EMIT_H

#include "rewrite/term.h"

/* Applies `op` to the list `args`: at once if they are constants, else by a new node in
 * eval->graph. Several results come as a list. Numbers get the element type that the operator
 * needs, and sparse operands a ToDense unless it takes them. */
bool ow_emit_op(OwEval *eval, const OwOp *op, OwTerm args, OwAttrs *attrs, size_t wanted,
                OwTerm *result);

/* Sets the attribute `name` of `op`; an absent term removes it. */
bool ow_emit_attr(OwEval *eval, const OwOp *op, const char *name, OwTerm term, OwAttrs *attrs,
                  bool *known);

/* A number or a list as a tensor of `dtype`, or of its natural type if that is unknown. A tensor
 * stays as it is. Unknown if a number has no exact value in an integer type. */
bool ow_emit_tensor(OwEval *eval, OwTerm term, OwDtype dtype, OwTerm *result);

/* The value in eval->graph for a tensor that ow_emit_tensor gave. */
OwValue *ow_emit_value(OwEval *eval, OwTerm tensor);

#endif
