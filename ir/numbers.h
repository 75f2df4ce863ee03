/* Numbers to and from text, the same in every locale. */
#ifndef OW_IR_NUMBERS_H
#define OW_IR_NUMBERS_H

#include "ir/dtype.h"

G_BEGIN_DECLS

/* Each takes all of the `length` bytes, or fails; so does a number that is out of range. */
bool ow_parse_int(const char *text, size_t length, int64_t *number);
/* Decimal only. Takes "inf", "infinity" and "nan" in any case, and Fortran's D for E. */
bool ow_parse_double(const char *text, size_t length, double *number);
/* Sets data[i], unless the number does not fit `dtype`. A bool is 0 or 1. */
bool ow_parse_element(const char *text, size_t length, OwDtype dtype, void *data, int64_t i);

/* Appends few digits that read back as data[i]. Every NaN is "nan". */
void ow_append_element(GString *out, OwDtype dtype, const void *data, int64_t i);
void ow_append_int(GString *out, int64_t number);

G_END_DECLS

#endif
