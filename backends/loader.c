#include "backends/loader.h"

#include "backends/cpu/cpu.h"
#include "backends/host.h"
#include "backends/reference/reference.h"

#include <gmodule.h>
#include <string.h>

const OwBackend *ow_backend_get_builtin(size_t index)
{
    const OwBackend *const builtins[] = {&ow_cpu_backend, &ow_reference_backend};
    return index < G_N_ELEMENTS(builtins) ? builtins[index] : NULL;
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

static void refuse_name(const char *name, OwError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; ow_backend_get_builtin(i); i++)
        g_string_append_printf(names, "%s, ", ow_backend_get_builtin(i)->name);
    g_set_error(error, OW_ERROR, OW_ERROR_ARGUMENT,
                "there is no backend '%s'; give %sor the path of a plugin (%s)", name, names->str,
                g_module_error());
}

const OwBackend *ow_backend_load(const char *name_or_path, OwError **error)
{
    for (size_t i = 0; ow_backend_get_builtin(i); i++)
        if (g_str_equal(name_or_path, ow_backend_get_builtin(i)->name))
            return ow_backend_get_builtin(i);

    const bool is_path = strchr(name_or_path, '/') || g_str_has_suffix(name_or_path, ".so");
    g_autofree char *path = is_path ? g_canonicalize_filename(name_or_path, NULL)
                                    : g_strdup_printf("libopenwork-%s.so", name_or_path);
    GModule *module = g_module_open(path, G_MODULE_BIND_LOCAL);
    if (!module) {
        if (is_path)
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
