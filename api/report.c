/* The report of a sparsification: weights, arguments and totals, before and after. */
#include "api/report.h"
#include "api/amount.h"
#include "api/labels.h"

#include <math.h>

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

/* A dense product's arithmetic is in proportion to its weight's elements, and a sparse one's to its
 * entries. */
static void add_layer_costs(json_object *row, const OwLayer *layer, const OwSizeNames *names)
{
    const OwValue *weight = layer->weight, *original = layer->original ? layer->original : weight;
    double elements = count_elements(original), bytes = count_bytes(original);
    for (size_t i = 0; i < layer->guests->len; i++) {
        elements += count_elements(layer->guests->pdata[i]);
        bytes += count_bytes(layer->guests->pdata[i]);
    }
    if (!layer->original)
        bytes = elements * (double)ow_dtype_size(weight->fact.type.dtype);
    ow_json_add_number(row, "bytes_before", bytes);
    ow_json_add_number(row, "bytes_after", count_bytes(weight));

    const OwTerm after = ow_node_count_flops(layer->node, false);
    const double stored = (double)weight->fact.constant->view.count;
    ow_json_add_number(row, "flops_before",
                       stored > 0 ? round(after.count * elements / stored)
                                  : ow_node_count_flops(layer->node, true).count);
    ow_json_add_number(row, "flops_after", after.count);
    ow_json_take_text(row, "flops_per", ow_term_format_sizes(after, names));
}

/* A sparse convolution's weight is flattened, but people know it by its kernel's shape. */
static const OwValue *shown_weight(const OwLayer *layer)
{
    const OwValue *original = layer->original;
    return original && original->fact.type.rank > 2 &&
                   count_elements(original) == count_elements(layer->weight)
               ? original
               : layer->weight;
}

static void add_weights(json_object *object, const OwReport *report, const OwSizeNames *names)
{
    json_object *rows = ow_json_add_array(object, "weights");
    g_autoptr(GArray) layers = ow_report_list_layers(report);
    for (size_t i = 0; i < layers->len; i++) {
        const OwLayer *layer = &g_array_index(layers, OwLayer, i);
        const OwValue *weight = layer->weight;
        json_object *row = ow_json_add_object(rows, NULL);
        ow_json_take_text(row, "name",
                          ow_weight_make_label(layer->original ? layer->original : weight));
        ow_json_add_text(row, "consumer",
                         ow_node_get_label(layer->source ? layer->source : layer->node));
        ow_json_add_int(row, "merged", layer->guests->len);
        ow_json_take_text(row, "shape", ow_format_shape(&shown_weight(layer)->fact.type));
        ow_json_add_number(row, "zeros", ow_tensor_get_zero_share(weight->fact.constant));
        ow_json_take_text(row, "format", format_format(&weight->fact.type));
        add_layer_costs(row, layer, names);
    }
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

/* That of the sparse products that read the argument, or what stems from it. */
static GArray *count_argument_flops(const OwValue *argument, const GPtrArray *nodes,
                                    const OwValue **roots, bool as_dense)
{
    GArray *terms = g_array_new(FALSE, FALSE, sizeof(OwTerm));
    for (size_t i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        if (!ow_op_is_sparse_product(node->op) ||
            (roots[node->in[0]->id] != argument && roots[node->in[1]->id] != argument))
            continue;
        const OwTerm term = ow_node_count_flops(node, as_dense);
        g_array_append_val(terms, term);
    }
    return terms;
}

static void add_arguments(json_object *object, const OwModel *model, const GPtrArray *nodes,
                          const OwSizeNames *names)
{
    json_object *rows = ow_json_add_array(object, "arguments");
    g_autofree const OwValue **roots = trace_arguments(model, nodes);
    for (size_t i = 0; i < ow_model_count_inputs(model); i++) {
        const OwValue *input = ow_model_input(model, i);
        if (!ow_type_is_sparse(&input->fact.type))
            continue;
        json_object *row = ow_json_add_value(rows, input->name, input);
        g_autoptr(GArray) before = count_argument_flops(input, nodes, roots, true);
        g_autoptr(GArray) after = count_argument_flops(input, nodes, roots, false);
        ow_json_add_bytes(row, "bytes_before", &input->fact.type, true, names);
        ow_json_add_bytes(row, "bytes_after", &input->fact.type, false, names);
        ow_json_add_flops(row, "flops_before", before, names);
        ow_json_add_flops(row, "flops_after", after, names);
    }
}

static void add_totals(json_object *object, const char *key, const OwModel *model)
{
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    g_autoptr(OwSizeNames) names = ow_size_names_new(model);
    g_autoptr(GArray) flops = g_array_new(FALSE, FALSE, sizeof(OwTerm));
    double bytes = 0;
    for (size_t i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        const OwTerm term = ow_node_count_flops(node, false);
        if (node->op->id == OW_OP_CONSTANT)
            bytes += count_bytes(node->out[0]);
        else
            g_array_append_val(flops, term);
    }
    json_object *totals = ow_json_add_object(object, key);
    ow_json_add_int(totals, "nodes", flops->len);
    ow_json_add_number(totals, "weight_bytes", bytes);
    ow_json_add_flops(totals, "flops", flops, names);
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
    g_autoptr(OwSizeNames) names = ow_size_names_new(report->after);
    ow_json_add_text(object, "model", report->before->origin->path);
    ow_json_add_number(object, "min_sparsity", report->settings.min_sparsity);
    ow_json_add_int(object, "sparse_ops", count_sparse_ops(nodes));
    ow_json_take(object, "densified", ow_report_list_densified(report));
    add_totals(object, "before", report->before);
    add_totals(object, "after", report->after);
    add_arguments(object, report->after, nodes, names);
    add_weights(object, report, names);
    add_rules(object, report->history);
    ow_json_add_unknown_operators(object, nodes);
    if (report->before->origin->pruning)
        ow_json_take(object, "pruning", json_tokener_parse(report->before->origin->pruning));
    if (report->check)
        ow_json_take(object, "check", json_object_get(report->check));
    return object;
}

char *ow_report_describe(OwReport *report)
{
    g_autoptr(json_object) object = ow_report_to_json(report);
    return ow_json_to_string(object);
}
