/* Operators: the table in ops.def, and foreign ones that a frontend, rule or backend names. */
#ifndef OW_IR_OPS_H
#define OW_IR_OPS_H

#include "ir/attrs.h"

G_BEGIN_DECLS

/* The dense operators have the names and the meaning of this ONNX opset. */
enum { OW_OPSET = 21 };

typedef enum OwOpId {
    OW_OP_FOREIGN,
#define OW_OP(id, ...) OW_OP_##id,
#include "ir/ops.def"
#undef OW_OP
    OW_N_OPS
} OwOpId;

typedef enum OwTrait {
    OW_TRAIT_NONE = 0,
    /* Each element of the one result depends only on the same elements of the inputs, broadcast. */
    OW_TRAIT_ELEMENTWISE = 1 << 0,
    /* With two inputs, their order does not matter. */
    OW_TRAIT_COMMUTATIVE = 1 << 1,
    /* The result is the first input's elements, in their order, under another shape. */
    OW_TRAIT_VIEW = 1 << 2,
    /* A second copy costs next to nothing, so another reader does not hold a rule back. */
    OW_TRAIT_CHEAP = 1 << 3,
    /* Multiplies by a weight: a pruned constant may be stored sparse for it. */
    OW_TRAIT_PRODUCT = 1 << 4,
    /* Inputs may be sparse. Every other operator gets them through a ToDense. */
    OW_TRAIT_SPARSE = 1 << 5,
    /* Never folded: the constants that it reads are the compact form. */
    OW_TRAIT_EXPANDS = 1 << 6,
    /* Cannot fail on operands of a valid type, so it may be moved out of a loop. */
    OW_TRAIT_TOTAL = 1 << 7,
    /* Owns nested graphs. */
    OW_TRAIT_CONTROL = 1 << 8,
    /* Reduces along the axes in its second input, with `keepdims` and `noop_with_empty_axes`. */
    OW_TRAIT_REDUCTION = 1 << 9,
} OwTrait;

typedef enum OwPresence {
    OW_ATTR_DEFAULTED, /* The spec's value is the default. */
    OW_ATTR_OPTIONAL,
    OW_ATTR_REQUIRED,
    OW_ATTR_IGNORED, /* Accepted, of any kind, and dropped. */
} OwPresence;

typedef struct OwAttrSpec {
    OwAttr attr;
    OwPresence presence;
} OwAttrSpec;

typedef struct OwInfer OwInfer;
typedef bool (*OwInferFunc)(const OwInfer *infer, OwError **error);

typedef struct OwOp {
    OwOpId id;
    unsigned traits;
    const char *name;
    /* A letter for each input, in upper case if it is required: T and U for two groups that each
     * share an element type, I for i64 (or any index type that the shape function accepts), B for
     * bool, A for any. A final * repeats the last letter. NULL if undeclared. A number in a rule
     * takes its element type from this. */
    const char *inputs;
    int min_outputs, max_outputs;
    OwInferFunc infer;       /* NULL for an opaque operator, whose results keep their types. */
    const OwAttrSpec *attrs; /* Ends at a NULL name. NULL if undeclared: anything goes. */
    const void *data;        /* For the shape function of a foreign operator. */
} OwOp;

extern const OwOp ow_op_table[OW_N_OPS];

/* The table's operator of that name, or NULL. */
const OwOp *ow_op_find(const char *name);
const OwAttrSpec *ow_op_find_attr(const OwOp *op, const char *name);

size_t ow_op_min_inputs(const OwOp *op);
size_t ow_op_max_inputs(const OwOp *op);
/* The letter of `inputs` for that input, in upper case; 'A' past the end. */
char ow_op_input_class(const OwOp *op, size_t index);

/* Refuses attributes that `op` lacks, requires or has as another kind; turns integers into floats
 * where it wants those; drops the ignored ones and adds the defaults. */
bool ow_op_complete_attrs(const OwOp *op, OwAttrs *attrs, OwError **error);
/* Whether `attr` is what leaving it out would mean. */
bool ow_op_attr_is_default(const OwOp *op, const OwAttr *attr);

G_END_DECLS

#endif
