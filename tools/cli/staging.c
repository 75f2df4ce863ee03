/* Writing several files so that a failure leaves all of them as they were. */
#include "staging.h"

#include "stop.h"

#include <errno.h>
#include <glib/gstdio.h>

struct Staging {
    char *folder, *aside;
    GPtrArray *paths; /* In `aside`. */
};

Staging *staging_new(const char *folder, GError **error)
{
    g_autofree char *aside = g_build_filename(folder, ".openwork-XXXXXX", NULL);
    stop_hold();
    const bool made = g_mkdtemp(aside);
    if (made)
        stop_add_scratch(aside);
    else
        g_set_error(error, CLI_ERROR, STATUS_FAILED, "%s: cannot write there: %s", folder,
                    g_strerror(errno));
    stop_release();
    if (!made)
        return NULL;
    Staging *staging = g_new(Staging, 1);
    *staging = (Staging){g_strdup(folder), g_steal_pointer(&aside),
                         g_ptr_array_new_with_free_func(g_free)};
    return staging;
}

Staging *staging_new_for_file(const char *path, const char **aside, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autoptr(Staging) staging = staging_new(folder, error);
    if (!staging)
        return NULL;
    const char *added = staging_add(staging, name);
    if (aside)
        *aside = added;
    return staging_check(staging, error) ? g_steal_pointer(&staging) : NULL;
}

void staging_free(Staging *staging)
{
    for (size_t i = 0; i < staging->paths->len; i++)
        g_unlink(staging->paths->pdata[i]);
    g_rmdir(staging->aside);
    stop_forget_scratch(staging->aside);
    g_ptr_array_unref(staging->paths);
    g_free(staging->aside);
    g_free(staging->folder);
    g_free(staging);
}

const char *staging_add(Staging *staging, const char *name)
{
    char *path = g_build_filename(staging->aside, name, NULL);
    g_ptr_array_add(staging->paths, path);
    return path;
}

void staging_mend_error(const Staging *staging, GError **error)
{
    GString *message = g_string_new((*error)->message);
    g_string_replace(message, staging->aside, staging->folder, 0);
    g_free((*error)->message);
    (*error)->message = g_string_free(message, FALSE);
}

static char *target_of(const Staging *staging, size_t index)
{
    g_autofree char *name = g_path_get_basename(staging->paths->pdata[index]);
    return g_build_filename(staging->folder, name, NULL);
}

bool staging_check(const Staging *staging, GError **error)
{
    for (size_t i = 0; i < staging->paths->len; i++) {
        g_autofree char *target = target_of(staging, i);
        if (g_file_test(target, G_FILE_TEST_EXISTS) && !g_file_test(target, G_FILE_TEST_IS_REGULAR))
            return fail(error, STATUS_FAILED, "%s: cannot replace what is not a plain file",
                        target);
    }
    return true;
}

static bool rename_all(const Staging *staging, GError **error)
{
    for (size_t i = 0; i < staging->paths->len; i++) {
        g_autofree char *target = target_of(staging, i);
        if (g_rename(staging->paths->pdata[i], target) != 0)
            return fail(error, STATUS_FAILED, "%s: cannot write: %s", target, g_strerror(errno));
    }
    return true;
}

bool staging_commit(Staging *staging, GError **error)
{
    stop_hold();
    const bool committed = staging_check(staging, error) && rename_all(staging, error);
    stop_release();
    return committed;
}
