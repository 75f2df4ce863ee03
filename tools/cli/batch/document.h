/* JSON that a person wrote, and the list of what is wrong with it. */
#ifndef OW_TOOLS_CLI_BATCH_DOCUMENT_H
#define OW_TOOLS_CLI_BATCH_DOCUMENT_H

#include "../cli.h"

/* Adds "PLACE: MESSAGE" to `faults`, an array that owns its strings. `place` may be NULL. */
void add_fault(GPtrArray *faults, const char *place, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Whether `data` starts as a JSON object does, in an encoding that document_parse reads. */
bool document_is_object(const char *data, size_t size);
/* Reads UTF-8, UTF-16 or UTF-32. Returns NULL, with a fault, unless that is a JSON object. A key
 * that appears twice, or a NUL in a string, is a fault that leaves the rest readable. */
json_object *document_parse(const char *data, size_t size, GPtrArray *faults);

#endif
