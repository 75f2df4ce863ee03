/* Trying values on a model that leaves everything open, so that the library judges them. */
#include "probe.h"

#include <openwork/prune.h>
#include <openwork/rules.h>
#include <string.h>

static OwModel *load_blank(OwModelOptions options, GError **error)
{
    static const char text[] = "graph(NAME: dense<?>[*]) { return NAME }";
    options.version = OW_OPTIONS_VERSION;
    return ow_model_new_from_memory(text, strlen(text), &options, error);
}

static void try_shape(const char *const *pairs, OwRuleSet *rules, GError **error)
{
    ow_model_free(load_blank((OwModelOptions){.rules = rules, .shapes = pairs}, error));
}

static void try_dtype(const char *const *pairs, OwRuleSet *rules, GError **error)
{
    ow_model_free(load_blank((OwModelOptions){.rules = rules, .dtypes = pairs}, error));
}

static void try_format(const char *const *pairs, OwRuleSet *rules, GError **error)
{
    g_autoptr(OwModel) model = load_blank((OwModelOptions){.rules = rules}, NULL);
    const OwSparsifyOptions options = {.version = OW_OPTIONS_VERSION, .arguments = pairs};
    ow_model_free(model ? ow_model_sparsify(model, &options, NULL, error) : NULL);
}

static GError *prune_blank(const char *pattern, OwRuleSet *rules)
{
    g_autoptr(OwModel) model = load_blank((OwModelOptions){.rules = rules}, NULL);
    g_autoptr(OwModel) pruned = NULL;
    const OwPruneOptions options = {
        .version = OW_OPTIONS_VERSION, .pattern = pattern, .max_drift = 1};
    GError *error = NULL;
    if (model)
        ow_model_prune(model, &options, &pruned, NULL, &error);
    return error;
}

/* Without weights it fails in any case. The pattern is at fault if it fails in another way. */
static void try_pattern(const char *const *pairs, OwRuleSet *rules, GError **error)
{
    g_autoptr(GError) usual = prune_blank(NULL, rules);
    g_autoptr(GError) found = prune_blank(strchr(*pairs, '=') + 1, rules);
    if (found && usual && !g_str_equal(found->message, usual->message))
        *error = g_steal_pointer(&found);
}

typedef void (*Trial)(const char *const *pairs, OwRuleSet *rules, GError **error);

static Trial find_trial(const Option *option)
{
    static const struct {
        const char *option;
        Trial trial;
    } trials[] = {{"shape", try_shape},
                  {"dtype", try_dtype},
                  {"arg", try_format},
                  {"args", try_format},
                  {"pattern", try_pattern}};
    for (size_t i = 0; i < G_N_ELEMENTS(trials); i++) {
        if (g_str_equal(option->name, trials[i].option))
            return trials[i].trial;
    }
    return NULL;
}

typedef struct Probe {
    OwRuleSet *rules;     /* NULL until a trial needs them. */
    GHashTable *accepted; /* Of an option's name and a value, joined. */
    GPtrArray *faults;
} Probe;

/* `input` is what a message calls the blank model's input, or NULL if the value concerns none. */
static void probe_value(Probe *probe, const Setting *setting, Trial trial, const char *input,
                        const char *value)
{
    g_autofree char *key = g_strconcat(setting->option->name, "=", value, NULL);
    if (g_hash_table_contains(probe->accepted, key))
        return;
    if (!probe->rules)
        probe->rules = ow_rule_set_new_shipped(NULL);
    g_autofree char *pair = g_strconcat("NAME=", value, NULL);
    g_autoptr(GError) error = NULL;
    trial((const char *const[]){pair, NULL}, probe->rules, &error);
    if (!error) {
        g_hash_table_add(probe->accepted, g_steal_pointer(&key));
        return;
    }
    g_autoptr(GString) message = g_string_new(error->message);
    if (input)
        g_string_replace(message, "NAME", input, 1);
    add_fault(probe->faults, setting->place, "%s", message->str);
}

static void probe_text(Probe *probe, const Setting *setting, Trial trial, const char *text)
{
    if (setting->option->kind == PAIRS) {
        const char *equals = strrchr(text, '=');
        g_autofree char *input = g_strndup(text, equals - text);
        probe_value(probe, setting, trial, input, equals + 1);
    } else if (setting->option->kind == NAMES) {
        g_auto(GStrv) values = g_strsplit(text, ",", -1);
        for (size_t i = 0; values[i]; i++) {
            g_autofree char *input = g_strdup_printf("%zu", i);
            probe_value(probe, setting, trial, input, values[i]);
        }
    } else {
        probe_value(probe, setting, trial, NULL, text);
    }
}

static void probe_settings(Probe *probe, const GPtrArray *settings)
{
    for (size_t i = 0; i < settings->len; i++) {
        const Setting *setting = settings->pdata[i];
        const Trial trial = find_trial(setting->option);
        for (char **text = setting->texts; trial && text && *text; text++)
            probe_text(probe, setting, trial, *text);
    }
}

void probe_manifest(const Manifest *manifest, GPtrArray *faults)
{
    g_autoptr(GHashTable) accepted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Probe probe = {NULL, accepted, faults};
    probe_settings(&probe, manifest->defaults);
    for (size_t i = 0; i < manifest->entries->len; i++)
        probe_settings(&probe, ((const Entry *)manifest->entries->pdata[i])->settings);
    ow_rule_set_unref(probe.rules);
}
