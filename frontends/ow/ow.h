/* openwork's own formats: .ow, a safetensors file with the graph in its metadata, and .owt, text.
 */
#ifndef OW_FRONTENDS_OW_OW_H
#define OW_FRONTENDS_OW_OW_H

#include "frontends/frontend.h"

G_BEGIN_DECLS

extern const OwFrontend ow_frontend_ow, ow_frontend_owt;

/* Reads all of a .ow file and compares it with its checksum, which loading does not do. The error
 * need not name the file. */
bool ow_verify_checksum(GBytes *bytes, OwError **error);

G_END_DECLS

#endif
