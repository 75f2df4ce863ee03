/* Recurrent layers become loops, which a rule cannot build. Their arithmetic is in the functions
 * of rules/import/tflite_layers.xml. The table's LSTM would not do: it cannot clip the cell,
 * project or normalise, and its products do not become sparse. */
#include "frontends/tflite/reader.h"
#include "rewrite/native.h"

enum { MAX_STATES = 2, MAX_STEPS = 4, MAX_INPUTS = 24 };

/* A name for later emits, and the emit that it stands for. */
typedef struct Step {
    const char *name, *emit;
} Step;

typedef struct Layer {
    const char *rule, *op;
    /* The names of its inputs. One that ends in '?' may be absent. */
    const char *inputs[MAX_INPUTS];
    size_t n_attrs;
    const char *feed; /* What all steps get from `x`, whose first axis is time by then. */
    /* With their first values. The first is also the layer's output. */
    Step states[MAX_STATES];
    Step steps[MAX_STEPS]; /* From `fed` and the states to the next states. */
} Layer;

static const Layer layers[] = {
    {"tflite-rnn",
     TFLITE_PREFIX "UNIDIRECTIONAL_SEQUENCE_RNN",
     {"x", "w", "r", "b", "h"},
     2,
     "linear(x, w, b)",
     {{"h", "for_batch(h, x)"}},
     {{"h", "activated(fed + linear(h, r, _), activation)"}}},
    {"tflite-lstm",
     TFLITE_PREFIX "UNIDIRECTIONAL_SEQUENCE_LSTM",
     {"x",   "wi?", "wf", "wc", "wo",  "ri?", "rf", "rc", "ro",  "pi?", "pf?", "po?",
      "bi?", "bf",  "bc", "bo", "wp?", "bp?", "h",  "c",  "ni?", "nf?", "nc?", "no?"},
     5,
     "linear(x, stacked_gates(wi, wf, wc, wo), _)",
     {{"h", "for_batch(h, x)"}, {"c", "for_batch(c, x)"}},
     {{"sums", "fed + lstm_feedback(h, stacked_gates(ri, rf, rc, ro), diagonal)"},
      {"c", "lstm_cell(sums, c, pi, pf, ni, nf, nc, bi, bf, bc, activation, cell_clip)"},
      {"h", "lstm_output(sums, c, po, no, bo, wp, bp, activation, projection_clip)"}}},
};

/* False if the node is not of the form that the layer describes. */
static bool bind_node(OwRewrite *rewrite, const Layer *layer, const OwNode *node)
{
    if (node->n_in == 0 || !node->in[0] || node->in[0]->fact.type.rank != 3)
        return false;
    size_t i = 0;
    for (; i < MAX_INPUTS && layer->inputs[i]; i++) {
        g_autofree char *name = g_strdelimit(g_strdup(layer->inputs[i]), "?", '\0');
        OwValue *input = ow_node_input(node, i);
        if (input ? input->fact.type.rank < 1 : !g_str_has_suffix(layer->inputs[i], "?"))
            return false;
        ow_rewrite_bind_value(rewrite, name, input);
    }
    for (size_t a = 0; a < node->attrs.count; a++) {
        const OwAttr *attr = &node->attrs.items[a];
        if (attr->kind == OW_ATTR_FLOAT)
            ow_rewrite_bind_float(rewrite, attr->name, attr->floats[0]);
        else
            ow_rewrite_bind_int(rewrite, attr->name, ow_attrs_get_int(&node->attrs, attr->name));
    }
    return node->n_in <= i && node->n_out == 1 && node->attrs.count == layer->n_attrs;
}

static OwValue *define(OwRewrite *rewrite, OwGraph *graph, Step step, OwError **error)
{
    OwValue *value = ow_rewrite_emit(rewrite, graph, step.emit, error);
    ow_rewrite_bind_value(rewrite, step.name, value);
    return value;
}

/* `states` holds the first values. */
static OwGraph *build_body(OwRewrite *rewrite, const Layer *layer, OwValue *const *states,
                           size_t n_states, OwError **error)
{
    OwGraph *body = ow_graph_new(ow_rewrite_get_node(rewrite)->graph, error);
    if (!body)
        return NULL;
    const OwType counter = ow_type_dense(OW_I64, 0, NULL), flag = ow_type_dense(OW_BOOL, 0, NULL);
    ow_rewrite_bind_value(rewrite, "t", ow_graph_add_argument(body, NULL, &counter));
    OwValue *results[MAX_STATES + 2] = {ow_graph_add_argument(body, NULL, &flag)};
    for (size_t s = 0; s < n_states; s++)
        ow_rewrite_bind_value(rewrite, layer->states[s].name,
                              ow_graph_add_argument(body, NULL, &states[s]->fact.type));
    if (!define(rewrite, body, (Step){"fed", "Gather(feed, t)"}, error))
        return NULL;
    for (size_t i = 0; i < MAX_STEPS && layer->steps[i].name; i++)
        if (!define(rewrite, body, layer->steps[i], error))
            return NULL;
    for (size_t s = 0; s < n_states; s++)
        if (!(results[1 + s] = ow_rewrite_emit(rewrite, body, layer->states[s].name, error)))
            return NULL;
    results[1 + n_states] = results[1];
    ow_graph_set_results(body, results, n_states + 2);
    return body;
}

static OwNode *build_loop(OwRewrite *rewrite, const Layer *layer, OwError **error)
{
    OwValue *operands[MAX_STATES + 2] = {0}, **states = operands + 2;
    if (!define(rewrite, NULL, (Step){"x", "time_first(x, time_major)"}, error) ||
        !define(rewrite, NULL, (Step){"feed", layer->feed}, error) ||
        !(operands[0] = ow_rewrite_emit(rewrite, NULL, "extent(x, 0)", error)))
        return NULL;
    size_t n_states = 0;
    for (; n_states < MAX_STATES && layer->states[n_states].name; n_states++)
        if (!(states[n_states] = define(rewrite, NULL, layer->states[n_states], error)))
            return NULL;
    OwGraph *body = build_body(rewrite, layer, states, n_states, error);
    OwNode *loop = body ? ow_tflite_add_node(body->parent, "Loop", operands, n_states + 2, NULL,
                                             n_states + 1, error)
                        : NULL;
    if (!loop)
        return NULL;
    ow_node_take_graph(loop, body);
    return ow_node_infer(loop, NULL, error) ? loop : NULL;
}

static OwOutcome lower(OwRewrite *rewrite, void *data, OwError **error)
{
    if (!bind_node(rewrite, data, ow_rewrite_get_node(rewrite)))
        return OW_DECLINED;
    const OwNode *loop = build_loop(rewrite, data, error);
    if (!loop)
        return OW_FAILED;
    ow_rewrite_bind_value(rewrite, "y", loop->out[loop->n_out - 1]);
    return ow_rewrite_finish(rewrite, "time_first(y, time_major)", error);
}

void ow_tflite_add_recurrent_rules(OwRuleSet *rules)
{
    for (size_t i = 0; i < G_N_ELEMENTS(layers); i++)
        ow_rule_set_add_native(rules, OW_PHASE_IMPORT, layers[i].rule, layers[i].op, 0, lower,
                               (void *)&layers[i], "A loop over the steps of the sequence.");
}
