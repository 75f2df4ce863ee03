/* The layers and edges of a net or a body, and the nodes that they become. */
#include "frontends/openvino/reader.h"

#include <string.h>

/* Types that converters have spelled in two ways. */
static const char *const spellings[][2] = {
    {"Constant", "Const"},
    {"PRelu", "PReLU"},
    {"Relu", "ReLU"},
    {"Softmax", "SoftMax"},
};

static void layer_free(void *data)
{
    OvLayer *layer = data;
    g_ptr_array_unref(layer->in_ports);
    g_ptr_array_unref(layer->out_ports);
    g_ptr_array_unref(layer->readers);
    g_free(layer->edges);
    g_free(layer->in);
    g_free(layer->out);
    g_free(layer);
}

static GPtrArray *list_ports(const xmlNode *element, const char *side)
{
    GPtrArray *ports = g_ptr_array_new();
    OV_FOR_CHILDREN (port, ow_ov_child(element, side), "port")
        g_ptr_array_add(ports, (xmlNode *)port);
    return ports;
}

static OvLayer *layer_new(const xmlNode *element)
{
    OvLayer *layer = g_new(OvLayer, 1);
    *layer = (OvLayer){.element = element,
                       .type = ow_ov_text(element, "type"),
                       .name = ow_ov_text(element, "name") ? ow_ov_text(element, "name") : "",
                       .in_ports = list_ports(element, "input"),
                       .out_ports = list_ports(element, "output"),
                       .readers = g_ptr_array_new()};
    layer->n_waiting = layer->in_ports->len;
    layer->edges = g_new0(OvEdge, layer->in_ports->len);
    layer->in = g_new0(OwValue *, layer->in_ports->len);
    layer->out = g_new0(OwValue *, layer->out_ports->len);
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        if (g_strcmp0(layer->type, spellings[i][0]) == 0)
            layer->type = spellings[i][1];
    return layer;
}

static bool is_type(const OvLayer *layer, const char *type)
{
    return strcmp(layer->type, type) == 0;
}

static bool add_layer(OvNet *net, const xmlNode *element, OwError **error)
{
    OvLayer *layer = layer_new(element);
    g_ptr_array_add(net->layers, layer);
    if (!layer->type)
        return ow_ov_fail(element, error, "a layer has no type");
    if (!ow_ov_int(element, "id", &layer->id, error))
        return false;
    if (!g_hash_table_insert(net->by_id, &layer->id, layer))
        return ow_ov_fail(element, error, "two layers have the id %" G_GINT64_FORMAT, layer->id);
    const bool gives = is_type(layer, "Parameter") || is_type(layer, "Const");
    if ((gives && layer->out_ports->len != 1) ||
        (is_type(layer, "Result") && layer->in_ports->len != 1))
        return ow_ov_fail(element, error, "the %s '%s' needs one port", layer->type, layer->name);
    return true;
}

OvLayer *ow_ov_net_find(const OvNet *net, const xmlNode *element, const char *attribute,
                        const char *type, OwError **error)
{
    int64_t id = 0;
    if (!ow_ov_int(element, attribute, &id, error))
        return NULL;
    OvLayer *layer = g_hash_table_lookup(net->by_id, &id);
    if (layer && (!type || is_type(layer, type)))
        return layer;
    ow_ov_fail(element, error, "%s=\"%" G_GINT64_FORMAT "\" names no %s", attribute, id,
               type ? type : "layer");
    return NULL;
}

static bool has_id(const xmlNode *port, int64_t id)
{
    int64_t own = 0;
    return ow_ov_int(port, "id", &own, NULL) && own == id;
}

bool ow_ov_find_port(const GPtrArray *ports, const xmlNode *element, const char *attribute,
                     size_t *index, OwError **error)
{
    int64_t id = 0, first = 0;
    if (!ow_ov_int(element, attribute, &id, error))
        return false;
    /* Ids nearly always run on, which spares a layer of many ports the search. */
    if (ports->len > 0 && ow_ov_int(ports->pdata[0], "id", &first, NULL)) {
        *index = (uint64_t)id - (uint64_t)first;
        if (*index < ports->len && has_id(ports->pdata[*index], id))
            return true;
    }
    for (*index = 0; *index < ports->len; ++*index)
        if (has_id(ports->pdata[*index], id))
            return true;
    return ow_ov_fail(element, error, "%s=\"%" G_GINT64_FORMAT "\" names no port of its layer",
                      attribute, id);
}

static bool add_edge(const OvNet *net, const xmlNode *edge, OwError **error)
{
    OvLayer *from = ow_ov_net_find(net, edge, "from-layer", NULL, error);
    OvLayer *to = from ? ow_ov_net_find(net, edge, "to-layer", NULL, error) : NULL;
    size_t source = 0, target = 0;
    if (!to || !ow_ov_find_port(from->out_ports, edge, "from-port", &source, error) ||
        !ow_ov_find_port(to->in_ports, edge, "to-port", &target, error))
        return false;
    if (to->edges[target].from)
        return ow_ov_fail(edge, error, "two edges end at one port of '%s'", to->name);
    to->edges[target] = (OvEdge){from, source};
    g_ptr_array_add(from->readers, to);
    return true;
}

bool ow_ov_net_init(OvNet *net, const xmlNode *element, OwError **error)
{
    net->layers = g_ptr_array_new_with_free_func(layer_free);
    net->by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    OV_FOR_CHILDREN (layer, ow_ov_child(element, "layers"), "layer")
        if (!add_layer(net, layer, error))
            return false;
    OV_FOR_CHILDREN (edge, ow_ov_child(element, "edges"), "edge")
        if (!add_edge(net, edge, error))
            return false;
    return true;
}

void ow_ov_net_clear(OvNet *net)
{
    g_clear_pointer(&net->by_id, g_hash_table_unref);
    g_clear_pointer(&net->layers, g_ptr_array_unref);
}

/* Of a port's names, which commas part unless they are escaped: the layer's own, else the first. */
static char *choose_name(const char *names, const char *preferred)
{
    g_autofree char *first = NULL;
    for (const char *c = names; *c; c += *c == ',') {
        g_autoptr(GString) name = g_string_new(NULL);
        for (; *c && *c != ','; c++) {
            c += c[0] == '\\' && c[1] == ',';
            g_string_append_c(name, *c);
        }
        if (strcmp(name->str, preferred) == 0)
            return g_strdup(preferred);
        first = first ? first : g_strdup(name->str);
    }
    return g_steal_pointer(&first);
}

char *ow_ov_name_port(const OvLayer *layer, size_t index)
{
    const char *names = ow_ov_text(layer->out_ports->pdata[index], "names");
    if (names && *names)
        return choose_name(names, layer->name);
    return layer->out_ports->len == 1 ? g_strdup(layer->name)
                                      : g_strdup_printf("%s.%zu", layer->name, index);
}

static bool build_operator(const OvReader *reader, OvLayer *layer, OwGraph *graph, OwError **error)
{
    const char *version = ow_ov_text(layer->element, "version");
    version = !version                             ? "1"
              : g_str_has_prefix(version, "opset") ? version + strlen("opset")
                                                   : version;
    g_autofree char *name = g_strdup_printf("ov.%s_%s", layer->type, version);
    g_auto(OwAttrs) attrs = {0};
    if (!ow_ov_read_attrs(reader, ow_ov_child(layer->element, "data"), &attrs, error))
        return false;
    OwNode *node = ow_graph_add_node(graph, ow_model_get_op(reader->model, name), layer->in,
                                     layer->in_ports->len, &attrs, layer->out_ports->len, error);
    if (!node)
        return false;
    node->name = ow_model_intern(reader->model, layer->name);
    for (size_t i = 0; i < node->n_out; i++)
        layer->out[i] = node->out[i];
    return true;
}

static bool build_values(OvReader *reader, OvLayer *layer, OwGraph *graph, OwError **error)
{
    if (is_type(layer, "Const"))
        return (layer->out[0] = ow_ov_read_constant(reader, layer, graph, error)) != NULL;
    if (is_type(layer, "If"))
        return ow_ov_build_if(reader, layer, graph, error);
    if (is_type(layer, "Loop") || is_type(layer, "TensorIterator"))
        return ow_ov_build_loop(reader, layer, graph, error);
    return build_operator(reader, layer, graph, error);
}

static bool build_layer(OvReader *reader, OvLayer *layer, OwGraph *graph, OwError **error)
{
    for (size_t i = 0; i < layer->in_ports->len; i++)
        layer->in[i] = layer->edges[i].from->out[layer->edges[i].index];
    if (is_type(layer, "Parameter"))
        return layer->out[0] || ow_ov_fail(layer->element, error,
                                           "nothing is mapped to the Parameter '%s'", layer->name);
    if (is_type(layer, "Result") && layer->out_ports->len == 0)
        return true;
    if (!build_values(reader, layer, graph, error))
        return false;
    for (size_t i = 0; i < layer->out_ports->len; i++) {
        g_autofree char *name = ow_ov_name_port(layer, i);
        ow_value_set_name(layer->out[i], name);
    }
    return true;
}

/* A layer is built once all that it reads is: the file's order means nothing. */
bool ow_ov_net_build(OvReader *reader, const OvNet *net, OwGraph *graph, OwError **error)
{
    g_autoptr(GPtrArray) ready = g_ptr_array_new();
    for (guint i = net->layers->len; i-- > 0;)
        if (((OvLayer *)net->layers->pdata[i])->n_waiting == 0)
            g_ptr_array_add(ready, net->layers->pdata[i]);
    while (ready->len > 0) {
        OvLayer *layer = g_ptr_array_steal_index(ready, ready->len - 1);
        if (!build_layer(reader, layer, graph, error))
            return false;
        for (guint i = layer->readers->len; i-- > 0;)
            if (--((OvLayer *)layer->readers->pdata[i])->n_waiting == 0)
                g_ptr_array_add(ready, layer->readers->pdata[i]);
    }
    for (guint i = 0; i < net->layers->len; i++) {
        const OvLayer *layer = net->layers->pdata[i];
        if (layer->n_waiting > 0)
            return ow_ov_fail(layer->element, error,
                              "an input of the layer '%s' has no edge, or depends on a cycle",
                              layer->name);
    }
    return true;
}
