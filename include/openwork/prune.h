/* Pruning: setting a share of a model's weights to 0, for a model that has no zeros yet.
 *
 * Unlike sparsifying, it changes the model's answers, so it always measures by how much. The
 * conventions of openwork.h hold, and docs/pruning.md has the methods. */
#ifndef OPENWORK_PRUNE_H
#define OPENWORK_PRUNE_H

#include <openwork/openwork.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct OwPruneOptions {
    uint32_t version;
    /* The share of zeros, below 1. An N:M pattern implies it. With `max_drift` it is the most that
     * is tried, and 0 is no limit. */
    double sparsity;
    /* NULL or "unstructured"; "N:M", such as "2:4"; "4x1"; or "channels". */
    const char *pattern;
    bool global; /* The share holds for the weights together, and not for each. */
    /* Names of weights, in which * and ? are wildcards. Each must fit one. `only` takes the place
     * of the default choice, which leaves out the first and the last layers. */
    const char *const *only, *const *skip;
    /* With these samples, the weights that remain are fitted by least squares. */
    OwTensor *const *const *calibration;
    size_t n_calibration;
    /* The drift is measured on those of these that are not calibration samples too; else on a part
     * of the calibration samples, which is held out; else on generated ones. */
    OwTensor *const *const *samples;
    size_t n_samples;
    /* If not 0, looks for the highest sparsity at which the drift, 1 - cosine, is at most this. */
    double max_drift;
    const OwProgramOptions *program; /* How to run the model. */
    OwObserver observer;
    void *observer_data;
} OwPruneOptions;

/* Sets `*pruned` to a new model that has the zeros in dense weights, for ow_model_sparsify; or to
 * NULL, which is no failure, if no sparsity is within `max_drift`. Fails if no weight can be
 * pruned, or if the model does not run.
 *
 * Unless `description` is NULL, sets `*description` to JSON: the drift, and which weights were
 * pruned and why the others were not. A report on the pruned model has the same as "pruning". */
OW_API bool ow_model_prune(const OwModel *model, const OwPruneOptions *options, OwModel **pruned,
                           char **description, OwError **error);

#ifdef __cplusplus
}
#endif

#endif
