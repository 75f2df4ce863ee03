/* Sets of rewrite rules, and the tools for their authors. The conventions are openwork.h's, and
 * docs/rules.md gives the language and the keys of each JSON result. */
#ifndef OPENWORK_RULES_H
#define OPENWORK_RULES_H

#include <openwork/openwork.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The simplify and sparsify rules that come with the library, for ow_rule_set_unref. */
OW_API OwRuleSet *ow_rule_set_new_shipped(OwError **error);

/* Adds all of an XML or JSON rule file, or nothing. A folder stands for its .xml and .json files in
 * the order of their names, and those before a broken one stay. The error gives the line and the
 * column of each fault. */
OW_API bool ow_rule_set_add_path(OwRuleSet *rules, const char *path, OwError **error);

/* Turns off every rule of that name. It is an error if there is none. */
OW_API bool ow_rule_set_disable(OwRuleSet *rules, const char *name, OwError **error);

#ifdef __cplusplus
}
#endif

#endif
