/* A job's row of the summary. Between uses it is kept as text, which takes a tenth of the memory.
 */
#ifndef OW_TOOLS_CLI_BATCH_ROW_H
#define OW_TOOLS_CLI_BATCH_ROW_H

#include "plan.h"

/* From the result of `sparsify`, which ended with `status`. */
json_object *row_new(const Job *job, Status status, json_object *result);
/* `cause` is "error", "crash", "timeout" or "memory". */
json_object *row_new_failed(const Job *job, const char *cause, const char *message);

/* Whether a row from a file has the types that the code relies on. */
bool row_is_valid(json_object *row);
bool row_has_status(json_object *row, const char *status);
/* What there is to say about a row that is not done, or else "". */
const char *row_get_problem(json_object *row);

/* Lasts until `object` changes or ends. */
const char *to_json_line(json_object *object);

#endif
