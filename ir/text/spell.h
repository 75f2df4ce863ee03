/* Spells the names, types, tensors and attributes of the text form, for the printer of graphs. */
#ifndef OW_IR_TEXT_SPELL_H
#define OW_IR_TEXT_SPELL_H

#include "ir/text.h"

G_BEGIN_DECLS

typedef struct OwSpeller {
    GString *out;
    unsigned flags;
    OwTextStore *store;
    const OwSymbols *symbols;
    GHashTable *unnamed; /* The sizes without a name that ow_spell_count_sizes has seen. */
    int64_t n_labels;
} OwSpeller;

void ow_speller_clear(OwSpeller *speller);

/* Whether a tensor is short enough to stand among operands. */
bool ow_spell_is_small(const OwView *view);
/* Call this for each type that carries information, before any is spelled: a size without a name
 * gets a label if it comes up twice. */
void ow_spell_count_sizes(OwSpeller *speller, const OwType *type);

/* In quotes if it needs them. */
void ow_spell_name(GString *out, const char *name);
void ow_spell_type(OwSpeller *speller, const OwType *type);
/* `name` may be NULL; it is a hint for the store. */
void ow_spell_literal(OwSpeller *speller, OwTensor *tensor, const char *name);
void ow_spell_attr(OwSpeller *speller, const OwAttr *attr);

G_END_DECLS

#endif
