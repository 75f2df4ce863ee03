/* The shape functions of the dense operators, in the order of ops_dense.def. */
#ifndef OW_IR_SHAPES_H
#define OW_IR_SHAPES_H

#include "ir/infer.h"

G_BEGIN_DECLS

bool ow_infer_arithmetic(const OwInfer *infer, OwError **error);
bool ow_infer_float(const OwInfer *infer, OwError **error);
bool ow_infer_bitwise(const OwInfer *infer, OwError **error);
bool ow_infer_cast(const OwInfer *infer, OwError **error);
bool ow_infer_gelu(const OwInfer *infer, OwError **error);
bool ow_infer_classify(const OwInfer *infer, OwError **error);
bool ow_infer_logic(const OwInfer *infer, OwError **error);
bool ow_infer_choose(const OwInfer *infer, OwError **error);
bool ow_infer_clip(const OwInfer *infer, OwError **error);
bool ow_infer_bit_shift(const OwInfer *infer, OwError **error);
bool ow_infer_shape(const OwInfer *infer, OwError **error);
bool ow_infer_size(const OwInfer *infer, OwError **error);
bool ow_infer_constant_of_shape(const OwInfer *infer, OwError **error);
bool ow_infer_eye_like(const OwInfer *infer, OwError **error);
bool ow_infer_range(const OwInfer *infer, OwError **error);
bool ow_infer_identity(const OwInfer *infer, OwError **error);
bool ow_infer_reshape(const OwInfer *infer, OwError **error);
bool ow_infer_flatten(const OwInfer *infer, OwError **error);
bool ow_infer_squeeze(const OwInfer *infer, OwError **error);
bool ow_infer_unsqueeze(const OwInfer *infer, OwError **error);
bool ow_infer_transpose(const OwInfer *infer, OwError **error);
bool ow_infer_expand(const OwInfer *infer, OwError **error);
bool ow_infer_tile(const OwInfer *infer, OwError **error);
bool ow_infer_slice(const OwInfer *infer, OwError **error);
bool ow_infer_concat(const OwInfer *infer, OwError **error);
bool ow_infer_split(const OwInfer *infer, OwError **error);
bool ow_infer_pad(const OwInfer *infer, OwError **error);
bool ow_infer_trilu(const OwInfer *infer, OwError **error);
bool ow_infer_reverse_sequence(const OwInfer *infer, OwError **error);
bool ow_infer_gather(const OwInfer *infer, OwError **error);
bool ow_infer_gather_elements(const OwInfer *infer, OwError **error);
bool ow_infer_gather_nd(const OwInfer *infer, OwError **error);
bool ow_infer_scatter_elements(const OwInfer *infer, OwError **error);
bool ow_infer_scatter_nd(const OwInfer *infer, OwError **error);
bool ow_infer_one_hot(const OwInfer *infer, OwError **error);
bool ow_infer_non_zero(const OwInfer *infer, OwError **error);
bool ow_infer_compress(const OwInfer *infer, OwError **error);
bool ow_infer_top_k(const OwInfer *infer, OwError **error);
bool ow_infer_unique(const OwInfer *infer, OwError **error);
bool ow_infer_non_max_suppression(const OwInfer *infer, OwError **error);
bool ow_infer_reduce(const OwInfer *infer, OwError **error);
bool ow_infer_arg_extremum(const OwInfer *infer, OwError **error);
bool ow_infer_cum_sum(const OwInfer *infer, OwError **error);
bool ow_infer_softmax(const OwInfer *infer, OwError **error);
bool ow_infer_layer_normalization(const OwInfer *infer, OwError **error);
bool ow_infer_batch_normalization(const OwInfer *infer, OwError **error);
bool ow_infer_lrn(const OwInfer *infer, OwError **error);
bool ow_infer_matmul(const OwInfer *infer, OwError **error);
bool ow_infer_gemm(const OwInfer *infer, OwError **error);
bool ow_infer_einsum(const OwInfer *infer, OwError **error);
bool ow_infer_det(const OwInfer *infer, OwError **error);
bool ow_infer_conv(const OwInfer *infer, OwError **error);
bool ow_infer_conv_transpose(const OwInfer *infer, OwError **error);
bool ow_infer_col2im(const OwInfer *infer, OwError **error);
bool ow_infer_pool(const OwInfer *infer, OwError **error);
bool ow_infer_max_unpool(const OwInfer *infer, OwError **error);
bool ow_infer_resize(const OwInfer *infer, OwError **error);
bool ow_infer_grid_sample(const OwInfer *infer, OwError **error);
bool ow_infer_roi_align(const OwInfer *infer, OwError **error);
bool ow_infer_recurrent(const OwInfer *infer, OwError **error);
bool ow_infer_quantize(const OwInfer *infer, OwError **error);
bool ow_infer_dequantize(const OwInfer *infer, OwError **error);
bool ow_infer_dynamic_quantize(const OwInfer *infer, OwError **error);
bool ow_infer_matmul_integer(const OwInfer *infer, OwError **error);
bool ow_infer_conv_integer(const OwInfer *infer, OwError **error);

G_END_DECLS

#endif
