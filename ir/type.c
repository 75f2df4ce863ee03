/* Types: format<element>[dims]. */
#include "ir/type.h"

#include "ir/sparse.h"

#include <math.h>
#include <string.h>

static const char *const format_names[] = {
    [OW_DENSE] = "dense", [OW_CSR] = "csr", [OW_CSC] = "csc", [OW_COO] = "coo", [OW_BSR] = "bsr",
};

OwType ow_type_dense(OwDtype dtype, int rank, const OwDim *dims)
{
    g_assert(rank <= OW_MAX_RANK);
    OwType type = {.dtype = dtype, .format = OW_DENSE, .rank = rank};
    for (int i = 0; i < rank; i++)
        type.dims[i] = dims ? dims[i] : OW_DIM_UNKNOWN;
    return type;
}

bool ow_type_is_static(const OwType *type)
{
    for (int i = 0; i < type->rank; i++)
        if (type->dims[i] < 0)
            return false;
    return type->rank >= 0 && ow_dtype_size(type->dtype) > 0;
}

int64_t ow_type_count(const OwType *type)
{
    if (type->rank < 0)
        return -1;
    int64_t count = 1;
    bool known = true;
    for (int i = 0; i < type->rank; i++) {
        if (type->dims[i] == 0)
            return 0;
        known = known && type->dims[i] > 0 && !__builtin_mul_overflow(count, type->dims[i], &count);
    }
    return known ? count : -1;
}

bool ow_types_equal(const OwType *a, const OwType *b)
{
    if (a->dtype != b->dtype || a->format != b->format || a->rank != b->rank ||
        a->layout != b->layout)
        return false;
    if (a->format == OW_BSR && memcmp(a->block, b->block, sizeof a->block) != 0)
        return false;
    if (a->format != OW_DENSE && a->fill != b->fill && !(isnan(a->fill) && isnan(b->fill)))
        return false;
    return memcmp(a->dims, b->dims, MAX(a->rank, 0) * sizeof *a->dims) == 0;
}

bool ow_types_agree(const OwType *a, const OwType *b)
{
    if (a->dtype != b->dtype && a->dtype != OW_DTYPE_UNKNOWN && b->dtype != OW_DTYPE_UNKNOWN)
        return false;
    if (a->rank < 0 || b->rank < 0)
        return true;
    for (int i = 0; i < MIN(a->rank, b->rank); i++)
        if (!ow_dims_agree(a->dims[i], b->dims[i]))
            return false;
    return a->rank == b->rank;
}

bool ow_type_check_given(const OwType *type, OwError **error)
{
    if ((type->dtype != OW_DTYPE_UNKNOWN && !ow_dtype_size(type->dtype)) ||
        (unsigned)type->format > OW_BSR)
        return ow_fail(error, OW_ERROR_ARGUMENT, "there is no such element type or format");
    if (type->rank < OW_RANK_UNKNOWN || type->rank > OW_MAX_RANK)
        return ow_fail(error, OW_ERROR_LIMIT, "it would have rank %d; the limit is %d", type->rank,
                       OW_MAX_RANK);
    for (int axis = 0; axis < type->rank; axis++)
        if (type->dims[axis] < 0 && ow_dim_is_number(type->dims[axis]))
            return ow_fail(error, OW_ERROR_ARGUMENT,
                           "axis %d has a negative size; one that varies is OW_DIM_UNKNOWN or a "
                           "symbol",
                           axis);
    return !ow_type_is_sparse(type) || type->layout || ow_sparse_check_type(type, error);
}

const char *ow_format_name(OwFormat format)
{
    return (size_t)format < G_N_ELEMENTS(format_names) ? format_names[format] : "?";
}

bool ow_format_from_name(const char *name, OwFormat *format)
{
    for (size_t i = 0; i < G_N_ELEMENTS(format_names); i++) {
        if (strcmp(format_names[i], name) == 0) {
            *format = (OwFormat)i;
            return true;
        }
    }
    return false;
}

void ow_type_append(GString *out, const OwSymbols *symbols, const OwType *type)
{
    g_string_append(out, ow_format_name(type->format));
    if (type->format == OW_BSR)
        g_string_append_printf(out, "%dx%d", type->block[0], type->block[1]);
    g_string_append_printf(out, "<%s>[%s", ow_dtype_name(type->dtype), type->rank < 0 ? "*" : "");
    for (int i = 0; i < type->rank; i++) {
        if (i > 0)
            g_string_append_c(out, ',');
        ow_dim_append(out, symbols, type->dims[i]);
    }
    g_string_append_c(out, ']');
    if (ow_type_is_sparse(type) && type->fill != 0) {
        g_string_append(out, " fill ");
        ow_append_double(out, type->fill);
    }
    if (type->layout != 0)
        g_string_append_printf(out, " layout %u", type->layout);
}

char *ow_type_to_string(const OwSymbols *symbols, const OwType *type)
{
    GString *out = g_string_new(NULL);
    ow_type_append(out, symbols, type);
    return g_string_free(out, FALSE);
}
