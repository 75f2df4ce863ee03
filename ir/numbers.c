/* Numbers to and from text. The common cases avoid the C library, which would take most of the time
 * that reading a large text file does. */
#include "ir/numbers.h"

#include <math.h>
#include <string.h>

static bool take_sign(const char **at, const char *end)
{
    if (*at == end || (**at != '-' && **at != '+'))
        return false;
    return *(*at)++ == '-';
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool parse_magnitude(const char *at, const char *end, uint64_t *magnitude)
{
    uint64_t sum = 0;
    if (at == end)
        return false;
    for (; at < end; at++) {
        if (!is_digit(*at) || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, *at - '0', &sum))
            return false;
    }
    *magnitude = sum;
    return true;
}

bool ow_parse_int(const char *text, size_t length, int64_t *number)
{
    const char *end = text + length;
    const bool negative = take_sign(&text, end);
    uint64_t magnitude;
    if (!parse_magnitude(text, end, &magnitude) || magnitude > (uint64_t)INT64_MAX + negative)
        return false;
    *number = (int64_t)(negative ? 0 - magnitude : magnitude);
    return true;
}

static bool is_word(const char *at, const char *end, const char *word)
{
    return (size_t)(end - at) == strlen(word) && g_ascii_strncasecmp(at, word, strlen(word)) == 0;
}

static double convert_slowly(const char *at, const char *end)
{
    char small[64];
    const size_t length = (size_t)(end - at);
    g_autofree char *large = length < sizeof small ? NULL : g_malloc(length + 1);
    char *copy = large ? large : small;
    for (size_t i = 0; i < length; i++)
        copy[i] = (char)(at[i] == 'd' || at[i] == 'D' ? 'e' : at[i]);
    copy[length] = '\0';
    return g_ascii_strtod(copy, NULL);
}

static bool parse_decimal(const char *start, const char *end, double *number)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const char *at = start;
    uint64_t mantissa = 0;
    int64_t digits = 0, decimals = 0, exponent = 0;
    for (; at < end && is_digit(*at); at++, digits++)
        mantissa = mantissa * 10 + (uint64_t)(*at - '0');
    if (at < end && *at == '.') {
        for (at++; at < end && is_digit(*at); at++, decimals++)
            mantissa = mantissa * 10 + (uint64_t)(*at - '0');
    }
    if (digits + decimals == 0)
        return false;
    if (at < end) {
        const char mark = g_ascii_tolower(*at++);
        if ((mark != 'e' && mark != 'd') || !ow_parse_int(at, (size_t)(end - at), &exponent))
            return false;
    }
    /* Where the mantissa and the power of ten are both exact, one operation rounds correctly. */
    if (digits + decimals <= 19 && mantissa <= UINT64_C(1) << 53 && exponent >= decimals - 22 &&
        exponent <= decimals + 22) {
        exponent -= decimals;
        *number = exponent < 0 ? (double)mantissa / powers[-exponent]
                               : (double)mantissa * powers[exponent];
        return true;
    }
    *number = convert_slowly(start, end);
    return isfinite(*number);
}

bool ow_parse_double(const char *text, size_t length, double *number)
{
    const char *end = text + length;
    const bool negative = take_sign(&text, end);
    if (!parse_decimal(text, end, number)) {
        if (is_word(text, end, "inf") || is_word(text, end, "infinity"))
            *number = (double)INFINITY;
        else if (is_word(text, end, "nan"))
            *number = (double)NAN;
        else
            return false;
    }
    if (negative)
        *number = -*number;
    return true;
}

bool ow_parse_element(const char *text, size_t length, OwDtype dtype, void *data, int64_t i)
{
    if (dtype == OW_U64)
        return parse_magnitude(text, text + length, (uint64_t *)data + i);
    if (ow_dtype_is_float(dtype)) {
        double number;
        if (!ow_parse_double(text, length, &number))
            return false;
        ow_store_float(dtype, data, i, number);
        return isinf(number) || !isinf(ow_load_float(dtype, data, i));
    }
    int64_t number;
    if (!ow_parse_int(text, length, &number))
        return false;
    ow_store_int(dtype, data, i, number);
    return ow_load_int(dtype, data, i) == number;
}

static void append_magnitude(GString *out, uint64_t magnitude)
{
    char digits[20];
    size_t at = sizeof digits;
    do
        digits[--at] = (char)('0' + magnitude % 10);
    while (magnitude /= 10);
    g_string_append_len(out, digits + at, (gssize)(sizeof digits - at));
}

void ow_append_int(GString *out, int64_t number)
{
    if (number < 0)
        g_string_append_c(out, '-');
    append_magnitude(out, number < 0 ? 0 - (uint64_t)number : (uint64_t)number);
}

static void append_finite(GString *out, OwDtype dtype, double number)
{
    if (number == trunc(number) && fabs(number) < 1e7) {
        if (signbit(number))
            g_string_append_c(out, '-');
        append_magnitude(out, (uint64_t)fabs(number));
        return;
    }
    /* Up to this many digits always survive the type, and %g drops those that are not needed. */
    int digits = dtype == OW_F64 ? 15 : dtype == OW_F32 ? 6 : 2;
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    for (;; digits++) {
        const char format[] = {'%', '.', (char)('0' + digits / 10), (char)('0' + digits % 10),
                               'g', '\0'};
        double back;
        g_ascii_formatd(text, sizeof text, format, number);
        if (digits == 17 ||
            (ow_parse_double(text, strlen(text), &back) && ow_dtype_round(dtype, back) == number))
            break;
    }
    g_string_append(out, text);
}

void ow_append_element(GString *out, OwDtype dtype, const void *data, int64_t i)
{
    if (dtype == OW_U64) {
        append_magnitude(out, ((const uint64_t *)data)[i]);
    } else if (!ow_dtype_is_float(dtype)) {
        ow_append_int(out, ow_load_int(dtype, data, i));
    } else {
        const double number = ow_load_float(dtype, data, i);
        if (isfinite(number))
            append_finite(out, dtype, number);
        else
            g_string_append(out, isnan(number) ? "nan" : number < 0 ? "-inf" : "inf");
    }
}
