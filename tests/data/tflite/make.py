#!/usr/bin/env python3
"""Writes the TFLite test models, each with inputs and LiteRT's outputs. Needs ai-edge-litert."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from flatbuffers import flexbuffers

HERE = Path(__file__).resolve().parent
RNG = np.random.default_rng(8)
TYPES = {"f": 0, "e": 1, "i": 2, "B": 3, "l": 4, "?": 6, "h": 7, "b": 9}
SAME, VALID = 0, 1
Grid = tuple[Any, Any, int]  # Scales, zero points and their axis.


def normal(*shape: int) -> np.ndarray:
    return RNG.normal(size=shape).astype("f")


def codes(*shape: int) -> np.ndarray:
    return RNG.integers(-127, 128, shape).astype("b")


def ints(numbers: Any) -> np.ndarray:
    return np.array(numbers, "i")


class Tensor(int):
    """The index of a tensor, where any other operand is a constant."""


class Graph:
    def __init__(self, parent: Graph | None = None) -> None:
        self.model: Any = parent.model if parent else schema.ModelT(3, [], [], None, [schema.BufferT()])
        self.graph = schema.SubGraphT([], [], [], [])
        self.index = len(self.model.subgraphs)
        self.model.subgraphs.append(self.graph)
        self.feeds: dict[str, np.ndarray] = {}

    def tensor(self, name: str, dtype: str, shape: Any, grid: Grid | None = None) -> Tensor:
        tensor = schema.TensorT(list(shape), TYPES[dtype], 0, f"{name}{len(self.graph.tensors)}")
        if grid:
            scales, zeros = np.ravel(grid[0]), np.ravel(grid[1]).astype("l")
            tensor.quantization = schema.QuantizationParametersT(
                scale=scales.astype("f"), zeroPoint=np.broadcast_to(zeros, scales.shape), quantizedDimension=grid[2]
            )
        self.graph.tensors.append(tensor)
        return Tensor(len(self.graph.tensors) - 1)

    def input(self, array: np.ndarray, grid: Grid | None = None, varying: tuple[int, ...] = ()) -> Tensor:
        index = self.tensor("x", array.dtype.char, array.shape, grid)
        self.graph.tensors[index].shapeSignature = [-1 if a in varying else n for a, n in enumerate(array.shape)]
        self.graph.inputs.append(index)
        self.feeds[f"x{index}"] = array
        return index

    def constant(self, array: np.ndarray, grid: Grid | None = None) -> Tensor:
        index = self.tensor("w", array.dtype.char, array.shape, grid)
        self.graph.tensors[index].buffer = len(self.model.buffers)
        self.model.buffers.append(schema.BufferT(np.frombuffer(array.tobytes(), "B")))
        return index

    def state(self, *shape: int) -> Tensor:
        index = self.tensor("state", "f", shape)
        self.graph.tensors[index].isVariable = True
        return index

    def sparse(
        self, array: np.ndarray, order: list[int], blocks: dict[int, int], formats: str, grid: Grid | None = None
    ) -> Tensor:
        """`formats` has a letter for each level: d if it is dense, else the type of its indices."""
        outer = [n // blocks.get(a, 1) for a, n in enumerate(array.shape)]
        split = array.reshape([n for a, size in enumerate(outer) for n in (size, blocks.get(a, 1))])
        axes = [2 * a for a in range(array.ndim)] + [2 * a + 1 for a in blocks]
        rest = [a for a in range(split.ndim) if a not in axes]
        parts = split.transpose([axes[a] for a in order] + rest).reshape(1, *(split.shape[axes[a]] for a in order))
        levels = []
        for letter in formats:
            level = schema.DimensionMetadataT(denseSize=parts.shape[1])
            kept: Any = np.ones(parts.shape[:2], bool)
            if letter != "d":
                kept = parts.reshape(*kept.shape, -1).any(-1)
                kind, vector = {"i": (1, "Int32"), "H": (2, "Uint16"), "B": (3, "Uint8")}[letter]
                table = getattr(schema, f"{vector}VectorT")
                segments = np.concatenate([[0], kept.sum(1).cumsum()]).astype(letter)
                indices = kept.nonzero()[1].astype(letter)
                level = schema.DimensionMetadataT(1, 0, kind, table(segments), kind, table(indices))
            levels.append(level)
            parts = parts[kept]
        index = self.constant(parts, grid)
        self.graph.tensors[index].shape = list(array.shape)
        self.graph.tensors[index].sparsity = schema.SparsityParametersT(order, list(blocks), levels)
        return index

    def operand(self, value: Any) -> int:
        if value is None or isinstance(value, Tensor):
            return -1 if value is None else value
        array = np.asarray(value)
        return self.constant(array if isinstance(value, np.ndarray) else array.astype(array.dtype.kind))

    def ops(
        self, op: str, *inputs: Any, out: str = "f", grid: Grid | None = None, kind: str = "", **options: Any
    ) -> list[Tensor]:
        """Adds an operator with a result for each letter of `out`. Those of the main graph are outputs."""
        code = getattr(schema.BuiltinOperator, op, schema.BuiltinOperator.CUSTOM)
        custom = op if code == schema.BuiltinOperator.CUSTOM else None
        self.model.operatorCodes.append(
            schema.OperatorCodeT(min(code, 127), custom, 2 if op == "BROADCAST_TO" else 1, code)
        )
        results = [self.tensor(f"{op.lower()}_", dtype, [], grid) for dtype in out]
        node = schema.OperatorT(len(self.model.operatorCodes) - 1, [self.operand(x) for x in inputs], results)
        if custom:
            node.customOptions = np.frombuffer(flexbuffers.Dumps(options), "B")
        elif options or kind:
            kind = (kind or op.title().replace("_", "")) + "Options"
            node.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            node.builtinOptions = getattr(schema, f"{kind}T")(**options)
        self.graph.operators.append(node)
        self.graph.outputs += results if self.index == 0 and op != "DENSIFY" else []
        return results

    def op(self, op: str, *inputs: Any, **options: Any) -> Tensor:
        return self.ops(op, *inputs, **options)[0]

    def retype(self, tensor: Tensor, kind: str) -> Tensor:
        """Gives a result a type that NumPy lacks, and so takes it from the outputs."""
        self.graph.tensors[tensor].type = getattr(schema.TensorType, kind)
        self.graph.outputs.remove(tensor)
        return tensor

    def pack(self) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def save(self, name: str) -> None:
        (HERE / f"{name}.tflite").write_bytes(self.pack())
        peer = Interpreter(
            model_content=self.pack(),
            experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        )
        peer.allocate_tensors()
        for detail in peer.get_input_details():
            peer.set_tensor(detail["index"], self.feeds[detail["name"]])
        peer.invoke()
        outputs = {detail["name"]: peer.get_tensor(detail["index"]) for detail in peer.get_output_details()}
        np.savez_compressed(HERE / f"{name}.in.npz", **self.feeds)  # type: ignore[arg-type]
        np.savez_compressed(HERE / f"{name}.out.npz", **outputs)


def arithmetic(g: Graph) -> None:
    x = g.input(np.array([[-3.3, 0.5, 6.7], [2.5, -0.6, -1.4]], "f"), varying=(0,))
    y, p = g.input(normal(3)), g.input(np.abs(normal(2, 3)))
    i, j = g.input(ints([[7, -7, 6], [0, -1, 5]])), g.input(ints([2, 2, -4]))
    for op in [
        "ABS",
        "CEIL",
        "COS",
        "ELU",
        "EXP",
        "FLOOR",
        "HARD_SWISH",
        "LOGISTIC",
        "LOG_SOFTMAX",
        "NEG",
        "RELU",
        "RELU6",
        "RELU_N1_TO_1",
        "RELU_0_TO_1",
        "ROUND",
        "SIGN",
        "SIN",
        "SQUARE",
        "TANH",
        "ZEROS_LIKE",
    ]:
        g.op(op, x)
    for op in ("LOG", "SQRT", "RSQRT"):
        g.op(op, p)
    for op in ("MAXIMUM", "MINIMUM", "PRELU", "SQUARED_DIFFERENCE", "FLOOR_DIV", "FLOOR_MOD"):
        g.op(op, x, y)
    for activation, op in enumerate(("ADD", "SUB", "MUL", "DIV")):
        g.op(op, x, y, fusedActivationFunction=activation)
        g.op(op, i, j, out="i", fusedActivationFunction=0)
    for op in ("FLOOR_DIV", "FLOOR_MOD", "BITWISE_XOR"):
        g.op(op, i, j, out="i")
    tests = [
        g.op(op, i, -1, out="?") for op in ["EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL"]
    ]
    g.op("LOGICAL_OR", tests[0], g.op("LOGICAL_NOT", tests[3], out="?"), out="?")
    g.op("LOGICAL_AND", tests[1], tests[5], out="?")
    g.op("POW", p, y)
    g.op("ATAN2", g.input(np.array([1, -1, 1, -1, 0, 0, 2], "f")), g.input(np.array([2, 2, -2, -2, 0, -1, 0], "f")))
    g.op("ADD_N", x, p, x)
    g.op("SELECT", g.input(np.array([True, False])), x, p)
    g.op("SELECT_V2", tests[2], y, 0.5)
    g.op("LEAKY_RELU", x, alpha=0.3)
    g.op("GELU", x, approximate=True)
    g.op("GELU", x, approximate=False)
    g.op("CAST", x, out="i")
    g.op("FAKE_QUANT", x, min=-2.1, max=3.0, numBits=5)
    g.op("BUCKETIZE", i, out="i", boundaries=[-1.0, 0.5, 6.0])
    g.op("SOFTMAX", x, beta=0.5)
    g.op("L2_NORMALIZATION", x, kind="L2Norm")
    g.op("CUMSUM", x, 1, exclusive=True, reverse=True)
    for op in ("SUM", "MEAN", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN"):
        g.op(op, x, [1, -1], kind="Reducer", keepDims=op == "SUM")
    g.op("SUM", x, g.input(ints([0])), kind="Reducer")
    g.op("REDUCE_ANY", tests[0], 1, out="?", kind="Reducer")
    g.op("REDUCE_ALL", tests[1], 0, out="?", kind="Reducer")
    g.op("ARG_MAX", x, 1, out="l", outputType=TYPES["l"])
    g.op("ARG_MIN", x, [0], out="i", outputType=TYPES["i"])
    g.ops("TOPK_V2", x, 2, out="fi")
    g.ops("UNIQUE", g.input(ints([4, 1, 4, 0])), out="ii", kind="Unique")
    g.op("WHERE", tests[2], out="l")


def movement(g: Graph) -> None:
    x, m = g.input(normal(2, 3, 4), varying=(0, 2)), g.input(normal(2, 3))
    sizes = g.op("SHAPE", x, out="i", outType=TYPES["i"])
    g.op("RANK", x, out="i")
    g.op("FILL", sizes, 1.5)
    g.op("RANGE", 7, g.input(ints(1)), -2, out="i")
    g.op("BROADCAST_ARGS", g.input(ints([2, 1, 4])), [3, 1], out="i")
    g.op("BROADCAST_TO", m, [2, 2, 3])
    g.op("RESHAPE", x, [4, -1])
    g.op("RESHAPE", x, newShape=[-1, 2])
    g.op("SQUEEZE", g.op("EXPAND_DIMS", x, -2), kind="Squeeze", squeezeDims=[2])
    g.op("TILE", m, [2, 1])
    g.op("TRANSPOSE", x, [2, 0, 1])
    g.op("CONCATENATION", m, normal(2, 1), axis=-1)
    g.op("PACK", m, normal(2, 3), valuesCount=2, axis=-1)
    g.ops("UNPACK", x, out="fff", num=3, axis=1)
    g.ops("SPLIT", -1, x, out="ff", numSplits=2)
    g.ops("SPLIT_V", x, [1, -1, 1], 2, out="fff", numSplits=3)
    g.op("SLICE", x, [0, 1, 1], [-1, 2, 2])
    g.op("SLICE", x, g.input(ints([1, 0, 2])), g.input(ints([1, -1, 2])))
    g.op("STRIDED_SLICE", x, [0, -1, 3], [0, 0, 0], [1, 1, -2], beginMask=1, endMask=5, shrinkAxisMask=2)
    g.op("STRIDED_SLICE", x, [0, 0, 1], [0, 0, 3], [1, 1, 1], newAxisMask=1, ellipsisMask=2)
    g.op("STRIDED_SLICE", x, [0, 0, 0], [0, 0, 0], [1, 1, -1], ellipsisMask=1, newAxisMask=2, beginMask=4, endMask=4)
    g.op("STRIDED_SLICE", m, g.input(ints([-1, 1])), [0, 3], g.input(ints([1, 1])), shrinkAxisMask=1)
    g.op("STRIDED_SLICE", m, [0, 1], [1, 2], [1, 1], offset=True)
    g.op("DYNAMIC_UPDATE_SLICE", x, normal(1, 2, 2), g.input(ints([1, 2, -1])))
    g.op("PAD", m, [[1, 0], [2, 1]])
    g.op("PADV2", m, g.input(ints([[0, 1], [1, 0]])), 2.5)
    g.op("MIRROR_PAD", m, [[1, 0], [2, 1]], mode=0)
    g.op("MIRROR_PAD", x, [[0, 0], [3, 2], [1, 4]], mode=1)
    g.op("REVERSE_V2", x, [1])
    g.op("REVERSE_SEQUENCE", x, [3, 2], seqDim=2, batchDim=0)
    g.op("MATRIX_DIAG", m)
    g.op("GATHER", x, [[2, 0]], axis=-1)
    g.op("GATHER", x, g.input(ints([[3, 0], [1, 1]])), axis=2, batchDims=1)
    g.op("GATHER_ND", x, g.input(ints([[1, 2], [0, 0]])))
    g.op("SCATTER_ND", g.input(ints([[2], [2]])), m, [4, 3])
    g.op("ONE_HOT", g.input(ints([1, -1, 3, 0])), 3, 2.0, -1.0, axis=0)
    g.op("SEGMENT_SUM", x, g.input(ints([0, 0])))
    ids = g.input(ints([[2, -1, 0], [2, 2, 0]]))
    for op in ("SUM", "MAX", "MIN", "PROD"):
        g.op(f"UNSORTED_SEGMENT_{op}", x, ids, 4)
    places = g.input(ints([[1, 2], [0, 1], [1, 2]]))
    g.op("SPARSE_TO_DENSE", places, [2, 3], normal(3), 0.0)
    g.op("SPARSE_TO_DENSE", places, [2, 3], 4.0, g.input(np.array(1.5, "f")))
    g.op("SPARSE_TO_DENSE", g.input(ints([3, 1])), g.input(ints([5])), [7, 8], -1, out="i")


def layers(g: Graph) -> None:
    x, v = g.input(normal(2, 4, 6, 4), varying=(0,)), g.input(normal(1, 3, 5, 2), varying=(1, 2))
    window = {"strideH": 2, "strideW": 1}
    for padding in (SAME, VALID):
        window["padding"] = padding
        g.op("CONV_2D", x, normal(2, 2, 3, 4), normal(2), dilationWFactor=2, fusedActivationFunction=3, **window)
        g.op("DEPTHWISE_CONV_2D", v, normal(1, 2, 3, 4), normal(4), depthMultiplier=2, **window)
        for op in ("MAX_POOL_2D", "AVERAGE_POOL_2D", "L2_POOL_2D"):
            g.op(op, v, kind="Pool2D", filterHeight=2, filterWidth=3, **window)
        for height in (5, 6) if padding == SAME else (7, 8):
            sizes = ints([1, height, 5 if padding == SAME else 6, 1])
            g.op("TRANSPOSE_CONV", sizes, normal(1, 3, 2, 2), g.input(normal(1, 3, 5, 2)), normal(1), **window)
            g.op("TRANSPOSE_CONV", g.input(sizes), normal(1, 3, 2, 2), v, **window)
    g.op("CONV_2D", x, normal(4, 1, 1, 2), normal(4), **window)
    g.op("CONV_3D", g.input(normal(1, 3, 3, 4, 2)), normal(2, 1, 3, 2, 2), strideD=1, dilationDFactor=2, **window)
    g.op("LOCAL_RESPONSE_NORMALIZATION", x, radius=1, bias=2.0, alpha=0.3, beta=0.75)
    for corners, half in ((False, False), (True, False), (False, True)):
        g.op("RESIZE_BILINEAR", v, [7, 4], alignCorners=corners, halfPixelCenters=half)
        g.op("RESIZE_NEAREST_NEIGHBOR", v, [5, 2], alignCorners=corners, halfPixelCenters=half)
    g.op("DEPTH_TO_SPACE", g.op("SPACE_TO_DEPTH", x, blockSize=2), blockSize=4)
    g.op("BATCH_TO_SPACE_ND", g.op("SPACE_TO_BATCH_ND", v, [2, 3], [[0, 1], [3, 1]]), [3, 1], [[1, 2], [0, 1]])
    g.op("FULLY_CONNECTED", x, normal(3, 24), normal(3), fusedActivationFunction=1)
    g.op("FULLY_CONNECTED", v, normal(3, 2), None, keepNumDims=True)
    g.op("BATCH_MATMUL", v, normal(3, 5), kind="BatchMatMul", adjX=True, adjY=True)
    boxes = np.array([[0, 0, 2, 2], [0, 0, 2, 1.9], [3, 3, 4, 4], [5, 5, 6, 6]], "f")
    g.ops("NON_MAX_SUPPRESSION_V4", g.input(boxes), [0.5, 0.9, 0.7, 0.1], 3, 0.5, 0.2, out="ii")
    found = g.input(normal(1, 6, 4)), g.input(codes(1, 6, 4).view("B"), (1 / 256, 0, 0))
    anchors = np.array([[0.5, 0.5, 1, 1]] * 3 + [[2, 2, 0.5, 1], [2, 2.1, 0.5, 1], [5, 1, 2, 2]], "f")
    limits: dict[str, Any] = {
        "max_detections": 3,
        "max_classes_per_detection": 1,
        "nms_score_threshold": 0.1,
        "nms_iou_threshold": 0.3,
    }
    scales: dict[str, Any] = {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
    g.ops("TFLite_Detection_PostProcess", *found, anchors, out="ffff", num_classes=3, **limits, **scales)


def lstm(g: Graph, x: Tensor, batch: int, *features: str, **options: Any) -> None:
    width = 2 if "projection" in features else 3

    def gates(*shape: int, count: int = 4, wanted: bool = True) -> list[np.ndarray | None]:
        return [normal(*shape) if wanted and (i > 0 or "coupled" not in features) else None for i in range(count)]

    projection = [normal(2, 3), normal(2)] if "projection" in features else [None, None]
    weights = [*gates(3, 4), *gates(3, width), *gates(3, count=3, wanted="peepholes" in features), *gates(3)]
    states, gains = [g.state(batch, width), g.state(batch, 3)], gates(3, wanted="norm" in features)
    g.op(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        *(x, *weights, *projection, *states, *gains),
        kind="UnidirectionalSequenceLSTM",
        fusedActivationFunction=4,
        **options,
    )


def control(g: Graph) -> None:
    x = g.input(normal(2, 5, 4))
    lstm(g, x, 2, cellClip=0.5)
    lstm(g, x, 5, "coupled", "peepholes", timeMajor=True)
    lstm(g, x, 2, "projection", "norm", "peepholes", projClip=0.8)
    weights = (normal(3, 4), normal(3, 3), normal(3), g.state(2, 3))
    g.op("UNIDIRECTIONAL_SEQUENCE_RNN", x, *weights, kind="SequenceRNN", fusedActivationFunction=4)

    yes, no, test, body = (Graph(g) for _ in range(4))
    yes.graph.outputs = [yes.op("NEG", yes.input(normal(2)))]
    no.graph.outputs = [no.op("MUL", no.input(normal(2)), 3.0, kind="Mul")]
    count, _, limit = (test.input(a) for a in (ints(0), normal(2), ints(0)))
    test.graph.outputs = [test.op("LESS", count, limit, out="?")]
    count, state, limit = (body.input(a) for a in (ints(0), normal(2), ints(0)))
    first = body.op("EQUAL", count, 1, out="?")
    state = body.op("IF", first, state, thenSubgraphIndex=yes.index, elseSubgraphIndex=no.index)
    body.graph.tensors[state].shape = [2]
    body.graph.outputs = [body.op("ADD", count, 1, out="i", kind="Add"), state, limit]
    for trips in (0, 3):
        start = (0, g.input(normal(2)), g.input(ints(trips)))
        g.ops("WHILE", *start, out="ifi", condSubgraphIndex=test.index, bodySubgraphIndex=body.index)


def pruned(array: np.ndarray) -> np.ndarray:
    return np.asarray(array * (RNG.random(array.shape) < 0.25) + array.dtype.type(0))


def sparse(g: Graph) -> None:
    x, image = g.input(normal(3, 8)), g.input(normal(1, 3, 3, 4))
    for order, blocks, formats in (
        ([0, 1], {}, "dB"),
        ([1, 0], {}, "Hi"),
        ([0, 1], {}, "Bd"),
        ([0, 1, 2], {1: 4}, "dHd"),
        ([1, 0, 3, 2], {0: 2, 1: 4}, "dBdd"),
    ):
        g.op("FULLY_CONNECTED", x, g.op("DENSIFY", g.sparse(pruned(normal(6, 8)), order, blocks, formats)), None)
    halves = g.op("DENSIFY", g.sparse(pruned(normal(2, 2, 1, 4).astype("e")), [0, 1, 2, 3], {}, "dddB"), out="e")
    g.op("CONV_2D", image, g.op("DEQUANTIZE", halves), normal(2), strideH=1, strideW=1)


def bags(g: Graph) -> None:
    ids, weights = g.input(ints([4, 4, 0, 1, 2, 3]), varying=(0,)), np.array([1, 2, -1, -2, 0.5, 3], "f")
    places = g.input(ints([[0, 1, 0], [0, 1, 1], [1, 0, 0], [1, 0, 1], [1, 0, 2], [1, 1, 0]]), varying=(0,))
    operands = (ids, places, [20, 30, 3], g.input(weights, varying=(0,)), normal(5, 2, 2))
    for combiner in range(3):
        g.op("EMBEDDING_LOOKUP_SPARSE", *operands, combiner=combiner)


def quantized(g: Graph) -> None:
    """LiteRT rounds twice. The codes are ours exactly only while no drawn sum lies next to a tie."""
    grid, coarse, scales = (0.02, -3, 0), (0.1, 5, 0), np.array([0.002, 0.004, 0.003, 0.001])
    x = g.op("QUANTIZE", g.input(normal(1, 4, 4, 2)), out="b", grid=grid)
    bias = g.constant(ints([4000, -9000, 0, 50000]), (scales * grid[0], 0, 0))
    window: dict[str, Any] = {"out": "b", "grid": grid, "strideH": 1, "strideW": 1, "padding": VALID}
    padded = g.op("PAD", x, [[0, 0], [0, 1], [1, 0], [0, 0]], out="b", grid=grid)
    y = g.op("CONV_2D", padded, g.constant(codes(4, 2, 2, 2), (scales, 0, 0)), bias, **window)
    y = g.op("DEPTHWISE_CONV_2D", y, g.constant(codes(1, 2, 2, 4), (scales, 0, 3)), bias, depthMultiplier=1, **window)
    y = g.op("ADD", y, g.constant(codes(4), grid), out="b", grid=coarse, fusedActivationFunction=1)
    g.op("QUANTIZE", y, out="B", grid=(0.05, 128, 0))
    rows = g.op("RESHAPE", x, [4, 8], out="b", grid=grid)
    for weights in (pruned(codes(4, 8)), codes(4, 8)):
        stored = g.op("DENSIFY", g.sparse(weights, [0, 1], {}, "dB", (scales, 0, 0)), out="b", grid=(scales, 0, 0))
        for w in (stored, g.constant(weights, (scales, 0, 0))):
            g.op("FULLY_CONNECTED", rows, w, bias, out="b", grid=grid, kind="FullyConnected")
    filters = g.sparse(pruned(codes(4, 2, 2, 2)), [0, 1, 2, 3], {}, "dddB", (scales, 0, 0))
    g.op("CONV_2D", x, g.op("DENSIFY", filters, out="b", grid=(scales, 0, 0)), bias, **window)
    ids = g.input(ints([3, 0, 3]))
    g.op("EMBEDDING_LOOKUP", ids, g.constant(codes(4, 3), (scales, 0, 0)))
    g.op("GATHER", g.constant(codes(4, 3), grid), ids, out="b", grid=grid, axis=0)
    nibbles = g.constant(np.array([0x8F, 0x70, 0x21], "B"), (0.5, 0, 0))
    g.graph.tensors[nibbles].type, g.graph.tensors[nibbles].shape = schema.TensorType.INT4, [6]
    g.op("DEQUANTIZE", nibbles)


def corners(g: Graph) -> None:
    """Where LiteRT's kernels do something else than the names of the operators suggest."""
    signs = np.array([[[[1, -1, 1, 1]], [[-1, -1, 1, -1]]]], "f")  # These lose nothing when LiteRT quantises them.

    def unsigned(*shape: int) -> Tensor:
        return g.constant(codes(*shape).view("B"), (0.5, 0, 0))

    g.op("FULLY_CONNECTED", g.input(signs), unsigned(3, 4), normal(3), kind="FullyConnected")
    g.op("CONV_2D", g.input(signs), unsigned(3, 1, 1, 4), normal(3), strideH=1, strideW=1)
    g.op("EMBEDDING_LOOKUP", g.input(ints([1, 0])), unsigned(3, 4))
    weights = (unsigned(3, 4), unsigned(3, 3), normal(3), g.state(2, 3))
    g.op("UNIDIRECTIONAL_SEQUENCE_RNN", g.input(signs[0]), *weights, kind="SequenceRNN")

    x = g.input(np.array([-30, 1.2, 3, 30, 4], "f"))
    for kind in ("INT4", "UINT4"):
        g.op("DEQUANTIZE", g.retype(g.op("QUANTIZE", x, out="b", grid=(1, 0, 0)), kind))
    for grid in (None, (0.5, 3, 0)):
        a = g.input(codes(2, 4), grid)
        g.op("BATCH_MATMUL", a, g.constant(codes(4, 3), grid), out="i", kind="BatchMatMul")
        g.op("RESHAPE", a, [8], out="b")

    for start in (-9, -5):
        g.op("STRIDED_SLICE", x, [start], [-9], [-1], endMask=0)
        part = g.op("STRIDED_SLICE", x, g.input(ints([start])), [0], g.input(ints([-1])), endMask=1)
        g.graph.outputs.remove(part)  # LiteRT cannot hand out an empty tensor whose size it learns late.
        g.op("CONCATENATION", part, x, axis=0)
    g.op("STRIDED_SLICE", x, g.input(ints([-2])), [2], [1], offset=True)
    g.op("STRIDED_SLICE", x, [2], [2], [1], offset=True, beginMask=1)
    g.op("STRIDED_SLICE", x, [2], [3], [1], beginMask=1, shrinkAxisMask=1)

    boxes = g.input(np.array([[0, 0, 2, 2], [0, 0, 2, 1], [3, 3, 4, 4]], "f"))
    for overlap in (0.0, 0.5, 0.50001):
        g.ops("NON_MAX_SUPPRESSION_V4", boxes, [0.9, 0.8, 0.7], 3, overlap, 0.1, out="ii")

    for varying in ((), (1, 2)):
        image = g.input(np.arange(28, dtype="f").reshape(1, 2, 14, 1), varying=varying)
        for sizes in ([3, 46], [41, 23], [83, 1], [4, 28]):
            for aligned, half in ((False, False), (True, False), (False, True)):
                g.op("RESIZE_NEAREST_NEIGHBOR", image, sizes, alignCorners=aligned, halfPixelCenters=half)


def opaque(g: Graph) -> bytes:
    """What is not to be given a meaning. It ends in a weight and in options, as a file over 2 GB does."""
    x = g.input(normal(2, 2, 4))
    weights = (normal(3, 4), normal(3, 3), normal(3), g.state(2, 3))
    for _ in range(2):
        g.op("UNIDIRECTIONAL_SEQUENCE_RNN", x, *weights, kind="SequenceRNN")
    g.op("DEQUANTIZE", g.retype(g.op("QUANTIZE", x, grid=(1, 0, 0)), "INT2"))
    g.op("CAST", g.retype(g.op("CAST", x), "INT4"))
    g.op("EXP", x, kind="Softmax", beta=2.0)
    g.op("SVDF", x, kind="SVDF", rank=2, fusedActivationFunction=1)
    inner = Graph(g)
    inner.graph.outputs = [inner.op("NEG", inner.state(2))]
    g.op("IF", g.input(np.array(True)), thenSubgraphIndex=inner.index, elseSubgraphIndex=inner.index)

    start, weight, options = 2560, np.array([1.5, 2.5], "f"), bytes(flexbuffers.Dumps({"gain": 7}))
    g.op("Outside", weight)
    g.model.buffers[-1] = schema.BufferT(None, start, weight.nbytes)
    node = g.graph.operators[-1]
    node.customOptions = None
    node.largeCustomOptionsOffset, node.largeCustomOptionsSize = start + weight.nbytes, len(options)
    assert len(g.pack()) <= start
    return g.pack().ljust(start, b"\0") + weight.tobytes() + options


def signatures(g: Graph) -> None:
    g.op("NEG", g.input(normal(2)))
    other = Graph(g)
    x = other.input(normal(3))
    other.graph.outputs = [other.op("ABS", x)]
    ends = [schema.TensorMapT("signed", x)], [schema.TensorMapT("magnitude", other.graph.outputs[0])]
    twice = Graph(g)
    twice.graph.outputs = 2 * [twice.op("ABS", twice.input(normal(3)))]
    names = [schema.TensorMapT(name, twice.graph.outputs[0]) for name in ("first", "second")]
    g.model.signatureDefs = [
        schema.SignatureDefT(*ends, "other", other.index),
        schema.SignatureDefT([], names, "twice", twice.index),
    ]


if __name__ == "__main__":
    for build in (arithmetic, movement, layers, control, sparse, bags, quantized, corners, signatures):
        RNG = np.random.default_rng(8)
        graph = Graph()
        build(graph)
        graph.save(build.__name__)
    (HERE / "opaque.tflite").write_bytes(opaque(Graph()))
