/* The shape functions of the sparse operators. A result's format follows from formats, ranks and
 * attributes alone, never from sizes, so that it is the same while rewriting and while running. */
#include "ir/shapes.h"

#include "ir/operands.h"
#include "ir/sparse.h"

#include <string.h>

static const OwType *type_of(const OwInfer *infer, size_t index)
{
    return &infer->in[index]->type;
}

static bool need_sparse(const OwInfer *infer, size_t index, OwError **error)
{
    return ow_type_is_sparse(type_of(infer, index)) ||
           ow_infer_refuse(infer, index == 0 ? "a sparse first operand" : "sparse operands", error);
}

static bool need_dense_from(const OwInfer *infer, size_t first, OwError **error)
{
    for (size_t i = first; i < infer->n_in; i++)
        if (infer->in[i] && ow_type_is_sparse(type_of(infer, i)))
            return ow_infer_refuse(infer, "fewer of its operands sparse", error);
    return true;
}

static bool may_have_rank(const OwType *type, int rank)
{
    return type->rank == rank || type->rank == OW_RANK_UNKNOWN;
}

static bool is_integer(OwDtype dtype)
{
    return dtype != OW_DTYPE_UNKNOWN && dtype != OW_BOOL && !ow_dtype_is_float(dtype);
}

static bool may_be_indices(const OwType *type)
{
    return may_have_rank(type, 1) && (is_integer(type->dtype) || type->dtype == OW_DTYPE_UNKNOWN);
}

static OwDim vector_length(const OwType *type)
{
    return type->rank == 1 ? type->dims[0] : OW_DIM_UNKNOWN;
}

static bool read_format(const OwInfer *infer, OwType *type, OwError **error)
{
    if (!ow_infer_choice(infer, "format", "csr, csc, coo, bsr", error))
        return false;
    ow_format_from_name(ow_attrs_get_string(infer->attrs, "format"), &type->format);

    size_t count = 0;
    const int64_t *block = ow_attrs_get_ints(infer->attrs, "block", &count);
    if (count != (type->format == OW_BSR ? 2 : 0))
        return ow_fail(error, OW_ERROR_MODEL, "needs a block of two sizes for bsr, and only then");
    for (size_t i = 0; i < 2; i++)
        type->block[i] = count ? (int32_t)CLAMP(block[i], 0, INT32_MAX) : 0;
    return ow_sparse_check_type(type, error);
}

static void set_vector(const OwInfer *infer, OwDtype dtype)
{
    infer->out[0].type = ow_type_dense(dtype, 1, &infer->in[0]->stored);
}

/* The type that a dense operator gives these operands, as if they were dense. */
static bool infer_as(const OwInfer *infer, OwOpId id, const OwFact *const *in, size_t n_in,
                     OwError **error)
{
    OwInfer dense = *infer;
    dense.op = &ow_op_table[id];
    dense.in = in;
    dense.n_in = n_in;
    if (!dense.op->infer(&dense, error))
        return false;
    const OwType *found = &infer->out[0].type;
    const OwType type = ow_type_dense(found->dtype, found->rank, found->dims);
    ow_fact_init(&infer->out[0], &type);
    return true;
}

/* For FromCoo and FromCsr, whose last input has an element for each entry. */
static bool infer_constructor(const OwInfer *infer, OwDim rank, OwError **error)
{
    const OwType *values = type_of(infer, 0);
    const OwFact *shape = infer->in[1];
    if (!need_dense_from(infer, 0, error))
        return false;
    for (size_t i = 1; i < infer->n_in; i++)
        if (!may_be_indices(type_of(infer, i)))
            return ow_infer_refuse(infer, "integer vectors for the shape and the indices", error);
    if (values->rank > 1 ||
        !ow_dims_agree(vector_length(values), vector_length(type_of(infer, infer->n_in - 1))))
        return ow_infer_refuse(infer, "one value for each entry, or a scalar", error);
    if (!ow_dims_agree(rank, vector_length(&shape->type)) || rank > OW_MAX_RANK)
        return ow_infer_refuse(infer, "a size for each axis, and 12 axes at most", error);

    OwType *type = &infer->out[0].type;
    *type = ow_type_dense(values->dtype, ow_dim_is_number(rank) ? (int)rank : OW_RANK_UNKNOWN,
                          shape->n_ints == rank ? shape->ints : NULL);
    for (int i = 0; i < type->rank; i++)
        if (ow_dim_is_number(type->dims[i]) && type->dims[i] < 0)
            return ow_fail(error, OW_ERROR_MODEL, "has a negative size for axis %d", i);
    return true;
}

bool ow_infer_sparse_from_coo(const OwInfer *infer, OwError **error)
{
    for (size_t i = 3; i < infer->n_in; i++)
        if (!ow_dims_agree(vector_length(type_of(infer, 2)), vector_length(type_of(infer, i))))
            return ow_infer_refuse(infer, "as many coordinates on each axis", error);
    return ow_infer_choice(infer, "duplicates", "add, last, error", error) &&
           infer_constructor(infer, (OwDim)infer->n_in - 2, error) &&
           read_format(infer, &infer->out[0].type, error);
}

bool ow_infer_sparse_from_csr(const OwInfer *infer, OwError **error)
{
    OwType *type = &infer->out[0].type;
    if (!infer_constructor(infer, vector_length(type_of(infer, 1)), error))
        return false;
    type->format = OW_CSR;
    if (!ow_sparse_check_type(type, error))
        return false;
    if (type->rank == OW_RANK_UNKNOWN)
        return true;
    const OwDim rows = ow_dim_product(infer->symbols, type->dims, type->rank - 1);
    const OwDim length = ow_dim_add(infer->symbols, rows, 1);
    if (!ow_dims_agree(length, vector_length(type_of(infer, 2))) ||
        (!infer->symbols && length == OW_DIM_UNKNOWN))
        return ow_infer_refuse(infer, "an indptr with one element more than there are rows", error);
    return true;
}

bool ow_infer_sparse_to_dense(const OwInfer *infer, OwError **error)
{
    const OwType *type = type_of(infer, 0);
    infer->out[0].type = ow_type_dense(type->dtype, type->rank, type->dims);
    return need_sparse(infer, 0, error);
}

bool ow_infer_sparse_convert(const OwInfer *infer, OwError **error)
{
    const bool converts = infer->op->id == OW_OP_SPARSE_CONVERT;
    OwFact *out = &infer->out[0];
    out->type = *type_of(infer, 0);
    if ((converts && !need_sparse(infer, 0, error)) || !read_format(infer, &out->type, error))
        return false;
    if (converts && out->type.format != OW_BSR)
        out->stored = infer->in[0]->stored;
    return true;
}

bool ow_infer_sparse_values(const OwInfer *infer, OwError **error)
{
    set_vector(infer, type_of(infer, 0)->dtype);
    return need_sparse(infer, 0, error);
}

bool ow_infer_sparse_indices(const OwInfer *infer, OwError **error)
{
    const int rank = type_of(infer, 0)->rank;
    const OwDim dims[] = {rank == OW_RANK_UNKNOWN ? OW_DIM_UNKNOWN : rank, infer->in[0]->stored};
    infer->out[0].type = ow_type_dense(OW_I64, 2, dims);
    return need_sparse(infer, 0, error);
}

bool ow_infer_sparse_with_values(const OwInfer *infer, OwError **error)
{
    const OwType *values = type_of(infer, 1);
    if (!need_sparse(infer, 0, error) || !need_dense_from(infer, 1, error))
        return false;
    if (!may_have_rank(values, 1) || !ow_dims_agree(vector_length(values), infer->in[0]->stored))
        return ow_infer_refuse(infer, "a vector with one value for each entry", error);

    OwType *type = &infer->out[0].type;
    *type = *type_of(infer, 0);
    type->dtype = values->dtype;
    if (ow_attrs_find(infer->attrs, "fill"))
        type->fill = ow_attrs_get_float(infer->attrs, "fill");
    if (type->dtype != OW_DTYPE_UNKNOWN)
        type->fill = ow_dtype_round(type->dtype, type->fill);
    infer->out[0].stored = infer->in[0]->stored;
    return true;
}

bool ow_infer_sparse_sample(const OwInfer *infer, OwError **error)
{
    if (!ow_may_broadcast_to(type_of(infer, 1), type_of(infer, 0)))
        return ow_infer_refuse(infer, "a second operand that broadcasts to the first", error);
    set_vector(infer, type_of(infer, 1)->dtype);
    return need_sparse(infer, 0, error);
}

/* Gives the result the first operand's fill, and its format as far as that can hold any pattern. */
static bool inherit_format(const OwInfer *infer, OwError **error)
{
    const OwType *from = type_of(infer, 0);
    OwType *type = &infer->out[0].type;
    type->fill = from->fill;
    type->format = type->rank == 1 ? OW_COO : from->format == OW_BSR ? OW_CSR : from->format;
    if (type->rank == OW_RANK_UNKNOWN && type->format != OW_COO)
        return ow_infer_refuse(infer, "coo where the result's rank is not known", error);
    return need_sparse(infer, 0, error) && ow_sparse_check_type(type, error);
}

bool ow_infer_sparse_merge(const OwInfer *infer, OwError **error)
{
    const OwType *s = type_of(infer, 0);
    OwType t = *type_of(infer, 1);
    t.dtype = s->dtype;
    if (!ow_types_agree(s, &t))
        return ow_infer_refuse(infer, "operands of one shape", error);
    infer->out[0].type = ow_type_dense(s->dtype, s->rank, s->dims);
    return need_sparse(infer, 1, error) && inherit_format(infer, error);
}

static bool is_quantised(OwDtype dtype)
{
    return is_integer(dtype) && (ow_dtype_size(dtype) < 4 || dtype == OW_I32);
}

static bool find_product_dtype(const OwInfer *infer, const OwType *sparse, const OwType *other,
                               OwDtype *dtype, OwError **error)
{
    if (sparse->fill != 0 || other->fill != 0)
        return ow_infer_refuse(infer, "sparse operands with the fill 0", error);
    if (sparse->dtype == OW_DTYPE_UNKNOWN || other->dtype == OW_DTYPE_UNKNOWN)
        *dtype = ow_dtype_is_float(other->dtype) ? other->dtype : OW_DTYPE_UNKNOWN;
    else if (is_quantised(sparse->dtype) && is_quantised(other->dtype))
        *dtype = OW_I32;
    else if ((sparse->dtype == other->dtype && other->dtype != OW_BOOL) ||
             (is_integer(sparse->dtype) && ow_dtype_is_float(other->dtype)))
        *dtype = other->dtype;
    else
        return ow_infer_refuse(infer, "numbers of one element type, or quantised ones", error);
    return true;
}

/* The dense result of MatMul or Conv on operands of these shapes. */
static bool infer_product(const OwInfer *infer, OwOpId id, const OwType *a, const OwType *b,
                          OwDtype dtype, OwError **error)
{
    const OwType types[] = {ow_type_dense(OW_F32, a->rank, a->dims),
                            ow_type_dense(OW_F32, b->rank, b->dims)};
    OwFact left, right;
    ow_fact_init(&left, &types[0]);
    ow_fact_init(&right, &types[1]);
    if (!infer_as(infer, id, (const OwFact *const[]){&left, &right}, 2, error))
        return false;
    infer->out[0].type.dtype = dtype;
    return true;
}

bool ow_infer_sparse_matmul(const OwInfer *infer, OwError **error)
{
    const OwType *a = type_of(infer, 0), *b = type_of(infer, 1);
    const bool left = ow_type_is_sparse(a);
    if (left == ow_type_is_sparse(b))
        return ow_infer_refuse(infer, "one sparse operand and one dense", error);
    OwDtype dtype = OW_DTYPE_UNKNOWN;
    return find_product_dtype(infer, left ? a : b, left ? b : a, &dtype, error) &&
           infer_product(infer, OW_OP_MATMUL, a, b, dtype, error);
}

static bool may_be_matrices(const OwType *type)
{
    return type->rank >= 2 || type->rank == OW_RANK_UNKNOWN;
}

bool ow_infer_sparse_spgemm(const OwInfer *infer, OwError **error)
{
    const OwType *a = type_of(infer, 0), *b = type_of(infer, 1);
    if (!may_be_matrices(a) || !may_be_matrices(b))
        return ow_infer_refuse(infer, "matrices", error);
    OwDtype dtype = OW_DTYPE_UNKNOWN;
    if (!need_sparse(infer, 0, error) || !need_sparse(infer, 1, error) ||
        !find_product_dtype(infer, a, b, &dtype, error) ||
        !infer_product(infer, OW_OP_MATMUL, a, b, dtype, error))
        return false;
    infer->out[0].type.format = OW_CSR;
    return true;
}

bool ow_infer_sparse_sddmm(const OwInfer *infer, OwError **error)
{
    const OwType *u = type_of(infer, 1), *v = type_of(infer, 2);
    if (!may_be_matrices(u) || !may_be_matrices(v) || u->dtype == OW_BOOL)
        return ow_infer_refuse(infer, "matrices of numbers", error);
    if (!need_sparse(infer, 0, error) || !need_dense_from(infer, 1, error) ||
        !infer_product(infer, OW_OP_MATMUL, u, v, u->dtype, error))
        return false;
    if (!ow_may_broadcast_to(&infer->out[0].type, type_of(infer, 0)))
        return ow_infer_refuse(infer, "a product that broadcasts to the first operand", error);
    set_vector(infer, is_quantised(u->dtype) ? OW_I32 : u->dtype);
    return true;
}

/* The type that the weight of a Conv had before it was flattened. */
static bool unflatten_weight(const OwInfer *infer, OwType *weight, OwError **error)
{
    const OwType *flat = type_of(infer, 1);
    size_t n_axes = 0;
    const int64_t *kernel = ow_attrs_get_ints(infer->attrs, "kernel_shape", &n_axes);
    if (!may_have_rank(flat, 2) || n_axes < 1 || n_axes > OW_MAX_RANK - 2)
        return ow_infer_refuse(infer, "a weight of two axes, and a kernel of 1 to 10", error);

    *weight = ow_type_dense(flat->dtype, (int)n_axes + 2, NULL);
    if (flat->rank == 2)
        memcpy(weight->dims, flat->dims, 2 * sizeof *flat->dims);
    for (size_t i = 0; i < n_axes; i++) {
        if (kernel[i] < 1 ||
            (ow_dim_is_number(weight->dims[1]) && weight->dims[1] % kernel[i] != 0))
            return ow_infer_refuse(infer, "a kernel_shape that divides the weight's rows", error);
        weight->dims[i + 2] = kernel[i];
        weight->dims[1] = ow_dim_div(infer->symbols, weight->dims[1], kernel[i]);
    }
    return true;
}

bool ow_infer_sparse_conv(const OwInfer *infer, OwError **error)
{
    const OwFact *bias = ow_infer_input(infer, 2);
    if (ow_type_is_sparse(type_of(infer, 0)) || !ow_type_is_sparse(type_of(infer, 1)))
        return ow_infer_refuse(infer, "a dense image and a sparse weight", error);
    OwDtype dtype = OW_DTYPE_UNKNOWN;
    OwType weight = {0};
    if (!need_dense_from(infer, 2, error) || !unflatten_weight(infer, &weight, error) ||
        !find_product_dtype(infer, type_of(infer, 1), type_of(infer, 0), &dtype, error))
        return false;
    const OwType channels = ow_type_dense(dtype, 1, weight.dims);
    if (bias && !ow_types_agree(&bias->type, &channels))
        return ow_infer_refuse(infer, "a bias for each channel, of the result's type", error);
    return infer_product(infer, OW_OP_CONV, type_of(infer, 0), &weight, dtype, error);
}

bool ow_infer_sparse_pool(const OwInfer *infer, OwError **error)
{
    const OwType *s = type_of(infer, 0), *x = type_of(infer, 1);
    if (!may_have_rank(s, 2) || !may_have_rank(x, 2))
        return ow_infer_refuse(infer, "two matrices", error);
    return ow_infer_choice(infer, "op", "max, min", error) && need_sparse(infer, 0, error) &&
           need_dense_from(infer, 1, error) &&
           infer_product(infer, OW_OP_MATMUL, s, x, x->dtype, error);
}

bool ow_infer_sparse_reduce(const OwInfer *infer, OwError **error)
{
    const OwType *s = type_of(infer, 0);
    if (!ow_infer_choice(infer, "op", "sum, mean, prod, max, min, logsumexp, argmax, argmin",
                         error) ||
        !need_sparse(infer, 0, error))
        return false;
    size_t n_axes = 0;
    const int64_t *axes = ow_attrs_get_ints(infer->attrs, "axes", &n_axes);
    const bool finds = g_str_has_prefix(ow_attrs_get_string(infer->attrs, "op"), "arg");
    if (finds && n_axes != 1)
        return ow_fail(error, OW_ERROR_MODEL, "finds an index along one axis, not %zu", n_axes);

    OwType *type = &infer->out[0].type;
    type->dtype = finds ? OW_I64 : s->dtype;
    if (s->rank == OW_RANK_UNKNOWN)
        return true;
    bool reduced[OW_MAX_RANK] = {0};
    for (size_t i = 0; i < n_axes; i++) {
        int64_t axis = axes[i];
        if (!ow_normalize_axis(&axis, s->rank, error))
            return false;
        reduced[axis] = true;
    }
    OwDim dims[OW_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < s->rank; axis++)
        if (!reduced[axis] || ow_attrs_get_int(infer->attrs, "keepdims"))
            dims[rank++] = reduced[axis] ? 1 : s->dims[axis];
    *type = ow_type_dense(type->dtype, rank, dims);
    return true;
}

bool ow_infer_sparse_softmax(const OwInfer *infer, OwError **error)
{
    const OwType *s = type_of(infer, 0);
    if (s->dtype != OW_DTYPE_UNKNOWN && !ow_dtype_is_float(s->dtype))
        return ow_infer_refuse(infer, "floats", error);
    infer->out[0].type = *s;
    infer->out[0].type.fill = 0;
    infer->out[0].stored = infer->in[0]->stored;
    infer->out[1].type = ow_type_dense(s->dtype, s->rank, s->dims);
    if (s->rank != OW_RANK_UNKNOWN) {
        int64_t axis = ow_attrs_get_int(infer->attrs, "axis");
        if (!ow_normalize_axis(&axis, s->rank, error))
            return false;
        infer->out[1].type.dims[axis] = 1;
    }
    return need_sparse(infer, 0, error);
}

static bool infer_structure(const OwInfer *infer, OwOpId id, OwError **error)
{
    return (id == OW_OP_CONCAT || need_dense_from(infer, 1, error)) &&
           infer_as(infer, id, infer->in, infer->n_in, error) && inherit_format(infer, error);
}

static bool swaps_last_two(const OwAttrs *attrs, int rank)
{
    size_t count = 0;
    const int64_t *perm = ow_attrs_get_ints(attrs, "perm", &count);
    for (int i = 0; i < (int)count; i++)
        if (perm[i] != (i < rank - 2 ? i : 2 * rank - 3 - i))
            return false;
    return count > 0 || rank == 2;
}

bool ow_infer_sparse_transpose(const OwInfer *infer, OwError **error)
{
    if (!infer_structure(infer, OW_OP_TRANSPOSE, error))
        return false;
    OwFact *out = &infer->out[0];
    const OwFormat from = type_of(infer, 0)->format;
    if ((from == OW_CSR || from == OW_CSC) && swaps_last_two(infer->attrs, out->type.rank))
        out->type.format = from == OW_CSR ? OW_CSC : OW_CSR;
    out->stored = infer->in[0]->stored;
    return true;
}

bool ow_infer_sparse_reshape(const OwInfer *infer, OwError **error)
{
    if (!infer_structure(infer, OW_OP_RESHAPE, error))
        return false;
    infer->out[0].stored = infer->in[0]->stored;
    return true;
}

bool ow_infer_sparse_expand(const OwInfer *infer, OwError **error)
{
    return infer_structure(infer, OW_OP_EXPAND, error);
}

bool ow_infer_sparse_slice(const OwInfer *infer, OwError **error)
{
    return infer_structure(infer, OW_OP_SLICE, error);
}

bool ow_infer_sparse_concat(const OwInfer *infer, OwError **error)
{
    const double fill = type_of(infer, 0)->fill;
    for (size_t i = 1; i < infer->n_in; i++) {
        const double other = infer->in[i] ? type_of(infer, i)->fill : 0;
        if (!infer->in[i] || !ow_type_is_sparse(type_of(infer, i)) || !ow_fills_equal(fill, other))
            return ow_infer_refuse(infer, "sparse operands with one fill", error);
    }
    return infer_structure(infer, OW_OP_CONCAT, error);
}

bool ow_infer_sparse_gather(const OwInfer *infer, OwError **error)
{
    return infer_structure(infer, OW_OP_GATHER, error);
}
