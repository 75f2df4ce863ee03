/* Finding what a user means by a name: the whole of one, or any part that follows a ':' or '/'. */
#ifndef OW_FRONTENDS_NAMES_H
#define OW_FRONTENDS_NAMES_H

#include "ir/graph.h"

G_BEGIN_DECLS

/* Sets `*index` to the first of `names` that is `wanted`, else to the only one of which it is a
 * part. `names` may hold NULLs. Otherwise fails with OW_ERROR_ARGUMENT and the nearest or the
 * competing names; `kind`, such as "input", says in that message what they are names of. */
bool ow_find_name(const char *const *names, size_t count, const char *wanted, const char *kind,
                  size_t *index, OwError **error);

/* Among the inputs of the model. */
OwValue *ow_model_find_input(const OwModel *model, const char *wanted, OwError **error);
/* Among the outputs and the values of the outermost graph, and with `nested` those of all. */
OwValue *ow_model_find_value(const OwModel *model, const char *wanted, bool nested,
                             OwError **error);

G_END_DECLS

#endif
