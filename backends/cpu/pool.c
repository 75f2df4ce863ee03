/* MaxPool and AveragePool over one or two axes. */
#include "backends/cpu/footprint.h"
#include "backends/cpu/work.h"

#include <math.h>

/* A window of more taps is likely to lie mostly in the padding, which the tables would store. */
enum { MOST_TAPS = 4096 };

static bool supports(const OwNodeInfo *node)
{
    size_t rank = 0;
    const int64_t *kernel = ow_attrs_get_ints(&node->attrs, "kernel_shape", &rank);
    double taps = 1;
    for (size_t i = 0; i < rank; i++)
        taps *= (double)kernel[i];
    return node->n_outputs == 1 && ow_cpu_takes_floats(node) && rank <= 2 && taps <= MOST_TAPS;
}

/* Adds 1 to each position for each tap that counts there. */
static void count_taps(const OwWindowAxis *axis, bool with_padding, float *counts)
{
    memset(counts, 0, (size_t)axis->positions * sizeof *counts);
    for (int64_t tap = 0, first, end; tap < axis->kernel; tap++) {
        ow_window_find_span(axis, tap, with_padding ? -axis->pad_begin : 0,
                            axis->size + (with_padding ? axis->pad_end : 0), &first, &end);
        for (int64_t position = first; position < end; position++)
            counts[position]++;
    }
}

static const float *find_divisors(const OwFootprint *f, OwCall *call)
{
    const size_t height = (size_t)f->down.axis.positions, width = (size_t)f->across.axis.positions;
    float *divisors = call->alloc_scratch(call, f->pixels + height + width, sizeof *divisors);
    if (!divisors)
        return NULL;
    const bool with_padding = ow_attrs_get_int(&call->node->attrs, "count_include_pad");
    float *down = divisors + f->pixels, *across = down + height;
    count_taps(&f->down.axis, with_padding, down);
    count_taps(&f->across.axis, with_padding, across);
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++)
            divisors[y * width + x] = MAX(down[y] * across[x], 1); /* Padding alone gives 0. */
    return divisors;
}

static bool plan(const OwCpuNode *self, const OwCall *call, OwPlan *result)
{
    (void)self, (void)call;
    result->kernel = "pool";
    return true;
}

static bool run(const OwCpuNode *self, OwCall *call)
{
    OwFootprint footprint;
    if (!ow_footprint_init(&footprint, self->isa, call, NULL))
        return false;
    OwChannelWindows windows = {
        .slide = *(const OwSlide *)self->data,
        .taps = &footprint.taps,
        .x = call->inputs[0]->data,
        .channels = (size_t)call->inputs[0]->type.dims[1],
        .multiplier = 1,
        .finish = {call->outputs[0].data, NULL, footprint.pixels, NULL, -INFINITY, INFINITY, NULL},
    };
    if (windows.slide == OW_SLIDE_AVERAGE) {
        windows.factors = find_divisors(&footprint, call);
        if (!windows.factors)
            return false;
    }
    return ow_footprint_slide(&footprint, call, &windows, OW_ACTIVATION_NONE);
}

const OwCpuKernel ow_cpu_pool_kernels[] = {
    {"MaxPool", &(const OwSlide){OW_SLIDE_MAX}, supports, .plan = plan, .run = run},
    {"AveragePool", &(const OwSlide){OW_SLIDE_AVERAGE}, supports, .plan = plan, .run = run},
    {0},
};
