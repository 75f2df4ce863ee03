/* What shape functions share to read and check their operands. */
#include "ir/operands.h"

#include <string.h>

OwInts ow_view_get_ints(const OwView *view)
{
    OwInts ints = {.count = view->count > OW_MAX_INTS ? -1 : (int)view->count};
    for (int i = 0; i < ints.count; i++) {
        const int64_t number = ow_load_int(view->type.dtype, view->data, i);
        ints.at[i] = ow_dim_is_number(number) ? number : OW_DIM_UNKNOWN + 1;
    }
    return ints;
}

OwInts ow_fact_get_ints(const OwFact *fact)
{
    const int64_t count = fact->n_ints >= 0 ? fact->n_ints : ow_type_count(&fact->type);
    OwInts ints = {.count = count > OW_MAX_INTS ? -1 : (int)count};
    for (int i = 0; i < ints.count; i++)
        ints.at[i] = fact->n_ints >= 0 ? fact->ints[i] : OW_DIM_UNKNOWN;
    return ints;
}

bool ow_ints_are_numbers(const OwInts *ints)
{
    for (int i = 0; i < ints->count; i++)
        if (!ow_dim_is_number(ints->at[i]))
            return false;
    return ints->count >= 0;
}

/* A model that computes its sizes in 32 bits is taken at its word that they fit. */
static bool can_hold(OwDtype dtype, OwDim dim)
{
    switch (dtype) {
    case OW_I64:
        return true;
    case OW_I32:
        return !ow_dim_is_number(dim) || (dim >= INT32_MIN && dim <= INT32_MAX);
    default:
        return dim == 0 || dim == 1;
    }
}

void ow_fact_set_ints(OwFact *fact, const OwInts *ints)
{
    const OwDtype dtype = fact->type.dtype;
    if (ints->count < 0 || ints->count != ow_type_count(&fact->type) ||
        (dtype != OW_I64 && dtype != OW_I32 && dtype != OW_BOOL))
        return;
    for (int i = 0; i < ints->count; i++) {
        fact->ints[i] = can_hold(dtype, ints->at[i]) ? ints->at[i] : OW_DIM_UNKNOWN;
        if (fact->ints[i] != OW_DIM_UNKNOWN)
            fact->n_ints = ints->count;
    }
}

bool ow_normalize_axes(OwInts *axes, int rank, uint32_t *mask, OwError **error)
{
    *mask = 0;
    for (int i = 0; i < axes->count; i++) {
        if (!ow_normalize_axis(&axes->at[i], rank, error))
            return false;
        *mask |= 1u << axes->at[i];
    }
    return true;
}

bool ow_normalize_distinct_axes(OwInts *axes, int rank, uint32_t *mask, OwError **error)
{
    return ow_normalize_axes(axes, rank, mask, error) &&
           (__builtin_popcount(*mask) == axes->count ||
            ow_fail(error, OW_ERROR_MODEL, "lists an axis twice"));
}

bool ow_may_be_float(const OwFact *fact)
{
    return fact->type.dtype == OW_DTYPE_UNKNOWN || ow_dtype_is_float(fact->type.dtype);
}

bool ow_may_be_integer(const OwFact *fact)
{
    return fact->type.dtype != OW_BOOL && !ow_dtype_is_float(fact->type.dtype);
}

bool ow_may_be_byte(const OwFact *fact)
{
    return ow_may_be_integer(fact) && ow_dtype_size(fact->type.dtype) <= 1;
}

bool ow_may_be_scalar(const OwFact *fact)
{
    for (int i = 0; fact && i < fact->type.rank; i++)
        if (!ow_dims_agree(fact->type.dims[i], 1))
            return false;
    return true;
}

bool ow_may_have_dims(const OwFact *fact, int rank, const OwDim *dims)
{
    if (!fact)
        return true;
    const OwType wanted = ow_type_dense(fact->type.dtype, rank, dims);
    return ow_types_agree(&fact->type, &wanted);
}

bool ow_type_from_sizes(OwType *type, OwDtype dtype, const OwInts *sizes, OwError **error)
{
    for (int i = 0; i < sizes->count; i++)
        if (ow_dim_is_number(sizes->at[i]) && sizes->at[i] < 0)
            return ow_fail(error, OW_ERROR_MODEL, "the size %" G_GINT64_FORMAT " is negative",
                           sizes->at[i]);
    *type = ow_type_dense(dtype, sizes->count < 0 ? OW_RANK_UNKNOWN : 0, NULL);
    return sizes->count < 0 || ow_type_push_dims(type, sizes->at, sizes->count, error);
}

bool ow_type_impose_rank(OwType *type, int rank)
{
    if (type->rank == OW_RANK_UNKNOWN)
        *type = ow_type_dense(type->dtype, rank, NULL);
    return type->rank == rank;
}

bool ow_type_push_dims(OwType *type, const OwDim *dims, int count, OwError **error)
{
    if (count > OW_MAX_RANK - type->rank)
        return ow_fail(error, OW_ERROR_LIMIT, "the result would have more than %d dimensions",
                       OW_MAX_RANK);
    for (int i = 0; i < count; i++)
        type->dims[type->rank++] = dims[i];
    return true;
}

bool ow_may_broadcast_to(const OwType *small, const OwType *big)
{
    if (small->rank == OW_RANK_UNKNOWN || big->rank == OW_RANK_UNKNOWN)
        return true;
    if (small->rank > big->rank)
        return false;
    const OwDim *trailing = big->dims + (big->rank - small->rank);
    for (int i = 0; i < small->rank; i++)
        if (small->dims[i] != 1 && !ow_dims_agree(small->dims[i], trailing[i]))
            return false;
    return true;
}

OwDtype ow_infer_dtype(const OwInfer *infer, char letter)
{
    for (size_t i = 0; i < infer->n_in; i++)
        if (infer->in[i] && infer->in[i]->type.dtype != OW_DTYPE_UNKNOWN &&
            ow_op_input_class(infer->op, i) == letter)
            return infer->in[i]->type.dtype;
    return OW_DTYPE_UNKNOWN;
}

bool ow_infer_list(const OwInfer *infer, size_t index, OwInts *list, OwError **error)
{
    const OwFact *fact = ow_infer_input(infer, index);
    *list = !fact            ? (OwInts){0}
            : fact->constant ? ow_view_get_ints(&fact->constant->view)
                             : ow_fact_get_ints(fact);
    if (!fact || (fact->type.rank <= 1 && ow_type_count(&fact->type) <= OW_MAX_INTS))
        return true;
    g_autofree char *expected =
        g_strdup_printf("a list of at most %d integers as input %zu", OW_MAX_INTS, index + 1);
    return ow_infer_refuse(infer, expected, error);
}

bool ow_infer_axis(const OwInfer *infer, int rank, int *axis, OwError **error)
{
    int64_t number = ow_attrs_get_int(infer->attrs, "axis");
    if (!ow_normalize_axis(&number, rank, error))
        return false;
    *axis = (int)number;
    return true;
}

bool ow_infer_dtype_attr(const OwInfer *infer, const char *name, OwDtype *dtype, OwError **error)
{
    const int64_t number = ow_attrs_get_int(infer->attrs, name);
    if (number < 0 || number > OW_BF16 || ow_dtype_size((OwDtype)number) == 0)
        return ow_fail(error, OW_ERROR_UNSUPPORTED,
                       "'%s' is element type %" G_GINT64_FORMAT ", which %s does not support", name,
                       number, infer->op->name);
    *dtype = (OwDtype)number;
    return true;
}

bool ow_infer_choice(const OwInfer *infer, const char *name, const char *choices, OwError **error)
{
    const char *value = ow_attrs_get_string(infer->attrs, name);
    for (const char *choice = choices; *choice;) {
        const size_t length = strcspn(choice, ",");
        if (strncmp(value, choice, length) == 0 && value[length] == '\0')
            return true;
        choice += length + strspn(choice + length, ", ");
    }
    return ow_fail(error, OW_ERROR_UNSUPPORTED, "'%s' is \"%s\", but %s takes one of: %s", name,
                   value, infer->op->name, choices);
}

bool ow_attrs_say(const OwAttrs *attrs, const char *name, const char *value)
{
    return strcmp(ow_attrs_get_string(attrs, name), value) == 0;
}
