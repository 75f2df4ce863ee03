/* Making, checking and converting sparse tensors. Every result is canonical. */
#ifndef OW_IR_SPARSE_H
#define OW_IR_SPARSE_H

#include "ir/tensor.h"

#include <math.h>

G_BEGIN_DECLS

typedef enum OwDuplicates {
    OW_DUPLICATES_ADD,
    OW_DUPLICATES_LAST,
    OW_DUPLICATES_ERROR
} OwDuplicates;

/* Fills that are both NaN are equal. */
static inline bool ow_fills_equal(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

/* Refuses a rank or a block that does not fit the format. What is unknown fits. */
bool ow_sparse_check_type(const OwType *type, OwError **error);

/* A tensor of the static sparse `type` from `count` entries in any order. The coordinate of entry
 * i on axis a is coords[a * count + i]; one out of range is an error that names the entry. */
OwTensor *ow_sparse_new_from_coo(const OwType *type, int64_t count, const int64_t *coords,
                                 const void *values, OwDuplicates duplicates, OwError **error);

/* Checks a sparse tensor that comes from outside, whose arrays have the lengths that its type and
 * count imply. Returns a new reference to it if it is canonical, a sorted copy with duplicates
 * added if it is not, and NULL if an index is out of range or `indptr` is inconsistent. */
OwTensor *ow_sparse_canonicalize(OwTensor *tensor, OwError **error);

/* `tensor` in another format, from and to any; a new reference if it has that format already. From
 * dense, the zeros are left out. `block` is read for BSR only. */
OwTensor *ow_tensor_convert(OwTensor *tensor, OwFormat format, const int32_t block[2],
                            OwError **error);

/* Writes the coordinates of the stored values, in storage order, to coords[a * count + i]. */
void ow_sparse_get_coords(const OwView *view, int64_t *coords);

/* Where a result goes, so that a kernel can have it written straight into its output. */
typedef struct OwSink OwSink;
struct OwSink {
    /* Gives room for a tensor of `type` with `count` stored values. Called once at most. */
    OwView *(*open)(OwSink *self, const OwType *type, int64_t count, OwError **error);
    void *data;
};

/* One that sets `*tensor` to a new tensor. */
OwSink ow_sink_of_tensor(OwTensor **tensor);

/* ow_sparse_new_from_coo, with the coordinate of entry i on axis a in axes[a][i]. */
bool ow_sparse_build(const OwType *type, int64_t count, const int64_t *const *axes,
                     const void *values, OwDuplicates duplicates, OwSink *sink, OwError **error);
/* Writes `view` as `type`, which differs from its own in the format and the block at most. */
bool ow_sparse_convert(const OwView *view, const OwType *type, OwSink *sink, OwError **error);
/* Copies the arrays of `from` to those of `to`, which have the same lengths. */
void ow_sparse_copy(const OwView *from, OwView *to);

G_END_DECLS

#endif
