/* The functions of the rule language that are computed while rewriting. The result of each starts
 * as unknown, so a function that cannot tell just returns. */
#include "rewrite/builtins.h"

#include "rewrite/emit.h"
#include "rewrite/eval.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BUILTIN(name)                                                                              \
    static bool builtin_##name(OwEval *eval G_GNUC_UNUSED, const OwTerm *args G_GNUC_UNUSED,       \
                               size_t n_args G_GNUC_UNUSED, OwTerm *result G_GNUC_UNUSED)

static bool give_if(bool known, OwTerm *result, OwTerm term)
{
    if (known)
        *result = term;
    return true;
}

static bool give(OwTerm *result, OwTerm term)
{
    return give_if(true, result, term);
}

/* Facts about values */

/* That of the sparse value behind a ToDense. Nothing is known of what is not a tensor. */
static const OwType *type_of(OwTerm term)
{
    static const OwType unknown = {.rank = OW_RANK_UNKNOWN};
    if (term.kind != OW_TERM_TENSOR)
        return &unknown;
    const OwValue *sparse = term.value ? ow_value_get_sparse(term.value) : NULL;
    return sparse ? &sparse->fact.type : &term.fact->type;
}

/* Takes an element type, or a value for its own. */
static OwDtype dtype_of(OwTerm term)
{
    const bool names_one = term.kind == OW_TERM_INT && term.integer >= 0 && term.integer < 64 &&
                           ow_dtype_size((OwDtype)term.integer) > 0;
    return names_one ? (OwDtype)term.integer : type_of(term)->dtype;
}

BUILTIN(rank)
{
    return give_if(type_of(args[0])->rank >= 0, result, ow_term_int(type_of(args[0])->rank));
}

BUILTIN(shape)
{
    return give(result, ow_term_from_shape(eval, type_of(args[0])));
}

BUILTIN(size)
{
    const OwType *type = type_of(args[0]);
    return give_if(type->rank >= 0, result,
                   ow_term_int(ow_dim_product(eval->symbols, type->dims, type->rank)));
}

BUILTIN(dtype)
{
    const OwDtype dtype = type_of(args[0])->dtype;
    return give_if(dtype != OW_DTYPE_UNKNOWN, result, ow_term_int(dtype));
}

BUILTIN(format)
{
    return give_if(args[0].kind == OW_TERM_TENSOR, result,
                   ow_term_string(ow_format_name(type_of(args[0])->format)));
}

BUILTIN(layout)
{
    return give_if(args[0].kind == OW_TERM_TENSOR, result, ow_term_int(type_of(args[0])->layout));
}

BUILTIN(fill)
{
    const OwType *type = type_of(args[0]);
    if (!ow_type_is_sparse(type) || type->dtype == OW_DTYPE_UNKNOWN)
        return true;
    return give(result, ow_term_take_tensor(eval, ow_tensor_new_scalar(type->dtype, type->fill)));
}

BUILTIN(density)
{
    OwTensor *tensor = ow_term_get_constant(args[0]);
    if (!tensor)
        return true;
    double elements = 1, nonzeros = (double)ow_tensor_count_nonzeros(tensor);
    for (int i = 0; i < tensor->view.type.rank; i++)
        elements *= (double)tensor->view.type.dims[i];
    if (tensor->view.type.fill != 0)
        nonzeros += elements - (double)tensor->view.count;
    return give(result, ow_term_float(elements > 0 ? nonzeros / elements : 1));
}

BUILTIN(pruned)
{
    return give_if(args[0].kind != OW_TERM_UNKNOWN, result,
                   ow_term_int(ow_term_is_pruned(eval, args[0])));
}

/* A ToDense stands for its own readers. */
static int64_t count_readers(const OwValue *value, bool results_only)
{
    if (!results_only && !ow_type_is_sparse(&value->fact.type))
        return (int64_t)value->n_uses;
    int64_t count = 0;
    for (const OwUse *use = value->uses; use; use = use->next) {
        const OwNode *reader = use->node;
        if (reader->op->id == OW_OP_SPARSE_TO_DENSE)
            count += count_readers(reader->out[0], results_only);
        else
            count += !results_only || reader == value->graph->model->graph->results;
    }
    return count;
}

static bool give_readers(OwTerm term, bool results_only, OwTerm *result)
{
    const OwValue *value = term.kind == OW_TERM_TENSOR ? term.value : NULL;
    const int64_t count = value ? count_readers(value, results_only) : 0;
    return give_if(term.kind != OW_TERM_UNKNOWN, result,
                   ow_term_int(results_only ? count > 0 : count));
}

BUILTIN(uses)
{
    return give_readers(args[0], false, result);
}

BUILTIN(is_output)
{
    return give_readers(args[0], true, result);
}

BUILTIN(is_const)
{
    const bool literal = args[0].kind == OW_TERM_FLOAT ||
                         (args[0].kind == OW_TERM_INT && ow_dim_is_number(args[0].integer));
    return give(result, ow_term_int(literal || ow_term_get_constant(args[0])));
}

BUILTIN(is_sparse)
{
    return give(result, ow_term_int(ow_type_is_sparse(type_of(args[0]))));
}

BUILTIN(is_float)
{
    const OwDtype dtype = dtype_of(args[0]);
    return give_if(dtype != OW_DTYPE_UNKNOWN, result, ow_term_int(ow_dtype_is_float(dtype)));
}

BUILTIN(is_signed)
{
    const OwDtype dtype = dtype_of(args[0]);
    return give_if(dtype != OW_DTYPE_UNKNOWN, result, ow_term_int(ow_dtype_is_signed(dtype)));
}

BUILTIN(results)
{
    if (eval->n_roots == 0)
        return true;
    return give(result, ow_term_int((OwDim)eval->roots[0]->n_out));
}

BUILTIN(broadcasts_to)
{
    OwTerm shapes[2];
    for (size_t i = 0; i < 2; i++) {
        shapes[i] =
            args[i].kind == OW_TERM_LIST ? args[i] : ow_term_from_shape(eval, type_of(args[i]));
        if (shapes[i].kind != OW_TERM_LIST)
            return true;
    }
    const OwTerm small = shapes[0], big = shapes[1];
    OwTruth truth = small.count <= big.count;
    for (size_t back = 1; back <= small.count && truth != OW_FALSE; back++) {
        const OwTerm size = small.items[small.count - back];
        const OwTruth one = ow_terms_equal(eval, size, ow_term_int(1));
        const OwTruth same = ow_terms_equal(eval, size, big.items[big.count - back]);
        if (one != OW_TRUE && same != OW_TRUE)
            truth = one == OW_FALSE && same == OW_FALSE ? OW_FALSE : OW_UNPROVED;
    }
    return give(result, ow_term_from_truth(truth));
}

/* What is known, and what is there */

BUILTIN(value)
{
    return give(result, ow_term_as_plain(eval, args[0]));
}

BUILTIN(proved)
{
    return give(result, ow_term_int(ow_term_truth(args[0]) == OW_TRUE));
}

static bool is_known(OwTerm term)
{
    for (size_t i = 0; term.kind == OW_TERM_LIST && i < term.count; i++)
        if (!is_known(term.items[i]))
            return false;
    if (term.kind == OW_TERM_TENSOR)
        return ow_term_get_constant(term) != NULL;
    return term.kind == OW_TERM_INT ? ow_dim_is_number(term.integer) : term.kind != OW_TERM_UNKNOWN;
}

BUILTIN(known)
{
    return give(result, ow_term_int(is_known(args[0])));
}

BUILTIN(present)
{
    return give_if(args[0].kind != OW_TERM_UNKNOWN, result,
                   ow_term_int(args[0].kind != OW_TERM_ABSENT));
}

BUILTIN(default)
{
    return give(result, args[args[0].kind == OW_TERM_ABSENT]);
}

BUILTIN(refuse)
{
    g_autoptr(GString) why = g_string_new(NULL);
    for (size_t i = 0; i < n_args; i++) {
        if (args[i].kind == OW_TERM_STRING)
            g_string_append(why, args[i].text);
        else
            ow_term_append(why, eval, args[i]);
    }
    return ow_fail(&eval->error, OW_ERROR_UNSUPPORTED, "%s", why->str);
}

/* Lists */

/* The items of a list or of a known tensor; false for anything else. */
static bool get_list(OwEval *eval, OwTerm term, OwTerm *list)
{
    *list = ow_term_as_list(eval, term);
    return list->kind == OW_TERM_LIST;
}

BUILTIN(len)
{
    OwTerm list;
    if (args[0].kind == OW_TERM_TENSOR && type_of(args[0])->rank == 1)
        return give(result, ow_term_int(type_of(args[0])->dims[0]));
    return !get_list(eval, args[0], &list) || give(result, ow_term_int((OwDim)list.count));
}

BUILTIN(range)
{
    int64_t bounds[3] = {0, 0, 1}, span = 0;
    for (size_t i = 0; i < n_args; i++)
        if (!ow_term_get_int(args[i], &bounds[n_args == 1 ? 1 : i]))
            return true;
    const int64_t step = bounds[2];
    if (step == 0 || __builtin_sub_overflow(bounds[1], bounds[0], &span) || span == INT64_MIN)
        return true;
    const int64_t count = MAX(span / step + (span % step != 0 && (span < 0) == (step < 0)), 0);
    if (count > OW_MAX_LIST)
        return true;
    OwTerm *items = ow_eval_new(eval, OwTerm, count);
    for (int64_t i = 0; i < count; i++)
        items[i] = ow_term_int(ow_dim_from_number(bounds[0] + i * step));
    return give(result, ow_term_list(items, count));
}

BUILTIN(reverse)
{
    OwTerm list;
    if (!get_list(eval, args[0], &list))
        return true;
    OwTerm *items = ow_eval_new(eval, OwTerm, list.count);
    for (size_t i = 0; i < list.count; i++)
        items[i] = list.items[list.count - 1 - i];
    return give(result, ow_term_list(items, list.count));
}

static int ascending(const void *a, const void *b)
{
    double x = 0, y = 0;
    ow_term_get_float(*(const OwTerm *)a, &x);
    ow_term_get_float(*(const OwTerm *)b, &y);
    return (x > y) - (x < y);
}

BUILTIN(sorted)
{
    OwTerm list;
    if (!get_list(eval, args[0], &list))
        return true;
    OwTerm *items = ow_eval_new(eval, OwTerm, list.count);
    for (size_t i = 0; i < list.count; i++) {
        double number = 0;
        if (!ow_term_get_float(list.items[i], &number) || isnan(number))
            return true;
        items[i] = list.items[i];
    }
    qsort(items, list.count, sizeof *items, ascending);
    return give(result, ow_term_list(items, list.count));
}

BUILTIN(index)
{
    OwTerm list;
    if (!get_list(eval, args[0], &list))
        return true;
    for (size_t i = 0; i < list.count; i++) {
        const OwTruth equal = ow_terms_equal(eval, list.items[i], args[1]);
        if (equal != OW_FALSE)
            return give_if(equal == OW_TRUE, result, ow_term_int((OwDim)i));
    }
    return true;
}

static bool accumulate(OwEval *eval, const char *sign, OwTerm term, OwDim empty, OwTerm *result)
{
    OwTerm list;
    if (!get_list(eval, term, &list))
        return true;
    *result = list.count > 0 ? list.items[0] : ow_term_int(empty);
    for (size_t i = 1; i < list.count; i++)
        if (!ow_eval_arithmetic(eval, sign, *result, list.items[i], result))
            return false;
    return true;
}

BUILTIN(sum)
{
    return accumulate(eval, "+", args[0], 0, result);
}

BUILTIN(product)
{
    return accumulate(eval, "*", args[0], 1, result);
}

static bool extreme(OwEval *eval, const OwTerm *args, size_t n_args, bool highest, OwTerm *result)
{
    OwTerm list = ow_term_list(args, n_args);
    if ((n_args == 1 && !get_list(eval, args[0], &list)) || list.count == 0)
        return true;
    OwTerm best = list.items[0];
    for (size_t i = 1; i < list.count; i++) {
        const OwTerm low = highest ? best : list.items[i], high = highest ? list.items[i] : best;
        if (ow_terms_less(eval, low, high) == OW_FALSE)
            continue;
        if (ow_terms_less(eval, high, low) != OW_FALSE)
            return true;
        best = list.items[i];
    }
    return give(result, ow_term_as_number(best));
}

BUILTIN(min)
{
    return extreme(eval, args, n_args, false, result);
}

BUILTIN(max)
{
    return extreme(eval, args, n_args, true, result);
}

/* `decisive` is the truth of one item that settles the whole: true for `any`. */
static bool quantify(OwEval *eval, OwTerm term, bool decisive, OwTerm *result)
{
    OwTensor *tensor = term.kind == OW_TERM_TENSOR ? term.fact->constant : NULL;
    if (tensor && !ow_type_is_sparse(&tensor->view.type)) {
        const int64_t set = ow_tensor_count_nonzeros(tensor);
        return give(result, ow_term_int(decisive ? set > 0 : set == tensor->view.count));
    }
    OwTerm list;
    if (!get_list(eval, term, &list))
        return give(result, ow_term_from_truth(ow_term_truth(term)));
    OwTruth truth = !decisive;
    for (size_t i = 0; i < list.count && truth != decisive; i++)
        if (ow_term_truth(list.items[i]) != !decisive)
            truth = ow_term_truth(list.items[i]);
    return give(result, ow_term_from_truth(truth));
}

BUILTIN(all)
{
    return quantify(eval, args[0], false, result);
}

BUILTIN(any)
{
    return quantify(eval, args[0], true, result);
}

/* Numbers */

BUILTIN(abs)
{
    const OwTerm number = ow_term_as_number(args[0]);
    const OwTruth negative = ow_terms_less(eval, number, ow_term_int(0));
    return negative == OW_UNPROVED ||
           ow_eval_arithmetic(eval, "*", number, ow_term_int(negative == OW_TRUE ? -1 : 1), result);
}

BUILTIN(sqrt)
{
    double number = 0;
    return !ow_term_get_float(args[0], &number) || give(result, ow_term_float(sqrt(number)));
}

BUILTIN(float)
{
    double number = 0;
    return !ow_term_get_float(args[0], &number) || give(result, ow_term_float(number));
}

static bool round_with(double (*rounding)(double), OwTerm term, OwTerm *result)
{
    term = ow_term_as_number(term);
    if (term.kind != OW_TERM_FLOAT)
        return give_if(term.kind == OW_TERM_INT, result, term);
    int64_t integer = 0;
    return !ow_term_get_int(ow_term_float(rounding(term.number)), &integer) ||
           give(result, ow_term_int(integer));
}

BUILTIN(floor)
{
    return round_with(floor, args[0], result);
}

BUILTIN(ceil)
{
    return round_with(ceil, args[0], result);
}

BUILTIN(int)
{
    return round_with(trunc, args[0], result);
}

static OwTerm normalize_axis(OwTerm term, int64_t rank)
{
    int64_t axis = 0;
    if (!ow_term_get_int(term, &axis) || axis < -rank || axis >= rank)
        return OW_UNKNOWN_TERM;
    return ow_term_int(axis < 0 ? axis + rank : axis);
}

BUILTIN(axis)
{
    int64_t rank = 0;
    if (!ow_term_get_int(args[1], &rank) || rank < 0)
        return true;
    const OwTerm axes = ow_term_as_plain(eval, args[0]);
    if (axes.kind != OW_TERM_LIST)
        return give(result, normalize_axis(axes, rank));
    OwTerm *items = ow_eval_new(eval, OwTerm, axes.count);
    for (size_t i = 0; i < axes.count; i++)
        items[i] = normalize_axis(axes.items[i], rank);
    return give(result, ow_term_list(items, axes.count));
}

/* Constants */

BUILTIN(const)
{
    const OwDtype dtype = dtype_of(args[1]);
    return dtype == OW_DTYPE_UNKNOWN ||
           ow_emit_tensor(eval, ow_term_as_plain(eval, args[0]), dtype, result);
}

/* Storing saturates, so an infinity becomes the extreme of an integer type. */
static bool give_extreme(OwEval *eval, OwTerm term, double sign, OwTerm *result)
{
    const OwDtype dtype = dtype_of(term);
    const double number = dtype == OW_BOOL ? sign > 0 : sign * (double)INFINITY;
    return dtype == OW_DTYPE_UNKNOWN ||
           give(result, ow_term_take_tensor(eval, ow_tensor_new_scalar(dtype, number)));
}

BUILTIN(lowest)
{
    return give_extreme(eval, args[0], -1, result);
}

BUILTIN(highest)
{
    return give_extreme(eval, args[0], 1, result);
}

#define ROW(name, fewest, most, parameters, doc)                                                   \
    {                                                                                              \
#name, fewest, most, builtin_##name, #name "(" parameters ")", doc                         \
    }

const OwBuiltin ow_builtins[] = {
    ROW(rank, 1, 1, "x", "The number of axes."),
    ROW(shape, 1, 1, "x", "The list of sizes, which may be symbolic."),
    ROW(size, 1, 1, "x", "The product of the sizes."),
    ROW(dtype, 1, 1, "x", "The element type, such as f32."),
    ROW(format, 1, 1, "x", "\"dense\", \"csr\", \"csc\", \"coo\" or \"bsr\"."),
    ROW(layout, 1, 1, "x", "A backend's layout; 0 is row-major."),
    ROW(fill, 1, 1, "x", "The value of a sparse value's absent entries."),
    ROW(density, 1, 1, "x", "The share of a constant's elements that are not 0."),
    ROW(pruned, 1, 1, "x", "Whether a constant has the share of zeros that --min-sparsity asks."),
    ROW(uses, 1, 1, "x", "How often the value is read."),
    ROW(is_output, 1, 1, "x", "Whether the value is an output of the model."),
    ROW(is_const, 1, 1, "x", "Whether it is a constant, dense or sparse."),
    ROW(is_sparse, 1, 1, "x", "Whether it is sparse, or the ToDense of a sparse value."),
    ROW(is_float, 1, 1, "x", "Whether a value, or an element type, is floating-point."),
    ROW(is_signed, 1, 1, "x", "Whether a value, or an element type, can be negative."),
    ROW(results, 0, 0, "", "How many results the first root has."),
    ROW(broadcasts_to, 2, 2, "small, big",
        "Whether one value or shape broadcasts to another without enlarging it."),
    ROW(value, 1, 1, "x", "A known scalar as a number, and any other known tensor as a list."),
    ROW(proved, 1, 1, "c", "True if the condition is proved, and false if it is not."),
    ROW(known, 1, 1, "e", "Whether an expression is known while rewriting, with no symbol in it."),
    ROW(present, 1, 1, "x", "Whether an optional input or attribute is there."),
    ROW(default, 2, 2, "a, b", "a, or b if a is absent."),
    ROW(refuse, 1, SIZE_MAX, "\"why\", ...", "Stops with an error that the model is unsupported."),
    ROW(len, 1, 1, "list", "The number of items."),
    ROW(range, 1, 3, "start, end, step", "Integers up to the end; range(n) starts at 0."),
    ROW(reverse, 1, 1, "list", "The items, last first."),
    ROW(sorted, 1, 1, "list", "The numbers in ascending order."),
    ROW(index, 2, 2, "list, item", "The place of the first such item."),
    ROW(sum, 1, 1, "list", "The items added up."),
    ROW(product, 1, 1, "list", "The items multiplied."),
    ROW(min, 1, SIZE_MAX, "a, ...", "The least of several numbers, or of one list."),
    ROW(max, 1, SIZE_MAX, "a, ...", "The greatest of several numbers, or of one list."),
    ROW(all, 1, 1, "list", "Whether every item of a list or constant is true."),
    ROW(any, 1, 1, "list", "Whether some item of a list or constant is true."),
    ROW(abs, 1, 1, "a", "The magnitude."),
    ROW(sqrt, 1, 1, "a", "The square root."),
    ROW(float, 1, 1, "a", "The number as a float."),
    ROW(floor, 1, 1, "a", "The integer at or below."),
    ROW(ceil, 1, 1, "a", "The integer at or above."),
    ROW(int, 1, 1, "a", "The integer towards zero."),
    ROW(axis, 2, 2, "a, rank", "An axis, or a list of them, counted from the front."),
    ROW(const, 2, 2, "numbers, dtype", "A number or a list as a tensor of that element type."),
    {"like", 2, 2, builtin_const, "like(numbers, x)", "The same, with the element type of x."},
    ROW(lowest, 1, 1, "dtype", "The least value of an element type: -inf for a float."),
    ROW(highest, 1, 1, "dtype", "The greatest value of an element type: inf for a float."),
    {0},
};

const OwBuiltin *ow_builtin_find(const char *name)
{
    for (const OwBuiltin *builtin = ow_builtins; builtin->name; builtin++)
        if (strcmp(builtin->name, name) == 0)
            return builtin;
    return NULL;
}
