/* Choosing the names that people know a model's parts by. */
#include "api/labels.h"

#include <string.h>

static bool is_given(const char *name)
{
    return name && *name;
}

const char *ow_node_get_label(const OwNode *node)
{
    if (is_given(node->name))
        return node->name;
    return node->n_out && is_given(node->out[0]->name) ? node->out[0]->name : node->op->name;
}

const char *ow_value_get_label(const OwValue *value)
{
    while (!is_given(value->name) && value->producer && value->producer->n_in &&
           value->producer->in[0] && ow_type_is_sparse(&value->producer->in[0]->fact.type))
        value = value->producer->in[0];
    if (is_given(value->name))
        return value->name;
    return value->producer ? ow_node_get_label(value->producer) : "argument";
}

bool ow_value_is_weight(const OwValue *value)
{
    if (!ow_value_is_op(value, OW_OP_CONSTANT))
        return false;
    const OwType *type = &value->fact.type;
    int long_axes = 0;
    for (int axis = 0; axis < type->rank; axis++)
        long_axes += type->dims[axis] > 1;
    return long_axes >= 2 || ow_type_is_sparse(type);
}

static bool hands_on_weight(const OwOp *op)
{
    return (op->traits & (OW_TRAIT_VIEW | OW_TRAIT_EXPANDS)) || op->id == OW_OP_CAST ||
           op->id == OW_OP_TRANSPOSE || op->id == OW_OP_SPARSE_TRANSPOSE;
}

const OwValue *ow_value_find_weight(const OwValue *value)
{
    while (value && value->producer && value->producer->n_in &&
           hands_on_weight(value->producer->op))
        value = value->producer->in[0];
    return ow_value_is_op(value, OW_OP_CONSTANT) ? value : NULL;
}

OwNode *ow_value_get_first_reader(const OwValue *value)
{
    OwNode *first = NULL;
    for (const OwUse *use = value->uses; use; use = use->next) {
        const bool returns = use->node->op->id == OW_OP_RETURN;
        if (!first || (!returns && (first->op->id == OW_OP_RETURN || use->node->id < first->id)))
            first = use->node;
    }
    return first;
}

/* val_47, onnx::MatMul_1234 or 812, with any suffix that a quantiser adds. */
static bool is_made_up(const char *name)
{
    return !is_given(name) || g_str_has_prefix(name, "onnx::") ||
           (g_str_has_prefix(name, "val_") && g_ascii_isdigit(name[4])) ||
           !name[strspn(name, "0123456789")];
}

/* An exporter that renames a layer's weight often leaves its bias alone. */
static char *find_module_of_bias(const OwNode *product)
{
    const OwNode *add = product->n_out ? ow_value_get_first_reader(product->out[0]) : NULL;
    for (size_t i = 0; add && add->op->id == OW_OP_ADD && i < add->n_in; i++) {
        const char *name = add->in[i]->name;
        if (add->in[i]->fact.constant && name && g_str_has_suffix(name, ".bias"))
            return g_strndup(name, strlen(name) - strlen(".bias"));
    }
    return NULL;
}

char *ow_weight_make_label(const OwValue *weight)
{
    if (!is_made_up(weight->name))
        return g_strdup(weight->name);
    const OwNode *reader = ow_value_get_first_reader(weight);
    while (reader && hands_on_weight(reader->op))
        reader = ow_value_get_first_reader(reader->out[0]);
    char *module = reader ? find_module_of_bias(reader) : NULL;
    if (module)
        return module;
    return g_strdup(reader && is_given(reader->name) ? reader->name : ow_value_get_label(weight));
}

bool ow_name_matches(const char *pattern, const char *name)
{
    /* GLib's patterns read past the end of what is not UTF-8, or abort. */
    g_autofree char *wanted = g_utf8_make_valid(pattern, -1);
    g_autofree char *valid = name ? g_utf8_make_valid(name, -1) : NULL;
    for (const char *part = valid; part; part = strpbrk(part, ":/")) {
        part += part != valid || *part == ':' || *part == '/';
        if (g_pattern_match_simple(wanted, part))
            return true;
    }
    return valid && g_pattern_match_simple(wanted, valid);
}

char *ow_format_shape(const OwType *type)
{
    GString *text = g_string_new(NULL);
    for (int axis = 0; axis < type->rank; axis++)
        g_string_append_printf(text, "%s%" G_GINT64_FORMAT, axis ? "x" : "", type->dims[axis]);
    return g_string_free(text, FALSE);
}
