/* An output file that appears whole or not at all: it is written under a temporary name, synced and
 * renamed. Every error names the file. */
#ifndef OW_EXPORTERS_OUTPUT_H
#define OW_EXPORTERS_OUTPUT_H

#include "ir/base.h"

G_BEGIN_DECLS

typedef struct OwOutput OwOutput;

OwOutput *ow_output_new(const char *path, OwError **error);
/* Unless the output was committed, this leaves no trace, and an existing file as it was. */
void ow_output_free(OwOutput *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwOutput, ow_output_free)

/* Lends a second file, whose path is that of `output` and `suffix`. It is committed and freed with
 * `output`, and neither replaces an old file before both are complete. */
OwOutput *ow_output_add_companion(OwOutput *output, const char *suffix, OwError **error);
/* Fails as ow_output_new would, without waiting for the reader of a pipe. */
bool ow_output_probe(const char *path, OwError **error);

const char *ow_output_get_path(const OwOutput *output);
/* The bytes written so far. */
uint64_t ow_output_get_size(const OwOutput *output);

/* Buffered. After a failure it does nothing, and ow_output_commit reports the cause. */
void ow_output_write(OwOutput *output, const void *data, size_t size);
bool ow_output_commit(OwOutput *output, OwError **error);

G_END_DECLS

#endif
