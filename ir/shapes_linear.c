/* The shapes of matrix products, Einsum and Det. */
#include "ir/geometry.h"
#include "ir/shapes.h"

#include <string.h>

bool ow_matmul_type(OwSymbols *symbols, const OwType *a, const OwType *b, OwType *result)
{
    *result = ow_type_dense(a->dtype, OW_RANK_UNKNOWN, NULL);
    if (a->rank == 0 || b->rank == 0)
        return false;
    if (a->rank == OW_RANK_UNKNOWN || b->rank == OW_RANK_UNKNOWN)
        return true;
    const OwType b_batch = ow_type_dense(a->dtype, MAX(b->rank - 2, 0), b->dims);
    *result = ow_type_dense(a->dtype, MAX(a->rank - 2, 0), a->dims);
    if (!ow_dims_agree(a->dims[a->rank - 1], b->dims[b_batch.rank]) ||
        !ow_broadcast_type(symbols, result, &b_batch))
        return false;
    if (a->rank > 1)
        result->dims[result->rank++] = a->dims[a->rank - 2];
    if (b->rank > 1)
        result->dims[result->rank++] = b->dims[b->rank - 1];
    return true;
}

static bool infer_product(const OwInfer *infer, OwDtype dtype, OwError **error)
{
    if (dtype == OW_BOOL || !ow_matmul_type(infer->symbols, &infer->in[0]->type,
                                            &infer->in[1]->type, &infer->out->type))
        return ow_infer_refuse(infer, "numbers of shapes [..., m, k] and [..., k, n]", error);
    infer->out->type.dtype = dtype;
    return true;
}

bool ow_infer_matmul(const OwInfer *infer, OwError **error)
{
    return infer_product(infer, ow_infer_dtype(infer, 'T'), error);
}

/* Whether `zero` is constant along the summed axis of `codes`, which is `from_end` before its last.
 * A vector has a zero point for each row of a left operand, or each column of a right one. */
static bool fits_zero_point(const OwFact *zero, const OwType *codes, int from_end)
{
    if (ow_may_be_scalar(zero) || codes->rank == OW_RANK_UNKNOWN)
        return true;
    if (codes->rank < 2)
        return false;
    if (zero->type.rank == 1)
        return ow_dims_agree(zero->type.dims[0], codes->dims[codes->rank - 2 + from_end]);
    OwType lines = *codes;
    lines.dims[lines.rank - 1 - from_end] = 1;
    return ow_may_broadcast_to(&zero->type, &lines);
}

bool ow_infer_matmul_integer(const OwInfer *infer, OwError **error)
{
    for (int i = 0; i < 2; i++)
        if (!ow_may_be_byte(infer->in[i]) ||
            !fits_zero_point(ow_infer_input(infer, 2 + i), &infer->in[i]->type, i))
            return ow_infer_refuse(
                infer, "8-bit integers, with one zero point or one for each row or column", error);
    return infer_product(infer, OW_I32, error);
}

bool ow_infer_gemm(const OwInfer *infer, OwError **error)
{
    OwType a = infer->in[0]->type, b = infer->in[1]->type;
    const int flip_a = ow_attrs_get_int(infer->attrs, "transA") != 0;
    const int flip_b = ow_attrs_get_int(infer->attrs, "transB") != 0;
    const OwDtype dtype = ow_infer_dtype(infer, 'T');
    if (dtype == OW_BOOL || !ow_type_impose_rank(&a, 2) || !ow_type_impose_rank(&b, 2) ||
        !ow_dims_agree(a.dims[1 - flip_a], b.dims[flip_b]))
        return ow_infer_refuse(infer, "matrices that are [m, k] and [k, n] once transposed", error);
    infer->out->type = ow_type_dense(dtype, 2, (OwDim[]){a.dims[flip_a], b.dims[1 - flip_b]});
    const OwFact *addend = ow_infer_input(infer, 2);
    return !addend || ow_may_broadcast_to(&addend->type, &infer->out->type) ||
           ow_infer_refuse(infer, "an addend that broadcasts to the product", error);
}

bool ow_infer_det(const OwInfer *infer, OwError **error)
{
    const OwType *x = &infer->in[0]->type;
    if (!ow_may_be_float(infer->in[0]) || x->rank == 0 || x->rank == 1 ||
        (x->rank >= 2 && !ow_dims_agree(x->dims[x->rank - 2], x->dims[x->rank - 1])))
        return ow_infer_refuse(infer, "square matrices of floats", error);
    infer->out->type = ow_type_dense(x->dtype, MAX(x->rank - 2, OW_RANK_UNKNOWN), x->dims);
    return true;
}

static bool push_label(OwEinsumTerm *term, int label)
{
    if (term->rank == OW_MAX_RANK)
        return false;
    term->labels[term->rank++] = (uint8_t)label;
    return true;
}

static bool push_ellipsis(OwEinsumTerm *term, int rank)
{
    while (rank > 0)
        if (!push_label(term, OW_EINSUM_LETTERS + --rank))
            return false;
    return true;
}

/* Reads letters and at most one ellipsis, of that rank, and advances `*text` past them. */
static bool parse_term(const char **text, int ellipsis_rank, OwEinsumTerm *term)
{
    term->rank = 0;
    for (bool had_ellipsis = false;; ++*text) {
        const char c = **text;
        if (g_ascii_isalpha(c)) {
            if (!push_label(term, g_ascii_isupper(c) ? c - 'A' : 26 + c - 'a'))
                return false;
        } else if (!had_ellipsis && strncmp(*text, "...", 3) == 0) {
            if (!push_ellipsis(term, ellipsis_rank))
                return false;
            had_ellipsis = true;
            *text += 2;
        } else if (c != ' ') {
            return true;
        }
    }
}

/* A label's sizes broadcast between inputs, but have to be equal within one. */
static bool record_sizes(OwEinsum *einsum, OwSymbols *symbols, const OwEinsumTerm *term,
                         const OwType *type)
{
    for (int i = 0; i < term->rank; i++) {
        OwDim *size = &einsum->sizes[term->labels[i]];
        if (*size != 1 && type->dims[i] != 1 && !ow_dims_agree(*size, type->dims[i]))
            return false;
        *size = ow_dim_broadcast(symbols, *size, type->dims[i]);
        for (int j = 0; j < i; j++)
            if (term->labels[j] == term->labels[i] && !ow_dims_agree(type->dims[j], type->dims[i]))
                return false;
    }
    return true;
}

/* Without an arrow, the result has the ellipsis and then the letters that appear once. */
static bool parse_result(const char *text, int uses[OW_EINSUM_LABELS], OwEinsumTerm *result)
{
    int ellipsis_rank = 0;
    while (ellipsis_rank < OW_MAX_RANK && uses[OW_EINSUM_LETTERS + ellipsis_rank] > 0)
        ellipsis_rank++;
    if (*text == '\0') {
        result->rank = 0;
        bool fits = push_ellipsis(result, ellipsis_rank);
        for (int label = 0; fits && label < OW_EINSUM_LETTERS; label++)
            fits = uses[label] != 1 || push_label(result, label);
        return fits;
    }
    if (strncmp(text, "->", 2) != 0)
        return false;
    text += 2;
    if (!parse_term(&text, ellipsis_rank, result) || *text != '\0')
        return false;
    for (int i = 0; i < result->rank; i++) {
        if (uses[result->labels[i]] == 0)
            return false;
        uses[result->labels[i]] = 0;
    }
    return true;
}

OwLabels ow_einsum_labels(const OwEinsumTerm *term)
{
    OwLabels labels = 0;
    for (int i = 0; i < term->rank; i++)
        labels |= UINT64_C(1) << term->labels[i];
    return labels;
}

bool ow_einsum_init(OwEinsum *einsum, OwSymbols *symbols, const char *equation,
                    const OwType *const *types, size_t count, OwError **error)
{
    int uses[OW_EINSUM_LABELS] = {0};
    for (int label = 0; label < OW_EINSUM_LABELS; label++)
        einsum->sizes[label] = 1;
    const char *text = equation;
    for (size_t k = 0; k < count; k++) {
        OwEinsumTerm *term = &einsum->inputs[k];
        const bool present = k == 0 || *text++ == ',';
        const char *letters = text;
        if (!present || !parse_term(&letters, 0, term) ||
            !parse_term(&text, types[k]->rank - term->rank, term) || term->rank != types[k]->rank ||
            !record_sizes(einsum, symbols, term, types[k]))
            return ow_fail(error, OW_ERROR_MODEL, "input %zu does not fit the equation \"%s\"",
                           k + 1, equation);
        for (int i = 0; i < term->rank; i++)
            uses[term->labels[i]]++;
    }
    return parse_result(text, uses, &einsum->result) ||
           ow_fail(error, OW_ERROR_MODEL, "the equation \"%s\" has no valid result for %zu inputs",
                   equation, count);
}

bool ow_infer_einsum(const OwInfer *infer, OwError **error)
{
    OwType *y = &infer->out->type;
    y->dtype = ow_infer_dtype(infer, 'T');
    if (infer->n_in > OW_EINSUM_MAX_INPUTS)
        return ow_fail(error, OW_ERROR_UNSUPPORTED, "Einsum takes at most %d inputs",
                       OW_EINSUM_MAX_INPUTS);
    if (y->dtype == OW_BOOL)
        return ow_infer_refuse(infer, "numbers", error);
    const OwType *types[OW_EINSUM_MAX_INPUTS];
    for (size_t k = 0; k < infer->n_in; k++) {

        types[k] = &infer->in[k]->type;
        if (types[k]->rank == OW_RANK_UNKNOWN)
            return true;
    }
    OwEinsum einsum;
    if (!ow_einsum_init(&einsum, infer->symbols, ow_attrs_get_string(infer->attrs, "equation"),
                        types, infer->n_in, error))
        return false;
    *y = ow_type_dense(y->dtype, einsum.result.rank, NULL);
    for (int i = 0; i < y->rank; i++)
        y->dims[i] = einsum.sizes[einsum.result.labels[i]];
    return true;
}
