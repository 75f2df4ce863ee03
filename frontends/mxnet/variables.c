/* Variables: weights if the parameter file has their names, and else inputs. */
#include "frontends/mxnet/reader.h"

#include "frontends/beside.h"

#include <string.h>

static const char *const weight_suffixes[] = {"_weight",       "_bias",        "_gamma",
                                              "_beta",         "_moving_mean", "_moving_var",
                                              "_running_mean", "_running_var"};

static char *prefix_of(const char *path)
{
    const char *suffix = g_str_has_suffix(path, "-symbol.json") ? "-symbol.json"
                         : g_str_has_suffix(path, ".json")      ? ".json"
                                                                : "";
    return g_strndup(path, strlen(path) - strlen(suffix));
}

static bool is_checkpoint_of(const char *name, const char *stem)
{
    if (!g_str_has_prefix(name, stem))
        return false;
    const char *rest = name + strlen(stem);
    return strcmp(*rest == '-' ? rest + 1 + strspn(rest + 1, "0123456789") : rest, ".params") == 0;
}

/* PREFIX-0000.params, or else that of the only epoch there is. */
static char *find_params(const OwSource *source, OwError **error)
{
    g_autofree char *prefix = prefix_of(source->path),
                    *usual = g_strconcat(prefix, "-0000.params", NULL);
    g_autofree char *folder = g_path_get_dirname(prefix), *stem = g_path_get_basename(prefix);
    if (g_file_test(usual, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&usual);
    ow_source_announce(source, folder);
    g_autofree char *found = NULL;
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; dir && (name = g_dir_read_name(dir));) {
        if (!is_checkpoint_of(name, stem))
            continue;
        if (found) {
            g_set_error(error, OW_ERROR, OW_ERROR_ARGUMENT,
                        "there are several files %s-*.params; choose one with --weights", prefix);
            return NULL;
        }
        found = g_build_filename(folder, name, NULL);
    }
    return found ? g_steal_pointer(&found) : g_steal_pointer(&usual);
}

static bool read_params(MxReader *reader, GBytes *bytes, OwError **error)
{
    if (ow_is_lfs_pointer(bytes))
        return ow_fail(error, OW_ERROR_FORMAT,
                       "this is a Git LFS pointer; fetch the weights with `git lfs pull`");
    if (!ow_tensors_mxnet.recognize(NULL, bytes))
        return ow_fail(error, OW_ERROR_FORMAT,
                       "this is not a file of MXNet parameters; name one with --weights");
    reader->params = ow_tensors_mxnet.open(bytes, error);
    for (guint i = 0; reader->params && i < reader->params->names->len; i++) {
        char *name = reader->params->names->pdata[i];
        const bool marked = g_str_has_prefix(name, "arg:") || g_str_has_prefix(name, "aux:");
        g_hash_table_insert(reader->places, name + (marked ? strlen("arg:") : 0),
                            GUINT_TO_POINTER(i + 1));
    }
    return reader->params != NULL;
}

bool ow_mx_open_params(MxReader *reader, OwError **error)
{
    const OwSource *source = reader->source;
    if (!source->weights && !source->path)
        return true;
    reader->params_path = source->weights ? g_strdup(source->weights) : find_params(source, error);
    if (!reader->params_path)
        return false;
    /* A symbol may have no weights. */
    if (!source->weights && !g_file_test(reader->params_path, G_FILE_TEST_EXISTS))
        return true;
    g_autoptr(GBytes) bytes = ow_read_beside_model(source, source->weights ? NULL : source->path,
                                                   reader->params_path, error);
    if (!bytes)
        return false;
    if (read_params(reader, bytes, error))
        return true;
    g_prefix_error(error, "%s: ", reader->params_path);
    return false;
}

/* A size of 0 or -1 is unknown. */
static OwType declared_type(const OwAttrs *attrs)
{
    size_t rank = 0;
    const int64_t *sizes = ow_attrs_get_ints(attrs, "__shape__", &rank);
    const OwDtype dtype = ow_mx_dtype(ow_attrs_get_int(attrs, "__dtype__"));
    OwType type =
        ow_type_dense(dtype == OW_DTYPE_UNKNOWN ? OW_F32 : dtype,
                      rank > 0 && rank <= OW_MAX_RANK ? (int)rank : OW_RANK_UNKNOWN, NULL);
    for (int i = 0; i < type.rank; i++)
        type.dims[i] = sizes[i] > 0 ? sizes[i] : OW_DIM_UNKNOWN;
    return type;
}

static OwValue *add_weight(const MxReader *reader, const char *name, size_t index, OwType declared,
                           OwError **error)
{
    g_autoptr(OwTensor) tensor = reader->params->read(reader->params, index, error);
    if (!tensor) {
        g_prefix_error(error, "%s: '%s': ", reader->params_path, name);
        return NULL;
    }
    declared.dtype = OW_DTYPE_UNKNOWN;
    if (ow_types_agree(&declared, &tensor->view.type))
        return ow_graph_add_constant(reader->model->graph, tensor);
    g_autofree char *has = ow_type_to_string(NULL, &tensor->view.type),
                    *wanted = ow_type_to_string(NULL, &declared);
    return ow_refuse(
        error,
        "'%s' is a %s in %s, but a %s in the symbol; name this model's weights with --weights",
        name, has, reader->params_path, wanted);
}

static bool is_missing_weight(const MxReader *reader, const char *name)
{
    const char *const *inputs = reader->source->inputs;
    for (size_t i = 0; i < G_N_ELEMENTS(weight_suffixes); i++)
        if (g_str_has_suffix(name, weight_suffixes[i]))
            return !inputs || !g_strv_contains(inputs, name);
    return false;
}

static OwValue *add_input(const MxReader *reader, const char *name, const OwAttrs *attrs,
                          OwError **error)
{
    if (is_missing_weight(reader, name)) {
        g_set_error(
            error, OW_ERROR, OW_ERROR_ARGUMENT,
            "the weight '%s' is missing: %s %s; name this model's weights with --weights, or "
            "name it in --inputs if it is an input",
            name, reader->params ? "it is not in" : "there is no",
            reader->params_path ? reader->params_path : ".params file");
        return NULL;
    }
    OwType type = declared_type(attrs);
    if (ow_attrs_get_int(attrs, "__storage_type__") > 0) {
        type = type.rank > 0 ? type : ow_type_dense(type.dtype, 2, NULL);
        type.format = type.rank == 2 ? OW_CSR : OW_COO;
    }
    return ow_graph_add_argument(reader->model->graph, name, &type);
}

OwValue *ow_mx_get_variable(MxReader *reader, const char *name, json_object *node, OwError **error)
{
    OwValue *value = g_hash_table_lookup(reader->variables, name);
    g_auto(OwAttrs) attrs = {0};
    if (value || !ow_mx_read_attrs(node, true, &attrs, error))
        return value;
    const size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(reader->places, name));
    value = place > 0 ? add_weight(reader, name, place - 1, declared_type(&attrs), error)
                      : add_input(reader, name, &attrs, error);
    if (!value)
        return NULL;
    ow_value_set_name(value, name);
    g_hash_table_insert(reader->variables, (char *)value->name, ow_value_to_dense(value));
    return g_hash_table_lookup(reader->variables, name);
}
