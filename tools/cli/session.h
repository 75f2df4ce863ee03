/* A model that is ready to run on its samples, for `run` and `bench`. */
#ifndef OW_TOOLS_CLI_SESSION_H
#define OW_TOOLS_CLI_SESSION_H

#include "samples.h"

typedef struct Session {
    const Options *options;
    OwModel *model; /* Sparsified, unless the options say otherwise. */
    OwProgram *program;
    OwRunner *runner;
    GPtrArray *samples;
    double load_ms; /* Loading, sparsifying and compiling, without reading the inputs. */
} Session;

bool session_open(Session *session, const Options *options, GError **error);
void session_clear(Session *session);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_clear)

/* First drops what `outputs` holds, so that the run can reuse that memory. */
bool session_run(Session *session, const Sample *inputs, Sample *outputs, GError **error);
/* Adds to a refusal for lack of memory which sparse values the model makes dense, and why. */
void session_explain_error(const Session *session, GError **error);

double now_ms(void);

#endif
