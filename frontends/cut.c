/* Changing the ends of a model: where they are, and their types. */
#include "frontends/cut.h"

#include "frontends/names.h"

#include <string.h>

/* The name by which `wanted` found `value`: an output's, or else the value's own. */
static const char *whole_name(const OwModel *model, const OwValue *value, const char *wanted)
{
    size_t index = 0;
    if (g_strcmp0(value->name, wanted) != 0 &&
        ow_find_name((const char *const *)model->output_names->pdata, model->output_names->len,
                     wanted, "output", &index, NULL) &&
        model->graph->results->in[index] == value)
        return model->output_names->pdata[index];
    return value->name ? value->name : wanted;
}

/* Appends the named values to `values`, and their whole names to `whole`. */
static bool find_all(OwModel *model, const char *const *names, GPtrArray *values, GPtrArray *whole,
                     OwError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (; *names; names++) {
        OwValue *value = ow_model_find_value(model, *names, false, error);
        if (!value)
            return false;
        const char *name = ow_model_intern(model, whole_name(model, value, *names));
        if (!g_hash_table_add(seen, (char *)name))
            return ow_fail(error, OW_ERROR_ARGUMENT, "'%s' is named twice", name);
        g_ptr_array_add(values, value);
        g_ptr_array_add(whole, (char *)name);
    }
    return true;
}

bool ow_model_cut_outputs(OwModel *model, const char *const *names, OwError **error)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    g_autoptr(GPtrArray) whole = g_ptr_array_new();
    if (!find_all(model, names, values, whole, error))
        return false;
    ow_model_clear_outputs(model);
    for (size_t i = 0; i < values->len; i++)
        ow_model_add_output(model, whole->pdata[i], values->pdata[i]);
    return true;
}

/* Adds an input that takes the place of `value`. */
static void add_input(OwValue *value, const char *name, const OwType *type)
{
    OwTensor *fallback = value->fallback;
    if (ow_value_is_op(value, OW_OP_CONSTANT)) {
        fallback = ow_attrs_get_tensor(&value->producer->attrs, "value");
        type = &fallback->view.type;
    } else if (!value->producer) {
        type = &value->fact.type;
    }
    OwValue *input = ow_graph_add_argument(value->graph, name, type);
    input->fallback = fallback ? ow_tensor_ref(fallback) : NULL;
    ow_value_replace(value, input);
}

bool ow_model_cut_inputs(OwModel *model, const char *const *names, const OwType *types,
                         OwError **error)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    g_autoptr(GPtrArray) whole = g_ptr_array_new();
    if (!find_all(model, names, values, whole, error))
        return false;
    GPtrArray *arguments = model->graph->arguments;
    const size_t n_old = arguments->len;
    for (size_t i = 0; i < values->len; i++)
        add_input(values->pdata[i], whole->pdata[i], &types[i]);
    for (size_t i = 0; i < n_old; i++) {
        OwValue *old = arguments->pdata[i];
        if (!g_ptr_array_find(values, old, NULL))
            add_input(old, old->name, NULL);
    }
    for (size_t i = n_old; i-- > 0;)
        ow_graph_remove_argument(model->graph, i);
    return true;
}

void ow_model_drop_unread_inputs(OwModel *model, size_t first)
{
    for (size_t i = model->graph->arguments->len; i-- > first;)
        if (((const OwValue *)model->graph->arguments->pdata[i])->n_uses == 0)
            ow_graph_remove_argument(model->graph, i);
}

/* The input that "NAME=TEXT" is about. Names may hold '=' too. */
static OwValue *split_setting(const OwModel *model, const char *setting, const char *example,
                              const char **text, OwError **error)
{
    const char *equals = strrchr(setting, '=');
    if (!equals) {
        g_set_error(error, OW_ERROR, OW_ERROR_ARGUMENT, "write it as NAME=%s", example);
        return NULL;
    }
    *text = equals + 1;
    g_autofree char *name = g_strndup(setting, equals - setting);
    return ow_model_find_input(model, name, error);
}

static bool parse_dim(OwSymbols *symbols, const char *text, OwDim *dim)
{
    if (g_str_equal(text, "?") || g_str_equal(text, "-1")) {
        *dim = OW_DIM_UNKNOWN;
        return true;
    }
    if (!g_ascii_isalpha(*text) && *text != '_')
        return g_ascii_string_to_signed(text, 10, 0, INT64_MAX, dim, NULL);
    for (const char *c = text; *c; c++)
        if (!g_ascii_isalnum(*c) && *c != '_')
            return false;
    *dim = ow_dim_named(symbols, text);
    return true;
}

static bool parse_shape(OwSymbols *symbols, const char *text, OwType *type, OwError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, "x", -1);
    if (g_strv_length(parts) > OW_MAX_RANK)
        return ow_fail(error, OW_ERROR_ARGUMENT, "a shape has at most %d axes", OW_MAX_RANK);
    for (type->rank = 0; parts[type->rank]; type->rank++)
        if (!parse_dim(symbols, parts[type->rank], &type->dims[type->rank]))
            return ow_fail(error, OW_ERROR_ARGUMENT,
                           "'%s' is not a size; write numbers, names or ? with x between them, as "
                           "in 2x?x8",
                           parts[type->rank]);
    return true;
}

static bool refuse(const OwValue *input, const char *why, OwError **error)
{
    g_autofree char *type = ow_type_to_string(input->graph->model->symbols, &input->fact.type);
    return ow_fail(error, OW_ERROR_ARGUMENT, "the input '%s' is %s, %s", input->name, type, why);
}

static bool retype(OwValue *input, const OwType *type, bool overrule, OwError **error)
{
    if (!overrule && !ow_types_agree(type, &input->fact.type))
        return refuse(input, "which this file fixes; start from the original model", error);
    if (input->fallback && !ow_types_agree(type, &input->fallback->view.type))
        return refuse(input, "and its default value would not fit", error);
    ow_value_set_type(input, type);
    return true;
}

/* Inputs that share a size go on sharing it. */
static void substitute(OwModel *model, OwDim symbol, OwDim with)
{
    for (size_t i = 0; i < model->graph->arguments->len; i++) {
        OwValue *input = model->graph->arguments->pdata[i];
        OwType type = input->fact.type;
        for (int a = 0; a < type.rank; a++)
            if (type.dims[a] == symbol)
                type.dims[a] = with;
        ow_value_set_type(input, &type);
    }
}

bool ow_model_set_shape(OwModel *model, const char *setting, bool overrule, OwError **error)
{
    const char *text = NULL;
    OwValue *input = split_setting(model, setting, "2x?x8", &text, error);
    if (!input)
        return false;
    const OwType old = input->fact.type;
    OwType type = old;
    if (!parse_shape(model->symbols, text, &type, error))
        return false;
    if (old.rank != OW_RANK_UNKNOWN && old.rank != type.rank)
        return refuse(input, "so the shape has the wrong number of axes", error);
    for (int a = 0; a < old.rank; a++) {
        const bool stays = ow_dim_is_number(old.dims[a])
                               ? !overrule && !ow_dim_is_number(type.dims[a])
                               : type.dims[a] == OW_DIM_UNKNOWN;
        if (stays)
            type.dims[a] = old.dims[a];
    }
    if (!retype(input, &type, overrule, error))
        return false;
    for (int a = 0; a < old.rank; a++)
        if (ow_dim_is_symbol(old.dims[a]))
            substitute(model, old.dims[a], type.dims[a]);
    return true;
}

bool ow_model_set_dtype(OwModel *model, const char *setting, bool overrule, OwError **error)
{
    const char *text = NULL;
    OwValue *input = split_setting(model, setting, "i32", &text, error);
    if (!input)
        return false;
    OwType type = input->fact.type;
    type.dtype = ow_dtype_from_name(text);
    if (type.dtype == OW_DTYPE_UNKNOWN)
        return ow_fail(error, OW_ERROR_ARGUMENT,
                       "'%s' is not an element type; those are f16, bf16, f32, f64, bool, i8 to "
                       "i64 and u8 to u64",
                       text);
    return retype(input, &type, overrule, error);
}
