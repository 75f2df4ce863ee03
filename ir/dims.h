/* Symbolic integers: polynomials over sizes that are known only at run time.
 *
 * An OwDim is a number, OW_DIM_UNKNOWN or a symbol. Symbols are interned, so two are provably the
 * same size exactly when they compare equal. They lie just below OW_DIM_UNKNOWN, which leaves the
 * other negative numbers free for the contents of integer tensors, such as Reshape's -1. */
#ifndef OW_IR_DIMS_H
#define OW_IR_DIMS_H

#include "ir/base.h"

G_BEGIN_DECLS

typedef struct OwSymbols OwSymbols;

OwSymbols *ow_symbols_new(void);
OwSymbols *ow_symbols_ref(OwSymbols *symbols);
void ow_symbols_unref(OwSymbols *symbols);

static inline bool ow_dim_is_number(OwDim dim)
{
    return dim > OW_DIM_UNKNOWN || dim < OW_DIM_UNKNOWN - INT32_MAX;
}

static inline bool ow_dim_is_symbol(OwDim dim)
{
    return !ow_dim_is_number(dim) && dim != OW_DIM_UNKNOWN;
}

/* The few numbers that look like symbols become unknown. */
static inline OwDim ow_dim_from_number(int64_t number)
{
    return ow_dim_is_number(number) ? number : OW_DIM_UNKNOWN;
}

/* Provably equal. */
static inline bool ow_dims_same(OwDim a, OwDim b)
{
    return a == b && a != OW_DIM_UNKNOWN;
}

/* Not provably different. */
static inline bool ow_dims_agree(OwDim a, OwDim b)
{
    return a == b || !ow_dim_is_number(a) || !ow_dim_is_number(b);
}

/* Of two that are known to be equal, the more telling: a number, else the older symbol. */
static inline OwDim ow_dim_merge(OwDim a, OwDim b)
{
    if (ow_dim_is_number(a) || b == OW_DIM_UNKNOWN)
        return a;
    return ow_dim_is_number(b) || a == OW_DIM_UNKNOWN || b > a ? b : a;
}

/* Whether a symbol from outside is one of the table's. The other functions take that for granted.
 */
bool ow_symbols_contain(const OwSymbols *symbols, OwDim symbol);

/* The size of that name. Like every plain symbol, it is never negative. */
OwDim ow_dim_named(OwSymbols *symbols, const char *name);
OwDim ow_dim_fresh(OwSymbols *symbols);
/* A symbol without a name that is the same for the same `key`, which is not 0. */
OwDim ow_dim_keyed(OwSymbols *symbols, size_t key);
/* Whether `dim` is a number, or made of named symbols only. */
bool ow_dim_is_explicit(const OwSymbols *symbols, OwDim dim);
/* NULL unless `dim` came from ow_dim_named. */
const char *ow_dim_get_name(const OwSymbols *symbols, OwDim dim);

/* These give OW_DIM_UNKNOWN for what they cannot express, overflow included. `symbols` may be NULL
 * where all operands are numbers, as at run time. */
OwDim ow_dim_add(OwSymbols *symbols, OwDim a, OwDim b);
OwDim ow_dim_sub(OwSymbols *symbols, OwDim a, OwDim b);
OwDim ow_dim_mul(OwSymbols *symbols, OwDim a, OwDim b);
/* Numbers truncate; symbols must divide exactly. */
OwDim ow_dim_div(OwSymbols *symbols, OwDim a, OwDim b);
OwDim ow_dim_product(OwSymbols *symbols, const OwDim *dims, int count);
/* The size that two which agree, or of which one is 1, broadcast to. */
OwDim ow_dim_broadcast(OwSymbols *symbols, OwDim a, OwDim b);
/* The smaller of a size and a positive number. It broadcasts with `dim` to `dim`. */
OwDim ow_dim_cap(OwSymbols *symbols, OwDim dim, int64_t limit);
/* Whether a >= b can be proved. */
bool ow_dim_at_least(OwSymbols *symbols, OwDim a, OwDim b);

enum { OW_MAX_FACTORS = 6 };

/* One term of a polynomial: a coefficient times plain symbols. */
typedef struct OwMonomial {
    int64_t coefficient;
    int64_t n_factors;
    OwDim factors[OW_MAX_FACTORS];
} OwMonomial;

/* The terms that a symbol is the sum of. A plain symbol has one, with itself as only factor. */
const OwMonomial *ow_dim_get_terms(const OwSymbols *symbols, OwDim symbol, size_t *count);

/* The sizes that `symbol` is the broadcast of; `*count` is 0 for any other symbol. */
const OwDim *ow_dim_get_operands(const OwSymbols *symbols, OwDim symbol, size_t *count);

/* Appends "768", "batch", "2*n+1", or "?" for what has no name. */
void ow_dim_append(GString *out, const OwSymbols *symbols, OwDim dim);
/* The sum of terms alone, in which `append_name` writes each name. */
void ow_dim_append_terms(GString *out, const OwSymbols *symbols, OwDim symbol,
                         void (*append_name)(GString *out, const char *name));

G_END_DECLS

#endif
