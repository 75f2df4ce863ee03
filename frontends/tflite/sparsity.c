/* Sparse tensors. Each axis, and the inside of each blocked one, is a level of a tree whose leaves
 * are the stored values. A level is dense, or lists the children of each place in the one above. */
#include "frontends/tflite/reader.h"
#include "ir/claims.h"
#include "ir/sparse.h"

#include <inttypes.h>

#define fail_damaged(error, format, ...)                                                           \
    ow_fail(error, OW_ERROR_FORMAT, format "; the file is damaged", __VA_ARGS__)

enum { MAX_LEVELS = 2 * OW_MAX_RANK };

typedef struct Level {
    int axis;
    int64_t extent; /* Of its own coordinate, */
    int64_t step;   /* each unit of which is so many on the axis. */
    bool is_compressed;
    OwVector segments, indices;
    size_t parent; /* While the leaves are visited: the segment that the last one lay in. */
} Level;

typedef struct Tree {
    size_t n_levels;
    Level levels[MAX_LEVELS]; /* By dimension. */
    size_t order[MAX_LEVELS]; /* The dimensions, from the root down. */
} Tree;

static OwVector get_index_vector(OwTable level, size_t slot, const char *name)
{
    static const OwDtype dtypes[] = {OW_I32, OW_U16, OW_U8};
    const size_t kind = (size_t)ow_table_get_int(level, slot, OW_U8) - 1;
    if (kind >= G_N_ELEMENTS(dtypes))
        return (OwVector){level.flat, name, OW_U8, 0, 0};
    return ow_table_get_vector(ow_table_get_table(level, slot + 1, name), 0, dtypes[kind], name);
}

/* Each level walks one dimension: an axis, or past those the inside of a block. */
static bool read_levels(OwTable sparsity, size_t count, Tree *tree, OwError **error)
{
    const OwVector order = ow_table_get_vector(sparsity, SPARSITY_ORDER, OW_I32, "a level");
    const OwVector levels = ow_table_get_tables(sparsity, SPARSITY_LEVELS, "a level");
    if (order.count != count || levels.count != count)
        return fail_damaged(error, "it has %zu levels in an order of %zu, but needs %zu",
                            levels.count, order.count, count);
    tree->n_levels = count;
    bool seen[MAX_LEVELS] = {0};
    for (size_t l = 0; l < count; l++) {
        const OwTable table = ow_vector_get_table(levels, l);
        const int64_t dimension = ow_vector_get_int(order, l);
        const int64_t format = ow_table_get_int(table, LEVEL_FORMAT, OW_U8);
        if ((uint64_t)dimension >= count || seen[dimension])
            return fail_damaged(error, "its traversal order has a stray %" PRId64, dimension);
        if (format > 1)
            return fail_damaged(error, "level %zu has the unknown format %" PRId64, l, format);
        seen[dimension] = true;
        tree->order[l] = (size_t)dimension;
        tree->levels[dimension] =
            (Level){.axis = (int)dimension,
                    .extent = ow_table_get_int(table, LEVEL_SIZE, OW_I32),
                    .step = 1,
                    .is_compressed = format == 1,
                    .segments = get_index_vector(table, LEVEL_SEGMENTS, "a segment"),
                    .indices = get_index_vector(table, LEVEL_INDICES, "an entry")};
    }
    return true;
}

static bool read_tree(OwTable sparsity, const OwType *type, Tree *tree, OwError **error)
{
    const OwVector blocked = ow_table_get_vector(sparsity, SPARSITY_BLOCK_MAP, OW_I32, "a block");
    const size_t rank = (size_t)type->rank;
    if (rank == 0 || blocked.count > rank)
        return fail_damaged(error, "it is sparse with %zu axes, %zu of them in blocks", rank,
                            blocked.count);
    Level *levels = tree->levels;
    if (!read_levels(sparsity, rank + blocked.count, tree, error))
        return false;
    int64_t blocks[OW_MAX_RANK] = {0};
    for (size_t b = 0; b < blocked.count; b++) {
        const int64_t axis = ow_vector_get_int(blocked, b), size = levels[rank + b].extent;
        if ((uint64_t)axis >= rank || blocks[axis] != 0 || size < 1 || type->dims[axis] % size != 0)
            return fail_damaged(error, "blocks of %" PRId64 " do not fit axis %" PRId64, size,
                                axis);
        levels[rank + b].axis = (int)axis;
        blocks[axis] = size;
    }
    for (size_t a = 0; a < rank; a++) {
        levels[a].step = MAX(blocks[a], 1);
        const int64_t extent = type->dims[a] / levels[a].step;
        if (!levels[a].is_compressed && levels[a].extent != extent)
            return fail_damaged(error,
                                "the level of axis %zu has the size %" PRId64 ", not %" PRId64, a,
                                levels[a].extent, extent);
        levels[a].extent = extent;
    }
    return true;
}

static bool check_segments(const Level *level, uint64_t n_parents, OwError **error)
{
    const OwVector segments = level->segments;
    bool fits = segments.count > 0 && segments.count - 1 == n_parents &&
                ow_vector_get_int(segments, 0) == 0 &&
                ow_vector_get_int(segments, n_parents) == (int64_t)level->indices.count;
    for (size_t i = 0; fits && i < n_parents; i++)
        fits = ow_vector_get_int(segments, i) <= ow_vector_get_int(segments, i + 1);
    return fits || fail_damaged(error,
                                "the segments of axis %d do not divide its %zu indices into "
                                "%" PRIu64 " runs",
                                level->axis, level->indices.count, n_parents);
}

static bool check_tree(const Tree *tree, int64_t n_values, OwError **error)
{
    uint64_t places = 1;
    for (size_t l = 0; l < tree->n_levels; l++) {
        const Level *level = &tree->levels[tree->order[l]];
        if (level->is_compressed && !check_segments(level, places, error))
            return false;
        if (level->is_compressed)
            places = level->indices.count;
        else if (!g_uint64_checked_mul(&places, places, (uint64_t)level->extent))
            places = UINT64_MAX;
    }
    return places == (uint64_t)n_values ||
           fail_damaged(error, "it has %" PRIu64 " entries, but %" PRId64 " values", places,
                        n_values);
}

/* Climbs from a leaf to the root, adding to its coordinates, which lie `stride` apart. Leaves must
 * come in order. */
static bool locate(Tree *tree, int64_t place, int64_t *coords, int64_t stride, OwError **error)
{
    for (size_t l = tree->n_levels; l-- > 0;) {
        Level *level = &tree->levels[tree->order[l]];
        int64_t own = 0;
        if (level->is_compressed) {
            own = ow_vector_get_int(level->indices, (size_t)place);
            while (level->parent + 2 < level->segments.count &&
                   ow_vector_get_int(level->segments, level->parent + 1) <= place)
                level->parent++;
            place = (int64_t)level->parent;
        } else {
            own = place % level->extent;
            place /= level->extent;
        }
        if (own < 0 || own >= level->extent)
            return fail_damaged(error, "the index %" PRId64 " on axis %d is out of range", own,
                                level->axis);
        coords[level->axis * stride] += own * level->step;
    }
    return true;
}

OwTensor *ow_tflite_read_sparse(OwTable sparsity, const OwType *type, const OwTensor *values,
                                uint64_t *claimed, OwError **error)
{
    const int64_t count = values->view.count;
    OwType stored = *type;
    stored.format = type->rank == 2 ? OW_CSR : OW_COO;
    Tree tree = {0};
    ow_flat_spend(sparsity.flat, (uint64_t)count);
    if (!read_tree(sparsity, type, &tree, error) || !check_tree(&tree, count, error) ||
        !ow_flat_check(sparsity.flat, error) ||
        !ow_check_sparse_claim(&stored, count, claimed, error))
        return NULL;
    g_autofree int64_t *coords =
        ow_try_alloc0((uint64_t)count, (size_t)type->rank * sizeof *coords, error);
    if (!coords)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        if (!locate(&tree, i, coords + i, count, error))
            return NULL;
    return ow_sparse_new_from_coo(&stored, count, coords, values->view.data, OW_DUPLICATES_ERROR,
                                  error);
}
