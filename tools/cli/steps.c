/* The library's calls that several commands make, as the options ask for them. */
#include "cli.h"

#include <float.h>
#include <glib/gstdio.h>
#include <openwork/rules.h>
#include <string.h>

bool observe(const OwEvent *event, void *options)
{
    const Options *given = options;
    const bool trace = given->trace;
    if (event->kind == OW_EVENT_FILE && given->on_file)
        given->on_file(event->text, given->on_file_data);
    else if (event->kind == OW_EVENT_NOTE)
        warn("note: %s", event->text);
    else if (event->kind == OW_EVENT_REWRITE && trace)
        warn("  %s: %s", event->rule, event->text);
    else if (event->kind == OW_EVENT_PASS && trace)
        warn("%s", event->text);
    else if (event->kind == OW_EVENT_PASS)
        show_progress(event->text);
    return true;
}

OwRuleSet *load_rules(const Options *options, GError **error)
{
    g_autoptr(OwRuleSet) rules = ow_rule_set_new_shipped(error);
    if (!rules)
        return NULL;
    for (char **path = options->rules; path && *path; path++) {
        if (!ow_rule_set_add_path(rules, *path, error))
            return NULL;
    }
    for (char **name = options->disabled_rules; name && *name; name++) {
        if (!ow_rule_set_disable(rules, *name, error))
            return NULL;
    }
    return g_steal_pointer(&rules);
}

OwModelOptions model_options(const Options *options, OwRuleSet *rules)
{
    return (OwModelOptions){
        .version = OW_OPTIONS_VERSION,
        .rules = rules,
        .inputs = (const char *const *)options->cut_inputs,
        .outputs = (const char *const *)options->cut_outputs,
        .shapes = (const char *const *)options->shapes,
        .dtypes = (const char *const *)options->dtypes,
        .weights = options->weights,
        .signature = options->signature,
        .observer = observe,
        .observer_data = (void *)options,
    };
}

OwModel *load_model(const Options *options, const char *path, OwRuleSet *rules, GError **error)
{
    g_autoptr(OwRuleSet) held = rules ? ow_rule_set_ref(rules) : load_rules(options, error);
    if (!held)
        return NULL;
    const OwModelOptions loading = model_options(options, held);
    return ow_model_new_from_file(path, &loading, error);
}

static void note_unused_rules(const OwRuleSet *rules)
{
    g_autoptr(json_object) all = take_json(ow_rule_set_describe(rules));
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < get_length(all, "rules"); i++) {
        json_object *rule = get_item(all, "rules", i);
        if (get_flag(rule, "shipped") || get_flag(rule, "disabled") ||
            g_str_equal(get_text(rule, "phase"), "import"))
            continue;
        if (count++ == 0)
            first = get_text(rule, "name");
    }
    if (count > 0)
        warn("note: only import rules apply here, so '%s'%s left out; use 'openwork rules apply' "
             "or 'openwork sparsify'",
             first, count > 1 ? " and others are" : " is");
}

OwModel *load_as_it_is(const Options *options, const char *path, GError **error)
{
    g_autoptr(OwRuleSet) rules = load_rules(options, error);
    OwModel *model = rules ? load_model(options, path, rules, error) : NULL;
    if (model && options->rules)
        note_unused_rules(rules);
    return model;
}

OwSparsifyOptions sparsify_options(const Options *options)
{
    char **arguments = options->arguments ? options->arguments : options->argument_list;
    return (OwSparsifyOptions){
        .version = OW_OPTIONS_VERSION,
        .arguments = (const char *const *)arguments,
        /* To the library, 0 is the default. */
        .min_sparsity = options->min_sparsity < 0 ? 0 : MAX(options->min_sparsity, DBL_MIN),
        .strict = options->strict,
        .no_densify = options->no_densify,
        .dense_outputs = options->dense_outputs,
        .simplify_only = options->dense,
        .observer = observe,
        .observer_data = (void *)options,
    };
}

OwProgramOptions program_options(const Options *options)
{
    return (OwProgramOptions){
        .version = OW_OPTIONS_VERSION,
        .backend = options->backend,
        .threads = (size_t)MAX(options->threads, 0),
        .max_memory = (uint64_t)MAX(options->max_memory, 0),
        .strict = options->strict,
    };
}

OwSaveOptions save_options(const Options *options)
{
    return (OwSaveOptions){
        .version = OW_OPTIONS_VERSION,
        .dense_weights = options->dense_weights,
        .observer = observe,
        .observer_data = (void *)options,
    };
}

OwModel *load_and_sparsify(const Options *options, OwReport **report, GError **error)
{
    g_autoptr(OwModel) original = load_model(options, options->operands[0], NULL, error);
    const OwSparsifyOptions sparsifying = sparsify_options(options);
    return original ? ow_model_sparsify(original, &sparsifying, report, error) : NULL;
}

void set_written(json_object *result, const char *path)
{
    GStatBuf status;
    set_text(result, "output", path);
    if (path && g_stat(path, &status) == 0)
        set_number(result, "output_bytes", (double)status.st_size);
}

bool save_model(const Options *options, const OwModel *model, const char *path, json_object *result,
                GError **error)
{
    const OwSaveOptions saving = save_options(options);
    show_progress(path ? "save" : NULL);
    if (path && !ow_model_save(model, path, &saving, error))
        return false;
    set_written(result, path);
    return true;
}

bool refuse_model_options(const Options *options, const char *path, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS) &&
        (options->shapes || options->dtypes || options->cut_inputs || options->cut_outputs ||
         options->rules))
        return fail(error, STATUS_FAILED,
                    "%s: --shape, --dtype, --inputs, --outputs and --rules are for models, and "
                    "this is none",
                    path);
    return true;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

char **list_folder(const char *path, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(path, 0, error);
    if (!listing)
        return NULL;
    GPtrArray *names = g_ptr_array_new();
    for (const char *name; (name = g_dir_read_name(listing));) {
        if (*name != '.')
            g_ptr_array_add(names, g_strdup(name));
    }
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_add(names, NULL);
    return (char **)g_ptr_array_free(names, FALSE);
}
