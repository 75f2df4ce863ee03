/* Ranking the units of a matrix, in linear time. */
#include "api/prune/pattern.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { BLOCK_ROWS = 4, MAX_M = 64 };

bool ow_pattern_parse(OwPattern *pattern, const char *text, OwError **error)
{
    static const char *const names[] = {
        [OW_PATTERN_UNSTRUCTURED] = "unstructured",
        [OW_PATTERN_4X1] = "4x1",
        [OW_PATTERN_CHANNELS] = "channels",
    };
    for (OwPatternKind kind = 0; kind < G_N_ELEMENTS(names); kind++) {
        *pattern = (OwPattern){.kind = kind};
        if (!text || g_strcmp0(text, names[kind]) == 0)
            return true;
    }
    g_auto(GStrv) parts = g_strsplit(text, ":", -1);
    pattern->kind = OW_PATTERN_N_OF_M;
    return (g_strv_length(parts) == 2 &&
            g_ascii_string_to_signed(parts[1], 10, 2, MAX_M, &pattern->m, NULL) &&
            g_ascii_string_to_signed(parts[0], 10, 1, pattern->m - 1, &pattern->n, NULL)) ||
           ow_fail(error, OW_ERROR_ARGUMENT,
                   "there is no pattern '%s'; use unstructured, 4x1, channels, or N:M such as 2:4, "
                   "with 0 < N < M <= %d",
                   text, MAX_M);
}

typedef struct Unit {
    int64_t rows, columns;
} Unit;

static Unit unit_of(const OwPattern *pattern, const OwWeight *weight)
{
    return (Unit){pattern->kind == OW_PATTERN_4X1 ? BLOCK_ROWS : 1,
                  pattern->kind == OW_PATTERN_CHANNELS ? weight->columns : 1};
}

static int64_t count_units(const OwPattern *pattern, const OwWeight *weight)
{
    const Unit unit = unit_of(pattern, weight);
    return weight->rows / unit.rows * (weight->columns / unit.columns);
}

char *ow_pattern_find_misfit(const OwPattern *pattern, const OwWeight *weight)
{
    if (pattern->kind != OW_PATTERN_UNSTRUCTURED && !ow_weight_has_one_layout(weight))
        return g_strdup("its products read it along different axes");
    const OwAxes *axes = &weight->column_axes;
    const int64_t inputs = weight->value->fact.type.dims[axes->items[axes->count - 1]];
    const int64_t groups = weight->products->len ? ow_weight_get_product(weight, 0)->groups : 1;
    if (pattern->kind == OW_PATTERN_N_OF_M && inputs % pattern->m != 0)
        return g_strdup_printf("its inputs are not a multiple of %d", (int)pattern->m);
    if (pattern->kind == OW_PATTERN_4X1 && weight->rows / groups % BLOCK_ROWS != 0)
        return g_strdup_printf("its outputs%s are not a multiple of %d",
                               groups > 1 ? " in a group" : "", BLOCK_ROWS);
    return count_units(pattern, weight) > 1 ? NULL : g_strdup("nothing would remain");
}

/* The bits of a float that is not negative, which order as it does. */
typedef uint32_t Score;
static const Score protected_score = UINT32_MAX;

static Score score_of(float magnitude)
{
    Score score;
    memcpy(&score, &magnitude, sizeof score);
    return score;
}

/* The square of a float is exact as a double, so a fused multiplication changes nothing. */
static float root_mean_square(const float *corner, Unit unit, int64_t stride)
{
    double sum = 0;
    for (int64_t r = 0; r < unit.rows; r++) {
        for (int64_t c = 0; c < unit.columns; c++)
            sum += (double)corner[r * stride + c] * (double)corner[r * stride + c];
    }
    return (float)sqrt(sum / (double)(unit.rows * unit.columns));
}

static void protect_largest(Score *group, const OwPattern *pattern)
{
    bool stays[MAX_M];
    for (int64_t i = 0; i < pattern->m; i++) {
        int64_t above = 0;
        for (int64_t k = 0; k < pattern->m; k++)
            above += k > i ? group[k] >= group[i] : group[k] > group[i];
        stays[i] = above < pattern->n;
    }
    for (int64_t i = 0; i < pattern->m; i++)
        group[i] = stays[i] ? protected_score : group[i];
}

static void score_units(const OwPattern *pattern, const OwWeight *weight, const float *matrix,
                        Score *scores)
{
    const Unit unit = unit_of(pattern, weight);
    const bool single = unit.rows * unit.columns == 1;
    int64_t count = 0;
    for (int64_t r = 0; r < weight->rows; r += unit.rows) {
        for (int64_t c = 0; c < weight->columns; c += unit.columns) {
            const float *corner = matrix + r * weight->columns + c;
            scores[count++] =
                score_of(single ? fabsf(*corner) : root_mean_square(corner, unit, weight->columns));
        }
    }
    for (int64_t i = 0; pattern->kind == OW_PATTERN_N_OF_M && i < count; i += pattern->m)
        protect_largest(scores + i, pattern);
}

/* What goes: the scores below `score`, and the first `ties` of those that equal it. */
typedef struct Threshold {
    Score score;
    int64_t ties;
} Threshold;

/* Settles the threshold digit by digit, from the top. */
static Threshold find_threshold(const Score *scores, int64_t count, int64_t quota)
{
    enum { BITS = 11, DIGITS = 1 << BITS };
    uint64_t prefix = 0;
    for (int shift = 2 * BITS; shift >= 0; shift -= BITS) {
        int64_t counts[DIGITS] = {0};
        for (int64_t i = 0; i < count; i++) {
            if (scores[i] >> shift >> BITS == prefix)
                counts[scores[i] >> shift & (DIGITS - 1)]++;
        }
        int digit = 0;
        while (counts[digit] < quota)
            quota -= counts[digit++];
        prefix = prefix << BITS | digit;
    }
    return (Threshold){(Score)prefix, quota};
}

static bool goes(Threshold *threshold, Score score)
{
    return score == threshold->score ? threshold->ties-- > 0 : score < threshold->score;
}

bool ow_pattern_choose(const OwPattern *pattern, const OwWeight *weight, const float *matrix,
                       int64_t quota, bool *kept, OwError **error)
{
    const int64_t count = count_units(pattern, weight);
    g_autofree Score *scores = ow_try_alloc(count, sizeof *scores, error);
    if (!scores)
        return false;
    score_units(pattern, weight, matrix, scores);
    Threshold threshold = find_threshold(scores, count, quota);
    const Unit unit = unit_of(pattern, weight);
    const Score *score = scores;
    for (int64_t r = 0; r < weight->rows; r++) {
        bool *row = kept + r * weight->columns;
        if (r % unit.rows != 0)
            memcpy(row, row - weight->columns, weight->columns);
        else if (unit.columns > 1)
            memset(row, !goes(&threshold, *score++), weight->columns);
        else
            for (int64_t c = 0; c < weight->columns; c++)
                row[c] = !goes(&threshold, *score++);
    }
    return true;
}

/* Rounds up, so that a half is sparse enough to be stored so; but 0.07 of 100 is 7. */
static int64_t share_of(int64_t count, double share)
{
    const double exact = share * (double)count;
    return (int64_t)ceil(exact * (1 - 4 * DBL_EPSILON)) - (share > 0 && exact < DBL_EPSILON);
}

static bool set_global_quotas(const OwPattern *pattern, const GPtrArray *weights, double sparsity,
                              int64_t *quotas, OwError **error)
{
    int64_t count = 0;
    for (size_t i = 0; i < weights->len; i++)
        count += count_units(pattern, weights->pdata[i]);
    g_autofree Score *scores = ow_try_alloc(count, sizeof *scores, error);
    if (!scores)
        return false;
    Score *next = scores;
    for (size_t i = 0; i < weights->len; i++) {
        g_autofree float *matrix = ow_weight_read(weights->pdata[i], error);
        if (!matrix)
            return false;
        score_units(pattern, weights->pdata[i], matrix, next);
        Score *largest = next;
        for (int64_t left = count_units(pattern, weights->pdata[i]); left--; next++)
            largest = *next >= *largest ? next : largest;
        *largest = protected_score;
    }
    const int64_t quota = share_of(count, sparsity);
    Threshold threshold = find_threshold(scores, count, MIN(quota, count - weights->len));
    next = scores;
    for (size_t i = 0; i < weights->len; i++) {
        quotas[i] = 0;
        for (int64_t left = count_units(pattern, weights->pdata[i]); left--;)
            quotas[i] += goes(&threshold, *next++);
    }
    return true;
}

bool ow_pattern_set_quotas(const OwPattern *pattern, const GPtrArray *weights, double sparsity,
                           bool global, int64_t *quotas, OwError **error)
{
    if (global)
        return set_global_quotas(pattern, weights, sparsity, quotas, error);
    for (size_t i = 0; i < weights->len; i++) {
        const int64_t count = count_units(pattern, weights->pdata[i]);
        quotas[i] = pattern->kind == OW_PATTERN_N_OF_M
                        ? count / pattern->m * (pattern->m - pattern->n)
                        : MIN(share_of(count, sparsity), count - 1);
    }
    return true;
}
