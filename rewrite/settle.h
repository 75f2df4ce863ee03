/* What happens between two rewrites and is no rule: inference, folding, merging identical nodes and
 * removing dead ones. It follows the model's journal, so it costs what the change touches. */
#ifndef OW_REWRITE_SETTLE_H
#define OW_REWRITE_SETTLE_H

#include "rewrite/fold.h"
#include "rewrite/queue.h"

typedef struct OwSettler OwSettler;

/* Told of each node that has settled after a change: to its inputs or their types if `altered`, and
 * else only to its readers. */
typedef void (*OwSettledFunc)(OwNode *node, bool altered, void *data);

/* `model` is in order and has a journal; all its nodes wait to be settled. With `simplify` false,
 * nodes are only inferred and, once dead, removed. */
OwSettler *ow_settler_new(OwModel *model, OwFolder *folder, bool simplify, OwSettledFunc settled,
                          void *data);
void ow_settler_free(OwSettler *settler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwSettler, ow_settler_free)

/* Settles what is in the journal, and all that follows from it. New nodes start at `position`. */
bool ow_settler_run(OwSettler *settler, uint32_t position, OwError **error);

/* Whether its shape function accepts a settled node. One in a nested graph need not. */
bool ow_settler_node_fits(const OwSettler *settler, const OwNode *node);
/* Where a settled node stands in an order in which none precedes a node that it depends on. */
uint32_t ow_settler_get_position(const OwSettler *settler, const OwNode *node);

#endif
