#include "backends/cpu/batches.h"

#include "backends/cpu/work.h"

OwType ow_type_swap_matrix(const OwType *type, bool swap)
{
    OwType result = *type;
    if (swap && type->rank >= 2) {
        result.dims[type->rank - 2] = type->dims[type->rank - 1];
        result.dims[type->rank - 1] = type->dims[type->rank - 2];
    }
    return result;
}

static int count_batch_axes(const OwType *type)
{
    return MAX(type->rank - 2, 0);
}

/* The size of a batch axis, counted back from the last, which is 1. */
static OwDim batch_size(const OwType *type, int back)
{
    return back <= count_batch_axes(type) ? type->dims[count_batch_axes(type) - back] : 1;
}

static bool refuse(const OwType *a, const OwType *b, OwFault *fault)
{
    g_autofree char *left = ow_type_to_string(NULL, a), *right = ow_type_to_string(NULL, b);
    return ow_cpu_fail(fault, OW_ERROR_MODEL, "cannot multiply %s by %s", left, right);
}

bool ow_cpu_infer_product(const OwType *a, const OwType *b, OwType *result, OwFault *fault)
{
    *result = ow_type_dense(OW_F32, OW_RANK_UNKNOWN, NULL);
    if (a->rank == OW_RANK_UNKNOWN || b->rank == OW_RANK_UNKNOWN)
        return true;
    if (!a->rank || !b->rank || !ow_dims_agree(a->dims[a->rank - 1], b->dims[count_batch_axes(b)]))
        return refuse(a, b, fault);

    result->rank = MAX(count_batch_axes(a), count_batch_axes(b));
    for (int back = 1; back <= result->rank; back++) {
        const OwDim left = batch_size(a, back), right = batch_size(b, back);
        OwDim *size = &result->dims[result->rank - back];
        if (left == 1 || right == 1)
            *size = left == 1 ? right : left;
        else if (!ow_dims_agree(left, right))
            return refuse(a, b, fault);
        else if (left == right || ow_dim_is_number(left) || ow_dim_is_number(right))
            *size = ow_dim_merge(left, right);
        else
            *size = OW_DIM_UNKNOWN;
    }
    if (a->rank > 1)
        result->dims[result->rank++] = a->dims[a->rank - 2];
    if (b->rank > 1)
        result->dims[result->rank++] = b->dims[b->rank - 1];
    return true;
}

void ow_batches_init(OwBatches *batches, const OwType *a, const OwType *b, const OwType *result)
{
    const int rank = MAX(count_batch_axes(a), count_batch_axes(b));
    batches->count = ow_cpu_count_axes(result, 0, rank);
    batches->m = a->rank > 1 ? (size_t)a->dims[a->rank - 2] : 1;
    batches->n = b->rank > 1 ? (size_t)b->dims[b->rank - 1] : 1;
    batches->k = (size_t)a->dims[a->rank - 1];
    ow_nest_init(&batches->nest, rank, result->dims);
    ow_nest_add_broadcast(&batches->nest, count_batch_axes(a), a->dims);
    ow_nest_add_broadcast(&batches->nest, count_batch_axes(b), b->dims);
    ow_nest_simplify(&batches->nest);
}
