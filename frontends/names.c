/* Finding what a user means by a name. */
#include "frontends/names.h"

#include <string.h>

enum { MAX_LISTED = 8 };

static bool is_separator(char c)
{
    return c == ':' || c == '/';
}

static bool is_part_of(const char *wanted, const char *name)
{
    if (!g_str_has_suffix(name, wanted))
        return false;
    const size_t start = strlen(name) - strlen(wanted);
    return start > 0 && is_separator(name[start - 1]);
}

static char *quote_some(const GPtrArray *names)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < MIN(names->len, MAX_LISTED); i++)
        g_string_append_printf(text, "%s'%s'", i ? ", " : "", (const char *)names->pdata[i]);
    if (names->len > MAX_LISTED)
        g_string_append_printf(text, " and %u more", names->len - MAX_LISTED);
    return g_string_free(text, false);
}

static bool fail_unknown(const char *const *names, size_t count, const char *wanted,
                         const char *kind, OwError **error)
{
    g_autoptr(GPtrArray) whole = g_ptr_array_new();
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        if (!names[i])
            continue;
        g_ptr_array_add(whole, (char *)names[i]);
        g_ptr_array_add(candidates, (char *)names[i]);
        const char *last = names[i] + strlen(names[i]);
        while (last > names[i] && !is_separator(last[-1]))
            last--;
        if (last > names[i] && *last)
            g_ptr_array_add(candidates, (char *)last);
    }
    const char *nearest =
        ow_nearest_name(wanted, (const char *const *)candidates->pdata, candidates->len);
    g_autofree char *listed = quote_some(whole);
    if (nearest && whole->len > MAX_LISTED)
        return ow_fail(error, OW_ERROR_ARGUMENT, "no %s is named '%s'; did you mean '%s'?", kind,
                       wanted, nearest);
    if (nearest)
        return ow_fail(error, OW_ERROR_ARGUMENT,
                       "no %s is named '%s'; did you mean '%s'? The names are %s", kind, wanted,
                       nearest, listed);
    return ow_fail(error, OW_ERROR_ARGUMENT, "no %s is named '%s'; %s%s", kind, wanted,
                   whole->len ? "the names are " : "there are none", listed);
}

bool ow_find_name(const char *const *names, size_t count, const char *wanted, const char *kind,
                  size_t *index, OwError **error)
{
    g_autoptr(GPtrArray) fitting = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < count; i++) {
        if (!names[i])
            continue;
        if (g_str_equal(names[i], wanted)) {
            *index = i;
            return true;
        }
        if (is_part_of(wanted, names[i]) && g_hash_table_add(seen, (char *)names[i])) {
            *index = i;
            g_ptr_array_add(fitting, (char *)names[i]);
        }
    }
    if (fitting->len == 0)
        return fail_unknown(names, count, wanted, kind, error);
    g_autofree char *listed = quote_some(fitting);
    return fitting->len == 1 ||
           ow_fail(error, OW_ERROR_ARGUMENT,
                   "'%s' fits more than one %s: %s; give more of the name", wanted, kind, listed);
}

/* Values beside the names that they go by. */
typedef struct Directory {
    GPtrArray *names, *values;
} Directory;

static Directory directory_new(void)
{
    return (Directory){g_ptr_array_new(), g_ptr_array_new()};
}

static void add_values(Directory *directory, OwValue *const *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_ptr_array_add(directory->names, (char *)values[i]->name);
        g_ptr_array_add(directory->values, values[i]);
    }
}

static void add_arguments(Directory *directory, const OwGraph *graph)
{
    add_values(directory, (OwValue *const *)graph->arguments->pdata, graph->arguments->len);
}

static OwValue *take_and_find(Directory directory, const char *wanted, const char *kind,
                              OwError **error)
{
    g_autoptr(GPtrArray) names = directory.names;
    g_autoptr(GPtrArray) values = directory.values;
    size_t index = 0;
    if (!ow_find_name((const char *const *)names->pdata, names->len, wanted, kind, &index, error))
        return NULL;
    return values->pdata[index];
}

OwValue *ow_model_find_input(const OwModel *model, const char *wanted, OwError **error)
{
    Directory directory = directory_new();
    add_arguments(&directory, model->graph);
    return take_and_find(directory, wanted, "input", error);
}

OwValue *ow_model_find_value(const OwModel *model, const char *wanted, bool nested, OwError **error)
{
    Directory directory = directory_new();
    add_arguments(&directory, model->graph);
    for (size_t i = 0; i < model->output_names->len; i++) {
        g_ptr_array_add(directory.names, model->output_names->pdata[i]);
        g_ptr_array_add(directory.values, model->graph->results->in[i]);
    }
    for (const OwNode *node = model->graph->first; node; node = node->next)
        add_values(&directory, node->out, node->n_out);
    g_autoptr(GPtrArray) nodes = nested ? ow_model_list_nodes(model) : g_ptr_array_new();
    for (size_t i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        if (node->graph != model->graph)
            add_values(&directory, node->out, node->n_out);
        for (size_t g = 0; g < node->n_graphs; g++)
            add_arguments(&directory, node->graphs[g]);
    }
    return take_and_find(directory, wanted, "value", error);
}
