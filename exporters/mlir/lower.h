/* What turns nodes into MLIR. The types of a node's operands and results have a known rank. */
#ifndef OW_EXPORTERS_MLIR_LOWER_H
#define OW_EXPORTERS_MLIR_LOWER_H

#include "exporters/mlir/builder.h"

G_BEGIN_DECLS

/* Gives the node's first result, and binds any others. After a refusal it may give a zeroed one. */
typedef OwMlirTensor OwLowering(OwMlir *m, const OwNode *node);

/* Each of these files has a table by operator id, with NULL where it has no lowering. */
extern OwLowering *const ow_mlir_pointwise_ops[OW_N_OPS];
extern OwLowering *const ow_mlir_movement_ops[OW_N_OPS];
extern OwLowering *const ow_mlir_indexing_ops[OW_N_OPS];
extern OwLowering *const ow_mlir_reduction_ops[OW_N_OPS];
extern OwLowering *const ow_mlir_product_ops[OW_N_OPS];
extern OwLowering *const ow_mlir_sparse_ops[OW_N_OPS];
extern OwLowering *const ow_mlir_structure_ops[OW_N_OPS];

/* The formula of an elementwise operator that needs nothing more, or NULL. */
const char *ow_mlir_find_formula(OwOpId id);
OwLowering ow_mlir_lower_formula;

/* The formula for the index a along an axis of size b: a negative one counts from the end. */
#define OW_MLIR_WRAP "select(lt(a, 0), add(a, b), a)"

#define ow_mlir_decline(m, ...) (ow_mlir_refuse((m), __VA_ARGS__), (OwMlirTensor){0})

OwMlirTensor ow_mlir_input(const OwMlir *m, const OwNode *node, size_t index);
/* Converts `tensor` to the type of that result; does nothing if the node lacks it. */
void ow_mlir_bind(OwMlir *m, const OwNode *node, size_t index, const OwMlirTensor *tensor);

static inline const OwType *ow_mlir_result(const OwNode *node)
{
    return &node->out[0]->fact.type;
}

/* The attribute `axis`, counted from the front of `rank` axes. */
int ow_mlir_axis(const OwNode *node, int rank);
/* Copies an input of at most OW_MAX_INTS integers and gives their count; refuses, and gives -1,
 * unless they are known. */
int ow_mlir_known_ints(OwMlir *m, const OwNode *node, size_t index, int64_t *numbers);
/* A bit for each of the listed axes. */
uint32_t ow_mlir_axes(const int64_t *list, size_t count, int rank);
/* Element `i` of a vector, as an index. */
OwScalar ow_mlir_element_at(OwMlir *m, const OwMlirTensor *vector, OwScalar i);

/* The one element of a tensor as a `dtype`, or `otherwise` if `value` is NULL. */
OwScalar ow_mlir_only_element(OwMlir *m, const OwValue *value, OwDtype dtype, double otherwise);
/* Of the result of a reshape, dense or sparse. */
void ow_mlir_reshaped_sizes(OwMlir *m, const OwNode *node, OwScalar *sizes);
/* For each axis of a transpose's result, the axis of its input. */
void ow_mlir_permutation(const OwNode *node, int *sources);

/* `whole` with `part` written over it. */
OwMlirTensor ow_mlir_place(OwMlir *m, const OwMlirTensor *part, const OwMlirTensor *whole,
                           const OwScalar *offsets);
/* A vector with the axes of size 1 behind it that make it run along `axis` of `rank`. */
OwMlirTensor ow_mlir_along(OwMlir *m, const OwMlirTensor *vector, int axis, int rank);
/* A result of ow_mlir_reduce as a tensor of `type`, which has the reduced axes or lacks them. */
OwMlirTensor ow_mlir_drop_axes(OwMlir *m, const OwMlirTensor *reduced, uint32_t axes,
                               const OwType *type);

OwMlirTensor ow_mlir_sparse_constant(OwMlir *m, OwTensor *tensor);

G_END_DECLS

#endif
