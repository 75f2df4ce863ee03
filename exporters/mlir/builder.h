/* Writes MLIR's text: types, scalar arithmetic, and loops over tensors.
 *
 * The first refusal is kept in `error`, and building goes on harmlessly, so that callers need not
 * check each step. All strings last as long as the builder. */
#ifndef OW_EXPORTERS_MLIR_BUILDER_H
#define OW_EXPORTERS_MLIR_BUILDER_H

#include "exporters/export.h"

G_BEGIN_DECLS

/* Stands for MLIR's `index`. */
#define OW_INDEX OW_DTYPE_UNKNOWN

/* The layout of a COO tensor whose entries are in any order. */
enum { OW_MLIR_UNSORTED = 1 };
enum { OW_MLIR_MAX_INPUTS = 5 };

typedef struct OwScalar {
    const char *name;
    OwDtype dtype;
} OwScalar;

typedef struct OwMlirTensor {
    const char *name;
    OwType type;
} OwMlirTensor;

typedef struct OwMlir {
    OwOutput *output; /* NULL in a rehearsal, which only collects `aliases` and `indices`. */
    const OwExportOptions *options;
    GStringChunk *strings;
    GPtrArray *aliases, *indices; /* Their definitions, in order of first use. */
    GHashTable *defined;
    const char **names; /* By value id. */
    size_t n_names;
    int indent;
    OwError *error;        /* Its message continues "cannot express an OPERATOR". */
    const OwNode *culprit; /* The innermost node that was refused. */
} OwMlir;

void ow_mlir_refuse(OwMlir *m, const char *format, ...) G_GNUC_PRINTF(2, 3);
const char *ow_mlir_text(OwMlir *m, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Writes a line. Braces at its ends open and close a level of indentation. */
void ow_mlir_line(OwMlir *m, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Writes "%N = " and a line, and gives that name. */
const char *ow_mlir_op(OwMlir *m, const char *format, ...) G_GNUC_PRINTF(2, 3);
const char *ow_mlir_fresh(OwMlir *m);
/* `list`, a comma if it is not empty, and `item`. */
const char *ow_mlir_join(OwMlir *m, const char *list, const char *item);
const char *ow_mlir_join_scalars(OwMlir *m, const OwScalar *scalars, int count);
const char *ow_mlir_quote(OwMlir *m, const char *text);

/* MLIR 19 miscompiles blocks of one row or column, so such a tensor is encoded as CSR. */
static inline bool ow_mlir_has_thin_blocks(const OwType *type)
{
    return type->format == OW_BSR && (type->block[0] == 1 || type->block[1] == 1);
}

/* MLIR's sparse tensors cannot hold i1. */
static inline OwDtype ow_mlir_stored_dtype(const OwType *type)
{
    return ow_type_is_sparse(type) && type->dtype == OW_BOOL ? OW_U8 : type->dtype;
}

/* Sums of half floats are kept in f32. */
static inline OwDtype ow_mlir_sum_dtype(OwDtype dtype)
{
    return dtype == OW_F16 || dtype == OW_BF16 ? OW_F32 : dtype;
}

const char *ow_mlir_element(OwDtype dtype);
const char *ow_mlir_type(OwMlir *m, const OwType *type);

OwScalar ow_mlir_index(OwMlir *m, int64_t number);
/* An infinity stands for the extreme of an integer type. */
OwScalar ow_mlir_number(OwMlir *m, OwDtype dtype, double number);
OwMlirTensor ow_mlir_constant(OwMlir *m, const OwView *dense);
OwScalar ow_mlir_cast(OwMlir *m, OwScalar scalar, OwDtype dtype);

/* Computes a formula such as "div(1, add(1, exp(neg(a))))", in which a, b, c... are the operands
 * and $name is one of `attrs`. cast(x) gives a `dtype`; a number takes the type of its neighbours.
 */
OwScalar ow_mlir_formula(OwMlir *m, const char *formula, const OwScalar *operands,
                         const OwAttrs *attrs, OwDtype dtype);
#define ow_mlir_compute(m, formula, ...)                                                           \
    ow_mlir_formula((m), (formula), (const OwScalar[]){__VA_ARGS__}, NULL, OW_INDEX)

OwScalar ow_mlir_dim(OwMlir *m, const OwMlirTensor *tensor, int axis);
void ow_mlir_dims(OwMlir *m, const OwMlirTensor *tensor, OwScalar *sizes);
OwScalar ow_mlir_extract(OwMlir *m, const OwMlirTensor *tensor, const OwScalar *at);
/* `at` addresses a tensor of the type `to`, to which `tensor` broadcasts. */
OwScalar ow_mlir_extract_broadcast(OwMlir *m, const OwMlirTensor *tensor, const OwScalar *at,
                                   const OwType *to);
OwMlirTensor ow_mlir_insert(OwMlir *m, OwScalar value, const OwMlirTensor *tensor,
                            const OwScalar *at);

/* Of `sizes`, one for each axis, only those are read that the type lacks. */
OwMlirTensor ow_mlir_empty(OwMlir *m, const OwType *type, const OwScalar *sizes);
OwMlirTensor ow_mlir_filled(OwMlir *m, const OwType *type, const OwScalar *sizes, OwScalar value);
OwMlirTensor ow_mlir_reshape(OwMlir *m, const OwMlirTensor *tensor, const OwType *type,
                             const OwScalar *sizes);
/* For a dense operand of a sparse operation. MLIR would fuse the loop that makes it into that
 * operation, and then be unable to sparsify the two together; a copy keeps them apart. */
OwMlirTensor ow_mlir_isolate(OwMlir *m, const OwMlirTensor *tensor);
/* The same tensor in another format, or with more or fewer of its sizes known. */
OwMlirTensor ow_mlir_convert(OwMlir *m, const OwMlirTensor *tensor, const OwType *type);

/* A linalg.generic. Its loops are d0, d1 and so on, and a map lists an expression for each axis. */
typedef struct OwGeneric {
    int n_loops, n_inputs;
    uint32_t reduced; /* A bit for each loop. */
    OwMlirTensor inputs[OW_MLIR_MAX_INPUTS], start;
    const char *maps[OW_MLIR_MAX_INPUTS], *start_map;
    /* Set by ow_mlir_begin. */
    OwScalar elements[OW_MLIR_MAX_INPUTS], current;
    const char *name;
} OwGeneric;

/* "d2, d3" for `first` 2 and `count` 2. */
const char *ow_mlir_loops(OwMlir *m, int first, int count);
void ow_mlir_add_input(OwGeneric *generic, const OwMlirTensor *tensor, const char *map);
void ow_mlir_begin(OwMlir *m, OwGeneric *generic);
void ow_mlir_positions(OwMlir *m, int count, OwScalar *at);
/* Begins a generic without inputs that computes each element of a tensor from its position. */
void ow_mlir_begin_tabulate(OwMlir *m, OwGeneric *generic, const OwType *type,
                            const OwScalar *sizes, OwScalar *at);
OwMlirTensor ow_mlir_end(OwMlir *m, const OwGeneric *generic, OwScalar element);

/* An scf.for from 0 that updates one tensor. */
typedef struct OwMlirFor {
    OwScalar index;
    OwMlirTensor current;
    const char *name;
} OwMlirFor;

OwMlirFor ow_mlir_begin_for(OwMlir *m, OwScalar count, const OwMlirTensor *start);
OwMlirTensor ow_mlir_end_for(OwMlir *m, const OwMlirFor *loop, const OwMlirTensor *next);

/* A formula applied to dense operands, broadcast to a tensor of `type`. */
OwMlirTensor ow_mlir_map(OwMlir *m, const char *formula, const OwMlirTensor *operands, int count,
                         const OwAttrs *attrs, const OwType *type);
/* A dense tensor with another element type. */
OwMlirTensor ow_mlir_cast_all(OwMlir *m, const OwMlirTensor *tensor, OwDtype dtype);
/* The size that the operands which reach that `axis` of `type` broadcast to. */
OwScalar ow_mlir_broadcast_size(OwMlir *m, const OwMlirTensor *operands, int count,
                                const OwType *type, int axis);
/* Folds the `axes`, a bit for each, which get the size 1. In `formula`, a is the result so far. */
OwMlirTensor ow_mlir_reduce(OwMlir *m, const char *formula, double start,
                            const OwMlirTensor *tensor, uint32_t axes);
/* The product of the sizes of those axes. */
OwScalar ow_mlir_count(OwMlir *m, const OwMlirTensor *tensor, uint32_t axes);
/* A tensor without axes, of that element type. */
OwMlirTensor ow_mlir_wrap(OwMlir *m, OwScalar scalar, OwDtype dtype);

G_END_DECLS

#endif
