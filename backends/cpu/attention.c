/* cpu.Attention(q, k, v, bias?, keep?, heads, depth, value_depth, first, scale, fill, zero_nan):
 *
 *   Softmax(Where(keep, scale * q k', fill) + bias) v
 *
 * for each head. The operands are panels [batch, tokens, features]. From its entry of `first` on,
 * each has `heads` runs of `depth` features, or of `value_depth` for `v`; so the three may be one
 * merged projection. The masks are f32 and broadcast to [batch, heads, queries, keys]. In a
 * quantised model, the lists `score_grid` and `weight_grid` hold the fields of an OwGrid to which
 * the scaled scores and the result of Softmax are rounded. */
#include "backends/cpu/attention.h"

#include "ir/attrs.h"

enum { Q, K, V, BIAS, KEEP, N_MASKS = 2 };

typedef struct Heads {
    int64_t count, depths[3], first[3];
} Heads;

static Heads heads_of(const OwAttrs *attrs)
{
    const int64_t depth = ow_attrs_get_int(attrs, "depth");
    Heads heads = {ow_attrs_get_int(attrs, "heads"),
                   {depth, depth, ow_attrs_get_int(attrs, "value_depth")},
                   {0}};
    size_t count = 0;
    const int64_t *first = ow_attrs_get_ints(attrs, "first", &count);
    if (count == G_N_ELEMENTS(heads.first))
        memcpy(heads.first, first, sizeof heads.first);
    return heads;
}

static bool holds_heads(const OwType *type, const Heads *heads, size_t index)
{
    return ow_type_is_panels(type, OW_DIM_UNKNOWN) && type->rank == 3 && heads->count > 0 &&
           heads->first[index] >= 0 && heads->depths[index] > 0 &&
           heads->depths[index] <= (type->dims[2] - heads->first[index]) / heads->count;
}

static bool is_optional_mask(const OwType *type, const OwDim scores[4])
{
    if (!type)
        return true;
    bool fits = type->dtype == OW_F32 && type->format == OW_DENSE &&
                type->layout == OW_LAYOUT_ROWS && type->rank >= 0 && type->rank <= 4;
    for (int i = 0; fits && i < type->rank; i++)
        fits = type->dims[i] == 1 || ow_dims_agree(type->dims[i], scores[4 - type->rank + i]);
    return fits;
}

bool ow_cpu_infer_attention(const OwNodeInfo *node, OwType *result, OwFault *fault)
{
    const Heads heads = heads_of(&node->attrs);
    const OwType *q = ow_cpu_input_type(node, Q), *k = ow_cpu_input_type(node, K);
    const OwType *v = ow_cpu_input_type(node, V);
    if (!holds_heads(q, &heads, Q) || !holds_heads(k, &heads, K) || !holds_heads(v, &heads, V) ||
        !ow_dims_agree(q->dims[0], k->dims[0]) || !ow_dims_agree(q->dims[0], v->dims[0]) ||
        !ow_dims_agree(k->dims[1], v->dims[1]))
        return ow_cpu_fail(fault, OW_ERROR_MODEL,
                           "has queries, keys and values whose shapes do not fit each other");
    const OwDim scores[4] = {q->dims[0], heads.count, q->dims[1], k->dims[1]};
    if (!is_optional_mask(ow_cpu_input_type(node, BIAS), scores) ||
        !is_optional_mask(ow_cpu_input_type(node, KEEP), scores))
        return ow_cpu_fail(fault, OW_ERROR_MODEL,
                           "has a mask that does not broadcast to [batch, heads, queries, keys]");
    *result = *q;
    result->dims[2] = heads.count * heads.depths[V];
    return true;
}

typedef struct Mask {
    const float *data;
    size_t strides[4];
} Mask;

/* The start of a thread's workspace. Heads mostly share their masks, which are then loaded once. */
typedef struct Loaded {
    _Alignas(OW_BUFFER_ALIGNMENT) const float *masks[N_MASKS];
    size_t queries[N_MASKS];
} Loaded;

typedef struct Job {
    const OwAttentionKernels *kernels;
    Heads heads;
    OwPanels operands[3], result;
    Mask masks[N_MASKS];
    size_t queries, keys, tile_queries, tiles;
    OwAttentionTile tile; /* What all have in common. */
    char *workspace;
    size_t thread_bytes;
} Job;

/* `Loaded`, and rows for the scores, the masks and the features. */
static size_t thread_bytes(const OwCpuNode *self, const OwCall *call)
{
    const Heads heads = heads_of(&call->node->attrs);
    const size_t rows =
        (1 + N_MASKS) * call->inputs[K]->type.dims[1] + MAX(heads.depths[Q], heads.depths[V]);
    const size_t bytes = rows * OW_QUERY_VECTORS * ow_isa_lanes(self->isa) * sizeof(float);
    return sizeof(Loaded) * (1 + ow_parts(bytes, sizeof(Loaded)));
}

static bool plan(const OwCpuNode *self, const OwCall *call, OwPlan *result)
{
    if (ow_type_count(&call->outputs[0].type) > 0)
        result->workspace = call->threads * thread_bytes(self, call);
    return ow_panels_plan(self, call, "attention", result);
}

static Mask mask_of(const OwCall *call, size_t index)
{
    Mask mask = {ow_cpu_input_data(call, index), {0}};
    const OwType *type = mask.data ? &call->inputs[index]->type : NULL;
    size_t stride = 1;
    for (int i = type ? type->rank : 0; i-- > 0; stride *= type->dims[i])
        mask.strides[4 - type->rank + i] = type->dims[i] == 1 ? 0 : stride;
    return mask;
}

/* `place` is the batch, the head and the first query. */
static const float *load_mask(const Job *job, size_t index, const size_t place[3], size_t queries,
                              Loaded *loaded, float *buffer)
{
    const Mask *mask = &job->masks[index];
    if (!mask->data)
        return NULL;
    const float *from = mask->data;
    for (size_t i = 0; i < 3; i++)
        from += place[i] * mask->strides[i];
    if (loaded->masks[index] != from || loaded->queries[index] < queries) {
        job->kernels->load_mask(from, queries, mask->strides[2], job->keys, mask->strides[3],
                                buffer);
        loaded->masks[index] = from;
        loaded->queries[index] = queries;
    }
    return buffer;
}

static OwPanelPart head_part(const Job *job, size_t index, size_t head, size_t first, size_t tokens)
{
    const size_t depth = job->heads.depths[index];
    return (OwPanelPart){&job->operands[index], first, tokens,
                         job->heads.first[index] + head * depth, depth};
}

static void run_tile(void *context, size_t item, size_t thread)
{
    const Job *job = context;
    const size_t head = item % job->heads.count, batch = item / job->heads.count / job->tiles;
    const size_t query = item / job->heads.count % job->tiles * job->tile_queries;
    const size_t place[3] = {batch, head, query}, first = batch * job->queries + query;
    const size_t queries = MIN(job->tile_queries, job->queries - query);
    const size_t floats = job->keys * job->tile_queries, depth = job->heads.depths[V];
    Loaded *loaded = (Loaded *)(void *)(job->workspace + thread * job->thread_bytes);
    float *buffers = (float *)(loaded + 1);

    OwAttentionTile tile = job->tile;
    tile.queries = head_part(job, Q, head, first, queries);
    tile.keys = head_part(job, K, head, batch * job->keys, job->keys);
    tile.values = head_part(job, V, head, batch * job->keys, job->keys);
    tile.result = (OwPanelPart){&job->result, first, queries, head * depth, depth};
    tile.bias = load_mask(job, 0, place, queries, loaded, buffers);
    tile.keep = load_mask(job, 1, place, queries, loaded, buffers + floats);
    tile.scores = buffers + N_MASKS * floats;
    tile.features = tile.scores + floats;
    job->kernels->attend(&tile);
}

/* The tiles write only their own tokens, and leftover bits could be slow subnormal numbers. */
static void clear_spare_lanes(const OwPanels *panels, size_t lanes)
{
    const OwPanel last = ow_panels_get(panels, panels->count - 1);
    for (size_t f = 0; last.width > 1 && last.tokens % lanes && f < last.features; f++)
        memset(last.data + f * last.width + last.tokens / lanes * lanes, 0, lanes * sizeof(float));
}

static bool run(const OwCpuNode *self, OwCall *call)
{
    const OwAttrs *attrs = &call->node->attrs;
    OwGrid grids[2];
    Job job = {
        .kernels = OW_ISA_SELECT(ow_attention_tile_kernels, self->isa),
        .heads = heads_of(attrs),
        .result = ow_panels_of(&call->outputs[0], self->isa),
        .masks = {mask_of(call, BIAS), mask_of(call, KEEP)},
        .queries = call->inputs[Q]->type.dims[1],
        .keys = call->inputs[K]->type.dims[1],
        .tile_queries = OW_QUERY_VECTORS * ow_isa_lanes(self->isa),
        .tile = {.scale = (float)ow_attrs_get_float(attrs, "scale"),
                 .score_grid = ow_grid_find(attrs, "score_grid", &grids[0]),
                 .weight_grid = ow_grid_find(attrs, "weight_grid", &grids[1]),
                 .fill = (float)ow_attrs_get_float(attrs, "fill"),
                 .zeroes_nan = ow_attrs_get_int(attrs, "zero_nan") != 0},
        .workspace = call->workspace,
        .thread_bytes = thread_bytes(self, call),
    };
    if (job.result.tokens == 0)
        return true;
    job.tiles = ow_parts(job.queries, job.tile_queries);
    for (size_t i = Q; i <= V; i++)
        job.operands[i] = ow_panels_of(call->inputs[i], self->isa);
    for (size_t i = 0; i < call->threads; i++)
        memset(job.workspace + i * job.thread_bytes, 0, sizeof(Loaded));
    clear_spare_lanes(&job.result, ow_isa_lanes(self->isa));
    ow_cpu_run_items(call, call->inputs[Q]->type.dims[0] * job.tiles * job.heads.count,
                     job.result.tokens * job.result.features * (1 + job.keys / 8), run_tile, &job);
    return true;
}

const OwCpuKernel ow_cpu_attention_kernels[] = {
    {"cpu.Attention", .plan = plan, .run = run},
    {0},
};
