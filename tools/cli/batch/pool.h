/* Running jobs in processes of their own, under their limits. */
#ifndef OW_TOOLS_CLI_BATCH_POOL_H
#define OW_TOOLS_CLI_BATCH_POOL_H

#include "worker.h"

typedef struct PoolOptions {
    const char *activity; /* For the progress bar. */
    json_object *(*work)(const Worker *worker);
    size_t processes;
    int64_t threads; /* As in Worker. */
} PoolOptions;

/* Sets the row of each of `jobs`, whatever becomes of its process, and reports the failures. The
 * caller has no other thread. */
void pool_run(const PoolOptions *options, const GPtrArray *jobs, const Folder *folder);

#endif
