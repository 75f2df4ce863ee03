/* Times each kernel for constant weights over tokens, sizes and shares of zeros, beside the one
 * that the cpu backend picks. The costs in backends/cpu/weights.c are fitted to this.
 *
 *     sweep [INPUTS OUTPUTS]... > sweep.csv
 *
 * Prints a row for each point, and at the end how far the worst choice is from the best. */
#include "backends/cpu/panels.h"
#include "backends/cpu/weights.h"
#include "ir/sparse.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

enum { ROUNDS = 7, MOST_TOKENS = 512, LARGEST_SIZE = 16384 };

static const size_t token_counts[] = {1, 2, 3, 8, 16, 17, 32, 49, 64, 128, 197, MOST_TOKENS};
static const double zero_shares[] = {0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99};

typedef struct Sweep {
    OwIsa isa;
    size_t inputs, outputs;
    float *x, *y;
    double worst;
} Sweep;

/* Zeros come in runs of `run` outputs. */
static OwTensor *new_weight(const Sweep *sweep, double zeros, size_t run)
{
    const OwDim dims[] = {(OwDim)sweep->inputs, (OwDim)sweep->outputs};
    const OwType type = ow_type_dense(OW_F32, 2, dims);
    g_autoptr(OwTensor) dense = ow_tensor_new(&type, 0, NULL, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    float *values = dense->view.data;
    for (size_t i = 0; i < sweep->inputs * sweep->outputs; i++)
        values[i] = i % run ? values[i - 1] : g_rand_double(random) < zeros ? 0 : 0.5F;
    return ow_tensor_convert(dense, OW_CSR, NULL, NULL);
}

static double microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static double time_product(const Sweep *sweep, const OwPacked *packed, size_t tokens)
{
    const double start = microseconds();
    for (size_t first = 0; first < tokens; first += packed->width) {
        const OwProduct product = {.x = sweep->x + first * sweep->inputs,
                                   .tokens = MIN(packed->width, tokens - first),
                                   .y = sweep->y + first * sweep->outputs,
                                   .y_stride = packed->width};
        for (size_t strip = 0; strip < packed->n_strips; strip++)
            ow_packed_multiply(packed, &product, (OwRange){strip, strip + 1});
    }
    return microseconds() - start;
}

/* The kernels take turns, so that a busy moment hits them alike. */
static void measure(Sweep *sweep, OwPacked *const forms[OW_N_PACKINGS], const OwPacked *chosen,
                    size_t tokens)
{
    double times[OW_N_PACKINGS] = {0}, best = HUGE_VAL;
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < OW_N_PACKINGS; i++) {
            const double time = forms[i] ? time_product(sweep, forms[i], tokens) : HUGE_VAL;
            times[i] = round ? fmin(times[i], time) : time;
            best = fmin(best, time);
        }
    const double loss = times[chosen->packing] / best;
    sweep->worst = fmax(sweep->worst, loss);
    printf("%zu,%.2f,%.2f,%.2f,%.2f,%s,%.3f\n", tokens, times[0], times[1], times[2], times[3],
           ow_packed_get_name(chosen), loss);
}

static bool sweep_tokens(Sweep *sweep, double zeros, size_t run)
{
    g_autoptr(OwTensor) matrix = new_weight(sweep, zeros, run);
    OwWeights *weights = ow_weights_new(&matrix->view, false, sweep->isa);
    OwPacked *forms[OW_N_PACKINGS] = {NULL};
    bool packed = true;
    for (size_t t = 0; packed && t < G_N_ELEMENTS(token_counts); t++) {
        const size_t width = ow_panel_width(sweep->isa, token_counts[t]);
        const OwPacked *chosen = ow_weights_pack(weights, width, &(OwFault){0});
        for (int i = 0; i < OW_N_PACKINGS; i++) {
            if (forms[i] && forms[i]->width == width)
                continue;
            g_clear_pointer(&forms[i], ow_packed_free);
            if (!ow_weights_can_pack_as(weights, width, (OwPacking)i))
                continue;
            forms[i] = ow_weights_pack_as(weights, width, (OwPacking)i, NULL);
            packed &= forms[i] != NULL;
        }
        packed &= chosen != NULL;
        if (packed) {
            printf("%zu,%zu,%.2f,%zu,", sweep->inputs, sweep->outputs, zeros, run);
            measure(sweep, forms, chosen, token_counts[t]);
        }
    }
    for (int i = 0; i < OW_N_PACKINGS; i++)
        ow_packed_free(forms[i]);
    ow_weights_free(weights);
    return packed;
}

static float *new_panels(size_t features)
{
    float *panels = g_aligned_alloc(features * MOST_TOKENS, sizeof(float), OW_BUFFER_ALIGNMENT);
    for (size_t i = 0; i < features * MOST_TOKENS; i++)
        panels[i] = 1;
    return panels;
}

static bool sweep_size(Sweep *sweep, const char *inputs, const char *outputs, GError **error)
{
    guint64 k, n;
    if (!g_ascii_string_to_unsigned(inputs, 10, 1, LARGEST_SIZE, &k, error) ||
        !g_ascii_string_to_unsigned(outputs, 10, 1, LARGEST_SIZE, &n, error))
        return false;
    *sweep = (Sweep){sweep->isa, k, n, new_panels(k), new_panels(n), sweep->worst};
    bool done = true;
    for (size_t z = 0; done && z < G_N_ELEMENTS(zero_shares); z++)
        done = sweep_tokens(sweep, zero_shares[z], 1) &&
               (n % 4 != 0 || sweep_tokens(sweep, zero_shares[z], 4));
    g_aligned_free(sweep->x);
    g_aligned_free(sweep->y);
    return done || ow_fail(error, OW_ERROR_LIMIT, "out of memory");
}

int main(int argc, char **argv)
{
    static const char *const defaults[] = {"384",  "384", "768", "3072",
                                           "3072", "768", "333", "1001"};
    const char *const *sizes = argc > 1 ? (const char *const *)argv + 1 : defaults;
    const size_t count = argc > 1 ? (size_t)argc - 1 : G_N_ELEMENTS(defaults);
    if (count % 2) {
        fputs("usage: sweep [INPUTS OUTPUTS]...\n", stderr);
        return 2;
    }
    g_autoptr(GError) error = NULL;
    Sweep sweep = {0};
    bool done = ow_isa_choose(&sweep.isa, &error);
    puts("inputs,outputs,zeros,run,tokens,dense_us,sparse_us,blocks_us,windows_us,chosen,loss");
    for (size_t i = 0; done && i < count; i += 2)
        done = sweep_size(&sweep, sizes[i], sizes[i + 1], &error);
    if (!done) {
        fprintf(stderr, "sweep: %s\n", error->message);
        return 1;
    }
    fprintf(stderr, "%s: the worst choice takes %.2f times as long as the best\n",
            ow_isa_name(sweep.isa), sweep.worst);
    return 0;
}
