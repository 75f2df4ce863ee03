/* Telling whether a file is as it was: by its stamp, which is quick, or else by its content. */
#ifndef OW_TOOLS_CLI_BATCH_STAMP_H
#define OW_TOOLS_CLI_BATCH_STAMP_H

#include "../cli.h"

#include <xxhash.h>

/* A stamp or a hash. Two are equal only if they are not empty, which stands for "cannot tell". */
typedef struct Mark {
    char text[96];
} Mark;

bool mark_equals(Mark mark, const char *text);

/* Changes with the content, even where the size and the time of modification are put back. */
Mark stamp_file(const char *path);
/* The same, but first waits until any further change would show in the stamp. */
Mark stamp_file_settled(const char *path);

/* Of a file's content, of the names in a folder, or of the fact that there is no such file. */
Mark hash_file(const char *path);

typedef XXH3_state_t Hash;

Hash *hash_new(void);
void hash_add_text(Hash *hash, const char *text);
/* Frees `hash`. */
Mark hash_finish(Hash *hash);

/* The version, and which build of it this is. */
Mark stamp_tool(void);

#endif
