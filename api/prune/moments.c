/* Cutting a layer's input into tokens, and summing their products. */
#include "api/prune/moments.h"

#include "api/prune/samples.h"
#include "ir/geometry.h"

#include <math.h>

/* The tokens that are multiplied at once. No power of 2, at which columns would share cache sets.
 */
enum { CHUNK = 240 };

bool ow_moments_init(OwMoments *moments, const OwWeight *weight, uint64_t max_bytes,
                     OwError **error)
{
    const size_t groups = ow_weight_get_product(weight, 0)->groups;
    const size_t rows = weight->rows, columns = weight->columns;
    const double bytes = (double)(groups * columns) * (double)columns * sizeof(float);
    if (bytes > (double)max_bytes) {
        g_autofree char *size = ow_format_bytes(bytes);
        return ow_fail(error, OW_ERROR_LIMIT,
                       "least squares on %zu inputs takes two matrices of %s, over the limit on "
                       "memory; leave the weight out with --prune-skip",
                       columns, size);
    }
    *moments = (OwMoments){
        .groups = groups,
        .weight = ow_matrix(ow_weight_read(weight, error), rows, columns),
    };
    if (!moments->weight.data)
        return false;
    float *sums = ow_try_alloc0((groups * columns + rows) * columns, sizeof *sums, error);
    if (!sums)
        return false;
    moments->hessian = ow_matrix(sums, groups * columns, columns);
    moments->pull = ow_matrix(sums + groups * columns * columns, rows, columns);
    return true;
}

void ow_moments_clear(OwMoments *moments)
{
    g_free(moments->weight.data);
    g_free(moments->hessian.data);
}

/* Where the tokens lie in an input. Each is, tap by tap, a run of the layout's columns. */
typedef struct Tokens {
    int64_t count, taps;
    OwLayout layout; /* Its columns are the channels, or the features. */
    OwWindow window; /* Of rank 0 unless it is a convolution. */
    int64_t image;   /* The elements of a convolution's input for one image. */
} Tokens;

static void tokens_clear(Tokens *tokens)
{
    ow_layout_clear(&tokens->layout);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tokens, tokens_clear)

static bool find_vectors(Tokens *tokens, const OwProduct *product, const OwType *type,
                         OwError **error)
{
    OwAxes axes = product->input_axes;
    for (int i = 0; i < axes.count; i++)
        axes.items[i] = MAX(type->rank + axes.items[i], 0);
    if (!ow_layout_init(&tokens->layout, type, &axes, error))
        return false;
    tokens->count = tokens->layout.rows;
    tokens->taps = 1;
    return true;
}

static bool find_patches(Tokens *tokens, const OwNode *conv, const OwType *type, OwError **error)
{
    if (!ow_window_init(&tokens->window, NULL, &conv->attrs, type, &conv->in[1]->fact.type,
                        error) ||
        !ow_layout_init(&tokens->layout, type, &(OwAxes){1, {1}}, error))
        return false;
    tokens->count = type->dims[0];
    tokens->taps = 1;
    tokens->image = ow_type_count(type) / type->dims[0];
    for (int i = 0; i < tokens->window.rank; i++) {
        tokens->count *= tokens->window.axes[i].positions;
        tokens->taps *= tokens->window.axes[i].kernel;
    }
    return true;
}

/* The offset of a tap's first channel, or -1 if it lies in the padding. */
static int64_t locate(const Tokens *tokens, int64_t token, int64_t tap)
{
    if (tokens->window.rank == 0)
        return tokens->layout.row_offsets[token];
    int64_t offset = 0, stride = 1;
    for (int i = tokens->window.rank; i-- > 0;) {
        const OwWindowAxis *axis = &tokens->window.axes[i];
        const int64_t at = token % axis->positions * axis->stride - axis->pad_begin +
                           tap % axis->kernel * axis->dilation;
        if (at < 0 || at >= axis->size)
            return -1;
        offset += at * stride;
        stride *= axis->size;
        token /= axis->positions;
        tap /= axis->kernel;
    }
    return token * tokens->image + offset;
}

/* Up to CHUNK tokens of one group, a column for each. */
typedef struct Chunk {
    const Tokens *tokens;
    const OwView *original, *pruned;
    size_t group, count;
    OwMatrix inputs, errors, residuals; /* Y', (X - Y)' and W (X - Y)'. */
} Chunk;

static float load(const OwView *view, int64_t i)
{
    return view->type.dtype == OW_F32 ? ((const float *)view->data)[i]
                                      : (float)ow_load_float(view->type.dtype, view->data, i);
}

/* False, and adds nothing, if the token is not finite. */
static bool chunk_add(Chunk *chunk, int64_t token)
{
    const Tokens *tokens = chunk->tokens;
    const int64_t channels = (int64_t)chunk->inputs.rows / tokens->taps;
    const int64_t *offsets = tokens->layout.column_offsets + chunk->group * channels;
    size_t at = chunk->count;
    for (int64_t tap = 0; tap < tokens->taps; tap++) {
        const int64_t start = locate(tokens, token, tap);
        for (int64_t c = 0; c < channels; c++, at += CHUNK) {
            const float y = start < 0 ? 0 : load(chunk->pruned, start + offsets[c]);
            const float x = start < 0 ? 0 : load(chunk->original, start + offsets[c]);
            if (!isfinite(x - y))
                return false;
            chunk->inputs.data[at] = y;
            chunk->errors.data[at] = x - y;
        }
    }
    chunk->count++;
    return true;
}

static void chunk_flush(Chunk *chunk, OwMoments *moments, OwAlgebra *algebra)
{
    const OwMatrix inputs = ow_matrix_columns(chunk->inputs, 0, chunk->count);
    const OwMatrix residuals = ow_matrix_columns(chunk->residuals, 0, chunk->count);
    const unsigned how = OW_MULTIPLY_ADD | OW_MULTIPLY_TRANSPOSED;
    ow_algebra_multiply(algebra, ow_moments_group(moments, moments->hessian, chunk->group), inputs,
                        inputs, how | OW_MULTIPLY_UPPER);
    ow_algebra_multiply(algebra, residuals,
                        ow_moments_group(moments, moments->weight, chunk->group),
                        ow_matrix_columns(chunk->errors, 0, chunk->count), OW_MULTIPLY_SET);
    ow_algebra_multiply(algebra, ow_moments_group(moments, moments->pull, chunk->group), residuals,
                        inputs, how);
    moments->tokens += (int64_t)chunk->count;
    chunk->count = 0;
}

bool ow_moments_add(OwMoments *moments, OwAlgebra *algebra, const OwProduct *product,
                    const OwView *original, const OwView *pruned, const OwView *mask,
                    OwError **error)
{
    g_auto(Tokens) tokens = {0};
    if (pruned->count == 0)
        return true;
    if (product->node->op->id == OW_OP_CONV
            ? !find_patches(&tokens, product->node, &pruned->type, error)
            : !find_vectors(&tokens, product, &pruned->type, error))
        return false;
    const size_t rows = moments->weight.rows / moments->groups, columns = moments->weight.columns;
    /* Einsum may broadcast an input along the axes that it sums over. */
    if ((size_t)(tokens.layout.columns * tokens.taps) != moments->hessian.rows)
        return true;
    g_autofree float *room = ow_try_alloc((2 * columns + rows) * CHUNK, sizeof *room, error);
    if (!room)
        return false;
    Chunk chunk = {
        .tokens = &tokens,
        /* Where shapes depend on the data, the two models' tokens cannot be paired. */
        .original = ow_types_equal(&original->type, &pruned->type) ? original : pruned,
        .pruned = pruned,
        .inputs = ow_matrix(room, columns, CHUNK),
        .errors = ow_matrix(room + columns * CHUNK, columns, CHUNK),
        .residuals = ow_matrix(room + 2 * columns * CHUNK, rows, CHUNK),
    };
    if (mask && (product->input_axes.count != 1 || product->input_axes.items[0] != -1))
        mask = NULL;
    for (; chunk.group < moments->groups; chunk.group++) {
        for (int64_t token = 0; token < tokens.count; token++) {
            if (!ow_mask_hides(mask, token))
                moments->not_finite += !chunk_add(&chunk, token);
            if (chunk.count == CHUNK || (chunk.count && token + 1 == tokens.count))
                chunk_flush(&chunk, moments, algebra);
        }
    }
    return true;
}
