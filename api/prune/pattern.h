/* Patterns of zeros, and choosing the elements of a matrix that stay. */
#ifndef OW_API_PRUNE_PATTERN_H
#define OW_API_PRUNE_PATTERN_H

#include "api/prune/weights.h"

G_BEGIN_DECLS

typedef enum OwPatternKind {
    OW_PATTERN_UNSTRUCTURED,
    OW_PATTERN_N_OF_M,   /* Of each m elements along a row, n stay. */
    OW_PATTERN_4X1,      /* Four rows of a column go together, as the block kernels have them. */
    OW_PATTERN_CHANNELS, /* Whole rows go. */
} OwPatternKind;

typedef struct OwPattern {
    OwPatternKind kind;
    int64_t n, m;
} OwPattern;

/* NULL is unstructured. */
bool ow_pattern_parse(OwPattern *pattern, const char *text, OwError **error);
/* Why the weight's shape does not take the pattern, or NULL if it does. */
char *ow_pattern_find_misfit(const OwPattern *pattern, const OwWeight *weight);

/* A unit is what goes as a whole: an element, a block or a row. */

/* Sets quotas[i] to the units that weights[i] has to lose for that share of zeros: in each weight,
 * or with `global` in all together, where the smallest go first. No weight loses all. */
bool ow_pattern_set_quotas(const OwPattern *pattern, const GPtrArray *weights, double sparsity,
                           bool global, int64_t *quotas, OwError **error);

/* Sets `kept` to false in the `quota` units of `matrix` that have the least norm, of equal ones the
 * first, and to true in the others. The result is the same on every machine. */
bool ow_pattern_choose(const OwPattern *pattern, const OwWeight *weight, const float *matrix,
                       int64_t quota, bool *kept, OwError **error);

G_END_DECLS

#endif
