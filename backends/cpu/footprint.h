/* The geometry of a sliding window over one or two axes, in the form that image.h describes. */
#ifndef OW_BACKENDS_CPU_FOOTPRINT_H
#define OW_BACKENDS_CPU_FOOTPRINT_H

#include "backends/cpu/activation.h"
#include "backends/cpu/image.h"
#include "ir/geometry.h"
#include <openwork/backend.h>

G_BEGIN_DECLS

/* How one axis of a channel is dealt into planes. Tap t reads plane t % planes. */
typedef struct OwDeal {
    OwWindowAxis axis;
    int64_t planes, length;
    bool shifts; /* Taps read their plane at an offset; else each has one to itself. */
} OwDeal;

typedef struct OwFootprint {
    OwIsa isa;
    const OwImageKernels *kernels;
    OwDeal down, across; /* A window over one axis has one row. */
    size_t input_pixels, pixels;
    bool dealt; /* The taps read the planes, and not the input itself. */
    OwTaps taps;
} OwFootprint;

/* For the call's first input, which its shape function has accepted. `w` is a convolution's weight
 * with all its axes, or NULL. The tables are in the call's scratch memory. */
bool ow_footprint_init(OwFootprint *footprint, OwIsa isa, OwCall *call, const OwType *w);

/* Deals channels of the input into `planes`, which has taps.channel_stride floats for each. */
void ow_footprint_deal(const OwFootprint *footprint, const float *x, size_t channels,
                       float *planes);

/* Slides the footprint over each channel of the call's first input. `windows` gives what is the
 * same for all; its arrays are those of one image of the batch, but for `y` and `addend`. */
bool ow_footprint_slide(const OwFootprint *footprint, OwCall *call, const OwChannelWindows *windows,
                        OwActivation activation);

/* The positions, from *first up to *end, at which a tap lies within [low, high). */
void ow_window_find_span(const OwWindowAxis *axis, int64_t tap, int64_t low, int64_t high,
                         int64_t *first, int64_t *end);

G_END_DECLS

#endif
