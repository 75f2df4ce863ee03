#!/usr/bin/env python3
"""Writes the files of this folder: a graph network with random weights, its inputs and its output.

Needs numpy, scipy, onnx and onnxruntime, which computes the expected output from the dense matrix.
"""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import scipy.sparse

HERE = Path(__file__).parent
NODES = 1500

MODEL = """
<ir_version: 8, opset_import: ["" : 17]>
gcn (float[n, 8] x, float[n, n] adj) => (float[n, 4] logits) {
    [degree] degrees = ReduceSum(adj, axis)
    [normalize] mean = Div(adj, degrees)
    [embed] embedded = MatMul(x, embed_weight)
    [gather1] gathered1 = MatMul(mean, embedded)
    [relu1] hidden1 = Relu(gathered1)
    [mix] mixed = MatMul(hidden1, mix_weight)
    [gather2] gathered2 = MatMul(mean, mixed)
    [relu2] hidden2 = Relu(gathered2)
    [classify] logits = MatMul(hidden2, classify_weight)
}
"""


def weight(rng: np.random.Generator, rows: int, columns: int, zeros: float = 0) -> np.ndarray:
    matrix = rng.standard_normal((rows, columns)) / np.sqrt(rows * (1 - zeros))
    return np.where(rng.random(matrix.shape) < zeros, 0, matrix).astype(np.float32)


def main() -> None:
    rng = np.random.default_rng(0)
    model = onnx.parser.parse_model(MODEL)
    constants = {
        "axis": np.array([1]),
        "embed_weight": weight(rng, 8, 64),
        "mix_weight": weight(rng, 64, 64, zeros=0.85),
        "classify_weight": weight(rng, 64, 4),
    }
    for name, array in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))

    edges = rng.random((NODES, NODES)) < 2 / NODES
    adj = (edges | edges.T | np.eye(NODES, dtype=bool)).astype(np.float32)
    x = rng.standard_normal((NODES, 8), np.float32)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    (logits,) = session.run(None, {"x": x, "adj": adj})

    onnx.save(model, HERE / "model.onnx")
    scipy.sparse.save_npz(HERE / "adj.npz", scipy.sparse.csr_array(adj))
    np.save(HERE / "x.npy", x)
    np.save(HERE / "logits.npy", logits)


if __name__ == "__main__":
    main()
