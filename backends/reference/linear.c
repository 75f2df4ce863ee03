/* MatMul and its kin, Einsum and Det. */
#include "backends/reference/multiply.h"

#include <math.h>

bool ow_reference_matmul(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    OwTiles *tiles = ow_tiles_new(call);
    return tiles &&
           ow_multiply_batches(call, tiles, call->inputs[0], call->inputs[1], call->outputs);
}

bool ow_reference_matmul_integer(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *const *in = call->inputs;
    OwTiles *tiles = ow_tiles_new(call);
    OwView a, b;
    return tiles && ow_subtract_zero_point(call, in[0], 2, in[0]->type.rank - 2, &a) &&
           ow_subtract_zero_point(call, in[1], 3, in[1]->type.rank - 1, &b) &&
           ow_multiply_batches(call, tiles, &a, &b, call->outputs);
}

static OwMatrix oriented(const OwView *view, bool transposed)
{
    const int64_t width = view->type.dims[1];
    return transposed ? ow_matrix(view, 0, 1, width) : ow_matrix(view, 0, width, 1);
}

bool ow_reference_gemm(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *a = call->inputs[0], *addend = ow_kernel_input(call, 2), *y = call->outputs;
    const bool flip_a = ow_kernel_int(call, "transA");
    OwProduct product = {.m = y->type.dims[0],
                         .k = a->type.dims[!flip_a],
                         .n = y->type.dims[1],
                         .a = oriented(a, flip_a),
                         .b = oriented(call->inputs[1], ow_kernel_int(call, "transB")),
                         .y = oriented(y, false),
                         .alpha = ow_kernel_float(call, "alpha")};
    if (addend) {
        const OwType *type = &addend->type;
        const int64_t columns = type->rank > 0 ? type->dims[type->rank - 1] : 1;
        product.addend = ow_matrix(addend, 0, addend->count > columns ? columns : 0, columns > 1);
        product.beta = ow_kernel_float(call, "beta");
    }
    OwTiles *tiles = ow_tiles_new(call);
    return tiles && ow_multiply(call, tiles, &product);
}

/* Einsum contracts its operands in pairs from the left, each pair as a batch of products. */

/* A tensor with a stride for each label: the sum of those of its axes, and 0 if it broadcasts. */
typedef struct Labelled {
    OwView view;
    OwLabels labels;
    int64_t strides[OW_EINSUM_LABELS];
} Labelled;

static Labelled label_input(const OwView *view, const OwEinsumTerm *term)
{
    Labelled input = {.view = *view, .labels = ow_einsum_labels(term)};
    for (int i = 0; i < term->rank; i++)
        if (view->type.dims[i] != 1)
            input.strides[term->labels[i]] += ow_count_axes(&view->type, i + 1, term->rank);
    return input;
}

/* Makes a tensor of rank 3, each of whose axes is a group of labels, in ascending order. */
static bool new_grouped(OwCall *call, const OwEinsum *einsum, const OwLabels groups[3],
                        Labelled *result)
{
    OwType type = ow_type_dense(call->outputs->type.dtype, 3, (OwDim[]){1, 1, 1});
    *result = (Labelled){.labels = groups[0] | groups[1] | groups[2]};
    OwDim stride = 1;
    for (int g = 2; g >= 0; g--) {
        for (int label = OW_EINSUM_LABELS - 1; label >= 0; label--) {
            if (!(groups[g] >> label & 1))
                continue;
            result->strides[label] = stride;
            stride = ow_dim_mul(NULL, stride, einsum->sizes[label]);
            type.dims[g] = ow_dim_mul(NULL, type.dims[g], einsum->sizes[label]);
        }
    }
    return ow_kernel_new_view(call, &type, &result->view);
}

static bool regroup(OwCall *call, const OwEinsum *einsum, const Labelled *from,
                    const OwLabels groups[3], Labelled *to)
{
    if (!new_grouped(call, einsum, groups, to))
        return false;
    OwWalk walk = {0};
    for (int g = 0; g < 3; g++)
        for (int label = 0; label < OW_EINSUM_LABELS; label++)
            if (groups[g] >> label & 1)
                ow_walk_add_axis(&walk, einsum->sizes[label], from->strides[label], 0, 0);
    ow_walk_copy(&walk, &to->view, &from->view);
    return true;
}

/* Replaces `a` with its product with `b`, summed over the labels that are not `kept`. */
static bool contract(OwCall *call, OwTiles *tiles, const OwEinsum *einsum, Labelled *a,
                     const Labelled *b, OwLabels kept)
{
    const OwLabels batch = a->labels & b->labels & kept, summed = (a->labels | b->labels) & ~kept;
    const OwLabels rows = a->labels & ~b->labels & kept, columns = b->labels & ~a->labels & kept;
    if (__builtin_popcountll(a->labels | b->labels) > OW_WALK_AXES)
        return ow_kernel_fail(call, OW_ERROR_LIMIT, "the equation has too many labels");
    Labelled left, right;
    return regroup(call, einsum, a, (OwLabels[]){batch, rows, summed}, &left) &&
           regroup(call, einsum, b, (OwLabels[]){batch, summed, columns}, &right) &&
           new_grouped(call, einsum, (OwLabels[]){batch, rows, columns}, a) &&
           ow_multiply_batches(call, tiles, &left.view, &right.view, &a->view);
}

bool ow_reference_einsum(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const size_t count = call->node->n_inputs;
    const OwView *y = call->outputs;
    const OwType *types[OW_EINSUM_MAX_INPUTS];
    for (size_t k = 0; k < count; k++) {
        types[k] = &call->inputs[k]->type;
        if (call->inputs[k]->count == 0) {
            ow_lane_fill(ow_lane(y, 0, 1), NULL, y->count);
            return true;
        }
    }
    OwEinsum einsum;
    ow_einsum_init(&einsum, NULL, ow_attrs_get_string(&call->node->attrs, "equation"), types, count,
                   NULL);
    OwTiles *tiles = ow_tiles_new(call);
    if (!tiles)
        return false;

    /* A lone operand is summed by multiplying it with 1. */
    uint64_t one = 0;
    ow_store_int(y->type.dtype, &one, 0, 1);
    Labelled factor = {.view = {.type.dtype = y->type.dtype, .data = &one}};
    Labelled product = label_input(call->inputs[0], &einsum.inputs[0]);
    for (size_t k = 1; k < MAX(count, 2); k++) {
        OwLabels kept = ow_einsum_labels(&einsum.result);
        for (size_t later = k + 1; later < count; later++)
            kept |= ow_einsum_labels(&einsum.inputs[later]);
        if (k < count)
            factor = label_input(call->inputs[k], &einsum.inputs[k]);
        if (!contract(call, tiles, &einsum, &product, &factor, kept))
            return false;
    }
    OwWalk walk = {0};
    for (int i = 0; i < y->type.rank; i++)
        ow_walk_add_axis(&walk, y->type.dims[i], product.strides[einsum.result.labels[i]], 0, 0);
    ow_walk_copy(&walk, y, &product.view);
    return true;
}

/* Gaussian elimination with partial pivoting, in place. Fails only if the run is cancelled. */
static bool find_determinant(OwCall *call, double *a, int64_t n, double *result)
{
    enum { COLUMNS_PER_POLL = 8 };
    *result = 1;
    for (int64_t c = 0; c < n && *result != 0; c++) {
        if ((c + 1) % COLUMNS_PER_POLL == 0 && !ow_kernel_may_go_on(call))
            return false;
        int64_t pivot = c;
        for (int64_t r = c + 1; r < n; r++)
            pivot = fabs(a[r * n + c]) > fabs(a[pivot * n + c]) ? r : pivot;
        for (int64_t j = c; j < n; j++) {
            const double swapped = a[c * n + j];
            a[c * n + j] = a[pivot * n + j];
            a[pivot * n + j] = swapped;
        }
        *result *= pivot == c ? a[c * n + c] : -a[c * n + c];
        for (int64_t r = c + 1; r < n; r++) {
            const double factor = a[r * n + c] / a[c * n + c];
            for (int64_t j = c; j < n; j++)
                a[r * n + j] -= factor * a[c * n + j];
        }
    }
    return true;
}

bool ow_reference_det(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *x = call->inputs[0], *y = call->outputs;
    const int64_t n = x->type.dims[x->type.rank - 1];
    double *matrix = call->alloc_scratch(call, n * n, sizeof *matrix);
    if (!matrix)
        return false;
    for (int64_t i = 0; i < y->count; i++) {
        ow_lane_read_floats(ow_lane(x, i * n * n, 1), n * n, matrix);
        double determinant;
        if (!find_determinant(call, matrix, n, &determinant))
            return false;
        ow_store_float(y->type.dtype, y->data, i, determinant);
    }
    return true;
}
