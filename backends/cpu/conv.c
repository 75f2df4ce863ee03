/* Conv and sparse.Conv over one or two axes, and cpu.Conv(x, w, bias?, addend?), which is either of
 * them, then `addend`, then a clamp to `low` and `high`, and then `activation`. In a quantised
 * model, `x` is first rounded to `grid`, and the convolution scaled by the tensor `factors`.
 *
 * Images stay row-major. A task gathers the patches of a few vectors of pixels into a panel, one
 * cache-sized block at a time, and multiplies that as a linear layer would. Convolutions in which
 * each group has one input channel slide over it instead. */
#include "backends/cpu/filters.h"
#include "backends/cpu/footprint.h"
#include "backends/cpu/gemm.h"
#include "backends/cpu/quantize.h"
#include "backends/cpu/work.h"

#include <math.h>

enum { X, W, BIAS, ADDEND };
/* A task's sums stay in the L2 cache. The other two are for weights that are not constant. */
enum { MOST_TASK_ROWS = 512, STRIP_ROWS = 96, BLOCK_COLUMNS = 128 };
/* In floats: a page, and a result that stays in the L2 cache beside the operands. */
enum { PAGE = 1024, NEAR = 1 << 16 };

typedef struct Job {
    OwIsa isa;
    OwFootprint footprint;
    const OwFilters *filters; /* NULL unless the weight is a constant. */
    const float *x, *w;
    OwFinish finish;
    OwActivation activation;
    size_t groups, channels, rows, columns; /* The last three are those of one group. */
    size_t width, n_panels;
    size_t task_rows;
    size_t block_floats, thread_floats;
    float *room; /* For each thread, a block of patches and then the sums. */
    float *planes;
    const OwGrid *grid; /* Or NULL. */
    void *rounded;      /* `x` on that grid, as floats or as codes. */
    bool in_codes;
} Job;

/* The type that Conv would have for the weight; of unknown rank if there is none. */
static OwType get_filter_type(const OwNodeInfo *node, const OwType *w)
{
    if (!ow_type_is_sparse(w))
        return *w;
    const OwType none = ow_type_dense(OW_F32, OW_RANK_UNKNOWN, NULL);
    size_t rank = 0;
    const int64_t *kernel = ow_attrs_get_ints(&node->attrs, "kernel_shape", &rank);
    if (w->rank != 2 || rank < 1 || rank > 2 || !ow_type_is_static(w))
        return none;
    OwType filter = ow_type_dense(OW_F32, 2 + (int)rank, w->dims);
    for (size_t i = 0; i < rank; i++) {
        if (kernel[i] < 1 || filter.dims[1] % kernel[i] != 0)
            return none;
        filter.dims[1] /= filter.dims[2 + i] = kernel[i];
    }
    return filter;
}

static bool supports(const OwNodeInfo *node)
{
    const OwType *x = ow_cpu_input_type(node, X), *w = ow_cpu_input_type(node, W);
    if (!ow_cpu_is_plain(x, OW_F32) || !w || x->rank < 3 || x->rank > 4)
        return false;
    return (ow_cpu_is_plain(w, OW_F32) ||
            (ow_type_is_sparse(w) && w->fill == 0 && node->inputs[W].constant)) &&
           get_filter_type(node, w).rank == x->rank;
}

static bool may_be(const OwType *optional, const OwType *wanted)
{
    return !optional || (ow_cpu_is_plain(optional, OW_F32) && ow_types_agree(optional, wanted));
}

/* Only one group of constant filters, which are multiplied, can be quantised. */
static bool fits_quantization(const OwNodeInfo *node, const OwType *filter)
{
    const OwTensor *factors = ow_attrs_get_tensor(&node->attrs, "factors");
    if (!factors)
        return !ow_attrs_find(&node->attrs, "grid");
    return factors->view.type.dtype == OW_F32 && factors->view.count == filter->dims[0] &&
           node->inputs[W].constant && ow_type_count(filter) > 0 && filter->dims[0] >= 4 &&
           ow_attrs_get_int(&node->attrs, "group") == 1;
}

bool ow_cpu_infer_conv(const OwNodeInfo *node, OwType *outputs, OwFault *fault)
{
    if (!supports(node))
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "needs f32 images of one or two axes");
    OwFact facts[3];
    const OwType filter = get_filter_type(node, node->inputs[W].type);
    ow_fact_init(&facts[X], node->inputs[X].type);
    ow_fact_init(&facts[W], &filter);
    const OwFact *const operands[] = {&facts[X], &facts[W]};
    const OwInfer infer = {&ow_op_table[OW_OP_CONV], &node->attrs, NULL, 2, 1, operands, &facts[2]};
    g_autoptr(GError) error = NULL;
    if (!ow_infer(&infer, &error))
        return ow_cpu_fail(fault, (OwErrorCode)error->code, "%s", error->message);

    *outputs = facts[2].type;
    const OwType bias = ow_type_dense(OW_F32, 1, filter.dims);
    if (!may_be(ow_cpu_input_type(node, BIAS), &bias) ||
        !may_be(ow_cpu_input_type(node, ADDEND), outputs))
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "the bias or the addend does not fit the result");
    if (!fits_quantization(node, &filter))
        return ow_cpu_fail(fault, OW_ERROR_MODEL, "the factors do not fit the filters");
    return ow_epilogue_check(node, BIAS, filter.dims[0], fault);
}

/* Multiplying pays where a channel has many filters. */
static bool slides(const OwType *filter, int64_t groups)
{
    return filter->dims[1] == 1 && filter->dims[0] / groups < 4;
}

static void release(void *state)
{
    ow_filters_free(*(OwFilters **)state);
    g_free(state);
}

/* The state is a place for the filters of a constant weight, which the first plan fills. */
static bool prepare(OwCpuNode *self, const OwNodeInfo *node, OwFault *fault)
{
    (void)fault;
    const OwView *w = node->inputs[W].constant;
    if (w && ow_type_count(&w->type) != 0)
        self->state = g_new0(OwFilters *, 1);
    return true;
}

static size_t choose_width(const OwCpuNode *self, const OwType *y)
{
    const size_t pixels = ow_cpu_count_axes(y, 2, y->rank), lanes = ow_isa_lanes(self->isa);
    if (!self->state)
        return OW_ISA_SELECT(ow_gemm_kernels, self->isa)->strip;
    return pixels == 1 ? 1 : pixels <= lanes ? lanes : pixels <= 2 * lanes ? 2 * lanes : 4 * lanes;
}

static bool plan(const OwCpuNode *self, const OwCall *call, OwPlan *result)
{
    const int64_t groups = ow_attrs_get_int(&call->node->attrs, "group");
    const OwType filter = get_filter_type(call->node, &call->inputs[W]->type);
    const bool sliding = slides(&filter, groups);
    result->kernel = sliding ? "depthwise" : "gemm";
    OwFilters **filters = self->state;
    if (!filters)
        return true;
    if (!*filters)
        *filters = ow_filters_new(call->node->inputs[W].constant, sliding ? 0 : (size_t)groups,
                                  self->isa, call->fault);
    result->data = *filters;
    if (*filters && ow_attrs_find(&call->node->attrs, "grid") &&
        call->inputs[W]->type.dtype == OW_I8)
        ow_weights_expect_codes(ow_filters_get_group(*filters, 0));
    for (size_t g = 0; *filters && !sliding && g < (size_t)groups; g++) {
        const OwPacked *packed =
            ow_weights_pack(ow_filters_get_group(*filters, g),
                            choose_width(self, &call->outputs[0].type), call->fault);
        if (!packed)
            return false;
        result->kernel = ow_packed_get_name(packed);
    }
    return *filters != NULL;
}

/* One task's part of the result: some filters of one group, and some pixels of one image. */
typedef struct Tile {
    size_t group, first_row, rows;
    OwPatches patches;
    const uint8_t *codes; /* If not NULL, what is read in place of the patches' `x`. */
    float *sums;
    OwFinish finish; /* From its first row and pixel on. */
} Tile;

static void store_sums(const Job *job, const Tile *tile)
{
    const size_t pixels = tile->patches.pixels;
    job->footprint.kernels->finish(&tile->finish, tile->sums, job->width, tile->rows, pixels);
    if (job->activation)
        ow_activate_rows(job->isa, job->activation, tile->finish.y, tile->finish.y, tile->rows,
                         pixels, tile->finish.stride);
}

/* A product writes whole vectors. With several blocks it comes back to them, which is slow where
 * all rows fall into the same few sets of the cache. */
static bool can_write_in_place(const Job *job, const OwPacked *packed)
{
    const size_t pixels = job->footprint.pixels;
    return pixels == 1 ||
           (pixels % ow_isa_lanes(job->isa) == 0 && (packed->n_blocks == 1 || pixels % PAGE != 0));
}

static void multiply_packed(const Job *job, Tile *tile)
{
    const OwPacked *packed =
        ow_weights_get(ow_filters_get_group(job->filters, tile->group), job->width);
    const OwRange strips = {tile->first_row / packed->strip_rows,
                            ow_parts(tile->first_row + tile->rows, packed->strip_rows)};
    const OwFinish *finish = &tile->finish;
    const bool in_place = can_write_in_place(job, packed);
    OwProduct product = {.x = tile->patches.panel,
                         .tokens = tile->patches.pixels,
                         .y = in_place ? finish->y : tile->sums,
                         .y_stride = in_place ? finish->stride : job->width,
                         .first_row = tile->first_row,
                         .zero_code = tile->codes ? (int32_t)-job->grid->low : 0};
    if (in_place) {
        product.addend = finish->addend;
        product.prefetches = job->rows * finish->stride > NEAR;
        const float *bias = finish->bias ? finish->bias - tile->first_row : NULL;
        product.factors = job->finish.factors;
        product.offsets = product.factors ? bias : NULL;
        product.bias = product.factors ? NULL : bias;
        product.clamps = true;
        product.low = finish->low;
        product.high = finish->high;
        product.activation = job->activation;
    }
    for (size_t block = 0; block < packed->n_blocks; block++) {
        tile->patches.first_row = block * packed->block_columns;
        tile->patches.rows = MIN(packed->block_columns, job->columns - tile->patches.first_row);
        if (tile->codes)
            OW_ISA_SELECT(ow_byte_kernels, job->isa)
                ->gather(&tile->patches, tile->codes, (uint8_t)product.zero_code);
        else
            job->footprint.kernels->gather(&tile->patches);
        ow_packed_multiply_block(packed, &product, strips, block);
    }
    if (!in_place)
        store_sums(job, tile);
}

static void multiply_unpacked(const Job *job, Tile *tile)
{
    OwGemmBlock block = {.m = tile->rows,
                         .n = tile->patches.pixels,
                         .a_stride = job->columns,
                         .a_step = 1,
                         .b = tile->patches.panel,
                         .b_stride = job->width,
                         .c = tile->sums,
                         .c_stride = job->width,
                         .floor = -INFINITY};
    for (size_t k = 0; k == 0 || k < job->columns; k += BLOCK_COLUMNS) {
        tile->patches.first_row = k;
        tile->patches.rows = block.k = MIN(BLOCK_COLUMNS, job->columns - k);
        if (block.k)
            job->footprint.kernels->gather(&tile->patches);
        block.a = job->w + (tile->group * job->rows + tile->first_row) * job->columns + k;
        block.accumulate = k > 0;
        OW_ISA_SELECT(ow_gemm_kernels, job->isa)->multiply(&block);
    }
    store_sums(job, tile);
}

/* `plane` counts the groups of all images. */
static OwFinish locate(const Job *job, const Tile *tile, size_t plane)
{
    const size_t at =
        (plane * job->rows + tile->first_row) * job->finish.stride + tile->patches.first_pixel;
    OwFinish finish = job->finish;
    finish.y += at;
    finish.addend = finish.addend ? finish.addend + at : NULL;
    finish.bias = finish.bias ? finish.bias + tile->group * job->rows + tile->first_row : NULL;
    finish.factors = finish.factors ? finish.factors + tile->first_row : NULL;
    return finish;
}

static void convolve_tiles(void *context, size_t begin, size_t end, size_t thread)
{
    const Job *job = context;
    const OwFootprint *f = &job->footprint;
    const size_t lanes = ow_isa_lanes(job->isa), vectors = ow_parts(f->pixels, lanes);
    const size_t bands = ow_parts(job->rows, job->task_rows);
    float *room = job->room + thread * job->thread_floats;
    for (size_t i = begin; i < end; i++) {
        const size_t panel = i / bands % job->n_panels, plane = i / bands / job->n_panels;
        /* The vectors are shared out evenly, since a narrow last panel would be slow. */
        const size_t first = panel * vectors / job->n_panels * lanes;
        const size_t last = MIN((panel + 1) * vectors / job->n_panels * lanes, f->pixels);
        const size_t start = plane * job->channels * f->taps.channel_stride;
        Tile tile = {
            .group = plane % job->groups,
            .first_row = i % bands * job->task_rows,
            .rows = MIN(job->task_rows, job->rows - i % bands * job->task_rows),
            .patches = {&f->taps, job->x + start, 0, 0, first, last - first, room, job->width},
            .codes = job->in_codes ? (const uint8_t *)job->rounded + start : NULL,
            .sums = room + job->block_floats,
        };
        tile.finish = locate(job, &tile, plane);
        (job->filters ? multiply_packed : multiply_unpacked)(job, &tile);
    }
}

static void deal_channels(void *context, size_t begin, size_t end, size_t thread)
{
    (void)thread;
    const Job *job = context;
    const OwFootprint *f = &job->footprint;
    for (size_t c = begin; c < end; c++)
        ow_footprint_deal(f, job->x + c * f->input_pixels, 1,
                          job->planes + c * f->taps.channel_stride);
}

static bool deal_input(Job *job, OwCall *call)
{
    const size_t channels = ow_cpu_count_axes(&call->inputs[X]->type, 0, 2);
    const size_t stride = job->footprint.taps.channel_stride;
    job->planes = call->alloc_scratch(call, stride, channels * sizeof(float));
    if (!job->planes || !ow_cpu_split(call, channels, 2 * stride, deal_channels, job))
        return false;
    job->x = job->planes;
    return true;
}

static void round_range(void *context, size_t begin, size_t end, size_t thread)
{
    (void)thread;
    const Job *job = context;
    const OwQuantizeKernels *kernels = OW_ISA_SELECT(ow_quantize_kernels, job->isa);
    if (job->in_codes)
        kernels->encode(job->grid, job->x + begin, (uint8_t *)job->rounded + begin, end - begin);
    else
        kernels->round(job->grid, job->x + begin, (float *)job->rounded + begin, end - begin);
}

/* Codes are gathered without masks, so they have a margin as wide as the taps reach. */
static bool round_input(Job *job, OwCall *call)
{
    const OwTaps *taps = &job->footprint.taps;
    const size_t count = ow_cpu_count_axes(&call->inputs[X]->type, 0, 2) * taps->channel_stride;
    job->in_codes = ow_weights_get(ow_filters_get_group(job->filters, 0), job->width)->packing ==
                    OW_PACKING_BYTES;
    size_t margin = 0;
    for (size_t tap = 0; job->in_codes && tap < taps->count; tap++)
        margin = MAX(margin, (size_t)ABS(taps->offsets[tap]));
    margin = ow_parts(margin, OW_BUFFER_ALIGNMENT) * OW_BUFFER_ALIGNMENT;
    char *room = call->alloc_scratch(call, count + 2 * margin + job->footprint.pixels,
                                     job->in_codes ? 1 : sizeof(float));
    if (!room)
        return false;
    job->rounded = room + margin;
    if (!ow_cpu_split(call, count, 2, round_range, job))
        return false;
    job->x = job->in_codes ? job->x : job->rounded;
    return true;
}

/* Splitting the filters repeats the gathering, so that is done only as far as threads need it. */
static void size_tasks(Job *job, size_t planes, size_t threads)
{
    size_t strip = STRIP_ROWS, columns = BLOCK_COLUMNS;
    for (size_t g = 0; job->filters && g < job->groups; g++) {
        const OwPacked *packed = ow_weights_get(ow_filters_get_group(job->filters, g), job->width);
        strip = packed->strip_rows;
        columns = MAX(columns, packed->block_columns);
    }
    job->n_panels = ow_parts(job->footprint.pixels, job->width);
    size_t strips = MIN(ow_parts(job->rows, strip), MAX(MOST_TASK_ROWS / strip, 1));
    while (strips > 1 &&
           planes * job->n_panels * ow_parts(job->rows, strips * strip) < 2 * threads - 1)
        strips--;
    job->task_rows = MAX(strips, 1) * strip;
    /* Each part is aligned, and has room for a whole vector after its last float. */
    const size_t unit = OW_BUFFER_ALIGNMENT / sizeof(float);
    job->block_floats = (columns * job->width / unit + 2) * unit;
    job->thread_floats = job->block_floats + (job->task_rows * job->width / unit + 2) * unit;
}

static bool convolve(Job *job, OwCall *call)
{
    if ((job->footprint.dealt && !deal_input(job, call)) || (job->grid && !round_input(job, call)))
        return false;
    const size_t planes = (size_t)call->outputs[0].type.dims[0] * job->groups;
    size_tasks(job, planes, call->threads);
    job->room = call->alloc_scratch(call, call->threads * job->thread_floats, sizeof(float));
    const size_t tiles = planes * job->n_panels * ow_parts(job->rows, job->task_rows);
    const size_t cost = MIN(job->task_rows, job->rows) * (job->columns / 8 + 2) * job->width;
    return job->room && ow_cpu_split(call, tiles, cost, convolve_tiles, job);
}

static float get_bound(const OwCall *call, const char *name, float absent)
{
    const OwAttrs *attrs = &call->node->attrs;
    return ow_attrs_find(attrs, name) ? (float)ow_attrs_get_float(attrs, name) : absent;
}

static bool run(const OwCpuNode *self, OwCall *call)
{
    const OwAttrs *attrs = &call->node->attrs;
    const OwType filter = get_filter_type(call->node, &call->inputs[W]->type);
    const OwTensor *factors = ow_attrs_get_tensor(attrs, "factors");
    OwGrid grid;
    Job job = {
        .isa = self->isa,
        .filters = call->plan->data,
        .x = call->inputs[X]->data,
        .w = call->inputs[W]->data,
        .finish = {call->outputs[0].data, ow_cpu_input_data(call, ADDEND), 0,
                   ow_cpu_input_data(call, BIAS), get_bound(call, "low", -INFINITY),
                   get_bound(call, "high", INFINITY), factors ? factors->view.data : NULL},
        .grid = ow_grid_find(attrs, "grid", &grid),
        .activation = (OwActivation)ow_attrs_get_int(attrs, "activation"),
        .groups = (size_t)ow_attrs_get_int(attrs, "group"),
        .channels = (size_t)filter.dims[1],
        .columns = ow_cpu_count_axes(&filter, 1, filter.rank),
        .width = choose_width(self, &call->outputs[0].type),
    };
    if (!ow_footprint_init(&job.footprint, self->isa, call, &filter))
        return false;
    job.rows = (size_t)filter.dims[0] / job.groups;
    job.finish.stride = job.footprint.pixels;
    if (!slides(&filter, (int64_t)job.groups))
        return convolve(&job, call);

    const OwChannelWindows windows = {OW_SLIDE_WEIGHTED,
                                      &job.footprint.taps,
                                      job.x,
                                      job.groups,
                                      job.rows,
                                      job.filters ? ow_filters_get_dense(job.filters) : job.w,
                                      job.finish};
    return ow_footprint_slide(&job.footprint, call, &windows, job.activation);
}

const OwCpuKernel ow_cpu_conv_kernels[] = {
    {"Conv", NULL, supports, prepare, release, plan, run},
    {"sparse.Conv", NULL, supports, prepare, release, plan, run},
    {"cpu.Conv", NULL, supports, prepare, release, plan, run},
    {0},
};
