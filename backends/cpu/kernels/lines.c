/* Reductions, Softmax and LayerNormalization. Each is written once, for a bundle of lines: either
 * one contiguous line, whose vectors are folded at the end, or a strided line in each lane. */
#include "backends/cpu/lines.h"

#include "backends/cpu/simd/functions.h"

#include <math.h>

/* Sums are kept apart for so many vectors, which keeps the error of a long line small. */
enum { BLOCK = 128, CHAINS = 4 };

typedef struct Bundle {
    bool across; /* A line in each lane. */
    const float *x;
    float *y;
    size_t step;  /* From one vector to the next. */
    size_t whole; /* The vectors in which every lane counts. */
    size_t total; /* Those, and the ones that have only the lanes of `live`. */
    OwMask live;
} Bundle;

typedef enum Term { TERM_PLAIN, TERM_ABS, TERM_SQUARE, TERM_EXP, TERM_KEPT_EXP } Term;

OW_INLINE Bundle get_bundle(const OwLines *lines, size_t line, bool across)
{
    if (across) {
        const bool full = line + OW_VEC_LANES <= lines->count;
        return (Bundle){true,
                        lines->x + line,
                        lines->y + line,
                        lines->stride,
                        full ? lines->length : 0,
                        lines->length,
                        ow_mask_first(lines->count - line)};
    }
    const size_t at = line * lines->length, rest = lines->length % OW_VEC_LANES;
    const size_t whole = lines->length / OW_VEC_LANES;
    return (Bundle){false, lines->x + at,      lines->y + at,      OW_VEC_LANES,
                    whole, whole + (rest > 0), ow_mask_first(rest)};
}

OW_INLINE OwVec get(const Bundle *b, const float *array, size_t i)
{
    array += i * b->step;
    return i < b->whole ? ow_vec_load(array) : ow_vec_load_masked(array, b->live);
}

OW_INLINE void put(const Bundle *b, size_t i, OwVec v)
{
    if (i < b->whole)
        ow_vec_store(b->y + i * b->step, v);
    else
        ow_vec_store_masked(b->y + i * b->step, v, b->live);
}

OW_INLINE OwVec get_term(const Bundle *b, size_t i, Term term, OwVec shift)
{
    OwVec v = get(b, b->x, i) - shift;
    if (term == TERM_ABS)
        v = ow_vec_abs(v);
    else if (term == TERM_SQUARE)
        v *= v;
    else if (term != TERM_PLAIN)
        v = ow_vec_exp2_flushed(v * OW_LOG2_E);
    if (term == TERM_KEPT_EXP)
        put(b, i, v);
    return i < b->whole ? v : ow_vec_select(b->live, v, ow_vec_zero());
}

/* Each lane gets its line's sum of term(x - shift). */
OW_INLINE OwVec add_up(const Bundle *b, Term term, OwVec shift)
{
    OwVec total = ow_vec_zero(), lost = ow_vec_zero();
    for (size_t i = 0; i < b->total;) {
        const size_t end = MIN(i + BLOCK, b->total);
        OwVec sums[CHAINS] = {lost, ow_vec_zero(), ow_vec_zero(), ow_vec_zero()};
        for (; i + CHAINS <= end; i += CHAINS)
            OW_EACH (c, CHAINS)
                sums[c] += get_term(b, i + c, term, shift);
        for (; i < end; i++)
            sums[0] += get_term(b, i, term, shift);
        const OwVec block = (sums[0] + sums[1]) + (sums[2] + sums[3]), before = total;
        total += block;
        /* Kahan's correction, but for infinities, where it would be NaN. */
        lost = block - (total - before);
        lost = ow_vec_select(ow_vec_less(ow_vec_abs(lost), ow_vec_splat(INFINITY)), lost,
                             ow_vec_zero());
    }
    return b->across ? total : ow_vec_splat(ow_vec_sum(total));
}

/* Each lane gets its line's largest sign * x, or NaN if there is one. */
OW_INLINE OwVec find_largest(const Bundle *b, float sign)
{
    const OwVec lowest = ow_vec_splat(-INFINITY);
    OwVec largest = lowest, nans = ow_vec_zero();
    for (size_t i = 0; i < b->total; i++) {
        const OwVec v = sign * get(b, b->x, i);
        largest = ow_vec_max(i < b->whole ? v : ow_vec_select(b->live, v, lowest), largest);
        nans = ow_vec_select(ow_vec_equal(v, v), nans, v);
    }
    return b->across ? largest + nans : ow_vec_splat(ow_vec_largest(largest) + ow_vec_sum(nans));
}

OW_INLINE OwVec fold_bundle(const Bundle *b, OwFold fold, size_t length)
{
    if (fold == OW_FOLD_MAX || fold == OW_FOLD_MIN) {
        const float sign = fold == OW_FOLD_MAX ? 1 : -1;
        return sign * find_largest(b, sign);
    }
    if (fold == OW_FOLD_L1)
        return add_up(b, TERM_ABS, ow_vec_zero());
    if (fold == OW_FOLD_SQUARES || fold == OW_FOLD_L2) {
        const OwVec squares = add_up(b, TERM_SQUARE, ow_vec_zero());
        return fold == OW_FOLD_L2 ? ow_vec_sqrt(squares) : squares;
    }
    const OwVec sum = add_up(b, TERM_PLAIN, ow_vec_zero());
    return fold == OW_FOLD_MEAN ? sum / (float)MAX(length, 1) : sum;
}

static void fold_lines(const OwLines *lines, OwFold fold)
{
    if (lines->stride == 1) {
        for (size_t line = 0; line < lines->count; line++) {
            const OwLines one = {lines->x + line * lines->length, lines->y, 1, lines->length, 1};
            const Bundle b = get_bundle(&one, 0, false);
            lines->y[line] = fold_bundle(&b, fold, lines->length)[0];
        }
        return;
    }
    for (size_t line = 0; line < lines->count; line += OW_VEC_LANES) {
        const Bundle b = get_bundle(lines, line, true);
        ow_vec_store_masked(b.y, fold_bundle(&b, fold, lines->length), b.live);
    }
}

OW_INLINE void softmax_bundle(Bundle b, bool logarithm)
{
    const OwVec largest = find_largest(&b, 1);
    if (!logarithm) {
        const OwVec scale = 1.0F / add_up(&b, TERM_KEPT_EXP, largest);
        for (size_t i = 0; i < b.total; i++)
            put(&b, i, get(&b, b.y, i) * scale);
        return;
    }
    OwVec offset = add_up(&b, TERM_EXP, largest);
    for (size_t lane = 0; lane < OW_VEC_LANES; lane++)
        offset[lane] = b.across || lane == 0 ? logf(offset[lane]) : offset[0];
    for (size_t i = 0; i < b.total; i++)
        put(&b, i, (get(&b, b.x, i) - largest) - offset);
}

static void softmax(const OwLines *lines, bool logarithm)
{
    if (lines->stride == 1)
        for (size_t line = 0; line < lines->count; line++)
            softmax_bundle(get_bundle(lines, line, false), logarithm);
    else
        for (size_t line = 0; line < lines->count; line += OW_VEC_LANES)
            softmax_bundle(get_bundle(lines, line, true), logarithm);
}

static float softmax_entries(const OwLines *line, size_t absent, float fill)
{
    const Bundle b = get_bundle(line, 0, false);
    const OwVec others = ow_vec_splat(absent ? fill : -INFINITY);
    const OwVec largest = ow_vec_max(others, find_largest(&b, 1));
    const OwVec each = ow_vec_exp2_flushed((others - largest) * OW_LOG2_E);
    const OwVec scale = 1.0F / (add_up(&b, TERM_KEPT_EXP, largest) + each * (float)absent);
    const float rest = absent ? each[0] * scale[0] : 0;
    for (size_t i = 0; i < b.total; i++)
        put(&b, i, get(&b, b.y, i) * scale - rest);
    return rest;
}

static void normalize(const OwLines *lines, const float *scale, const float *bias, float epsilon)
{
    const float length = (float)lines->length;
    for (size_t line = 0; line < lines->count; line++) {
        const Bundle b = get_bundle(lines, line, false);
        const OwVec mean = add_up(&b, TERM_PLAIN, ow_vec_zero()) / length;
        const OwVec factor = 1.0F / ow_vec_sqrt(add_up(&b, TERM_SQUARE, mean) / length + epsilon);
        for (size_t i = 0; i < b.total; i++) {
            const OwVec v = (get(&b, b.x, i) - mean) * factor * get(&b, scale, i);
            put(&b, i, bias ? v + get(&b, bias, i) : v);
        }
    }
}

const OwLineKernels OW_ISA(ow_line_kernels) = {fold_lines, softmax, softmax_entries, normalize};
