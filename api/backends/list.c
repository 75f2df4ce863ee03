/* `backends list` */
#include "api/common.h"
#include "backends/loader.h"

static void add_backend(json_object *rows, const char *name, bool built_in)
{
    json_object *row = ow_json_add_object(rows, NULL);
    ow_json_add_text(row, "name", name);
    ow_json_add_bool(row, "built_in", built_in);
}

char *ow_backend_describe_all(void)
{
    g_autoptr(json_object) result = json_object_new_object();
    json_object *rows = ow_json_add_array(result, "backends");
    for (size_t i = 0; ow_backend_get_builtin(i); i++)
        add_backend(rows, ow_backend_get_builtin(i)->name, true);
    g_auto(GStrv) plugins = ow_backend_list_plugins();
    for (size_t i = 0; plugins[i]; i++)
        add_backend(rows, plugins[i], false);
    return ow_json_to_string(result);
}
