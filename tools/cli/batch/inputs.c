/* Finding the files that options name, and keeping them out of the output folder. */
#include "inputs.h"

#include "../samples.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Where in `text` a path starts, or NULL. */
static const char *find_path(const Option *option, const char *text)
{
    if (g_str_equal(option->name, "backend"))
        return strchr(text, '/') || g_str_has_suffix(text, ".so") ? text : NULL;
    if (!option_reads_file(option))
        return NULL;
    if (option->kind == PAIRS)
        g_free(split_pair(text, &text));
    return text;
}

/* A tensor may be FILE#KEY, and the variables of a SavedModel go by the start of their names. */
char *input_named_by(const Option *option, const char *text)
{
    const char *path = find_path(option, text);
    if (!path || g_file_test(path, G_FILE_TEST_EXISTS))
        return g_strdup(path);
    for (const char *mark = strchr(path, '#'); mark; mark = strchr(mark + 1, '#')) {
        g_autofree char *file = g_strndup(path, (size_t)(mark - path));
        if (g_file_test(file, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&file);
    }
    g_autofree char *index = g_strconcat(path, ".index", NULL);
    return g_strdup(g_file_test(index, G_FILE_TEST_EXISTS) ? index : path);
}

void inputs_anchor(GPtrArray *settings, const char *folder)
{
    for (size_t i = 0; i < settings->len; i++) {
        const Setting *setting = settings->pdata[i];
        for (char **text = setting->texts; !setting->place && *text; text++) {
            const char *path = find_path(setting->option, *text);
            if (!path || g_path_is_absolute(path))
                continue;
            g_autofree char *given = *text;
            *text = g_strdup_printf("%.*s%s/%s", (int)(path - given), given, folder, path);
        }
    }
}

bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool is_entry_of(const char *path, const char *folder)
{
    g_autofree char *parent = g_path_get_dirname(path);
    return is_same_file(parent, folder);
}

bool input_check_apart(const char *path, const char *output_dir, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return !is_same_file(path, output_dir) ||
               fail(error, STATUS_FAILED,
                    "%s is both an input and the output folder; choose another --output-dir", path);
    g_autofree char *target = realpath(path, NULL);
    return !target || !(is_entry_of(path, output_dir) || is_entry_of(target, output_dir)) ||
           fail(error, STATUS_FAILED,
                "%s lies in the output folder, where it could be overwritten; choose another "
                "--output-dir",
                path);
}

bool inputs_check_apart(const Inputs *inputs, const char *path, const char *place)
{
    g_autoptr(GError) error = NULL;
    if (inputs->output_dir && !input_check_apart(path, inputs->output_dir, &error))
        add_fault(inputs->faults, place, "%s", error->message);
    return !error;
}

static bool check_input(const Inputs *inputs, const char *path, const char *place)
{
    if (access(path, R_OK) == 0)
        return inputs_check_apart(inputs, path, place);
    add_fault(inputs->faults, place, "%s: cannot read: %s%s", path, g_strerror(errno),
              place && !g_path_is_absolute(path) ? "; paths start at the manifest's folder" : "");
    return false;
}

void inputs_check_settings(const Inputs *inputs, const GPtrArray *settings)
{
    for (size_t i = 0; i < settings->len; i++) {
        const Setting *setting = settings->pdata[i];
        for (char **text = setting->texts; text && *text; text++) {
            g_autofree char *path = input_named_by(setting->option, *text);
            if (path)
                check_input(inputs, path, setting->place);
        }
    }
}

bool inputs_check_model(const Inputs *inputs, const Entry *entry)
{
    return (entry->place ? check_input : inputs_check_apart)(inputs, entry->model, entry->place);
}
