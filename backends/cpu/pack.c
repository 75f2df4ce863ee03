/* Writes weights in the dense, sparse, block and byte formats of tile.h. */
#include "backends/cpu/packed.h"

void *ow_packed_alloc_data(OwPacked *packed, size_t count, size_t size, OwError **error)
{
    packed->data = ow_buffer_new(NULL, count, size, error);
    if (!packed->data)
        return NULL;
    return memset((void *)g_bytes_get_data(packed->data, NULL), 0, count * size);
}

static int64_t column_start(const OwView *matrix, size_t column)
{
    return ow_index_get(matrix->indptr, (int64_t)column);
}

static float *dense_slot(const OwPacked *packed, float *data, size_t row, size_t column)
{
    return data + (row / OW_DENSE_GROUP * packed->columns + column) * OW_DENSE_GROUP +
           row % OW_DENSE_GROUP;
}

bool ow_pack_dense(OwPacked *packed, const OwView *matrix, bool by_rows, OwError **error)
{
    const size_t rows = packed->rows, columns = packed->columns;
    const size_t padded = ow_parts(rows, OW_DENSE_GROUP) * OW_DENSE_GROUP;
    const float *values = matrix->data;
    float *data = ow_packed_alloc_data(packed, padded, columns * sizeof(float), error);
    if (!data)
        return false;

    if (matrix->type.format == OW_CSR) {
        for (size_t k = 0; k < columns; k++)
            for (int64_t p = column_start(matrix, k); p < column_start(matrix, k + 1); p++)
                *dense_slot(packed, data, ow_index_get(matrix->indices, p), k) = values[p];
    } else {
        const size_t row_stride = by_rows ? columns : 1, column_stride = by_rows ? 1 : rows;
        for (size_t row = 0; row < rows; row += OW_DENSE_GROUP)
            for (size_t k = 0; k < columns; k++)
                for (size_t r = row; r < MIN(rows, row + OW_DENSE_GROUP); r++)
                    *dense_slot(packed, data, r, k) = values[r * row_stride + k * column_stride];
    }
    /* The kernel takes the rows past the end for repeats of the last. */
    for (size_t r = rows; r < padded; r++)
        for (size_t k = 0; k < columns; k++)
            *dense_slot(packed, data, r, k) = *dense_slot(packed, data, rows - 1, k);
    return true;
}

/* A line is what gets sorted: a row, or in OW_PACKING_BLOCKS the four rows of a block. */
typedef struct Line {
    size_t steps;       /* Where its group's steps start in the stream. */
    uint32_t count;     /* Its entries in this block. */
    uint32_t column;    /* One more than the last that was counted or written. */
    uint32_t slot;      /* Its next place among the entries of those steps. */
    uint32_t copies;    /* How many of the group's rows it is. */
    uint32_t negatives; /* With `pairs_signs`, which `count` and `slot` leave out. */
} Line;

/* Makes the stream one block at a time: first only to learn its size, then with `data`. */
typedef struct Packer {
    OwPacked *packed;
    const OwView *matrix;
    size_t column_size, line_shift, group_lines, step_entries, group_bytes, step_bytes;
    bool pairs_signs; /* Positive weights take the even slots, and negative ones the odd. */
    Line *lines;
    uint32_t *order, *starts; /* For sorting one strip. */
    char *data;
    size_t size;
} Packer;

static void count_entries(Packer *packer, OwRange columns)
{
    const OwView matrix = *packer->matrix;
    Line *lines = packer->lines;
    memset(lines, 0, (packer->packed->rows >> packer->line_shift) * sizeof *lines);
    for (size_t k = columns.first; k < columns.end; k++) {
        const uint32_t mark = (uint32_t)(k - columns.first + 1);
        const int64_t end = column_start(&matrix, k + 1);
        for (int64_t p = column_start(&matrix, k); p < end; p++) {
            Line *line = &lines[ow_index_get(matrix.indices, p) >> packer->line_shift];
            if (packer->pairs_signs && ((const float *)matrix.data)[p] < 0)
                line->negatives++;
            else
                line->count += line->column != mark;
            line->column = mark;
        }
    }
    for (size_t i = 0; packer->pairs_signs && i < packer->packed->rows; i++)
        lines[i].count = 2 * MAX(lines[i].count, lines[i].negatives);
}

/* Fills `order` by falling count, and returns how many of the lines have entries. */
static size_t sort_lines(Packer *packer, const Line *lines, size_t n_lines)
{
    uint32_t most = 0, *starts = packer->starts;
    for (size_t i = 0; i < n_lines; i++)
        most = MAX(most, lines[i].count);
    memset(starts, 0, (most + 2) * sizeof *starts);
    for (size_t i = 0; i < n_lines; i++)
        starts[most - lines[i].count + 1]++;
    for (size_t i = 0; i < most; i++)
        starts[i + 1] += starts[i];
    const size_t filled = starts[most];
    for (size_t i = 0; i < n_lines; i++)
        packer->order[starts[most - lines[i].count]++] = (uint32_t)i;
    return filled;
}

static void put(Packer *packer, size_t at, const void *bytes, size_t size)
{
    if (packer->data)
        memcpy(packer->data + at, bytes, size);
}

static void add_group(Packer *packer, Line *lines, const uint32_t *members, size_t n_members,
                      size_t steps)
{
    OwGroup group = {0};
    for (size_t i = 0; i < packer->group_lines; i++) {
        const uint32_t member = members[MIN(i, n_members - 1)];
        group.rows[i] = (uint16_t)(member << packer->line_shift);
        if (lines[member].copies++ == 0)
            lines[member] = (Line){.steps = packer->size + packer->group_bytes,
                                   .count = lines[member].count,
                                   .slot = (uint32_t)i,
                                   .copies = 1};
    }
    put(packer, packer->size, &group, sizeof group);
    packer->size += packer->group_bytes + steps * packer->step_bytes;
}

/* Rows without entries are left out unless the tile has to start or finish them. */
static void add_tile(Packer *packer, Line *lines, size_t n_lines, bool whole)
{
    const size_t filled = sort_lines(packer, lines, n_lines), n = whole ? n_lines : filled;
    const size_t per_step = packer->step_entries / packer->group_lines;
    OwRun run = {0};
    size_t run_at = 0;
    for (size_t i = 0; i < n; i += packer->group_lines) {
        const size_t steps = ow_parts(lines[packer->order[i]].count, per_step);
        if (i == 0 || steps != run.steps) {
            run = (OwRun){0, (uint32_t)steps};
            run_at = packer->size;
            packer->size += sizeof run;
        }
        run.groups++;
        put(packer, run_at, &run, sizeof run);
        add_group(packer, lines, packer->order + i, n - i, steps);
    }
    packer->size += sizeof run;
}

static void write_entry(const Packer *packer, Line *line, size_t column, float weight)
{
    for (size_t slot = line->slot; slot < line->slot + line->copies; slot++) {
        OwStep *step = (OwStep *)(void *)(packer->data + line->steps) + slot / 4;
        step->offsets[slot % 4] = (uint16_t)(column * packer->column_size);
        step->weights[slot % 4] = weight;
    }
    line->slot += (uint32_t)packer->group_lines;
}

static void write_block_entry(const Packer *packer, Line *line, size_t row, size_t column,
                              float weight)
{
    line->slot += line->column != column + 1;
    line->column = (uint32_t)column + 1;
    OwBlockStep *step = (OwBlockStep *)(void *)(packer->data + line->steps) + line->slot - 1;
    step->offset = (uint32_t)(column * packer->column_size);
    step->weights[row % 4] = weight;
}

/* `slot` counts on from the row's place in its group, as in write_entry. */
static void write_byte_entry(const Packer *packer, Line *line, size_t column, float weight)
{
    const bool odd = packer->pairs_signs && weight < 0;
    const size_t before = odd ? line->negatives++ : line->slot / OW_BYTE_ROWS;
    const size_t entry = packer->pairs_signs ? 2 * before + odd : before;
    OwByteStep *steps = (OwByteStep *)(void *)(packer->data + line->steps);
    OwByteGroup *group = (OwByteGroup *)steps - 1;
    for (size_t r = line->slot % OW_BYTE_ROWS, left = line->copies; left; left--, r++) {
        steps[entry / 4].offsets[r][entry % 4] = (uint16_t)(column * packer->column_size);
        steps[entry / 4].weights[r][entry % 4] = (int8_t)weight;
        group->totals[r] += (int32_t)weight;
    }
    line->slot += odd ? 0 : OW_BYTE_ROWS;
}

static void write_entries(const Packer *shared, OwRange columns)
{
    const Packer packer = *shared;
    const OwView matrix = *packer.matrix;
    const float *values = matrix.data;
    for (size_t k = columns.first; k < columns.end; k++) {
        const int64_t end = column_start(&matrix, k + 1);
        for (int64_t p = column_start(&matrix, k); p < end; p++) {
            const size_t row = ow_index_get(matrix.indices, p);
            if (packer.line_shift)
                write_block_entry(&packer, &packer.lines[row / 4], row, k - columns.first,
                                  values[p]);
            else if (packer.packed->packing == OW_PACKING_BYTES)
                write_byte_entry(&packer, &packer.lines[row], k - columns.first, values[p]);
            else
                write_entry(&packer, &packer.lines[row], k - columns.first, values[p]);
        }
    }
}

static void add_blocks(Packer *packer)
{
    OwPacked *packed = packer->packed;
    packer->size = 0;
    for (size_t block = 0; block < packed->n_blocks; block++) {
        const size_t first = block * packed->block_columns;
        const OwRange columns = {first, MIN(packed->columns, first + packed->block_columns)};
        count_entries(packer, columns);
        for (size_t strip = 0; strip < packed->n_strips; strip++) {
            const size_t row = strip * packed->strip_rows;
            packed->tiles[block * packed->n_strips + strip] = packer->size;
            add_tile(packer, packer->lines + (row >> packer->line_shift),
                     MIN(packed->strip_rows, packed->rows - row) >> packer->line_shift,
                     block == 0 || block + 1 == packed->n_blocks);
        }
        if (packer->data)
            write_entries(packer, columns);
    }
}

static Packer packer_for(OwPacked *packed)
{
    Packer packer = {.packed = packed,
                     .column_size = ow_packed_column_size(packed),
                     .group_bytes = sizeof(OwGroup)};
    switch (packed->packing) {
    case OW_PACKING_BLOCKS:
        packer.line_shift = 2;
        packer.group_lines = packer.step_entries = 1;
        packer.step_bytes = sizeof(OwBlockStep);
        return packer;
    case OW_PACKING_BYTES:
        packer.group_lines = OW_BYTE_ROWS;
        packer.step_entries = (size_t)4 * OW_BYTE_ROWS;
        packer.group_bytes = sizeof(OwByteGroup);
        packer.step_bytes = sizeof(OwByteStep);
        packer.pairs_signs = packed->isa == OW_ISA_AVX2;
        return packer;
    default:
        packer.group_lines = ow_tile_group_rows(ow_isa_registers(packed->isa),
                                                packed->width / ow_isa_lanes(packed->isa));
        packer.step_entries = 4;
        packer.step_bytes = sizeof(OwStep);
        return packer;
    }
}

bool ow_pack_sparse(OwPacked *packed, const OwView *matrix, OwError **error)
{
    g_autofree uint32_t *order = g_new(uint32_t, packed->strip_rows);
    g_autofree uint32_t *starts = g_new(uint32_t, packed->block_columns * 2 + 2);
    g_autofree Line *lines = ow_try_alloc(packed->rows, sizeof *lines, error);
    if (!lines)
        return false;
    Packer packer = packer_for(packed);
    packer.matrix = matrix;
    packer.lines = lines;
    packer.order = order;
    packer.starts = starts;
    add_blocks(&packer);
    packer.data = ow_packed_alloc_data(packed, packer.size, 1, error);
    if (packer.data)
        add_blocks(&packer);
    return packer.data != NULL;
}
