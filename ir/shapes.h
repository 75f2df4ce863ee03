/* The shape functions that the operator table names. */
#ifndef OW_IR_SHAPES_H
#define OW_IR_SHAPES_H

#include "ir/infer.h"

G_BEGIN_DECLS

#define OW_OP(id, name, inputs, fewest, most, traits, function, ...)                               \
    bool function(const OwInfer *infer, OwError **error);
#include "ir/ops_dense.def"
#include "ir/ops_sparse.def"
#undef OW_OP

G_END_DECLS

#endif
