/* A constant matrix, and the packed forms of it that plans have asked for. */
#ifndef OW_BACKENDS_CPU_WEIGHTS_H
#define OW_BACKENDS_CPU_WEIGHTS_H

#include "backends/cpu/packed.h"
#include <openwork/backend.h>

G_BEGIN_DECLS

typedef struct OwWeights OwWeights;

/* `matrix` is not empty: [inputs, outputs], or with `by_rows` [outputs, inputs]. It is dense f32,
 * or sparse with the fill 0 and elements that become f32. Its arrays must outlive the result. */
OwWeights *ow_weights_new(const OwView *matrix, bool by_rows, OwIsa isa);
/* Says that its values fit i8, and that the caller can make its panels of u8 codes. */
void ow_weights_expect_codes(OwWeights *weights);
void ow_weights_free(OwWeights *weights);

/* The form that is fastest for panels of `width`: 1, or the lanes of one, two or four vectors. It
 * is made on first use and lasts as long as `weights`. Sparse weights may be packed densely, but
 * dense ones stay so, whatever their zeros. For `plan`, which one thread calls at a time. */
const OwPacked *ow_weights_pack(OwWeights *weights, size_t width, OwFault *fault);
/* What ow_weights_pack has returned for that width. Safe while another width is being packed. */
const OwPacked *ow_weights_get(const OwWeights *weights, size_t width);

/* The same in a given form and outside the cache, to measure the choice. */
bool ow_weights_can_pack_as(const OwWeights *weights, size_t width, OwPacking packing);
OwPacked *ow_weights_pack_as(const OwWeights *weights, size_t width, OwPacking packing,
                             OwError **error);
void ow_packed_free(OwPacked *packed);

/* The same pattern with its values as f32; a new reference if they are that already. */
OwTensor *ow_tensor_new_with_floats(OwTensor *tensor, OwError **error);

G_END_DECLS

#endif
