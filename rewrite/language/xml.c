/* Reads an XML rule file into items. libxml2 parses; this file traces its text back to the source,
 * so that an error in an expression can point at its column. */
#include "rewrite/language/document.h"

#include <libxml/parser.h>
#include <libxml/parserInternals.h>
#include <string.h>

#if LIBXML_VERSION >= 21200
typedef const xmlError XmlError;
#else
typedef xmlError XmlError;
#endif

/* Deeper than the fields nest. */
enum { MAX_DEPTH = 8 };

typedef struct Reader {
    OwRuleSource *source;
    xmlParserCtxt *parser;
    size_t start; /* Where the parser's input starts in the source. */
    OwItem *root, *open[MAX_DEPTH];
    int depth;
    GString *text;      /* Since the last tag, */
    size_t text_offset; /* which ended here. */
    OwError *error;
} Reader;

static size_t get_offset(const Reader *reader)
{
    const long consumed = xmlByteConsumed(reader->parser);
    return MIN(reader->start + (size_t)MAX(consumed, 0), reader->source->length);
}

#define fail(reader, offset, ...)                                                                  \
    ow_rule_source_fail((reader)->source, ow_rule_source_locate((reader)->source, offset),         \
                        &(reader)->error, __VA_ARGS__)

/* The start of the tag that `offset` lies in. */
static size_t find_tag(const Reader *reader, size_t offset)
{
    while (offset > 0 && reader->source->text[offset] != '<')
        offset--;
    return offset;
}

static const char *skip_past(const char *raw, const char *mark)
{
    const char *found = strstr(raw, mark);
    return found ? found + strlen(mark) : raw + strlen(raw);
}

/* Skips what stands for no text: comments, instructions, and the marks around a CDATA section. */
static const char *skip_markup(const char *raw, bool *verbatim)
{
    while (*raw == (*verbatim ? ']' : '<')) {
        const char *mark = *verbatim ? "]]>" : "<![CDATA[";
        if (strncmp(raw, mark, strlen(mark)) == 0) {
            raw += strlen(mark);
            *verbatim = !*verbatim;
        } else if (!*verbatim && (raw[1] == '!' || raw[1] == '?')) {
            raw = skip_past(raw, raw[1] == '!' ? "-->" : "?>");
        } else {
            break;
        }
    }
    return raw;
}

/* `text` is what the parser made of the source from `offset` on. */
static OwSnippet trace(OwRuleSource *source, size_t offset, const char *text, size_t length)
{
    OwSnippet snippet = {ow_arena_strndup(&source->scratch, text, length), offset, NULL};
    const char *raw = source->text + offset;
    if (strncmp(raw, snippet.text, length) == 0)
        return snippet;
    uint32_t *origins = ow_arena_new(&source->scratch, uint32_t, length + 1);
    bool verbatim = false;
    for (size_t i = 0; i < length;) {
        raw = skip_markup(raw, &verbatim);
        const bool entity = *raw == '&' && !verbatim;
        const size_t end = entity ? (size_t)(g_utf8_next_char(text + i) - text) : i + 1;
        for (; i < end; i++)
            origins[i] = (uint32_t)(raw - source->text);
        raw = entity ? skip_past(raw, ";") : raw + (*raw != '\0');
    }
    origins[length] = (uint32_t)(raw - source->text);
    snippet.origins = origins;
    return snippet;
}

static bool is_placed(const OwField *field, unsigned placing)
{
    return (field->flags & (OW_FIELD_ELEMENT | OW_FIELD_CONTENT)) == placing;
}

static const OwField *find_field(const OwItem *item, const char *name, unsigned placing)
{
    for (const OwField *field = item->field->fields; field && field->name; field++)
        if (is_placed(field, placing) && (!name || strcmp(field->name, name) == 0))
            return field;
    return NULL;
}

static bool fail_bare_bracket(Reader *reader, size_t offset)
{
    return fail(reader, offset,
                "XML takes this < for the start of a tag; write &lt; instead, or put the "
                "expression between <![CDATA[ and ]]>");
}

static bool holds_text(const OwItem *item)
{
    return !item->field->fields || find_field(item, NULL, OW_FIELD_CONTENT);
}

static bool fail_unknown(Reader *reader, size_t offset, const OwItem *item, const char *name,
                         unsigned placing)
{
    const char *parent = item->field->name;
    if (placing && holds_text(item))
        return fail_bare_bracket(reader, offset);
    if (find_field(item, name, placing ^ OW_FIELD_ELEMENT))
        return fail(reader, offset, "in <%s>, write '%s' as an %s", parent, name,
                    placing ? "attribute" : "element");
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const OwField *field = item->field->fields; field && field->name; field++)
        if (is_placed(field, placing))
            g_ptr_array_add(names, (char *)field->name);
    return fail(reader, offset, "<%s> has no %s '%s'%s", parent, placing ? "element" : "attribute",
                name, ow_rule_source_suggest(reader->source, name, names, "remove it"));
}

/* The offsets of an attribute's name and value in the well-formed tag at `tag`. */
static void find_attribute(const char *text, size_t tag, const char *name, size_t *at,
                           size_t *value)
{
    const char *raw = text + tag + strcspn(text + tag, " \t\n");
    *at = *value = tag;
    while (*(raw += strspn(raw, " \t\n"))) {
        const char *quote = raw + strcspn(raw, "\"'");
        if (!*quote)
            return;
        if (strcspn(raw, " \t\n=") == strlen(name) && strncmp(raw, name, strlen(name)) == 0) {
            *at = raw - text;
            *value = quote + 1 - text;
            return;
        }
        raw = skip_past(quote + 1, *quote == '"' ? "\"" : "'");
    }
}

/* libxml2 gives five pointers for each attribute. */
enum { NAME, PREFIX, URI, VALUE, VALUE_END, N_PARTS };

static bool read_attribute(Reader *reader, OwItem *item, size_t tag, const xmlChar **parts)
{
    /* Such as xsi:noNamespaceSchemaLocation, which is for editors. */
    if (parts[PREFIX])
        return true;
    const char *name = (const char *)parts[NAME];
    size_t at, value;
    find_attribute(reader->source->text, tag, name, &at, &value);
    const OwField *field = find_field(item, name, 0);
    if (!field)
        return fail_unknown(reader, at, item, name, 0);
    OwItem *child = ow_item_add(reader->source, item, field, value, &reader->error);
    if (child)
        child->value = trace(reader->source, value, (const char *)parts[VALUE],
                             parts[VALUE_END] - parts[VALUE]);
    return child;
}

static bool check_no_text(Reader *reader, const OwItem *item)
{
    const GString *text = reader->text;
    const size_t blank = strspn(text->str, " \t\n");
    if (blank == text->len)
        return true;
    const OwSnippet stray = trace(reader->source, reader->text_offset, text->str, text->len);
    return fail(reader, ow_snippet_origin(&stray, blank),
                "<%s> holds no text of its own; put this in an element or a comment",
                item->field->name);
}

static bool open_element(Reader *reader, const char *name, int n_attributes,
                         const xmlChar **attributes)
{
    const size_t end = get_offset(reader);
    const size_t tag = find_tag(reader, end);
    OwItem *parent = reader->depth ? reader->open[reader->depth - 1] : NULL;
    const OwField *field = parent ? find_field(parent, name, OW_FIELD_ELEMENT) : &ow_document_root;
    if (!field)
        return fail_unknown(reader, tag, parent, name, OW_FIELD_ELEMENT);
    if (!parent && strcmp(name, field->name) != 0)
        return fail(reader, tag, "not a rule file, whose outermost element is <rules>");
    if (parent && !check_no_text(reader, parent))
        return false;
    OwItem *item = ow_item_add(reader->source, parent, field, tag, &reader->error);
    if (!item)
        return false;
    if (!parent)
        reader->root = item;
    g_assert(reader->depth < MAX_DEPTH);
    reader->open[reader->depth++] = item;
    g_string_truncate(reader->text, 0);
    reader->text_offset = MIN(end + 1, reader->source->length);
    for (ptrdiff_t i = 0; i < n_attributes; i++)
        if (!read_attribute(reader, item, tag, attributes + N_PARTS * i))
            return false;
    return true;
}

static bool close_element(Reader *reader)
{
    OwRuleSource *source = reader->source;
    OwItem *item = reader->open[--reader->depth];
    if (holds_text(item)) {
        const OwField *content = find_field(item, NULL, OW_FIELD_CONTENT);
        OwItem *holder =
            content ? ow_item_add(source, item, content, reader->text_offset, NULL) : item;
        holder->value = trace(source, reader->text_offset, reader->text->str, reader->text->len);
    } else if (!check_no_text(reader, item)) {
        return false;
    }
    g_string_truncate(reader->text, 0);
    reader->text_offset = get_offset(reader);
    const OwField *missing = ow_item_find_missing(item);
    return !missing || ow_rule_source_fail(source, item->place, &reader->error,
                                           "<%s> needs the attribute %s=\"...\"", item->field->name,
                                           missing->name);
}

static void on_start(void *data, const xmlChar *name, G_GNUC_UNUSED const xmlChar *prefix,
                     G_GNUC_UNUSED const xmlChar *uri, G_GNUC_UNUSED int n_namespaces,
                     G_GNUC_UNUSED const xmlChar **namespaces, int n_attributes,
                     G_GNUC_UNUSED int n_defaulted, const xmlChar **attributes)
{
    Reader *reader = data;
    if (!reader->error && !open_element(reader, (const char *)name, n_attributes, attributes))
        xmlStopParser(reader->parser);
}

static void on_end(void *data, G_GNUC_UNUSED const xmlChar *name,
                   G_GNUC_UNUSED const xmlChar *prefix, G_GNUC_UNUSED const xmlChar *uri)
{
    Reader *reader = data;
    if (!reader->error && !close_element(reader))
        xmlStopParser(reader->parser);
}

static void on_text(void *data, const xmlChar *text, int length)
{
    Reader *reader = data;
    g_string_append_len(reader->text, (const char *)text, length);
}

static void on_doctype(void *data, G_GNUC_UNUSED const xmlChar *name,
                       G_GNUC_UNUSED const xmlChar *public_id,
                       G_GNUC_UNUSED const xmlChar *system_id)
{
    Reader *reader = data;
    if (!reader->error)
        (void)fail(reader, find_tag(reader, get_offset(reader)),
                   "a rule file may not have a DOCTYPE; remove it");
    xmlStopParser(reader->parser);
}

static bool fail_malformed(Reader *reader, const xmlError *fault)
{
    const size_t offset = get_offset(reader);
    if (fault->code == XML_ERR_LT_IN_ATTRIBUTE)
        return fail(reader, offset, "an attribute may not hold a <; write &lt; or close the quote");
    if (reader->depth && holds_text(reader->open[reader->depth - 1])) {
        const char *text = reader->source->text;
        const size_t tag = find_tag(reader, offset - 1);
        if (tag >= reader->text_offset && !strchr("/!?", text[tag + 1]))
            return fail_bare_bracket(reader, tag);
    }
    g_autofree char *message = g_strchomp(g_strdup(fault->message ? fault->message : ""));
    const bool ampersand = strstr(message, "EntityRef");
    return fail(reader, offset, "not well-formed XML: %s",
                ampersand ? "write &amp; for an ampersand" : message);
}

static void on_error(void *data, XmlError *fault)
{
    Reader *reader = data;
    if (!reader->error && fault->level == XML_ERR_FATAL)
        fail_malformed(reader, fault);
}

OwItem *ow_document_read_xml(OwRuleSource *source, OwError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Reader reader = {.source = source, .start = strspn(source->text, " \t\n"), .text = text};
    xmlInitParser();
    reader.parser = xmlCreateMemoryParserCtxt(source->text + reader.start,
                                              (int)(source->length - reader.start));
    if (!reader.parser) {
        (void)ow_fail(error, OW_ERROR_LIMIT, "%s: out of memory", source->file);
        return NULL;
    }
    /* With no DOCTYPE, the only entities that NOENT can replace are XML's own five. */
    xmlCtxtUseOptions(reader.parser, XML_PARSE_NONET | XML_PARSE_NOENT | XML_PARSE_IGNORE_ENC);
    *reader.parser->sax = (xmlSAXHandler){
        .initialized = XML_SAX2_MAGIC,
        .startElementNs = on_start,
        .endElementNs = on_end,
        .characters = on_text,
        .ignorableWhitespace = on_text,
        .cdataBlock = on_text,
        .internalSubset = on_doctype,
        .serror = on_error,
    };
    reader.parser->userData = &reader;
    if (xmlParseDocument(reader.parser) != 0 && !reader.error)
        (void)fail(&reader, get_offset(&reader), "not well-formed XML");
    xmlFreeParserCtxt(reader.parser);
    if (!reader.error)
        return reader.root;
    g_propagate_error(error, reader.error);
    return NULL;
}
