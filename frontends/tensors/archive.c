/* Finds and reads the tensors of an archive. A sparse one is a group of arrays with SciPy's names
 * behind a common prefix: `data`, `indices`, `indptr` and `shape`, or `adj_data` and so on. */
#include "frontends/tensors/format.h"
#include "ir/sparse.h"

#include <inttypes.h>
#include <string.h>

static const char *const parts[] = {"data", "shape", "format", "indices", "indptr",
                                    "row",  "col",   "coords", "offsets", "_is_array"};

typedef struct Group {
    OwArchive *archive;
    const char *prefix;
    OwTensor *data;
    OwType type;
    OwError **error;
} Group;

static size_t find_part(const OwArchive *archive, const char *prefix, const char *part)
{
    g_autofree char *name = g_strconcat(prefix, part, NULL);
    return GPOINTER_TO_SIZE(g_hash_table_lookup(archive->places, name));
}

static bool is_group(const OwArchive *archive, const char *prefix)
{
    if (*prefix && !strchr("_./", prefix[strlen(prefix) - 1]))
        return false;
    return find_part(archive, prefix, "data") && find_part(archive, prefix, "shape") &&
           (find_part(archive, prefix, "indptr") || find_part(archive, prefix, "row") ||
            find_part(archive, prefix, "coords") || find_part(archive, prefix, "format"));
}

/* The prefix of the group that the array `name` belongs to, or NULL. */
static char *find_owner(const OwArchive *archive, const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (!g_str_has_suffix(name, parts[i]))
            continue;
        g_autofree char *prefix = g_strndup(name, strlen(name) - strlen(parts[i]));
        if (is_group(archive, prefix))
            return g_steal_pointer(&prefix);
    }
    return NULL;
}

/* The prefix of the group that `key` names, or NULL. */
static char *find_group(const OwArchive *archive, const char *key)
{
    static const char *const joints[] = {"", "_", ".", "/"};
    for (size_t i = *key ? 1 : 0; i < G_N_ELEMENTS(joints); i++) {
        g_autofree char *prefix = g_strconcat(key, joints[i], NULL);
        if (is_group(archive, prefix))
            return g_steal_pointer(&prefix);
    }
    return NULL;
}

void ow_archive_index(OwArchive *archive, GPtrArray *keys)
{
    archive->places = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < archive->names->len; i++)
        g_hash_table_insert(archive->places, archive->names->pdata[i], GSIZE_TO_POINTER(i + 1));
    for (size_t i = 0; i < archive->names->len; i++) {
        const char *name = archive->names->pdata[i];
        g_autofree char *prefix = find_owner(archive, name);
        if (!prefix)
            g_ptr_array_add(keys, g_strdup(name));
        else if (strcmp(name + strlen(prefix), "data") == 0)
            g_ptr_array_add(keys, g_strndup(prefix, *prefix ? strlen(prefix) - 1 : 0));
    }
}

void ow_archive_free(OwArchive *archive)
{
    if (!archive)
        return;
    g_clear_pointer(&archive->places, g_hash_table_unref);
    archive->free(archive);
}

bool ow_archive_has(const OwArchive *archive, const char *key)
{
    g_autofree char *prefix = find_group(archive, key);
    return prefix || find_part(archive, key, "");
}

static OwTensor *read_part(const Group *group, const char *part)
{
    const size_t place = find_part(group->archive, group->prefix, part);
    if (!place)
        return ow_refuse(group->error, "the array '%s%s' is missing", group->prefix, part);
    OwTensor *tensor = group->archive->read(group->archive, place - 1, group->error);
    if (!tensor)
        g_prefix_error(group->error, "array '%s%s': ", group->prefix, part);
    return tensor;
}

static OwTensor *read_integers(const Group *group, const char *part, int rank)
{
    g_autoptr(OwTensor) tensor = read_part(group, part);
    if (!tensor)
        return NULL;
    const OwType *type = &tensor->view.type;
    if (ow_dtype_is_float(type->dtype) || type->rank != rank) {
        g_autofree char *name = ow_type_to_string(NULL, type);
        return ow_refuse(group->error, "the array '%s%s' is %s, but must be integers with %d %s",
                         group->prefix, part, name, rank, rank == 1 ? "axis" : "axes");
    }
    return g_steal_pointer(&tensor);
}

/* The elements of an array of integers, as unsigned ones. */
static OwIndexArray as_indices(const OwTensor *tensor)
{
    return (OwIndexArray){tensor->view.data, (int32_t)ow_dtype_size(tensor->view.type.dtype)};
}

/* `count` of them, or any number if that is -1; none is negative. */
static OwTensor *read_indices(const Group *group, const char *part, int rank, int64_t count)
{
    g_autoptr(OwTensor) tensor = read_integers(group, part, rank);
    if (!tensor)
        return NULL;
    const OwView *view = &tensor->view;
    if (count != -1 && view->count != count)
        return ow_refuse(group->error,
                         "the array '%s%s' has %" PRId64 " elements, but the others call for "
                         "%" PRId64,
                         group->prefix, part, view->count, count);
    const OwIndexArray indices = as_indices(tensor);
    const bool is_signed = ow_dtype_is_signed(view->type.dtype) || indices.width == 8;
    for (int64_t i = 0; is_signed && i < view->count; i++) {
        if (((const int8_t *)view->data)[(i + 1) * indices.width - 1] < 0)
            return ow_refuse(group->error,
                             "element %" PRId64 " of the array '%s%s' is %" PRId64
                             ", which is negative",
                             i, group->prefix, part, ow_load_int(view->type.dtype, view->data, i));
    }
    return g_steal_pointer(&tensor);
}

static bool check_data_rank(const Group *group, int rank)
{
    return group->data->view.type.rank == rank ||
           ow_fail(group->error, OW_ERROR_FORMAT, "the array '%sdata' has %d axes, not %d",
                   group->prefix, group->data->view.type.rank, rank);
}

static OwTensor *assemble(const Group *group, const OwTensor *indptr, const OwTensor *indices)
{
    const OwView view = {
        .type = group->type,
        .count = group->data->view.count,
        .data = group->data->view.data,
        .indptr = indptr ? as_indices(indptr) : (OwIndexArray){0},
        .indices = as_indices(indices),
    };
    g_autoptr(OwTensor) tensor = ow_tensor_new_from_view(
        &view, group->data->data_owner, indptr ? indptr->data_owner : NULL, indices->data_owner);
    return ow_sparse_canonicalize(tensor, group->error);
}

static OwTensor *read_compressed(Group *group, OwFormat format)
{
    OwType *type = &group->type;
    const OwType *data = &group->data->view.type;
    if (!check_data_rank(group, format == OW_BSR ? 3 : 1))
        return NULL;
    type->format = format;
    for (int i = 0; format == OW_BSR && i < 2; i++)
        type->block[i] = data->dims[i + 1] <= INT32_MAX ? (int32_t)data->dims[i + 1] : 0;
    if (!ow_sparse_check_type(type, group->error))
        return NULL;
    const int64_t lines = type->dims[format == OW_CSC] / MAX(type->block[0], 1);
    g_autoptr(OwTensor) indptr = read_indices(group, "indptr", 1, MIN(lines, INT64_MAX - 1) + 1);
    g_autoptr(OwTensor) indices = indptr ? read_indices(group, "indices", 1, data->dims[0]) : NULL;
    return indices ? assemble(group, indptr, indices) : NULL;
}

/* Coordinates in one array: `coords`, or the `indices` of what SciPy calls a CSR vector. */
static OwTensor *read_coords(Group *group, const char *part, int rank)
{
    if (!check_data_rank(group, 1))
        return NULL;
    group->type.format = OW_COO;
    g_autoptr(OwTensor) coords =
        read_indices(group, part, rank, group->type.rank * group->data->view.count);
    if (coords && rank == 2 && coords->view.type.dims[0] != group->type.rank)
        return ow_refuse(group->error, "the array '%scoords' needs a row for each axis",
                         group->prefix);
    return coords ? assemble(group, NULL, coords) : NULL;
}

static OwTensor *read_rows_and_columns(Group *group)
{
    const int64_t count = group->data->view.count;
    if (!check_data_rank(group, 1))
        return NULL;
    g_autofree int64_t *coords = ow_try_alloc(count, 2 * sizeof *coords, group->error);
    if (!coords)
        return NULL;
    for (int axis = 0; axis < 2; axis++) {
        g_autoptr(OwTensor) indices = read_indices(group, axis ? "col" : "row", 1, count);
        if (!indices)
            return NULL;
        for (int64_t i = 0; i < count; i++)
            coords[axis * count + i] = ow_index_get(as_indices(indices), i);
    }
    group->type.format = OW_COO;
    return ow_sparse_new_from_coo(&group->type, count, coords, group->data->view.data,
                                  OW_DUPLICATES_ADD, group->error);
}

/* data[d, j] lies in column j of the diagonal offsets[d]. Zeros are padding, as they are in SciPy.
 * Gives the number of entries, which it also writes if `coords` is not NULL. */
static int64_t walk_diagonals(const Group *group, const OwView *offsets, int64_t total,
                              int64_t *coords, char *values)
{
    const OwView *data = &group->data->view;
    const size_t size = ow_dtype_size(data->type.dtype);
    const int64_t width = data->type.dims[1];
    int64_t count = 0;
    for (int64_t i = 0; i < data->count; i++) {
        const int64_t column = i % width;
        const int64_t offset = ow_load_int(offsets->type.dtype, offsets->data, i / width);
        int64_t row;
        if (__builtin_sub_overflow(column, offset, &row) || row < 0 || row >= group->type.dims[0] ||
            column >= group->type.dims[1] || ow_load_float(data->type.dtype, data->data, i) == 0)
            continue;
        if (coords) {
            coords[count] = row;
            coords[total + count] = column;
            memcpy(values + count * size, (const char *)data->data + i * size, size);
        }
        count++;
    }
    return count;
}

static OwTensor *read_diagonals(const Group *group)
{
    g_autoptr(OwTensor) offsets = read_integers(group, "offsets", 1);
    if (!offsets || !check_data_rank(group, 2))
        return NULL;
    if (offsets->view.count != group->data->view.type.dims[0])
        return ow_refuse(group->error, "the array '%soffsets' needs an element for each diagonal",
                         group->prefix);
    const OwDtype dtype = group->type.dtype;
    const int64_t count = walk_diagonals(group, &offsets->view, 0, NULL, NULL);
    g_autofree int64_t *coords = ow_try_alloc(count, 2 * sizeof *coords, group->error);
    g_autofree char *values =
        coords ? ow_try_alloc(count, ow_dtype_size(dtype), group->error) : NULL;
    if (!values)
        return NULL;
    walk_diagonals(group, &offsets->view, count, coords, values);
    return ow_matrix_new_from_entries(dtype, group->type.dims, count, coords, values,
                                      &group->archive->claimed, group->error);
}

/* Data sets of graphs leave the format out, and mean CSR. */
static char *read_format(const Group *group)
{
    if (!find_part(group->archive, group->prefix, "format"))
        return g_strdup(find_part(group->archive, group->prefix, "indptr") ? "csr" : "coo");
    g_autoptr(OwTensor) text = read_part(group, "format");
    if (!text)
        return NULL;
    const size_t length = text->view.type.dtype == OW_U8 ? MIN(text->view.count, 16) : 0;
    return g_strndup(length ? text->view.data : "", length);
}

static bool read_shape(Group *group)
{
    g_autoptr(OwTensor) shape = read_indices(group, "shape", 1, -1);
    if (!shape)
        return false;
    if (shape->view.count < 1 || shape->view.count > OW_MAX_RANK)
        return ow_fail(group->error, OW_ERROR_FORMAT, "the array '%sshape' must hold 1 to %d sizes",
                       group->prefix, OW_MAX_RANK);
    OwDim dims[OW_MAX_RANK];
    for (int64_t axis = 0; axis < shape->view.count; axis++)
        dims[axis] = ow_index_get(as_indices(shape), axis);
    group->type = ow_type_dense(group->data->view.type.dtype, (int)shape->view.count, dims);
    return true;
}

static OwTensor *read_group(Group *group)
{
    g_autofree char *name = read_format(group);
    g_autoptr(OwTensor) data = name ? read_part(group, "data") : NULL;
    group->data = data;
    if (!data || !read_shape(group))
        return NULL;
    OwFormat format = OW_DENSE;
    ow_format_from_name(name, &format);
    if (format == OW_COO && find_part(group->archive, group->prefix, "coords"))
        return read_coords(group, "coords", 2);
    if (format == OW_CSR && group->type.rank == 1)
        return read_coords(group, "indices", 1);
    if (format == OW_DENSE && strcmp(name, "dia") != 0)
        return ow_refuse(group->error, "the format '%s' is none of csr, csc, coo, bsr and dia",
                         name);
    if (group->type.rank != 2)
        return ow_refuse(group->error, "the array '%sshape' must hold 2 sizes for %s",
                         group->prefix, name);
    if (format == OW_COO)
        return read_rows_and_columns(group);
    return format == OW_DENSE ? read_diagonals(group) : read_compressed(group, format);
}

OwTensor *ow_archive_read(OwArchive *archive, const char *key, OwError **error)
{
    g_autofree char *prefix = find_part(archive, key, "") ? NULL : find_group(archive, key);
    Group group = {.archive = archive, .prefix = prefix ? prefix : key, .error = error};
    return prefix ? read_group(&group) : read_part(&group, "");
}
