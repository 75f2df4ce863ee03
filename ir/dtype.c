/* Element types, and reading and writing one element of any of them. */
#include "ir/dtype.h"

#include <math.h>
#include <string.h>

typedef struct DtypeInfo {
    const char *name;
    size_t size;
    bool is_float, is_signed;
} DtypeInfo;

static const DtypeInfo infos[] = {
    [OW_F32] = {"f32", 4, true, true},   [OW_U8] = {"u8", 1, false, false},
    [OW_I8] = {"i8", 1, false, true},    [OW_U16] = {"u16", 2, false, false},
    [OW_I16] = {"i16", 2, false, true},  [OW_I32] = {"i32", 4, false, true},
    [OW_I64] = {"i64", 8, false, true},  [OW_BOOL] = {"bool", 1, false, false},
    [OW_F16] = {"f16", 2, true, true},   [OW_F64] = {"f64", 8, true, true},
    [OW_U32] = {"u32", 4, false, false}, [OW_U64] = {"u64", 8, false, false},
    [OW_BF16] = {"bf16", 2, true, true},
};

static const DtypeInfo *info_of(OwDtype dtype)
{
    return &infos[(size_t)dtype < G_N_ELEMENTS(infos) ? dtype : OW_DTYPE_UNKNOWN];
}

size_t ow_dtype_size(OwDtype dtype)
{
    return info_of(dtype)->size;
}

const char *ow_dtype_name(OwDtype dtype)
{
    return info_of(dtype)->name ? info_of(dtype)->name : "?";
}

OwDtype ow_dtype_from_name(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(infos); i++)
        if (g_strcmp0(infos[i].name, name) == 0)
            return (OwDtype)i;
    return OW_DTYPE_UNKNOWN;
}

bool ow_dtype_is_float(OwDtype dtype)
{
    return info_of(dtype)->is_float;
}

bool ow_dtype_is_signed(OwDtype dtype)
{
    return info_of(dtype)->is_signed;
}

static float float_from_bits(uint32_t bits)
{
    float number = 0;
    memcpy(&number, &bits, sizeof number);
    return number;
}

float ow_f16_to_float(uint16_t bits)
{
    const uint32_t exponent = (bits >> 10) & 0x1f, fraction = bits & 0x3ff;
    const uint32_t widened = exponent == 0x1f ? 0xff : exponent + 127 - 15;
    const float size = exponent == 0 ? (float)fraction * 0x1p-24F
                                     : float_from_bits(widened << 23 | fraction << 13);
    return bits & 0x8000 ? -size : size;
}

float ow_bf16_to_float(uint16_t bits)
{
    return float_from_bits((uint32_t)bits << 16);
}

/* Rounds once, to nearest even: going through float would round twice. */
static uint16_t narrow(double number, int fraction_bits)
{
    const int bias = (1 << (14 - fraction_bits)) - 1, infinity = (2 * bias + 1) << fraction_bits;
    const int sign = signbit(number) ? 0x8000 : 0;
    if (isnan(number))
        return (uint16_t)(sign | infinity | 1 << (fraction_bits - 1));
    if (number == 0)
        return (uint16_t)sign;
    const int exponent = MAX(ilogb(number), 1 - bias);
    if (exponent > bias)
        return (uint16_t)(sign | infinity);
    /* The leading 1 adds to the exponent's field, and so does a carry out of the fraction. */
    const int significand = (int)nearbyint(ldexp(fabs(number), fraction_bits - exponent));
    return (uint16_t)(sign | (((exponent + bias - 1) << fraction_bits) + significand));
}

uint16_t ow_f16_from_double(double number)
{
    return narrow(number, 10);
}

uint16_t ow_bf16_from_double(double number)
{
    return narrow(number, 7);
}

/* The bits of `number` as an integer of that type, saturated. */
static int64_t saturate(OwDtype dtype, double number)
{
    const int bits = 8 * (int)ow_dtype_size(dtype) - ow_dtype_is_signed(dtype);
    if (isnan(number) || bits <= 0)
        return 0;
    const uint64_t highest = UINT64_MAX >> (64 - bits);
    const double bound = (double)highest + 1;
    if (number >= bound)
        return (int64_t)highest;
    if (number >= 0)
        return (int64_t)(uint64_t)number;
    if (!ow_dtype_is_signed(dtype))
        return 0;
    return number <= -bound ? -(int64_t)highest - 1 : (int64_t)number;
}

static int64_t load_integer(OwDtype dtype, const void *data, int64_t i)
{
    switch (dtype) {
    case OW_BOOL:
        return ((const uint8_t *)data)[i] != 0;
    case OW_U8:
        return ((const uint8_t *)data)[i];
    case OW_I8:
        return (int64_t)((const int8_t *)data)[i];
    case OW_U16:
        return ((const uint16_t *)data)[i];
    case OW_I16:
        return ((const int16_t *)data)[i];
    case OW_U32:
        return ((const uint32_t *)data)[i];
    case OW_I32:
        return ((const int32_t *)data)[i];
    default:
        return ((const int64_t *)data)[i];
    }
}

static void store_integer(OwDtype dtype, void *data, int64_t i, int64_t number)
{
    const OwIndexArray array = {data, (int32_t)ow_dtype_size(dtype)};
    ow_index_set(array, i, dtype == OW_BOOL ? number != 0 : number);
}

double ow_load_float(OwDtype dtype, const void *data, int64_t i)
{
    switch (dtype) {
    case OW_F32:
        return (double)((const float *)data)[i];
    case OW_F64:
        return ((const double *)data)[i];
    case OW_F16:
        return (double)ow_f16_to_float(((const uint16_t *)data)[i]);
    case OW_BF16:
        return (double)ow_bf16_to_float(((const uint16_t *)data)[i]);
    case OW_U64:
        return (double)((const uint64_t *)data)[i];
    default:
        return (double)load_integer(dtype, data, i);
    }
}

int64_t ow_load_int(OwDtype dtype, const void *data, int64_t i)
{
    return ow_dtype_is_float(dtype) ? saturate(OW_I64, ow_load_float(dtype, data, i))
                                    : load_integer(dtype, data, i);
}

void ow_store_float(OwDtype dtype, void *data, int64_t i, double number)
{
    switch (dtype) {
    case OW_F32:
        ((float *)data)[i] = (float)number;
        break;
    case OW_F64:
        ((double *)data)[i] = number;
        break;
    case OW_F16:
        ((uint16_t *)data)[i] = ow_f16_from_double(number);
        break;
    case OW_BF16:
        ((uint16_t *)data)[i] = ow_bf16_from_double(number);
        break;
    default:
        store_integer(dtype, data, i, dtype == OW_BOOL ? number != 0 : saturate(dtype, number));
    }
}

void ow_store_int(OwDtype dtype, void *data, int64_t i, int64_t number)
{
    if (dtype == OW_F32)
        ((float *)data)[i] = (float)number;
    else if (ow_dtype_is_float(dtype))
        ow_store_float(dtype, data, i, (double)number);
    else
        store_integer(dtype, data, i, number);
}

double ow_dtype_round(OwDtype dtype, double number)
{
    union {
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
        float f32;
        double f64;
    } element = {.u64 = 0};
    if (ow_dtype_size(dtype) == 0)
        return number;
    ow_store_float(dtype, &element, 0, number);
    return ow_load_float(dtype, &element, 0);
}
