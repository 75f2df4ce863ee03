/* openwork bench */
#include "session.h"

#include <sys/resource.h>

enum { GENERATED_SIZE = 128, MIN_RUNS = 3, MAX_RUNS = 1000000, PROFILE_ROWS = 20 };

static bool complete_sample(Session *session, Sample *sample, json_object *generated,
                            GError **error)
{
    g_autoptr(GArray) missing = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t i = 0; i < sample->count; i++) {
        if (!sample->tensors[i])
            g_array_append_val(missing, i);
    }
    if (missing->len && !ow_model_generate_inputs(session->model, session->program, GENERATED_SIZE,
                                                  sample->tensors, error)) {
        session_explain_error(session, error);
        return false;
    }
    for (size_t i = 0; generated && i < missing->len; i++) {
        const size_t index = g_array_index(missing, size_t, i);
        json_object *row = take_json(ow_tensor_describe(sample->tensors[index]));
        set_text(row, "name", ow_model_get_input_name(session->model, index));
        json_object_array_add(generated, row);
    }
    return true;
}

static int compare_times(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Goes round the samples for about so many seconds, and returns each run's time, sorted. */
static GArray *measure(Session *session, double seconds, size_t least_runs, GError **error)
{
    g_autoptr(Sample) outputs = sample_new(ow_model_count_outputs(session->model));
    g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(double));
    const double end = now_ms() + 1e3 * seconds;
    size_t next = 0;
    while (times->len < least_runs || (times->len < MAX_RUNS && now_ms() < end)) {
        const Sample *inputs = session->samples->pdata[next];
        next = next + 1 < session->samples->len ? next + 1 : 0;
        sample_empty(outputs);
        const double start = now_ms();
        if (!session_run(session, inputs, outputs, error))
            return NULL;
        const double time = now_ms() - start;
        g_array_append_val(times, time);
    }
    g_array_sort(times, compare_times);
    return g_steal_pointer(&times);
}

/* On Linux, getrusage would count the memory of the parent from before the exec. */
static double peak_rss_mb(void)
{
    g_autofree char *status = NULL;
    const char *line = g_file_get_contents("/proc/self/status", &status, NULL, NULL)
                           ? g_strrstr(status, "VmHWM:")
                           : NULL;
    struct rusage usage = {0};
    if (!line)
        getrusage(RUSAGE_SELF, &usage);
    const double kib = line ? g_ascii_strtod(line + sizeof "VmHWM", NULL) : (double)usage.ru_maxrss;
    return kib * 1024 / 1e6;
}

static bool add_profile(Session *session, double seconds, json_object *result, GError **error)
{
    ow_runner_start_profile(session->runner);
    g_autoptr(GArray) times = measure(session, seconds, 1, error);
    if (!times)
        return false;
    set(result, "profile_runs", json_object_new_int64(times->len));
    set(result, "profile", take_json(ow_runner_describe_profile(session->runner)));
    return true;
}

/* The default is the first that is listed, which depends on how the library was built. */
static void set_backend(json_object *result, const char *chosen)
{
    g_autoptr(json_object) all = take_json(ow_backend_describe_all());
    set_text(result, "backend", chosen ? chosen : get_text(get_item(all, "backends", 0), "name"));
}

static Status run(const Options *options, json_object *result, GError **error)
{
    g_auto(Session) session = {0};
    if (!session_open(&session, options, error))
        return STATUS_FAILED;
    json_object *generated = set(result, "generated", json_object_new_array());
    for (size_t i = 0; i < session.samples->len; i++) {
        if (!complete_sample(&session, session.samples->pdata[i], i ? NULL : generated, error))
            return STATUS_FAILED;
    }
    const double seconds = options->seconds < 0 ? 1 : options->seconds;
    g_autoptr(GArray) warm_up = measure(&session, 0, session.samples->len, error);
    g_autoptr(GArray) times = warm_up ? measure(&session, seconds, MIN_RUNS, error) : NULL;
    if (!times)
        return STATUS_FAILED;
    const double *sorted = &g_array_index(times, double, 0);
    set_number(result, "min_ms", sorted[0]);
    set_number(result, "median_ms", (sorted[(times->len - 1) / 2] + sorted[times->len / 2]) / 2);
    set_number(result, "runs", times->len);
    set_number(result, "load_ms", session.load_ms);
    set_number(result, "peak_rss_mb", peak_rss_mb());
    set_number(result, "threads", (double)ow_program_count_threads(session.program));
    set_backend(result, options->backend);
    set_text(result, "isa", ow_get_isa());
    if (options->profile && !add_profile(&session, seconds / 2, result, error))
        return STATUS_FAILED;
    return STATUS_DONE;
}

static int compare_totals(const void *left, const void *right)
{
    const double a = get_number(*(json_object *const *)left, "total_ms");
    const double b = get_number(*(json_object *const *)right, "total_ms");
    return compare_times(&b, &a);
}

/* Sums the nodes that share an operator, a kernel and a type, as a model's layers do. */
static json_object *group_nodes(json_object *result, double *total_ms)
{
    json_object *groups = json_object_new_array();
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < get_length(result, "profile"); i++) {
        json_object *node = get_item(result, "profile", i);
        g_autofree char *key = g_strjoin("\n", get_text(node, "op"), get_text(node, "backend"),
                                         get_text(node, "kernel"), get_text(node, "type"), NULL);
        json_object *group = g_hash_table_lookup(by_key, key);
        if (!group) {
            group = json_object_new_object();
            set(group, "first", json_object_get(node));
            json_object_array_add(groups, group);
            g_hash_table_insert(by_key, g_steal_pointer(&key), group);
        }
        set_number(group, "nodes", get_number(group, "nodes") + 1);
        set_number(group, "total_ms", get_number(group, "total_ms") + get_number(node, "total_ms"));
        *total_ms += get_number(node, "total_ms");
    }
    json_object_array_sort(groups, compare_totals);
    return groups;
}

static void show_profile(json_object *result)
{
    double total_ms = 0;
    g_autoptr(json_object) groups = group_nodes(result, &total_ms);
    const size_t count = json_object_array_length(groups);
    g_autoptr(Table) table = table_new(">share|>ms a run|>nodes|operator|kernel|result|first node");
    for (size_t i = 0; i < MIN(count, PROFILE_ROWS); i++) {
        json_object *group = json_object_array_get_idx(groups, i), *node = get(group, "first");
        const double ms = get_number(group, "total_ms");
        table_add(table, "%s", format_share(total_ms > 0 ? ms / total_ms : 0).text);
        table_add(table, "%.3f", ms / get_number(result, "profile_runs"));
        table_add(table, "%.0f", get_number(group, "nodes"));
        table_add(table, "%s", get_text(node, "op"));
        table_add(table, "%s %s", get_text(node, "backend"), get_text(node, "kernel"));
        table_add(table, "%s", get_text(node, "type"));
        table_add(table, "%s", get_text(node, "node"));
    }
    say("\n");
    table_print(table);
    if (count > PROFILE_ROWS)
        say("... and %zu more; --json lists every node.\n", count - PROFILE_ROWS);
}

static void show(json_object *result)
{
    const double threads = get_number(result, "threads");
    show_generated(result);
    say("fastest      %.4g ms\n"
        "median       %.4g ms of %.0f runs\n"
        "loading      %.4g ms\n"
        "peak memory  %s\n"
        "backend      %s, %s, %.0f thread%s\n",
        get_number(result, "min_ms"), get_number(result, "median_ms"), get_number(result, "runs"),
        get_number(result, "load_ms"), format_bytes(1e6 * get_number(result, "peak_rss_mb")).text,
        get_text(result, "backend"), get_text(result, "isa"), threads, plural(threads));
    if (get(result, "profile"))
        show_profile(result);
}

const Command bench_command = {
    .name = "bench",
    .operands = "MODEL",
    .summary = "Time a model, on given or generated inputs",
    .min_operands = 1,
    .max_operands = 1,
    .takes = FOR_BENCH | TAKES_RULES | TAKES_MODEL | TAKES_SPARSIFYING | TAKES_DENSE | TAKES_INPUTS,
    .run = run,
    .show = show,
};
