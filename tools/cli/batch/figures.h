/* A row of the summary as people read it, in the terminal and on the index page. */
#ifndef OW_TOOLS_CLI_BATCH_FIGURES_H
#define OW_TOOLS_CLI_BATCH_FIGURES_H

#include "../cli.h"

typedef struct Column {
    const char *heading;
    /* Gives "" where the row has no such figure. */
    Figure (*format)(json_object *row);
} Column;

enum { N_COLUMNS = 8 };
extern const Column figure_columns[N_COLUMNS];

/* "3 models: 2 done, 1 failed", from summary_count's object. */
char *describe_counts(json_object *counts);

#endif
