/* Walking through the lines and fields of a text file. */
#ifndef OW_FRONTENDS_TENSORS_LINES_H
#define OW_FRONTENDS_TENSORS_LINES_H

#include "frontends/tensors/format.h"

G_BEGIN_DECLS

typedef struct OwSpan {
    const char *at, *end;
} OwSpan;

struct OwLines {
    OwSpan rest;
    size_t number; /* Of the line that was given last, from 1. */
};

/* The arguments for "%.*s", which keep a message short. */
#define OW_SPAN_ARGS(span) (int)MIN((span).end - (span).at, 40), (span).at

static inline size_t ow_span_length(OwSpan span)
{
    return (size_t)(span.end - span.at);
}

/* In any case. */
bool ow_span_is(OwSpan span, const char *word);
/* Without the spaces and tabs around it. */
OwSpan ow_span_trim(OwSpan span);
/* Takes the next run of characters other than spaces, tabs and `separator`, which may be ' '. */
bool ow_span_next_word(OwSpan *span, char separator, OwSpan *word);

/* UTF-8 without a byte order mark, from that or UTF-16; NULL if `bytes` are no text. */
GBytes *ow_decode_text(GBytes *bytes);

OwLines ow_lines_from_bytes(GBytes *text);
/* Takes the next line that is not blank. Lines end in LF, CRLF or CR. */
bool ow_lines_next(OwLines *lines, OwSpan *line);
/* The same, but past comments too, which start with % or #. */
bool ow_lines_next_data(OwLines *lines, OwSpan *line);

G_END_DECLS

#endif
