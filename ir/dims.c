/* Symbolic integers: polynomials over sizes that are known only at run time. */
#include "ir/dims.h"

#include "ir/numbers.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TERMS = 8, MAX_BROADCAST = 8 };

/* Terms are sorted by their factors and none is 0, so equal polynomials have equal bytes. */
typedef struct Polynomial {
    size_t count;
    OwMonomial terms[MAX_TERMS];
} Polynomial;

typedef struct Symbol {
    char *name;
    bool is_explicit;
    GBytes *operands; /* For the broadcast of several sizes: those, sorted. */
    GBytes *cap;      /* For a capped size: that size and its limit. */
    size_t n_terms;
    OwMonomial terms[];
} Symbol;

/* A model and its clones share the table, possibly between threads. Symbols never change. */
struct OwSymbols {
    pthread_mutex_t lock;
    GPtrArray *all; /* The symbol OW_DIM_UNKNOWN - i is at i - 1. */
    GHashTable *by_name, *by_key, *by_terms, *by_operands; /* Each gives that i. */
};

static void symbol_free(void *data)
{
    Symbol *symbol = data;
    g_free(symbol->name);
    g_bytes_unref(symbol->operands);
    g_bytes_unref(symbol->cap);
    g_free(symbol);
}

OwSymbols *ow_symbols_new(void)
{
    OwSymbols *symbols = g_atomic_rc_box_new0(OwSymbols);
    pthread_mutex_init(&symbols->lock, NULL);
    symbols->all = g_ptr_array_new_with_free_func(symbol_free);
    symbols->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    symbols->by_key = g_hash_table_new(NULL, NULL);
    symbols->by_terms =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    symbols->by_operands = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    return symbols;
}

OwSymbols *ow_symbols_ref(OwSymbols *symbols)
{
    return g_atomic_rc_box_acquire(symbols);
}

static void symbols_clear(void *data)
{
    OwSymbols *symbols = data;
    g_hash_table_unref(symbols->by_name);
    g_hash_table_unref(symbols->by_key);
    g_hash_table_unref(symbols->by_terms);
    g_hash_table_unref(symbols->by_operands);
    g_ptr_array_unref(symbols->all);
    pthread_mutex_destroy(&symbols->lock);
}

void ow_symbols_unref(OwSymbols *symbols)
{
    if (symbols)
        g_atomic_rc_box_release_full(symbols, symbols_clear);
}

static const Symbol *symbol_of(const OwSymbols *symbols, OwDim dim)
{
    pthread_mutex_t *lock = (pthread_mutex_t *)&symbols->lock;
    const size_t index = (size_t)(OW_DIM_UNKNOWN - dim) - 1;
    pthread_mutex_lock(lock);
    g_assert(index < symbols->all->len);
    const Symbol *symbol = symbols->all->pdata[index];
    pthread_mutex_unlock(lock);
    return symbol;
}

bool ow_symbols_contain(const OwSymbols *symbols, OwDim symbol)
{
    pthread_mutex_t *lock = (pthread_mutex_t *)&symbols->lock;
    pthread_mutex_lock(lock);
    const bool found = OW_DIM_UNKNOWN - symbol <= symbols->all->len;
    pthread_mutex_unlock(lock);
    return found;
}

/* The next three need the lock. */

static OwDim look_up(GHashTable *table, const void *key)
{
    return OW_DIM_UNKNOWN - (OwDim)GPOINTER_TO_SIZE(g_hash_table_lookup(table, key));
}

static OwDim add_symbol(OwSymbols *symbols, Symbol *symbol, GHashTable *table, void *key)
{
    g_ptr_array_add(symbols->all, symbol);
    if (table)
        g_hash_table_insert(table, key, GUINT_TO_POINTER(symbols->all->len));
    return OW_DIM_UNKNOWN - symbols->all->len;
}

/* The plain symbol that add_symbol will add next. */
static Symbol *plain_symbol_new(const OwSymbols *symbols)
{
    Symbol *symbol = g_malloc0(sizeof *symbol + sizeof(OwMonomial));
    symbol->n_terms = 1;
    symbol->terms[0] = (OwMonomial){1, 1, {OW_DIM_UNKNOWN - symbols->all->len - 1}};
    return symbol;
}

OwDim ow_dim_named(OwSymbols *symbols, const char *name)
{
    pthread_mutex_lock(&symbols->lock);
    OwDim dim = look_up(symbols->by_name, name);
    if (dim == OW_DIM_UNKNOWN) {
        Symbol *symbol = plain_symbol_new(symbols);
        symbol->name = g_strdup(name);
        symbol->is_explicit = true;
        dim = add_symbol(symbols, symbol, symbols->by_name, symbol->name);
    }
    pthread_mutex_unlock(&symbols->lock);
    return dim;
}

OwDim ow_dim_fresh(OwSymbols *symbols)
{
    if (!symbols)
        return OW_DIM_UNKNOWN;
    pthread_mutex_lock(&symbols->lock);
    const OwDim dim = add_symbol(symbols, plain_symbol_new(symbols), NULL, NULL);
    pthread_mutex_unlock(&symbols->lock);
    return dim;
}

OwDim ow_dim_keyed(OwSymbols *symbols, size_t key)
{
    pthread_mutex_lock(&symbols->lock);
    OwDim dim = look_up(symbols->by_key, GSIZE_TO_POINTER(key));
    if (dim == OW_DIM_UNKNOWN)
        dim =
            add_symbol(symbols, plain_symbol_new(symbols), symbols->by_key, GSIZE_TO_POINTER(key));
    pthread_mutex_unlock(&symbols->lock);
    return dim;
}

bool ow_dim_is_explicit(const OwSymbols *symbols, OwDim dim)
{
    return ow_dim_is_number(dim) ||
           (symbols && ow_dim_is_symbol(dim) && symbol_of(symbols, dim)->is_explicit);
}

const char *ow_dim_get_name(const OwSymbols *symbols, OwDim dim)
{
    return symbols && ow_dim_is_symbol(dim) ? symbol_of(symbols, dim)->name : NULL;
}

const OwMonomial *ow_dim_get_terms(const OwSymbols *symbols, OwDim symbol, size_t *count)
{
    const Symbol *entry = symbol_of(symbols, symbol);
    *count = entry->n_terms;
    return entry->terms;
}

static bool expand(const OwSymbols *symbols, OwDim dim, Polynomial *polynomial)
{
    if (ow_dim_is_number(dim)) {
        polynomial->count = dim != 0;
        polynomial->terms[0] = (OwMonomial){.coefficient = dim};
        return true;
    }
    if (!symbols || dim == OW_DIM_UNKNOWN)
        return false;
    const OwMonomial *terms = ow_dim_get_terms(symbols, dim, &polynomial->count);
    memcpy(polynomial->terms, terms, polynomial->count * sizeof *terms);
    return true;
}

static OwDim intern(OwSymbols *symbols, const Polynomial *polynomial)
{
    const OwMonomial *first = polynomial->terms;
    if (polynomial->count == 0)
        return 0;
    if (polynomial->count == 1 && first->n_factors == 0)
        return ow_dim_from_number(first->coefficient);
    if (polynomial->count == 1 && first->n_factors == 1 && first->coefficient == 1)
        return first->factors[0];

    bool is_explicit = true;
    for (size_t i = 0; i < polynomial->count; i++) {
        /* A term is written as a sign and a magnitude, and that of this one does not fit. */
        if (first[i].coefficient == INT64_MIN)
            return OW_DIM_UNKNOWN;
        for (int64_t j = 0; j < first[i].n_factors; j++)
            is_explicit &= symbol_of(symbols, first[i].factors[j])->is_explicit;
    }
    const size_t size = polynomial->count * sizeof *first;
    g_autoptr(GBytes) key = g_bytes_new(first, size);
    pthread_mutex_lock(&symbols->lock);
    OwDim dim = look_up(symbols->by_terms, key);
    if (dim == OW_DIM_UNKNOWN) {
        Symbol *symbol = g_malloc0(sizeof *symbol + size);
        symbol->is_explicit = is_explicit;
        symbol->n_terms = polynomial->count;
        memcpy(symbol->terms, first, size);
        dim = add_symbol(symbols, symbol, symbols->by_terms, g_bytes_ref(key));
    }
    pthread_mutex_unlock(&symbols->lock);
    return dim;
}

static int older_first(const void *a, const void *b)
{
    const OwDim x = *(const OwDim *)a, y = *(const OwDim *)b;
    return (x < y) - (x > y);
}

/* Higher degrees first, so that the constant term is last. */
static int compare_factors(const OwMonomial *a, const OwMonomial *b)
{
    if (a->n_factors != b->n_factors)
        return a->n_factors > b->n_factors ? -1 : 1;
    for (int64_t i = 0; i < a->n_factors; i++)
        if (a->factors[i] != b->factors[i])
            return older_first(&a->factors[i], &b->factors[i]);
    return 0;
}

static bool add_term(Polynomial *sum, const OwMonomial *term)
{
    size_t i = 0;
    while (i < sum->count && compare_factors(&sum->terms[i], term) < 0)
        i++;
    OwMonomial *place = &sum->terms[i];
    if (i < sum->count && compare_factors(place, term) == 0) {
        if (__builtin_add_overflow(place->coefficient, term->coefficient, &place->coefficient))
            return false;
        if (place->coefficient == 0)
            memmove(place, place + 1, (--sum->count - i) * sizeof *place);
        return true;
    }
    if (sum->count == MAX_TERMS)
        return false;
    memmove(place + 1, place, (sum->count++ - i) * sizeof *place);
    *place = *term;
    return true;
}

/* sum += a * b */
static bool add_product(Polynomial *sum, const Polynomial *a, const Polynomial *b)
{
    for (const OwMonomial *x = a->terms; x < a->terms + a->count; x++) {
        for (const OwMonomial *y = b->terms; y < b->terms + b->count; y++) {
            OwMonomial term = *x;
            term.n_factors += y->n_factors;
            if (term.n_factors > OW_MAX_FACTORS ||
                __builtin_mul_overflow(x->coefficient, y->coefficient, &term.coefficient))
                return false;
            memcpy(term.factors + x->n_factors, y->factors, y->n_factors * sizeof(OwDim));
            qsort(term.factors, term.n_factors, sizeof(OwDim), older_first);
            if (!add_term(sum, &term))
                return false;
        }
    }
    return true;
}

/* a * b + c */
static OwDim multiply_add(OwSymbols *symbols, OwDim a, OwDim b, OwDim c)
{
    if (ow_dim_is_number(a) && ow_dim_is_number(b) && ow_dim_is_number(c)) {
        int64_t number = 0;
        const bool overflows =
            __builtin_mul_overflow(a, b, &number) || __builtin_add_overflow(number, c, &number);
        return overflows ? OW_DIM_UNKNOWN : ow_dim_from_number(number);
    }
    Polynomial x, y, sum;
    if (!expand(symbols, a, &x) || !expand(symbols, b, &y) || !expand(symbols, c, &sum) ||
        !add_product(&sum, &x, &y))
        return OW_DIM_UNKNOWN;
    return intern(symbols, &sum);
}

OwDim ow_dim_add(OwSymbols *symbols, OwDim a, OwDim b)
{
    return multiply_add(symbols, b, 1, a);
}

OwDim ow_dim_sub(OwSymbols *symbols, OwDim a, OwDim b)
{
    return multiply_add(symbols, b, -1, a);
}

OwDim ow_dim_mul(OwSymbols *symbols, OwDim a, OwDim b)
{
    if (a == 0 || b == 0)
        return 0;
    if (a == 1 || b == 1)
        return a == 1 ? b : a;
    return multiply_add(symbols, a, b, 0);
}

static bool can_divide(int64_t a, int64_t b)
{
    return b != 0 && !(a == INT64_MIN && b == -1);
}

static bool divide_term(const OwMonomial *term, const OwMonomial *divisor, OwMonomial *quotient)
{
    if (!can_divide(term->coefficient, divisor->coefficient) ||
        term->coefficient % divisor->coefficient != 0)
        return false;
    *quotient = (OwMonomial){.coefficient = term->coefficient / divisor->coefficient};
    int64_t cancelled = 0;
    for (int64_t i = 0; i < term->n_factors; i++) {
        if (cancelled < divisor->n_factors && term->factors[i] == divisor->factors[cancelled])
            cancelled++;
        else
            quotient->factors[quotient->n_factors++] = term->factors[i];
    }
    return cancelled == divisor->n_factors;
}

OwDim ow_dim_div(OwSymbols *symbols, OwDim a, OwDim b)
{
    if (ow_dim_is_number(a) && ow_dim_is_number(b))
        return can_divide(a, b) ? ow_dim_from_number(a / b) : OW_DIM_UNKNOWN;
    Polynomial rest, divisor, quotient = {0};
    if (!expand(symbols, a, &rest) || !expand(symbols, b, &divisor) || divisor.count == 0)
        return OW_DIM_UNKNOWN;
    /* Long division: each step cancels the leading term. */
    while (rest.count > 0) {
        Polynomial step = {.count = 1};
        OwMonomial *term = step.terms;
        if (!divide_term(rest.terms, divisor.terms, term) || !add_term(&quotient, term) ||
            __builtin_sub_overflow(0, term->coefficient, &term->coefficient) ||
            !add_product(&rest, &step, &divisor))
            return OW_DIM_UNKNOWN;
    }
    return intern(symbols, &quotient);
}

OwDim ow_dim_product(OwSymbols *symbols, const OwDim *dims, int count)
{
    OwDim product = 1;
    for (int i = 0; i < count; i++)
        product = ow_dim_mul(symbols, product, dims[i]);
    return product;
}

const OwDim *ow_dim_get_operands(const OwSymbols *symbols, OwDim symbol, size_t *count)
{
    GBytes *operands = symbol_of(symbols, symbol)->operands;
    *count = operands ? g_bytes_get_size(operands) / sizeof(OwDim) : 0;
    return operands ? g_bytes_get_data(operands, NULL) : NULL;
}

/* The plain symbol for a list of operands: the pair of a cap, or the set of a broadcast. */
static OwDim intern_operands(OwSymbols *symbols, const OwDim *operands, size_t count, bool is_cap)
{
    g_autoptr(GBytes) key = g_bytes_new(operands, count * sizeof *operands);
    pthread_mutex_lock(&symbols->lock);
    OwDim dim = look_up(symbols->by_operands, key);
    if (dim == OW_DIM_UNKNOWN) {
        Symbol *symbol = plain_symbol_new(symbols);
        *(is_cap ? &symbol->cap : &symbol->operands) = g_bytes_ref(key);
        dim = add_symbol(symbols, symbol, symbols->by_operands, key);
    }
    pthread_mutex_unlock(&symbols->lock);
    return dim;
}

OwDim ow_dim_cap(OwSymbols *symbols, OwDim dim, int64_t limit)
{
    if (!symbols || !ow_dim_is_symbol(dim))
        return MIN(dim, limit);
    return intern_operands(symbols, (const OwDim[]){dim, limit}, 2, true);
}

static bool is_cap_of(const OwSymbols *symbols, OwDim capped, OwDim dim)
{
    GBytes *cap = symbol_of(symbols, capped)->cap;
    return cap && *(const OwDim *)g_bytes_get_data(cap, NULL) == dim;
}

/* Adds to `set` the sizes that `dim` is the broadcast of, or else itself. */
static void add_operands(const OwSymbols *symbols, OwDim dim, OwDim *set, size_t *count)
{
    size_t n_dims = 0;
    const OwDim *operands = ow_dim_get_operands(symbols, dim, &n_dims);
    const OwDim *dims = operands ? operands : &dim;
    for (size_t i = 0; i < MAX(n_dims, 1); i++) {
        size_t at = 0;
        while (at < *count && set[at] != dims[i])
            at++;
        set[at] = dims[i];
        *count += at == *count;
    }
}

OwDim ow_dim_broadcast(OwSymbols *symbols, OwDim a, OwDim b)
{
    if (a == 1 || a == b)
        return b;
    if (b == 1 || ow_dim_is_number(a))
        return a;
    if (ow_dim_is_number(b))
        return b;
    if (!symbols || a == OW_DIM_UNKNOWN || b == OW_DIM_UNKNOWN)
        return OW_DIM_UNKNOWN;

    if (is_cap_of(symbols, a, b) || is_cap_of(symbols, b, a))
        return is_cap_of(symbols, a, b) ? b : a;

    /* Either may be 1 at run time. The result depends only on the set of sizes involved. */
    OwDim set[2 * MAX_BROADCAST + 1];
    size_t count = 0;
    add_operands(symbols, a, set, &count);
    add_operands(symbols, b, set, &count);
    if (count > MAX_BROADCAST)
        return OW_DIM_UNKNOWN;
    qsort(set, count, sizeof *set, older_first);
    return intern_operands(symbols, set, count, false);
}

bool ow_dim_at_least(OwSymbols *symbols, OwDim a, OwDim b)
{
    if (ow_dim_is_number(a) && ow_dim_is_number(b))
        return a >= b;
    Polynomial difference;
    if (!expand(symbols, ow_dim_sub(symbols, a, b), &difference))
        return false;
    for (size_t i = 0; i < difference.count; i++)
        if (difference.terms[i].coefficient < 0)
            return false;
    return true;
}

void ow_dim_append_terms(GString *out, const OwSymbols *symbols, OwDim symbol,
                         void (*append_name)(GString *out, const char *name))
{
    size_t count;
    const OwMonomial *terms = ow_dim_get_terms(symbols, symbol, &count);
    for (size_t i = 0; i < count; i++) {
        const int64_t coefficient = terms[i].coefficient;
        const bool implied = terms[i].n_factors > 0 && (coefficient == 1 || coefficient == -1);
        if (i > 0 && coefficient > 0)
            g_string_append_c(out, '+');
        if (!implied)
            ow_append_int(out, coefficient);
        else if (coefficient < 0)
            g_string_append_c(out, '-');
        for (int64_t f = 0; f < terms[i].n_factors; f++) {
            if (f > 0 || !implied)
                g_string_append_c(out, '*');
            append_name(out, ow_dim_get_name(symbols, terms[i].factors[f]));
        }
    }
}

static void append_plainly(GString *out, const char *name)
{
    g_string_append(out, name);
}

void ow_dim_append(GString *out, const OwSymbols *symbols, OwDim dim)
{
    if (ow_dim_is_number(dim))
        ow_append_int(out, dim);
    else if (ow_dim_is_explicit(symbols, dim))
        ow_dim_append_terms(out, symbols, dim, append_plainly);
    else
        g_string_append_c(out, '?');
}
