"""What the benchmark measures on each workload, what it must reach, and the tables that say so."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

ORT, OPENVINO, BF16, DEEPSPARSE = "onnxruntime", "openvino", "openvino-bf16", "deepsparse"
BY_HAND = ("mkl", "torch", "scipy")
OURS, TWO_THREADS, AVX2, SPARSIFY, FIRST_ANSWER = "openwork", "two threads", "avx2", "sparsify", "first answer"
TITLES = {
    ORT: "ONNX Runtime",
    OPENVINO: "OpenVINO f32",
    DEEPSPARSE: "DeepSparse",
    "mkl": "MKL",
    "torch": "PyTorch",
    "scipy": "SciPy",
}

# workload: {peers: how many times as fast as the best of them openwork must be}
PEER_TARGETS: dict[str, dict[tuple[str, ...], float]] = {
    "minilm-0": {(ORT, OPENVINO): 1.0},
    "minilm-80": {(ORT,): 2.8, (DEEPSPARSE,): 1.3},
    "minilm-90": {(ORT,): 4.0, (DEEPSPARSE,): 1.3},
    "minilm-95": {(ORT,): 5.0, (DEEPSPARSE,): 1.3},
    "bert-90": {(ORT,): 4.5, (DEEPSPARSE,): 1.3},
    "bert-95": {(ORT,): 6.5, (DEEPSPARSE,): 1.3},
    "bert-90-int8": {(ORT,): 2.5},
    "bert-90-static": {(DEEPSPARSE,): 1.0},
    "resnet50-90": {(ORT, OPENVINO, DEEPSPARSE): 2.8},
    "resnet50-90-static": {(DEEPSPARSE,): 1.0},
    "gpt2-90-token": {(ORT, OPENVINO): 2.4},
    "gcn-20k": {BY_HAND: 2.0},
    "gcn-170k": {BY_HAND: 3.0},
    "gcn-edges-170k": {BY_HAND: 2.2},
    "tfidf-100k": {BY_HAND: 1.2},
    "bags": {BY_HAND: 1.1},
}
BF16_WORKLOADS = ("minilm-0", "minilm-80", "minilm-90", "bert-90", "resnet50-90", "gpt2-90-token")


@dataclass(frozen=True)
class Measure:
    """A figure of `runner`'s, of which less is better. `against`, a runner or a limit, must be `target` times it."""

    title: str
    runner: str
    against: str | float
    target: float
    key: str = "min_ms"


def two_threads(target: float) -> Measure:
    return Measure("Two threads against one, ms", TWO_THREADS, OURS, target)


HALF_OF_AVX512 = Measure("AVX2 against AVX-512, ms", AVX2, OURS, 0.5)
MEASURES = {
    "minilm-0": [HALF_OF_AVX512],
    "bert-90": [
        two_threads(1.7),
        HALF_OF_AVX512,
        Measure("Load and first answer against ONNX Runtime, ms", FIRST_ANSWER, ORT, 2.0, "first_answer_ms"),
        Measure("Peak memory against ONNX Runtime, MB", OURS, ORT, 2.0, "peak_rss_mb"),
        Measure("Sparsifying against its limit, ms", SPARSIFY, 3000.0, 1.0),
    ],
    "bert-90-int8": [HALF_OF_AVX512],
    "resnet50-90": [two_threads(1.7), HALF_OF_AVX512],
    "gcn-170k": [two_threads(1.4), HALF_OF_AVX512],
}


def peers_of(workload: str) -> list[str]:
    return [peer for peers in PEER_TARGETS[workload] for peer in peers] + [BF16] * (workload in BF16_WORKLOADS)


@dataclass
class Result:
    """One workload's outcome. A runner has either a list of figures, one a round, or a fault."""

    workload: str
    measures: list[Measure]
    atol: float
    rounds: dict[str, list[dict[str, float]]] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)

    def has(self, *runners: str | float) -> bool:
        return all(runner in self.rounds for runner in runners if isinstance(runner, str))

    def least(self, runner: str | float, key: str = "min_ms") -> float:
        return min(figures[key] for figures in self.rounds[runner]) if isinstance(runner, str) else runner

    def times(self, runner: str) -> str:
        return f"{number(self.least(runner))} / {number(self.least(runner, 'median_ms'))}"


Row = list[str]
MET = "yes"


def number(value: float) -> str:
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def verdict(ratio: float, target: float) -> Row:
    return [f"{ratio:.2f}x", f"{target}x", MET if ratio >= target else "**no**"]


def unmeasured(target: float) -> Row:
    return ["", f"{target}x", "**not measured**"]


def peer_rows(result: Result) -> Iterator[Row]:
    for peers, target in PEER_TARGETS[result.workload].items():
        if not result.has(OURS, *peers):
            yield [result.workload, "", ", ".join(TITLES[peer] for peer in peers), "", *unmeasured(target)]
            continue
        best = min(peers, key=result.least)
        title = TITLES[best] + (f" (best of {len(peers)})" if len(peers) > 1 else "")
        ratio = result.least(best) / result.least(OURS)
        yield [result.workload, result.times(OURS), title, result.times(best), *verdict(ratio, target)]


def measure_rows(result: Result) -> Iterator[Row]:
    for measure in result.measures:
        if not result.has(measure.runner, measure.against):
            yield [result.workload, measure.title, "", "", *unmeasured(measure.target)]
            continue
        ours, other = result.least(measure.runner, measure.key), result.least(measure.against, measure.key)
        yield [result.workload, measure.title, number(ours), number(other), *verdict(other / ours, measure.target)]


def bf16_rows(result: Result) -> Iterator[Row]:
    if result.has(OURS, BF16):
        ratio = f"{result.least(BF16) / result.least(OURS):.2f}x"
        error = f"{result.least(BF16, 'max_abs_error'):.2g}"
        yield [result.workload, result.times(OURS), result.times(BF16), ratio, error, f"{result.atol:.2g}"]


def notes(result: Result) -> Iterator[str]:
    for runner, fault in result.faults.items():
        yield f"- {result.workload}: {runner} failed: {fault}"
    for peer, title in TITLES.items():
        if result.has(peer) and not result.least(peer, "within_tolerance"):
            error = result.least(peer, "max_abs_error")
            yield f"- {result.workload}: {title} is off by {error:.2g}, where the tolerance is {result.atol:.2g}."


def table(head: str, rows: Sequence[Row]) -> str:
    titles = head.split(" | ")
    return "\n".join(f"| {' | '.join(row)} |" for row in (titles, ["---"] * len(titles), *rows)) if rows else ""


def report(results: Sequence[Result]) -> tuple[str, bool]:
    """The tables in Markdown, and whether everything ran and met its target."""
    peers = [row for result in results for row in peer_rows(result)]
    measures = [row for result in results for row in measure_rows(result)]
    bf16 = [row for result in results for row in bf16_rows(result)]
    met = [row[-1] == MET for row in peers + measures]
    parts = [
        table("Workload | openwork, ms | Peer | Peer, ms | Ratio | Target | Met", peers),
        table("Workload | Measure | Figure | Against | Ratio | Target | Met", measures),
        table("Workload | openwork f32, ms | OpenVINO bf16, ms | Ratio | Largest error in bf16 | Tolerance", bf16),
        "\n".join(note for result in results for note in notes(result)),
        f"Targets met: {sum(met)} of {len(met)}.",
    ]
    return "\n\n".join(filter(None, parts)), all(met) and not any(result.faults for result in results)
