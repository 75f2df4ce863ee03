/* Quantisation to 8 bits with one scale and zero point, mostly without leaving floats. */
#ifndef OW_BACKENDS_CPU_QUANTIZE_H
#define OW_BACKENDS_CPU_QUANTIZE_H

#include "backends/cpu/image.h"
#include "backends/cpu/panels.h"

G_BEGIN_DECLS

/* Takes x to factor * clamp(round(x / step), low, high). The bounds are those of the codes, less
 * the zero point, so `low` is never positive and `high` is 255 more. */
typedef struct OwGrid {
    float step, low, high, factor;
} OwGrid;

/* Whether the inputs at `first` and after it are one f32, and one u8 or i8. */
bool ow_is_step_and_zero(const OwNodeInfo *node, size_t first);
/* From such inputs, with the factor 1. */
OwGrid ow_grid_of(const OwCall *call, size_t first);
/* From an attribute that lists its fields. Gives `grid`, or NULL if there is none. */
const OwGrid *ow_grid_find(const OwAttrs *attrs, const char *name, OwGrid *grid);

typedef struct OwQuantizeKernels {
    void (*round)(const OwGrid *grid, const float *from, float *to, size_t count);
    void (*round_panel)(const OwGrid *grid, const OwPanel *panel, float *to);
    /* The lowest and the highest of `range` and the values, passing over NaN. */
    void (*widen)(float range[2], const float *from, size_t count);
    void (*widen_panel)(float range[2], const OwPanel *panel);
    /* To u8 codes, which count from `low`. */
    void (*encode)(const OwGrid *grid, const float *from, uint8_t *to, size_t count);
} OwQuantizeKernels;

OW_ISA_DECLARE(OwQuantizeKernels, ow_quantize_kernels);

/* The panel that OW_PACKING_BYTES multiplies: a vector of u8 codes for each feature, with the
 * tokens in an order of its own. */
typedef struct OwByteKernels {
    void (*encode_panel)(const OwGrid *grid, const OwPanel *panel, float *to);
    /* As OwImageKernels.gather, from `codes` in place of `x`. Masked pixels are read as well. */
    void (*gather)(const OwPatches *patches, const uint8_t *codes, uint8_t zero_code);
} OwByteKernels;

OW_ISA_DECLARE(OwByteKernels, ow_byte_kernels);

G_END_DECLS

#endif
