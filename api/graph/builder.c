/* Building a graph from a caller's calls. A node can read only what was added before it, so there
 * are no cycles; all else that ir/graph.h takes for granted is checked here. */
#include "api/graph/builder.h"

#include "ir/sparse.h"
#include "rewrite/native.h"

OwBuilder *ow_builder_new(const OwBuilderOptions *given, OwError **error)
{
    OwBuilderOptions options;
    if (!ow_options_copy(&options, given, sizeof options, error))
        return NULL;
    g_autoptr(OwModel) model = ow_model_new_with_rules(options.rules, error);
    if (!model)
        return NULL;
    OwBuilder *builder = g_new0(OwBuilder, 1);
    builder->base = builder->graph = model->graph;
    builder->model = g_steal_pointer(&model);
    builder->listener = (OwListener){options.observer, options.observer_data};
    builder->input_names = g_hash_table_new(g_str_hash, g_str_equal);
    builder->output_names = g_hash_table_new(g_str_hash, g_str_equal);
    return builder;
}

void ow_builder_free(OwBuilder *builder)
{
    if (!builder || builder->rewrite)
        return;
    g_hash_table_unref(builder->input_names);
    g_hash_table_unref(builder->output_names);
    ow_model_free(builder->model);
    g_clear_error(&builder->error);
    g_free(builder);
}

bool ow_builder_check_value(OwBuilder *builder, const OwValue *value)
{
    if (value->graph->model != builder->model)
        return ow_builder_fail(builder, "the value belongs to another model");
    if (!ow_graph_is_within(builder->graph, value->graph))
        return ow_builder_fail(builder, "the value is in a nested graph that this is not in; make "
                                        "it an output of that graph");
    if (value->producer && value->producer->removed)
        return ow_builder_fail(builder, "the value has been removed from the graph");
    if (builder->rewrite && ow_rewrite_leads_to(builder->rewrite, value))
        return ow_builder_fail(builder, "the value depends on the node that is being replaced, "
                                        "which would make a cycle");
    return true;
}

bool ow_builder_check_complete(OwBuilder *builder)
{
    if (builder->graph != builder->base)
        return ow_builder_fail(builder, "a nested graph was begun and not ended");
    return builder->n_untaken == 0 ||
           ow_builder_fail(builder, "a nested graph was built, and no If or Loop took it");
}

OwDim ow_builder_get_symbol(OwBuilder *builder, const char *name)
{
    if (builder->error || ((!name || !*name) && !ow_builder_fail(builder, "a symbol has no name")))
        return OW_DIM_UNKNOWN;
    return ow_dim_named(builder->model->symbols, name);
}

/* With `named`, a symbol must have a name. One without is the size of a value that is computed, and
 * nothing would check that an input has that size. */
static bool check_type(OwBuilder *builder, const OwType *type, bool named)
{
    const OwSymbols *symbols = builder->model->symbols;
    if (!type || type->layout)
        return ow_builder_fail(builder, "it needs a type, with the layout 0");
    if (!ow_type_check_given(type, &builder->error))
        return false;
    const double fill = ow_type_is_sparse(type) ? ow_dtype_round(type->dtype, type->fill) : 0;
    if (type->fill != 0 && !ow_fills_equal(type->fill, fill))
        return ow_builder_fail(builder, "only a sparse type has a fill, which must be exactly a "
                                        "value of its element type");
    for (int axis = 0; axis < type->rank; axis++) {
        const OwDim dim = type->dims[axis];
        if (ow_dim_is_symbol(dim) &&
            (!ow_symbols_contain(symbols, dim) || (named && !ow_dim_get_name(symbols, dim))))
            return ow_builder_fail(builder,
                                   "the size of axis %d is no symbol that this builder has named; "
                                   "get one with ow_builder_get_symbol",
                                   axis);
    }
    return true;
}

/* For an input or an output of the graph at which the builder began. */
static bool claim_name(OwBuilder *builder, GHashTable *names, const char *name)
{
    if (builder->rewrite)
        return ow_builder_fail(builder, "a rule can add one only to a graph that it has begun");
    if (!name || !*name)
        return ow_builder_fail(builder, "it needs a name");
    return g_hash_table_add(names, (char *)ow_model_intern(builder->model, name)) ||
           ow_builder_fail(builder, "there is one of that name already");
}

static bool check_input(OwBuilder *builder, const char *name, const OwType *type)
{
    const bool nested = builder->graph != builder->base;
    if (!check_type(builder, type, !nested))
        return false;
    if (nested && ow_type_is_sparse(type))
        return ow_builder_fail(builder, "a nested graph's inputs are dense; sparsifying finds out "
                                        "which can be sparse");
    if (!nested && type->dtype == OW_DTYPE_UNKNOWN)
        return ow_builder_fail(builder, "it needs an element type");
    return nested || claim_name(builder, builder->input_names, name);
}

const OwValue *ow_builder_add_input(OwBuilder *builder, const char *name, const OwType *type)
{
    if (builder->error)
        return NULL;
    if (check_input(builder, name, type))
        return ow_graph_add_argument(builder->graph, name, type);
    g_prefix_error(&builder->error, "input '%s': ", name ? name : "");
    return NULL;
}

const OwValue *ow_builder_add_constant(OwBuilder *builder, const char *name, OwTensor *tensor)
{
    if (builder->error ||
        (!tensor && !ow_builder_fail(builder, "constant '%s' has no tensor", name ? name : "")))
        return NULL;
    OwValue *value = ow_graph_add_constant(builder->graph, tensor);
    ow_value_set_name(value, name);
    return value;
}

/* Beside its reader, so that a branch that is not taken does not pay for it. */
static OwValue *to_dense(OwBuilder *builder, OwValue *value, void *tag)
{
    if (!ow_type_is_sparse(&value->fact.type))
        return value;
    OwValue *dense =
        ow_graph_add_op(builder->graph, OW_OP_SPARSE_TO_DENSE, &value, 1, NULL, &builder->error);
    if (dense) {
        dense->name = value->name;
        dense->producer->tag = tag;
    }
    return dense;
}

static bool add_output(OwBuilder *builder, const char *name, OwValue *value)
{
    if (!value)
        return ow_builder_fail(builder, "it has no value");
    if (!ow_builder_check_value(builder, value))
        return false;
    if (builder->graph != builder->base) {
        value = to_dense(builder, value, value->producer ? value->producer->tag : NULL);
        if (value)
            ow_graph_add_result(builder->graph, value);
        return value != NULL;
    }
    if (!claim_name(builder, builder->output_names, name))
        return false;
    if (!value->name)
        ow_value_set_name(value, name);
    ow_model_add_output(builder->model, name, value);
    return true;
}

void ow_builder_add_output(OwBuilder *builder, const char *name, const OwValue *value)
{
    if (!builder->error && !add_output(builder, name, (OwValue *)value))
        g_prefix_error(&builder->error, "output '%s': ", name ? name : "");
}

static bool list_operands(OwBuilder *builder, const OwOp *op, const OwValue *const *inputs,
                          size_t count, void *tag, GPtrArray *operands)
{
    /* Control flow starts out dense: the rules find out what can stay sparse across it. */
    const bool takes_sparse =
        (op->traits & (OW_TRAIT_SPARSE | OW_TRAIT_CONTROL)) == OW_TRAIT_SPARSE;
    for (size_t i = 0; i < count; i++) {
        OwValue *value = (OwValue *)inputs[i];
        if (value && !ow_builder_check_value(builder, value)) {
            g_prefix_error(&builder->error, "input %zu: ", i + 1);
            return false;
        }
        g_ptr_array_add(operands, value && !takes_sparse ? to_dense(builder, value, tag) : value);
    }
    return !builder->error;
}

static bool take_graphs(OwBuilder *builder, OwNode *node, const OwNodeOptions *options)
{
    if (options->n_graphs > 0 && !(node->op->traits & OW_TRAIT_CONTROL))
        return ow_builder_fail(builder, "only If and Loop have graphs");
    for (size_t i = 0; i < options->n_graphs; i++) {
        OwGraph *graph = (OwGraph *)options->graphs[i];
        if (!graph || graph->parent != builder->graph || graph->owner || graph->results->removed ||
            builder->n_untaken == 0)
            return ow_builder_fail(builder,
                                   "graph %zu was not built in the node's own graph, or has been "
                                   "taken already",
                                   i + 1);
        ow_node_take_graph(node, graph);
        builder->n_untaken--;
    }
    return true;
}

static size_t count_results(const OwOp *op, const OwNodeOptions *options)
{
    const OwGraph *graph = options->n_graphs > 0 ? options->graphs[0] : NULL;
    if (options->n_outputs > 0 || !graph)
        return options->n_outputs > 0 ? options->n_outputs : (size_t)MAX(op->min_outputs, 1);
    /* A Loop's body gives the condition first. */
    const size_t given = graph->results->n_in;
    return op->id == OW_OP_LOOP && given > 0 ? given - 1 : given;
}

static bool set_types(OwBuilder *builder, OwNode *node, const OwType *types)
{
    if (types && (node->op->id != OW_OP_FOREIGN || node->op->infer))
        return ow_builder_fail(builder, "its types are inferred; leave output_types NULL");
    for (size_t i = 0; types && i < node->n_out; i++) {
        if (!check_type(builder, &types[i], false)) {
            g_prefix_error(&builder->error, "output %zu: ", i + 1);
            return false;
        }
        ow_value_set_type(node->out[i], &types[i]);
    }
    return true;
}

/* Reports and ow_report_explain_values know a value by its name. */
static void set_name(OwNode *node, const char *name)
{
    node->name = ow_model_intern(node->graph->model, name);
    for (size_t i = 0; name && i < node->n_out; i++) {
        g_autofree char *numbered = i > 0 ? g_strdup_printf("%s.%zu", name, i) : NULL;
        ow_value_set_name(node->out[i], numbered ? numbered : name);
    }
}

static bool has_arrays(OwBuilder *builder, const OwValue *const *inputs, size_t n_inputs,
                       const OwNodeOptions *options)
{
    return ((inputs || !n_inputs) && (options->attrs || !options->n_attrs) &&
            (options->graphs || !options->n_graphs)) ||
           ow_builder_fail(builder, "an array of inputs, attributes or graphs is NULL");
}

static OwNode *make_node(OwBuilder *builder, const OwOp *op, const OwValue *const *inputs,
                         size_t n_inputs, const OwNodeOptions *options)
{
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    g_auto(OwAttrs) attrs = {0};
    if (!has_arrays(builder, inputs, n_inputs, options) ||
        !list_operands(builder, op, inputs, n_inputs, options->tag, operands))
        return NULL;
    for (size_t i = 0; i < options->n_attrs; i++)
        if (!ow_attrs_add_given(&attrs, &options->attrs[i], &builder->error))
            return NULL;
    OwNode *node = ow_graph_add_node(builder->graph, op, (OwValue **)operands->pdata, n_inputs,
                                     &attrs, count_results(op, options), &builder->error);
    if (!node || !take_graphs(builder, node, options) ||
        !set_types(builder, node, options->output_types))
        return NULL;
    set_name(node, options->name);
    node->tag = options->tag;
    return node;
}

const OwNode *ow_builder_add_node(OwBuilder *builder, const char *op, const OwValue *const *inputs,
                                  size_t n_inputs, const OwNodeOptions *given)
{
    OwNodeOptions options;
    if (builder->error || !ow_options_copy(&options, given, sizeof options, &builder->error) ||
        !ow_check_op_name(op, &builder->error))
        return NULL;
    OwNode *node =
        make_node(builder, ow_model_get_op(builder->model, op), inputs, n_inputs, &options);
    if (node)
        return ow_node_infer(node, NULL, &builder->error) ? node : NULL;
    if (options.name)
        g_prefix_error(&builder->error, "node '%s' (%s): ", options.name, op);
    else
        g_prefix_error(&builder->error, "a %s node: ", op);
    return NULL;
}

void ow_builder_begin_graph(OwBuilder *builder)
{
    OwGraph *graph = builder->error ? NULL : ow_graph_new(builder->graph, &builder->error);
    if (!graph)
        return;
    builder->graph = graph;
    builder->n_untaken++;
}

const OwGraph *ow_builder_end_graph(OwBuilder *builder)
{
    const OwGraph *graph = builder->graph;
    if (builder->error ||
        (graph == builder->base && !ow_builder_fail(builder, "a graph was ended and not begun")))
        return NULL;
    builder->graph = graph->parent;
    return graph;
}

static bool finish(OwBuilder *builder)
{
    if (builder->rewrite)
        return ow_builder_fail(builder, "a rule's builder cannot make a model");
    if (!ow_builder_check_complete(builder))
        return false;
    if (ow_model_count_outputs(builder->model) == 0)
        return ow_builder_fail(builder, "the model has no outputs");
    return ow_model_import(builder->model, &builder->listener, &builder->error);
}

OwModel *ow_model_new_from_builder(OwBuilder *builder, OwError **error)
{
    if (builder->error || !finish(builder)) {
        g_propagate_error(error, g_error_copy(builder->error));
        return NULL;
    }
    g_set_error(&builder->error, OW_ERROR, OW_ERROR_ARGUMENT,
                "the builder has made its model already");
    return g_steal_pointer(&builder->model);
}
