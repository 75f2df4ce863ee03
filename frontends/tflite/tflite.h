/* The frontend for TFLite (LiteRT) models. */
#ifndef OW_FRONTENDS_TFLITE_TFLITE_H
#define OW_FRONTENDS_TFLITE_TFLITE_H

#include "frontends/frontend.h"

G_BEGIN_DECLS

extern const OwFrontend ow_frontend_tflite;

bool ow_recognize_tflite(const OwSource *source);

G_END_DECLS

#endif
