/* The ONNX frontend. */
#ifndef OW_FRONTENDS_ONNX_ONNX_H
#define OW_FRONTENDS_ONNX_ONNX_H

#include "frontends/frontend.h"

G_BEGIN_DECLS

extern const OwFrontend ow_frontend_onnx;

bool ow_recognize_onnx(const OwSource *source);

G_END_DECLS

#endif
