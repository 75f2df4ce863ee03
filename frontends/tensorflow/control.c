/* Calls, which are inlined, and branches and loops, whether functions or regions give their parts.
 */
#include "frontends/tensorflow/reader.h"

enum { MAX_CALLS = 64 };

typedef struct Control {
    const TfScope *scope;
    const TfNode *node;
    const char *name;
    OwAttrs attrs;
    GPtrArray *inputs; /* For a node that calls functions: its values. */
} Control;

static void control_clear(Control *control)
{
    ow_attrs_clear(&control->attrs);
    g_ptr_array_unref(control->inputs);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Control, control_clear)

/* Writes to variables need not lead to a result, so every node counts. */
static bool structure_function(TfBody *body, OwError **error)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(TfEdge));
    for (guint i = 0; i < body->nodes->len; i++)
        g_array_append_val(all, ((TfEdge){body->nodes->pdata[i], 0}));
    if (!ow_tf_find_branches(body, (const TfEdge *)(void *)all->data, all->len, error))
        return false;
    for (guint i = 0; i < body->nodes->len && !body->writer; i++)
        body->writer = ((const TfNode *)body->nodes->pdata[i])->writer;
    return true;
}

static bool call(const Control *control, OwGraph *graph, const char *function,
                 OwValue *const *arguments, size_t count, GPtrArray *results, OwError **error)
{
    TfReader *reader = control->scope->reader;
    TfBody *body = ow_tf_get_function(reader, function, error);
    if (!body || (!body->regions && !structure_function(body, error)))
        return false;
    if (count != body->arguments->len)
        return ow_fail(error, OW_ERROR_MODEL,
                       "node '%s' gives %zu arguments to '%s', which takes %u", control->name,
                       count, function, body->arguments->len);
    if (reader->n_calls == MAX_CALLS)
        return ow_fail(error, OW_ERROR_UNSUPPORTED,
                       "the function '%s' is recursive, or calls nest more than %d deep", function,
                       MAX_CALLS);
    g_auto(TfScope) scope = ow_tf_scope_within(control->scope, NULL, graph);
    g_autofree char *prefix = g_strdup_printf("%.200s/", control->name);
    scope.prefix = prefix;
    for (size_t i = 0; i < count; i++)
        ow_tf_bind(&scope, body->arguments->pdata[i], arguments[i]);
    reader->n_calls++;
    const bool built = ow_tf_build(&scope, (const TfEdge *)(void *)body->results->data,
                                   body->results->len, results, error);
    reader->n_calls--;
    for (guint i = 0; built && i < results->len; i++)
        results->pdata[i] = ow_tf_mark_stateful(graph, results->pdata[i], body->writer);
    return built;
}

static bool call_on_inputs(const Control *control, OwGraph *graph, const char *function,
                           size_t first, GPtrArray *results, OwError **error)
{
    const GPtrArray *inputs = control->inputs;
    return call(control, graph, function,
                first < inputs->len ? (OwValue **)inputs->pdata + first : NULL, inputs->len - first,
                results, error);
}

static bool fail_count(const Control *control, OwError **error)
{
    return ow_fail(error, OW_ERROR_MODEL,
                   "node '%s' (%s): its functions do not give the number of results that it needs",
                   control->name, control->node->op);
}

/* Branches */

static bool add_if(const Control *control, OwGraph *graph, OwValue *condition,
                   OwGraph *const *branches, GPtrArray *results, OwError **error)
{
    const size_t count = branches[0]->results->n_in;
    if (count == 0 || count != branches[1]->results->n_in)
        return fail_count(control, error);
    OwNode *node =
        ow_graph_add_node(graph, &ow_op_table[OW_OP_IF], &condition, 1, NULL, count, error);
    if (!node)
        return false;
    ow_node_take_graph(node, branches[0]);
    ow_node_take_graph(node, branches[1]);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(results, node->out[i]);
    return true;
}

static bool fill_branch(const Control *control, OwGraph *branch, bool side, GPtrArray *results,
                        OwError **error)
{
    const TfNode *node = control->node;
    if (node->kind != TF_IF)
        return call_on_inputs(
            control, branch,
            ow_attrs_get_string(&control->attrs, side ? "then_branch" : "else_branch"), 1, results,
            error);
    g_auto(TfScope) scope = ow_tf_scope_within(control->scope, node->sides[side], branch);
    return ow_tf_build(&scope, ow_tf_input(node, side ? 1 : 1 + node->n_out), node->n_out, results,
                       error);
}

static OwValue *truth_of(OwGraph *graph, OwValue *value)
{
    return ow_tf_add_helper(graph, TF_PREFIX "flow.Truth", value, NULL);
}

static bool build_if(const Control *control, GPtrArray *results, OwError **error)
{
    OwGraph *graph = control->scope->graph, *branches[2];
    for (int i = 0; i < 2; i++) {
        g_autoptr(GPtrArray) values = g_ptr_array_new();
        branches[i] = ow_graph_new(graph, error);
        if (!branches[i] || !fill_branch(control, branches[i], i == 0, values, error))
            return false;
        ow_graph_set_results(branches[i], (OwValue **)values->pdata, values->len);
    }
    return add_if(control, graph, truth_of(graph, control->inputs->pdata[0]), branches, results,
                  error);
}

/* A chain of Ifs from branch `first` on. The last branch also takes an index out of range. */
static bool build_cases(const Control *control, OwGraph *graph, const OwAttr *functions,
                        size_t first, GPtrArray *results, OwError **error)
{
    if (first + 1 == functions->count)
        return call_on_inputs(control, graph, functions->strings[first], 1, results, error);
    OwGraph *branches[2];
    for (int i = 0; i < 2; i++) {
        g_autoptr(GPtrArray) values = g_ptr_array_new();
        branches[i] = ow_graph_new(graph, error);
        if (!branches[i] ||
            !(i == 0 ? call_on_inputs(control, branches[i], functions->strings[first], 1, values,
                                      error)
                     : build_cases(control, branches[i], functions, first + 1, values, error)))
            return false;
        ow_graph_set_results(branches[i], (OwValue **)values->pdata, values->len);
    }
    OwAttrs attrs = {0};
    ow_attrs_set_int(&attrs, "branch", (int64_t)first);
    OwValue *chosen =
        ow_tf_add_helper(graph, TF_PREFIX "flow.Chooses", control->inputs->pdata[0], &attrs);
    return add_if(control, graph, chosen, branches, results, error);
}

static bool build_case(const Control *control, GPtrArray *results, OwError **error)
{
    const OwAttr *functions = ow_attrs_find(&control->attrs, "branches");
    if (!functions || functions->kind != OW_ATTR_STRINGS || functions->count == 0)
        return fail_count(control, error);
    return build_cases(control, control->scope->graph, functions, 0, results, error);
}

/* Loops */

/* Gives the condition, or else the next values, for these values of the variables. */
static bool run_part(const Control *control, OwGraph *graph, bool condition,
                     const GPtrArray *variables, GPtrArray *results, OwError **error)
{
    const TfNode *node = control->node;
    const size_t count = condition ? 1 : variables->len;
    if (node->kind != TF_LOOP)
        return call(control, graph,
                    ow_attrs_get_string(&control->attrs, condition ? "cond" : "body"),
                    (OwValue **)variables->pdata, variables->len, results, error) &&
               (results->len == count || fail_count(control, error));
    g_auto(TfScope) scope = ow_tf_scope_within(control->scope, node->sides[0], graph);
    for (guint i = 0; i < variables->len; i++)
        ow_tf_bind(&scope, ow_tf_input(node, 1 + i)->node, variables->pdata[i]);
    return ow_tf_build(&scope, ow_tf_input(node, condition ? 0 : 1 + variables->len), count,
                       results, error);
}

static OwValue *test(const Control *control, OwGraph *graph, const GPtrArray *variables,
                     OwError **error)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    return run_part(control, graph, true, variables, results, error)
               ? truth_of(graph, results->pdata[0])
               : NULL;
}

static const OwValue *skip_identities(const OwValue *value)
{
    while (ow_value_is_op(value, OW_OP_IDENTITY))
        value = value->producer->in[0];
    return value;
}

/* A While carries all that its body reads, weights too. What it hands back unchanged becomes a
 * plain read of the outer value, which keeps a constant one. */
static bool add_loop(const Control *control, OwGraph *body, OwValue *const *conditions,
                     const GPtrArray *next, GPtrArray *results, OwError **error)
{
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    g_autoptr(GPtrArray) given = g_ptr_array_new();
    g_ptr_array_add(inputs, NULL);
    g_ptr_array_add(inputs, conditions[0]);
    g_ptr_array_add(given, conditions[1]);
    g_autofree bool *unchanged = g_new(bool, next->len);
    for (guint i = 0; i < next->len; i++) {
        unchanged[i] = skip_identities(next->pdata[i]) == body->arguments->pdata[2 + i];
        if (!unchanged[i]) {
            g_ptr_array_add(inputs, control->inputs->pdata[i]);
            g_ptr_array_add(given, next->pdata[i]);
        }
    }
    ow_graph_set_results(body, (OwValue **)given->pdata, given->len);
    for (guint i = next->len; i-- > 0;) {
        if (unchanged[i]) {
            ow_value_replace(body->arguments->pdata[2 + i], control->inputs->pdata[i]);
            ow_graph_remove_argument(body, 2 + i);
        }
    }
    if (given->len == 1)
        return ow_fail(error, OW_ERROR_MODEL, "the loop '%s' changes none of its variables",
                       control->name);
    OwNode *loop =
        ow_graph_add_node(body->parent, &ow_op_table[OW_OP_LOOP], (OwValue **)inputs->pdata,
                          inputs->len, NULL, given->len - 1, error);
    if (!loop)
        return false;
    ow_node_take_graph(loop, body);
    for (guint i = 0, carried = 0; i < next->len; i++)
        g_ptr_array_add(results, unchanged[i] ? control->inputs->pdata[i] : loop->out[carried++]);
    return true;
}

/* The condition is built twice: before the Loop, and at the end of its body. */
static bool build_while(const Control *control, GPtrArray *results, OwError **error)
{
    OwGraph *graph = control->scope->graph;
    OwValue *conditions[2] = {test(control, graph, control->inputs, error)};
    OwGraph *body = conditions[0] ? ow_graph_new(graph, error) : NULL;
    if (!body)
        return false;
    ow_graph_add_argument(body, NULL, NULL);
    ow_graph_add_argument(body, NULL, NULL);
    g_autoptr(GPtrArray) variables = g_ptr_array_new();
    g_autoptr(GPtrArray) next = g_ptr_array_new();
    for (guint i = 0; i < control->inputs->len; i++)
        g_ptr_array_add(variables, ow_graph_add_argument(body, NULL, NULL));
    if (!run_part(control, body, false, variables, next, error))
        return false;
    conditions[1] = test(control, body, next, error);
    return conditions[1] && add_loop(control, body, conditions, next, results, error);
}

static bool build_call(const Control *control, GPtrArray *results, OwError **error)
{
    const char *function = ow_attrs_find(&control->attrs, "f")
                               ? ow_attrs_get_string(&control->attrs, "f")
                               : control->node->op;
    return call_on_inputs(control, control->scope->graph, function, 0, results, error);
}

typedef bool (*Builder)(const Control *control, GPtrArray *results, OwError **error);

static Builder builder_of(const TfReader *reader, const TfNode *node)
{
    static const struct {
        const char *op;
        Builder build;
    } builders[] = {
        {"If", build_if},
        {"StatelessIf", build_if},
        {"Case", build_case},
        {"StatelessCase", build_case},
        {"While", build_while},
        {"StatelessWhile", build_while},
        {"PartitionedCall", build_call},
        {"StatefulPartitionedCall", build_call},
    };
    if (node->kind != TF_OPERATOR && node->kind != TF_IF && node->kind != TF_LOOP)
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(builders); i++)
        if (ow_tf_is(node, builders[i].op))
            return node->in->len > 0 || builders[i].build == build_call ? builders[i].build : NULL;
    return g_hash_table_contains(reader->functions, node->op) ? build_call : NULL;
}

bool ow_tf_is_control(const TfReader *reader, const TfNode *node)
{
    return builder_of(reader, node) != NULL;
}

/* Of a loop's variable, what its Enter reads. */
static TfEdge first_value(const TfNode *loop, size_t index)
{
    return *ow_tf_input(ow_tf_input(ow_tf_input(loop, 1 + index)->node, 0)->node, 0);
}

bool ow_tf_build_control(const TfScope *scope, const TfNode *node, const char *name,
                         GPtrArray *results, OwError **error)
{
    g_auto(Control) control = {scope, node, name, .inputs = g_ptr_array_new()};
    const size_t count = node->kind == TF_IF     ? 1
                         : node->kind == TF_LOOP ? node->in->len / 2
                                                 : node->in->len;
    for (size_t i = 0; i < count; i++) {
        OwValue *input = ow_tf_look_up(
            scope, node->kind == TF_LOOP ? first_value(node, i) : *ow_tf_input(node, i), error);
        if (!input)
            return false;
        g_ptr_array_add(control.inputs, input);
    }
    return ow_tf_read_attrs(scope->reader, node, &control.attrs, error) &&
           builder_of(scope->reader, node)(&control, results, error);
}
