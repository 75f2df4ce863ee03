/* The kernel of cpu.Attention: one head, for a few queries of one sequence. */
#ifndef OW_BACKENDS_CPU_ATTENTION_H
#define OW_BACKENDS_CPU_ATTENTION_H

#include "backends/cpu/quantize.h"

G_BEGIN_DECLS

/* A tile has this many vectors of queries. */
enum { OW_QUERY_VECTORS = 2 };

/* A rectangle of a value in panels. */
typedef struct OwPanelPart {
    const OwPanels *panels;
    size_t first_token, tokens, first_feature, features;
} OwPanelPart;

/* The masks and the buffers have a row of OW_QUERY_VECTORS vectors for each key or feature. */
typedef struct OwAttentionTile {
    OwPanelPart queries, keys, values, result;
    float scale;
    const OwGrid *score_grid,
        *weight_grid;  /* NULL, or how the scaled scores, and the softmax, round. */
    const float *keep; /* NULL, or 0 where the score is to be `fill`. */
    float fill;
    const float *bias; /* NULL, or what is then added. */
    bool zeroes_nan;   /* A query whose weights are NaN gives 0. */
    float *scores;     /* A buffer for the keys. */
    float *features;   /* One for the features of a query or of a result. */
} OwAttentionTile;

typedef struct OwAttentionKernels {
    void (*attend)(const OwAttentionTile *tile);
    /* to[key][query] = from[query * query_stride + key * key_stride], where the latter is 0 or 1 */
    void (*load_mask)(const float *from, size_t queries, size_t query_stride, size_t keys,
                      size_t key_stride, float *to);
} OwAttentionKernels;

OW_ISA_DECLARE(OwAttentionKernels, ow_attention_tile_kernels);

G_END_DECLS

#endif
