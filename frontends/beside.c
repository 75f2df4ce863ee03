/* Reading the other files that a model brings. */
#include "frontends/beside.h"

#include <stdlib.h>
#include <string.h>

static bool is_under(const char *path, const char *folder)
{
    const size_t length = strlen(folder);
    return length > 0 && g_str_has_prefix(path, folder) &&
           (path[length] == '/' || folder[length - 1] == '/');
}

/* A download cache links the model and its data to files that lie side by side elsewhere, so the
 * folder of the resolved model counts too. */
static bool is_beside_model(const char *resolved, const char *model)
{
    g_autofree char *folder = g_path_get_dirname(model);
    g_autofree char *resolved_folder = realpath(folder, NULL);
    g_autofree char *resolved_model = realpath(model, NULL);
    g_autofree char *target_folder = resolved_model ? g_path_get_dirname(resolved_model) : NULL;
    return (resolved_folder && is_under(resolved, resolved_folder)) ||
           (target_folder && is_under(resolved, target_folder));
}

static bool check_place(const char *model, const char *path, OwError **error)
{
    g_autofree char *resolved = realpath(path, NULL);
    /* A link may lead to what has no path, such as standard input. What is missing, the read tells.
     */
    if (resolved ? !is_beside_model(resolved, model) : g_file_test(path, G_FILE_TEST_EXISTS))
        return ow_fail(error, OW_ERROR_FORMAT,
                       "%s is a link that leads outside the model's folder; copy the file there",
                       path);
    return !resolved || g_file_test(resolved, G_FILE_TEST_IS_REGULAR) ||
           ow_fail(error, OW_ERROR_IO, "%s is not a regular file", path);
}

GBytes *ow_read_beside_model(const OwSource *source, const char *model, const char *path,
                             OwError **error)
{
    if (model && !check_place(model, path, error))
        return NULL;
    ow_source_announce(source, path);
    return ow_read_file(path, error);
}
