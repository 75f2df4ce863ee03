/* Makes an adjacency matrix or an edge index from a list of edges. */
#include "frontends/tensors/format.h"
#include "ir/sparse.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct Edges {
    int64_t count, nodes;
    int64_t *ends;  /* The sources, then the targets. */
    float *weights; /* All 1 unless `is_weighted`. */
    bool is_weighted;
    GPtrArray *notes;
} Edges;

static void edges_clear(Edges *edges)
{
    g_clear_pointer(&edges->ends, g_free);
    g_clear_pointer(&edges->weights, g_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Edges, edges_clear)

static G_GNUC_PRINTF(2, 3) void note(const Edges *edges, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (edges->notes)
        g_ptr_array_add(edges->notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static bool allocate(Edges *edges, int64_t count, OwError **error)
{
    edges_clear(edges);
    edges->count = count;
    edges->ends = ow_try_alloc(count, 2 * sizeof *edges->ends, error);
    edges->weights = edges->ends ? ow_try_alloc(count, sizeof *edges->weights, error) : NULL;
    return edges->weights != NULL;
}

static bool take_entries(Edges *edges, const OwView *matrix, OwError **error)
{
    if (!allocate(edges, matrix->count, error))
        return false;
    ow_sparse_get_coords(matrix, edges->ends);
    for (int64_t i = 0; i < matrix->count; i++)
        edges->weights[i] = (float)ow_load_float(matrix->type.dtype, matrix->data, i);
    return true;
}

static bool read_node(const OwView *list, int64_t at, int64_t edge, int64_t *node, OwError **error)
{
    const double number = ow_load_float(list->type.dtype, list->data, at);
    if (number >= 0 && number < 0x1p53 && number == floor(number)) {
        *node = (int64_t)number;
        return true;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    ow_append_double(text, number);
    return ow_fail(error, OW_ERROR_FORMAT,
                   "edge %" PRId64 " has the node %s, but nodes are numbered 0, 1, 2 and so on",
                   edge + 1, text->str);
}

/* [2, 2] and [2, 3] could be either; like a table, they have a row for each edge. */
static bool take_list(Edges *edges, const OwView *list, OwError **error)
{
    const OwDim *dims = list->type.dims;
    const bool by_rows = dims[1] == 2 || dims[1] == 3;
    const int64_t count = dims[!by_rows];
    const int64_t next_edge = by_rows ? dims[1] : 1, next_part = by_rows ? 1 : count;
    edges->is_weighted = by_rows && dims[1] == 3;
    if (!allocate(edges, count, error))
        return false;
    for (int64_t i = 0; i < count; i++) {
        const int64_t at = i * next_edge;
        if (!read_node(list, at, i, &edges->ends[i], error) ||
            !read_node(list, at + next_part, i, &edges->ends[count + i], error))
            return false;
        edges->weights[i] =
            edges->is_weighted ? (float)ow_load_float(list->type.dtype, list->data, at + 2) : 1;
    }
    note(edges, "read %" PRId64 " edges, one in each %s: source, target%s", count,
         by_rows ? "row" : "column", edges->is_weighted ? ", weight" : "");
    return true;
}

static bool take_edges(Edges *edges, const OwView *view, OwError **error)
{
    const OwType *type = &view->type;
    if (type->rank == 2 && ow_type_is_sparse(type)) {
        edges->nodes = MAX(type->dims[0], type->dims[1]);
        edges->is_weighted = true;
        note(edges, "read %" PRId64 " edges, each from an entry's row to its column", view->count);
        return take_entries(edges, view, error);
    }
    if (type->rank == 2 && (type->dims[1] == 2 || type->dims[1] == 3 || type->dims[0] == 2))
        return take_list(edges, view, error);
    g_autofree char *name = ow_type_to_string(NULL, type);
    return ow_fail(error, OW_ERROR_FORMAT,
                   "this is %s, but an edge list has the columns source, target and optionally "
                   "weight, or the rows source and target",
                   name);
}

static bool count_nodes(Edges *edges, int64_t stated, OwError **error)
{
    int64_t least = INT64_MAX;
    for (int64_t i = 0; i < 2 * edges->count; i++) {
        const int64_t node = edges->ends[i];
        if (stated > 0 && node >= stated)
            return ow_fail(error, OW_ERROR_ARGUMENT,
                           "edge %" PRId64 " has the node %" PRId64 ", but there are only %" PRId64
                           " nodes, counted from 0",
                           i % edges->count + 1, node, stated);
        least = MIN(least, node);
        edges->nodes = MAX(edges->nodes, node + 1);
    }
    if (stated > 0)
        edges->nodes = stated;
    if (edges->count > 0 && least > 0)
        note(edges,
             "nodes count from 0, and the lowest in the list is %" PRId64 ": those below it are "
             "kept, without edges",
             least);
    return true;
}

static OwTensor *merge(const Edges *edges, OwDuplicates duplicates, OwError **error)
{
    OwType type = ow_type_dense(OW_F32, 2, (OwDim[]){edges->nodes, edges->nodes});
    type.format = OW_COO;
    return ow_sparse_new_from_coo(&type, edges->count, edges->ends, edges->weights, duplicates,
                                  error);
}

/* The edges and their reverses. Where an edge is both, its weight is that of the one or the other
 * as `reverses_win` says. */
static OwTensor *merge_both_ways(const Edges *edges, bool reverses_win, OwError **error)
{
    const size_t count = (size_t)edges->count;
    g_auto(Edges) both = {.nodes = edges->nodes};
    if (!allocate(&both, 2 * edges->count, error))
        return NULL;
    for (size_t run = 0; run < 4; run++) {
        const bool takes_targets = (run == 1 || run == 2) == reverses_win;
        memcpy(both.ends + run * count, edges->ends + takes_targets * count,
               count * sizeof *both.ends);
    }
    for (size_t run = 0; run < 2; run++)
        memcpy(both.weights + run * count, edges->weights, count * sizeof *both.weights);
    return merge(&both, OW_DUPLICATES_LAST, error);
}

static bool check_same_weights(const OwView *a, const OwView *b, OwError **error)
{
    for (int64_t i = 0; i < a->count; i++) {
        const float there = ((const float *)a->data)[i], back = ((const float *)b->data)[i];
        if (there != back && !(isnan(there) && isnan(back)))
            return ow_fail(error, OW_ERROR_ARGUMENT,
                           "the edge between %" PRId64 " and %" PRId64 " has another weight in "
                           "each direction, so the graph is not undirected",
                           ow_index_get(a->indices, i), ow_index_get(a->indices, a->count + i));
    }
    return true;
}

static bool make_undirected(Edges *edges, OwError **error)
{
    g_autoptr(OwTensor) distinct =
        merge(edges, edges->is_weighted ? OW_DUPLICATES_ADD : OW_DUPLICATES_LAST, error);
    if (!distinct || !take_entries(edges, &distinct->view, error))
        return false;
    g_autoptr(OwTensor) both = merge_both_ways(edges, true, error);
    if (!both)
        return false;
    if (edges->is_weighted) {
        g_autoptr(OwTensor) other = merge_both_ways(edges, false, error);
        if (!other || !check_same_weights(&both->view, &other->view, error))
            return false;
    }
    note(edges, "with each edge once in both directions, there are %" PRId64, both->view.count);
    return take_entries(edges, &both->view, error);
}

static OwTensor *make_edge_index(const Edges *edges, OwError **error)
{
    const OwType type = ow_type_dense(OW_I64, 2, (OwDim[]){2, edges->count});
    OwTensor *index = ow_tensor_new(&type, 0, NULL, error);
    if (index)
        memcpy(index->view.data, edges->ends, 2 * (size_t)edges->count * sizeof *edges->ends);
    note(edges, "in the edge index, row 0 holds the sources and row 1 the targets%s",
         edges->is_weighted ? "; it has no weights" : "");
    return index;
}

static OwTensor *make_adjacency(const Edges *edges, OwError **error)
{
    OwTensor *matrix =
        ow_matrix_new_from_entries(OW_F32, (OwDim[]){edges->nodes, edges->nodes}, edges->count,
                                   edges->ends, edges->weights, &(uint64_t){0}, error);
    note(edges,
         "in the adjacency of %" PRId64 " nodes, the row is the source and the column the target",
         edges->nodes);
    if (matrix && matrix->view.count < edges->count)
        note(edges, "%" PRId64 " edges repeat an earlier one, and add to its entry",
             edges->count - matrix->view.count);
    return matrix;
}

OwTensor *ow_edges_read(const char *spec, const OwEdgeOptions *options, GPtrArray *notes,
                        OwError **error)
{
    bool by_name;
    g_autoptr(OwTensor) list = ow_tensor_read_edge_columns(spec, &by_name, error);
    if (!list)
        return NULL;
    g_auto(Edges) edges = {.notes = notes};
    if (by_name)
        note(&edges, "the columns were found by their names, and any others left out");
    OwTensor *result = NULL;
    if (take_edges(&edges, &list->view, error) && count_nodes(&edges, options->nodes, error) &&
        (!options->undirected || make_undirected(&edges, error)))
        result = (options->edge_index ? make_edge_index : make_adjacency)(&edges, error);
    if (!result)
        g_prefix_error(error, "%s: ", spec);
    return result;
}
