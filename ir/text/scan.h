/* The words of the text form, and its types and literals, which the parser of graphs builds on.
 *
 * A scanner always stands at the start of a token. A `take` function moves past its token if that
 * comes next, and otherwise changes nothing; an `expect` or `scan` function fails instead. */
#ifndef OW_IR_TEXT_SCAN_H
#define OW_IR_TEXT_SCAN_H

#include "ir/text.h"

G_BEGIN_DECLS

typedef struct OwScanner {
    const char *start, *at, *end;
    OwSymbols *symbols;  /* NULL where every size must be a number. */
    GHashTable *unnamed; /* From the N of ?N to its OwDim. */
    OwTextStore *store;
    uint64_t claimed; /* For ow_check_sparse_claim. */
    OwError **error;
} OwScanner;

typedef struct OwToken {
    const char *text;
    size_t length;
} OwToken;

void ow_scanner_init(OwScanner *scanner, const char *text, size_t length, OwError **error);
void ow_scanner_clear(OwScanner *scanner);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OwScanner, ow_scanner_clear)

/* Puts "LINE:COLUMN: " of `place` before the error, which is set. */
void ow_scan_locate(const OwScanner *scanner, const char *place);
#define ow_scan_fail(scanner, place, ...)                                                          \
    (g_set_error((scanner)->error, OW_ERROR, OW_ERROR_FORMAT, __VA_ARGS__),                        \
     ow_scan_locate((scanner), (place)), false)
/* Fails with "expected WHAT, but found" and the next token. */
void ow_scan_report(const OwScanner *scanner, const char *what);
#define ow_scan_unexpected(scanner, what) (ow_scan_report((scanner), (what)), false)

/* The next character, or 0 at the end. */
static inline char ow_scan_peek(const OwScanner *scanner)
{
    return (char)(scanner->at < scanner->end ? *scanner->at : '\0');
}

/* The identifier, or else the number, that comes next; of length 0 if there is none. */
OwToken ow_scan_peek_word(const OwScanner *scanner);
OwToken ow_scan_peek_number(const OwScanner *scanner);
/* The character that follows the next identifier or string, or 0. */
char ow_scan_peek_after_name(const OwScanner *scanner);
void ow_scan_skip(OwScanner *scanner, size_t length);

bool ow_token_is(OwToken token, const char *word);
/* The element type that the token names, if any. */
OwDtype ow_token_get_dtype(OwToken token);

bool ow_scan_take(OwScanner *scanner, char c);
bool ow_scan_take_word(OwScanner *scanner, const char *word);
bool ow_scan_expect(OwScanner *scanner, char c);
/* Moves through a list whose opening bracket has been taken, and is true while an item comes next.
 * `*count` starts at 0 and counts the items. Afterwards, expect the bracket `close`. */
bool ow_scan_more(OwScanner *scanner, char close, size_t *count);

/* An identifier or a quoted string, for g_free. `what` is for the error. */
char *ow_scan_name(OwScanner *scanner, const char *what);
/* An integer that is not negative. */
bool ow_scan_count(OwScanner *scanner, const char *what, int64_t *count);

/* Whether `name` can be written without quotes. */
bool ow_text_is_plain_name(const char *name);

bool ow_scan_type(OwScanner *scanner, OwType *type);
bool ow_scan_at_literal(const OwScanner *scanner);
OwTensor *ow_scan_literal(OwScanner *scanner);
/* Reads `name=value` into `attrs`, which may hold at most `most`. */
bool ow_scan_attr(OwScanner *scanner, OwAttrs *attrs, size_t most);

G_END_DECLS

#endif
