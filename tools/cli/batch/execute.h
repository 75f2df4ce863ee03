/* Carrying out a plan, or one shard of it. */
#ifndef OW_TOOLS_CLI_BATCH_EXECUTE_H
#define OW_TOOLS_CLI_BATCH_EXECUTE_H

#include "folder.h"
#include "plan.h"

/* The plan's jobs are dealt out to the shards in turn. */
GPtrArray *plan_list_jobs(const Plan *plan, Shard shard);

/* Gives each job its row, in an open folder. Returns how many were skipped. `processes` is negative
 * for one on each core. */
size_t execute_jobs(const GPtrArray *jobs, Folder *folder, int64_t processes);

/* Why the job would run, or NULL if it would be skipped. */
char *explain_job(const Job *job, const Folder *folder);

#endif
