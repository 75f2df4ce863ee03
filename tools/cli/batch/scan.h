/* Finding the models in a folder. */
#ifndef OW_TOOLS_CLI_BATCH_SCAN_H
#define OW_TOOLS_CLI_BATCH_SCAN_H

#include <stddef.h>

/* `stem` is the end of the path that starts below the folder which was named. */
typedef void (*ModelFound)(const char *path, const char *stem, void *data);

/* Finds `path` itself unless it is a folder of models, and else those below it in the order of
 * their names. Returns how many. `output_dir`, which may be NULL, is passed over. */
size_t scan_models(const char *path, const char *output_dir, ModelFound found, void *data);

#endif
