/* Writes weights in the window format of tile.h. Each entry goes to the first step that its row
 * has not used and whose window holds it, or else opens one. */
#include "backends/cpu/packed.h"

/* A vector's worth of rows. A window is two halves, and opens at the half of its first entry. */
typedef struct Slice {
    size_t start; /* In the stream. */
    size_t half;  /* That of the latest entry. */
    uint32_t steps;
    uint32_t usable,
        opened; /* The first step that holds `half`, and the first that starts there. */
} Slice;

typedef struct Walk {
    const OwView *matrix;
    size_t lanes, shift, n_slices;
    Slice *slices;
    uint32_t *next; /* For each row, the first step that it has not used. */
} Walk;

static size_t step_bytes(size_t lanes)
{
    return sizeof(uint32_t) + lanes * (1 + sizeof(float));
}

static uint32_t choose_step(Slice *slice, uint32_t *next, size_t half)
{
    if (half != slice->half) {
        slice->usable = half == slice->half + 1 ? slice->opened : slice->steps;
        slice->opened = slice->steps;
        slice->half = half;
    }
    const uint32_t step = MAX(*next, slice->usable);
    slice->steps += step == slice->steps;
    *next = step + 1;
    return step;
}

static void write_entry(const Walk *walk, char *data, uint32_t step, size_t row, size_t column,
                        float weight)
{
    const Slice *slice = &walk->slices[row >> walk->shift];
    const size_t lanes = walk->lanes, lane = row & (lanes - 1);
    const size_t start = (slice->half - (step < slice->opened)) * lanes;
    const uint32_t window = (uint32_t)MIN(start, (size_t)walk->matrix->type.dims[0] - 2 * lanes);
    char *to = data + slice->start + sizeof(uint32_t) + step * step_bytes(lanes);
    memcpy(to, &window, sizeof window);
    to[sizeof window + lane] = (char)(column - window);
    memcpy(to + sizeof window + lanes + lane * sizeof weight, &weight, sizeof weight);
}

/* Counts each slice's steps, and writes them if there is `data`. */
static void place_entries(const Walk *shared, char *data)
{
    const Walk walk = *shared;
    const OwView matrix = *walk.matrix;
    memset(walk.next, 0, (size_t)matrix.type.dims[1] * sizeof *walk.next);
    for (size_t i = 0; i < walk.n_slices; i++)
        walk.slices[i] = (Slice){.start = walk.slices[i].start};
    for (int64_t k = 0, p = 0; k < matrix.type.dims[0]; k++)
        for (const int64_t end = ow_index_get(matrix.indptr, k + 1); p < end; p++) {
            const size_t row = ow_index_get(matrix.indices, p);
            const uint32_t step =
                choose_step(&walk.slices[row >> walk.shift], &walk.next[row], k >> walk.shift);
            if (data)
                write_entry(&walk, data, step, row, k, ((const float *)matrix.data)[p]);
        }
}

static bool start_walk(Walk *walk, const OwView *matrix, OwIsa isa, OwError **error)
{
    const size_t lanes = ow_isa_lanes(isa), rows = matrix->type.dims[1];
    *walk = (Walk){matrix, lanes, g_bit_nth_lsf(lanes, -1), ow_parts(rows, lanes), NULL, NULL};
    walk->slices = ow_try_alloc0(walk->n_slices, sizeof(Slice), error);
    walk->next = walk->slices ? ow_try_alloc(rows, sizeof(uint32_t), error) : NULL;
    if (walk->next)
        place_entries(walk, NULL);
    return walk->next != NULL;
}

static void end_walk(Walk *walk)
{
    g_free(walk->slices);
    g_free(walk->next);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walk, end_walk)

size_t ow_count_window_slots(const OwView *matrix, OwIsa isa)
{
    g_auto(Walk) walk = {0};
    if (!start_walk(&walk, matrix, isa, NULL))
        return SIZE_MAX;
    size_t steps = 0;
    for (size_t i = 0; i < walk.n_slices; i++)
        steps += walk.slices[i].steps;
    return steps * walk.lanes;
}

bool ow_pack_windows(OwPacked *packed, const OwView *matrix, OwError **error)
{
    g_auto(Walk) walk = {0};
    if (!start_walk(&walk, matrix, packed->isa, error))
        return false;
    size_t size = 0;
    for (size_t i = 0; i < walk.n_slices; i++) {
        walk.slices[i].start = size;
        size += sizeof(uint32_t) + walk.slices[i].steps * step_bytes(walk.lanes);
    }
    char *data = ow_packed_alloc_data(packed, size, 1, error);
    if (!data)
        return false;
    place_entries(&walk, data);
    for (size_t i = 0; i < walk.n_slices; i++)
        memcpy(data + walk.slices[i].start, &walk.slices[i].steps, sizeof(uint32_t));
    for (size_t strip = 0; strip < packed->n_strips; strip++)
        packed->tiles[strip] = walk.slices[strip * packed->strip_rows / walk.lanes].start;
    return true;
}
