/* `backends check`: tries a backend on graphs of every operator and of each of its rules. */
#include "api/backends/patterns.h"
#include "api/backends/trial.h"
#include "backends/loader.h"
#include "runtime/program.h"

typedef struct Round {
    int64_t max_size;
    int attempts;
    int scouts; /* The attempts if the backend has taken part in none of the pattern's so far. */
} Round;

/* The small sizes come first, so that a fault is shown on a case that can be read. The later ones
 * pass the widths of vectors and tiles. */
static const Round rounds[] = {{2, 26, 26}, {4, 78, 52}, {19, 13, 3}, {70, 3, 1}};

typedef struct Check {
    OwCandidate candidate;
    const char *only;
    OwListener listener;
    int64_t cases;
    bool found; /* Some pattern has the name in `only`. */
    OwCounts *operators, *rules;
    json_object *failures;
} Check;

/* An operator, a layer or a rule. Its cases depend on nothing else, so it can be repeated alone. */
typedef struct Subject {
    const char *name;
    guint patterns; /* So far. */
    bool failed;
} Subject;

/* Half of the cases are f32, and the others take turns at all types. */
static OwDice make_dice(const Subject *subject, const Round *round, int attempt)
{
    static const OwDtype dtypes[] = {OW_F64,  OW_I32,  OW_I64, OW_F16, OW_I8,  OW_U8,
                                     OW_BOOL, OW_BF16, OW_I16, OW_U16, OW_U32, OW_U64};
    const uint64_t stream = ow_hash_mix(g_str_hash(subject->name), subject->patterns);
    OwDice dice = ow_dice_new(stream << 32 | (uint64_t)attempt << 8 | (uint64_t)round->max_size,
                              round->max_size);
    dice.dtype = attempt % 2 ? dtypes[attempt / 2 % G_N_ELEMENTS(dtypes)] : OW_F32;
    dice.nonfinite = ow_draw_one_in(&dice, 3);
    return dice;
}

static OwRuleCase *make_case(const Check *check, const OwRule *pattern, int attempt, OwDice *dice)
{
    const size_t index = (size_t)attempt / 2 % (pattern->n_examples + 1);
    const OwExample *example = index < pattern->n_examples ? &pattern->examples[index] : NULL;
    if (example && example->graph)
        return ow_rule_case_new_from_graph(check->candidate.rules, example, dice, NULL);
    return ow_rule_case_generate(pattern, example, dice, NULL);
}

static void add_names(json_object *row, const char *key, const GPtrArray *names)
{
    json_object *list = ow_json_add_array(row, key);
    for (guint i = 0; i < names->len; i++)
        ow_json_add_text(list, NULL, names->pdata[i]);
}

static void record(Check *check, const char *name, const OwFinding *finding)
{
    check->cases += finding->operators->len || finding->rules->len || finding->reason;
    for (guint i = 0; i < finding->operators->len; i++)
        ow_counts_add(check->operators, finding->operators->pdata[i]);
    for (guint i = 0; i < finding->rules->len; i++)
        ow_counts_add(check->rules, finding->rules->pdata[i]);
    if (!finding->reason)
        return;
    json_object *row = ow_json_add_object(check->failures, NULL);
    ow_json_add_text(row, "name", name);
    add_names(row, "operators", finding->operators);
    add_names(row, "rules", finding->rules);
    ow_json_add_text(row, "reason", finding->reason);
    ow_json_add_text(row, "graph", finding->graph);
}

/* False at the first failure. */
static bool try_pattern(Check *check, const Subject *subject, const OwRule *pattern)
{
    /* Formats and index widths multiply the forms of a sparse operator. */
    const int factor = g_str_has_prefix(pattern->root_op, "sparse.") ? 3 : 1;
    const int64_t before = check->cases;
    for (const Round *round = rounds; round < rounds + G_N_ELEMENTS(rounds); round++) {
        for (int attempt = 0; attempt < round->attempts * factor; attempt++) {
            if (attempt >= round->scouts && check->cases == before)
                break;
            OwDice dice = make_dice(subject, round, attempt);
            dice.nonfinite &= !pattern->assumes_finite;
            g_autoptr(OwRuleCase) test = make_case(check, pattern, attempt, &dice);
            if (!test)
                continue;
            g_auto(OwFinding) finding = ow_candidate_try(&check->candidate, test, &dice);
            record(check, subject->name, &finding);
            if (finding.reason)
                return false;
        }
    }
    return true;
}

static bool try_patterns(Check *check, const OwRuleSet *set, OwError **error)
{
    const GPtrArray *all = ow_rule_set_get_rules(set);
    Subject subject = {"", 0, false};
    for (guint i = 0; i < all->len; i++) {
        const OwRule *pattern = all->pdata[i];
        const char *name = set == check->candidate.rules ? pattern->name : pattern->doc;
        if (check->only && !g_str_equal(check->only, name))
            continue;
        check->found = true;
        if (!g_str_equal(name, subject.name))
            subject = (Subject){name, 0, false};
        if (!subject.patterns++ && !ow_listener_begin_pass(&check->listener, name, error))
            return false;
        subject.failed = subject.failed || !try_pattern(check, &subject, pattern);
    }
    return true;
}

/* The backend's own operators and rules that no case reached. */
static void add_unchecked(const Check *check, json_object *result)
{
    json_object *operators = ow_json_add_array(result, "unchecked_operators");
    json_object *rules = ow_json_add_array(result, "unchecked_rules");
    if (check->only)
        return;
    for (const OwOperator *op = check->candidate.backend->ops; op && op->name; op++)
        if (!g_tree_lookup(check->operators, op->name))
            ow_json_add_text(operators, NULL, op->name);
    const OwRuleSet *set = check->candidate.rules;
    const GPtrArray *all = ow_rule_set_get_rules(set);
    for (size_t i = 0; i < all->len; i += ow_rule_set_count_variants(set, i))
        if (!g_tree_lookup(check->rules, ((const OwRule *)all->pdata[i])->name))
            ow_json_add_text(rules, NULL, ((const OwRule *)all->pdata[i])->name);
}

static char *describe(const Check *check, OwError **error)
{
    const char *name = check->candidate.backend->name;
    if (!check->found) {
        g_set_error(error, OW_ERROR, OW_ERROR_ARGUMENT,
                    "'%s' is no operator with a kernel, no layer, and no rule of backend '%s'",
                    check->only, name);
        return NULL;
    }
    if (!check->cases) {
        g_set_error(error, OW_ERROR, OW_ERROR_UNSUPPORTED,
                    "backend '%s' takes part in none of the cases, so nothing was checked", name);
        return NULL;
    }
    g_autoptr(json_object) result = json_object_new_object();
    ow_json_add_text(result, "backend", name);
    ow_json_add_int(result, "cases", check->cases);
    ow_json_add_counts(result, "operators", check->operators);
    ow_json_add_counts(result, "rules", check->rules);
    add_unchecked(check, result);
    ow_json_take(result, "failures", json_object_get(check->failures));
    return ow_json_to_string(result);
}

static const OwBackend *choose_backend(const OwBackendCheckOptions *options, OwError **error)
{
    if (!options->backend == !options->own_backend) {
        g_set_error(error, OW_ERROR, OW_ERROR_ARGUMENT, "set one of `backend` and `own_backend`");
        return NULL;
    }
    if (options->backend)
        return ow_backend_load(options->backend, error);
    return ow_backend_validate(options->own_backend, error) ? options->own_backend : NULL;
}

char *ow_backend_check(const OwBackendCheckOptions *given, OwError **error)
{
    OwBackendCheckOptions options;
    const OwBackend *backend = ow_options_copy(&options, given, sizeof options, error)
                                   ? choose_backend(&options, error)
                                   : NULL;
    if (!backend)
        return NULL;
    g_autoptr(OwRuleSet) rules = ow_rule_set_new_for_backend(backend, error);
    if (!rules) {
        g_prefix_error(error, "backend '%s': ", backend->name);
        return NULL;
    }
    g_autoptr(OwRuleSet) patterns = ow_patterns_new(error);
    if (!patterns)
        return NULL;
    g_autoptr(OwCounts) operators = ow_counts_new();
    g_autoptr(OwCounts) fired = ow_counts_new();
    g_autoptr(json_object) failures = json_object_new_array();
    Check check = {
        .candidate = {backend, rules, ow_threads_new(OW_CANDIDATE_THREADS)},
        .only = options.only,
        .listener = {options.observer, options.observer_data},
        .operators = operators,
        .rules = fired,
        .failures = failures,
    };
    const bool finished =
        try_patterns(&check, patterns, error) && try_patterns(&check, rules, error);
    ow_threads_free(check.candidate.threads);
    return finished ? describe(&check, error) : NULL;
}
