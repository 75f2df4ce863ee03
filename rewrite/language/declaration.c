/* Reads an `operator`: the declaration of a foreign operator. */
#include "rewrite/builtins.h"
#include "rewrite/language/resolve.h"

#include <string.h>

enum { MAX_UNDECLARED_RESULTS = 1 << 16 };

typedef struct Reader {
    OwResolver resolver;
    OwArena *arena;
    OwDeclaration *declaration;
    GString *text;
} Reader;

#define fail(reader, place, ...)                                                                   \
    ow_rule_source_fail(&(reader)->resolver.unit->source, place, (reader)->resolver.error,         \
                        __VA_ARGS__)

const OwDeclaration *ow_op_get_declaration(const OwOp *op)
{
    return op->data == op ? op->data : NULL;
}

static OwExpr *parse(Reader *reader, const OwItem *item, OwSyntax syntax)
{
    return ow_unit_parse(reader->resolver.unit, item, syntax, reader->resolver.error);
}

/* The letter of OwOp.inputs. `groups` holds the slots of the element types that T and U mean. */
static char choose_letter(const OwExpr *input, int groups[2])
{
    const OwExpr *dtype = input->constraint ? input->constraint->dtype : NULL;
    if (dtype && dtype->kind == OW_EXPR_INT)
        return (char)(dtype->integer == OW_I64 ? 'I' : dtype->integer == OW_BOOL ? 'B' : 'A');
    for (int i = 0; dtype && dtype->kind == OW_EXPR_NAME && i < 2; i++) {
        if (groups[i] < 0)
            groups[i] = dtype->slot;
        if (groups[i] == dtype->slot)
            return "TU"[i];
    }
    return 'A';
}

static bool read_inputs(Reader *reader, const OwItem *item)
{
    OwDeclaration *declaration = reader->declaration;
    const size_t count = ow_item_count(item, "input");
    char *letters = ow_arena_new(reader->arena, char, count + 2);
    int groups[2] = {-1, -1};
    declaration->inputs = ow_arena_new(reader->arena, OwExpr *, count);
    declaration->op.inputs = count || ow_item_find(item, "result") ? letters : "a*";
    OW_FOR_ITEMS (child, item, "input") {
        const OwExpr *parsed = parse(reader, child, OW_SYNTAX_INPUT);
        OwExpr *input = parsed ? ow_resolve_pattern(&reader->resolver, parsed) : NULL;
        if (!input)
            return false;
        declaration->inputs[declaration->n_inputs++] = input;
        const bool spread = input->kind == OW_EXPR_SPREAD;
        if (spread && declaration->n_inputs < count)
            return fail(reader, ow_expr_place(input), "only the last input may have '...'");
        const char letter = choose_letter(input, groups);
        *letters++ = (char)(spread || input->optional ? g_ascii_tolower(letter) : letter);
        if (spread)
            *letters = '*';
        if (ow_constraint_is_sparse(input->constraint))
            declaration->op.traits |= OW_TRAIT_SPARSE;
        ow_expr_append(reader->text, input);
        g_string_append(reader->text, "; ");
    }
    return true;
}

static bool store_element(Reader *reader, const OwExpr *literal, size_t i, OwAttr *attr)
{
    if (attr->ints && literal->kind == OW_EXPR_INT)
        ((int64_t *)attr->ints)[i] = literal->integer;
    else if (attr->floats && literal->kind == OW_EXPR_INT)
        ((double *)attr->floats)[i] = (double)literal->integer;
    else if (attr->floats && literal->kind == OW_EXPR_FLOAT)
        ((double *)attr->floats)[i] = literal->number;
    else if (attr->strings && literal->kind == OW_EXPR_STRING)
        ((const char **)attr->strings)[i] = ow_arena_strdup(reader->arena, literal->text);
    else
        return false;
    return true;
}

static bool store_default(Reader *reader, OwExpr *literal, OwAttr *attr)
{
    const OwAttrKind kind = attr->kind;
    const bool list = kind == OW_ATTR_INTS || kind == OW_ATTR_FLOATS || kind == OW_ATTR_STRINGS;
    if (list != (literal->kind == OW_EXPR_LIST))
        return false;
    attr->count = list ? literal->n_args : 1;
    if (kind == OW_ATTR_INT || kind == OW_ATTR_INTS)
        attr->ints = ow_arena_new(reader->arena, int64_t, attr->count);
    else if (kind == OW_ATTR_FLOAT || kind == OW_ATTR_FLOATS)
        attr->floats = ow_arena_new(reader->arena, double, attr->count);
    else if (kind == OW_ATTR_STRING || kind == OW_ATTR_STRINGS)
        attr->strings = ow_arena_new(reader->arena, const char *, attr->count);
    for (size_t i = 0; i < attr->count; i++)
        if (!store_element(reader, list ? literal->args[i] : literal, i, attr))
            return false;
    ow_expr_append(reader->text, literal);
    return true;
}

static bool read_default(Reader *reader, const OwItem *item, OwAttr *attr)
{
    const char *text = item->value.text;
    /* A string needs no second pair of quotes. */
    if (attr->kind == OW_ATTR_STRING && *text != '"' && *text != '\'')
        return store_default(reader, &(OwExpr){.kind = OW_EXPR_STRING, .text = (char *)text}, attr);
    const OwExpr *literals = parse(reader, item, OW_SYNTAX_LITERALS);
    if (!literals)
        return false;
    return (literals->n_args == 1 && store_default(reader, literals->args[0], attr)) ||
           fail(reader, item->place, "this default is not of the type %s",
                ow_attr_kind_name(attr->kind));
}

static bool read_kind(Reader *reader, const OwItem *item, OwAttrKind *kind)
{
    g_string_append_printf(reader->text, ": %s ", item->value.text);
    for (*kind = OW_ATTR_INT; *kind <= OW_ATTR_TENSOR; ++*kind)
        if (ow_item_is_word(item, ow_attr_kind_name(*kind)))
            return true;
    return fail(reader, item->place,
                "there is no type '%s'; write int, float, string, ints, floats, strings or tensor",
                item->value.text);
}

/* `item` is an `attribute` or an `ignore`. */
static bool read_attr(Reader *reader, const OwItem *item, OwAttrSpec *spec, OwExpr **variable)
{
    const OwItem *name = ow_item_find(item, "name"), *type = ow_item_find(item, "type");
    const OwItem *preset = ow_item_find(item, "default");
    if (ow_op_find_attr(&reader->declaration->op, name->value.text))
        return fail(reader, name->place, "the attribute '%s' is declared twice", name->value.text);
    spec->attr.name = ow_arena_strdup(reader->arena, name->value.text);
    spec->presence = !type ? OW_ATTR_IGNORED : preset ? OW_ATTR_DEFAULTED : OW_ATTR_OPTIONAL;
    g_string_append(reader->text, spec->attr.name);
    if ((type && !read_kind(reader, type, &spec->attr.kind)) ||
        (preset && !read_default(reader, preset, &spec->attr)))
        return false;
    g_string_append(reader->text, "; ");
    const bool nameable = type && !strchr(spec->attr.name, '.');
    const OwExpr parsed = {.kind = OW_EXPR_NAME,
                           .line = name->place.line,
                           .column = name->place.column,
                           .text = (char *)(nameable ? spec->attr.name : "_"),
                           .optional = !preset};
    *variable = ow_resolve_pattern(&reader->resolver, &parsed);
    return *variable;
}

static bool read_attrs(Reader *reader, const OwItem *item)
{
    const size_t count = ow_item_count(item, "attribute") + ow_item_count(item, "ignore");
    if (count > OW_MAX_EXPR_DEPTH)
        return fail(reader, item->place, "it may have at most %d attributes", OW_MAX_EXPR_DEPTH);
    OwAttrSpec *spec = ow_arena_new(reader->arena, OwAttrSpec, count + 1);
    OwExpr **variable = ow_arena_new(reader->arena, OwExpr *, count);
    reader->declaration->op.attrs = spec;
    reader->declaration->attr_names = variable;
    OW_FOR_ITEMS (child, item, "attribute") {
        if (!read_attr(reader, child, spec++, variable++))
            return false;
    }
    OW_FOR_ITEMS (child, item, "ignore") {
        if (!read_attr(reader, child, spec++, variable++))
            return false;
    }
    return true;
}

static bool read_results(Reader *reader, const OwItem *item)
{
    OwDeclaration *declaration = reader->declaration;
    const size_t count = ow_item_count(item, "result");
    declaration->results = ow_arena_new(reader->arena, OwConstraint, count);
    declaration->op.min_outputs = 1;
    declaration->op.max_outputs = count ? (int)count : MAX_UNDECLARED_RESULTS;
    declaration->op.infer = count ? ow_infer_declared : NULL;
    OW_FOR_ITEMS (child, item, "result") {
        const OwExpr *parsed = parse(reader, child, OW_SYNTAX_RESULT);
        OwConstraint *type = &declaration->results[declaration->n_results++];
        if (!parsed || !ow_resolve_result_type(&reader->resolver, parsed->constraint, type))
            return false;
        if (type->klass != OW_CLASS_ANY && type->klass != OW_CLASS_DENSE &&
            type->klass != OW_CLASS_FORMAT)
            return fail(reader, ow_expr_place(parsed), "a result is dense, csr, csc, coo or bsr");
        g_string_append(reader->text, " -> ");
        ow_constraint_append(reader->text, type);
    }
    return true;
}

bool ow_unit_read_operator(OwUnit *unit, const OwItem *item, OwError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    OwArena *arena = &unit->own.arena;
    OwDeclaration *declaration = ow_arena_new(arena, OwDeclaration, 1);
    Reader reader = {{.unit = unit, .error = error}, arena, declaration, text};
    const OwExpr *name = parse(&reader, ow_item_find(item, "name"), OW_SYNTAX_NAME);
    if (!name)
        return false;
    ow_unit_set_subject(unit, "operator", name->text);
    if (ow_op_find(name->text) || g_str_has_prefix(name->text, "sparse.") ||
        (!g_ascii_isupper(name->text[0]) && !strchr(name->text, '.')))
        return fail(&reader, ow_expr_place(name),
                    "this name is reserved; give it a domain of your own, as in com.acme.Foo");
    declaration->op.name = ow_arena_strdup(arena, name->text);
    declaration->op.data = declaration;
    if (!read_inputs(&reader, item) || !read_attrs(&reader, item) || !read_results(&reader, item))
        return false;
    declaration->n_slots = reader.resolver.n_slots;
    declaration->text = ow_arena_strdup(arena, text->str);

    /* Two files that each stand alone may both declare it. */
    const OwOp *earlier = ow_unit_find_op(unit, name->text);
    const OwDeclaration *twin = earlier ? ow_op_get_declaration(earlier) : NULL;
    if (!earlier)
        ow_definitions_add_op(&unit->own, &declaration->op);
    else if (!twin || strcmp(twin->text, declaration->text) != 0)
        return fail(&reader, ow_expr_place(name),
                    "it is already declared in another way; remove this declaration");
    return true;
}
