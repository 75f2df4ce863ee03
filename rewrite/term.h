/* Terms: what a name of the rule language stands for while a rule is tried. */
#ifndef OW_REWRITE_TERM_H
#define OW_REWRITE_TERM_H

#include "rewrite/fold.h"
#include "rewrite/rewrite.h"

typedef enum OwTermKind {
    OW_TERM_UNBOUND,
    OW_TERM_UNKNOWN, /* Not provable while rewriting. What is computed from it is unknown too. */
    OW_TERM_ABSENT,
    OW_TERM_INT, /* Possibly symbolic. Also the truth values, 0 and 1. */
    OW_TERM_FLOAT,
    OW_TERM_STRING,
    OW_TERM_LIST,
    OW_TERM_TENSOR,
    OW_TERM_ATTRS,
} OwTermKind;

typedef struct OwTerm {
    OwTermKind kind;
    union {
        OwDim integer;
        double number;
        const char *text;
        struct {
            const struct OwTerm *items;
            size_t count;
        };
        /* A value of the graph; a constant that is not in the graph, where `value` is NULL; or,
         * where `fact` is not the value's own, the sparse form of a pruned constant. */
        struct {
            const OwFact *fact;
            OwValue *value;
            const char *name;
        };
        const OwAttrs *attrs;
    };
} OwTerm;

/* One attempt at a rule. Terms point into its memory, and last until ow_eval_reset. */
typedef struct OwEval {
    OwSymbols *symbols;
    const OwRewriteOptions *options; /* NULL in a shape function. */
    OwGraph *graph;                  /* Where operators are built; NULL while none may be. */
    OwNode *const *roots;
    size_t n_roots;
    OwTerm *frame;          /* The variables, by slot. */
    OwError *error;         /* Set by whatever returns false. */
    const OwExpr *unproved; /* The expression that last turned out unknown. */
    OwFolder folder;
    GPtrArray *blocks, *tensors;
    size_t used; /* Of the last block. */
    size_t work; /* So far: 1 for a part of an expression, and 1 for a term's worth of memory. */
} OwEval;

void ow_eval_reset(OwEval *eval);
void ow_eval_clear(OwEval *eval);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OwEval, ow_eval_clear)

/* Zeroed. */
void *ow_eval_alloc(OwEval *eval, size_t count, size_t size);
#define ow_eval_new(eval, Type, count) ((Type *)ow_eval_alloc((eval), (count), sizeof(Type)))
#define ow_eval_fail(eval, ...) ow_fail(&(eval)->error, OW_ERROR_RULE, __VA_ARGS__)

/* The longest list that a tensor or `range` becomes. */
enum { OW_MAX_LIST = 1 << 16 };

#define OW_UNKNOWN_TERM ((OwTerm){.kind = OW_TERM_UNKNOWN})
#define OW_ABSENT_TERM ((OwTerm){.kind = OW_TERM_ABSENT})

static inline OwTerm ow_term_int(OwDim integer)
{
    return integer == OW_DIM_UNKNOWN ? OW_UNKNOWN_TERM
                                     : (OwTerm){.kind = OW_TERM_INT, .integer = integer};
}

static inline OwTerm ow_term_float(double number)
{
    return (OwTerm){.kind = OW_TERM_FLOAT, .number = number};
}

static inline OwTerm ow_term_string(const char *text)
{
    return (OwTerm){.kind = OW_TERM_STRING, .text = text};
}

static inline OwTerm ow_term_list(const OwTerm *items, size_t count)
{
    return (OwTerm){.kind = OW_TERM_LIST, .items = items, .count = count};
}

static inline OwTerm ow_term_value(OwValue *value)
{
    if (!value)
        return OW_ABSENT_TERM;
    return (OwTerm){
        .kind = OW_TERM_TENSOR, .fact = &value->fact, .value = value, .name = value->name};
}

static inline bool ow_term_is_pruned_form(OwTerm term)
{
    return term.kind == OW_TERM_TENSOR && term.value && term.fact != &term.value->fact;
}

OwTerm ow_term_take_tensor(OwEval *eval, OwTensor *tensor);
OwTerm ow_term_from_ints(OwEval *eval, const OwDim *integers, size_t count);
/* Unknown if the rank is. */
OwTerm ow_term_from_shape(OwEval *eval, const OwType *type);
/* Absent for NULL. */
OwTerm ow_term_from_attr(OwEval *eval, const OwAttr *attr);

/* The constant that a tensor term holds, in whichever format; else NULL. */
OwTensor *ow_term_get_constant(OwTerm term);
/* Whether that constant has enough zeros to be stored sparse. */
bool ow_term_is_pruned(const OwEval *eval, OwTerm term);

/* These turn a tensor into its contents, or into unknown, and leave other terms as they are. The
 * first gives a number for one element, the second a list for any, the third goes by the rank. */
OwTerm ow_term_as_number(OwTerm term);
OwTerm ow_term_as_list(OwEval *eval, OwTerm term);
OwTerm ow_term_as_plain(OwEval *eval, OwTerm term);

/* False unless `term` is, or holds, one number that is not symbolic. */
bool ow_term_get_float(OwTerm term, double *number);
bool ow_term_get_int(OwTerm term, int64_t *integer);

typedef enum OwTruth { OW_FALSE, OW_TRUE, OW_UNPROVED } OwTruth;

static inline OwTerm ow_term_from_truth(OwTruth truth)
{
    return truth == OW_UNPROVED ? OW_UNKNOWN_TERM : ow_term_int(truth == OW_TRUE);
}

OwTruth ow_term_truth(OwTerm term);
OwTruth ow_terms_equal(OwEval *eval, OwTerm a, OwTerm b);
/* a < b, for numbers. */
OwTruth ow_terms_less(OwEval *eval, OwTerm a, OwTerm b);

/* Describes a term in a message. */
void ow_term_append(GString *out, const OwEval *eval, OwTerm term);
/* Fails with "WHAT needs EXPECTED, not" and the term. */
bool ow_term_refuse(OwEval *eval, const char *what, const char *expected, OwTerm term);

#endif
