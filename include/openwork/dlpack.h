/* Dense tensors to and from DLPack. The conventions are openwork.h's. */
#ifndef OPENWORK_DLPACK_H
#define OPENWORK_DLPACK_H

#include <openwork/handles.h>

#ifdef __cplusplus
extern "C" {
#endif

struct DLManagedTensor; /* From <dlpack/dlpack.h>, of any version. */

/* Takes `managed`: its deleter is called once, on failure too, and possibly on another thread. The
 * elements must be in the host's memory, and stay unchanged until then. They are copied only if
 * they are not row-major or not aligned. */
OW_API OwTensor *ow_tensor_new_from_dlpack(struct DLManagedTensor *managed, OwError **error);

/* Lends a dense tensor's elements, which must not be written, until the result's deleter is
 * called. The tensor's other references may be dropped before that. A sparse one is refused. */
OW_API struct DLManagedTensor *ow_tensor_to_dlpack(OwTensor *tensor, OwError **error);

#ifdef __cplusplus
}
#endif

#endif
