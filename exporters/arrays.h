/* The named dense arrays that .npz, safetensors and .ow files are made of. */
#ifndef OW_EXPORTERS_ARRAYS_H
#define OW_EXPORTERS_ARRAYS_H

#include "exporters/export.h"

G_BEGIN_DECLS

typedef struct OwArray {
    char *name;
    OwTensor *tensor;
} OwArray;

/* A list of OwArray, which owns their names and tensors. */
GArray *ow_arrays_new(void);
/* Adds `tensor` as `prefix` and `name`; or does nothing and is false, if it is NULL. */
bool ow_arrays_take(GArray *arrays, const char *prefix, const char *name, OwTensor *tensor);
/* Adds the arrays that SciPy keeps of a sparse tensor, in the nearest format that it has. A dense
 * one becomes sparse. */
bool ow_arrays_add_scipy(GArray *arrays, const char *prefix, OwTensor *tensor, OwError **error);

/* The stored values of a tensor, shared, as a dense one of that shape. */
OwTensor *ow_array_of_values(OwTensor *tensor, int rank, const OwDim *dims);
/* A copy of `indices` as a dense tensor of the integer `type`, which they must fit. */
OwTensor *ow_array_of_indices(OwIndexArray indices, const OwType *type, OwError **error);

/* `metadata` is NULL, or a NULL-ended list of keys, each followed by its text. Sorts `arrays`. */
bool ow_arrays_write_safetensors(GArray *arrays, const char *const *metadata, OwOutput *output,
                                 OwError **error);

G_END_DECLS

#endif
