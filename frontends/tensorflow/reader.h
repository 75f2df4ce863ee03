/* What the parts of the TensorFlow reader share. A graph or a function is parsed into a TfBody,
 * whose Switch/Merge control flow is then given structure, and which is built once for each call.
 * A node whose operator is Conv2D becomes the foreign operator tf.Conv2D. */
#ifndef OW_FRONTENDS_TENSORFLOW_READER_H
#define OW_FRONTENDS_TENSORFLOW_READER_H

#include "frontends/frontend.h"
#include "frontends/tensorflow/proto.h"
#include "frontends/wire/protobuf.h"

#define TF_PREFIX "tf."
#define TF_HOW_TO_EXPORT                                                                           \
    "model.export(\"folder\") in Keras, or tf.saved_model.save(model, \"folder\")"

typedef struct TfNode TfNode;
typedef struct TfBundle TfBundle;

typedef struct TfEdge {
    TfNode *node;
    size_t index;
} TfEdge;

/* The nodes that run together: those of a branch, or of a loop. NULL is the body itself. */
typedef struct TfRegion {
    const struct TfRegion *parent;
    int depth;
    TfEdge predicate; /* Of a branch, which runs if that is `side`. */
    bool side;
    TfNode *loop; /* Of a loop. */
} TfRegion;

typedef enum TfKind {
    TF_OPERATOR,
    TF_ARGUMENT, /* Its value is given: an input, or a loop's variable, which reads its Enter. */
    TF_FORWARD,  /* Each result is its first input. */
    TF_SWITCH,
    TF_MERGE,
    TF_IF,           /* Reads a predicate, the results if it holds, and the results if not. */
    TF_LOOP,         /* Reads a condition, the variables, and their next values. */
    TF_UNSTRUCTURED, /* Control flow that is neither. It is left opaque, without its inputs. */
} TfKind;

struct TfNode {
    const char *name, *op;
    OwReader definition; /* The NodeDef; empty for a node that the reader made. */
    TfKind kind;
    GArray *in, *after; /* Of TfEdge: the inputs, and the nodes that only have to run first. */
    size_t n_out;
    GPtrArray
        *result_names; /* In a function: those that readers use, if the operator is unknown. */
    bool is_read;
    const TfRegion *region;
    const TfRegion *sides[2]; /* Of a Switch or an If, for false and true; of a Loop, its own. */
    TfNode *loop;             /* Of an Enter. */
    size_t level;             /* The most Merges on any path that leads here. */
    const char *writer; /* An operator that changes a variable, here or in what must run first. */
    const char *key, *slice; /* Of a variable: where the checkpoint has it. */
    OwValue *constant;       /* Once it has been built. */
};

typedef struct TfBody {
    GPtrArray *nodes; /* Of TfNode, in the file's order; then those that the reader made. */
    GHashTable *by_name;
    GPtrArray *arguments; /* Of TfNode. */
    GArray *results;      /* Of TfEdge. */
    GHashTable *regions;  /* NULL until the branches are found. */
    const char *writer;   /* Of a function: as in TfNode, for any of its nodes. */
} TfBody;

typedef struct TfFunction {
    OwReader definition;
    TfBody *body; /* NULL until it is called. */
} TfFunction;

typedef struct TfReader {
    const OwSource *source;
    GBytes *file; /* In the binary encoding. */
    OwModel *model;
    GHashTable *functions; /* From names to TfFunction. */
    char *variables;       /* What the names of a SavedModel's checkpoint files start with. */
    TfBundle *bundle;      /* NULL until a variable is needed. */
    uint64_t n_filled;     /* Elements that constants claim without listing them. */
    bool has_old_shapes;
    size_t n_visits;
    int n_calls; /* Under way. */
} TfReader;

/* One building of a region, or of a body. */
typedef struct TfScope {
    TfReader *reader;
    const struct TfScope *parent;
    const TfRegion *region;
    OwGraph *graph;
    const char *prefix; /* Of the names: the calls that led here. */
    GHashTable *values; /* From a node to the array of its results. */
} TfScope;

static inline TfEdge *ow_tf_input(const TfNode *node, size_t index)
{
    return &g_array_index(node->in, TfEdge, index);
}

static inline bool ow_tf_is(const TfNode *node, const char *op)
{
    return g_str_equal(node->op, op);
}

/* recognize.c */

enum { TF_FOOTER_SIZE = 48 }; /* Of a checkpoint's index. */

/* The path of the file that holds the graph, or NULL. */
char *ow_tf_find_saved_model(const char *folder);
bool ow_tf_is_saved_model(GBytes *bytes);
/* Whether `bytes` end like a checkpoint's index. */
bool ow_tf_is_bundle_index(GBytes *bytes);

/* text.c */

/* Whether `text` starts like a GraphDef, or a SavedModel, in protobuf's text format. */
bool ow_tf_is_text(GBytes *text, bool saved_model);
GBytes *ow_tf_encode_text(GBytes *text, bool saved_model, OwError **error);

/* tensor.c */

/* OW_DTYPE_UNKNOWN for one that openwork lacks. */
OwDtype ow_tf_dtype(uint64_t code);
/* "complex64"; "" if unknown. */
const char *ow_tf_dtype_name(uint64_t code);
/* Sets the rank and the sizes. */
bool ow_tf_read_shape(OwReader shape, OwType *type, OwError **error);
/* Leaves `*tensor` NULL if openwork lacks its element type. */
bool ow_tf_read_tensor(TfReader *reader, OwReader bytes, OwTensor **tensor, OwError **error);
/* The elements of a tensor of strings. */
GPtrArray *ow_tf_read_strings(OwReader bytes, OwError **error);

/* attributes.c */

/* Of a map's entry. */
extern const OwSchema ow_tf_entry_schema;

/* Opens a node's AttrValue, which is empty if the node lacks it. */
bool ow_tf_open_attr(const TfNode *node, const char *name, OwMessage *value, OwError **error);
/* Those that bear on the results. Element types are openwork's, and a function is its name. */
bool ow_tf_read_attrs(TfReader *reader, const TfNode *node, OwAttrs *attrs, OwError **error);
/* What a node's attributes tell of the type of a result, which may be nothing. */
bool ow_tf_read_type(TfEdge result, OwType *type, OwError **error);

/* body.c */

TfBody *ow_tf_read_graph(TfReader *reader, OwReader graph, OwError **error);
/* Parses a function when it is first asked for. */
TfBody *ow_tf_get_function(TfReader *reader, const char *name, OwError **error);
void ow_tf_body_free(TfBody *body);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TfBody, ow_tf_body_free)
TfNode *ow_tf_add_node(TfBody *body, const char *name, const char *op, TfKind kind);
/* `text` is "node" or "node:1". */
bool ow_tf_find_tensor(TfBody *body, const char *text, TfEdge *edge, OwError **error);
TfEdge ow_tf_skip_identities(TfEdge edge);

/* structure.c */

typedef enum TfStep { TF_ENTER, TF_SKIP, TF_STOP } TfStep;
typedef struct TfWalk {
    TfStep (*meet)(TfNode *node, void *data, OwError **error); /* Optional; once for each node. */
    bool (*leave)(TfNode *node, void *data, OwError **error);  /* After all that it reads. */
    void *data;
    bool follows_order; /* Whether `after` counts. */
} TfWalk;

/* Fails on a cycle. */
bool ow_tf_walk(const TfWalk *walk, const TfEdge *roots, size_t count, OwError **error);
bool ow_tf_region_is_within(const TfRegion *region, const TfRegion *outer);
/* Turns each loop's cycles into a TF_LOOP. */
bool ow_tf_find_loops(TfBody *body, OwError **error);
/* Gives a region to each node that `roots` need, and gathers their Merges into TF_IFs. */
bool ow_tf_find_branches(TfBody *body, const TfEdge *roots, size_t count, OwError **error);

/* build.c */

TfScope ow_tf_scope_within(const TfScope *parent, const TfRegion *region, OwGraph *graph);
void ow_tf_scope_clear(TfScope *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TfScope, ow_tf_scope_clear)
void ow_tf_bind(const TfScope *scope, const TfNode *argument, OwValue *value);
/* The value of something that has been built. */
OwValue *ow_tf_look_up(const TfScope *scope, TfEdge edge, OwError **error);
/* Builds what `roots` need of the scope's region, and appends their values. */
bool ow_tf_build(const TfScope *scope, const TfEdge *roots, size_t count, GPtrArray *values,
                 OwError **error);
/* Adds a node of one input and one result. Takes `attrs`. */
OwValue *ow_tf_add_helper(OwGraph *graph, const char *op, OwValue *input, OwAttrs *attrs);

/* openwork keeps no state between runs. So unless `writer` is NULL, this puts `value` behind an
 * opaque node of that operator, and a model that needs it is refused by that name. */
OwValue *ow_tf_mark_stateful(OwGraph *graph, OwValue *value, const char *writer);

/* control.c */

/* Whether the node is a call, or control flow. */
bool ow_tf_is_control(const TfReader *reader, const TfNode *node);
/* Appends its results. */
bool ow_tf_build_control(const TfScope *scope, const TfNode *node, const char *name,
                         GPtrArray *results, OwError **error);

/* lists.c */

void ow_tf_add_list_rules(OwRuleSet *rules);

/* bundle.c */

TfBundle *ow_tf_bundle_new(const OwSource *source, const char *prefix, OwError **error);
void ow_tf_bundle_free(TfBundle *bundle);
/* `slice` is as RestoreV2 takes it. Leaves `*tensor` NULL if openwork lacks its element type. */
bool ow_tf_bundle_read(TfBundle *bundle, const char *key, const char *slice, OwTensor **tensor,
                       OwError **error);

/* ends.c */

/* An input or an output of the model. */
typedef struct TfEnd {
    const char *name;
    TfEdge edge;
    OwType type;
} TfEnd;

/* Builds the model between two arrays of TfEnd. A Placeholder that it needs is an input too. */
bool ow_tf_build_model(TfReader *reader, TfBody *body, const GArray *inputs, const GArray *outputs,
                       OwError **error);
/* A GraphDef names no outputs: they are the nodes that nobody reads. */
bool ow_tf_read_graph_def(TfReader *reader, OwError **error);

/* saved_model.c */

bool ow_tf_read_saved_model(TfReader *reader, OwError **error);

#endif
