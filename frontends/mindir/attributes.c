/* Tensors and attributes. An attribute is any Python value, and a Constant's one is its item. */
#include "frontends/mindir/reader.h"

#include <string.h>

/* clang-format off */
enum { TENSOR_DIMS = 1, TENSOR_TYPE = 2, TENSOR_NAME = 7, TENSOR_RAW = 9, TENSOR_EXTERNAL = 12,
       TENSOR_COMPRESSION = 16 };
enum { ATTR_NAME = 1, ATTR_FLOAT = 2, ATTR_INT = 3, ATTR_DOUBLE = 4, ATTR_STRING = 5, ATTR_TENSOR = 6,
       ATTR_FLOATS = 8, ATTR_DOUBLES = 9, ATTR_INTS = 10, ATTR_STRINGS = 11, ATTR_TENSORS = 12,
       ATTR_FORM = 15, ATTR_TYPE = 16, ATTR_VALUES = 17 };
enum { TYPE_TUPLE = 20, TYPE_LIST = 21 };

static const OwSchema tensor_schema = {"a tensor", {
    [TENSOR_DIMS] = OW_FIELD_VARINT, [TENSOR_TYPE] = OW_FIELD_VARINT, [TENSOR_NAME] = OW_FIELD_BYTES,
    [TENSOR_RAW] = OW_FIELD_BYTES, [TENSOR_EXTERNAL] = OW_FIELD_BYTES,
    [TENSOR_COMPRESSION] = OW_FIELD_VARINT}};
static const OwSchema attribute_schema = {"an attribute", {
    [ATTR_NAME] = OW_FIELD_BYTES, [ATTR_FLOAT] = OW_FIELD_FIXED32, [ATTR_INT] = OW_FIELD_VARINT,
    [ATTR_DOUBLE] = OW_FIELD_FIXED64, [ATTR_STRING] = OW_FIELD_BYTES, [ATTR_TENSOR] = OW_FIELD_BYTES,
    [ATTR_FLOATS] = OW_FIELD_FIXED32, [ATTR_DOUBLES] = OW_FIELD_FIXED64, [ATTR_INTS] = OW_FIELD_VARINT,
    [ATTR_STRINGS] = OW_FIELD_BYTES, [ATTR_TENSORS] = OW_FIELD_BYTES, [ATTR_FORM] = OW_FIELD_BYTES,
    [ATTR_TYPE] = OW_FIELD_VARINT, [ATTR_VALUES] = OW_FIELD_BYTES}};

/* MindSpore's own numbers for element types, in which newer files pass them. */
static const int64_t type_ids[] = {
    [OW_BOOL] = 30, [OW_I8] = 32, [OW_I16] = 33, [OW_I32] = 34, [OW_I64] = 35, [OW_U8] = 37,
    [OW_U16] = 38, [OW_U32] = 39, [OW_U64] = 40, [OW_F16] = 42, [OW_F32] = 43, [OW_F64] = 44,
    [OW_BF16] = 45};
/* clang-format on */

static OwDtype dtype_of(uint64_t code)
{
    return code <= OW_BF16 && ow_dtype_size((OwDtype)code) > 0 ? (OwDtype)code : OW_DTYPE_UNKNOWN;
}

/* A size of -1 varies, and [-2] is any rank. */
static bool read_type(const OwMessage *tensor, OwType *type, OwError **error)
{
    const OwField *dims = &tensor->fields[TENSOR_DIMS];
    *type = (OwType){.dtype = dtype_of(tensor->fields[TENSOR_TYPE].number)};
    if (type->dtype == OW_DTYPE_UNKNOWN)
        return ow_fail(error, OW_ERROR_UNSUPPORTED,
                       "the element type %" G_GUINT64_FORMAT " is not one that openwork has",
                       tensor->fields[TENSOR_TYPE].number);
    if (dims->count > OW_MAX_RANK)
        return ow_fail(error, OW_ERROR_LIMIT, "a tensor has more than %d axes", OW_MAX_RANK);
    for (OwRepeated size = ow_message_repeated(tensor, TENSOR_DIMS); ow_repeated_next(&size);)
        type->dims[type->rank++] = size.number > INT64_MAX ? OW_DIM_UNKNOWN : (OwDim)size.number;
    if (dims->count == 1 && (int64_t)dims->number == -2)
        type->rank = OW_RANK_UNKNOWN;
    return true;
}

bool ow_ms_read_type(OwReader tensor, OwType *type, OwError **error)
{
    OwMessage message;
    return ow_message_open(&message, &tensor_schema, tensor, error) &&
           read_type(&message, type, error);
}

static const MsItem *read_contents(MsReader *reader, const OwMessage *message, const char *name,
                                   OwError **error)
{
    OwType type;
    if (message->fields[TENSOR_EXTERNAL].count > 0 ||
        message->fields[TENSOR_COMPRESSION].number != 0)
        return ow_ms_fail(error, OW_ERROR_UNSUPPORTED,
                          "it is compressed or lies in another file, and openwork reads neither");
    if (!read_type(message, &type, error))
        return NULL;
    const OwField *raw = &message->fields[TENSOR_RAW];
    g_autoptr(GBytes) bytes =
        raw->count > 0 ? ow_reader_to_bytes(&raw->bytes, reader->file) : g_bytes_new(NULL, 0);
    MsItem *item = ow_ms_item(reader, MS_CONSTANT);
    item->text = *name ? name : NULL;
    item->tensor = ow_tensor_new_from_bytes(&type, bytes, error);
    g_ptr_array_add(reader->tensors, item->tensor);
    return item->tensor ? item : NULL;
}

const MsItem *ow_ms_read_tensor(MsReader *reader, OwReader body, const char **name, OwError **error)
{
    OwMessage message;
    const char *own = ow_message_open(&message, &tensor_schema, body, error)
                          ? ow_ms_text(reader, message.fields[TENSOR_NAME].bytes, error)
                          : NULL;
    const MsItem *item = own ? read_contents(reader, &message, name ? own : "", error) : NULL;
    if (own && !item)
        g_prefix_error(error, "the tensor '%s' at byte %zu: ", own, ow_reader_offset(&body));
    if (name)
        *name = own;
    return item;
}

static bool form_has(const OwMessage *attribute, const char *word)
{
    const OwReader *form = &attribute->fields[ATTR_FORM].bytes;
    return form->left > 0 && memmem(form->at, form->left, word, strlen(word));
}

/* A tensor without contents stands for its element type. */
static const MsItem *read_tensor_or_type(MsReader *reader, OwReader body, OwError **error)
{
    OwMessage message;
    OwType type;
    if (!ow_message_open(&message, &tensor_schema, body, error))
        return NULL;
    if (message.fields[TENSOR_RAW].count > 0 || message.fields[TENSOR_EXTERNAL].count > 0 ||
        message.fields[TENSOR_DIMS].count > 0)
        return ow_ms_read_tensor(reader, body, NULL, error);
    if (!read_type(&message, &type, NULL))
        return ow_ms_item(reader, MS_NOTHING);
    MsItem *item = ow_ms_item(reader, MS_NUMBER);
    item->dtype = OW_I64;
    item->integer = type_ids[type.dtype];
    return item;
}

static const MsItem *read_item(MsReader *reader, OwReader body, int depth, OwError **error);

static const MsItem *read_element(MsReader *reader, const OwMessage *attribute,
                                  const OwRepeated *at, int depth, OwError **error)
{
    if (at->field == ATTR_VALUES)
        return read_item(reader, at->bytes, depth + 1, error);
    if (at->field == ATTR_TENSOR || at->field == ATTR_TENSORS)
        return read_tensor_or_type(reader, at->bytes, error);
    MsItem *item = ow_ms_item(reader, at->kind == OW_FIELD_BYTES ? MS_STRING : MS_NUMBER);
    if (at->kind == OW_FIELD_BYTES)
        return (item->text = ow_ms_text(reader, at->bytes, error)) ? item : NULL;
    item->integer = (int64_t)at->number;
    if (at->kind == OW_FIELD_FIXED32)
        item->number = (double)ow_float_from_bits(at->number);
    else
        memcpy(&item->number, &at->number, sizeof item->number);
    const bool truth = attribute->fields[ATTR_TYPE].number == OW_BOOL;
    item->dtype = at->kind == OW_FIELD_FIXED32   ? OW_F32
                  : at->kind == OW_FIELD_FIXED64 ? OW_F64
                  : truth                        ? OW_BOOL
                                                 : OW_I64;
    return item;
}

/* The new encoding nests tuples through `values`, and the old one marks a flat list in its form. */
static const MsItem *read_value(MsReader *reader, const OwMessage *attribute, int depth,
                                OwError **error)
{
    static const int fields[] = {ATTR_VALUES,  ATTR_INT,    ATTR_INTS,    ATTR_FLOAT,
                                 ATTR_FLOATS,  ATTR_DOUBLE, ATTR_DOUBLES, ATTR_STRING,
                                 ATTR_STRINGS, ATTR_TENSOR, ATTR_TENSORS};
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(fields) && items->len == 0; i++) {
        for (OwRepeated at = ow_message_repeated(attribute, fields[i]); ow_repeated_next(&at);) {
            const MsItem *item = ow_ms_spend(reader, 1, error)
                                     ? read_element(reader, attribute, &at, depth, error)
                                     : NULL;
            if (!item)
                return NULL;
            g_ptr_array_add(items, (MsItem *)item);
        }
    }
    const uint64_t type = attribute->fields[ATTR_TYPE].number;
    if (type == TYPE_TUPLE || type == TYPE_LIST || items->len > 1 ||
        form_has(attribute, "Tuple[") || form_has(attribute, "List["))
        return ow_ms_compound(reader, MS_TUPLE, (const MsItem **)items->pdata, items->len, error);
    return items->len == 1 ? items->pdata[0] : ow_ms_item(reader, MS_NOTHING);
}

static const MsItem *read_item(MsReader *reader, OwReader body, int depth, OwError **error)
{
    OwMessage attribute;
    if (depth > OW_MAX_NESTING)
        return ow_ms_fail(error, OW_ERROR_LIMIT, "tuples are nested more than %d deep",
                          OW_MAX_NESTING);
    return ow_message_open(&attribute, &attribute_schema, body, error)
               ? read_value(reader, &attribute, depth, error)
               : NULL;
}

const MsItem *ow_ms_read_constant(MsReader *reader, const MsNode *node, OwError **error)
{
    OwMessage message;
    if (!ow_message_open(&message, &ow_ms_node_schema, node->body, error))
        return NULL;
    OwRepeated first = ow_message_repeated(&message, NODE_ATTRIBUTE);
    return ow_repeated_next(&first) ? read_item(reader, first.bytes, 0, error)
                                    : ow_ms_item(reader, MS_NOTHING);
}

static void flatten(const MsItem *item, GArray *ints, GArray *floats)
{
    for (size_t i = 0; i < item->count; i++)
        flatten(item->items[i], ints, floats);
    if (item->kind != MS_NUMBER)
        return;
    const double number = ow_dtype_is_float(item->dtype) ? item->number : (double)item->integer;
    g_array_append_val(floats, number);
    if (!ow_dtype_is_float(item->dtype))
        g_array_append_val(ints, item->integer);
}

/* Nested tuples, such as Pad's, become one list. Strings come in either case. */
static void set_attr(OwAttrs *attrs, const char *name, const MsItem *item)
{
    g_autoptr(GArray) ints = g_array_new(FALSE, FALSE, sizeof(int64_t)),
                      floats = g_array_new(FALSE, FALSE, sizeof(double));
    g_autofree char *lower = item->kind == MS_STRING ? g_ascii_strdown(item->text, -1) : NULL;
    flatten(item, ints, floats);
    const bool whole = ints->len == floats->len;
    if (lower)
        ow_attrs_set_string(attrs, name, lower);
    else if (item->kind == MS_CONSTANT)
        ow_attrs_set_tensor(attrs, name, item->tensor);
    else if (item->kind == MS_NUMBER && whole)
        ow_attrs_set_int(attrs, name, item->integer);
    else if (item->kind == MS_NUMBER)
        ow_attrs_set_float(attrs, name, item->number);
    else if (item->kind == MS_TUPLE && whole)
        ow_attrs_set_ints(attrs, name, (const int64_t *)ints->data, ints->len);
    else if (item->kind == MS_TUPLE)
        ow_attrs_set_floats(attrs, name, (const double *)floats->data, floats->len);
}

/* The new encoding calls it "shape", and the old one gives it no name but that form. */
static bool is_result_type(const OwMessage *attribute)
{
    return form_has(attribute, "shape:") ||
           ow_reader_equals(&attribute->fields[ATTR_NAME].bytes, "shape");
}

bool ow_ms_read_attrs(MsReader *reader, const OwMessage *owner, int field, OwAttrs *attrs,
                      OwError **error)
{
    enum { MAX_ATTRIBUTES = 1000 };
    if (owner->fields[field].count > MAX_ATTRIBUTES)
        return ow_fail(error, OW_ERROR_LIMIT, "it has over %d attributes", MAX_ATTRIBUTES);
    for (OwRepeated at = ow_message_repeated(owner, field); ow_repeated_next(&at);) {
        OwMessage attribute;
        if (!ow_message_open(&attribute, &attribute_schema, at.bytes, error))
            return false;
        g_autofree char *name = ow_message_dup_text(&attribute, ATTR_NAME, error);
        if (!name)
            return false;
        if (!*name || g_str_has_suffix(name, "put_names") ||
            (field == NODE_ATTRIBUTE && is_result_type(&attribute)))
            continue;
        const MsItem *item = read_value(reader, &attribute, 0, error);
        if (!item)
            return false;
        set_attr(attrs, name, item);
    }
    return true;
}

bool ow_ms_count_results(const OwMessage *node, size_t *count, OwError **error)
{
    *count = 0;
    for (OwRepeated at = ow_message_repeated(node, NODE_ATTRIBUTE); ow_repeated_next(&at);) {
        OwMessage attribute;
        if (!ow_message_open(&attribute, &attribute_schema, at.bytes, error))
            return false;
        const uint64_t type = attribute.fields[ATTR_TYPE].number;
        if (is_result_type(&attribute) && (type == TYPE_TUPLE || type == TYPE_LIST))
            *count = attribute.fields[ATTR_VALUES].count;
        else if (is_result_type(&attribute) && form_has(&attribute, "Tuple["))
            *count = attribute.fields[ATTR_TENSORS].count;
    }
    return true;
}
