/* openwork batch */
#include "display.h"
#include "execute.h"
#include "request.h"
#include "row.h"
#include "stamp.h"
#include "summary.h"

/* The table of a larger batch has only the rows that need attention. */
enum { MAX_SHOWN = 40 };

static const double default_max_slowdown = 0.2;

static bool read_shard(const char *text, Shard *shard, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text ? text : "1/1", "/", 2);
    guint64 index, count;
    if (!parts[1] || !g_ascii_string_to_unsigned(parts[1], 10, 1, MAX_SHARDS, &count, NULL) ||
        !g_ascii_string_to_unsigned(parts[0], 10, 1, count, &index, NULL))
        return fail(error, STATUS_USAGE, "--shard needs I/N, with I from 1 to N, not '%s'", text);
    *shard = (Shard){(unsigned)index, (unsigned)count};
    return true;
}

static bool check_options(const Options *options, GError **error)
{
    if (options->max_slowdown >= 0 && !options->baseline)
        return fail(error, STATUS_USAGE, "--max-slowdown serves --baseline; add it");
    if (!options->merge)
        return true;
    for (size_t i = 0; option_at(i); i++) {
        if (options->passed[i])
            return fail(error, STATUS_USAGE, "--merge runs no model, so drop --%s",
                        option_at(i)->name);
    }
    if (options->shard || options->dry_run || options->jobs > 0)
        return fail(error, STATUS_USAGE, "--merge takes none of --shard, --dry-run and --jobs");
    return options->output_dir || fail(error, STATUS_USAGE, "--merge needs --output-dir DIR");
}

static void describe_plan(const Request *request, const GPtrArray *jobs, json_object *result)
{
    g_autoptr(Folder) folder = request->output_path ? folder_new(request->output_path) : NULL;
    json_object *rows = set(result, "plan", json_object_new_array());
    for (size_t i = 0; i < jobs->len; i++) {
        const Job *job = jobs->pdata[i];
        g_autofree char *reason =
            folder ? explain_job(job, folder) : g_strdup("it has no result yet");
        json_object *row = json_object_new_object();
        set_text(row, "name", job->name);
        set_text(row, "model", job->model);
        set(row, "options", job_describe(job));
        set_text(row, "reason", reason);
        json_object_array_add(rows, row);
    }
    set_text(result, "output_dir", request->output_dir);
}

/* Builds for different machines may share a batch, so only the version counts. */
static Mark identify_batch(const Plan *plan)
{
    Hash *hash = hash_new();
    hash_add_text(hash, ow_get_version());
    for (size_t i = 0; i < plan->jobs->len; i++) {
        g_autoptr(json_object) words = job_describe(plan_get_job(plan, i));
        hash_add_text(hash, plan_get_job(plan, i)->model);
        hash_add_text(hash, to_json_line(words));
    }
    return hash_finish(hash);
}

static Status conclude(const Options *options, Summary *summary, const Summary *baseline,
                       const Folder *folder, json_object *result, GError **error)
{
    if (baseline)
        summary_compare(summary, baseline,
                        options->max_slowdown < 0 ? default_max_slowdown : options->max_slowdown);
    if (!summary_save(summary, folder, error))
        return STATUS_FAILED;
    g_autofree char *name = summary_make_name(summary);
    set_text(result, "summary", name);
    json_object *counts = set(result, "counts", summary_count(summary));
    json_object *rows = set(result, "models", json_object_new_array());
    for (size_t i = 0; i < summary->rows->len; i++) {
        g_autoptr(json_object) row = summary_parse_row(summary, i);
        if (options->json || summary->rows->len <= MAX_SHOWN || !row_has_status(row, "done") ||
            get_length(row, "regressions"))
            json_object_array_add(rows, g_steal_pointer(&row));
    }
    if (get_number(counts, "regressed") > 0)
        return STATUS_DIFFERS;
    if (get_number(counts, "failed") > 0)
        return STATUS_FAILED;
    return get_number(counts, "differs") > 0 ? STATUS_DIFFERS : STATUS_DONE;
}

static Status merge(const Options *options, const Summary *baseline, json_object *result,
                    GError **error)
{
    g_autoptr(Summary) summary = summary_new_merged(options->operands, error);
    g_autoptr(Folder) folder = folder_new(options->output_dir);
    if (!summary || !folder_open(folder, summary->shard, error))
        return STATUS_FAILED;
    set_text(result, "output_dir", options->output_dir);
    return conclude(options, summary, baseline, folder, result, error);
}

static Status run_models(const Options *options, const Summary *baseline, json_object *result,
                         GError **error)
{
    Shard shard;
    g_auto(Request) request = {0};
    if (!read_shard(options->shard, &shard, error) || !request_read(&request, options, error))
        return STATUS_FAILED;
    g_autoptr(GPtrArray) jobs = plan_list_jobs(request.plan, shard);
    if (options->dry_run) {
        describe_plan(&request, jobs, result);
        return STATUS_DONE;
    }
    g_autoptr(Folder) folder = folder_new(request.output_path);
    if (!folder_open(folder, shard, error))
        return STATUS_FAILED;
    set_text(result, "output_dir", request.output_dir);
    g_autoptr(Summary) summary =
        summary_new(shard, options->shard ? identify_batch(request.plan).text : NULL);
    /* If this shard is killed, a merge must not take its earlier summary for this one. */
    if (options->shard)
        summary_remove(summary, folder);

    set_number(result, "skipped", (double)execute_jobs(jobs, folder, options->jobs));
    for (size_t i = 0; i < jobs->len; i++) {
        g_autofree char *row = g_steal_pointer(&((Job *)jobs->pdata[i])->row);
        g_ptr_array_add(summary->rows, g_utf8_make_valid(row, -1));
    }
    return conclude(options, summary, baseline, folder, result, error);
}

static Status run(const Options *options, json_object *result, GError **error)
{
    if (!check_options(options, error))
        return STATUS_USAGE;
    g_autoptr(Summary) baseline =
        options->baseline ? summary_new_from_file(options->baseline, error) : NULL;
    if (options->baseline && !baseline)
        return STATUS_FAILED;
    return (options->merge ? merge : run_models)(options, baseline, result, error);
}

const Command batch_command = {
    .name = "batch",
    .operands = "MANIFEST | MODEL...",
    .summary = "Sparsify many models, or folders of them, and resume where it stopped",
    .min_operands = 1,
    .max_operands = G_MAXUINT,
    .takes = FOR_BATCH,
    .passes_to = &sparsify_command,
    .run = run,
    .show = show_batch,
};
