/* Counting what nodes cost, and summing and printing such counts. */
#include "api/cost.h"

#include <math.h>
#include <string.h>

static const OwTerm unknown = {1, OW_DIM_UNKNOWN, false};

static OwTerm times(OwSymbols *symbols, OwTerm term, OwDim dim)
{
    if (ow_dim_is_number(dim))
        term.count *= (double)dim;
    else
        term.sizes = ow_dim_mul(symbols, term.sizes, dim);
    return term;
}

/* `term` times the axes of `type` from `first` up to `end`. */
static OwTerm times_axes(OwSymbols *symbols, OwTerm term, const OwType *type, int first, int end)
{
    if (type->rank == OW_RANK_UNKNOWN)
        return unknown;
    for (int axis = MAX(first, 0); axis < MIN(end, type->rank); axis++)
        term = times(symbols, term, type->dims[axis]);
    return term;
}

static OwSymbols *symbols_of(const OwValue *value)
{
    return value->graph->model->symbols;
}

static OwTerm count_elements(double each, const OwValue *value)
{
    return times_axes(symbols_of(value), (OwTerm){each, 1, false}, &value->fact.type, 0,
                      OW_MAX_RANK);
}

static OwTerm count_entries(double each, const OwValue *sparse)
{
    const OwTensor *constant = sparse->fact.constant;
    return constant ? (OwTerm){each * (double)constant->view.count, 1, false}
                    : (OwTerm){each, 1, true};
}

/* Whether `value` has an element for each entry of a sparse value, and no more is known. */
static bool is_per_entry(const OwValue *value)
{
    const OwType *type = &value->fact.type;
    return type->rank == 1 && ow_dim_is_symbol(type->dims[0]) &&
           !ow_dim_get_name(symbols_of(value), type->dims[0]);
}

/* Each element of the result is a sum over the axes of `operand` from `first` up to `end`. */
static OwTerm count_contraction(const OwNode *node, const OwValue *operand, int first, int end)
{
    return times_axes(symbols_of(operand), count_elements(2, node->out[0]), &operand->fact.type,
                      first, end);
}

/* Sums run over the letters of the first operand that the result lacks. */
static OwTerm count_einsum(const OwNode *node)
{
    const char *equation = ow_attrs_get_string(&node->attrs, "equation");
    const char *end = equation + strcspn(equation, ",-"), *arrow = strstr(equation, "->");
    const OwType *type = &node->in[0]->fact.type;
    OwTerm term = count_elements(2, node->out[0]);
    int letters = 0;
    for (const char *at = equation; at < end; at++)
        letters += g_ascii_isalpha(*at);
    int axis = 0;
    for (const char *at = equation; at < end; at++) {
        if (strncmp(at, "...", 3) == 0)
            axis += type->rank - letters;
        if (!g_ascii_isalpha(*at))
            continue;
        if (arrow ? !strchr(arrow, *at) : strchr(end, *at) != NULL)
            term = times_axes(symbols_of(node->in[0]), term, type, axis, axis + 1);
        axis++;
    }
    return term;
}

/* Each entry of the sparse side meets a row or a column of the dense one. */
static OwTerm count_sparse_matmul(const OwNode *node)
{
    const bool left = ow_type_is_sparse(&node->in[0]->fact.type);
    const OwValue *sparse = node->in[!left];
    const OwType *dense = &node->in[left]->fact.type;
    const int summed = left ? MAX(dense->rank - 2, 0) : dense->rank - 1;
    const int first = sparse->fact.type.rank > 2 ? dense->rank - 2 : 0;
    const OwTerm term =
        times_axes(symbols_of(sparse), count_entries(2, sparse), dense, first, summed);
    return times_axes(symbols_of(sparse), term, dense, summed + 1, OW_MAX_RANK);
}

static OwTerm count_sparse_product(const OwNode *node)
{
    OwSymbols *symbols = symbols_of(node->out[0]);
    const OwType *second = &node->in[1]->fact.type, *result = &node->out[0]->fact.type;
    switch (node->op->id) {
    case OW_OP_SPARSE_MATMUL:
        return count_sparse_matmul(node);
    case OW_OP_SPARSE_CONV:
        return times_axes(symbols, times_axes(symbols, count_entries(2, node->in[1]), result, 0, 1),
                          result, 2, OW_MAX_RANK);
    case OW_OP_SPARSE_SDDMM:
    case OW_OP_SPARSE_POOL:
        return times_axes(symbols, count_entries(2, node->in[0]), second, second->rank - 1,
                          OW_MAX_RANK);
    default:
        return (OwTerm){2, OW_DIM_UNKNOWN, true};
    }
}

static OwTerm count_dense_product(const OwNode *node)
{
    const OwValue *a = node->in[0], *b = ow_node_input(node, 1);
    switch (node->op->id) {
    case OW_OP_GEMM: {
        const int summed = !ow_attrs_get_int(&node->attrs, "transA");
        return count_contraction(node, a, summed, summed + 1);
    }
    case OW_OP_CONV:
    case OW_OP_CONV_INTEGER:
    case OW_OP_SPARSE_CONV:
        return count_contraction(node, b, 1, OW_MAX_RANK);
    case OW_OP_CONV_TRANSPOSE:
        return times_axes(symbols_of(a), count_elements(2, a), &b->fact.type, 1, OW_MAX_RANK);
    case OW_OP_EINSUM:
        return count_einsum(node);
    case OW_OP_SPARSE_SDDMM:
        return times_axes(symbols_of(a), count_elements(2, a), &b->fact.type, b->fact.type.rank - 1,
                          OW_MAX_RANK);
    default:
        return count_contraction(node, a, a->fact.type.rank - 1, OW_MAX_RANK);
    }
}

static OwTerm count_pass(const OwValue *value)
{
    if (ow_type_is_sparse(&value->fact.type) || is_per_entry(value))
        return count_entries(1, value);
    return count_elements(1, value);
}

OwTerm ow_node_count_flops(const OwNode *node, bool as_dense)
{
    const unsigned traits = node->op->traits;
    if (ow_op_is_sparse_product(node->op))
        return as_dense ? count_dense_product(node) : count_sparse_product(node);
    if (traits & OW_TRAIT_PRODUCT)
        return count_dense_product(node);
    if (traits & OW_TRAIT_ELEMENTWISE)
        return count_pass(node->out[0]);
    switch (node->op->id) {
    case OW_OP_SCATTER_ELEMENTS:
    case OW_OP_SCATTER_ND:
        return count_pass(node->in[2]);
    case OW_OP_SOFTMAX:
    case OW_OP_SPARSE_SOFTMAX:
    case OW_OP_SPARSE_REDUCE:
        return count_pass(node->in[0]);
    default:
        return traits & OW_TRAIT_REDUCTION ? count_pass(node->in[0]) : (OwTerm){0, 1, false};
    }
}

bool ow_op_is_sparse_product(const OwOp *op)
{
    return op->id == OW_OP_SPARSE_MATMUL || op->id == OW_OP_SPARSE_SPGEMM ||
           op->id == OW_OP_SPARSE_SDDMM || op->id == OW_OP_SPARSE_CONV ||
           op->id == OW_OP_SPARSE_POOL;
}

char *ow_term_format_sizes(const OwSymbols *symbols, OwTerm term)
{
    GString *text = g_string_new(term.entries ? "nnz" : "");
    if (term.sizes != 1) {
        g_autoptr(GString) sizes = g_string_new(NULL);
        ow_dim_append(sizes, symbols, term.sizes);
        size_t n_terms = 1;
        if (ow_dim_is_symbol(term.sizes))
            ow_dim_get_terms(symbols, term.sizes, &n_terms);
        g_string_append_printf(text, n_terms > 1 ? "%s(%s)" : "%s%s", term.entries ? "*" : "",
                               sizes->str);
    }
    return g_string_free(text, FALSE);
}

char *ow_format_count(double count)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t power = 0;
    for (; count >= 999.5 && power + 1 < G_N_ELEMENTS(prefixes); power++)
        count /= 1000;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    return g_strconcat(g_ascii_formatd(digits, sizeof digits, "%.3g", count), prefixes[power],
                       NULL);
}

typedef struct Summand {
    char *sizes;
    double count;
    double weight; /* Its value if every size were 100, by which the sum is sorted. */
} Summand;

struct OwAmount {
    const OwSymbols *symbols;
    OwUnit unit;
    GHashTable *summands; /* By their sizes. */
};

OwAmount *ow_amount_new(const OwModel *model, OwUnit unit)
{
    OwAmount *amount = g_new(OwAmount, 1);
    *amount = (OwAmount){model->symbols, unit,
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return amount;
}

void ow_amount_free(OwAmount *amount)
{
    g_hash_table_unref(amount->summands);
    g_free(amount);
}

void ow_amount_add(OwAmount *amount, OwTerm term)
{
    if (term.count == 0)
        return;
    g_autofree char *sizes = ow_term_format_sizes(amount->symbols, term);
    Summand *summand = g_hash_table_lookup(amount->summands, sizes);
    if (!summand) {
        summand = g_new0(Summand, 1);
        summand->sizes = g_steal_pointer(&sizes);
        g_hash_table_insert(amount->summands, summand->sizes, summand);
    }
    int64_t degree = term.entries + (term.sizes == OW_DIM_UNKNOWN);
    size_t n_terms;
    if (ow_dim_is_symbol(term.sizes))
        degree += ow_dim_get_terms(amount->symbols, term.sizes, &n_terms)->n_factors;
    summand->count += term.count;
    summand->weight += term.count * pow(100, (double)degree);
}

void ow_amount_add_bytes(OwAmount *amount, const OwType *type, bool as_dense)
{
    enum { INDEX = 4 };
    OwSymbols *symbols = (OwSymbols *)amount->symbols;
    const double element = (double)ow_dtype_size(type->dtype);
    if (as_dense || !ow_type_is_sparse(type)) {
        ow_amount_add(amount,
                      times_axes(symbols, (OwTerm){element, 1, false}, type, 0, OW_MAX_RANK));
    } else if (type->format == OW_COO) {
        ow_amount_add(amount, (OwTerm){element + INDEX * MAX(type->rank, 1), 1, true});
    } else {
        const int major = type->rank - (type->format == OW_CSC ? 1 : 2);
        const OwTerm lines = times_axes(symbols, (OwTerm){INDEX, 1, false}, type, major, major + 1);
        ow_amount_add(amount, (OwTerm){element + INDEX, 1, true});
        ow_amount_add(amount, times_axes(symbols, lines, type, 0, type->rank - 2));
    }
}

static int compare_summands(const void *left, const void *right)
{
    const Summand *a = left, *b = right;
    return a->weight == b->weight ? strcmp(a->sizes, b->sizes) : a->weight < b->weight ? 1 : -1;
}

/* The largest few summands. */
static char *format_sum(const GList *summands)
{
    GString *text = g_string_new(NULL);
    for (int i = 0; summands && i < 3; summands = summands->next, i++) {
        const Summand *summand = summands->data;
        g_autofree char *count = ow_format_count(summand->count);
        const bool counted = summand->count != 1 || !*summand->sizes;
        g_string_append_printf(text, "%s%s%s%s", i ? " + " : "", counted ? count : "",
                               counted && *summand->sizes ? "*" : "", summand->sizes);
    }
    return g_string_free(g_string_append(text, summands ? " + ..." : ""), FALSE);
}

void ow_json_add_amount(json_object *object, const char *key, const OwAmount *amount)
{
    json_object *member = ow_json_add_object(object, key);
    const bool bytes = amount->unit == OW_UNIT_BYTES;
    const Summand *plain = g_hash_table_lookup(amount->summands, "");
    if (g_hash_table_size(amount->summands) == (plain != NULL)) {
        const double value = plain ? plain->count : 0;
        ow_json_add_number(member, "value", value);
        ow_json_take_text(member, "text", bytes ? ow_format_bytes(value) : ow_format_count(value));
        return;
    }
    g_autoptr(GList) summands =
        g_list_sort(g_hash_table_get_values(amount->summands), compare_summands);
    g_autofree char *sum = format_sum(summands);
    ow_json_add_text(member, "value", NULL);
    ow_json_take_text(member, "text", g_strconcat(sum, bytes ? " B" : "", NULL));
}
