/* What the files of the TFLite frontend share. */
#ifndef OW_FRONTENDS_TFLITE_READER_H
#define OW_FRONTENDS_TFLITE_READER_H

#include "frontends/frontend.h"
#include "frontends/tflite/schema.h"
#include "frontends/wire/flatbuffer.h"

G_BEGIN_DECLS

#define TFLITE_PREFIX "tflite."

typedef struct TfliteFile {
    const OwSource *source;
    OwVector codes, subgraphs, buffers;
    uint64_t claimed; /* For ow_check_sparse_claim. */
    int depth;        /* Of the subgraphs that are being read. */
} TfliteFile;

/* A tensor's value in the graph. Operators compute on the numbers that quantised codes stand for.
 */
typedef struct TfliteSlot {
    OwValue *stored, *real;
    bool is_updated; /* A state that an operator has changed in place. */
} TfliteSlot;

/* One use of a subgraph, whose nodes go into `graph`. */
typedef struct TfliteScope {
    TfliteFile *file;
    OwGraph *graph;
    OwVector tensors;
    TfliteSlot *slots;
} TfliteScope;

/* graph.c */

/* Adds the nodes of a subgraph to `graph`, reading `inputs`, and appends its outputs. An input
 * that is NULL keeps the data that the file has for it. */
bool ow_tflite_read_subgraph(TfliteFile *file, int64_t index, OwGraph *graph,
                             const GPtrArray *inputs, GPtrArray *outputs, OwError **error);
/* A node of an operator that the table may lack. */
OwNode *ow_tflite_add_node(OwGraph *graph, const char *op, OwValue *const *inputs, size_t n_inputs,
                           OwAttrs *attrs, size_t n_outputs, OwError **error);

/* operators.c */

typedef struct TfliteNode TfliteNode;
/* Builds an operator that runs subgraphs. */
typedef bool (*TfliteBuild)(TfliteNode *node, OwError **error);

typedef enum TfliteTrait {
    TFLITE_RAW = 1,      /* Works on quantised codes as they are. */
    TFLITE_MOVES = 2,    /* Each element of a result is one of an operand's, or 0. */
    TFLITE_TYPED = 4,    /* Gets the element type of its last result as the attribute `dtype`. */
    TFLITE_HYBRID = 8,   /* Where its result is a float, takes unsigned weights for signed ones. */
    TFLITE_UPDATES = 16, /* May change the states among its operands. */
} TfliteTrait;

struct TfliteNode {
    TfliteScope *scope;
    OwTable table;
    char *op;
    unsigned traits;
    TfliteBuild build; /* NULL if it becomes a foreign node. */
    OwAttrs attrs;
    GPtrArray *inputs, *outputs; /* Of OwValue. */
};

/* Sets `op`, `traits`, `build` and `attrs`. */
bool ow_tflite_identify(TfliteNode *node, OwError **error);

/* custom.c */

/* Fills the empty `attrs`, if the options are a map of numbers. */
bool ow_tflite_read_custom_options(OwReader bytes, OwAttrs *attrs);

/* control.c */

bool ow_tflite_build_if(TfliteNode *node, OwError **error);
bool ow_tflite_build_while(TfliteNode *node, OwError **error);
bool ow_tflite_build_composite(TfliteNode *node, OwError **error);

/* tensor.c */

/* OW_DTYPE_UNKNOWN for strings and the like. 4-bit integers are widened to 8. */
OwDtype ow_tflite_get_dtype(OwTable tensor);
bool ow_tflite_has_nibbles(OwTable tensor);
/* The bytes in the slot `inside`, or past 2 GB those that follow the FlatBuffer, whose offset and
 * size are in the slot `outside` and the next. */
OwVector ow_tflite_get_bytes(OwTable table, size_t inside, size_t outside, const char *name);
/* With unknown sizes where the model lets them vary. */
bool ow_tflite_read_type(OwTable tensor, OwType *type, OwError **error);
bool ow_tflite_has_data(const TfliteFile *file, OwTable tensor);
/* The dense value of a tensor that is no operator's result: a weight, or a state. */
bool ow_tflite_read_initial(const TfliteScope *scope, OwTable tensor, TfliteSlot *slot,
                            OwError **error);

/* sparsity.c */

/* A sparse tensor from the stored `values`, a vector, and the dense `type`. */
OwTensor *ow_tflite_read_sparse(OwTable sparsity, const OwType *type, const OwTensor *values,
                                uint64_t *claimed, OwError **error);

/* quantization.c */

bool ow_tflite_is_quantized(OwTable tensor);
/* Whether two quantised tensors have one and the same scale and zero point. */
bool ow_tflite_share_grid(OwTable a, OwTable b);
OwValue *ow_tflite_quantize(OwGraph *graph, OwTable tensor, OwValue *real, OwError **error);
OwValue *ow_tflite_dequantize(OwGraph *graph, OwTable tensor, OwValue *codes, OwError **error);
/* Early converters had no INT8, and gave a dynamic-range model's weights the type UINT8. */
bool ow_tflite_may_be_signed(OwTable tensor);
OwValue *ow_tflite_dequantize_signed(OwGraph *graph, OwTable tensor, OwValue *codes,
                                     OwError **error);

/* recurrent.c */

void ow_tflite_add_recurrent_rules(OwRuleSet *rules);

G_END_DECLS

#endif
