/* The passes that sparsify a model. */
#ifndef OW_API_PIPELINE_H
#define OW_API_PIPELINE_H

#include "api/common.h"
#include "api/history.h"

G_BEGIN_DECLS

/* Gives the inputs of `model` the formats that `options` ask for. */
bool ow_declare_arguments(OwModel *model, const OwSparsifyOptions *options, OwError **error);

/* A model's metadata remembers whether it was sparsified strictly, or cannot be strict any more.
 * Sets `*strict` in the first case, and refuses it in the second. */
bool ow_model_settle_strictness(const OwModel *model, bool *strict, OwError **error);

/* What decides the result, once the arguments are declared. */
typedef struct OwSettings {
    double min_sparsity; /* As in OwRewriteOptions. */
    bool strict, dense_outputs, simplify_only;
    OwGate gate;
} OwSettings;

/* The result points into `settings`. */
OwRewriteOptions ow_settings_to_rewrite_options(const OwSettings *settings, OwPhase phase);

typedef struct OwPipeline {
    OwSettings settings;
    OwListener listener;
    OwHistory *history;  /* May be NULL. */
    size_t budget;       /* It stops, with a valid model, when so many rewrites are done. */
    bool assumed_finite; /* Whether one of them did. */
} OwPipeline;

/* After a failure the model may only be freed. */
bool ow_pipeline_run(OwPipeline *pipeline, OwModel *model, OwError **error);

G_END_DECLS

#endif
