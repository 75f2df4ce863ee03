/* The record of one sparsification, from which the descriptions, the page and the check are made.
 */
#ifndef OW_API_REPORT_H
#define OW_API_REPORT_H

#include "api/pipeline.h"

G_BEGIN_DECLS

struct OwReport {
    OwModel *before; /* With its arguments declared, and a ToDense behind each sparse one. */
    OwModel *after;  /* Set when the passes are done. */
    OwSettings settings;
    OwHistory *history;
    json_object *check; /* NULL until ow_report_check. */
};

OwReport *ow_report_new(const OwModel *before, const OwSettings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwReport, ow_report_free)

/* A node of the result that multiplies by a weight, or has a sparse one. */
typedef struct OwLayer {
    const OwNode *node, *source; /* The latter is the original's; NULL if that cannot be told. */
    const OwValue *weight, *original; /* Theirs. */
    GPtrArray *guests; /* The original's other weights that were merged into this one. */
} OwLayer;

/* Of OwLayer, in the order of the report's "weights". */
GArray *ow_report_list_layers(const OwReport *report);

json_object *ow_report_to_json(OwReport *report);

/* Why something is dense. Both are sentences without their full stops. */
typedef struct OwCause {
    char *reason;
    char *remedy; /* May be NULL. */
} OwCause;

void ow_cause_clear(OwCause *cause);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OwCause, ow_cause_clear)
void ow_json_add_cause(json_object *object, const OwCause *cause);

/* Why a ToDense of the result remains for one of its readers, and why a layer's weight is dense. */
OwCause ow_report_explain_to_dense(const OwReport *report, const OwNode *to_dense,
                                   const OwNode *reader);
OwCause ow_report_explain_layer(const OwReport *report, const OwLayer *layer);
/* The array of the report's "densified". */
json_object *ow_report_list_densified(const OwReport *report);
/* Fails with all of them, if there is any. */
bool ow_report_refuse_densified(const OwReport *report, OwError **error);

G_END_DECLS

#endif
