/* Why a value of the original model ended sparse or dense. */
#include "api/labels.h"
#include "api/report.h"
#include "frontends/names.h"

#include <string.h>

enum { MAX_CHAIN = 40 };

typedef struct Explainer {
    const OwReport *report;
    GPtrArray *values;     /* The original's, in order. */
    const OwValue **after; /* By id: the result's values. */
    GArray *layers;
    GHashTable *by_weight; /* The first layer that an original weight went into. */
} Explainer;

static void explainer_clear(Explainer *explainer)
{
    g_ptr_array_unref(explainer->values);
    g_free(explainer->after);
    g_array_unref(explainer->layers);
    g_hash_table_unref(explainer->by_weight);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Explainer, explainer_clear)

static GPtrArray *list_values(const OwModel *model)
{
    GPtrArray *values = g_ptr_array_new();
    g_autoptr(GPtrArray) nodes = ow_model_list_nodes(model);
    g_ptr_array_extend(values, model->graph->arguments, NULL, NULL);
    for (size_t i = 0; i < nodes->len; i++) {
        const OwNode *node = nodes->pdata[i];
        for (size_t k = 0; k < node->n_graphs; k++)
            g_ptr_array_extend(values, node->graphs[k]->arguments, NULL, NULL);
        for (size_t k = 0; k < node->n_out; k++)
            g_ptr_array_add(values, node->out[k]);
    }
    return values;
}

static Explainer explainer_new(const OwReport *report)
{
    const Explainer explainer = {
        .report = report,
        .values = list_values(report->before),
        .after = g_new0(const OwValue *, report->after->n_values + 1),
        .layers = ow_report_list_layers(report),
        .by_weight = g_hash_table_new(NULL, NULL),
    };
    for (size_t i = explainer.layers->len; i-- > 0;) {
        OwLayer *layer = &g_array_index(explainer.layers, OwLayer, i);
        g_hash_table_insert(explainer.by_weight, (void *)layer->original, layer);
        for (size_t k = 0; k < layer->guests->len; k++)
            g_hash_table_insert(explainer.by_weight, layer->guests->pdata[k], layer);
    }
    g_autoptr(GPtrArray) values = list_values(report->after);
    for (size_t i = 0; i < values->len; i++)
        explainer.after[((const OwValue *)values->pdata[i])->id] = values->pdata[i];
    return explainer;
}

/* What became of an original value. */
typedef struct Fate {
    const OwType *type;
    const OwValue *value; /* In the result; NULL if it is no longer computed in that form. */
} Fate;

static Fate fate_of(const Explainer *explainer, const OwValue *value)
{
    Fate fate;
    fate.value = explainer->after[ow_history_follow(explainer->report->history, value, &fate.type)];
    const OwValue *sparse = fate.value ? ow_value_get_sparse((OwValue *)fate.value) : NULL;
    if (fate.value)
        fate.type = &(sparse ? sparse : fate.value)->fact.type;
    return fate;
}

static bool is_input(const OwValue *value)
{
    return !value->producer && !value->graph->parent;
}

static void add_step(json_object *chain, const Explainer *explainer, const OwValue *value,
                     const OwType *type)
{
    json_object *step = ow_json_add_object(chain, NULL);
    const OwNode *node = value->producer;
    ow_json_add_text(step, "value", ow_value_get_label(value));
    ow_json_add_text(step, "op", node ? node->op->name : "argument");
    ow_json_take_text(step, "type", ow_type_to_string(explainer->report->after->symbols, type));
    json_object *names = ow_json_add_array(step, "rules");
    const GPtrArray *rules = node ? ow_history_get_rules(explainer->report->history, node) : NULL;
    for (size_t i = 0; rules && i < rules->len; i++)
        ow_json_add_text(names, NULL, ((const OwRule *)rules->pdata[i])->name);
}

/* Whether sparsity may have come through `value`: it is sparse, or a rule swallowed its node. */
static bool carries_sparsity(const Explainer *explainer, const OwValue *value)
{
    const Fate fate = fate_of(explainer, value);
    return ow_type_is_sparse(fate.type) || (!fate.value && value->producer);
}

static int compare_ids(const void *left, const void *right)
{
    const OwValue *a = *(const OwValue *const *)left, *b = *(const OwValue *const *)right;
    return (a->id > b->id) - (a->id < b->id);
}

/* The nearest sparse values from which `value` is computed, and then itself, with their rules. */
static void add_chain(json_object *chain, const Explainer *explainer, const OwValue *value)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    g_ptr_array_add(found, (void *)value);
    for (size_t i = 0; i < found->len && found->len < MAX_CHAIN; i++) {
        const OwNode *node = ((const OwValue *)found->pdata[i])->producer;
        for (size_t k = 0; node && k < node->n_in; k++) {
            if (node->in[k] && carries_sparsity(explainer, node->in[k]) &&
                !g_ptr_array_find(found, node->in[k], NULL))
                g_ptr_array_add(found, node->in[k]);
        }
    }
    g_ptr_array_remove_index(found, 0);
    g_ptr_array_sort(found, compare_ids);
    for (size_t i = 0; i < found->len; i++) {
        const OwValue *link = found->pdata[i];
        const OwType *type = fate_of(explainer, link).type;
        if (ow_type_is_sparse(type) && !ow_value_is_op(link, OW_OP_SPARSE_TO_DENSE))
            add_step(chain, explainer, link, type);
    }
    if (value->producer && (json_object_array_length(chain) ||
                            ow_history_get_rules(explainer->report->history, value->producer)))
        add_step(chain, explainer, value, fate_of(explainer, value).type);
}

/* The ToDense of the result through which a sparse value is read, or NULL. */
static const OwNode *find_to_dense(const OwValue *value)
{
    if (ow_value_is_op(value, OW_OP_SPARSE_TO_DENSE))
        return value->producer;
    for (const OwUse *use = value->uses; use; use = use->next) {
        if (use->node->op->id == OW_OP_SPARSE_TO_DENSE)
            return use->node;
    }
    return NULL;
}

static OwCause explain_sparse(const Explainer *explainer, const OwValue *value, Fate fate)
{
    const char *how = is_input(value)               ? "it is declared sparse"
                      : !value->producer            ? "the loop carries it sparse"
                      : ow_value_find_weight(value) ? "the model stores it sparse"
                                                    : "rules keep it sparse";
    const OwNode *to_dense = fate.value ? find_to_dense(fate.value) : NULL;
    if (!to_dense)
        return (OwCause){g_strdup_printf("%s, and it is never made dense", how), NULL};
    g_auto(OwCause) cause = ow_report_explain_to_dense(explainer->report, to_dense,
                                                       ow_value_get_first_reader(to_dense->out[0]));
    return (OwCause){g_strdup_printf("%s, but it is made dense: %s", how, cause.reason),
                     g_steal_pointer(&cause.remedy)};
}

static bool ran_sparsify_rule(const Explainer *explainer, const OwNode *source)
{
    const GPtrArray *rules = ow_history_get_rules(explainer->report->history, source);
    for (size_t i = 0; rules && i < rules->len; i++) {
        if (((const OwRule *)rules->pdata[i])->phase == OW_PHASE_SPARSIFY)
            return true;
    }
    return false;
}

static OwCause explain_computed(const Explainer *explainer, const OwNode *source, Fate fate)
{
    const char *op = source->op->name;
    if (!fate.value)
        return (OwCause){g_strdup("it is never built: it was folded, merged with an equal value, "
                                  "or absorbed by the rule that rewrote its reader"),
                         NULL};
    const OwNode *node = fate.value->producer;
    for (size_t i = 0; node && i < node->n_in; i++) {
        if (!ow_value_is_op(node->in[i], OW_OP_SPARSE_TO_DENSE))
            continue;
        g_auto(OwCause) cause =
            ow_report_explain_to_dense(explainer->report, node->in[i]->producer, node);
        return (OwCause){g_strdup_printf("its operand '%s' is made dense: %s",
                                         ow_value_get_label(node->in[i]), cause.reason),
                         g_steal_pointer(&cause.remedy)};
    }
    if (ran_sparsify_rule(explainer, source))
        return (OwCause){
            g_strdup_printf("its %s is computed from a sparse operand, and the result is dense",
                            op),
            NULL};
    return (OwCause){g_strdup_printf("no operand of its %s is sparse", op), NULL};
}

static OwCause explain_dense(const Explainer *explainer, const OwValue *value, Fate fate)
{
    if (is_input(value))
        return (OwCause){g_strdup("an input is dense unless it is declared sparse"),
                         g_strdup_printf("if it is mostly zeros, give --arg %s=%s",
                                         ow_value_get_label(value),
                                         value->fact.type.rank == 1 ? "coo" : "csr")};
    if (!value->producer)
        return (OwCause){g_strdup("the loop is given it dense, or computes it so"), NULL};
    if (value->producer->op->id == OW_OP_CONSTANT && fate.value)
        return (OwCause){g_strdup("it is a constant that no product multiplies by"), NULL};
    return explain_computed(explainer, value->producer, fate);
}

static OwCause explain_weight(const Explainer *explainer, const OwLayer *layer, json_object *chain)
{
    const OwNode *source = layer->source;
    if (!ow_type_is_sparse(&layer->weight->fact.type))
        return ow_report_explain_layer(explainer->report, layer);
    add_step(chain, explainer, source->out[0], fate_of(explainer, source->out[0]).type);
    return (OwCause){
        g_strdup_printf("%d%% of it is zeros, and %s reads it sparse",
                        (int)(100 * ow_tensor_get_zero_share(layer->weight->fact.constant) + 0.5),
                        layer->node->op->name),
        NULL};
}

static void explain_value(json_object *rows, const Explainer *explainer, const char *name,
                          const OwValue *value)
{
    const OwLayer *layer = g_hash_table_lookup(explainer->by_weight, value);
    if (layer && find_to_dense(layer->weight))
        layer = NULL;
    const Fate fate =
        layer ? (Fate){&layer->weight->fact.type, layer->weight} : fate_of(explainer, value);
    const bool sparse = ow_type_is_sparse(fate.type);
    json_object *chain = json_object_new_array();
    if (!layer)
        add_chain(chain, explainer, value);
    g_auto(OwCause) cause = layer    ? explain_weight(explainer, layer, chain)
                            : sparse ? explain_sparse(explainer, value, fate)
                                     : explain_dense(explainer, value, fate);
    json_object *row = ow_json_add_object(rows, NULL);
    ow_json_add_text(row, "name", name);
    ow_json_take_text(row, "type", ow_type_to_string(explainer->report->after->symbols, fate.type));
    ow_json_add_bool(row, "sparse", sparse);
    ow_json_add_cause(row, &cause);
    ow_json_take(row, "chain", chain);
}

static void explain_matches(json_object *rows, const Explainer *explainer, const char *pattern)
{
    const OwModel *model = explainer->report->before;
    g_autofree bool *shown = g_new0(bool, model->n_values + 1);
    for (size_t i = 0; i < explainer->values->len; i++) {
        const OwValue *value = explainer->values->pdata[i];
        g_autofree char *name =
            ow_value_is_weight(value) ? ow_weight_make_label(value) : g_strdup(value->name);
        shown[value->id] =
            pattern ? ow_name_matches(pattern, name) || ow_name_matches(pattern, value->name)
                    : is_input(value) || ow_value_is_weight(value);
        if (shown[value->id])
            explain_value(rows, explainer, name ? name : ow_value_get_label(value), value);
    }
    for (size_t i = 0; i < ow_model_count_outputs(model); i++) {
        const char *name = ow_model_get_output_name(model, i);
        const OwValue *value = model->graph->results->in[i];
        if (!shown[value->id] && (!pattern || ow_name_matches(pattern, name)))
            explain_value(rows, explainer, name, value);
    }
}

char *ow_report_explain_values(OwReport *report, const char *pattern, OwError **error)
{
    g_auto(Explainer) explainer = explainer_new(report);
    g_autoptr(json_object) object = json_object_new_object();
    json_object *rows = ow_json_add_array(object, "values");
    explain_matches(rows, &explainer, pattern);
    if (!pattern || json_object_array_length(rows))
        return ow_json_to_string(object);
    /* For its error, which suggests a name. */
    const OwValue *value = ow_model_find_value(report->before, pattern, true, error);
    if (!value)
        return NULL;
    explain_value(rows, &explainer, pattern, value);
    return ow_json_to_string(object);
}
