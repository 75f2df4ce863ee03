/* A constant matrix in the form that one tile kernel reads, and its product with a panel.
 *
 * The rows are the outputs and the columns the inputs. Strips of rows are what threads share out;
 * blocks of columns are sized so that their slice of a panel stays in the L1 cache. */
#ifndef OW_BACKENDS_CPU_PACKED_H
#define OW_BACKENDS_CPU_PACKED_H

#include "backends/cpu/activation.h"
#include "backends/cpu/tile.h"
#include "ir/tensor.h"

G_BEGIN_DECLS

typedef enum OwPacking {
    OW_PACKING_DENSE,
    OW_PACKING_SPARSE,
    OW_PACKING_BLOCKS,
    OW_PACKING_WINDOWS,
    OW_PACKING_BYTES, /* Its panels come from OwByteKernels. */
    OW_N_PACKINGS
} OwPacking;

typedef struct OwPacked {
    OwIsa isa;
    OwPacking packing;
    size_t width; /* Of the panels: 1, or the lanes of one, two or four vectors. */
    size_t rows, strip_rows, n_strips;
    size_t columns, block_columns, n_blocks;
    GBytes *data;
    size_t *tiles; /* Sparse: where each starts in `data`, by block and then by strip. */
} OwPacked;

/* y = activation(clamp(factors * (W x + offsets) + bias + addend)) for one panel. */
typedef struct OwProduct {
    const float *x; /* `width` floats for each column. */
    size_t tokens;  /* 1 to `width`. Whole vectors are read and written, unless `width` is 1. */
    float *y;
    const float *addend; /* NULL, or laid out as `y`, which it may be without `factors`. */
    size_t y_stride;     /* The floats from row to row; 1 if `width` is. */
    size_t first_row;    /* The row that `y` and `addend` point to. */
    bool prefetches;     /* As in OwTileCall. */
    const float *bias;   /* NULL, or one for each row. */
    bool clamps;
    float low, high;
    OwActivation activation;
    /* Each NULL, or one for each row. Whole numbers stay exact until they meet the factors. */
    const float *factors, *offsets;
    int32_t zero_code; /* OW_PACKING_BYTES: the code of `x` that stands for 0. */
} OwProduct;

/* The strips or blocks from `first` up to `end`. */
typedef struct OwRange {
    size_t first, end;
} OwRange;

/* The floats' worth of a panel that one column takes. */
static inline size_t ow_packed_column_size(const OwPacked *packed)
{
    return packed->packing == OW_PACKING_BYTES ? ow_isa_lanes(packed->isa) : packed->width;
}

/* Computes the rows of those strips. A row's value does not depend on how they are grouped. */
void ow_packed_multiply(const OwPacked *packed, const OwProduct *product, OwRange strips);
/* The part of that which one block adds, for callers that make the panel as they go. Here `x` is
 * the block's first column. Blocks must come in order. */
void ow_packed_multiply_block(const OwPacked *packed, const OwProduct *product, OwRange strips,
                              size_t block);

/* "sparse", "dense-token" and so on: a static string, for profiles. */
const char *ow_packed_get_name(const OwPacked *packed);

/* These make `data` and fill in `tiles` for the other fields. `matrix` is [columns, rows], of f32:
 * CSR, or for the first also dense, and then [rows, columns] if `by_rows` is set. */
bool ow_pack_dense(OwPacked *packed, const OwView *matrix, bool by_rows, OwError **error);
bool ow_pack_sparse(OwPacked *packed, const OwView *matrix, OwError **error);
bool ow_pack_windows(OwPacked *packed, const OwView *matrix, OwError **error);
/* For them: makes `data`, zeroed. */
void *ow_packed_alloc_data(OwPacked *packed, size_t count, size_t size, OwError **error);

/* The weights, padding included, that ow_pack_windows would write. */
size_t ow_count_window_slots(const OwView *matrix, OwIsa isa);

G_END_DECLS

#endif
