/* From a manifest to jobs: merging the settings, spreading out sweeps and listing folders. */
#include "plan.h"

#include "inputs.h"
#include "names.h"
#include "scan.h"

#include <string.h>

enum { MAX_SWEEP = 1000 };

static void clear_setting(void *setting)
{
    g_strfreev(((Setting *)setting)->texts);
}

static void recipe_free(void *data)
{
    Recipe *recipe = data;
    g_array_unref(recipe->settings);
    g_free(recipe->suffix);
    options_clear(&recipe->options);
    g_free(recipe);
}

static void clear_job(void *data)
{
    Job *job = data;
    g_free(job->model);
    g_free(job->name);
    g_free(job->output);
    g_free(job->report);
    g_free(job->row);
}

void plan_free(Plan *plan)
{
    g_array_unref(plan->jobs);
    g_ptr_array_unref(plan->recipes);
    g_free(plan);
}

static const Setting *find_last(const GPtrArray *settings, const Option *option)
{
    for (size_t i = settings->len; i-- > 0;) {
        if (((const Setting *)settings->pdata[i])->option == option)
            return settings->pdata[i];
    }
    return NULL;
}

static GPtrArray *merge_settings(const Manifest *manifest, const Entry *entry)
{
    GPtrArray *merged = g_ptr_array_new();
    for (size_t i = 0; option_at(i); i++) {
        const Setting *setting = find_last(entry->settings, option_at(i));
        setting = setting ? setting : find_last(manifest->defaults, option_at(i));
        if (setting && setting->texts)
            g_ptr_array_add(merged, (void *)setting);
    }
    return merged;
}

static size_t count_choices(const Setting *setting)
{
    return setting->option->kind == FRACTION ? g_strv_length(setting->texts) : 1;
}

/* The digits of `point` choose one value from each setting that has several. */
static Recipe *recipe_new(const Entry *entry, const GPtrArray *settings, size_t point)
{
    Recipe *recipe = g_new0(Recipe, 1);
    recipe->place = entry->place;
    recipe->settings = g_array_sized_new(FALSE, FALSE, sizeof(Setting), settings->len);
    g_array_set_clear_func(recipe->settings, clear_setting);
    options_init(&recipe->options);
    GString *suffix = g_string_new(NULL);
    for (size_t i = 0; i < settings->len; i++) {
        Setting setting = *(const Setting *)settings->pdata[i];
        const size_t choices = count_choices(&setting);
        char *chosen[] = {setting.texts[point % choices], NULL};
        point /= choices;
        setting.texts = g_strdupv(choices > 1 ? chosen : setting.texts);
        if (choices > 1)
            g_string_append_printf(suffix, "-%s-%g", setting.option->name,
                                   g_ascii_strtod(*chosen, NULL));
        options_store(&recipe->options, setting.option, setting.texts, NULL);
        g_array_append_val(recipe->settings, setting);
    }
    recipe->suffix = g_string_free(suffix, FALSE);
    /* How fast a wrong result is does not matter. */
    recipe->options.check |= recipe->options.bench;
    return recipe;
}

const char *recipe_get_format(const Recipe *recipe)
{
    const Options *options = &recipe->options;
    const char *dot = options->output ? strrchr(options->output, '.') : NULL;
    return dot ? dot + 1 : options->format ? options->format : "ow";
}

static bool check_recipe(const Recipe *recipe, GError **error)
{
    const Options *options = &recipe->options;
    const char *format = recipe_get_format(recipe);
    if (!g_strv_contains((const char *const[]){"ow", "owt", "onnx", "mlir", "dot", NULL}, format))
        return fail(error, STATUS_USAGE, "the format '%s' is none of ow, owt, onnx, mlir and dot",
                    format);
    if (options->bench && !g_str_equal(format, "ow"))
        return fail(error, STATUS_USAGE, "--bench times the result, which needs the format ow");
    if (options->seconds >= 0 && !options->bench)
        return fail(error, STATUS_USAGE, "--seconds serves --bench; add it");
    return options_check(options, error) && sparsify_check_options(options, error);
}

static void add_recipes(Plan *plan, const Manifest *manifest, const Entry *entry, GPtrArray *faults)
{
    g_autoptr(GPtrArray) settings = merge_settings(manifest, entry);
    size_t points = 1;
    for (size_t i = 0; i < settings->len && points <= MAX_SWEEP; i++)
        points *= count_choices(settings->pdata[i]);
    if (points > MAX_SWEEP) {
        add_fault(faults, entry->place, "the sweep has over %d points", MAX_SWEEP);
        return;
    }
    g_autoptr(GError) error = NULL;
    for (size_t point = 0; point < points && !error; point++) {
        Recipe *recipe = recipe_new(entry, settings, point);
        g_ptr_array_add(plan->recipes, recipe);
        if (!check_recipe(recipe, &error))
            add_fault(faults, entry->place, "%s", error->message);
    }
}

/* Whether each rule that is turned off exists. Loading rules is slow, so `verdicts` has the fault,
 * or NULL, for each choice of them so far. A rule file's own faults are left to the workers. */
static void check_disabled_rules(const Recipe *recipe, GHashTable *verdicts, GPtrArray *faults)
{
    const Options *options = &recipe->options;
    if (!options->disabled_rules)
        return;
    g_autofree char *names = g_strjoinv("\n", options->disabled_rules);
    g_autofree char *paths = options->rules ? g_strjoinv("\n", options->rules) : NULL;
    g_autofree char *key = g_strconcat(names, "\n\n", paths, NULL);
    if (!g_hash_table_contains(verdicts, key)) {
        g_autoptr(GError) error = NULL;
        ow_rule_set_unref(load_rules(options, &error));
        const bool unknown = error && ow_error_get_code(error) == OW_ERROR_ARGUMENT;
        g_hash_table_insert(verdicts, g_strdup(key), unknown ? g_strdup(error->message) : NULL);
    }
    const char *fault = g_hash_table_lookup(verdicts, key);
    if (fault)
        add_fault(faults, recipe->place, "%s", fault);
}

typedef struct Adding {
    Plan *plan;
    size_t first_recipe;
    const Inputs *inputs;
    const char *place;
} Adding;

/* The job's name is its stem until names_assign. */
static void add_jobs(const char *model, const char *stem, void *data)
{
    const Adding *adding = data;
    const GPtrArray *recipes = adding->plan->recipes;
    inputs_check_apart(adding->inputs, model, adding->place);
    for (size_t i = adding->first_recipe; i < recipes->len; i++) {
        const Job job = {recipes->pdata[i], g_strdup(model), .name = g_strdup(stem)};
        g_array_append_val(adding->plan->jobs, job);
    }
}

Plan *plan_new(const Manifest *manifest, const char *output_dir, GPtrArray *faults)
{
    Plan *plan = g_new(Plan, 1);
    *plan =
        (Plan){g_ptr_array_new_with_free_func(recipe_free), g_array_new(FALSE, FALSE, sizeof(Job))};
    g_array_set_clear_func(plan->jobs, clear_job);
    const Inputs inputs = {output_dir, faults};
    g_autoptr(GHashTable) verdicts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    inputs_check_settings(&inputs, manifest->defaults);
    for (size_t i = 0; i < manifest->entries->len; i++) {
        const Entry *entry = manifest->entries->pdata[i];
        Adding adding = {plan, plan->recipes->len, &inputs, entry->place};
        inputs_check_settings(&inputs, entry->settings);
        add_recipes(plan, manifest, entry, faults);
        if (plan->recipes->len > adding.first_recipe)
            check_disabled_rules(plan->recipes->pdata[adding.first_recipe], verdicts, faults);
        if (entry->model && inputs_check_model(&inputs, entry) &&
            scan_models(entry->model, output_dir, add_jobs, &adding) == 0)
            add_fault(faults, entry->place, "%s: the folder has no model", entry->model);
    }
    names_assign(plan, faults);
    return plan;
}

static void add_word(json_object *words, const char *option, const char *text)
{
    g_autofree char *word = g_strconcat("--", option, text ? "=" : NULL, text, NULL);
    json_object_array_add(words, json_object_new_string(word));
}

json_object *job_describe(const Job *job)
{
    /* The job has the files' names. A result that came within one limit stands under another. */
    static const char *const left_out[] = {"output", "report", "timeout", "max-memory", NULL};
    json_object *words = json_object_new_array();
    add_word(words, "output", job->output);
    add_word(words, "report", job->report);
    for (size_t i = 0; i < job->recipe->settings->len; i++) {
        const Setting *setting = &g_array_index(job->recipe->settings, Setting, i);
        const char *name = setting->option->name;
        if (g_strv_contains(left_out, name))
            continue;
        if (setting->option->kind == FLAG)
            add_word(words, name, NULL);
        for (char **text = setting->texts; *text; text++)
            add_word(words, name, *text);
    }
    return words;
}
