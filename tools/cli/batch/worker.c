/* A worker runs the commands `sparsify` and `bench`, and keeps the job's record. */
#include "worker.h"

#include "inputs.h"
#include "record.h"
#include "row.h"

#include <dlfcn.h>
#include <link.h>

/* Messages name the job's files as the summary does. */
static json_object *fail_row(const Worker *worker, const GError *error)
{
    g_autoptr(GString) message = g_string_new(error->message);
    g_autofree char *work = g_strconcat(worker->work, "/", NULL);
    g_string_replace(message, work, "", 0);
    g_string_replace(message, worker->work, "the output folder", 0);
    return row_new_failed(worker->job, "error", message->str);
}

static void add_input(const char *path, void *record)
{
    record_add_input(record, path);
}

/* A folder stands for the files in it. */
static void add_named_input(json_object *record, const char *path)
{
    record_add_input(record, path);
    g_auto(GStrv) names = list_folder(path, NULL);
    for (char **name = names; name && *name; name++) {
        g_autofree char *file = g_build_filename(path, *name, NULL);
        if (!g_file_test(file, G_FILE_TEST_IS_DIR))
            record_add_input(record, file);
    }
}

static void add_named_inputs(json_object *record, const GArray *settings)
{
    for (size_t i = 0; i < settings->len; i++) {
        const Setting *setting = &g_array_index(settings, Setting, i);
        for (char **text = setting->texts; *text; text++) {
            g_autofree char *path = input_named_by(setting->option, *text);
            if (path)
                add_named_input(record, path);
        }
    }
}

static int list_object(struct dl_phdr_info *object, G_GNUC_UNUSED size_t size, void *paths)
{
    g_ptr_array_add(paths, (char *)object->dlpi_name);
    return 0;
}

/* Only the dynamic loader knows which file a plugin's name stands for. */
static void add_plugins(json_object *record)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    dl_iterate_phdr(list_object, paths);
    for (size_t i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        void *object = *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        if (object && dlsym(object, "ow_backend_get"))
            record_add_input(record, path);
        if (object)
            dlclose(object);
    }
}

/* The plan could not know of the files that the model names. */
static bool check_inputs(json_object *record, const Folder *folder, GError **error)
{
    json_object_iter input;
    json_object_object_foreachC(get(record, "inputs"), input)
    {
        if (!input_check_apart(input.key, folder->path, error))
            return false;
    }
    return true;
}

json_object *worker_sparsify(const Worker *worker)
{
    const Job *job = worker->job;
    g_autoptr(json_object) record = record_new(job);
    g_autofree char *output = g_build_filename(worker->work, job->output, NULL);
    g_autofree char *report = g_build_filename(worker->work, job->report, NULL);
    Options options = job->recipe->options;
    options.operands = (char *[]){job->model, NULL};
    options.output = output;
    options.report = report;
    options.threads = options.threads > 0 ? options.threads : worker->threads;
    options.on_file = add_input;
    options.on_file_data = record;
    add_named_inputs(record, job->recipe->settings);

    g_autoptr(GError) error = NULL;
    g_autoptr(json_object) result = json_object_new_object();
    const Status status = sparsify_command.run(&options, result, &error);
    if (error)
        return fail_row(worker, error);
    if (options.backend)
        add_plugins(record);
    json_object *row = set(record, "row", row_new(job, status, result));
    if (!check_inputs(record, worker->folder, &error) ||
        !record_commit(record, job, worker->folder, worker->work, &error))
        return fail_row(worker, error);
    return json_object_get(row);
}

/* Runs `bench` on `model` with those of the job's options that are in the sets `takes`. */
static json_object *bench(const Job *job, const char *model, unsigned takes, bool dense,
                          GError **error)
{
    g_auto(Options) options = {0};
    options_init(&options);
    for (size_t i = 0; i < job->recipe->settings->len; i++) {
        const Setting *setting = &g_array_index(job->recipe->settings, Setting, i);
        if (setting->option->takes & (takes | TAKES_INPUTS | FOR_BENCH))
            options_store(&options, setting->option, setting->texts, NULL);
    }
    options.operands = g_strdupv((char *[]){(char *)model, NULL});
    options.dense = dense;
    g_autoptr(json_object) result = json_object_new_object();
    if (bench_command.run(&options, result, error) == STATUS_DONE)
        return g_steal_pointer(&result);
    g_prefix_error(error, "cannot time it: ");
    return NULL;
}

static bool add_timing(const Worker *worker, json_object *row, GError **error)
{
    const Job *job = worker->job;
    /* A .ow file runs as it was made. */
    const bool dense = !ow_file_verify(job->model, NULL);
    g_autoptr(json_object) before = bench(job, job->model, TAKES_MODEL | TAKES_RULES, dense, error);
    g_autofree char *output = g_build_filename(worker->folder->path, job->output, NULL);
    g_autoptr(json_object) after = before ? bench(job, output, 0, false, error) : NULL;
    if (!after)
        return false;
    json_object *timing = set(row, "timing", json_object_new_object());
    set_number(timing, "before_ms", get_number(before, "min_ms"));
    set_number(timing, "after_ms", get_number(after, "min_ms"));
    if (get_number(after, "min_ms") > 0)
        set_number(timing, "speedup", get_number(before, "min_ms") / get_number(after, "min_ms"));
    set_number(timing, "threads", get_number(after, "threads"));
    set_text(timing, "isa", get_text(after, "isa"));
    return true;
}

json_object *worker_time(const Worker *worker)
{
    g_autofree char *reason = NULL;
    g_autoptr(json_object) record = record_find(worker->job, worker->folder, &reason);
    g_autoptr(GError) error = NULL;
    if (!record)
        g_set_error(&error, CLI_ERROR, STATUS_FAILED, "cannot time it, since %s", reason);
    if (error || !add_timing(worker, get(record, "row"), &error) ||
        !record_save(record, worker->job, worker->folder, worker->work, &error))
        return fail_row(worker, error);
    return json_object_get(get(record, "row"));
}
