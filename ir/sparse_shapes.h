/* The shape functions of ops_sparse.def. */
#ifndef OW_IR_SPARSE_SHAPES_H
#define OW_IR_SPARSE_SHAPES_H

#include "ir/infer.h"

G_BEGIN_DECLS

bool ow_infer_sparse_from_coo(const OwInfer *infer, OwError **error);
bool ow_infer_sparse_from_csr(const OwInfer *infer, OwError **error);
bool ow_infer_sparse_convert(const OwInfer *infer, OwError **error);
bool ow_infer_sparse_to_dense(const OwInfer *infer, OwError **error);
bool ow_infer_sparse_values(const OwInfer *infer, OwError **error);
bool ow_infer_sparse_indices(const OwInfer *infer, OwError **error);
bool ow_infer_sparse_with_values(const OwInfer *infer, OwError **error);
bool ow_infer_sparse_sample(const OwInfer *infer, OwError **error);
bool ow_infer_sparse_merge(const OwInfer *infer, OwError **error);
bool ow_infer_sparse_matmul(const OwInfer *infer, OwError **error);
bool ow_infer_sparse_spgemm(const OwInfer *infer, OwError **error);
bool ow_infer_sparse_sddmm(const OwInfer *infer, OwError **error);
bool ow_infer_sparse_conv(const OwInfer *infer, OwError **error);
bool ow_infer_sparse_pool(const OwInfer *infer, OwError **error);
bool ow_infer_sparse_reduce(const OwInfer *infer, OwError **error);
bool ow_infer_sparse_softmax(const OwInfer *infer, OwError **error);
bool ow_infer_sparse_transpose(const OwInfer *infer, OwError **error);
bool ow_infer_sparse_reshape(const OwInfer *infer, OwError **error);
bool ow_infer_sparse_expand(const OwInfer *infer, OwError **error);
bool ow_infer_sparse_slice(const OwInfer *infer, OwError **error);
bool ow_infer_sparse_concat(const OwInfer *infer, OwError **error);
bool ow_infer_sparse_gather(const OwInfer *infer, OwError **error);

G_END_DECLS

#endif
