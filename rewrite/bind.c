/* Matching the leaves of a pattern, which need no search: names, constraints, literals, lists. */
#include "rewrite/bind.h"

#include <float.h>
#include <math.h>
#include <string.h>

OwBinder ow_binder_begin(OwEval *eval, size_t n_slots)
{
    eval->frame = ow_eval_new(eval, OwTerm, n_slots);
    return (OwBinder){.eval = eval, .trail = ow_eval_new(eval, int, n_slots)};
}

void ow_binder_undo(OwBinder *binder, size_t n_bound)
{
    while (binder->n_bound > n_bound)
        binder->eval->frame[binder->trail[--binder->n_bound]].kind = OW_TERM_UNBOUND;
}

static bool holds(const OwBinder *binder, OwTruth truth)
{
    return truth == OW_TRUE || (binder->lenient && truth == OW_UNPROVED);
}

static bool bind_slot(OwBinder *binder, int slot, OwTerm term)
{
    if (slot < 0)
        return true;
    OwTerm *bound = &binder->eval->frame[slot];
    if (bound->kind != OW_TERM_UNBOUND)
        return holds(binder, ow_terms_equal(binder->eval, *bound, term));
    *bound = term;
    binder->trail[binder->n_bound++] = slot;
    return true;
}

/* A constant of one element and several axes is no mere number where it raises a result's rank. */
static bool is_scalar_for(OwTerm term, const OwNode *reader)
{
    const int rank = term.fact->type.rank;
    if (ow_type_count(&term.fact->type) != 1)
        return false;
    if (rank == 0 || !reader || !(reader->op->traits & OW_TRAIT_ELEMENTWISE) || reader->n_in == 1)
        return true;
    for (size_t i = 0; i < reader->n_in; i++)
        if (reader->in[i] && reader->in[i] != term.value && reader->in[i]->fact.type.rank >= rank)
            return true;
    return false;
}

static double rounding_error(OwDtype dtype)
{
    switch (dtype) {
    case OW_F16:
        return 0x1p-11;
    case OW_BF16:
        return 0x1p-8;
    case OW_F64:
        return 2 * DBL_EPSILON;
    default:
        return 2 * (double)FLT_EPSILON;
    }
}

static bool bind_number(OwBinder *binder, const OwExpr *pattern, OwTerm term, const OwNode *reader)
{
    const bool tensor = term.kind == OW_TERM_TENSOR;
    if (tensor && !is_scalar_for(term, reader))
        return false;
    const double tolerance = rounding_error(tensor ? term.fact->type.dtype : OW_F32);
    const bool whole = pattern->kind == OW_EXPR_INT;
    const double wanted = whole ? (double)pattern->integer : pattern->number;
    term = ow_term_as_number(term);
    if (term.kind != OW_TERM_FLOAT) {
        const OwTerm literal =
            whole ? ow_term_int(ow_dim_from_number(pattern->integer)) : ow_term_float(wanted);
        return holds(binder, ow_terms_equal(binder->eval, term, literal));
    }
    if (!isfinite(wanted))
        return term.number == wanted || (isnan(wanted) && isnan(term.number));
    return fabs(term.number - wanted) <= tolerance * fabs(wanted);
}

static bool bind_list(OwBinder *binder, const OwExpr *pattern, OwTerm term)
{
    if (term.kind == OW_TERM_TENSOR && term.fact->type.rank != 1)
        return false;
    term = ow_term_as_list(binder->eval, term);
    size_t fixed = 0;
    for (size_t i = 0; i < pattern->n_args; i++)
        fixed += pattern->args[i]->kind != OW_EXPR_SPREAD;
    const bool blind = term.kind == OW_TERM_UNKNOWN && binder->lenient;
    if (!blind && (term.kind != OW_TERM_LIST || term.count < fixed ||
                   (term.count > fixed && fixed == pattern->n_args)))
        return false;
    for (size_t i = 0, at = 0; i < pattern->n_args; i++) {
        const OwExpr *item = pattern->args[i];
        OwTerm part = OW_UNKNOWN_TERM;
        if (!blind && item->kind == OW_EXPR_SPREAD) {
            part = ow_term_list(term.items + at, term.count - fixed);
            at += part.count;
        } else if (!blind) {
            part = term.items[at++];
        }
        if (item->kind != OW_EXPR_ABSENT && !ow_bind(binder, item, part, NULL))
            return false;
    }
    return true;
}

/* Turns a pruned weight into its sparse form, which is not made until something reads it. */
static bool take_pruned_form(OwEval *eval, const OwConstraint *wanted, OwTerm *term,
                             const OwNode *reader)
{
    const OwType *type = &term->fact->type;
    const OwFormat natural = type->rank == 2 ? OW_CSR : OW_COO;
    const OwFormat format = wanted->klass == OW_CLASS_FORMAT ? wanted->format : natural;
    /* Elsewhere an integer may be a code, whose zero is a zero point. */
    const bool zero_is_zero =
        ow_dtype_is_float(type->dtype) || (reader && reader->op->id == OW_OP_MATMUL);
    if (!reader || !((reader->op->traits & OW_TRAIT_PRODUCT) || reader->op->id == OW_OP_FOREIGN) ||
        !term->fact->constant || !zero_is_zero || type->rank < 2 || format == OW_BSR ||
        !ow_term_is_pruned(eval, *term))
        return false;
    OwFact *fact = ow_eval_new(eval, OwFact, 1);
    ow_fact_init(fact, type);
    fact->type.format = format;
    term->fact = fact;
    return true;
}

/* Checks the class, and for a sparse one moves `term` to the sparse value. */
static bool fit_class(OwEval *eval, const OwConstraint *wanted, OwTerm *term, const OwNode *reader)
{
    OwValue *sparse = ow_value_get_sparse(term->value);
    switch (wanted->klass) {
    case OW_CLASS_ANY:
        return true;
    case OW_CLASS_DENSE:
        return !sparse;
    case OW_CLASS_CONST:
        return !sparse && term->fact->constant;
    case OW_CLASS_SCALAR:
        return !sparse && term->fact->constant && is_scalar_for(*term, reader);
    default:
        if (!sparse)
            return take_pruned_form(eval, wanted, term, reader);
        *term = ow_term_value(sparse);
        return (wanted->klass == OW_CLASS_SPARSE || sparse->fact.type.format == wanted->format) &&
               (wanted->fill || sparse->fact.type.fill == 0);
    }
}

static bool bind_part(OwBinder *binder, const OwExpr *pattern, OwTerm term)
{
    if (pattern->kind == OW_EXPR_ABSENT)
        return true;
    return (term.kind != OW_TERM_UNKNOWN || binder->lenient) &&
           ow_bind(binder, pattern, term, NULL);
}

static bool bind_constraint(OwBinder *binder, const OwConstraint *wanted, OwTerm *term,
                            const OwNode *reader)
{
    OwEval *eval = binder->eval;
    if (term->kind != OW_TERM_TENSOR ||
        (!binder->lenient && !fit_class(eval, wanted, term, reader)))
        return false;
    const OwType *type = &term->fact->type;
    const bool typed = type->dtype != OW_DTYPE_UNKNOWN;
    if (wanted->dtype &&
        !bind_part(binder, wanted->dtype, typed ? ow_term_int(type->dtype) : OW_UNKNOWN_TERM))
        return false;
    if (wanted->dims && !bind_part(binder, wanted->dims, ow_term_from_shape(eval, type)))
        return false;
    if (!wanted->fill)
        return true;
    OwTensor *fill = typed ? ow_tensor_new_scalar(type->dtype, type->fill) : NULL;
    return bind_part(binder, wanted->fill,
                     fill ? ow_term_take_tensor(eval, fill) : OW_UNKNOWN_TERM);
}

static bool bind_spread(OwBinder *binder, const OwExpr *pattern, OwTerm list, const OwNode *reader)
{
    if (pattern->constraint && list.kind == OW_TERM_LIST) {
        OwTerm *items = ow_eval_new(binder->eval, OwTerm, list.count);
        for (size_t i = 0; i < list.count; i++) {
            items[i] = list.items[i];
            if (!bind_constraint(binder, pattern->constraint, &items[i], reader))
                return false;
        }
        list.items = items;
    }
    return bind_slot(binder, pattern->slot, list);
}

bool ow_bind(OwBinder *binder, const OwExpr *pattern, OwTerm term, const OwNode *reader)
{
    if (term.kind == OW_TERM_ABSENT)
        return pattern->kind == OW_EXPR_ABSENT ||
               (pattern->optional &&
                (pattern->kind != OW_EXPR_NAME || bind_slot(binder, pattern->slot, term)));
    switch (pattern->kind) {
    case OW_EXPR_NAME:
        return (!pattern->constraint ||
                bind_constraint(binder, pattern->constraint, &term, reader)) &&
               bind_slot(binder, pattern->slot, term);
    case OW_EXPR_SPREAD:
        return bind_spread(binder, pattern, term, reader);
    case OW_EXPR_INT:
    case OW_EXPR_FLOAT:
        return bind_number(binder, pattern, term, reader);
    case OW_EXPR_STRING:
        return term.kind == OW_TERM_STRING && strcmp(term.text, pattern->text) == 0;
    case OW_EXPR_LIST:
        return bind_list(binder, pattern, term);
    default:
        return false;
    }
}
