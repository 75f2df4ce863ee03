/* What the parts of the MXNet reader share. A node of the operator Pooling becomes the foreign
 * operator mx.Pooling. */
#ifndef OW_FRONTENDS_MXNET_READER_H
#define OW_FRONTENDS_MXNET_READER_H

#include "frontends/mxnet/mxnet.h"
#include "frontends/tensors/format.h"

#include <json.h>

/* A None in a tuple, as in a slice's bounds. */
#define MX_NONE INT64_MIN

typedef struct MxReader {
    const OwSource *source;
    OwModel *model;
    char *params_path;     /* The file that was read, or that was looked for. */
    OwArchive *params;     /* NULL if there is none. */
    GHashTable *places;    /* From a name without "arg:" or "aux:" to its index in `params`. */
    GHashTable *variables; /* From a name to its value, for the outermost symbol. */
} MxReader;

/* A node whose inputs have been built. */
typedef struct MxNode {
    json_object *json;
    const char *op, *name;
    GPtrArray *inputs, *outputs; /* Of OwValue. */
    OwAttrs attrs;
} MxNode;

/* params.c */

/* MXNet's number for an element type; unknown for any other. */
OwDtype ow_mx_dtype(int64_t code);

/* attributes.c */

/* NULL unless `object` has that member as a string, or as an array. */
const char *ow_mx_get_string(json_object *object, const char *key);
json_object *ow_mx_get_array(json_object *object, const char *key);
/* Reads all of a node's attributes, but for hints that do not bear on its result. Those of the form
 * __name__ are read for a variable only. */
bool ow_mx_read_attrs(json_object *node, bool is_variable, OwAttrs *attrs, OwError **error);

/* variables.c */

bool ow_mx_open_params(MxReader *reader, OwError **error);
/* The weight of that name, or else an input of the model. `node` may be NULL. */
OwValue *ow_mx_get_variable(MxReader *reader, const char *name, json_object *node, OwError **error);

/* symbol.c */

/* Builds a symbol in `graph`, and gives its heads. Its variables, in order, are `arguments`; if
 * that is NULL they are weights and inputs. */
GPtrArray *ow_mx_build_symbol(MxReader *reader, json_object *json, OwGraph *graph,
                              const GPtrArray *arguments, OwError **error);

/* control.c */

/* Builds a node that has subgraphs, and fills its `outputs`. */
bool ow_mx_build_control(MxReader *reader, MxNode *node, OwGraph *graph, OwError **error);

/* reshape.c */

void ow_mx_add_reshape_rules(OwRuleSet *rules);

#endif
