/* Attribute lists. A list owns its names and values; a zeroed OwAttrs is an empty one. */
#ifndef OW_IR_ATTRS_H
#define OW_IR_ATTRS_H

#include "ir/tensor.h"

G_BEGIN_DECLS

void ow_attrs_clear(OwAttrs *attrs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OwAttrs, ow_attrs_clear)

/* Each copies its arguments, and replaces an attribute of the same name. The tensor of an
 * attribute is always an OwTensor's view, and is shared. */
void ow_attrs_set(OwAttrs *attrs, const OwAttr *attr);
void ow_attrs_set_all(OwAttrs *attrs, const OwAttrs *from);
void ow_attrs_set_int(OwAttrs *attrs, const char *name, int64_t number);
void ow_attrs_set_float(OwAttrs *attrs, const char *name, double number);
void ow_attrs_set_string(OwAttrs *attrs, const char *name, const char *text);
void ow_attrs_set_ints(OwAttrs *attrs, const char *name, const int64_t *numbers, size_t count);
void ow_attrs_set_floats(OwAttrs *attrs, const char *name, const double *numbers, size_t count);
void ow_attrs_set_strings(OwAttrs *attrs, const char *name, const char *const *texts, size_t count);
void ow_attrs_set_tensor(OwAttrs *attrs, const char *name, OwTensor *tensor);
void ow_attrs_remove(OwAttrs *attrs, const char *name);

/* NULL if absent. */
const OwAttr *ow_attrs_find(const OwAttrs *attrs, const char *name);
/* These give 0, "" or NULL for one that is absent or of another kind. */
int64_t ow_attrs_get_int(const OwAttrs *attrs, const char *name);
double ow_attrs_get_float(const OwAttrs *attrs, const char *name);
const char *ow_attrs_get_string(const OwAttrs *attrs, const char *name);
const int64_t *ow_attrs_get_ints(const OwAttrs *attrs, const char *name, size_t *count);
OwTensor *ow_attrs_get_tensor(const OwAttrs *attrs, const char *name);

/* "int", "floats". */
const char *ow_attr_kind_name(OwAttrKind kind);
/* The same kind and value. */
bool ow_attr_equal(const OwAttr *a, const OwAttr *b);
bool ow_attrs_equal(const OwAttrs *a, const OwAttrs *b);
uint32_t ow_attrs_hash(const OwAttrs *attrs);

G_END_DECLS

#endif
