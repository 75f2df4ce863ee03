/* Finds a sparse V that makes |Y V' - X W'|^2 + |(V - W) D|^2 small, with the names of moments.h.
 *
 * The diagonal D keeps V near W in the directions of which the tokens tell little or nothing. The
 * zeros are chosen by the alternating direction method of multipliers: it goes back and forth
 * between a dense fit and its nearest matrix with the pattern, and tightens the quota as it goes,
 * so each choice sees how well the others can make up for it. Conjugate gradients then fit what
 * remains. All of it is matrix products, and one inverse that is always well-conditioned. */
#include "api/prune/fit.h"

#include <math.h>
#include <string.h>

/* D^2 is as much as this many tokens of typical size for each input would add, or at least that
 * share of all tokens. So it fades as the tokens come to outnumber the inputs. */
static const double damping_tokens = 0.4, least_damping = 1e-4;
/* How strongly a dense fit is drawn to the last sparse one. Below the Hessian's diagonal of 1, the
 * zeros of uncorrelated inputs would swing from round to round. */
static const float penalty = 1;
/* The rounds in which the quota grows, and all of them. */
enum { GROWING_ROUNDS = 8, ROUNDS = 10 };
/* The steps of conjugate gradients. A small layer gets as many as take STEP_BUDGET multiplications,
 * which solve it; on a large one, more would only fit the samples' noise. */
enum { MIN_STEPS = 2, MAX_STEPS = 100, STEP_BUDGET = 1 << 27 };

bool ow_fit_tick(const OwFit *fit, OwError **error)
{
    return ow_listener_tick(fit->listener) || ow_fail(error, OW_ERROR_CANCELLED, "cancelled");
}

/* Columns are scaled so that the Hessian's diagonal is 1. An element's magnitude then says what it
 * adds to the output, and one penalty suits every layer. */
typedef struct Solver {
    const OwFit *fit;
    const OwMoments *moments;
    OwAlgebra *algebra;
    size_t count;  /* The elements of each matrix below but the scales. */
    float *scales; /* For each group, those of its columns. */
    float *sparse; /* V. */
    float *work[3];
    bool *kept;
} Solver;

static const float *scales_of_row(const Solver *solver, size_t row)
{
    const OwMoments *moments = solver->moments;
    return solver->scales + row * moments->groups / moments->weight.rows * moments->weight.columns;
}

/* Adds D^2, fills in the lower triangle, and scales. The mean of the norms is the typical one,
 * since a few outliers would decide the mean of their squares. */
static void damp_hessian(OwMatrix hessian, double tokens, float *scales)
{
    const size_t size = hessian.rows;
    double norm = 0;
    for (size_t i = 0; i < size; i++)
        norm += sqrt((double)hessian.data[i * size + i]) / (double)size;
    const double damping = MAX(damping_tokens * (double)size / tokens, least_damping) * norm * norm;
    for (size_t i = 0; i < size; i++)
        scales[i] = norm == 0 ? 1 : (float)sqrt((double)hessian.data[i * size + i] + damping);
    for (size_t r = 0; r < size; r++) {
        hessian.data[r * size + r] = 1;
        for (size_t c = r + 1; c < size; c++)
            hessian.data[c * size + r] = hessian.data[r * size + c] /= scales[r] * scales[c];
    }
}

static void scale_problem(const Solver *solver)
{
    const OwMoments *moments = solver->moments;
    const size_t columns = moments->weight.columns;
    for (size_t group = 0; group < moments->groups; group++)
        damp_hessian(ow_moments_group(moments, moments->hessian, group),
                     (double)moments->tokens / (double)moments->groups,
                     solver->scales + group * columns);
    for (size_t r = 0, i = 0; r < moments->weight.rows; r++) {
        const float *scales = scales_of_row(solver, r);
        for (size_t c = 0; c < columns; c++, i++) {
            moments->weight.data[i] *= scales[c];
            moments->pull.data[i] /= scales[c];
        }
    }
}

/* Multiplies each group of rows by its square of `squares`. Fails if the listener cancels. */
static bool multiply(const Solver *solver, float *product, float *rows, OwMatrix squares,
                     OwError **error)
{
    const OwMoments *moments = solver->moments;
    const OwMatrix c = ow_matrix(product, moments->weight.rows, squares.columns);
    const OwMatrix a = ow_matrix(rows, c.rows, c.columns);
    for (size_t group = 0; group < moments->groups; group++)
        ow_algebra_multiply(solver->algebra, ow_moments_group(moments, c, group),
                            ow_moments_group(moments, a, group),
                            ow_moments_group(moments, squares, group), OW_MULTIPLY_SET);
    return ow_fit_tick(solver->fit, error);
}

/* Sets `inverse` to that of the Hessian plus `penalty` on its diagonal. */
static bool invert_hessian(const Solver *solver, OwMatrix inverse, OwError **error)
{
    const OwMoments *moments = solver->moments;
    memcpy(inverse.data, moments->hessian.data, inverse.rows * inverse.columns * sizeof(float));
    for (size_t r = 0; r < inverse.rows; r++)
        inverse.data[r * inverse.columns + r % inverse.columns] += penalty;
    for (size_t group = 0; group < moments->groups; group++) {
        if (!ow_algebra_invert(solver->algebra, ow_moments_group(moments, inverse, group), error))
            return false;
    }
    return true;
}

/* Fast at first, while there is much to spare. */
static int64_t quota_of_round(int64_t quota, int round)
{
    const double left = MAX(1 - (double)round / GROWING_ROUNDS, 0);
    return quota - (int64_t)((double)quota * left * left * left);
}

static bool choose_zeros(const Solver *solver, OwError **error)
{
    const OwFit *fit = solver->fit;
    const float *weight = solver->moments->weight.data, *pull = solver->moments->pull.data;
    OwMatrix inverse = solver->moments->hessian;
    g_autofree float *room = inverse.data =
        ow_try_alloc(inverse.rows * inverse.columns, sizeof(float), error);
    if (!room || !invert_hessian(solver, inverse, error))
        return false;
    /* `dual` adds up what the pattern has taken from the dense fits. */
    float *sparse = solver->sparse, *dual = solver->work[0], *force = solver->work[1];
    float *dense = solver->work[2];
    memcpy(sparse, weight, solver->count * sizeof *sparse);
    memset(dual, 0, solver->count * sizeof *dual);
    for (int round = 1; round <= ROUNDS; round++) {
        for (size_t i = 0; i < solver->count; i++)
            force[i] = pull[i] + penalty * (sparse[i] - dual[i] - weight[i]);
        if (!multiply(solver, dense, force, inverse, error))
            return false;
        for (size_t i = 0; i < solver->count; i++) {
            dual[i] += weight[i] + dense[i];
            dense[i] = weight[i] == 0 ? 0 : dual[i];
        }
        if (!ow_pattern_choose(fit->pattern, fit->weight, dense, quota_of_round(fit->quota, round),
                               solver->kept, error))
            return false;
        for (size_t i = 0; i < solver->count; i++) {
            sparse[i] = dense[i] * (float)solver->kept[i];
            dual[i] -= sparse[i];
        }
    }
    for (size_t i = 0; i < solver->count; i++)
        solver->kept[i] &= weight[i] != 0;
    return true;
}

static double dot(const float *a, const float *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)a[i] * (double)b[i];
    return sum;
}

/* One step for the row that starts at `first`, where `curved` is the direction times the Hessian.
 * False if the row is as near its solution as floats get. */
static bool step_row(const Solver *solver, size_t first)
{
    const size_t size = solver->moments->weight.columns;
    float *sparse = solver->sparse + first, *residual = solver->work[0] + first;
    float *direction = solver->work[1] + first;
    const float *curved = solver->work[2] + first;
    const double before = dot(residual, residual, size), curvature = dot(direction, curved, size);
    if (before <= 1e-14 * dot(sparse, sparse, size) || curvature <= 0)
        return false;
    const float length = (float)(before / curvature);
    for (size_t i = 0; i < size; i++) {
        sparse[i] += length * direction[i];
        residual[i] -= length * curved[i] * (float)solver->kept[first + i];
    }
    const float memory = (float)(dot(residual, residual, size) / before);
    for (size_t i = 0; i < size; i++)
        direction[i] = residual[i] + memory * direction[i];
    return true;
}

static bool fit_remaining(const Solver *solver, OwError **error)
{
    const OwMoments *moments = solver->moments;
    const size_t columns = moments->weight.columns;
    float *residual = solver->work[0], *direction = solver->work[1], *curved = solver->work[2];
    for (size_t i = 0; i < solver->count; i++)
        direction[i] = solver->sparse[i] - moments->weight.data[i];
    if (!multiply(solver, curved, direction, moments->hessian, error))
        return false;
    for (size_t i = 0; i < solver->count; i++)
        direction[i] = residual[i] = (moments->pull.data[i] - curved[i]) * (float)solver->kept[i];

    bool moved = true;
    const double affordable = STEP_BUDGET / ((double)solver->count * (double)columns);
    for (int steps = (int)CLAMP(affordable, MIN_STEPS, MAX_STEPS); steps > 0 && moved; steps--) {
        if (!multiply(solver, curved, direction, moments->hessian, error))
            return false;
        moved = false;
        for (size_t first = 0; first < solver->count; first += columns)
            moved |= step_row(solver, first);
    }
    return true;
}

OwTensor *ow_fit_weight(const OwFit *fit, OwMoments *moments, OwAlgebra *algebra, OwError **error)
{
    const size_t columns = moments->weight.columns, count = moments->weight.rows * columns;
    g_autofree float *room = ow_try_alloc(4 * count + moments->hessian.rows, sizeof *room, error);
    g_autofree bool *kept = room ? ow_try_alloc0(count, sizeof *kept, error) : NULL;
    if (!kept)
        return NULL;
    const Solver solver = {
        .fit = fit,
        .moments = moments,
        .algebra = algebra,
        .count = count,
        .scales = room + 4 * count,
        .sparse = room,
        .work = {room + count, room + 2 * count, room + 3 * count},
        .kept = kept,
    };
    scale_problem(&solver);
    if (!choose_zeros(&solver, error) || !fit_remaining(&solver, error))
        return NULL;
    for (size_t r = 0; r < moments->weight.rows; r++) {
        const float *scales = scales_of_row(&solver, r);
        for (size_t c = 0; c < columns; c++)
            solver.sparse[r * columns + c] /= scales[c];
    }
    return ow_weight_write(fit->weight, kept, solver.sparse, error);
}
