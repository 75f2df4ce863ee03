/* Keeping the sparse operators that a backend refuses out of a model.
 *
 * Rules pass through operators that are gone in the end, as sparse.Sample on the way to SDDMM. So
 * the gate starts open. It closes for the operators that a finished model must not have kept, and
 * the rewriting starts over, at most once for each operator. */
#ifndef OW_REWRITE_GATE_H
#define OW_REWRITE_GATE_H

#include "ir/graph.h"

#include <openwork/backend.h>

G_BEGIN_DECLS

/* A zeroed one lets everything through. */
typedef struct OwGate {
    bool (*supports)(const OwNodeInfo *node);
    void *data;
    bool closed[OW_N_OPS]; /* A node of these operators passes only if it is supported. */
} OwGate;

/* `gate` may be NULL. */
bool ow_gate_bars(const OwGate *gate, const OwNode *node);

/* Closes the gate for the operators of the nodes that the backend refuses, and sets `*again` to
 * whether there were any. Fails if it was closed for all of them: no rewrite has made those. */
bool ow_gate_review(OwGate *gate, const OwModel *model, bool *again, OwError **error);

G_END_DECLS

#endif
