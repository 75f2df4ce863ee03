/* The table of model formats, and telling which one a file has. */
#ifndef OW_FRONTENDS_FORMATS_H
#define OW_FRONTENDS_FORMATS_H

#include "frontends/frontend.h"

G_BEGIN_DECLS

/* Ends at a NULL. */
extern const OwFrontend *const ow_frontends[];

/* By content, and by the extension where that says nothing. The error says what the file is. */
const OwFrontend *ow_find_frontend(const OwSource *source, OwError **error);

G_END_DECLS

#endif
