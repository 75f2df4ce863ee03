/* Literals of the rule language, as the data that a generated case is made from. */
#ifndef OW_API_RULES_LITERAL_H
#define OW_API_RULES_LITERAL_H

#include "api/rules/draw.h"
#include "rewrite/language/parser.h"

G_BEGIN_DECLS

OwExpr *ow_literal_new_int(OwArena *arena, int64_t number);
OwExpr *ow_literal_new_float(OwArena *arena, double number);
/* The sizes of `list`. */
OwExpr *ow_literal_new_list(OwArena *arena, const OwType *list);

/* A random value for an attribute of a node whose first input is `peer`, which may be NULL. Strings
 * come from the attribute's usual ones and from the conditions of `rule`. */
const OwExpr *ow_literal_draw_attr(OwArena *arena, OwDice *dice, const OwAttrSpec *spec,
                                   const OwType *peer, const OwRule *rule);

/* 0 for what is not a number. */
double ow_literal_get_number(const OwExpr *literal);
/* Sets the rank and the sizes of `type`. False unless `literal` is a list of sizes. */
bool ow_literal_get_shape(const OwExpr *literal, OwType *type);
/* A dense tensor, of i64 or f32 if `dtype` is unknown. NULL unless it is numbers in even lists. */
OwTensor *ow_literal_to_tensor(const OwExpr *literal, OwDtype dtype);
/* Sets nothing for `_`. `spec` may be NULL. */
void ow_literal_set_attr(const OwExpr *literal, const char *name, const OwAttrSpec *spec,
                         OwAttrs *attrs);

G_END_DECLS

#endif
