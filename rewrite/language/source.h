/* The text of a rule file, places in it, and errors that point at one. */
#ifndef OW_REWRITE_LANGUAGE_SOURCE_H
#define OW_REWRITE_LANGUAGE_SOURCE_H

#include "ir/base.h"
#include "rewrite/language/arena.h"

G_BEGIN_DECLS

typedef struct OwRuleSource {
    const char *file;
    char *text; /* UTF-8 without a byte order mark, whose lines end in \n. */
    size_t length;
    GArray *lines;       /* The offset at which each starts, as size_t. */
    const char *subject; /* What errors are about, such as "rule 'spmm'"; or NULL. */
    OwArena scratch;     /* For what is needed only while the file is read. */
} OwRuleSource;

/* Both count from 1, the column in bytes. */
typedef struct OwPlace {
    unsigned line, column;
} OwPlace;

/* A piece of the source, with its container's escapes undone. */
typedef struct OwSnippet {
    const char *text;
    size_t offset;
    const uint32_t *origins; /* For each byte and the end, its offset; NULL if they run on. */
} OwSnippet;

/* Decodes `text`. The source must be cleared after a failure too. */
bool ow_rule_source_init(OwRuleSource *source, const char *file, const char *text, size_t length,
                         OwError **error);
/* The same for text that is known to be UTF-8. */
void ow_rule_source_init_decoded(OwRuleSource *source, const char *file, const char *text,
                                 size_t length);
void ow_rule_source_clear(OwRuleSource *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OwRuleSource, ow_rule_source_clear)

OwPlace ow_rule_source_locate(const OwRuleSource *source, size_t offset);

static inline size_t ow_snippet_origin(const OwSnippet *snippet, size_t index)
{
    return snippet->origins ? snippet->origins[index] : snippet->offset + index;
}

/* Sets an OW_ERROR_RULE of "file:line:column: subject: message", the line, and a caret. */
void ow_rule_source_set_error(const OwRuleSource *source, OwPlace place, OwError **error,
                              const char *format, ...) G_GNUC_PRINTF(4, 5);
#define ow_rule_source_fail(source, place, error, ...)                                             \
    (ow_rule_source_set_error(source, place, error, __VA_ARGS__), false)

/* "; did you mean 'x'?" for the nearest of `names`, else "; " and `otherwise`. In the scratch. */
const char *ow_rule_source_suggest(OwRuleSource *source, const char *name, const GPtrArray *names,
                                   const char *otherwise);

G_END_DECLS

#endif
