#!/usr/bin/env python3
"""Gives the command small files that ask for a great deal, under a cap of 2 GB.

    tools/bench/limits/refusals.py [NAME...]

Each must be refused for the stated cause, or be dealt with, within seconds of CPU time.
"""

import gzip
import struct
import sys
import zlib
from collections.abc import Callable

import writers as w
from harness import Files, folder_of, is_chosen, measure, new_parser

ACCEPTED = ""
LEVELS = 30  # Of calls that each make two more.
LONG_NAME = "n" * 100_000
MANY = range(200)
NONE: list[int] = []


def onnx_doubling(name: str = "", leaf: bytes = w.onnx_node("Neg", ["x"], ["y"])) -> Files:
    def calls(level: int) -> list[bytes]:
        return [w.onnx_node(f"my.F{level}", ["x"], ["h"]), w.onnx_node(f"my.F{level}", ["h"], ["y"])]

    functions = b"".join(w.onnx_function(f"F{i}", calls(i + 1)) for i in range(LEVELS))
    top = w.onnx_model([w.onnx_node("my.F0", ["x"], ["y"], w.field(3, name))], ["y"])
    return {"m": top + functions + w.onnx_function(f"F{LEVELS}", [leaf])}


def onnx_calling(op: str) -> Files:
    call = [w.onnx_node(op, ["x"], ["y"])]
    return {"m": w.onnx_model(call, ["y"]) + w.onnx_function("F", call)}


def onnx_nesting() -> Files:
    node = w.onnx_node("Neg", ["x"], ["y"])
    for _ in range(1000):
        graphs = {"then_branch": w.field(1, node) + w.field(12, w.field(1, "y")), "else_branch": b""}
        branches = (w.field(1, key) + w.field(20, 5) + w.field(6, graph) for key, graph in graphs.items())
        node = w.onnx_node("If", ["x"], ["y"], w.field(5, *branches))
    return {"m": w.onnx_model([node], ["y"])}


def onnx_weight(dims: list[int]) -> Files:
    return {"m": w.onnx_model([], ["w"], w.field(5, w.onnx_tensor("w", dims, bytes(4))))}


def onnx_sparse_weight() -> Files:
    indices = w.field(1, 1) + w.field(2, 7) + w.field(9, bytes(8))
    sparse = w.field(1, w.onnx_tensor("w", [1], b"\0\0\x80?")) + w.field(2, indices) + w.field(3, 1 << 30, 8)
    return {"m": w.onnx_model([w.onnx_node("MatMul", ["w", "x"], ["y"])], ["y"], w.field(15, sparse))}


def onnx_shared_data() -> Files:
    place = w.field(13, w.field(1, "location") + w.field(2, "data"), w.field(1, "offset") + w.field(2, "1"))
    tensors = (w.field(1, 1 << 22) + w.field(2, 1) + w.field(8, f"w{i}") + place + w.field(14, 1) for i in MANY)
    return {"m": w.onnx_model([], (f"w{i}" for i in MANY), w.field(5, *tensors)), "data": bytes((1 << 24) + 1)}


def tensorflow_calls(targets: Callable[[int], list[int]], name: str = "n") -> Files:
    def call(name: str, level: int, source: str, kind: str) -> str:
        return w.tf_node(name, f"f{level}", [source], kind=kind)

    def function(level: int) -> str:
        called = targets(level) if level < LEVELS else []
        nodes = [call(f"c{i}", to, f"c{i - 1}:y:0" if i else "x", "node_def") for i, to in enumerate(called)]
        last = w.tf_node(name, "Neg", [f"c{len(called) - 1}:y:0" if called else "x"], kind="node_def")
        ends = 'input_arg { name: "x" type: DT_FLOAT } output_arg { name: "y" type: DT_FLOAT }'
        signature = f'signature {{ name: "f{level}" {ends} }}'
        return f'function {{ {signature} {"".join(nodes)} {last} ret {{ key: "y" value: "{name}:y:0" }} }}\n'

    library = "".join(function(level) for level in range(LEVELS + 1))
    return {"m": f"{w.TF_INPUT}{call('y', 0, 'x', 'node')}library {{ {library} }}"}


def tensorflow_results() -> Files:
    more = 'attr { key: "num" value { i: 65000 } }'
    return {"m": w.TF_INPUT + "".join(w.tf_node(f"u{i}", "Unpack", ["x"], more) for i in MANY)}


def tensorflow_filled() -> Files:
    tensor = "dtype: DT_DOUBLE tensor_shape { dim { size: 60000000 } } double_val: 1"
    more = f'attr {{ key: "value" value {{ tensor {{ {tensor} }} }} }}'
    return {"m": "".join(w.tf_node(f"c{i}", "Const", [], more) + w.tf_node(f"y{i}", "Neg", [f"c{i}"]) for i in MANY)}


def tflite_branches(target: Callable[[int], int], padding: int = 0) -> Files:
    def level(i: int) -> w.Table:
        options = w.Table({0: target(i), 1: target(i)})
        return w.tflite_subgraph([w.Table({0: w.TFLITE_IF, 1: [0, 0], 2: [1], 3: 92, 4: options})], 2)

    leaf = w.tflite_subgraph([w.Table({0: w.TFLITE_NEG, 1: [0], 2: [1]})], 2)
    return {"m": w.tflite_model([*map(level, range(LEVELS)), leaf], [bytes(padding)])}


def tflite_shared_operator() -> Files:
    operator = w.Table({0: w.TFLITE_UNPACK, 1: [0], 2: [1] * 60000})
    return {"m": w.tflite_model([w.tflite_subgraph([operator] * 100000, 2)], [bytes(20 << 20)])}


def tflite_sparse_weights() -> Files:
    """Each has 2^26 rows, of which it lists none."""
    empty = w.Table({0: 1, 2: 1, 3: w.Table({0: [0, 0]}), 4: 1, 5: w.Table({0: NONE})})
    columns = w.Table({0: 1, 2: 1, 3: w.Table({0: [0]}), 4: 1, 5: w.Table({0: NONE})})
    tensor = w.Table({0: [1 << 26, 8], 6: w.Table({0: [0, 1], 2: [empty, columns]})})
    return {"m": w.tflite_model([w.Table({0: [tensor] * len(MANY), 2: list(MANY)})])}


def mindir_doubling() -> Files:
    def level(i: int) -> bytes:
        return w.mindir_graph(f"f{i}", [("h", f"REF::f{i + 1}", ["x"]), ("y", f"REF::f{i + 1}", ["h"])], "y")

    leaf = w.mindir_graph(f"f{LEVELS}", [("y", "Neg", ["x"])], "y")
    return {"m": w.mindir_model(level(0), [*map(level, range(1, LEVELS)), leaf])}


def openvino_shared_data(element: str, count: int) -> Files:
    data = f'element_type="{element}" shape="{count}" size="{1 << 24}"'
    constants = [("Const", f'{data} offset="{2 * i + 1}"', NONE) for i in MANY]
    net = w.openvino_net([*constants, ("Concat", 'axis="0"', [i + 1 for i in MANY])])
    return {"m": net, "m.bin": bytes((1 << 24) + 1000)}


def zeros(mebibytes: int, start: bytes = b"") -> bytes:
    """A deflate stream, made of one piece that repeats."""
    packer = zlib.compressobj(9, wbits=-15)
    head = packer.compress(start) + packer.flush(zlib.Z_FULL_FLUSH)
    return head + (packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)) * mebibytes + packer.flush()


def zip_of_zeros(mebibytes: int, count: int) -> Files:
    """All its members are the same bytes of the archive."""
    header = w.npy("|u1", (mebibytes << 20,), b"")
    packed, checksum = zeros(mebibytes, header), zlib.crc32(header)
    for _ in range(mebibytes if count > 1 else 0):
        checksum = zlib.crc32(bytes(1 << 20), checksum)
    sizes = struct.pack("<5H3I", 20, 0, 8, 0, 0, checksum, len(packed), len(header) + (mebibytes << 20))
    member = b"PK\3\4" + sizes + struct.pack("<2H", 8, 0) + b"0000.npy" + packed
    listing = b"".join(b"PK\1\2\0\0" + sizes + struct.pack("<H16x", 8) + b"%04d.npy" % i for i in range(count))
    return {"m": member + listing + b"PK\5\6" + struct.pack("<4x2H2IH", count, count, len(listing), len(member), 0)}


def empty_matrices(rows: int, count: int) -> Files:
    parts = {
        "format": w.npy("|S3", (), b"dia"),
        "shape": w.npy("<i8", (2,), struct.pack("<2q", rows, 8)),
        "offsets": w.npy("<i8", (0,), b""),
        "data": w.npy("<f4", (0, 8), b""),
    }
    return {"m": w.npz({f"t{i}_{key}": part for i in range(count) for key, part in parts.items()})}


def text(*statements: str, results: str = "y") -> Files:
    return {"m": w.owt(["x: f32[8,8]"], statements, [results])}


def doubled(start: str, step: str, times: int) -> list[str]:
    return [f"c0 = {start}", *(f"c{i + 1} = " + step.format(c=f"c{i}") for i in range(times))]


def square(side_bits: int) -> list[str]:
    """Makes `s`, a square constant, by folds of which each only doubles."""
    grown = doubled("f32[1]{1}", "Concat({c}, {c}, axis=0)", 2 * side_bits)
    return [*grown, f"s = Reshape(c{2 * side_bits}, [{1 << side_bits}, -1])"]


def with_rules(*rules: tuple[str, str], more: str = "") -> Files:
    return {**text("y = Tanh(x)"), "r.xml": w.rule_file(rules, more)}


def functions(count: int, body: str) -> str:
    bodies = ["Tanh(a)", *(body.format(f=f"f{i}") for i in range(count))]
    return "".join(f'<function name="f{i}(a)">{one}</function>' for i, one in enumerate(bodies))


MATRIX = "%%MatrixMarket matrix {} real general\n{}\n1 1 1\n"
MODEL, TENSORS, RULES = "sparsify m -o out.ow", "inspect m", "sparsify m --rules r.xml"
BENCH = "bench m --seconds 0 --threads 1"

# The files, the command, and a part of its message.
Case = tuple[Callable[[], Files], str, str]
QUICK: dict[str, Case] = {
    "onnx: a function that calls itself": (lambda: onnx_calling("my.F"), MODEL, "calls itself"),
    "onnx: nested branches": (onnx_nesting, MODEL, "more than 64 deep"),
    "onnx: axes": (lambda: onnx_weight([1] * 13), MODEL, "the limit is 12"),
    "onnx: a weight without its bytes": (lambda: onnx_weight([1 << 40]), MODEL, "bytes"),
    "onnx: a huge sparse weight": (onnx_sparse_weight, MODEL, ACCEPTED),
    "tensorflow: a function that calls itself": (lambda: tensorflow_calls(lambda i: [i]), MODEL, "64"),
    "tensorflow: nested text": (lambda: {"m": "node { " + "attr { value { func { " * 100000}, MODEL, "less deeply"),
    "tflite: a subgraph that calls itself": (lambda: tflite_branches(lambda i: i), MODEL, "call themselves"),
    "tflite: branches that double": (lambda: tflite_branches(lambda i: i + 1), MODEL, "unfold"),
    "mxnet: nested JSON": (lambda: {"m": '{"nodes": ' + "[" * 1000000}, MODEL, "deep"),
    "openvino: nested XML": (lambda: {"m": '<net version="11">' + "<layers>" * 100000}, MODEL, "depth"),
    "openvino: entities": (
        lambda: {"m": '<?xml version="1.0"?><!DOCTYPE net [<!ENTITY a "a">]><net version="11">&a;</net>'},
        MODEL,
        "DOCTYPE",
    ),
    "text: nested calls": (lambda: text("y = " + "Neg(" * 100000), MODEL, "deep"),
    "text: a huge sparse weight": (lambda: text("y = csr<f32>[1000000000,8]{}"), MODEL, "too large"),
    "folding: ConstantOfShape": (lambda: text("y = ConstantOfShape([100000, 100000])"), MODEL, ACCEPTED),
    "folding: Expand": (lambda: text("y = Expand(1.0, [100000, 100000])"), MODEL, ACCEPTED),
    "folding: Range": (lambda: text("y = Range(0, 10000000000, 1)"), MODEL, ACCEPTED),
    "folding: Tile": (lambda: text("y = Tile([1.0], [10000000000])"), MODEL, ACCEPTED),
    "folding: an endless loop": (
        lambda: text("y = Loop(_, true, 1.0) graph(i, c, v) { return c, Neg(v) }"),
        MODEL,
        ACCEPTED,
    ),
    "folding: a convolution": (
        lambda: text(*square(10), "i = Reshape(s, [1, 1, 1024, 1024])", "y = Conv(i, i, pads=[512, 512, 512, 512])"),
        MODEL,
        ACCEPTED,
    ),
    "running: a huge value": (
        lambda: text("y = Add(ReduceSum(x), ConstantOfShape([1000000, 1000000]))"),
        BENCH,
        "--max-memory",
    ),
    "rules: that loop": (lambda: with_rules(("Tanh(a)", "Sin(a)"), ("Sin(a)", "Tanh(a)")), RULES, "the rules loop"),
    "rules: that grow": (lambda: with_rules(("Tanh(a)", "Tanh(Tanh(a))")), RULES, "the rules loop"),
    "rules: functions that double": (
        lambda: with_rules(("Sin(a)", "f40(a)"), more=functions(40, "{f}({f}(a))")),
        RULES,
        "too large",
    ),
    "rules: nested": (lambda: with_rules(("Sin(a)", "(" * 100000)), RULES, "deep"),
    "npz: zeros": (lambda: zip_of_zeros(4000, 1), TENSORS, "inflates"),
    "npz: members that share their bytes": (lambda: zip_of_zeros(100, 1000), TENSORS, "overlap"),
    "npz: a huge empty matrix": (lambda: empty_matrices(1 << 40, 1), TENSORS, ACCEPTED),
    "npy: a shape without its bytes": (lambda: {"m": w.npy("<f4", (1 << 40,), b"")}, TENSORS, "cut short"),
    "safetensors: a shape without its bytes": (
        lambda: {"m": w.safetensors({"t": {"dtype": "F32", "shape": [1 << 40], "data_offsets": [0, 4 << 40]}}, b"")},
        TENSORS,
        "cut short",
    ),
    "mtx: entries that are not there": (
        lambda: {"m": MATRIX.format("coordinate", "100000 100000 5000000000")},
        TENSORS,
        "cut short",
    ),
    "mtx: an array that is not there": (lambda: {"m": MATRIX.format("array", "100000 100000")}, TENSORS, "cut short"),
    "mtx: a huge shape": (
        lambda: {"m": MATRIX.format("coordinate", "1000000000000 8 1")},
        "convert m out.npz",
        ACCEPTED,
    ),
    "smtx: entries that are not there": (
        lambda: {"m.smtx": "5000000000, 8, 5000000000\n"},
        "inspect m.smtx",
        "cut short",
    ),
    "edges: a huge node": (lambda: {"m.csv": "0,1\n1,1000000000000\n0,2\n"}, "convert --edges m.csv out.npz", ACCEPTED),
}
# These use up a budget, or the memory, before they end.
HEAVY: dict[str, Case] = {
    "onnx: calls that double": (onnx_doubling, MODEL, "inlining"),
    "onnx: calls that double, with a long name": (lambda: onnx_doubling(LONG_NAME), MODEL, "inlining"),
    "onnx: calls that double, of many results": (
        lambda: onnx_doubling(leaf=w.onnx_node("my.Op", ["x"], ["y", *[""] * 60000, "z"])),
        MODEL,
        "values",
    ),
    "onnx: shared external data": (onnx_shared_data, MODEL, "over 16 times"),
    "tensorflow: calls that double": (lambda: tensorflow_calls(lambda i: [i + 1] * 2), MODEL, "more than"),
    "tensorflow: calls that double, with a long name": (
        lambda: tensorflow_calls(lambda i: [i + 1] * 2, LONG_NAME),
        MODEL,
        "more than",
    ),
    "tensorflow: many results": (tensorflow_results, MODEL, "values"),
    "tensorflow: constants that repeat a value": (tensorflow_filled, MODEL, "claim more than"),
    "tflite: branches that double, in a large file": (
        lambda: tflite_branches(lambda i: i + 1, 20 << 20),
        MODEL,
        "values",
    ),
    "tflite: a shared operator": (tflite_shared_operator, MODEL, "values"),
    "tflite: huge sparse weights": (tflite_sparse_weights, MODEL, "too large"),
    "mindir: calls that double": (mindir_doubling, MODEL, "values"),
    "mxnet: many results": (
        lambda: {"m": w.mxnet_symbol([("SliceChannel", {"num_outputs": "4000"}, [0])] * 2000)},
        MODEL,
        "values",
    ),
    "openvino: shared halves": (lambda: openvino_shared_data("f16", 1 << 23), MODEL, "over 16 times"),
    "openvino: shared nibbles": (lambda: openvino_shared_data("u4", 1 << 25), MODEL, "over 16 times"),
    "text: many results": (
        lambda: text(*(f"y{i}{',_' * 60000} = my.Op(x)" for i in range(100)), results="y0"),
        MODEL,
        "values",
    ),
    "text: many large sparse weights": (
        lambda: text(*(f"y{i} = csr<f32>[{60000000 + i},8]{{}}" for i in MANY), results="y0"),
        MODEL,
        "too large",
    ),
    "folding: constants that double": (
        lambda: text(*doubled("f32[1]{1}", "Concat({c}, {c}, axis=0)", 40), results="c40"),
        MODEL,
        ACCEPTED,
    ),
    "folding: many copies": (
        lambda: text(
            *square(11), *(f"y{i} = Add(s, {i + 1}.0)" for i in MANY), results=", ".join(f"y{i}" for i in MANY)
        ),
        MODEL,
        ACCEPTED,
    ),
    "folding: a product": (lambda: text(*square(11), "y = MatMul(MatMul(MatMul(s, s), s), s)"), MODEL, ACCEPTED),
    "folding: a pool": (
        lambda: text(*square(10), "y = MaxPool(Reshape(s, [1, 1, 1024, 1024]), kernel_shape=[512, 512])"),
        MODEL,
        ACCEPTED,
    ),
    "folding: a determinant": (lambda: text(*square(11), "y = Det(Add(s, EyeLike(s)))"), MODEL, ACCEPTED),
    "rules: that grow fast": (
        lambda: with_rules(("Tanh(a)", "f12(a)"), more=functions(12, "{f}({f}(a))")),
        RULES,
        "the rules loop",
    ),
    "rules: long lists in lists": (
        lambda: with_rules(("Tanh(a)", "a + len([[j for j in range(60000)] for i in range(60000)])")),
        RULES,
        "steps",
    ),
    "rules: many nodes in one rewrite": (
        lambda: with_rules(("Tanh(a)", "Max([Max([Sin(a) for j in range(9000)]...) for i in range(9000)]...)")),
        RULES,
        "steps",
    ),
    "gzip: zeros": (lambda: {"m": gzip.compress(b"")[:10] + zeros(4000)}, TENSORS, "inflates"),
    "npz: many large empty matrices": (lambda: empty_matrices(1 << 26, 200), TENSORS, ACCEPTED),
    "mtx: a huge shape, made dense": (
        lambda: {"m": MATRIX.format("coordinate", "1000000000000000 8 1")},
        "convert m out.npy",
        "allocate",
    ),
}


def main() -> int:
    parser = new_parser(__doc__)
    parser.add_argument("--seconds", type=int, default=15, help="the CPU time that each may take")
    parser.add_argument(
        "--sanitized", action="store_true", help="no cap, which ASan cannot run under, and no heavy case"
    )
    options = parser.parse_args()
    faults = 0
    for name, (make, command, cause) in (QUICK if options.sanitized else QUICK | HEAVY).items():
        if not is_chosen(name, options.names):
            continue
        with folder_of(make()) as folder:
            cap = None if options.sanitized else 2_000_000_000
            run = measure([options.openwork, *command.split()], folder, options.seconds, cap)
        good = run.status == 0 if cause == ACCEPTED else run.status == 1 and cause in run.message
        faults += not good
        verdict = f"FAILS with {run.status}: {run.message[-200:]}" if not good else "refused" if cause else "accepted"
        print(f"{name:50} {run.seconds:5.2f} s {run.megabytes:5.0f} MB  {verdict}", flush=True)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
