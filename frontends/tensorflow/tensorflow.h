/* TensorFlow's GraphDef and SavedModel, binary or text. */
#ifndef OW_FRONTENDS_TENSORFLOW_TENSORFLOW_H
#define OW_FRONTENDS_TENSORFLOW_TENSORFLOW_H

#include "frontends/frontend.h"

G_BEGIN_DECLS

extern const OwFrontend ow_frontend_tensorflow;

bool ow_recognize_tensorflow(const OwSource *source);

/* For a checkpoint or a Keras file: what it is, and how to export it. Else NULL. */
const char *ow_tf_identify(const OwSource *source);

G_END_DECLS

#endif
