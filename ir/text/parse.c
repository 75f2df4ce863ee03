/* Parses the graphs of the text form, with one function for each production. */
#include "ir/claims.h"
#include "ir/text/scan.h"

#include <inttypes.h>

/* Of calls within calls and of nested graphs, together. */
enum { MAX_DEPTH = 2 * OW_MAX_NESTING };

/* A value where it is defined. */
typedef struct Target {
    const char *place;
    char *name; /* NULL if it has none. */
    char *key;  /* What tells it from others of that name; NULL for `_`. */
    bool typed;
    OwType type;
    OwValue *value;
} Target;

typedef struct Parser {
    OwScanner scan;
    OwModel *model;
    OwGraph *graph;
    GHashTable *visible; /* From a key to its OwValue. */
    GPtrArray *keys;     /* Owns those, in order of definition. */
    GArray *claims;      /* Of Target: types to compare with the inferred ones. */
    int depth;
} Parser;

static void target_clear(Target *target)
{
    g_free(target->name);
    g_free(target->key);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Target, target_clear)

static bool fail_at(const Parser *p, const char *place)
{
    ow_scan_locate(&p->scan, place);
    return false;
}

/* reference: name ["%" count] | "%" count */
static bool parse_reference(Parser *p, Target *target)
{
    OwScanner *s = &p->scan;
    int64_t number = -1;
    target->place = s->at;
    if (ow_scan_peek(s) != '%' && !(target->name = ow_scan_name(s, "the name of a value")))
        return false;
    if (ow_scan_take(s, '%') && !ow_scan_count(s, "a number", &number))
        return false;
    target->key = g_strdup_printf("%" PRId64 "%s%s", number, target->name ? ":" : "",
                                  target->name ? target->name : "");
    return true;
}

/* target: ("_" | reference) [":" type] */
static bool parse_target(Parser *p, Target *target)
{
    target->place = p->scan.at;
    if (!ow_scan_take_word(&p->scan, "_") && !parse_reference(p, target))
        return false;
    target->typed = ow_scan_take(&p->scan, ':');
    return !target->typed || ow_scan_type(&p->scan, &target->type);
}

static char *spell(const Target *target)
{
    return target->name ? g_strdup(target->name) : g_strconcat("%", target->key, NULL);
}

static bool define(Parser *p, Target *target, OwValue *value)
{
    ow_value_set_name(value, target->name);
    if (!target->key)
        return true;
    if (g_hash_table_contains(p->visible, target->key)) {
        g_autofree char *name = spell(target);
        return ow_scan_fail(&p->scan, target->place, "'%s' is already defined; use another name",
                            name);
    }
    g_hash_table_insert(p->visible, target->key, value);
    g_ptr_array_add(p->keys, g_steal_pointer(&target->key));
    return true;
}

static OwNode *parse_call(Parser *p, const GArray *targets);

static OwValue *parse_constant(Parser *p)
{
    if (!ow_check_value_claim(p->model, 1, p->scan.error)) {
        ow_scan_locate(&p->scan, p->scan.at);
        return NULL;
    }
    g_autoptr(OwTensor) tensor = ow_scan_literal(&p->scan);
    return tensor ? ow_graph_add_constant(p->graph, tensor) : NULL;
}

/* operand: literal | call | reference */
static OwValue *parse_operand(Parser *p)
{
    if (ow_scan_at_literal(&p->scan))
        return parse_constant(p);
    if (ow_scan_peek_after_name(&p->scan) == '(') {
        const OwNode *node = parse_call(p, NULL);
        return node ? node->out[0] : NULL;
    }
    g_auto(Target) reference = {0};
    if (!parse_reference(p, &reference))
        return NULL;
    OwValue *value = g_hash_table_lookup(p->visible, reference.key);
    if (!value) {
        g_autofree char *name = spell(&reference);
        (void)ow_scan_fail(&p->scan, reference.place,
                           "'%s' is not defined here; a value must come before its readers", name);
    }
    return value;
}

/* operands: "(" [item {"," item}] ")", where item: "_" | operand | attribute */
static bool parse_operands(Parser *p, GPtrArray *inputs, OwAttrs *attrs)
{
    OwScanner *s = &p->scan;
    if (!ow_scan_expect(s, '('))
        return false;
    for (size_t count = 0; ow_scan_more(s, ')', &count);) {
        if (ow_scan_peek_after_name(s) == '=') {
            if (!ow_scan_attr(s, attrs, OW_TEXT_MAX_ATTRS))
                return false;
            continue;
        }
        OwValue *input = NULL;
        if (!ow_scan_take_word(s, "_") && !(input = parse_operand(p)))
            return false;
        g_ptr_array_add(inputs, input);
    }
    return ow_scan_expect(s, ')');
}

/* label: ["@" name] */
static bool parse_label(Parser *p, const char **label)
{
    if (!ow_scan_take(&p->scan, '@'))
        return true;
    g_autofree char *name = ow_scan_name(&p->scan, "the name of the node");
    *label = ow_model_intern(p->model, name);
    return name != NULL;
}

static bool parse_graph(Parser *p, OwGraph *graph);

/* nested: {["else"] graph} */
static bool parse_nested(Parser *p, GPtrArray *graphs)
{
    OwScanner *s = &p->scan;
    while (ow_scan_take_word(s, "else") || ow_scan_peek(s) == '{' ||
           ow_token_is(ow_scan_peek_word(s), "graph")) {
        OwGraph *graph = ow_graph_new(p->graph, s->error);
        if (!graph)
            return fail_at(p, s->at);
        if (!parse_graph(p, graph))
            return false;
        g_ptr_array_add(graphs, graph);
    }
    return true;
}

static bool check_operator(const Parser *p, const char *place, const OwOp *op, size_t n_graphs)
{
    const size_t wanted = op->id == OW_OP_IF ? 2 : op->id == OW_OP_LOOP ? 1 : 0;
    if (op->id == OW_OP_RETURN || op->id == OW_OP_CONSTANT)
        return ow_scan_fail(&p->scan, place, "%s is not written as a call; write '%s'", op->name,
                            op->id == OW_OP_RETURN ? "return x" : "x = f32[2]{1, 2}");
    if (op->id != OW_OP_FOREIGN && n_graphs != wanted)
        return ow_scan_fail(&p->scan, place, "%s has %zu nested graphs, not %zu", op->name, wanted,
                            n_graphs);
    return true;
}

/* Inference takes the outermost graph node by node, so that an error has its line. A stated type
 * adds to what it finds. */
static bool type_results(Parser *p, OwNode *node, const GArray *targets)
{
    if (!p->graph->parent && !ow_node_infer(node, NULL, p->scan.error))
        return false;
    for (size_t i = 0; targets && i < targets->len; i++) {
        const Target *target = &g_array_index(targets, Target, i);
        if (target->typed && node->op->id == OW_OP_FOREIGN)
            ow_value_set_type(node->out[i], &target->type);
        else if (target->typed)
            ow_value_refine(node->out[i], &target->type);
    }
    return true;
}

/* call: name operands label nested. Without `targets` it has one result. */
static OwNode *parse_call(Parser *p, const GArray *targets)
{
    const char *place = p->scan.at, *label = NULL;
    if (++p->depth > MAX_DEPTH) {
        (void)ow_scan_fail(&p->scan, place, "calls nest more than %d deep; name some", MAX_DEPTH);
        return NULL;
    }
    g_autofree char *name = ow_scan_name(&p->scan, "an operator or a constant");
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    g_autoptr(GPtrArray) graphs = g_ptr_array_new();
    g_auto(OwAttrs) attrs = {0};
    if (!name || !parse_operands(p, inputs, &attrs) || !parse_label(p, &label) ||
        !parse_nested(p, graphs))
        return NULL;
    p->depth--;

    const OwOp *op = ow_model_get_op(p->model, name);
    if (!check_operator(p, place, op, graphs->len))
        return NULL;
    const size_t n_results = targets ? targets->len : 1;
    OwNode *node = ow_check_value_claim(p->model, n_results, p->scan.error)
                       ? ow_graph_add_node(p->graph, op, (OwValue **)inputs->pdata, inputs->len,
                                           &attrs, n_results, p->scan.error)
                       : NULL;
    if (node) {
        node->name = label;
        for (size_t i = 0; i < graphs->len; i++)
            ow_node_take_graph(node, graphs->pdata[i]);
        if (type_results(p, node, targets))
            return node;
    }
    fail_at(p, place);
    return NULL;
}

/* targets: target {"," target} | "(" [target {"," target}] ")" */
static bool parse_targets(Parser *p, GArray *targets)
{
    const bool enclosed = ow_scan_take(&p->scan, '(');
    for (size_t count = 0; ow_scan_more(&p->scan, ')', &count);) {
        g_array_set_size(targets, (guint)count);
        if (!parse_target(p, &g_array_index(targets, Target, count - 1)))
            return false;
    }
    return !enclosed || ow_scan_expect(&p->scan, ')');
}

/* statement: targets "=" (call | literal label) */
static bool parse_statement(Parser *p)
{
    g_autoptr(GArray) targets = g_array_new(false, true, sizeof(Target));
    g_array_set_clear_func(targets, (GDestroyNotify)target_clear);
    if (!parse_targets(p, targets) || !ow_scan_expect(&p->scan, '='))
        return false;
    OwNode *node = NULL;
    if (targets->len == 1 && ow_scan_at_literal(&p->scan)) {
        const OwValue *constant = parse_constant(p);
        if (constant && parse_label(p, &constant->producer->name))
            node = constant->producer;
    } else {
        node = parse_call(p, targets);
    }
    for (size_t i = 0; node && i < targets->len; i++) {
        Target *target = &g_array_index(targets, Target, i);
        if (!define(p, target, node->out[i]))
            return false;
        if (target->typed) {
            const Target claim = {
                .place = target->place, .type = target->type, .value = node->out[i]};
            g_array_append_val(p->claims, claim);
        }
    }
    return node != NULL;
}

/* argument: target ["=" literal] */
static bool parse_argument(Parser *p)
{
    g_auto(Target) target = {0};
    if (!parse_target(p, &target))
        return false;
    if (!p->graph->parent && !target.name)
        return ow_scan_fail(&p->scan, target.place, "an input of the model needs a name");
    OwValue *value = ow_graph_add_argument(p->graph, NULL, target.typed ? &target.type : NULL);
    if (!define(p, &target, value))
        return false;
    if (p->graph->parent || !ow_scan_take(&p->scan, '='))
        return true;
    value->fallback = ow_scan_literal(&p->scan);
    if (value->fallback && !ow_types_agree(&value->fallback->view.type, &value->fact.type))
        return ow_scan_fail(&p->scan, target.place, "the default of '%s' does not fit its type",
                            target.name);
    return value->fallback != NULL;
}

/* result: [name "="] operand, where only the model's results have names */
static bool parse_result(Parser *p, GPtrArray *results)
{
    OwScanner *s = &p->scan;
    g_autofree char *name = NULL;
    if (!p->graph->parent && ow_scan_peek_after_name(s) == '=' &&
        !((name = ow_scan_name(s, "the name of an output")) && ow_scan_expect(s, '=')))
        return false;
    OwValue *value = parse_operand(p);
    if (!value)
        return false;
    if (!p->graph->parent) {
        if (!name)
            name = value->name ? g_strdup(value->name) : g_strdup_printf("output%u", results->len);
        ow_model_add_output(p->model, name, value);
    }
    g_ptr_array_add(results, value);
    return true;
}

/* body: "{" {statement [";"]} "return" [result {"," result}] [";"] "}" */
static bool parse_body(Parser *p)
{
    OwScanner *s = &p->scan;
    if (!ow_scan_expect(s, '{'))
        return false;
    while (!ow_scan_take_word(s, "return")) {
        if (ow_scan_peek(s) == '}' || s->at == s->end)
            return ow_scan_unexpected(s, "'return'");
        if (!parse_statement(p))
            return false;
        ow_scan_take(s, ';');
    }
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    for (size_t count = 0; ow_scan_more(s, '}', &count);) {
        if (!parse_result(p, results))
            return false;
    }
    if (p->graph->parent)
        ow_graph_set_results(p->graph, (OwValue **)results->pdata, results->len);
    ow_scan_take(s, ';');
    return ow_scan_expect(s, '}');
}

/* graph: ["graph" "(" [argument {"," argument}] ")"] body */
static bool parse_graph(Parser *p, OwGraph *graph)
{
    OwScanner *s = &p->scan;
    const guint outer_keys = p->keys->len;
    p->graph = graph;
    if (ow_scan_take_word(s, "graph")) {
        if (!ow_scan_expect(s, '('))
            return false;
        for (size_t count = 0; ow_scan_more(s, ')', &count);) {
            if (!parse_argument(p))
                return false;
        }
        if (!ow_scan_expect(s, ')'))
            return false;
    }
    if (!parse_body(p))
        return false;
    for (guint i = outer_keys; i < p->keys->len; i++)
        g_hash_table_remove(p->visible, p->keys->pdata[i]);
    g_ptr_array_set_size(p->keys, (gint)outer_keys);
    p->graph = graph->parent;
    return true;
}

/* version: ["openwork" count] */
static bool parse_version(OwScanner *s)
{
    const char *place = s->at;
    int64_t version = OW_TEXT_VERSION;
    if (ow_scan_take_word(s, "openwork") && !ow_scan_count(s, "a version number", &version))
        return false;
    if (version == OW_TEXT_VERSION)
        return true;
    g_set_error(s->error, OW_ERROR, OW_ERROR_UNSUPPORTED,
                "this is version %" PRId64 " of the text form, and this openwork reads version %d; "
                "upgrade openwork",
                version, OW_TEXT_VERSION);
    ow_scan_locate(s, place);
    return false;
}

/* metadata: ["metadata" "(" [attribute {"," attribute}] ")"] */
static bool parse_metadata(Parser *p)
{
    OwScanner *s = &p->scan;
    if (!ow_scan_take_word(s, "metadata"))
        return true;
    if (!ow_scan_expect(s, '('))
        return false;
    for (size_t count = 0; ow_scan_more(s, ')', &count);) {
        if (!ow_scan_attr(s, &p->model->metadata, OW_TEXT_MAX_METADATA))
            return false;
    }
    return ow_scan_expect(s, ')');
}

static bool check_claim(const Parser *p, const Target *claim)
{
    const OwType *inferred = &claim->value->fact.type;
    if (ow_types_agree(&claim->type, inferred) &&
        (claim->type.format == inferred->format || inferred->dtype == OW_DTYPE_UNKNOWN))
        return true;
    g_autofree char *stated = ow_type_to_string(p->model->symbols, &claim->type);
    g_autofree char *actual = ow_type_to_string(p->model->symbols, inferred);
    return ow_scan_fail(&p->scan, claim->place, "this value is %s, not %s", actual, stated);
}

/* model: version metadata graph */
static bool parse_model(Parser *p)
{
    OwScanner *s = &p->scan;
    if (!parse_version(s) || !parse_metadata(p))
        return false;
    if (!ow_token_is(ow_scan_peek_word(s), "graph"))
        return ow_scan_unexpected(s, "'graph'");
    if (!parse_graph(p, p->model->graph))
        return false;
    if (s->at != s->end)
        return ow_scan_unexpected(s, "the end of the text");
    for (size_t i = 0; i < p->claims->len; i++) {
        if (!check_claim(p, &g_array_index(p->claims, Target, i)))
            return false;
    }
    return true;
}

OwModel *ow_model_new_from_text_full(const char *text, size_t length, OwTextStore *store,
                                     OwError **error)
{
    g_autoptr(OwModel) model = ow_model_new();
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) visible = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) claims = g_array_new(false, false, sizeof(Target));
    Parser parser = {.model = model, .visible = visible, .keys = keys, .claims = claims};
    ow_scanner_init(&parser.scan, length ? text : "", length, error);
    parser.scan.symbols = model->symbols;
    parser.scan.store = store;
    const bool parsed = parse_model(&parser);
    ow_scanner_clear(&parser.scan);
    return parsed ? g_steal_pointer(&model) : NULL;
}

OwModel *ow_model_new_from_text(const char *text, size_t length, OwError **error)
{
    return ow_model_new_from_text_full(text, length, NULL, error);
}

bool ow_looks_like_text_form(const char *text, size_t length)
{
    g_auto(OwScanner) scanner;
    ow_scanner_init(&scanner, length ? text : "", length, NULL);
    if (ow_scan_take_word(&scanner, "openwork"))
        return g_ascii_isdigit(ow_scan_peek(&scanner));
    return (ow_scan_take_word(&scanner, "graph") || ow_scan_take_word(&scanner, "metadata")) &&
           ow_scan_peek(&scanner) == '(';
}
