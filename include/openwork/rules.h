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

/* The same for the text of one file, which errors and reports call `name`. */
OW_API bool ow_rule_set_add_text(OwRuleSet *rules, const char *name, const char *text,
                                 OwError **error);

/* Turns off every rule of that name, also one that is added later. It is an error if neither the
 * set nor the shipped import files have one. */
OW_API bool ow_rule_set_disable(OwRuleSet *rules, const char *name, OwError **error);

/* As JSON: each rule with its phase, priority, place and description. */
OW_API char *ow_rule_set_describe(const OwRuleSet *rules);

/* As JSON: those of the added rules that can never fire, each with the place and the cause. */
OW_API char *ow_rule_set_lint(const OwRuleSet *rules);

typedef struct OwRuleCheckOptions {
    uint32_t version;
    bool shipped; /* Check the shipped simplify and sparsify rules, and not the added ones. */
    OwObserver observer; /* Gets a pass for each rule. */
    void *observer_data;
} OwRuleCheckOptions;

/* Runs small random graphs from before and after each added rule on the reference backend. As JSON:
 * which rules passed, which failed and on what input, and which could not be exercised. The same
 * set always gives the same result. */
OW_API char *ow_rule_set_check(OwRuleSet *rules, const OwRuleCheckOptions *options,
                               OwError **error);

/* Like ow_model_sparsify, but without the shipped sparsify rules, to show what the added ones do.
 */
OW_API OwModel *ow_model_apply_rules(const OwModel *model, const OwSparsifyOptions *options,
                                     OwError **error);

/* How the text forms of two models differ, as the hunks of a unified diff; "" if they do not. */
OW_API char *ow_model_diff(const OwModel *before, const OwModel *after);

#ifdef __cplusplus
}
#endif

#endif
