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

const char *ow_output_get_path(const OwOutput *output);
/* The bytes written so far. */
uint64_t ow_output_get_size(const OwOutput *output);

/* Buffered. After a failure it does nothing, and ow_output_commit reports the cause. */
void ow_output_write(OwOutput *output, const void *data, size_t size);
bool ow_output_commit(OwOutput *output, OwError **error);

/* All of the above, for contents that are at hand. */
bool ow_write_file(const char *path, const void *data, size_t size, OwError **error);

G_END_DECLS

#endif
