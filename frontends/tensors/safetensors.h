/* The safetensors format: the length of a JSON header, the header, and the arrays. */
#ifndef OW_FRONTENDS_TENSORS_SAFETENSORS_H
#define OW_FRONTENDS_TENSORS_SAFETENSORS_H

#include "ir/tensor.h"

G_BEGIN_DECLS

/* The format's own limit. */
enum { OW_SAFETENSORS_MAX_HEADER = 100000000 };

#define OW_SAFETENSORS_METADATA "__metadata__"

typedef struct OwSafetensors OwSafetensors;

/* As much of the header as `bytes` hold, or NULL if they are of another format. */
const char *ow_safetensors_peek_header(GBytes *bytes, size_t *length);
/* "F32". */
const char *ow_safetensors_dtype_name(OwDtype dtype);

/* Checks the header, and touches no array. */
OwSafetensors *ow_safetensors_new(GBytes *bytes, OwError **error);
void ow_safetensors_free(OwSafetensors *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwSafetensors, ow_safetensors_free)

/* NULL if there is no such text. */
const char *ow_safetensors_get_metadata(const OwSafetensors *file, const char *key);
const GPtrArray *ow_safetensors_get_names(const OwSafetensors *file);
/* The tensor points into the file's bytes. The error need not name the array. */
OwTensor *ow_safetensors_read(const OwSafetensors *file, const char *name, OwError **error);

G_END_DECLS

#endif
