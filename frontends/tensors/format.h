/* What a format of tensor files provides, and what the formats share. */
#ifndef OW_FRONTENDS_TENSORS_FORMAT_H
#define OW_FRONTENDS_TENSORS_FORMAT_H

#include "frontends/tensors/tensors.h"
#include "frontends/wire/reader.h"

G_BEGIN_DECLS

typedef struct OwLines OwLines;

/* A file of named dense arrays, in which groups of arrays make up sparse tensors. */
typedef struct OwArchive OwArchive;
struct OwArchive {
    GPtrArray *names; /* In the file's order. */
    OwTensor *(*read)(OwArchive *self, size_t index, OwError **error);
    void (*free)(OwArchive *self);
    GHashTable *places; /* Set by ow_archive_index: from each name to its index plus one. */
    uint64_t claimed;   /* For ow_check_sparse_claim. */
};

/* A format has one of the three ways of reading. Its errors name neither the file nor the line. */
typedef struct OwTensorFormat {
    const char *name;
    /* Of a text format, it gets UTF-8 without a byte order mark. */
    bool (*recognize)(const char *path, GBytes *bytes);
    OwTensor *(*read_bytes)(GBytes *bytes, OwError **error);
    /* On failure it leaves `lines` at the fault. */
    OwTensor *(*read_lines)(OwLines *lines, OwError **error);
    OwArchive *(*open)(GBytes *bytes, OwError **error);
} OwTensorFormat;

extern const OwTensorFormat ow_tensors_npy, ow_tensors_npz, ow_tensors_mxnet,
    ow_tensors_safetensors, ow_tensors_mtx, ow_tensors_smtx, ow_tensors_table;

/* What to tell somebody who has a pickle, such as a .pt file. */
extern const char ow_pickle_advice[];

/* Like ow_fail, for a function that returns a pointer. */
#define ow_refuse(error, ...) (g_set_error((error), OW_ERROR, OW_ERROR_FORMAT, __VA_ARGS__), NULL)

/* In any case, and before a ".gz" too. */
bool ow_path_has_extension(const char *path, const char *extension);

/* The most that `size` compressed bytes may inflate to. */
uint64_t ow_inflation_limit(uint64_t size);
GBytes *ow_gunzip(GBytes *bytes, OwError **error);

/* Prepares the archive for reading, and adds the keys of its tensors, for g_free, to `keys`. */
void ow_archive_index(OwArchive *archive, GPtrArray *keys);
void ow_archive_free(OwArchive *archive);
bool ow_archive_has(const OwArchive *archive, const char *key);
/* A sparse tensor, or one array. The archive must have `key`. */
OwTensor *ow_archive_read(OwArchive *archive, const char *key, OwError **error);

/* Whether a table has a header that names a source and a target column. */
bool ow_table_names_edges(GBytes *text);
/* Reads those two columns of such a table, and then the weight if one is named. */
OwTensor *ow_table_read_edges(OwLines *lines, OwError **error);
/* As ow_tensor_read, but reads such a table that way, and tells whether it did. */
OwTensor *ow_tensor_read_edge_columns(const char *spec, bool *by_name, OwError **error);

/* A CSR matrix from entries as ow_sparse_new_from_coo takes them, which add up; or a COO one, if
 * there are too many rows for so few entries. `claimed` is for ow_check_sparse_claim. */
OwTensor *ow_matrix_new_from_entries(OwDtype dtype, const OwDim dims[2], int64_t count,
                                     const int64_t *coords, const void *values, uint64_t *claimed,
                                     OwError **error);

G_END_DECLS

#endif
