/* The plain data that programs, the library and backends exchange: types, tensors, attributes. */
#ifndef OPENWORK_TYPES_H
#define OPENWORK_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OW_API __attribute__((visibility("default")))

/* Opaque: see ow_error_get_message and ow_error_free. */
typedef struct _GError OwError;

typedef enum OwErrorCode {
    OW_ERROR_IO = 1,      /* A file could not be read or written. */
    OW_ERROR_FORMAT,      /* A file is damaged, or of another kind. */
    OW_ERROR_MODEL,       /* A graph is inconsistent. */
    OW_ERROR_RULE,        /* A rule is malformed, loops, or changes a type. */
    OW_ERROR_ARGUMENT,    /* An option or an input does not fit the model. */
    OW_ERROR_UNSUPPORTED, /* Valid, but not something that openwork does. */
    OW_ERROR_LIMIT,       /* Out of memory, or past a stated limit. */
    OW_ERROR_RUN,         /* An operator failed on its data. */
    OW_ERROR_CANCELLED,
} OwErrorCode;

/* Element types, numbered as in ONNX. A bool is one byte, 0 or 1. */
typedef enum OwDtype {
    OW_DTYPE_UNKNOWN = 0,
    OW_F32 = 1,
    OW_U8 = 2,
    OW_I8 = 3,
    OW_U16 = 4,
    OW_I16 = 5,
    OW_I32 = 6,
    OW_I64 = 7,
    OW_BOOL = 9,
    OW_F16 = 10,
    OW_F64 = 11,
    OW_U32 = 12,
    OW_U64 = 13,
    OW_BF16 = 16,
} OwDtype;

typedef enum OwFormat { OW_DENSE, OW_CSR, OW_CSC, OW_COO, OW_BSR } OwFormat;

enum { OW_MAX_RANK = 12, OW_RANK_UNKNOWN = -1 };

/* A size. In the type of a graph's value, a negative one is known only at run time: either
 * OW_DIM_UNKNOWN, or a symbol, which stands for the same size wherever it appears. */
typedef int64_t OwDim;
#define OW_DIM_UNKNOWN (-(INT64_C(1) << 62))

typedef struct OwType {
    OwDtype dtype;
    OwFormat format;
    int32_t rank;     /* Or OW_RANK_UNKNOWN. */
    uint32_t layout;  /* 0 is row-major; any other is private to the backend that makes it. */
    int32_t block[2]; /* BSR: the rows and columns of a block, which divide the matrix's. */
    double fill;      /* Sparse: the value of the absent entries. */
    OwDim dims[OW_MAX_RANK];
} OwType;

/* Unsigned integers of `width` bytes each: 1, 2, 4 or 8. */
typedef struct OwIndexArray {
    void *data;
    int32_t width;
} OwIndexArray;

/* A tensor in memory that the view does not own. Arrays are aligned for their elements.
 *
 *   format  indptr               indices                         data
 *   dense   -                    -                               row-major
 *   csr     rows + 1             count columns                   row by row
 *   csc     columns + 1          count rows                      column by column
 *   coo     -                    rank runs of count coordinates  in row-major order
 *   bsr     rows of blocks + 1   a block column for each block   row-major blocks, row by row
 *
 * CSR, CSC and BSR may have leading batch dimensions: `indptr` then runs on through the matrices,
 * and has one element more than they have rows (or columns) in all. Entries are sorted and
 * distinct. A stored value may equal the fill. */
typedef struct OwView {
    OwType type;
    int64_t count; /* The values in `data`: every element if dense, else the stored ones. */
    void *data;
    OwIndexArray indptr, indices;
} OwView;

static inline int64_t ow_index_get(OwIndexArray array, int64_t i)
{
    switch (array.width) {
    case 1:
        return ((const uint8_t *)array.data)[i];
    case 2:
        return ((const uint16_t *)array.data)[i];
    case 4:
        return ((const uint32_t *)array.data)[i];
    default:
        return ((const int64_t *)array.data)[i];
    }
}

static inline void ow_index_set(OwIndexArray array, int64_t i, int64_t value)
{
    switch (array.width) {
    case 1:
        ((uint8_t *)array.data)[i] = (uint8_t)value;
        break;
    case 2:
        ((uint16_t *)array.data)[i] = (uint16_t)value;
        break;
    case 4:
        ((uint32_t *)array.data)[i] = (uint32_t)value;
        break;
    default:
        ((int64_t *)array.data)[i] = value;
    }
}

typedef enum OwAttrKind {
    OW_ATTR_INT,
    OW_ATTR_FLOAT,
    OW_ATTR_STRING,
    OW_ATTR_INTS,
    OW_ATTR_FLOATS,
    OW_ATTR_STRINGS,
    OW_ATTR_TENSOR,
} OwAttrKind;

/* The pointer that goes with `kind` holds `count` elements: one, unless the kind is a list. */
typedef struct OwAttr {
    const char *name;
    OwAttrKind kind;
    size_t count;
    const int64_t *ints;
    const double *floats;
    const char *const *strings;
    const OwView *tensor;
} OwAttr;

/* A node's attributes, sorted by name. Those that have a default are always present. */
typedef struct OwAttrs {
    OwAttr *items;
    size_t count;
} OwAttrs;

#ifdef __cplusplus
}
#endif

#endif
