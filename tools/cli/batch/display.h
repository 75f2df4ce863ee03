/* The result of a batch or of a dry run, for people. */
#ifndef OW_TOOLS_CLI_BATCH_DISPLAY_H
#define OW_TOOLS_CLI_BATCH_DISPLAY_H

#include "../cli.h"

void show_batch(json_object *result);

#endif
