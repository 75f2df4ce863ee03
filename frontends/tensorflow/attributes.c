/* A node's attributes, as the import rules see them. */
#include "frontends/tensorflow/reader.h"

const OwSchema ow_tf_entry_schema = {
    "a map", {[ENTRY_KEY] = OW_FIELD_BYTES, [ENTRY_VALUE] = OW_FIELD_BYTES}};

#define VALUE_FIELDS                                                                               \
    [ATTR_STRING] = OW_FIELD_BYTES, [ATTR_INT] = OW_FIELD_VARINT, [ATTR_FLOAT] = OW_FIELD_FIXED32, \
    [ATTR_BOOL] = OW_FIELD_VARINT, [ATTR_TYPE] = OW_FIELD_VARINT, [ATTR_SHAPE] = OW_FIELD_BYTES,   \
    [ATTR_TENSOR] = OW_FIELD_BYTES

static const OwSchema value_schema = {
    "an attribute", {VALUE_FIELDS, [ATTR_LIST] = OW_FIELD_BYTES, [ATTR_FUNCTION] = OW_FIELD_BYTES}};
static const OwSchema list_schema = {"a list", {VALUE_FIELDS, [LIST_FUNCTION] = OW_FIELD_BYTES}};
static const OwSchema callee_schema = {"a call", {[CALLEE_NAME] = OW_FIELD_BYTES}};
static const OwSchema attrs_schema = {"a node", {[NODE_ATTR] = OW_FIELD_BYTES}};

/* These repeat what the inputs tell, or bear only on speed or on gradients. So does a name that
 * starts with _, and an element type whose name starts with T, but for Tout. */
static const char *const redundant[] = {
    "N",      "SrcT",   "Index",  "U",      "use_cudnn_on_gpu", "sparse_gradient",
    "grad_a", "grad_b", "grad_x", "grad_y", "a_is_sparse",      "b_is_sparse",
    NULL};

typedef struct Entries {
    OwMessage node;
    OwRepeated walk;
} Entries;

static bool open_entries(Entries *entries, const TfNode *node, OwError **error)
{
    if (!ow_message_open(&entries->node, &attrs_schema, node->definition, error))
        return false;
    entries->walk = ow_message_repeated(&entries->node, NODE_ATTR);
    return true;
}

bool ow_tf_open_attr(const TfNode *node, const char *name, OwMessage *value, OwError **error)
{
    Entries entries;
    OwMessage entry;
    OwReader found = {0};
    if (!open_entries(&entries, node, error))
        return false;
    while (ow_repeated_next(&entries.walk)) {
        if (!ow_message_open(&entry, &ow_tf_entry_schema, entries.walk.bytes, error))
            return false;
        if (ow_reader_equals(&entry.fields[ENTRY_KEY].bytes, name))
            found = entry.fields[ENTRY_VALUE].bytes;
    }
    return ow_message_open(value, &value_schema, found, error);
}

static void set_numbers(OwAttrs *attrs, const char *name, const OwMessage *value, int field)
{
    OwRepeated walk = ow_message_repeated(value, field);
    const bool is_list = value->schema == &list_schema;
    g_autofree int64_t *ints = g_new(int64_t, walk.left);
    g_autofree double *floats = g_new(double, walk.left);
    OwAttr attr = {.name = name, .ints = ints, .floats = floats};
    while (ow_repeated_next(&walk)) {
        const size_t i = is_list ? attr.count : 0;
        ints[i] = field == ATTR_TYPE ? ow_tf_dtype(walk.number) : (int64_t)walk.number;
        floats[i] = (double)ow_float_from_bits(walk.number);
        attr.count = i + 1;
    }
    attr.kind = field == ATTR_FLOAT ? (is_list ? OW_ATTR_FLOATS : OW_ATTR_FLOAT)
                                    : (is_list ? OW_ATTR_INTS : OW_ATTR_INT);
    ow_attrs_set(attrs, &attr);
}

/* A string that holds a NUL, such as a serialised message, is cut there. */
static bool set_strings(OwAttrs *attrs, const char *name, const OwMessage *value, int field,
                        OwError **error)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    for (OwRepeated walk = ow_message_repeated(value, field); ow_repeated_next(&walk);) {
        OwMessage callee;
        if (field != ATTR_STRING && !ow_message_open(&callee, &callee_schema, walk.bytes, error))
            return false;
        const OwReader text = field == ATTR_STRING ? walk.bytes : callee.fields[CALLEE_NAME].bytes;
        g_ptr_array_add(texts, g_strndup(text.left ? (const char *)text.at : "", text.left));
    }
    if (value->schema == &list_schema)
        ow_attrs_set_strings(attrs, name, (const char *const *)texts->pdata, texts->len);
    else if (texts->len > 0)
        ow_attrs_set_string(attrs, name, texts->pdata[texts->len - 1]);
    return true;
}

/* An unknown size is -1, and a shape of unknown rank is left out. */
static bool set_shape(OwAttrs *attrs, const char *name, OwReader shape, OwError **error)
{
    OwType type = {0};
    if (!ow_tf_read_shape(shape, &type, error))
        return false;
    for (int a = 0; a < type.rank; a++)
        type.dims[a] = MAX(type.dims[a], -1);
    if (type.rank != OW_RANK_UNKNOWN)
        ow_attrs_set_ints(attrs, name, type.dims, (size_t)type.rank);
    return true;
}

/* No rule expects the attribute `lacks`, so a node that works on strings, say, stays opaque. */
static void note_lacking_type(OwAttrs *attrs, uint64_t code)
{
    const char *name = ow_tf_dtype_name(code);
    if (ow_tf_dtype(code) == OW_DTYPE_UNKNOWN)
        ow_attrs_set_string(attrs, "lacks", *name ? name : "its element type");
}

/* An empty list is left out, as the default that it always is. */
static bool set_attr(TfReader *reader, OwAttrs *attrs, const char *name, const OwMessage *value,
                     OwError **error)
{
    const bool is_list = value->schema == &list_schema;
    const OwField *fields = value->fields;
    if (fields[ATTR_TYPE].count && !is_list)
        note_lacking_type(attrs, fields[ATTR_TYPE].number);
    if ((fields[ATTR_TYPE].count && name[0] == 'T' && !g_str_equal(name, "Tout")) ||
        g_strv_contains(redundant, name))
        return true;
    for (int field = ATTR_INT; field <= ATTR_TYPE; field++)
        if (fields[field].count)
            set_numbers(attrs, name, value, field);
    const int function = is_list ? LIST_FUNCTION : ATTR_FUNCTION;
    if (fields[ATTR_STRING].count || fields[function].count)
        return set_strings(attrs, name, value, fields[function].count ? function : ATTR_STRING,
                           error);
    if (fields[ATTR_SHAPE].count && !is_list)
        return set_shape(attrs, name, fields[ATTR_SHAPE].bytes, error);
    g_autoptr(OwTensor) tensor = NULL;
    if (fields[ATTR_TENSOR].count && !is_list &&
        !ow_tf_read_tensor(reader, fields[ATTR_TENSOR].bytes, &tensor, error))
        return false;
    if (tensor)
        ow_attrs_set_tensor(attrs, name, tensor);
    return true;
}

bool ow_tf_read_attrs(TfReader *reader, const TfNode *node, OwAttrs *attrs, OwError **error)
{
    enum { MAX_ATTRS = 1000 };
    Entries entries;
    OwMessage entry, value;
    if (!open_entries(&entries, node, error))
        return false;
    if (entries.walk.left > MAX_ATTRS)
        return ow_fail(error, OW_ERROR_LIMIT, "it has more than %d attributes", MAX_ATTRS);
    while (ow_repeated_next(&entries.walk)) {
        if (!ow_message_open(&entry, &ow_tf_entry_schema, entries.walk.bytes, error))
            return false;
        g_autofree char *name = ow_message_dup_text(&entry, ENTRY_KEY, error);
        if (name && name[0] == '_')
            continue;
        if (!name ||
            !ow_message_open(&value, &value_schema, entry.fields[ENTRY_VALUE].bytes, error) ||
            (value.fields[ATTR_LIST].count &&
             !ow_message_open(&value, &list_schema, value.fields[ATTR_LIST].bytes, error)) ||
            !set_attr(reader, attrs, name, &value, error))
            return false;
    }
    return true;
}

/* T is the type of the inputs, and of the result unless the operator is a test. */
static bool read_dtype(const TfNode *node, OwDtype *dtype, OwError **error)
{
    static const char *const names[] = {"dtype",   "out_type", "output_type", "DstT", "Tout",
                                        "Tparams", "T"};
    static const char *const tests[] = {"Equal", "NotEqual",  "Greater", "GreaterEqual", "Less",
                                        "IsNan", "LessEqual", "IsInf",   "IsFinite",     NULL};
    static const char *const counts[] = {"Shape", "Size",   "Rank",      "ArgMax",
                                         "Where", "ArgMin", "Bucketize", NULL};
    *dtype = g_strv_contains(tests, node->op) ? OW_BOOL : OW_DTYPE_UNKNOWN;
    const size_t n_names = G_N_ELEMENTS(names) - g_strv_contains(counts, node->op);
    for (size_t i = 0; i < n_names && *dtype == OW_DTYPE_UNKNOWN; i++) {
        OwMessage value;
        if (!ow_tf_open_attr(node, names[i], &value, error))
            return false;
        *dtype = ow_tf_dtype(value.fields[ATTR_TYPE].number);
        if (value.fields[ATTR_TYPE].count)
            break;
    }
    return true;
}

bool ow_tf_read_type(TfEdge result, OwType *type, OwError **error)
{
    const TfNode *node = result.node;
    OwMessage value, shapes;
    *type = ow_type_dense(OW_DTYPE_UNKNOWN, OW_RANK_UNKNOWN, NULL);
    if (node->n_out == 1 && !read_dtype(node, &type->dtype, error))
        return false;
    if (g_str_has_prefix(node->op, "Placeholder"))
        return ow_tf_open_attr(node, "shape", &value, error) &&
               (!value.fields[ATTR_SHAPE].count ||
                ow_tf_read_shape(value.fields[ATTR_SHAPE].bytes, type, error));
    if (!ow_tf_open_attr(node, "_output_shapes", &value, error) ||
        !ow_message_open(&shapes, &list_schema, value.fields[ATTR_LIST].bytes, error))
        return false;
    OwRepeated walk = ow_message_repeated(&shapes, ATTR_SHAPE);
    for (size_t i = 0; ow_repeated_next(&walk); i++)
        if (i == result.index)
            return ow_tf_read_shape(walk.bytes, type, error);
    return true;
}
