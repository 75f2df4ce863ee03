#include "rewrite/language/unit.h"

#include "rewrite/language/resolve.h"

#include <string.h>

enum { MAX_REPORTED = 20 };

void ow_definitions_init(OwDefinitions *definitions)
{
    *definitions = (OwDefinitions){
        .rules = g_ptr_array_new(),
        .ops = g_ptr_array_new(),
        .ops_by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .functions = g_hash_table_new(g_str_hash, g_str_equal),
        .shipped_functions = g_hash_table_new(g_str_hash, g_str_equal),
    };
}

void ow_definitions_clear(OwDefinitions *definitions)
{
    g_clear_pointer(&definitions->rules, g_ptr_array_unref);
    g_clear_pointer(&definitions->ops, g_ptr_array_unref);
    g_clear_pointer(&definitions->ops_by_name, g_hash_table_unref);
    g_clear_pointer(&definitions->functions, g_hash_table_unref);
    g_clear_pointer(&definitions->shipped_functions, g_hash_table_unref);
    ow_arena_clear(&definitions->arena);
}

void ow_definitions_add_op(OwDefinitions *definitions, const OwOp *op)
{
    g_ptr_array_add(definitions->ops, (OwOp *)op);
    g_hash_table_insert(definitions->ops_by_name, (char *)op->name, (OwOp *)op);
}

bool ow_unit_init(OwUnit *unit, const OwDefinitions *earlier, const char *file, const char *text,
                  size_t length, OwError **error)
{
    *unit = (OwUnit){.earlier = earlier};
    ow_definitions_init(&unit->own);
    unit->prototype.file = ow_arena_strdup(&unit->own.arena, file);
    return ow_rule_source_init(&unit->source, file, text, length, error);
}

void ow_unit_clear(OwUnit *unit)
{
    ow_rule_source_clear(&unit->source);
    ow_definitions_clear(&unit->own);
}

OwExpr *ow_unit_parse(OwUnit *unit, const OwItem *item, OwSyntax syntax, OwError **error)
{
    return ow_parse_rule(&unit->source, &unit->source.scratch, &item->value, syntax, error);
}

void ow_unit_set_subject(OwUnit *unit, const char *kind, const char *name)
{
    g_autofree char *subject = g_strconcat(kind, " '", name, "'", NULL);
    unit->source.subject = ow_arena_strdup(&unit->source.scratch, subject);
}

const OwOp *ow_unit_find_op(const OwUnit *unit, const char *name)
{
    const OwOp *op = ow_op_find(name);
    if (!op)
        op = g_hash_table_lookup(unit->own.ops_by_name, name);
    return op ? op : g_hash_table_lookup(unit->earlier->ops_by_name, name);
}

GHashTable *ow_unit_get_earlier_functions(const OwUnit *unit)
{
    return unit->prototype.shipped ? unit->earlier->shipped_functions : unit->earlier->functions;
}

OwDefinedFunction *ow_unit_find_function(const OwUnit *unit, const char *name)
{
    OwDefinedFunction *function = g_hash_table_lookup(unit->own.functions, name);
    return function ? function : g_hash_table_lookup(ow_unit_get_earlier_functions(unit), name);
}

const char *ow_phase_name(OwPhase phase)
{
    static const char *const names[] = {"import", "simplify", "sparsify", "target"};
    return names[phase];
}

static bool read_phase(OwUnit *unit, const OwItem *item, OwError **error)
{
    for (OwPhase phase = OW_PHASE_IMPORT; phase <= OW_PHASE_TARGET; phase++) {
        unit->prototype.phase = phase;
        if (ow_item_is_word(item, ow_phase_name(phase)))
            return true;
    }
    return ow_rule_source_fail(&unit->source, item->place, error,
                               "there is no phase '%s'; write import, simplify, sparsify or target",
                               item->value.text);
}

static bool declare_function(OwUnit *unit, const OwItem *item, OwError **error)
{
    OwDefinedFunction *defined = ow_arena_new(&unit->own.arena, OwDefinedFunction, 1);
    defined->heading = ow_unit_parse(unit, ow_item_find(item, "name"), OW_SYNTAX_HEADING, error);
    if (!defined->heading)
        return false;
    char *name = ow_arena_strdup(&unit->own.arena, defined->heading->text);
    defined->function = (OwFunction){.name = name, .n_parameters = defined->heading->n_args};
    defined->parameters = ow_arena_new(&unit->own.arena, char *, defined->heading->n_args);
    for (size_t i = 0; i < defined->heading->n_args; i++)
        defined->parameters[i] = ow_arena_strdup(&unit->own.arena, defined->heading->args[i]->text);
    ow_unit_set_subject(unit, "function", name);
    if (!g_hash_table_insert(unit->own.functions, name, defined))
        return ow_rule_source_fail(&unit->source, item->place, error,
                                   "the file defines it twice; rename one");
    defined->body = ow_unit_parse(unit, ow_item_find(item, "body"), OW_SYNTAX_BODY, error);
    return defined->body;
}

static bool define_function(OwUnit *unit, const OwItem *item, OwError **error)
{
    const OwExpr *heading =
        ow_unit_parse(unit, ow_item_find(item, "name"), OW_SYNTAX_HEADING, error);
    return heading && ow_resolve_function(unit, ow_unit_find_function(unit, heading->text), error);
}

/* Goes on after a fault, so that one run shows them all. */
static bool read_each(OwUnit *unit, const OwItem *root, const char *name,
                      bool (*read)(OwUnit *unit, const OwItem *item, OwError **error),
                      OwError **error)
{
    g_autoptr(GPtrArray) messages = g_ptr_array_new_null_terminated(0, g_free, true);
    OW_FOR_ITEMS (item, root, name) {
        g_autoptr(GError) fault = NULL;
        unit->source.subject = NULL;
        if (!read(unit, item, &fault) &&
            !g_ptr_array_find_with_equal_func(messages, fault->message, g_str_equal, NULL))
            g_ptr_array_add(messages, g_strdup(fault->message));
        if (messages->len == MAX_REPORTED)
            break;
    }
    if (!messages->len)
        return true;
    g_autofree char *all = g_strjoinv("\n", (char **)messages->pdata);
    return ow_fail(error, OW_ERROR_RULE, "%s", all);
}

static bool check_rule_names(OwUnit *unit, const OwItem *root, OwError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    OW_FOR_ITEMS (item, root, "rule") {
        const OwItem *name = ow_item_find(item, "name");
        const char *text = name->value.text;
        if (!*text || text[strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_.")])
            return ow_rule_source_fail(
                &unit->source, name->place, error,
                "a rule's name is made of letters, digits, '-', '_' and '.'");
        if (!g_hash_table_add(seen, (char *)text))
            return ow_rule_source_fail(&unit->source, name->place, error,
                                       "the file has two rules named '%s'; rename one", text);
    }
    return true;
}

bool ow_unit_read(OwUnit *unit, OwError **error)
{
    const OwItem *root = ow_document_read(&unit->source, error);
    return root && read_phase(unit, ow_item_find(root, "phase"), error) &&
           check_rule_names(unit, root, error) &&
           read_each(unit, root, "function", declare_function, error) &&
           read_each(unit, root, "operator", ow_unit_read_operator, error) &&
           read_each(unit, root, "function", define_function, error) &&
           read_each(unit, root, "rule", ow_unit_read_rule, error);
}
