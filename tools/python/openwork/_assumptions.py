"""What PyTorch took for granted about the sizes of a module's inputs while it traced the module.

Code that branches on a size is exported as the branch that the examples took. PyTorch notes the condition, but ONNX has
no place for it. It also notes conditions on which no result depends, so breaking one is not an error.
"""

import functools
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import sympy
import torch


class Assumptions:
    """Those of a torch.export.ExportedProgram whose inputs have these names."""

    def __init__(self, program: Any, names: list[str]) -> None:
        values = {node.name: node.meta["val"] for node in program.graph.nodes if node.op == "placeholder"}
        self._axes: dict[tuple[str, int], Any] = {}
        sizes = {}
        for name, placeholder in zip(names, program.graph_signature.user_inputs, strict=True):
            for axis, size in enumerate(values[placeholder].shape):
                if isinstance(size, torch.SymInt):
                    self._axes[name, axis] = sympy.Symbol(f"{name}.shape[{axis}]", integer=True)
                    sizes[self._axes[name, axis]] = size.node
        self._conditions = [
            condition for condition in _list_conditions(program, sizes) if condition.free_symbols <= sizes.keys()
        ]
        self._find_broken = functools.lru_cache(maxsize=4096)(self._evaluate)

    def _evaluate(self, sizes: tuple[tuple[Any, int], ...]) -> Any:
        numbers = {symbol: sympy.Integer(size) for symbol, size in sizes}
        return next((each for each in self._conditions if each.xreplace(numbers) == sympy.false), None)

    def warn_if_broken(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        sizes = tuple((symbol, shapes[name][axis]) for (name, axis), symbol in self._axes.items() if name in shapes)
        if (broken := self._find_broken(sizes)) is not None:
            warnings.warn(
                f"the module was exported for sizes with {broken}, which these inputs lack; if its code branches on "
                "that, the results are not the module's, and it needs example_inputs of such sizes",
                stacklevel=3,
            )


def _list_conditions(program: Any, sizes: Mapping[Any, Any]) -> Iterator[Any]:
    """In terms of the keys of `sizes`, whose values are PyTorch's nodes for those axes."""
    if not sizes:
        return
    environment = next(iter(sizes.values())).shape_env
    symbols = {node.expr: axis for axis, node in reversed(list(sizes.items())) if node.expr.is_Symbol}
    for axis, node in sizes.items():
        yield sympy.Eq(axis, node.expr.xreplace(symbols))
    for size, bounds in program.range_constraints.items():
        yield size.xreplace(symbols) >= bounds.lower
        yield size.xreplace(symbols) <= bounds.upper
    deferred = (each for group in environment.deferred_runtime_asserts.values() for each in group)
    for condition in (*environment.guards, *deferred):
        yield environment.replace(condition.expr).xreplace(symbols)
