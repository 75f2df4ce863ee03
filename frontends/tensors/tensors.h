/* Files of tensors: .npy, .npz, Matrix Market, .smtx, safetensors and tables of numbers, each of
 * them plain or gzipped. Sparse tensors come out canonical. Every error names the file. */
#ifndef OW_FRONTENDS_TENSORS_TENSORS_H
#define OW_FRONTENDS_TENSORS_TENSORS_H

#include "ir/tensor.h"

G_BEGIN_DECLS

/* Reads PATH, which must hold one tensor, or PATH#KEY. */
OwTensor *ow_tensor_read(const char *spec, OwError **error);

/* The PATH of PATH#KEY. `*key` points into `spec`, or is NULL. A file whose own name has a # in it
 * is taken whole. */
char *ow_split_tensor_spec(const char *spec, const char **key);

typedef struct OwTensorFile OwTensorFile;

/* Reads only as much as it takes to list the keys. */
OwTensorFile *ow_tensor_file_new(const char *path, OwError **error);
/* `path` serves for messages and for its extension. */
OwTensorFile *ow_tensor_file_new_from_bytes(const char *path, GBytes *bytes, OwError **error);
void ow_tensor_file_free(OwTensorFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwTensorFile, ow_tensor_file_free)

/* "npy", "npz", "mtx", "smtx", "safetensors" or "table". */
const char *ow_tensor_file_get_format(const OwTensorFile *file);
/* NULL-ended, in the file's order. The arrays of a sparse tensor make one key, and a tensor without
 * a name has the key "". Reading a key may still fail, as that of a pickle does. */
const char *const *ow_tensor_file_get_keys(const OwTensorFile *file);
/* A NULL `key` stands for the only tensor. The result may outlive `file`. */
OwTensor *ow_tensor_file_read(OwTensorFile *file, const char *key, OwError **error);

typedef struct OwEdgeOptions {
    int64_t nodes;   /* 0 for one more than the largest node number. */
    bool undirected; /* Has each edge once in both directions, however the list has it. */
    /* Gives i64 [2, edges], with the sources in row 0 and repeated edges kept. Otherwise the result
     * is csr<f32>[nodes, nodes], with a row for each source, in which repeated edges add up. */
    bool edge_index;
} OwEdgeOptions;

/* Reads an edge list: a tensor with a row of source, target and optionally weight for each edge, or
 * an edge index. `notes`, which may be NULL, gets sentences that tell the user how it was read. */
OwTensor *ow_edges_read(const char *spec, const OwEdgeOptions *options, GPtrArray *notes,
                        OwError **error);

G_END_DECLS

#endif
