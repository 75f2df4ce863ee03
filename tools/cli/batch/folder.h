/* The output folder, which the shards of a batch share. Beside the results it has .openwork/, with
 * a lock, a record of each job, and the work folders in which files are until they are whole. */
#ifndef OW_TOOLS_CLI_BATCH_FOLDER_H
#define OW_TOOLS_CLI_BATCH_FOLDER_H

#include "../cli.h"

enum { MAX_SHARDS = 1000000 };

/* Part `index`, counted from 1, of `count`. A whole batch is 1 of 1. */
typedef struct Shard {
    unsigned index, count;
} Shard;

typedef struct Folder {
    char *path;
    char *work; /* This shard's; NULL until folder_open. */
    int lock;   /* Workers inherit it, so it is held until the last of them has died. */
} Folder;

/* For reading only. */
Folder *folder_new(const char *path);
/* Makes the folder, waits until no other process is at the jobs of `shard`, and removes what killed
 * ones left. */
bool folder_open(Folder *folder, Shard shard, GError **error);
void folder_free(Folder *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Folder, folder_free)

/* Waits until the other shards on this machine take no timings, or with `alone` do nothing. */
void folder_take_turn(Folder *folder, bool alone);

char *folder_make_record_path(const Folder *folder, const char *job);
/* Moves the file `name` from `work` into the folder. */
bool folder_publish(const Folder *folder, const char *work, const char *name, GError **error);
/* Whether a batch has written to `path`. */
bool folder_has_state(const char *path);

/* Does not follow links. */
void remove_tree(const char *path);

#endif
