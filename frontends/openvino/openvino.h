/* The OpenVINO IR frontend, for versions 10 and 11. */
#ifndef OW_FRONTENDS_OPENVINO_OPENVINO_H
#define OW_FRONTENDS_OPENVINO_OPENVINO_H

#include "frontends/frontend.h"

G_BEGIN_DECLS

extern const OwFrontend ow_frontend_openvino;

bool ow_recognize_openvino(const OwSource *source);

G_END_DECLS

#endif
