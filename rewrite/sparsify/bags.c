/* Embedding bags that an exporter wrote as a Loop, whose trip i gives
 *
 *     Reduce(Gather(table, ids[offsets[i]:offsets[i + 1]]) * weights[the same range, None])
 *
 * What replaces it is spelt by the functions of rules/sparsify/embeddings.xml. */
#include "rewrite/sparsify/bags.h"

typedef struct Bags {
    const OwGraph *body;
    OwValue *table, *ids, *weights, *offsets;
} Bags;

static OwValue *operand(const OwValue *value, size_t index)
{
    return ow_node_input(value->producer, index);
}

static bool holds_only(const OwValue *value, int64_t number)
{
    return value && value->fact.n_ints == 1 && value->fact.ints[0] == number;
}

static bool is_outer(const Bags *bags, const OwValue *value, int rank)
{
    return value->graph != bags->body && value->fact.type.rank == rank;
}

static OwValue *without_views(OwValue *value)
{
    while (value->producer && (value->producer->op->traits & OW_TRAIT_VIEW))
        value = operand(value, 0);
    return value;
}

static bool gathers_first_axis(const OwValue *value)
{
    if (!ow_value_is_op(value, OW_OP_GATHER))
        return false;
    const int64_t axis = ow_attrs_get_int(&value->producer->attrs, "axis");
    return axis == 0 || axis == -operand(value, 0)->fact.type.rank;
}

/* Whether `value` is a Slice with the step 1 of the first axis alone. */
static bool slices_first_axis(const OwValue *value)
{
    if (!ow_value_is_op(value, OW_OP_SLICE))
        return false;
    const OwValue *axes = operand(value, 3), *steps = operand(value, 4);
    return ow_type_count(&operand(value, 1)->fact.type) == 1 && (!axes || holds_only(axes, 0)) &&
           (!steps || holds_only(steps, 1));
}

/* The outer vector whose element for this trip `bound` is; else NULL. */
static OwValue *vector_of_bound(const Bags *bags, OwValue *bound)
{
    const OwValue *element = without_views(bound);
    if (!gathers_first_axis(element) || !is_outer(bags, operand(element, 0), 1))
        return NULL;
    const bool by_trip = without_views(operand(element, 1)) == bags->body->arguments->pdata[0];
    return by_trip ? operand(element, 0) : NULL;
}

static bool is_tail_of(const OwValue *tail, const OwValue *vector)
{
    if (!slices_first_axis(tail) || operand(tail, 0) != vector || !holds_only(operand(tail, 1), 1))
        return false;
    const OwDim size = ow_dim_add(tail->graph->model->symbols, tail->fact.type.dims[0], 1);
    return ow_dims_same(size, vector->fact.type.dims[0]) || holds_only(operand(tail, 2), INT64_MAX);
}

/* The outer vector of which `part` is this trip's bag; else NULL. */
static OwValue *match_range(Bags *bags, const OwValue *part)
{
    if (!slices_first_axis(part) || !is_outer(bags, operand(part, 0), 1))
        return NULL;
    OwValue *starts = vector_of_bound(bags, operand(part, 1));
    if (!starts || !is_tail_of(vector_of_bound(bags, operand(part, 2)), starts) ||
        (bags->offsets && bags->offsets != starts))
        return NULL;
    bags->offsets = starts;
    return operand(part, 0);
}

static bool match_lookup(Bags *bags, const OwValue *rows)
{
    if (!gathers_first_axis(rows) || !is_outer(bags, operand(rows, 0), 2))
        return false;
    bags->table = operand(rows, 0);
    bags->ids = match_range(bags, operand(rows, 1));
    return bags->ids && ow_dtype_is_float(bags->table->fact.type.dtype);
}

static bool match_weights(Bags *bags, OwValue *column)
{
    if (column->fact.type.rank == 2 && column->fact.type.dims[1] == 1)
        bags->weights = match_range(bags, without_views(column));
    return bags->weights != NULL;
}

static bool match_rows(Bags *bags, const OwValue *rows)
{
    if (!ow_value_is_op(rows, OW_OP_MUL))
        return match_lookup(bags, rows);
    const size_t first = gathers_first_axis(operand(rows, 0)) ? 0 : 1;
    return match_lookup(bags, operand(rows, first)) &&
           match_weights(bags, operand(rows, 1 - first));
}

static bool runs_every_trip(const OwNode *loop)
{
    const OwGraph *body = loop->graphs[0];
    const OwValue *first = ow_node_input(loop, 1), *next = body->results->in[0];
    return ow_node_input(loop, 0) && (!first || holds_only(first, 1)) &&
           (next == body->arguments->pdata[1] || holds_only(next, 1));
}

#define ENDS                                                                                       \
    "ends = clamp_offsets(offsets, trips, ids); s = bags_between(ends, ids, weights, table); "

/* NULL for a reduction that has no sparse form. */
static const char *emit_for(OwOpId reduction, const Bags *bags)
{
    switch (reduction) {
    case OW_OP_REDUCE_SUM:
        return ENDS "sparse.MatMul(s, table)";
    case OW_OP_REDUCE_MEAN:
        return ENDS "as_type(mean_of(sparse.MatMul(as_roomy(s), as_roomy(table)), bag_sizes(ends)),"
                    " dtype(table))";
    case OW_OP_REDUCE_MAX:
        return bags->weights ? NULL : ENDS "sparse.Pool(s, table, op=\"max\")";
    case OW_OP_REDUCE_MIN:
        return bags->weights ? NULL : ENDS "sparse.Pool(s, table, op=\"min\")";
    default:
        return NULL;
    }
}

static OwOutcome loop_bags(OwRewrite *rewrite, void *data G_GNUC_UNUSED, OwError **error)
{
    const OwNode *loop = ow_rewrite_get_node(rewrite);
    if (loop->n_in > 2 || loop->n_out != 1 || !runs_every_trip(loop))
        return OW_DECLINED;
    Bags bags = {.body = loop->graphs[0]};
    const OwValue *row = bags.body->results->in[1];
    if (!row->producer || !(row->producer->op->traits & OW_TRAIT_REDUCTION) ||
        row->fact.type.rank != 1 || !holds_only(operand(row, 1), 0) ||
        !match_rows(&bags, operand(row, 0)))
        return OW_DECLINED;
    const char *emit = emit_for(row->producer->op->id, &bags);
    if (!emit)
        return OW_DECLINED;

    ow_rewrite_bind_value(rewrite, "trips", loop->in[0]);
    ow_rewrite_bind_value(rewrite, "table", bags.table);
    ow_rewrite_bind_value(rewrite, "ids", bags.ids);
    ow_rewrite_bind_value(rewrite, "weights", bags.weights);
    ow_rewrite_bind_value(rewrite, "offsets", bags.offsets);
    return ow_rewrite_finish(rewrite, emit, error);
}

void ow_sparsify_add_bag_rules(OwRuleSet *rules)
{
    OwRule *rule = ow_rule_set_add_native(
        rules, OW_PHASE_SPARSIFY, "loop-bags", "Loop", 0, loop_bags, NULL,
        "A Loop that reduces one bag of rows on each trip is a sparse product.");
    /* The weights of a repeated id add up before they meet an infinity in its row. */
    rule->assumes_finite = true;
    ow_rule_set_add_example(
        rules, rule,
        "graph(table: f32[5,3], w: f32[6], spare: i64[]) {"
        " offsets = Add([0, 2, 2, 9], Mul(spare, 0)); ends = Slice(offsets, [1], [4]);"
        " y = Loop(3, true) graph(i, c) {"
        "  from = Unsqueeze(Gather(offsets, i), [0]); to = Unsqueeze(Gather(ends, i), [0]);"
        "  rows = Gather(table, Slice([1, 1, 4, -1, 0, 2], from, to));"
        "  return c, ReduceSum(Mul(rows, Unsqueeze(Slice(w, from, to), [1])), [0], keepdims=0) };"
        " return y }");
}
