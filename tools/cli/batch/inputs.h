/* The files that a batch is told to read. None may lie in the output folder itself, which is the
 * only one that it writes to: that is how no input is overwritten. */
#ifndef OW_TOOLS_CLI_BATCH_INPUTS_H
#define OW_TOOLS_CLI_BATCH_INPUTS_H

#include "manifest.h"

/* The file or folder that `text`, a value of `option`, names, or else NULL. */
char *input_named_by(const Option *option, const char *text);
/* Makes the relative paths of the settings start at `folder`. */
void inputs_anchor(GPtrArray *settings, const char *folder);

bool is_same_file(const char *a, const char *b);
/* Fails if `path`, or what it links to, is `output_dir` or an entry of it. */
bool input_check_apart(const char *path, const char *output_dir, GError **error);

typedef struct Inputs {
    const char *output_dir;
    GPtrArray *faults;
} Inputs;

/* These add a fault for each file that is missing or not apart. */
void inputs_check_settings(const Inputs *inputs, const GPtrArray *settings);
bool inputs_check_apart(const Inputs *inputs, const char *path, const char *place);
/* A missing model of the command line is no fault: it fails, and the others finish. */
bool inputs_check_model(const Inputs *inputs, const Entry *entry);

#endif
