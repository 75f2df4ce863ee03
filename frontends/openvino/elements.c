/* Finding the children and attributes of XML elements. */
#include "frontends/openvino/reader.h"

#include "ir/numbers.h"

#include <string.h>

static const xmlNode *first_named(const xmlNode *node, const xmlChar *name)
{
    while (node && (node->type != XML_ELEMENT_NODE || !xmlStrEqual(node->name, name)))
        node = node->next;
    return node;
}

const xmlNode *ow_ov_child(const xmlNode *element, const char *name)
{
    return element ? first_named(element->children, (const xmlChar *)name) : NULL;
}

const xmlNode *ow_ov_next(const xmlNode *element)
{
    return first_named(element->next, element->name);
}

const char *ow_ov_text(const xmlNode *element, const char *attribute)
{
    for (const xmlAttr *attr = element ? element->properties : NULL; attr; attr = attr->next)
        if (xmlStrEqual(attr->name, (const xmlChar *)attribute))
            return attr->children && attr->children->content ? (char *)attr->children->content : "";
    return NULL;
}

bool ow_ov_fail(const xmlNode *element, OwError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *cause = g_strdup_vprintf(format, args);
    va_end(args);
    return ow_fail(error, OW_ERROR_FORMAT, "line %ld: %s", xmlGetLineNo(element), cause);
}

bool ow_ov_int(const xmlNode *element, const char *attribute, int64_t *number, OwError **error)
{
    const char *text = ow_ov_text(element, attribute);
    if (text && ow_parse_int(text, strlen(text), number))
        return true;
    ow_ov_fail(element, error, "<%s> needs an integer as its '%s', not '%s'", element->name,
               attribute, text ? text : "");
    return false;
}

bool ow_ov_int_or(const xmlNode *element, const char *attribute, int64_t fallback, int64_t *number,
                  OwError **error)
{
    *number = fallback;
    return !ow_ov_text(element, attribute) || ow_ov_int(element, attribute, number, error);
}
