/* Computing one operator on the reference backend, outside any program. */
#ifndef OW_BACKENDS_EVALUATE_H
#define OW_BACKENDS_EVALUATE_H

#include "backends/host.h"

G_BEGIN_DECLS

/* Sets each of `outputs` to a new tensor. An input is NULL if absent; `attrs` are complete. Fails
 * with OW_ERROR_UNSUPPORTED if there is no kernel, and with OW_ERROR_LIMIT, before allocating it,
 * if a buffer would take more than `max_bytes`. */
bool ow_evaluate(const OwOp *op, const OwAttrs *attrs, OwTensor *const *inputs, size_t n_inputs,
                 OwTensor **outputs, size_t n_outputs, uint64_t max_bytes, OwError **error);
/* The same within the bounds of `host`, which may cancel it. */
bool ow_evaluate_on(const OwHost *host, const OwOp *op, const OwAttrs *attrs,
                    OwTensor *const *inputs, size_t n_inputs, OwTensor **outputs, size_t n_outputs,
                    OwError **error);

G_END_DECLS

#endif
