/* The names by which tables show nodes, values and weights. None of them is NULL. */
#ifndef OW_API_LABELS_H
#define OW_API_LABELS_H

#include "ir/graph.h"

G_BEGIN_DECLS

/* Its name, else that of its first result, else its operator's. */
const char *ow_node_get_label(const OwNode *node);
/* Its name, else that of the sparse value that it is made from, else its producer's label. */
const char *ow_value_get_label(const OwValue *value);

/* Whether it is a constant with two axes or more that are longer than 1, or a sparse one. */
bool ow_value_is_weight(const OwValue *value);
/* The weight that `value` is, behind any ToDense, dequantisation, cast or change of shape. */
const OwValue *ow_value_find_weight(const OwValue *value);
/* Its name, unless an exporter made that up, as in val_47: then its module's, or its reader's. */
char *ow_weight_make_label(const OwValue *weight);

/* The first of the nodes that read it, in the order in which they were made; or NULL. */
OwNode *ow_value_get_first_reader(const OwValue *value);

/* Whether `pattern`, with * and ?, fits `name` or a part of it that follows a ':' or '/'. `name`
 * may be NULL. */
bool ow_name_matches(const char *pattern, const char *name);
/* "64x3x3", for a static type. */
char *ow_format_shape(const OwType *type);

G_END_DECLS

#endif
