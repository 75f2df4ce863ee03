#include "rewrite/language/document.h"

#include <string.h>

enum {
    ONE = OW_FIELD_ELEMENT,
    MANY = OW_FIELD_ELEMENT | OW_FIELD_REPEATS,
    BODY = OW_FIELD_CONTENT | OW_FIELD_REQUIRED,
};

/* docs/schemas/ says the same to editors. */
static const OwField example_fields[] = {
    {"expect", "expect", OW_FIELD_LITERAL, NULL},
    {"given", "given", BODY, NULL},
    {0},
};

static const OwField rule_fields[] = {
    {"name", "name", OW_FIELD_REQUIRED, NULL},
    {"doc", "doc", 0, NULL},
    {"priority", "priority", OW_FIELD_LITERAL, NULL},
    {"assume", "assume", 0, NULL},
    {"shared", "shared", 0, NULL},
    {"for", "for", 0, NULL},
    {"match", "match", ONE, NULL},
    {"where", "where", MANY, NULL},
    {"emit", "emit", ONE, NULL},
    {"signature", "signature", ONE, NULL},
    {"use", "use", ONE, NULL},
    {"example", "examples", MANY, example_fields},
    {0},
};

static const OwField function_fields[] = {
    {"name", "name", OW_FIELD_REQUIRED, NULL},
    {"doc", "doc", 0, NULL},
    {"body", "body", BODY, NULL},
    {0},
};

static const OwField attribute_fields[] = {
    {"name", "name", OW_FIELD_REQUIRED, NULL},
    {"type", "type", OW_FIELD_REQUIRED, NULL},
    {"default", "default", OW_FIELD_LITERAL, NULL},
    {0},
};

static const OwField ignore_fields[] = {{"name", "name", OW_FIELD_REQUIRED, NULL}, {0}};

static const OwField operator_fields[] = {
    {"name", "name", OW_FIELD_REQUIRED, NULL},
    {"doc", "doc", 0, NULL},
    {"input", "inputs", MANY, NULL},
    {"attribute", "attributes", MANY, attribute_fields},
    {"ignore", "ignore", MANY, ignore_fields},
    {"result", "results", MANY, NULL},
    {0},
};

static const OwField root_fields[] = {
    {"phase", "phase", OW_FIELD_REQUIRED, NULL},
    {"doc", "doc", 0, NULL},
    {"operator", "operators", MANY, operator_fields},
    {"function", "functions", MANY, function_fields},
    {"rule", "rules", MANY, rule_fields},
    {0},
};

const OwField ow_document_root = {"rules", "rules", ONE, root_fields};

OwItem *ow_document_read(OwRuleSource *source, OwError **error)
{
    const size_t start = strspn(source->text, " \t\n");
    if (source->text[start] == '<')
        return ow_document_read_xml(source, error);
    if (source->text[start] == '{')
        return ow_document_read_json(source, error);
    ow_rule_source_set_error(
        source, ow_rule_source_locate(source, start), error, "%s",
        source->text[start] == '/'
            ? "JSON has no comments; use a \"doc\" key"
            : "not a rule file, which starts with <rules> in XML or with { in JSON");
    return NULL;
}

OwItem *ow_item_add(OwRuleSource *source, OwItem *parent, const OwField *field, size_t offset,
                    OwError **error)
{
    OwItem *item = ow_arena_new(&source->scratch, OwItem, 1);
    item->field = field;
    item->place = ow_rule_source_locate(source, offset);
    if (!parent)
        return item;
    if (!(field->flags & OW_FIELD_REPEATS) && ow_item_find(parent, field->name)) {
        ow_rule_source_set_error(source, item->place, error,
                                 "a %s has only one '%s'; remove the other", parent->field->name,
                                 field->name);
        return NULL;
    }
    *(parent->last ? &parent->last->next : &parent->first) = item;
    parent->last = item;
    return item;
}

const OwField *ow_item_find_missing(const OwItem *item)
{
    for (const OwField *field = item->field->fields; field && field->name; field++)
        if (field->flags & OW_FIELD_REQUIRED && !ow_item_find(item, field->name))
            return field;
    return NULL;
}

const OwItem *ow_item_find(const OwItem *item, const char *name)
{
    const OwItem *child = item->first;
    while (child && strcmp(child->field->name, name) != 0)
        child = child->next;
    return child;
}

const OwItem *ow_item_find_next(const OwItem *item)
{
    const OwItem *next = item->next;
    while (next && next->field != item->field)
        next = next->next;
    return next;
}

size_t ow_item_count(const OwItem *item, const char *name)
{
    size_t count = 0;
    OW_FOR_ITEMS (child, item, name)
        count++;
    return count;
}

const char *ow_item_get_text(const OwItem *item, const char *name)
{
    const OwItem *child = ow_item_find(item, name);
    return child ? child->value.text : NULL;
}

bool ow_item_is_word(const OwItem *item, const char *word)
{
    g_autofree char *text = g_strdup(item->value.text);
    return g_ascii_strcasecmp(g_strstrip(text), word) == 0;
}
