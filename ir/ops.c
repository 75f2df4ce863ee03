/* The operator table, and the checks that its rows describe. */
#include "ir/ops.h"

#include "ir/infer.h"
#include "ir/shapes.h"

#include <limits.h>
#include <string.h>

/* The words of ops.def. A float's default is rounded as a model file would round it. */
/* clang-format off */
#define INT(name, number) {{name, OW_ATTR_INT, 1, .ints = &(const int64_t){number}}, OW_ATTR_DEFAULTED}
#define FLOAT(name, number) {{name, OW_ATTR_FLOAT, 1, .floats = &(const double){(double)(float)(number)}}, OW_ATTR_DEFAULTED}
#define STRING(name, text) {{name, OW_ATTR_STRING, 1, .strings = &(const char *const){text}}, OW_ATTR_DEFAULTED}
#define OPTIONAL(id, KIND) {{.name = (id), .kind = OW_ATTR_##KIND}, OW_ATTR_OPTIONAL}
#define REQUIRED(id, KIND) {{.name = (id), .kind = OW_ATTR_##KIND}, OW_ATTR_REQUIRED}
#define IGNORED(id) {{.name = (id)}, OW_ATTR_IGNORED}
#define NO_ATTRS IGNORED(NULL)
/* clang-format on */

enum {
    MANY = INT_MAX,
    NONE = OW_TRAIT_NONE,
    ELEMENTWISE = OW_TRAIT_ELEMENTWISE,
    COMMUTATIVE = OW_TRAIT_COMMUTATIVE,
    VIEW = OW_TRAIT_VIEW,
    CHEAP = OW_TRAIT_CHEAP,
    PRODUCT = OW_TRAIT_PRODUCT,
    SPARSE = OW_TRAIT_SPARSE,
    EXPANDS = OW_TRAIT_EXPANDS,
    TOTAL = OW_TRAIT_TOTAL,
    CONTROL = OW_TRAIT_CONTROL,
    REDUCTION = OW_TRAIT_REDUCTION,
};

const OwOp ow_op_table[OW_N_OPS] = {
    [OW_OP_FOREIGN] = {.name = ""},
#define OW_OP(id, name, inputs, fewest, most, traits, infer, kernel, ...)                          \
    [OW_OP_##id] = {OW_OP_##id, traits, name,  inputs,                                             \
                    fewest,     most,   infer, (const OwAttrSpec[]){__VA_ARGS__, NO_ATTRS},        \
                    NULL},
#include "ir/ops.def"
#undef OW_OP
};

const OwOp *ow_op_find(const char *name)
{
    for (const OwOp *op = ow_op_table + 1; op < ow_op_table + OW_N_OPS; op++)
        if (op->name[0] == name[0] && strcmp(op->name, name) == 0)
            return op;
    return NULL;
}

const OwAttrSpec *ow_op_find_attr(const OwOp *op, const char *name)
{
    for (const OwAttrSpec *spec = op->attrs; spec && spec->attr.name; spec++)
        if (strcmp(spec->attr.name, name) == 0)
            return spec;
    return NULL;
}

size_t ow_op_min_inputs(const OwOp *op)
{
    size_t count = 0;
    for (size_t i = 0; op->inputs && op->inputs[i]; i++)
        if (g_ascii_isupper(op->inputs[i]))
            count = i + 1;
    return count;
}

size_t ow_op_max_inputs(const OwOp *op)
{
    return !op->inputs || strchr(op->inputs, '*') ? SIZE_MAX : strlen(op->inputs);
}

char ow_op_input_class(const OwOp *op, size_t index)
{
    const size_t letters = op->inputs ? strcspn(op->inputs, "*") : 0;
    if (index < letters)
        return g_ascii_toupper(op->inputs[index]);
    if (letters > 0 && op->inputs[letters] == '*')
        return g_ascii_toupper(op->inputs[letters - 1]);
    return 'A';
}

static bool fail_unknown_attr(const OwOp *op, const char *name, OwError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const OwAttrSpec *spec = op->attrs; spec->attr.name; spec++)
        g_ptr_array_add(names, (char *)spec->attr.name);
    const char *nearest = ow_nearest_name(name, (const char *const *)names->pdata, names->len);
    if (nearest)
        return ow_fail(error, OW_ERROR_MODEL, "%s has no attribute '%s'; did you mean '%s'?",
                       op->name, name, nearest);
    return ow_fail(error, OW_ERROR_MODEL, "%s has no attribute '%s'", op->name, name);
}

static bool is_list(OwAttrKind kind)
{
    return kind == OW_ATTR_INTS || kind == OW_ATTR_FLOATS || kind == OW_ATTR_STRINGS;
}

/* Gives `attr` another kind, where that loses nothing. */
static bool convert_attr(OwAttrs *attrs, const OwAttr *attr, OwAttrKind kind)
{
    const bool widens = (attr->kind == OW_ATTR_INT && kind == OW_ATTR_FLOAT) ||
                        (attr->kind == OW_ATTR_INTS && kind == OW_ATTR_FLOATS);
    if (!widens && !(attr->count == 0 && is_list(kind)))
        return false;
    g_autofree double *floats = g_new(double, attr->count);
    for (size_t i = 0; i < attr->count; i++)
        floats[i] = (double)attr->ints[i];
    ow_attrs_set(attrs, &(OwAttr){attr->name, kind, attr->count, .floats = floats});
    return true;
}

bool ow_op_complete_attrs(const OwOp *op, OwAttrs *attrs, OwError **error)
{
    if (!op->attrs)
        return true;
    for (size_t i = 0; i < attrs->count; i++)
        if (!ow_op_find_attr(op, attrs->items[i].name))
            return fail_unknown_attr(op, attrs->items[i].name, error);
    for (const OwAttrSpec *spec = op->attrs; spec->attr.name; spec++) {
        const char *name = spec->attr.name;
        const OwAttr *attr = ow_attrs_find(attrs, name);
        if (spec->presence == OW_ATTR_IGNORED)
            ow_attrs_remove(attrs, name);
        else if (!attr && spec->presence == OW_ATTR_DEFAULTED)
            ow_attrs_set(attrs, &spec->attr);
        else if (!attr && spec->presence == OW_ATTR_REQUIRED)
            return ow_fail(error, OW_ERROR_MODEL, "%s needs the attribute '%s'", op->name, name);
        else if (attr && attr->kind != spec->attr.kind &&
                 !convert_attr(attrs, attr, spec->attr.kind))
            return ow_fail(error, OW_ERROR_MODEL, "the attribute '%s' of %s must be %s, not %s",
                           name, op->name, ow_attr_kind_name(spec->attr.kind),
                           ow_attr_kind_name(attr->kind));
    }
    return true;
}

bool ow_op_attr_is_default(const OwOp *op, const OwAttr *attr)
{
    const OwAttrSpec *spec = ow_op_find_attr(op, attr->name);
    if (!spec || spec->presence != OW_ATTR_DEFAULTED)
        return false;
    if (attr->kind == OW_ATTR_FLOAT && spec->attr.kind == OW_ATTR_FLOAT)
        return (float)attr->floats[0] == (float)spec->attr.floats[0];
    return ow_attr_equal(attr, &spec->attr);
}
