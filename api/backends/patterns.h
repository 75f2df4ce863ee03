/* What `backends check` draws its graphs from. */
#ifndef OW_API_BACKENDS_PATTERNS_H
#define OW_API_BACKENDS_PATTERNS_H

#include "rewrite/rule.h"

G_BEGIN_DECLS

/* Rules of which only the patterns count: those of each operator that needs a kernel, and then
 * of the layers that backends tend to fuse. A rule's `doc` names its operator or layer. */
OwRuleSet *ow_patterns_new(OwError **error);

G_END_DECLS

#endif
