/* A sparse tensor as the lists of its entries, and back. */
#ifndef OW_EXPORTERS_MLIR_ENTRIES_H
#define OW_EXPORTERS_MLIR_ENTRIES_H

#include "exporters/mlir/lower.h"

G_BEGIN_DECLS

typedef struct OwMlirEntries {
    int rank;
    OwScalar count, sizes[OW_MAX_RANK];
    OwMlirTensor values, coords[OW_MAX_RANK]; /* Vectors; coordinates have any integer type. */
} OwMlirEntries;

/* These two give them in storage order. */
OwMlirEntries ow_mlir_input_entries(OwMlir *m, const OwNode *node, size_t index);
OwMlirEntries ow_mlir_list_entries(OwMlir *m, const OwMlirTensor *sparse);
void ow_mlir_entry_coords(OwMlir *m, const OwMlirEntries *entries, OwScalar i, OwScalar *at);

/* From entries that are distinct and in the storage order of `type`. */
OwMlirTensor ow_mlir_store_entries(OwMlir *m, const OwMlirEntries *entries, const OwType *type);
/* From entries in any order. Those at one place are folded from 0, in their order, by the formula
 * `merge` of a, the result so far, and b, the next value. */
OwMlirTensor ow_mlir_sort_entries(OwMlir *m, const OwMlirEntries *entries, const char *merge,
                                  const OwType *type);

/* The elements of `dense` that are not 0. */
OwMlirTensor ow_mlir_compress(OwMlir *m, const OwMlirTensor *dense, const OwType *type);

/* Folds each value into `dense` by a formula of a, the element, and b, the value. Along the
 * `reduced` axes, a bit for each, `dense` has the size 1. */
OwMlirTensor ow_mlir_scatter_entries(OwMlir *m, const OwMlirEntries *entries, const char *formula,
                                     const OwMlirTensor *dense, uint32_t reduced);
/* A vector of `dense`, broadcast to `type`, at each entry. */
OwMlirTensor ow_mlir_sample_entries(OwMlir *m, const OwMlirEntries *entries, const OwType *type,
                                    const OwMlirTensor *dense);

G_END_DECLS

#endif
