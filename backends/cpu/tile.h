/* The kernels that multiply one tile of packed weights with one panel, and their formats. */
#ifndef OW_BACKENDS_CPU_TILE_H
#define OW_BACKENDS_CPU_TILE_H

#include "backends/cpu/isa.h"

G_BEGIN_DECLS

enum { OW_TILE_ROWS = 256 }; /* The most. */

/* A dense tile is groups of this many rows, each stored column by column. */
enum { OW_DENSE_GROUP = 16 };

/* A sparse tile is one stream of runs, which ends at one that has no groups:
 *
 *   tile   (OwRun, group * OwRun.groups)...
 *   group  OwGroup, step * OwRun.steps
 *
 * Rows are sorted by their count of entries, so that a group needs little padding and the trip
 * count of the inner loop rarely changes. */
typedef struct OwRun {
    uint32_t groups, steps;
} OwRun;

/* Rows of the tile. A group that is short of rows repeats its last. */
typedef struct OwGroup {
    uint16_t rows[4];
} OwGroup;

/* Four entries, dealt round the group's rows. Loads are what limits the kernel, and this takes
 * two. An offset is the column times the panel's width. Padding has the weight 0. */
typedef struct OwStep {
    uint16_t offsets[4];
    float weights[4];
} OwStep;

/* One column of four rows that follow each other. */
typedef struct OwBlockStep {
    uint32_t offset;
    float weights[4];
} OwBlockStep;

/* A byte tile has such runs too, of these groups and steps. An offset counts floats, as above. On
 * AVX2, every other weight is positive and the rest are negative, or padding. */
enum { OW_BYTE_ROWS = 2 };

typedef struct OwByteGroup {
    OwGroup group;
    int32_t totals[OW_BYTE_ROWS]; /* Of each row's weights, to take the zero point out. */
} OwByteGroup;

typedef struct OwByteStep {
    uint16_t offsets[OW_BYTE_ROWS][4];
    int8_t weights[OW_BYTE_ROWS][4];
} OwByteStep;

/* A window tile serves one token. For each vector's worth of rows it has a uint32_t count of steps,
 * and each step takes at most one entry of each row, all from two vectors of neighbouring columns:
 *
 *   uint32_t first_column; uint8_t picks[lanes]; float weights[lanes]; */

/* y = clamp(factors * (tile * x + offsets) + bias + addend). Pointers are to the first row or
 * column. With `factors`, `resumes` has what `y` holds added first. */
typedef struct OwTileCall {
    const void *tile;
    size_t rows, columns;
    size_t group_stride; /* Dense: the floats from one group to the next. */
    const float *x;      /* `width` floats for each column. */
    size_t width;
    size_t tokens; /* How many of `width` are wanted. Whole vectors are read and written. */
    float *y;
    const float *addend; /* NULL, or laid out as `y`, which it may be. */
    size_t y_stride;
    const float *offsets, *factors, *bias; /* Each NULL, or one for each row. */
    int32_t zero_code;                     /* Bytes: the code of `x` that stands for 0. */
    bool resumes, clamps;
    bool prefetches; /* The next panel's `y` and `addend`, which are `width` further on. */
    float low, high;
} OwTileCall;

typedef void (*OwTileKernel)(const OwTileCall *call);

/* `panel` takes a width of one, two or four vectors. `token` takes the width 1 and a `y_stride`
 * of 1, and touches nothing past its rows and columns. */
typedef struct OwTileKernels {
    OwTileKernel panel, token;
} OwTileKernels;

OW_ISA_DECLARE(OwTileKernels, ow_dense_tile_kernels);
OW_ISA_DECLARE(OwTileKernels, ow_sparse_tile_kernels);
OW_ISA_DECLARE(OwTileKernels, ow_block_tile_kernels);
OW_ISA_DECLARE(OwTileKernels, ow_window_tile_kernels);
OW_ISA_DECLARE(OwTileKernels, ow_byte_tile_kernels);

/* The rows in a group of OwSteps: as many as have room for their sums in registers. */
static inline size_t ow_tile_group_rows(size_t registers, size_t vectors)
{
    return 4 * vectors < registers ? 4 : 2;
}

G_END_DECLS

#endif
