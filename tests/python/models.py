"""Models and data that the tests share."""

from pathlib import Path

import numpy as np
import openwork
import scipy.sparse

ROOT = Path(__file__).parents[2]
GCN = ROOT / "examples/gcn"
PRODUCT = b"graph(a: f32[m,k], x: f32[k,n]) { return y = MatMul(a, x) }"
# Small integers, so that every sum is exact.
A = np.array([[0, 2, 0, 1], [0, 0, 0, 0], [3, 0, 0, -4], [0, 5, 0, 0]], np.float32)
X = np.arange(12, dtype=np.float32).reshape(4, 3)


def gcn_inputs():
    return {"x": np.load(GCN / "x.npy"), "adj": scipy.sparse.load_npz(GCN / "adj.npz")}


def assert_gcn_logits(logits):
    np.testing.assert_allclose(logits, np.load(GCN / "logits.npy"), rtol=1e-4, atol=1e-4)


def identity(spelled_type):
    return openwork.load(f"graph(a: {spelled_type}) {{ return y = a }}".encode())
