#include "api/rules/literal.h"

#include <string.h>

static OwExpr *new_literal(OwArena *arena, OwExprKind kind, const char *text)
{
    return ow_expr_new(arena, kind, (OwPlace){0}, text);
}

OwExpr *ow_literal_new_int(OwArena *arena, int64_t number)
{
    OwExpr *literal = new_literal(arena, OW_EXPR_INT, NULL);
    literal->integer = number;
    return literal;
}

OwExpr *ow_literal_new_float(OwArena *arena, double number)
{
    OwExpr *literal = new_literal(arena, OW_EXPR_FLOAT, NULL);
    literal->number = number;
    return literal;
}

OwExpr *ow_literal_new_list(OwArena *arena, const OwType *list)
{
    OwExpr *literal = new_literal(arena, OW_EXPR_LIST, NULL);
    for (int i = 0; i < list->rank; i++)
        ow_expr_add_arg(arena, literal, ow_literal_new_int(arena, list->dims[i]));
    return literal;
}

/* Attributes. The operator table gives only their kinds, so their names hint at the rest. */

static void collect_strings(const OwExpr *expr, GPtrArray *strings)
{
    if (expr->kind == OW_EXPR_STRING)
        g_ptr_array_add(strings, expr->text);
    for (size_t i = 0; i < expr->n_args; i++)
        collect_strings(expr->args[i], strings);
}

static const char *draw_string(OwDice *dice, const OwAttrSpec *spec, const OwRule *rule)
{
    static const char *const usual[][10] = {
        {"approximate", "tanh"},
        {"auto_pad", "SAME_UPPER", "SAME_LOWER", "VALID"},
        {"direction", "LEFT", "RIGHT"},
        {"duplicates", "last"},
        {"format", "csr", "csc", "coo"},
        {"mode", "edge", "reflect", "linear"},
        {"op", "sum", "mean", "prod", "max", "min", "logsumexp", "argmax", "argmin"},
        {"reduction", "add", "mul", "max", "min"},
    };
    g_autoptr(GPtrArray) strings = g_ptr_array_new();
    if (spec->presence == OW_ATTR_DEFAULTED)
        g_ptr_array_add(strings, (char *)spec->attr.strings[0]);
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        for (size_t j = 1; usual[i][j] && strcmp(usual[i][0], spec->attr.name) == 0; j++)
            g_ptr_array_add(strings, (char *)usual[i][j]);
    for (size_t i = 0; i < rule->n_conditions; i++)
        collect_strings(rule->conditions[i], strings);
    return strings->len ? strings->pdata[ow_draw_between(dice, 0, strings->len - 1)] : "";
}

static int64_t draw_int(OwDice *dice, const OwAttrSpec *spec, int rank)
{
    const char *name = spec->attr.name;
    if (strstr(name, "axis") || strcmp(name, "start") == 0 || strcmp(name, "end") == 0)
        return ow_draw_between(dice, -rank, rank - !ow_draw_one_in(dice, 4));
    if (spec->presence == OW_ATTR_DEFAULTED && ow_draw_one_in(dice, 3))
        return spec->attr.ints[0];
    if (strcmp(name, "to") == 0 || strstr(name, "dtype"))
        return ow_draw_one_in(dice, 3) ? dice->dtype : ow_draw_dtype(dice);
    const bool flag =
        spec->presence == OW_ATTR_DEFAULTED && strcmp(name, "group") != 0 && strcmp(name, "k") != 0;
    return flag ? ow_draw_between(dice, 0, 1) : ow_draw_between(dice, -1, 3);
}

static double draw_float(OwDice *dice, const OwAttrSpec *spec)
{
    if (spec->presence == OW_ATTR_DEFAULTED && spec->attr.count && ow_draw_one_in(dice, 2))
        return spec->attr.floats[0];
    if (strcmp(spec->attr.name, "epsilon") == 0)
        return (double)ow_draw_between(dice, 1, 4) / 4;
    return ow_draw_number(dice, OW_F32);
}

static OwType draw_ints(OwDice *dice, const char *name, int rank)
{
    if (strcmp(name, "perm") == 0)
        return ow_draw_permutation(dice, rank);
    if (strcmp(name, "axes") == 0)
        return ow_draw_axes(dice, rank);
    const bool pads = strcmp(name, "pads") == 0;
    const int spatial = rank > 2 && strcmp(name, "block") != 0 ? rank - 2 : 2;
    OwType list = {.rank = MIN(spatial * (1 + pads), OW_MAX_RANK)};
    for (int i = 0; i < list.rank; i++)
        list.dims[i] = ow_draw_between(dice, 1, 2) - pads;
    return list;
}

const OwExpr *ow_literal_draw_attr(OwArena *arena, OwDice *dice, const OwAttrSpec *spec,
                                   const OwType *peer, const OwRule *rule)
{
    const int rank = peer ? peer->rank : 2;
    switch (spec->attr.kind) {
    case OW_ATTR_INT:
        return ow_literal_new_int(arena, draw_int(dice, spec, rank));
    case OW_ATTR_FLOAT:
        return ow_literal_new_float(arena, draw_float(dice, spec));
    case OW_ATTR_STRING:
        return new_literal(arena, OW_EXPR_STRING, draw_string(dice, spec, rule));
    case OW_ATTR_INTS:
    case OW_ATTR_FLOATS: {
        const OwType list = draw_ints(dice, spec->attr.name, rank);
        return ow_literal_new_list(arena, &list);
    }
    case OW_ATTR_TENSOR: {
        OwExpr *list = new_literal(arena, OW_EXPR_LIST, NULL);
        ow_expr_add_arg(arena, list, ow_literal_new_float(arena, ow_draw_fill(dice, OW_F32)));
        return list;
    }
    default:
        return new_literal(arena, OW_EXPR_LIST, NULL);
    }
}

/* Reading literals. */

double ow_literal_get_number(const OwExpr *literal)
{
    return literal->kind == OW_EXPR_INT ? (double)literal->integer : literal->number;
}

bool ow_literal_get_shape(const OwExpr *literal, OwType *type)
{
    if (literal->kind != OW_EXPR_LIST || literal->n_args > OW_MAX_RANK)
        return false;
    type->rank = (int)literal->n_args;
    for (size_t i = 0; i < literal->n_args; i++) {
        type->dims[i] = literal->args[i]->integer;
        if (literal->args[i]->kind != OW_EXPR_INT || type->dims[i] < 0)
            return false;
    }
    return true;
}

/* Appends the numbers, if they have the shape of `type` from that axis on. */
static bool flatten(const OwExpr *literal, const OwType *type, int axis, GPtrArray *numbers)
{
    if (axis == type->rank) {
        g_ptr_array_add(numbers, (OwExpr *)literal);
        return literal->kind == OW_EXPR_INT || literal->kind == OW_EXPR_FLOAT;
    }
    bool even = literal->kind == OW_EXPR_LIST && (int64_t)literal->n_args == type->dims[axis];
    for (size_t i = 0; even && i < literal->n_args; i++)
        even = flatten(literal->args[i], type, axis + 1, numbers);
    return even;
}

static bool has_kind(OwExpr *const *items, size_t count, OwExprKind kind)
{
    while (count && items[count - 1]->kind != kind)
        count--;
    return count;
}

OwTensor *ow_literal_to_tensor(const OwExpr *literal, OwDtype dtype)
{
    OwType type = ow_type_dense(dtype, 0, NULL);
    for (const OwExpr *list = literal;
         list && list->kind == OW_EXPR_LIST && type.rank < OW_MAX_RANK;
         list = list->n_args ? list->args[0] : NULL)
        type.dims[type.rank++] = (int64_t)list->n_args;
    g_autoptr(GPtrArray) numbers = g_ptr_array_new();
    if (!flatten(literal, &type, 0, numbers))
        return NULL;
    OwExpr **items = (OwExpr **)numbers->pdata;
    if (!ow_dtype_size(dtype))
        type.dtype = has_kind(items, numbers->len, OW_EXPR_FLOAT) ? OW_F32 : OW_I64;
    OwTensor *tensor = ow_tensor_new(&type, 0, NULL, NULL);
    for (guint i = 0; tensor && i < numbers->len; i++) {
        if (items[i]->kind == OW_EXPR_INT)
            ow_store_int(type.dtype, tensor->view.data, i, items[i]->integer);
        else
            ow_store_float(type.dtype, tensor->view.data, i, items[i]->number);
    }
    return tensor;
}

void ow_literal_set_attr(const OwExpr *literal, const char *name, const OwAttrSpec *spec,
                         OwAttrs *attrs)
{
    if (literal->kind == OW_EXPR_ABSENT)
        return;
    if (spec && spec->attr.kind == OW_ATTR_TENSOR) {
        g_autoptr(OwTensor) tensor = ow_literal_to_tensor(literal, OW_DTYPE_UNKNOWN);
        if (tensor)
            ow_attrs_set_tensor(attrs, name, tensor);
        return;
    }
    const bool list = literal->kind == OW_EXPR_LIST;
    OwExpr *const *items = list ? literal->args : (OwExpr *const *)&literal;
    const size_t count = list ? literal->n_args : 1;
    g_autofree int64_t *ints = g_new(int64_t, count + 1);
    g_autofree double *floats = g_new(double, count + 1);
    g_autofree const char **strings = g_new(const char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        ints[i] = items[i]->integer;
        floats[i] = ow_literal_get_number(items[i]);
        strings[i] = items[i]->text ? items[i]->text : "";
    }
    OwAttr attr = {name, list ? OW_ATTR_INTS : OW_ATTR_INT, count, .ints = ints};
    if (has_kind(items, count, OW_EXPR_STRING))
        attr = (OwAttr){name, list ? OW_ATTR_STRINGS : OW_ATTR_STRING, count, .strings = strings};
    else if (has_kind(items, count, OW_EXPR_FLOAT))
        attr = (OwAttr){name, list ? OW_ATTR_FLOATS : OW_ATTR_FLOAT, count, .floats = floats};
    ow_attrs_set(attrs, &attr);
}
