/* One case of `backends check`: a graph on a backend and on `reference`, with several inputs. */
#ifndef OW_API_BACKENDS_TRIAL_H
#define OW_API_BACKENDS_TRIAL_H

#include "api/rules/case.h"
#include "runtime/threads.h"

G_BEGIN_DECLS

/* What all trials of one backend share. */
typedef struct OwCandidate {
    const OwBackend *backend;
    OwRuleSet *rules; /* The backend's own. */
    OwThreads *threads;
} OwCandidate;

enum { OW_CANDIDATE_THREADS = 3 };

typedef struct OwFinding {
    GPtrArray *operators, *rules; /* The names of those that took part; none if the case is void. */
    char *reason;                 /* NULL unless the backend is wrong. */
    char *graph;                  /* If it is: the text form, with the inputs as defaults. */
} OwFinding;

void ow_finding_clear(OwFinding *finding);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OwFinding, ow_finding_clear)

/* `dice` are those that drew `test`. */
OwFinding ow_candidate_try(const OwCandidate *candidate, const OwRuleCase *test, OwDice *dice);

G_END_DECLS

#endif
