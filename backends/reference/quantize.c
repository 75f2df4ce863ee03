/* Converting to and from quantised numbers. */
#include "backends/reference/dense.h"

#include <math.h>

typedef struct Coding {
    const OwView *x, *scale, *zero, *y;
    bool encodes;
    OwDtype precision; /* Of the division: its rounding decides the ties. */
} Coding;

/* Converts the elements from `base` on. The walk's first operand is the scale and zero point. */
static void convert(const Coding *coding, OwWalk *walk, int64_t base)
{
    double x[OW_CHUNK], scales[OW_CHUNK], zeros[OW_CHUNK] = {0};
    while (ow_walk_next(walk)) {
        ow_lane_read_floats(ow_lane(coding->x, base + walk->position, 1), walk->length, x);
        ow_lane_read_floats(ow_walk_lane(walk, 0, coding->scale), walk->length, scales);
        if (coding->zero)
            ow_lane_read_floats(ow_walk_lane(walk, 0, coding->zero), walk->length, zeros);
        for (int64_t i = 0; i < walk->length; i++)
            x[i] = coding->encodes
                       ? nearbyint(ow_dtype_round(coding->precision, x[i] / scales[i])) + zeros[i]
                       : (x[i] - zeros[i]) * scales[i];
        ow_lane_write_floats(ow_lane(coding->y, base + walk->position, 1), walk->length, x);
    }
}

static void convert_uniformly(const Coding *coding)
{
    OwWalk walk = {0};
    ow_walk_add_axis(&walk, coding->x->count, 0, 0, 0);
    convert(coding, &walk, 0);
}

static void convert_along(const Coding *coding, OwAround around)
{
    OwWalk walk = {0};
    ow_walk_add_axis(&walk, around.outer, 0, 0, 0);
    ow_walk_add_axis(&walk, around.size, 1, 0, 0);
    ow_walk_add_axis(&walk, around.inner, 0, 0, 0);
    convert(coding, &walk, 0);
}

static void convert_blocks(const Coding *coding, OwAround around, int64_t block)
{
    for (int64_t o = 0, scale = 0; o < around.outer; o++) {
        for (int64_t start = 0; start < around.size; start += block, scale += around.inner) {
            OwWalk walk = {.offset = {scale}};
            ow_walk_add_axis(&walk, MIN(around.size - start, block), 0, 0, 0);
            ow_walk_add_axis(&walk, around.inner, 1, 0, 0);
            convert(coding, &walk, (o * around.size + start) * around.inner);
        }
    }
}

bool ow_reference_quantize(OwCall *call, OwOpId id)
{
    const OwView *x = call->inputs[0], *scale = call->inputs[1];
    const OwDtype precision = (OwDtype)ow_kernel_int(call, "precision");
    const Coding coding = {.x = x,
                           .scale = scale,
                           .zero = ow_kernel_input(call, 2),
                           .y = call->outputs,
                           .encodes = id == OW_OP_QUANTIZE_LINEAR,
                           .precision = precision ? precision : scale->type.dtype};
    const int64_t axis = ow_kernel_int(call, "axis"), block = ow_kernel_int(call, "block_size");
    if (scale->count == 1)
        convert_uniformly(&coding);
    else if (block == 0)
        convert_along(&coding, ow_around(&x->type, axis));
    else
        convert_blocks(&coding, ow_around(&x->type, axis), block);
    return true;
}

bool ow_reference_dynamic_quantize(OwCall *call, OwOpId id G_GNUC_UNUSED)
{
    const OwView *x = call->inputs[0], *out = call->outputs;
    float low = 0, high = 0;
    for (int64_t i = 0; i < x->count; i++) {
        const float number = (float)ow_float_at(x, i);
        low = number < low ? number : low;
        high = number > high ? number : high;
    }
    const float scale = high > low ? (high - low) / UINT8_MAX : 1;
    *(float *)out[1].data = scale;
    ow_store_float(OW_U8, out[2].data, 0, (double)nearbyintf(-low / scale));
    convert_uniformly(&(Coding){x, &out[1], &out[2], &out[0], true, OW_F32});
    return true;
}
