/* Evaluating the expressions of conditions, emits and functions.
 *
 * Each function here returns false for a fault, which is in eval->error. What merely cannot be
 * known while rewriting is no fault: the result is then unknown. */
#ifndef OW_REWRITE_EVAL_H
#define OW_REWRITE_EVAL_H

#include "rewrite/term.h"

bool ow_eval_expr(OwEval *eval, const OwExpr *expr, OwTerm *result);

/* Runs the steps and gives the list of results. A lone call is asked for `wanted` of them. */
bool ow_eval_body(OwEval *eval, const OwBody *body, size_t wanted, OwTerm *results);

/* `a sign b`, for + - * / // and %. */
bool ow_eval_arithmetic(OwEval *eval, const char *sign, OwTerm a, OwTerm b, OwTerm *result);

#endif
