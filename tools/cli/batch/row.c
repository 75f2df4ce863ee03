/* The rows of the summary. Nothing in one depends on the time, the machine or the other jobs, but
 * for its timing. */
#include "row.h"

const char *to_json_line(json_object *object)
{
    return json_object_to_json_string_ext(object,
                                          JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
}

static json_object *begin_row(const Job *job, const char *status)
{
    json_object *row = json_object_new_object();
    set_text(row, "name", job->name);
    set_text(row, "model", job->model);
    set_text(row, "status", status);
    return row;
}

json_object *row_new_failed(const Job *job, const char *cause, const char *message)
{
    json_object *row = begin_row(job, "failed");
    set_text(row, "cause", cause);
    set_text(row, "error", message);
    return row;
}

static void copy(json_object *row, const char *key, json_object *value)
{
    if (value)
        set(row, key, json_object_get(value));
}

/* Of "8x64". */
static double count_elements(const char *shape)
{
    g_auto(GStrv) sizes = g_strsplit(shape, "x", -1);
    double count = 1;
    for (char **size = sizes; *size; size++)
        count *= g_ascii_strtod(*size, NULL);
    return count;
}

static void add_zeros(json_object *row, json_object *result)
{
    double elements = 0, zeros = 0;
    for (size_t i = 0; i < get_length(result, "weights"); i++) {
        json_object *weight = get_item(result, "weights", i);
        const double count = count_elements(get_text(weight, "shape"));
        elements += count;
        zeros += count * get_number(weight, "zeros");
    }
    if (elements > 0)
        set_number(row, "zeros", zeros / elements);
}

/* The members of `object` that `keys` lists, with spaces between. */
static json_object *pick(json_object *object, const char *keys)
{
    json_object *part = json_object_new_object();
    g_auto(GStrv) names = g_strsplit(keys, " ", -1);
    for (char **name = names; *name; name++)
        copy(part, *name, get(object, *name));
    return part;
}

static void add_findings(json_object *row, json_object *result)
{
    json_object *densified = set(row, "densified", json_object_new_array());
    for (size_t i = 0; i < get_length(result, "densified"); i++)
        json_object_array_add(densified,
                              pick(get_item(result, "densified", i), "value consumer reason"));
    json_object *check = get(result, "check"), *pruning = get(result, "pruning");
    if (check)
        set(row, "check", pick(check, "passed largest_error difference rule"));
    if (pruning)
        set(set(row, "pruning", pick(pruning, "sparsity pattern max_drift passed")), "drift",
            pick(get(pruning, "drift"),
                 "value cosine top1_agreement largest_error source samples"));
}

json_object *row_new(const Job *job, Status status, json_object *result)
{
    json_object *row = begin_row(job, status == STATUS_DONE ? "done" : "differs");
    if (get(result, "output"))
        set_text(row, "output", job->output);
    if (get(result, "report"))
        set_text(row, "report", job->report);
    copy(row, "output_bytes", get(result, "output_bytes"));
    copy(row, "weight_bytes_before", get(get(result, "before"), "weight_bytes"));
    copy(row, "weight_bytes_after", get(get(result, "after"), "weight_bytes"));
    add_zeros(row, result);
    copy(row, "sparse_ops", get(result, "sparse_ops"));
    add_findings(row, result);
    return row;
}

/* An absent list is an empty one. */
static bool is_list_of(json_object *list, json_type type)
{
    if (!json_object_is_type(list, json_type_array))
        return !list;
    for (size_t i = 0; i < json_object_array_length(list); i++) {
        if (!json_object_is_type(json_object_array_get_idx(list, i), type))
            return false;
    }
    return true;
}

bool row_is_valid(json_object *row)
{
    return *get_text(row, "name") && is_list_of(get(row, "densified"), json_type_object) &&
           is_list_of(get(row, "regressions"), json_type_string) &&
           (row_has_status(row, "done") || row_has_status(row, "differs") ||
            row_has_status(row, "failed"));
}

bool row_has_status(json_object *row, const char *status)
{
    return g_str_equal(get_text(row, "status"), status);
}

const char *row_get_problem(json_object *row)
{
    if (!row_has_status(row, "differs"))
        return get_text(row, "error");
    json_object *check = get(row, "check");
    return get(check, "difference") ? get_text(check, "difference")
                                    : "pruning it drifts further than --max-drift allows";
}
