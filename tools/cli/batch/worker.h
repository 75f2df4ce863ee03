/* What a worker process does with its job. Each returns the job's row, failed or not. */
#ifndef OW_TOOLS_CLI_BATCH_WORKER_H
#define OW_TOOLS_CLI_BATCH_WORKER_H

#include "folder.h"
#include "plan.h"

typedef struct Worker {
    const Job *job;
    const Folder *folder;
    const char *work; /* An empty folder of its own. */
    int64_t threads;  /* For a job that does not say; negative for all. */
} Worker;

json_object *worker_sparsify(const Worker *worker);
/* For a job that is done. */
json_object *worker_time(const Worker *worker);

#endif
