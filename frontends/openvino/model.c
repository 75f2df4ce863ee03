/* An OpenVINO model: the XML document, its inputs and outputs, and where its weights lie. */
#include "frontends/openvino/openvino.h"
#include "frontends/openvino/reader.h"

#include <libxml/parser.h>
#include <limits.h>
#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlDoc, xmlFreeDoc)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlParserCtxt, xmlFreeParserCtxt)

static void on_doctype(void *context, G_GNUC_UNUSED const xmlChar *name,
                       G_GNUC_UNUSED const xmlChar *public_id,
                       G_GNUC_UNUSED const xmlChar *system_id)
{
    xmlParserCtxt *parser = context;
    *(bool *)parser->_private = true;
    xmlStopParser(parser);
}

static void ignore_error(G_GNUC_UNUSED void *context, G_GNUC_UNUSED xmlError *fault)
{
}

/* Whatever its options say, libxml2 prints a fault of the encoding unless the thread has a handler
 * for errors. */
static xmlDoc *read_quietly(xmlParserCtxt *parser, const char *text, int size)
{
    const xmlStructuredErrorFunc handler = xmlStructuredError;
    void *context = xmlStructuredErrorContext;
    xmlSetStructuredErrorFunc(NULL, (xmlStructuredErrorFunc)ignore_error);
    xmlDoc *document =
        xmlCtxtReadMemory(parser, text, size, NULL, NULL,
                          XML_PARSE_NONET | XML_PARSE_NOBLANKS | XML_PARSE_BIG_LINES |
                              XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
    xmlSetStructuredErrorFunc(context, handler);
    return document;
}

static xmlDoc *parse(GBytes *bytes, OwError **error)
{
    size_t size = 0;
    const char *text = g_bytes_get_data(bytes, &size);
    xmlInitParser();
    g_autoptr(xmlParserCtxt) parser = size <= INT_MAX ? xmlNewParserCtxt() : NULL;
    if (!parser) {
        g_set_error(error, OW_ERROR, OW_ERROR_LIMIT, "the XML is too large");
        return NULL;
    }
    bool has_doctype = false;
    parser->_private = &has_doctype;
    parser->sax->internalSubset = on_doctype;
    g_autoptr(xmlDoc) document = read_quietly(parser, text, (int)size);
    if (document && !has_doctype)
        return g_steal_pointer(&document);
    const xmlError *fault = xmlCtxtGetLastError(parser);
    g_autofree char *cause = g_strchomp(g_strdup(fault && fault->message ? fault->message : ""));
    if (has_doctype)
        g_set_error(error, OW_ERROR, OW_ERROR_FORMAT,
                    "a DOCTYPE is refused: OpenVINO writes none, so remove it");
    else
        g_set_error(error, OW_ERROR, OW_ERROR_FORMAT, "line %d: the XML is damaged: %s",
                    fault ? fault->line : 0, cause);
    return NULL;
}

static bool read_version(OvReader *reader, const xmlNode *root, OwError **error)
{
    if (!xmlStrEqual(root->name, (const xmlChar *)"net"))
        return ow_ov_fail(root, error, "the root is <%s>, not the <net> of an OpenVINO model",
                          root->name);
    if (!ow_ov_int(root, "version", &reader->version, error))
        return false;
    if (reader->version != 10 && reader->version != 11)
        return ow_fail(error, OW_ERROR_UNSUPPORTED,
                       "this is version %" G_GINT64_FORMAT
                       " of OpenVINO's IR, and openwork reads 10 "
                       "and 11; convert the original model again",
                       reader->version);
    return true;
}

static bool add_inputs(const OvReader *reader, const OvNet *net, OwError **error)
{
    for (guint i = 0; i < net->layers->len; i++) {
        OvLayer *layer = net->layers->pdata[i];
        OwType type;
        if (strcmp(layer->type, "Parameter") != 0)
            continue;
        if (!ow_ov_read_type(reader, layer, &type, error))
            return false;
        g_autofree char *name = ow_ov_name_port(layer, 0);
        layer->out[0] = ow_graph_add_argument(reader->model->graph, name, &type);
    }
    return true;
}

/* Two Results may read one tensor, and a name has to tell them apart. */
static void add_outputs(OwModel *model, const OvNet *net)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < net->layers->len; i++) {
        const OvLayer *layer = net->layers->pdata[i];
        if (strcmp(layer->type, "Result") != 0)
            continue;
        const char *own = ow_ov_text(layer->element, "output_names");
        char *name = own && *own && !strchr(own, ',')
                         ? g_strdup(own)
                         : ow_ov_name_port(layer->edges[0].from, layer->edges[0].index);
        while (g_hash_table_contains(taken, name)) {
            g_autofree char *stem = name;
            name = g_strdup_printf("%s.%u", stem, i);
        }
        ow_model_add_output(model, name, layer->in[0]);
        g_hash_table_add(taken, name);
    }
}

static char *weights_path(const OwSource *source)
{
    if (source->weights || !source->path)
        return g_strdup(source->weights);
    const char *dot = strrchr(source->path, '.');
    const size_t stem =
        dot && !strchr(dot, '/') ? (size_t)(dot - source->path) : strlen(source->path);
    return g_strdup_printf("%.*s.bin", (int)stem, source->path);
}

static OwModel *read_model(const OwSource *source, OwError **error)
{
    g_autoptr(xmlDoc) document = parse(source->bytes, error);
    if (!document)
        return NULL;
    const xmlNode *root = xmlDocGetRootElement(document);
    g_autoptr(OwModel) model = ow_model_new();
    g_autofree char *path = weights_path(source);
    OvReader reader = {.model = model, .source = source, .weights_path = path};
    g_auto(OvNet) net = {0};
    const bool built = read_version(&reader, root, error) && ow_ov_net_init(&net, root, error) &&
                       add_inputs(&reader, &net, error) &&
                       ow_ov_net_build(&reader, &net, model->graph, error);
    g_bytes_unref(reader.weights);
    if (!built)
        return NULL;
    add_outputs(model, &net);
    return g_steal_pointer(&model);
}

const OwFrontend ow_frontend_openvino = {.name = "openvino",
                                         .recognize = ow_recognize_openvino,
                                         .read = read_model,
                                         .imports = true,
                                         .takes_weights = true};
