"""From the user's description of a model, and options, to a Model."""

import json
import operator
import os
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native
from ._error import Error
from ._model import Model, Path, Sample, read_sample

if TYPE_CHECKING:
    import onnx
    import torch

    from ._export import Exported

Content: TypeAlias = bytes | bytearray | memoryview
ArgTypes: TypeAlias = Sequence[str] | Mapping[int, str] | Mapping[str, str]


def sparsify(
    model: "Path | Content | onnx.ModelProto | torch.nn.Module",
    arg_types: ArgTypes | None = None,
    *,
    example_inputs: Sample | None = None,
    rules: Path | Iterable[Path] = (),
    disable_rules: str | Iterable[str] = (),
    min_sparsity: float = 0.5,
    strict: bool = False,
    no_densify: bool = False,
    dense_outputs: bool = False,
    prune: float | None = None,
    pattern: str | None = None,
    max_drift: float | None = None,
    prune_global: bool = False,
    prune_only: str | Iterable[str] = (),
    prune_skip: str | Iterable[str] = (),
    calibration: Iterable[Sample] = (),
    samples: Iterable[Sample] = (),
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    dtypes: Mapping[str, str] | None = None,
    inputs: str | Iterable[str] = (),
    outputs: str | Iterable[str] = (),
    weights: Path | None = None,
    signature: str | None = None,
    backend: Path | None = None,
    threads: int | None = None,
    max_memory: int | None = None,
) -> Model:
    """Rewrites the operators of `model` that touch sparse values into sparse ones.

    Args:
        model: A path, the bytes of a file, an onnx.ModelProto, or a torch.nn.Module with `example_inputs`.
        arg_types: The formats of the inputs, "dense", "csr", "csc" or "coo": one for each in order, or a dict by
            index or by name.
        example_inputs: A tuple or a dict of inputs. One that is sparse here is sparse unless `arg_types` says
            otherwise.
        rules: Paths of rule files or folders, or rules as XML or JSON text.
        disable_rules: The names of rules to turn off.
        min_sparsity: The share of zeros from which a weight is stored sparse.
        strict: Keep an absent entry times NaN or infinity as NaN.
        no_densify: Fail if a sparse value has to be made dense.
        dense_outputs: Make every output dense.
        prune: First set this share of the weights to 0, which changes the answers. The report's "pruning" says by how
            much.
        pattern: "unstructured", "4x1", "channels", or one such as "2:4", which implies `prune`.
        max_drift: Prune as far as 1 - cosine of the outputs stays within this, and raise if it never does.
        prune_global: The share holds for the weights together, and not for each.
        prune_only: The names of the weights to prune, in which * and ? are wildcards.
        prune_skip: Those of the weights to leave alone.
        calibration: Samples, each a tuple or a dict of inputs, on which the weights that remain are fitted.
        samples: Those on which the drift is measured.
        shapes: Shapes of inputs, in which None is known only at run time.
        dtypes: Element types of inputs, such as "i32".
        inputs: The values at which to cut the front of the graph.
        outputs: Those at which to cut its back.
        weights: The file of weights of an MXNet model, an OpenVINO one or a SavedModel, if not the usual one.
        signature: The signature of a SavedModel, if not serving_default, or of a TFLite model.
        backend: See `load`, as for `threads` and `max_memory`.
    """
    min_sparsity = _spell_share("min_sparsity", min_sparsity)
    prunes = prune is not None or max_drift is not None or ":" in (pattern or "")
    calibration, samples = _list_samples(calibration), _list_samples(samples)
    if not prunes and (pattern or prune_global or prune_only or prune_skip or calibration or samples):
        raise Error("pruning needs to know how much; give prune, max_drift or a pattern such as '2:4'", "argument")
    options = _program_options(backend, threads, max_memory)
    rule_set = _read_rules(rules, disable_rules)
    assumptions = None
    with ExitStack() as stack:
        if _is_instance(model, "torch.nn", "Module"):
            model, example_inputs, assumptions = stack.enter_context(_export_module(model, example_inputs))
        original = _native.load(
            *_locate(model),
            rules=rule_set,
            inputs=_as_list(inputs) or None,
            outputs=_as_list(outputs) or None,
            shapes=[f"{name}={_spell_shape(shape)}" for name, shape in (shapes or {}).items()] or None,
            dtypes=[f"{name}={dtype}" for name, dtype in (dtypes or {}).items()] or None,
            weights=None if weights is None else os.fsencode(weights),
            signature=signature,
        )
    names = _native.input_names(original)
    arguments = None if arg_types is None else _spell_arg_types(arg_types, names)
    if prunes:
        pruned, description = _native.prune(
            original,
            sparsity=_spell_share("prune", prune),
            pattern=pattern,
            together=prune_global,
            only=_as_list(prune_only) or None,
            skip=_as_list(prune_skip) or None,
            calibration=[read_sample(names, sample) for sample in calibration],
            samples=[read_sample(names, sample) for sample in samples],
            max_drift=_spell_share("max_drift", max_drift),
            program=options,
        )
        original = _accept_pruning(pruned, json.loads(description))
    result, report = _native.sparsify(
        original,
        arguments=arguments,
        sample=[] if example_inputs is None else read_sample(names, example_inputs),
        min_sparsity=min_sparsity,
        strict=strict,
        no_densify=no_densify,
        dense_outputs=dense_outputs,
    )
    return Model(result, report, options, assumptions)


def load(
    model: "Path | Content | onnx.ModelProto",
    *,
    backend: Path | None = None,
    threads: int | None = None,
    max_memory: int | None = None,
) -> Model:
    """Loads a model as it is, such as a .ow file that `Model.save` or the command wrote.

    Args:
        model: A path, the bytes of a file, or an onnx.ModelProto. A file must not be changed in place while the
            model is in use.
        backend: "cpu", which is the default, "reference", or a plugin's name or path.
        threads: Those of a call; by default as many as affinity and cgroup allow.
        max_memory: The bytes of the largest value; by default the machine's memory.
    """
    options = _program_options(backend, threads, max_memory)
    return Model(_native.load(*_locate(model)), None, options, None)


def _is_instance(value: object, module: str, name: str) -> bool:
    """Without importing anything: there is no instance of a class whose module nobody has imported."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _locate(model: Any) -> tuple[bytes | None, Content]:
    """The path of the model's file, or else None and its content."""
    if isinstance(model, str | os.PathLike):
        return os.fsencode(model), b""
    if isinstance(model, Content):
        return None, model
    if _is_instance(model, "onnx", "ModelProto"):
        return None, _serialize(model)
    raise TypeError(
        f"a model is a path, bytes, an onnx.ModelProto or, for sparsify, a torch.nn.Module; not {type(model).__name__}"
    )


def _serialize(model: "onnx.ModelProto") -> bytes:
    from google.protobuf.message import EncodeError

    try:
        return bytes(model.SerializeToString())
    except (EncodeError, ValueError) as error:
        raise Error(
            "protobuf cannot serialize this ModelProto, as happens past 2 GB; write it with "
            "onnx.save(model, path, save_as_external_data=True), and give the path",
            "limit",
        ) from error


def _export_module(module: Any, examples: Sample | None) -> "AbstractContextManager[Exported]":
    if examples is None:
        raise TypeError("a torch.nn.Module needs example_inputs, with which it is exported")
    from ._export import export

    return export(module, examples)


def _as_list(items: Any) -> list[Any]:
    return [items] if isinstance(items, str | os.PathLike) else list(items)


def _read_rules(rules: Path | Iterable[Path], disabled: str | Iterable[str]) -> "_native.Rules":
    rule_set = _native.new_rules()
    for item in _as_list(rules):
        if isinstance(item, str) and item.lstrip().startswith(("<", "{", "[")) and not os.path.exists(item):
            _native.add_rule_text(rule_set, item)
        else:
            _native.add_rule_path(rule_set, os.fsencode(item))
    for name in _as_list(disabled):
        _native.disable_rule(rule_set, name)
    return rule_set


def _list_samples(samples: Any) -> list[Sample]:
    """A tuple, a dict or an array is one sample, as elsewhere, and not a sample for each of its inputs or rows."""
    if isinstance(samples, str | os.PathLike):
        raise TypeError(f"samples are a list of tuples or dicts of inputs, such as [numpy.load({str(samples)!r})]")
    is_one = hasattr(samples, "shape") or (isinstance(samples, tuple | Mapping) and len(samples) > 0)
    return [samples] if is_one else list(samples)


def _accept_pruning(pruned: "_native.Model | None", pruning: dict[str, Any]) -> "_native.Model":
    if pruned is None:
        raise Error(f"even {pruning['sparsity']:.1%} zeros exceed max_drift={pruning['max_drift']}", "check")
    if pruning["drift"]["source"] == "generated":
        warnings.warn(
            "pruning changed the model's answers, and the drift in report()['pruning'] was measured only on random "
            "inputs, which say little about real ones; give samples",
            stacklevel=3,
        )
    return pruned


def _spell_share(name: str, share: float | None) -> float:
    """To the library, 0 says that none is given."""
    if share is not None and not 0 <= share <= 1:
        raise Error(f"{name} must be from 0 to 1, not {share}", "argument")
    return 0 if share is None else max(share, sys.float_info.min)


def _spell_shape(shape: Sequence[int | None]) -> str:
    if isinstance(shape, str):
        raise TypeError(f"a shape is a tuple such as (2, None, 8), not {shape!r}")
    return "x".join("?" if size is None else str(size) for size in shape)


def _spell_arg_types(arg_types: ArgTypes, names: list[str]) -> list[str] | None:
    if not isinstance(arg_types, Mapping):
        return _as_list(arg_types) or None

    def name(key: int | str) -> str:
        # The library would take an index for a name, where inputs are named by numbers.
        if isinstance(key, str):
            return key
        if 0 <= key < len(names):
            return names[key]
        raise Error(f"arg_types has the index {key}, but the model has {len(names)} inputs, from 0", "argument")

    return [f"{name(key)}={form}" for key, form in arg_types.items()] or None


def _program_options(backend: Path | None, threads: int | None, max_memory: int | None) -> "_native.ProgramOptions":
    for name, number in ("threads", threads), ("max_memory", max_memory):
        if number is not None and operator.index(number) < 1:
            raise Error(f"{name} must be at least 1, not {number}", "argument")
    return None if backend is None else os.fsencode(backend), threads or 0, max_memory or 0
