/* Reading a manifest. A model's keys are the options that `sparsify` takes, from their table. */
#include "manifest.h"

#include <math.h>
#include <string.h>

static void setting_free(void *data)
{
    Setting *setting = data;
    g_strfreev(setting->texts);
    g_free(setting->place);
    g_free(setting);
}

static void entry_free(void *data)
{
    Entry *entry = data;
    g_free(entry->model);
    g_free(entry->place);
    g_ptr_array_unref(entry->settings);
    g_free(entry);
}

Manifest *manifest_new(void)
{
    Manifest *manifest = g_new0(Manifest, 1);
    manifest->defaults = g_ptr_array_new_with_free_func(setting_free);
    manifest->entries = g_ptr_array_new_with_free_func(entry_free);
    return manifest;
}

void manifest_free(Manifest *manifest)
{
    g_free(manifest->output_dir);
    g_ptr_array_unref(manifest->defaults);
    g_ptr_array_unref(manifest->entries);
    g_free(manifest);
}

Entry *manifest_add_entry(Manifest *manifest, const char *model, const char *place)
{
    Entry *entry = g_new(Entry, 1);
    *entry =
        (Entry){g_strdup(model), g_strdup(place), g_ptr_array_new_with_free_func(setting_free)};
    g_ptr_array_add(manifest->entries, entry);
    return entry;
}

/* Settings */

static bool check_texts(const Option *option, char **texts, const char *place, GPtrArray *faults)
{
    g_auto(Options) trial = {0};
    g_autoptr(GError) error = NULL;
    if (!options_store(&trial, option, texts, &error))
        add_fault(faults, place, "%s", error->message);
    return !error;
}

static bool check_sweep(const Option *option, char **texts, const char *place, GPtrArray *faults)
{
    bool valid = *texts != NULL;
    if (!valid)
        add_fault(faults, place, "--%s needs at least one number", option->name);
    for (size_t i = 0; texts[i]; i++) {
        g_autofree char *item = place && texts[1] ? g_strdup_printf("%s[%zu]", place, i) : NULL;
        valid &= check_texts(option, (char *[]){texts[i], NULL}, item ? item : place, faults);
    }
    return valid;
}

static void take_setting(GPtrArray *settings, const Option *option, char **texts, const char *place,
                         GPtrArray *faults)
{
    if (texts &&
        !(option->kind == FRACTION ? check_sweep : check_texts)(option, texts, place, faults)) {
        g_strfreev(texts);
        return;
    }
    Setting *setting = g_new(Setting, 1);
    *setting = (Setting){option, texts, g_strdup(place)};
    g_ptr_array_add(settings, setting);
}

void manifest_add_command_line(Manifest *manifest, const Options *options, GPtrArray *faults)
{
    for (size_t i = 0; option_at(i); i++) {
        char **texts = options->passed[i];
        if (!texts)
            continue;
        texts = option_at(i)->kind == FRACTION
                    ? g_strsplit(texts[g_strv_length(texts) - 1], ",", -1)
                    : g_strdupv(texts);
        take_setting(manifest->defaults, option_at(i), texts, NULL, faults);
    }
}

/* Values */

static const char *describe_value(json_object *value)
{
    switch (json_object_get_type(value)) {
    case json_type_string:
        return "a string";
    case json_type_array:
        return "a list";
    case json_type_object:
        return "an object";
    case json_type_int:
    case json_type_double:
        return "a number";
    default:
        return json_object_to_json_string(value);
    }
}

static bool refuse_value(json_object *value, const char *wanted, const char *place,
                         GPtrArray *faults)
{
    add_fault(faults, place, "must be %s, not %s", wanted, describe_value(value));
    return false;
}

static bool require(json_object *value, json_type type, const char *wanted, const char *place,
                    GPtrArray *faults)
{
    return json_object_is_type(value, type) || refuse_value(value, wanted, place, faults);
}

/* Adds the text that the command line would have for `value`, behind `prefix`. */
static bool read_scalar(const Option *option, json_object *value, const char *prefix,
                        GStrvBuilder *texts, const char *place, GPtrArray *faults)
{
    const bool numeric =
        option->kind == NUMBER || option->kind == FRACTION || option->kind == COUNT;
    const bool is_number =
        json_object_is_type(value, json_type_int) || json_object_is_type(value, json_type_double);
    if (is_number ? !numeric && option->kind != SIZE
                  : numeric || !json_object_is_type(value, json_type_string)) {
        g_autofree char *wanted =
            g_strdup_printf("a string, as in --%s %s", option->name, option->value);
        return refuse_value(value, numeric ? "a number" : wanted, place, faults);
    }
    /* Some programs write every number with a point. */
    const double number = json_object_get_double(value);
    g_autofree char *text = option->kind == COUNT && number == floor(number)
                                ? g_strdup_printf("%.0f", number)
                                : g_strconcat(prefix, json_object_get_string(value), NULL);
    g_strv_builder_add(texts, text);
    return true;
}

static bool read_list(const Option *option, json_object *list, GStrvBuilder *texts,
                      const char *place, GPtrArray *faults)
{
    bool valid = true;
    for (size_t i = 0; i < json_object_array_length(list); i++) {
        g_autofree char *item = g_strdup_printf("%s[%zu]", place, i);
        valid &= read_scalar(option, json_object_array_get_idx(list, i), "", texts, item, faults);
    }
    return valid;
}

static bool read_pairs(const Option *option, json_object *pairs, GStrvBuilder *texts,
                       const char *place, GPtrArray *faults)
{
    bool valid = true;
    json_object_iter pair;
    json_object_object_foreachC(pairs, pair)
    {
        g_autofree char *item = g_strconcat(place, ".", pair.key, NULL);
        g_autofree char *prefix = g_strconcat(pair.key, "=", NULL);
        valid &= read_scalar(option, pair.val, prefix, texts, item, faults);
    }
    return valid;
}

static bool read_texts(const Option *option, json_object *value, GStrvBuilder *texts,
                       const char *place, GPtrArray *faults)
{
    const Kind kind = option->kind;
    if (kind == FLAG)
        return require(value, json_type_boolean, "true or false", place, faults);
    if (kind == PAIRS && json_object_is_type(value, json_type_object))
        return read_pairs(option, value, texts, place, faults);
    if ((kind == TEXTS || kind == PAIRS || kind == NAMES || kind == FRACTION) &&
        json_object_is_type(value, json_type_array))
        return read_list(option, value, texts, place, faults);
    return read_scalar(option, value, "", texts, place, faults);
}

/* null, false and an empty list of strings take a default back. */
static void read_setting(GPtrArray *settings, const Option *option, json_object *value,
                         const char *place, GPtrArray *faults)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (value && !read_texts(option, value, builder, place, faults))
        return;
    char **texts = g_strv_builder_end(builder);
    const bool given = option->kind == FLAG ? json_object_get_boolean(value)
                                            : *texts || (value && option->kind == FRACTION);
    if (!given)
        g_clear_pointer(&texts, g_strfreev);
    take_setting(settings, option, texts, place, faults);
}

static const char *read_path(json_object *value, const char *place, GPtrArray *faults)
{
    if (!require(value, json_type_string, "a path", place, faults))
        return NULL;
    if (*json_object_get_string(value))
        return json_object_get_string(value);
    add_fault(faults, place, "the path is empty");
    return NULL;
}

/* Keys */

static const Option *find_option(const char *name)
{
    for (size_t i = 0; option_at(i); i++) {
        if (option_is_passed(option_at(i), &sparsify_command) &&
            g_str_equal(option_at(i)->name, name))
            return option_at(i);
    }
    return NULL;
}

/* Makes `name` the `*nearest` if less of it and `key` remains without the ends that they share. */
static void consider(const char *key, const char *name, const char **nearest, size_t *least)
{
    const size_t m = strlen(key), n = strlen(name);
    size_t head = 0, tail = 0;
    while (head < MIN(m, n) && key[head] == name[head])
        head++;
    while (head + tail < MIN(m, n) && key[m - 1 - tail] == name[n - 1 - tail])
        tail++;
    const size_t rest = MAX(m, n) - head - tail;
    if (rest < *least && rest <= head + tail) {
        *least = rest;
        *nearest = name;
    }
}

/* `names` are the keys that the object may have besides options. */
static void refuse_key(const char *key, const char *const *names, bool options, const char *place,
                       GPtrArray *faults)
{
    g_autofree char *usual = g_strdelimit(g_ascii_strdown(key + strspn(key, "-"), -1), "_ ", '-');
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (; *names; names++)
        consider(usual, *names, &nearest, &least);
    for (size_t i = 0; options && option_at(i); i++) {
        if (option_is_passed(option_at(i), &sparsify_command))
            consider(usual, option_at(i)->name, &nearest, &least);
    }
    if (!options && least > 0 && find_option(usual))
        add_fault(faults, place, "this is an option of models; move it into \"defaults\"");
    else if (nearest)
        add_fault(faults, place, "unknown key; did you mean \"%s\"?", nearest);
    else if (options)
        add_fault(faults, place, "unknown key; a model has \"model\" and the options of sparsify");
    else
        add_fault(faults, place,
                  "unknown key; a manifest has \"models\", \"defaults\" and \"output-dir\"");
}

/* The caller reads the keys in `others`. */
static void read_settings(GPtrArray *settings, json_object *object, const char *const *others,
                          const char *parent, GPtrArray *faults)
{
    json_object_iter member;
    json_object_object_foreachC(object, member)
    {
        g_autofree char *place = g_strconcat(parent, ".", member.key, NULL);
        const Option *option = find_option(member.key);
        if (option)
            read_setting(settings, option, member.val, place, faults);
        else if (!g_strv_contains(others, member.key))
            refuse_key(member.key, others, true, place, faults);
    }
}

static void read_entry(Manifest *manifest, json_object *value, const char *place, GPtrArray *faults)
{
    if (json_object_is_type(value, json_type_string)) {
        manifest_add_entry(manifest, read_path(value, place, faults), place);
        return;
    }
    if (!require(value, json_type_object, "a path or an object", place, faults))
        return;
    g_autofree char *member = g_strconcat(place, ".model", NULL);
    const char *model = get(value, "model") ? read_path(get(value, "model"), member, faults) : NULL;
    if (!get(value, "model"))
        add_fault(faults, place, "needs the key \"model\", with a path");
    read_settings(manifest_add_entry(manifest, model, place)->settings, value,
                  (const char *const[]){"model", "doc", NULL}, place, faults);
}

static void read_entries(Manifest *manifest, json_object *list, GPtrArray *faults)
{
    if (list && !require(list, json_type_array, "a list", "$.models", faults))
        return;
    const size_t count = list ? json_object_array_length(list) : 0;
    if (count == 0)
        add_fault(faults, "$.models", "the manifest needs a list of at least one model");
    for (size_t i = 0; i < count; i++) {
        g_autofree char *place = g_strdup_printf("$.models[%zu]", i);
        read_entry(manifest, json_object_array_get_idx(list, i), place, faults);
    }
}

Manifest *manifest_parse(const char *data, size_t size, GPtrArray *faults)
{
    static const char *const keys[] = {"models", "defaults", "output-dir", "doc", NULL};
    Manifest *manifest = manifest_new();
    g_autoptr(json_object) root = document_parse(data, size, faults);
    if (!root)
        return manifest;
    json_object_iter member;
    json_object_object_foreachC(root, member)
    {
        g_autofree char *place = g_strconcat("$.", member.key, NULL);
        if (!g_strv_contains(keys, member.key))
            refuse_key(member.key, keys, false, place, faults);
    }
    if (get(root, "output-dir"))
        manifest->output_dir = g_strdup(read_path(get(root, "output-dir"), "$.output-dir", faults));
    json_object *defaults = get(root, "defaults");
    if (defaults && require(defaults, json_type_object, "an object", "$.defaults", faults))
        read_settings(manifest->defaults, defaults, (const char *const[]){"doc", NULL},
                      "$.defaults", faults);
    read_entries(manifest, get(root, "models"), faults);
    return manifest;
}
