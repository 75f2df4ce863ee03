/* Takes the sparse values out of a model. Where one enters or leaves a graph, it is split here into
 * its indices, values and shape; rules/export/onnx.xml does the rest. */
#include "exporters/onnx/writer.h"
#include "rewrite/rewrite.h"

enum { INDICES, VALUES, SHAPE, N_PARTS };

static bool is_sparse(const OwValue *value)
{
    return value && ow_type_is_sparse(&value->fact.type);
}

/* The value of the sparse `type` that has these parts, with indices [rank, entries]. */
static OwValue *join(OwGraph *graph, OwValue *const parts[N_PARTS], const OwType *type,
                     OwError **error)
{
    OwValue *inputs[2 + OW_MAX_RANK] = {parts[VALUES], parts[SHAPE]};
    for (int a = 0; a < type->rank; a++) {
        g_autoptr(OwTensor) index = ow_tensor_new_scalar(OW_I64, a);
        OwValue *const operands[] = {parts[INDICES], ow_graph_add_constant(graph, index)};
        inputs[2 + a] = ow_graph_add_op(graph, OW_OP_GATHER, operands, 2, NULL, error);
        if (!inputs[2 + a])
            return NULL;
    }
    g_auto(OwAttrs) attrs = {0};
    ow_attrs_set_string(&attrs, "duplicates", "error");
    ow_attrs_set_string(&attrs, "format",
                        ow_format_name(type->format == OW_BSR ? OW_CSR : type->format));
    OwValue *pattern =
        ow_graph_add_op(graph, OW_OP_SPARSE_FROM_COO, inputs, 2 + type->rank, &attrs, error);
    if (!pattern)
        return NULL;
    OwType sized = pattern->fact.type;
    for (int a = 0; a < type->rank; a++)
        sized.dims[a] = type->dims[a];
    ow_value_set_type(pattern, &sized);
    if (type->fill == 0)
        return pattern;
    ow_attrs_set_float(&attrs, "fill", type->fill);
    OwValue *const operands[] = {pattern, parts[VALUES]};
    return ow_graph_add_op(graph, OW_OP_SPARSE_WITH_VALUES, operands, 2, &attrs, error);
}

/* Appends `value` to `values`, or its parts if it is sparse. */
static bool split(OwGraph *graph, OwValue *value, GPtrArray *values, OwError **error)
{
    static const OwOpId readers[N_PARTS] = {OW_OP_SPARSE_INDICES, OW_OP_SPARSE_VALUES, OW_OP_SHAPE};
    if (!is_sparse(value)) {
        g_ptr_array_add(values, value);
        return true;
    }
    for (size_t i = 0; i < N_PARTS; i++) {
        OwValue *part = ow_graph_add_op(graph, readers[i], &value, 1, NULL, error);
        if (!part)
            return false;
        g_ptr_array_add(values, part);
    }
    return true;
}

static bool get_part_types(const OwValue *value, OwType types[N_PARTS], OwError **error)
{
    const OwType *type = &value->fact.type;
    types[INDICES] = ow_type_dense(OW_I64, 2, (OwDim[]){type->rank, OW_DIM_UNKNOWN});
    types[VALUES] = ow_type_dense(type->dtype, 1, NULL);
    types[SHAPE] = ow_type_dense(OW_I64, 1, (OwDim[]){type->rank});
    return type->rank != OW_RANK_UNKNOWN ||
           ow_fail(error, OW_ERROR_UNSUPPORTED,
                   "the rank of the sparse value '%s' is not known; give the inputs' with --shape",
                   value->name ? value->name : "");
}

/* Adds what stands for `old` among the arguments of `graph`, and returns its value. An input of the
 * model has names for its parts, and its indices as [entries, rank]. */
static OwValue *add_argument(OwGraph *graph, const OwValue *old, OwError **error)
{
    static const char *const suffixes[N_PARTS] = {".indices", ".values", ".shape"};
    if (!is_sparse(old))
        return ow_graph_add_argument(graph, old->name, &old->fact.type);
    OwType types[N_PARTS];
    if (!get_part_types(old, types, error))
        return NULL;
    const bool is_input = !graph->parent;
    const char *stem = old->name ? old->name : "input";
    if (is_input) {
        g_autofree char *entries = g_strconcat(stem, ".entries", NULL);
        types[VALUES].dims[0] = ow_dim_named(graph->model->symbols, entries);
        types[INDICES] =
            ow_type_dense(OW_I64, 2, (OwDim[]){types[VALUES].dims[0], old->fact.type.rank});
    }
    OwValue *parts[N_PARTS];
    for (size_t i = 0; i < N_PARTS; i++) {
        g_autofree char *name = g_strconcat(stem, suffixes[i], NULL);
        parts[i] = ow_graph_add_argument(graph, name, &types[i]);
    }
    if (is_input)
        parts[INDICES] = ow_graph_add_op(graph, OW_OP_TRANSPOSE, parts, 1, NULL, error);
    return parts[INDICES] ? join(graph, parts, &old->fact.type, error) : NULL;
}

static bool split_inputs(OwModel *model, const OwExportOptions *options, OwError **error)
{
    const size_t count = model->graph->arguments->len;
    size_t first = 0;
    while (first < count && !is_sparse(model->graph->arguments->pdata[first]))
        first++;
    /* Arguments can only be appended, so to keep their order the later ones are added anew too. */
    for (size_t i = first; i < count; i++) {
        OwValue *old = model->graph->arguments->pdata[i];
        OwValue *value = add_argument(model->graph, old, error);
        if (!value)
            return false;
        if (old->fallback && is_sparse(old))
            ow_export_note(options, "the sparse input '%s' loses its default value", old->name);
        else if (old->fallback)
            value->fallback = ow_tensor_ref(old->fallback);
        ow_value_replace(old, value);
    }
    for (size_t i = count; i-- > first;)
        ow_graph_remove_argument(model->graph, i);
    return true;
}

/* A copy of a nested graph, for a node beside its owner. */
static OwGraph *split_graph(const OwGraph *old, OwError **error)
{
    OwGraph *graph = ow_graph_new(old->parent, error);
    g_autoptr(GHashTable) map = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; graph && i < old->arguments->len; i++) {
        OwValue *value = add_argument(graph, old->arguments->pdata[i], error);
        if (!value)
            return NULL;
        g_hash_table_insert(map, old->arguments->pdata[i], value);
    }
    if (!graph || !ow_graph_copy_nodes(graph, old, map, error))
        return NULL;
    /* As in any nested graph, a node that does not fit is left untyped. */
    for (OwNode *node = graph->first; node; node = node->next)
        ow_node_infer(node, NULL, NULL);
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    for (size_t i = 0; i < old->results->n_in; i++) {
        OwValue *copy = g_hash_table_lookup(map, old->results->in[i]);
        if (!split(graph, copy ? copy : old->results->in[i], results, error))
            return NULL;
    }
    ow_graph_set_results(graph, (OwValue *const *)results->pdata, results->len);
    return graph;
}

static bool replace_results(const OwNode *old, const OwNode *node, OwError **error)
{
    OwValue *const *next = node->out;
    for (size_t i = 0; i < old->n_out; i++) {
        OwValue *value = *next;
        if (is_sparse(old->out[i])) {
            OwType types[N_PARTS];
            if (!get_part_types(old->out[i], types, error))
                return false;
            for (size_t part = 0; part < N_PARTS; part++)
                ow_value_set_type(next[part], &types[part]);
            value = join(node->graph, next, &old->out[i]->fact.type, error);
        } else {
            ow_value_set_type(value, &old->out[i]->fact.type);
        }
        if (!value)
            return false;
        next += is_sparse(old->out[i]) ? N_PARTS : 1;
        ow_value_set_name(value, old->out[i]->name);
        ow_value_replace(old->out[i], value);
    }
    return true;
}

/* Rebuilds an If or a Loop that hands on sparse values. */
static bool split_control(const OwNode *old, OwError **error)
{
    size_t n_out = old->n_out;
    for (size_t i = 0; i < old->n_out; i++)
        n_out += is_sparse(old->out[i]) ? N_PARTS - 1 : 0;
    if (n_out == old->n_out)
        return true;
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    for (size_t i = 0; i < old->n_in; i++)
        if (!split(old->graph, old->in[i], inputs, error))
            return false;
    OwNode *node = ow_graph_add_node(old->graph, old->op, (OwValue *const *)inputs->pdata,
                                     inputs->len, NULL, n_out, error);
    if (!node)
        return false;
    node->name = old->name;
    for (size_t i = 0; i < old->n_graphs; i++) {
        OwGraph *graph = split_graph(old->graphs[i], error);
        if (!graph)
            return false;
        ow_node_take_graph(node, graph);
    }
    return replace_results(old, node, error);
}

static bool split_nodes(OwModel *model, const OwExportOptions *options, OwError **error)
{
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    for (size_t i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        if (node->op->id == OW_OP_SPARSE_CONV && !node->in[1]->fact.constant) {
            g_autofree char *place = ow_node_describe(node);
            ow_export_note(options, "the weight of %s is made dense: ONNX has no sparse Conv",
                           place);
        }
        if (node->op->traits & OW_TRAIT_CONTROL && !split_control(node, error))
            return false;
    }
    return true;
}

/* Makes `result` dense, and has its readers take the entries from that. */
static bool densify_result(OwValue *result, OwError **error)
{
    const OwType type = result->fact.type;
    if (type.fill != 0)
        return ow_fail(error, OW_ERROR_UNSUPPORTED,
                       "%s cannot be written as ONNX: it has a sparse result whose fill is not 0",
                       result->producer->op->name);
    const OwType dense = ow_type_dense(type.dtype, type.rank, type.dims);
    ow_value_set_type(result, &dense);
    g_auto(OwAttrs) attrs = {0};
    ow_attrs_set_string(&attrs, "format",
                        ow_format_name(type.format == OW_BSR ? OW_CSR : type.format));
    OwValue *entries =
        ow_graph_add_op(result->graph, OW_OP_SPARSE_FROM_DENSE, &result, 1, &attrs, error);
    if (entries)
        ow_value_replace(result, entries);
    return entries != NULL;
}

/* The node becomes opaque, since its declaration asks for the sparse formats. */
static bool densify_foreign_node(OwNode *node, const OwExportOptions *options, OwError **error)
{
    OwOp *opaque = ow_model_alloc(node->graph->model, sizeof *opaque);
    *opaque = *node->op;
    opaque->infer = NULL;
    node->op = opaque;
    bool densified = false;
    for (size_t i = 0; i < node->n_in; i++) {
        if (!is_sparse(node->in[i]))
            continue;
        densified |= !node->in[i]->fact.constant;
        ow_node_set_input(node, i, ow_value_to_dense(node->in[i]));
    }
    for (size_t i = 0; i < node->n_out; i++) {
        densified |= is_sparse(node->out[i]);
        if (is_sparse(node->out[i]) && !densify_result(node->out[i], error))
            return false;
    }
    if (densified) {
        g_autofree char *place = ow_node_describe(node);
        ow_export_note(options, "%s takes and gives dense values, as every node of ONNX does",
                       place);
    }
    return true;
}

static bool densify_foreign_nodes(OwModel *model, const OwExportOptions *options, OwError **error)
{
    g_autoptr(GPtrArray) nodes = ow_graph_list_live(model->graph, error);
    for (size_t i = 0; nodes && i < nodes->len; i++) {
        OwNode *node = nodes->pdata[i];
        if (node->op->id == OW_OP_FOREIGN && !densify_foreign_node(node, options, error))
            return false;
    }
    return nodes != NULL;
}

static void densify_outputs(OwModel *model, const OwExportOptions *options)
{
    OwNode *results = model->graph->results;
    for (size_t i = 0; i < results->n_in; i++) {
        if (!is_sparse(results->in[i]))
            continue;
        ow_export_note(options, "the output '%s' is made dense, as all of an .onnx file's are",
                       (const char *)model->output_names->pdata[i]);
        ow_node_set_input(results, i, ow_value_to_dense(results->in[i]));
    }
}

/* A Loop without a condition ignores its body's, which ONNX Runtime obeys. */
static void drop_ignored_conditions(OwModel *model)
{
    g_autoptr(OwTensor) yes = ow_tensor_new_scalar(OW_BOOL, 1);
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    for (size_t i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        if (node->op->id == OW_OP_LOOP && !ow_node_input(node, 1))
            ow_node_set_input(node->graphs[0]->results, 0,
                              ow_graph_add_constant(node->graphs[0], yes));
    }
}

OwModel *ow_onnx_lower(const OwModel *model, const OwExportOptions *options, OwError **error)
{
    g_autoptr(OwModel) copy = ow_model_clone(model);
    g_autoptr(OwRuleSet) rules = ow_rule_set_new();
    densify_outputs(copy, options);
    drop_ignored_conditions(copy);
    if (!ow_rule_set_add_shipped(rules, "export/onnx", error) || !ow_model_tidy(copy, error) ||
        !split_nodes(copy, options, error) || !densify_foreign_nodes(copy, options, error) ||
        !split_inputs(copy, options, error) || !ow_model_tidy(copy, error) ||
        !ow_model_infer(copy, error) ||
        !ow_rewrite(copy, rules, &(OwRewriteOptions){.phase = OW_PHASE_TARGET}, NULL, error))
        return NULL;
    return g_steal_pointer(&copy);
}
