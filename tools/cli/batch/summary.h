/* The summary of a batch or of a shard, and its files. */
#ifndef OW_TOOLS_CLI_BATCH_SUMMARY_H
#define OW_TOOLS_CLI_BATCH_SUMMARY_H

#include "folder.h"

#include <stdio.h>

typedef struct Summary {
    GPtrArray *rows; /* As lines of JSON in valid UTF-8: see row.h. */
    Shard shard;
    char *batch; /* What the shards of one batch have in common. NULL for a whole one. */
} Summary;

Summary *summary_new(Shard shard, const char *batch);
Summary *summary_new_from_file(const char *path, GError **error);
/* Fails unless `paths` are the summaries of all shards of one batch. */
Summary *summary_new_merged(char **paths, GError **error);
void summary_free(Summary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Summary, summary_free)

/* The caller drops the row. */
json_object *summary_parse_row(const Summary *summary, size_t index);
/* How many rows there are of each status, and with regressions. */
json_object *summary_count(const Summary *summary);

/* The name of its JSON file. */
char *summary_make_name(const Summary *summary);
void summary_remove(const Summary *summary, const Folder *folder);
/* Writes that file, and for a whole batch summary.csv and index.html. */
bool summary_save(const Summary *summary, const Folder *folder, GError **error);

/* csv.c and index.c. The caller looks for errors of `file`. */
void summary_write_csv(const Summary *summary, FILE *file);
void summary_write_index(const Summary *summary, FILE *file);

/* baseline.c. Sets each row's "regressions" to how it is worse than that of `baseline`. */
void summary_compare(Summary *summary, const Summary *baseline, double max_slowdown);

#endif
