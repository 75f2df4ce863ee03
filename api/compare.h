/* Comparing a tensor with what was expected. */
#ifndef OW_API_COMPARE_H
#define OW_API_COMPARE_H

#include "api/common.h"

G_BEGIN_DECLS

/* Start it zeroed. The totals run on from one comparison to the next. */
typedef struct OwComparison {
    const OwTolerance *tolerance; /* May be NULL. */
    bool excuses_nan;             /* Where NaN is expected, anything goes. */
    int64_t compared, excused;
    double largest_error; /* Among the finite elements. */
} OwComparison;

/* As ow_tensor_compare. */
bool ow_compare(OwComparison *comparison, OwTensor *actual, OwTensor *expected, char **difference,
                OwError **error);

G_END_DECLS

#endif
