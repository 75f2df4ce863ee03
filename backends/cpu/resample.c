/* cpu.Resample(x, rows, columns): Resize of the last two axes of an image, linear or nearest. The
 * two f64 vectors say where each row and column of the result lies in `x`, between two pixels or on
 * one. The rule that emits it gets them from Resize itself, so no convention is repeated here. */
#include "backends/cpu/image.h"
#include "backends/cpu/work.h"

#include <math.h>

enum { X, ROWS, COLUMNS };

typedef struct Job {
    const OwImageKernels *kernels;
    const OwBlend *down, *across;
    const float *x;
    float *y;
    size_t input_width, input_pixels, height, width;
    float *lines; /* For each thread, two rows of the input at the width of the result. */
} Job;

bool ow_cpu_infer_resample(const OwNodeInfo *node, OwType *outputs, OwFault *fault)
{
    const OwType *x = ow_cpu_input_type(node, X);
    if (!ow_cpu_is_plain(x, OW_F32) || x->rank != 4)
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "needs f32 images of two axes");
    *outputs = *x;
    for (size_t i = ROWS; i <= COLUMNS; i++) {
        const OwType *places = ow_cpu_input_type(node, i);
        if (!ow_cpu_is_plain(places, OW_F64) || places->rank != 1)
            return ow_cpu_fail(fault, OW_ERROR_MODEL, "needs two f64 vectors of places");
        outputs->dims[1 + i] = places->dims[0];
    }
    return true;
}

static const OwBlend *find_blends(OwCall *call, const OwView *places, int64_t size)
{
    if (size == 0) {
        ow_cpu_set_fault(call->fault, OW_ERROR_RUN, "cannot enlarge an empty image");
        return NULL;
    }
    OwBlend *blends = call->alloc_scratch(call, (size_t)places->count, sizeof *blends);
    for (int64_t i = 0; blends && i < places->count; i++) {
        const double place = fmin(fmax(((const double *)places->data)[i], 0), (double)(size - 1));
        const size_t first = (size_t)place;
        blends[i] = (OwBlend){first, (float)(place - (double)first)};
    }
    return blends;
}

/* The range is of rows of the result, through all channels. */
static void resample_rows(void *context, size_t begin, size_t end, size_t thread)
{
    const Job *job = context;
    float *lines = job->lines + thread * 2 * job->width;
    const float *held[2] = {NULL, NULL};
    for (size_t at = begin; at < end; at++) {
        const OwBlend blend = job->down[at % job->height];
        const float *plane = job->x + at / job->height * job->input_pixels;
        /* Even rows go to one line and odd ones to the other, where the next blend finds them. */
        for (size_t row = blend.first; row <= blend.first + (blend.share != 0); row++) {
            const float *source = plane + row * job->input_width;
            if (held[row % 2] != source)
                job->kernels->stretch(held[row % 2] = source, job->across,
                                      lines + row % 2 * job->width, job->width);
        }
        job->kernels->blend(lines + blend.first % 2 * job->width,
                            lines + (blend.first + 1) % 2 * job->width, blend.share,
                            job->y + at * job->width, job->width);
    }
}

static bool run(const OwCpuNode *self, OwCall *call)
{
    const OwType *x = &call->inputs[X]->type, *y = &call->outputs[0].type;
    Job job = {
        .kernels = OW_ISA_SELECT(ow_image_kernels, self->isa),
        .down = find_blends(call, call->inputs[ROWS], x->dims[2]),
        .across = find_blends(call, call->inputs[COLUMNS], x->dims[3]),
        .x = call->inputs[X]->data,
        .y = call->outputs[0].data,
        .input_width = (size_t)x->dims[3],
        .input_pixels = ow_cpu_count_axes(x, 2, 4),
        .height = (size_t)y->dims[2],
        .width = (size_t)y->dims[3],
        .lines = call->alloc_scratch(call, (size_t)y->dims[3], 2 * call->threads * sizeof(float)),
    };
    return job.down && job.across && job.lines &&
           ow_cpu_split(call, ow_cpu_count_axes(y, 0, 3), 4 * job.width, resample_rows, &job);
}

const OwCpuKernel ow_cpu_resample_kernels[] = {
    {.op = "cpu.Resample", .run = run},
    {0},
};
