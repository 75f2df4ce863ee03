/* Checking the attributes and the operators' names that a caller gives. */
#include "api/graph/builder.h"
#include "ir/sparse.h"

#include <string.h>

static bool is_complete(const OwAttr *attr)
{
    switch (attr->kind) {
    case OW_ATTR_INT:
    case OW_ATTR_INTS:
        return attr->ints || !attr->count;
    case OW_ATTR_FLOAT:
    case OW_ATTR_FLOATS:
        return attr->floats || !attr->count;
    case OW_ATTR_STRING:
    case OW_ATTR_STRINGS:
        for (size_t i = 0; i < attr->count; i++)
            if (!attr->strings || !attr->strings[i])
                return false;
        return true;
    case OW_ATTR_TENSOR:
        return attr->tensor != NULL;
    }
    return false;
}

static OwTensor *copy_view(const OwView *view, OwError **error)
{
    g_autoptr(OwTensor) checked = ow_tensor_new_borrowed(view, NULL, NULL, error);
    const OwView *from = checked ? &checked->view : NULL;
    OwTensor *copy = from ? ow_tensor_new(&from->type, from->count, NULL, error) : NULL;
    if (copy)
        ow_sparse_copy(from, &copy->view);
    return copy;
}

bool ow_attrs_add_given(OwAttrs *attrs, const OwAttr *given, OwError **error)
{
    OwAttr attr = *given;
    if (attr.kind != OW_ATTR_INTS && attr.kind != OW_ATTR_FLOATS && attr.kind != OW_ATTR_STRINGS)
        attr.count = 1;
    if (!attr.name)
        return ow_fail(error, OW_ERROR_ARGUMENT, "an attribute has no name");
    if (ow_attrs_find(attrs, attr.name))
        return ow_fail(error, OW_ERROR_ARGUMENT, "the attribute '%s' is given twice", attr.name);
    if (!is_complete(&attr))
        return ow_fail(error, OW_ERROR_ARGUMENT,
                       "the attribute '%s' lacks the pointer that goes with its kind", attr.name);
    if (attr.kind != OW_ATTR_TENSOR) {
        ow_attrs_set(attrs, &attr);
        return true;
    }
    g_autoptr(OwTensor) tensor = copy_view(attr.tensor, error);
    if (tensor)
        ow_attrs_set_tensor(attrs, attr.name, tensor);
    else
        g_prefix_error(error, "the attribute '%s': ", attr.name);
    return tensor != NULL;
}

bool ow_check_op_name(const char *name, OwError **error)
{
    if (!name)
        return ow_fail(error, OW_ERROR_ARGUMENT, "no operator is named");
    if (ow_op_find(name) || (strchr(name, '.') && !g_str_has_prefix(name, "sparse.")))
        return true;
    const char *names[OW_N_OPS];
    for (size_t i = 0; i < OW_N_OPS; i++)
        names[i] = ow_op_table[i].name;
    const char *nearest = ow_nearest_name(name, names + 1, OW_N_OPS - 1);
    if (nearest)
        return ow_fail(error, OW_ERROR_ARGUMENT, "there is no operator '%s'; did you mean '%s'?",
                       name, nearest);
    return ow_fail(error, OW_ERROR_ARGUMENT,
                   "there is no operator '%s'; one of your own needs a domain, as in 'my.Op'",
                   name);
}
