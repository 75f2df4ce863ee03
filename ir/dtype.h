/* Element types, and reading and writing one element of any of them. */
#ifndef OW_IR_DTYPE_H
#define OW_IR_DTYPE_H

#include "ir/base.h"

G_BEGIN_DECLS

/* 0 for anything that is not an element type. */
size_t ow_dtype_size(OwDtype dtype);
/* "f32", "bool"; "?" if unknown. */
const char *ow_dtype_name(OwDtype dtype);
OwDtype ow_dtype_from_name(const char *name);
bool ow_dtype_is_float(OwDtype dtype);
/* True of the signed integers and the floats. */
bool ow_dtype_is_signed(OwDtype dtype);

float ow_f16_to_float(uint16_t bits);
uint16_t ow_f16_from_double(double number);
float ow_bf16_to_float(uint16_t bits);
uint16_t ow_bf16_from_double(double number);

/* Floats round to nearest. A float becomes an integer by truncating and saturating, NaN as 0; an
 * integer wraps into a narrower one; a bool is whether the number differs from 0. */
double ow_load_float(OwDtype dtype, const void *data, int64_t i);
int64_t ow_load_int(OwDtype dtype, const void *data, int64_t i);
void ow_store_float(OwDtype dtype, void *data, int64_t i, double number);
void ow_store_int(OwDtype dtype, void *data, int64_t i, int64_t number);

/* What `number` becomes when it is stored as a `dtype`. */
double ow_dtype_round(OwDtype dtype, double number);

G_END_DECLS

#endif
