/* Telling a manifest from models, joining it with the command line, and reporting their faults. */
#include "request.h"

#include "inputs.h"
#include "probe.h"

#include <errno.h>
#include <unistd.h>

void request_clear(Request *request)
{
    g_clear_pointer(&request->plan, plan_free);
    g_clear_pointer(&request->manifest, manifest_free);
    g_free(request->output_dir);
    g_free(request->output_path);
}

/* An MXNet symbol is JSON too. */
static bool is_manifest(const char *path)
{
    g_autofree char *name = g_ascii_strdown(path, -1);
    if (g_file_test(path, G_FILE_TEST_IS_DIR) || g_str_has_suffix(name, "-symbol.json") ||
        ow_file_is_model(path))
        return false;
    if (g_str_has_suffix(name, ".json"))
        return true;
    g_autoptr(GMappedFile) file =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(path, FALSE, NULL) : NULL;
    return file &&
           document_is_object(g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
}

/* `manifest` is the path of the file that they are in, or NULL. */
static bool report_faults(const GPtrArray *faults, const char *manifest, Status status,
                          GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < faults->len; i++) {
        if (g_hash_table_add(seen, faults->pdata[i]))
            g_string_append_printf(list, "\n  %s", (const char *)faults->pdata[i]);
    }
    const unsigned count = g_hash_table_size(seen);
    if (count == 1)
        g_set_error_literal(error, CLI_ERROR, status, faults->pdata[0]);
    else if (count > 1)
        g_set_error(error, CLI_ERROR, status, "%u faults, so nothing was done:%s", count,
                    list->str);
    if (count && manifest)
        g_prefix_error(error, "%s: ", manifest);
    return count == 0;
}

static bool read_models(Request *request, const Options *options, GError **error)
{
    request->manifest = manifest_new();
    request->output_path = g_strdup(options->output_dir);
    for (char **operand = options->operands; *operand; operand++) {
        if (options->operands[1] && is_manifest(*operand))
            return fail(error, STATUS_USAGE,
                        "%s: this is no model, and a manifest has to be the only operand",
                        *operand);
        manifest_add_entry(request->manifest, *operand, NULL);
    }
    return true;
}

static char *start_at(const char *folder, const char *path)
{
    return !path || g_path_is_absolute(path) || g_str_equal(folder, ".")
               ? g_strdup(path)
               : g_build_filename(folder, path, NULL);
}

static bool read_manifest(Request *request, const char *path, GPtrArray *faults, GError **error)
{
    if (access(path, R_OK) != 0)
        return fail(error, STATUS_FAILED, "%s: cannot read: %s", path, g_strerror(errno));
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return fail(error, STATUS_FAILED, "%s: a manifest has to be a regular file", path);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    if (!file)
        return false;
    request->manifest =
        manifest_parse(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), faults);
    return true;
}

static bool enter_folder_of(Request *request, const char *manifest, GPtrArray *faults,
                            GError **error)
{
    g_autofree char *here = g_get_current_dir(), *folder = g_path_get_dirname(manifest);
    if (!request->output_dir)
        request->output_dir = start_at(folder, request->manifest->output_dir);
    const bool moves = !is_same_file(folder, ".");
    request->output_path = start_at(moves ? here : ".", request->output_dir);
    inputs_check_apart(&(Inputs){request->output_dir, faults}, manifest, NULL);
    if (moves)
        inputs_anchor(request->manifest->defaults, here);
    return chdir(folder) == 0 ||
           fail(error, STATUS_FAILED, "%s: cannot enter: %s", folder, g_strerror(errno));
}

bool request_read(Request *request, const Options *options, GError **error)
{
    const char *first = options->operands[0];
    const char *manifest = !options->operands[1] && is_manifest(first) ? first : NULL;
    g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) usage = g_ptr_array_new_with_free_func(g_free);
    request->output_dir = g_strdup(options->output_dir);
    if (manifest ? !read_manifest(request, manifest, faults, error)
                 : !read_models(request, options, error))
        return false;
    manifest_add_command_line(request->manifest, options, usage);
    if (!report_faults(usage, NULL, STATUS_USAGE, error) ||
        (manifest && !enter_folder_of(request, manifest, faults, error)))
        return false;
    probe_manifest(request->manifest, faults);
    request->plan = plan_new(request->manifest, request->output_path, faults);
    if (!report_faults(faults, manifest, STATUS_FAILED, error))
        return false;
    return request->output_dir || options->dry_run ||
           fail(error, STATUS_USAGE,
                "'batch' needs --output-dir DIR, or \"output-dir\" in a manifest");
}
