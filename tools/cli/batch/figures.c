/* The figures that are shown for each model. */
#include "figures.h"

static Figure only_if(bool present, Figure figure)
{
    return present ? figure : (Figure){""};
}

static Figure format_member(json_object *row, const char *key, Figure (*format)(double))
{
    return only_if(get(row, key), format(get_number(row, key)));
}

static Figure weights(json_object *row)
{
    return only_if(get(row, "weight_bytes_after"),
                   format_figure("%s -> %s",
                                 format_bytes(get_number(row, "weight_bytes_before")).text,
                                 format_bytes(get_number(row, "weight_bytes_after")).text));
}

static Figure file_size(json_object *row)
{
    return format_member(row, "output_bytes", format_bytes);
}

static Figure zeros(json_object *row)
{
    return format_member(row, "zeros", format_share);
}

static Figure sparse_ops(json_object *row)
{
    return format_member(row, "sparse_ops", format_count);
}

static Figure densified(json_object *row)
{
    return only_if(get_length(row, "densified"),
                   format_figure("%zu", get_length(row, "densified")));
}

static Figure drift(json_object *row)
{
    json_object *measured = get(get(row, "pruning"), "drift");
    const bool random = g_str_equal(get_text(measured, "source"), "generated");
    return only_if(get(measured, "value"), format_figure("%.2g%s", get_number(measured, "value"),
                                                         random ? " (random inputs)" : ""));
}

static Figure speedup(json_object *row)
{
    json_object *timing = get(row, "timing");
    return only_if(get(timing, "speedup"), format_figure("%.2fx", get_number(timing, "speedup")));
}

static Figure check(json_object *row)
{
    return only_if(
        get(row, "check"),
        format_figure("%s", get_flag(get(row, "check"), "passed") ? "passed" : "failed"));
}

const Column figure_columns[N_COLUMNS] = {
    {"weights", weights},       {"file", file_size},      {"zeros", zeros},
    {"sparse ops", sparse_ops}, {"densified", densified}, {"drift", drift},
    {"speed-up", speedup},      {"check", check},
};

char *describe_counts(json_object *counts)
{
    const double done = get_number(counts, "done"), differs = get_number(counts, "differs");
    const double failed = get_number(counts, "failed"), total = done + differs + failed;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%.0f model%s: %.0f done", total, plural(total), done);
    if (differs > 0)
        g_string_append_printf(text, ", %.0f with a failed check", differs);
    if (failed > 0)
        g_string_append_printf(text, ", %.0f failed", failed);
    if (get_number(counts, "regressed") > 0)
        g_string_append_printf(text, "; %.0f worse than the baseline",
                               get_number(counts, "regressed"));
    return g_string_free(text, FALSE);
}
