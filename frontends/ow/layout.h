/* What the reader and the writer of .ow files agree on. docs/files.md describes the format. */
#ifndef OW_FRONTENDS_OW_LAYOUT_H
#define OW_FRONTENDS_OW_LAYOUT_H

#include "ir/base.h"

G_BEGIN_DECLS

#define OW_FILE_VERSION "1"

/* In the metadata. */
#define OW_KEY_VERSION "openwork.version"
#define OW_KEY_CHECKSUM "openwork.checksum"
#define OW_KEY_GRAPH "openwork.graph"

/* Behind the key of a sparse tensor, these name its arrays. */
#define OW_SUFFIX_VALUES ".values"
#define OW_SUFFIX_INDICES ".indices"
#define OW_SUFFIX_INDPTR ".indptr"

/* The checksum is the sum of a part for the graph and one for each array, so that it outlasts a
 * tool that saves them in another order. A part is the CRC-32 of the contents and then the name. */
uint32_t ow_checksum_contents(const void *data, size_t size);
uint32_t ow_checksum_part(uint32_t contents, const char *name);
char *ow_checksum_to_string(uint32_t checksum);

G_END_DECLS

#endif
