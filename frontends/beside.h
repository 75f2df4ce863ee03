/* The other files that a model brings, such as its weights, which must lie under its folder. */
#ifndef OW_FRONTENDS_BESIDE_H
#define OW_FRONTENDS_BESIDE_H

#include "frontends/frontend.h"

G_BEGIN_DECLS

/* Like ow_read_file, but refuses all but a regular file under the folder of the file `model`, with
 * links followed. `model` is NULL where the user chose `path`, which may then be anywhere.
 * It announces the file. */
GBytes *ow_read_beside_model(const OwSource *source, const char *model, const char *path,
                             OwError **error);

G_END_DECLS

#endif
