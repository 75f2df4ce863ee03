/* Summing costs, and writing them for people. */
#include "api/amount.h"

#include <math.h>

enum { MAX_SUMMANDS = 3 };

/* What a symbol without a name most likely is: another size, or a number. */
typedef struct Guess {
    char *name;
    int64_t number;
} Guess;

struct OwSizeNames {
    OwSymbols *symbols;
    GHashTable *guesses; /* By symbol, as a pointer. */
};

static void guess_free(void *guess)
{
    g_free(((Guess *)guess)->name);
    g_free(guess);
}

static const Guess *find_guess(const OwSizeNames *names, OwDim symbol)
{
    return g_hash_table_lookup(names->guesses, GSIZE_TO_POINTER(symbol));
}

static const char *find_name(const OwSizeNames *names, OwDim symbol)
{
    const Guess *guess = find_guess(names, symbol);
    return guess ? guess->name : ow_dim_get_name(names->symbols, symbol);
}

static void add_guess(OwSizeNames *names, OwDim dim, const char *name, int64_t number)
{
    if (ow_dim_is_symbol(dim) && !find_guess(names, dim) && !ow_dim_get_name(names->symbols, dim))
        g_hash_table_insert(names->guesses, GSIZE_TO_POINTER(dim),
                            g_memdup2(&(Guess){g_strdup(name), number}, sizeof(Guess)));
}

/* A copy whose inputs have the size first + i for symbols[i]; NULL if it rejects them. */
static OwModel *try_sizes(const OwModel *model, const GPtrArray *symbols, int64_t first)
{
    g_autoptr(OwModel) copy = ow_model_clone(model);
    for (size_t i = 0; i < ow_model_count_inputs(copy); i++) {
        OwValue *input = ow_model_input(copy, i);
        OwType type = input->fact.type;
        guint index;
        for (int axis = 0; axis < type.rank; axis++) {
            if (g_ptr_array_find((GPtrArray *)symbols, GSIZE_TO_POINTER(type.dims[axis]), &index))
                type.dims[axis] = first + index;
        }
        ow_value_set_type(input, &type);
    }
    return ow_model_infer(copy, NULL) ? g_steal_pointer(&copy) : NULL;
}

/* Inference often cannot prove what a size is, as after a slice of a table of positions. For an
 * estimate it is enough to see what it comes to in two trials. */
static void guess_by_trial(OwSizeNames *names, const OwModel *model, const GPtrArray *symbols)
{
    enum { FIRST = 3, SECOND = 9 };
    g_autoptr(OwModel) one = symbols->len ? try_sizes(model, symbols, FIRST) : NULL;
    g_autoptr(OwModel) other = one ? try_sizes(model, symbols, SECOND) : NULL;
    const OwNode *a = other ? one->graph->first : NULL, *b = other ? other->graph->first : NULL;
    for (const OwNode *node = model->graph->first; a; node = node->next, a = a->next, b = b->next) {
        for (int axis = 0; node->n_out && axis < node->out[0]->fact.type.rank; axis++) {
            const OwDim dim = node->out[0]->fact.type.dims[axis];
            const OwDim first = a->out[0]->fact.type.dims[axis],
                        second = b->out[0]->fact.type.dims[axis];
            if (first == second && first >= 0)
                add_guess(names, dim, NULL, first);
            else if (first >= FIRST && first - FIRST < symbols->len &&
                     second - SECOND == first - FIRST)
                add_guess(names, dim,
                          find_name(names, (OwDim)GPOINTER_TO_SIZE(symbols->pdata[first - FIRST])),
                          1);
        }
    }
}

OwSizeNames *ow_size_names_new(const OwModel *model)
{
    OwSizeNames *names = g_new(OwSizeNames, 1);
    *names = (OwSizeNames){model->symbols, g_hash_table_new_full(NULL, NULL, NULL, guess_free)};
    g_autoptr(GPtrArray) symbols = g_ptr_array_new();
    for (size_t i = 0; i < ow_model_count_inputs(model); i++) {
        const OwType *type = &ow_model_input(model, i)->fact.type;
        for (int axis = 0; axis < type->rank; axis++) {
            g_autofree char *name =
                g_strdup_printf("%s[%d]", ow_model_get_input_name(model, i), axis);
            void *symbol = GSIZE_TO_POINTER(type->dims[axis]);
            add_guess(names, type->dims[axis], name, 1);
            if (ow_dim_is_symbol(type->dims[axis]) && !g_ptr_array_find(symbols, symbol, NULL))
                g_ptr_array_add(symbols, symbol);
        }
    }
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    for (size_t i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        for (size_t k = 0; k < node->n_in; k++) {
            if (node->in[k] && ow_type_is_sparse(&node->in[k]->fact.type))
                add_guess(names, node->in[k]->fact.stored, "nnz", 1);
        }
    }
    guess_by_trial(names, model, symbols);
    return names;
}

void ow_size_names_free(OwSizeNames *names)
{
    g_hash_table_unref(names->guesses);
    g_free(names);
}

/* With the factors sorted, so that equal products read alike. */
static void append_monomial(GString *out, const OwMonomial *monomial, const OwSizeNames *names)
{
    const char *factors[OW_MAX_FACTORS];
    for (int64_t i = 0; i < monomial->n_factors; i++) {
        const char *name = find_name(names, monomial->factors[i]);
        factors[i] = name ? name : "?";
    }
    qsort(factors, monomial->n_factors, sizeof *factors, ow_compare_strings);
    const bool counted = monomial->coefficient != 1 || monomial->n_factors == 0;
    if (counted)
        g_string_append_printf(out, "%" G_GINT64_FORMAT, monomial->coefficient);
    for (int64_t i = 0; i < monomial->n_factors; i++)
        g_string_append_printf(out, "%s%s", i || counted ? "*" : "", factors[i]);
}

/* Moves the sizes that are guessed to be numbers into the count. */
static OwTerm settle(OwTerm term, const OwSizeNames *names)
{
    size_t count = 0;
    const OwMonomial *terms =
        ow_dim_is_symbol(term.sizes) ? ow_dim_get_terms(names->symbols, term.sizes, &count) : NULL;
    const OwMonomial product = count == 1 ? *terms : (OwMonomial){0};
    for (int64_t i = 0; i < product.n_factors; i++) {
        const Guess *guess = find_guess(names, product.factors[i]);
        if (guess && !guess->name) {
            term.count *= (double)guess->number;
            term.sizes = ow_dim_div(names->symbols, term.sizes, product.factors[i]);
        }
    }
    return term;
}

char *ow_term_format_sizes(OwTerm term, const OwSizeNames *names)
{
    GString *text = g_string_new(!term.entries ? "" : term.sizes == 1 ? "nnz" : "nnz*");
    if (!ow_dim_is_symbol(term.sizes))
        return g_string_free(g_string_append(text, term.sizes == 1 ? "" : "?"), FALSE);
    size_t count;
    const OwMonomial *monomials = ow_dim_get_terms(names->symbols, term.sizes, &count);
    for (size_t i = 0; i < count; i++) {
        g_string_append(text, i ? (monomials[i].coefficient < 0 ? "" : "+") : count > 1 ? "(" : "");
        append_monomial(text, &monomials[i], names);
    }
    return g_string_free(g_string_append(text, count > 1 ? ")" : ""), FALSE);
}

char *ow_format_count(double count)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t power = 0;
    for (; count >= 999.5 && power + 1 < G_N_ELEMENTS(prefixes); power++)
        count /= 1000;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    return g_strconcat(g_ascii_formatd(digits, sizeof digits, "%.3g", count), prefixes[power],
                       NULL);
}

typedef struct Summand {
    const char *sizes;
    double count;
} Summand;

/* Its value if every size were 100. */
static double weigh(const Summand *summand)
{
    double weight = summand->count * (*summand->sizes ? 100 : 1);
    for (const char *at = summand->sizes; *at; at++)
        weight *= *at == '*' ? 100 : 1;
    return weight;
}

static int compare_summands(const void *a, const void *b)
{
    return weigh(a) == weigh(b) ? ow_compare_strings(a, b) : weigh(a) < weigh(b) ? 1 : -1;
}

/* From the text of some sizes to the Summand of all terms that have those. */
static GHashTable *collect(const OwTerm *terms, size_t count, const OwSizeNames *names)
{
    GHashTable *summands = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (size_t i = 0; i < count; i++) {
        const OwTerm term = settle(terms[i], names);
        if (term.count == 0)
            continue;
        g_autofree char *sizes = ow_term_format_sizes(term, names);
        Summand *summand = g_hash_table_lookup(summands, sizes);
        if (!summand) {
            summand = g_memdup2(&(Summand){sizes, 0}, sizeof *summand);
            g_hash_table_insert(summands, g_steal_pointer(&sizes), summand);
        }
        summand->count += term.count;
    }
    return summands;
}

/* The largest summands. A plain number that is nothing beside the first is left out. */
static char *format_sum(GHashTable *summands, const char *unit)
{
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(summands), compare_summands);
    GString *text = g_string_new(NULL);
    int shown = 0;
    for (const GList *link = sorted; link; link = link->next) {
        const Summand *summand = link->data;
        if (!*summand->sizes && summand->count < ((const Summand *)sorted->data)->count / 1000)
            continue;
        if (shown++ == MAX_SUMMANDS) {
            g_string_append(text, " + ...");
            break;
        }
        g_autofree char *count = ow_format_count(summand->count);
        const bool counted = summand->count != 1 || !*summand->sizes;
        g_string_append_printf(text, "%s%s%s%s", text->len ? " + " : "", counted ? count : "",
                               counted && *summand->sizes ? "*" : "", summand->sizes);
    }
    return g_string_free(g_string_append(text, unit), FALSE);
}

static void add_amount(json_object *object, const char *key, GHashTable *summands, bool bytes)
{
    json_object *amount = ow_json_add_object(object, key);
    const Summand *plain = g_hash_table_lookup(summands, "");
    const bool is_number = g_hash_table_size(summands) == (plain != NULL);
    const double value = plain ? plain->count : 0;
    ow_json_add_number(amount, "value", is_number ? value : (double)NAN);
    ow_json_take_text(amount, "text",
                      !is_number ? format_sum(summands, bytes ? " B" : "")
                      : bytes    ? ow_format_bytes(value)
                                 : ow_format_count(value));
}

void ow_json_add_flops(json_object *object, const char *key, const GArray *terms,
                       const OwSizeNames *names)
{
    g_autoptr(GHashTable) summands =
        collect((const OwTerm *)(void *)terms->data, terms->len, names);
    add_amount(object, key, summands, false);
}

void ow_json_add_bytes(json_object *object, const char *key, const OwType *type, bool as_dense,
                       const OwSizeNames *names)
{
    OwTerm terms[2];
    ow_type_count_bytes(names->symbols, type, as_dense, terms);
    g_autoptr(GHashTable) summands = collect(terms, G_N_ELEMENTS(terms), names);
    add_amount(object, key, summands, true);
}
