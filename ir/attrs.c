/* Attribute lists. */
#include "ir/attrs.h"

#include <string.h>

static void attr_clear(OwAttr *attr)
{
    g_free((char *)attr->name);
    g_free((int64_t *)attr->ints);
    g_free((double *)attr->floats);
    g_strfreev((char **)attr->strings);
    ow_tensor_unref(ow_tensor_of(attr->tensor));
}

static OwAttr attr_copy(const OwAttr *attr)
{
    OwAttr copy = {.name = g_strdup(attr->name), .kind = attr->kind, .count = attr->count};
    switch (attr->kind) {
    case OW_ATTR_INT:
    case OW_ATTR_INTS: {
        /* Never NULL, which is how the getters say "absent". */
        int64_t *ints = g_new0(int64_t, attr->count + 1);
        for (size_t i = 0; i < attr->count; i++)
            ints[i] = attr->ints[i];
        copy.ints = ints;
        break;
    }
    case OW_ATTR_FLOAT:
    case OW_ATTR_FLOATS:
        copy.floats = g_memdup2(attr->floats, attr->count * sizeof *attr->floats);
        break;
    case OW_ATTR_STRING:
    case OW_ATTR_STRINGS: {
        char **strings = g_new0(char *, attr->count + 1);
        for (size_t i = 0; i < attr->count; i++)
            strings[i] = g_strdup(attr->strings[i]);
        copy.strings = (const char *const *)strings;
        break;
    }
    case OW_ATTR_TENSOR:
        copy.tensor = &ow_tensor_ref(ow_tensor_of(attr->tensor))->view;
    }
    return copy;
}

void ow_attrs_clear(OwAttrs *attrs)
{
    for (size_t i = 0; i < attrs->count; i++)
        attr_clear(&attrs->items[i]);
    g_free(attrs->items);
    *attrs = (OwAttrs){0};
}

/* Finds where `name` is, or would go. */
static bool locate(const OwAttrs *attrs, const char *name, size_t *index)
{
    size_t low = 0, high = attrs->count;
    while (low < high) {
        *index = low + (high - low) / 2;
        const int order = strcmp(attrs->items[*index].name, name);
        if (order == 0)
            return true;
        if (order < 0)
            low = *index + 1;
        else
            high = *index;
    }
    *index = low;
    return false;
}

void ow_attrs_set(OwAttrs *attrs, const OwAttr *attr)
{
    const OwAttr copy = attr_copy(attr);
    size_t i = 0;
    if (locate(attrs, copy.name, &i)) {
        attr_clear(&attrs->items[i]);
    } else {
        attrs->items = g_renew(OwAttr, attrs->items, attrs->count + 1);
        memmove(attrs->items + i + 1, attrs->items + i, (attrs->count++ - i) * sizeof copy);
    }
    attrs->items[i] = copy;
}

void ow_attrs_set_all(OwAttrs *attrs, const OwAttrs *from)
{
    for (size_t i = 0; i < from->count; i++)
        ow_attrs_set(attrs, &from->items[i]);
}

void ow_attrs_set_int(OwAttrs *attrs, const char *name, int64_t number)
{
    ow_attrs_set(attrs, &(OwAttr){name, OW_ATTR_INT, 1, .ints = &number});
}

void ow_attrs_set_float(OwAttrs *attrs, const char *name, double number)
{
    ow_attrs_set(attrs, &(OwAttr){name, OW_ATTR_FLOAT, 1, .floats = &number});
}

void ow_attrs_set_string(OwAttrs *attrs, const char *name, const char *text)
{
    ow_attrs_set(attrs, &(OwAttr){name, OW_ATTR_STRING, 1, .strings = &text});
}

void ow_attrs_set_ints(OwAttrs *attrs, const char *name, const int64_t *numbers, size_t count)
{
    ow_attrs_set(attrs, &(OwAttr){name, OW_ATTR_INTS, count, .ints = numbers});
}

void ow_attrs_set_floats(OwAttrs *attrs, const char *name, const double *numbers, size_t count)
{
    ow_attrs_set(attrs, &(OwAttr){name, OW_ATTR_FLOATS, count, .floats = numbers});
}

void ow_attrs_set_strings(OwAttrs *attrs, const char *name, const char *const *texts, size_t count)
{
    ow_attrs_set(attrs, &(OwAttr){name, OW_ATTR_STRINGS, count, .strings = texts});
}

void ow_attrs_set_tensor(OwAttrs *attrs, const char *name, OwTensor *tensor)
{
    ow_attrs_set(attrs, &(OwAttr){name, OW_ATTR_TENSOR, 1, .tensor = &tensor->view});
}

void ow_attrs_remove(OwAttrs *attrs, const char *name)
{
    size_t i = 0;
    if (!locate(attrs, name, &i))
        return;
    attr_clear(&attrs->items[i]);
    memmove(attrs->items + i, attrs->items + i + 1, (--attrs->count - i) * sizeof(OwAttr));
}

const OwAttr *ow_attrs_find(const OwAttrs *attrs, const char *name)
{
    size_t i = 0;
    return locate(attrs, name, &i) ? &attrs->items[i] : NULL;
}

static const OwAttr *find_kind(const OwAttrs *attrs, const char *name, OwAttrKind kind)
{
    const OwAttr *attr = ow_attrs_find(attrs, name);
    return attr && attr->kind == kind ? attr : NULL;
}

int64_t ow_attrs_get_int(const OwAttrs *attrs, const char *name)
{
    const OwAttr *attr = find_kind(attrs, name, OW_ATTR_INT);
    return attr ? attr->ints[0] : 0;
}

double ow_attrs_get_float(const OwAttrs *attrs, const char *name)
{
    const OwAttr *attr = find_kind(attrs, name, OW_ATTR_FLOAT);
    return attr ? attr->floats[0] : 0;
}

const char *ow_attrs_get_string(const OwAttrs *attrs, const char *name)
{
    const OwAttr *attr = find_kind(attrs, name, OW_ATTR_STRING);
    return attr ? attr->strings[0] : "";
}

const int64_t *ow_attrs_get_ints(const OwAttrs *attrs, const char *name, size_t *count)
{
    const OwAttr *attr = find_kind(attrs, name, OW_ATTR_INTS);
    *count = attr ? attr->count : 0;
    return attr ? attr->ints : NULL;
}

OwTensor *ow_attrs_get_tensor(const OwAttrs *attrs, const char *name)
{
    const OwAttr *attr = find_kind(attrs, name, OW_ATTR_TENSOR);
    return attr ? ow_tensor_of(attr->tensor) : NULL;
}

const char *ow_attr_kind_name(OwAttrKind kind)
{
    static const char *const names[] = {
        [OW_ATTR_INT] = "int",       [OW_ATTR_FLOAT] = "float",   [OW_ATTR_STRING] = "string",
        [OW_ATTR_INTS] = "ints",     [OW_ATTR_FLOATS] = "floats", [OW_ATTR_STRINGS] = "strings",
        [OW_ATTR_TENSOR] = "tensor",
    };
    return names[kind];
}

static uint64_t bits_of(double number)
{
    uint64_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

bool ow_attr_equal(const OwAttr *a, const OwAttr *b)
{
    if (a->kind != b->kind || a->count != b->count)
        return false;
    if (a->kind == OW_ATTR_TENSOR)
        return ow_views_equal(a->tensor, b->tensor);
    for (size_t i = 0; i < a->count; i++) {
        const bool same = a->ints     ? a->ints[i] == b->ints[i]
                          : a->floats ? bits_of(a->floats[i]) == bits_of(b->floats[i])
                                      : strcmp(a->strings[i], b->strings[i]) == 0;
        if (!same)
            return false;
    }
    return true;
}

bool ow_attrs_equal(const OwAttrs *a, const OwAttrs *b)
{
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (strcmp(a->items[i].name, b->items[i].name) != 0 ||
            !ow_attr_equal(&a->items[i], &b->items[i]))
            return false;
    return true;
}

/* Reads only the start of the data, so that a mapped weight stays on disk. */
static uint32_t hash_view(uint32_t hash, const OwView *view)
{
    const OwIndexArray elements = {view->data, (int32_t)ow_dtype_size(view->type.dtype)};
    hash = ow_hash_mix(hash, (uint64_t)view->count << 8 | view->type.dtype);
    for (int i = 0; i < view->type.rank; i++)
        hash = ow_hash_mix(hash, (uint64_t)view->type.dims[i] + 1);
    for (int64_t i = 0; i < MIN(view->count, 64); i++)
        hash = ow_hash_mix(hash, ow_index_get(elements, i));
    return hash;
}

uint32_t ow_attrs_hash(const OwAttrs *attrs)
{
    uint32_t hash = 0;
    for (size_t a = 0; a < attrs->count; a++) {
        const OwAttr *attr = &attrs->items[a];
        hash = ow_hash_mix(hash, g_str_hash(attr->name));
        for (size_t i = 0; i < attr->count; i++)
            hash = attr->tensor   ? hash_view(hash, attr->tensor)
                   : attr->ints   ? ow_hash_mix(hash, attr->ints[i])
                   : attr->floats ? ow_hash_mix(hash, bits_of(attr->floats[i]))
                                  : ow_hash_mix(hash, g_str_hash(attr->strings[i]));
    }
    return hash;
}
