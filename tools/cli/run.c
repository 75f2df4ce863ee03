/* openwork run */
#include "session.h"
#include "staging.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { MAX_STEM = 100 };

/* Where the outputs go. */
typedef struct Writer {
    const Options *options;
    Staging *staging;  /* NULL without --output-dir. */
    GHashTable *stems; /* Those that are taken, in lower case. */
} Writer;

/* Whatever a model calls its output, the file is plainly named, in the folder, and its own. */
static char *choose_file_name(Writer *writer, const char *name, const OwTensor *tensor)
{
    g_autofree char *plain = g_strndup(*name ? name : "output", MAX_STEM);
    g_strcanon(plain, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.", '_');
    if (*plain == '.' || *plain == '-')
        *plain = '_';
    g_autofree char *stem = g_strdup(plain);
    for (unsigned copy = 2; !g_hash_table_add(writer->stems, g_ascii_strdown(stem, -1)); copy++) {
        g_free(stem);
        stem = g_strdup_printf("%s-%u", plain, copy);
    }
    const bool dense = ow_tensor_get_view(tensor)->type.format == OW_DENSE;
    return g_strconcat(stem, dense ? ".npy" : ".npz", NULL);
}

static bool write_output(Writer *writer, const char *name, OwTensor *tensor, json_object *result,
                         GError **error)
{
    json_object *row = json_object_new_object();
    json_object_array_add(get(result, "tensors"), row);
    set_text(row, "name", name);
    take_members(row, ow_tensor_describe(tensor));
    if (!writer->staging) {
        set_text(get(result, "outputs"), name, NULL);
        return true;
    }
    g_autofree char *file = choose_file_name(writer, name, tensor);
    g_autofree char *path = g_build_filename(writer->options->output_dir, file, NULL);
    set_text(get(result, "outputs"), name, path);
    const OwSaveOptions saving = save_options(writer->options);
    if (ow_tensor_save(tensor, staging_add(writer->staging, file), &saving, error))
        return true;
    staging_mend_error(writer->staging, error);
    return false;
}

/* The tensors of --expect, by output. */
static Sample *read_expected(const Session *session, GError **error)
{
    g_autoptr(Sample) expected = sample_new(ow_model_count_outputs(session->model));
    for (char **pair = session->options->expected; pair && *pair; pair++) {
        const char *file;
        g_autofree char *name = split_pair(*pair, &file);
        size_t index;
        if (!ow_model_find_output(session->model, name, &index, error))
            return NULL;
        if (expected->tensors[index] || session->samples->len > 1) {
            g_set_error(error, CLI_ERROR, STATUS_FAILED,
                        "--expect %s: an output can be compared with one file, on one sample",
                        *pair);
            return NULL;
        }
        expected->tensors[index] = ow_tensor_new_from_file(file, error);
        if (!expected->tensors[index])
            return NULL;
    }
    return g_steal_pointer(&expected);
}

static bool compare_output(const Options *options, const char *name, OwTensor *actual,
                           OwTensor *expected, json_object *result, GError **error)
{
    const OwTolerance tolerance = {options->rtol, options->atol};
    char *difference;
    if (!ow_tensor_compare(actual, expected, &tolerance, &difference, error))
        return false;
    json_object *row = json_object_new_object();
    json_object_array_add(get(result, "expected"), row);
    set_text(row, "name", name);
    set_text(row, "difference", difference);
    ow_string_free(difference);
    return true;
}

static bool run_samples(Session *session, Writer *writer, json_object *result, GError **error)
{
    g_autoptr(Sample) expected = read_expected(session, error);
    if (!expected)
        return false;
    g_autoptr(Sample) outputs = sample_new(expected->count);
    for (size_t i = 0; i < session->samples->len; i++) {
        const Sample *inputs = session->samples->pdata[i];
        if (!session_run(session, inputs, outputs, error))
            return false;
        for (size_t k = 0; k < outputs->count; k++) {
            const char *output = ow_model_get_output_name(session->model, k);
            g_autofree char *name =
                inputs->name ? g_strconcat(inputs->name, "/", output, NULL) : g_strdup(output);
            if (!write_output(writer, name, outputs->tensors[k], result, error))
                return false;
            if (expected->tensors[k] && !compare_output(session->options, name, outputs->tensors[k],
                                                        expected->tensors[k], result, error))
                return false;
        }
    }
    return true;
}

/* Without making it: a command that fails on its model is to leave nothing. */
static bool check_folder(const char *folder, GError **error)
{
    g_autofree char *inside = g_strconcat(folder, "/.", NULL);
    if (access(inside, W_OK | X_OK) == 0)
        return true;
    const int cause = errno;
    g_autofree char *parent = g_path_get_dirname(folder);
    if (cause == ENOENT && !g_str_equal(parent, folder))
        return check_folder(parent, error);
    return fail(error, STATUS_FAILED, "%s: cannot write there: %s", folder, g_strerror(cause));
}

static Staging *open_folder(const char *folder, GError **error)
{
    if (g_mkdir_with_parents(folder, 0777) == 0)
        return staging_new(folder, error);
    g_set_error(error, CLI_ERROR, STATUS_FAILED, "%s: cannot make the folder: %s", folder,
                g_strerror(errno));
    return NULL;
}

static Status run(const Options *options, json_object *result, GError **error)
{
    g_auto(Session) session = {0};
    if ((options->output_dir && !check_folder(options->output_dir, error)) ||
        !session_open(&session, options, error))
        return STATUS_FAILED;
    g_autoptr(Staging) staging =
        options->output_dir ? open_folder(options->output_dir, error) : NULL;
    if (options->output_dir && !staging)
        return STATUS_FAILED;
    g_autoptr(GHashTable) stems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    set(result, "outputs", json_object_new_object());
    set(result, "tensors", json_object_new_array());
    set(result, "expected", json_object_new_array());
    if (!run_samples(&session, &(Writer){options, staging, stems}, result, error) ||
        (staging && !staging_commit(staging, error)))
        return STATUS_FAILED;
    for (size_t i = 0; i < get_length(result, "expected"); i++) {
        if (get(get_item(result, "expected", i), "difference"))
            return STATUS_DIFFERS;
    }
    return STATUS_DONE;
}

static void show(json_object *result)
{
    show_tensors(result, "output", get(result, "outputs"));
    for (size_t i = 0; i < get_length(result, "expected"); i++) {
        json_object *row = get_item(result, "expected", i);
        say("%s", i ? "" : "\n");
        if (get(row, "difference"))
            say("'%s' is not as expected: %s.\n", get_text(row, "name"),
                get_text(row, "difference"));
        else
            say("'%s' is as expected.\n", get_text(row, "name"));
    }
}

const Command run_command = {
    .name = "run",
    .operands = "MODEL",
    .summary = "Run a model on the inputs that --input or --samples give",
    .min_operands = 1,
    .max_operands = 1,
    .takes = FOR_RUN | TAKES_RULES | TAKES_MODEL | TAKES_SPARSIFYING | TAKES_DENSE | TAKES_INPUTS |
             TAKES_TOLERANCE,
    .run = run,
    .show = show,
};
