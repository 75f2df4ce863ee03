/* Reference-counted tensors, dense or sparse. One is written by its maker and never again. */
#ifndef OW_IR_TENSOR_H
#define OW_IR_TENSOR_H

#include "ir/type.h"

G_BEGIN_DECLS

typedef struct OwTensor {
    OwView view; /* First, so that ow_tensor_of can go back. */
    /* What keeps each array alive, such as a mapped file. Tensors may share them. */
    GBytes *data_owner, *indptr_owner, *indices_owner;
    gatomicrefcount references;
    gssize known_nonzeros; /* Cache: the count plus one. */
} OwTensor;

/* Gives `size` aligned bytes with OW_BUFFER_ALIGNMENT of slack. NULL stands for the heap. */
typedef struct OwAllocator OwAllocator;
struct OwAllocator {
    GBytes *(*alloc)(OwAllocator *self, size_t size, OwError **error);
};
GBytes *ow_buffer_new(OwAllocator *allocator, uint64_t count, size_t size, OwError **error);

/* An uncleared tensor; fails unless the type is static. `count` is the stored values if it is
 * sparse, and else ignored. Indices are 4 bytes wide, or 8 where they must be. */
OwTensor *ow_tensor_new(const OwType *type, int64_t count, OwAllocator *allocator, OwError **error);
/* A dense tensor over all of `bytes`, whose size must fit the type. They are copied only if they
 * are not aligned for it, or hold a bool other than 0 and 1, which becomes 1. */
OwTensor *ow_tensor_new_from_bytes(const OwType *type, GBytes *bytes, OwError **error);
/* A tensor over a valid view, with a reference to each owner that is not NULL. */
OwTensor *ow_tensor_new_from_view(const OwView *view, GBytes *data_owner, GBytes *indptr_owner,
                                  GBytes *indices_owner);
/* The same dense elements, shared, under a shape of the same size. */
OwTensor *ow_tensor_new_reshaped(const OwTensor *tensor, int rank, const OwDim *dims);
OwTensor *ow_tensor_new_scalar(OwDtype dtype, double number);
/* An i64 vector. */
OwTensor *ow_tensor_new_ints(const int64_t *numbers, size_t count);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwTensor, ow_tensor_unref)

/* For a view that is known to be a tensor's, as that of a node's attribute is. */
static inline OwTensor *ow_tensor_of(const OwView *view)
{
    return (OwTensor *)view;
}

/* The elements of the index arrays of a view with a static type: 0 where it has none, and -1
 * on overflow. */
int64_t ow_view_indptr_length(const OwView *view);
int64_t ow_view_indices_length(const OwView *view);
/* The bytes of all its arrays. */
uint64_t ow_view_bytes(const OwView *view);
/* The same type, pattern and bits. Index widths do not count. */
bool ow_views_equal(const OwView *a, const OwView *b);

/* The values in `data` that differ from 0; -0.0 is 0. Counted once. */
int64_t ow_tensor_count_nonzeros(OwTensor *tensor);

G_END_DECLS

#endif
