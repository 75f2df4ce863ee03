#include "backends/loader.h"

#include "backends/host.h"
#include "backends/reference/reference.h"
#include "registry.h" /* Written from the declarations in the root's CMakeLists.txt. */

#include <fnmatch.h>
#include <gmodule.h>
#include <string.h>

#define PLUGIN_PREFIX "libopenwork-"
#define PLUGIN_SUFFIX ".so"

#define ADDRESS(id) &ow_##id##_backend,
#define NAME(id) #id,
#define NOTHING(id)

/* clang-format off */
static const OwBackend *const builtins[] = {OW_REGISTRY(ADDRESS, NOTHING) &ow_reference_backend};
static const char *const dropped[] = {OW_REGISTRY(NOTHING, NAME) NULL};
/* clang-format on */

/* Where the plugins are, seen from the shared library, from the installed command, and from the
 * command in the build tree. */
static const char *const plugin_folders[] = {"openwork", OW_PLUGINS_FROM_BINDIR, "lib/openwork"};

const OwBackend *ow_backend_get_builtin(size_t index)
{
    return index < G_N_ELEMENTS(builtins) ? builtins[index] : NULL;
}

bool ow_backend_is_builtin(const OwBackend *backend)
{
    for (size_t i = 0; i < G_N_ELEMENTS(builtins); i++)
        if (backend == builtins[i])
            return true;
    return false;
}

bool ow_backend_validate(const OwBackend *backend, OwError **error)
{
    if (backend->abi != OW_BACKEND_ABI)
        return ow_fail(error, OW_ERROR_UNSUPPORTED,
                       "the backend has ABI version %u, and this openwork has version %d; "
                       "rebuild it against this <openwork/backend.h>",
                       backend->abi, OW_BACKEND_ABI);
    if (!backend->name || !backend->supports || !backend->run)
        return ow_fail(error, OW_ERROR_ARGUMENT, "a backend needs `name`, `supports` and `run`");
    for (const OwOperator *given = backend->ops; given && given->name; given++) {
        g_autofree OwOp *op = ow_op_new_from_operator(given, NULL, error);
        if (!op) {
            g_prefix_error(error, "backend '%s': ", backend->name);
            return false;
        }
    }
    return true;
}

static const OwBackend *query_plugin(GModule *module, OwError **error)
{
    union {
        void *address;
        const OwBackend *(*call)(uint32_t);
    } entry;
    if (!g_module_symbol(module, "ow_backend_get", &entry.address) || !entry.address) {
        g_set_error(error, OW_ERROR, OW_ERROR_FORMAT,
                    "this is not a backend plugin: it does not export ow_backend_get");
        return NULL;
    }
    const OwBackend *backend = entry.call(OW_BACKEND_ABI);
    if (!backend) {
        g_set_error(error, OW_ERROR, OW_ERROR_UNSUPPORTED,
                    "the plugin cannot serve ABI version %d; rebuild it against this "
                    "<openwork/backend.h>",
                    OW_BACKEND_ABI);
        return NULL;
    }
    return ow_backend_validate(backend, error) ? backend : NULL;
}

/* The folder of the library or program that holds this code, or NULL. Unlike dladdr, the kernel
 * gives a path that is absolute and has no links, however the file was named when it was loaded. */
static char *find_own_folder(void)
{
    g_autofree char *maps = NULL;
    if (!g_file_get_contents("/proc/self/maps", &maps, NULL, NULL))
        return NULL;
    const uintptr_t here = (uintptr_t)find_own_folder;
    g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
    for (size_t i = 0; lines[i]; i++) {
        char *rest;
        const uint64_t start = g_ascii_strtoull(lines[i], &rest, 16);
        const char *path = strchr(rest, '/');
        if (path && start <= here && here < g_ascii_strtoull(rest + 1, NULL, 16))
            return g_path_get_dirname(path);
    }
    return NULL;
}

char **ow_backend_list_plugins(void)
{
    g_autofree char *own = find_own_folder();
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, g_free, true);
    for (size_t i = 0; own && i < G_N_ELEMENTS(plugin_folders); i++) {
        g_autofree char *path = g_build_filename(own, plugin_folders[i], NULL);
        g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
        for (const char *file; folder && (file = g_dir_read_name(folder));) {
            if (fnmatch(PLUGIN_PREFIX "?*" PLUGIN_SUFFIX, file, 0) != 0)
                continue;
            g_autofree char *name = g_strndup(file + strlen(PLUGIN_PREFIX),
                                              strlen(file) - strlen(PLUGIN_PREFIX PLUGIN_SUFFIX));
            if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
                g_ptr_array_add(names, g_steal_pointer(&name));
        }
    }
    g_ptr_array_sort(names, ow_compare_strings);
    return (char **)g_ptr_array_free(g_steal_pointer(&names), false);
}

/* Its path in a plugin folder, or else its file name, for the dynamic linker to look for. */
static char *find_plugin(const char *name)
{
    g_autofree char *file = g_strconcat(PLUGIN_PREFIX, name, PLUGIN_SUFFIX, NULL);
    g_autofree char *own = find_own_folder();
    for (size_t i = 0; own && i < G_N_ELEMENTS(plugin_folders); i++) {
        g_autofree char *path = g_build_filename(own, plugin_folders[i], file, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
    }
    return g_steal_pointer(&file);
}

static void refuse_name(const char *name, OwError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(builtins); i++)
        g_string_append_printf(names, "%s, ", builtins[i]->name);
    g_auto(GStrv) plugins = ow_backend_list_plugins();
    for (size_t i = 0; plugins[i]; i++)
        g_string_append_printf(names, "%s, ", plugins[i]);
    g_set_error(error, OW_ERROR, OW_ERROR_ARGUMENT,
                "there is no backend '%s'; give %sor the path of a plugin (%s)", name, names->str,
                g_module_error());
}

static bool check_not_dropped(const char *name, OwError **error)
{
    if (!g_strv_contains(dropped, name))
        return true;
    g_autofree char *option = g_ascii_strup(name, -1);
    return ow_fail(error, OW_ERROR_UNSUPPORTED,
                   "this openwork was built without the %s backend; build it with "
                   "-DOPENWORK_BACKEND_%s=ON, or use %s",
                   name, option, builtins[0]->name);
}

const OwBackend *ow_backend_load(const char *name_or_path, OwError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(builtins); i++)
        if (g_str_equal(name_or_path, builtins[i]->name))
            return builtins[i];
    if (!check_not_dropped(name_or_path, error))
        return NULL;

    const bool is_path = strchr(name_or_path, '/') || g_str_has_suffix(name_or_path, PLUGIN_SUFFIX);
    g_autofree char *path =
        is_path ? g_canonicalize_filename(name_or_path, NULL) : find_plugin(name_or_path);
    GModule *module = g_module_open(path, G_MODULE_BIND_LOCAL);
    if (!module) {
        if (g_path_is_absolute(path))
            g_set_error(error, OW_ERROR, OW_ERROR_IO, "cannot load the backend plugin: %s",
                        g_module_error());
        else
            refuse_name(name_or_path, error);
        return NULL;
    }
    /* Its code and strings may be in use until the process ends, by threads that it started too. */
    g_module_make_resident(module);
    const OwBackend *backend = query_plugin(module, error);
    if (!backend)
        g_prefix_error(error, "%s: ", name_or_path);
    return backend;
}
