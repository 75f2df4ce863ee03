/* Naming the jobs. Each gets the shortest of several forms of its path that no other has. */
#include "names.h"

#include <string.h>

/* With a sweep's suffix and an extension, that is within the 255 bytes of a file's name. */
enum { MAX_STEM = 128 };

typedef enum Form { STEM, STEM_WITH_EXTENSION, PARENT_AND_STEM, WHOLE_PATH, N_FORMS } Form;

/* Never a path, a hidden file or an option. Of a long text it keeps the end. */
static char *make_safe(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    const char *at = valid;
    while (strlen(at) > MAX_STEM)
        at = g_utf8_next_char(at);
    GString *name = g_string_new(NULL);
    for (at += strspn(at, "./-"); *at; at = g_utf8_next_char(at)) {
        const gunichar c = g_utf8_get_char(at);
        const bool kept = g_unichar_isalnum(c) || g_unichar_ismark(c) || c == '.' || c == '-';
        g_string_append_unichar(name, kept ? c : '_');
    }
    return g_string_free(name->len ? name : g_string_append(name, "model"), FALSE);
}

static char *drop_extension(const char *path)
{
    const char *dot = strrchr(path, '.');
    if (g_str_has_suffix(path, "-symbol.json"))
        return g_strndup(path, strlen(path) - strlen("-symbol.json"));
    return dot && !strchr(dot, '/') ? g_strndup(path, (size_t)(dot - path)) : g_strdup(path);
}

/* Some file systems tell neither cases nor the ways to write an accent apart. */
static char *fold(const char *name)
{
    g_autofree char *folded = g_utf8_casefold(name, -1);
    return g_utf8_normalize(folded, -1, G_NORMALIZE_DEFAULT);
}

static bool claim(GHashTable *taken, const char *name)
{
    return g_hash_table_add(taken, fold(name));
}

static char *text_of(const Job *job, Form form)
{
    if (form == WHOLE_PATH)
        return g_strdup(job->model);
    if (form == STEM_WITH_EXTENSION)
        return g_strdup(job->name);
    g_autofree char *stem = g_file_test(job->model, G_FILE_TEST_IS_DIR) ? g_strdup(job->name)
                                                                        : drop_extension(job->name);
    if (form == STEM || !g_str_has_suffix(job->model, job->name))
        return g_steal_pointer(&stem);
    g_autofree char *folder = g_strndup(job->model, strlen(job->model) - strlen(job->name));
    g_autofree char *parent = g_path_get_basename(folder);
    return g_strconcat(parent, "/", stem, NULL);
}

static char *name_in_form(const Job *job, Form form)
{
    g_autofree char *text = text_of(job, form), *safe = make_safe(text);
    return g_strconcat(safe, job->recipe->suffix, NULL);
}

static void take_name(Job *job, char *name)
{
    g_free(job->name);
    job->name = name;
    job->output = g_strconcat(name, ".", recipe_get_format(job->recipe), NULL);
    if (!job->report)
        job->report = g_strconcat(name, ".html", NULL);
}

/* The name of the file that the option `key` asks for, without its extension. */
static char *chosen_name(const Job *job, const char *key, const char *file, GPtrArray *faults)
{
    g_autofree char *stem = drop_extension(file), *safe = make_safe(stem);
    if (!g_str_equal(stem, safe) || g_str_equal(stem, file))
        add_fault(faults, job->recipe->place,
                  "--%s needs a file's name in --output-dir, of letters, digits, '_', '-' and '.' "
                  "and with an extension, not '%s'",
                  key, file);
    return g_strconcat(safe, job->recipe->suffix, NULL);
}

static void claim_chosen(const Job *job, const char *name, GHashTable *taken, GPtrArray *faults)
{
    if (!claim(taken, name))
        add_fault(faults, job->recipe->place, "the name '%s' is taken; choose another for %s", name,
                  job->model);
}

static void assign_chosen(Job *job, GHashTable *taken, GPtrArray *faults)
{
    const Options *options = &job->recipe->options;
    char *name = options->output ? chosen_name(job, "output", options->output, faults) : NULL;
    if (options->report) {
        g_autofree char *stem = chosen_name(job, "report", options->report, faults);
        job->report = g_strconcat(stem, strrchr(options->report, '.'), NULL);
        if (g_strcmp0(stem, name) != 0)
            claim_chosen(job, stem, taken, faults);
    }
    if (name) {
        claim_chosen(job, name, taken, faults);
        take_name(job, name);
    }
}

/* Where two jobs would have one name neither gets it, so their order does not matter. */
static void assign_form(Plan *plan, Form form, GHashTable *taken)
{
    g_autoptr(GHashTable) owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < plan->jobs->len; i++) {
        Job *job = plan_get_job(plan, i);
        g_autofree char *name = job->output ? NULL : name_in_form(job, form);
        char *key = name ? fold(name) : NULL;
        if (key)
            g_hash_table_replace(owners, key, g_hash_table_contains(owners, key) ? NULL : job);
    }
    GHashTableIter each;
    void *key, *owner;
    for (g_hash_table_iter_init(&each, owners); g_hash_table_iter_next(&each, &key, &owner);) {
        g_hash_table_iter_steal(&each);
        if (g_hash_table_add(taken, key) && owner)
            take_name(owner, name_in_form(owner, form));
    }
}

/* What is left is mostly one model that was listed several times. */
static void assign_numbers(Plan *plan, GHashTable *taken)
{
    g_autoptr(GHashTable) last = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < plan->jobs->len; i++) {
        Job *job = plan_get_job(plan, i);
        if (job->output)
            continue;
        char *stem = name_in_form(job, STEM);
        unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(last, stem));
        while (!job->output) {
            g_autofree char *name = g_strdup_printf("%s-%u", stem, ++number);
            if (claim(taken, name))
                take_name(job, g_steal_pointer(&name));
        }
        g_hash_table_replace(last, stem, GUINT_TO_POINTER(number));
    }
}

void names_assign(Plan *plan, GPtrArray *faults)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    claim(taken, "index");
    for (size_t i = 0; i < plan->jobs->len; i++)
        assign_chosen(plan_get_job(plan, i), taken, faults);
    for (Form form = STEM; form < N_FORMS; form++)
        assign_form(plan, form, taken);
    assign_numbers(plan, taken);
}
