/* Attention with the queries across the lanes. Keys and values are then read as scalars, where they
 * lie, and the softmax needs no sum across a vector. */
#include "backends/cpu/attention.h"

#include "backends/cpu/kernels/grid.h"
#include "backends/cpu/kernels/sums.h"
#include "backends/cpu/kernels/transpose.h"
#include <math.h>

enum { LANES = OW_VEC_LANES, TILE = OW_QUERY_VECTORS * LANES, ROWS = OW_VEC_REGISTERS / 4 };

/* Tokens that lie side by side in one panel. */
typedef struct Span {
    float *data;
    size_t tokens;
} Span;

OW_INLINE Span span_at(const OwPanelPart *part, size_t token)
{
    const OwPanels *panels = part->panels;
    const size_t at = part->first_token + token, lane = at & (panels->width - 1);
    return (Span){panels->data + (at - lane) * panels->features +
                      part->first_feature * panels->width + lane,
                  MIN(panels->width - lane, part->tokens - token)};
}

static void copy_rows(const float *from, size_t from_stride, float *to, size_t to_stride,
                      size_t rows, size_t length)
{
    for (size_t i = 0; i < length; i += LANES) {
        const OwMask live = ow_mask_first(length - i);
        if (length - i >= LANES)
            for (size_t r = 0; r < rows; r++)
                ow_vec_store(to + r * to_stride + i, ow_vec_load(from + r * from_stride + i));
        else
            for (size_t r = 0; r < rows; r++)
                ow_vec_store_masked(to + r * to_stride + i,
                                    ow_vec_load_masked(from + r * from_stride + i, live), live);
    }
}

/* A sequence may start anywhere in a panel, so a tile goes through a buffer. */
static void exchange(const OwPanelPart *part, float *buffer, bool into_buffer)
{
    const size_t width = part->panels->width;
    for (size_t token = 0; token < part->tokens;) {
        const Span span = span_at(part, token);
        if (into_buffer)
            copy_rows(span.data, width, buffer + token, TILE, part->features, span.tokens);
        else
            copy_rows(buffer + token, TILE, span.data, width, part->features, span.tokens);
        token += span.tokens;
    }
}

OW_INLINE void score_keys(const OwAttentionTile *tile, const float *keys, size_t first, size_t rows,
                          size_t vectors, OwVec *largest)
{
    const size_t width = tile->keys.panels->width;
    const float *queries = tile->features;
    Sums sums;
    clear_sums(&sums, rows, vectors);
#pragma GCC unroll 2
    for (size_t f = tile->keys.features; f; f--, keys += width, queries += TILE)
        add_outer_product(&sums, rows, vectors, keys, 1, queries);

    const float *keep = tile->keep, *bias = tile->bias, scale = tile->scale, fill = tile->fill;
    const OwGrid *grid = tile->score_grid;
    float *scores = tile->scores;
    OW_EACH (r, rows)
        OW_EACH (v, vectors) {
            const size_t at = (first + r) * TILE + v * LANES;
            OwVec score = sums.at[r][v] * scale;
            if (grid)
                score = round_to(grid, score);
            if (keep)
                score = ow_vec_select(ow_vec_equal(ow_vec_load(keep + at), ow_vec_zero()),
                                      ow_vec_splat(fill), score);
            if (bias)
                score += ow_vec_load(bias + at);
            largest[v] = ow_vec_max(score, largest[v]);
            ow_vec_store(scores + at, score);
        }
}

/* Leaves the softmax's numerators in `scores`, and gives its denominators. One is NaN if a score
 * is, or if all are -inf. */
OW_INLINE void weigh_keys(const OwAttentionTile *tile, size_t vectors, OwVec *totals)
{
    OwVec largest[OW_QUERY_VECTORS];
    OW_EACH (v, vectors) {
        largest[v] = ow_vec_splat(-INFINITY);
        totals[v] = ow_vec_zero();
    }
    for (size_t key = 0; key < tile->keys.tokens;) {
        const Span span = span_at(&tile->keys, key);
        size_t i = 0;
        for (; i + ROWS <= span.tokens; i += ROWS)
            score_keys(tile, span.data + i, key + i, ROWS, vectors, largest);
        for (; i < span.tokens; i++)
            score_keys(tile, span.data + i, key + i, 1, vectors, largest);
        key += span.tokens;
    }
    for (float *row = tile->scores, *end = row + tile->keys.tokens * TILE; row != end; row += TILE)
        OW_EACH (v, vectors) {
            const OwVec score = ow_vec_load(row + v * LANES);
            const OwVec weight = ow_vec_exp2_flushed((score - largest[v]) * OW_LOG2_E);
            ow_vec_store(row + v * LANES, weight);
            totals[v] += weight;
        }
}

OW_INLINE void mix_values(const OwAttentionTile *tile, size_t first, size_t rows, size_t vectors,
                          const OwVec *factors)
{
    const size_t width = tile->values.panels->width;
    const float *weights = tile->scores;
    Sums sums;
    clear_sums(&sums, rows, vectors);
    for (size_t key = 0; key < tile->values.tokens;) {
        const Span span = span_at(&tile->values, key);
        const float *values = span.data + first * width;
        /* A constant stride saves a register for each row. */
        if (width == (size_t)MAX_VECTORS * LANES)
            for (size_t i = 0; i < span.tokens; i++, weights += TILE)
                add_outer_product(&sums, rows, vectors, values + i, (size_t)MAX_VECTORS * LANES,
                                  weights);
        else
            for (size_t i = 0; i < span.tokens; i++, weights += TILE)
                add_outer_product(&sums, rows, vectors, values + i, width, weights);
        key += span.tokens;
    }
    float *result = tile->features + first * TILE;
    const bool zeroes_nan = tile->zeroes_nan;
    OW_EACH (r, rows)
        OW_EACH (v, vectors) {
            OwVec mixed = sums.at[r][v] * factors[v];
            if (zeroes_nan)
                mixed = ow_vec_select(ow_vec_equal(factors[v], factors[v]), mixed, ow_vec_zero());
            ow_vec_store(result + r * TILE + v * LANES, mixed);
        }
}

/* Applies `factors` to the weights, to round them, and leaves 1 in their place. */
OW_INLINE void round_weights(const OwAttentionTile *tile, size_t vectors, OwVec *factors)
{
    const OwGrid grid = *tile->weight_grid;
    for (float *row = tile->scores, *end = row + tile->keys.tokens * TILE; row != end; row += TILE)
        OW_EACH (v, vectors)
            ow_vec_store(row + v * LANES,
                         round_to(&grid, ow_vec_load(row + v * LANES) * factors[v]));
    OW_EACH (v, vectors)
        factors[v] = ow_vec_splat(1);
}

OW_INLINE void attend_vectors(const OwAttentionTile *tile, size_t vectors)
{
    OwVec factors[OW_QUERY_VECTORS];
    weigh_keys(tile, vectors, factors);
    /* The largest score adds 1, so a total is less only where there are no keys. */
    OW_EACH (v, vectors)
        factors[v] = 1.0F / ow_vec_max(ow_vec_splat(0.5F), factors[v]);
    if (tile->weight_grid)
        round_weights(tile, vectors, factors);
    size_t f = 0;
    for (; f + ROWS <= tile->values.features; f += ROWS)
        mix_values(tile, f, ROWS, vectors, factors);
    for (; f < tile->values.features; f++)
        mix_values(tile, f, 1, vectors, factors);
}

static void attend(const OwAttentionTile *tile)
{
    if (tile->queries.tokens % LANES)
        memset(tile->features, 0, tile->queries.features * TILE * sizeof(float));
    exchange(&tile->queries, tile->features, true);
    if (tile->queries.tokens > LANES)
        attend_vectors(tile, OW_QUERY_VECTORS);
    else
        attend_vectors(tile, 1);
    exchange(&tile->result, tile->features, false);
}

static void load_mask(const float *from, size_t queries, size_t query_stride, size_t keys,
                      size_t key_stride, float *to)
{
    for (size_t q = 0; q < queries; q += LANES) {
        const size_t distinct = key_stride ? keys : MIN(keys, 1);
        for (size_t k = 0; k < distinct; k += LANES)
            transpose_square(from + q * query_stride + k, query_stride, queries - q, distinct - k,
                             to + k * TILE + q, TILE, LANES);
        for (size_t k = distinct; k < keys; k++)
            ow_vec_store(to + k * TILE + q, ow_vec_load(to + q));
    }
}

const OwAttentionKernels OW_ISA(ow_attention_tile_kernels) = {attend, load_mask};
