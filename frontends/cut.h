/* Changing the ends of a model as the options of a load say. */
#ifndef OW_FRONTENDS_CUT_H
#define OW_FRONTENDS_CUT_H

#include "ir/graph.h"

G_BEGIN_DECLS

/* Makes the named values the outputs, under their whole names. */
bool ow_model_cut_outputs(OwModel *model, const char *const *names, OwError **error);
/* Makes the named values the first inputs. Those that were not inputs have the matching element of
 * `types`, unless they are constants, which become their fallbacks. */
bool ow_model_cut_inputs(OwModel *model, const char *const *names, const OwType *types,
                         OwError **error);
/* Removes the inputs from `first` on that nothing reads. */
void ow_model_drop_unread_inputs(OwModel *model, size_t first);

/* Apply "NAME=2x?xn" and "NAME=i32". What the model states may be contradicted only to `overrule`
 * it. */
bool ow_model_set_shape(OwModel *model, const char *setting, bool overrule, OwError **error);
bool ow_model_set_dtype(OwModel *model, const char *setting, bool overrule, OwError **error);

G_END_DECLS

#endif
