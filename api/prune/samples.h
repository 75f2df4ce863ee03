/* The samples that pruning calibrates and measures on, and compiling a model for them. */
#ifndef OW_API_PRUNE_SAMPLES_H
#define OW_API_PRUNE_SAMPLES_H

#include "api/common.h"
#include <openwork/prune.h>

G_BEGIN_DECLS

/* Each list holds arrays from ow_tensor_array_new, and no sample is in both. */
typedef struct OwPruneSamples {
    GPtrArray *calibration, *measured;
    const char *source; /* Of the measured ones: "given", "held-out" or "generated". */
} OwPruneSamples;

bool ow_prune_samples_init(OwPruneSamples *samples, const OwModel *model,
                           const OwPruneOptions *options, OwError **error);
void ow_prune_samples_clear(OwPruneSamples *samples);

/* The attention mask among a sample's inputs, in which 0 marks a token as padding, if it fits the
 * leading axes of `type`, which has one more; else NULL. */
const OwView *ow_sample_find_mask(const OwModel *model, const GPtrArray *sample,
                                  const OwType *type);

static inline bool ow_mask_hides(const OwView *mask, int64_t token)
{
    return mask && ow_load_float(mask->type.dtype, mask->data, token) == 0;
}

/* Compiles `model` as `openwork run` would for `sample`. So an input that is too large to be dense
 * stays sparse. */
OwProgram *ow_program_new_for_sample(const OwModel *model, const GPtrArray *sample,
                                     const OwProgramOptions *options, OwError **error);

/* Replaces each sparse one among `tensors`, within the program's limit on memory. */
bool ow_tensors_make_dense(GPtrArray *tensors, const OwProgram *program, OwError **error);

G_END_DECLS

#endif
