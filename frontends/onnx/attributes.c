/* Attributes, which inside a function may refer to those of its call. */
#include "frontends/onnx/reader.h"

const OwSchema ow_onnx_attribute_schema = {"an attribute",
                                           {
                                               [ATTRIBUTE_NAME] = OW_FIELD_BYTES,
                                               [ATTRIBUTE_FLOAT] = OW_FIELD_FIXED32,
                                               [ATTRIBUTE_INT] = OW_FIELD_VARINT,
                                               [ATTRIBUTE_STRING] = OW_FIELD_BYTES,
                                               [ATTRIBUTE_TENSOR] = OW_FIELD_BYTES,
                                               [ATTRIBUTE_GRAPH] = OW_FIELD_BYTES,
                                               [ATTRIBUTE_FLOATS] = OW_FIELD_FIXED32,
                                               [ATTRIBUTE_INTS] = OW_FIELD_VARINT,
                                               [ATTRIBUTE_STRINGS] = OW_FIELD_BYTES,
                                               [ATTRIBUTE_TYPE] = OW_FIELD_VARINT,
                                               [ATTRIBUTE_REFERENCE] = OW_FIELD_BYTES,
                                               [ATTRIBUTE_SPARSE_TENSOR] = OW_FIELD_BYTES,
                                           }};

const OnnxAttribute *ow_onnx_find_attribute(const GArray *attributes, const char *name)
{
    for (size_t i = 0; attributes && i < attributes->len; i++)
        if (g_str_equal(g_array_index(attributes, OnnxAttribute, i).name, name))
            return &g_array_index(attributes, OnnxAttribute, i);
    return NULL;
}

static bool list_attribute(OnnxScope *scope, OwReader body, GArray *attributes, OwError **error)
{
    OwMessage message;
    if (!ow_message_open(&message, &ow_onnx_attribute_schema, body, error))
        return false;
    g_autofree char *name = ow_message_dup_text(&message, ATTRIBUTE_NAME, error);
    g_autofree char *reference =
        name ? ow_message_dup_text(&message, ATTRIBUTE_REFERENCE, error) : NULL;
    if (!reference)
        return false;
    if (ow_onnx_find_attribute(attributes, name))
        return ow_fail(error, OW_ERROR_MODEL, "it has the attribute '%s' twice", name);
    OnnxAttribute attribute = {NULL, body, scope};
    if (*reference) {
        if (!scope->call)
            return ow_fail(error, OW_ERROR_MODEL,
                           "the attribute '%s' refers to '%s', but is in no function", name,
                           reference);
        const OnnxAttribute *given =
            ow_onnx_find_attribute(scope->call->node->attributes, reference);
        if (!given)
            given = ow_onnx_find_attribute(scope->call->defaults, reference);
        if (!given)
            return true;
        attribute = *given;
        if (!ow_onnx_charge(scope, given->body.left, error))
            return false;
    }
    attribute.name = g_steal_pointer(&name);
    g_array_append_val(attributes, attribute);
    return true;
}

static void clear_attribute(void *attribute)
{
    g_free(((OnnxAttribute *)attribute)->name);
}

GArray *ow_onnx_list_attributes(OnnxScope *scope, const OwMessage *message, int field,
                                OwError **error)
{
    if (message->fields[field].count > ONNX_MAX_ATTRIBUTES) {
        g_set_error(error, OW_ERROR, OW_ERROR_LIMIT, "byte %zu: %s has more than %d attributes",
                    ow_reader_offset(&message->body), message->schema->name, ONNX_MAX_ATTRIBUTES);
        return NULL;
    }
    g_autoptr(GArray) attributes = g_array_new(false, false, sizeof(OnnxAttribute));
    g_array_set_clear_func(attributes, clear_attribute);
    for (OwRepeated each = ow_message_repeated(message, field); ow_repeated_next(&each);)
        if (!list_attribute(scope, each.bytes, attributes, error))
            return NULL;
    return g_steal_pointer(&attributes);
}

/* The field that holds the value, which is left out if that is 0 or empty; 0 for other kinds. */
static int find_value_field(const OwMessage *message)
{
    const uint64_t type = message->fields[ATTRIBUTE_TYPE].number;
    for (int field = ATTRIBUTE_FLOAT; field <= ATTRIBUTE_STRINGS; field++)
        if (type ? type == (uint64_t)ATTRIBUTE_TYPE_OF(field) : message->fields[field].count > 0)
            return field;
    return 0;
}

static bool is_all_text(const OwMessage *message, int field)
{
    for (OwRepeated each = ow_message_repeated(message, field); ow_repeated_next(&each);)
        if (!ow_reader_is_text(&each.bytes))
            return false;
    return true;
}

static bool set_ints(OwAttrs *attrs, const char *name, const OwMessage *message, OwError **error)
{
    OwRepeated each = ow_message_repeated(message, ATTRIBUTE_INTS);
    g_autofree int64_t *numbers = ow_try_alloc(each.left, sizeof *numbers, error);
    if (!numbers)
        return false;
    size_t count = 0;
    while (ow_repeated_next(&each))
        numbers[count++] = (int64_t)each.number;
    ow_attrs_set_ints(attrs, name, numbers, count);
    return true;
}

static bool set_floats(OwAttrs *attrs, const char *name, const OwMessage *message, OwError **error)
{
    OwRepeated each = ow_message_repeated(message, ATTRIBUTE_FLOATS);
    g_autofree double *numbers = ow_try_alloc(each.left, sizeof *numbers, error);
    if (!numbers)
        return false;
    size_t count = 0;
    while (ow_repeated_next(&each))
        numbers[count++] = (double)ow_float_from_bits(each.number);
    ow_attrs_set_floats(attrs, name, numbers, count);
    return true;
}

bool ow_onnx_set_strings(OwAttrs *attrs, const char *name, const OwMessage *message, int field,
                         OwError **error)
{
    if (message->fields[field].count > ONNX_MAX_STRINGS)
        return ow_fail(error, OW_ERROR_LIMIT, "byte %zu: %s has more than %d strings",
                       ow_reader_offset(&message->body), message->schema->name, ONNX_MAX_STRINGS);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    for (OwRepeated each = ow_message_repeated(message, field); ow_repeated_next(&each);) {
        char *text = ow_reader_to_text(&each.bytes, "a string", error);
        if (!text)
            return false;
        g_ptr_array_add(texts, text);
    }
    ow_attrs_set_strings(attrs, name, (const char *const *)texts->pdata, texts->len);
    return true;
}

static bool set_string(OwAttrs *attrs, const char *name, const OwMessage *message, OwError **error)
{
    g_autofree char *text = ow_message_dup_text(message, ATTRIBUTE_STRING, error);
    if (text)
        ow_attrs_set_string(attrs, name, text);
    return text != NULL;
}

static bool take_tensor(OwAttrs *attrs, const char *name, OwTensor *tensor)
{
    if (!tensor)
        return false;
    ow_attrs_set_tensor(attrs, name, tensor);
    ow_tensor_unref(tensor);
    return true;
}

static bool set_raw(OwAttrs *attrs, const OnnxAttribute *attribute, OwError **error)
{
    g_autofree char *name = g_strconcat(ONNX_ATTR_RAW, attribute->name, NULL);
    g_autoptr(GBytes) bytes =
        ow_reader_to_bytes(&attribute->body, attribute->scope->reader->source->bytes);
    return take_tensor(attrs, name, ow_onnx_tensor_of_bytes(bytes, error));
}

static bool read_attr(const OnnxAttribute *attribute, OwAttrs *attrs, GPtrArray *graphs,
                      OwError **error)
{
    OwMessage message;
    if (!ow_message_open(&message, &ow_onnx_attribute_schema, attribute->body, error))
        return false;
    const char *name = attribute->name;
    const int field = find_value_field(&message);
    const OwField *value = &message.fields[field];
    switch (field) {
    case ATTRIBUTE_INT:
        ow_attrs_set_int(attrs, name, (int64_t)value->number);
        return true;
    case ATTRIBUTE_FLOAT:
        ow_attrs_set_float(attrs, name, (double)ow_float_from_bits(value->number));
        return true;
    case ATTRIBUTE_INTS:
        return set_ints(attrs, name, &message, error);
    case ATTRIBUTE_FLOATS:
        return set_floats(attrs, name, &message, error);
    case ATTRIBUTE_GRAPH:
        g_ptr_array_add(graphs, attribute->name);
        return true;
    case ATTRIBUTE_STRING:
        if (is_all_text(&message, field))
            return set_string(attrs, name, &message, error);
        break;
    case ATTRIBUTE_STRINGS:
        if (is_all_text(&message, field))
            return ow_onnx_set_strings(attrs, name, &message, field, error);
        break;
    case ATTRIBUTE_TENSOR:
        if (ow_onnx_is_plain_tensor(value->bytes))
            return take_tensor(
                attrs, name,
                ow_onnx_read_tensor(attribute->scope->reader, value->bytes, false, error));
        break;
    default:
        break;
    }
    return set_raw(attrs, attribute, error);
}

bool ow_onnx_read_attrs(const OnnxNode *node, OwAttrs *attrs, OwError **error)
{
    g_autoptr(GPtrArray) graphs = g_ptr_array_new();
    for (size_t i = 0; i < node->attributes->len; i++) {
        const OnnxAttribute *attribute = &g_array_index(node->attributes, OnnxAttribute, i);
        if (!read_attr(attribute, attrs, graphs, error)) {
            g_prefix_error(error, "attribute '%s': ", attribute->name);
            return false;
        }
    }
    if (graphs->len > 0)
        ow_attrs_set_strings(attrs, ONNX_ATTR_GRAPHS, (const char *const *)graphs->pdata,
                             graphs->len);
    return true;
}
