/* A node's attributes, each a string in Python's spelling. */
#include "frontends/mxnet/reader.h"

#include "ir/numbers.h"

#include <string.h>

enum { MAX_ATTRIBUTES = 1000 };

/* What tunes a kernel or a training run. */
static const char *const hints[] = {
    "ctx",         "ctx_group", "cudnn_off", "cudnn_tune",   "force_mirroring", "forward_stype",
    "grad_scale",  "is_int",    "lr_mult",   "mirror_stage", "momentum",        "num_args",
    "sparse_grad", "wd_mult",   "workspace", NULL,
};

static const char *const dtype_names[] = {"float32", "float64", "float16", "uint8",
                                          "int32",   "int8",    "int64",   "bool"};
static const char *const channels_first[] = {"NCW", "NCHW", "NCDHW", NULL};

static json_object *get_member(json_object *object, const char *key, json_type type)
{
    json_object *member =
        json_object_is_type(object, json_type_object) ? json_object_object_get(object, key) : NULL;
    return json_object_is_type(member, type) ? member : NULL;
}

const char *ow_mx_get_string(json_object *object, const char *key)
{
    return json_object_get_string(get_member(object, key, json_type_string));
}

json_object *ow_mx_get_array(json_object *object, const char *key)
{
    return get_member(object, key, json_type_array);
}

/* Python 2 wrote 3L. */
static bool parse_integer(const char *text, int64_t *integer)
{
    return ow_parse_int(text, strlen(text) - g_str_has_suffix(text, "L"), integer);
}

static bool set_tuple(OwAttrs *attrs, const char *name, const char *text)
{
    const size_t length = strlen(text);
    if (length < 2 || !strchr("([", text[0]) || !strchr(")]", text[length - 1]))
        return false;
    g_autofree char *inside = g_strndup(text + 1, length - 2);
    g_auto(GStrv) items = g_strsplit(inside, ",", 0);
    g_autofree int64_t *ints = g_new(int64_t, length);
    g_autofree double *floats = g_new(double, length);
    size_t count = 0;
    bool whole = true, numeric = true;
    for (char **item = items; *item && (*g_strstrip(*item) || item[1]); item++, count++) {
        ints[count] = MX_NONE;
        whole = whole && (strcmp(*item, "None") == 0 || parse_integer(*item, &ints[count]));
        numeric = numeric && ow_parse_double(*item, strlen(*item), &floats[count]);
    }
    if (whole)
        ow_attrs_set_ints(attrs, name, ints, count);
    else if (numeric)
        ow_attrs_set_floats(attrs, name, floats, count);
    return whole || numeric;
}

static bool set_dtype(OwAttrs *attrs, const char *name, const char *text)
{
    for (size_t i = 0; i < G_N_ELEMENTS(dtype_names) && g_str_has_suffix(name, "type"); i++) {
        if (strcmp(text, dtype_names[i]) == 0) {
            ow_attrs_set_int(attrs, name, ow_mx_dtype((int64_t)i));
            return true;
        }
    }
    return false;
}

static void set_attr(OwAttrs *attrs, const char *name, const char *text)
{
    int64_t integer = 0;
    double number = 0;
    if (g_ascii_strcasecmp(text, "true") == 0 || g_ascii_strcasecmp(text, "false") == 0)
        ow_attrs_set_int(attrs, name, g_ascii_tolower(*text) == 't');
    else if (parse_integer(text, &integer))
        ow_attrs_set_int(attrs, name, integer);
    else if (ow_parse_double(text, strlen(text), &number))
        ow_attrs_set_float(attrs, name, number);
    else if (!set_tuple(attrs, name, text) && !set_dtype(attrs, name, text))
        ow_attrs_set_string(attrs, name, text);
}

static bool is_wanted(const char *name, const char *text, bool is_variable)
{
    if (g_str_has_prefix(name, "__") != is_variable || strcmp(text, "None") == 0)
        return false;
    if (strcmp(name, "layout") == 0)
        return !g_strv_contains(channels_first, text);
    /* Old files keep a weight's settings on its layer, as "weight_lr_mult". */
    return !g_strv_contains(hints, name) && !g_str_has_suffix(name, "_mult");
}

bool ow_mx_read_attrs(json_object *node, bool is_variable, OwAttrs *attrs, OwError **error)
{
    /* The member has been renamed twice. */
    static const char *const members[] = {"param", "attr", "attrs"};
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        json_object *all = get_member(node, members[i], json_type_object);
        if (!all)
            continue;
        if (json_object_object_length(all) > MAX_ATTRIBUTES)
            return ow_fail(error, OW_ERROR_LIMIT, "it has over %d attributes", MAX_ATTRIBUTES);
        const struct json_object_iterator end = json_object_iter_end(all);
        for (struct json_object_iterator it = json_object_iter_begin(all);
             !json_object_iter_equal(&it, &end); json_object_iter_next(&it)) {
            const char *name = json_object_iter_peek_name(&it);
            const char *text = json_object_get_string(json_object_iter_peek_value(&it));
            if (text && is_wanted(name, text, is_variable))
                set_attr(attrs, name, text);
        }
    }
    return true;
}
