/* Transposition into and out of a panel, and the arithmetic on one that needs no weights. */
#include "backends/cpu/kernels/transpose.h"
#include "backends/cpu/panels.h"

enum { LANES = OW_VEC_LANES, CHAINS = 4 };

static void pack(const float *rows, const OwPanel *panel)
{
    const size_t features = panel->features;
    if (panel->width == 1) {
        memcpy(panel->data, rows, features * sizeof *rows);
        return;
    }
    for (size_t t = 0; t < panel->tokens; t += LANES)
        for (size_t f = 0; f < features; f += LANES)
            transpose_square(rows + t * features + f, features, panel->tokens - t, features - f,
                             panel->data + f * panel->width + t, panel->width, LANES);
}

static void unpack(const OwPanel *panel, float *rows)
{
    const size_t features = panel->features;
    if (panel->width == 1) {
        memcpy(rows, panel->data, features * sizeof *rows);
        return;
    }
    for (size_t t = 0; t < panel->tokens; t += LANES)
        for (size_t f = 0; f < features; f += LANES)
            transpose_square(panel->data + f * panel->width + t, panel->width, features - f,
                             panel->tokens - t, rows + t * features + f, features, features - f);
}

static void combine(bool multiply, const OwPanel *a, const float *b, bool by_feature, float *to)
{
    const OwPanel panel = *a;
    if (panel.width == 1) {
        for (size_t f = 0; f < panel.features; f++)
            to[f] = multiply ? panel.data[f] * b[f] : panel.data[f] + b[f];
        return;
    }
    for (size_t f = 0; f < panel.features; f++)
        for (size_t at = f * panel.width, end = at + panel.tokens; at < end; at += LANES) {
            const OwVec x = ow_vec_load(panel.data + at);
            const OwVec y = by_feature ? ow_vec_splat(b[f]) : ow_vec_load(b + at);
            ow_vec_store(to + at, multiply ? x * y : x + y);
        }
}

OW_INLINE OwVec term(OwVec x, OwVec mean, bool square)
{
    return square ? (x - mean) * (x - mean) : x;
}

/* Of `count` vectors that are `stride` apart: their sum, or that of their squared distances from
 * `mean`. */
OW_INLINE OwVec sum_terms(const float *x, size_t count, size_t stride, OwVec mean, bool square)
{
    OwVec sums[CHAINS] = {0};
    size_t i = 0;
    for (; i + CHAINS <= count; i += CHAINS)
        OW_EACH (c, CHAINS)
            sums[c] += term(ow_vec_load(x + (i + c) * stride), mean, square);
    for (; i < count; i++)
        sums[0] += term(ow_vec_load(x + i * stride), mean, square);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

OW_INLINE float mean_term(const float *x, size_t count, float mean, bool square)
{
    const size_t whole = count / LANES;
    float sum = ow_vec_sum(sum_terms(x, whole, LANES, ow_vec_splat(mean), square));
    for (size_t i = whole * LANES; i < count; i++)
        sum += square ? (x[i] - mean) * (x[i] - mean) : x[i];
    return sum / (float)count;
}

static void normalize_token(OwNorm norm, const float *x, size_t features, float *to)
{
    const float mean = norm.centres ? mean_term(x, features, 0, false) : 0;
    const float factor = 1 / __builtin_sqrtf(mean_term(x, features, mean, true) + norm.epsilon);
    for (size_t f = 0; f < features; f++)
        to[f] = (x[f] - mean) * factor * norm.scale[f] + (norm.shift ? norm.shift[f] : 0);
}

static void normalize_vector(OwNorm norm, const float *x, size_t features, size_t width, float *to)
{
    OwVec mean = ow_vec_zero();
    if (norm.centres)
        mean = sum_terms(x, features, width, mean, false) / (float)features;
    const OwVec variance = sum_terms(x, features, width, mean, true) / (float)features;
    const OwVec factor = 1.0F / ow_vec_sqrt(variance + norm.epsilon);
    for (size_t f = 0; f < features; f++)
        ow_vec_store(to + f * width, (ow_vec_load(x + f * width) - mean) * factor * norm.scale[f] +
                                         (norm.shift ? norm.shift[f] : 0));
}

static void normalize(const OwNorm *norm, const OwPanel *panel, float *to)
{
    if (panel->width == 1)
        normalize_token(*norm, panel->data, panel->features, to);
    else
        for (size_t t = 0; t < panel->tokens; t += LANES)
            normalize_vector(*norm, panel->data + t, panel->features, panel->width, to + t);
}

const OwPanelKernels OW_ISA(ow_panel_kernels) = {pack, unpack, combine, normalize};
