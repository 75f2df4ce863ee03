/* Why a sparse value is made dense or a weight stays so, and what would avoid it. */
#include "api/amount.h"
#include "api/labels.h"
#include "api/report.h"

void ow_cause_clear(OwCause *cause)
{
    g_free(cause->reason);
    g_free(cause->remedy);
}

void ow_json_add_cause(json_object *object, const OwCause *cause)
{
    ow_json_add_text(object, "reason", cause->reason);
    ow_json_add_text(object, "remedy", cause->remedy);
}

static OwCause cause_of_match(const OwReport *report, const OwMiss *miss)
{
    const OwRule *rule = miss->rule;
    if (miss->barred)
        return (OwCause){g_strdup_printf("rule '%s' would apply, but the backend refuses its %s",
                                         rule->name, miss->barred->name),
                         g_strdup_printf("have the backend support that %s", miss->barred->name)};
    if (rule->disabled)
        return (OwCause){g_strdup_printf("rule '%s' would apply, but is disabled", rule->name),
                         g_strdup_printf("drop --disable-rule %s", rule->name)};
    if (rule->assumes_finite && report->settings.strict)
        return (OwCause){
            g_strdup_printf("rule '%s' would apply, but it assumes finite values", rule->name),
            g_strdup("drop --strict, if no NaN or infinity has to spread through absent entries")};
    return (OwCause){g_strdup_printf("rule '%s' matches, but did not apply", rule->name),
                     g_strdup_printf("see 'openwork explain --rule %s'", rule->name)};
}

/* Whether it combines a sparse value element by element with a dense one that is no scalar. */
static bool mixes_with_dense(const OwNode *node)
{
    for (size_t i = 0; i < node->n_in && (node->op->traits & OW_TRAIT_ELEMENTWISE); i++) {
        OwValue *operand = node->in[i];
        if (operand && !ow_value_get_sparse(operand) && ow_type_count(&operand->fact.type) != 1)
            return true;
    }
    return false;
}

static OwCause cause_of_miss(const OwNode *node, const OwMiss *miss)
{
    const char *op = node->op->name;
    g_autofree char *nearest =
        miss ? g_strdup_printf(" (the nearest rule, '%s': %s)", miss->rule->name, miss->reason)
             : g_strdup("");
    if (mixes_with_dense(node))
        return (OwCause){
            g_strdup_printf("%s with a dense operand gives each absent entry a value of its own%s",
                            op, nearest),
            g_strdup(
                "make that operand sparse or a scalar, or multiply the result by a sparse mask")};
    return (OwCause){
        g_strdup_printf("no rule gives this %s a sparse operand%s", op, nearest),
        g_strdup_printf("compute the %s on a smaller value, such as after a product or "
                        "a reduction, or add a rule for it with --rules",
                        op)};
}

static OwCause cause_of_misses(const OwReport *report, const OwNode *node)
{
    const OwRewriteOptions options =
        ow_settings_to_rewrite_options(&report->settings, OW_PHASE_SPARSIFY);
    g_autoptr(GArray) misses =
        ow_rewrite_find_misses(report->after, report->after->origin->rules, &options, NULL, node);
    for (size_t i = 0; i < misses->len; i++) {
        const OwMiss *miss = &g_array_index(misses, OwMiss, i);
        if (miss->rule->phase == OW_PHASE_SPARSIFY)
            return miss->matches ? cause_of_match(report, miss) : cause_of_miss(node, miss);
    }
    return cause_of_miss(node, NULL);
}

static OwCause cause_of_result(const OwReport *report, const OwNode *results, double fill)
{
    const OwNode *owner = results->graph->owner;
    if (owner)
        return (OwCause){
            g_strdup_printf("%s hands it on, and on another path that value is dense or has "
                            "another fill",
                            owner->op->name),
            g_strdup("keep the value sparse in every branch and iteration")};
    if (fill == 0 || report->settings.dense_outputs)
        return (OwCause){g_strdup("it is an output, and dense outputs were asked for"),
                         g_strdup("drop --dense-outputs")};
    g_autoptr(GString) number = g_string_new(NULL);
    ow_append_double(number, fill);
    return (OwCause){
        g_strdup_printf("it is an output, and its absent entries are %s, not 0", number->str),
        g_strdup("return it masked or reduced, or return an earlier value with --outputs")};
}

OwCause ow_report_explain_to_dense(const OwReport *report, const OwNode *to_dense,
                                   const OwNode *reader)
{
    if (report->settings.simplify_only)
        return (OwCause){g_strdup("the model was not sparsified"), g_strdup("drop --dense")};
    if (reader->op->id == OW_OP_RETURN)
        return cause_of_result(report, reader, to_dense->in[0]->fact.type.fill);
    return cause_of_misses(report, reader);
}

OwCause ow_report_explain_layer(const OwReport *report, const OwLayer *layer)
{
    const double zeros = ow_tensor_get_zero_share(layer->weight->fact.constant);
    const double needed = report->settings.min_sparsity;
    if (needed == 0)
        return (OwCause){g_strdup("no weight was to be stored sparse"), NULL};
    if (zeros >= needed)
        return cause_of_misses(report, layer->node);
    char *reason = g_strdup_printf("%d%% of it is zeros, and a sparse weight needs %d%%",
                                   (int)(100 * zeros), (int)(100 * needed + 0.5));
    return (OwCause){
        reason, g_strdup(zeros < 0.01 ? "prune it" : "prune it further, or lower --min-sparsity")};
}

static const char *label_reader(const OwNode *reader)
{
    if (reader->op->id != OW_OP_RETURN)
        return ow_node_get_label(reader);
    return reader->graph->owner ? ow_node_get_label(reader->graph->owner) : "output";
}

static void add_reader(json_object *row, const OwReport *report, const OwNode *to_dense,
                       const OwNode *reader)
{
    g_auto(OwCause) cause = ow_report_explain_to_dense(report, to_dense, reader);
    ow_json_add_text(row, "consumer", label_reader(reader));
    ow_json_add_text(row, "op", reader->op->name);
    ow_json_add_cause(row, &cause);
}

static void add_densified(json_object *rows, const OwReport *report, const OwNode *to_dense,
                          const OwSizeNames *names)
{
    enum { MAX_OTHERS = 8 };
    const OwValue *value = to_dense->out[0];
    const OwType *type = &to_dense->in[0]->fact.type;
    json_object *row = ow_json_add_object(rows, NULL);
    ow_json_add_text(row, "value", ow_value_get_label(value));
    ow_json_take_text(row, "type", ow_type_to_string(report->after->symbols, type));
    ow_json_add_bytes(row, "bytes", type, true, names);

    g_autoptr(GPtrArray) readers = g_ptr_array_new();
    g_ptr_array_add(readers, ow_value_get_first_reader(value));
    for (const OwUse *use = value->uses; use && readers->len <= MAX_OTHERS; use = use->next) {
        if (!g_ptr_array_find(readers, use->node, NULL))
            g_ptr_array_add(readers, use->node);
    }
    add_reader(row, report, to_dense, readers->pdata[0]);
    json_object *others = ow_json_add_array(row, "other_consumers");
    for (size_t i = 1; i < readers->len; i++)
        add_reader(ow_json_add_object(others, NULL), report, to_dense, readers->pdata[i]);
}

json_object *ow_report_list_densified(const OwReport *report)
{
    json_object *rows = json_object_new_array();
    g_autoptr(OwSizeNames) names = ow_size_names_new(report->after);
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(report->after);
    for (size_t i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        if (node->op->id == OW_OP_SPARSE_TO_DENSE)
            add_densified(rows, report, node, names);
    }
    return rows;
}

bool ow_report_refuse_densified(const OwReport *report, OwError **error)
{
    g_autoptr(json_object) rows = ow_report_list_densified(report);
    const size_t count = json_object_array_length(rows);
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        json_object *row = json_object_array_get_idx(rows, i);
        g_string_append_printf(list, "\n'%s' (%s) for '%s':\n  why     %s\n  remedy  %s",
                               ow_json_get_text(row, "value"),
                               ow_json_get_text(json_object_object_get(row, "bytes"), "text"),
                               ow_json_get_text(row, "consumer"), ow_json_get_text(row, "reason"),
                               ow_json_get_text(row, "remedy"));
    }
    return count == 0 ||
           ow_fail(error, OW_ERROR_UNSUPPORTED, "%zu sparse value%s would be densified:%s", count,
                   count == 1 ? "" : "s", list->str);
}
