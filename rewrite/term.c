/* Terms: their memory, conversions and comparisons. */
#include "rewrite/term.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

enum { BLOCK_SIZE = 1 << 14 };

void ow_eval_reset(OwEval *eval)
{
    if (eval->blocks && eval->blocks->len > 1)
        g_ptr_array_set_size(eval->blocks, 1);
    if (eval->tensors)
        g_ptr_array_set_size(eval->tensors, 0);
    eval->used = eval->work = 0;
    eval->unproved = NULL;
    g_clear_error(&eval->error);
}

void ow_eval_clear(OwEval *eval)
{
    g_clear_pointer(&eval->blocks, g_ptr_array_unref);
    g_clear_pointer(&eval->tensors, g_ptr_array_unref);
    g_clear_error(&eval->error);
}

void *ow_eval_alloc(OwEval *eval, size_t count, size_t size)
{
    const size_t unit = _Alignof(max_align_t), bytes = (count * size + unit - 1) / unit * unit;
    if (!eval->blocks)
        eval->blocks = g_ptr_array_new_with_free_func(g_free);
    if (eval->blocks->len == 0 || eval->used + bytes > BLOCK_SIZE) {
        g_ptr_array_add(eval->blocks, g_malloc(MAX(bytes, BLOCK_SIZE)));
        eval->used = 0;
    }
    char *memory = (char *)eval->blocks->pdata[eval->blocks->len - 1] + eval->used;
    eval->used += bytes;
    eval->work += bytes / sizeof(OwTerm);
    return memset(memory, 0, bytes);
}

OwTerm ow_term_take_tensor(OwEval *eval, OwTensor *tensor)
{
    if (!eval->tensors)
        eval->tensors = g_ptr_array_new_with_free_func((GDestroyNotify)ow_tensor_unref);
    g_ptr_array_add(eval->tensors, tensor);
    OwFact *fact = ow_eval_new(eval, OwFact, 1);
    ow_fact_init_constant(fact, tensor);
    return (OwTerm){.kind = OW_TERM_TENSOR, .fact = fact};
}

OwTerm ow_term_from_ints(OwEval *eval, const OwDim *integers, size_t count)
{
    OwTerm *items = ow_eval_new(eval, OwTerm, count);
    for (size_t i = 0; i < count; i++)
        items[i] = ow_term_int(integers[i]);
    return ow_term_list(items, count);
}

OwTerm ow_term_from_shape(OwEval *eval, const OwType *type)
{
    return type->rank < 0 ? OW_UNKNOWN_TERM : ow_term_from_ints(eval, type->dims, type->rank);
}

static OwTerm attr_item(const OwAttr *attr, size_t i)
{
    if (attr->kind == OW_ATTR_INT || attr->kind == OW_ATTR_INTS)
        return ow_term_int(ow_dim_from_number(attr->ints[i]));
    return attr->floats ? ow_term_float(attr->floats[i]) : ow_term_string(attr->strings[i]);
}

OwTerm ow_term_from_attr(OwEval *eval, const OwAttr *attr)
{
    if (!attr)
        return OW_ABSENT_TERM;
    if (attr->kind == OW_ATTR_TENSOR)
        return ow_term_take_tensor(eval, ow_tensor_ref(ow_tensor_of(attr->tensor)));
    if (attr->kind == OW_ATTR_INT || attr->kind == OW_ATTR_FLOAT || attr->kind == OW_ATTR_STRING)
        return attr_item(attr, 0);
    OwTerm *items = ow_eval_new(eval, OwTerm, attr->count);
    for (size_t i = 0; i < attr->count; i++)
        items[i] = attr_item(attr, i);
    return ow_term_list(items, attr->count);
}

OwTensor *ow_term_get_constant(OwTerm term)
{
    if (term.kind != OW_TERM_TENSOR)
        return NULL;
    const OwValue *sparse = term.value ? ow_value_get_sparse(term.value) : NULL;
    if (sparse)
        return sparse->fact.constant;
    return term.value ? term.value->fact.constant : term.fact->constant;
}

bool ow_term_is_pruned(const OwEval *eval, OwTerm term)
{
    OwTensor *tensor = ow_term_get_constant(term);
    if (!tensor || !eval->options || eval->options->min_sparsity <= 0 ||
        tensor->view.type.fill != 0)
        return false;
    double elements = 1;
    for (int i = 0; i < tensor->view.type.rank; i++)
        elements *= (double)tensor->view.type.dims[i];
    const double zeros = elements - (double)ow_tensor_count_nonzeros(tensor);
    return elements > 0 && zeros / elements >= eval->options->min_sparsity;
}

/* How many elements of a dense value are known; -1 if its contents are not. */
static int64_t known_elements(const OwFact *fact)
{
    if (fact->n_ints >= 0)
        return fact->n_ints;
    return fact->constant && !ow_type_is_sparse(&fact->type) ? fact->constant->view.count : -1;
}

static OwTerm element_of(const OwFact *fact, int64_t i)
{
    if (fact->n_ints >= 0)
        return ow_term_int(fact->ints[i]);
    const OwView *view = &fact->constant->view;
    if (ow_dtype_is_float(view->type.dtype))
        return ow_term_float(ow_load_float(view->type.dtype, view->data, i));
    return ow_term_int(ow_dim_from_number(ow_load_int(view->type.dtype, view->data, i)));
}

OwTerm ow_term_as_number(OwTerm term)
{
    if (term.kind != OW_TERM_TENSOR)
        return term;
    return known_elements(term.fact) == 1 ? element_of(term.fact, 0) : OW_UNKNOWN_TERM;
}

OwTerm ow_term_as_list(OwEval *eval, OwTerm term)
{
    if (term.kind != OW_TERM_TENSOR)
        return term;
    const int64_t count = known_elements(term.fact);
    if (count < 0 || count > OW_MAX_LIST)
        return OW_UNKNOWN_TERM;
    OwTerm *items = ow_eval_new(eval, OwTerm, count);
    for (int64_t i = 0; i < count; i++)
        items[i] = element_of(term.fact, i);
    return ow_term_list(items, count);
}

OwTerm ow_term_as_plain(OwEval *eval, OwTerm term)
{
    const bool scalar = term.kind == OW_TERM_TENSOR && term.fact->type.rank == 0;
    return scalar ? ow_term_as_number(term) : ow_term_as_list(eval, term);
}

bool ow_term_get_float(OwTerm term, double *number)
{
    term = ow_term_as_number(term);
    if (term.kind == OW_TERM_INT && ow_dim_is_number(term.integer))
        term = ow_term_float((double)term.integer);
    *number = term.kind == OW_TERM_FLOAT ? term.number : 0;
    return term.kind == OW_TERM_FLOAT;
}

bool ow_term_get_int(OwTerm term, int64_t *integer)
{
    term = ow_term_as_number(term);
    if (term.kind == OW_TERM_FLOAT && term.number == trunc(term.number) &&
        fabs(term.number) < 0x1p62)
        term = ow_term_int((int64_t)term.number);
    *integer = term.kind == OW_TERM_INT ? term.integer : 0;
    return term.kind == OW_TERM_INT && ow_dim_is_number(term.integer);
}

OwTruth ow_term_truth(OwTerm term)
{
    double number = 0;
    if (term.kind == OW_TERM_ABSENT)
        return OW_FALSE;
    return ow_term_get_float(term, &number) ? number != 0 : OW_UNPROVED;
}

OwTruth ow_terms_less(OwEval *eval, OwTerm a, OwTerm b)
{
    double x = 0, y = 0;
    int64_t whole = 0;
    a = ow_term_as_number(a);
    b = ow_term_as_number(b);
    if ((a.kind != OW_TERM_INT || b.kind != OW_TERM_INT) && ow_term_get_float(a, &x) &&
        ow_term_get_float(b, &y))
        return x < y;
    a = ow_term_get_int(a, &whole) ? ow_term_int(whole) : a;
    b = ow_term_get_int(b, &whole) ? ow_term_int(whole) : b;
    if (a.kind != OW_TERM_INT || b.kind != OW_TERM_INT)
        return OW_UNPROVED;
    if (ow_dim_at_least(eval->symbols, a.integer, b.integer))
        return OW_FALSE;
    const OwDim next = ow_dim_add(eval->symbols, a.integer, 1);
    return ow_dim_at_least(eval->symbols, b.integer, next) ? OW_TRUE : OW_UNPROVED;
}

static OwTruth numbers_equal(OwEval *eval, OwTerm a, OwTerm b)
{
    double x = 0, y = 0;
    if (a.kind == OW_TERM_INT && b.kind == OW_TERM_INT && a.integer == b.integer)
        return OW_TRUE;
    /* A file holds 0.2 as a float, and a rule as a double. */
    if (a.kind == OW_TERM_FLOAT && b.kind == OW_TERM_FLOAT && isnormal((float)a.number) &&
        ((double)(float)a.number == b.number || (double)(float)b.number == a.number))
        return OW_TRUE;
    if ((a.kind == OW_TERM_FLOAT || b.kind == OW_TERM_FLOAT) && ow_term_get_float(a, &x) &&
        ow_term_get_float(b, &y))
        return x == y;
    const bool differ =
        ow_terms_less(eval, a, b) == OW_TRUE || ow_terms_less(eval, b, a) == OW_TRUE;
    return differ ? OW_FALSE : OW_UNPROVED;
}

static OwTruth lists_equal(OwEval *eval, OwTerm a, OwTerm b)
{
    OwTruth truth = a.count == b.count;
    for (size_t i = 0; i < a.count && truth != OW_FALSE; i++) {
        const OwTruth item = ow_terms_equal(eval, a.items[i], b.items[i]);
        truth = item == OW_TRUE ? truth : item;
    }
    return truth;
}

static OwTruth tensors_equal(OwEval *eval, OwTerm a, OwTerm b)
{
    if (a.value && b.value) {
        const OwValue *sparse = ow_value_get_sparse(a.value);
        if (a.value == b.value || (sparse && sparse == ow_value_get_sparse(b.value)))
            return OW_TRUE;
    }
    if (!ow_types_agree(&a.fact->type, &b.fact->type))
        return OW_FALSE;
    if (a.fact->constant && b.fact->constant &&
        ow_views_equal(&a.fact->constant->view, &b.fact->constant->view))
        return OW_TRUE;
    if (known_elements(a.fact) > OW_MAX_INTS)
        return OW_UNPROVED;
    return ow_terms_equal(eval, ow_term_as_list(eval, a), ow_term_as_list(eval, b));
}

static bool is_number(OwTerm term)
{
    return term.kind == OW_TERM_INT || term.kind == OW_TERM_FLOAT;
}

OwTruth ow_terms_equal(OwEval *eval, OwTerm a, OwTerm b)
{
    if (a.kind == OW_TERM_TENSOR && b.kind == OW_TERM_TENSOR)
        return tensors_equal(eval, a, b);
    if (b.kind == OW_TERM_TENSOR)
        return ow_terms_equal(eval, b, a);
    if (b.kind == OW_TERM_LIST)
        a = ow_term_as_list(eval, a);
    else if (is_number(b))
        a = ow_term_as_number(a);
    if (a.kind == OW_TERM_UNKNOWN || b.kind == OW_TERM_UNKNOWN)
        return OW_UNPROVED;
    if (is_number(a) && is_number(b))
        return numbers_equal(eval, a, b);
    if (a.kind != b.kind)
        return OW_FALSE;
    if (a.kind == OW_TERM_LIST)
        return lists_equal(eval, a, b);
    if (a.kind == OW_TERM_ATTRS)
        return ow_attrs_equal(a.attrs, b.attrs);
    return a.kind != OW_TERM_STRING || strcmp(a.text, b.text) == 0;
}

static void append_tensor(GString *out, const OwEval *eval, OwTerm term)
{
    if (term.name)
        g_string_append_printf(out, "'%s', ", term.name);
    const OwValue *sparse = term.value ? ow_value_get_sparse(term.value) : NULL;
    g_string_append(out, ow_term_get_constant(term) ? "a constant " : "a ");
    ow_type_append(out, eval->symbols, sparse ? &sparse->fact.type : &term.fact->type);
    if (known_elements(term.fact) == 1) {
        g_string_append(out, " of ");
        ow_term_append(out, eval, ow_term_as_number(term));
    } else if (!sparse && term.value && term.value->producer && !term.value->fact.constant) {
        g_string_append_printf(out, " from %s", term.value->producer->op->name);
    }
}

void ow_term_append(GString *out, const OwEval *eval, OwTerm term)
{
    enum { MOST_SHOWN = 12 };
    switch (term.kind) {
    case OW_TERM_INT:
        ow_dim_append(out, eval->symbols, term.integer);
        break;
    case OW_TERM_FLOAT:
        ow_append_double(out, term.number);
        break;
    case OW_TERM_STRING:
        g_string_append_printf(out, "\"%s\"", term.text);
        break;
    case OW_TERM_LIST:
        g_string_append_c(out, '[');
        for (size_t i = 0; i < MIN(term.count, MOST_SHOWN); i++) {
            g_string_append(out, i > 0 ? ", " : "");
            ow_term_append(out, eval, term.items[i]);
        }
        g_string_append(out, term.count > MOST_SHOWN ? ", ...]" : "]");
        break;
    case OW_TERM_TENSOR:
        append_tensor(out, eval, term);
        break;
    case OW_TERM_ATTRS:
        g_string_append(out, "a set of attributes");
        break;
    default:
        g_string_append(out, term.kind == OW_TERM_ABSENT ? "absent" : "unknown");
    }
}

bool ow_term_refuse(OwEval *eval, const char *what, const char *expected, OwTerm term)
{
    g_autoptr(GString) found = g_string_new(NULL);
    ow_term_append(found, eval, term);
    return ow_eval_fail(eval, "%s needs %s, not %s", what, expected, found->str);
}
