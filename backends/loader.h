/* Finding a backend by its name, or in a shared object. */
#ifndef OW_BACKENDS_LOADER_H
#define OW_BACKENDS_LOADER_H

#include "ir/base.h"
#include <openwork/backend.h>

G_BEGIN_DECLS

/* The built-in backends, the fastest first; NULL past the last, which is `reference`. */
const OwBackend *ow_backend_get_builtin(size_t index);
bool ow_backend_is_builtin(const OwBackend *backend);

/* A built-in backend by name, or a plugin: the file at a path, or for a bare NAME the library
 * libopenwork-NAME.so, in the plugin folder that was installed or built with this code, or else
 * wherever the dynamic linker finds it. A plugin is never unloaded. */
const OwBackend *ow_backend_load(const char *name_or_path, OwError **error);

/* The names of the plugins in the plugin folder, sorted, for g_strfreev. Loads none of them. */
char **ow_backend_list_plugins(void);

/* Refuses a descriptor of another ABI version, or one that lacks a required entry. */
bool ow_backend_validate(const OwBackend *backend, OwError **error);

G_END_DECLS

#endif
