/* Writes a model as one MLIR function, and lowers its control flow. */
#include "exporters/mlir/lower.h"

#include <string.h>

static OwMlirTensor tensor_of(const OwMlir *m, const OwValue *value)
{
    return (OwMlirTensor){m->names[value->id] ? m->names[value->id] : "", value->fact.type};
}

OwMlirTensor ow_mlir_input(const OwMlir *m, const OwNode *node, size_t index)
{
    return tensor_of(m, node->in[index]);
}

void ow_mlir_bind(OwMlir *m, const OwNode *node, size_t index, const OwMlirTensor *tensor)
{
    if (index >= node->n_out || !tensor->name)
        return;
    const OwValue *value = node->out[index];
    const OwMlirTensor narrowed = ow_mlir_cast_all(m, tensor, value->fact.type.dtype);
    m->names[value->id] = ow_mlir_convert(m, &narrowed, &value->fact.type).name;
}

int ow_mlir_axis(const OwNode *node, int rank)
{
    const int64_t axis = ow_attrs_get_int(&node->attrs, "axis");
    return (int)(axis < 0 ? axis + rank : axis);
}

int ow_mlir_known_ints(OwMlir *m, const OwNode *node, size_t index, int64_t *numbers)
{
    const OwFact *fact = &node->in[index]->fact;
    const OwView *constant = fact->constant ? &fact->constant->view : NULL;
    int count = fact->n_ints;
    for (int i = 0; i < count; i++) {
        numbers[i] =
            constant ? ow_load_int(constant->type.dtype, constant->data, i) : fact->ints[i];
        if (!constant && !ow_dim_is_number(numbers[i]))
            count = -1;
    }
    if (count < 0)
        ow_mlir_refuse(m, "whose input %zu is not a constant", index + 1);
    return count;
}

uint32_t ow_mlir_axes(const int64_t *list, size_t count, int rank)
{
    uint32_t axes = 0;
    for (size_t i = 0; i < count; i++)
        axes |= 1U << (list[i] < 0 ? list[i] + rank : list[i]);
    return axes;
}

OwScalar ow_mlir_element_at(OwMlir *m, const OwMlirTensor *vector, OwScalar i)
{
    return ow_mlir_cast(m, ow_mlir_extract(m, vector, &i), OW_INDEX);
}

/* The names and the types of some values, each as a list. */
typedef struct Lists {
    GString *names, *types;
} Lists;

static void lists_clear(Lists *lists)
{
    g_string_free(lists->names, true);
    g_string_free(lists->types, true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lists, lists_clear)

static Lists lists_new(const char *names, const char *types)
{
    return (Lists){g_string_new(names), g_string_new(types)};
}

static void lists_add(OwMlir *m, Lists *lists, const char *name, const OwType *type)
{
    g_string_append_printf(lists->names, "%s%s", lists->names->len ? ", " : "", name);
    g_string_append_printf(lists->types, "%s%s", lists->types->len ? ", " : "",
                           ow_mlir_type(m, type));
}

static void lists_add_as(OwMlir *m, Lists *lists, const OwValue *value, const OwValue *like)
{
    const OwMlirTensor tensor = tensor_of(m, value);
    lists_add(m, lists, ow_mlir_convert(m, &tensor, &like->fact.type).name, &like->fact.type);
}

OwScalar ow_mlir_only_element(OwMlir *m, const OwValue *value, OwDtype dtype, double otherwise)
{
    if (!value)
        return ow_mlir_number(m, dtype, otherwise);
    const OwMlirTensor tensor = tensor_of(m, value);
    OwScalar at[OW_MAX_RANK];
    for (int axis = 0; axis < tensor.type.rank; axis++)
        at[axis] = ow_mlir_index(m, 0);
    return ow_mlir_cast(m, ow_mlir_extract(m, &tensor, at), dtype);
}

static bool lower_graph(OwMlir *m, const OwGraph *graph);

static void lower_if(OwMlir *m, const OwNode *node)
{
    g_auto(Lists) results = lists_new("", "");
    for (size_t i = 0; i < node->n_out; i++) {
        m->names[node->out[i]->id] = ow_mlir_fresh(m);
        lists_add(m, &results, m->names[node->out[i]->id], &node->out[i]->fact.type);
    }
    const OwScalar condition = ow_mlir_only_element(m, node->in[0], OW_BOOL, 1);
    ow_mlir_line(m, "%s = scf.if %s -> (%s) {", results.names->str, condition.name,
                 results.types->str);
    for (size_t g = 0; g < node->n_graphs && lower_graph(m, node->graphs[g]); g++) {
        g_auto(Lists) yielded = lists_new("", "");
        for (size_t i = 0; i < node->n_out; i++)
            lists_add_as(m, &yielded, node->graphs[g]->results->in[i], node->out[i]);
        ow_mlir_line(m, "scf.yield %s : %s", yielded.names->str, yielded.types->str);
        ow_mlir_line(m, g == 0 ? "} else {" : "}");
    }
}

/* MLIR's sparsifier compiles a loop only if each carried tensor ends in the buffer it came in. */
static void lists_add_carried(OwMlir *m, Lists *lists, const OwValue *value,
                              const OwValue *argument)
{
    const OwType *type = &argument->fact.type;
    if (value == argument || ow_type_is_sparse(type) || !ow_types_equal(type, &value->fact.type)) {
        lists_add_as(m, lists, value, argument);
        return;
    }
    const char *name = ow_mlir_type(m, type);
    lists_add(m, lists,
              ow_mlir_op(m, "bufferization.materialize_in_destination %s in %s : (%s, %s) -> %s",
                         m->names[value->id], m->names[argument->id], name, name, name),
              type);
}

/* The state of a loop is its iteration, its condition, and the carried values. */
static void lower_loop_body(OwMlir *m, const OwGraph *body)
{
    OwValue *const *arguments = (OwValue *const *)body->arguments->pdata;
    const OwScalar iteration = {ow_mlir_fresh(m), OW_I64};
    const OwScalar condition = {ow_mlir_fresh(m), OW_BOOL};
    g_autoptr(GString) block = g_string_new(NULL);
    for (size_t i = 2; i < body->arguments->len; i++) {
        m->names[arguments[i]->id] = ow_mlir_fresh(m);
        g_string_append_printf(block, ", %s: %s", m->names[arguments[i]->id],
                               ow_mlir_type(m, &arguments[i]->fact.type));
    }
    ow_mlir_line(m, "^bb0(%s: i64, %s: i1%s):", iteration.name, condition.name, block->str);
    m->names[arguments[0]->id] = ow_mlir_wrap(m, iteration, OW_I64).name;
    m->names[arguments[1]->id] = ow_mlir_wrap(m, condition, OW_BOOL).name;
    if (!lower_graph(m, body))
        return;
    const OwScalar next = ow_mlir_compute(m, "add(a, 1)", iteration);
    const OwScalar goes_on = ow_node_input(body->owner, 1)
                                 ? ow_mlir_only_element(m, body->results->in[0], OW_BOOL, 1)
                                 : condition;
    g_auto(Lists) yielded = lists_new(ow_mlir_join(m, next.name, goes_on.name), "i64, i1");
    for (size_t i = 2; i < body->arguments->len; i++)
        lists_add_carried(m, &yielded, body->results->in[i - 1], arguments[i]);
    ow_mlir_line(m, "scf.yield %s : %s", yielded.names->str, yielded.types->str);
}

static void lower_loop(OwMlir *m, const OwNode *node)
{
    const OwGraph *body = node->graphs[0];
    OwValue *const *carried = (OwValue *const *)body->arguments->pdata + 2;
    const OwScalar limit = ow_mlir_only_element(m, ow_node_input(node, 0), OW_I64, 0x1p63);
    const OwScalar iteration = {ow_mlir_fresh(m), OW_I64};
    const OwScalar condition = {ow_mlir_fresh(m), OW_BOOL};
    const char *zero = ow_mlir_number(m, OW_I64, 0).name;
    g_autoptr(GString) start = g_string_new(NULL);
    g_string_printf(start, "%s = %s, %s = %s", iteration.name, zero, condition.name,
                    ow_mlir_only_element(m, ow_node_input(node, 1), OW_BOOL, 1).name);
    g_auto(Lists) state = lists_new(ow_mlir_join(m, iteration.name, condition.name), "i64, i1");
    for (size_t i = 0; i < node->n_out; i++) {
        const OwMlirTensor first = ow_mlir_input(m, node, i + 2);
        const char *name = ow_mlir_fresh(m);
        g_string_append_printf(start, ", %s = %s", name,
                               ow_mlir_convert(m, &first, &carried[i]->fact.type).name);
        lists_add(m, &state, name, &carried[i]->fact.type);
    }
    const char *results = ow_mlir_fresh(m);
    ow_mlir_line(m, "%s:%zu = scf.while (%s) : (%s) -> (%s) {", results, node->n_out + 2,
                 start->str, state.types->str, state.types->str);
    const OwScalar goes_on = ow_mlir_compute(m, "and(lt(a, b), c)", iteration, limit, condition);
    ow_mlir_line(m, "scf.condition(%s) %s : %s", goes_on.name, state.names->str, state.types->str);
    ow_mlir_line(m, "} do {");
    lower_loop_body(m, body);
    ow_mlir_line(m, "}");
    for (size_t i = 0; i < node->n_out; i++) {
        const OwMlirTensor last = {ow_mlir_text(m, "%s#%zu", results, i + 2),
                                   carried[i]->fact.type};
        ow_mlir_bind(m, node, i, &last);
    }
}

static OwMlirTensor lower_constant(OwMlir *m, const OwNode *node)
{
    OwTensor *tensor = ow_attrs_get_tensor(&node->attrs, "value");
    return ow_type_is_sparse(&tensor->view.type) ? ow_mlir_sparse_constant(m, tensor)
                                                 : ow_mlir_constant(m, &tensor->view);
}

static OwMlirTensor lower_control(OwMlir *m, const OwNode *node)
{
    if (node->op->id == OW_OP_IF)
        lower_if(m, node);
    else if (node->n_out + 2 == node->graphs[0]->arguments->len)
        lower_loop(m, node);
    else
        ow_mlir_refuse(m, "that stacks a value from each iteration");
    return (OwMlirTensor){0};
}

static OwLowering *find_lowering(const OwOp *op)
{
    static OwLowering *const *const tables[] = {
        ow_mlir_pointwise_ops, ow_mlir_movement_ops, ow_mlir_reduction_ops, ow_mlir_product_ops,
        ow_mlir_indexing_ops,  ow_mlir_sparse_ops,   ow_mlir_structure_ops,
    };
    if (op->id == OW_OP_CONSTANT)
        return lower_constant;
    if (op->id == OW_OP_IF || op->id == OW_OP_LOOP)
        return lower_control;
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        if (tables[i][op->id])
            return tables[i][op->id];
    }
    return ow_mlir_find_formula(op->id) ? ow_mlir_lower_formula : NULL;
}

static bool is_ranked(const OwValue *value)
{
    const OwType *type = &value->fact.type;
    return type->dtype != OW_DTYPE_UNKNOWN && type->rank != OW_RANK_UNKNOWN && type->layout == 0;
}

/* In a nested graph, inference lets a node pass that could never run. */
static bool fits_operands(const OwNode *node)
{
    g_autofree const OwFact **in = g_new(const OwFact *, node->n_in + 1);
    g_autofree OwFact *out = g_new(OwFact, node->n_out);
    for (size_t i = 0; i < node->n_in; i++)
        in[i] = node->in[i] ? &node->in[i]->fact : NULL;
    const OwInfer infer = {
        node->op, &node->attrs, node->graph->model->symbols, node->n_in, node->n_out, in, out};
    return ow_infer(&infer, NULL);
}

static void lower_node(OwMlir *m, const OwNode *node)
{
    if (node->graph->parent && !fits_operands(node))
        ow_mlir_refuse(m, "whose operands do not fit it");
    for (size_t i = 0; i < node->n_out; i++) {
        if (!is_ranked(node->out[i]))
            ow_mlir_refuse(m, "whose result has an unknown rank or element type");
    }
    if (m->error)
        return;
    const char *name = node->name ? node->name : node->out[0]->name;
    if (name || node->op->id != OW_OP_CONSTANT)
        ow_mlir_line(m, "// %s%s%s", node->op->name, name ? " " : "",
                     name ? ow_mlir_quote(m, name) : "");
    const OwMlirTensor result = find_lowering(node->op)(m, node);
    ow_mlir_bind(m, node, 0, &result);
}

static bool lower_graph(OwMlir *m, const OwGraph *graph)
{
    for (const OwNode *node = graph->first; node && !m->error; node = node->next) {
        lower_node(m, node);
        if (m->error && !m->culprit)
            m->culprit = node;
    }
    return !m->error;
}

static void append_named_type(OwMlir *m, GString *list, const OwValue *value, const char *name)
{
    g_string_append_printf(list, "%s {openwork.name = %s}", ow_mlir_type(m, &value->fact.type),
                           ow_mlir_quote(m, name ? name : ""));
}

static void write_function(OwMlir *m, const OwModel *model)
{
    const OwGraph *graph = model->graph;
    g_autoptr(GString) head = g_string_new("func.func @model(");
    m->n_names = 0;
    for (size_t i = 0; i < m->aliases->len; i++)
        ow_mlir_line(m, "%s", (const char *)m->aliases->pdata[i]);
    for (size_t i = 0; i < graph->arguments->len; i++) {
        const OwValue *argument = graph->arguments->pdata[i];
        m->names[argument->id] = ow_mlir_text(m, "%%arg%zu", i);
        g_string_append_printf(head, "%s%s: ", i ? ", " : "", m->names[argument->id]);
        append_named_type(m, head, argument, argument->name);
    }
    g_string_append(head, ") -> (");
    for (size_t i = 0; i < graph->results->n_in; i++) {
        g_string_append(head, i ? ", " : "");
        append_named_type(m, head, graph->results->in[i], model->output_names->pdata[i]);
    }
    ow_mlir_line(m, "%s) {", head->str);
    for (size_t i = 0; i < m->indices->len; i++)
        ow_mlir_line(m, "%s", (const char *)m->indices->pdata[i]);
    if (!lower_graph(m, graph))
        return;
    g_auto(Lists) results = lists_new("", "");
    for (size_t i = 0; i < graph->results->n_in; i++)
        lists_add_as(m, &results, graph->results->in[i], graph->results->in[i]);
    ow_mlir_line(m, "return %s%s%s", results.names->str, results.names->len ? " : " : "",
                 results.types->str);
    ow_mlir_line(m, "}");
}

static bool check_operators(const OwModel *model, OwError **error)
{
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) lacking = g_string_new(NULL);
    for (size_t i = 0; i < nodes->len; i++) {
        const OwOp *op = ((const OwNode *)nodes->pdata[i])->op;
        if (!find_lowering(op) && g_hash_table_add(seen, (OwOp *)op))
            g_string_append_printf(lacking, "%s%s", lacking->len ? ", " : "", op->name);
    }
    return lacking->len == 0 ||
           ow_fail(error, OW_ERROR_UNSUPPORTED,
                   "the MLIR export cannot express %s; cut the model with --inputs and --outputs, "
                   "or export it as .onnx",
                   lacking->str);
}

static bool check_end(const OwValue *value, const char *name, OwError **error)
{
    if (!is_ranked(value))
        return ow_fail(
            error, OW_ERROR_UNSUPPORTED,
            "MLIR needs the rank and element type of '%s'; give the inputs' with --shape "
            "and --dtype",
            name);
    return value->fact.type.fill == 0 ||
           ow_fail(error, OW_ERROR_UNSUPPORTED,
                   "the absent entries of '%s' are not 0, as those of MLIR's sparse tensors are",
                   name);
}

static bool check_ends(const OwModel *model, OwError **error)
{
    const OwGraph *graph = model->graph;
    for (size_t i = 0; i < graph->arguments->len; i++) {
        const OwValue *argument = graph->arguments->pdata[i];
        if (!check_end(argument, argument->name ? argument->name : "", error))
            return false;
    }
    for (size_t i = 0; i < graph->results->n_in; i++) {
        if (!check_end(graph->results->in[i], model->output_names->pdata[i], error))
            return false;
    }
    return true;
}

bool ow_write_mlir(const OwModel *model, OwOutput *output, const OwExportOptions *options,
                   OwError **error)
{
    if (!check_operators(model, error) || !check_ends(model, error))
        return false;
    g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 12);
    g_autoptr(GPtrArray) aliases = g_ptr_array_new();
    g_autoptr(GPtrArray) indices = g_ptr_array_new();
    g_autoptr(GHashTable) defined = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree const char **names = g_new0(const char *, model->n_values + 1);
    OwMlir m = {.options = &(OwExportOptions){0},
                .strings = strings,
                .aliases = aliases,
                .indices = indices,
                .defined = defined,
                .names = names};
    /* A rehearsal finds what must be defined at the top, so that weights can then stream out. */
    write_function(&m, model);
    if (!m.error) {
        m.output = output;
        m.options = options;
        write_function(&m, model);
    }
    g_autoptr(GError) cause = m.error;
    g_autofree char *place = cause ? ow_node_describe(m.culprit) : NULL;
    return !cause ||
           ow_fail(error, OW_ERROR_UNSUPPORTED,
                   "%s: the MLIR export cannot express a %s %s; export the model as .onnx", place,
                   m.culprit->op->name, cause->message);
}
