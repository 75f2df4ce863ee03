/* Computing the inputs of one layer after another on the calibration samples. It keeps the values
 * that are live at the last layer, so that all layers together cost one run of the model. */
#ifndef OW_API_PRUNE_REPLAY_H
#define OW_API_PRUNE_REPLAY_H

#include "api/common.h"

G_BEGIN_DECLS

typedef struct OwReplay OwReplay;

/* It borrows all three, and the model's constants may change between two layers. Live values of
 * more than `max_bytes` are not kept, but computed again from earlier ones. */
OwReplay *ow_replay_new(const OwModel *model, const GPtrArray *samples,
                        const OwProgramOptions *options, uint64_t max_bytes);
void ow_replay_free(OwReplay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwReplay, ow_replay_free)

/* Prepares to compute `wanted`, and promises that nothing before `node` will change any more. These
 * are of the outermost graph of the model, or of a clone. */
void ow_replay_aim(OwReplay *replay, const OwNode *node, const GPtrArray *wanted);
/* The wanted values as dense tensors, from ow_tensor_array_new. To be called for each sample in
 * turn. `listener` may be NULL. */
GPtrArray *ow_replay_run(OwReplay *replay, size_t sample, const OwListener *listener,
                         OwError **error);

G_END_DECLS

#endif
