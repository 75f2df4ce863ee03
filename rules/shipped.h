/* The rule files of this folder, compiled into the library. */
#ifndef OW_RULES_SHIPPED_H
#define OW_RULES_SHIPPED_H

#include <openwork/backend.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sorted by name, which is the path under rules/. A NULL name ends the table.
 *
 * Each built-in backend has a table of those under NAME/ too, for its descriptor. It declares that
 * itself, as ow_shipped_NAME_rules. */
extern const OwRuleText ow_shipped_rules[];

#ifdef __cplusplus
}
#endif

#endif
