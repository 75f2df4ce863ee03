#!/usr/bin/env python3
"""Sets the smallest elements of each MatMul weight of an ONNX model to 0.

This shows what sparse weights gain in speed and size. Without training it ruins the accuracy.
"""

import argparse

import numpy as np
import onnx


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("output")
    parser.add_argument("--zeros", type=float, default=0.9, help="the share of each weight")
    options = parser.parse_args()

    model = onnx.load(options.model)
    factors = {node.input[1] for node in model.graph.node if node.op_type == "MatMul"}
    for tensor in model.graph.initializer:
        if tensor.name in factors:
            weight = onnx.numpy_helper.to_array(tensor)
            kept = np.abs(weight) >= np.quantile(np.abs(weight), options.zeros)
            tensor.CopyFrom(onnx.numpy_helper.from_array(weight * kept, tensor.name))
    onnx.save(model, options.output)


if __name__ == "__main__":
    main()
