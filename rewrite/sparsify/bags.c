/* Embedding bags that an exporter wrote as a Loop, whose trip i gives
 *
 *     Reduce((Gather(table, ids) * weights[:, None])[offsets[i]:offsets[i + 1]])
 *
 * PyTorch's TorchScript exporter slices the ids and the weights in the body. Its dynamo exporter
 * slices the gathered rows, counts the trips itself, and has branches for an empty bag and for the
 * last one. What replaces the Loop is spelt by the functions of rules/sparsify/embeddings.xml. */
#include "rewrite/sparsify/bags.h"

#include "rewrite/sparsify/control.h"
#include "rewrite/sparsify/uniform.h"

#include <string.h>

/* The parts that have been found. Each may be met several times, and must then be the same. */
typedef struct Bags {
    const OwGraph *body;
    const OwValue *counter; /* A carried value that equals the trip's number, or NULL. */
    OwValue *trips, *table, *ids, *weights, *offsets;
    OwOpId reduction;
    bool has_lookup, empty_is_zero;
    bool has_branches; /* They compare the offsets as given, which therefore must be valid. */
} Bags;

static bool is_op(const OwValue *value, OwOpId id)
{
    return value && ow_value_is_op(value, id) && ow_node_is_complete(value->producer);
}

static bool has_trait(const OwValue *value, OwTrait trait)
{
    const OwNode *node = value->producer;
    return node && (node->op->traits & trait) && ow_node_is_complete(node);
}

static OwValue *operand(const OwValue *value, size_t index)
{
    return ow_node_input(value->producer, index);
}

static OwValue *branch(const OwValue *value, size_t index)
{
    return value->producer->graphs[index]->results->in[value->index];
}

/* The one integer, possibly symbolic, that `value` is known to hold. */
static OwDim number_in(const OwValue *value)
{
    return value && value->fact.n_ints == 1 ? value->fact.ints[0] : OW_DIM_UNKNOWN;
}

static bool holds_only(const OwValue *value, int64_t number)
{
    return number_in(value) == number;
}

static bool is_outer(const Bags *bags, const OwValue *value, int rank)
{
    return !ow_graph_is_within(value->graph, bags->body) && value->fact.type.rank == rank;
}

static bool agree(OwValue **part, OwValue *found)
{
    *part = *part ? *part : found;
    return found && *part == found;
}

static OwValue *without_views(OwValue *value)
{
    while (has_trait(value, OW_TRAIT_VIEW))
        value = operand(value, 0);
    return value;
}

static bool gathers_first_axis(const OwValue *value)
{
    if (!is_op(value, OW_OP_GATHER))
        return false;
    const int64_t axis = ow_attrs_get_int(&value->producer->attrs, "axis");
    return axis == 0 || axis == -operand(value, 0)->fact.type.rank;
}

/* Whether `value` is a Slice with the step 1 of the first axis alone. */
static bool slices_first_axis(const OwValue *value)
{
    if (!is_op(value, OW_OP_SLICE))
        return false;
    const OwValue *axes = operand(value, 3), *steps = operand(value, 4);
    return (!axes || holds_only(axes, 0)) && (!steps || holds_only(steps, 1));
}

/* Offsets */

/* Whether `value` is the trip's number plus `ahead`. */
static bool is_trip(const Bags *bags, OwValue *value, int64_t ahead)
{
    value = without_views(value);
    if (ahead > 0) {
        if (!is_op(value, OW_OP_ADD) || !holds_only(operand(value, 1), ahead))
            return false;
        value = without_views(operand(value, 0));
    }
    return value == bags->body->arguments->pdata[0] || value == bags->counter;
}

/* The outer vector of which `bound` is the element `ahead` of the trip's; else NULL. */
static OwValue *find_indexed(const Bags *bags, OwValue *bound, int64_t ahead)
{
    const OwValue *element = without_views(bound);
    const bool indexes =
        gathers_first_axis(element) ||
        (slices_first_axis(element) && is_trip(bags, operand(element, 2), ahead + 1));
    return indexes && is_trip(bags, operand(element, 1), ahead) &&
                   is_outer(bags, operand(element, 0), 1)
               ? operand(element, 0)
               : NULL;
}

static bool match_start(Bags *bags, OwValue *bound)
{
    return agree(&bags->offsets, find_indexed(bags, bound, 0));
}

/* Whether `value` is offsets[trips]: what was appended to an offset for each trip. */
static bool is_final_offset(const Bags *bags, const OwValue *value)
{
    const OwValue *all = bags->offsets;
    return is_op(all, OW_OP_CONCAT) && all->producer->n_in == 2 &&
           ow_dims_same(number_in(operand(all, 1)), number_in(value)) &&
           ow_dims_same(operand(all, 0)->fact.type.dims[0], number_in(bags->trips));
}

/* Whether `tail` is vector[1:]. */
static bool is_tail_of(const OwValue *tail, const OwValue *vector)
{
    OwTensor *a = tail->fact.constant, *b = vector->fact.constant;
    if (a && b && a->view.type.dtype == b->view.type.dtype && a->view.count + 1 == b->view.count) {
        const size_t size = ow_dtype_size(a->view.type.dtype);
        return a->view.count == 0 ||
               memcmp(a->view.data, (const char *)b->view.data + size, a->view.count * size) == 0;
    }
    return slices_first_axis(tail) && operand(tail, 0) == vector &&
           holds_only(operand(tail, 1), 1) &&
           (holds_only(operand(tail, 2), INT64_MAX) ||
            ow_dims_same(ow_dim_add(tail->graph->model->symbols, tail->fact.type.dims[0], 1),
                         vector->fact.type.dims[0]));
}

/* After match_start. `last` says that this is known to be the last trip. */
static bool match_end(const Bags *bags, OwValue *bound, bool last)
{
    if (find_indexed(bags, bound, 1) == bags->offsets || (last && is_final_offset(bags, bound)))
        return true;
    const OwValue *tail = find_indexed(bags, bound, 0);
    return tail && is_tail_of(tail, bags->offsets);
}

/* The outer value, of that rank, of which `part` is this trip's bag; else NULL. */
static OwValue *match_range(Bags *bags, const OwValue *part, int rank, bool last)
{
    return slices_first_axis(part) && is_outer(bags, operand(part, 0), rank) &&
                   match_start(bags, operand(part, 1)) && match_end(bags, operand(part, 2), last)
               ? operand(part, 0)
               : NULL;
}

static bool tests_for_last(const Bags *bags, const OwValue *test)
{
    if (!is_op(test, OW_OP_EQUAL) || !is_trip(bags, operand(test, 0), 0))
        return false;
    const OwValue *final = operand(test, 1);
    return ow_dims_same(ow_dim_add(final->graph->model->symbols, number_in(final), 1),
                        number_in(bags->trips));
}

/* Rows */

/* The ids or weights that `part` is or, in the body, is this trip's bag of; else NULL. */
static OwValue *match_vector(Bags *bags, OwValue *part, bool whole, bool last)
{
    return whole ? part : match_range(bags, part, 1, last);
}

static bool is_neutral(const OwValue *column, const OwValue *rows)
{
    const OwType *type = &column->fact.type;
    return type->rank == 2 && type->dims[1] == 1 &&
           ow_dims_same(type->dims[0], rows->fact.type.dims[0]) && ow_value_is_all(column, 1);
}

static OwValue *vector_of_column(OwValue *column)
{
    const OwType *type = &column->fact.type;
    return type->rank == 2 && type->dims[1] == 1 && has_trait(column, OW_TRAIT_VIEW)
               ? operand(column, 0)
               : NULL;
}

static bool may_be_as_many(const OwValue *a, const OwValue *b)
{
    const int64_t x = ow_type_count(&a->fact.type), y = ow_type_count(&b->fact.type);
    return x == y || (x != 1 && (x < 0 || y < 0));
}

static bool match_lookup(Bags *bags, const OwValue *rows, bool whole, bool last)
{
    OwValue *column = NULL, *weights = NULL;
    if (is_op(rows, OW_OP_MUL)) {
        const size_t first = gathers_first_axis(operand(rows, 0)) ? 0 : 1;
        column = operand(rows, 1 - first);
        rows = operand(rows, first);
    }
    if (rows->fact.type.rank != 2 || !gathers_first_axis(rows) ||
        !is_outer(bags, operand(rows, 0), 2) || !agree(&bags->table, operand(rows, 0)) ||
        !agree(&bags->ids, match_vector(bags, operand(rows, 1), whole, last)))
        return false;
    if (column && !is_neutral(column, rows)) {
        weights = vector_of_column(column);
        weights = weights ? match_vector(bags, weights, whole, last) : NULL;
        if (!weights || !may_be_as_many(weights, bags->ids))
            return false;
    }
    bags->weights = bags->has_lookup ? bags->weights : weights;
    bags->has_lookup = true;
    return bags->weights == weights;
}

static bool match_rows(Bags *bags, const OwValue *rows, bool last)
{
    if (is_op(rows, OW_OP_IF)) {
        bags->has_branches = true;
        return match_rows(bags, branch(rows, 0), last || tests_for_last(bags, operand(rows, 0))) &&
               match_rows(bags, branch(rows, 1), last);
    }
    const OwValue *whole = match_range(bags, rows, 2, last);
    return match_lookup(bags, whole ? whole : rows, whole != NULL, last);
}

/* Reductions */

/* Whether `row` reduces this trip's rows, and so computes `meaning`. */
static bool match_reduction(Bags *bags, const OwValue *row, OwOpId meaning, bool last)
{
    if (bags->reduction != OW_OP_FOREIGN && bags->reduction != meaning)
        return false;
    bags->reduction = meaning;
    return holds_only(operand(row, 1), 0) && match_rows(bags, operand(row, 0), last);
}

/* sum / size if size > 0 else sum. */
static bool is_guarded_mean(Bags *bags, const OwValue *row, bool last)
{
    const OwValue *test = operand(row, 0), *mean = branch(row, 0), *sum = branch(row, 1);
    if (!is_op(test, OW_OP_GREATER) || !holds_only(operand(test, 1), 0) ||
        !is_op(mean, OW_OP_DIV) || operand(mean, 0) != sum || !is_op(sum, OW_OP_REDUCE_SUM))
        return false;
    const OwValue *size = operand(test, 0), *divisor = operand(mean, 1);
    return is_op(divisor, OW_OP_CAST) && operand(divisor, 0) == size && is_op(size, OW_OP_SUB) &&
           match_start(bags, operand(size, 1)) && match_end(bags, operand(size, 0), last) &&
           match_reduction(bags, sum, OW_OP_REDUCE_MEAN, last);
}

static bool match_row(Bags *bags, const OwValue *row, bool last)
{
    if (!is_op(row, OW_OP_IF))
        return has_trait(row, OW_TRAIT_REDUCTION) &&
               match_reduction(bags, row, row->producer->op->id, last);
    bags->has_branches = true;
    if (!tests_for_last(bags, operand(row, 0)))
        return is_guarded_mean(bags, row, last);
    return match_row(bags, branch(row, 0), true) && match_row(bags, branch(row, 1), last);
}

/* The body's result, which may be zeros if start == end, and else a row. */
static bool match_result(Bags *bags, const OwValue *row)
{
    const OwValue *test = is_op(row, OW_OP_IF) ? operand(row, 0) : NULL;
    if (!is_op(test, OW_OP_EQUAL) || !ow_value_is_all(branch(row, 0), 0))
        return match_row(bags, row, false);
    bags->empty_is_zero = bags->has_branches = true;
    const OwType *zeros = &branch(row, 0)->fact.type;
    return match_start(bags, operand(test, 0)) && match_end(bags, operand(test, 1), false) &&
           match_row(bags, branch(row, 1), false) && zeros->rank > 0 &&
           ow_dims_same(zeros->dims[zeros->rank - 1], bags->table->fact.type.dims[1]);
}

/* The loop */

/* for (counter = 0; counter < trips; counter++), where nothing else reads the final count. */
static bool match_counting(Bags *bags, const OwNode *loop)
{
    const OwValue *first = loop->in[1], *next = bags->body->results->in[0];
    if (loop->in[0] || !holds_only(loop->in[2], 0) || loop->out[0]->n_uses > 0 ||
        !is_op(next, OW_OP_LESS) || ow_graph_is_within(operand(next, 1)->graph, bags->body))
        return false;
    bags->counter = bags->body->arguments->pdata[2];
    bags->trips = operand(next, 1);
    const bool enters = is_op(first, OW_OP_LESS)
                            ? holds_only(operand(first, 0), 0) && operand(first, 1) == bags->trips
                            : holds_only(first, 1) && number_in(bags->trips) > 0;
    return enters && operand(next, 0) == bags->body->results->in[1] &&
           is_trip(bags, operand(next, 0), 1);
}

static bool match_trips(Bags *bags, const OwNode *loop)
{
    if (loop->n_in == 3 && loop->n_out == 2)
        return match_counting(bags, loop);
    const OwValue *first = ow_node_input(loop, 1), *next = bags->body->results->in[0];
    bags->trips = ow_node_input(loop, 0);
    return bags->trips && loop->n_in <= 2 && loop->n_out == 1 && (!first || holds_only(first, 1)) &&
           (next == bags->body->arguments->pdata[1] || holds_only(next, 1));
}

/* NULL for a reduction that has no sparse form. */
static const char *name_reduction(const Bags *bags)
{
    switch (bags->reduction) {
    case OW_OP_REDUCE_SUM:
        return "sum";
    case OW_OP_REDUCE_MEAN:
        return "mean";
    case OW_OP_REDUCE_MAX:
        return bags->weights ? NULL : "max";
    case OW_OP_REDUCE_MIN:
        return bags->weights ? NULL : "min";
    default:
        return NULL;
    }
}

static OwOutcome loop_bags(OwRewrite *rewrite, void *data G_GNUC_UNUSED, OwError **error)
{
    const OwNode *loop = ow_rewrite_get_node(rewrite);
    if (!ow_node_is_complete(loop))
        return OW_DECLINED;
    Bags bags = {.body = loop->graphs[0]};
    const OwValue *row = bags.body->results->in[loop->n_out];
    const int rank = row->fact.type.rank;
    if (!ow_dtype_is_float(row->fact.type.dtype) ||
        (rank != 1 && (rank != 2 || row->fact.type.dims[0] != 1)) || !match_trips(&bags, loop) ||
        !match_result(&bags, row) || !name_reduction(&bags))
        return OW_DECLINED;

    ow_rewrite_bind_value(rewrite, "trips", bags.trips);
    ow_rewrite_bind_value(rewrite, "table", bags.table);
    ow_rewrite_bind_value(rewrite, "ids", bags.ids);
    ow_rewrite_bind_value(rewrite, "weights", bags.weights);
    ow_rewrite_bind_value(rewrite, "offsets", bags.offsets);
    ow_rewrite_bind_string(rewrite, "how", name_reduction(&bags));
    ow_rewrite_bind_int(rewrite, "clamped", !bags.has_branches);
    ow_rewrite_bind_int(rewrite, "zeroed", bags.empty_is_zero);
    ow_rewrite_bind_int(rewrite, "axes", rank);
    OwValue *result = ow_rewrite_emit(rewrite, NULL,
                                      "ends = bag_ends(offsets, trips, ids, clamped);"
                                      "y = reduce_bags(ends, ids, weights, table, how, zeroed);"
                                      "y if axes == 1 else Unsqueeze(y, [1])",
                                      error);
    if (!result)
        return OW_FAILED;
    ow_rewrite_replace(rewrite, loop->out[loop->n_out - 1], result);
    return OW_DONE;
}

void ow_sparsify_add_bag_rules(OwRuleSet *rules)
{
    /* It comes first, or "sum-bags" would rewrite the body, one bag at a time. */
    OwRule *rule = ow_rule_set_add_native(
        rules, OW_PHASE_SPARSIFY, "loop-bags", "Loop", 2, loop_bags, NULL,
        "A Loop that reduces one bag of rows on each trip is a sparse product.");
    /* The weights of a repeated id add up before they meet an infinity in its row. */
    rule->assumes_finite = true;
    ow_rule_set_add_example(
        rules, rule,
        "graph(table: f32[5,3], w: f32[6]) {"
        " offsets = [0, 2, 2, 9]; ends = Slice(offsets, [1], [4]);"
        " y = Loop(3, true) graph(i, c) {"
        "  from = Unsqueeze(Gather(offsets, i), [0]); to = Unsqueeze(Gather(ends, i), [0]);"
        "  rows = Gather(table, Slice([1, 1, 4, -1, 0, 2], from, to));"
        "  return c, ReduceSum(Mul(rows, Unsqueeze(Slice(w, from, to), [1])), [0], keepdims=0) };"
        " return y }");
}
