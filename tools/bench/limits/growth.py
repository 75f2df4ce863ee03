#!/usr/bin/env python3
"""Measures how CPU time and peak memory grow from a usual size to ten times that.

    tools/bench/limits/growth.py [NAME...]

Each figure is the least of several runs. The status is 1 if one grows by more than --most.
"""

import json
import struct
import sys
from collections.abc import Callable

import writers as w
from harness import Files, Outcome, folder_of, is_chosen, measure, new_parser

SPARSIFY = "sparsify m --json -o out.ow"
SPARSE = "--arg 0=csr"
PIPELINE = [SPARSIFY, "bench out.ow --seconds 0 --threads 1"]
SPARSE_PIPELINE = [f"{SPARSIFY} {SPARSE}", PIPELINE[1]]
X = ["v0: f32[8,8]"]


def chain(n: int, step: str) -> Files:
    return {"m": w.owt(X, (f"v{i + 1} = " + step.format(v=f"v{i}", i=i + 2) for i in range(n)), [f"v{n}"])}


def folded(n: int) -> Files:
    return {"m": w.owt([], ["v0 = 1.0", *(f"v{i + 1} = Add(v{i}, 1.0)" for i in range(n))], [f"v{n}"])}


def fan(n: int, step: str, joined: bool = False) -> Files:
    names = [f"y{i}" for i in range(n)]
    statements = (f"y{i} = " + step.format(i=i + 2) for i in range(n))
    return {"m": w.owt(X, statements, [f"Concat({', '.join(names)}, axis=0)"] if joined else names)}


def inputs(n: int) -> Files:
    statements = (f"s{i + 1} = Add(s{i}, x{i})" for i in range(n))
    return {"m": w.owt(["s0: f32[n,2]", *(f"x{i}: f32[n,2]" for i in range(n))], statements, [f"s{n}"])}


def carried(n: int) -> Files:
    names = [f"c{i}" for i in range(n)]
    body = f"graph(i, going, {', '.join(names)}) {{ return going, {', '.join(f'Neg({c})' for c in names)} }}"
    results = [f"y{i}" for i in range(n)]
    return {"m": w.owt(X, [f"{', '.join(results)} = Loop(2, _, {', '.join(['v0'] * n)}) {body}"], results)}


def layers(n: int) -> Files:
    """Every weight is three quarters zeros, and no two are equal."""
    weights = (struct.pack("<64f", *(1 / (i + k + 2) if k % 4 == 0 else 0 for k in range(64))) for i in range(n))
    stored = w.field(5, *(w.onnx_tensor(f"w{i}", [8, 8], data) for i, data in enumerate(weights)))
    nodes = []
    for i in range(n):
        nodes.append(w.onnx_node("MatMul", [f"v{i}" if i else "x", f"w{i}"], [f"p{i}"], w.field(3, "layer")))
        nodes.append(w.onnx_node("Tanh", [f"p{i}"], [f"v{i + 1}"], w.field(3, "layer")))
    return {"m": w.onnx_model(nodes, [f"v{n}"], stored)}


def one_weight(n: int) -> Files:
    data = struct.pack("<8f", 0, 0, 1, 0, 0, 0, 0, 2) * (n // 8)
    nodes = [w.onnx_node("MatMul", ["x", "w"], ["y"])]
    return {"m": w.onnx_model(nodes, ["y"], w.field(5, w.onnx_tensor("w", [8, n // 8], data)))}


def onnx_calls(n: int) -> Files:
    nodes = (w.onnx_node(f"my.F{i}", [f"v{i}" if i else "x"], [f"v{i + 1}"]) for i in range(n))
    functions = (w.onnx_function(f"F{i}", [w.onnx_node("Tanh", ["x"], ["y"])]) for i in range(n))
    return {"m": w.onnx_model(nodes, [f"v{n}"]) + b"".join(functions)}


def tensorflow(n: int) -> Files:
    return {"m": w.TF_INPUT + "".join(w.tf_node(f"v{i + 1}", "Tanh", [f"v{i}" if i else "x"]) for i in range(n))}


def tflite(n: int) -> Files:
    operators = [w.Table({0: w.TFLITE_NEG, 1: [i], 2: [i + 1]}) for i in range(n)]
    return {"m": w.tflite_model([w.tflite_subgraph(operators, n + 1)])}


def mindir(n: int) -> Files:
    nodes = [(f"v{i + 1}", "Tanh", [f"v{i}" if i else "x"]) for i in range(n)]
    return {"m": w.mindir_model(w.mindir_graph("top", nodes, f"v{n}"))}


def rules(n: int, match: str) -> Files:
    return {**chain(100, "Tanh({v})"), "r.xml": w.rule_file((match.format(i=i + 2), "a") for i in range(n))}


def json_rules(n: int) -> Files:
    rows = [{"name": f"r{i}", "match": f"my.Op{i}(a)", "emit": "a"} for i in range(n)]
    return {"r.json": json.dumps({"phase": "simplify", "rules": rows})}


def pairs(n: int, separator: str, first: int) -> str:
    side = n // 8
    return "".join(f"{i * 7919 % side + first}{separator}{i % 1009 + first}{separator}0.5\n" for i in range(n))


def matrix_market(n: int) -> Files:
    return {"m": f"%%MatrixMarket matrix coordinate real general\n{n} {n} {n}\n" + pairs(n, " ", 1)}


def many_safetensors(n: int) -> Files:
    header = {f"t{i}": {"dtype": "F32", "shape": [1], "data_offsets": [4 * i, 4 * i + 4]} for i in range(n)}
    return {"m": w.safetensors({**header}, bytes(4 * n))}


IF = "If(Greater(ReduceSum({v}, keepdims=0), {i}.0)) {{ return Neg({v}) }} else {{ return {v} }}"
LOOP = "Loop(2, _, {v}) graph(i, going, c) {{ return going, Mul(c, {i}.0) }}"
EXPORTS = [f"sparsify m {SPARSE} -o out.{extension}" for extension in ("owt", "onnx", "mlir", "dot")]
RULES = [f"{SPARSIFY} --rules r.xml", "rules lint r.xml"]

# The usual size, the files of a size, and the commands.
CASES: dict[str, tuple[int, Callable[[int], Files], list[str]]] = {
    "nodes: a chain": (5000, lambda n: chain(n, "Tanh({v})"), PIPELINE),
    "nodes: a sparse chain": (2000, lambda n: chain(n, "Tanh({v})"), [*SPARSE_PIPELINE, f"explain m {SPARSE}"]),
    "nodes: a residual chain": (1000, lambda n: chain(n, "Add({v}, Tanh({v}))"), SPARSE_PIPELINE),
    "nodes: a chain that is folded": (3000, folded, PIPELINE),
    "nodes: a chain of reshapes": (2000, lambda n: chain(n, "Reshape(Transpose({v}), Shape({v}))"), PIPELINE),
    "nodes: a chain of branches": (300, lambda n: chain(n, IF), SPARSE_PIPELINE),
    "nodes: a chain of loops": (300, lambda n: chain(n, LOOP), SPARSE_PIPELINE),
    "nodes: densified": (500, lambda n: fan(n, "CumSum(Mul(v0, {i}.0), 0)"), [*SPARSE_PIPELINE, f"explain m {SPARSE}"]),
    "inputs of one node": (100, lambda n: fan(n, "Mul(v0, {i}.0)", joined=True), SPARSE_PIPELINE),
    "nodes: products of one input": (
        500,
        lambda n: fan(n, "MatMul(v0, f32[8,1]{{{i}, 1, 1, 1, 1, 1, 1, 1}})"),
        PIPELINE,
    ),
    "nodes: equal": (3000, lambda n: fan(n, "Tanh(v0)"), PIPELINE),
    "nodes: exported": (500, lambda n: chain(n, 'Tanh({v}) @"same"'), EXPORTS),
    "nodes: shown as a diff": (
        2000,
        lambda n: {**chain(n, "Tanh({v})"), "r.xml": w.rule_file([("Tanh(a)", "Sin(a)")])},
        ["rules apply r.xml m"],
    ),
    "inputs": (1000, inputs, [*PIPELINE, "sparsify m --check", "inspect m", "explain m"]),
    "outputs, and wide fan-out": (
        1000,
        lambda n: fan(n, "Mul(v0, {i}.0)"),
        [*SPARSE_PIPELINE, "sparsify m --check -o out.onnx", "explain m"],
    ),
    "carried values": (20, carried, SPARSE_PIPELINE),
    "weights, with equal names": (400, layers, [*PIPELINE, "inspect m", "explain m", "convert m out.onnx"]),
    "weights, in a report": (1600, layers, ["sparsify m --report out.html"]),
    "elements of a weight": (1000000, one_weight, PIPELINE),
    "functions of ONNX": (2000, onnx_calls, [SPARSIFY]),
    "nodes of TensorFlow": (3000, tensorflow, [SPARSIFY]),
    "nodes of TFLite": (3000, tflite, [SPARSIFY]),
    "nodes of MindIR": (3000, mindir, [SPARSIFY]),
    "nodes of MXNet": (3000, lambda n: {"m": w.mxnet_symbol([("tanh", {}, [i]) for i in range(n)])}, [SPARSIFY]),
    "nodes of OpenVINO": (3000, lambda n: {"m": w.openvino_net([("Tanh", "", [i]) for i in range(n)])}, [SPARSIFY]),
    "entries of Matrix Market": (100000, matrix_market, ["convert m out.npz", "convert m out.mtx"]),
    "entries of an edge list": (
        100000,
        lambda n: {"m.csv": pairs(n, ",", 0)},
        ["convert --edges --undirected m.csv out.npz"],
    ),
    "arrays of an .npz": (
        2000,
        lambda n: {"m": w.npz({f"t{i}": w.npy("<f4", (1,), bytes(4)) for i in range(n)})},
        ["inspect m"],
    ),
    "arrays of safetensors": (2000, many_safetensors, ["inspect m"]),
    "rules on other operators": (1000, lambda n: rules(n, "my.Op{i}(a)"), RULES),
    "rules on one operator": (1000, lambda n: rules(n, "Tanh(a + {i})"), RULES[:1]),
    "rules in JSON": (1000, json_rules, ["rules list --rules r.json"]),
}


def run_case(openwork: str, files: Files, commands: list[str], rounds: int) -> list[Outcome]:
    outcomes = []
    with folder_of(files) as folder:
        for command in commands:
            runs = [measure([openwork, *command.split()], folder, most_seconds=20) for _ in range(rounds)]
            outcomes.append(min(runs, key=lambda run: run.seconds))
    return outcomes


def main() -> int:
    parser = new_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--most", type=float, default=12, help="the growth that is allowed")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the usual sizes")
    options = parser.parse_args()
    faults = 0
    for name, (usual, make, commands) in CASES.items():
        if not is_chosen(name, options.names):
            continue
        size = int(usual * options.scale)
        small, large = (run_case(options.openwork, make(n), commands, options.rounds) for n in (size, 10 * size))
        print(f"{name}, {size} -> {10 * size}")
        for command, a, b in zip(commands, small, large):
            time, memory = b.seconds / a.seconds, b.megabytes / a.megabytes
            fault = ""
            if a.status or b.status:
                fault = f"FAILS with {a.status or b.status}: {(a.message or b.message)[:200]}"
            elif max(time, memory) > options.most:
                fault = "TOO MUCH"
            faults += bool(fault)
            print(
                f"  {command:46} {a.seconds:6.3f} -> {b.seconds:6.3f} s {time:5.1f}x"
                f"  {a.megabytes:4.0f} -> {b.megabytes:4.0f} MB {memory:4.1f}x  {fault}",
                flush=True,
            )
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
