/* A rule file as a tree of named items, the same whether it was written in XML or in JSON. */
#ifndef OW_REWRITE_LANGUAGE_DOCUMENT_H
#define OW_REWRITE_LANGUAGE_DOCUMENT_H

#include "rewrite/language/source.h"

G_BEGIN_DECLS

typedef enum OwFieldFlags {
    OW_FIELD_ELEMENT = 1 << 0, /* In XML an element, */
    OW_FIELD_CONTENT = 1 << 1, /* or its parent's text; with neither, an attribute. */
    OW_FIELD_REQUIRED = 1 << 2,
    OW_FIELD_REPEATS = 1 << 3,
    OW_FIELD_LITERAL = 1 << 4, /* JSON may give a number or a list in place of its text. */
} OwFieldFlags;

typedef struct OwField {
    const char *name, *json_name;
    unsigned flags;
    const struct OwField *fields; /* Ends at a NULL name. NULL if the item is text. */
} OwField;

extern const OwField ow_document_root;

typedef struct OwItem {
    const OwField *field;
    OwPlace place;
    OwSnippet value;
    struct OwItem *first, *last, *next;
} OwItem;

/* These return the root, in the source's scratch, with every required field present. */
OwItem *ow_document_read(OwRuleSource *source, OwError **error);
OwItem *ow_document_read_xml(OwRuleSource *source, OwError **error);
OwItem *ow_document_read_json(OwRuleSource *source, OwError **error);

/* For the readers. `parent` is NULL for the root; a second item of a single field is an error. */
OwItem *ow_item_add(OwRuleSource *source, OwItem *parent, const OwField *field, size_t offset,
                    OwError **error);
/* The first required field that `item` lacks, or NULL. */
const OwField *ow_item_find_missing(const OwItem *item);

/* The first child of that name, and the next sibling of the same; NULL if there is none. */
const OwItem *ow_item_find(const OwItem *item, const char *name);
const OwItem *ow_item_find_next(const OwItem *item);
size_t ow_item_count(const OwItem *item, const char *name);
/* Whether the text of `item` is that word, in any case and between any blanks. */
bool ow_item_is_word(const OwItem *item, const char *word);
/* The text of the first child of that name, or NULL. */
const char *ow_item_get_text(const OwItem *item, const char *name);

#define OW_FOR_ITEMS(child, item, name)                                                            \
    for (const OwItem *(child) = ow_item_find(item, name); (child);                                \
         (child) = ow_item_find_next(child))

G_END_DECLS

#endif
