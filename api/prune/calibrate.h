/* Pruning layer after layer by least squares, each on what the model pruned so far gives it. */
#ifndef OW_API_PRUNE_CALIBRATE_H
#define OW_API_PRUNE_CALIBRATE_H

#include "api/prune/fit.h"
#include "api/prune/samples.h"

G_BEGIN_DECLS

typedef struct OwCalibrator OwCalibrator;

/* `pruned` is a clone of `original`, in which the caller replaces each weight before it asks for
 * the next. Everything is borrowed. */
OwCalibrator *ow_calibrator_new(const OwModel *original, const OwModel *pruned,
                                const GPtrArray *samples, const OwProgramOptions *options,
                                OwError **error);
void ow_calibrator_free(OwCalibrator *calibrator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwCalibrator, ow_calibrator_free)

/* Sets either `*tensor` to the pruned weight, or `*obstacle` to a static text on why it cannot be
 * fitted. */
bool ow_calibrator_fit(OwCalibrator *calibrator, const OwFit *fit, OwTensor **tensor,
                       const char **obstacle, OwError **error);

G_END_DECLS

#endif
