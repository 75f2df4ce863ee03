/* The field numbers of onnx.proto, and the way in which a model keeps what only ONNX can say. */
#ifndef OW_FRONTENDS_ONNX_PROTO_H
#define OW_FRONTENDS_ONNX_PROTO_H

/* clang-format off */
enum { MODEL_IR_VERSION = 1, MODEL_PRODUCER = 2, MODEL_PRODUCER_VERSION = 3, MODEL_DOMAIN = 4,
       MODEL_VERSION = 5, MODEL_DOC = 6, MODEL_GRAPH = 7, MODEL_OPSET = 8, MODEL_METADATA = 14,
       MODEL_FUNCTION = 25 };
enum { OPSET_DOMAIN = 1, OPSET_VERSION = 2 };
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2 };
enum { GRAPH_NODE = 1, GRAPH_NAME = 2, GRAPH_INITIALIZER = 5, GRAPH_DOC = 10, GRAPH_INPUT = 11,
       GRAPH_OUTPUT = 12, GRAPH_VALUE_INFO = 13, GRAPH_SPARSE_INITIALIZER = 15 };
enum { NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_NAME = 3, NODE_OP_TYPE = 4, NODE_ATTRIBUTE = 5,
       NODE_DOMAIN = 7, NODE_OVERLOAD = 8 };
enum { FUNCTION_NAME = 1, FUNCTION_INPUT = 4, FUNCTION_OUTPUT = 5, FUNCTION_NODE = 7,
       FUNCTION_OPSET = 9, FUNCTION_DOMAIN = 10, FUNCTION_DEFAULT = 11, FUNCTION_OVERLOAD = 13 };
enum { ATTRIBUTE_NAME = 1, ATTRIBUTE_FLOAT = 2, ATTRIBUTE_INT = 3, ATTRIBUTE_STRING = 4,
       ATTRIBUTE_TENSOR = 5, ATTRIBUTE_GRAPH = 6, ATTRIBUTE_FLOATS = 7, ATTRIBUTE_INTS = 8,
       ATTRIBUTE_STRINGS = 9, ATTRIBUTE_TYPE = 20, ATTRIBUTE_REFERENCE = 21,
       ATTRIBUTE_SPARSE_TENSOR = 22 };
enum { VALUE_NAME = 1, VALUE_TYPE = 2 };
enum { TYPE_TENSOR = 1, TYPE_SPARSE_TENSOR = 8 };
enum { TENSOR_TYPE_ELEMENT = 1, TENSOR_TYPE_SHAPE = 2 };
enum { SHAPE_DIM = 1 };
enum { DIM_VALUE = 1, DIM_NAME = 2 };
enum { TENSOR_DIMS = 1, TENSOR_DATA_TYPE = 2, TENSOR_FLOATS = 4, TENSOR_INT32S = 5,
       TENSOR_STRINGS = 6, TENSOR_INT64S = 7, TENSOR_NAME = 8, TENSOR_RAW = 9, TENSOR_DOUBLES = 10,
       TENSOR_UINT64S = 11, TENSOR_EXTERNAL = 13, TENSOR_LOCATION = 14 };
enum { SPARSE_VALUES = 1, SPARSE_INDICES = 2, SPARSE_DIMS = 3 };
/* clang-format on */

/* For the fields from ATTRIBUTE_FLOAT to ATTRIBUTE_STRINGS, the value of ATTRIBUTE_TYPE that says
 * which one is set is the field's number less one. */
#define ATTRIBUTE_TYPE_OF(field) ((field)-1)

enum { LOCATION_EXTERNAL = 1, DATA_TYPE_STRING = 8 };

/* A foreign node is named DOMAIN.OP_TYPE. This prefix stands for the default domain, and also goes
 * before a domain that could be taken for one of openwork's. */
#define ONNX_PREFIX "onnx."
/* A node in an operator's older form has its opset as this attribute. */
#define ONNX_ATTR_OPSET "opset"
/* An attribute that no OwAttr can hold is its message, as u8, under this prefix and its name. */
#define ONNX_ATTR_RAW "onnx.raw."
/* The names of the attributes that an opaque node's graphs were. */
#define ONNX_ATTR_GRAPHS "onnx.graphs"
/* A constant of an element type that openwork lacks is an opaque node such as onnx.Int4Constant. It
 * has these attributes, and its bytes as a u8 input, or else its strings as an attribute. */
#define ONNX_ATTR_DATA_TYPE "data_type"
#define ONNX_ATTR_DIMS "dims"
#define ONNX_ATTR_STRINGS "strings"

/* Keys of the model's metadata. The file's own keep their names, unless those start with
 * ONNX_PREFIX: then they follow ONNX_KEY_ESCAPED. */
#define ONNX_KEY_ESCAPED "onnx.key."
#define ONNX_KEY_DOMAIN "onnx.domain"
#define ONNX_KEY_VERSION "onnx.model_version"
#define ONNX_KEY_DOC "onnx.doc_string"
#define ONNX_KEY_GRAPH "onnx.graph_name"
#define ONNX_KEY_GRAPH_DOC "onnx.graph_doc_string"
/* Before a domain: the version that its foreign nodes have. */
#define ONNX_KEY_OPSET "onnx.opset."
/* Before the name of an input or output whose type is not known: its TypeProto, in base 64. */
#define ONNX_KEY_TYPE "onnx.type."

#endif
