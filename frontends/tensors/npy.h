/* NumPy's .npy format. */
#ifndef OW_FRONTENDS_TENSORS_NPY_H
#define OW_FRONTENDS_TENSORS_NPY_H

#include "ir/tensor.h"

G_BEGIN_DECLS

#define OW_NPY_MAGIC "\x93NUMPY"

/* NumPy's letter for the kind of an element type, or 0 if it lacks the type. */
char ow_npy_get_kind(OwDtype dtype);

/* With `with_text`, a single string reads as a u8 vector of its characters. */
OwTensor *ow_npy_read(GBytes *bytes, bool with_text, OwError **error);

G_END_DECLS

#endif
