/* Removing the channels between two layers that are constant, or that nothing reads. This is C
 * because any number of operators may stand between the layers, and all must allow it. */
#include "rewrite/sparsify/channels.h"

#include "backends/evaluate.h"
#include "rewrite/native.h"

#include <math.h>
#include <string.h>

enum { MAX_LINKS = 16, MAX_OPERANDS = 5 };

/* Two layers, and the operators between them, each of which treats every channel by itself. */
typedef struct Chain {
    OwNode *first, *last;
    OwNode *links[MAX_LINKS]; /* From the last layer back. */
    size_t n_links;
    int64_t n_channels;
    int axis;           /* Of the channels, until they are flattened. */
    OwTensor *constant; /* What each channel would hold at the last layer, were its filter 0. */
    GArray *kept;       /* The channels that stay. */
    int64_t carrier;    /* The constant channel that stays to stand for the others, or -1. */
    OwTensor *removed;  /* `constant` for the channels that go, and 0 for the others. */
} Chain;

static void chain_clear(Chain *chain)
{
    ow_tensor_unref(chain->constant);
    ow_tensor_unref(chain->removed);
    g_clear_pointer(&chain->kept, g_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Chain, chain_clear)

static bool is_conv(const OwNode *node)
{
    return node->op->id == OW_OP_CONV;
}

static OwTensor *weight_of(const OwNode *layer)
{
    return layer->in[1]->fact.constant;
}

static bool is_layer(const OwNode *node)
{
    if ((node->op->id != OW_OP_MATMUL && !is_conv(node)) || !weight_of(node) ||
        weight_of(node)->view.count == 0 || node->out[0]->fact.type.rank < 1 ||
        !ow_dtype_is_float(weight_of(node)->view.type.dtype))
        return false;
    if (!is_conv(node))
        return weight_of(node)->view.type.rank == 2;
    return ow_attrs_get_int(&node->attrs, "group") == 1 &&
           (node->n_in < 3 || node->in[2]->fact.constant);
}

/* The one input that is not a constant; NULL if there are more. */
static OwValue *variable_input(const OwNode *node)
{
    OwValue *variable = NULL;
    for (size_t i = 0; i < node->n_in; i++) {
        /* A Reshape's result is judged by its type, however the shape was computed. */
        if (!node->in[i] || node->in[i]->fact.constant || (i > 0 && node->op->id == OW_OP_RESHAPE))
            continue;
        if (variable)
            return NULL;
        variable = node->in[i];
    }
    return variable;
}

static bool find_chain(Chain *chain)
{
    for (const OwValue *value = chain->last->in[0];;) {
        OwNode *node = value->producer;
        if (!node || value->n_uses != 1 || node->graph != chain->last->graph || node->n_out != 1)
            return false;
        if (is_layer(node)) {
            chain->first = node;
            chain->axis = is_conv(node) ? 1 : value->fact.type.rank - 1;
            chain->n_channels = weight_of(node)->view.type.dims[is_conv(node) ? 0 : 1];
            return chain->n_channels > 1;
        }
        value = variable_input(node);
        if (!value || chain->n_links == MAX_LINKS || node->n_in > MAX_OPERANDS)
            return false;
        chain->links[chain->n_links++] = node;
    }
}

static bool is_padded(const OwNode *node)
{
    size_t count = 0;
    const int64_t *pads = ow_attrs_get_ints(&node->attrs, "pads", &count);
    for (size_t i = 0; i < count; i++)
        if (pads[i] != 0)
            return true;
    return g_str_has_prefix(ow_attrs_get_string(&node->attrs, "auto_pad"), "SAME");
}

/* Padding must not count, and no window may lie wholly in it. */
static bool pool_keeps_constants(const OwNode *node)
{
    if (!is_padded(node) && !ow_attrs_get_int(&node->attrs, "ceil_mode"))
        return true;
    size_t n_axes = 0, n_pads = 0, n_dilations = 0;
    const int64_t *kernel = ow_attrs_get_ints(&node->attrs, "kernel_shape", &n_axes);
    const int64_t *pads = ow_attrs_get_ints(&node->attrs, "pads", &n_pads);
    const int64_t *dilations = ow_attrs_get_ints(&node->attrs, "dilations", &n_dilations);
    for (size_t i = 0; i < n_pads && n_axes > 0; i++)
        if (pads[i] >= kernel[i % n_axes])
            return false;
    for (size_t i = 0; i < n_dilations; i++)
        if (dilations[i] != 1)
            return false;
    return !ow_attrs_get_int(&node->attrs, "count_include_pad");
}

static bool reduces_only_space(const OwNode *node)
{
    const OwValue *axes = ow_node_input(node, 1);
    const int rank = node->in[0]->fact.type.rank;
    for (int i = 0; axes && i < axes->fact.n_ints; i++)
        if ((axes->fact.ints[i] + rank) % rank < 2)
            return false;
    return axes && axes->fact.n_ints > 0;
}

/* [batch, channels, ...] to [batch, the rest]. */
static bool flattens(const OwNode *node)
{
    const OwType *from = &node->in[0]->fact.type, *to = &node->out[0]->fact.type;
    return (node->op->traits & OW_TRAIT_VIEW) && from->rank >= 2 && to->rank == 2 &&
           ow_dim_is_number(to->dims[1]) &&
           ow_dim_product(NULL, from->dims + 1, from->rank - 1) == to->dims[1];
}

/* The axis along which a link's constant operand has one element for each channel; or -1. */
static int channel_axis(const Chain *chain, const OwNode *link, const OwValue *operand)
{
    const OwType *type = &operand->fact.type;
    if (link->op->id == OW_OP_BATCH_NORMALIZATION)
        return 0;
    const int axis = chain->axis - (link->out[0]->fact.type.rank - type->rank);
    const bool fits = axis >= 0 && type->dims[axis] == chain->n_channels &&
                      ow_type_count(type) == chain->n_channels &&
                      link->out[0]->fact.type.dims[chain->axis] == chain->n_channels;
    return fits && (link->op->traits & OW_TRAIT_ELEMENTWISE) ? axis : -1;
}

/* Applies an operator that works element by element to the channels' constants. */
static bool map_constants(Chain *chain, const OwNode *link)
{
    const OwValue *variable = variable_input(link);
    const int rank = variable->fact.type.rank;
    if (link->out[0]->fact.type.rank != rank || variable->fact.type.dims[chain->axis] < 0)
        return false;
    OwType type = ow_type_dense(variable->fact.type.dtype, rank, NULL);
    for (int i = 0; i < rank; i++)
        type.dims[i] = i == chain->axis ? chain->n_channels : 1;
    g_autoptr(OwTensor) probe = ow_tensor_new_reshaped(chain->constant, rank, type.dims);
    OwTensor *inputs[MAX_OPERANDS] = {NULL}, *result = NULL;
    for (size_t i = 0; i < link->n_in; i++) {
        const OwValue *operand = link->in[i];
        inputs[i] = operand == variable ? probe : operand ? operand->fact.constant : NULL;
        if (operand && operand != variable && inputs[i]->view.count != 1 &&
            channel_axis(chain, link, operand) < 0)
            return false;
    }
    if (!ow_evaluate(link->op, &link->attrs, inputs, link->n_in, &result, 1, UINT64_MAX, NULL))
        return false;
    ow_tensor_unref(chain->constant);
    chain->constant = result;
    return true;
}

static bool cross_link(Chain *chain, const OwNode *link)
{
    if (link->op->traits & OW_TRAIT_ELEMENTWISE)
        return map_constants(chain, link);
    if (chain->axis != 1 || variable_input(link) != link->in[0])
        return false;
    switch (link->op->id) {
    case OW_OP_BATCH_NORMALIZATION:
        return link->in[0]->fact.type.dims[1] == chain->n_channels && map_constants(chain, link);
    case OW_OP_MAX_POOL:
    case OW_OP_AVERAGE_POOL:
        return pool_keeps_constants(link);
    case OW_OP_REDUCE_MEAN:
    case OW_OP_REDUCE_MAX:
        return reduces_only_space(link);
    default:
        return flattens(link);
    }
}

static OwTensor *zeros_new(OwDtype dtype, int64_t count)
{
    const OwType type = ow_type_dense(dtype, 1, &count);
    OwTensor *tensor = ow_tensor_new(&type, 0, NULL, NULL);
    if (tensor)
        memset(tensor->view.data, 0, ow_view_bytes(&tensor->view));
    return tensor;
}

static bool find_constants(Chain *chain)
{
    const OwValue *bias = ow_node_input(chain->first, 2);
    chain->constant = bias ? ow_tensor_ref(bias->fact.constant)
                           : zeros_new(weight_of(chain->first)->view.type.dtype, chain->n_channels);
    for (size_t i = chain->n_links; i-- > 0;)
        if (!chain->constant || !cross_link(chain, chain->links[i]))
            return false;
    const OwType *type = &chain->last->in[0]->fact.type;
    return chain->constant && chain->axis == (is_conv(chain->last) ? 1 : type->rank - 1);
}

/* Whether a channel of `weight`, taken as [outer, n_channels, the rest], is all zeros. */
static bool is_zero(const OwTensor *weight, int64_t outer, int64_t n_channels, int64_t channel)
{
    const OwView *view = &weight->view;
    const int64_t inner = view->count / outer / n_channels;
    for (int64_t o = 0; o < outer; o++)
        for (int64_t i = 0; i < inner; i++)
            if (ow_load_float(view->type.dtype, view->data,
                              (o * n_channels + channel) * inner + i) != 0)
                return false;
    return true;
}

static int64_t count_live(const OwTensor *weight, int axis)
{
    const OwDim *dims = weight->view.type.dims;
    int64_t live = 0;
    for (int64_t i = 0; i < dims[axis]; i++)
        live += !is_zero(weight, axis == 0 ? 1 : dims[0], dims[axis], i);
    return live;
}

/* A weight that is pruned inside its live channels too could end up short of --min-sparsity, and
 * lose more by being dense than it gains by being smaller. */
static bool would_lose_sparse_form(OwTensor *weight, double min_sparsity)
{
    const OwView *view = &weight->view;
    const double nonzeros = (double)ow_tensor_count_nonzeros(weight), all = (double)view->count;
    const double taps = all / (double)view->type.dims[0] / (double)view->type.dims[1];
    const double live = (double)count_live(weight, 0) * (double)count_live(weight, 1) * taps;
    return nonzeros <= (1 - min_sparsity) * all && nonzeros > (1 - min_sparsity) * live &&
           nonzeros < 0.9 * live;
}

static double constant_of(const Chain *chain, int64_t channel)
{
    return ow_load_float(chain->constant->view.type.dtype, chain->constant->view.data, channel);
}

static bool is_constant(const Chain *chain, int64_t channel)
{
    const OwTensor *weight = weight_of(chain->first);
    const int64_t outer = is_conv(chain->first) ? 1 : weight->view.type.dims[0];
    return isfinite(constant_of(chain, channel)) &&
           is_zero(weight, outer, chain->n_channels, channel);
}

static bool is_unread(const Chain *chain, int64_t channel)
{
    const OwTensor *weight = weight_of(chain->last);
    const int64_t outer = is_conv(chain->last) ? weight->view.type.dims[0] : 1;
    return is_zero(weight, outer, chain->n_channels, channel);
}

/* Behind padding a constant is no bias, since the border sees less of it. The largest then stays,
 * and its filters take over the share of the others. */
static int64_t choose_carrier(const Chain *chain)
{
    int64_t carrier = -1;
    double largest = 0;
    for (int64_t i = 0; i < chain->n_channels && is_padded(chain->last); i++) {
        if (fabs(constant_of(chain, i)) > largest && is_constant(chain, i) &&
            !is_unread(chain, i)) {
            largest = fabs(constant_of(chain, i));
            carrier = i;
        }
    }
    return carrier;
}

static bool choose_channels(Chain *chain)
{
    const OwDtype dtype = chain->constant->view.type.dtype;
    chain->carrier = choose_carrier(chain);
    chain->kept = g_array_new(FALSE, FALSE, sizeof(int64_t));
    chain->removed = zeros_new(dtype, chain->n_channels);
    for (int64_t i = 0; i < chain->n_channels && chain->removed; i++) {
        const bool unread = is_unread(chain, i),
                   stays_anyway = i + 1 == chain->n_channels && chain->kept->len == 0;
        if (i == chain->carrier || stays_anyway || (!unread && !is_constant(chain, i)))
            g_array_append_val(chain->kept, i);
        else if (!unread)
            ow_store_float(dtype, chain->removed->view.data, i, constant_of(chain, i));
    }
    return chain->removed && chain->kept->len < chain->n_channels;
}

/* Building the narrower chain. Each step returns NULL on failure. */

static OwValue *narrow(OwRewrite *rewrite, OwValue *constant, int axis, OwError **error)
{
    ow_rewrite_bind_value(rewrite, "wide", constant);
    ow_rewrite_bind_int(rewrite, "along", axis);
    return ow_rewrite_emit(rewrite, NULL, "Gather(wide, kept, axis=along)", error);
}

static OwValue *copy_node(const OwNode *node, OwValue *const *inputs, size_t count, OwError **error)
{
    OwAttrs attrs = {0};
    ow_attrs_set_all(&attrs, &node->attrs);
    OwValue *value = ow_graph_add_op(node->graph, node->op->id, inputs, count, &attrs, error);
    if (value) {
        value->name = node->out[0]->name;
        value->producer->name = node->name;
        value->producer->tag = node->tag;
    }
    return value;
}

static OwValue *build_first(OwRewrite *rewrite, const OwNode *layer, OwError **error)
{
    OwValue *inputs[3] = {layer->in[0]};
    for (size_t i = 1; i < layer->n_in; i++)
        if (!(inputs[i] = narrow(rewrite, layer->in[i], is_conv(layer) ? 0 : 1, error)))
            return NULL;
    return copy_node(layer, inputs, layer->n_in, error);
}

static OwValue *build_link(OwRewrite *rewrite, const Chain *chain, const OwNode *link, OwValue *x,
                           OwError **error)
{
    if (link->op->traits & OW_TRAIT_VIEW)
        return ow_graph_add_op(link->graph, OW_OP_FLATTEN, &x, 1, NULL, error);
    OwValue *inputs[MAX_OPERANDS] = {NULL};
    for (size_t i = 0; i < link->n_in; i++) {
        OwValue *operand = link->in[i];
        const int axis =
            operand && operand->fact.constant ? channel_axis(chain, link, operand) : -1;
        inputs[i] = operand && !operand->fact.constant ? x : operand;
        if (axis >= 0 && !(inputs[i] = narrow(rewrite, operand, axis, error)))
            return NULL;
    }
    return copy_node(link, inputs, link->n_in, error);
}

/* The Add of a constant that is the only reader of `value`, or NULL. */
static OwNode *bias_after(const OwValue *value)
{
    OwNode *reader = value->n_uses == 1 ? value->uses->node : NULL;
    const bool adds = reader && reader->op->id == OW_OP_ADD && reader->graph == value->graph;
    return adds && variable_input(reader) == value ? reader : NULL;
}

static bool finish_matmul(OwRewrite *rewrite, const Chain *chain, OwError **error)
{
    const OwNode *add = bias_after(chain->last->out[0]);
    ow_rewrite_bind_value(rewrite, "b", add ? add->in[add->in[0] == chain->last->out[0]] : NULL);
    OwValue *y = ow_rewrite_emit(
        rewrite, NULL,
        "m = shape(w)[1]; rows = Reshape(w, [n, -1]);"
        "share = ReduceSum(Reshape(MatMul(removed, rows), [-1, m]), [0], keepdims=0);"
        "p = MatMul(x, Reshape(Gather(rows, kept), [-1, m]));"
        "p + (b + share) if present(b) else p + share if any(share) else p",
        error);
    if (y)
        ow_rewrite_replace(rewrite, (add ? add : chain->last)->out[0], y);
    return y != NULL;
}

static bool finish_conv(OwRewrite *rewrite, const Chain *chain, OwValue *x, OwError **error)
{
    OwValue *inputs[] = {x, NULL, ow_node_input(chain->last, 2)};
    ow_rewrite_bind_value(rewrite, "b", inputs[2]);
    ow_rewrite_bind_int(rewrite, "carrier", chain->carrier);
    OwValue *share =
        ow_rewrite_emit(rewrite, NULL, "MatMul(removed, Reshape(w, [0, n, -1]))", error);
    if (!share)
        return false;
    ow_rewrite_bind_value(rewrite, "share", share);
    if (chain->carrier >= 0) {
        ow_rewrite_bind_float(rewrite, "c", constant_of(chain, chain->carrier));
        inputs[1] =
            ow_rewrite_emit(rewrite, NULL,
                            "more = Reshape(share / c, [0, 1, shape(w)[2:]...]);"
                            "at = Expand([carrier], shape(more));"
                            "Gather(ScatterElements(w, at, more, axis=1, reduction=\"add\"),"
                            "       kept, axis=1)",
                            error);
    } else {
        inputs[2] = ow_rewrite_emit(rewrite, NULL,
                                    "ReduceSum(share, [1], keepdims=0) + default(b, 0)", error);
        inputs[1] = inputs[2] ? narrow(rewrite, chain->last->in[1], 1, error) : NULL;
    }
    OwValue *y = inputs[1] ? copy_node(chain->last, inputs, G_N_ELEMENTS(inputs), error) : NULL;
    if (y)
        ow_rewrite_replace(rewrite, chain->last->out[0], y);
    return y != NULL;
}

static bool build_chain(OwRewrite *rewrite, const Chain *chain, OwError **error)
{
    ow_rewrite_bind_ints(rewrite, "kept", (const int64_t *)chain->kept->data, chain->kept->len);
    OwValue *x = build_first(rewrite, chain->first, error);
    for (size_t i = chain->n_links; x && i-- > 0;)
        x = build_link(rewrite, chain, chain->links[i], x, error);
    if (!x)
        return false;
    ow_rewrite_bind_value(rewrite, "x", x);
    ow_rewrite_bind_value(rewrite, "w", chain->last->in[1]);
    ow_rewrite_bind_value(rewrite, "removed", ow_graph_add_constant(x->graph, chain->removed));
    ow_rewrite_bind_int(rewrite, "n", chain->n_channels);
    return is_conv(chain->last) ? finish_conv(rewrite, chain, x, error)
                                : finish_matmul(rewrite, chain, error);
}

static OwOutcome remove_channels(OwRewrite *rewrite, void *data G_GNUC_UNUSED, OwError **error)
{
    g_auto(Chain) chain = {.last = ow_rewrite_get_node(rewrite)};
    const double min_sparsity = ow_rewrite_get_options(rewrite)->min_sparsity;
    if (!is_layer(chain.last) || !find_chain(&chain) || !find_constants(&chain) ||
        !choose_channels(&chain) || would_lose_sparse_form(weight_of(chain.first), min_sparsity) ||
        would_lose_sparse_form(weight_of(chain.last), min_sparsity))
        return OW_DECLINED;
    return build_chain(rewrite, &chain, error) ? OW_DONE : OW_FAILED;
}

static void add_rule(OwRuleSet *rules, const char *name, const char *op, const char *example)
{
    /* Before the weights become sparse. */
    OwRule *rule = ow_rule_set_add_native(
        rules, OW_PHASE_SPARSIFY, name, op, 5, remove_channels, NULL,
        "Removes the channels that are constant or unread from this layer and the one before.");
    rule->assumes_finite = true;
    ow_rule_set_add_example(rules, rule, example);
}

void ow_sparsify_add_channel_rules(OwRuleSet *rules)
{
    add_rule(rules, "dead-features", "MatMul",
             "graph(x: f32[n,2]) {"
             "  h = Sigmoid(Add(MatMul(x, f32[2,4]{1, 0, 2, 3, 4, 0, 5, 6}), f32[4]{1, 2, 3, 4}));"
             "  y = MatMul(h, f32[4,2]{1, 2, 3, 4, 0, 0, 5, 6}); return y }");
    add_rule(rules, "dead-channels", "Conv",
             "graph(x: f32[n,1,5]) {"
             "  h = Relu(Conv(x, f32[4,1,1]{0, 2, 0, 0}, f32[4]{1, 2, 3, -4}));"
             "  y = Conv(h, f32[1,4,2]{1, 2, 3, 4, 5, 6, 7, 8}, pads=[1, 1]); return y }");
}
