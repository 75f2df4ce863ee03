/* The MindSpore frontend, for MindIR in its old and its new encoding. */
#ifndef OW_FRONTENDS_MINDIR_MINDIR_H
#define OW_FRONTENDS_MINDIR_MINDIR_H

#include "frontends/frontend.h"

G_BEGIN_DECLS

extern const OwFrontend ow_frontend_mindir;

bool ow_recognize_mindir(const OwSource *source);
bool ow_ms_is_encrypted(GBytes *bytes);

G_END_DECLS

#endif
