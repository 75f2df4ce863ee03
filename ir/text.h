/* The text form of a model, which prints and parses without loss. */
#ifndef OW_IR_TEXT_H
#define OW_IR_TEXT_H

#include "ir/graph.h"

G_BEGIN_DECLS

/* The model must be in order. */
char *ow_model_to_text(const OwModel *model);

/* Parses a model and infers its types. An error starts with "LINE:COLUMN: ". */
OwModel *ow_model_new_from_text(const char *text, size_t length, OwError **error);

G_END_DECLS

#endif
