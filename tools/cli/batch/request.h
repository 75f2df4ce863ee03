/* From the command line to a plan. */
#ifndef OW_TOOLS_CLI_BATCH_REQUEST_H
#define OW_TOOLS_CLI_BATCH_REQUEST_H

#include "plan.h"

typedef struct Request {
    Manifest *manifest;
    Plan *plan;
    char *output_dir;  /* As the user would name it. NULL in a dry run that has none. */
    char *output_path; /* The same, from the new working directory. */
} Request;

/* Reads the manifest, if the operand is one, and makes its folder the working directory: then the
 * results do not depend on where the batch was started. The error lists every fault. */
bool request_read(Request *request, const Options *options, GError **error);
void request_clear(Request *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

#endif
