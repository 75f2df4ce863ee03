/* What the parts of the OpenVINO reader share. A layer of type Gather from opset8 becomes the
 * foreign operator ov.Gather_8, since a layer's meaning depends on both. */
#ifndef OW_FRONTENDS_OPENVINO_READER_H
#define OW_FRONTENDS_OPENVINO_READER_H

#include "frontends/frontend.h"
#include "ir/claims.h"

#include <libxml/tree.h>

typedef struct OvReader {
    OwModel *model;
    int64_t version;
    const OwSource *source;
    char *weights_path;
    GBytes *weights; /* NULL until a Const needs it. */
    OwSharing sharing;
} OvReader;

typedef struct OvLayer {
    const xmlNode *element;
    int64_t id;
    const char *type, *name;
    GPtrArray *in_ports, *out_ports; /* Of xmlNode. */
    GPtrArray *readers;              /* Of OvLayer, once for each edge that leaves it. */
    struct OvEdge *edges;            /* One for each input port. */
    size_t n_waiting;                /* Edges whose source has not been built. */
    OwValue **in, **out;
} OvLayer;

typedef struct OvEdge {
    const OvLayer *from;
    size_t index;
} OvEdge;

/* The layers under a <net> or a body. */
typedef struct OvNet {
    GPtrArray *layers; /* Of OvLayer, in the file's order. */
    GHashTable *by_id;
} OvNet;

/* elements.c */

/* The first child, or the next sibling, of that name. `element` may be NULL. */
const xmlNode *ow_ov_child(const xmlNode *element, const char *name);
const xmlNode *ow_ov_next(const xmlNode *element);
#define OV_FOR_CHILDREN(child, element, name)                                                      \
    for (const xmlNode *(child) = ow_ov_child(element, name); (child); (child) = ow_ov_next(child))

/* NULL if absent. It lasts as long as the document. */
const char *ow_ov_text(const xmlNode *element, const char *attribute);
bool ow_ov_int(const xmlNode *element, const char *attribute, int64_t *number, OwError **error);
/* For an attribute that may be left out. */
bool ow_ov_int_or(const xmlNode *element, const char *attribute, int64_t fallback, int64_t *number,
                  OwError **error);
/* Fails with the element's line. */
bool ow_ov_fail(const xmlNode *element, OwError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* data.c: a layer's <data> */

bool ow_ov_read_attrs(const OvReader *reader, const xmlNode *data, OwAttrs *attrs, OwError **error);
bool ow_ov_read_type(const OvReader *reader, const OvLayer *layer, OwType *type, OwError **error);
OwValue *ow_ov_read_constant(OvReader *reader, const OvLayer *layer, OwGraph *graph,
                             OwError **error);

/* net.c */

bool ow_ov_net_init(OvNet *net, const xmlNode *element, OwError **error);
void ow_ov_net_clear(OvNet *net);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OvNet, ow_ov_net_clear)
/* The layer whose id an attribute of `element` gives, and which must have that type unless NULL. */
OvLayer *ow_ov_net_find(const OvNet *net, const xmlNode *element, const char *attribute,
                        const char *type, OwError **error);
/* The place among `ports` of the one whose id an attribute of `element` gives. */
bool ow_ov_find_port(const GPtrArray *ports, const xmlNode *element, const char *attribute,
                     size_t *index, OwError **error);
/* Builds every layer. Each Parameter must have been given its value, as out[0]. */
bool ow_ov_net_build(OvReader *reader, const OvNet *net, OwGraph *graph, OwError **error);
/* What users call an output port's tensor. */
char *ow_ov_name_port(const OvLayer *layer, size_t index);

/* control.c */

bool ow_ov_build_if(OvReader *reader, OvLayer *layer, OwGraph *graph, OwError **error);
/* For Loop and TensorIterator. */
bool ow_ov_build_loop(OvReader *reader, OvLayer *layer, OwGraph *graph, OwError **error);

#endif
