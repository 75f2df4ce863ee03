/* Finding the mistakes in values that only the library can read, without loading a user's model. */
#ifndef OW_TOOLS_CLI_BATCH_PROBE_H
#define OW_TOOLS_CLI_BATCH_PROBE_H

#include "manifest.h"

/* Adds a fault for each format, shape, element type or pattern that no model would accept. */
void probe_manifest(const Manifest *manifest, GPtrArray *faults);

#endif
