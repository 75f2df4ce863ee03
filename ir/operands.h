/* What shape functions share to read and check their operands. */
#ifndef OW_IR_OPERANDS_H
#define OW_IR_OPERANDS_H

#include "ir/infer.h"

G_BEGIN_DECLS

/* The elements of a small integer tensor; each may be a symbol or unknown. */
typedef struct OwInts {
    int count; /* -1 if that is unknown too, or above OW_MAX_INTS. */
    OwDim at[OW_MAX_INTS];
} OwInts;

/* For sizes and indices: a number that would pass for a symbol becomes the nearest one that does
 * not, which is as far out of any range. */
OwInts ow_view_get_ints(const OwView *view);
OwInts ow_fact_get_ints(const OwFact *fact);
/* Whether the count and every element are numbers. */
bool ow_ints_are_numbers(const OwInts *ints);
/* Records the contents of `fact`, whose type is set, as far as its element type can hold them. */
void ow_fact_set_ints(OwFact *fact, const OwInts *ints);

/* Maps `axes`, which are numbers, into [0, rank), and sets a bit of `*mask` for each. */
bool ow_normalize_axes(OwInts *axes, int rank, uint32_t *mask, OwError **error);
/* The same, and refuses an axis that comes twice. */
bool ow_normalize_distinct_axes(OwInts *axes, int rank, uint32_t *mask, OwError **error);

/* These are true of an element type that is not known yet. */
bool ow_may_be_float(const OwFact *fact);
bool ow_may_be_integer(const OwFact *fact);
bool ow_may_be_byte(const OwFact *fact);
/* These are true of an absent operand too. */
bool ow_may_be_scalar(const OwFact *fact);
bool ow_may_have_dims(const OwFact *fact, int rank, const OwDim *dims);

/* A dense type whose sizes are the contents of a shape operand. */
bool ow_type_from_sizes(OwType *type, OwDtype dtype, const OwInts *sizes, OwError **error);
/* Gives `type` that rank if it has none yet. False if it has another. */
bool ow_type_impose_rank(OwType *type, int rank);
/* Appends sizes, or fails past OW_MAX_RANK. */
bool ow_type_push_dims(OwType *type, const OwDim *dims, int count, OwError **error);
/* Whether `small` may broadcast to `big` without changing it. */
bool ow_may_broadcast_to(const OwType *small, const OwType *big);

/* The element type of the inputs with that letter in the operator's row. */
OwDtype ow_infer_dtype(const OwInfer *infer, char letter);
/* Reads an input that is a list of integers, such as axes. An absent one is empty. */
bool ow_infer_list(const OwInfer *infer, size_t index, OwInts *list, OwError **error);
/* Reads the attribute `axis`, mapped into [0, rank). */
bool ow_infer_axis(const OwInfer *infer, int rank, int *axis, OwError **error);
/* Reads an attribute that names an element type. */
bool ow_infer_dtype_attr(const OwInfer *infer, const char *name, OwDtype *dtype, OwError **error);
/* Checks that a string attribute is one of `choices`, which are written "a, b, c". */
bool ow_infer_choice(const OwInfer *infer, const char *name, const char *choices, OwError **error);

/* Whether a string attribute has that value. */
bool ow_attrs_say(const OwAttrs *attrs, const char *name, const char *value);

G_END_DECLS

#endif
