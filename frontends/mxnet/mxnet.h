/* The MXNet frontend: a symbol in JSON, with its parameters in a file beside it. */
#ifndef OW_FRONTENDS_MXNET_MXNET_H
#define OW_FRONTENDS_MXNET_MXNET_H

#include "frontends/frontend.h"

G_BEGIN_DECLS

extern const OwFrontend ow_frontend_mxnet;

bool ow_recognize_mxnet(const OwSource *source);

G_END_DECLS

#endif
