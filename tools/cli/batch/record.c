/* The records of finished jobs. A record appears after its job's files and has their hashes, so
 * whenever a batch is killed, no record vouches for a file that it does not describe.
 *
 * The stamps of those files would differ from run to run, and all else in the folder does not. So
 * the record keeps, as its own time of modification, the last time at which one of them changed. */
#include "record.h"

#include "row.h"
#include "stamp.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

json_object *record_new(const Job *job)
{
    json_object *record = json_object_new_object();
    set_text(record, "tool", stamp_tool().text);
    set_text(record, "model", job->model);
    set(record, "options", job_describe(job));
    set(record, "inputs", json_object_new_object());
    set(record, "outputs", json_object_new_object());
    return record;
}

void record_add_input(json_object *record, const char *path)
{
    if (get(get(record, "inputs"), path))
        return;
    json_object *input = set(get(record, "inputs"), path, json_object_new_object());
    set_text(input, "stamp", stamp_file_settled(path).text);
    set_text(input, "hash", hash_file(path).text);
}

static bool find_last_change(json_object *record, const Folder *folder, struct timespec *last)
{
    *last = (struct timespec){0};
    json_object_iter output;
    json_object_object_foreachC(get(record, "outputs"), output)
    {
        g_autofree char *path = g_build_filename(folder->path, output.key, NULL);
        struct stat status;
        if (lstat(path, &status) != 0)
            return false;
        if (status.st_ctim.tv_sec > last->tv_sec ||
            (status.st_ctim.tv_sec == last->tv_sec && status.st_ctim.tv_nsec > last->tv_nsec))
            *last = status.st_ctim;
    }
    return true;
}

/* No job's file starts with a dot. The draft is not synced, since a torn record counts as none. */
static char *write_draft(json_object *record, const char *work, GError **error)
{
    g_autofree char *path = g_build_filename(work, ".record", NULL);
    FILE *file = fopen(path, "we");
    const bool written = file && fputs(to_json_line(record), file) >= 0;
    if (file && fclose(file) == 0 && written)
        return g_steal_pointer(&path);
    g_set_error(error, CLI_ERROR, STATUS_FAILED, "cannot write its record: %s", g_strerror(errno));
    return NULL;
}

static bool publish_draft(const char *draft, json_object *record, const Job *job,
                          const Folder *folder, GError **error)
{
    g_autofree char *path = folder_make_record_path(folder, job->name);
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};
    /* Where that fails, the next batch reads the files. */
    if (find_last_change(record, folder, &times[1]))
        utimensat(AT_FDCWD, draft, times, 0);
    return rename(draft, path) == 0 ||
           fail(error, STATUS_FAILED, "cannot write its record: %s", g_strerror(errno));
}

bool record_save(json_object *record, const Job *job, const Folder *folder, const char *work,
                 GError **error)
{
    g_autofree char *draft = write_draft(record, work, error);
    return draft && publish_draft(draft, record, job, folder, error);
}

/* All that takes room is written before anything is replaced. */
bool record_commit(json_object *record, const Job *job, const Folder *folder, const char *work,
                   GError **error)
{
    g_auto(GStrv) names = list_folder(work, error);
    for (char **name = names; name && *name; name++) {
        g_autofree char *path = g_build_filename(work, *name, NULL);
        set_text(get(record, "outputs"), *name, hash_file(path).text);
    }
    g_autofree char *draft = names ? write_draft(record, work, error) : NULL;
    if (!draft)
        return false;
    /* From the last, so that NAME.onnx.data is there before NAME.onnx. */
    for (size_t i = g_strv_length(names); i-- > 0;) {
        if (!folder_publish(folder, work, names[i], error))
            return false;
    }
    return publish_draft(draft, record, job, folder, error);
}

static char *find_changed_input(json_object *record, bool *touched)
{
    json_object_iter input;
    json_object_object_foreachC(get(record, "inputs"), input)
    {
        if (mark_equals(stamp_file(input.key), get_text(input.val, "stamp")))
            continue;
        const Mark stamp = stamp_file_settled(input.key);
        if (!mark_equals(hash_file(input.key), get_text(input.val, "hash")))
            return g_strconcat(input.key, " changed", NULL);
        set_text(input.val, "stamp", stamp.text);
        *touched = true;
    }
    return NULL;
}

static char *find_changed_output(json_object *record, const char *record_path, const Folder *folder,
                                 bool *touched)
{
    struct timespec last;
    struct stat status;
    if (find_last_change(record, folder, &last) && stat(record_path, &status) == 0 &&
        status.st_mtim.tv_sec == last.tv_sec && status.st_mtim.tv_nsec == last.tv_nsec)
        return NULL;
    *touched = true;
    json_object_iter output;
    json_object_object_foreachC(get(record, "outputs"), output)
    {
        g_autofree char *path = g_build_filename(folder->path, output.key, NULL);
        if (!mark_equals(hash_file(path), get_text(get(record, "outputs"), output.key)))
            return g_strconcat(output.key, " is missing or changed", NULL);
    }
    return NULL;
}

static char *find_change(json_object *record, const char *path, const Job *job,
                         const Folder *folder, bool *touched)
{
    if (!json_object_is_type(get(record, "inputs"), json_type_object) ||
        !json_object_is_type(get(record, "outputs"), json_type_object) ||
        !row_is_valid(get(record, "row")))
        return g_strdup("it has no result yet");
    if (!mark_equals(stamp_tool(), get_text(record, "tool")))
        return g_strdup("openwork changed");
    if (!g_str_equal(job->model, get_text(record, "model")))
        return g_strdup("the result is that of another path");
    g_autoptr(json_object) words = job_describe(job);
    if (!json_object_equal(words, get(record, "options")))
        return g_strdup("its options changed");
    char *change = find_changed_input(record, touched);
    return change ? change : find_changed_output(record, path, folder, touched);
}

json_object *record_find(const Job *job, const Folder *folder, char **reason)
{
    g_autofree char *path = folder_make_record_path(folder, job->name);
    g_autoptr(json_object) record =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? json_object_from_file(path) : NULL;
    bool touched = false;
    *reason = find_change(record, path, job, folder, &touched);
    if (*reason)
        return NULL;
    /* That only saves the next batch some reading. */
    if (touched && folder->work)
        record_save(record, job, folder, folder->work, NULL);
    return g_steal_pointer(&record);
}
