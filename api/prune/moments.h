/* All that least squares needs to know of a layer's inputs, in memory that does not grow with them.
 *
 * A token is one vector that the layer multiplies: for a convolution, a patch. With a row for each
 * token, X is what the layer gets in the original model and Y what it gets in the pruned one. The
 * new weight V is to bring Y V' close to X W', so it also makes up for the layers before it. */
#ifndef OW_API_PRUNE_MOMENTS_H
#define OW_API_PRUNE_MOMENTS_H

#include "api/prune/algebra.h"
#include "api/prune/weights.h"

G_BEGIN_DECLS

typedef struct OwMoments {
    size_t groups;
    OwMatrix weight;            /* W. */
    OwMatrix hessian;           /* The upper triangle of Y'Y, for one group below the other. */
    OwMatrix pull;              /* W (X - Y)'Y: the way in which V has to differ from W. */
    int64_t tokens, not_finite; /* Those that were added, and those that were left out. */
} OwMoments;

/* Fails if a matrix would have more than `max_bytes`. */
bool ow_moments_init(OwMoments *moments, const OwWeight *weight, uint64_t max_bytes,
                     OwError **error);
void ow_moments_clear(OwMoments *moments);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OwMoments, ow_moments_clear)

/* Adds the tokens of the product's dense inputs in the two models, but for those that `mask` hides,
 * which may be NULL, and those with a NaN or an infinity. */
bool ow_moments_add(OwMoments *moments, OwAlgebra *algebra, const OwProduct *product,
                    const OwView *original, const OwView *pruned, const OwView *mask,
                    OwError **error);

/* The rows of `matrix` that belong to a group. */
static inline OwMatrix ow_moments_group(const OwMoments *moments, OwMatrix matrix, size_t group)
{
    const size_t rows = matrix.rows / moments->groups;
    return ow_matrix_rows(matrix, group * rows, rows);
}

G_END_DECLS

#endif
