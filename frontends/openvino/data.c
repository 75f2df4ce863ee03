/* A layer's <data>: its attributes, the type of a Parameter, the tensor of a Const. */
#include "frontends/openvino/reader.h"

#include "frontends/beside.h"
#include "ir/numbers.h"

#include <math.h>
#include <string.h>

/* Attributes that are lists however many items they have. */
static const char *const list_names[] = {
    "activations",
    "activations_alpha",
    "activations_beta",
    "axes",
    "begin_mask",
    "dilations",
    "ellipsis_mask",
    "end_mask",
    "kernel",
    "new_axis_mask",
    "output_padding",
    "pads_begin",
    "pads_end",
    "reduction_axes",
    "shape",
    "shrink_axis_mask",
    "strides",
    NULL,
};

/* Version 10 computes in f32 whatever it stores, and takes and gives f32. */
static OwDtype dtype_named(const OvReader *reader, const char *name)
{
    const OwDtype dtype = strcmp(name, "boolean") == 0 ? OW_BOOL : ow_dtype_from_name(name);
    return dtype == OW_F16 && reader->version == 10 ? OW_F32 : dtype;
}

/* Some converters write integers as "1.0". */
static bool parse_integer(const char *text, int64_t *integer)
{
    double number = 0;
    if (ow_parse_int(text, strlen(text), integer))
        return true;
    if (!ow_parse_double(text, strlen(text), &number) || number != trunc(number) ||
        fabs(number) > 1e15)
        return false;
    *integer = (int64_t)number;
    return true;
}

static char **split_list(const char *text)
{
    char **items = g_strsplit(text, ",", 0);
    for (char **item = items; *item; item++)
        g_strstrip(*item);
    return items;
}

static void set_list(OwAttrs *attrs, const char *name, const char *text)
{
    g_auto(GStrv) items = split_list(text);
    const size_t count = g_strv_length(items);
    g_autofree int64_t *ints = g_new(int64_t, count);
    g_autofree double *floats = g_new(double, count);
    bool whole = true, numeric = true;
    for (size_t i = 0; i < count; i++) {
        whole = whole && parse_integer(items[i], &ints[i]);
        numeric = numeric && ow_parse_double(items[i], strlen(items[i]), &floats[i]);
    }
    if (whole)
        ow_attrs_set_ints(attrs, name, ints, count);
    else if (numeric)
        ow_attrs_set_floats(attrs, name, floats, count);
    else
        ow_attrs_set_strings(attrs, name, (const char *const *)items, count);
}

/* The file does not say of which kind an attribute is, so its spelling decides. */
static void set_attr(const OvReader *reader, OwAttrs *attrs, const char *name, const char *text)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    const OwDtype dtype =
        g_str_has_suffix(name, "type") ? dtype_named(reader, lower) : OW_DTYPE_UNKNOWN;
    int64_t integer = 0;
    double number = 0;
    if (strcmp(name, "equation") == 0)
        ow_attrs_set_string(attrs, name, text);
    else if (g_strv_contains(list_names, name) || strchr(text, ','))
        set_list(attrs, name, lower);
    else if (dtype != OW_DTYPE_UNKNOWN)
        ow_attrs_set_int(attrs, name, dtype);
    else if (strcmp(lower, "true") == 0 || strcmp(lower, "false") == 0)
        ow_attrs_set_int(attrs, name, *lower == 't');
    else if (ow_parse_int(text, strlen(text), &integer))
        ow_attrs_set_int(attrs, name, integer);
    else if (ow_parse_double(text, strlen(text), &number))
        ow_attrs_set_float(attrs, name, number);
    else
        ow_attrs_set_string(attrs, name, lower);
}

bool ow_ov_read_attrs(const OvReader *reader, const xmlNode *data, OwAttrs *attrs, OwError **error)
{
    enum { MAX_ATTRIBUTES = 1000 };
    for (const xmlAttr *attr = data ? data->properties : NULL; attr; attr = attr->next) {
        if (attrs->count == MAX_ATTRIBUTES)
            return ow_ov_fail(data, error, "a layer has over %d attributes", MAX_ATTRIBUTES);
        const char *text = ow_ov_text(data, (const char *)attr->name);
        g_autofree char *name = g_strdelimit(g_strdup((const char *)attr->name), "-", '_');
        /* Broadcasting as NumPy does, or not at all, is what every operator of ours does. */
        const bool usual =
            strcmp(name, "auto_broadcast") == 0 && g_ascii_strcasecmp(text, "pdpd") != 0;
        if (!usual)
            set_attr(reader, attrs, name, text);
    }
    return true;
}

/* A size that varies is "?", "-1" or a range such as "1..8"; "..." is any rank. */
static bool read_shape(const xmlNode *data, OwType *type, OwError **error)
{
    const char *text = ow_ov_text(data, "shape");
    type->rank = OW_RANK_UNKNOWN;
    if (!text || strcmp(text, "...") == 0)
        return true;
    g_auto(GStrv) sizes = split_list(text);
    if (g_strv_length(sizes) > OW_MAX_RANK)
        return ow_ov_fail(data, error, "a shape has more than %d axes", OW_MAX_RANK);
    for (type->rank = 0; sizes[type->rank]; type->rank++) {
        const char *size = sizes[type->rank];
        OwDim *dim = &type->dims[type->rank];
        if (strcmp(size, "?") == 0 || strcmp(size, "-1") == 0 || strstr(size, ".."))
            *dim = OW_DIM_UNKNOWN;
        else if (!parse_integer(size, dim) || *dim < 0)
            return ow_ov_fail(data, error, "'%s' is not a size", size);
    }
    return true;
}

static const char *element_type_of(const OvLayer *layer, OwError **error)
{
    const char *name = ow_ov_text(ow_ov_child(layer->element, "data"), "element_type");
    if (!name)
        ow_ov_fail(layer->element, error, "the %s '%s' has no element_type", layer->type,
                   layer->name);
    return name;
}

static bool refuse_element_type(const OvLayer *layer, const char *name, OwError **error)
{
    return ow_fail(error, OW_ERROR_UNSUPPORTED,
                   "the %s '%s' has the element type %s, which openwork lacks; convert the model "
                   "again with f32, f16, 8-bit or 4-bit integer weights",
                   layer->type, layer->name, name);
}

bool ow_ov_read_type(const OvReader *reader, const OvLayer *layer, OwType *type, OwError **error)
{
    const char *name = element_type_of(layer, error);
    if (!name)
        return false;
    *type = (OwType){.dtype = dtype_named(reader, name)};
    if (type->dtype == OW_DTYPE_UNKNOWN && strcmp(name, "dynamic") != 0 &&
        strcmp(name, "undefined") != 0)
        return refuse_element_type(layer, name, error);
    return read_shape(ow_ov_child(layer->element, "data"), type, error);
}

static bool open_weights(OvReader *reader, OwError **error)
{
    if (reader->weights)
        return true;
    if (!reader->weights_path)
        return ow_fail(error, OW_ERROR_ARGUMENT,
                       "the model has weights; name their .bin file with --weights");
    g_autoptr(GError) cause = NULL;
    const OwSource *source = reader->source;
    reader->weights = ow_read_beside_model(source, source->weights ? NULL : source->path,
                                           reader->weights_path, &cause);
    if (!reader->weights)
        return ow_fail(error, OW_ERROR_IO,
                       "%s; put the weights beside the .xml, or name them with --weights",
                       cause->message);
    reader->sharing.held = g_bytes_get_size(reader->weights);
    if (ow_is_lfs_pointer(reader->weights))
        return ow_fail(error, OW_ERROR_FORMAT,
                       "%s is a Git LFS pointer, not the weights; fetch those with `git lfs pull`",
                       reader->weights_path);
    return true;
}

static GBytes *read_bytes(OvReader *reader, const OvLayer *layer, const OwType *type,
                          OwError **error)
{
    const xmlNode *data = ow_ov_child(layer->element, "data");
    int64_t offset = 0, size = 0;
    if (!ow_ov_int(data, "offset", &offset, error) || !ow_ov_int(data, "size", &size, error))
        return NULL;
    /* An empty tensor is written as one byte. */
    if (size == 0 || ow_type_count(type) == 0)
        return g_bytes_new(NULL, 0);
    if (!open_weights(reader, error))
        return NULL;
    if (offset >= 0 && size > 0 && g_bytes_get_region(reader->weights, 1, offset, size))
        return g_bytes_new_from_bytes(reader->weights, offset, size);
    ow_ov_fail(data, error,
               "the Const '%s' needs %" G_GINT64_FORMAT " bytes at %" G_GINT64_FORMAT
               ", but %s has %zu; that file is cut short, or belongs to another model",
               layer->name, size, offset, reader->weights_path, g_bytes_get_size(reader->weights));
    return NULL;
}

/* Widens 4-bit integers to bytes. The first of each pair is the low half. */
static OwTensor *unpack_nibbles(const OwType *type, GBytes *bytes, OwError **error)
{
    size_t size = 0;
    const uint8_t *pairs = g_bytes_get_data(bytes, &size);
    const int64_t count = ow_type_count(type);
    if (count < 0 || (size_t)(count / 2 + count % 2) != size) {
        g_set_error(error, OW_ERROR, OW_ERROR_FORMAT, "%zu bytes do not fit its shape", size);
        return NULL;
    }
    OwTensor *tensor = ow_tensor_new(type, 0, NULL, error);
    if (!tensor)
        return NULL;
    uint8_t *wide = tensor->view.data;
    const int sign = type->dtype == OW_I8 ? 8 : 0;
    for (size_t i = 0; i < (size_t)count; i++)
        wide[i] = (uint8_t)(((pairs[i / 2] >> (i % 2 * 4) & 15) ^ sign) - sign);
    return tensor;
}

OwValue *ow_ov_read_constant(OvReader *reader, const OvLayer *layer, OwGraph *graph,
                             OwError **error)
{
    const char *name = element_type_of(layer, error);
    if (!name)
        return NULL;
    const bool nibbles = strcmp(name, "u4") == 0 || strcmp(name, "i4") == 0;
    const OwDtype computed = nibbles ? (*name == 'u' ? OW_U8 : OW_I8) : dtype_named(reader, name);
    OwType type = {.dtype = strcmp(name, "f16") == 0 ? OW_F16 : computed};
    if (computed == OW_DTYPE_UNKNOWN) {
        refuse_element_type(layer, name, error);
        return NULL;
    }
    g_autoptr(GBytes) bytes = read_shape(ow_ov_child(layer->element, "data"), &type, error)
                                  ? read_bytes(reader, layer, &type, error)
                                  : NULL;
    const unsigned widening = nibbles || computed != type.dtype ? 2 : 1;
    if (!bytes ||
        !ow_check_shared_claim(&reader->sharing, widening * g_bytes_get_size(bytes), error))
        return NULL;
    g_autoptr(OwTensor) tensor = nibbles ? unpack_nibbles(&type, bytes, error)
                                         : ow_tensor_new_from_bytes(&type, bytes, error);
    if (!tensor) {
        g_prefix_error(error, "line %ld: the Const '%s': ", xmlGetLineNo(layer->element),
                       layer->name);
        return NULL;
    }
    OwValue *value = ow_graph_add_constant(graph, tensor);
    ow_value_set_name(value, layer->name);
    if (computed == type.dtype)
        return value;
    OwAttrs attrs = {0};
    ow_attrs_set_int(&attrs, "to", computed);
    return ow_graph_add_op(graph, OW_OP_CAST, &value, 1, &attrs, error);
}
