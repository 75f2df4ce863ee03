/* What a finished job read, wrote and found, by which a later batch can skip it. */
#ifndef OW_TOOLS_CLI_BATCH_RECORD_H
#define OW_TOOLS_CLI_BATCH_RECORD_H

#include "folder.h"
#include "plan.h"

/* A record is a JSON object. Its "row" is the job's row of the summary. */
json_object *record_new(const Job *job);
/* Notes how `path` is now, which should be before the job reads it. */
void record_add_input(json_object *record, const char *path);
/* Moves the files of the job from `work` into the folder, and after them the record. */
bool record_commit(json_object *record, const Job *job, const Folder *folder, const char *work,
                   GError **error);

/* The job's record if its results still stand. Else NULL, and `*reason` is a phrase that says why.
 * In an open folder, files that were only touched get their new stamps. */
json_object *record_find(const Job *job, const Folder *folder, char **reason);
/* Replaces the job's record, by way of `work`. */
bool record_save(json_object *record, const Job *job, const Folder *folder, const char *work,
                 GError **error);

#endif
