/* Which weights to prune. */
#ifndef OW_API_PRUNE_CHOICE_H
#define OW_API_PRUNE_CHOICE_H

#include "api/prune/pattern.h"

G_BEGIN_DECLS

/* Returns those of `weights`, which are the model's, that are to be pruned, and gives each of the
 * others its `left_because`. Fails if a name of `only` or `skip` fits none, or none is chosen. */
GPtrArray *ow_choose_weights(const OwModel *model, GPtrArray *weights, const OwPattern *pattern,
                             const char *const *only, const char *const *skip, OwError **error);

G_END_DECLS

#endif
