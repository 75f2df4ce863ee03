"""Rewrites the dense operators of a model into sparse ones, and runs the result.

    model = openwork.sparsify("gcn.onnx", arg_types={"adj": "csr"})
    logits = model(x=features, adj=scipy.sparse.csr_array(adjacency))
"""

from . import _native
from ._error import Error
from ._explanation import Explanation
from ._load import load, sparsify
from ._model import Model

__all__ = ["Error", "Explanation", "Model", "load", "sparsify"]
__version__: str = _native.version
