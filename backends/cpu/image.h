/* Kernels for windows that slide over row-major images, [batch, channels, height, width].
 *
 * They run along the flat pixels of the result, so narrow images fill their vectors too. For that,
 * what one tap of the window reads has to be contiguous. Where strides or differing widths prevent
 * it, a channel is first dealt into planes, in each of which it is so. Padding is never stored: a
 * mask says where a tap lies within the image. */
#ifndef OW_BACKENDS_CPU_IMAGE_H
#define OW_BACKENDS_CPU_IMAGE_H

#include "backends/cpu/isa.h"

G_BEGIN_DECLS

enum { OW_MASK_PIXELS = 16 };

/* Where each tap reads within a channel. */
typedef struct OwTaps {
    size_t count;
    const ptrdiff_t *offsets; /* From the number of a pixel of the result. */
    const uint16_t *masks;    /* For each OW_MASK_PIXELS pixels, and then for each tap. */
    size_t channel_stride;
    size_t centred_side; /* Of a square without gaps that is centred on every pixel; else 0. */
} OwTaps;

/* y = clamp((sum + bias) * factor + addend) */
typedef struct OwFinish {
    float *y;
    const float *addend; /* NULL, or laid out as `y`. */
    size_t stride;       /* From channel to channel. */
    const float *bias;   /* NULL, or one for each channel. */
    float low, high;
    const float *factors; /* NULL, or one for each channel; only for `finish`. */
} OwFinish;

typedef enum OwSlide { OW_SLIDE_WEIGHTED, OW_SLIDE_MAX, OW_SLIDE_AVERAGE } OwSlide;

/* Windows within single channels. Each channel of `x` gives `multiplier` channels of the result. */
typedef struct OwChannelWindows {
    OwSlide slide;
    const OwTaps *taps;
    const float *x;
    size_t channels, multiplier;
    const float *factors; /* Weighted: [result channel, tap]. Average: each pixel's divisor. */
    OwFinish finish;      /* Its stride is the count of pixels. */
} OwChannelWindows;

/* The rows [first_row, first_row + rows) of the matrix [channel * tap, pixel] that a convolution
 * multiplies, for some pixels. The first of them is a multiple of the lanes. */
typedef struct OwPatches {
    const OwTaps *taps;
    const float *x;
    size_t first_row, rows, first_pixel, pixels;
    float *panel;
    size_t width; /* Of the panel: 1, or a multiple of the lanes. */
} OwPatches;

/* An element with a share of the next, which is not read if that is 0. */
typedef struct OwBlend {
    size_t first;
    float share;
} OwBlend;

/* The blends for one vector of a row, which all lie in the two vectors from `first` on. */
typedef struct OwBlendVector {
    size_t first;
    uint8_t picks[OW_MASK_PIXELS], next_picks[OW_MASK_PIXELS];
    float shares[OW_MASK_PIXELS];
} OwBlendVector;

typedef struct OwImageKernels {
    /* to[r][c] = from[r * row_step + c * step], where rows of `to` are `pitch` apart. */
    void (*deal)(const float *from, size_t row_step, size_t step, float *to, size_t pitch,
                 size_t rows, size_t columns);
    void (*gather)(const OwPatches *patches);
    /* From the first `pixels` of each row of a panel. */
    void (*finish)(const OwFinish *finish, const float *panel, size_t width, size_t rows,
                   size_t pixels);
    void (*slide)(const OwChannelWindows *windows);
    /* to[i] = the blend of `from` that blends[i] names */
    void (*stretch)(const float *from, const OwBlend *blends, float *to, size_t count);
    /* The same for `count` whole vectors. */
    void (*stretch_vectors)(const float *from, const OwBlendVector *blends, float *to,
                            size_t count);
    /* to[i] = first[i], with a share of second[i] */
    void (*blend)(const float *first, const float *second, float share, float *to, size_t count);
} OwImageKernels;

OW_ISA_DECLARE(OwImageKernels, ow_image_kernels);

G_END_DECLS

#endif
