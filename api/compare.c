/* Comparing tensors. A sparse one is walked as COO, and never expanded. */
#include "api/compare.h"
#include "ir/sparse.h"

#include <math.h>

/* Goes through the stored values of a dense or COO tensor in row-major order. */
typedef struct Cursor {
    const OwView *view;
    int64_t next;
    int64_t at[OW_MAX_RANK]; /* The coordinates of the next value. */
} Cursor;

typedef struct Element {
    double number;
    int64_t integer; /* Exact where `number` is not; 0 for a float. */
} Element;

typedef struct Tally {
    OwComparison *comparison;
    OwTolerance tolerance;
    bool exact; /* Integers on both sides, and no tolerance. */
    int64_t differing;
    int64_t first_at[OW_MAX_RANK];
    Element first[2];
} Tally;

static bool has_next(const Cursor *cursor)
{
    return cursor->next < cursor->view->count;
}

static void seek(Cursor *cursor, int64_t next)
{
    const OwView *view = cursor->view;
    cursor->next = next;
    for (int axis = view->type.rank - 1; axis >= 0 && has_next(cursor); axis--) {
        if (view->type.format == OW_COO)
            cursor->at[axis] = ow_index_get(view->indices, axis * view->count + next);
        else if (next == 0 || ++cursor->at[axis] < view->type.dims[axis])
            return;
        else
            cursor->at[axis] = 0;
    }
}

/* Negative if the next value of `a` comes first. At least one of them has a next. */
static int order(const Cursor *a, const Cursor *b)
{
    if (!has_next(a) || !has_next(b))
        return has_next(a) ? -1 : 1;
    for (int axis = 0; axis < a->view->type.rank; axis++) {
        if (a->at[axis] != b->at[axis])
            return a->at[axis] < b->at[axis] ? -1 : 1;
    }
    return 0;
}

/* The next value if `stored`, and else the fill. */
static Element read_element(const Cursor *cursor, bool stored)
{
    const OwView *view = cursor->view;
    const OwDtype dtype = view->type.dtype;
    const bool is_float = ow_dtype_is_float(dtype);
    if (stored)
        return (Element){ow_load_float(dtype, view->data, cursor->next),
                         is_float ? 0 : ow_load_int(dtype, view->data, cursor->next)};
    return (Element){view->type.fill, is_float ? 0 : ow_load_int(OW_F64, &view->type.fill, 0)};
}

static bool agree(Tally *tally, Element actual, Element expected)
{
    if (!isfinite(actual.number) || !isfinite(expected.number))
        return actual.number == expected.number || (isnan(actual.number) && isnan(expected.number));
    const double error = fabs(actual.number - expected.number);
    tally->comparison->largest_error = MAX(tally->comparison->largest_error, error);
    if (tally->exact)
        return error == 0 && actual.integer == expected.integer;
    return error <= tally->tolerance.absolute + tally->tolerance.relative * fabs(expected.number);
}

/* `at` is NULL for the entries that neither side stores. */
static void tally_pair(Tally *tally, Element actual, Element expected, const int64_t *at)
{
    if (tally->comparison->excuses_nan && isnan(expected.number)) {
        tally->comparison->excused++;
        return;
    }
    tally->comparison->compared++;
    if (agree(tally, actual, expected) || tally->differing++)
        return;
    tally->first[0] = actual;
    tally->first[1] = expected;
    for (int axis = 0; axis < OW_MAX_RANK; axis++)
        tally->first_at[axis] = at ? at[axis] : -1;
}

/* Returns the number of places that it looked at. */
static int64_t tally_all(Tally *tally, const OwView *actual, const OwView *expected)
{
    Cursor a = {.view = actual}, b = {.view = expected};
    seek(&a, 0);
    seek(&b, 0);
    int64_t places = 0;
    for (; has_next(&a) || has_next(&b); places++) {
        const int first = order(&a, &b);
        tally_pair(tally, read_element(&a, first <= 0), read_element(&b, first >= 0),
                   first <= 0 ? a.at : b.at);
        if (first <= 0)
            seek(&a, a.next + 1);
        if (first >= 0)
            seek(&b, b.next + 1);
    }
    if (places == ow_type_count(&actual->type))
        return places;
    tally_pair(tally, read_element(&a, false), read_element(&b, false), NULL);
    return places + 1;
}

/* The geometric mean of the elements that are finite and not 0, which a few outliers cannot swamp.
 * Those of a mask, such as -1e9 or the lowest float, may be many, and are left out. */
static double typical_magnitude(const OwView *view)
{
    const double mask = ow_dtype_size(view->type.dtype) == 2 ? 1e4 : 1e9;
    double sum = 0, count = 0;
    for (int64_t i = 0; i < view->count; i++) {
        const double number = ow_load_float(view->type.dtype, view->data, i);
        if (isfinite(number) && number != 0 && number > -mask) {
            sum += log(fabs(number));
            count++;
        }
    }
    return count > 0 ? exp(sum / count) : 0;
}

static double default_tolerance(OwDtype dtype)
{
    return !ow_dtype_is_float(dtype) ? 0 : ow_dtype_size(dtype) == 2 ? 1e-2 : 1e-4;
}

static OwTolerance choose_tolerance(const OwTolerance *given, OwDtype dtype, const OwView *expected)
{
    OwTolerance tolerance = given ? *given : (OwTolerance){-1, -1};
    if (tolerance.relative < 0)
        tolerance.relative = default_tolerance(dtype);
    if (tolerance.absolute < 0)
        tolerance.absolute = default_tolerance(dtype) * typical_magnitude(expected);
    return tolerance;
}

static void append_element(GString *out, Element element, OwDtype dtype)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (ow_dtype_is_float(dtype) || dtype == OW_U64)
        g_string_append(out, g_ascii_formatd(text, sizeof text, "%.7g", element.number));
    else
        g_string_append_printf(out, "%" G_GINT64_FORMAT, element.integer);
}

static char *describe(const Tally *tally, int64_t places, const OwType *actual,
                      const OwType *expected)
{
    GString *out = g_string_new(NULL);
    g_string_printf(out, "%" G_GINT64_FORMAT " of %" G_GINT64_FORMAT " elements differ; ",
                    tally->differing, places);
    if (actual->rank && tally->first_at[0] < 0) {
        g_string_append(out, "the absent entries are ");
    } else {
        g_string_append(out, "element [");
        for (int axis = 0; axis < actual->rank; axis++)
            g_string_append_printf(out, "%s%" G_GINT64_FORMAT, axis ? "," : "",
                                   tally->first_at[axis]);
        g_string_append(out, "] is ");
    }
    append_element(out, tally->first[0], actual->dtype);
    g_string_append(out, ", not ");
    append_element(out, tally->first[1], expected->dtype);
    return g_string_free(out, FALSE);
}

static OwTensor *as_dense_or_coo(OwTensor *tensor, OwError **error)
{
    if (!ow_type_is_sparse(&tensor->view.type))
        return ow_tensor_ref(tensor);
    return ow_tensor_convert(tensor, OW_COO, NULL, error);
}

bool ow_compare(OwComparison *comparison, OwTensor *actual, OwTensor *expected, char **difference,
                OwError **error)
{
    const OwType *type = &actual->view.type, *wanted = &expected->view.type;
    *difference = NULL;
    if (type->rank != wanted->rank ||
        memcmp(type->dims, wanted->dims, type->rank * sizeof(OwDim)) != 0) {
        g_autofree char *has = ow_type_to_string(NULL, type);
        g_autofree char *needs = ow_type_to_string(NULL, wanted);
        *difference = g_strdup_printf("the shapes differ: %s, not %s", has, needs);
        return true;
    }
    g_autoptr(OwTensor) a = as_dense_or_coo(actual, error);
    g_autoptr(OwTensor) b = a ? as_dense_or_coo(expected, error) : NULL;
    if (!b)
        return false;
    Tally tally = {
        .comparison = comparison,
        .tolerance = choose_tolerance(comparison->tolerance, type->dtype, &b->view),
    };
    tally.exact = !ow_dtype_is_float(type->dtype) && !ow_dtype_is_float(wanted->dtype) &&
                  tally.tolerance.relative == 0 && tally.tolerance.absolute == 0;
    const int64_t places = tally_all(&tally, &a->view, &b->view);
    if (tally.differing)
        *difference = describe(&tally, places, type, wanted);
    return true;
}

bool ow_tensor_compare(OwTensor *actual, OwTensor *expected, const OwTolerance *tolerance,
                       char **difference, OwError **error)
{
    return ow_compare(&(OwComparison){.tolerance = tolerance}, actual, expected, difference, error);
}
