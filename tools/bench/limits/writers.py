"""Just enough of each format to write files of any size, with the standard library alone."""

import io
import json
import struct
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


def varint(number: int) -> bytes:
    out = bytearray()
    while number >= 0x80:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*out, number])


def field(number: int, *values: int | str | bytes) -> bytes:
    """A field of protobuf, once for each value."""
    parts = []
    for value in values:
        if isinstance(value, int):
            parts += [varint(number << 3), varint(value)]
        else:
            body = value.encode() if isinstance(value, str) else value
            parts += [varint(number << 3 | 2), varint(len(body)), body]
    return b"".join(parts)


def onnx_node(op: str, inputs: Iterable[str], outputs: Iterable[str], more: bytes = b"") -> bytes:
    domain, _, name = op.rpartition(".")
    return field(1, *inputs) + field(2, *outputs) + field(4, name) + field(7, domain) + more


def onnx_tensor(name: str, dims: Sequence[int], data: bytes) -> bytes:
    return field(1, *dims) + field(2, 1) + field(8, name) + field(9, data)


def onnx_function(name: str, nodes: Iterable[bytes]) -> bytes:
    """From x to y, in the domain my."""
    return field(25, field(1, name) + field(4, "x") + field(5, "y") + field(7, *nodes) + OPSETS[9] + field(10, "my"))


OPSETS = {at: field(at, field(2, 18), field(1, "my") + field(2, 1)) for at in (8, 9)}


def onnx_model(nodes: Iterable[bytes], outputs: Iterable[str], more: bytes = b"") -> bytes:
    """Its input is x, an f32[8,8]. `more` has further fields of the graph."""
    shape = field(2, field(1, field(1, 8), field(1, 8)))
    graph = field(1, *nodes) + field(11, field(1, "x") + field(2, field(1, field(1, 1) + shape))) + more
    return field(1, 8) + field(7, graph + field(12, *(field(1, name) for name in outputs))) + OPSETS[8]


def mindir_graph(name: str, nodes: Iterable[tuple[str, str, list[str]]], output: str) -> bytes:
    """Its parameter is x, an f32[2]. A node is its result, its operator and its inputs."""
    body = field(1, *(field(2, result) + field(4, op) + field(1, *inputs) for result, op, inputs in nodes))
    return field(2, name) + body + field(6, field(1, output)) + field(5, field(1, "x") + field(2, b"\x08\x02\x10\x01"))


def mindir_model(top: bytes, functions: Iterable[bytes] = ()) -> bytes:
    return field(1, "0.1.0") + field(2, "MindSpore") + field(7, top) + field(8, *functions)


TF_INPUT = """node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
attr { key: "shape" value { shape { dim { size: 8 } } } } }\n"""


def tf_node(name: str, op: str, inputs: Iterable[str], more: str = "", kind: str = "node") -> str:
    return f'{kind} {{ name: "{name}" op: "{op}" input: {json.dumps(list(inputs))} {more} }}\n'


def mxnet_symbol(nodes: Sequence[tuple[str, dict[str, str], list[int]]]) -> str:
    """Node 0 is the input. Each further one is its operator, its attributes and the nodes that it reads."""
    rows: list[object] = [{"op": "null", "name": "x", "attrs": {"__shape__": "(8, 8)"}, "inputs": []}]
    for i, (op, attrs, inputs) in enumerate(nodes):
        rows.append({"op": op, "name": f"n{i}", "attrs": attrs, "inputs": [[k, 0, 0] for k in inputs]})
    return json.dumps({"nodes": rows, "arg_nodes": [0], "heads": [[len(nodes), 0, 0]]})


def openvino_net(layers: Sequence[tuple[str, str, list[int]]]) -> str:
    """Layer 0 is the input. Each further one is its type, its <data> and the layers that it reads."""
    whole = [("Parameter", 'shape="8" element_type="f32"', []), *layers, ("Result", "", [len(layers)])]
    body, edges = [], []
    for i, (kind, data, inputs) in enumerate(whole):
        ports = "".join(f'<port id="{k + 1}"/>' for k in range(len(inputs)))
        output = "" if kind == "Result" else '<output><port id="0"/></output>'
        body.append(
            f'<layer id="{i}" name="n{i}" type="{kind}" version="opset1">'
            f"<data {data}/><input>{ports}</input>{output}</layer>\n"
        )
        edges += [
            f'<edge from-layer="{source}" from-port="0" to-layer="{i}" to-port="{k + 1}"/>\n'
            for k, source in enumerate(inputs)
        ]
    return f'<net name="n" version="11"><layers>{"".join(body)}</layers><edges>{"".join(edges)}</edges></net>'


@dataclass
class Table:
    slots: "dict[int, int | Flat]"


Flat = Table | bytes | list[int] | list[Table]


def flatbuffer(root: Table, identifier: bytes) -> bytes:
    """Every number has four bytes. An object that occurs twice is written once, and shared."""
    chunks: list[bytes] = []  # From the end of the file, from which `places` count too.
    places: dict[int, int] = {}
    size = 0

    def prepend(words: Sequence["int | Flat"], tail: bytes = b"") -> int:
        nonlocal size
        targets = [None if isinstance(word, int) else place(word) for word in words]
        tail += bytes(-len(tail) % 4)
        size += 4 * len(words) + len(tail)
        numbers = [word if at is None else size - 4 * i - at for i, (word, at) in enumerate(zip(words, targets))]
        chunks.append(struct.pack(f"<{len(words)}i", *numbers) + tail)
        return size

    def place(item: Flat) -> int:
        if id(item) in places:
            return places[id(item)]
        if isinstance(item, Table):
            count, order = max(item.slots, default=-1) + 1, list(item.slots)
            offsets = [4 + 4 * order.index(slot) if slot in item.slots else 0 for slot in range(count)]
            vtable = struct.pack(f"<{count + 2}H", 4 + 2 * count, 4 + 4 * len(order), *offsets)
            at = prepend([-4 - 4 * len(order), *item.slots.values()], vtable)
        else:
            at = prepend([len(item)], item + b"\0") if isinstance(item, bytes) else prepend([len(item), *item])
        places[id(item)] = at
        return at

    prepend([root], identifier)
    return b"".join(reversed(chunks))


TFLITE_NEG, TFLITE_IF, TFLITE_UNPACK = range(3)
TFLITE_TENSOR = Table({0: [2]})


def tflite_model(subgraphs: list[Table], buffers: Sequence[bytes] = ()) -> bytes:
    codes = [Table({3: code}) for code in (59, 118, 88)]
    return flatbuffer(Table({0: 3, 1: codes, 2: subgraphs, 4: [Table({0: data}) for data in (b"", *buffers)]}), b"TFL3")


def tflite_subgraph(operators: list[Table], count: int) -> Table:
    """From the first of `count` tensors to the last."""
    return Table({0: [TFLITE_TENSOR] * count, 1: [0], 2: [count - 1], 3: operators})


def npy(descr: str, shape: tuple[int, ...], data: bytes) -> bytes:
    header = repr({"descr": descr, "fortran_order": False, "shape": shape}).encode().ljust(117) + b"\n"
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + data


def npz(arrays: dict[str, bytes]) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, array in arrays.items():
            archive.writestr(f"{name}.npy", array)
    return out.getvalue()


def safetensors(header: dict[str, object], data: bytes) -> bytes:
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return struct.pack("<Q", len(text)) + text + data


def owt(arguments: Iterable[str], statements: Iterable[str], results: Iterable[str]) -> str:
    return "\n".join([f"graph({', '.join(arguments)}) {{", *statements, f"return {', '.join(results)}", "}"])


def rule_file(rules: Iterable[tuple[str, str]], more: str = "") -> str:
    """A rule is its match and its emit."""
    body = (f'<rule name="r{i}"><match>{m}</match><emit>{e}</emit></rule>\n' for i, (m, e) in enumerate(rules))
    return f'<rules phase="simplify">{more}{"".join(body)}</rules>'
