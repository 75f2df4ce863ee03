/* Prints the graphs of the text form. A constant goes inline, or just before its first reader. */
#include "ir/text/spell.h"

#include <string.h>

/* Argument lists longer than this take a line for each. */
enum { MAX_LINE = 100 };

typedef struct Printer {
    OwSpeller spell;
    GString *out;
    const OwModel *model;
    const char **output_names; /* By value id: that of the first output which is that value. */
    char **spellings;          /* By value id, once the value is defined. */
    GHashTable *name_counts;
    size_t n_numbered;
} Printer;

static bool has_flag(const Printer *p, OwTextFlags flag)
{
    return (p->spell.flags & flag) != 0;
}

static const char *name_of(const Printer *p, const OwValue *value)
{
    const bool is_input = !value->producer && !value->graph->parent;
    if (is_input || (value->name && !has_flag(p, OW_TEXT_NO_VALUE_NAMES)))
        return value->name ? value->name : "";
    return p->output_names[value->id];
}

static const char *label_of(const Printer *p, const OwNode *node)
{
    return has_flag(p, OW_TEXT_NO_NODE_NAMES) ? NULL : node->name;
}

static OwTensor *tensor_of(const OwNode *constant)
{
    return ow_attrs_get_tensor(&constant->attrs, "value");
}

static bool is_inline(const Printer *p, const OwValue *value)
{
    return ow_value_is_op(value, OW_OP_CONSTANT) && value->n_uses > 0 && !name_of(p, value) &&
           !label_of(p, value->producer) && ow_spell_is_small(&tensor_of(value->producer)->view);
}

static void start_line(Printer *p, int depth)
{
    g_string_append_c(p->out, '\n');
    for (int i = 0; i < depth; i++)
        g_string_append(p->out, "  ");
}

static bool is_typed(const OwType *type)
{
    return type->dtype != OW_DTYPE_UNKNOWN || type->rank != OW_RANK_UNKNOWN ||
           ow_type_is_sparse(type);
}

static void define(Printer *p, const OwValue *value)
{
    const char *name = name_of(p, value);
    GString *spelling = g_string_new(NULL);
    if (name) {
        const size_t earlier = GPOINTER_TO_SIZE(g_hash_table_lookup(p->name_counts, name));
        g_hash_table_insert(p->name_counts, (char *)name, GSIZE_TO_POINTER(earlier + 1));
        ow_spell_name(spelling, name);
        if (earlier)
            g_string_append_printf(spelling, "%%%zu", earlier);
    } else {
        g_string_append_printf(spelling, "%%%zu", p->n_numbered++);
    }
    p->spellings[value->id] = g_string_free(spelling, false);
}

static void print_target(Printer *p, const OwValue *value, bool with_type)
{
    if (!p->spellings[value->id])
        define(p, value);
    g_string_append(p->out, p->spellings[value->id]);
    if (with_type && is_typed(&value->fact.type)) {
        g_string_append(p->out, ": ");
        ow_spell_type(&p->spell, &value->fact.type);
    }
}

static void print_operand(Printer *p, const OwValue *value)
{
    if (!value)
        g_string_append_c(p->out, '_');
    else if (is_inline(p, value))
        ow_spell_literal(&p->spell, tensor_of(value->producer), NULL);
    else
        print_target(p, value, false);
}

static void print_label(Printer *p, const OwNode *node)
{
    if (label_of(p, node)) {
        g_string_append(p->out, " @");
        ow_spell_name(p->out, node->name);
    }
}

static void print_constant(Printer *p, const OwValue *value)
{
    start_line(p, 1);
    print_target(p, value, false);
    g_string_append(p->out, " = ");
    ow_spell_literal(&p->spell, tensor_of(value->producer), name_of(p, value));
    print_label(p, value->producer);
}

/* Those that the node or its nested graphs read, and that are still to be printed. */
static void print_constants_for(Printer *p, const OwNode *node)
{
    for (size_t i = 0; i < node->n_in; i++) {
        const OwValue *input = node->in[i];
        if (ow_value_is_op(input, OW_OP_CONSTANT) && !p->spellings[input->id] &&
            !is_inline(p, input))
            print_constant(p, input);
    }
    for (size_t g = 0; g < node->n_graphs; g++) {
        for (const OwNode *inner = node->graphs[g]->first; inner; inner = inner->next)
            print_constants_for(p, inner);
        print_constants_for(p, node->graphs[g]->results);
    }
}

static void print_attr(Printer *p, const OwNode *node, const OwAttr *attr)
{
    const bool is_dtype = node->op->id != OW_OP_FOREIGN && attr->kind == OW_ATTR_INT &&
                          (strcmp(attr->name, "to") == 0 || g_str_has_suffix(attr->name, "dtype"));
    if (is_dtype && attr->ints[0] > 0 && attr->ints[0] <= OW_BF16 &&
        ow_dtype_size((OwDtype)attr->ints[0]))
        g_string_append_printf(p->out, "%s=%s", attr->name, ow_dtype_name((OwDtype)attr->ints[0]));
    else
        ow_spell_attr(&p->spell, attr);
}

static void print_operands(Printer *p, const OwNode *node)
{
    const char *separator = "";
    g_string_append_c(p->out, '(');
    for (size_t i = 0; i < node->n_in; i++, separator = ", ") {
        g_string_append(p->out, separator);
        print_operand(p, node->in[i]);
    }
    for (size_t i = 0; i < node->attrs.count; i++) {
        /* Whoever reads the text may lack the declaration that has a foreign operator's defaults.
         */
        const OwAttr *attr = &node->attrs.items[i];
        if (node->op->id != OW_OP_FOREIGN && ow_op_attr_is_default(node->op, attr))
            continue;
        g_string_append(p->out, separator);
        print_attr(p, node, attr);
        separator = ", ";
    }
    g_string_append_c(p->out, ')');
}

static void print_graph(Printer *p, const OwGraph *graph, int depth);

static void print_node(Printer *p, const OwNode *node, int depth)
{
    const bool with_types = node->op->id == OW_OP_FOREIGN || has_flag(p, OW_TEXT_TYPES);
    start_line(p, depth);
    g_string_append(p->out, node->n_out == 1 ? "" : "(");
    for (size_t i = 0; i < node->n_out; i++) {
        g_string_append(p->out, i > 0 ? ", " : "");
        print_target(p, node->out[i], with_types);
    }
    g_string_append(p->out, node->n_out == 1 ? " = " : ") = ");
    ow_spell_name(p->out, node->op->name);
    print_operands(p, node);
    print_label(p, node);
    for (size_t g = 0; g < node->n_graphs; g++) {
        g_string_append(p->out, g > 0 && node->op->id == OW_OP_IF ? " else " : " ");
        print_graph(p, node->graphs[g], depth);
    }
}

static void print_results(Printer *p, const OwGraph *graph, int depth)
{
    start_line(p, depth);
    g_string_append(p->out, "return");
    for (size_t i = 0; i < graph->results->n_in; i++) {
        const OwValue *value = graph->results->in[i];
        const char *output = graph->parent ? NULL : p->model->output_names->pdata[i];
        g_string_append(p->out, i > 0 ? ", " : " ");
        if (output && g_strcmp0(output, name_of(p, value)) != 0) {
            ow_spell_name(p->out, output);
            g_string_append(p->out, " = ");
        }
        print_operand(p, value);
    }
}

/* Those of a loop's body are inferred. */
static bool declares_arguments(const OwGraph *graph)
{
    return !graph->owner || graph->owner->op->id == OW_OP_FOREIGN;
}

static void print_arguments(Printer *p, const OwGraph *graph, int depth, bool one_per_line)
{
    for (size_t i = 0; i < graph->arguments->len; i++) {
        const OwValue *argument = graph->arguments->pdata[i];
        if (i > 0)
            g_string_append(p->out, one_per_line ? "," : ", ");
        if (one_per_line)
            start_line(p, depth + 2);
        print_target(p, argument, declares_arguments(graph) || has_flag(p, OW_TEXT_TYPES));
        if (argument->fallback) {
            g_string_append(p->out, " = ");
            ow_spell_literal(&p->spell, argument->fallback, argument->name);
        }
    }
}

static void print_graph(Printer *p, const OwGraph *graph, int depth)
{
    if (!graph->parent || graph->arguments->len > 0) {
        g_string_append(p->out, "graph(");
        const size_t start = p->out->len;
        print_arguments(p, graph, depth, false);
        if (p->out->len - start > MAX_LINE) {
            g_string_truncate(p->out, start);
            print_arguments(p, graph, depth, true);
        }
        g_string_append(p->out, ") ");
    }
    g_string_append_c(p->out, '{');
    for (const OwNode *node = graph->first; node; node = node->next) {
        if (node->op->id != OW_OP_CONSTANT) {
            if (!graph->parent)
                print_constants_for(p, node);
            print_node(p, node, depth + 1);
        } else if (node->out[0]->n_uses == 0) {
            print_constant(p, node->out[0]);
        }
    }
    if (!graph->parent)
        print_constants_for(p, graph->results);
    print_results(p, graph, depth + 1);
    start_line(p, depth);
    g_string_append_c(p->out, '}');
}

/* In the types that inference cannot bring back. */
static void count_sizes(Printer *p, const OwGraph *graph)
{
    for (size_t i = 0; declares_arguments(graph) && i < graph->arguments->len; i++)
        ow_spell_count_sizes(&p->spell, &((const OwValue *)graph->arguments->pdata[i])->fact.type);
    for (const OwNode *node = graph->first; node; node = node->next) {
        for (size_t i = 0; node->op->id == OW_OP_FOREIGN && i < node->n_out; i++)
            ow_spell_count_sizes(&p->spell, &node->out[i]->fact.type);
        for (size_t g = 0; g < node->n_graphs; g++)
            count_sizes(p, node->graphs[g]);
    }
}

static void print_header(Printer *p)
{
    const OwAttrs *metadata = &p->model->metadata;
    if (has_flag(p, OW_TEXT_VERSIONED))
        g_string_append_printf(p->out, "openwork %d\n", OW_TEXT_VERSION);
    if (metadata->count == 0 || has_flag(p, OW_TEXT_NO_NODE_NAMES))
        return;
    for (size_t i = 0; i < metadata->count; i++) {
        g_string_append(p->out, i > 0 ? ",\n    " : "metadata(");
        ow_spell_attr(&p->spell, &metadata->items[i]);
    }
    g_string_append(p->out, ")\n");
}

char *ow_model_to_text_full(const OwModel *model, unsigned flags, OwTextStore *store)
{
    GString *out = g_string_new(NULL);
    g_autofree const char **output_names = g_new0(const char *, model->n_values + 1);
    g_autofree char **spellings = g_new0(char *, model->n_values + 1);
    g_autoptr(GHashTable) name_counts = g_hash_table_new(g_str_hash, g_str_equal);
    Printer printer = {
        .spell = {.out = out, .flags = flags, .store = store, .symbols = model->symbols},
        .out = out,
        .model = model,
        .output_names = output_names,
        .spellings = spellings,
        .name_counts = name_counts,
    };
    for (size_t i = model->output_names->len; i-- > 0;)
        output_names[model->graph->results->in[i]->id] = model->output_names->pdata[i];
    count_sizes(&printer, model->graph);
    print_header(&printer);
    print_graph(&printer, model->graph, 0);
    g_string_append_c(out, '\n');

    for (size_t i = 0; i < model->n_values; i++)
        g_free(spellings[i]);
    ow_speller_clear(&printer.spell);
    return g_string_free(out, false);
}

char *ow_model_to_text(const OwModel *model)
{
    return ow_model_to_text_full(model, 0, NULL);
}
