/* A model's weights as pruning sees them: matrices with a row for each output of their layer. */
#ifndef OW_API_PRUNE_WEIGHTS_H
#define OW_API_PRUNE_WEIGHTS_H

#include "ir/graph.h"

G_BEGIN_DECLS

typedef struct OwAxes {
    int count;
    int items[OW_MAX_RANK];
} OwAxes;

/* A product that multiplies a weight by an input. */
typedef struct OwProduct {
    const OwNode *node;
    const OwValue *input;
    /* The axes that it sums over, in the same order. The input's are counted from its end, as -1,
     * and a convolution has none of those. */
    OwAxes weight_axes, input_axes;
    int64_t groups; /* Runs of rows, each of which meets other elements of the input. */
} OwProduct;

typedef struct OwWeight {
    const OwValue *value; /* A constant. */
    char *label;
    GArray *products; /* Of OwProduct, in the order in which they run. */
    /* The axes that make the columns, the fastest last; the others make the rows. Those of a
     * convolution are the taps and then the input channels. */
    OwAxes column_axes;
    int64_t rows, columns;
    char *left_because; /* NULL for one that is to be pruned. */
    bool left_as_last;  /* The reason is that it is a last layer. */
} OwWeight;

/* Of OwWeight, in the order in which they are first read. `model` must outlive it. */
GPtrArray *ow_model_list_weights(const OwModel *model);

static inline OwTensor *ow_weight_get_tensor(const OwWeight *weight)
{
    return weight->value->fact.constant;
}

static inline const OwProduct *ow_weight_get_product(const OwWeight *weight, size_t index)
{
    return &g_array_index(weight->products, OwProduct, index);
}

/* Whether all its products take it as the same matrix. */
bool ow_weight_has_one_layout(const OwWeight *weight);

/* Element (r, c) of a matrix is element row_offsets[r] + column_offsets[c] of a dense tensor. */
typedef struct OwLayout {
    int64_t rows, columns;
    int64_t *row_offsets, *column_offsets;
} OwLayout;

bool ow_layout_init(OwLayout *layout, const OwType *type, const OwAxes *column_axes,
                    OwError **error);
void ow_layout_clear(OwLayout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OwLayout, ow_layout_clear)

/* The row-major matrix, for g_free. */
float *ow_weight_read(const OwWeight *weight, OwError **error);
/* The weight's tensor with 0 where `kept` is false; elsewhere with `values`, or if that is NULL
 * with its own bits. Both are laid out as the matrix. */
OwTensor *ow_weight_write(const OwWeight *weight, const bool *kept, const float *values,
                          OwError **error);

/* Whether no stored element is NaN or infinite. */
bool ow_view_is_finite(const OwView *view);
/* The values of the outermost graph by their ids, which a clone keeps; for g_free. */
OwValue **ow_model_index_values(const OwModel *model);

G_END_DECLS

#endif
