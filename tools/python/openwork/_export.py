"""Exports a torch.nn.Module as ONNX, with every size dynamic that its code leaves open."""

import inspect
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch.utils import _pytree as pytree

from ._assumptions import Assumptions
from ._error import Error
from ._model import Sample, split_sample

# Before the names of the weights, for the attribute of `_Flat`.
PREFIX = "wrapped."


def _dense_mm(sparse: Any, dense: Any, reduce: str = "sum") -> Any:
    if reduce != "sum":
        raise ValueError(f"torch.sparse.mm with reduce={reduce!r} has no dense form")
    return torch.mm(sparse, dense)


def _dense_sum(tensor: Any, dim: Any = None, dtype: Any = None) -> Any:
    return torch.sum(tensor, dim, dtype=dtype)


# ONNX has only the dense form of these, from which sparsifying then makes the sparse one.
DENSE_FORMS: dict[Any, Callable[..., Any]] = {
    torch.sparse.mm: _dense_mm,
    torch.sparse.addmm: torch.addmm,
    torch._sparse_sum: _dense_sum,
    torch.Tensor.coalesce: lambda tensor: tensor,
}


class _DenseForms(torch.overrides.TorchFunctionMode):  # type: ignore[misc, unused-ignore]
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return DENSE_FORMS.get(func, func)(*args, **(kwargs or {}))


class _Flat(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """The module as a function from the tensors among its example inputs to those among its results."""

    def __init__(self, module: torch.nn.Module, call: inspect.BoundArguments) -> None:
        super().__init__()
        self.wrapped = module
        self.call = call

    def forward(self, *tensors: Any) -> dict[str, Any]:
        given = iter(tensors)
        arguments = pytree.tree_map_only(torch.Tensor, lambda _: next(given), dict(self.call.arguments))
        call = inspect.BoundArguments(self.call.signature, arguments)
        with _DenseForms():
            results = self.wrapped(*call.args, **call.kwargs)
        return dict(_find_tensors(results, [] if isinstance(results, Mapping) else ["output"]))


def _find_tensors(tree: Any, prefix: list[str]) -> Iterator[tuple[str, Any]]:
    """With their names. One in a list or a dict is PREFIX.INDEX or PREFIX.KEY."""
    for path, leaf in pytree.tree_leaves_with_path(tree):
        name = ".".join([*prefix, *(re.sub(r"^\['?|'?\]$|^\.", "", str(step)) for step in path)])
        if isinstance(leaf, torch.Tensor):
            yield name, leaf
        elif hasattr(leaf, "__array_interface__") or hasattr(leaf, "tocsr"):
            raise TypeError(f"'{name}' is a {type(leaf).__name__}, but a module is exported with torch tensors")


def _name_inputs(call: inspect.BoundArguments) -> dict[str, Any]:
    """The tensors among the arguments, in the order of the parameters."""
    tensors: dict[str, Any] = {}
    for name, value in call.arguments.items():
        by_keyword = call.signature.parameters[name].kind == inspect.Parameter.VAR_KEYWORD
        tensors.update(_find_tensors(value, [] if by_keyword else [name]))
    return tensors


def _stand_in(tensor: Any) -> Any:
    """The exporter reads only the type, so a sparse example is never expanded."""
    if tensor.layout == torch.strided:
        return tensor.detach()  # Also keeps two inputs apart that have the same example.
    return torch.zeros((), dtype=tensor.dtype).expand(tensor.shape)


@contextmanager
def _evaluating(module: torch.nn.Module) -> Iterator[None]:
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for part, training in modes.items():
            part.training = training


def _trace(module: torch.nn.Module, call: inspect.BoundArguments, tensors: Mapping[str, Any]) -> Any:
    flat = _Flat(module, call)
    sizes = tuple(dict.fromkeys(range(tensor.dim()), torch.export.Dim.AUTO) for tensor in tensors.values())
    try:
        with _evaluating(flat):
            examples = tuple(map(_stand_in, tensors.values()))
            return torch.onnx.export(flat, examples, input_names=list(tensors), dynamic_shapes=(sizes,), verbose=False)
    except ImportError as error:
        raise Error(f"{error}; exporting a module needs: pip install 'openwork[torch]'", "unsupported") from error
    except torch.onnx.OnnxExporterError as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        first_line = str(cause).partition("\n")[0]
        raise Error(f"PyTorch cannot export {type(module).__name__}: {first_line}", "unsupported") from error


def _tidy_names(program: Any) -> None:
    """Gives the weights and the outputs the module's names, and calls a size after the first axis that has it."""
    graph = program.model.graph
    for weight in list(graph.initializers.values()):
        weight.name = weight.name.removeprefix(PREFIX)
    inner = [value for node in graph for value in node.outputs if not value.is_graph_output()]
    taken = {value.name for value in (*graph.inputs, *graph.initializers.values(), *inner)}
    for value, name in zip(graph.outputs, program.exported_program.call_spec.out_spec.context, strict=True):
        value.name = f"output.{name}" if name in taken else name
    names: dict[str, str] = {}
    for value in graph.inputs:
        for axis, size in enumerate(value.shape):
            if re.fullmatch(r"s\d+", str(size)):
                names.setdefault(str(size), re.sub(r"\W", "_", f"{value.name}_{axis}"))
    program.rename_axes(names)


class Exported(NamedTuple):
    path: str
    examples: dict[str, Any]  # By the names of the file's inputs.
    assumptions: Assumptions


@contextmanager
def export(module: torch.nn.Module, examples: Sample) -> Iterator[Exported]:
    """Into a temporary file, which unlike a ModelProto may be past 2 GB."""
    args, kwargs = split_sample(examples)
    call = inspect.signature(module.forward).bind(*args, **kwargs)
    tensors = _name_inputs(call)
    program = _trace(module, call, tensors)
    _tidy_names(program)
    with tempfile.TemporaryDirectory(prefix="openwork-") as folder:
        path = os.path.join(folder, f"{type(module).__name__}.onnx")
        program.save(path, external_data=True)
        yield Exported(path, tensors, Assumptions(program.exported_program, list(tensors)))
