/* The report of a sparsification: weights, arguments and totals, before and after. */
#include "api/report.h"
#include "api/cost.h"
#include "api/labels.h"

OwReport *ow_report_new(const OwModel *before, const OwSettings *settings)
{
    OwReport *report = g_new0(OwReport, 1);
    report->before = ow_model_clone(before);
    report->settings = *settings;
    report->history = ow_history_new(report->before);
    return report;
}

void ow_report_free(OwReport *report)
{
    if (!report)
        return;
    json_object_put(report->check);
    ow_history_free(report->history);
    ow_model_free(report->after);
    ow_model_free(report->before);
    g_free(report);
}

static bool is_product(const OwNode *node)
{
    return (node->op->traits & OW_TRAIT_PRODUCT) || ow_op_is_sparse_product(node->op);
}

/* The sparse constant among a node's inputs, else the weight among a product's factors. */
static const OwValue *find_weight(const OwNode *node)
{
    const bool product = is_product(node);
    const OwValue *found = NULL;
    for (size_t i = 0; i < node->n_in; i++) {
        const OwValue *weight = ow_value_find_weight(node->in[i]);
        if (!weight)
            continue;
        if (ow_type_is_sparse(&weight->fact.type) && (product || weight == node->in[i]))
            return weight;
        if (product && i < 2 && weight->fact.type.rank >= 2)
            found = weight;
    }
    return found;
}

GArray *ow_report_list_layers(const OwReport *report)
{
    GArray *layers = g_array_new(FALSE, FALSE, sizeof(OwLayer));
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(report->after);
    g_autofree bool *listed = g_new0(bool, report->after->n_values + 1);
    /* A sparse weight that no product reads is listed once, by any reader, after the others. */
    for (int products = 1; products >= 0; products--) {
        for (size_t i = 0; i < nodes->len; i++) {
            const OwNode *node = nodes->pdata[i];
            const OwValue *weight = find_weight(node);
            if (!weight || is_product(node) != products || (!products && listed[weight->id]))
                continue;
            listed[weight->id] = true;
            const OwNode *source = ow_history_get_source(report->history, node);
            const OwLayer layer = {node, weight, source ? find_weight(source) : NULL};
            g_array_append_val(layers, layer);
        }
    }
    return layers;
}

static char *format_shape(const OwType *type)
{
    GString *text = g_string_new(NULL);
    for (int axis = 0; axis < type->rank; axis++)
        g_string_append_printf(text, "%s%" G_GINT64_FORMAT, axis ? "x" : "", type->dims[axis]);
    return g_string_free(text, FALSE);
}

static char *format_format(const OwType *type)
{
    if (type->format == OW_BSR)
        return g_strdup_printf("bsr%dx%d", type->block[0], type->block[1]);
    return g_strdup(ow_format_name(type->format));
}

static double count_elements(const OwValue *constant)
{
    double count = 1;
    for (int axis = 0; axis < constant->fact.type.rank; axis++)
        count *= (double)constant->fact.type.dims[axis];
    return count;
}

static double count_bytes(const OwValue *constant)
{
    return (double)ow_view_bytes(&constant->fact.constant->view);
}

/* The dense layer has the original's size, unless several were merged into this one. */
static void add_layer_costs(json_object *row, const OwLayer *layer)
{
    const OwValue *weight = layer->weight, *original = layer->original ? layer->original : weight;
    const double elements = count_elements(weight);
    const double elements_before = MAX(elements, count_elements(original));
    ow_json_add_number(row, "bytes_before",
                       elements_before * (double)ow_dtype_size(original->fact.type.dtype));
    ow_json_add_number(row, "bytes_after", count_bytes(weight));

    const OwTerm after = ow_node_count_flops(layer->node, false);
    const OwTerm dense = ow_node_count_flops(layer->node, true);
    const bool comparable = after.sizes == dense.sizes && !after.entries && elements > 0;
    ow_json_add_number(row, "flops_before",
                       comparable ? dense.count * elements_before / elements : after.count);
    ow_json_add_number(row, "flops_after", after.count);
    ow_json_take_text(row, "flops_per", ow_term_format_sizes(weight->graph->model->symbols, after));
}

/* For each of the original's nodes, how many others were merged into it. */
static size_t *count_guests(const OwReport *report)
{
    size_t *guests = g_new0(size_t, report->before->n_nodes + 1);
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(report->before);
    for (size_t i = 0; i < nodes->len; i++) {
        const OwNode *host = ow_history_get_host(report->history, nodes->pdata[i]);
        if (host && find_weight(nodes->pdata[i]))
            guests[host->id]++;
    }
    return guests;
}

static void add_weights(json_object *object, const OwReport *report)
{
    json_object *rows = ow_json_add_array(object, "weights");
    g_autoptr(GArray) layers = ow_report_list_layers(report);
    g_autofree size_t *guests = count_guests(report);
    for (size_t i = 0; i < layers->len; i++) {
        const OwLayer *layer = &g_array_index(layers, OwLayer, i);
        const OwValue *weight = layer->weight;
        const OwNode *source = ow_history_get_source(report->history, layer->node);
        json_object *row = ow_json_add_object(rows, NULL);
        ow_json_add_text(row, "name", ow_layer_get_label(layer));
        ow_json_add_text(row, "consumer", ow_node_get_label(source ? source : layer->node));
        ow_json_add_int(row, "merged", source ? (int64_t)guests[source->id] : 0);
        ow_json_take_text(row, "shape", format_shape(&weight->fact.type));
        ow_json_add_number(row, "zeros", ow_tensor_get_zero_share(weight->fact.constant));
        ow_json_take_text(row, "format", format_format(&weight->fact.type));
        add_layer_costs(row, layer);
    }
}

const char *ow_layer_get_label(const OwLayer *layer)
{
    return ow_weight_get_label(layer->original ? layer->original : layer->weight);
}

/* By value id: the sparse input that a sparse value stems from, or NULL. */
static const OwValue **trace_arguments(const OwModel *model, const GPtrArray *nodes)
{
    const OwValue **roots = g_new0(const OwValue *, model->n_values + 1);
    for (size_t i = 0; i < ow_model_count_inputs(model); i++) {
        const OwValue *input = ow_model_input(model, i);
        roots[input->id] = ow_type_is_sparse(&input->fact.type) ? input : NULL;
    }
    for (size_t i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        if (!node->n_out || !ow_type_is_sparse(&node->out[0]->fact.type))
            continue;
        for (size_t k = 0; k < node->n_in && !roots[node->out[0]->id]; k++)
            roots[node->out[0]->id] = node->in[k] ? roots[node->in[k]->id] : NULL;
    }
    return roots;
}

/* The arithmetic is that of the sparse products that read the argument, or what stems from it. */
static void add_argument_costs(json_object *row, const OwValue *argument, const GPtrArray *nodes,
                               const OwValue **roots, bool as_dense)
{
    g_autoptr(OwAmount) bytes = ow_amount_new(argument->graph->model, OW_UNIT_BYTES);
    g_autoptr(OwAmount) flops = ow_amount_new(argument->graph->model, OW_UNIT_FLOPS);
    ow_amount_add_bytes(bytes, &argument->fact.type, as_dense);
    for (size_t i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        if (ow_op_is_sparse_product(node->op) &&
            (roots[node->in[0]->id] == argument || roots[node->in[1]->id] == argument))
            ow_amount_add(flops, ow_node_count_flops(node, as_dense));
    }
    ow_json_add_amount(row, as_dense ? "bytes_before" : "bytes_after", bytes);
    ow_json_add_amount(row, as_dense ? "flops_before" : "flops_after", flops);
}

static void add_arguments(json_object *object, const OwModel *model, const GPtrArray *nodes)
{
    json_object *rows = ow_json_add_array(object, "arguments");
    g_autofree const OwValue **roots = trace_arguments(model, nodes);
    for (size_t i = 0; i < ow_model_count_inputs(model); i++) {
        const OwValue *input = ow_model_input(model, i);
        if (!ow_type_is_sparse(&input->fact.type))
            continue;
        json_object *row = ow_json_add_value(rows, input->name, input);
        add_argument_costs(row, input, nodes, roots, true);
        add_argument_costs(row, input, nodes, roots, false);
    }
}

static void add_totals(json_object *object, const char *key, const OwModel *model)
{
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    g_autoptr(OwAmount) flops = ow_amount_new(model, OW_UNIT_FLOPS);
    double bytes = 0;
    int64_t count = 0;
    for (size_t i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        ow_amount_add(flops, ow_node_count_flops(node, false));
        if (node->op->id == OW_OP_CONSTANT)
            bytes += count_bytes(node->out[0]);
        else
            count++;
    }
    json_object *totals = ow_json_add_object(object, key);
    ow_json_add_int(totals, "nodes", count);
    ow_json_add_number(totals, "weight_bytes", bytes);
    ow_json_add_amount(totals, "flops", flops);
}

static int64_t count_sparse_ops(const GPtrArray *nodes)
{
    int64_t count = 0;
    for (size_t i = 0; i < nodes->len; i++) {
        const OwOp *op = ((const OwNode *)nodes->pdata[i])->op;
        count += g_str_has_prefix(op->name, "sparse.") && op->id != OW_OP_SPARSE_TO_DENSE &&
                 op->id != OW_OP_SPARSE_FROM_DENSE;
    }
    return count;
}

static void add_rules(json_object *object, const OwHistory *history)
{
    const GArray *entries = ow_history_get_entries(history);
    g_autoptr(OwCounts) counts = ow_counts_new();
    g_autoptr(GHashTable) rules = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < entries->len; i++) {
        const OwRule *rule = g_array_index(entries, OwHistoryEntry, i).rule;
        ow_counts_add(counts, rule->name);
        g_hash_table_insert(rules, rule->name, (void *)rule);
    }
    json_object *rows = ow_json_add_counts(object, "rules", counts);
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        json_object *row = json_object_array_get_idx(rows, i);
        const OwRule *rule = g_hash_table_lookup(rules, ow_json_get_text(row, "name"));
        ow_json_add_text(row, "doc", rule ? rule->doc : NULL);
    }
}

json_object *ow_report_to_json(OwReport *report)
{
    json_object *object = json_object_new_object();
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(report->after);
    ow_json_add_text(object, "model", report->before->origin->path);
    ow_json_add_number(object, "min_sparsity", report->settings.min_sparsity);
    ow_json_add_int(object, "sparse_ops", count_sparse_ops(nodes));
    ow_json_take(object, "densified", ow_report_list_densified(report));
    add_totals(object, "before", report->before);
    add_totals(object, "after", report->after);
    add_arguments(object, report->after, nodes);
    add_weights(object, report);
    add_rules(object, report->history);
    ow_json_add_unknown_operators(object, nodes);
    if (report->check)
        ow_json_take(object, "check", json_object_get(report->check));
    return object;
}

char *ow_report_describe(OwReport *report)
{
    g_autoptr(json_object) object = ow_report_to_json(report);
    return ow_json_to_string(object);
}
