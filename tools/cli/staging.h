/* Several output files that appear together: each is written aside, and all are renamed at last. */
#ifndef OW_TOOLS_CLI_STAGING_H
#define OW_TOOLS_CLI_STAGING_H

#include "cli.h"

typedef struct Staging Staging;

/* For files of `folder`, which must exist. */
Staging *staging_new(const char *folder, GError **error);
/* For the one file `path`, which is checked. Unless `aside` is NULL, sets it as staging_add does.
 */
Staging *staging_new_for_file(const char *path, const char **aside, GError **error);
/* Removes what was not committed. */
void staging_free(Staging *staging);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Staging, staging_free)

/* The path at which to write what becomes the folder's file `name`. */
const char *staging_add(Staging *staging, const char *name);
/* Makes an error about such a path name the file that the user asked for. */
void staging_mend_error(const Staging *staging, GError **error);
/* Refuses what would stop the commit halfway, such as a folder in the place of a file. */
bool staging_check(const Staging *staging, GError **error);
bool staging_commit(Staging *staging, GError **error);

#endif
