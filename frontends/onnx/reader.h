/* What the parts of the ONNX reader share. */
#ifndef OW_FRONTENDS_ONNX_READER_H
#define OW_FRONTENDS_ONNX_READER_H

#include "frontends/frontend.h"
#include "frontends/onnx/proto.h"
#include "frontends/wire/protobuf.h"
#include "ir/claims.h"

G_BEGIN_DECLS

enum {
    ONNX_NEWEST_OPSET = 29,
    ONNX_NEWEST_ML_OPSET = 5,
    ONNX_MAX_ATTRIBUTES = 1000,  /* Of a node. */
    ONNX_MAX_STRINGS = 10000000, /* In one list. */
    ONNX_MAX_METADATA = 10000,
    ONNX_MAX_INLINED_BYTES = 64 << 20, /* Of functions, counted once for each call. */
};

typedef struct OnnxReader {
    const OwSource *source;
    OwModel *model;
    GHashTable *opsets;    /* Domain to its version, an int. */
    GHashTable *functions; /* Key to the OwReader of its message. */
    GHashTable *files;     /* Resolved path of external data to its GBytes. */
    GHashTable *inlined;   /* The addresses of the functions that have been called. */
    size_t inlined_bytes;
    OwSharing external;
    int depth; /* Of calls. */
} OnnxReader;

typedef struct OnnxCall OnnxCall;

/* The names of one graph, or of one call of a function. */
typedef struct OnnxScope {
    OnnxReader *reader;
    OwGraph *graph;
    struct OnnxScope *outer; /* NULL for the model's graph and for a function. */
    const OnnxCall *call;    /* The innermost one that is being inlined, or NULL. */
    GHashTable *values;      /* Name to OwValue, or to NULL for an input that a call leaves out. */
    GPtrArray *early;        /* Identity nodes that stand for names read before their definition. */
} OnnxScope;

typedef struct OnnxAttribute {
    char *name;
    OwReader body;
    OnnxScope *scope; /* Where it was written, which may be in a caller. */
} OnnxAttribute;

/* A node whose inputs and references to a caller's attributes have been resolved. */
typedef struct OnnxNode {
    OnnxScope *scope;
    char *name, *op_type, *domain, *overload;
    int opset;
    GPtrArray *inputs;  /* Of OwValue or NULL; the last is not NULL. */
    GArray *attributes; /* Of OnnxAttribute. */
    size_t n_outputs;   /* Up to the last that has a name, but all of a Split's. */
    GPtrArray *results; /* Of OwValue: for whoever builds the node to fill. */
} OnnxNode;

struct OnnxCall {
    const OnnxCall *caller;
    const OnnxNode *node;
    const OwMessage *function;
    GHashTable *opsets;
    GArray *defaults; /* Of OnnxAttribute. */
    char *prefix;     /* For the names inside. */
};

extern const OwSchema ow_onnx_entry_schema, ow_onnx_graph_schema, ow_onnx_attribute_schema;

/* model.c */

GHashTable *ow_onnx_read_opsets(const OwMessage *message, int field, OwError **error);
/* A copy of a domain's name, in which "ai.onnx" is "". */
char *ow_onnx_dup_domain(const OwMessage *message, int field, OwError **error);

/* scope.c */

OnnxScope ow_onnx_scope_new(OnnxReader *reader, OwGraph *graph, OnnxScope *outer,
                            const OnnxCall *call);
void ow_onnx_scope_clear(OnnxScope *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OnnxScope, ow_onnx_scope_clear)
/* Binds `name`, and gives it to a value that has none. A sparse value is read through a ToDense. */
bool ow_onnx_define(OnnxScope *scope, const char *name, OwValue *value, OwError **error);
/* `*value` is NULL for an absent input. A name may be defined later, until the scope is closed. */
bool ow_onnx_lookup(OnnxScope *scope, const char *name, OwValue **value, OwError **error);
bool ow_onnx_scope_close(OnnxScope *scope, OwError **error);

/* graph.c */

bool ow_onnx_read_main_graph(OnnxReader *reader, const OwMessage *graph, OwError **error);
/* Reads a graph attribute into `graph`, and appends its results to `results`. Its inputs are
 * `inputs`, or new arguments if that is NULL. */
bool ow_onnx_read_body(const OnnxNode *node, const OnnxAttribute *attribute, OwGraph *graph,
                       const GPtrArray *inputs, GPtrArray *results, OwError **error);

/* types.c */

typedef struct OnnxValueInfo {
    char *name;
    OwReader declared; /* The TypeProto. */
} OnnxValueInfo;

void ow_onnx_value_info_clear(OnnxValueInfo *info);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OnnxValueInfo, ow_onnx_value_info_clear)
bool ow_onnx_read_value_info(OwReader body, OnnxValueInfo *info, OwError **error);
/* What is not a tensor of numbers has an unknown element type. */
bool ow_onnx_read_type(OwReader body, OwSymbols *symbols, OwType *type, OwError **error);
bool ow_onnx_add_hints(OwModel *model, const OwMessage *graph);

/* node.c */

bool ow_onnx_read_nodes(OnnxScope *scope, const OwMessage *message, int field, OwError **error);
/* Whether it is that operator of the default domain. */
bool ow_onnx_is_standard(const OnnxNode *node, const char *op_type);
/* Appends a node that has `source`'s name. */
OwNode *ow_onnx_add_node(const OnnxNode *source, OwGraph *graph, const char *op,
                         OwValue *const *inputs, size_t n_inputs, OwAttrs *attrs, size_t n_outputs,
                         OwError **error);

/* operators.c */

bool ow_onnx_build_operator(OnnxNode *node, OwError **error);

/* attributes.c */

/* An array of OnnxAttribute. */
GArray *ow_onnx_list_attributes(OnnxScope *scope, const OwMessage *message, int field,
                                OwError **error);
const OnnxAttribute *ow_onnx_find_attribute(const GArray *attributes, const char *name);
/* Converts them all. Graphs are only named, in ONNX_ATTR_GRAPHS. */
bool ow_onnx_read_attrs(const OnnxNode *node, OwAttrs *attrs, OwError **error);
bool ow_onnx_set_strings(OwAttrs *attrs, const char *name, const OwMessage *message, int field,
                         OwError **error);

/* functions.c */

bool ow_onnx_index_functions(OnnxReader *reader, const OwMessage *model, OwError **error);
/* The message of the function that `node` calls, or NULL. */
const OwReader *ow_onnx_find_function(const OnnxNode *node);
bool ow_onnx_inline(OnnxNode *node, OwReader function, OwError **error);
/* Counts work that inlining multiplies, and fails past the limit. */
bool ow_onnx_charge(const OnnxScope *scope, size_t bytes, OwError **error);

/* control.c */

/* Gives `owner` the graph in the attribute `name`, with an argument for each of its inputs. */
bool ow_onnx_attach_graph(const OnnxNode *node, OwNode *owner, const char *name, OwError **error);
bool ow_onnx_build_if(OnnxNode *node, OwError **error);
bool ow_onnx_build_loop(OnnxNode *node, OwError **error);
bool ow_onnx_build_scan(OnnxNode *node, OwError **error);

/* sequences.c */

void ow_onnx_add_sequence_rules(OwRuleSet *rules);

/* tensor.c */

/* The name of a tensor, or of a sparse one. */
char *ow_onnx_dup_tensor_name(OwReader body, bool sparse, OwError **error);
/* Whether a message is a tensor of an element type that openwork has. */
bool ow_onnx_is_plain_tensor(OwReader body);
OwTensor *ow_onnx_read_tensor(OnnxReader *reader, OwReader body, bool sparse, OwError **error);
/* A Constant, or an opaque node if the tensor is not plain. */
OwValue *ow_onnx_read_constant(OnnxReader *reader, OwReader body, bool sparse, OwError **error);
OwTensor *ow_onnx_tensor_of_bytes(GBytes *bytes, OwError **error);

/* external.c */

/* The `size` bytes that a tensor keeps in another file. */
GBytes *ow_onnx_read_external(OnnxReader *reader, const OwMessage *tensor, size_t size,
                              OwError **error);

G_END_DECLS

#endif
