#include "backends/cpu/batches.h"

#include "backends/cpu/work.h"
#include "ir/geometry.h"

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

bool ow_cpu_infer_product(const OwType *a, const OwType *b, OwType *result, OwFault *fault)
{
    if (ow_matmul_type(NULL, a, b, result))
        return true;
    g_autofree char *left = ow_type_to_string(NULL, a), *right = ow_type_to_string(NULL, b);
    return ow_cpu_fail(fault, OW_ERROR_MODEL, "cannot multiply %s by %s", left, right);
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
