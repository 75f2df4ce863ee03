/* Reductions and Softmax of sparse tensors, in which the absent entries count as the fill. */
#include "backends/reference/sparse.h"

static OwWide widen(OwDtype dtype, double number)
{
    uint64_t element = 0;
    const OwView view = {.type.dtype = dtype, .data = &element};
    ow_store_float(dtype, &element, 0, number);
    return ow_wide_load(ow_dtype_is_float(dtype), &view, 0);
}

OwWide ow_wide_extreme_of_none(OwDtype dtype, bool highest)
{
    if (dtype == OW_BOOL)
        return widen(dtype, !highest);
    return widen(dtype, highest ? -HUGE_VAL : HUGE_VAL);
}

/* What is gathered for one element of the result. */
typedef struct Line {
    OwWide value;
    double sum;    /* Of exp(element - value), where `value` is the maximum. */
    int64_t seen;  /* The entries so far; for an index, the elements. */
    int64_t place; /* Of `value`. */
} Line;

typedef struct Reduction {
    const OwView *s;
    OwDtype dtype;
    bool real;
    OwWide fill;
    double length; /* The elements of a line, which may be more than an integer holds. */
    int64_t n_lines, strides[OW_MAX_RANK];
    Line *lines;
} Reduction;

static bool reduction_init(Reduction *r, OwCall *call, const int64_t *axes, size_t n_axes)
{
    const OwView *s = call->inputs[0];
    const OwDtype dtype = s->type.dtype;
    *r = (Reduction){s, dtype, ow_dtype_is_float(dtype), widen(dtype, s->type.fill), 1, 0, {0}, 0};
    OwType kept = s->type;
    for (size_t i = 0; i < n_axes; i++) {
        OwDim *size = &kept.dims[axes[i] < 0 ? axes[i] + kept.rank : axes[i]];
        r->length *= (double)*size;
        *size = 1;
    }
    ow_broadcast_strides(&kept, 0, kept.rank, r->strides);
    r->n_lines = ow_type_count(&kept);
    r->lines = ow_kernel_zeros(call, r->n_lines, sizeof(Line));
    return r->lines != NULL;
}

static Line *line_at(const Reduction *r, const OwCursor *c)
{
    return &r->lines[ow_offset_at(c->at, r->strides, r->s->type.rank)];
}

static double count_absent(const Reduction *r, const Line *line)
{
    return r->length - (double)line->seen;
}

static OwWide multiply(bool real, OwWide a, OwWide b)
{
    return real ? (OwWide){.real = a.real * b.real} : (OwWide){.whole = a.whole * b.whole};
}

static uint64_t to_count(double count)
{
    return count < 0x1p64 ? (uint64_t)count : UINT64_MAX;
}

static OwWide power(bool real, OwWide base, double exponent)
{
    if (real)
        return (OwWide){.real = pow(base.real, exponent)};
    OwWide result = {.whole = 1};
    for (uint64_t rest = to_count(exponent); rest > 0; rest /= 2, base.whole *= base.whole)
        result.whole *= rest % 2 ? base.whole : 1;
    return result;
}

static OwWide divide(const Reduction *r, OwWide sum, double count)
{
    if (r->real)
        return (OwWide){.real = sum.real / count};
    if (r->dtype == OW_U64)
        return (OwWide){.whole = sum.whole / to_count(count)};
    return (OwWide){.whole = (uint64_t)((int64_t)sum.whole / (int64_t)MIN(count, 0x1p62))};
}

/* The mean of no elements is 0. */
static void find_sums(const Reduction *r, bool mean)
{
    const OwWide one = widen(r->dtype, 1);
    for (OwCursor c = ow_cursor_new(r->s); ow_cursor_next(&c);) {
        Line *line = line_at(r, &c);
        ow_wide_add_product(r->real, &line->value, ow_wide_load(r->real, r->s, c.entry), one);
        line->seen++;
    }
    for (Line *line = r->lines; line < r->lines + r->n_lines; line++) {
        const double absent = count_absent(r, line);
        const OwWide times =
            r->real ? (OwWide){.real = absent} : (OwWide){.whole = to_count(absent)};
        if (absent > 0)
            ow_wide_add_product(r->real, &line->value, r->fill, times);
        if (mean && r->length > 0)
            line->value = divide(r, line->value, r->length);
    }
}

static void find_products(const Reduction *r)
{
    for (int64_t i = 0; i < r->n_lines; i++)
        r->lines[i].value = widen(r->dtype, 1);
    for (OwCursor c = ow_cursor_new(r->s); ow_cursor_next(&c);) {
        Line *line = line_at(r, &c);
        line->value = multiply(r->real, line->value, ow_wide_load(r->real, r->s, c.entry));
        line->seen++;
    }
    for (Line *line = r->lines; line < r->lines + r->n_lines; line++)
        line->value =
            multiply(r->real, line->value, power(r->real, r->fill, count_absent(r, line)));
}

static void find_extremes(const Reduction *r, bool highest)
{
    const OwWide none = ow_wide_extreme_of_none(r->dtype, highest);
    for (int64_t i = 0; i < r->n_lines; i++)
        r->lines[i].value = none;
    for (OwCursor c = ow_cursor_new(r->s); ow_cursor_next(&c);) {
        Line *line = line_at(r, &c);
        const OwWide value = ow_wide_load(r->real, r->s, c.entry);
        line->value = ow_wide_extreme(r->real, r->dtype, line->value, value, highest);
        line->seen++;
    }
    for (Line *line = r->lines; line < r->lines + r->n_lines; line++)
        if (count_absent(r, line) > 0)
            line->value = ow_wide_extreme(r->real, r->dtype, line->value, r->fill, highest);
}

/* Leaves the maximum as a float in each line's `value`, and each entry's term in `terms` unless
 * that is NULL. */
static void sum_exponentials(const Reduction *r, double *terms)
{
    find_extremes(r, true);
    for (Line *line = r->lines; line < r->lines + r->n_lines; line++) {
        if (!r->real)
            line->value.real = (double)(int64_t)line->value.whole;
        if (count_absent(r, line) > 0)
            line->sum = count_absent(r, line) * exp(r->s->type.fill - line->value.real);
    }
    for (OwCursor c = ow_cursor_new(r->s); ow_cursor_next(&c);) {
        Line *line = line_at(r, &c);
        const double term = exp(ow_wide_load(true, r->s, c.entry).real - line->value.real);
        line->sum += term;
        if (terms)
            terms[c.entry] = term;
    }
}

static void write_log_sums(const Reduction *r, OwView *out)
{
    sum_exponentials(r, NULL);
    for (int64_t i = 0; i < r->n_lines; i++) {
        const double top = r->lines[i].value.real;
        ow_store_float(r->dtype, out->data, i, isinf(top) ? top : top + log(r->lines[i].sum));
    }
}

/* Has the elements from line->seen up to `end`, which all are `value`, compete for the line's
 * index. NaN beats every number. */
static void compete(const Reduction *r, Line *line, OwWide value, int64_t end, bool highest,
                    bool last)
{
    if (end == line->seen)
        return;
    const OwWide a = last ? line->value : value, b = last ? value : line->value;
    const bool beats = ow_wide_beats(r->real, r->dtype, a, b, highest) ||
                       (ow_wide_is_nan(r->real, a) && !ow_wide_is_nan(r->real, b));
    if (line->seen == 0 || beats != last) {
        line->value = value;
        line->place = last ? end - 1 : line->seen;
    }
    line->seen = end;
}

static void write_indices(const Reduction *r, int64_t axis, bool highest, bool last, int64_t *out)
{
    axis += axis < 0 ? r->s->type.rank : 0;
    for (OwCursor c = ow_cursor_new(r->s); ow_cursor_next(&c);) {
        Line *line = line_at(r, &c);
        compete(r, line, r->fill, c.at[axis], highest, last);
        compete(r, line, ow_wide_load(r->real, r->s, c.entry), c.at[axis] + 1, highest, last);
    }
    for (int64_t i = 0; i < r->n_lines; i++) {
        compete(r, &r->lines[i], r->fill, r->s->type.dims[axis], highest, last);
        out[i] = r->lines[i].place;
    }
}

bool ow_reference_sparse_reduce(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwAttrs *attrs = &call->node->attrs;
    const char *op = ow_attrs_get_string(attrs, "op");
    OwView *out = &call->outputs[0];
    size_t n_axes = 0;
    const int64_t *axes = ow_attrs_get_ints(attrs, "axes", &n_axes);
    Reduction r;
    if (!reduction_init(&r, call, axes, n_axes))
        return false;

    const bool highest = g_str_has_suffix(op, "max");
    if (g_str_has_prefix(op, "arg")) {
        if (r.length == 0)
            return ow_kernel_fail(call, OW_ERROR_RUN, "finds no index on an empty axis");
        write_indices(&r, axes[0], highest, ow_attrs_get_int(attrs, "last") != 0, out->data);
        return true;
    }
    if (g_str_equal(op, "logsumexp")) {
        write_log_sums(&r, out);
        return true;
    }
    if (g_str_equal(op, "prod"))
        find_products(&r);
    else if (highest || g_str_equal(op, "min"))
        find_extremes(&r, highest);
    else
        find_sums(&r, g_str_equal(op, "mean"));
    for (int64_t i = 0; i < r.n_lines; i++)
        ow_wide_store(r.real, out, i, r.lines[i].value);
    return true;
}

static double absent_share(const Reduction *r, const Line *line)
{
    return count_absent(r, line) > 0 ? exp(r->s->type.fill - line->value.real) / line->sum : 0;
}

bool ow_reference_sparse_softmax(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const int64_t axis = ow_attrs_get_int(&call->node->attrs, "axis");
    Reduction r;
    if (!reduction_init(&r, call, &axis, 1) || !ow_kernel_copy_output(call, r.s))
        return false;
    double *terms = call->alloc_scratch(call, (size_t)r.s->count, sizeof *terms);
    if (!terms)
        return false;
    sum_exponentials(&r, terms);
    OwView *p = &call->outputs[0], *rest = &call->outputs[1];
    for (int64_t i = 0; i < r.n_lines; i++)
        ow_store_float(r.dtype, rest->data, i, absent_share(&r, &r.lines[i]));
    for (OwCursor c = ow_cursor_new(r.s); ow_cursor_next(&c);) {
        const Line *line = line_at(&r, &c);
        const double absent = ow_wide_load(true, rest, line - r.lines).real;
        ow_wide_store(true, p, c.entry, (OwWide){.real = terms[c.entry] / line->sum - absent});
    }
    return true;
}
