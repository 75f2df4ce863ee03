/* Cases for `rules check`: small graphs that a rule may match, with their inputs. */
#ifndef OW_API_RULES_CASE_H
#define OW_API_RULES_CASE_H

#include "api/common.h"
#include "api/rules/draw.h"

G_BEGIN_DECLS

typedef struct OwRuleCase {
    OwModel *model;
    GPtrArray *inputs;      /* Of OwTensor. */
    const OwExpr *expected; /* The example's, or NULL. */
} OwRuleCase;

OwRuleCase *ow_rule_case_new(OwModel *model);
void ow_rule_case_free(OwRuleCase *test);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwRuleCase, ow_rule_case_free)

/* Builds the rule's pattern from random operands, and from those of `example` unless that is NULL.
 * If they turn out not to fit each other, the result is NULL and the error says why. */
OwRuleCase *ow_rule_case_generate(const OwRule *rule, const OwExample *example, OwDice *dice,
                                  OwError **error);
/* An array of OwTensor: random inputs for `model`, with a random size for each of its symbols. */
GPtrArray *ow_draw_inputs(const OwModel *model, OwDice *dice, OwError **error);
/* Gives the graph of `example` random inputs. */
OwRuleCase *ow_rule_case_new_from_graph(OwRuleSet *rules, const OwExample *example, OwDice *dice,
                                        OwError **error);

typedef enum OwTrialOutcome {
    OW_TRIAL_INVALID,  /* One side cannot run, through no fault of the rule. */
    OW_TRIAL_DECLINED, /* The rule does not fire. */
    OW_TRIAL_AGREES,
    OW_TRIAL_DIFFERS,
} OwTrialOutcome;

/* What became of one case. */
typedef struct OwTrial {
    OwTrialOutcome outcome;
    char *reason;                 /* If it is invalid or differs. */
    OwModel *rewritten;           /* May be NULL, */
    GPtrArray *expected, *actual; /* as may these arrays of OwTensor. */
} OwTrial;

void ow_trial_clear(OwTrial *trial);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OwTrial, ow_trial_clear)

/* Applies `rule` once, and compares what the graph computes before and after. */
OwTrial ow_rule_case_try(const OwRuleCase *test, OwRuleSet *rules, const OwRule *rule);

/* Runs the rule's whole phase, in which it may loop with itself or with others. */
bool ow_rule_case_finishes(const OwRuleCase *test, OwRuleSet *rules, const OwRule *rule,
                           OwError **error);

/* Makes the inputs of a case that differs as plain as they can be while it still does. */
void ow_rule_case_shrink(OwRuleCase *test, OwRuleSet *rules, const OwRule *rule);
/* How much a reader has to take in. */
int64_t ow_rule_case_weigh(const OwRuleCase *test);

G_END_DECLS

#endif
