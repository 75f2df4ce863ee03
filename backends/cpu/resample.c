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
    const OwBlendVector *vectors; /* `across` again, or NULL if it skips too many pixels. */
    size_t lanes, n_vectors;
    const float *x, *x_end;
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

static bool group_blends(const Job *job, OwBlendVector *vectors)
{
    for (size_t i = 0; i < job->n_vectors * job->lanes; i++) {
        const OwBlend blend = job->across[MIN(i, job->width - 1)];
        OwBlendVector *vector = &vectors[i / job->lanes];
        const size_t lane = i % job->lanes;
        vector->first = lane == 0 ? blend.first : vector->first;
        if (blend.first < vector->first || blend.first + 1 >= vector->first + 2 * job->lanes)
            return false;
        vector->picks[lane] = (uint8_t)(blend.first - vector->first);
        vector->next_picks[lane] = (uint8_t)(vector->picks[lane] + (blend.share != 0));
        vector->shares[lane] = blend.share;
    }
    return true;
}

/* Vectors read beyond the row, which they may not at the end of the tensor. */
static void stretch(const Job *job, const float *row, float *line)
{
    if (job->vectors && (size_t)(job->x_end - row) >= job->input_width + 2 * job->lanes)
        job->kernels->stretch_vectors(row, job->vectors, line, job->n_vectors);
    else
        job->kernels->stretch(row, job->across, line, job->width);
}

/* The range is of rows of the result, through all channels. */
static void resample_rows(void *context, size_t begin, size_t end, size_t thread)
{
    const Job *job = context;
    const size_t pitch = job->n_vectors * job->lanes;
    float *lines = job->lines + thread * 2 * pitch;
    const float *held[2] = {NULL, NULL}, *plane = job->x + begin / job->height * job->input_pixels;
    for (size_t at = begin, down = begin % job->height; at < end; at++) {
        const OwBlend blend = job->down[down];
        /* Even rows go to one line and odd ones to the other, where the next blend finds them. */
        for (size_t row = blend.first; row <= blend.first + (blend.share != 0); row++) {
            const float *source = plane + row * job->input_width;
            if (held[row % 2] != source)
                stretch(job, held[row % 2] = source, lines + row % 2 * pitch);
        }
        job->kernels->blend(lines + blend.first % 2 * pitch, lines + (blend.first + 1) % 2 * pitch,
                            blend.share, job->y + at * job->width, job->width);
        if (++down == job->height) {
            down = 0;
            plane += job->input_pixels;
        }
    }
}

static bool run(const OwCpuNode *self, OwCall *call)
{
    const OwType *x = &call->inputs[X]->type, *y = &call->outputs[0].type;
    const size_t lanes = ow_isa_lanes(self->isa), n_vectors = ow_parts((size_t)y->dims[3], lanes);
    Job job = {
        .kernels = OW_ISA_SELECT(ow_image_kernels, self->isa),
        .down = find_blends(call, call->inputs[ROWS], x->dims[2]),
        .across = find_blends(call, call->inputs[COLUMNS], x->dims[3]),
        .lanes = lanes,
        .n_vectors = n_vectors,
        .x = call->inputs[X]->data,
        .x_end = (const float *)call->inputs[X]->data + call->inputs[X]->count,
        .y = call->outputs[0].data,
        .input_width = (size_t)x->dims[3],
        .input_pixels = ow_cpu_count_axes(x, 2, 4),
        .height = (size_t)y->dims[2],
        .width = (size_t)y->dims[3],
        .lines = call->alloc_scratch(call, n_vectors * lanes, 2 * call->threads * sizeof(float)),
    };
    OwBlendVector *vectors = call->alloc_scratch(call, n_vectors, sizeof *vectors);
    if (!job.down || !job.across || !job.lines || !vectors)
        return false;
    job.vectors = group_blends(&job, vectors) ? vectors : NULL;
    return ow_cpu_split(call, ow_cpu_count_axes(y, 0, 3), 4 * job.width, resample_rows, &job);
}

const OwCpuKernel ow_cpu_resample_kernels[] = {
    {.op = "cpu.Resample", .run = run},
    {0},
};
