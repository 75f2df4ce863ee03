/* Index arithmetic on which an operator's shape function and its kernels have to agree. A function
 * that has accepted a node's operands does not fail when its kernel calls it again. */
#ifndef OW_IR_GEOMETRY_H
#define OW_IR_GEOMETRY_H

#include "ir/operands.h"

G_BEGIN_DECLS

/* A window that slides over the spatial axes of an [n, channels, ...] tensor. Tap t of position p
 * lies on element p * stride - pad_begin + t * dilation of an axis, where that is within `size`.
 * SAME padding is meaningful only where `size` and `kernel` are numbers. */
typedef struct OwWindowAxis {
    OwDim size, positions, kernel;
    int64_t stride, dilation, pad_begin, pad_end;
} OwWindowAxis;

typedef struct OwWindow {
    int rank;
    OwWindowAxis axes[OW_MAX_RANK - 2];
} OwWindow;

/* For a convolution or, with a NULL `w`, a pool: `size` is the input's and `positions` the
 * result's. The ranks must be known, equal and at least 3. */
bool ow_window_init(OwWindow *window, OwSymbols *symbols, const OwAttrs *attrs, const OwType *x,
                    const OwType *w, OwError **error);
/* For a transposed one: `positions` is the input's and `size` the result's. */
bool ow_window_init_transposed(OwWindow *window, OwSymbols *symbols, const OwAttrs *attrs,
                               const OwType *x, const OwType *w, OwError **error);

/* The dense shape of NumPy's matmul, with the element type of `a`. False if they do not fit. */
bool ow_matmul_type(OwSymbols *symbols, const OwType *a, const OwType *b, OwType *result);

/* How many elements Slice takes from an axis, and the first of them. `step` is not 0. */
int64_t ow_slice_range(int64_t size, int64_t start, int64_t end, int64_t step, int64_t *first);

/* The axes that Shape reports are *start <= axis < *end. */
void ow_shape_range(const OwAttrs *attrs, int rank, int *start, int *end);

/* A bit for each axis that a reduction sums over. `axes` are numbers. */
bool ow_reduced_axes(const OwAttrs *attrs, OwInts axes, int rank, uint32_t *mask, OwError **error);

/* Resize's result, and the scale of each axis. `scales` or `sizes` is NULL, and the other has an
 * element for each of `axes`. */
bool ow_resize_axes(const OwAttrs *attrs, int rank, OwInts *axes, OwError **error);
bool ow_resize_type(OwSymbols *symbols, const OwAttrs *attrs, const OwInts *axes,
                    const OwView *scales, const OwInts *sizes, OwType *type,
                    float factors[OW_MAX_RANK], OwError **error);

/* Einsum's letters are labels 0 to 51, and the axes of the ellipsis follow, the last one first. */
enum { OW_EINSUM_LETTERS = 52, OW_EINSUM_LABELS = OW_EINSUM_LETTERS + OW_MAX_RANK };
enum { OW_EINSUM_MAX_INPUTS = 16 };

typedef struct OwEinsumTerm {
    int rank;
    uint8_t labels[OW_MAX_RANK];
} OwEinsumTerm;

/* A set of Einsum's labels, a bit for each. */
typedef uint64_t OwLabels;
G_STATIC_ASSERT(OW_EINSUM_LABELS <= 64);

OwLabels ow_einsum_labels(const OwEinsumTerm *term);

typedef struct OwEinsum {
    OwEinsumTerm inputs[OW_EINSUM_MAX_INPUTS], result;
    OwDim sizes[OW_EINSUM_LABELS];
} OwEinsum;

/* The `count` types, at most OW_EINSUM_MAX_INPUTS, have known ranks. */
bool ow_einsum_init(OwEinsum *einsum, OwSymbols *symbols, const char *equation,
                    const OwType *const *types, size_t count, OwError **error);

/* 1 for RNN, 3 for GRU and 4 for LSTM. */
int ow_recurrent_gates(OwOpId id);

/* An elementwise operator that a recurrent layer applies, with its parameters. */
typedef struct OwGateFunction {
    OwOpId id;
    double alpha, beta;
    double inner_scale, outer_scale, offset; /* outer_scale * op(inner_scale * x) + offset */
} OwGateFunction;

/* The functions f, g and h of each direction. */
bool ow_recurrent_activations(OwOpId id, const OwAttrs *attrs, OwGateFunction functions[2][3],
                              OwError **error);

G_END_DECLS

#endif
