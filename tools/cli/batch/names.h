/* The names of the jobs, and of their files. */
#ifndef OW_TOOLS_CLI_BATCH_NAMES_H
#define OW_TOOLS_CLI_BATCH_NAMES_H

#include "plan.h"

/* Replaces each job's name, which is the stem of its model, with one that is safe and its own, and
 * sets `output` and `report`. Those that the user chose are faults unless they are so already. */
void names_assign(Plan *plan, GPtrArray *faults);

#endif
