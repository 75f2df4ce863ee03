/* What the parts of the ONNX exporter share. */
#ifndef OW_EXPORTERS_ONNX_WRITER_H
#define OW_EXPORTERS_ONNX_WRITER_H

#include "exporters/export.h"
#include "exporters/onnx/message.h"
#include "frontends/onnx/proto.h"

G_BEGIN_DECLS

/* A file has this opset unless it needs a later one, so that older runtimes can read it. */
enum { ONNX_BASE_OPSET = 18 };

/* Protobuf stops at 2 GiB, and the graph needs some of that. */
enum { ONNX_MAX_INLINE_BYTES = 2000000000 };

typedef struct OnnxWriter {
    const OwModel *model;
    const OwExportOptions *options;
    const char **names;      /* By a value's id; NULL until it is first mentioned. */
    GHashTable *value_names; /* Each name that is taken, to the last suffix tried on it. */
    GHashTable *node_names;
    GTree *opsets; /* Domain to version. */
    OwDraft initializers;
    OwOutput *external; /* If set, where large tensors go. */
} OnnxWriter;

/* ow_write_onnx, where weights of more than `max_inline` bytes in all go to a second file. */
bool ow_write_onnx_within(const OwModel *model, OwOutput *output, const OwExportOptions *options,
                          double max_inline, OwError **error);

/* lower.c */

/* A copy of `model` whose only sparse values are constants behind a ToDense. */
OwModel *ow_onnx_lower(const OwModel *model, const OwExportOptions *options, OwError **error);

/* graph.c */

bool ow_onnx_write_main_graph(OnnxWriter *writer, OwDraft *graph, OwError **error);

/* operators.c */

/* Raises the version of a domain to at least `version`. */
void ow_onnx_require_opset(OnnxWriter *writer, const char *domain, int64_t version);
/* Adds a node's operator, domain and attributes, but for its graphs. */
bool ow_onnx_write_operator(OnnxWriter *writer, const OwNode *node, OwDraft *draft,
                            OwError **error);
/* The name of the attribute that holds one of a node's graphs. */
const char *ow_onnx_graph_attribute(const OwNode *node, size_t index);

/* tensors.c */

/* Whether a node is written as an initializer, where its result is first read. */
bool ow_onnx_is_initializer(const OwNode *node);
bool ow_onnx_write_initializer(OnnxWriter *writer, const OwNode *node, const char *name,
                               OwError **error);
/* Adds the tensor as an initializer, dense or sparse. */
bool ow_onnx_write_weight(OnnxWriter *writer, OwTensor *tensor, const char *name, OwError **error);
/* The message of a dense tensor. `name` may be NULL. */
OwDraft ow_onnx_draft_tensor(OnnxWriter *writer, OwTensor *tensor, const char *name);
/* The bytes that the model's tensors will take in the file. */
double ow_onnx_measure_tensors(const OwModel *model, const OwExportOptions *options);

G_END_DECLS

#endif
