/* Saving a model or a tensor in the format that the file's extension names. */
#ifndef OW_EXPORTERS_EXPORT_H
#define OW_EXPORTERS_EXPORT_H

#include "exporters/output.h"
#include "ir/graph.h"

G_BEGIN_DECLS

typedef struct OwExportOptions {
    bool dense_weights; /* For .onnx: no sparse initializers. */
    /* May be NULL. Gets a sentence, for g_free, on each thing that the format could not keep, such
     * as a value that had to be made dense. */
    GPtrArray *notes;
} OwExportOptions;

/* `model` must be in order, with its types inferred. `options` may be NULL. An error names the
 * file, and leaves an existing one as it was. */
bool ow_export_model(const OwModel *model, const char *path, const OwExportOptions *options,
                     OwError **error);
/* .npy holds dense tensors only, so a sparse one is expanded for it. */
bool ow_export_tensor(OwTensor *tensor, const char *path, const OwExportOptions *options,
                      OwError **error);

/* Fails now if saving to `path` would, for its extension or its place. */
bool ow_export_probe(const char *path, bool for_model, OwError **error);

/* The rest is for the formats, each of which is a row of the table in export.c. A writer gets
 * options that are never NULL. It does not commit, and its error need not name the file. */
typedef bool OwModelWriter(const OwModel *model, OwOutput *output, const OwExportOptions *options,
                           OwError **error);
typedef bool OwTensorWriter(OwTensor *tensor, OwOutput *output, const OwExportOptions *options,
                            OwError **error);

OwModelWriter ow_write_ow, ow_write_owt, ow_write_onnx, ow_write_mlir, ow_write_dot;
OwTensorWriter ow_write_npy, ow_write_npz, ow_write_mtx, ow_write_safetensors;

void ow_export_note(const OwExportOptions *options, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The graph in Graphviz's language, coloured by format. A node's `id` attribute is "n" and its id,
 * and a ToDense has the class "densified". */
char *ow_model_to_dot(const OwModel *model);

G_END_DECLS

#endif
