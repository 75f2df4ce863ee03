/* Chooses the kernel and the tiles for a weight, and keeps what has been packed. */
#include "backends/cpu/weights.h"

#include "backends/cpu/registry.h"
#include "ir/sparse.h"

enum {
    N_WIDTHS = 4,
    L1_FLOATS = 8192,    /* A block's slice of a panel, where rows have enough entries in it. */
    MOST_FLOATS = 65536, /* What the offsets of a step can reach. */
};

struct OwWeights {
    OwView matrix;
    bool by_rows;
    OwIsa isa;
    size_t rows, columns;
    OwPacked *packed[N_WIDTHS];
    bool meets_codes;
};

OwWeights *ow_weights_new(const OwView *matrix, bool by_rows, OwIsa isa)
{
    OwWeights *weights = g_new(OwWeights, 1);
    *weights =
        (OwWeights){*matrix, by_rows, isa, matrix->type.dims[!by_rows], matrix->type.dims[by_rows],
                    {NULL},  false};
    return weights;
}

void ow_weights_expect_codes(OwWeights *weights)
{
    weights->meets_codes = true;
}

void ow_packed_free(OwPacked *packed)
{
    if (!packed)
        return;
    g_bytes_unref(packed->data);
    g_free(packed->tiles);
    g_free(packed);
}

void ow_weights_free(OwWeights *weights)
{
    for (size_t i = 0; weights && i < N_WIDTHS; i++)
        ow_packed_free(weights->packed[i]);
    g_free(weights);
}

static size_t width_class(const OwWeights *weights, size_t width)
{
    return width == 1 ? 0 : 1 + width / ow_isa_lanes(weights->isa) / 2;
}

OwTensor *ow_tensor_new_with_floats(OwTensor *tensor, OwError **error)
{
    OwView view = tensor->view;
    if (view.type.dtype == OW_F32)
        return ow_tensor_ref(tensor);
    g_autoptr(GBytes) bytes = ow_buffer_new(NULL, (uint64_t)view.count, sizeof(float), error);
    if (!bytes)
        return NULL;
    float *floats = (float *)g_bytes_get_data(bytes, NULL);
    for (int64_t i = 0; i < view.count; i++)
        floats[i] = (float)ow_load_float(view.type.dtype, view.data, i);
    view.type.dtype = OW_F32;
    view.data = floats;
    return ow_tensor_new_from_view(&view, bytes, tensor->indptr_owner, tensor->indices_owner);
}

/* The matrix as the packers read it: its entries input by input, unless it is dense. */
static OwTensor *new_source(const OwWeights *weights, bool sparse, OwError **error)
{
    g_autoptr(OwTensor) given = ow_tensor_new_from_view(&weights->matrix, NULL, NULL, NULL);
    if (!sparse)
        return g_steal_pointer(&given);
    g_autoptr(OwTensor) source =
        ow_tensor_convert(given, weights->by_rows ? OW_CSC : OW_CSR, NULL, error);
    if (!source)
        return NULL;
    OwView view = source->view;
    view.type.format = OW_CSR;
    view.type.dims[0] = (OwDim)weights->columns;
    view.type.dims[1] = (OwDim)weights->rows;
    g_autoptr(OwTensor) by_inputs = ow_tensor_new_from_view(
        &view, source->data_owner, source->indptr_owner, source->indices_owner);
    return ow_tensor_new_with_floats(by_inputs, error);
}

/* The runs of four outputs of one input that hold an entry. */
static size_t count_blocks(const OwView *source)
{
    size_t count = 0;
    for (int64_t k = 0, p = 0; k < source->type.dims[0]; k++)
        for (int64_t last = -1, end = ow_index_get(source->indptr, k + 1); p < end; p++) {
            const int64_t block = ow_index_get(source->indices, p) / 4;
            count += block != last;
            last = block;
        }
    return count;
}

/* The size of the fewest equal parts of `count`, each a multiple of `unit` and at most `most`. */
static size_t part_size(size_t count, size_t most, size_t unit)
{
    return ow_parts(ow_parts(count, ow_parts(count, most)), unit) * unit;
}

/* Each block costs every row a trip to the L2 cache. With few entries to a row, that is worse than
 * reading the panel from there. */
static size_t block_columns(const OwWeights *weights, size_t width, OwPacking packing,
                            double density)
{
    if (packing == OW_PACKING_WINDOWS)
        return weights->columns;
    if (packing == OW_PACKING_BYTES)
        width = ow_isa_lanes(weights->isa);
    size_t most = L1_FLOATS / width;
    if (packing == OW_PACKING_DENSE)
        most *= 4;
    else
        while (density * (double)most < 4 && 2 * most * width <= MOST_FLOATS)
            most *= 2;
    return part_size(weights->columns, most, 1);
}

bool ow_weights_can_pack_as(const OwWeights *weights, size_t width, OwPacking packing)
{
    if (packing == OW_PACKING_WINDOWS)
        return width == 1 && weights->columns >= 2 * ow_isa_lanes(weights->isa) &&
               weights->columns <= UINT32_MAX;
    if (packing == OW_PACKING_BYTES)
        return width > 1 && weights->meets_codes && ow_isa_multiplies_bytes(weights->isa);
    return packing != OW_PACKING_BLOCKS || weights->rows % 4 == 0;
}

/* The time for an entry, a block of four, a window's slot and an entry in bytes, where that for a
 * dense weight is 1; by class of width. Those for floats on x86 are what tools/bench/sweep.c finds
 * near the points where the kernels cross. The others are estimates. */
typedef struct Costs {
    double entry[N_WIDTHS], block[N_WIDTHS], slot, byte[N_WIDTHS];
} Costs;

/* What one token pays for each row where those are sorted. */
enum { TOKEN_ROW_COST = 22 };

static const Costs costs[OW_N_ISAS] = {
    [OW_ISA_SCALAR] = {{3.5, 1.5, 1.3, 1.2}, {6, 5, 4.3, 4.2}, 3.5, {0}},
    [OW_ISA_NEON] = {{3.5, 1.75, 1.35, 1.25}, {6, 6.5, 4.4, 4.2}, 3.5, {0}},
    [OW_ISA_AVX2] = {{4.5, 2.1, 1.5, 1.3}, {8, 6.5, 4.4, 4.2}, 2.2, {0, 1.4, 0.9, 0.75}},
    [OW_ISA_AVX512] = {{4.5, 2.4, 1.9, 1.5}, {7, 7, 5.2, 4.25}, 1.55, {0, 1.6, 0.9, 0.65}},
};

static double time_as(const OwWeights *weights, const OwView *source, size_t width,
                      OwPacking packing)
{
    const Costs *cost = &costs[weights->isa];
    const double per_row = width == 1 ? TOKEN_ROW_COST * (double)weights->rows : 0;
    switch (packing) {
    case OW_PACKING_SPARSE:
        return per_row + cost->entry[width_class(weights, width)] * (double)source->count;
    case OW_PACKING_BLOCKS:
        return per_row / 2 +
               cost->block[width_class(weights, width)] * (double)count_blocks(source);
    case OW_PACKING_WINDOWS:
        return cost->slot * (double)ow_count_window_slots(source, weights->isa);
    case OW_PACKING_BYTES:
        return cost->byte[width_class(weights, width)] * (double)source->count;
    default:
        return (double)(ow_parts(weights->rows, OW_DENSE_GROUP) * OW_DENSE_GROUP) *
               (double)weights->columns;
    }
}

static OwPacking choose_packing(const OwWeights *weights, const OwView *source, size_t width)
{
    OwPacking best = OW_PACKING_DENSE;
    double least = time_as(weights, source, width, best);
    for (OwPacking each = best + 1; source->type.format != OW_DENSE && each < OW_N_PACKINGS;
         each++) {
        if (!ow_weights_can_pack_as(weights, width, each))
            continue;
        const double time = time_as(weights, source, width, each);
        best = time < least ? each : best;
        least = MIN(least, time);
    }
    return best;
}

static bool write_tiles(OwPacked *packed, const OwView *source, bool by_rows, OwError **error)
{
    if (packed->packing == OW_PACKING_DENSE)
        return ow_pack_dense(packed, source, by_rows, error);
    packed->tiles = ow_try_alloc(packed->n_blocks * packed->n_strips, sizeof(size_t), error);
    if (!packed->tiles)
        return false;
    return packed->packing == OW_PACKING_WINDOWS ? ow_pack_windows(packed, source, error)
                                                 : ow_pack_sparse(packed, source, error);
}

static OwPacked *pack(const OwWeights *weights, const OwView *source, size_t width,
                      OwPacking packing, OwError **error)
{
    const double density = (double)source->count / (double)weights->rows / (double)weights->columns;
    OwPacked *packed = g_new(OwPacked, 1);
    *packed = (OwPacked){
        .isa = weights->isa,
        .packing = packing,
        .width = width,
        .rows = weights->rows,
        .strip_rows = part_size(weights->rows, OW_TILE_ROWS, OW_DENSE_GROUP),
        .columns = weights->columns,
        .block_columns = block_columns(weights, width, packing, density),
    };
    packed->n_strips = ow_parts(packed->rows, packed->strip_rows);
    packed->n_blocks = ow_parts(packed->columns, packed->block_columns);
    if (write_tiles(packed, source, weights->by_rows, error))
        return packed;
    ow_packed_free(packed);
    return NULL;
}

OwPacked *ow_weights_pack_as(const OwWeights *weights, size_t width, OwPacking packing,
                             OwError **error)
{
    g_autoptr(OwTensor) source = new_source(weights, true, error);
    return source ? pack(weights, &source->view, width, packing, error) : NULL;
}

/* The dense form is the same for every width, so it is shared. */
static OwPacked *share_dense(const OwWeights *weights, size_t width)
{
    for (size_t i = 0; i < N_WIDTHS; i++) {
        if (!weights->packed[i] || weights->packed[i]->packing != OW_PACKING_DENSE)
            continue;
        OwPacked *packed = g_memdup2(weights->packed[i], sizeof *packed);
        g_bytes_ref(packed->data);
        packed->width = width;
        packed->block_columns = block_columns(weights, width, OW_PACKING_DENSE, 1);
        packed->n_blocks = ow_parts(packed->columns, packed->block_columns);
        return packed;
    }
    return NULL;
}

static OwPacked *pack_best(const OwWeights *weights, size_t width, OwError **error)
{
    g_autoptr(OwTensor) source =
        new_source(weights, ow_type_is_sparse(&weights->matrix.type), error);
    if (!source)
        return NULL;
    const OwPacking packing = choose_packing(weights, &source->view, width);
    OwPacked *shared = packing == OW_PACKING_DENSE ? share_dense(weights, width) : NULL;
    return shared ? shared : pack(weights, &source->view, width, packing, error);
}

const OwPacked *ow_weights_pack(OwWeights *weights, size_t width, OwFault *fault)
{
    OwPacked **packed = &weights->packed[width_class(weights, width)];
    g_autoptr(GError) error = NULL;
    if (!*packed)
        *packed = pack_best(weights, width, &error);
    if (error)
        ow_cpu_set_fault(fault, (OwErrorCode)error->code, "%s", error->message);
    return *packed;
}

const OwPacked *ow_weights_get(const OwWeights *weights, size_t width)
{
    return weights->packed[width_class(weights, width)];
}
