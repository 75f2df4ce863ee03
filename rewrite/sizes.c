/* Computing symbolic sizes at run time, from values that cost nothing to keep alive. */
#include "rewrite/sizes.h"

enum { MAX_SEARCHED_VALUES = 4096 };

typedef enum Place { NOWHERE, IN_SHAPE, IN_CONTENTS, IN_ENTRY_COUNT } Place;

/* Where a size can be read: `index` is an axis, or an element. */
typedef struct Source {
    Place place;
    OwValue *value;
    int index;
} Source;

typedef struct Context {
    OwGraph *graph;
    OwValue *const *near;
    size_t n_near;
} Context;

static Source source_in(OwValue *value, OwDim dim)
{
    const OwFact *fact = &value->fact;
    for (int i = 0; i < fact->n_ints; i++)
        if (fact->ints[i] == dim && fact->type.dtype == OW_I64)
            return (Source){IN_CONTENTS, value, i};
    for (int i = 0; i < fact->type.rank; i++)
        if (fact->type.dims[i] == dim)
            return (Source){IN_SHAPE, value, i};
    return (Source){fact->stored == dim ? IN_ENTRY_COUNT : NOWHERE, value, 0};
}

/* Follows a size up through the producers that hand it on. */
static Source climb(Source source, OwDim dim)
{
    for (bool moved = true; moved && source.value->producer;) {
        const OwNode *node = source.value->producer;
        moved = false;
        /* The entry count of a sparse value is read from its Values, so that is where it ends. */
        if (source.place == IN_CONTENTS || node->op->id == OW_OP_SPARSE_VALUES)
            break;
        for (size_t i = 0; i < node->n_in && !moved; i++) {
            const Source above = node->in[i] ? source_in(node->in[i], dim) : (Source){0};
            moved = above.place != NOWHERE;
            source = moved ? above : source;
        }
    }
    return source;
}

static Source find_in_arguments(const OwGraph *graph, OwDim dim)
{
    const GPtrArray *arguments = graph->model->graph->arguments;
    for (guint i = 0; i < arguments->len; i++) {
        const Source source = source_in(arguments->pdata[i], dim);
        if (source.place == IN_SHAPE)
            return source;
    }
    return (Source){0};
}

static void enqueue(GPtrArray *queue, GHashTable *seen, OwValue *const *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (values[i] && g_hash_table_add(seen, values[i]))
            g_ptr_array_add(queue, values[i]);
}

static Source find(const Context *context, OwDim dim)
{
    Source source = find_in_arguments(context->graph, dim);
    if (source.place != NOWHERE)
        return source;
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    enqueue(queue, seen, context->near, context->n_near);
    for (guint i = 0; i < MIN(queue->len, MAX_SEARCHED_VALUES); i++) {
        OwValue *value = queue->pdata[i];
        source = source_in(value, dim);
        if (source.place != NOWHERE)
            return climb(source, dim);
        if (value->producer)
            enqueue(queue, seen, value->producer->in, value->producer->n_in);
    }
    return (Source){0};
}

static bool can_build(const Context *context, OwDim dim);

/* Whether `dim` is a sum, a product or a broadcast of sizes that can be had. */
static bool can_compose(const Context *context, OwDim dim)
{
    const OwSymbols *symbols = context->graph->model->symbols;
    size_t n_operands = 0, n_terms = 0;
    const OwDim *operands = ow_dim_get_operands(symbols, dim, &n_operands);
    for (size_t i = 0; i < n_operands; i++)
        if (!can_build(context, operands[i]))
            return false;
    const OwMonomial *terms = ow_dim_get_terms(symbols, dim, &n_terms);
    for (size_t i = 0; n_operands == 0 && i < n_terms; i++)
        for (int64_t j = 0; j < terms[i].n_factors; j++)
            if (terms[i].factors[j] == dim || !can_build(context, terms[i].factors[j]))
                return false;
    return true;
}

static bool can_build(const Context *context, OwDim dim)
{
    if (!ow_dim_is_symbol(dim))
        return dim != OW_DIM_UNKNOWN;
    return find(context, dim).place != NOWHERE || can_compose(context, dim);
}

bool ow_sizes_have_other_source(OwValue *value, const OwDim *dims, size_t count)
{
    const Context context = {value->graph, &value, 1};
    for (size_t i = 0; i < count; i++)
        if (!ow_dim_is_number(dims[i]) &&
            (dims[i] == OW_DIM_UNKNOWN ||
             (find(&context, dims[i]).value == value && !can_compose(&context, dims[i]))))
            return false;
    return value->producer != NULL;
}

/* The operands are i64 vectors that we made, which no shape function refuses. */
static OwValue *build(const Context *context, OwOpId id, OwValue *const *inputs, size_t count,
                      OwAttrs *attrs)
{
    OwValue *value = ow_graph_add_op(context->graph, id, inputs, count, attrs, NULL);
    g_assert(value);
    return value;
}

static OwValue *build_binary(const Context *context, OwOpId id, OwValue *a, OwValue *b)
{
    return a ? build(context, id, (OwValue *[]){a, b}, 2, NULL) : b;
}

static OwValue *build_numbers(const Context *context, const int64_t *numbers, size_t count)
{
    g_autoptr(OwTensor) tensor = ow_tensor_new_ints(numbers, count);
    return ow_graph_add_constant(context->graph, tensor);
}

static OwValue *build_number(const Context *context, int64_t number)
{
    return build_numbers(context, &number, 1);
}

static OwValue *read_source(const Context *context, Source source)
{
    OwValue *value = source.value;
    if (source.place == IN_CONTENTS) {
        if (value->fact.type.rank != 1)
            value = build_binary(context, OW_OP_RESHAPE, value, build_number(context, -1));
        if (source.value->fact.n_ints == 1)
            return value;
        return build_binary(context, OW_OP_GATHER, value, build_number(context, source.index));
    }
    if (source.place == IN_ENTRY_COUNT)
        value = build(context, OW_OP_SPARSE_VALUES, &value, 1, NULL);
    OwAttrs attrs = {0};
    ow_attrs_set_int(&attrs, "start", source.index);
    ow_attrs_set_int(&attrs, "end", source.index + 1);
    return build(context, OW_OP_SHAPE, &value, 1, &attrs);
}

static OwValue *build_symbol(const Context *context, OwDim dim);

static OwValue *build_broadcast(const Context *context, const OwDim *operands, size_t count)
{
    OwValue *size = build_symbol(context, operands[0]);
    for (size_t i = 1; i < count; i++) {
        OwValue *is_one = build_binary(context, OW_OP_EQUAL, size, build_number(context, 1));
        OwValue *choice[] = {is_one, build_symbol(context, operands[i]), size};
        size = build(context, OW_OP_WHERE, choice, G_N_ELEMENTS(choice), NULL);
    }
    return size;
}

static OwValue *build_sum(const Context *context, const OwMonomial *terms, size_t count)
{
    OwValue *sum = NULL;
    for (const OwMonomial *term = terms; term < terms + count; term++) {
        const bool bare = term->coefficient == 1 && term->n_factors > 0;
        OwValue *product = bare ? NULL : build_number(context, term->coefficient);
        for (int64_t i = 0; i < term->n_factors; i++)
            product =
                build_binary(context, OW_OP_MUL, product, build_symbol(context, term->factors[i]));
        sum = build_binary(context, OW_OP_ADD, sum, product);
    }
    return sum;
}

/* A vector of one element. */
static OwValue *build_symbol(const Context *context, OwDim dim)
{
    const Source source = find(context, dim);
    const bool free_to_read =
        source.place == IN_CONTENTS || (source.place != NOWHERE && !source.value->producer);
    if (free_to_read || !can_compose(context, dim)) {
        g_assert(source.place != NOWHERE);
        return read_source(context, source);
    }
    const OwSymbols *symbols = context->graph->model->symbols;
    size_t count = 0;
    const OwDim *operands = ow_dim_get_operands(symbols, dim, &count);
    if (operands)
        return build_broadcast(context, operands, count);
    const OwMonomial *terms = ow_dim_get_terms(symbols, dim, &count);
    return build_sum(context, terms, count);
}

OwValue *ow_build_sizes(OwGraph *graph, const OwDim *dims, size_t count, OwValue *const *near,
                        size_t n_near)
{
    const Context context = {graph, near, n_near};
    for (size_t i = 0; i < count; i++)
        if (!can_build(&context, dims[i]))
            return NULL;
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    for (size_t i = 0; i < count;) {
        size_t numbers = 0;
        while (i + numbers < count && ow_dim_is_number(dims[i + numbers]))
            numbers++;
        g_ptr_array_add(parts, numbers > 0 ? build_numbers(&context, dims + i, numbers)
                                           : build_symbol(&context, dims[i]));
        i += MAX(numbers, 1);
    }
    if (parts->len <= 1)
        return parts->len == 1 ? parts->pdata[0] : build_numbers(&context, NULL, 0);
    OwAttrs attrs = {0};
    ow_attrs_set_int(&attrs, "axis", 0);
    return build(&context, OW_OP_CONCAT, (OwValue **)parts->pdata, parts->len, &attrs);
}
