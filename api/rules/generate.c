/* Builds a graph from a pattern, inputs first. Each node's free operands and attributes are drawn
 * again and again until the reference backend accepts them, so no operator needs a recipe. */
#include "api/rules/case.h"
#include "api/rules/literal.h"
#include "backends/evaluate.h"
#include "ir/sparse.h"

#include <inttypes.h>
#include <string.h>

enum { TRIES_PER_NODE = 40, MAX_VALUE_BYTES = 1 << 20, MAX_OPERANDS = 32 };

typedef struct Operand {
    const char *name;
    OwTensor *tensor; /* NULL if no kernel computes it. */
    OwValue *value;   /* NULL until a node that reads it has been accepted. */
    bool constant;
} Operand;

typedef struct Operands {
    size_t count;
    Operand *items[MAX_OPERANDS]; /* NULL for an absent one. */
} Operands;

/* What a name of the pattern or the example stands for: a literal, operands, or both. */
typedef struct Binding {
    const char *name;
    const OwExpr *literal;
    const Operands *operands;
    const struct Binding *earlier;
} Binding;

typedef struct Generator {
    const OwRule *rule;
    const OwExpr *givens; /* Or NULL. */
    OwDice *dice;
    OwRuleCase *test;
    OwArena arena;
    GPtrArray *tensors; /* Keeps every operand's alive. */
    GPtrArray *shapes;  /* Of OwType: those of the graph's values so far. */
    const Binding *bindings;
} Generator;

/* One attempt at one node. */
typedef struct Attempt {
    const OwExpr *call;
    const OwOp *op;
    int number;
    Operand *const *nested; /* For each argument that is a call, its result. */
    Operands inputs;
    uint64_t dense_inputs; /* A bit for each that is read through a ToDense if it is sparse. */
    OwAttrs attrs;
} Attempt;

/* Names. */

static const Binding *look_up(const Generator *g, const char *name)
{
    const Binding *binding = strcmp(name, "_") == 0 ? NULL : g->bindings;
    while (binding && strcmp(binding->name, name) != 0)
        binding = binding->earlier;
    return binding;
}

static void bind(Generator *g, const char *name, const OwExpr *literal, const Operands *operands)
{
    Binding *binding = ow_arena_new(&g->arena, Binding, 1);
    *binding = (Binding){name, literal, operands, g->bindings};
    if (operands)
        binding->operands =
            memcpy(ow_arena_new(&g->arena, Operands, 1), operands, sizeof *operands);
    g->bindings = binding;
}

/* The constraint of `name`, with the parts that the example gives in place of its own. */
static OwConstraint get_constraint(const Generator *g, const OwExpr *name)
{
    OwConstraint merged = name->constraint ? *name->constraint : (OwConstraint){0};
    for (size_t i = 0; g->givens && name->text && i < g->givens->n_args; i++) {
        const OwExpr *given = g->givens->args[i];
        given = given->kind == OW_EXPR_BIND ? given->args[1] : given;
        const OwConstraint *own = given->constraint;
        if (!own || strcmp(given->text, name->text) != 0)
            continue;
        if (own->klass != OW_CLASS_ANY) {
            merged.klass = own->klass;
            merged.format = own->format;
        }
        merged.dtype = own->dtype ? own->dtype : merged.dtype;
        merged.dims = own->dims ? own->dims : merged.dims;
        merged.fill = own->fill ? own->fill : merged.fill;
    }
    return merged;
}

static const OwExpr *instantiate(Generator *g, const OwExpr *pattern, const OwExpr *proposal);

/* What a list pattern's spread takes of `proposal`. */
static const OwExpr *instantiate_spread(Generator *g, const OwExpr *pattern, size_t index,
                                        const OwExpr *proposal)
{
    OwExpr *run = ow_expr_new(&g->arena, OW_EXPR_LIST, (OwPlace){0}, NULL);
    for (size_t i = index; i + pattern->n_args - index <= proposal->n_args; i++)
        ow_expr_add_arg(&g->arena, run, proposal->args[i]);
    return instantiate(g, pattern->args[index], run);
}

static const OwExpr *instantiate_list(Generator *g, const OwExpr *pattern, const OwExpr *proposal)
{
    OwExpr *list = ow_expr_new(&g->arena, OW_EXPR_LIST, (OwPlace){0}, NULL);
    for (size_t i = 0; i < pattern->n_args; i++) {
        if (pattern->args[i]->kind == OW_EXPR_SPREAD) {
            const OwExpr *run = instantiate_spread(g, pattern, i, proposal);
            for (size_t j = 0; j < run->n_args; j++)
                ow_expr_add_arg(&g->arena, list, run->args[j]);
            continue;
        }
        /* Lists line up at their ends, as shapes do. */
        const size_t from_end = pattern->n_args - i;
        const OwExpr *item = from_end <= proposal->n_args
                                 ? proposal->args[proposal->n_args - from_end]
                                 : ow_literal_new_int(&g->arena, ow_draw_size(g->dice));
        if (pattern->args[i]->kind != OW_EXPR_ABSENT)
            item = instantiate(g, pattern->args[i], item);
        ow_expr_add_arg(&g->arena, list, (OwExpr *)item);
    }
    return list;
}

/* A literal that `pattern` matches, with as much of `proposal` as that leaves open. */
static const OwExpr *instantiate(Generator *g, const OwExpr *pattern, const OwExpr *proposal)
{
    if (!pattern)
        return proposal;
    if (pattern->kind == OW_EXPR_LIST)
        return instantiate_list(g, pattern, proposal);
    if (pattern->kind != OW_EXPR_NAME && pattern->kind != OW_EXPR_SPREAD)
        return pattern;
    const Binding *binding = look_up(g, pattern->text);
    if (binding)
        return binding->literal ? binding->literal : proposal;
    bind(g, pattern->text, proposal, NULL);
    return proposal;
}

/* Operands. */

static Operand *take_operand(Generator *g, const char *name, OwTensor *tensor, bool constant)
{
    Operand *operand = ow_arena_new(&g->arena, Operand, 1);
    *operand = (Operand){name, tensor, NULL, constant};
    if (tensor)
        g_ptr_array_add(g->tensors, tensor);
    return operand;
}

static const OwType *get_type(const Operand *operand)
{
    return operand && operand->tensor ? &operand->tensor->view.type : NULL;
}

/* The type of a random one of the graph's values, or NULL. */
static const OwType *draw_earlier(Generator *g)
{
    const guint count = g->shapes->len;
    return count ? g->shapes->pdata[ow_draw_between(g->dice, 0, count - 1)] : NULL;
}

/* The type of a random other input of the node whose letter is `letter`, or any if that is 0. */
static const OwType *draw_sibling(Generator *g, const Attempt *attempt, char letter)
{
    const OwType *chosen = NULL;
    int seen = 0;
    for (size_t i = 0; i < MAX(attempt->inputs.count, attempt->call->n_args); i++) {
        const OwType *type =
            get_type(i < attempt->inputs.count ? attempt->inputs.items[i] : attempt->nested[i]);
        if (type && (!letter || ow_op_input_class(attempt->op, i) == letter) &&
            ow_draw_one_in(g->dice, ++seen))
            chosen = type;
    }
    return chosen;
}

static char get_letter(const Attempt *attempt)
{
    return ow_op_input_class(attempt->op, attempt->inputs.count);
}

static OwDtype draw_dtype(Generator *g, const Attempt *attempt, const OwConstraint *constraint)
{
    const char letter = get_letter(attempt);
    const OwType *twin = letter == 'T' || letter == 'U' ? draw_sibling(g, attempt, letter) : NULL;
    OwDtype dtype = letter == 'I' ? OW_I64 : letter == 'B' ? OW_BOOL : g->dice->dtype;
    if (twin)
        dtype = twin->dtype;
    else if (letter != 'I' && letter != 'B' && attempt->number > TRIES_PER_NODE / 2)
        dtype = ow_draw_dtype(g->dice);
    /* ONNX multiplies bytes only in its quantised operators, which mix two types. */
    if (attempt->op->traits & OW_TRAIT_PRODUCT && attempt->op->inputs &&
        !strchr(attempt->op->inputs, 'U') && ow_dtype_size(dtype) == 1)
        dtype = OW_F32;
    return (OwDtype)instantiate(g, constraint->dtype, ow_literal_new_int(&g->arena, dtype))
        ->integer;
}

static const OwExpr *draw_integers(Generator *g, const Attempt *attempt)
{
    const OwType *first = get_type(attempt->inputs.count ? attempt->inputs.items[0] : NULL);
    const OwType list = ow_draw_integers(g->dice, first, draw_earlier(g));
    return ow_literal_new_list(&g->arena, &list);
}

/* Gives `type` a format, a block and a fill. */
static void draw_storage(Generator *g, const OwConstraint *constraint, OwType *type)
{
    type->format = constraint->klass == OW_CLASS_FORMAT ? constraint->format
                   : type->rank < 2                     ? OW_COO
                                    : (OwFormat)ow_draw_between(g->dice, OW_CSR, OW_BSR);
    for (int i = 0; type->format == OW_BSR && type->rank >= 2 && i < 2; i++)
        type->block[i] = type->dims[type->rank - 2 + i] % 2 || ow_draw_one_in(g->dice, 3) ? 1 : 2;
    if (!constraint->fill && constraint->klass != OW_CLASS_ANY)
        return;
    const OwExpr *fill = ow_literal_new_float(&g->arena, ow_draw_fill(g->dice, type->dtype));
    fill = instantiate(g, constraint->fill, fill);
    type->fill = ow_dtype_round(type->dtype, ow_literal_get_number(fill));
}

/* A bare name matches a sparse value too, and most sparse operators need one. */
static bool draw_sparseness(Generator *g, const Attempt *attempt, const OwConstraint *constraint)
{
    if (constraint->klass != OW_CLASS_ANY || get_letter(attempt) == 'I')
        return ow_constraint_is_sparse(constraint);
    return ow_draw_one_in(g->dice, attempt->op->traits & OW_TRAIT_SPARSE ? 2 : 12);
}

static Operand *draw_operand(Generator *g, const Attempt *attempt, const OwExpr *name)
{
    OwDice *dice = g->dice;
    const OwConstraint constraint = get_constraint(g, name);
    const OwDtype dtype = draw_dtype(g, attempt, &constraint);
    const bool indexes = get_letter(attempt) == 'I',
               sparse = draw_sparseness(g, attempt, &constraint);
    const bool scalar = constraint.klass == OW_CLASS_SCALAR;
    if (indexes && !scalar && !sparse && !constraint.dims && !ow_draw_one_in(dice, 4))
        return take_operand(g, name->text, ow_literal_to_tensor(draw_integers(g, attempt), dtype),
                            true);

    const OwType *peer = draw_sibling(g, attempt, 0);
    OwType type = ow_draw_shape(dice, peer || ow_draw_one_in(dice, 3) ? peer : draw_earlier(g));
    if (scalar)
        type = ow_type_dense(dtype, ow_draw_one_in(dice, 4) ? (int)ow_draw_between(dice, 1, 3) : 0,
                             (OwDim[]){1, 1, 1});
    type.dtype = dtype;
    if (!ow_literal_get_shape(
            instantiate(g, constraint.dims, ow_literal_new_list(&g->arena, &type)), &type))
        return NULL;
    const bool pruned = attempt->op->traits & OW_TRAIT_PRODUCT && ow_draw_one_in(dice, 5);
    const bool constant =
        pruned || scalar || constraint.klass == OW_CLASS_CONST || ow_draw_one_in(dice, 4);
    if (sparse && !pruned)
        draw_storage(g, &constraint, &type);
    const OwContents contents = pruned     ? OW_CONTENTS_PRUNED
                                : constant ? OW_CONTENTS_CONSTANT
                                           : OW_CONTENTS_INPUT;
    OwTensor *tensor = indexes && !sparse ? ow_draw_indices(dice, &type, ow_draw_size(dice))
                                          : ow_draw_tensor(dice, &type, contents);
    return take_operand(g, name->text, tensor, constant);
}

/* A literal of the pattern or the example: a constant, unless a class says otherwise. */
static Operand *make_operand(Generator *g, const Attempt *attempt, const OwExpr *pattern,
                             const OwExpr *literal)
{
    const bool named = pattern->kind == OW_EXPR_NAME;
    const OwConstraint constraint = named ? get_constraint(g, pattern) : (OwConstraint){0};
    g_autoptr(OwTensor) tensor = ow_literal_to_tensor(literal, draw_dtype(g, attempt, &constraint));
    g_autoptr(OwTensor) plain = ow_literal_to_tensor(literal, OW_DTYPE_UNKNOWN);
    if (!tensor ||
        (ow_dtype_is_float(plain->view.type.dtype) && !ow_dtype_is_float(tensor->view.type.dtype)))
        return NULL;
    instantiate(g, constraint.dims, ow_literal_new_list(&g->arena, &tensor->view.type));
    const OwFormat format = constraint.klass == OW_CLASS_FORMAT   ? constraint.format
                            : constraint.klass != OW_CLASS_SPARSE ? OW_DENSE
                            : tensor->view.type.rank < 2          ? OW_COO
                                                                  : OW_CSR;
    return take_operand(g, named ? pattern->text : NULL,
                        ow_tensor_convert(tensor, format, (int32_t[]){1, 1}, NULL),
                        constraint.klass == OW_CLASS_ANY || constraint.klass >= OW_CLASS_CONST);
}

static bool append(Attempt *attempt, Operand *operand)
{
    if (attempt->inputs.count == MAX_OPERANDS)
        return false;
    attempt->inputs.items[attempt->inputs.count++] = operand;
    return true;
}

static bool append_new(Attempt *attempt, Operand *operand)
{
    return operand && operand->tensor && append(attempt, operand);
}

/* Appends what a name stands for that has no operands yet. `literal` is the example's, or NULL. */
static bool append_named(Generator *g, Attempt *attempt, const OwExpr *name, const OwExpr *literal)
{
    const size_t room =
        ow_op_max_inputs(attempt->op) - MIN(attempt->inputs.count, ow_op_max_inputs(attempt->op));
    if (name->kind == OW_EXPR_SPREAD) {
        size_t count =
            literal ? literal->n_args : (size_t)ow_draw_between(g->dice, 0, (int64_t)MIN(room, 3));
        for (size_t i = 0; i < count; i++)
            if (!append_new(attempt, literal ? make_operand(g, attempt, name, literal->args[i])
                                             : draw_operand(g, attempt, name)))
                return false;
        return true;
    }
    if (literal ? literal->kind == OW_EXPR_ABSENT
                : name->optional && (!room || ow_draw_one_in(g->dice, 2)))
        return append(attempt, NULL);
    return append_new(attempt, literal ? make_operand(g, attempt, name, literal)
                                       : draw_operand(g, attempt, name));
}

static bool append_argument(Generator *g, Attempt *attempt, size_t index)
{
    const OwExpr *pattern = attempt->call->args[index];
    if (attempt->nested[index] || pattern->kind == OW_EXPR_ABSENT)
        return append(attempt, attempt->nested[index]);
    if (pattern->kind != OW_EXPR_NAME && pattern->kind != OW_EXPR_SPREAD) {
        const OwExpr *literal = instantiate(g, pattern, draw_integers(g, attempt));
        return append_new(attempt, make_operand(g, attempt, pattern, literal));
    }
    const Binding *binding = look_up(g, pattern->text);
    if (binding && binding->operands) {
        for (size_t i = 0; i < binding->operands->count; i++)
            if (!append(attempt, binding->operands->items[i]))
                return false;
        return true;
    }
    const size_t first = attempt->inputs.count;
    const OwExpr *literal = binding ? binding->literal : NULL;
    if (!append_named(g, attempt, pattern, literal))
        return false;
    Operands taken = {0};
    while (first + taken.count < attempt->inputs.count) {
        taken.items[taken.count] = attempt->inputs.items[first + taken.count];
        taken.count++;
    }
    bind(g, pattern->text, literal, &taken);
    return true;
}

/* Nodes. */

static void draw_attrs(Generator *g, Attempt *attempt)
{
    static const OwExpr absent = {.kind = OW_EXPR_ABSENT};
    static const OwAttrSpec undeclared = {{.name = "", .kind = OW_ATTR_FLOAT}, OW_ATTR_OPTIONAL};
    const OwExpr *call = attempt->call;
    const OwType *peer = get_type(attempt->inputs.count ? attempt->inputs.items[0] : NULL);
    for (const OwAttrSpec *spec = attempt->op->attrs; call->rest && spec && spec->attr.name; spec++)
        if (spec->presence == OW_ATTR_REQUIRED || ow_draw_one_in(g->dice, 3))
            ow_literal_set_attr(ow_literal_draw_attr(&g->arena, g->dice, spec, peer, g->rule),
                                spec->attr.name, spec, &attempt->attrs);
    for (size_t i = 0; i < call->n_attrs; i++) {
        const OwAttrExpr *attr = &call->attrs[i];
        const OwAttrSpec *spec =
            attempt->op->attrs ? ow_op_find_attr(attempt->op, attr->name) : NULL;
        const OwExpr *proposal =
            attr->value->optional && ow_draw_one_in(g->dice, 3)
                ? &absent
                : ow_literal_draw_attr(&g->arena, g->dice, spec ? spec : &undeclared, peer,
                                       g->rule);
        ow_attrs_remove(&attempt->attrs, attr->name);
        ow_literal_set_attr(instantiate(g, attr->value, proposal), attr->name, spec,
                            &attempt->attrs);
    }
}

/* A sparse operator, too, has inputs that must be dense, which the table does not tell apart. */
static uint64_t draw_dense_inputs(Generator *g, const OwOp *op, int number)
{
    if (!(op->traits & OW_TRAIT_SPARSE))
        return UINT64_MAX;
    return number < TRIES_PER_NODE / 4 ? 0 : (uint64_t)ow_draw_between(g->dice, 0, 7);
}

static bool needs_dense(const Attempt *attempt, size_t input)
{
    return attempt->dense_inputs >> input & 1;
}

/* Sets each of `results`, to NULL where an example's expectation stands in for a kernel. */
static bool evaluate(Generator *g, Attempt *attempt, OwTensor **results, size_t n_results,
                     OwError **error)
{
    Operands *inputs = &attempt->inputs;
    while (inputs->count && !inputs->items[inputs->count - 1])
        inputs->count--;
    if (inputs->count < ow_op_min_inputs(attempt->op) ||
        inputs->count > ow_op_max_inputs(attempt->op))
        return ow_fail(error, OW_ERROR_MODEL, "wrong number of inputs");
    if (!ow_op_complete_attrs(attempt->op, &attempt->attrs, error))
        return false;
    if (attempt->op->id == OW_OP_FOREIGN || attempt->op->traits & OW_TRAIT_CONTROL)
        return g->test->expected ||
               ow_fail(error, OW_ERROR_UNSUPPORTED, "the reference backend has no kernel for it");
    OwTensor *tensors[MAX_OPERANDS] = {0};
    for (size_t i = 0; i < inputs->count; i++) {
        if (!inputs->items[i])
            continue;
        if (!(tensors[i] = inputs->items[i]->tensor))
            return true;
        if (ow_op_input_class(attempt->op, i) == 'I' &&
            ow_dtype_is_float(tensors[i]->view.type.dtype))
            return ow_fail(error, OW_ERROR_MODEL, "indices and sizes are integers");
        if (needs_dense(attempt, i) && ow_type_is_sparse(&tensors[i]->view.type))
            tensors[i] =
                take_operand(g, NULL, ow_tensor_convert(tensors[i], OW_DENSE, NULL, NULL), true)
                    ->tensor;
    }
    return ow_evaluate(attempt->op, &attempt->attrs, tensors, inputs->count, results, n_results,
                       MAX_VALUE_BYTES, error);
}

static OwValue *add_input(Generator *g, const Operand *operand)
{
    OwModel *model = g->test->model;
    OwType type = operand->tensor->view.type;
    for (int i = 0; g->dice->symbolic && type.format != OW_BSR && i < type.rank; i++) {
        g_autofree char *name = g_strdup_printf("n%" PRId64, type.dims[i]);
        if (type.dims[i] != 1)
            type.dims[i] = ow_dim_named(model->symbols, name);
    }
    g_ptr_array_add(g->test->inputs, ow_tensor_ref(operand->tensor));
    return ow_graph_add_argument(model->graph, operand->name, &type);
}

static OwValue *get_value(Generator *g, Operand *operand)
{
    if (!operand->value) {
        operand->value = operand->constant
                             ? ow_graph_add_constant(g->test->model->graph, operand->tensor)
                             : add_input(g, operand);
        ow_value_set_name(operand->value, operand->name);
        g_ptr_array_add(g->shapes, &operand->tensor->view.type);
    }
    return operand->value;
}

static bool add_node(Generator *g, Attempt *attempt, OwTensor **tensors, Operands *results,
                     OwError **error)
{
    for (size_t i = 0; i < results->count; i++)
        results->items[i] = take_operand(g, NULL, tensors[i], false);
    OwValue *values[MAX_OPERANDS] = {0};
    for (size_t i = 0; i < attempt->inputs.count; i++) {
        values[i] = attempt->inputs.items[i] ? get_value(g, attempt->inputs.items[i]) : NULL;
        if (values[i] && needs_dense(attempt, i))
            values[i] = ow_value_to_dense(values[i]);
    }
    OwNode *node = ow_graph_add_node(g->test->model->graph, attempt->op, values,
                                     attempt->inputs.count, &attempt->attrs, results->count, error);
    if (!node || !ow_node_infer(node, NULL, error))
        return false;
    for (size_t i = 0; i < results->count; i++) {
        results->items[i]->value = node->out[i];
        if (tensors[i])
            g_ptr_array_add(g->shapes, &tensors[i]->view.type);
    }
    return true;
}

/* `results` comes with its count. */
static bool build_node(Generator *g, const OwExpr *call, const OwOp *op, Operand *const *nested,
                       Operands *results, OwError **error)
{
    const Binding *before = g->bindings;
    g_autoptr(GError) fault = NULL;
    for (int number = 0; number < TRIES_PER_NODE; number++) {
        Attempt attempt = {.call = call, .op = op, .number = number, .nested = nested};
        g->bindings = before;
        size_t done = 0;
        while (done < call->n_args && append_argument(g, &attempt, done))
            done++;
        if (done < call->n_args)
            continue;
        draw_attrs(g, &attempt);
        attempt.dense_inputs = draw_dense_inputs(g, op, number);
        g_clear_error(&fault);
        OwTensor *tensors[MAX_OPERANDS] = {0};
        const bool accepted = evaluate(g, &attempt, tensors, results->count, &fault);
        const bool added = accepted && add_node(g, &attempt, tensors, results, error);
        ow_attrs_clear(&attempt.attrs);
        if (accepted)
            return added;
        if (fault->code == OW_ERROR_UNSUPPORTED && op->id == OW_OP_FOREIGN)
            break;
    }
    return ow_fail(error, fault ? fault->code : OW_ERROR_MODEL, "%s: %s", op->name,
                   fault ? fault->message : "no operands fit its pattern");
}

/* Sets `results` to those of a call, with NULL for each that its BIND skips. `wanted` is their
 * number, if the operator and the pattern leave that open. */
static bool build(Generator *g, const OwExpr *pattern, size_t wanted, Operands *results,
                  OwError **error)
{
    const OwExpr *call = ow_expr_unbind(pattern);
    const OwOp *op = call->op ? call->op : ow_model_get_op(g->test->model, call->text);
    if (pattern != call && pattern->n_args > 2)
        wanted = pattern->n_args - 1;
    const size_t count = CLAMP(wanted, (size_t)op->min_outputs, (size_t)op->max_outputs);
    if (call->n_args > MAX_OPERANDS || count > MAX_OPERANDS)
        return ow_fail(error, OW_ERROR_LIMIT, "%s has too many operands", op->name);

    Operand *nested[MAX_OPERANDS] = {0};
    for (size_t i = 0; i < call->n_args; i++) {
        if (ow_expr_unbind(call->args[i])->kind != OW_EXPR_CALL)
            continue;
        const OwDtype dtype = g->dice->dtype;
        g->dice->dtype = ow_op_input_class(op, i) == 'I' ? OW_I64 : dtype;
        const bool built = build(g, call->args[i], 1, results, error);
        g->dice->dtype = dtype;
        if (!built)
            return false;
        for (size_t j = results->count; j-- > 0;)
            nested[i] = results->items[j] ? results->items[j] : nested[i];
    }
    results->count = count;
    if (!build_node(g, call, op, nested, results, error))
        return false;
    for (size_t i = 0; pattern != call && i < MIN(count, pattern->n_args - 1); i++) {
        const OwExpr *name = pattern->args[i + 1];
        if (name->kind == OW_EXPR_ABSENT) {
            results->items[i] = NULL;
            continue;
        }
        ow_value_set_name(results->items[i]->value, name->text);
        bind(g, name->text, NULL, &(Operands){1, {results->items[i]}});
    }
    return true;
}

static bool build_roots(Generator *g, OwError **error)
{
    const OwRule *rule = g->rule;
    OwModel *model = g->test->model;
    for (size_t i = 0; g->givens && i < g->givens->n_args; i++) {
        const OwExpr *given = g->givens->args[i];
        if (given->kind == OW_EXPR_BIND)
            bind(g, given->args[1]->text, given->args[0], NULL);
    }
    for (size_t i = 0; i < rule->n_roots; i++) {
        Operands results = {0};
        if (!build(g, rule->roots[i], rule->n_roots == 1 ? rule->emit.n_results : 1, &results,
                   error))
            return false;
        for (size_t j = 0; j < results.count; j++) {
            const guint index = model->output_names->len;
            g_autofree char *name = index ? g_strdup_printf("out%u", index + 1) : g_strdup("out");
            if (results.items[j])
                ow_model_add_output(model, name, results.items[j]->value);
        }
    }
    return ow_model_tidy(model, error);
}

OwRuleCase *ow_rule_case_generate(const OwRule *rule, const OwExample *example, OwDice *dice,
                                  OwError **error)
{
    g_autoptr(OwRuleCase) test = ow_rule_case_new(ow_model_new());
    g_autoptr(GPtrArray) tensors = ow_tensor_array_new(0);
    g_autoptr(GPtrArray) shapes = g_ptr_array_new();
    Generator g = {
        rule, example ? example->givens : NULL, dice, test, .tensors = tensors, .shapes = shapes};
    test->expected = example ? example->expected : NULL;
    /* The expected numbers are those of floats, unless the example says otherwise. */
    if (test->expected)
        dice->dtype = OW_F32;
    const bool built = build_roots(&g, error);
    ow_arena_clear(&g.arena);
    return built ? g_steal_pointer(&test) : NULL;
}
