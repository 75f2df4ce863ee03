/* What to do with a PyTorch checkpoint or a Hugging Face folder, whose graph is Python code. */
#ifndef OW_FRONTENDS_RECIPES_H
#define OW_FRONTENDS_RECIPES_H

#include "frontends/frontend.h"

G_BEGIN_DECLS

/* If `source` is one of those, a message that says what to do, as a rule by ending in a Python
 * program that exports it; else NULL. Nothing is unpickled. */
char *ow_make_export_recipe(const OwSource *source);

G_END_DECLS

#endif
