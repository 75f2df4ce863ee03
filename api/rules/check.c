/* `rules check`: tries each rule on many cases, and reports a verdict for each. */
#include "api/rules/case.h"
#include "ir/text.h"

#include <openwork/rules.h>

enum {
    MAX_SIZE = 4,
    CASES_PER_RULE = 300,   /* On which it fires. Its variants share them, */
    CASES_PER_VARIANT = 30, /* but get at least so many. */
    USERS_FACTOR = 4,       /* A user has few rules, and has not yet tested them in other ways. */
    ATTEMPTS_PER_CASE = 12,
    MIN_ATTEMPTS = 1500, /* Before a variant that has not fired is given up. */
    LOOP_CASES = 10,     /* So many cases also go through the whole phase. */
    SHRINK_ATTEMPTS = 2000,
};

typedef enum Verdict { PASSED, FAILED, UNCHECKED, EXCLUDED, N_VERDICTS } Verdict;

static const char *const verdict_names[] = {"passed", "failed", "unchecked", "excluded"};

/* The check of one variant of a rule. */
typedef struct Check {
    OwRuleSet *rules;
    const OwRule *rule;
    bool *examples_fired; /* Shared by the rule's variants. */
    int agreed, declined;
    char *obstacle;    /* Why the most promising case could not be used. */
    bool obstacle_ran; /* The rule fired on that one. */
    OwRuleCase *counterexample;
    OwError *endless; /* Why the whole phase fails on the counterexample, if that is its fault. */
    Verdict verdict;
} Check;

/* Where a rule has examples, they take turns with a case that has none. */
static const OwExample *choose_example(const OwRule *rule, int attempt)
{
    const size_t index = (size_t)attempt % (rule->n_examples + !rule->native);
    return index < rule->n_examples ? &rule->examples[index] : NULL;
}

static OwDice make_dice(const Check *check, int attempt, int64_t max_size)
{
    OwDice dice = ow_dice_new((uint64_t)attempt << 8 | (uint64_t)max_size, max_size);
    dice.nonfinite &= !check->rule->assumes_finite;
    return dice;
}

static OwRuleCase *make_case(const Check *check, const OwExample *example, OwDice dice,
                             OwError **error)
{
    if (example && example->graph)
        return ow_rule_case_new_from_graph(check->rules, example, &dice, error);
    return ow_rule_case_generate(check->rule, example, &dice, error);
}

static void note_obstacle(Check *check, const char *reason, bool ran)
{
    if (check->obstacle && check->obstacle_ran >= ran)
        return;
    g_free(check->obstacle);
    check->obstacle = g_strdup(reason);
    check->obstacle_ran = ran;
}

static void try_case(Check *check, int attempt)
{
    const OwExample *example = choose_example(check->rule, attempt);
    /* One that spells its results out is the same case every time. */
    if (example && example->expected && check->agreed && (size_t)attempt > check->rule->n_examples)
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(OwRuleCase) test =
        make_case(check, example, make_dice(check, attempt, MAX_SIZE), &error);
    if (!test) {
        note_obstacle(check, error->message, false);
        return;
    }
    g_auto(OwTrial) trial = ow_rule_case_try(test, check->rules, check->rule);
    if (trial.outcome == OW_TRIAL_INVALID)
        note_obstacle(check, trial.reason, true);
    check->declined += trial.outcome == OW_TRIAL_DECLINED;
    check->agreed += trial.outcome == OW_TRIAL_AGREES;
    if (example && trial.outcome >= OW_TRIAL_AGREES)
        check->examples_fired[example - check->rule->examples] = true;
    const bool early = trial.outcome == OW_TRIAL_AGREES && check->agreed <= LOOP_CASES;
    if (trial.outcome == OW_TRIAL_DIFFERS ||
        (early && !ow_rule_case_finishes(test, check->rules, check->rule, &check->endless)))
        check->counterexample = g_steal_pointer(&test);
}

/* Sizes cannot change in a finished graph, so this draws new ones under tighter limits. Most of
 * them lean the same way as the attempt that failed. */
static void shrink(Check *check, int failed)
{
    for (int attempt = 0; attempt < SHRINK_ATTEMPTS; attempt++) {
        const OwDice fresh = make_dice(check, attempt, 1 + attempt * MAX_SIZE / SHRINK_ATTEMPTS);
        OwDice similar = make_dice(check, failed, MAX_SIZE);
        similar.state = fresh.state;
        similar.max_size = fresh.max_size;
        const bool anew = attempt % 3 == 0;
        g_autoptr(OwRuleCase) test =
            make_case(check, choose_example(check->rule, anew ? attempt / 3 : failed),
                      anew ? fresh : similar, NULL);
        if (!test || ow_rule_case_weigh(test) >= ow_rule_case_weigh(check->counterexample))
            continue;
        g_auto(OwTrial) trial = ow_rule_case_try(test, check->rules, check->rule);
        if (trial.outcome == OW_TRIAL_DIFFERS) {
            ow_rule_case_free(check->counterexample);
            check->counterexample = g_steal_pointer(&test);
        }
    }
    ow_rule_case_shrink(check->counterexample, check->rules, check->rule);
}

static Verdict check_variant(Check *check, int cases)
{
    const OwRule *rule = check->rule;
    if (rule->native && !rule->n_examples)
        return UNCHECKED;
    for (int attempt = 0; check->agreed < cases || (size_t)attempt < rule->n_examples; attempt++) {
        if (attempt >= MAX(cases * ATTEMPTS_PER_CASE, check->agreed ? 0 : MIN_ATTEMPTS))
            break;
        try_case(check, attempt);
        if (check->counterexample) {
            if (!check->endless)
                shrink(check, attempt);
            return FAILED;
        }
    }
    if (check->agreed)
        return PASSED;
    /* Conditions may well rule some operators of a whole group out. */
    return rule->grouped && check->declined && !check->obstacle_ran ? EXCLUDED : UNCHECKED;
}

/* Reporting. */

/* `names` is NULL for the inputs. */
static void add_tensors(json_object *parent, const char *key, const GPtrArray *tensors,
                        const OwModel *model, const GPtrArray *names)
{
    json_object *rows = ow_json_add_array(parent, key);
    for (guint i = 0; tensors && i < tensors->len; i++) {
        json_object *row = ow_json_add_object(rows, NULL);
        ow_json_add_text(row, "name", names ? names->pdata[i] : ow_model_input(model, i)->name);
        ow_json_take_text(row, "value", ow_tensor_to_text(tensors->pdata[i], 0));
    }
}

static void describe_failure(json_object *row, const Check *check)
{
    const OwRuleCase *test = check->counterexample;
    const OwModel *model = test->model;
    g_auto(OwTrial) trial = ow_rule_case_try(test, check->rules, check->rule);
    ow_json_add_text(row, "reason", check->endless ? check->endless->message : trial.reason);
    json_object *example = ow_json_add_object(row, "counterexample");
    ow_json_take_text(example, "before", ow_model_to_text_full(model, OW_TEXT_NO_NODE_NAMES, NULL));
    if (trial.rewritten)
        ow_json_take_text(example, "after",
                          ow_model_to_text_full(trial.rewritten, OW_TEXT_NO_NODE_NAMES, NULL));
    if (check->endless)
        return;
    add_tensors(example, "inputs", test->inputs, model, NULL);
    add_tensors(example, "expected", trial.expected, model, model->output_names);
    add_tensors(example, "actual", trial.actual, model, model->output_names);
}

static char *explain_unchecked(const Check *check)
{
    if (check->obstacle_ran)
        return g_strdup(check->obstacle);
    if (check->declined)
        return g_strdup_printf("it fired on none of %d generated graphs; add an example",
                               check->declined);
    if (check->obstacle)
        return g_strdup_printf("no case could be built (%s); add an example, with what it should "
                               "give if there is no kernel",
                               check->obstacle);
    return g_strdup("it is written in C, and has no example");
}

static void describe_check(json_object *row, const Check *check)
{
    const OwRule *rule = check->rule;
    ow_json_add_text(row, "name", rule->name);
    ow_json_add_text(row, "variant", rule->variant);
    ow_json_add_text(row, "file", rule->native ? NULL : rule->file);
    ow_json_add_int(row, "line", rule->line);
    ow_json_add_text(row, "verdict", verdict_names[check->verdict]);
    ow_json_add_int(row, "cases", check->agreed);
    if (check->verdict == FAILED)
        describe_failure(row, check);
    else if (check->verdict == UNCHECKED)
        ow_json_take_text(row, "reason", explain_unchecked(check));
}

/* An example that is never used proves nothing, though its author believes that it does. */
static void require_examples(Check *check)
{
    for (size_t i = 0; i < check->rule->n_examples; i++) {
        if (check->examples_fired[i])
            continue;
        g_autoptr(GError) error = NULL;
        g_autoptr(OwRuleCase) test =
            make_case(check, &check->rule->examples[i], make_dice(check, 0, MAX_SIZE), &error);
        g_auto(OwTrial) trial =
            test ? ow_rule_case_try(test, check->rules, check->rule) : (OwTrial){0};
        g_free(check->obstacle);
        check->obstacle = g_strdup_printf("example %zu is of no use: %s", i + 1,
                                          error          ? error->message
                                          : trial.reason ? trial.reason
                                                         : "the rule does not fire on it");
        check->obstacle_ran = true;
        check->verdict = UNCHECKED;
        return;
    }
}

/* Adds a row for each variant, and returns the worst of their verdicts. */
static Verdict check_rule(OwRuleSet *rules, OwRule *const *variants, size_t count,
                          json_object *rows)
{
    const int cases = MAX(CASES_PER_RULE / (int)count, CASES_PER_VARIANT) *
                      (variants[0]->shipped ? 1 : USERS_FACTOR);
    g_autofree bool *examples_fired = g_new0(bool, variants[0]->n_examples + 1);
    g_autofree Check *checks = g_new0(Check, count);
    size_t tally[N_VERDICTS] = {0};
    for (size_t i = 0; i < count; i++) {
        checks[i] = (Check){.rules = rules, .rule = variants[i], .examples_fired = examples_fired};
        checks[i].verdict = check_variant(&checks[i], cases);
        tally[checks[i].verdict]++;
    }
    if (tally[EXCLUDED] == count)
        checks[0].verdict = UNCHECKED;
    if (!tally[FAILED])
        require_examples(&checks[0]);
    for (size_t i = 0; i < count; i++) {
        describe_check(ow_json_add_object(rows, NULL), &checks[i]);
        g_free(checks[i].obstacle);
        g_clear_error(&checks[i].endless);
        ow_rule_case_free(checks[i].counterexample);
    }
    return tally[FAILED]                                        ? FAILED
           : tally[UNCHECKED] || checks[0].verdict == UNCHECKED ? UNCHECKED
                                                                : PASSED;
}

static bool is_selected(const OwRule *rule, bool shipped)
{
    return !rule->disabled && rule->shipped == shipped &&
           (!shipped || rule->phase == OW_PHASE_SIMPLIFY || rule->phase == OW_PHASE_SPARSIFY);
}

char *ow_rule_set_check(OwRuleSet *rules, const OwRuleCheckOptions *given, OwError **error)
{
    OwRuleCheckOptions options;
    if (!ow_options_copy(&options, given, sizeof options, error))
        return NULL;
    const OwListener listener = {options.observer, options.observer_data};
    const GPtrArray *all = ow_rule_set_get_rules(rules);
    g_autoptr(json_object) result = json_object_new_object();
    json_object *rows = ow_json_add_array(result, "rules");
    int64_t tally[N_VERDICTS] = {0};
    for (size_t first = 0, count; first < all->len; first += count) {
        count = ow_rule_set_count_variants(rules, first);
        OwRule *const *variants = (OwRule **)all->pdata + first;
        if (!is_selected(variants[0], options.shipped))
            continue;
        if (!ow_listener_begin_pass(&listener, variants[0]->name, error))
            return NULL;
        tally[check_rule(rules, variants, count, rows)]++;
    }
    for (Verdict verdict = PASSED; verdict <= UNCHECKED; verdict++)
        ow_json_add_int(result, verdict_names[verdict], tally[verdict]);
    return ow_json_to_string(result);
}
