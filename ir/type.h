/* Types: format<element>[dims]. */
#ifndef OW_IR_TYPE_H
#define OW_IR_TYPE_H

#include "ir/dims.h"
#include "ir/dtype.h"

G_BEGIN_DECLS

/* `dims` may be NULL, for unknown sizes; `rank` is at most OW_MAX_RANK, or OW_RANK_UNKNOWN. */
OwType ow_type_dense(OwDtype dtype, int rank, const OwDim *dims);

static inline bool ow_type_is_sparse(const OwType *type)
{
    return type->format != OW_DENSE;
}

/* Whether the element type, the rank and every size are known. */
bool ow_type_is_static(const OwType *type);
/* The elements of the dense form; -1 if that is not a known number, or overflows. It is 0 if one
 * size is, so a count does not prove the type static. */
int64_t ow_type_count(const OwType *type);
/* Equal in every field, with the same unknowns. Fills that are both NaN are equal. */
bool ow_types_equal(const OwType *a, const OwType *b);
/* Whether the element types, ranks and sizes could turn out equal. Formats do not count. */
bool ow_types_agree(const OwType *a, const OwType *b);

/* Refuses a type from a caller or a plugin that no value can have. Its symbols are not checked. */
bool ow_type_check_given(const OwType *type, OwError **error);

const char *ow_format_name(OwFormat format);
bool ow_format_from_name(const char *name, OwFormat *format);

/* "csr<f32>[n,n] fill -inf", "bsr4x1<f32>[8,8]", "dense<?>[*]". `symbols` may be NULL. */
void ow_type_append(GString *out, const OwSymbols *symbols, const OwType *type);
char *ow_type_to_string(const OwSymbols *symbols, const OwType *type);

G_END_DECLS

#endif
