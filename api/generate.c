/* Making up inputs on which a model runs.
 *
 * The graph tells which integers are indices, and into what. It does not tell which sizes must be
 * equal or which numbers positive, so several recipes are tried until one gives finite outputs. */
#include "api/common.h"
#include "ir/sparse.h"
#include "runtime/runtime.h"

#include <math.h>

enum { ENTRIES_PER_LINE = 8, LOOP_SECONDS = 20 };

typedef struct Recipe {
    int64_t size; /* 0 for the caller's. */
    bool distinct_sizes;
    /* Positive numbers, and a square matrix is symmetric with a dominant diagonal, on which
     * normalisations are finite and iterations converge. */
    bool tame;
    bool zero_integers;
} Recipe;

static const Recipe recipes[] = {
    {.distinct_sizes = true},
    {.distinct_sizes = true, .tame = true},
    {.tame = true},
    {.tame = true, .zero_integers = true},
    /* A table of positions bounds a length from above, and a stack of windows from below. */
    {.size = 16, .tame = true},
    {.size = 2, .tame = true},
    {.size = 64, .tame = true},
    {.size = 224, .tame = true},
};

typedef struct Generator {
    const OwModel *model;
    const OwProgram *program;
    const Recipe *recipe;
    GHashTable *sizes; /* From a symbol to its size, as pointers. */
    int64_t size;
    GRand *random;
} Generator;

static void set_size(Generator *generator, OwDim symbol, int64_t size)
{
    g_hash_table_insert(generator->sizes, GSIZE_TO_POINTER(symbol), GSIZE_TO_POINTER(size + 1));
}

/* -1 if it has none. */
static int64_t get_size(const Generator *generator, OwDim symbol)
{
    return (int64_t)GPOINTER_TO_SIZE(
               g_hash_table_lookup(generator->sizes, GSIZE_TO_POINTER(symbol))) -
           1;
}

/* The value of `dim`, with `otherwise` for each size that no input has. */
static int64_t evaluate(const Generator *generator, OwDim dim, int64_t otherwise)
{
    if (!ow_dim_is_symbol(dim))
        return ow_dim_is_number(dim) ? dim : otherwise;
    size_t n_terms;
    const OwMonomial *terms = ow_dim_get_terms(generator->model->symbols, dim, &n_terms);
    OwDim sum = 0;
    for (size_t i = 0; i < n_terms; i++) {
        OwDim product = terms[i].coefficient;
        for (int64_t k = 0; k < terms[i].n_factors; k++) {
            const int64_t size = get_size(generator, terms[i].factors[k]);
            product = ow_dim_mul(NULL, product, size < 0 ? otherwise : size);
        }
        sum = ow_dim_add(NULL, sum, product);
    }
    return MAX(sum, 0);
}

static bool is_batch(const OwModel *model, OwDim symbol)
{
    const char *name = ow_dim_get_name(model->symbols, symbol);
    return name && (g_ascii_strncasecmp(name, "batch", 5) == 0 || g_str_equal(name, "N"));
}

static void choose_sizes(Generator *generator, OwTensor *const *given)
{
    const OwModel *model = generator->model;
    for (size_t i = 0; i < ow_model_count_inputs(model); i++) {
        const OwType *type = &ow_model_input(model, i)->fact.type;
        for (int axis = 0; given[i] && axis < MIN(type->rank, given[i]->view.type.rank); axis++)
            set_size(generator, type->dims[axis], given[i]->view.type.dims[axis]);
    }
    int64_t next = generator->size;
    for (size_t i = 0; i < ow_model_count_inputs(model); i++) {
        const OwType *type = &ow_model_input(model, i)->fact.type;
        for (int axis = 0; axis < type->rank; axis++) {
            const OwDim dim = type->dims[axis];
            if (!ow_dim_is_symbol(dim) || get_size(generator, dim) >= 0)
                continue;
            const bool batch = is_batch(model, dim) && !ow_type_is_sparse(type);
            set_size(generator, dim, batch ? 1 + (generator->size < 16) : next);
            next += !batch && generator->recipe->distinct_sizes;
        }
    }
}

/* What the readers of an input ask of its numbers. */
typedef struct Demand {
    int64_t limit; /* They are indices below this; -1 if they are not indices. */
    bool rising;   /* They are offsets, from 0 up to the limit. */
} Demand;

static OwDim size_along(const OwValue *value, int64_t axis)
{
    const OwType *type = &value->fact.type;
    axis += axis < 0 ? type->rank : 0;
    return axis >= 0 && axis < type->rank ? type->dims[axis] : OW_DIM_UNKNOWN;
}

static void limit_to(const Generator *generator, Demand *demand, OwDim dim)
{
    const int64_t size = evaluate(generator, dim, generator->size);
    demand->limit = demand->limit < 0 ? size : MIN(demand->limit, size);
}

static int64_t first_int(const OwValue *value, int64_t otherwise)
{
    return value && value->fact.n_ints > 0 ? value->fact.ints[0] : otherwise;
}

/* Adds what `node` asks of its input `index`. */
static void add_demand(const Generator *generator, Demand *demand, const OwNode *node, size_t index)
{
    const OwOpId op = node->op->id;
    if (index == 1 && (op == OW_OP_GATHER || op == OW_OP_GATHER_ELEMENTS ||
                       op == OW_OP_SCATTER_ELEMENTS || op == OW_OP_SPARSE_GATHER)) {
        limit_to(generator, demand,
                 size_along(node->in[0], ow_attrs_get_int(&node->attrs, "axis")));
    } else if (index == 1 && (op == OW_OP_GATHER_ND || op == OW_OP_SCATTER_ND)) {
        const int64_t first = ow_attrs_get_int(&node->attrs, "batch_dims");
        const int64_t count = evaluate(generator, size_along(node->in[1], -1), 1);
        for (int64_t axis = 0; axis < MIN(count, OW_MAX_RANK); axis++)
            limit_to(generator, demand, size_along(node->in[0], first + axis));
    } else if (index == 0 && op == OW_OP_ONE_HOT) {
        limit_to(generator, demand, first_int(node->in[1], OW_DIM_UNKNOWN));
    } else if (index >= 2 && op == OW_OP_SPARSE_FROM_COO) {
        limit_to(generator, demand, size_along(node->out[0], (int64_t)index - 2));
    } else if (index == 3 && op == OW_OP_SPARSE_FROM_CSR) {
        limit_to(generator, demand, size_along(node->out[0], 1));
    } else if (index == 2 && op == OW_OP_SPARSE_FROM_CSR) {
        limit_to(generator, demand, size_along(node->in[3], 0));
        demand->rising = true;
    } else if ((index == 1 || index == 2) && op == OW_OP_SLICE) {
        limit_to(generator, demand, size_along(node->in[0], first_int(ow_node_input(node, 3), 0)));
        demand->rising = true;
    }
}

/* Whether the results of `node` hold elements of its input `index`. */
static bool hands_on(const OwNode *node, size_t index)
{
    switch (node->op->id) {
    case OW_OP_CONCAT:
        return true;
    case OW_OP_WHERE:
        return index > 0;
    case OW_OP_CAST:
    case OW_OP_COMPRESS:
    case OW_OP_EXPAND:
    case OW_OP_GATHER:
    case OW_OP_GATHER_ELEMENTS:
    case OW_OP_GATHER_ND:
    case OW_OP_SLICE:
    case OW_OP_SPLIT:
    case OW_OP_TILE:
    case OW_OP_TRANSPOSE:
        return index == 0;
    default:
        return index == 0 && (node->op->traits & OW_TRAIT_VIEW);
    }
}

static Demand find_demand(const Generator *generator, const OwValue *input)
{
    Demand demand = {.limit = -1};
    g_autofree bool *seen = g_new0(bool, generator->model->n_nodes + 1);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_ptr_array_add(stack, (void *)input);
    while (stack->len) {
        const OwValue *value = g_ptr_array_steal_index(stack, stack->len - 1);
        for (const OwUse *use = value->uses; use; use = use->next) {
            const OwNode *node = use->node;
            add_demand(generator, &demand, node, ow_use_index(use));
            if (!hands_on(node, ow_use_index(use)) || seen[node->id])
                continue;
            seen[node->id] = true;
            for (size_t i = 0; i < node->n_out; i++)
                g_ptr_array_add(stack, node->out[i]);
        }
    }
    return demand;
}

static int64_t draw_below(Generator *generator, int64_t limit)
{
    return (int64_t)(g_rand_double(generator->random) * (double)limit);
}

/* An integer that is no index is most likely a mask, or alone a count. */
static double draw_number(Generator *generator, OwDtype dtype, int64_t i, int64_t count)
{
    if (ow_dtype_is_float(dtype))
        return g_rand_double_range(generator->random, generator->recipe->tame ? 0.1 : -1, 1);
    if (generator->recipe->zero_integers)
        return 0;
    if (dtype == OW_U8 || dtype == OW_I8)
        return (double)draw_below(generator, generator->recipe->tame ? 2 : 128);
    if (count == 1)
        return dtype == OW_BOOL ? (double)(generator->size % 2) : 3;
    return i == 0 || draw_below(generator, 8) > 0;
}

static OwTensor *make_dense(Generator *generator, const OwType *type, Demand demand,
                            OwError **error)
{
    OwTensor *tensor = ow_tensor_new(type, 0, NULL, error);
    const int64_t count = tensor ? tensor->view.count : 0;
    const int64_t limit = generator->recipe->zero_integers ? MIN(demand.limit, 0) : demand.limit;
    for (int64_t i = 0; i < count; i++) {
        const double number = limit < 0       ? draw_number(generator, type->dtype, i, count)
                              : demand.rising ? floor((double)limit * (double)i / (double)count)
                                              : (double)draw_below(generator, limit);
        ow_store_float(type->dtype, tensor->view.data, i, number);
    }
    return tensor;
}

/* Makes the second half of the entries mirror the first, and the last n of them the diagonal. */
static void make_dominant(const OwType *type, int64_t count, int64_t *coords, void *values)
{
    const int64_t n = type->dims[0], half = (count - n) / 2;
    int64_t *rows = coords, *columns = coords + count;
    for (int64_t i = 0; i < half; i++) {
        rows[half + i] = columns[i];
        columns[half + i] = rows[i];
        ow_store_float(type->dtype, values, half + i, ow_load_float(type->dtype, values, i));
    }
    for (int64_t i = 0; i < half * 2; i++)
        ow_store_float(type->dtype, values, i,
                       ow_load_float(type->dtype, values, i) / (4 * ENTRIES_PER_LINE));
    for (int64_t i = 0; i < n; i++) {
        rows[2 * half + i] = columns[2 * half + i] = i;
        ow_store_float(type->dtype, values, 2 * half + i, 0.75);
    }
}

static OwTensor *make_sparse(Generator *generator, const OwType *type, OwError **error)
{
    double lines = 1;
    for (int axis = 0; axis + 1 < type->rank; axis++)
        lines *= (double)type->dims[axis];
    const double per_line = MIN(ENTRIES_PER_LINE, 0.3 * (double)type->dims[type->rank - 1]);
    const bool dominant = generator->recipe->tame && ow_dtype_is_float(type->dtype) &&
                          type->rank == 2 && type->dims[0] == type->dims[1];
    const int64_t count = 2 * (int64_t)ceil(MIN(lines * per_line / 2, 0x1p59)) +
                          (dominant ? MIN(type->dims[0], INT64_C(1) << 59) : 0);
    g_autofree int64_t *coords = ow_try_alloc(count, type->rank * sizeof *coords, error);
    g_autofree void *values =
        coords ? ow_try_alloc(count, ow_dtype_size(type->dtype), error) : NULL;
    if (!values)
        return NULL;
    for (int64_t i = 0; i < count; i++) {
        for (int axis = 0; axis < type->rank; axis++)
            coords[axis * count + i] = draw_below(generator, type->dims[axis]);
        ow_store_float(type->dtype, values, i, draw_number(generator, type->dtype, i, count));
    }
    if (dominant)
        make_dominant(type, count, coords, values);
    return ow_sparse_new_from_coo(type, count, coords, values, OW_DUPLICATES_ADD, error);
}

static OwTensor *make_input(Generator *generator, const OwValue *input, OwError **error)
{
    OwType type = input->fact.type;
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = evaluate(generator, type.dims[axis], generator->size);
    if (ow_type_is_sparse(&type))
        return make_sparse(generator, &type, error);
    if (!ow_program_check_size(generator->program, &type, error)) {
        g_prefix_error(error, "input '%s' is dense (--arg makes an argument sparse), which ",
                       input->name ? input->name : "");
        return NULL;
    }
    return make_dense(generator, &type, find_demand(generator, input), error);
}

static GPtrArray *make_sample(const OwModel *model, const OwProgram *program, const Recipe *recipe,
                              int64_t size, OwTensor *const *given, OwError **error)
{
    g_autoptr(GHashTable) sizes = g_hash_table_new(NULL, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)size);
    Generator generator = {model, program, recipe, sizes, recipe->size ? recipe->size : size,
                           random};
    choose_sizes(&generator, given);
    g_autoptr(GPtrArray) sample = ow_tensor_array_new(ow_model_count_inputs(model));
    for (size_t i = 0; i < sample->len; i++) {
        const OwValue *input = ow_model_input(model, i);
        OwTensor *known = given[i] ? given[i] : input->fallback;
        sample->pdata[i] = known ? ow_tensor_ref(known) : make_input(&generator, input, error);
        if (!sample->pdata[i])
            return NULL;
    }
    return g_steal_pointer(&sample);
}

static bool is_late(void *deadline)
{
    return g_get_monotonic_time() > *(const gint64 *)deadline;
}

/* A loop may never end on made-up numbers. */
static bool try_sample(const OwProgram *program, const GPtrArray *sample, bool loops, bool *finite,
                       OwError **error)
{
    g_autoptr(OwRunner) runner = ow_runner_new(program);
    gint64 deadline = g_get_monotonic_time() + (gint64)LOOP_SECONDS * G_USEC_PER_SEC;
    ow_runner_watch(runner, loops ? is_late : NULL, &deadline);
    g_autoptr(GPtrArray) outputs =
        ow_runner_run_sample(runner, ow_tensor_array_items(sample), NULL, error);
    if (!outputs)
        return false;
    *finite = true;
    for (size_t i = 0; i < outputs->len; i++)
        *finite = *finite && !ow_tensor_holds(outputs->pdata[i], FP_NAN);
    return true;
}

static bool has_loop(const OwModel *model)
{
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    for (size_t i = 0; i < nodes->len; i++) {
        if (((const OwNode *)nodes->pdata[i])->op->id == OW_OP_LOOP)
            return true;
    }
    return false;
}

static GPtrArray *find_sample(const OwModel *model, const OwProgram *program, int64_t size,
                              OwTensor *const *given, OwError **error)
{
    const bool loops = has_loop(model);
    g_autoptr(GPtrArray) best = NULL;
    g_autoptr(GError) first_fault = NULL;
    for (const Recipe *recipe = recipes; recipe < recipes + G_N_ELEMENTS(recipes); recipe++) {
        if ((loops && !recipe->tame) || (best && recipe->size))
            continue;
        g_autoptr(GError) fault = NULL;
        g_autoptr(GPtrArray) sample = make_sample(model, program, recipe, size, given, &fault);
        bool finite = false;
        const bool runs = sample && try_sample(program, sample, loops, &finite, &fault);
        if (finite)
            return g_steal_pointer(&sample);
        if (runs && !best)
            best = g_steal_pointer(&sample);
        const bool hopeless =
            fault && (fault->code == OW_ERROR_CANCELLED || fault->code == OW_ERROR_LIMIT);
        if (fault && !first_fault)
            first_fault = g_steal_pointer(&fault);
        if (hopeless)
            break;
    }
    if (!best && first_fault->code == OW_ERROR_LIMIT)
        g_propagate_error(error, g_steal_pointer(&first_fault));
    else if (!best)
        g_set_error(error, OW_ERROR, OW_ERROR_ARGUMENT,
                    "the model does not run on generated inputs (%s); give real ones with --input "
                    "or --samples, or their sizes with --shape",
                    first_fault->code == OW_ERROR_CANCELLED ? "a loop does not end"
                                                            : first_fault->message);
    return g_steal_pointer(&best);
}

bool ow_model_generate_inputs(const OwModel *model, const OwProgram *program, int64_t size,
                              OwTensor **sample, OwError **error)
{
    if (size < 1 || size > INT32_MAX)
        return ow_fail(error, OW_ERROR_ARGUMENT, "the size of generated inputs is out of range");
    for (size_t i = 0; i < ow_model_count_inputs(model); i++) {
        const OwValue *input = ow_model_input(model, i);
        if (!sample[i] && !input->fallback &&
            (input->fact.type.rank == OW_RANK_UNKNOWN || !input->fact.type.dtype))
            return ow_fail(error, OW_ERROR_ARGUMENT,
                           "input '%s' cannot be generated without its shape and element type; "
                           "give them with --shape and --dtype, or give the input with --input",
                           ow_model_get_input_name(model, i));
    }
    g_autoptr(GPtrArray) found = find_sample(model, program, size, sample, error);
    for (size_t i = 0; found && i < found->len; i++) {
        if (!sample[i])
            sample[i] = ow_tensor_ref(found->pdata[i]);
    }
    return found != NULL;
}
