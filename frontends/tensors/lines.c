/* Walking through the lines and fields of a text file. */
#include "frontends/tensors/lines.h"

#include <string.h>

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

bool ow_span_is(OwSpan span, const char *word)
{
    return ow_span_length(span) == strlen(word) &&
           g_ascii_strncasecmp(span.at, word, strlen(word)) == 0;
}

OwSpan ow_span_trim(OwSpan span)
{
    while (span.at < span.end && is_blank(*span.at))
        span.at++;
    while (span.at < span.end && is_blank(span.end[-1]))
        span.end--;
    return span;
}

bool ow_span_next_word(OwSpan *span, char separator, OwSpan *word)
{
    const char *at = span->at;
    while (at < span->end && (is_blank(*at) || *at == separator))
        at++;
    word->at = at;
    while (at < span->end && !is_blank(*at) && *at != separator)
        at++;
    span->at = word->end = at;
    return word->at < word->end;
}

GBytes *ow_decode_text(GBytes *bytes)
{
    enum { SNIFFED = 1024 };
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    if (ow_file_has(bytes, 0, OW_MAGIC("\xff\xfe")) ||
        ow_file_has(bytes, 0, OW_MAGIC("\xfe\xff"))) {
        char *text = g_convert(data, (gssize)size, "UTF-8", "UTF-16", NULL, &size, NULL);
        return text ? g_bytes_new_take(text, size) : NULL;
    }
    if (size == 0 || memchr(data, '\0', MIN(size, SNIFFED)))
        return NULL;
    const size_t mark = ow_file_has(bytes, 0, OW_MAGIC("\xef\xbb\xbf")) ? 3 : 0;
    /* DOS ends a file with Ctrl-Z. */
    return g_bytes_new_from_bytes(bytes, mark, size - mark - (data[size - 1] == '\x1a'));
}

OwLines ow_lines_from_bytes(GBytes *text)
{
    size_t size;
    const char *data = g_bytes_get_data(text, &size);
    data = size ? data : "";
    return (OwLines){.rest = {data, data + size}};
}

bool ow_lines_next(OwLines *lines, OwSpan *line)
{
    const char *end = lines->rest.end;
    while (lines->rest.at < end) {
        const char *at = lines->rest.at;
        while (at < end && *at != '\n' && *at != '\r')
            at++;
        *line = (OwSpan){lines->rest.at, at};
        if (at < end)
            at += at[0] == '\r' && at + 1 < end && at[1] == '\n' ? 2 : 1;
        lines->rest.at = at;
        lines->number++;
        if (ow_span_length(ow_span_trim(*line)) > 0)
            return true;
    }
    return false;
}

/* A row that starts with one of a spreadsheet's errors is damaged data, and no comment. */
static bool is_cell_error(OwSpan text)
{
    static const char *const errors[] = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"};
    for (size_t i = 0; i < G_N_ELEMENTS(errors); i++) {
        const size_t length = strlen(errors[i]);
        if (ow_span_length(text) >= length && memcmp(text.at, errors[i], length) == 0)
            return true;
    }
    return false;
}

bool ow_lines_next_data(OwLines *lines, OwSpan *line)
{
    while (ow_lines_next(lines, line)) {
        const OwSpan text = ow_span_trim(*line);
        if (*text.at != '%' && (*text.at != '#' || is_cell_error(text)))
            return true;
    }
    return false;
}
