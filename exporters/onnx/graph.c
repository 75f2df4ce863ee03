/* Graphs and nodes. ONNX joins them by names, which must be distinct throughout the model. */
#include "exporters/onnx/writer.h"

static bool write_nodes(OnnxWriter *writer, const OwGraph *graph, OwDraft *draft, OwError **error);

/* `wanted`, with a number behind it if it is taken. The table owns the result. */
static const char *claim(GHashTable *taken, const char *wanted)
{
    char *name = g_utf8_make_valid(wanted, -1);
    size_t *tried = g_hash_table_lookup(taken, name);
    if (tried) {
        g_autofree char *stem = name;
        do {
            name = g_strdup_printf("%s_%zu", stem, ++*tried);
            if (g_hash_table_contains(taken, name))
                g_clear_pointer(&name, g_free);
        } while (!name);
    }
    g_hash_table_insert(taken, name, g_new0(size_t, 1));
    return name;
}

static const char *first_given(const char *name, const char *otherwise)
{
    return name && *name ? name : otherwise;
}

static const char *name_value(OnnxWriter *writer, const OwValue *value)
{
    const OwNode *node = value->producer;
    if (!writer->names[value->id]) {
        const char *fallback = "input";
        if (ow_value_is_op(value, OW_OP_SPARSE_TO_DENSE))
            fallback = first_given(node->in[0]->name, "weight");
        else if (node)
            fallback = first_given(node->name, node->op->name);
        writer->names[value->id] = claim(writer->value_names, first_given(value->name, fallback));
    }
    return writer->names[value->id];
}

/* Adds the name of a value that is read, and the value too if it is an initializer that is new. */
static bool add_operand(OnnxWriter *writer, OwDraft *node, const OwValue *value, OwError **error)
{
    const bool is_new = value && !writer->names[value->id];
    ow_draft_add_text(node, NODE_INPUT, value ? name_value(writer, value) : "");
    return !is_new ||
           ow_onnx_write_initializer(writer, value->producer, writer->names[value->id], error);
}

static OwDraft draft_shape(const OwSymbols *symbols, const OwType *type)
{
    OwDraft shape = {0};
    for (int a = 0; a < type->rank; a++) {
        OwDraft dim = {0};
        if (ow_dim_is_number(type->dims[a])) {
            ow_draft_add_int(&dim, DIM_VALUE, type->dims[a]);
        } else if (ow_dim_get_name(symbols, type->dims[a])) {
            g_autofree char *name = g_utf8_make_valid(ow_dim_get_name(symbols, type->dims[a]), -1);
            ow_draft_add_text(&dim, DIM_NAME, name);
        }
        ow_draft_take_message(&shape, SHAPE_DIM, &dim);
    }
    return shape;
}

static OwDraft draft_type(const OwSymbols *symbols, const OwType *type, bool with_shape)
{
    OwDraft tensor = {0}, draft = {0};
    ow_draft_add_int(&tensor, TENSOR_TYPE_ELEMENT, type->dtype);
    if (with_shape) {
        OwDraft shape = draft_shape(symbols, type);
        ow_draft_take_message(&tensor, TENSOR_TYPE_SHAPE, &shape);
    }
    ow_draft_take_message(&draft, TYPE_TENSOR, &tensor);
    return draft;
}

/* The type that the source file gave an input or output which inference could not type. */
static OwDraft recall_type(const OwModel *model, const char *name)
{
    g_autofree char *key = g_strconcat(ONNX_KEY_TYPE, name, NULL);
    size_t size = 0;
    g_autofree uint8_t *bytes = g_base64_decode(ow_attrs_get_string(&model->metadata, key), &size);
    OwDraft draft = {0};
    ow_draft_append(&draft, bytes, size);
    return draft;
}

/* Adds the description of a value to `field` of a graph. */
static void describe(OnnxWriter *writer, OwDraft *graph, int field, const char *name,
                     const OwValue *value, bool with_shape)
{
    const OwType *type = &value->fact.type;
    const bool has_dtype = type->dtype != OW_DTYPE_UNKNOWN,
               has_rank = type->rank != OW_RANK_UNKNOWN;
    OwDraft info = {0}, declared = {0};
    if (!has_dtype || !has_rank)
        declared = recall_type(writer->model, name);
    if (declared.size == 0 && has_dtype)
        declared = draft_type(writer->model->symbols, type, with_shape && has_rank);
    ow_draft_add_text(&info, VALUE_NAME, name);
    if (declared.size > 0)
        ow_draft_take_message(&info, VALUE_TYPE, &declared);
    ow_draft_take_message(graph, field, &info);
}

static bool add_identity(OnnxWriter *writer, OwDraft *graph, const OwValue *value, const char *name,
                         OwError **error)
{
    g_auto(OwDraft) node = {0};
    if (!add_operand(writer, &node, value, error))
        return false;
    ow_draft_add_text(&node, NODE_OUTPUT, name);
    ow_draft_add_text(&node, NODE_OP_TYPE, "Identity");
    ow_draft_take_message(graph, GRAPH_NODE, &node);
    return true;
}

/* Writes the nodes and the outputs. A result takes its name from `names` if a node of this graph
 * makes it, and otherwise, or the second time, goes through an Identity. */
static bool write_body(OnnxWriter *writer, const OwGraph *graph, const char *const *names,
                       OwDraft *draft, OwError **error)
{
    const OwNode *results = graph->results;
    for (size_t i = 0; i < results->n_in; i++) {
        const OwValue *value = results->in[i];
        if (value->graph == graph && !writer->names[value->id] &&
            !ow_onnx_is_initializer(value->producer))
            writer->names[value->id] = names[i];
    }
    if (!write_nodes(writer, graph, draft, error))
        return false;
    for (size_t i = 0; i < results->n_in; i++) {
        const OwValue *value = results->in[i];
        if (writer->names[value->id] != names[i] &&
            !add_identity(writer, draft, value, names[i], error))
            return false;
        describe(writer, draft, GRAPH_OUTPUT, names[i], value, !graph->parent);
    }
    return true;
}

/* Of a Loop's own arguments ONNX needs the shapes; the others' may change as it runs. */
static bool write_nested(OnnxWriter *writer, const OwNode *owner, size_t index, OwDraft *node,
                         OwError **error)
{
    const OwGraph *graph = owner->graphs[index];
    g_auto(OwDraft) draft = {0};
    ow_draft_add_text(&draft, GRAPH_NAME, ow_onnx_graph_attribute(owner, index));
    for (size_t i = 0; i < graph->arguments->len; i++) {
        const OwValue *argument = graph->arguments->pdata[i];
        describe(writer, &draft, GRAPH_INPUT, name_value(writer, argument), argument, i < 2);
    }
    g_autofree const char **names = g_new(const char *, graph->results->n_in);
    for (size_t i = 0; i < graph->results->n_in; i++) {
        const OwValue *value = graph->results->in[i];
        const bool own = value->graph == graph && value->producer;
        names[i] = claim(writer->value_names, first_given(own ? value->name : NULL, "result"));
    }
    if (!write_body(writer, graph, names, &draft, error))
        return false;
    OwDraft attribute = {0};
    ow_draft_add_text(&attribute, ATTRIBUTE_NAME, ow_onnx_graph_attribute(owner, index));
    ow_draft_take_message(&attribute, ATTRIBUTE_GRAPH, &draft);
    ow_draft_add_int(&attribute, ATTRIBUTE_TYPE, ATTRIBUTE_TYPE_OF(ATTRIBUTE_GRAPH));
    ow_draft_take_message(node, NODE_ATTRIBUTE, &attribute);
    return true;
}

static bool write_node(OnnxWriter *writer, const OwNode *node, OwDraft *graph, OwError **error)
{
    g_auto(OwDraft) draft = {0};
    if (!ow_onnx_write_operator(writer, node, &draft, error))
        return false;
    const size_t n_in = MAX(node->n_in, node->op->id == OW_OP_LOOP ? 2 : 0);
    for (size_t i = 0; i < n_in; i++)
        if (!add_operand(writer, &draft, ow_node_input(node, i), error))
            return false;
    for (size_t i = 0; i < node->n_out; i++) {
        const OwValue *value = node->out[i];
        ow_draft_add_text(&draft, NODE_OUTPUT, name_value(writer, value));
        if (node->op->id == OW_OP_FOREIGN && value->fact.type.dtype != OW_DTYPE_UNKNOWN)
            describe(writer, graph, GRAPH_VALUE_INFO, name_value(writer, value), value, true);
    }
    if (node->op->id == OW_OP_TOP_K && node->n_out < 2)
        ow_draft_add_text(&draft, NODE_OUTPUT, claim(writer->value_names, "indices"));
    if (node->name && *node->name)
        ow_draft_add_text(&draft, NODE_NAME, claim(writer->node_names, node->name));
    for (size_t i = 0; i < node->n_graphs; i++)
        if (!write_nested(writer, node, i, &draft, error))
            return false;
    ow_draft_take_message(graph, GRAPH_NODE, &draft);
    return true;
}

static bool write_nodes(OnnxWriter *writer, const OwGraph *graph, OwDraft *draft, OwError **error)
{
    for (const OwNode *node = graph->first; node; node = node->next)
        if (!ow_onnx_is_initializer(node) && !write_node(writer, node, draft, error))
            return false;
    return true;
}

/* An input or output keeps its name, or the export fails. */
static const char *claim_exactly(OnnxWriter *writer, const char *name, OwError **error)
{
    if (!g_hash_table_contains(writer->value_names, name))
        return claim(writer->value_names, name);
    g_set_error(error, OW_ERROR, OW_ERROR_UNSUPPORTED,
                "two of the inputs and outputs would be named '%s', which ONNX forbids", name);
    return NULL;
}

static void check_typed(const OnnxWriter *writer, const char *name, const OwValue *value)
{
    g_auto(OwDraft) recalled = recall_type(writer->model, name);
    if (recalled.size == 0 &&
        (value->fact.type.dtype == OW_DTYPE_UNKNOWN || value->fact.type.rank == OW_RANK_UNKNOWN))
        ow_export_note(writer->options,
                       "the element type or the rank of '%s' is not known, which onnx.checker "
                       "refuses; give the inputs' with --dtype and --shape",
                       name);
}

static bool write_inputs(OnnxWriter *writer, OwDraft *graph, OwError **error)
{
    const GPtrArray *inputs = writer->model->graph->arguments;
    for (size_t i = 0; i < inputs->len; i++) {
        const OwValue *input = inputs->pdata[i];
        const char *name = first_given(input->name, NULL)
                               ? claim_exactly(writer, input->name, error)
                               : name_value(writer, input);
        if (!name ||
            (input->fallback && !ow_onnx_write_weight(writer, input->fallback, name, error)))
            return false;
        writer->names[input->id] = name;
        check_typed(writer, name, input);
        describe(writer, graph, GRAPH_INPUT, name, input, true);
    }
    return true;
}

bool ow_onnx_write_main_graph(OnnxWriter *writer, OwDraft *graph, OwError **error)
{
    const OwModel *model = writer->model;
    if (!write_inputs(writer, graph, error))
        return false;
    g_autofree const char **names = g_new0(const char *, model->graph->results->n_in);
    for (size_t i = 0; i < model->graph->results->n_in; i++) {
        const char *wanted = first_given(model->output_names->pdata[i], "output");
        const OwValue *value = model->graph->results->in[i];
        const bool is_that_input = g_strcmp0(writer->names[value->id], wanted) == 0;
        names[i] = is_that_input ? writer->names[value->id] : claim_exactly(writer, wanted, error);
        if (!names[i])
            return false;
        check_typed(writer, names[i], value);
    }
    if (!write_body(writer, model->graph, names, graph, error))
        return false;
    ow_draft_take_fields(graph, &writer->initializers);
    return true;
}
