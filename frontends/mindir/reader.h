/* What the parts of the MindIR reader share.
 *
 * MindIR is a functional language, with tuples, closures and recursion. The reader runs it on items
 * that stand for values, so that only the primitives on tensors are left, as foreign operators such
 * as ms.Conv2D. */
#ifndef OW_FRONTENDS_MINDIR_READER_H
#define OW_FRONTENDS_MINDIR_READER_H

#include "frontends/frontend.h"
#include "frontends/wire/protobuf.h"

/* clang-format off */
enum { GRAPH_NODE = 1, GRAPH_NAME = 2, GRAPH_PARAMETER = 3, GRAPH_INPUT = 5, GRAPH_OUTPUT = 6 };
enum { NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_OP_TYPE = 4, NODE_ATTRIBUTE = 5 };
enum { PRIMITIVE_NAME = 1, PRIMITIVE_OP_TYPE = 2, PRIMITIVE_ATTRIBUTE = 3 };
/* clang-format on */

enum { MS_MAX_DEPTH = 256, MS_MAX_STEPS = 2000000 };

typedef struct MsNode {
    const char *output, *op_type;
    GPtrArray *inputs; /* Their names. */
    OwReader body;
} MsNode;

typedef struct MsFunction {
    const char *name, *output;
    GPtrArray *parameters; /* Their names. */
    GPtrArray *nodes;      /* Of MsNode, in order. */
    GPtrArray *callees;    /* The functions that it names. */
} MsFunction;

typedef enum MsKind {
    MS_NOTHING, /* None, or a monad, which only orders effects. */
    MS_NUMBER,  /* A Python number. */
    MS_STRING,
    MS_CONSTANT,
    MS_VALUE,
    MS_TUPLE,
    MS_CLOSURE, /* `function`, with its first arguments. */
    MS_CHOICE,  /* A condition, and the two items between which Switch chooses. */
    MS_JUMP,    /* The end of an iteration of `loop`: whether to go on, and with which arguments. */
    MS_NEVER,   /* The result of a path that cannot be taken. */
} MsKind;

typedef struct MsItem {
    MsKind kind;
    OwDtype dtype; /* Of a number, which is `number` if that is a float type, and else `integer`. */
    int64_t integer;
    double number;
    const char *text;
    OwTensor *tensor;
    OwValue *value;
    const MsFunction *function;
    const struct MsLoop *loop;
    size_t count, weight; /* `weight` counts the items inside, at any depth. */
    const struct MsItem *const *items;
    const OwGraph *overwritten_in; /* Where an operator has changed the tensor in place, or NULL. */
    const char *const *names;      /* Of a tuple's items, or NULL. */
} MsItem;

/* A recursive function that is being turned into a Loop, or run once more behind it. */
typedef struct MsLoop {
    const MsFunction *header;
    const MsItem *arguments; /* A tuple of those that the iteration began with; NULL behind it. */
    const struct MsLoop *outer;
} MsLoop;

/* One call of a function. A function may read the values of those that called it. */
typedef struct MsFrame {
    GHashTable *items; /* By name. */
    const struct MsFrame *caller;
    const MsLoop *loop; /* The innermost. */
    OwGraph *graph;
    int depth;
} MsFrame;

typedef struct MsReader {
    GBytes *file;
    OwModel *model;
    GHashTable *functions, *primitives;   /* From a name to its MsFunction, or its message. */
    GHashTable *globals;                  /* From the name of a weight or constant to its item. */
    GPtrArray *blocks, *arrays, *tensors; /* What lasts as long as the reader. */
    GPtrArray *overwritten;               /* The items that have been changed in place, in order. */
    size_t steps;
} MsReader;

extern const OwSchema ow_ms_node_schema, ow_ms_primitive_schema;

/* items.c */

void *ow_ms_alloc(MsReader *reader, size_t count, size_t size);
/* NULL on failure. */
const char *ow_ms_text(MsReader *reader, OwReader bytes, OwError **error);
MsItem *ow_ms_item(MsReader *reader, MsKind kind);
const MsItem *ow_ms_value(MsReader *reader, OwValue *value);
const MsItem *ow_ms_truth(MsReader *reader, bool truth);
/* Copies the list. NULL if that is past the reader's budget. */
MsItem *ow_ms_compound(MsReader *reader, MsKind kind, const MsItem *const *items, size_t count,
                       OwError **error);
/* Counts work against the budget, which bounds what inlining can multiply. */
bool ow_ms_spend(MsReader *reader, size_t steps, OwError **error);
bool ow_ms_is_tensor(const MsItem *item);
void ow_ms_overwrite(MsReader *reader, const MsItem *item, const OwGraph *graph);
/* An operator that works in place gives a new value here, so the old one must not be read again. */
bool ow_ms_refuse_alias(OwError **error);
/* The item as an operator's input, which is NULL for nothing. */
bool ow_ms_to_value(const MsItem *item, OwGraph *graph, OwValue **value, OwError **error);

/* attributes.c */

/* Gives the name too, unless `name` is NULL. */
const MsItem *ow_ms_read_tensor(MsReader *reader, OwReader body, const char **name,
                                OwError **error);
bool ow_ms_read_type(OwReader tensor, OwType *type, OwError **error);
const MsItem *ow_ms_read_constant(MsReader *reader, const MsNode *node, OwError **error);
bool ow_ms_read_attrs(MsReader *reader, const OwMessage *owner, int field, OwAttrs *attrs,
                      OwError **error);
/* The length of the tuple that a node declares as its result; 0 if that is no tuple. */
bool ow_ms_count_results(const OwMessage *node, size_t *count, OwError **error);

/* functions.c */

/* Runs the nodes of `function` in `frame`, which holds its arguments, and gives its result. */
const MsItem *ow_ms_run(MsReader *reader, const MsFunction *function, MsFrame *frame,
                        OwError **error);
/* Inlines it in `graph`, inside `loop`. `arguments` is a tuple or a closure. */
const MsItem *ow_ms_inline(MsReader *reader, const MsFunction *function, const MsItem *arguments,
                           const MsFrame *caller, const MsLoop *loop, OwGraph *graph,
                           OwError **error);

/* control.c */

/* Calls a closure, or a choice between two, with a tuple of further arguments. */
const MsItem *ow_ms_call(MsReader *reader, const MsItem *callee, const MsItem *arguments,
                         const MsFrame *caller, OwGraph *graph, OwError **error);

/* Like ow_fail, for a function that returns a pointer. */
#define ow_ms_fail(error, code, ...) (g_set_error((error), OW_ERROR, (code), __VA_ARGS__), NULL)

#endif
