"""A model that can be called, saved, checked and explained."""

import html
import json
import os
import threading
import weakref
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from . import _native
from ._error import Error
from ._explanation import Explanation, printable

if TYPE_CHECKING:
    from ._assumptions import Assumptions

Path: TypeAlias = str | os.PathLike[str]
# The inputs of one call: in order, by name, or the only one.
Sample: TypeAlias = tuple[Any, ...] | Mapping[str, Any] | Any


def split_sample(sample: Sample) -> tuple[tuple[Any, ...], Mapping[str, Any]]:
    """Its positional and its named inputs."""
    if isinstance(sample, Mapping) and not hasattr(sample, "tocsr"):  # SciPy's DOK is a dict.
        return (), sample
    return (sample if isinstance(sample, tuple) else (sample,)), {}


def name_inputs(names: Sequence[str], args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """Pairs the inputs that are given with their names."""
    if len(args) > len(names):
        raise Error(f"{len(args)} inputs are given, but the model has {len(names)}: {', '.join(names)}", "argument")
    return [(name, value) for name, value in (*zip(names, args), *kwargs.items()) if value is not None]


def read_sample(names: Sequence[str], sample: Sample) -> "list[_native.Input]":
    from . import _tensors  # See Model.__call__.

    return _tensors.read_inputs(name_inputs(names, *split_sample(sample)))


class Model:
    """What `sparsify` and `load` return. Call it to run it, from any number of threads."""

    __module__ = "openwork"

    def __init__(
        self,
        model: "_native.Model",
        report: "_native.Report | None",
        options: "_native.ProgramOptions",
        assumptions: "Assumptions | None",
    ) -> None:
        self._model = model
        self._report = report
        self._options = options
        self._assumptions = assumptions
        self._input_names = tuple(_native.input_names(model))
        self._program: _native.Program | None = None
        self._idle_runners: list[_native.Runner] = []
        # A model and its report are for one thread at a time. Runs do not need the lock.
        self._lock = threading.Lock()
        _models.add(self)

    @property
    def input_names(self) -> tuple[str, ...]:
        """In the order of a call's arguments."""
        return self._input_names

    @property
    def output_names(self) -> tuple[str, ...]:
        """In the order of a call's results."""
        return tuple(_native.output_names(self._model))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Runs the model on NumPy arrays, SciPy sparse arrays or PyTorch tensors, given in order or by name.

        Returns its output, or a tuple if it has several: PyTorch tensors if any input is one, and otherwise NumPy
        and SciPy arrays. They are the caller's to keep and to change. The first call compiles the model.
        """
        # The command starts through this package, and is not to wait for NumPy.
        from . import _tensors

        inputs = name_inputs(self._input_names, args, kwargs)
        sample = _tensors.read_inputs(inputs)
        runner = self._take_runner()
        try:
            outputs = _native.run(self._model, runner, sample)
        finally:
            self._idle_runners.append(runner)
        if self._assumptions:
            self._assumptions.warn_if_broken({name: parts.shape for name, parts in sample})
        results = _tensors.wrap_outputs(outputs, [value for _, value in inputs])
        return results[0] if len(results) == 1 else results

    def _take_runner(self) -> "_native.Runner":
        try:
            return self._idle_runners.pop()
        except IndexError:
            pass
        if self._program is None:
            with self._lock:
                self._program = self._program or _native.new_program(self._model, self._options)
        return _native.new_runner(self._program)

    def save(self, path: Path, *, dense_weights: bool = False) -> None:
        """Writes the format that the extension names: .ow, .owt, .onnx, .mlir or .dot.

        With `dense_weights`, an .onnx file has no sparse initializers.
        """
        with self._lock:
            _native.save(self._model, os.fsencode(path), dense_weights)

    def _require_report(self) -> "_native.Report":
        if self._report is None:
            raise Error("a model that was only loaded has no report; get one from openwork.sparsify", "argument")
        return self._report

    def report(self) -> dict[str, Any]:
        """What changed and why, with the keys of `openwork sparsify --json`."""
        with self._lock:
            return dict(json.loads(_native.describe_report(self._require_report())))

    def to_html(self) -> str:
        """The report as one page that needs no other file."""
        with self._lock:
            return _native.report_to_html(self._require_report())

    def explain(self, value: str | None = None, *, rule: str | None = None) -> Explanation:
        """Says why a value is, or is not, sparse; or where a rule fired, and where it nearly did.

        `value` may hold * and ?. Without it, the inputs, the weights and the outputs are explained.
        """
        if value is not None and rule is not None:
            raise TypeError("give a value or a rule, not both")
        with self._lock:
            report = self._require_report()
            text = _native.explain_values(report, value) if rule is None else _native.explain_rule(report, rule)
        return Explanation(json.loads(text))

    def check(self, *samples: Sample, rtol: float | None = None, atol: float | None = None) -> dict[str, Any]:
        """Runs this model and its original, and raises an Error with the code "check" if their outputs differ.

        A sample is a tuple of inputs or a dict of them. Inputs that it lacks, or all if there is none, are generated.
        Returns the report's "check".
        """
        if not all(tolerance is None or tolerance >= 0 for tolerance in (rtol, atol)):
            raise Error("rtol and atol must be at least 0", "argument")
        inputs = [read_sample(self._input_names, sample) for sample in samples]
        rtol, atol = (-1 if tolerance is None else tolerance for tolerance in (rtol, atol))
        with self._lock:
            report = self._require_report()
            _native.check(report, self._model, inputs, self._options, rtol, atol)
            result: dict[str, Any] = json.loads(_native.describe_report(report))["check"]
        if result["passed"]:
            return result
        message = f"the check failed on sample {result['samples']}: {result['difference']}"
        if result.get("rule"):
            message += f"; the first difference is at node '{result['node']}', rewritten by rule '{result['rule']}'"
        if result.get("rounding"):
            message += ", and is only rounding there, which later nodes magnify"
        raise Error(message, "check")

    def __repr__(self) -> str:
        with self._lock:
            description = json.loads(_native.describe_model(self._model))
        inputs, outputs = (
            ", ".join(f"{port['name']}: {port['type']}" for port in description[key]) for key in ("inputs", "outputs")
        )
        return printable(f"<openwork.Model ({inputs}) -> ({outputs})>")

    def _repr_html_(self) -> str | None:
        if self._report is None:
            return None
        # The frame keeps the page's styles and its script away from the notebook. Without the base, a link to a
        # section would lead to the notebook's address.
        page = self.to_html().replace("<title>", "<base href=about:srcdoc><title>", 1)
        return (
            f'<iframe title="openwork report" sandbox="allow-scripts" srcdoc="{html.escape(page)}" '
            'style="width: 100%; height: 640px; border: 0; resize: vertical"></iframe>'
        )

    def __reduce__(self) -> NoReturn:
        raise TypeError("an openwork.Model cannot be pickled or copied; save it as a .ow file, and load that")


_models: weakref.WeakSet[Model] = weakref.WeakSet()


def _renew_locks() -> None:
    """A thread that held one at the time of a fork is not there to release it."""
    for model in _models:
        model._lock = threading.Lock()


os.register_at_fork(after_in_child=_renew_locks)
