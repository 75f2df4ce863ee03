/* Counting the arithmetic of nodes and the bytes of values. */
#include "api/cost.h"

#include <string.h>

static const OwTerm unknown = {1, OW_DIM_UNKNOWN, false};

static OwTerm times(OwSymbols *symbols, OwTerm term, OwDim dim)
{
    size_t n_terms = 0;
    const OwMonomial *terms =
        ow_dim_is_symbol(dim) ? ow_dim_get_terms(symbols, dim, &n_terms) : NULL;
    const OwDim number = n_terms == 1 ? terms->coefficient : ow_dim_is_number(dim) ? dim : 1;
    term.count *= (double)number;
    if (!ow_dim_is_number(dim))
        term.sizes = ow_dim_mul(symbols, term.sizes, ow_dim_div(symbols, dim, number));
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

/* The size that a MatMul sums over, from the side that knows it better. */
static OwDim inner_size(const OwValue *a, const OwValue *b)
{
    const OwType *left = &a->fact.type, *right = &b->fact.type;
    return ow_dim_merge(left->rank > 0 ? left->dims[left->rank - 1] : OW_DIM_UNKNOWN,
                        right->rank > 0 ? right->dims[MAX(right->rank - 2, 0)] : OW_DIM_UNKNOWN);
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
        return times(symbols_of(a), count_elements(2, node->out[0]), inner_size(a, b));
    }
}

static OwTerm count_pass(const OwValue *value)
{
    if (ow_type_is_sparse(&value->fact.type))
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

void ow_type_count_bytes(OwSymbols *symbols, const OwType *type, bool as_dense, OwTerm terms[2])
{
    enum { INDEX = 4 };
    const double element = (double)ow_dtype_size(type->dtype);
    terms[1] = (OwTerm){0, 1, false};
    if (as_dense || !ow_type_is_sparse(type)) {
        terms[0] = times_axes(symbols, (OwTerm){element, 1, false}, type, 0, OW_MAX_RANK);
    } else if (type->format == OW_COO) {
        terms[0] = (OwTerm){element + INDEX * MAX(type->rank, 1), 1, true};
    } else {
        const int major = type->rank - (type->format == OW_CSC ? 1 : 2);
        const OwTerm lines = times_axes(symbols, (OwTerm){INDEX, 1, false}, type, major, major + 1);
        terms[0] = (OwTerm){element + INDEX, 1, true};
        terms[1] = times_axes(symbols, lines, type, 0, type->rank - 2);
    }
}
