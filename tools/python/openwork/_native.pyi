"""The C library, in the words of its headers. Each function raises openwork.Error for its failure."""

from typing import NewType, TypeAlias

from ._tensors import Parts

Rules = NewType("Rules", object)
Model = NewType("Model", object)
Report = NewType("Report", object)
Program = NewType("Program", object)
Runner = NewType("Runner", object)

# An input's name and its tensor.
Input: TypeAlias = tuple[str, Parts]
# The owner of the memory; dtype, format, shape, block, fill and count; the address of the data; and the address and
# the width of indptr and of indices. The caller may write to all three.
Output: TypeAlias = tuple[
    object, int, int, tuple[int, ...], tuple[int, int], float, int, int, tuple[int, int], tuple[int, int]
]
# backend, threads and max_memory.
ProgramOptions: TypeAlias = tuple[bytes | None, int, int]

version: str

def new_rules() -> Rules: ...
def add_rule_text(rules: Rules, text: str, /) -> None: ...
def add_rule_path(rules: Rules, path: bytes, /) -> None: ...
def disable_rule(rules: Rules, name: str, /) -> None: ...

# Loads `content` if `path` is None.
def load(
    path: bytes | None,
    content: bytes | bytearray | memoryview,
    *,
    rules: Rules = ...,
    inputs: list[str] | None = ...,
    outputs: list[str] | None = ...,
    shapes: list[str] | None = ...,
    dtypes: list[str] | None = ...,
    weights: bytes | None = ...,
    signature: str | None = ...,
) -> Model: ...
def input_names(model: Model, /) -> list[str]: ...
def output_names(model: Model, /) -> list[str]: ...
def describe_model(model: Model, /) -> str: ...
def save(model: Model, path: bytes, dense_weights: bool, /) -> None: ...
def sparsify(
    model: Model,
    arguments: list[str] | None,
    sample: list[Input],
    min_sparsity: float,
    strict: bool,
    no_densify: bool,
    dense_outputs: bool,
) -> tuple[Model, Report]: ...
def new_program(model: Model, options: ProgramOptions, /) -> Program: ...
def new_runner(program: Program, /) -> Runner: ...

# Threads may share `model` here, which is only asked for its inputs and outputs.
def run(model: Model, runner: Runner, sample: list[Input], /) -> list[Output]: ...

# Gives the description too, and no model if no sparsity is within `max_drift`.
def prune(
    model: Model,
    sparsity: float,
    pattern: str | None,
    together: bool,
    only: list[str] | None,
    skip: list[str] | None,
    calibration: list[list[Input]],
    samples: list[list[Input]],
    max_drift: float,
    program: ProgramOptions,
) -> tuple[Model | None, str]: ...
def describe_report(report: Report, /) -> str: ...
def report_to_html(report: Report, /) -> str: ...
def explain_values(report: Report, pattern: str | None, /) -> str: ...
def explain_rule(report: Report, rule: str, /) -> str: ...

# The report then holds the result.
def check(
    report: Report, model: Model, samples: list[list[Input]], options: ProgramOptions, rtol: float, atol: float, /
) -> None: ...
