/* Times the rewriter alone: time_rewrite ROUNDS MODEL RULES [MODEL RULES]...
 *
 * Prints, for each pair, the rewrites and the least time in milliseconds. The pairs take turns, so
 * that a noisy machine treats them alike. */
#include "frontends/load.h"

#include <math.h>
#include <stdio.h>

/* A turn's first run finds the caches and the heap as another pair left them. */
enum { RUNS_A_TURN = 3 };

typedef struct Trial {
    OwModel *model;
    OwRuleSet *rules;
    size_t rewrites;
    double least_ms;
} Trial;

static void trial_clear(void *data)
{
    ow_model_free(((Trial *)data)->model);
    ow_rule_set_unref(((Trial *)data)->rules);
}

static bool trial_load(Trial *trial, const char *model, const char *rules, OwError **error)
{
    g_autoptr(OwRuleSet) import = ow_rule_set_new();
    trial->least_ms = (double)INFINITY;
    trial->rules = ow_rule_set_new();
    trial->model = ow_load_file(model, NULL, import, NULL, error);
    return trial->model && ow_rule_set_add_path(trial->rules, rules, error);
}

static bool trial_run(Trial *trial, OwError **error)
{
    const OwRewriteOptions options = {.phase = OW_PHASE_SIMPLIFY};
    g_autoptr(OwModel) copy = ow_model_clone(trial->model);
    const gint64 start = g_get_monotonic_time();
    const bool done = ow_rewrite(copy, trial->rules, &options, &trial->rewrites, error);
    trial->least_ms = fmin(trial->least_ms, (double)(g_get_monotonic_time() - start) / 1000);
    return done;
}

static bool measure(int argc, char **argv, OwError **error)
{
    guint64 rounds = 0;
    if (argc < 4 || argc % 2 != 0 ||
        !g_ascii_string_to_unsigned(argv[1], 10, 1, 1000, &rounds, NULL))
        return ow_fail(error, OW_ERROR_ARGUMENT, "usage: time_rewrite ROUNDS MODEL RULES...");
    g_autoptr(GArray) array = g_array_new(FALSE, TRUE, sizeof(Trial));
    g_array_set_clear_func(array, trial_clear);
    Trial *trials = &g_array_index(g_array_set_size(array, argc / 2 - 1), Trial, 0);
    for (size_t i = 0; i < array->len; i++)
        if (!trial_load(&trials[i], argv[2 * i + 2], argv[2 * i + 3], error))
            return false;
    for (size_t i = 0; i < rounds * array->len * RUNS_A_TURN; i++)
        if (!trial_run(&trials[i / RUNS_A_TURN % array->len], error))
            return false;
    for (size_t i = 0; i < array->len; i++)
        printf("%zu %.3f\n", trials[i].rewrites, trials[i].least_ms);
    return true;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    if (measure(argc, argv, &error))
        return 0;
    fprintf(stderr, "%s\n", error->message);
    return 1;
}
