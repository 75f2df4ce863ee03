/* The steps of a batch: skip what stands, sparsify the rest side by side, and then take timings. */
#include "execute.h"

#include "pool.h"
#include "record.h"
#include "row.h"

GPtrArray *plan_list_jobs(const Plan *plan, Shard shard)
{
    GPtrArray *jobs = g_ptr_array_new();
    for (size_t i = shard.index - 1; i < plan->jobs->len; i += shard.count)
        g_ptr_array_add(jobs, plan_get_job(plan, i));
    return jobs;
}

static bool needs_timing(const Job *job, json_object *row)
{
    return job->recipe->options.bench && row_has_status(row, "done") && !get(row, "timing");
}

char *explain_job(const Job *job, const Folder *folder)
{
    char *reason;
    g_autoptr(json_object) record = record_find(job, folder, &reason);
    return record && needs_timing(job, get(record, "row")) ? g_strdup("it has no timing yet")
                                                           : reason;
}

/* Sets the rows of the jobs whose results stand, and returns the others. */
static GPtrArray *skip_finished(const GPtrArray *jobs, const Folder *folder)
{
    GPtrArray *rest = g_ptr_array_new();
    show_progress("look for changes");
    for (size_t i = 0; i < jobs->len; i++) {
        Job *job = jobs->pdata[i];
        g_autofree char *reason = NULL;
        g_autoptr(json_object) record = record_find(job, folder, &reason);
        json_object *row = get(record, "row");
        if (!row) {
            g_ptr_array_add(rest, job);
            continue;
        }
        job->row = g_strdup(to_json_line(row));
        if (!row_has_status(row, "done"))
            warn("%s: %s", job->name, row_get_problem(row));
    }
    return rest;
}

static GPtrArray *list_untimed(const GPtrArray *jobs)
{
    GPtrArray *untimed = g_ptr_array_new();
    for (size_t i = 0; i < jobs->len; i++) {
        Job *job = jobs->pdata[i];
        g_autoptr(json_object) row =
            job->recipe->options.bench ? json_tokener_parse(job->row) : NULL;
        if (needs_timing(job, row))
            g_ptr_array_add(untimed, job);
    }
    return untimed;
}

/* Like nproc, it heeds the variable by which Dask and job schedulers give a task its share. */
static size_t count_cores(void)
{
    const char *share = g_getenv("OMP_NUM_THREADS");
    guint64 cores = ow_count_cores();
    if (share)
        g_ascii_string_to_unsigned(share, 10, 1, cores, &cores, NULL);
    return (size_t)cores;
}

size_t execute_jobs(const GPtrArray *jobs, Folder *folder, int64_t processes)
{
    folder_take_turn(folder, false);
    g_autoptr(GPtrArray) stale = skip_finished(jobs, folder);
    const size_t cores = count_cores();
    const size_t at_once = MIN(processes < 0 ? cores : (size_t)processes, MAX(stale->len, 1));
    const int64_t threads = (int64_t)MAX(cores / at_once, 1);
    pool_run(&(PoolOptions){"sparsify", worker_sparsify, at_once, threads}, stale, folder);

    g_autoptr(GPtrArray) untimed = list_untimed(jobs);
    if (untimed->len) {
        folder_take_turn(folder, true);
        pool_run(&(PoolOptions){"time", worker_time, 1, -1}, untimed, folder);
    }
    return jobs->len - stale->len;
}
