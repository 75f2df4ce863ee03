#!/usr/bin/env python3
"""Rewrites a float case into the statically quantised form that SparseML exported for DeepSparse.

    sparseml.py CASE_DIR OUT_DIR

Weights become u8 with the zero point 128. A product with a weight becomes MatMulInteger or ConvInteger, then Add, Cast and
Mul; a product of two activations becomes QLinearMatMul. Ranges come from the case's own inputs, and the expected outputs
from ONNX Runtime. Needs numpy, onnx and onnxruntime.
"""

from __future__ import annotations

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Arrays = dict[str, NDArray[Any]]
WEIGHT_ZERO = 128


def run(model: onnx.ModelProto, inputs: Arrays) -> Arrays:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return dict(zip((output.name for output in session.get_outputs()), session.run(None, inputs), strict=True))


def measure_ranges(model: onnx.ModelProto, samples: list[Arrays]) -> dict[str, tuple[float, float]]:
    """The range, with 0 in it, of what each product reads and gives."""
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    known = {value.name for value in (*probe.graph.initializer, *probe.graph.input, *probe.graph.output)}
    products = [node for node in probe.graph.node if node.op_type in ("MatMul", "Conv")]
    names = sorted({name for node in products for name in (*node.input[:2], node.output[0])} - known)
    probe.graph.output.extend(helper.make_empty_tensor_value_info(name) for name in names)
    ranges: dict[str, tuple[float, float]] = {}
    for sample in samples:
        for name, array in (sample | run(probe, sample)).items():
            low, high = ranges.get(name, (0.0, 0.0))
            ranges[name] = min(low, float(array.min())), max(high, float(array.max()))
    return ranges


class Quantizer:
    def __init__(self, model: onnx.ModelProto, ranges: dict[str, tuple[float, float]]) -> None:
        self.graph = model.graph
        self.ranges = ranges
        self.constants: Arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in self.graph.initializer}
        self.nodes: list[onnx.NodeProto] = []
        self.codes: dict[str, str] = {}

    def constant(self, value: Any, dtype: Any) -> str:
        name = f"quantized_constant_{len(self.constants)}"
        self.constants[name] = np.asarray(value, dtype)
        return name

    def add(self, op: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"quantized_value_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [output], **attributes))
        return output

    def grid(self, name: str) -> tuple[str, str]:
        low, high = self.ranges[name]
        scale = (high - low) / 255 or 1
        return self.constant(scale, np.float32), self.constant(round(-low / scale), np.uint8)

    def quantize(self, name: str) -> tuple[str, str, str]:
        scale, zero = self.grid(name)
        if name not in self.codes:
            self.codes[name] = self.add("QuantizeLinear", name, scale, zero)
        return self.codes[name], scale, zero

    def weighted(self, node: onnx.NodeProto, bias: NDArray[Any] | None, output: str) -> None:
        codes, scale, zero = self.quantize(node.input[0])
        weight = self.constants[node.input[1]]
        step = np.abs(weight).max() / 127
        operands = codes, self.constant(np.rint(weight / step) + WEIGHT_ZERO, np.uint8)
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        sums = self.add(node.op_type + "Integer", *operands, zero, self.constant(WEIGHT_ZERO, np.uint8), **attributes)
        factor = step * self.constants[scale]
        if bias is not None:
            sums = self.add("Add", sums, self.constant(np.rint(bias / factor), np.int32))
        self.add("Mul", self.add("Cast", sums, to=onnx.TensorProto.FLOAT), self.constant(factor, np.float32), output=output)

    def bias_after(self, node: onnx.NodeProto) -> tuple[NDArray[Any] | None, str]:
        """The constant that is added to the node's result, if any, and the name of the sum."""
        readers = [other for other in self.graph.node if node.output[0] in other.input]
        if len(readers) == 1 and readers[0].op_type == "Add":
            for name in readers[0].input:
                if name in self.constants:
                    return self.constants[name], readers[0].output[0]
        return None, node.output[0]

    def rewrite(self) -> None:
        for node in self.graph.node:
            if self.nodes and any(node.output[0] in done.output for done in self.nodes):
                continue
            if node.op_type == "Conv" and node.input[1] in self.constants:
                bias = self.constants[node.input[2]].reshape(1, -1, 1, 1) if len(node.input) > 2 else None
                self.weighted(node, bias, node.output[0])
            elif node.op_type == "MatMul" and node.input[1] in self.constants:
                self.weighted(node, *self.bias_after(node))
            elif node.op_type == "MatMul":
                grid = self.grid(node.output[0])
                codes = self.add("QLinearMatMul", *self.quantize(node.input[0]), *self.quantize(node.input[1]), *grid)
                self.add("DequantizeLinear", codes, *grid, output=node.output[0])
            else:
                self.nodes.append(node)
        used = sorted({name for node in self.nodes for name in node.input} & self.constants.keys())
        tensors = [numpy_helper.from_array(self.constants[name], name) for name in used]
        self.graph.CopyFrom(helper.make_graph(self.nodes, self.graph.name, self.graph.input, self.graph.output, tensors))


def convert(source: Path, target: Path) -> None:
    case = json.loads((source / "case.json").read_text())
    model = onnx.load(source / case["model"])
    samples = [{name: np.load(source / file) for name, file in each["inputs"].items()} for each in case["runs"]]
    Quantizer(model, measure_ranges(model, samples)).rewrite()

    target.mkdir(parents=True, exist_ok=True)
    onnx.save(model, target / case["model"])
    case["about"] += "; statically quantised as SparseML wrote it"
    results = [run(model, sample) for sample in samples]
    cost = 0.0
    for each, outputs in zip(case["runs"], results, strict=True):
        for file in each["inputs"].values():
            shutil.copy(source / file, target)
        for name, file in each["outputs"].items():
            np.save(target / file, outputs[name])
            cost = max(cost, float(np.abs(outputs[name] - np.load(source / file)).max()))
    # A value that rounds to the next code moves all that follow, by up to what quantising itself costs. The tolerance
    # must still be far below what another input changes, or any answer would pass.
    spread = min(float(np.ptp([outputs[name] for outputs in results], axis=0).max()) for name in results[0])
    case["atol"] = max(case["atol"], min(cost, spread / 10))
    (target / "case.json").write_text(json.dumps(case, indent=2) + "\n")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
