/* The reference backend: plain loops for every operator and element type. */
#ifndef OW_BACKENDS_REFERENCE_REFERENCE_H
#define OW_BACKENDS_REFERENCE_REFERENCE_H

#include "ir/base.h"

#include <openwork/backend.h>

G_BEGIN_DECLS

/* It has no `plan`, and of the host's services uses only alloc_output, alloc_scratch and
 * cancelled. */
extern const OwBackend ow_reference_backend;

G_END_DECLS

#endif
