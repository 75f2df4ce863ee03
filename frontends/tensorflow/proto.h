/* The field numbers of TensorFlow's messages. */
#ifndef OW_FRONTENDS_TENSORFLOW_PROTO_H
#define OW_FRONTENDS_TENSORFLOW_PROTO_H

enum { ENTRY_KEY = 1, ENTRY_VALUE = 2 };

enum { GRAPH_NODE = 1, GRAPH_LIBRARY = 2, GRAPH_VERSIONS = 4 };
enum { VERSIONS_PRODUCER = 1 };
enum { LIBRARY_FUNCTION = 1 };
enum { FUNCTION_SIGNATURE = 1, FUNCTION_NODE = 3, FUNCTION_RET = 4 };
enum { OP_NAME = 1, OP_INPUT = 2, OP_OUTPUT = 3 };
enum { ARG_NAME = 1 };
enum { NODE_NAME = 1, NODE_OP = 2, NODE_INPUT = 3, NODE_ATTR = 5 };

/* An AttrValue. Its list has the same numbers, but for the functions. */
enum {
    ATTR_LIST = 1,
    ATTR_STRING = 2,
    ATTR_INT = 3,
    ATTR_FLOAT = 4,
    ATTR_BOOL = 5,
    ATTR_TYPE = 6,
    ATTR_SHAPE = 7,
    ATTR_TENSOR = 8,
    ATTR_FUNCTION = 10,
    LIST_FUNCTION = 9,
};
enum { CALLEE_NAME = 1 };

enum { SHAPE_DIM = 2, SHAPE_UNKNOWN_RANK = 3 };
enum { DIM_SIZE = 1 };
enum {
    TENSOR_DTYPE = 1,
    TENSOR_SHAPE = 2,
    TENSOR_CONTENT = 4,
    TENSOR_FLOATS = 5,
    TENSOR_DOUBLES = 6,
    TENSOR_INTS = 7,
    TENSOR_STRINGS = 8,
    TENSOR_INT64S = 10,
    TENSOR_BOOLS = 11,
    TENSOR_HALVES = 13,
    TENSOR_UINT32S = 16,
    TENSOR_UINT64S = 17,
};

enum { SAVED_VERSION = 1, SAVED_META_GRAPH = 2 };
enum { META_INFO = 1, META_GRAPH = 2, META_SAVER = 3, META_SIGNATURE = 5 };
enum { INFO_TAGS = 4 };
enum { SAVER_RESTORE_OP = 3 };
enum { SIGNATURE_INPUTS = 1, SIGNATURE_OUTPUTS = 2 };
enum { END_NAME = 1, END_DTYPE = 2, END_SHAPE = 3, END_COO = 4, END_COMPOSITE = 5 };
enum { COO_VALUES = 1, COO_INDICES = 2, COO_SHAPE = 3 };
enum { COMPOSITE_COMPONENTS = 2 };

enum { HEADER_SHARDS = 1, HEADER_BIG_ENDIAN = 2 };
enum {
    STORED_DTYPE = 1,
    STORED_SHAPE = 2,
    STORED_SHARD = 3,
    STORED_OFFSET = 4,
    STORED_SIZE = 5,
    STORED_SLICES = 7
};

#endif
