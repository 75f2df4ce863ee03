/* The rule files of this folder, compiled into the library. */
#ifndef OW_RULES_SHIPPED_H
#define OW_RULES_SHIPPED_H

#include <openwork/backend.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sorted by name, which is the path under rules/. A NULL name ends the table. */
extern const OwRuleText ow_shipped_rules[];
/* Those under cpu/, for that backend's descriptor. */
extern const OwRuleText ow_shipped_cpu_rules[];

#ifdef __cplusplus
}
#endif

#endif
